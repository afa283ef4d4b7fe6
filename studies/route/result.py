"""A router's decisions on new rows, and the forms that they are written in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record
from ...core.table_files import table_file
from ...core.wording import joined

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class RouteResult(Record):
    """Where to make the call, or for a plan from `choose`, which systems to call.

    Attributes:
        n: the number of rows.
        calls: how many of them get the call, or the number of calls to all systems.
        shares: for a plan from `choose`, the share of the rows that each system is called on.
        decisions: a line per row, with `row`, `id` (if known), `score`, `probability`, `call` and `unfamiliar`. For a
            plan from `choose`, a line per example with `id`, `system` and `calls`. For a rule from `stability`, a line
            per candidate with `rank`, `include` and `utility`, and `calls` counts those to include.
        streamed: whether the input was streamed. The lines are then already written, and `decisions` has none.
    """

    schema_version: int = SCHEMA_VERSION
    n: int
    calls: int
    shares: Mapping[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    decisions: pd.DataFrame = field(metadata=TRANSIENT, compare=False)
    streamed: bool = field(default=False, metadata=TRANSIENT, compare=False)

    @property
    def summary(self) -> str:
        """The decisions in one sentence."""
        if "include" in self.decisions:
            return f"Ranked {self.n:,} candidates, of which to include {self.calls:,}."
        if not self.shares:
            return f"Call on {self.calls:,} of {self.n:,} rows ({self.calls / self.n:.1%})."
        shares = joined([f"{name} on {share:.1%}" for name, share in self.shares.items()])
        return f"Of {self.n:,} examples, call {shares}."

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"decisions": self.decisions.to_dict("records")}

    def file_content(self, path: Path) -> str | bytes:
        """Return the decisions as CSV or Parquet, whichever the file's name ends in."""
        return table_file(self.decisions, path)
