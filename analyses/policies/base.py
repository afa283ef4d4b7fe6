"""The interface every policy meets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import jax

from ...core.arrays import Floats
from ..inference.folds import Folds

#: Out-of-fold scores for a batch of outcomes: (folds, width, batch) in and out, laid out as in `Folds`.
#: Outcomes are centred, of unit variance and zero on padding. Scores on padding mean nothing.
Refit = Callable[[jax.Array], jax.Array]


class Model(Protocol):
    def score(self, features: Floats) -> Floats:
        """(n, d) to (n,): the predicted effect of the call. Budgets use its order and costs use its level."""
        ...


class Policy(Protocol):
    """May also have `contrasts(features)`: how many directions it searches, which sets its routing floor."""

    def fit(self, features: Floats, delta: Floats) -> Model:
        """Learn from features (n, d) and effects (n,)."""
        ...


@runtime_checkable
class Batched(Protocol):
    """A policy that can be refitted on many outcomes at once."""

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        """Do once whatever depends only on features (n, d) and folds."""
        ...


@runtime_checkable
class Direct(Protocol):
    """A `Refit` with a shorter way to the test's statistic (batch,) on independent rows. It is a JAX pytree."""

    def statistic(self, delta: jax.Array) -> jax.Array: ...


@dataclass(frozen=True)
class Stored:
    """A fitted model that a router file can hold. Its fields are numbers and arrays of them."""

    def score(self, features: Floats) -> Floats:
        raise NotImplementedError


#: NumPy for one fit in double precision, or jax.numpy for a batch. The fitting formulas are written once.
ArrayModule = Any
