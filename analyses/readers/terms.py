"""Per-query distances between readers. Every geometry is an aggregate of these."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints

#: Queries per kernel call. One compiled shape then serves any number of queries.
_CHUNK = 128


class Terms(NamedTuple):
    """A pair's distance on a query is `amount / weight`, and undefined where the weight is zero.

    Both are (..., queries, pairs), with pairs in the order of `pairs`. Pooling sums each over queries.
    Weights are whole numbers.
    """

    amount: NDArray[np.float32]
    weight: NDArray[np.float32]


def pairs(readers: int) -> tuple[Ints, Ints]:
    first, second = np.triu_indices(readers, 1)
    return first, second


def square(values: Floats, readers: int, diagonal: float = 0.0) -> Floats:
    """(pairs, ...) to the symmetric (readers, readers, ...)."""
    first, second = pairs(readers)
    matrix = np.full((readers, readers, *values.shape[1:]), diagonal)
    matrix[first, second] = matrix[second, first] = values
    return matrix


# Each geometry takes two readers' ordered codes and where both have a cell, all (documents, pairs, queries).


def activity(a: jax.Array, b: jax.Array, both: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The share of documents whose signs differ, zeros included."""
    seen = both.sum(axis=0)
    return ((jnp.sign(a) != jnp.sign(b)) & both).sum(axis=0) / jnp.maximum(seen, 1), seen > 0


def ordinal(a: jax.Array, b: jax.Array, both: jax.Array) -> tuple[jax.Array, jax.Array]:
    """One minus Spearman's correlation."""

    def centred_ranks(codes: jax.Array) -> jax.Array:
        above = sum(jnp.sign(codes - other[None]) * seen[None] for other, seen in zip(codes, both, strict=True))
        return jnp.where(both, above, 0).astype(jnp.float32)

    x, y = centred_ranks(a), centred_ranks(b)
    scale = (x * x).sum(axis=0) * (y * y).sum(axis=0)
    return jnp.where(scale > 0, 1 - (x * y).sum(axis=0) / jnp.sqrt(jnp.maximum(scale, 1)), 0), scale > 0


def signed(a: jax.Array, b: jax.Array, both: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Opposite signs, over documents that move both readers."""
    product = jnp.sign(a) * jnp.sign(b) * both
    return (product < 0).sum(axis=0), (product != 0).sum(axis=0)


Geometry = Callable[[jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]]
GEOMETRIES: dict[str, Geometry] = {"activity": activity, "ordinal": ordinal, "signed": signed}

#: Why a pair can have no distance in each geometry.
UNDEFINED_WHEN = {
    "activity": "they share no scored document",
    "ordinal": "on every query one of them rates all documents alike",
    "signed": "no document moves both of them",
}


def _chunk(geometry: Geometry, codes: jax.Array, seen: jax.Array) -> jax.Array:
    first, second = pairs(codes.shape[1])
    parts = geometry(codes[:, first], codes[:, second], seen[:, first] & seen[:, second])
    return jnp.stack([part.astype(jnp.float32).T for part in parts])


_compiled = jax.jit(_chunk, static_argnums=0)


def query_terms(utility: Floats, geometry: str) -> Terms:
    """From (readers, queries, documents) with NaN for missing.

    Utilities become whole numbers first, at a billionth of the largest. Single precision then loses no order,
    and 0.3 - 0.1 ties with 0.5 - 0.3.
    """
    queries = utility.shape[1]
    padded = np.pad(utility, ((0, 0), (0, -queries % _CHUNK), (0, 0)), constant_values=np.nan).transpose(2, 0, 1)
    seen, values = ~np.isnan(padded), np.nan_to_num(padded)
    size = np.maximum(np.round(np.abs(values) / (np.abs(values).max() or 1) * 1e9), 1)
    codes = (np.sign(values) * size).astype(np.int32)
    chunks = [
        _compiled(GEOMETRIES[geometry], codes[..., at : at + _CHUNK], seen[..., at : at + _CHUNK])
        for at in range(0, queries, _CHUNK)
    ]
    return Terms(*np.concatenate(chunks, axis=1)[:, :queries])
