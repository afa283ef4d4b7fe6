"""Plans: ways of using the systems of a score table, and what a plan scores and costs on each example."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Floats
from .summary import Values


class HasScores(Protocol):
    """A table of `scores` (n, k), with `costs` (n, k) if any are known."""

    @property
    def scores(self) -> Floats: ...

    @property
    def costs(self) -> Floats | None: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """Each example's probabilities for each system.

    Attributes:
        answers: (n, k) the chance that a system's answer is the one used. Each row sums to one.
        calls: (n, k) the chance that a system is called and paid for. Only a cascade pays for unused answers.
    """

    answers: Floats
    calls: Floats


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A plan's expected score (n,) and cost (n,) on each example. A fixed mix also has its `shares` (k,)."""

    score: Values
    cost: Values
    shares: Floats | None = None

    @property
    def net(self) -> Values:
        """(n,) the score less the cost."""
        return self.score - self.cost


def outcomes(table: HasScores, plan: Plan) -> Outcomes:
    """Return what `plan` scores and costs on each example of `table`."""
    score = np.einsum("nk,nk->n", plan.answers, table.scores)
    if table.costs is None:
        return Outcomes(score, np.zeros(len(score)))
    return Outcomes(score, np.einsum("nk,nk->n", plan.calls, table.costs))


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


def cascade(systems: int, steps: Sequence[int], passes_on: Floats) -> Plan:
    """Return the plan that calls the `steps`, out of k `systems`, in turn until it keeps an answer.

    `passes_on` (n, steps - 1) is the chance of going on after each step but the last.
    """
    answers = np.zeros((len(passes_on), systems))
    calls = np.zeros((len(passes_on), systems))
    reached = np.ones(len(passes_on))
    for system, going_on in zip(steps[:-1], passes_on.T, strict=True):
        calls[:, system] = reached
        answers[:, system] = reached * (1 - going_on)
        reached = reached * going_on
    calls[:, steps[-1]] = reached
    answers[:, steps[-1]] = reached
    return Plan(answers=answers, calls=calls)
