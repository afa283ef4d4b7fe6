"""The JAX model of readers: each document's effect, and the score of any set of documents.

Arrays are (readers, queries, documents) unless said otherwise. Queries are independent and are drawn in blocks
of a fixed size, so neither their number nor any rate or stability makes a kernel compile again.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy import special

from ...core.arrays import Floats
from ...core.seeds import stream
from ..keys import as_key
from .parameters import STABILITIES, ReaderParameters

#: Queries in a block.
BLOCK = 128
#: The three properties of a document's effect, as places on an axis in the order of `STABILITIES`.
_ACTIVITY, _ORDINAL, _SIGNED = range(3)
#: Irrational turns, one per property, that place readers' traits around a circle in unrelated orders.
_TURNS = np.array([0.6180339887, 0.4142135624, 0.7320508076])
#: The rows of a property's normal draws: one that all readers share, two that traits respond to, and one a reader.
_SHARED = slice(0, 1)
_TRAIT_FEATURES = slice(1, 3)
_PER_READER = slice(3, None)
_BASELINE_SD = 0.35
#: Graded scores are whole numbers of these steps.
TENTHS = 10


class WorldArrays(NamedTuple):
    """A world as single-precision arrays. Those with no shape given are `ReaderParameters`'s scalars."""

    traits: Any  # (properties, readers, 2) unit vectors
    positions: Any  # (documents, 2) the trait features that are tied to each position
    stability: Any  # (properties, documents)
    threshold: Any  # (readers, documents) above which a standard normal makes the document move the reader
    lean: Any  # (documents,)
    skill: Any  # (readers,) added to the baseline
    shared: Any  # (properties,) the share that readers have in common
    attention: Any
    interaction: Any
    position_share: Any
    baseline_sign: Any  # 1 where a high baseline leaves room to help (leave-one-out), -1 where a low one does
    decoding_noise: Any
    missing: Any


class Latent(NamedTuple):
    """Each document's effect on each reader, how much the reader likes it, and (readers, queries) baselines.

    `content` (5, queries, documents) is what the readers share of a document's direction, and then what their traits
    respond to in it, apart from its position.
    """

    effect: Any
    liking: Any
    baseline: Any
    content: Any


def _on_circle(turns: Floats) -> Floats:
    """Return (..., 2) the points of the unit circle at these fractions of a turn."""
    return np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=-1)


def _trait_turns(world: ReaderParameters) -> Floats:
    """Return (properties, readers) where each trait lies on the circle. More readers leave the first ones in place."""
    if world.panel == 0:
        return np.outer(_TURNS, np.arange(world.readers))
    return stream(world.panel, "traits").random((world.readers, len(STABILITIES))).T


def knobs_of(world: ReaderParameters, own_sign: float) -> WorldArrays:
    """Return the world as arrays. `own_sign` is the share of a document's direction that is the reader's own."""
    reader_rates = np.broadcast_to(world.activity, world.readers)
    rates = reader_rates[:, None] * [kind.activity for kind in world.position_types]
    arrays = WorldArrays(
        traits=_on_circle(_trait_turns(world)),
        positions=2**0.5 * _on_circle(np.arange(world.width) / world.width),
        stability=[world.stability(name) for name in STABILITIES],
        threshold=-special.ndtri(np.minimum(rates, 1)),
        lean=world.leans(),
        skill=np.linspace(-0.5, 0.5, world.readers) * world.skill_spread,
        shared=[world.overlap, world.overlap, 1 - own_sign],
        attention=world.attention,
        interaction=world.interaction,
        position_share=world.position_share,
        baseline_sign=1 if world.operator == "loo" else -1,
        decoding_noise=world.decoding_noise,
        missing=world.missing,
    )
    return WorldArrays(*(np.asarray(value, dtype=np.float32) for value in arrays))


def _mix(share: Any, part: jax.Array, rest: jax.Array) -> jax.Array:
    """Mix two standard normals into one that has `share` of its variance from the first."""
    return jnp.sqrt(share) * part + jnp.sqrt(jnp.maximum(1 - share, 0)) * rest  # a mean of ones can pass 1


def _own_part(draws: jax.Array, traits: jax.Array, stability: jax.Array, tied: Any, arrays: WorldArrays) -> jax.Array:
    """Return the readers' own part of one property, of which the share `stability` comes from their lasting traits.

    Args:
        draws: (3 + readers, queries, documents) the property's standard normals.
        traits: (readers, 2).
        tied: the share of what traits respond to that is fixed by a document's position.
    """
    documents = draws.shape[2]
    features = _mix(tied, arrays.positions.T[:, None, :documents], draws[_TRAIT_FEATURES])
    lasting = jnp.einsum("rk,kqd->rqd", traits, features)
    return _mix(stability, lasting, draws[_PER_READER])


def _property(which: int, draws: jax.Array, tied: Any, arrays: WorldArrays) -> jax.Array:
    """Return one property as standard normals: part shared by all readers, and part each reader's own."""
    stability = arrays.stability[which][None, None, :]
    own = _own_part(draws[which], arrays.traits[which], stability, tied, arrays)
    return _mix(arrays.shared[which], draws[which, _SHARED], own)


def shape_of_normals(arrays: WorldArrays, queries: int = BLOCK) -> tuple[int, ...]:
    """Return the shape of a block's draws. The slot after the last document stands for the query as a whole."""
    readers, documents = arrays.threshold.shape
    return len(STABILITIES), _PER_READER.start + readers, queries, documents + 1


