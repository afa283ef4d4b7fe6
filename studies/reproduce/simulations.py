"""The simulated evidence. No world here was fitted to the figure that it is used to check."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...analyses.effects.floors import floor
from ...analyses.inference.folds import make_folds
from ...analyses.inference.monte_carlo import Simulated
from ...analyses.policies.candidates import choose_candidates
from ...analyses.policies.views import Views
from ...analyses.readers.nulls import stable_world_expectation
from ...analyses.routing import paper
from ...analyses.routing.controls import Control, positive_controls
from ...analyses.routing.family import prepare_family, run_family
from ...analyses.routing.oracle import references
from ...analyses.routing.patterns import PATTERNS, fresh_noise, signals
from ...analyses.routing.pooled_test import PooledTest
from ...core.arrays import Floats
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ...sim.rewards.draw import replicates
from ..audit.settings import DEFAULT_BUDGET
from ..plan.mean_trials import world_pool
from ..validate.sweep import validate
from ..worlds.loading import world_of
from ..worlds.readers import ReaderWorld, half_correlations
from ..worlds.rewards import RewardWorld
from .measured import MONTE_CARLO, Measured, jackknifed, simulated, simulated_rate
from .rules import ALPHA
from .settings import ReproductionSettings

#: The stable world of arXiv 2608.17781: the Beta of its pairs' conflict rates, the cells of a query that move both
#: readers of a pair, summed over the pairs, and the pairs of its nine readers.
_PAIR_RATES_BETA = (21.0, 42.1)
_CELLS_PER_QUERY = 3206 / 100
_READER_PAIRS = 36


def like(preset: str, **changes: Any) -> RewardWorld:
    """Return a world with a dataset's published size and noise, and our features."""
    return replace(world_of(RewardWorld, preset), **changes)


def rejections(method: str, world: RewardWorld | ReaderWorld, settings: ReproductionSettings) -> Measured:
    """Return how often one of the validator's built-in methods is significant."""
    (cell,) = validate(method, world, trials=settings.trials, seed=settings.seed).cells
    rate = simulated_rate(cell.false_alarms if cell.power is None else cell.power)
    if cell.first_failure:
        return replace(rate, doubt=f"Some trials failed: {cell.first_failure}")
    return rate


def power_at_the_floor(settings: ReproductionSettings) -> Measured:
    """Return the mean test's power with MIND's size and noise, when the SNR is exactly at the floor."""
    world = like("mind", snr=floor(like("mind").n), shape="none", features=1, slices=False)
    pool = world_pool(world, settings.seed)
    return simulated_rate(pool.power(world.n, ALPHA, 100 * settings.trials, settings.seed))


