"""Geometries of preference lists (rank-biased overlap and Jaccard), and the controls for list-making habits."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Bools, Ints
from ...core.readers import PreferenceLists
from ...core.seeds import stream
from .nulls import NullTest, interchangeable, shuffles
from .reliability import Reliability, split_reliability
from .splits import against_draws, whole_geometry
from .terms import Terms, pairs, square

PERSISTENCE = 0.9
MEASURES = ("rbo", "jaccard")


@partial(jax.jit, static_argnums=1)
def _agreement(lists: jax.Array, measure: str) -> jax.Array:
    """(queries, pairs), NaN where a list is missing."""
    first, second = pairs(len(lists))
    depth = jnp.arange(1, lists.shape[2] + 1, dtype=jnp.float32)
    reached = (jnp.maximum(depth[:, None], depth[None, :])[..., None] <= depth[None, None, :]).astype(jnp.float32)

    def one_query(chosen: jax.Array) -> jax.Array:
        a, b = chosen[first], chosen[second]
        same = ((a[:, :, None] == b[:, None, :]) & (a[:, :, None] >= 0)).astype(jnp.float32)
        overlap = jnp.einsum("pij,ijd->pd", same, reached)  # documents in common down to each depth
        sizes = jnp.stack([(a >= 0).sum(axis=1), (b >= 0).sum(axis=1)]).astype(jnp.float32)
        short, long, common = sizes.min(axis=0), sizes.max(axis=0), overlap[:, -1]
        if measure == "jaccard":
            return jnp.where(short > 0, common / (short + long - common), jnp.nan)
        # Extrapolated RBO for lists of uneven length: Webber, Moffat and Zobel (2010), equation 32.
        at, ends = depth[None, :], short[:, None]
        rate = (overlap * (at == ends)).sum(axis=1) / short
        agreement = (overlap + rate[:, None] * jnp.maximum(at - ends, 0)) / at
        seen = (agreement * PERSISTENCE**at * (at <= long[:, None])).sum(axis=1) * (1 - PERSISTENCE) / PERSISTENCE
        unseen = (agreement * (at == long[:, None])).sum(axis=1) * PERSISTENCE**long
        return jnp.where(short > 0, seen + unseen, jnp.nan)

    result: jax.Array = jax.lax.map(one_query, lists.transpose(1, 0, 2), batch_size=256)
    return result


def list_terms(lists: Ints, measure: str) -> Terms:
    """From (readers, queries, longest) document numbers padded with -1."""
    distance = 1 - np.asarray(_agreement(lists.astype(np.int32), measure))
    return Terms(np.nan_to_num(distance), (~np.isnan(distance)).astype(np.float32))


@dataclass(frozen=True, repr=False)
class ListGeometry(Reliability):
    """Reliability of one measure's geometry, with its controls.

    Attributes:
        p_value: for the readers being interchangeable.
        identity_shuffle: each list keeps its length and gets random documents. What is left is length habits.
        order_shuffle: each list keeps its documents in a random order. Jaccard cannot tell.
        size_matched: only where two lists are equally long; always pooled, since its medians tie.
    """

    p_value: float | None
    interchangeable: NullTest
    identity_shuffle: NullTest
    order_shuffle: NullTest
    size_matched: Reliability
    distances: tuple[tuple[float, ...], ...]


def list_geometry(
    data: PreferenceLists, measure: str, halves: Bools, few: Bools, aggregate: str, draws: int, seed: int
) -> ListGeometry:
    """The nulls use the splits `few`."""
    lists, readers, listed = data.lists, len(data.readers), data.lists >= 0
    terms, rng = list_terms(lists, measure), stream(seed, "list controls")
    outside = np.arange(max(data.pool.max(), lists.shape[2])) >= data.pool[:, None]

    def control(classes: Ints, name: str) -> NullTest:
        def one() -> Terms:
            order = shuffles(rng, classes, 1)[0, ..., : lists.shape[2]]
            drawn = np.take_along_axis(lists, order, axis=2) if name == "order" else np.where(listed, order, -1)
            return list_terms(drawn, measure)

        def draw(count: int) -> Terms:
            return Terms(*np.stack([one() for _ in range(count)], axis=1))

        return NullTest.of(against_draws(terms, draw, draws, few, aggregate, f"{measure}: {name} shuffle"))

    sizes, (first, second) = listed.sum(axis=2), pairs(readers)
    matched = Terms(*(part * (sizes[first] == sizes[second]).T for part in terms))
    swap = interchangeable(terms, (sizes > 0).T, few, aggregate, draws, seed)
    return ListGeometry(
        **vars(split_reliability(terms, halves, aggregate, readers)),
        p_value=swap.p_value,
        interchangeable=swap,
        identity_shuffle=control(np.broadcast_to(outside, (readers, *outside.shape)).astype(np.int64), "identity"),
        order_shuffle=control((~listed).astype(np.int64), "order"),
        size_matched=split_reliability(matched, halves, "pooled", readers),
        distances=tuple(map(tuple, square(whole_geometry(terms, aggregate), readers).tolist())),
    )
