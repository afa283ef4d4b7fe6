"""The rule of a learned plan: at each step, stop or call a system, by all that is known so far.

Its fields are a stored format. A route is the systems that a request has been sent to, in turn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.plans import Route
from .models import MODELS, EffectModel, StorableModel
from .rows import Rows
from .rules import Rule
from .signals import SIGNALS, signal_named
from .stored import LARGEST, Thresholds, require, require_shape


def _nothing() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class Predictor:
    """Predicts m numbers from a request: each system's score, and then each one's cost. With no features, m is 0.

    They are features @ `weights` (d, m) + `intercepts` (m,) + the `models`' scores @ `loadings` (models, m), and never
    below the `floors` (m,).
    """

    weights: Floats = field(default_factory=_nothing)
    intercepts: Floats = field(default_factory=_nothing)
    floors: Floats = field(default_factory=_nothing)
    models: tuple[EffectModel, ...] = field(default=(), metadata={"each": MODELS})
    loadings: Floats = field(default_factory=_nothing)

    def predict(self, features: Floats) -> Floats:
        """Return the predictions (n, m) for the encoded `features` (n, d)."""
        if not self.intercepts.size or not len(features):
            return np.empty((len(features), self.intercepts.size))
        predicted = features @ self.weights + self.intercepts
        if self.models:
            predicted += np.column_stack([model.score(features) for model in self.models]) @ self.loadings
        return np.asarray(np.maximum(predicted, self.floors))

    def check(self, width: int) -> None:
        size = self.intercepts.size
        for name in ("intercepts", "floors"):
            require_shape(name, getattr(self, name), size)
        require_shape("weights", self.weights, *((width, size) if size else (0,)))
        require_shape("loadings", self.loadings, *((len(self.models), size) if self.models else (0,)))
        for model in self.models:
            assert isinstance(model, StorableModel)
            model.check(width)


@dataclass(frozen=True)
class Decision:
    """What to do once the systems in `after` have replied: call whichever of `then` is worth most. Stopping is worth 0.

    Attributes:
        weights: (policies, regressors, len(then)) give each call's worth. The regressors are a 1, the request's
            predictions, and each reply's signals in turn.
        knots: (signals, any) quantiles of the last system's signals.
    """

    after: Ints
    then: Ints
    weights: Floats
    knots: Thresholds

    def picks(self, regressors: Floats) -> Ints:
        """Return (policies, n) the system to call, or -1 to stop. Later replies' regressors (n, any) are ignored."""
        worth = regressors[:, : self.weights.shape[1]] @ self.weights
        best = self.then[worth.argmax(axis=2)]
        return np.where(worth.max(axis=2) > 0, best, -1) if self.after.size else best


def signal_columns(names: Sequence[str], signals: Mapping[str, Floats], route: Route, knots: Floats) -> list[Floats]:
    """Return the regressors (n, any) that the route's last reply adds, from every system's `signals` (n, k)."""
    return [signal_named(name).columns(signals[name][:, route], own) for name, own in zip(names, knots, strict=True)]


