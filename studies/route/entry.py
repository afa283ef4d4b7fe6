"""`snrfloor route`: reading new rows, and deciding each with a saved router."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...adapters.scores.requests import Requests, load_requests
from ...adapters.tables.files import Tabular
from ...analyses.checks.new_rows import request_drift
from ...core.arrays import Bools
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import COSTLY
from ...core.storage import PathLike, check_free
from ...core.table_files import check_writable_type
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ...serving.rows import Rows, as_rows
from ..evaluate.reading import saved_layout
from .ranked import route_candidates
from .result import RouteResult
from .settings import RouteSettings


def check_output(path: Path, *, force: bool) -> None:
    """Refuse, before any work is done, a file that the decisions could not be written to."""
    check_writable_type(path)
    check_free([path], force=force)


def run_route(router_file: PathLike, data: Tabular, settings: RouteSettings) -> RouteResult:
    """Return the router's decision on each row of `data`, in the order of the rows."""
    router = load_router(router_file)
    if isinstance(router, Ranker):
        if settings.explore is not None or settings.examples is not None:
            raise InputError("A rule from stability picks no system. Leave out --explore and --examples.")
        return route_candidates(router, data, settings)

    layout = saved_layout(router, str(router_file))
    # An audit's router answers each row, and a plan from `choose` each example of a long table.
    system = None if router.promise is None else layout.system
    layout = replace(layout, id=router.id_column, system=system, examples=settings.examples, encoding=settings.encoding)
    notes = Notes()
    confident = [router.systems[at] for at in router.rule.confident]
    requests = load_requests(data, layout, router.needs, confident, notes)
    decided = decide(router, requests, settings.explore)
    return _result(router, decided, as_rows(requests.frame), notes)


@dataclass(frozen=True, eq=False)
class Decided:
    """The `lines` to write for some requests, and `counts` that add up over batches of them."""

    lines: pd.DataFrame
    counts: Counter[object]


def decide(router: Router, requests: Requests, exploring: float | None) -> Decided:
    """Return the decisions on the requests, of which the share `exploring` get a system at random."""
    rows = as_rows(requests.frame)
    is_audits = router.promise is None
    # A request with no id draws its lot by its row, so that the same file gets the same decisions.
    ids = requests.ids if requests.ids is not None or is_audits else (requests.rows + 1).astype(str).astype(object)
    chances = router.chances(rows)
    answering = router.drawn(chances, rows, ids)
    counts = Counter[object]({"rows": len(rows)})
    planned = chances.sum(axis=0) if is_audits else np.bincount(answering, minlength=len(router.systems))
    logged = {}
    if exploring is not None:
        answering, logged["propensity"] = router.explored(chances, exploring, ids)

    names = np.array(router.systems, dtype=object)
    called: Bools = answering[:, None] == np.arange(len(names))
    calls = None if is_audits else names[answering]
    for step, (system, following) in enumerate(zip(router.rule.confident, router.rule.later_steps, strict=True)):
        confidence = requests.confidences[router.systems[system]]
        reached = answering == system
        counts["no confidence", system] = int(np.sum(reached & np.isnan(confidence)))
        goes_on = reached & router.rule.goes_on(step, confidence, ids)
        answering[goes_on] = following
        called[goes_on, following] = True
        planned[following] += goes_on.sum()
        assert calls is not None
        calls[goes_on] += f"|{names[following]}"
    counts.update({("planned", at): count for at, count in enumerate(planned.tolist())})
    counts.update({("called", at): count for at, count in enumerate(called.sum(axis=0).tolist())})
    if not is_audits:
        return Decided(pd.DataFrame({"id": ids, "system": names[answering], "calls": calls, **logged}), counts)

    chance = chances[:, COSTLY]
    unfamiliar = router.unfamiliar(rows)
    counts["unfamiliar"] = int(unfamiliar.sum())
    counts["tied without an id"] = int(np.sum((chance > 0) & (chance < 1))) if ids is None else 0
    named = {"row": requests.rows + 1} | ({} if ids is None else {"id": ids})
    found = {"score": router.score(rows), "probability": chance, "call": called[:, COSTLY], "unfamiliar": unfamiliar}
    return Decided(pd.DataFrame(named | found | logged), counts)


def _result(router: Router, decided: Decided, rows: Rows, notes: Notes) -> RouteResult:
    """Return the result, with the signs that the `rows` are unlike those that the router was fitted on."""
    counts = decided.counts
    n = counts["rows"]
    for at, name in enumerate(router.systems):
        if unknown := counts["no confidence", at]:
            notes.remark(f"{unknown:,} answers of {name!r} have no confidence, so they count as the least sure.")
    drift = request_drift(router, rows, [counts["planned", at] / n for at in range(len(router.systems))])
    notes.add(drift)
    if counts["unfamiliar"] and not any(caution.columns for caution in drift):
        notes.remark(
            f"{counts['unfamiliar']:,} rows hold something that no audited row did, so their decisions are "
            "guesses. The column 'unfamiliar' marks them. So few are to be expected."
        )
    if tied := counts["tied without an id"]:
        notes.remark(
            f"{tied:,} rows tie at the cutoff, and share the budget within this batch. To keep the budget across "
            "small batches, audit with --id and include that column, or draw against 'probability'."
        )
    called = {name: counts["called", at] for at, name in enumerate(router.systems)}
    is_audits = router.promise is None
    return RouteResult(
        n=n,
        calls=counts["called", COSTLY] if is_audits else sum(called.values()),
        shares={} if is_audits else {name: count / n for name, count in called.items() if count},
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=decided.lines,
    )
