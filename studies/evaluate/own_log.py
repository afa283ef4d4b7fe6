"""A table of just the calls that a plan made, with its reference on every request.

That settles what the plan scores and costs, though a system that it calls only sometimes has no mean of its own.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...adapters.scores.calls import DROPPED_EXAMPLES
from ...core.arrays import Bools, Floats
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.plans import Plan, of_routes
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable
from ...serving.router import Router

#: Among such a table's signals, this says which calls were made. No column can have the name.
WAS_CALLED = ""
#: Examples are taken to have been picked by the plan if it sends this much more of them than usual to the reference.
_PICKED = 0.1


def uncalled(table: ScoreTable) -> tuple[int, ...]:
    """Return the places of the systems that were not called on every example."""
    called = table.signals.get(WAS_CALLED)
    return () if called is None else tuple(np.flatnonzero(~called.all(axis=0)).tolist())


def as_it_went(plan: Plan, called: Bools) -> Plan:
    """Return the plan, given which systems were `called` (n, k). An example that allows none of its routes has none.

    Where the plan leaves its route to chance, the calls show how that fell.
    """
    is_sometimes = ~called.all(axis=0)
    possible, exact = {}, {}
    for route, chance in plan.by_route.items():
        possible[route] = chance * called[:, route].all(axis=1)
        is_on_route = np.isin(np.arange(called.shape[1]), route)
        exact[route] = possible[route] * ~called[:, is_sometimes & ~is_on_route].any(axis=1)
    has_exact = np.sum(list(exact.values()), axis=0) > 0
    routes = {route: np.where(has_exact, exact[route], possible[route]) for route in exact}
    total = np.sum(list(routes.values()), axis=0)
    return of_routes(
        {route: each / np.where(total, total, 1) for route, each in routes.items()}, called.shape[1], plan.checks
    )


def own_log(
    read: Callable[[Sequence[str], bool], ScoreTable | None],
    router: Router,
    plan_on: Callable[[ScoreTable], Plan],
    systems: Sequence[str],
    *,
    drop: bool,
) -> ScoreTable | None:
    """Return the table of the `systems`, or None unless its gaps are calls that the plan did not make.

    `read` returns the table of some systems, with or without the examples that one of them lacks, if it can.
    """
    reference = router.reference
    whole = read([reference], drop)
    if whole is None or whole.ids is None or len(whole) < LEAST_ROWS:
        return None
    found = {name: read([name, reference], True) for name in systems if name != reference}
    pairs = {name: own for name, own in found.items() if own is not None and name in own.systems}
    if not pairs:
        return None
    table = _side_by_side(whole, pairs, systems)
    called = table.signals[WAS_CALLED] == 1
    plan = plan_on(replace(table, signals={name: own for name, own in table.signals.items() if name != WAS_CALLED}))

    others_only = max(
        (each.notes.dropped["no partner"] - (len(whole) - len(each)) for each in pairs.values()), default=0
    )
    expected = router.expected_calls[router.systems.index(reference)] or 0.0
    if others_only > _PICKED * len(whole) and plan.calls[:, systems.index(reference)].mean() > expected + _PICKED:
        raise InputError(
            f"{reference!r} has rows only for requests that the plan sent to it, which are the hard ones, so these "
            "rows cannot judge the plan. Also call it on a random sample of requests, and give just those. "
            "router.wrap(client, log=..., shadow=0.05) writes such a log."
        )
    is_spare = plan.calls == 0
    if (others_only and not drop) or not (2 * np.sum(is_spare & ~called, axis=0) > is_spare.sum(axis=0)).any():
        return None
    lacks = as_it_went(plan, called).answers.sum(axis=1) == 0
    if lacks.any() and not called.any(axis=0).all():  # a whole system may be missing
        return None
    if lacks.any() and not drop:
        raise InputError(
            f"{lacks.sum():,} of {len(table):,} examples lack a call that the plan makes, such as "
            f"{listing(whole.ids[lacks], 3)}. Add those calls, or pass --drop to leave such examples out."
        )
    notes = table.notes
    notes.dropped += Counter({"no call that the plan makes": int(lacks.sum())})
    notes.counted[DROPPED_EXAMPLES] += int(lacks.sum()) + notes.unscored.total()
    notes.sum_up_dropped()
    notes.remark(
        f"{listing(systems[at] for at in uncalled(table))} ran only where the plan called for it, which is enough to "
        "judge the plan. The fixed mix is of the other systems."
    )
    return table.take(~lacks)


def _side_by_side(whole: ScoreTable, pairs: dict[str, ScoreTable], systems: Sequence[str]) -> ScoreTable:
    """Return the reference's examples with every system. A call that was not made has the reference's figures."""
    ids = pd.Index(np.asarray(whole.ids))
    tables = [pairs.get(name, whole) for name in systems]

    def filled(cells: Sequence[Floats | None], gaps: Floats | float = np.nan) -> Floats:
        """Return (n, k) from each system's own table's `cells`."""
        columns = np.full((len(whole), len(systems)), gaps)
        for at, (table, values) in enumerate(zip(tables, cells, strict=True)):
            if values is not None and systems[at] in table.systems:
                rows = ids.get_indexer(pd.Index(np.asarray(table.ids)))
                columns[rows, at] = values[:, table.systems.index(systems[at])]
        return columns

    costs = filled([each.costs for each in tables])
    names = dict.fromkeys(name for each in tables for name in each.signals)
    signals = {name: filled([each.signals.get(name) for each in tables]) for name in names}
    checks = [each.signal_costs for each in tables]
    return replace(
        whole,
        systems=tuple(systems),
        scores=filled([each.scores for each in tables], whole.scores),
        costs=np.where(np.isnan(costs), whole.alone(0).cost[:, None], costs),
        signals=signals | {WAS_CALLED: filled([np.ones(each.scores.shape) for each in tables], 0.0)},
        signal_costs=None if all(each is None for each in checks) else filled(checks, 0.0),
        latency=None if whole.latency is None else filled([each.latency for each in tables]),
        other_scores={
            name: filled([each.other_scores[name] for each in tables], own) for name, own in whole.other_scores.items()
        },
        confidence_columns=(),
        at_worst=None,
        notes=_shared_notes(whole, tables),
    )


def _shared_notes(whole: ScoreTable, tables: Sequence[ScoreTable]) -> Notes:
    """Return the notes without those that came only of reading a few systems at a time, and dropping the gaps."""
    notes = whole.notes.copy()
    notes.warnings = [text for text in notes.warnings if all(text in each.notes.warnings for each in tables)]
    notes.add(whole.notes.cautions)
    notes.add(own for each in tables for own in each.notes.cautions if own.code not in ("dropped", "missing"))
    return notes
