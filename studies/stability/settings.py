"""The options of `stability` and `list_stability`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ...adapters.readers.layout import QueryColumn, ReaderColumn, ReaderColumns
from ...core.errors import InputError, check_choice
from ...core.settings import Alpha, Controls, Encoding, Names, Option, Progress, Seed, Settings

Splits = Annotated[int, Option("Splits of the queries into halves.")]
Draws = Annotated[int, Option("Draws of each null.")]


@dataclass(frozen=True, kw_only=True)
class StabilitySettings(ReaderColumns):
    """Which columns to read, which further data to set beside them, and how to split and test."""

    transfer: Annotated[Any, Option("Table of source, target, query, score.", typed_as=Path | None)] = None
    probe: Annotated[
        Any, Option("Table of reader, item, score, of behaviour on other items.", typed_as=Path | None)
    ] = None
    compare: Annotated[Any, Option("A second arm's file. Repeat it for several.", typed_as=list[Path] | None)] = None
    scale: Annotated[
        Any, Option("A reader's group, for figures by group. Repeat it.", "READER=GROUP", typed_as=Names)
    ] = None
    embed: Annotated[str | None, Option("Add this model's sentence embeddings of --text.", "MODEL")] = None
    aggregate: Annotated[str | None, Option("pooled (default) or median.")] = None
    controls: Controls = None
    protocol: Annotated[str, Option("calibrated, or paper for arXiv 2608.17781's.")] = "calibrated"
    tolerance: Annotated[float, Option("Utilities no larger than this count as zero.")] = 1e-9
    n_splits: Splits = 1000
    n_resamples: Annotated[
        int | None, Option("Draws of each null. Default: 499, or on a large panel until the answer is settled.")
    ] = None
    alpha: Alpha = 0.05
    seed: Seed = 0
    progress: Progress = False

    def check(self) -> None:
        super().check()
        check_choice("protocol", self.protocol, ("calibrated", "paper"))
        if self.embed is not None and not self.text:
            raise InputError("--embed needs a text to embed. Name its column with --text.")

    @property
    def paper(self) -> bool:
        """Whether the paper's protocol is followed."""
        return self.protocol == "paper"

    @property
    def used_aggregate(self) -> str:
        """The aggregate that was asked for, or else the protocol's."""
        if self.aggregate:
            return self.aggregate
        return "median" if self.paper else "pooled"

    def recorded(self) -> dict[str, Any]:
        """Return the columns that were named, and the analysis's settings. Further data are listed as inputs."""
        columns = {name: np.asarray(value).tolist() for name, value in self.given().items()}
        names = ("n_splits", "n_resamples", "alpha", "controls", "protocol", "tolerance", "embed", "scale")
        return columns | {"aggregate": self.used_aggregate} | {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class ListStabilitySettings(Settings):
    """Which columns hold the readers' lists, and how to split and test."""

    reader: ReaderColumn = None
    query: QueryColumn = None
    document: Annotated[str | None, Option("Names the document. Default: document.", "COL")] = None
    text: Annotated[str | None, Option("The document's text, to match documents by in place of a name.", "COL")] = None
    rank: Annotated[str | None, Option("Its place in the list; empty if not chosen. Default: rank.", "COL")] = None
    stratum: Annotated[
        str | None, Option("Query strata to balance halves on. Default: stratum, if present.", "COL")
    ] = None
    aggregate: Annotated[str, Option("pooled or median.")] = "pooled"
    n_splits: Splits = 1000
    n_resamples: Draws = 199
    alpha: Alpha = 0.05
    encoding: Encoding = None
    seed: Seed = 0
    progress: Progress = False

    def check(self) -> None:
        super().check()
        if self.text is not None and self.document is not None:
            raise InputError("Name the documents either by --document or by --text, not both.")

    @property
    def renamed(self) -> dict[str, str]:
        """The column of each part that the user named."""
        columns = {
            "reader": self.reader,
            "query": self.query,
            "document": self.text or self.document,
            "rank": self.rank,
            "stratum": self.stratum,
        }
        return {part: name for part, name in columns.items() if name is not None}

    def recorded(self) -> dict[str, Any]:
        """Return the columns that were named, and the analysis's settings."""
        names = ("text", "aggregate", "n_splits", "n_resamples", "alpha", "encoding")
        return self.renamed | {name: getattr(self, name) for name in names}
