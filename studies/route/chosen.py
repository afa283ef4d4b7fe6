"""Deciding new rows with a plan that `choose` saved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...adapters.rewards.log import ReadingLog
from ...adapters.systems.requests import Requests, SavedColumns, load_requests
from ...adapters.tables.files import Part, Tabular
from ...analyses.checks.new_requests import request_drift
from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from ...serving.chooser import Chooser
from ...serving.exploring import explore
from ...serving.rules import Cascade
from .decided import Decided
from .result import RouteResult
from .settings import RouteSettings


@dataclass(frozen=True, eq=False)
class ChosenRouting:
    """Gives each example the system whose answer is used, and every system that is paid for."""

    router: Chooser
    columns: SavedColumns
    settings: RouteSettings

    def decide(self, data: Tabular | Part, log: ReadingLog) -> Decided:
        router = self.router
        steps = router.rule.steps if isinstance(router.rule, Cascade) else np.empty(0, dtype=np.int64)
        requests = load_requests(data, self.columns, [router.systems[step] for step in steps[:-1]], log)

        names = np.array(router.systems, dtype=object)
        chances = router.chances(requests.frame)
        answering = router.drawn(chances, requests.ids)
        counts = Counter[object]({"rows": len(answering)})
        counts.update(_by_system("planned", np.bincount(answering)))
        logged = {}
        if self.settings.explore is not None:
            router.check_can_explore()
            answering, logged["propensity"] = explore(chances, self.settings.explore, requests.ids)
        called: Bools = answering[:, None] == np.arange(len(names))
        calls = names[answering]
        for step, system in enumerate(steps[1:].tolist()):
            goes_on = _passed_on(router, requests, step, steps, answering, log)
            answering[goes_on] = system
            called[goes_on, system] = True
            calls[goes_on] += f"|{names[system]}"
        counts.update(_by_system("called", called.sum(axis=0)))
        lines = pd.DataFrame({"id": requests.ids, "system": names[answering], "calls": calls, **logged})
        return Decided(lines=lines, rows=requests.rows, frame=requests.frame, counts=counts)

    def drift(self, decided: Decided) -> list[Caution]:
        calls = self._counts(decided, "called" if self.settings.explore is None else "planned")
        return list(request_drift(self.router, decided.frame, calls / decided.counts["rows"]))

    def result(self, decided: Decided, drift: Sequence[Caution], log: ReadingLog) -> RouteResult:
        n = decided.counts["rows"]
        calls = self._counts(decided, "called").tolist()
        log.caution(*drift)
        return RouteResult(
            n=n,
            calls=sum(calls),
            shares={system: count / n for system, count in zip(self.router.systems, calls, strict=True) if count},
            warnings=tuple(log.warnings),
            cautions=tuple(log.cautions),
            decisions=decided.lines,
        )

    def _counts(self, decided: Decided, kind: str) -> Ints:
        return np.array([decided.counts[kind, system] for system in range(len(self.router.systems))])


def _by_system(kind: str, counts: Ints) -> dict[tuple[str, int], int]:
    return {(kind, system): count for system, count in enumerate(counts.tolist())}


def _passed_on(router: Chooser, requests: Requests, step: int, steps: Ints, answering: Ints, log: ReadingLog) -> Bools:
    """Return which examples (n,) have come to this step of a cascade, and go on from it."""
    system = router.systems[steps[step]]
    confidence = requests.confidences[system]
    reached = answering == steps[step]
    log.tally(f"confidence of {system}", partial(_note_unknown, system), int(np.sum(reached & np.isnan(confidence))))
    return np.asarray(reached & router.goes_on(step, confidence, requests.ids))


def _note_unknown(system: str, log: ReadingLog, unknown: int) -> None:
    if unknown:
        log.note(f"{unknown:,} answers of {system!r} have no confidence, so they count as the least sure.")
