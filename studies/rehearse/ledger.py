"""What `snrfloor reproduce` would make of a rehearsal's tables if they were real."""

import tempfile
from pathlib import Path

from ...adapters.runs import read_run
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.storage import to_json, write_whole
from ...core.table_files import to_csv
from ..papers.readers.result import ReaderStudy
from ..papers.recommenders.result import Replication
from ..reproduce import statuses
from ..reproduce.claims import Requirements
from ..reproduce.entry import EXHIBITS, run_reproduction
from ..reproduce.origin import origin_of
from ..reproduce.result import ClaimRow
from ..reproduce.settings import ReproductionSettings
from .result import RehearsedClaim

#: A study with no more null draws than a quick ledger has gets a quick one.
_QUICK_DRAWS = ReproductionSettings(quick=True).null_draws
_NOT_MEASURED = "This study does not measure it."


def ledger_of(study: ReaderStudy | Replication, notes: Notes) -> tuple[RehearsedClaim, ...]:
    """Return the claims about the study's dataset alone, or note why the ledger would not take the study."""
    with tempfile.TemporaryDirectory(prefix="snrfloor-rehearsal-") as name:
        folder = Path(name)
        write_whole(folder / "result.json", to_json(study.to_dict()))
        for file, table in study.tables.items():
            write_whole(folder / file, to_csv(table))
        try:
            dataset = origin_of(read_run(folder), yours=True).dataset
            needs = {each.id: each.needs for part in EXHIBITS for each in part.claims if each.datasets == (dataset,)}
            quick = study.provenance.settings["n_resamples"] <= _QUICK_DRAWS
            rows = run_reproduction(ReproductionSettings(results=[folder], only=tuple(needs), quick=quick)).claims
        except InputError as error:
            notes.remark(f"The ledger would not take this study. {str(error).replace(name, 'It')}")
            return ()
    return tuple(_rehearsed(row, needs[row.id]) for row in rows)


def _rehearsed(row: ClaimRow, needs: Requirements) -> RehearsedClaim:
    """Return the row without its status, which speaks of real data. A packaged run's figure is left out."""
    is_own = row.evidence == statuses.YOURS
    simulated, low, high, p_value = (row.measured, row.low, row.high, row.p_value) if is_own else (None,) * 4
    return RehearsedClaim(
        id=row.id,
        claim=row.claim,
        published=row.published,
        simulated=simulated,
        low=low,
        high=high,
        p_value=p_value,
        ledger_would_say=row.leaning if is_own else statuses.OPEN,
        needs_models=needs is not Requirements.DATA,
        note=row.note if is_own else _NOT_MEASURED,
    )
