"""The rules by which a router makes a plan. Their fields are a stored format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core import plans
from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.errors import InputError
from .cutoff import Cutoff
from .gates import Gate
from .lots import draw_by_id, lots, lots_by_id
from .models import MODELS, EffectModel, StorableModel
from .rows import Rows
from .stored import LARGEST, DamagedError, Thresholds, require, require_shape


@dataclass(frozen=True)
class Rule(ABC):
    """Says which of k systems to call first. A cascade may then call more."""

    @abstractmethod
    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        """Return (n, k) the chance of calling each system first, from the rows and their encoded features (n, d)."""

    @abstractmethod
    def check(self, width: int, systems: int) -> None:
        """Raise `DamagedError` if the fields, as read from a file, do not fit `width` features and k `systems`."""

    @property
    def reads(self) -> Sequence[str]:
        """The columns that it reads as they are, with no encoder."""
        return ()

    @property
    def storable(self) -> bool:
        return True

    @property
    def later_steps(self) -> list[int]:
        """The systems that it may go on to after the first call, in turn."""
        return []

    @property
    def confident(self) -> list[int]:
        """The system whose confidence decides each of those steps."""
        return []

    def plan(self, first_call: Floats, confidences: Floats | None) -> plans.Plan:
        """Return the plan, from the chances of the first call (n, k) and each system's confidence (n, k)."""
        return plans.router(first_call)

    def draw(self, chances: Floats, rows: Rows, ids: Labels | None, needs: Sequence[str]) -> Ints:
        """Return (n,) the first system's place, by a hash of each request's id, or at random if it has none."""
        return draw_by_id(chances, ids, "first")

    def passes_on(self, step: int, confidence: Floats) -> Floats:
        """Return (n,) the chance of going on after this step, given its answers' confidence (n,)."""
        return np.zeros(len(confidence))

    def goes_on(self, step: int, confidence: Floats, ids: Labels | None) -> Bools:
        """Return (n,) which requests do go on."""
        chance = self.passes_on(step, confidence)
        if ((chance == 0) | (chance == 1)).all():
            return np.asarray(chance == 1)
        return lots_by_id(ids, len(chance), f"step {step}") < chance


@dataclass(frozen=True)
class Threshold(Rule):
    """A rule for a base system and a costly one, which is called where a request's score is high enough."""

    @abstractmethod
    def scores(self, rows: Rows, features: Floats) -> Floats:
        """Return each row's score (n,)."""

    @abstractmethod
    def chance(self, scores: Floats) -> Floats:
        """Return the chance of the costly call (n,) at each of the scores (n,)."""

    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        return plans.costly_where(self.chance(self.scores(rows, features))).calls

    def draw(self, chances: Floats, rows: Rows, ids: Labels | None, needs: Sequence[str]) -> Ints:
        """Rows that tie share what is left of the budget, by a hash of their id and of their cells in `needs`."""
        chance = chances[:, 1]
        calls = chance >= 1
        tied = (chance > 0) & ~calls
        tied_rows = rows.take(tied)
        cells = [tied_rows.labels(name) for name in needs]
        calls[tied] = lots(cells if ids is None else [ids[tied], *cells]) < chance[tied]
        return calls.astype(np.int64)


@dataclass(frozen=True)
class GateRule(Threshold):
    """Calls on the share `kept` of the rows where the `expression` holds."""

    expression: str
    kept: float

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self.expression)

    @property
    def reads(self) -> Sequence[str]:
        return self._gate.columns

    def scores(self, rows: Rows, features: Floats) -> Floats:
        return np.where(self._gate.holds(rows), 1.0, 0.0)

    def chance(self, scores: Floats) -> Floats:
        return scores * self.kept

    def check(self, width: int, systems: int) -> None:
        require(systems == 2, "a gate needs two systems")
        require(0 <= self.kept <= 1, "'kept' is not a share from 0 to 1")
        try:
            Gate(self.expression)
        except InputError:
            raise DamagedError("its 'expression' is not a gate") from None


