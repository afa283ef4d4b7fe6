"""What `snrfloor run` shows and writes for each kind of study."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ..studies.papers.readers.result import Collection
from ..studies.papers.recommenders.result import Replication
from ..studies.stability.result import ListStabilityResult
from ..studies.validate.result import Validation
from .document import Block
from .paper import validation_files
from .reader_study import collection_blocks, collection_pages
from .recommender_study import replication_blocks, replication_pages
from .stability import list_blocks
from .validate import validation_blocks


@dataclass(frozen=True)
class RunReport:
    """A run's report, and the tables and pages that go beside it, by their path in the run's folder."""

    title: str
    blocks: list[Block]
    files: Mapping[str, pd.DataFrame | str | bytes]


def run_report(result: Validation | Collection | Replication | ListStabilityResult) -> RunReport:
    """Return the report of any kind of study."""
    match result:
        case Validation():
            blocks = validation_blocks(result)
            return RunReport("Sweep over simulated worlds", list(blocks), validation_files(result))
        case Collection():
            blocks = collection_blocks(result)
            return RunReport("Readers' scores", list(blocks), {**result.tables, **collection_pages(result)})
        case Replication():
            blocks = replication_blocks(result)
            return RunReport(f"Structured hypotheses on {result.dataset}", list(blocks), _replication_files(result))
        case ListStabilityResult():
            return RunReport("Stability of preference lists", list(list_blocks(result)), {})


def _replication_files(result: Replication) -> dict[str, pd.DataFrame | str]:
    if result.findings is None:
        return {}
    return {**result.findings.tables, "lifts.csv": result.to_frame(), **replication_pages(result)}
