"""Positive controls for readers: lasting tastes are planted in a tensor's real missing and zero cells."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.progress import track
from ...core.readers import UtilityTensor
from ...core.records import Record
from ...core.seeds import stream
from ..inference.monte_carlo import Simulated, crossing, jackknife_se
from ..routing.controls import ControlStep, threshold
from .decisions import DECISIONS, RuleGain, each_rule_gain
from .nulls import shuffles

TRIALS = 20
POWER = 0.8
_STRENGTHS = (0.15, 0.3, 0.5, 0.75, 1.0)


@dataclass(frozen=True, repr=False)
class ReaderControl(Record):
    """One decision. Strength is the share of nonzero cells whose sign follows the reader's planted taste.

    Attributes:
        threshold: the strength at which the rule is supported four times in five; None if none is.
        real: the strength at which the rule from positions gains what it does on the real data.
            None if they gain more than any tried.
    """

    decision: str
    threshold: Simulated | None
    real: float | None
    steps: tuple[ControlStep, ...]


def plant(utility: Floats, strength: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A tensor with the same missing and zero cells, and the planted part of each cell's expected utility.

    The nonzero values of a query and document first change places among their readers. Readers then fall into
    two camps with opposite tastes: one is helped at the positions where the other is harmed.
    """
    readers, _, documents = utility.shape
    columns = np.moveaxis(utility, 0, -1)
    moved = np.abs(columns) > 0
    classes = np.where(moved, 0, 1 + np.arange(readers))  # a cell that did not move is alone in its class
    mixed = np.moveaxis(np.take_along_axis(columns, shuffles(rng, classes, 1)[0], axis=-1), -1, 0)
    camp, liked = (rng.permutation(np.resize([1.0, -1.0], count)) for count in (readers, documents))
    taste, seen = camp[:, None, None] * liked, np.maximum((~np.isnan(utility)).sum(axis=(0, 1)), 1)
    usual, size = (np.nansum(part, axis=(0, 1)) / seen for part in (utility, np.abs(utility)))
    planted = np.where(rng.random(utility.shape) < strength, np.abs(mixed) * taste, mixed)
    return planted, np.broadcast_to((1 - strength) * usual + strength * size * taste, utility.shape)


def _step(
    tensor: UtilityTensor, decision: str, strength: float, alpha: float, seed: int, trials: int
) -> tuple[ControlStep, float]:
    """The step, and the mean held-out gain of the rule from positions. The oracle knows the planted tastes."""
    rng, value, rows = stream(seed, f"control: {decision} at {strength}"), DECISIONS[decision], []
    for _ in track(range(trials), f"Positive control ({decision}, {strength:g})"):
        planted, expected = plant(tensor.utility, strength, rng)
        gains = each_rule_gain(replace(tensor, runs=planted[None], scores=None), decision, alpha, seed)
        pooled, first = np.broadcast_to(expected.mean(axis=0), expected.shape), next(gains).gain
        oracle = np.mean(value(expected, planted) - value(pooled, planted))
        rows.append((first.positive or any(each.gain.positive for each in gains), first.estimate, oracle))
    supported, own, best = np.array(rows, dtype=np.float64).T
    captured = Simulated(np.nan, np.nan, trials)
    if (most := Simulated.mean(best)).value > 3 * most.se:  # otherwise even the oracle gains nothing yet
        left_out = (own.sum() - own) / (best.sum() - best)
        captured = Simulated(float(own.sum() / best.sum()), jackknife_se(left_out), trials)
    return ControlStep(strength, Simulated.rate(supported > 0), captured), float(own.mean())


def reader_control(
    tensor: UtilityTensor, decision: str, real: tuple[RuleGain, ...], alpha: float, seed: int, trials: int = TRIALS
) -> ReaderControl:
    """Strengths rise until recovery is sure. If it leaps from one to the next, one between them is tried too."""
    tried: list[tuple[ControlStep, float]] = []
    for strength in _STRENGTHS:
        tried.append(_step(tensor, decision, strength, alpha, seed, trials))
        if tried[-1][0].recovered.value == 1:
            break
    weaker, recovered = (tried[-2][0].strength, tried[-2][0].recovered.value) if len(tried) > 1 else (0.0, 0.0)
    if tried[-1][0].recovered.value - recovered > POWER:
        tried.insert(-1, _step(tensor, decision, round((weaker + strength) / 2, 3), alpha, seed, trials))
    steps, gained = zip(*tried, strict=True)
    like_real = crossing([0.0, *(step.strength for step in steps)], [0.0, *gained], real[0].gain.estimate)
    return ReaderControl(decision, threshold(steps, POWER), like_real, steps)
