"""Positive controls for readers: lasting tastes are planted in a tensor's real missing and zero cells."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.progress import track
from ...core.readers import UtilityTensor
from ...core.records import Record
from ...core.seeds import stream
from ..inference.monte_carlo import Simulated, crossing, jackknife_se
from ..routing.controls import ControlStep, threshold
from .decisions import DECISIONS, RuleGain, each_rule_gain
from .document_features import DocumentFeatures
from .nulls import shuffles

TRIALS = 20
POWER = 0.8
_STRENGTHS = (0.15, 0.3, 0.5, 0.75, 1.0)
#: The oracle's gain counts as real from this many standard errors.
_CLEAR_GAIN = 3


@dataclass(frozen=True, repr=False)
class ReaderControl(Record):
    """One decision. Strength is the share of nonzero cells whose sign follows the reader's planted taste.

    Attributes:
        threshold: the strength at which the rule is supported four times in five; None if none is.
        real: the strength at which the rule from positions gains what it does on the real data. It is rough,
            since weak tastes gain nothing either. It is 0 if they gain nothing, and None if they gain more than
            any tried.
    """

    decision: str
    threshold: Simulated | None
    real: float | None
    steps: tuple[ControlStep, ...]


class _Tried(NamedTuple):
    """One strength's step, and the mean held-out gain there of the rule from positions."""

    step: ControlStep
    gain: float


def _mixed_among_readers(utility: Floats, rng: np.random.Generator) -> Floats:
    """Return `utility` with the nonzero values of each query and document shuffled among their readers."""
    readers_last = np.moveaxis(utility, 0, -1)
    moved = np.abs(readers_last) > 0
    classes = np.where(moved, 0, 1 + np.arange(len(utility)))  # a cell that did not move is alone in its class
    order = shuffles(rng, classes, 1)[0]
    return np.moveaxis(np.take_along_axis(readers_last, order, axis=-1), -1, 0)


def _balanced_signs(count: int, rng: np.random.Generator) -> Floats:
    """Return as many of +1 as of -1, to within one, in a random order."""
    return rng.permutation(np.resize([1.0, -1.0], count))


def plant(utility: Floats, strength: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return utilities with the same missing and zero cells, and the planted part of each cell's expected utility.

    All three are (readers, queries, documents). The nonzero values of a query and document first change places among
    their readers. Readers then fall into two camps with opposite tastes: one is helped at the positions where the
    other is harmed.
    """
    readers, _, documents = utility.shape
    mixed = _mixed_among_readers(utility, rng)
    camp = _balanced_signs(readers, rng)
    liked = _balanced_signs(documents, rng)
    taste = camp[:, None, None] * liked
    follows_taste = rng.random(utility.shape) < strength
    planted = np.where(follows_taste, np.abs(mixed) * taste, mixed)

    cells_at_position = np.maximum(np.sum(~np.isnan(utility), axis=(0, 1)), 1)
    mean_utility = np.nansum(utility, axis=(0, 1)) / cells_at_position
    mean_size = np.nansum(np.abs(utility), axis=(0, 1)) / cells_at_position
    expected = (1 - strength) * mean_utility + strength * mean_size * taste
    return planted, np.broadcast_to(expected, utility.shape)


def _try_strength(
    tensor: UtilityTensor,
    decision: str,
    strength: float,
    *,
    known: DocumentFeatures,
    alpha: float,
    seed: int,
    trials: int,
) -> _Tried:
    """Plant tastes `trials` times, and set the rules against an oracle that knows them."""
    rng = stream(seed, f"control: {decision} at {strength}")
    value = DECISIONS[decision]
    supported = np.zeros(trials, dtype=bool)
    rule_gain = np.zeros(trials)
    oracle_gain = np.zeros(trials)
    for trial in track(range(trials), f"Positive control ({decision}, {strength:g})"):
        planted, expected = plant(tensor.utility, strength, rng)
        gains = each_rule_gain(replace(tensor, runs=planted[None], scores=None), decision, alpha, seed, known)
        from_positions = next(gains).gain  # the slower bases are fitted only if this one finds nothing
        supported[trial] = from_positions.positive or any(each.gain.positive for each in gains)
        rule_gain[trial] = from_positions.estimate
        pooled = np.broadcast_to(expected.mean(axis=0), expected.shape)
        oracle_gain[trial] = np.mean(value(expected, planted) - value(pooled, planted))
    step = ControlStep(
        strength=strength, recovered=Simulated.rate(supported), captured=_captured(rule_gain, oracle_gain)
    )
    return _Tried(step, float(rule_gain.mean()))


def _captured(rule_gain: Floats, oracle_gain: Floats) -> Simulated:
    """Return the share of the oracle's gain (trials,) that the rule gets. It is NaN if the oracle gains nothing yet."""
    trials = len(rule_gain)
    oracle = Simulated.mean(oracle_gain)
    if not oracle.value > _CLEAR_GAIN * oracle.se:
        return Simulated(np.nan, np.nan, trials)
    each_left_out = (rule_gain.sum() - rule_gain) / (oracle_gain.sum() - oracle_gain)
    return Simulated(float(rule_gain.sum() / oracle_gain.sum()), jackknife_se(each_left_out), trials)


def reader_control(
    tensor: UtilityTensor,
    decision: str,
    real: tuple[RuleGain, ...],
    alpha: float,
    seed: int,
    trials: int = TRIALS,
    *,
    known: DocumentFeatures | None = None,
) -> ReaderControl:
    """Return how strong planted tastes must be for `decision` to be supported, and where the `real` gains stand.

    Strengths rise until recovery is sure. If it leaps from one to the next, one between them is tried too.
    """
    try_strength = partial(
        _try_strength,
        tensor,
        decision,
        known=known or DocumentFeatures.of(tensor),
        alpha=alpha,
        seed=seed,
        trials=trials,
    )
    tried: list[_Tried] = []
    for strength in _STRENGTHS:
        tried.append(try_strength(strength))
        if tried[-1].step.recovered.value == 1:
            break

    strengths = [0.0, *(each.step.strength for each in tried)]
    recovered = [0.0, *(each.step.recovered.value for each in tried)]
    if recovered[-1] - recovered[-2] > POWER:
        between = round((strengths[-2] + strengths[-1]) / 2, 3)
        tried.insert(-1, try_strength(between))

    steps = tuple(each.step for each in tried)
    like_real: float | None = 0.0
    if real[0].gain.estimate > 0:
        gains = [0.0, *(each.gain for each in tried)]
        like_real = crossing([0.0, *(step.strength for step in steps)], gains, real[0].gain.estimate)
    return ReaderControl(decision=decision, threshold=threshold(steps, POWER), real=like_real, steps=steps)
