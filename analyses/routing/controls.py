"""Positive controls: signal of known strength is laid over a table's real features, folds and noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.progress import track
from ...core.records import Record
from ...core.seeds import stream
from ..effects.floors import routing_floor
from ..inference.monte_carlo import Simulated, crossing, probit
from ..policies.candidates import Views
from .allowance import as_heterogeneity, signal_size, span
from .oracle import oracle_gain
from .patterns import CELLS, PATTERNS, fresh_noise, signals
from .pooled_test import Pipeline, adjusted_p_values, calls_within_folds
from .refit_test import batch_size, standardised

TRIALS = 40
#: The strengths tried, as multiples of the routing floor for eight cells. A curve ends once recovery is sure.
_MULTIPLES = (0.5, 0.8, 1.1, 1.4, 1.8, 2.4, 3.2, 4.5, 7.0)


@dataclass(frozen=True, repr=False)
class ControlStep(Record):
    """At one strength: how often the signal was detected, and the share of the true oracle's gain captured."""

    strength: float
    recovered: Simulated
    captured: Simulated


def threshold(steps: Sequence[ControlStep], rate: float) -> Simulated | None:
    """The strength from which signal is recovered at `rate`. None if no strength tried gets there.

    Its error comes from drawing each step's count of recoveries again.
    """
    x, trials = [step.strength for step in steps], steps[0].recovered.trials
    hits = np.array([step.recovered.value for step in steps]) * trials

    def reached(counts: Floats) -> float | None:
        return crossing(x, probit((counts + 0.25) / (trials + 0.5)).tolist(), float(probit(rate)))

    if (found := reached(hits)) is None:
        return None
    again = stream(0, "threshold").binomial(trials, (hits + 0.5) / (trials + 1), (200, len(x))).astype(np.float64)
    return Simulated(found, float(np.std([reached(counts) or x[-1] for counts in again])), trials)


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


def _inject(
    pipeline: Pipeline, null: Floats, signal: Floats, deltas: Floats, budget: float, alpha: float, batch: int
) -> tuple[Floats, Floats]:
    """(sets,) whether each was detected, and the share of the oracle's gain that its leading policy captured."""
    statistics, scores = pipeline.refit(np.resize(deltas, (batch, deltas.shape[1])))
    statistics = statistics[:, : len(deltas)]
    adjusted = adjusted_p_values(statistics, null, pipeline.sequential(deltas))
    lead = np.zeros(adjusted.shape)
    if len(statistics):  # among equal p-values, the larger statistic leads
        lead[: len(statistics)] = 1e-9 * np.tanh(standardised(statistics, null) / 10)
    leaders = (adjusted - lead).argmin(axis=0)
    held = np.array([pipeline.held_out(leader, at, deltas[at], scores) for at, leader in enumerate(leaders)])
    gains = (calls_within_folds(held, pipeline.folds, budget) * signal).mean(axis=1)
    return adjusted.min(axis=0) <= alpha, gains / [oracle_gain(each, [budget])[0] for each in signal]


def positive_controls(
    pipeline: Pipeline,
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
    """`null` (refitted, draws) is the audit's own, and `rows` counts independent ones.

    Each trial draws its own signal of the pattern.
    """
    n, groups, standard = len(net), pipeline.folds.groups, (net - net.mean()) / net.std()
    floor = routing_floor(rows, CELLS - 1)
    strengths = [float(f"{each * floor:.2g}") for each in _MULTIPLES]
    batch, controls = batch_size(n, trials), []
    for name, pattern in track(list(PATTERNS.items()), "Positive controls"):
        design = pattern(views, seed)
        if design is None or not (basis := span(design)).shape[1]:
            continue
        rng, steps = stream(seed, f"control: {name}"), list[ControlStep]()
        for strength in strengths:
            parts = []
            for start in range(0, trials, batch):
                signal = signals(design, min(batch, trials - start), rng)
                noise = fresh_noise(standard, groups, len(signal), rng)
                parts.append(_inject(pipeline, null, signal, noise + strength * signal, budget, alpha, batch))
            detected, shares = np.concatenate(parts, axis=1)
            steps.append(ControlStep(strength, Simulated.rate(detected > 0), Simulated.mean(shares)))
            if detected.mean() >= max(power + 0.01, 0.975):
                break
        size = signal_size(basis, net, groups, alpha)
        raw = float(np.linalg.norm(basis.T @ standard)) / n**0.5
        controls.append(
            Control(
                name,
                threshold(steps, min(power, 0.98)),
                as_heterogeneity(size.estimate, net),
                as_heterogeneity(size.upper, net),
                as_heterogeneity(raw, standard),
                (basis.shape[1] / max(n - 1 - basis.shape[1], 1)) ** 0.5,
                tuple(steps),
            )
        )
    return tuple(controls)
