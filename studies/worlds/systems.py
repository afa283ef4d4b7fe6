"""The built-in world of many priced systems, and its truth: the frontier, and the worth of any plan."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from ...analyses.choosing.backward import Induction, Search
from ...analyses.choosing.blends import Policies
from ...analyses.choosing.priced_systems import PricedSystems, upper_hull
from ...core.arrays import Floats
from ...core.errors import check_choice, check_number
from ...core.plans import Outcomes, outcomes
from ...core.records import TRANSIENT, Record
from ...core.scores import PartialScores, ScoreTable
from ...serving.router import Router
from ...serving.rules import Mix
from ...serving.signals import SIGNALS
from ...sim.systems import (
    CHECK,
    FURTHER_COLUMNS,
    SECOND,
    SEGMENT,
    SystemExamples,
    SystemModel,
    SystemParameters,
    as_table,
    draw_systems,
    system_model,
)
from ..choose.result import ChoiceResult
from ..choose.settings import DEFAULT_KEEP
from ..own_routers import plan_of
from ..simulate.settings import SystemSimulationSettings, flag
from .protocol import Export, WorldOfSystems

_POPULATION = 100_000
#: The best plans are tuned on these of the examples, and measured on all.
_ORACLE = np.arange(20_000)
#: In a trial, a user's router is asked about so many examples in turn, until it is this far from its goal.
_SAMPLE_SIZES = (4_000, 20_000, _POPULATION)
_ERRORS_TO_SETTLE = 3.5
_ROUNDING = 1e-9
#: The settings that mean something only beside each of these.
_COMPANIONS = {
    "answers": ("wrong_agreement",),
    "checker": ("checker_price",),
    "segments": ("segment_ratio", "segment_harm"),
    "latency": ("latency_ratio", "latency_spread"),
}
_SHARES_KEPT = (0.9, 0.95, 0.98, 0.99)
_NAMED_AS_THEIR_OPTIONS = ("propensity", "confidence", "answer", "signal_cost", "label", "group")


@dataclass(frozen=True, repr=False)
class TrueValue(Record):
    """A plan's true means. `kept` and `saving` are shares of the score and the cost of the `reference`.

    Attributes:
        promised: False for a result of `choose` that is not shown to meet its goal.
        missed: whether it was promised, and keeps less than the goal. None where no share to keep is known.
        regret: the best saving that keeps the goal, less its own. It can be negative only if it keeps too little.
    """

    score: float
    cost: float
    kept: float
    saving: float
    reference: str
    promised: bool
    missed: bool | None
    regret: float | None


@dataclass(frozen=True, repr=False, eq=False)
class SystemTruth(Record):
    """Each system's true mean score and cost.

    Those are exact, as is all that is said of fixed mixes. Learned plans are measured on 100,000 fresh examples.
    The systems run from the cheapest to the dearest and best. A new world with features also gives `expected`, the
    scores (n, k) that each drawn example's features lead one to expect.

    Where the world has them, `segments` has the systems' mean scores on each segment, `latencies` their mean latencies
    in milliseconds, and `second_scores` their means on the second metric.
    """

    systems: tuple[str, ...]
    scores: tuple[float, ...]
    costs: tuple[float, ...]
    world: WorldOfSystems = field(metadata=TRANSIENT)
    expected: Floats | None = field(default=None, metadata=TRANSIENT)
    segments: dict[str, list[float]] | None = None
    latencies: tuple[float, ...] | None = None
    second_scores: tuple[float, ...] | None = None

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
        return 1 - self._least_cost(keep * self.scores[-1]) / self.costs[-1]

    def _least_cost(self, score: float) -> float:
        costs, scores = np.transpose(self.frontier())
        return float(np.interp(score, scores, costs))

    def value(
        self, router: Any, keep: float | None = None, *, of: str | None = None, seed: int | None = None
    ) -> TrueValue:
        """Return the true worth of a result of `choose`, its router, or anything with `decide` or `next_system`.

        The reference is the truly best system, as in `best_saving`, unless `of` names another here or did in `choose`.
        `keep` is the goal, which a router from `choose` knows. Each `seed` gives other examples to measure on, as
        repeated trials need. With one, your own router's figures come from 4,000, and more only settle if it misses.
        """
        promised = True
        if isinstance(router, ChoiceResult):
            router, promised = router.router, router.choice.meets_goal
        if isinstance(router, Router) and router.promise is not None:
            if keep is None and router.promise.goal == "keep":
                keep = router.promise.target
            if of is None and router.about.get("provenance", {}).get("settings", {}).get("of"):
                of = router.promise.reference
        reference = self.systems[-1] if of is None else of
        check_choice("system", reference, self.systems)
        at = self.systems.index(reference)
        if keep is not None:
            check_number("keep", keep, 0, 1)
        least = None if keep is None else keep * self.scores[at]

        score, cost, settled = _true_means(self._population, self.systems, router, least, seed)
        return TrueValue(
            score,
            cost,
            kept=score / self.scores[at],
            saving=1 - cost / self.costs[at],
            reference=reference,
            promised=promised,
            missed=None if least is None else promised and settled < least - _ROUNDING,
            regret=None if least is None else (cost - self._least_cost(least)) / self.costs[at],
        )


@dataclass(frozen=True, kw_only=True)
class SystemWorld(SystemParameters, WorldOfSystems):
    __doc__ = SystemParameters.__doc__

    def draw(self, seed: int, number: int) -> tuple[ScoreTable | PartialScores, SystemTruth]:
        by_segment = dict(zip(self.segment_names, self.segment_qualities.tolist(), strict=True))
        truth = SystemTruth(
            self.names,
            tuple(self.qualities.tolist()),
            tuple(self.prices.tolist()),
            self,
            segments=by_segment if self.segments > 1 else None,
            latencies=None if self.latency is None else tuple(self.latencies.tolist()),
            second_scores=None if self.tradeoff is None else tuple(self.second_qualities.tolist()),
        )
        return as_table(self, draw_systems(self, seed, number)), truth

    def idle_settings(self) -> set[str]:
        is_off = {name: getattr(self, name) is None for name in FURTHER_COLUMNS} | {"segments": self.segments == 1}
        return {each for name, off in is_off.items() if off for each in (name, *_COMPANIONS.get(name, ()))}

    def model(self) -> SystemModel:
        return system_model(self)

    @property
    def label(self) -> str:
        return f"{self.systems} systems"

    @property
    def numbers_per_draw(self) -> int:
        further = sum(getattr(self, name) is not None for name in FURTHER_COLUMNS)
        return self.n * (self.features + (3 + further) * self.systems)

    @property
    def worth_learning(self) -> tuple[str, ...]:
        signals = {
            "router": self.heterogeneity or self.segment_harm or (self.cost_spread and self.predictable_cost),
            # Two answers can agree only after two calls, which leaves a choice only if there is a third system.
            "cascade": self.confidence or self.length or self.checker or (self.answers and self.systems > 2),
        }
        return tuple(kind for kind, signal in signals.items() if signal)

    @property
    def nothing_to_learn(self) -> bool:
        return not self.worth_learning

    def population(self, seed: int) -> SystemExamples:
        complete = replace(self, logging=None, labelled=None)
        drawn = draw_systems(complete, seed=seed, use="population")
        table = as_table(complete, drawn)
        assert isinstance(table, ScoreTable)
        return SystemExamples(table, drawn.expected_scores, drawn.expected_costs)

    def with_options(self, options: SystemSimulationSettings) -> Self:
        return replace(self, **options.changes())

    def export(self, options: SystemSimulationSettings) -> Export:
        table, truth = self.simulate(options.seed)
        frontier = [{"cost": cost, "score": score} for cost, score in truth.frontier()]
        savings = [{"keep": keep, "saving": truth.best_saving(keep)} for keep in _SHARES_KEPT]
        frame = table.to_frame()
        command = ["snrfloor", "choose", str(options.out), "--features", f"x*,{SEGMENT}" if SEGMENT in frame else "x*"]
        if self.logging is not None:
            command.append("--logged")
        for column in _NAMED_AS_THEIR_OPTIONS:
            command += [flag(column), column] if column in frame else []
        if CHECK in frame:
            command += ["--signals", CHECK]
        if SECOND in frame:
            command += ["--also", f"{SECOND}={DEFAULT_KEEP}"]
        return Export(
            frames={options.out: frame},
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
    """Return many examples that no study holds, which are always the same."""
    return _fresh_examples(exact, _POPULATION, seed=0)


def _fresh_examples(exact: _Population, n: int, seed: int) -> SystemExamples:
    """Return `n` examples that no study holds, with their scores and costs moved to have exactly the world's means."""
    sizes: dict[str, Any] = {"n": n}
    drawn = replace(exact.world, **sizes).population(seed)
    assert drawn.table.costs is not None

    def scores(values: Floats) -> Floats:
        return np.asarray(values - values.mean(axis=0) + exact.scores)

    def costs(values: Floats) -> Floats:
        return np.asarray(values / values.mean(axis=0) * exact.costs)

    table = replace(drawn.table, scores=scores(drawn.table.scores), costs=costs(drawn.table.costs))
    return SystemExamples(table, scores(drawn.scores), costs(drawn.costs))


