"""Deciding new rows with a router or a gate that `audit` saved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...adapters.rewards.log import ReadingLog
from ...adapters.tables.files import Part, Tabular, read, row_numbers
from ...analyses.checks.new_rows import drift_cautions
from ...core.cautions import Caution
from ...serving.router import Decisions, Router
from .decided import Decided
from .result import RouteResult
from .settings import RouteSettings


@dataclass(frozen=True, eq=False)
class AuditedRouting:
    """Says for each row whether to make the costly call."""

    router: Router
    settings: RouteSettings

    def decide(self, data: Tabular | Part, log: ReadingLog) -> Decided:
        router = self.router
        id_columns = [router.id_column] if router.id_column else []
        sheet = read(data, router.needs, optional=id_columns, encoding=self.settings.encoding)
        log.note(*sheet.notes.warnings)
        log.caution(*sheet.notes.cautions)
        frame = sheet.frame
        rows = row_numbers(data, frame.index)

        decided = router.decisions(frame)
        unfamiliar_cells = router.unfamiliar_cells(frame)
        unfamiliar = np.any([np.zeros(len(frame), dtype=bool), *unfamiliar_cells.values()], axis=0)
        lines = pd.DataFrame({"row": rows + 1, **decided._asdict(), "unfamiliar": unfamiliar})
        if self.settings.explore is not None:
            lines["call"], lines["propensity"] = router.explore(frame, self.settings.explore)
        counts = Counter[object]({"rows": len(frame), "calls": int(lines["call"].sum())})
        counts["unfamiliar"] = int(unfamiliar.sum())
        ids = router.ids(frame)
        if ids is None:
            counts["tied without an id"] = int(np.sum((decided.probability > 0) & (decided.probability < 1)))
        else:
            lines.insert(1, "id", ids)
        return Decided(lines=lines, rows=rows, frame=frame, unfamiliar=pd.DataFrame(unfamiliar_cells), counts=counts)

    def drift(self, decided: Decided) -> list[Caution]:
        decisions = Decisions(*(decided.lines[name].to_numpy() for name in Decisions._fields))
        unfamiliar = {str(name): cells.to_numpy() for name, cells in decided.unfamiliar.items()}
        return drift_cautions(self.router, decided.frame, decisions, unfamiliar)

    def result(self, decided: Decided, drift: Sequence[Caution], log: ReadingLog) -> RouteResult:
        counts = decided.counts
        log.caution(*drift)
        if counts["unfamiliar"] and not any(caution.columns for caution in drift):
            log.note(
                f"{counts['unfamiliar']:,} rows hold something that no audited row did, so their decisions are "
                "guesses. The column 'unfamiliar' marks them. So few are to be expected."
            )
        if tied := counts["tied without an id"]:
            log.note(
                f"{tied:,} rows tie at the cutoff, and share the budget within this batch. To keep the budget across "
                "small batches, audit with --id and include that column, or draw against 'probability'."
            )
        return RouteResult(
            n=counts["rows"],
            calls=counts["calls"],
            warnings=tuple(log.warnings),
            cautions=tuple(log.cautions),
            decisions=decided.lines,
        )