@dataclass(frozen=True)
class Steps(Rule):
    """Picks a first system from the request, and then stops or goes on by the replies' `signals`.

    Attributes:
        shares: (policies,) the share of requests that follow each of a few policies throughout. Two at neighbouring
            prices of quality can meet any spend, and each further limit may take one more.
        decisions: the first one is made before any call. A route that has none ends there.
        checks: whether the signals that are not built in are paid for, whenever a reply is read.
        segment: a column that names each request's segment, or "". Of each of the `segments`, the share `protected`
            goes straight to the system `fallback`, as does all of any other.
    """

    predictor: Predictor = field(metadata={"kinds": Predictor})
    shares: Floats
    decisions: tuple[Decision, ...] = field(metadata={"each": Decision})
    signals: tuple[str, ...] = ()
    checks: bool = False
    segment: str = ""
    segments: tuple[str, ...] = ()
    protected: Floats = field(default_factory=_nothing)
    fallback: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    @cached_property
    def _by_route(self) -> dict[Route, Decision]:
        return {tuple(each.after.tolist()): each for each in self.decisions}

    @property
    def reads(self) -> Sequence[str]:
        return [self.segment] if self.segment else []

    @property
    def kind(self) -> str:
        """A plan that may make a second call is a "cascade", and one that reads nothing of a request a "mix"."""
        if self.open_routes:
            return "cascade"
        return "router" if self.predictor.intercepts.size or self.segment else "mix"

    @property
    def storable(self) -> bool:
        return all(type(model) in MODELS.values() for model in self.predictor.models)

    @property
    def open_routes(self) -> Sequence[Route]:
        return [route for route in self._by_route if route]

    @property
    def signals_read(self) -> tuple[str, ...]:
        return self.signals if self.open_routes else ()

    @property
    def pays_for_checks(self) -> bool:
        return self.checks

    def expects(self, signal: str, route: Route) -> bool:
        return bool((self._by_route[route].knots[self.signals.index(signal)] != -LARGEST).any())

    def summarised(self, features: Floats) -> Floats:
        return self.predictor.predict(features)

    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        chances = self.next_call((), features, {}, systems)[:, :systems]
        if not self.segment:
            return chances
        shares = dict(zip(self.segments, self.protected.tolist(), strict=True))
        protected = np.array([shares.get(label, 1.0) for label in rows.labels(self.segment)])[:, None]
        return np.asarray((1 - protected) * chances + protected * np.eye(systems)[self.fallback])

    def next_call(self, route: Route, features: Floats, signals: Mapping[str, Floats], systems: int) -> Floats:
        regressors = self._regressors(route, features, signals)
        could_be = np.ones((len(self.shares), len(features)), dtype=bool)
        for called, system in enumerate(route):
            could_be &= self._by_route[route[:called]].picks(regressors) == system
        odds = self.shares[:, None] * (could_be | ~could_be.any(axis=0))
        chances = np.zeros((len(features), systems + 1))
        for picks, own in zip(self._by_route[route].picks(regressors), odds, strict=True):
            chances[np.arange(len(features)), picks] += own
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def _regressors(self, route: Route, predicted: Floats, signals: Mapping[str, Floats]) -> Floats:
        parts = [np.ones((len(predicted), 1)), predicted]
        for called in range(1, len(route) + 1):
            parts += signal_columns(self.signals, signals, route[:called], self._by_route[route[:called]].knots)
        return np.concatenate(parts, axis=1)

    def check(self, width: int, systems: int) -> None:
        self.predictor.check(width)
        require_shape("shares", self.shares, self.shares.size)
        require((self.shares > 0).all() and abs(self.shares.sum() - 1) < 1e-9, "'shares' do not add up to one")
        require(all(each.after.ndim == each.then.ndim == 1 for each in self.decisions), "a route is not a list")
        require(() in self._by_route and len(self._by_route) == len(self.decisions), "its routes are not distinct")
        require(len(set(self.signals)) == len(self.signals), "'signals' has a repeat")
        require(self.signals or not self.open_routes, "it goes on by no signal")
        require(not self.checks or set(self.signals) - set(SIGNALS), "it pays for no check")
        no_rows = dict.fromkeys(self.signals, np.empty((0, systems)))
        for route, each in sorted(self._by_route.items()):
            called = [*route, *each.then.tolist()]
            require(each.then.size and len(set(called)) == len(called), "a step's systems are not distinct")
            require(set(called) <= set(range(systems)), "a step is not among the systems")
            require(route[:-1] in self._by_route, "a route has no start")
            if route:
                require(each.knots.size and each.knots.shape[:-1] == (len(self.signals),), "'knots' fit no signals")
                require((each.knots[:, 1:] >= each.knots[:, :-1]).all(), "'knots' do not rise")
            regressors = self._regressors(route, np.empty((0, self.predictor.intercepts.size)), no_rows)
            require_shape("weights", each.weights, len(self.shares), regressors.shape[1], each.then.size)
        require_shape("protected", self.protected, len(set(self.segments)))
        require_shape("fallback", self.fallback, int(bool(self.segment)))
        require(((self.protected >= 0) & (self.protected <= 1)).all(), "'protected' are not shares from 0 to 1")
        require(set(self.fallback.tolist()) <= set(range(systems)), "its 'fallback' is not among the systems")
