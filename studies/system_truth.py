"""What is true of a world of many priced systems: its frontier, and the worth of any plan."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ..analyses.choosing.cascades import best_cascades
from ..analyses.choosing.learned import plan_of
from ..analyses.choosing.market import upper_hull
from ..analyses.choosing.routers import Dial
from ..core.arrays import Floats
from ..core.designs import PartialScores
from ..core.errors import check_number
from ..core.plans import outcomes
from ..core.records import TRANSIENT, Record
from ..core.scores import ScoreTable
from ..core.seeds import stream
from ..serving.chooser import Chooser
from ..serving.rules import Cascade, Mix
from ..sim.systems.designs import judged, logged
from ..sim.systems.draw import Drawn, draw_systems
from ..sim.systems.world import SystemWorld

_POPULATION = 100_000
_ORACLE_ROWS = 20_000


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
    """

    systems: tuple[str, ...]
    scores: tuple[float, ...]
    costs: tuple[float, ...]
    world: SystemWorld = field(metadata=TRANSIENT)

    def frontier(self) -> list[tuple[float, float]]:
        """Return the corners (cost, score) of the best that any fixed mix, router or short cascade can do."""
        return list(_frontier(replace(self.world, n=_POPULATION, group_size=1)))

    def best_saving(self, keep: float) -> float:
        """Return the largest share of the dearest system's cost that can be saved, keeping this share of its score."""
        check_number("keep", keep, 0, 1)
        costs, scores = np.transpose(self.frontier())
        return float(1 - np.interp(keep * self.scores[-1], scores, costs) / self.costs[-1])

    def value(self, router: Chooser) -> TrueValue:
        """Return the true worth of a router that `choose` fitted to a table of this world."""
        score, cost = _true_means(replace(self.world, n=_POPULATION, group_size=1), router)
        reference = self.systems.index(router.promise.reference)
        return TrueValue(score, cost, kept=score / self.scores[reference], saving=1 - cost / self.costs[reference])


def simulate_systems(
    world: SystemWorld, seed: int = 0, number: int = 0
) -> tuple[ScoreTable | PartialScores, SystemTruth]:
    """Draw the replicate with this number, and return its table and its truth."""
    truth = SystemTruth(world.names, tuple(world.qualities.tolist()), tuple(world.prices.tolist()), world)
    table = draw_systems(world, seed, number).table
    if world.logging is not None:
        return logged(table, world, stream(seed, f"log {number}")), truth
    if world.labelled is not None:
        return judged(table, world, stream(seed, f"judge {number}")), truth
    return table, truth


@lru_cache(maxsize=2)
def _population(world: SystemWorld) -> Drawn:
    """Return many examples, whose scores and costs are moved to have exactly the world's means."""
    drawn = draw_systems(world, seed=0, use="population")
    assert drawn.table.costs is not None

    def scores(values: Floats) -> Floats:
        return np.asarray(values - values.mean(axis=0) + world.qualities)

    def costs(values: Floats) -> Floats:
        return np.asarray(values / values.mean(axis=0) * world.prices)

    table = replace(drawn.table, scores=scores(drawn.table.scores), costs=costs(drawn.table.costs))
    return Drawn(table, scores(drawn.scores), costs(drawn.costs))


def _true_means(world: SystemWorld, router: Chooser) -> tuple[float, float]:
    if isinstance(router.rule, Mix):
        return float(router.rule.shares @ world.qualities), float(router.rule.shares @ world.prices)
    population = _population(world)
    table = population.table
    plan = plan_of(router.rule, table, router.columns)
    if not isinstance(router.rule, Cascade):  # a router sees no luck, so the luck is left out
        table = replace(table, scores=population.scores, costs=population.costs)
    found = outcomes(table, plan)
    return float(found.score.mean()), float(found.cost.mean())


@lru_cache(maxsize=64)
def _frontier(world: SystemWorld) -> tuple[tuple[float, float], ...]:
    points = list(zip(world.prices, world.qualities, strict=True))
    if world.heterogeneity or (world.predictable_cost and world.cost_spread):
        population = _population(world)
        rows = np.arange(_POPULATION)
        for rate in Dial.of(population.scores[:_ORACLE_ROWS], population.costs[:_ORACLE_ROWS]).rates:
            picks = np.argmax(population.scores - rate * population.costs, axis=1)
            points.append((population.costs[rows, picks].mean(), population.scores[rows, picks].mean()))
    if world.confidence:
        points += best_cascades(_population(world).table)
    costs, scores = np.transpose(points)
    return tuple((float(costs[at]), float(scores[at])) for at in upper_hull(costs, scores))
