"""The rules by which a router makes a plan. Their fields are a stored format."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core import plans
from ..core.arrays import Floats, Ints, Labels
from ..core.errors import InputError
from .cutoff import Cutoff
from .gates import Gate
from .lots import draw_by_id, lots
from .models import MODELS, EffectModel, StorableModel
from .rows import Rows
from .stored import DamagedError, require, require_shape


@dataclass(frozen=True)
class Rule(ABC):
    """Says which of k systems to call first. A cascade may then call more."""

    @abstractmethod
    def first_call(self, rows: Rows, features: Floats, systems: int) -> Floats:
        """Return (n, k) the chance of calling each system first, from the rows and their `summarised` features."""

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
    def open_routes(self) -> Sequence[plans.Route]:
        """The routes after which it reads the last reply, and may go on."""
        return ()

    @property
    def signals_read(self) -> tuple[str, ...]:
        """The signals that it reads of those replies. Only a cascade has any."""
        return ()

    @property
    def pays_for_checks(self) -> bool:
        return False

    def expects(self, signal: str, route: plans.Route) -> bool:
        """Return whether the route's last system gave this signal on the fitted rows."""
        return True

    def summarised(self, features: Floats) -> Floats:
        """Return what its decisions need (n, any) of the encoded features (n, d). They all take it as `features`."""
        return features

    def next_call(self, route: plans.Route, features: Floats, signals: Mapping[str, Floats], systems: int) -> Floats:
        """Return (n, k + 1) the chance of calling each system after an open route, and last, that of stopping."""
        raise NotImplementedError

    def plan(self, first_call: Floats, features: Floats, signals: Mapping[str, Floats]) -> plans.Plan:
        """Return the plan, from the chances of the first call (n, k) and every system's `signals` (n, k)."""
        if not self.open_routes:
            return plans.router(first_call)
        n, systems = first_call.shape
        routes: dict[plans.Route, Floats] = {(at,): first_call[:, at] for at in range(systems)}
        checks = np.zeros((n, systems)) if self.pays_for_checks else None
        for route in sorted(self.open_routes, key=len):
            reached = routes.get(route)
            if reached is None or not reached.any():
                continue
            chances = self.next_call(route, features, signals, systems) * reached[:, None]
            routes |= {(*route, at): chances[:, at] for at in np.flatnonzero(chances[:, :-1].any(axis=0)).tolist()}
            routes[route] = chances[:, -1]
            if checks is not None:
                checks[:, route[-1]] += reached
        return plans.of_routes({route: each for route, each in routes.items() if each.any() or not n}, systems, checks)

    def draw(self, chances: Floats, rows: Rows, ids: Labels | None, needs: Sequence[str]) -> Ints:
        """Return (n,) the first system's place, by a hash of each request's id, or at random if it has none."""
        return draw_by_id(chances, ids, "first")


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
