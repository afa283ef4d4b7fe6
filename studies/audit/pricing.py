"""What the costly call costs, in units of score."""

from collections.abc import Sequence

from ...core.errors import InputError
from ...core.plans import Outcomes
from ...core.scores import BASE, COSTLY, ScoreTable
from ...core.summary import Values


def priced_pair(table: ScoreTable, cost: float | None, worth: float | None) -> ScoreTable:
    """Return a table of two systems in which the base is free, and the costly one costs what its call adds."""
    table = in_units_of_score(table, cost, worth)
    if table.confidences is not None and table.summary(table.alone(BASE).cost).size > 0:
        raise InputError(
            "A router that reads the base's confidence pays for both calls, while the costly system alone pays for "
            "one. snrfloor choose --confidence --worth weighs that. If the base runs in any case, give only the "
            "costly call's cost, as --cost or with the base's costs left empty."
        )
    return beyond_the_base(table)


def in_units_of_score(table: ScoreTable, cost: float | None, worth: float | None) -> ScoreTable:
    """Return the table with one `cost` for every costly call, or with its costs over the `worth` of a unit of score."""
    if cost is not None:
        if table.costs is not None:
            raise InputError("Give the cost once: either --cost, or --cost-col or prices.")
        return with_one_cost(table, cost)
    if table.costs is None:
        return table
    if table.costs_in_dollars and worth is None:
        raise InputError("Prices are in dollars. Say what a unit of score is worth in dollars, with --worth.")
    return table.with_costs(lambda systems: [own.cost / (worth or 1.0) for own in systems], in_dollars=False)


def beyond_the_base(table: ScoreTable, *, base_has_run: bool = False) -> ScoreTable:
    """Return the table with the base free. A costly call takes the place of the base's, unless that has been made."""
    if table.costs is None:
        return table

    def extra_cost(systems: Sequence[Outcomes]) -> list[Values]:
        base, costly = systems[BASE].cost, systems[COSTLY].cost
        return [base - base, costly if base_has_run else costly - base]

    priced = table.with_costs(extra_cost, in_dollars=table.costs_in_dollars)
    extra, whole = (table.summary(each.alone(COSTLY).cost).size for each in (priced, table))
    if table.layout.get("cost_col") and extra == 0 < whole:
        raise InputError(
            f"{table.layout['cost_col']!r} is the same for both systems on every example, so the call would be free. "
            "If it is what the costly call adds, leave the base's rows empty. If both do cost the same, pass --cost 0."
        )
    return priced


def with_one_cost(table: ScoreTable, cost: float) -> ScoreTable:
    """Return a table of two systems in which the base is free, and every costly call has this cost."""

    def constant(systems: Sequence[Outcomes]) -> list[Values]:
        free = systems[BASE].score - systems[BASE].score
        return [free, free + cost]

    return table.with_costs(constant, in_dollars=False)