def placebo_share(world: RewardWorld, settings: ReproductionSettings) -> Measured:
    """Return the placebo's gain as a share of the in-sample oracle's."""
    deltas = replicates(world, range(settings.trials // 10), seed=settings.seed).delta
    shares = []
    for seed, delta in enumerate(deltas):
        oracle, placebo = references(delta, [], DEFAULT_BUDGET, seed)
        shares.append(placebo.gain / oracle.gain)
    return simulated(Simulated.mean(np.array(shares)))


def paper_recovery(data: ScoreTable, strength: float, trials: int, seed: int) -> Simulated:
    """Return how often the paper's interval for eight k-means cells lies above zero, with such cells planted."""
    views = Views.of(data)
    effects = data.effects[:, 0]
    folds = make_folds(len(data), count=paper.FOLDS, seed=seed)
    candidates = choose_candidates(views, ["kmeans-8"], seed)[0]
    pooled = PooledTest(candidates, folds, prepare_family(candidates, folds))

    cells = PATTERNS["clusters"](views, seed)
    assert cells is not None
    rng = stream(seed, f"planted {strength}")
    standardised = (effects - effects.mean()) / effects.std()
    deltas = fresh_noise(standardised, None, trials, rng) + strength * signals(cells, trials, rng)  # (trials, n)

    scores = pooled.refit(deltas)[1]
    held_out = (pooled.held_out(0, trial, delta, scores) for trial, delta in enumerate(deltas))
    calls = np.array([top_share(score, DEFAULT_BUDGET) for score in held_out])
    gains = paper.bootstrap_means((calls - DEFAULT_BUDGET) * deltas, ALPHA, seed)
    return Simulated.rate(np.array([gain.positive for gain in gains]))


def recovery(preset: str, strength: float, settings: ReproductionSettings) -> Measured:
    """Return `paper_recovery` on a table with a dataset's published size and noise."""
    data = like(preset).draw(settings.seed, 0)[0].to_scores()
    return simulated_rate(paper_recovery(data, strength, settings.trials, settings.seed))


def planted_controls(data: ScoreTable, policies: list[str] | None, trials: int, seed: int) -> tuple[Control, ...]:
    """Return an audit's positive controls, with more trials than an audit runs."""
    views = Views.of(data)
    effects = data.effects[:, 0]
    folds = make_folds(len(data), seed=seed)
    candidates = choose_candidates(views, policies, seed)[0]
    refits = prepare_family(candidates, folds)
    tests = run_family(candidates, effects, folds, n_resamples=1999, seed=seed, refits=refits)
    null = np.array([test.null_distribution for test in tests])
    pooled = PooledTest(candidates, folds, refits)
    return positive_controls(
        pooled,
        views,
        effects,
        null,
        rows=len(data),
        budget=DEFAULT_BUDGET,
        alpha=ALPHA,
        power=0.8,
        seed=seed,
        trials=trials,
    )


def learnable_from(settings: ReproductionSettings) -> Measured:
    """Return the heterogeneity from which ridge finds a linear signal four times in five."""
    data = like("mind", shape="linear", slices=False).draw(settings.seed, 0)[0].to_scores()
    controls = planted_controls(data, ["ridge"], settings.trials, settings.seed)
    return simulated(next(each.threshold for each in controls if each.pattern == "linear"))


def stable_world_curve(queries: int, settings: ReproductionSettings) -> Measured:
    """Return the signed reliability to expect in the paper's stable world with this many queries.

    The paper's own mask of cells is unpublished, so their counts are Poisson.
    """
    trials = 5 * settings.trials
    draws = stable_world_expectation(queries, _PAIR_RATES_BETA, _CELLS_PER_QUERY, _READER_PAIRS, trials, settings.seed)
    return simulated(Simulated.mean(draws[~np.isnan(draws)]))


def _signed_halves(utility: Floats, world: ReaderWorld) -> Floats:
    """Return (data sets,) the signed split-half correlation of each data set in `utility`."""
    return half_correlations(utility, world.queries // 2, "signed", "pooled")


def _many_data_sets(world: ReaderWorld, settings: ReproductionSettings) -> Floats:
    """Return (readers, queries, documents) the utilities of many data sets, end to end."""
    return world.fresh_utility((200 + settings.trials) * world.queries, f"ledger {settings.seed}")


def mean_reliability(world: ReaderWorld, settings: ReproductionSettings) -> Measured:
    """Return the mean signed reliability of a world's data sets."""
    return simulated(Simulated.mean(_signed_halves(_many_data_sets(world, settings), world)))


def attenuation(world: ReaderWorld, changed: float, settings: ReproductionSettings) -> Measured:
    """Return the mean signed reliability when signs flip independently, over that with no flips.

    `changed` is the share of signs that differ between two runs, which is 2p(1 - p) if each flips with the chance p.
    """
    utility = _many_data_sets(world, settings)
    flip_chance = (1 - (1 - 2 * changed) ** 0.5) / 2
    flipped = stream(settings.seed, "flips").random(utility.shape) < flip_chance
    clean = _signed_halves(utility, world)
    noisy = _signed_halves(np.where(flipped, -utility, utility), world)
    ratio = jackknifed(lambda kept: float(noisy[kept].mean() / clean[kept].mean()), np.arange(len(clean)))
    return replace(ratio, uncertainty=MONTE_CARLO)
