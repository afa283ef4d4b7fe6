"""The files of a run's folder."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..core.records import Record
from ..core.storage import to_json
from ..core.table_files import to_csv
from . import page
from .document import Block


def run_files(
    result: Record, title: str, blocks: Sequence[Block], others: Mapping[str, pd.DataFrame | str | bytes | None]
) -> dict[str, str | bytes | None]:
    """Return the content of the report, the result and the `others`, each by its path in the folder."""
    files: dict[str, str | bytes | None] = {
        "report.html": page.render(title, blocks),
        "result.json": to_json(result.to_dict()),
    }
    return files | {name: to_csv(each) if isinstance(each, pd.DataFrame) else each for name, each in others.items()}
