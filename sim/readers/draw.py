"""Drawing tensors, preference lists and the scores of any set of documents from a reader world."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import jax
import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Labels
from ...core.errors import InputError
from ...core.readers import PreferenceLists, UtilityTensor, numbered, pair_counts
from ...core.seeds import stream
from .kernel import BLOCK, Latent, WorldArrays, draw_latent, knobs_of, latent_of, respond, scores_of, shape_of_normals
from .model import ReaderLayout, ReaderModel, shown_content
from .parameters import ReaderParameters

_TUNING_QUERIES = 40 * BLOCK
#: The gap in baseline score between the first stratum and the last.
_STRATA_SPAN = 0.3
#: The share of a document's direction that is the reader's own, where no conflict rate is asked for.
_DEFAULT_OWN_SIGN = 0.5
_FEATURES = ["relevance", "style1", "style2", "style3", "style4"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """One draw of queries, on which the readers can be asked anything. `use` and `seed` name its random streams."""

    world: ReaderParameters
    arrays: WorldArrays
    blocks: tuple[Latent, ...]
    use: str
    seed: int

    @property
    def strata(self) -> Labels | None:
        """Each query's stratum (queries,), or None if there is only one."""
        if self.world.strata == 1:
            return None
        names = np.array(numbered("s", self.world.strata), dtype=object)
        return names[np.arange(self.world.queries) % len(names)]

    def score(self, sets: Bools, run: int = 0) -> Floats:
        """Return (readers, queries, sets) the scores with `sets` (queries, sets, documents) in one run.

        `sets` (sets, documents) asks the same of every query.
        """
        queries = self.world.queries
        per_query = np.broadcast_to(sets, (queries, *sets.shape[-2:]))
        padding = len(self.blocks) * BLOCK - queries
        per_block = np.pad(per_query, ((0, padding), (0, 0), (0, 0))).reshape(-1, BLOCK, *sets.shape[-2:])
        return np.concatenate(self._respond(per_block, run), axis=1, dtype=np.float64)[:, :queries].round(6)

    def _respond(self, per_block: Bools, run: int) -> list[Floats]:
        """Return each block's scores (readers, queries, sets) with its own (queries, sets, documents)."""
        keys = _block_keys(self.seed, f"{self.use}, run {run}", len(self.blocks))
        return [
            respond(key, block, block_sets, self.arrays, self.world.scores)
            for key, block, block_sets in zip(keys, self.blocks, per_block, strict=True)
        ]

    def _runs(self, sets: Bools) -> Floats:
        """Return (repeats, readers, queries, sets) the scores with `sets` (sets, documents) in every run."""
        return np.array([self.score(sets, run) for run in range(self.world.repeats)])

    def tensor(self) -> UtilityTensor:
        """Return the readers' utilities, with the scores that they come from unless the world draws them directly."""
        world = self.world
        layout = layout_of(world)
        conditions = layout.conditions
        closed_book = None
        # With one document, leaving it out is already the closed book.
        if world.scores != "direct" and world.operator == "loo" and world.width > 1:
            # Asked in the shape of the conditions, so that no second kernel is compiled.
            closed_book = self.score(np.zeros_like(conditions))[..., 0]
        scores = self._runs(conditions)
        return self._tensor_of(layout.utilities(scores), None if world.scores == "direct" else scores, closed_book)

    def _tensor_of(self, utilities: Floats, scores: Floats | None, closed_book: Floats | None) -> UtilityTensor:
        """Return `utilities` (repeats, readers, queries, documents) with the names of this world."""
        world = self.world
        evidence_types = None
        if world.evidence:
            names = np.array([kind.name for kind in world.position_types], dtype=object)
            evidence_types = np.tile(names, (world.queries, 1))
        return UtilityTensor(
            runs=utilities,
            readers=numbered("r", world.readers),
            queries=numbered("q", world.queries),
            documents=numbered("d", world.width),
            strata=self.strata,
            evidence_types=evidence_types,
            operator=None if scores is None else world.operator,
            scores=scores,
            closed_book=closed_book,
            features=self._features() if world.content else None,
        )

    def _features(self) -> pd.DataFrame:
        """Return each query's and document's content, as far as it shows."""
        world = self.world
        content = np.concatenate([block.content for block in self.blocks], axis=1)[:, : world.queries]
        shown = shown_content(content, world.content, stream(self.seed, f"{self.use}, features"))
        return pd.DataFrame(shown.reshape(-1, len(_FEATURES)).round(4), columns=_FEATURES)

    def lists(self) -> PreferenceLists:
        """Return each reader's documents from the best liked down: as many as move it, and at least one."""
        world = self.world
        effect = np.concatenate([block.effect for block in self.blocks], axis=1)[:, : world.queries]
        liking = np.concatenate([block.liking for block in self.blocks], axis=1)[:, : world.queries]
        lengths = np.maximum((effect != 0).sum(axis=2, keepdims=True), 1)
        listed = np.arange(world.width) < lengths
        return PreferenceLists(
            lists=np.where(listed, np.argsort(-liking, axis=2), -1),
            pool=np.full(world.queries, world.width),
            readers=numbered("r", world.readers),
            queries=numbered("q", world.queries),
            strata=self.strata,
        )


