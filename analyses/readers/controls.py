"""Positive controls for readers: lasting tastes are planted in a tensor's real missing and zero cells."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.progress import track
from ...core.readers import UtilityTensor
from ...core.records import Record
from ...core.seeds import stream
from ..controls import ControlStep, threshold
from ..monte_carlo import Simulated, crossing, jackknife_se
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


def reader_control(
    tensor: UtilityTensor, decision: str, real: tuple[RuleGain, ...], alpha: float, seed: int, trials: int = TRIALS
) -> ReaderControl:
    """The oracle knows the planted tastes. What is captured is the held-out gain of the rule from positions."""
    rng, utility, value = stream(seed, f"control: {decision}"), tensor.utility, DECISIONS[decision]
    steps, gained = [], []
    for strength in track(_STRENGTHS, f"Positive control ({decision})"):
        rows = []
        for _ in range(trials):
            planted, expected = plant(utility, strength, rng)
            gains = each_rule_gain(replace(tensor, runs=planted[None], scores=None), decision, alpha, seed)
            pooled = np.broadcast_to(expected.mean(axis=0), expected.shape)
            oracle = np.mean(value(expected, planted) - value(pooled, planted))
            first = next(gains).gain
            rows.append((first.positive or any(each.gain.positive for each in gains), first.estimate, oracle))
        supported, own, best = np.array(rows, dtype=np.float64).T
        captured = Simulated(np.nan, np.nan, trials)
        if (most := Simulated.mean(best)).value > 3 * most.se:  # otherwise even the oracle gains nothing yet
            left_out = (own.sum() - own) / (best.sum() - best)
            captured = Simulated(float(own.sum() / best.sum()), jackknife_se(left_out), trials)
        steps.append(ControlStep(strength, Simulated.rate(supported > 0), captured))
        gained.append(float(own.mean()))
        if supported.all():
            break
    like_real = crossing([0.0, *(step.strength for step in steps)], [0.0, *gained], real[0].gain.estimate)
    return ReaderControl(decision, threshold(steps, POWER), like_real, tuple(steps))