@dataclass(frozen=True)
class CutoffRule(Threshold):
    """Calls where the `model` scores above the `threshold`, and on the share `tie_share` of the rows exactly at it."""

    model: EffectModel = field(metadata={"kinds": MODELS})
    threshold: float
    tie_share: float

    @property
    def storable(self) -> bool:
        return type(self.model) in MODELS.values()

    def scores(self, rows: Rows, features: Floats) -> Floats:
        return self.model.score(features) if len(features) else np.empty(0)

    def chance(self, scores: Floats) -> Floats:
        return Cutoff(self.threshold, self.tie_share).calls(scores)

    def check(self, width: int, systems: int) -> None:
        require(systems == 2 and width > 0, "a cutoff needs two systems and some 'columns'")
        require(0 <= self.tie_share <= 1, "'tie_share' is not a share from 0 to 1")
        assert isinstance(self.model, StorableModel)
        self.model.check(width)


@dataclass(frozen=True)
class Mix(Rule):
    """Picks a system at random, with the same `shares` (k,) for every request. One share of 1 is a single system."""

    shares: Floats

    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        return np.broadcast_to(self.shares, (len(features), systems))

    def check(self, width: int, systems: int) -> None:
        require_shape("shares", self.shares, systems)
        require((self.shares >= 0).all() and abs(self.shares.sum() - 1) < 1e-9, "'shares' do not add up to one")


@dataclass(frozen=True)
class Rates:
    """Picks the system with the largest predicted score - rate x predicted cost.

    Attributes:
        rates: (2,) what a dollar is worth in score. The second is the higher, and so spends less.
        higher_rate_share: the share of requests that get the second rate, so that any spend between the two can be met.
    """

    rates: Floats
    higher_rate_share: float

    def picks(self, scores: Floats, costs: Floats) -> Floats:
        """Return (n, k) the chance of each system, from predicted scores and costs (n, k)."""
        chances = np.zeros(scores.shape)
        rows = np.arange(len(scores))
        for rate, share in zip(self.rates, (1 - self.higher_rate_share, self.higher_rate_share), strict=True):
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

    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        predicted = features @ self.weights + self.intercepts
        return self.picks(predicted[:, :systems], np.maximum(predicted[:, systems:], self.least_costs))

    def check(self, width: int, systems: int) -> None:
        require_shape("rates", self.rates, 2)
        require(0 <= self.rates[0] <= self.rates[1], "'rates' are negative or out of order")
        require(0 <= self.higher_rate_share <= 1, "'higher_rate_share' is not a share from 0 to 1")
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

    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        return np.broadcast_to(np.eye(systems)[self.steps[0]], (len(features), systems))

    @property
    def later_steps(self) -> list[int]:
        return list(self.steps[1:].tolist())

    @property
    def confident(self) -> list[int]:
        return list(self.steps[:-1].tolist())

    def plan(self, first_call: Floats, confidences: Floats | None) -> plans.Plan:
        return self.on(confidences)

    def on(self, confidences: Floats | None) -> plans.Plan:
        """Return the plan for examples on which the systems have these `confidences` (n, k)."""
        assert confidences is not None
        steps = self.steps.tolist()
        passes_on = [self.passes_on(step, confidences[:, system]) for step, system in enumerate(steps[:-1])]
        return plans.cascade(confidences.shape[1], steps, np.column_stack(passes_on))

    def passes_on(self, step: int, confidence: Floats) -> Floats:
        return Cutoff(-self.thresholds[step], self.tie_shares[step]).calls(doubt(confidence))

    def check(self, width: int, systems: int) -> None:
        steps = self.steps
        require(steps.ndim == 1 and len(set(steps.tolist())) == len(steps) > 1, "'steps' are not distinct systems")
        require(((steps >= 0) & (steps < systems)).all(), "a step is not among the systems")
        require_shape("thresholds", self.thresholds, len(steps) - 1)
        require_shape("tie_shares", self.tie_shares, len(steps) - 1)
        require(((self.tie_shares >= 0) & (self.tie_shares <= 1)).all(), "'tie_shares' are not shares from 0 to 1")


def doubt(confidence: Floats) -> Floats:
    """Return the confidences with their sign turned, as finite numbers. A gap is less sure than any finite one."""
    return np.nan_to_num(-confidence, nan=LARGEST, posinf=2 * LARGEST, neginf=-2 * LARGEST)


#: Rules by the name that router files know them under.
RULES: dict[str, type[Rule]] = {
    "gate": GateRule,
    "cutoff": CutoffRule,
    "mix": Mix,
    "router": PricedRouter,
    "cascade": Cascade,
}
