"""A router's decisions on new rows, and the forms that they are written in."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record
from ...core.table_files import table_file, to_csv

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class RouteResult(Record):
    """Where to make the call.

    Attributes:
        n: the number of rows.
        calls: how many of them get the call.
        decisions: a line per row, with `row`, `id` (if known), `score`, `probability`, `call` and `unfamiliar`.
    """

    schema_version: int = SCHEMA_VERSION
    n: int
    calls: int
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    decisions: pd.DataFrame = field(metadata=TRANSIENT, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"decisions": self.decisions.to_dict("records")}

    def to_csv(self) -> str:
        """Return the decisions as CSV."""
        return to_csv(self.decisions)

    def file_content(self, path: Path) -> str | bytes:
        """Return the decisions as CSV or Parquet, whichever the file's name ends in."""
        return table_file(self.decisions, path)
