"""The built-in world of many priced systems, and its truth: the frontier, and the worth of any plan."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from ...analyses.choosing.cascades import best_cascades
from ...analyses.choosing.priced_systems import upper_hull
from ...analyses.choosing.routers import SpendCurve
from ...core.arrays import Floats
from ...core.errors import InputError, check_number
from ...core.plans import outcomes
from ...core.records import TRANSIENT, Record
from ...core.scores import PartialScores, ScoreTable
from ...serving.router import Router
from ...serving.rows import as_rows
from ...serving.rules import Cascade, Mix
from ...sim.systems import SystemExamples, SystemModel, SystemParameters, as_table, draw_systems, system_model
from ..choose.settings import DEFAULT_KEEP
from ..simulate.settings import SystemSimulationSettings
from .protocol import Export, WorldOfSystems

_POPULATION = 100_000
_ORACLE_ROWS = 20_000
_SHARES_KEPT = (0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True, repr=False)
class TrueValue(Record):
    """A plan's true means, with `kept` and `saving` measured against the reference that it was chosen for."""

    score: float
    cost: float
    kept: float
    saving: float


@dataclass(frozen=True, repr=False, eq=False)
class SystemTruth(Record):
    """Each system's true mean score and cost.

    Those are exact, as is all that is said of fixed mixes. Learned plans are measured on 100,000 fresh examples.
    The systems run from the cheapest to the dearest and best. A new world with features also gives `expected`, the
    scores (n, k) that each drawn example's features lead one to expect.
    """

    systems: tuple[str, ...]
    scores: tuple[float, ...]
    costs: tuple[float, ...]
    world: WorldOfSystems = field(metadata=TRANSIENT)
    expected: Floats | None = field(default=None, metadata=TRANSIENT)

    @property
    def _population(self) -> "_Population":
        sizes: dict[str, Any] = {"n": _POPULATION} | ({"group_size": 1} if self.world.takes("group_size") else {})
        return _Population(replace(self.world, **sizes), tuple(self.scores), tuple(self.costs))

    def frontier(self) -> list[tuple[float, float]]:
        """Return the corners (cost, score) of the best that any fixed mix, router or short cascade can do."""
        return list(_frontier(self._population))

    def best_saving(self, keep: float) -> float:
        """Return the largest share of the dearest system's cost that can be saved, keeping this share of its score."""
        check_number("keep", keep, 0, 1)
        costs, scores = np.transpose(self.frontier())
        return float(1 - np.interp(keep * self.scores[-1], scores, costs) / self.costs[-1])

    def value(self, router: Router) -> TrueValue:
        """Return the true worth of a router that `choose` fitted to a table of this world."""
        if router.promise is None:
            raise InputError("A router from audit has no reference to be valued against. Pass one from choose.")
        score, cost = _true_means(self._population, router)
        reference = self.systems.index(router.promise.reference)
        return TrueValue(score, cost, kept=score / self.scores[reference], saving=1 - cost / self.costs[reference])