def _true_means(
    exact: _Population, systems: tuple[str, ...], router: Any, least: float | None, seed: int | None
) -> tuple[float, float, float]:
    """Return a router's score and cost, and its score on enough examples to tell it from the `least`.

    The first two come from a sample of a size fixed in advance, since stopping by the result would bias them.
    """
    if isinstance(router, Router) and isinstance(router.rule, Mix) and router.systems == systems:
        score, cost = (float(router.rule.shares @ np.array(each)) for each in (exact.scores, exact.costs))
        return score, cost, score
    means = []
    for size in (_POPULATION,) if seed is None or isinstance(router, Router) else _SAMPLE_SIZES:
        found, spread = _followed(_examples(exact) if seed is None else _fresh_examples(exact, size, seed), router)
        means.append((float(found.score.mean()), float(found.cost.mean())))
        if least is None or abs(means[-1][0] - least) > _ERRORS_TO_SETTLE * spread / math.sqrt(size):
            break
    return *means[0], means[-1][0]


def _followed(examples: SystemExamples, router: Any) -> tuple[Outcomes, float]:
    """Return the router's outcomes, and the spread of its score about that of a fixed mix with the same shares."""
    table = examples.table
    plan = plan_of(router, table.systems, table.features.reindex(range(len(table))), table.signals)
    if np.array_equal(plan.calls, plan.answers):  # one call sees no luck, so the luck is left out
        table = replace(table, scores=examples.scores, costs=examples.costs)
    found = outcomes(table, plan)
    return found, float(np.std(found.score - table.scores @ plan.answers.mean(axis=0)))


