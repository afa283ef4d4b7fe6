"""A judge's scores of every example, with trusted labels of a random few.

Thirty agreements leave room for a judge that errs one time in ten, though they show no variance at all. So where few
errors were seen, the variance gains that of a few more.
"""

import math
import re
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.designs import JudgedDesign, JudgedSystem
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from ..inference.intervals import effective_groups, mean_interval
from .randomness import follows, follows_order, likeliest_cause
from .reduction import CrossFitPredictor, alpha_with, centred, filled_in, ridge_weights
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


class Corrected(NamedTuple):
    """Each cell's `predicted` and estimated trusted `scores` (n, k), and the `alpha` that their intervals need.

    `judged` has the labels that were used.
    """

    judged: PartialScores
    predicted: Floats
    scores: Floats
    alpha: float


def reduce_judged(judged: PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    """Return every cell's estimated trusted score. Its `design` has what the labels show of the judge."""
    predictor = CrossFitPredictor(judged)
    found = corrected(predictor, alpha, notes)
    _note_unrandom_labels(judged, predictor, judged.table.group_codes(), notes)
    return replace(judged.table, scores=found.scores, design=_design(found, alpha), observed=judged)


def corrected(predictor: CrossFitPredictor, alpha: float, notes: Notes) -> Corrected:
    """Return the judge's scores as the labels correct them."""
    judged = predictor.partial
    groups = judged.table.group_codes()
    _refuse_few_labels(judged, groups)
    predicted = _from_judge(predictor)
    if predictor.features.size:
        predicted += predictor.from_features(judged.seen - predicted)
    judged = _with_labels_that_help(judged, predicted, groups, notes)
    scores = _filled(judged.seen, predicted)
    labels = min(np.count_nonzero(own) if groups is None else effective_groups(groups[own]) for own in judged.is_seen.T)
    units = len(judged) if groups is None else int(groups.max()) + 1
    alpha_of_labels = alpha_with(float(labels) - 1, alpha, units - 1, widening(judged, predicted, scores, groups))
    if alpha_of_labels < _LEAST_ALPHA:
        raise InputError(
            "Too few labels: they hardly ever differ from each other or from the judge's scores, so they cannot show "
            "how often it errs. Label more examples, and leave out any system that is a copy of another."
        )
    return Corrected(judged, predicted, scores, alpha_of_labels)


def _design(found: Corrected, alpha: float) -> JudgedDesign:
    """Return what the labels show of the judge, and what more of them would be worth."""
    judged, predicted, scores, alpha_of_labels = found
    table = judged.table
    groups = table.group_codes()
    labels = int(judged.has_any_seen.sum())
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
    return JudgedDesign(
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


def _units(judged: PartialScores, groups: Ints | None) -> Ints:
    return np.arange(len(judged)) if groups is None else groups


def _filled(seen: Floats, predicted: Floats) -> Floats:
    cells = np.flatnonzero(~np.isnan(seen))  # labels are few, and every other cell keeps its prediction
    system = cells % seen.shape[1]
    filled = np.broadcast_to(predicted, seen.shape).copy()
    filled.put(cells, filled_in(seen.take(cells), np.bincount(system)[system] / len(seen), filled.take(cells)))
    return filled


def _with_labels_that_help(
    judged: PartialScores, predicted: Floats, groups: Ints | None, notes: Notes
) -> PartialScores:
    """Return the table without the labels of only some systems, if the differences are clearly more precise so.

    What makes an example hard for all systems cancels only if they are corrected on the same examples.
    """
    has_all = reduce(np.logical_and, judged.is_seen.T)
    partly = judged.has_any_seen & ~has_all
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
    """Refuse a system that has labels on too few examples, or in too few of their `groups` (n,)."""
    for name, is_labelled in zip(judged.table.systems, judged.is_seen.T, strict=True):
        count = np.count_nonzero(is_labelled) if groups is None else len(np.unique(groups[is_labelled]))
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


def _from_judge(predictor: CrossFitPredictor) -> Floats:
    """Return (n, k) each label as the judge's score of that cell and its mean on the example predict it.

    The systems share the two slopes, since labels are few. Each has its own level.
    """
    scores = predictor.partial.table.scores
    of_labelled, labels = (own.take(predictor.rows, axis=0) for own in (scores, predictor.partial.seen))
    systems = scores.shape[1]
    # (k, 2, k): a system's two inputs are these weightings of its example's scores.
    mixes = np.stack([np.eye(systems) - 1 / systems, np.full((systems, systems), 1 / systems)], axis=1)
    mixes /= of_labelled.std() or 1
    centre, level = of_labelled.mean(), np.nanmean(labels)  # taking them out keeps the sums exact
    sums = [
        predictor.training_sums((of_labelled - centre) @ mix.T, own - level)
        for mix, own in zip(mixes, labels.T, strict=True)
    ]
    rows, means, products = centred(np.stack(sums, axis=1))
    slopes = ridge_weights(products.sum(axis=1), rows.sum(axis=1))
    weights = np.einsum("fi,kij->fjk", slopes, mixes)
    intercepts = level + means[..., -1] - np.vecdot(means[..., :-1], slopes[:, None]) - centre * weights.sum(axis=1)
    return predictor.predictions(scores, weights, intercepts)


def widening(judged: PartialScores, predicted: Floats, filled: Floats, groups: Ints | None) -> float:
    """Return the factor that the interval of any system's score, or of its difference from the best, most needs.

    `predicted` and `filled` are (n, k). It is infinite if the labels can bound nothing.
    """
    labelled = np.flatnonzero(judged.has_any_seen)
    seen = judged.seen.take(labelled, axis=0)
    levels = np.unique(seen[~np.isnan(seen)])
    if len(levels) > _MOST_LEVELS or judged.is_seen.all():
        return 1.0
    if len(levels) == 1:
        return math.inf
    each_alone = np.eye(filled.shape[1])
    best = int(np.argmax([own.sum() for own in filled.T]))
    less_the_best = np.delete(each_alone - each_alone[best], best, axis=0)
    residuals = np.nan_to_num(seen - predicted.take(labelled, axis=0))
    unseen_variance = _UNSEEN_ERRORS * (np.ptp(levels) / min(map(np.count_nonzero, judged.is_seen.T))) ** 2

    factor = 1.0
    for contrast in (*each_alone, *less_the_best):
        errors = np.sum(np.abs(residuals @ contrast) > np.diff(levels).min() / 2)
        if errors < _FEW_ERRORS:
            variance = mean_interval(filled @ contrast, groups, 0.05).se ** 2
            factor = max(factor, math.sqrt(1 + unseen_variance / variance) if variance > 0 else math.inf)
    return factor
