"""The built-in world of rewards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...analyses.policies.views import View, Views
from ...analyses.routing.summary import BUDGETS
from ...core.arrays import Floats
from ...core.errors import InputError, check_number
from ...core.rewards import RewardTable
from ...core.scores import COSTLY, ScoreTable
from ...serving.cutoff import top_share
from ...sim.rewards.draw import (
    RewardTruth,
    TrueGain,
    as_table,
    as_truth,
    best_gain,
    replicates,
    reward_model,
    simulate_rewards,
)
from ...sim.rewards.kernel import RewardModel
from ...sim.rewards.parameters import RewardParameters
from ...sim.rewards.population import FeatureMatrix
from ...sim.rewards.shapes import SLICES
from ...sim.rewards.tuning import tune
from ..audit.result import AuditResult
from ..audit.settings import DEFAULT_BUDGET
from ..own_routers import plan_of
from ..simulate.settings import RewardSimulationSettings
from .outputs import name_of
from .protocol import (
    POPULATION_ROWS,
    UNSEEN_NUMBER,
    Export,
    HeldOut,
    RoutingStudies,
    SignalProfile,
    WorldOfRewards,
    untraceable,
)

#: Rows that a larger study is simulated on, with its heterogeneity raised to keep N h^2 the same.
SIMULATED_ROWS = 4096
#: Rows enough that a world's groups reach their full size.
_MANY_ROWS = 10**7
#: The slate that memory is allowed for, where a world leaves its size to be tuned.
_ASSUMED_SLATE = 40
#: Examples on which `value` measures a router, unless they would hold too many numbers.
_VALUED_ROWS = 100_000
_MOST_VALUED_NUMBERS = 10_000_000


class PlantedRewards(WorldOfRewards):
    """A world that plants a mean and a pattern of any size, and draws a `RewardTable` with its `RewardTruth`."""

    plants_signal = True
    n: int
    snr: float
    heterogeneity: float

    @property
    def label(self) -> str:
        return f"SNR {self.snr:g}, heterogeneity {self.heterogeneity:g}"

    def value(self, router: Any, budget: float | None) -> TrueGain:
        """Return what `RewardTruth.value` does."""
        budget = DEFAULT_BUDGET if budget is None else budget
        check_number("budget", budget, 0, 1)
        rows = min(_VALUED_ROWS, _MOST_VALUED_NUMBERS * self.n // (self.numbers_per_draw or 1))
        return router_value(router, *self.population(budget, rows, seed=0), budget)

    def export(self, options: RewardSimulationSettings) -> Export:
        table, truth = self.simulate(options.seed)
        best_gains = [{"budget": budget, "gain": truth.best_gain(budget)} for budget in BUDGETS]
        return Export(
            frames={options.out: table.to_frame()},
            truth=truth.to_dict() | {"best_gain": best_gains, "effect": truth.effect},
            summary=(
                f"Wrote {len(table):,} simulated rows to {options.out}, and their truth to {options.truth_path}.",
                f"Truth: mean {truth.mean:.3g}, SNR {truth.snr:g}, heterogeneity {truth.heterogeneity:g}, best gain "
                f"over random at a {DEFAULT_BUDGET:.0%} budget {truth.best_gain(DEFAULT_BUDGET):.3g}.",
            ),
            next_command=_audit_command(table, options.out),
        )


@dataclass(frozen=True, kw_only=True)
class RewardWorld(RewardParameters, PlantedRewards):
    __doc__ = RewardParameters.__doc__
    parametric = True

    def draw(self, seed: int, number: int) -> tuple[RewardTable, RewardTruth]:
        return simulate_rewards(self, seed, number)

    def model(self) -> RewardModel:
        if callable(self.noise):
            raise untraceable(f"The noise {name_of(self.noise)}", "Name a built-in noise")
        if callable(self.shape) and not isinstance(self.features, FeatureMatrix):  # a matrix's signal is known ahead
            raise untraceable(f"The shape {name_of(self.shape)}", "Name a built-in shape, give a matrix of features")
        return reward_model(self)

    def draw_chunk(self, seed: int, start: int, count: int) -> list[tuple[Any, Any]]:
        drawn = replicates(self, range(start, start + self.chunk_size), seed=seed)  # a last chunk compiles no more
        truth = as_truth(self, drawn.effect[0])
        return [(as_table(self, drawn, at), replace(truth, effect=drawn.effect[at].copy())) for at in range(count)]

    def changed(self, changes: Mapping[str, Any]) -> Self:
        world = super().changed(changes)
        tune(world)  # an impossible world is refused now
        return world

    def with_options(self, options: RewardSimulationSettings) -> Self:
        return replace(self, **options.changes())

    @property
    def numbers_per_draw(self) -> int:
        per_row = self.feature_count + self.useless
        if self.noise == "ndcg":
            per_row += 2 * (_ASSUMED_SLATE if self.slate is None else self.slate)
        return self.n * per_row

    def population(self, budget: float, rows: int, seed: int) -> tuple[ScoreTable, Floats]:
        """The effects are scaled so that the best gain on them is the true one, which takes out most of their luck."""
        table, truth = replace(self, n=max(rows, POPULATION_ROWS, self.n // 10)).draw(seed, UNSEEN_NUMBER)
        excess = truth.effect - truth.effect.mean()
        best = gain_over_random(excess, excess, budget)
        return table.to_scores(), excess * (truth.best_gain(budget) / best if best > 0 else 0)

    def signal_profile(self, budget: float, alpha: float, seed: int) -> SignalProfile:
        if self.shape == "none":
            raise InputError("The shape 'none' has nothing to route on. Choose another, such as 'linear'.")
        tuned = tune(replace(self, n=_MANY_ROWS))
        count = self.feature_count + self.useless
        about = f"a {name_of(self.shape)} signal, {count} features and {name_of(self.noise)} noise"
        if tuned.group_size > 1:
            about += f", in {'unequal' if self.group_spread else 'equal'} groups of {tuned.group_size:g} rows"
        directions = count
        if self.shape == "clusters":
            directions = self.cells - 1
        elif self.shape == "regimes":
            directions = 2 ** min(self.feature_count, len(SLICES)) - 1
        return SignalProfile(
            about=about,
            directions=directions,
            group_size=tuned.group_size,
            heterogeneity=self.heterogeneity or None,
            most_gain=tuned.tuning.sd * tuned.tuning.scale * best_gain(tuned.population.signal, budget),
        )

    def routing_studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> RoutingStudies:
        world = replace(self, n=self._rows_to_draw(n), heterogeneity=heterogeneity)
        return world._first_rows(n, range(number * count, (number + 1) * count), seed)

    def study_and_held_out(
        self, n: int, heterogeneity: float, number: int, seed: int
    ) -> tuple[RoutingStudies, HeldOut]:
        world = replace(self, n=self._rows_to_draw(n, least=SIMULATED_ROWS), heterogeneity=heterogeneity)
        study = world._first_rows(n, range(number, number + 1), seed)
        unseen = replicates(replace(world, n=max(world.n, SIMULATED_ROWS)), [UNSEEN_NUMBER + number], seed=seed)
        return study, HeldOut(self._views(unseen.features[0]), unseen.effect[0])

    def _rows_to_draw(self, n: int, least: int = 1) -> int:
        """Return `n`, or for independent rows a power of two to cut them from, so that few sizes are compiled."""
        if tune(replace(self, n=_MANY_ROWS)).group_size > 1:
            return n
        return max(least, 1 << (n - 1).bit_length())

    def _first_rows(self, n: int, numbers: range, seed: int) -> RoutingStudies:
        drawn = replicates(self, numbers, seed=seed, same_features=True)
        return RoutingStudies(self._views(drawn.features[0, :n]), drawn.delta[:, :n], drawn.groups)

    def _views(self, features: Floats) -> Views:
        slices = None
        if self.slices or self.shape == "regimes":
            cuts = list(SLICES.values())[: self.feature_count]
            slices = View((), (features[:, : len(cuts)] > cuts).astype(float))
        if isinstance(self.features, FeatureMatrix):  # an audit would put real features on one scale
            features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-300)
        return Views(View((), features), slices)


def gain_over_random(scores: Floats, excess: Floats, budget: float) -> float:
    """Return the gain per example from calling on the best `scores` (n,), whose effects less the mean are `excess`."""
    return float(np.mean(top_share(scores, budget) * excess))


def router_value(router: Any, table: ScoreTable, excess: Floats, budget: float) -> TrueGain:
    """Return a router's worth on examples whose effects less the mean are `excess` (n,), within the budget."""
    best = gain_over_random(excess, excess, budget)
    if isinstance(router, AuditResult):
        if router.router is None:
            return TrueGain(gain=0.0, regret=best, calls=0.0)
        router = router.router
    requests = table.features.join(table.slices.drop(columns=table.features.columns, errors="ignore"))
    calls = plan_of(router, table.systems, requests, {}).answers[:, COSTLY]
    share = float(calls.mean())
    gain = float(np.mean((calls - share) * excess)) * (budget / share if share > budget else 1)
    return TrueGain(gain=gain, regret=best - gain, calls=share)


def _audit_command(table: RewardTable, path: Path) -> tuple[str, ...]:
    words = ["snrfloor", "audit", str(path)]
    words += ["--delta", "delta"] if table.base is None else ["--base", "base", "--costly", "costly"]
    if table.ids is not None:
        words += ["--id", "id"]
    others = table.features.drop(columns=list(table.text))
    columns: dict[str, list[Any]] = {
        "--features": list(others),
        "--categorical": list(others.select_dtypes(exclude="float")),
        "--text": list(table.text),
    }
    for option, names in columns.items():
        if names:
            words += [option, ",".join(map(str, names))]
    if not table.slices.columns.empty:
        words += ["--slices", ",".join(table.slices.columns)]
    if table.groups is not None:
        words += ["--group", "group"]
    return tuple(words)
