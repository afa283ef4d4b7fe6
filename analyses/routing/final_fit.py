"""Fitting the model and the cutoff that a chosen router is deployed with."""

import numpy as np

from ...core.errors import InputError
from ...core.scores import ScoreTable
from ...serving.columns import TextColumn, encode
from ...serving.cutoff import Cutoff, cutoff
from ...serving.models import Model, Stored
from ..features.encoders import fit_columns
from ..inference.folds import make_folds
from ..policies.candidates import Candidate
from .sequential_folds import FoldPolicies

#: Above this many rows a text encoding fits new rows about as well as its own.
_SMALL_CORPUS = 5000
_SHARES_TRIED = np.linspace(0, 1, 201)


def final_fit(
    candidate: Candidate, fit: FoldPolicies, table: ScoreTable, cap: float, seed: int
) -> tuple[Model, Cutoff]:
    """Return the model to deploy, and the cutoff at which it calls on at most the share `cap` of new rows.

    A user's learner may score the rows it trained on quite unlike new ones, which would break the budget. So
    it is deployed as its last fold policy, with the cutoff taken from rows that it has not seen.
    """
    last = fit.steps[-1]
    if not isinstance(last.model, Stored):
        return last.model, cutoff(last.unseen_scores, cap, only_helpful=True)
    model = candidate.policy.fit(candidate.view.matrix, table.net_effects[:, 0])
    reads_text = any(isinstance(column, TextColumn) for column in candidate.view.columns)
    if reads_text and cap < 1 and len(table) <= _SMALL_CORPUS:
        cap = _share_for_new_text(candidate, table, cap, seed)
    return model, cutoff(model.score(candidate.view.matrix), cap, only_helpful=True)


def _share_for_new_text(candidate: Candidate, table: ScoreTable, cap: float, seed: int) -> float:
    """Return the share of the audited rows to call on, so that `cap` of new rows are.

    Text that the SVD has not seen projects with less spread, and fewer such rows pass a cutoff. Refitting the
    encoding on five folds measures by how much.
    """
    net = table.net_effects[:, 0]
    folds = make_folds(len(table), table.group_codes(), count=5, seed=seed)
    reached = np.zeros(len(_SHARES_TRIED))
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            matrix = encode(fit_columns(table.features[~held], table.text), table.features)
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return cap
        scores = candidate.policy.fit(matrix[~held], net[~held]).score(matrix)
        reached += [cutoff(scores[~held], share).calls(scores[held]).sum() / len(table) for share in _SHARES_TRIED]
    return float(np.interp(cap, reached, _SHARES_TRIED))
