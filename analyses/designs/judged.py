"""A judge's scores of every example, with trusted labels of a random few.

Thirty agreements leave room for a judge that errs one time in ten, though they show no variance at all. So where few
errors were seen, the variance gains that of a few more.
"""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.designs import JudgedDesign, JudgedSystem
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from ..inference.intervals import effective_groups, mean_interval
from ..policies.ridge import Ridge
from .randomness import follows, follows_order, likeliest_cause
from .reduction import CrossFitPredictor, alpha_with, filled_in
from .suspected_causes import unnamed_causes

#: Labels with more different values than this vary enough to show their own spread.
_MOST_LEVELS = 5
_FEW_ERRORS = 10
_UNSEEN_ERRORS = 3
#: Each system needs labels on this many examples, or groups.
LEAST_LABELS = 15
#: Only the examples that are labelled for every system are used if they leave under this share of the variance.
_CLEARLY_LESS = 0.8
#: Intervals that would need a smaller rate than this bound nothing.
_LEAST_ALPHA = 1e-100
#: Such columns record the labelling itself.
_ABOUT_LABELS = re.compile("label|annotat|review|rate[dr]|graded", re.IGNORECASE)


def reduce_judged(judged: PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    """Return every cell's estimated trusted score. Its `design` has what the labels show of the judge."""
    table = judged.table
    groups = table.group_codes()
    _refuse_few_labels(judged, groups)
    predictor = CrossFitPredictor(judged)
    _note_unrandom_labels(judged, predictor, groups, notes)

    by_judge = _from_judge(judged, predictor.folds)
    predicted = by_judge + predictor.from_features(judged.seen - by_judge)
    as_read, judged = judged, _with_labels_that_help(judged, predicted, groups, notes)
    scores = _filled(judged.seen, predicted)
    independent_labels = min(effective_groups(_units(judged, groups)[is_seen]) for is_seen in judged.is_seen.T)
    units = len(table) if groups is None else int(groups.max()) + 1
    alpha_of_labels = alpha_with(independent_labels - 1, alpha, units - 1, widening(judged, predicted, scores, groups))
    if alpha_of_labels < _LEAST_ALPHA:
        raise InputError(
            "Too few labels: they hardly ever differ from each other or from the judge's scores, so they cannot show "
            "how often it errs. Label more examples, and leave out any system that is a copy of another."
        )
    labels = int(judged.is_seen.any(axis=1).sum())
    variance = _variance_of_effect(scores, groups)
    paired = _paired_variances(judged, predicted, groups)
    systems = [
        JudgedSystem(
            name=name,
            labels=int(judged.is_seen[:, at].sum()),
            judge_score=mean_interval(table.scores[:, at], groups, alpha),
            bias=mean_interval(table.scores[:, at] - scores[:, at], groups, alpha_of_labels),
        )
        for at, name in enumerate(table.systems)
    ]
    design = JudgedDesign(
        kind="judged",
        is_sound=True,
        alpha=alpha_of_labels,
        systems=tuple(systems),
        judge_effect=mean_interval(table.effects[:, -1], groups, alpha),
        labels=labels,
        paired_labels=int(judged.is_seen[:, [0, -1]].all(axis=1).sum()),
        variance=variance,
        worth_in_labels=paired.of_label_alone / variance if variance > 0 else labels,
        example_variance=paired.of_example,
        label_variance=paired.of_label,
    )
    return replace(table, scores=scores, design=design, observed=as_read)


def _units(judged: PartialScores, groups: Ints | None) -> Ints:
    return np.arange(len(judged)) if groups is None else groups


def _filled(seen: Floats, predicted: Floats) -> Floats:
    return filled_in(seen, np.mean(~np.isnan(seen), axis=0), predicted)


def _with_labels_that_help(
    judged: PartialScores, predicted: Floats, groups: Ints | None, notes: Notes
) -> PartialScores:
    """Return the table without the labels of only some systems, if the differences are clearly more precise so.

    What makes an example hard for all systems cancels only if they are corrected on the same examples.
    """
    has_all = np.asarray(judged.is_seen.all(axis=1))
    partly = judged.is_seen.any(axis=1) & ~has_all
    if not partly.any() or len(np.unique(_units(judged, groups)[has_all])) < 2 * LEAST_LABELS:
        return judged
    paired = np.where(has_all[:, None], judged.seen, np.nan)

    def variance(seen: Floats) -> float:
        scores = _filled(seen, predicted)
        return sum(_variance_of_effect(scores[:, [0, at]], groups) for at in range(1, scores.shape[1]))

    if variance(paired) >= _CLEARLY_LESS * variance(judged.seen):
        return judged
    notes.remark(
        f"{partly.sum():,} examples have labels for only some systems. Those serve to predict the rest, and the judge "
        f"is corrected by the {has_all.sum():,} that are labelled for every system, which is more precise."
    )
    return replace(judged, seen=paired)


class _PairedVariances(NamedTuple):
    """What one example adds to the effect's variance, and one that is labelled for both systems, with no judge too."""

    of_example: float
    of_label: float
    of_label_alone: float


def _paired_variances(judged: PartialScores, predicted: Floats, groups: Ints | None) -> _PairedVariances:
    """Return the variances of a study that labels both systems on the same examples, however this one was labelled.

    Only examples with both labels show how much of their noise the systems share. With too few, none is assumed.
    """
    seen, predicted = judged.seen[:, [0, -1]], predicted[:, [0, -1]]
    has_both = np.asarray(~np.isnan(seen).any(axis=1))
    if len(np.unique(_units(judged, groups)[has_both])) < LEAST_LABELS:
        of_label, alone = (_variance_of_each(values, groups) for values in (seen - predicted, seen))
        return _PairedVariances(len(seen) * _variance_of_effect(predicted, groups), of_label, alone)
    seen = np.where(has_both[:, None], seen, np.nan)
    filled = _filled(seen, predicted)
    of_correction = _variance_of_effect(filled - predicted, groups)
    return _PairedVariances(
        of_example=len(seen) * max(_variance_of_effect(filled, groups) - of_correction, 0),
        of_label=has_both.sum() * of_correction,
        of_label_alone=has_both.sum() * _variance_of_effect(_filled(seen, np.nanmean(seen, axis=0)), groups),
    )


def _variance_of_effect(values: Floats, groups: Ints | None) -> float:
    """Return the variance of the mean of the last of the columns (n, k) less the first."""
    return mean_interval(values[:, -1] - values[:, 0], groups, 0.05).se ** 2


def _variance_of_each(values: Floats, groups: Ints | None) -> float:
    """Return the sum over the columns (n, k) of what one of its cells adds to the variance of its mean. NaN is none."""
    total = 0.0
    for own in values.T:
        known = ~np.isnan(own)
        codes = None if groups is None else np.unique(groups[known], return_inverse=True)[1]
        total += known.sum() * mean_interval(own[known], codes, 0.05).se ** 2
    return total


def _refuse_few_labels(judged: PartialScores, groups: Ints | None) -> None:
    units = _units(judged, groups)
    for name, is_seen in zip(judged.table.systems, judged.is_seen.T, strict=True):
        count = len(np.unique(units[is_seen]))
        if count < LEAST_LABELS:
            raise InputError(
                f"Too few labels: {name!r} has them on {count} {'examples' if groups is None else 'groups'}, and it "
                f"takes at least {LEAST_LABELS}. To draw more at random, see: snrfloor draw-labels --help"
            )


def _note_unrandom_labels(
    judged: PartialScores, predictor: CrossFitPredictor, groups: Ints | None, notes: Notes
) -> None:
    is_seen = judged.is_seen
    remedy = "Estimates hold only for a random sample: draw one with snrfloor draw-labels."
    scores = judged.table.scores
    of_judge = np.column_stack([scores.mean(axis=1), np.ptp(scores, axis=1), scores[:, -1] - scores[:, 0]])
    for what, known in (("the judge's scores", of_judge), ("the features", predictor.features)):
        if follows(is_seen, known, groups):
            notes.caution("sampling", f"The labelled rows are not a random sample: {what} predict them. {remedy}")
            return
    causes = [each for each in unnamed_causes(judged) if each.is_of_request and not _ABOUT_LABELS.search(each.name)]
    if cause := likeliest_cause(is_seen, causes, groups):
        message = f"The labelled rows are not a random sample: {cause.name!r} predicts them. {remedy}"
        notes.caution("sampling", message, (cause.name,))
    elif follows_order(is_seen, groups):
        notes.caution(
            "sampling", f"The labelled rows cluster in one part of the file. Unless it was shuffled: {remedy}"
        )


def _from_judge(judged: PartialScores, folds: Ints) -> Floats:
    """Return (n, k) each label as the judge's score of that cell and its mean on the example predict it.

    The systems share the two slopes, since labels are few. Each has its own level.
    """
    scores = judged.table.scores
    of_example = np.broadcast_to(scores.mean(axis=1, keepdims=True), scores.shape)
    inputs = np.dstack([scores - of_example, of_example]) / (scores.std() or 1)
    labelled = judged.is_seen.any(axis=1)
    labels = judged.seen[labelled]
    their_inputs = inputs[labelled]
    their_folds = folds[labelled]
    predicted = np.zeros(scores.shape)
    for fold in np.unique(folds):
        known = ~np.isnan(labels) & (their_folds != fold)[:, None]
        level = _means_where(labels[..., None], known)[:, 0]
        centre = _means_where(their_inputs, known)
        model = Ridge().fit((their_inputs - centre)[known], (labels - level)[known])
        held = np.flatnonzero(folds == fold)
        predicted[held] = level + (inputs[held] - centre) @ model.weights
    return predicted


def _means_where(values: Floats, known: Bools) -> Floats:
    """Return (k, m) each system's mean of `values` (n, k, m) over its `known` cells (n, k)."""
    return np.asarray(np.where(known[..., None], values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)[:, None])


def widening(judged: PartialScores, predicted: Floats, filled: Floats, groups: Ints | None) -> float:
    """Return the factor that the interval of any system's score, or of its difference from the best, most needs.

    `predicted` and `filled` are (n, k). It is infinite if the labels can bound nothing.
    """
    levels = np.unique(judged.seen[judged.is_seen])
    if len(levels) > _MOST_LEVELS or judged.is_seen.all():
        return 1.0
    if len(levels) == 1:
        return math.inf
    each_alone = np.eye(filled.shape[1])
    best = int(filled.mean(axis=0).argmax())
    less_the_best = np.delete(each_alone - each_alone[best], best, axis=0)
    residuals = np.nan_to_num(judged.seen - predicted)
    unseen_variance = _UNSEEN_ERRORS * (np.ptp(levels) / judged.is_seen.sum(axis=0).min()) ** 2

    factor = 1.0
    for contrast in (*each_alone, *less_the_best):
        errors = np.sum(np.abs(residuals @ contrast) > np.diff(levels).min() / 2)
        if errors < _FEW_ERRORS:
            variance = mean_interval(filled @ contrast, groups, 0.05).se ** 2
            factor = max(factor, math.sqrt(1 + unseen_variance / variance) if variance > 0 else math.inf)
    return factor
