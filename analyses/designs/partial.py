"""A table with gaps, in which each system was scored on a random part of the examples."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.designs import PartialDesign
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from .randomness import follows, follows_order, likeliest_cause
from .reduction import CrossFitPredictor, filled_in
from .suspected_causes import unnamed_causes

#: The verdict is withheld only if the sign is this many times less likely by chance than a caution takes.
_BEYOND_DOUBT = 20
_REMEDY = "Score every system on a random draw of the examples, or use only the complete ones."


def reduce_partial(partial: PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    """Return every system's estimated score and cost on every example.

    Only systems without gaps help to predict the others, and only their replies keep their signals. What another
    one shows would depend on whether it was seen.
    """
    table, is_seen = partial.table, partial.is_seen
    is_full = is_seen.all(axis=0)
    predictor = CrossFitPredictor(partial)
    of_full = _standardised(partial.seen[:, is_full])
    costs_of_full = [] if table.costs is None else [_standardised(table.costs[:, is_full])]

    def filled(values: Floats, known: Floats) -> Floats:
        seen = np.where(is_seen, values, np.nan)
        highest = np.nanmax(seen, axis=0)
        is_estimated = ~is_full & (highest > np.nanmin(seen, axis=0))
        own = seen[:, is_estimated]
        complete = np.where(is_full, seen, highest)
        complete[:, is_estimated] = filled_in(
            own, is_seen[:, is_estimated].mean(axis=0), predictor.from_features(own, known)
        )
        return complete

    known = np.hstack([of_full, predictor.features[:, : 0 if table.text else None]])
    filled_table = replace(
        table,
        scores=filled(partial.seen, known),
        costs=None if table.costs is None else filled(table.costs, np.hstack([of_full[:, :0], *costs_of_full])),
        signals={name: np.where(is_full, values, np.nan) for name, values in table.signals.items()},
        other_scores={name: filled(values, known) for name, values in table.other_scores.items()},
    )
    design = PartialDesign(
        kind="partial",
        is_sound=_check_random(partial, predictor.features, notes),
        alpha=alpha,
        scored=dict(zip(table.systems, is_seen.sum(axis=0).tolist(), strict=True)),
    )
    return replace(filled_table, design=design, observed=partial)


def _standardised(values: Floats) -> Floats:
    """Return those of the columns (n, any) that vary, with a variance of one."""
    varying = values[:, np.ptp(values, axis=0) > 0]
    return np.asarray((varying - varying.mean(axis=0)) / varying.std(axis=0))


def _predictor_of_gaps(partial: PartialScores, features: Floats, stricter: float) -> str | None:
    """Return what predicts the gaps, if anything does. Each system's scores are tried on the examples that it has."""
    is_seen, groups = partial.is_seen, partial.table.group_codes()
    patterns = np.unique(is_seen, axis=1).T
    for rows in patterns:
        scores = _standardised(partial.seen[rows][:, (is_seen == rows[:, None]).all(axis=0)])
        own_groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        if follows(is_seen[rows], scores, own_groups, stricter * len(patterns)):
            return "other systems' scores predict"
    if follows(is_seen, features, groups, stricter):
        return "the features predict"
    cause = likeliest_cause(is_seen, [each for each in unnamed_causes(partial) if each.is_of_request], groups, stricter)
    return None if cause is None else f"{cause.name!r} predicts"


def _check_random(partial: PartialScores, features: Floats, notes: Notes) -> bool:
    """Note any sign that the gaps are not random, and return whether the estimates may still be used."""
    if what := _predictor_of_gaps(partial, features, 1.0):
        notes.caution("sampling", f"The gaps are not random: {what} them. {_REMEDY}")
        return _predictor_of_gaps(partial, features, _BEYOND_DOUBT) is None
    if follows_order(partial.is_seen, partial.table.group_codes()):
        notes.caution("sampling", f"The gaps cluster in one part of the file. Unless it was shuffled: {_REMEDY}")
    return True