def draw_panel(world: ReaderParameters, seed: int = 0, use: str = "0") -> Panel:
    """Draw a panel's queries. `use` names the replicate, and panels with different names are independent."""
    return _draw_with_knobs(world, tuned_knobs(world), seed, use)


def layout_of(world: ReaderParameters) -> ReaderLayout:
    """Return the shape of the world's tensors, and how they are scored."""
    return ReaderLayout(world.readers, world.queries, world.width, world.repeats, world.scores, world.operator)


def reader_model(world: ReaderParameters) -> ReaderModel:
    """Return the world's solved parameters."""
    return ReaderModel(
        layout=layout_of(world),
        arrays=tuned_knobs(world),
        strata=np.arange(world.queries) % world.strata,
        shift=stratum_shifts(world).ravel()[: world.queries],
        content=world.content,
        interchangeable=world.interchangeable,
    )


def tuned_knobs(world: ReaderParameters) -> WorldArrays:
    """Return the world as arrays, with the share of readers' own direction that gives its conflict rate."""
    return knobs_of(world, _solve_own_sign(replace(world, queries=_TUNING_QUERIES, repeats=1, panel=0, content=0.0)))


def stratum_shifts(world: ReaderParameters) -> NDArray[np.float32]:
    """Return (blocks, queries) how far each query's stratum moves its baseline."""
    block_count = math.ceil(world.queries / BLOCK)
    stratum = np.arange(block_count * BLOCK) % world.strata
    from_middle = stratum - (world.strata - 1) / 2
    return (_STRATA_SPAN * from_middle / max(world.strata - 1, 1)).astype(np.float32).reshape(block_count, BLOCK)


def _draw_with_knobs(world: ReaderParameters, arrays: WorldArrays, seed: int, use: str) -> Panel:
    shifts = stratum_shifts(world)
    keys = _block_keys(seed, use, len(shifts))
    blocks = tuple(draw_latent(key, shift, arrays) for key, shift in zip(keys, shifts, strict=True))
    return Panel(world=world, arrays=arrays, blocks=blocks, use=use, seed=seed)


def _block_keys(seed: int, use: str, blocks: int) -> NDArray[np.uint32]:
    """Return (blocks, 2) unrelated keys. More blocks leave the earlier ones as they were."""
    return stream(seed, use).integers(2**32, size=(blocks, 2), dtype=np.uint32)


def _conflict_rate(world: ReaderParameters, own_sign: float) -> float:
    """Return the sign conflict rate on a fixed sample of queries, which makes it a smooth function of `own_sign`."""
    panel = _draw_with_knobs(world, knobs_of(world, own_sign), seed=0, use="tuning")
    conflicting, both_move, _ = pair_counts(panel.tensor().without_rounding().utility)
    return float(conflicting.sum() / max(both_move.sum(), 1))


@lru_cache(maxsize=256)
def _solve_own_sign(world: ReaderParameters) -> float:
    """Return the share of direction that must be the reader's own to give the world's conflict rate."""
    wanted = world.conflict
    if wanted is None:
        return _DEFAULT_OWN_SIGN
    least = _conflict_rate(world, 0.0)
    most = _conflict_rate(world, 1.0)
    if not least <= wanted <= most:
        low = math.ceil(least * 1000) / 1000  # rounded inwards, so that both ends can be asked for
        high = math.floor(most * 1000) / 1000
        raise InputError(
            f"This world reaches a conflict rate from {low:g} to {high:g}, not {wanted:g}. Stay in that range. "
            "More decoding_noise raises its lower end, and less lean its upper end."
        )
    return float(scipy.optimize.brentq(lambda own_sign: _conflict_rate(world, own_sign) - wanted, 0, 1, xtol=2e-3))


@dataclass(frozen=True, eq=False, kw_only=True)
class _QuickPanel(Panel):
    rng: np.random.Generator

    def _respond(self, per_block: Bools, run: int) -> list[Floats]:
        shape = (3, self.world.readers, *per_block.shape[1:3])
        return [
            scores_of(self.rng.random(shape, np.float32), block, block_sets, self.arrays, self.world.scores)
            for block, block_sets in zip(self.blocks, per_block, strict=True)
        ]


def quick_tensor(world: ReaderParameters, seed: int, use: str) -> UtilityTensor:
    """Return a tensor that is distributed as a drawn panel's is. `use` names the replicate.

    It is for plans, which need thousands. It runs the same model on NumPy's random numbers, which on a CPU come five
    times sooner than JAX's. They are not keyed by the call, so nothing can be asked twice.
    """
    arrays = jax.device_put(tuned_knobs(world))
    rng = stream(seed, use)
    shape = shape_of_normals(arrays)
    blocks = tuple(latent_of(rng.standard_normal(shape, np.float32), shift, arrays) for shift in stratum_shifts(world))
    return _QuickPanel(world=world, arrays=arrays, blocks=blocks, use=use, seed=seed, rng=rng).tensor()
