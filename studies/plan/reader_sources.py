"""Where a reader plan's simulated studies come from: a world, real scores, or a user's function."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...adapters.readers.tensor import array_tensor
from ...analyses.readers.nulls import shuffles
from ...analyses.readers.terms import GEOMETRIES
from ...core.arrays import Floats
from ...core.readers import UtilityTensor
from ...core.seeds import stream
from ...sim.readers.quick import quick_tensor
from ...sim.readers.world import ReaderWorld
from ..like.readers import ReadersLike
from ..own_world import OwnWorld
from ..sized import joined_readers

#: Two studies of each panel are enough to tell the panels' spread from a study's own luck.
STUDIES_PER_PANEL = 2

#: A study's utilities for each geometry. Only a resampled pilot's differ between geometries.
Study = Mapping[str, UtilityTensor]


class Source(Protocol):
    """Where simulated queries come from."""

    def studies(self, queries: int, stability: float, panel: int, seed: int) -> list[Study]:
        """Return `STUDIES_PER_PANEL` studies of the panel with this number."""


def _for_every_geometry(tensor: UtilityTensor) -> Study:
    return dict.fromkeys(GEOMETRIES, tensor.without_rounding())


@dataclass(frozen=True)
class WorldSource:
    """Random panels of a world's readers, in which `geometry` has the stability that is asked for."""

    world: ReaderWorld
    geometry: str

    def studies(self, queries: int, stability: float, panel: int, seed: int) -> list[Study]:
        its_traits = int(stream(seed, f"panel {panel}").integers(1, 2**32))
        world = replace(self._with_stability(stability), queries=STUDIES_PER_PANEL * queries, panel=its_traits)
        tensor = quick_tensor(world, seed, f"plan {panel}")
        parts = np.split(np.arange(world.queries), STUDIES_PER_PANEL)
        return [
            _for_every_geometry(tensor.take(np.arange(world.readers), own, np.arange(world.width))) for own in parts
        ]

    def _with_stability(self, stability: float) -> ReaderWorld:
        """Return the world at that stability. Unless it is the world's own, it overrides each evidence type's."""
        name = f"{self.geometry}_stability"
        if getattr(self.world, name) == stability:
            return self.world
        evidence = tuple(replace(kind, **{name: None}) for kind in self.world.evidence)  # type: ignore[arg-type]
        return replace(self.world, evidence=evidence, **{name: stability})  # type: ignore[arg-type]


@dataclass(frozen=True)
class RealSource:
    """Real queries, with differences between readers planted in them."""

    world: ReadersLike

    def studies(self, queries: int, stability: float, panel: int, seed: int) -> list[Study]:
        world = replace(self.world, queries=queries, stability=stability)
        return [_for_every_geometry(world.draw(seed, f"plan {panel}, {at}")) for at in range(STUDIES_PER_PANEL)]


@dataclass(frozen=True)
class OwnSource:
    """A user's function, whose readers differ in a way of their own."""

    world: OwnWorld

    def studies(self, queries: int, stability: float, panel: int, seed: int) -> list[Study]:
        numbers = range(STUDIES_PER_PANEL * panel, STUDIES_PER_PANEL * (panel + 1))
        return [_for_every_geometry(joined_readers(self.world, queries, seed, number)) for number in numbers]


@dataclass(frozen=True, eq=False)
class PilotSource:
    """More queries like a pilot's `utility` (readers, queries, documents), with the structure that it shows.

    Resampling alone would turn the pilot's luck into lasting structure. So a query keeps its readers' labels only
    with the chance sqrt(R), where R, in `lasting_shares`, is the share of the pilot's geometry that is to last.
    """

    utility: Floats
    lasting_shares: Mapping[str, float]

    def studies(self, queries: int, stability: float, panel: int, seed: int) -> list[Study]:
        rng = stream(seed, f"plan {panel}")
        return [self._study(queries, rng) for _ in range(STUDIES_PER_PANEL)]

    def _study(self, queries: int, rng: np.random.Generator) -> Study:
        drawn = self.utility[:, rng.integers(self.utility.shape[1], size=queries)]
        absent = np.asarray(np.isnan(drawn).all(axis=2).T, dtype=np.int64)
        relabelling = shuffles(rng, absent, 1)[0].T
        shuffled = np.take_along_axis(drawn, relabelling[..., None], axis=0)
        chance = rng.random((queries, 1))
        return {
            name: array_tensor(np.where(chance < share**0.5, drawn, shuffled))
            for name, share in self.lasting_shares.items()
        }
