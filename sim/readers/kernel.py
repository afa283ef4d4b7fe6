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
from scipy import stats

from ..keys import as_key
from .world import STABILITIES, ReaderWorld

BLOCK = 128
#: Irrational turns, one per property, that place readers' traits around a circle in unrelated orders.
_TURNS = np.array([0.6180339887, 0.4142135624, 0.7320508076])
_BASELINE_SD = 0.35


class Knobs(NamedTuple):
    """A world as arrays. The leading axis of three is activity, ordinal, signed."""

    traits: Any  # (3, readers, 2) unit vectors
    positions: Any  # (documents, 2)
    stability: Any  # (3, documents)
    threshold: Any  # (readers, documents)
    lean: Any  # (documents,)
    skill: Any  # (readers,)
    shared: Any  # (3,) the share that readers have in common
    attention: Any
    interaction: Any
    position_share: Any
    direction: Any  # 1 where a high baseline leaves room to help (leave-one-out), -1 where a low one does
    noise: Any
    missing: Any


class Latent(NamedTuple):
    """Each document's effect on each reader, how much the reader likes it, and (readers, queries) baselines."""

    effect: Any
    liking: Any
    baseline: Any


def _circle(angles: Any) -> Any:
    return np.stack([np.cos(2 * np.pi * angles), np.sin(2 * np.pi * angles)], axis=-1)


def knobs(world: ReaderWorld, own_sign: float) -> Knobs:
    """`own_sign` is the share of a document's direction that is the reader's own."""
    rates = np.broadcast_to(world.activity, world.readers)[:, None] * [kind.activity for kind in world.kinds]
    values = Knobs(
        traits=_circle(_TURNS[:, None] * np.arange(world.readers)),
        positions=2**0.5 * _circle(np.arange(world.width) / world.width),
        stability=[world.stability(name) for name in STABILITIES],
        threshold=stats.norm.isf(np.minimum(rates, 1)),
        lean=world.leans(),
        skill=np.linspace(-0.5, 0.5, world.readers) * world.skill_spread,
        shared=[world.overlap, world.overlap, 1 - own_sign],
        attention=world.attention,
        interaction=world.interaction,
        position_share=world.position_share,
        direction=1 if world.operator == "loo" else -1,
        noise=world.decoding_noise,
        missing=world.missing,
    )
    return Knobs(*(np.asarray(value, dtype=np.float32) for value in values))


def _mix(share: Any, part: jax.Array, rest: jax.Array) -> jax.Array:
    """Two standard normals into one that has `share` of its variance from the first."""
    return jnp.sqrt(share) * part + jnp.sqrt(1 - share) * rest


@jax.jit
def latent(key: jax.Array, shift: jax.Array, knobs: Knobs) -> Latent:
    """One block of queries, whose strata move their baselines by `shift` (queries,)."""
    readers, documents = knobs.threshold.shape
    # Per property: a shared draw, two trait features and each reader's own. The last document slot is the query's.
    normals = jax.random.normal(as_key(key), (3, 3 + readers, BLOCK, documents + 1), jnp.float32)
    cell, query = normals[..., :-1], normals[2, ..., -1:]

    def own(at: int, draws: jax.Array, stability: jax.Array, tied: Any) -> jax.Array:
        features = _mix(tied, knobs.positions.T[:, None, : draws.shape[2]], draws[1:3])
        return _mix(stability, jnp.einsum("rk,kqd->rqd", knobs.traits[at], features), draws[3:])

    def blend(at: int, tied: Any) -> jax.Array:
        return _mix(knobs.shared[at], cell[at, :1], own(at, cell[at], knobs.stability[at][None, None, :], tied))

    liking = blend(1, knobs.position_share)
    active = _mix(knobs.attention, liking, blend(0, 0.0)) > knobs.threshold[:, None, :]
    own_query = own(2, query, knobs.stability[2].mean(), 0.0)
    direction = _mix(knobs.interaction, _mix(knobs.shared[2], query[:1], own_query), blend(2, knobs.position_share))
    helps = direction + knobs.lean[None, None, :] > 0
    # A better-liked document helps more or harms less, so liking orders documents without touching their signs.
    size = 0.1 + 0.9 * ndtr(jnp.where(helps, liking, -liking))
    level = _mix(knobs.interaction * (1 - knobs.shared[2]), own_query, query[:1])[..., 0]
    baseline = 0.5 + knobs.direction * _BASELINE_SD * level + knobs.skill[:, None] + shift[None, :]
    return Latent(jnp.where(active, jnp.where(helps, size, -size), 0), liking, baseline)


@partial(jax.jit, static_argnames="scores")
def respond(key: jax.Array, world: Latent, sets: jax.Array, knobs: Knobs, scores: str) -> jax.Array:
    """(readers, queries, sets) scores in one run, for `sets` (queries, sets, documents). NaN where a call fails.

    A call's luck is keyed by its query and set, so asking for the same set again in the same run gives the same
    score. With "direct", each set holds one document, and the result is its utility.
    """
    readers, queries, documents = world.effect.shape
    masks = (sets.astype(jnp.uint32) << jnp.arange(documents, dtype=jnp.uint32)[None, None, :]).sum(
        axis=2, dtype=jnp.uint32
    )
    keys = jnp.stack(
        [jnp.broadcast_to(key[0] + jnp.arange(queries, dtype=jnp.uint32)[:, None], masks.shape), key[1] ^ masks], -1
    )
    draws = jax.vmap(lambda own: jax.random.uniform(as_key(own), (3, readers), jnp.float32))(keys.reshape(-1, 2))
    slip, unrelated, fail = draws.reshape(*masks.shape, 3, readers).transpose(2, 3, 0, 1)
    if scores == "direct":
        true = jnp.einsum("rqd,qsd->rqs", world.effect, sets.astype(jnp.float32), precision="highest")
        result = jnp.where(slip < knobs.noise, 2 * unrelated - 1, true)
    else:
        change = sets.astype(jnp.float32) - (knobs.direction > 0)  # against the baseline's own set
        true = world.baseline[..., None] + jnp.einsum("rqd,qsd->rqs", world.effect, change, precision="highest")
        level = jnp.where(slip < knobs.noise, 2 * unrelated - 0.5, true)
        result = (level > 0.5).astype(jnp.float32) if scores == "binary" else jnp.round(10 * jnp.clip(level, 0, 1)) / 10
    return jnp.where(fail < knobs.missing, jnp.nan, result)
