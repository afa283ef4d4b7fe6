"""A judge's scores of every example, with trusted labels of a random few.

Thirty agreements leave room for a judge that errs one time in ten, though they show no variance at all. So where few
errors were seen, the variance gains that of a few more.
"""

import math
from dataclasses import replace

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.designs import JudgedDesign, JudgedSystem
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from ..inference.intervals import effective_groups, mean_interval
from ..policies.ridge import Ridge
from .randomness import follows, follows_order
from .reduction import CrossFitPredictor, alpha_with, filled_in

#: Labels with more different values than this vary enough to show their own spread.
_MOST_LEVELS = 5
_FEW_ERRORS = 10
_UNSEEN_ERRORS = 3
#: Each system needs labels on this many examples, or groups.
LEAST_LABELS = 15
#: Intervals that would need a smaller rate than this bound nothing.
_LEAST_ALPHA = 1e-100


def reduce_judged(judged: PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    """Return every cell's estimated trusted score. Its `design` has what the labels show of the judge."""
    table = judged.table
    groups = table.group_codes()
    independent_labels = _independent_labels(judged, groups)
    predictor = CrossFitPredictor(judged)
    _note_unrandom_labels(judged, predictor, groups, notes)

    by_judge = _from_judge(judged, predictor.folds)
    predicted = by_judge + predictor.from_features(judged.seen - by_judge)
    share = judged.is_seen.mean(axis=0)
    scores = filled_in(judged.seen, share, predicted)
    units = len(table) if groups is None else int(groups.max()) + 1
    alpha_of_labels = alpha_with(independent_labels - 1, alpha, units - 1, widening(judged, predicted, scores, groups))
    if alpha_of_labels < _LEAST_ALPHA:
        raise InputError(
            "Too few labels: they hardly ever differ from each other or from the judge's scores, so they cannot show "
            "how often it errs. Label more examples, and leave out any system that is a copy of another."
        )
    from_labels_alone = filled_in(judged.seen, share, np.nanmean(judged.seen, axis=0))

    def variance_of_effect(values: Floats) -> float:
        return mean_interval(values[:, -1] - values[:, 0], groups, alpha).se ** 2

    labels = int(judged.is_seen.any(axis=1).sum())
    variance = variance_of_effect(scores)
    of_correction = variance_of_effect(scores - predicted)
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
        worth_in_labels=labels * variance_of_effect(from_labels_alone) / variance if variance > 0 else labels,
        example_variance=len(table) * max(variance - of_correction, 0),
        label_variance=labels * of_correction,
    )
    return replace(table, scores=scores, design=design, observed=judged)


def _independent_labels(judged: PartialScores, groups: Ints | None) -> float:
    """Return how many independent labels the system with the fewest has. Too few are refused."""
    units = np.arange(len(judged)) if groups is None else groups
    for name, is_seen in zip(judged.table.systems, judged.is_seen.T, strict=True):
        count = len(np.unique(units[is_seen]))
        if count < LEAST_LABELS:
            raise InputError(
                f"Too few labels: {name!r} has them on {count} {'examples' if groups is None else 'groups'}, and it "
                f"takes at least {LEAST_LABELS}. To draw more at random, see: snrfloor draw-labels --help"
            )
    return min(effective_groups(units[is_seen]) for is_seen in judged.is_seen.T)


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
    if follows_order(is_seen, groups):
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