@dataclass(frozen=True, kw_only=True)
class SystemWorld(SystemParameters, WorldOfSystems):
    __doc__ = SystemParameters.__doc__

    def draw(self, seed: int, number: int) -> tuple[ScoreTable | PartialScores, SystemTruth]:
        truth = SystemTruth(self.names, tuple(self.qualities.tolist()), tuple(self.prices.tolist()), self)
        return as_table(self, draw_systems(self, seed, number)), truth

    def model(self) -> SystemModel:
        return system_model(self)

    @property
    def numbers_per_draw(self) -> int:
        return self.n * (self.features + 3 * self.systems)

    @property
    def worth_learning(self) -> tuple[str, ...]:
        signals = {
            "router": self.heterogeneity or (self.cost_spread and self.predictable_cost),
            "cascade": self.confidence,
        }
        return tuple(kind for kind, signal in signals.items() if signal)

    @property
    def nothing_to_learn(self) -> bool:
        return not self.worth_learning

    def population(self) -> SystemExamples:
        complete = replace(self, logging=None, labelled=None)
        drawn = draw_systems(complete, seed=0, use="population")
        table = as_table(complete, drawn)
        assert isinstance(table, ScoreTable)
        return SystemExamples(table, drawn.expected_scores, drawn.expected_costs)

    def with_options(self, options: SystemSimulationSettings) -> Self:
        return replace(self, **options.changes())

    def export(self, options: SystemSimulationSettings) -> Export:
        table, truth = self.simulate(options.seed)
        frontier = [{"cost": cost, "score": score} for cost, score in truth.frontier()]
        savings = [{"keep": keep, "saving": truth.best_saving(keep)} for keep in _SHARES_KEPT]
        command = ["snrfloor", "choose", str(options.out), "--features", "x*"]
        if self.logging is not None:
            command += ["--logged", "--propensity", "propensity"]
        elif self.confidence is not None:
            command += ["--confidence", "confidence"]
        if self.labelled is not None:
            command += ["--label", "label"]
        if self.group_size > 1:
            command += ["--group", "group"]
        return Export(
            frames={options.out: table.to_frame()},
            truth=truth.to_dict() | {"frontier": frontier, "best_saving": savings},
            summary=(
                f"Wrote {self.n:,} simulated examples of {self.systems} systems to {options.out}, and their truth to "
                f"{options.truth_path}.",
                f"Truth: the best plan that keeps {DEFAULT_KEEP:.0%} of the best score saves "
                f"{truth.best_saving(DEFAULT_KEEP):.0%} of its cost.",
            ),
            next_command=command,
        )


class _Population(NamedTuple):
    """A `world` at the size that stands for its population, and its systems' exact means."""

    world: WorldOfSystems
    scores: tuple[float, ...]
    costs: tuple[float, ...]


@lru_cache(maxsize=2)
def _examples(exact: _Population) -> SystemExamples:
    """Return many examples, whose scores and costs are moved to have exactly the world's means."""
    drawn = exact.world.population()
    assert drawn.table.costs is not None

    def scores(values: Floats) -> Floats:
        return np.asarray(values - values.mean(axis=0) + exact.scores)

    def costs(values: Floats) -> Floats:
        return np.asarray(values / values.mean(axis=0) * exact.costs)

    table = replace(drawn.table, scores=scores(drawn.table.scores), costs=costs(drawn.table.costs))
    return SystemExamples(table, scores(drawn.scores), costs(drawn.costs))


def _true_means(exact: _Population, router: Router) -> tuple[float, float]:
    if isinstance(router.rule, Mix):
        return float(router.rule.shares @ np.array(exact.scores)), float(router.rule.shares @ np.array(exact.costs))
    population = _examples(exact)
    table = population.table
    plan = router.plan(as_rows(table.features.reindex(range(len(table)))), table.confidences)
    if not isinstance(router.rule, Cascade):  # a router sees no luck, so the luck is left out
        table = replace(table, scores=population.scores, costs=population.costs)
    found = outcomes(table, plan)
    return float(found.score.mean()), float(found.cost.mean())


@lru_cache(maxsize=64)
def _frontier(exact: _Population) -> tuple[tuple[float, float], ...]:
    points = list(zip(exact.costs, exact.scores, strict=True))
    if "router" in exact.world.worth_learning:
        population = _examples(exact)
        rows = np.arange(_POPULATION)
        for rate in SpendCurve.of(population.scores[:_ORACLE_ROWS], population.costs[:_ORACLE_ROWS]).rates:
            picks = np.argmax(population.scores - rate * population.costs, axis=1)
            points.append((population.costs[rows, picks].mean(), population.scores[rows, picks].mean()))
    if "cascade" in exact.world.worth_learning and _examples(exact).table.signals is not None:
        points += best_cascades(_examples(exact).table)
    costs, scores = np.transpose(points)
    return tuple((float(costs[at]), float(scores[at])) for at in upper_hull(costs, scores))
