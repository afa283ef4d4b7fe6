"""What lets a world's model be written once, for NumPy and for JAX.

A model takes its random numbers from a `Generator`, and computes in the array library that they belong to. `sampler`
hands it a `KeyedGenerator`, and `simulate` the numbers that its seed stands for.
"""

import math
import zlib
from collections.abc import Hashable
from typing import Any, Protocol, TypeVar

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from scipy import special

#: A NumPy or JAX array, or a number.
Array = Any
Tree = TypeVar("Tree")

#: The constants of Threefry-2x32 (Salmon, Moraes, Dror and Shaw, 2011), which is JAX's default generator.
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)
#: The Padé approximant of sin(x) / x, as two polynomials in x ** 2. It is good to single precision up to pi / 2.
_SINE_ABOVE = np.array([12671 / 4363920, -2363 / 18183, 1], dtype=np.float32)
_SINE_BELOW = np.array([121 / 16662240, 601 / 872784, 445 / 12122, 1], dtype=np.float32)


class Generator(Protocol):
    """The methods of NumPy's generator that the models use."""

    def standard_normal(self, shape: tuple[int, ...], /) -> Array: ...
    def random(self, shape: tuple[int, ...], /) -> Array: ...
    def permutation(self, count: int, /) -> Array: ...
    def integers(self, count: int, /, *, size: int) -> Array: ...


class Model(Protocol):
    """A world as a pytree of its solved parameters."""

    @property
    def layout(self) -> Hashable:
        """A named tuple of the settings that fix the shapes of its arrays and the code that draws them."""

    def draw(self, rng: "KeyedGenerator") -> Any:
        """Return one data set with its truth, as a named tuple of arrays."""


class KeyedGenerator:
    """A `Generator` on one JAX key. Each call has a stream of its own, so what a study never reads is never drawn."""

    def __init__(self, key: jax.Array) -> None:
        self._key = key
        self._calls = 0

    def named(self, use: str) -> "KeyedGenerator":
        """Return a generator for this use alone, whose draws move no other."""
        return KeyedGenerator(jax.random.fold_in(jax.random.fold_in(self._key, 0), np.uint32(zlib.crc32(use.encode()))))

    def _next_key(self) -> jax.Array:
        self._calls += 1
        return jax.random.fold_in(self._key, self._calls)

    def standard_normal(self, shape: tuple[int, ...]) -> jax.Array:
        """Return Box-Muller normals, which on a CPU come sooner than those of `jax.random.normal`."""
        words = jax.random.bits(self._next_key(), (2,), jnp.uint32)
        first, second = threefry(words, jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape))
        uniform = ((first >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-31
        angle = second.astype(jnp.int32).astype(jnp.float32) * (math.pi * 2.0**-32)
        # XLA does not vectorise its own sine. It also repeats cheap steps for each reader, but not past a division.
        above = jnp.sqrt(-2 * jnp.log(uniform)) * angle * jnp.polyval(_SINE_ABOVE, angle**2)
        return jnp.divide(above, jnp.polyval(_SINE_BELOW, angle**2))

    def random(self, shape: tuple[int, ...]) -> jax.Array:
        return jax.random.uniform(self._next_key(), shape, jnp.float32)

    def permutation(self, count: int) -> jax.Array:
        return jax.random.permutation(self._next_key(), count)

    def integers(self, count: int, *, size: int) -> jax.Array:
        return jax.random.randint(self._next_key(), (size,), 0, count, jnp.int32)


def threefry(words: jax.Array, counters: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return two random words for each counter, under a key of two `words`.

    On a CPU, JAX's own is a loop over whole arrays. Written out, it fuses with what reads it.
    """
    keys = (words[0], words[1], words[0] ^ words[1] ^ _PARITY)
    first = keys[0]
    second = counters + keys[1]
    for step in range(1, 6):
        for bits in _ROTATIONS[(step - 1) % 2]:
            first = first + second
            second = ((second << bits) | (second >> (32 - bits))) ^ first
        first = first + keys[step % 3]
        second = second + (keys[(step + 1) % 3] + step)
    return first, second


def ndtr(values: Array) -> Array:
    """Return the standard normal distribution function, in the library that `values` belong to."""
    return special.ndtr(values) if isinstance(values, np.ndarray) else jax.scipy.special.ndtr(values)


def single_precision(tree: Tree) -> Tree:
    """Return a pytree with its numbers as NumPy arrays of 32 bits, whatever JAX's global setting."""

    def narrowed(leaf: Array) -> Array:
        values = np.asarray(leaf)
        is_index = values.dtype.kind == "i" and values.ndim > 0  # a lone whole number is a setting, such as snr=0
        return values if values.dtype == bool else values.astype(np.int32 if is_index else np.float32)

    result: Tree = jax.tree.map(narrowed, tree)
    return result