def _searches(exact: _Population) -> list[Search]:
    """Return the kinds of plan that can gain in the world, for a planner who knows each example's expected scores."""
    kinds = exact.world.worth_learning
    if not kinds:
        return []
    priced = PricedSystems(_examples(exact).table)
    signals = tuple(sorted(priced.table.signals)) if "cascade" in kinds else ()
    free = signals if priced.table.signal_costs is None else tuple(name for name in signals if name in SIGNALS)
    cascades = [Search(priced, own, checks=own != free) for own in dict.fromkeys([free, signals]) if own]
    return [Search(priced), *cascades] if "router" in kinds else cascades


@lru_cache(maxsize=64)
def _frontier(exact: _Population) -> tuple[tuple[float, float], ...]:
    points = list(zip(exact.costs, exact.scores, strict=True))
    for search in _searches(exact):
        population = _examples(exact)
        is_predictable = "router" in exact.world.worth_learning
        expected = np.hstack([population.scores, population.costs]) if is_predictable else np.empty((_POPULATION, 0))
        means = np.append(exact.scores, exact.costs)
        fitted = Policies.of(Induction(search, population.table.take(_ORACLE), expected[_ORACLE], means))
        table = (
            population.table
            if search.signals
            else replace(population.table, scores=population.scores, costs=population.costs)
        )
        followed = fitted.on(replace(fitted.induction, table=table, predicted=expected))
        points += zip(followed.spends.tolist(), followed.scores.tolist(), strict=True)
    costs, scores = np.transpose(points)
    return tuple((float(costs[at]), float(scores[at])) for at in upper_hull(costs, scores))
