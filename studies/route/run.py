"""Reading new rows, and deciding each with a saved router."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...adapters.tables.files import Tabular, read
from ...analyses.checks.new_rows import drift_cautions
from ...core.arrays import Floats
from ...core.cautions import messages
from ...core.errors import InputError
from ...core.storage import PathLike, check_free
from ...core.table_files import check_writable_type
from ...serving.chooser import Chooser
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from .chosen import route_requests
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
    if isinstance(router, Chooser):
        return route_requests(router, router_file, data, settings)
    if settings.examples is not None:
        raise InputError("--examples is for a plan from choose. Give any other router the file that has its columns.")
    if isinstance(router, Ranker):
        if settings.explore is not None:
            raise InputError("A rule from stability picks no system, so it cannot explore. Leave out --explore.")
        return route_candidates(router, data, settings)
    id_columns = [router.id_column] if router.id_column else []
    sheet = read(data, router.needs, optional=id_columns, encoding=settings.encoding)
    n = len(sheet.frame)

    decided = router.decisions(sheet.frame)
    unfamiliar_cells = router.unfamiliar_cells(sheet.frame)
    unfamiliar = np.any([np.zeros(n, dtype=bool), *unfamiliar_cells.values()], axis=0)
    decisions = pd.DataFrame({"row": range(1, n + 1), **decided._asdict(), "unfamiliar": unfamiliar})
    if settings.explore is not None:
        decisions["call"], decisions["propensity"] = router.explore(sheet.frame, settings.explore)
    ids = router.ids(sheet.frame)
    if ids is not None:
        decisions.insert(1, "id", ids)

    drift = drift_cautions(router, sheet.frame, decided, unfamiliar_cells)
    warnings = [*sheet.warnings, *messages(drift)]
    if unfamiliar.any() and not any(caution.columns for caution in drift):
        warnings.append(
            f"{unfamiliar.sum():,} rows hold something that no audited row did, so their decisions are guesses. The "
            "column 'unfamiliar' marks them. So few are to be expected."
        )
    if ids is None:
        warnings += _tie_warnings(decided.probability)
    return RouteResult(
        n=n,
        calls=int(decisions["call"].sum()),
        warnings=tuple(warnings),
        cautions=(*sheet.cautions, *drift),
        decisions=decisions,
    )


def _tie_warnings(probability: Floats) -> list[str]:
    tied_rows = int(np.sum((probability > 0) & (probability < 1)))
    if tied_rows == 0:
        return []
    return [
        f"{tied_rows:,} rows tie at the cutoff, and share the budget within this batch. To keep the budget across "
        "small batches, audit with --id and include that column, or draw against 'probability'."
    ]
