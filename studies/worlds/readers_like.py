"""A world of readers like a real panel, which differ lastingly by a known amount, or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.errors import check_number, check_whole
from ...core.notes import Notes
from ...core.readers import UtilityTensor, numbered
from ...core.seeds import stream
from .protocol import STUDIES_PER_PANEL, PanelProfile, ReaderStudy, for_every_geometry
from .readers import ReadersWithTruth, ReaderTruth
from .real_data import take_rows


@dataclass(frozen=True, eq=False, repr=False)
class RealReaders:
    """A real `tensor`, and `notes` on the files that it came from."""

    tensor: UtilityTensor
    notes: Notes

    def __repr__(self) -> str:
        return ", ".join(f"{source.name} ({source.sha256[:12]})" for source in self.notes.sources)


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
        rng = stream(seed, use)
        real = self.real.tensor
        taken = take_rows(len(real.queries), None, self.queries, rng)
        tensor = real.take(np.arange(self.readers), taken.rows, np.arange(self.width))
        dealt = self._deal(tensor.utility, rng)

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

    def _deal(self, utility: Floats, rng: np.random.Generator) -> Ints:
        """Return (readers, queries) the real reader whose scores each reader gets."""
        side = np.where(np.arange(self.width) < self.width / 2, -1, 1)
        taste = np.nansum(utility * side, axis=2).round(9)
        by_taste = np.lexsort([rng.random(taste.shape), taste], axis=0)
        normal_ranks = special.ndtri((np.argsort(by_taste, axis=0) + 0.5) / self.readers)
        luck = rng.normal(size=taste.shape)
        return np.argsort(self.stability**0.5 * normal_ranks + (1 - self.stability) ** 0.5 * luck, axis=0)
