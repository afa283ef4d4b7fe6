"""Plans: ways of using the systems of a score table, and what a plan scores and costs on each example."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from .arrays import Floats
from .summary import Values

#: The systems that a request is sent to, in turn. The last one's answer is used.
Route: TypeAlias = tuple[int, ...]


class HasScores(Protocol):
    """A table of `scores` (n, k), with `costs` (n, k) if any are known, and those of checking each reply."""

    @property
    def scores(self) -> Floats: ...

    @property
    def costs(self) -> Floats | None: ...

    @property
    def signal_costs(self) -> Floats | None: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """Each example's probabilities for each system.

    Attributes:
        answers: (n, k) the chance that a system's answer is the one used. Each row sums to one.
        calls: (n, k) the chance that a system is called and paid for. Only a cascade pays for unused answers.
        checks: (n, k) the chance that a check of a system's reply is paid for, if the plan has one.
        routes: each route's chance (n,), if the plan may make a second call.
    """

    answers: Floats
    calls: Floats
    checks: Floats | None = None
    routes: Mapping[Route, Floats] | None = None

    @property
    def by_route(self) -> Mapping[Route, Floats]:
        """The chance (n,) of each route that it takes."""
        return self.routes or {(at,): chance for at, chance in enumerate(self.calls.T) if chance.any()}

    def among(self, places: Sequence[int | None], systems: int) -> "Plan":
        """Return the plan for a table of so many `systems`, in which its own have these `places`, if it calls them."""
        moves = np.array([np.arange(systems) == at for at in places], dtype=np.float64)
        routes = {tuple(places[at] or 0 for at in route): chance for route, chance in (self.routes or {}).items()}
        checks = None if self.checks is None else self.checks @ moves
        return Plan(self.answers @ moves, self.calls @ moves, checks, routes or None)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A `plan`'s expected score (n,) and cost (n,) on each example. A fixed mix has its `shares` (k,) instead."""

    score: Values
    cost: Values
    shares: Floats | None = None
    plan: Plan | None = None

    def expected(self, on_route: Callable[[Route], Floats]) -> Floats:
        """Return (n,) the mean over the plan's routes of something that each route gives (n,)."""
        if self.plan is not None:
            return np.asarray(sum(chance * on_route(route) for route, chance in self.plan.by_route.items()))
        assert self.shares is not None
        return np.asarray(sum(share * on_route((at,)) for at, share in enumerate(self.shares.tolist()) if share))

    def answered(self, values: Floats) -> Floats:
        """Return (n,) the mean of the systems' `values` (n, k) over the answers that the plan uses."""
        return self.expected(lambda route: values[:, route[-1]])

    @property
    def net(self) -> Values:
        """(n,) the score less the cost."""
        return self.score - self.cost


def outcomes(table: HasScores, plan: Plan) -> Outcomes:
    """Return what `plan` scores and costs on each example of `table`."""
    score = np.einsum("nk,nk->n", plan.answers, table.scores)
    if table.costs is None:
        return Outcomes(score, np.zeros(len(score)), plan=plan)
    cost = np.einsum("nk,nk->n", plan.calls, table.costs)
    if plan.checks is not None and table.signal_costs is not None:
        cost += np.einsum("nk,nk->n", plan.checks, table.signal_costs)
    return Outcomes(score, cost, plan=plan)


def router(chances: Floats) -> Plan:
    """Return the plan that calls one system on each example, picked with `chances` (n, k)."""
    return Plan(answers=chances, calls=chances)


def fixed_mix(table: HasScores, shares: Sequence[float] | Floats) -> Plan:
    """Return the plan that picks a system at random, with the same `shares` (k,) on every example."""
    return router(np.broadcast_to(np.asarray(shares, dtype=np.float64), table.scores.shape))


def single(table: HasScores, system: int) -> Plan:
    """Return the plan that always uses the system in that column."""
    return fixed_mix(table, np.eye(table.scores.shape[1])[system])


def costly_where(chance: Floats) -> Plan:
    """Return a gate's or a router's plan for two systems: the costly one with `chance` (n,), and else the base."""
    return router(np.array([1 - chance, chance]).T)


def of_routes(routes: Mapping[Route, Floats], systems: int, checks: Floats | None = None) -> Plan:
    """Return the plan that takes each route with its chance (n,), among k `systems`."""
    answers, calls = np.zeros((2, systems, len(next(iter(routes.values())))))
    for route, chance in routes.items():
        answers[route[-1]] += chance
        for system in route:
            calls[system] += chance
    return Plan(answers.T, calls.T, checks, routes)
