"""Deciding new rows with a plan that `choose` saved."""

import numpy as np
import pandas as pd

from ...adapters.rewards.log import ReadingLog
from ...adapters.systems.requests import Requests, SavedColumns, load_requests
from ...adapters.tables.files import Tabular
from ...analyses.checks.new_requests import request_drift
from ...core.arrays import Bools, Ints
from ...core.storage import PathLike
from ...serving.chooser import Chooser
from ...serving.exploring import explore
from ...serving.rules import Cascade
from .result import RouteResult
from .settings import RouteSettings


def route_requests(router: Chooser, name: PathLike, data: Tabular, settings: RouteSettings) -> RouteResult:
    """Return, for each example, the system whose answer is used and every system that is paid for."""
    columns = SavedColumns.of(
        router.layout, name, wanted=router.needs, examples=settings.examples, encoding=settings.encoding
    )
    steps = router.rule.steps if isinstance(router.rule, Cascade) else np.empty(0, dtype=np.int64)
    log = ReadingLog(may_drop=False)
    requests = load_requests(data, columns, [router.systems[step] for step in steps[:-1]], log)

    names = np.array(router.systems, dtype=object)
    chances = router.chances(requests.frame)
    answering = router.drawn(chances, requests.ids)
    expected_calls = np.bincount(answering, minlength=len(names)) / len(answering)
    logged = {}
    if settings.explore is not None:
        router.check_can_explore()
        answering, logged["propensity"] = explore(chances, settings.explore, requests.ids)
    called: Bools = answering[:, None] == np.arange(len(names))
    calls = names[answering]
    for step, system in enumerate(steps[1:].tolist()):
        goes_on = _passed_on(router, requests, step, steps, answering, log)
        answering[goes_on] = system
        called[goes_on, system] = True
        calls[goes_on] += f"|{names[system]}"

    shares = called.mean(axis=0)
    log.caution(*request_drift(router, requests.frame, expected_calls if logged else shares))
    return RouteResult(
        n=len(calls),
        calls=int(called.sum()),
        shares={system: float(share) for system, share in zip(router.systems, shares, strict=True) if share > 0},
        warnings=tuple(log.warnings),
        cautions=tuple(log.cautions),
        decisions=pd.DataFrame({"id": requests.ids, "system": names[answering], "calls": calls, **logged}),
    )


def _passed_on(router: Chooser, requests: Requests, step: int, steps: Ints, answering: Ints, log: ReadingLog) -> Bools:
    """Return which examples (n,) have come to this step of a cascade, and go on from it."""
    system = router.systems[steps[step]]
    confidence = requests.confidences[system]
    reached = answering == steps[step]
    if unknown := int(np.sum(reached & np.isnan(confidence))):
        log.note(f"{unknown:,} answers of {system!r} have no confidence, so they count as the least sure.")
    return np.asarray(reached & router.goes_on(step, confidence, requests.ids))
