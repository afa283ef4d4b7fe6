"""The simulated evidence. No world here was fitted to the figure that it is used to check."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...analyses.effects.floors import floor
from ...analyses.inference.folds import make_folds
from ...analyses.inference.monte_carlo import Simulated
from ...analyses.policies.candidates import Views, choose
from ...analyses.readers.nulls import stable_world_expectation
from ...analyses.routing import paper
from ...analyses.routing.controls import Control, positive_controls
from ...analyses.routing.family import prepare_family, run_family
from ...analyses.routing.oracle import references
from ...analyses.routing.patterns import PATTERNS, fresh_noise, signals
from ...analyses.routing.pooled_test import Pipeline
from ...core.arrays import Floats
from ...core.rewards import RewardTable
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ...sim.readers.world import ReaderWorld
from ...sim.rewards.draw import replicates, simulate_rewards
from ...sim.rewards.world import RewardWorld
from ..audit.settings import DEFAULT_BUDGET
from ..planning.mean_trials import world_pool
from ..reader_truth import fresh_utility, half_correlations
from ..validation.sweep import validate
from ..worlds import world_of
from .claims import Effort
from .measured import Measured, jackknifed, simulated
from .rules import ALPHA


def like(preset: str, **changes: Any) -> RewardWorld:
    """A dataset's published size and noise, with our features."""
    return replace(world_of(RewardWorld, preset), **changes)


def rejections(method: str, world: RewardWorld | ReaderWorld, effort: Effort) -> Measured:
    """How often one of the validator's built-in methods is significant."""
    (cell,) = validate(method, world, trials=effort.trials, seed=effort.seed).cells
    found = simulated(cell.power or cell.false_alarms, rate=True)
    return replace(found, doubt=f"Some trials failed: {cell.first_failure}") if cell.first_failure else found


def power_at_the_floor(effort: Effort) -> Measured:
    world = like("mind", snr=floor(like("mind").n), shape="none", features=1, slices=False)
    return simulated(world_pool(world, effort.seed).power(world.n, ALPHA, 100 * effort.trials, effort.seed), rate=True)


def placebo_share(world: RewardWorld, effort: Effort) -> Measured:
    """The placebo's gain over the in-sample oracle's."""
    deltas = replicates(world, range(effort.trials // 10), seed=effort.seed).delta
    pairs = (references(delta, [], DEFAULT_BUDGET, seed) for seed, delta in enumerate(deltas))
    return simulated(Simulated.mean(np.array([placebo.gain / oracle.gain for oracle, placebo in pairs])))


def paper_recovery(data: RewardTable, strength: float, trials: int, seed: int) -> Simulated:
    """How often the paper's interval for eight k-means cells lies above zero, with such cells planted."""
    views, folds = Views.of(data), make_folds(len(data), count=paper.FOLDS, seed=seed)
    candidates, cells = choose(views, ["kmeans-8"], seed)[0], PATTERNS["clusters"](views, seed)
    assert cells is not None
    pipeline, rng = Pipeline(candidates, folds, prepare_family(candidates, folds)), stream(seed, f"planted {strength}")
    standard = (data.delta - data.delta.mean()) / data.delta.std()
    deltas = fresh_noise(standard, None, trials, rng) + strength * signals(cells, trials, rng)
    scores = pipeline.refit(deltas)[1]
    calls = np.array(
        [top_share(pipeline.held_out(0, at, delta, scores), DEFAULT_BUDGET) for at, delta in enumerate(deltas)]
    )
    gains = paper.bootstrap_means((calls - DEFAULT_BUDGET) * deltas, ALPHA, seed)
    return Simulated.rate(np.array([gain.positive for gain in gains]))


def recovery(preset: str, strength: float, effort: Effort) -> Measured:
    data = simulate_rewards(like(preset), effort.seed)[0]
    return simulated(paper_recovery(data, strength, effort.trials, effort.seed), rate=True)


def planted_controls(data: RewardTable, policies: list[str] | None, trials: int, seed: int) -> tuple[Control, ...]:
    """An audit's positive controls, with more trials than an audit runs."""
    views, folds = Views.of(data), make_folds(len(data), seed=seed)
    candidates = choose(views, policies, seed)[0]
    refits = prepare_family(candidates, folds)
    tests = run_family(candidates, data.delta, folds, n_resamples=1999, seed=seed, refits=refits)
    null, pipeline = np.array([test.null_distribution for test in tests]), Pipeline(candidates, folds, refits)
    levels: dict[str, Any] = {"rows": len(data), "budget": DEFAULT_BUDGET, "alpha": ALPHA, "power": 0.8}
    return positive_controls(pipeline, views, data.delta, null, seed=seed, trials=trials, **levels)


def learnable_from(effort: Effort) -> Measured:
    """The heterogeneity from which ridge finds a linear signal four times in five."""
    data = simulate_rewards(like("mind", shape="linear", slices=False), effort.seed)[0]
    controls = planted_controls(data, ["ridge"], effort.trials, effort.seed)
    return simulated(next(each.threshold for each in controls if each.pattern == "linear"))


def stable_world_curve(queries: int, effort: Effort) -> Measured:
    """From the paper's pair rates and shared cells a query. Its own mask is unpublished, so counts are Poisson."""
    draws = stable_world_expectation(queries, (21.0, 42.1), 3206 / 100, 36, 5 * effort.trials, effort.seed)
    return simulated(Simulated.mean(draws[~np.isnan(draws)]))


def _signed_halves(utility: Floats, world: ReaderWorld) -> Floats:
    return half_correlations(utility, world.queries // 2, "signed", "pooled")


def _many_data_sets(world: ReaderWorld, effort: Effort) -> Floats:
    return fresh_utility(world, (200 + effort.trials) * world.queries, f"ledger {effort.seed}")


def mean_reliability(world: ReaderWorld, effort: Effort) -> Measured:
    return simulated(Simulated.mean(_signed_halves(_many_data_sets(world, effort), world)))


def attenuation(world: ReaderWorld, changed: float, effort: Effort) -> Measured:
    """Mean signed reliability when signs flip independently, over that with no flips.

    `changed` is the share of signs that differ between two runs, which is 2p(1 - p) if each flips with the chance p.
    """
    utility, flips = _many_data_sets(world, effort), (1 - (1 - 2 * changed) ** 0.5) / 2
    signs = np.where(stream(effort.seed, "flips").random(utility.shape) < flips, -1, 1)
    clean, noisy = _signed_halves(utility, world), _signed_halves(utility * signs, world)
    found = jackknifed(lambda kept: float(noisy[kept].mean() / clean[kept].mean()), np.arange(len(clean)))
    return replace(found, uncertainty="95% Monte Carlo interval")
