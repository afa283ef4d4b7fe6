"""A world of readers like a real panel, which differ lastingly by a known amount, or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.errors import check_number, check_whole
from ...core.notes import Notes
from ...core.readers import UtilityTensor, numbered
from ...core.seeds import stream
from ...sim.readers.model import DealLayout, ReadersLikeModel
from .protocol import STUDIES_PER_PANEL, PanelProfile, ReaderStudy, for_every_geometry
from .readers import ReadersWithTruth, ReaderTruth


@dataclass(frozen=True, eq=False, repr=False)
class RealReaders:
    """A real `tensor`, and `notes` on the files that it came from."""

    tensor: UtilityTensor
    notes: Notes

    @cached_property
    def taste(self) -> Ints:
        """(readers, queries) ranks of how far a reader favours the second half of a query's documents."""
        width = len(self.tensor.documents)
        side = np.where(np.arange(width) < width / 2, -1, 1)
        leaning = np.nansum(self.tensor.utility * side, axis=2).round(9)
        return np.unique(leaning, return_inverse=True)[1].reshape(leaning.shape)

    @cached_property
    def strata(self) -> Ints:
        """(queries,) each query's stratum, numbered from 0 in order of appearance."""
        labels = self.tensor.strata
        return np.zeros(len(self.tensor.queries), dtype=np.int64) if labels is None else pd.factorize(labels)[0]

    def __repr__(self) -> str:
        return ", ".join(f"{Path(source.name).name} ({source.sha256[:12]})" for source in self.notes.sources)


@dataclass(frozen=True, kw_only=True)
class ReadersLike(ReadersWithTruth):
    """Real queries, on each of which the real readers' scores are dealt out again.

    A reader gets everything that some real reader scored on that query: baseline, zeros, gaps and repeated runs. At
    `stability` 0 the deal is random, so readers are exactly interchangeable. At 1 it is by taste: the first reader
    gets the scores that most favour the first half of the documents, and the last reader those that least do.
    """

    real: RealReaders
    queries: int
    stability: float = 0.0

    def __post_init__(self) -> None:
        check_whole("queries", self.queries, 2)
        check_number("stability", self.stability, 0, 1)

    @property
    def readers(self) -> int:
        return len(self.real.tensor.readers)

    @property
    def width(self) -> int:
        """Documents per query."""
        return len(self.real.tensor.documents)

    @property
    def repeats(self) -> int:
        return len(self.real.tensor.runs)

    @property
    def interchangeable(self) -> bool:
        """Whether the readers differ in nothing that lasts."""
        return self.stability == 0

    def draw(self, seed: int, number: int) -> tuple[UtilityTensor, ReaderTruth]:
        return self._tensor(seed, str(number)), ReaderTruth(self, None)

    def model(self) -> ReadersLikeModel:
        return ReadersLikeModel(
            layout=DealLayout(self.queries),
            runs=self.real.tensor.runs,
            scores=self.real.tensor.scores,
            strata=self.real.strata,
            taste=self.real.taste,
            stability=self.stability,
        )

    def fresh_utility(self, queries: int, use: str) -> Floats:
        return self.with_queries(queries)._tensor(0, use).utility

    def changed(self, changes: Mapping[str, Any]) -> Self:
        self._check_names(changes)
        return replace(self, **changes)

    def notes(self) -> Notes:
        return self.real.notes.copy()

    def panel_profile(self, geometry: str) -> PanelProfile:
        return PanelProfile(
            readers=self.readers,
            documents=self.width,
            queries=self.queries,
            repeats=self.repeats,
            stability=self.stability,
            about="Simulated by dealing your readers' scores out again on each query",
        )

    def panel_studies(self, queries: int, geometry: str, stability: float, panel: int, seed: int) -> list[ReaderStudy]:
        world = replace(self, queries=queries, stability=stability)
        return [for_every_geometry(world._tensor(seed, f"plan {panel}, {at}")) for at in range(STUDIES_PER_PANEL)]

    def _tensor(self, seed: int, use: str) -> UtilityTensor:
        """Return a tensor from the random stream called `use`."""
        real = self.real.tensor
        queries, dealt = self.model().deal(stream(seed, use))
        tensor = real.take(np.arange(self.readers), queries, np.arange(self.width))

        def redealt(by_run: Any) -> Any:
            return None if by_run is None else np.take_along_axis(by_run, dealt[None, ..., None], axis=1)

        return replace(
            tensor,
            readers=numbered("r", self.readers),
            queries=tensor.queries if self.queries <= len(real.queries) else numbered("q", self.queries),
            runs=redealt(tensor.runs),
            scores=redealt(tensor.scores),
            answers=redealt(tensor.answers),
            closed_book=None if tensor.closed_book is None else np.take_along_axis(tensor.closed_book, dealt, axis=0),
            unnamed=pd.DataFrame(),
            notes=Notes(),  # a draw is not the real file
        )
