"""Positive controls: signal of known strength is laid over a table's real features, folds and noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.progress import track
from ...core.records import Record
from ...core.seeds import stream
from ..backends import on_every_core
from ..effects.floors import routing_floor
from ..inference.monte_carlo import Simulated, crossing, probit
from ..inference.p_values import standardised
from ..policies.views import Views
from .allowance import as_heterogeneity, signal_size, span
from .null_draws import batch_size
from .oracle import oracle_gain
from .patterns import CELLS, PATTERNS, fresh_noise, signals
from .pooled_test import PooledTest, adjusted_p_values, calls_within_folds

TRIALS = 40
#: The strengths tried, as multiples of the routing floor for eight cells. A curve ends once recovery is sure.
_MULTIPLES = (0.5, 0.8, 1.1, 1.4, 1.8, 2.4, 3.2, 4.5, 7.0)
_SURE = 0.975
#: A few dozen trials cannot place a threshold for a higher rate than this.
_HIGHEST_RATE = 0.98
_REDRAWS = 200


@dataclass(frozen=True, repr=False)
class ControlStep(Record):
    """At one strength: how often the signal was detected, and the share of the true oracle's gain captured."""

    strength: float
    recovered: Simulated
    captured: Simulated


@dataclass(frozen=True, repr=False)
class Control(Record):
    """One pattern. Strength is sd(signal) / sd(noise), which for cells is the cluster-SNR.

    Attributes:
        threshold: the strength that is recovered with the audit's power; None if none tried is.
        real, real_upper: the real effects' strength with the part due to noise taken out, and its upper limit.
        real_raw, noise_alone: the same without that correction, and what pure noise gives then.
    """

    pattern: str
    threshold: Simulated | None
    real: float
    real_upper: float
    real_raw: float
    noise_alone: float
    steps: tuple[ControlStep, ...]

    def to_frame(self) -> pd.DataFrame:
        return pd.json_normalize([step.to_dict() for step in self.steps])


def threshold(steps: Sequence[ControlStep], rate: float) -> Simulated | None:
    """Return the strength from which signal is recovered at `rate`, or None if no strength tried gets there.

    Its error comes from drawing each step's count of recoveries again.
    """
    strengths = [step.strength for step in steps]
    trials = steps[0].recovered.trials
    hits = np.array([step.recovered.value for step in steps]) * trials

    def reached(counts: Floats) -> float | None:
        rates = (counts + 0.25) / (trials + 0.5)  # never 0 or 1, whose probit is unbounded
        return crossing(strengths, probit(rates).tolist(), float(probit(rate)))

    found = reached(hits)
    if found is None:
        return None
    redrawn = stream(0, "threshold").binomial(trials, (hits + 0.5) / (trials + 1), (_REDRAWS, len(steps)))
    again = [reached(counts.astype(np.float64)) for counts in redrawn]
    spread = np.std([strengths[-1] if each is None else each for each in again])
    return Simulated(found, float(spread), trials)


@dataclass(frozen=True, eq=False)
class _Planting:
    """Lays signals over the standardised real effects `noise` (n,), and runs the audit's test on the sums."""

    pooled: PooledTest
    noise: Floats
    null: Floats
    budget: float
    alpha: float
    trials: int

    def step(self, design: Floats, seed: int, pattern: str, strength: float) -> ControlStep:
        """Return what the test makes of signals of this `design` (n, k) and strength."""
        rng = stream(seed, f"control: {pattern} at {strength}")
        batch = batch_size(len(self.noise), self.trials)
        detected = []
        captured = []
        for start in range(0, self.trials, batch):
            signal = signals(design, min(batch, self.trials - start), rng)
            deltas = fresh_noise(self.noise, self.pooled.folds.groups, len(signal), rng) + strength * signal
            p_values, scores = self._test(deltas, batch)
            gains = (calls_within_folds(scores, self.pooled.folds, self.budget) * signal).mean(axis=1)
            detected.append(p_values <= self.alpha)
            captured.append(gains / [oracle_gain(each, [self.budget])[0] for each in signal])
        return ControlStep(strength, Simulated.rate(np.concatenate(detected)), Simulated.mean(np.concatenate(captured)))

    def _test(self, deltas: Floats, batch: int) -> tuple[Floats, Floats]:
        """Return each set's family-wise p-value (sets,), and its leading policy's held-out scores (sets, n)."""
        sets, n = deltas.shape
        statistics, scores = self.pooled.refit(np.resize(deltas, (batch, n)))  # one shape is compiled once
        statistics = statistics[:, :sets]
        adjusted = adjusted_p_values(statistics, self.null, self.pooled.sequential(deltas), self.pooled.weights)
        tie_breaks = np.zeros(adjusted.shape)
        if len(statistics):  # among equal p-values, the larger statistic leads
            tie_breaks[: len(statistics)] = 1e-9 * np.tanh(standardised(statistics, self.null) / 10)
        leaders = (adjusted - tie_breaks).argmin(axis=0)
        held_out = [self.pooled.held_out(leader, at, deltas[at], scores) for at, leader in enumerate(leaders)]
        return adjusted.min(axis=0), np.array(held_out)


def positive_controls(
    pooled: PooledTest,
    views: Views,
    net: Floats,
    null: Floats,
    *,
    rows: float,
    budget: float,
    alpha: float,
    power: float,
    seed: int,
    trials: int = TRIALS,
) -> tuple[Control, ...]:
    """Return a control for each pattern that the table has columns for. Each trial draws its own signal.

    `net` (n,) holds the real effects, `null` (refitted, draws) is the audit's own, and `rows` counts independent ones.
    """
    n = len(net)
    standard = (net - net.mean()) / net.std()
    planting = _Planting(pooled, noise=standard, null=null, budget=budget, alpha=alpha, trials=trials)
    floor = routing_floor(rows, CELLS - 1)
    strengths = [float(f"{multiple * floor:.2g}") for multiple in _MULTIPLES]
    controls = []
    for name, pattern in track(list(PATTERNS.items()), "Positive controls"):
        design = pattern(views, seed)
        if design is None:
            continue
        basis = span(design)
        rank = basis.shape[1]
        if rank == 0:
            continue
        steps = []
        one_step = partial(planting.step, design, seed, name)
        for step in on_every_core(one_step, strengths, shared=len(pooled.refits) == len(pooled.candidates)):
            steps.append(step)
            if step.recovered.value >= max(power + 0.01, _SURE):
                break
        size = signal_size(basis, net, pooled.folds.groups, alpha)
        uncorrected = float(np.linalg.norm(basis.T @ standard)) / n**0.5
        controls.append(
            Control(
                pattern=name,
                threshold=threshold(steps, min(power, _HIGHEST_RATE)),
                real=as_heterogeneity(size.estimate, net),
                real_upper=as_heterogeneity(size.upper, net),
                real_raw=as_heterogeneity(uncorrected, standard),
                noise_alone=(rank / max(n - 1 - rank, 1)) ** 0.5,
                steps=tuple(steps),
            )
        )
    return tuple(controls)
