"""Rules for using several systems: a fixed mix, a priced router and a cascade. Their fields are a stored format."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints
from .cutoff import Cutoff
from .stored import LARGEST, Thresholds, require, require_shape


@dataclass(frozen=True)
class Rule(ABC):
    """Says which of k systems to call first. A cascade may then call more."""

    @abstractmethod
    def first_call(self, features: Floats, systems: int) -> Floats:
        """Return (n, k) the chance of calling each system first, from the encoded features (n, d)."""

    @abstractmethod
    def check(self, width: int, systems: int) -> None:
        """Raise `DamagedError` if the fields, as read from a file, do not fit so many features and systems."""


@dataclass(frozen=True)
class Mix(Rule):
    """Picks a system at random, with the same `shares` (k,) for every request. One share of 1 is a single system."""

    shares: Floats

    def first_call(self, features: Floats, systems: int) -> Floats:
        return np.broadcast_to(self.shares, (len(features), systems))

    def check(self, width: int, systems: int) -> None:
        require_shape("shares", self.shares, systems)
        require((self.shares >= 0).all() and abs(self.shares.sum() - 1) < 1e-9, "'shares' do not add up to one")


@dataclass(frozen=True)
class Rates:
    """Picks the system with the largest predicted score - rate x predicted cost.

    Attributes:
        rates: (2,) what a dollar is worth in score. The second is the higher, and so spends less.
        thrift: the share of requests that get the second rate, so that any spend between the two can be met.
    """

    rates: Floats
    thrift: float

    def picks(self, scores: Floats, costs: Floats) -> Floats:
        """Return (n, k) the chance of each system, from predicted scores and costs (n, k)."""
        chances = np.zeros(scores.shape)
        rows = np.arange(len(scores))
        for rate, share in zip(self.rates, (1 - self.thrift, self.thrift), strict=True):
            chances[rows, np.argmax(scores - rate * costs, axis=1)] += share
        return chances


@dataclass(frozen=True)
class PricedRouter(Rates, Rule):
    """Predicts scores and costs by `weights` (d, 2 k) and `intercepts` (2 k,), with the scores first.

    No predicted cost is below `least_costs` (k,).
    """

    weights: Floats
    intercepts: Floats
    least_costs: Floats

    def first_call(self, features: Floats, systems: int) -> Floats:
        predicted = features @ self.weights + self.intercepts
        return self.picks(predicted[:, :systems], np.maximum(predicted[:, systems:], self.least_costs))

    def check(self, width: int, systems: int) -> None:
        require_shape("rates", self.rates, 2)
        require(0 <= self.rates[0] <= self.rates[1], "'rates' are negative or out of order")
        require(0 <= self.thrift <= 1, "'thrift' is not a share from 0 to 1")
        require_shape("weights", self.weights, width, 2 * systems)
        require_shape("intercepts", self.intercepts, 2 * systems)
        require_shape("least_costs", self.least_costs, systems)


@dataclass(frozen=True)
class Cascade(Rule):
    """Calls the systems in `steps` in turn, and goes on while an answer's confidence is below that step's threshold.

    `thresholds` and `tie_shares` have an entry for each step but the last. Of the answers exactly at a threshold,
    that share is passed on. An answer with no confidence counts as the least sure.
    """

    steps: Ints
    thresholds: Thresholds
    tie_shares: Floats

    def first_call(self, features: Floats, systems: int) -> Floats:
        return np.broadcast_to(np.eye(systems)[self.steps[0]], (len(features), systems))

    def passes_on(self, step: int, confidence: Floats) -> Floats:
        """Return (n,) the chance of going on after this step, given its answers' confidence (n,)."""
        return Cutoff(-self.thresholds[step], self.tie_shares[step]).calls(doubt(confidence))

    def check(self, width: int, systems: int) -> None:
        steps = self.steps
        require(steps.ndim == 1 and len(set(steps.tolist())) == len(steps) > 1, "'steps' are not distinct systems")
        require(((steps >= 0) & (steps < systems)).all(), "a step is not among the systems")
        require_shape("thresholds", self.thresholds, len(steps) - 1)
        require_shape("tie_shares", self.tie_shares, len(steps) - 1)
        require(((self.tie_shares >= 0) & (self.tie_shares <= 1)).all(), "'tie_shares' are not shares from 0 to 1")


def doubt(confidence: Floats) -> Floats:
    """Return the confidences with their sign turned, and a gap as the highest doubt of all."""
    return np.where(np.isnan(confidence), LARGEST, -confidence)


#: Rules by the name that router files know them under.
RULES: dict[str, type[Rule]] = {"mix": Mix, "router": PricedRouter, "cascade": Cascade}