@jax.jit
def draw_latent(key: jax.Array, shift: jax.Array, arrays: WorldArrays) -> Latent:
    """Draw one block of queries, whose strata move their baselines by `shift` (queries,)."""
    normals = jax.random.normal(as_key(key), shape_of_normals(arrays), jnp.float32)
    latent: Latent = latent_of(normals, shift, arrays)
    return latent


@jax.jit
def latent_of(normals: jax.Array, shift: jax.Array, arrays: WorldArrays) -> Latent:
    """Return the block of queries that these standard normal draws make."""
    document_draws = normals[..., :-1]
    query_draws = normals[_SIGNED, ..., -1:]

    liking = _property(_ORDINAL, document_draws, arrays.position_share, arrays)
    salience = _mix(arrays.attention, liking, _property(_ACTIVITY, document_draws, 0.0, arrays))
    active = salience > arrays.threshold[:, None, :]

    query_own = _own_part(query_draws, arrays.traits[_SIGNED], arrays.stability[_SIGNED].mean(), 0.0, arrays)
    query_direction = _mix(arrays.shared[_SIGNED], query_draws[_SHARED], query_own)
    document_direction = _property(_SIGNED, document_draws, arrays.position_share, arrays)
    helps = _mix(arrays.interaction, query_direction, document_direction) + arrays.lean[None, None, :] > 0

    # A better-liked document helps more or harms less, so liking orders documents without touching their signs.
    size = 0.1 + 0.9 * ndtr(jnp.where(helps, liking, -liking))
    effect = jnp.where(active, jnp.where(helps, size, -size), 0)

    own_share = arrays.interaction * (1 - arrays.shared[_SIGNED])
    level = _mix(own_share, query_own, query_draws[_SHARED])[..., 0]
    baseline = 0.5 + arrays.baseline_sign * _BASELINE_SD * level + arrays.skill[:, None] + shift[None, :]
    of_traits = (document_draws[which, _TRAIT_FEATURES] for which in (_SIGNED, _ORDINAL))
    content = jnp.concatenate([document_draws[_SIGNED, _SHARED], *of_traits])
    return Latent(effect=effect, liking=liking, baseline=baseline, content=content)


def _luck_of_calls(key: jax.Array, sets: jax.Array, readers: int) -> jax.Array:
    """Return (3, readers, queries, sets) uniform draws for the calls on `sets` (queries, sets, documents).

    They are keyed by the query and the set, so asking for the same set again in the same run gives the same score.
    """
    queries, _, documents = sets.shape
    bits = sets.astype(jnp.uint32) << jnp.arange(documents, dtype=jnp.uint32)[None, None, :]
    masks = bits.sum(axis=2, dtype=jnp.uint32)
    query_words = jnp.broadcast_to(key[0] + jnp.arange(queries, dtype=jnp.uint32)[:, None], masks.shape)
    set_words = key[1] ^ masks
    call_keys = jnp.stack([query_words, set_words], -1).reshape(-1, 2)
    draws = jax.vmap(lambda call_key: jax.random.uniform(as_key(call_key), (3, readers), jnp.float32))(call_keys)
    return draws.reshape(*masks.shape, 3, readers).transpose(2, 3, 0, 1)


def _summed_effects(latent: Latent, weights: jax.Array) -> jax.Array:
    """Return (readers, queries, sets) the documents' effects, summed with `weights` (queries, sets, documents)."""
    return jnp.einsum("rqd,qsd->rqs", latent.effect, weights, precision="highest")


@partial(jax.jit, static_argnames="scores")
def respond(key: jax.Array, latent: Latent, sets: jax.Array, arrays: WorldArrays, scores: str) -> jax.Array:
    """Return (readers, queries, sets) the scores in one run, for `sets` (queries, sets, documents).

    A call that fails gives NaN. With "direct", each set holds one document, and the result is its utility.
    """
    luck = _luck_of_calls(key, sets, readers=len(latent.effect))
    result: jax.Array = scores_of(luck, latent, sets, arrays, scores)
    return result


@partial(jax.jit, static_argnames="scores")
def scores_of(luck: jax.Array, latent: Latent, sets: jax.Array, arrays: WorldArrays, scores: str) -> jax.Array:
    """Return the scores of `respond`, given each call's three uniform draws in `luck` (3, readers, queries, sets)."""
    slip_draw, unrelated, failure_draw = luck
    slipped = slip_draw < arrays.decoding_noise
    included = sets.astype(jnp.float32)
    if scores == "direct":
        result = jnp.where(slipped, 2 * unrelated - 1, _summed_effects(latent, included))
    else:
        # The baseline is the score with every document for leave-one-out, and otherwise the score with none.
        in_baseline = (arrays.baseline_sign > 0).astype(jnp.float32)
        true_level = latent.baseline[..., None] + _summed_effects(latent, included - in_baseline)
        level = jnp.where(slipped, 2 * unrelated - 0.5, true_level)
        result = _as_score(level, scores)
    return jnp.where(failure_draw < arrays.missing, jnp.nan, result)


def _as_score(level: jax.Array, scores: str) -> jax.Array:
    """Cut an unbounded level to right or wrong, or to tenths from 0 to 1."""
    if scores == "binary":
        return (level > 0.5).astype(jnp.float32)
    return jnp.round(TENTHS * jnp.clip(level, 0, 1)) / TENTHS
