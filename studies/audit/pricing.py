"""What the costly call costs, in units of score."""

from collections.abc import Sequence

from ...core.errors import InputError
from ...core.plans import Outcomes
from ...core.scores import BASE, COSTLY, ScoreTable
from ...core.summary import Values


def in_units_of_score(table: ScoreTable, cost: float | None, worth: float | None) -> ScoreTable:
    """Return a table of two systems in which the base is free, and the costly one costs what it adds to the base.

    That is one `cost` for every call, or the difference of the table's costs, over the `worth` of a unit of score.
    """
    if cost is not None:
        if table.costs is not None:
            raise InputError("Give the cost once: either --cost, or --cost-col or prices.")
        return with_one_cost(table, cost)
    if table.costs is None:
        return table
    if table.costs_in_dollars and worth is None:
        raise InputError("Prices are in dollars. Say what a unit of score is worth in dollars, with --worth.")
    base, costly = table.alone(BASE).cost, table.alone(COSTLY).cost
    if table.layout.get("cost_col") and table.summary(costly - base).size == 0 < table.summary(costly).size:
        raise InputError(
            f"{table.layout['cost_col']!r} is the same for both systems on every example, so the call would be free. "
            "If it is what the costly call adds, leave the base's rows empty. If both do cost the same, pass --cost 0."
        )

    def extra_cost(systems: Sequence[Outcomes]) -> list[Values]:
        extra = (systems[COSTLY].cost - systems[BASE].cost) / (worth or 1.0)
        return [extra - extra, extra]

    return table.with_costs(extra_cost, in_dollars=False)


def with_one_cost(table: ScoreTable, cost: float) -> ScoreTable:
    """Return a table of two systems in which the base is free, and every costly call has this cost."""

    def constant(systems: Sequence[Outcomes]) -> list[Values]:
        free = systems[BASE].score - systems[BASE].score
        return [free, free + cost]

    return table.with_costs(constant, in_dollars=False)
