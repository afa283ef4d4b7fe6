"""Drawing tensors, preference lists and the scores of any set of documents from a reader world."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ...core.arrays import Bools, Floats, Labels
from ...core.errors import InputError
from ...core.readers import PreferenceLists, UtilityTensor, apply_operator, numbered, pair_counts
from ...core.seeds import stream
from .kernel import BLOCK, Knobs, Latent, knobs, latent, respond
from .world import ReaderWorld

_TUNING_QUERIES = 40 * BLOCK


@dataclass(frozen=True, eq=False)
class Panel:
    """One draw of queries, on which the readers can be asked anything."""

    world: ReaderWorld
    knobs: Knobs
    blocks: tuple[Latent, ...]
    use: str
    seed: int

    @property
    def strata(self) -> Labels | None:
        names = np.array(numbered("s", self.world.strata), dtype=object)
        return names[np.arange(self.world.queries) % len(names)] if len(names) > 1 else None

    def score(self, sets: Bools, run: int = 0) -> Floats:
        """(readers, queries, sets) for `sets` (queries, sets, documents), or (sets, documents) for all queries."""
        queries = self.world.queries
        sets = np.broadcast_to(sets, (queries, *sets.shape[-2:]))
        sets = np.pad(sets, ((0, -queries % BLOCK), (0, 0), (0, 0))).reshape(-1, BLOCK, *sets.shape[1:])
        keys = _keys(self.seed, f"{self.use}, run {run}", len(self.blocks))
        parts = [respond(*each, self.knobs, self.world.scores) for each in zip(keys, self.blocks, sets, strict=True)]
        return np.concatenate(parts, axis=1, dtype=np.float64)[:, :queries].round(6)

    def tensor(self) -> UtilityTensor:
        world, alone = self.world, np.eye(self.world.width, dtype=bool)
        sets = alone if world.scores == "direct" else np.vstack([np.zeros(world.width, dtype=bool), alone])
        scored = world.scores != "direct"
        loo = scored and world.operator == "loo"
        values = np.array([self.score(~sets if loo else sets, run) for run in range(world.repeats)])
        types = np.array([[kind.name for kind in world.kinds]] * world.queries, dtype=object)
        return UtilityTensor(
            runs=apply_operator(values, world.operator) if scored else values,
            readers=numbered("r", world.readers),
            queries=numbered("q", world.queries),
            documents=numbered("d", world.width),
            strata=self.strata,
            evidence_types=types if world.evidence else None,
            operator=world.operator if scored else None,
            scores=values if scored else None,
            closed_book=self.score(np.zeros_like(sets))[..., 0] if loo and world.width > 1 else None,
        )

    def lists(self) -> PreferenceLists:
        """Each reader lists documents from the best liked down: as many as move it, and at least one."""
        world = self.world
        effect, liking, _ = (
            np.concatenate(part, axis=1)[:, : world.queries] for part in zip(*self.blocks, strict=True)
        )
        listed = np.arange(world.width) < np.maximum((effect != 0).sum(axis=2, keepdims=True), 1)
        return PreferenceLists(
            lists=np.where(listed, np.argsort(-liking, axis=2), -1),
            pool=np.full(world.queries, world.width),
            readers=numbered("r", world.readers),
            queries=numbered("q", world.queries),
            strata=self.strata,
        )


def _keys(seed: int, use: str, blocks: int) -> NDArray[np.uint32]:
    """(blocks, 2) unrelated keys. More blocks leave the earlier ones as they were."""
    return stream(seed, use).integers(2**32, size=(blocks, 2), dtype=np.uint32)


def draw_panel(world: ReaderWorld, seed: int = 0, use: str = "0", own_sign: float | None = None) -> Panel:
    """`use` names the replicate. Panels with different names are independent."""
    settings = knobs(
        world, _own_sign(replace(world, queries=_TUNING_QUERIES, repeats=1)) if own_sign is None else own_sign
    )
    count = -(-world.queries // BLOCK)
    centred = np.arange(count * BLOCK) % world.strata - (world.strata - 1) / 2
    shifts = (0.3 * centred / max(world.strata - 1, 1)).astype(np.float32).reshape(count, BLOCK)
    blocks = tuple(latent(key, shift, settings) for key, shift in zip(_keys(seed, use, count), shifts, strict=True))
    return Panel(world, settings, blocks, use, seed)


def conflict_rate(world: ReaderWorld, own_sign: float) -> float:
    """On a fixed sample of queries, so that it is a smooth function of `own_sign`."""
    utility = draw_panel(world, use="tuning", own_sign=own_sign).tensor().without_rounding().utility
    conflict, both, _ = pair_counts(utility)
    return float(conflict.sum() / max(both.sum(), 1))


@lru_cache(maxsize=256)
def _own_sign(world: ReaderWorld) -> float:
    if world.conflict is None:
        return 0.5
    least, most = conflict_rate(world, 0.0), conflict_rate(world, 1.0)
    if not least <= world.conflict <= most:
        low, high = np.ceil(least * 1000) / 1000, np.floor(most * 1000) / 1000
        raise InputError(
            f"This world reaches a conflict rate from {low:g} to {high:g}, not {world.conflict:g}. Stay in that range. "
            "More decoding_noise raises its lower end, and less lean its upper end."
        )
    return float(optimize.brentq(lambda own: conflict_rate(world, own) - world.conflict, 0, 1, xtol=2e-3))
