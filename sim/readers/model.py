"""The models of reader worlds: the built-in one, and one that deals a real panel's scores out again."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from ...core.arrays import Bools
from ...core.readers import apply_operator
from ..generator import Array, Generator
from ..resampling import Units, take_rows
from .kernel import TENTHS, WorldArrays, latent_of, scores_of, shape_of_normals


class ReaderDraw(NamedTuple):
    """Readers' utilities, and their truth. A call that failed leaves NaN.

    Attributes:
        utility: (readers, queries, documents), each from the first run that has it.
        runs: (repeats, readers, queries, documents) the utilities in every run.
        scores: (repeats, readers, queries, 1 + documents) the scores behind them with the baseline first, if any.
        features: (queries, documents, 5) each document's relevance and four styles, as far as `content` shows them.
        strata: (queries,) each query's stratum, from 0.
        effect: (readers, queries, documents) each document's true effect, before any limit of the scores or noise.
        stability: (3, documents) of activity, order and sign. A world like real data has one number, and no `features`
            or `effect`.
        interchangeable: whether the readers differ in nothing that lasts.
    """

    utility: Array
    runs: Array
    scores: Array | None
    features: Array | None
    strata: Array
    effect: Array | None
    stability: Array
    interchangeable: Array


class ReaderLayout(NamedTuple):
    """What fixes the model's code and the shapes of its arrays."""

    readers: int
    queries: int
    documents: int
    repeats: int
    scores: str
    operator: str

    @property
    def conditions(self) -> Bools:
        """(sets, documents) the sets that each query is asked with. A baseline comes first."""
        each_alone = np.eye(self.documents, dtype=bool)
        if self.scores == "direct":
            return each_alone
        from_none = np.vstack([np.zeros(self.documents, dtype=bool), each_alone])
        return ~from_none if self.operator == "loo" else from_none

    def utilities(self, scores: Array) -> Array:
        """Return the utilities (..., documents) that follow from the scores (..., sets) with the `conditions`."""
        return scores if self.scores == "direct" else apply_operator(scores, self.operator)


def shown_content(content: Array, share: Array, rng: Generator) -> Array:
    """Return (queries, documents, 5) features with this `share` of their variance from `content`, which is (5, ...)."""
    by_document = content.transpose(1, 2, 0)
    return share**0.5 * by_document + (1 - share) ** 0.5 * rng.standard_normal(by_document.shape)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class ReaderModel:
    """A reader world's solved parameters, with each query's stratum and how far that `shift`s its baseline."""

    layout: ReaderLayout = field(metadata={"static": True})
    arrays: WorldArrays
    strata: Array
    shift: Array
    content: Array
    interchangeable: Array

    def draw(self, rng: Generator) -> ReaderDraw:
        """Return one panel of queries."""
        layout = self.layout
        latent = latent_of(rng.standard_normal(shape_of_normals(self.arrays, layout.queries)), self.shift, self.arrays)
        sets = jnp.broadcast_to(layout.conditions, (layout.queries, *layout.conditions.shape))
        luck = rng.random((layout.repeats, 3, layout.readers, *sets.shape[:2]))
        scores = jax.vmap(lambda of_run: scores_of(of_run, latent, sets, self.arrays, layout.scores))(luck)
        runs = layout.utilities(scores)
        if layout.scores == "graded":  # so that equal differences tie exactly
            runs = jnp.round(TENTHS * runs) / TENTHS
        return ReaderDraw(
            utility=_first_seen(runs),
            runs=runs,
            scores=None if layout.scores == "direct" else scores,
            features=shown_content(latent.content, self.content, rng),
            strata=self.strata,
            effect=latent.effect,
            stability=self.arrays.stability,
            interchangeable=self.interchangeable,
        )


def _first_seen(runs: jax.Array) -> jax.Array:
    """Return each cell of `runs` (repeats, ...) from the first run that has it."""
    if len(runs) == 1:
        return runs[0]
    return jnp.take_along_axis(runs, jnp.isnan(runs).argmin(axis=0)[None], axis=0)[0]


class DealLayout(NamedTuple):
    """The queries to draw."""

    queries: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class ReadersLikeModel:
    """A real panel's `runs`, `scores` and `strata`, as in a `ReaderDraw`, and the `stability` of their deal.

    `taste` (readers, queries) ranks how far each real reader favours the second half of a query's documents.
    """

    layout: DealLayout = field(metadata={"static": True})
    runs: Array
    scores: Array | None
    strata: Array
    taste: Array
    stability: Array

    def draw(self, rng: Generator) -> ReaderDraw:
        """Return one panel of real queries."""
        queries, dealt = self.deal(rng)
        runs = self.runs[:, dealt, queries[None, :]]
        return ReaderDraw(
            utility=_first_seen(runs),
            runs=runs,
            scores=None if self.scores is None else self.scores[:, dealt, queries[None, :]],
            features=None,
            strata=self.strata[queries],
            effect=None,
            stability=self.stability,
            interchangeable=self.stability == 0,
        )

    def deal(self, rng: Generator) -> tuple[Array, Array]:
        """Return the real queries that are taken, and (readers, queries) whose real scores each reader gets."""
        readers, real_queries = self.taste.shape
        queries = take_rows(Units.of(real_queries), self.layout.queries, rng).rows
        taste = self.taste[:, queries]
        xp = taste.__array_namespace__()
        by_taste = xp.lexsort([rng.random(taste.shape), taste], axis=0)
        normal_ranks = xp.asarray(special.ndtri((np.arange(readers) + 0.5) / readers))[xp.argsort(by_taste, axis=0)]
        luck = rng.standard_normal(taste.shape)
        return queries, xp.argsort(self.stability**0.5 * normal_ranks + (1 - self.stability) ** 0.5 * luck, axis=0)
