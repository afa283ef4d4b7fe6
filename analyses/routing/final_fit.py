"""Fitting the model and the cutoff that a chosen router is deployed with, and what it should do on new rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.scores import ScoreTable
from ...serving.cutoff import Cutoff, cutoff
from ...serving.models import EffectModel, StorableModel
from ...serving.profile import TrainingProfile
from ..features.encoders import fit_and_encode
from ..features.profile import score_cuts, training_profile
from ..features.text import SMALL_CORPUS
from ..inference.folds import make_folds
from ..policies.candidates import Candidate
from .sequential_folds import FoldPolicies

_SHARES_TRIED = np.linspace(0, 1, 201)


class FinalFit(NamedTuple):
    """The parts of a learned router that depend on the rewards."""

    model: EffectModel
    cutoff: Cutoff
    profile: TrainingProfile


def final_fit(candidate: Candidate, fit: FoldPolicies, table: ScoreTable, cap: float, seed: int) -> FinalFit:
    """Return the model to deploy, with the cutoff at which it calls on at most the share `cap` of new rows.

    A user's learner may score the rows it trained on quite unlike new ones, which would break the budget. So
    it is deployed as its last fold policy, with the cutoff taken from rows that it has not seen.
    """
    last = fit.steps[-1]
    model = last.model
    scores = last.unseen_scores
    new_shares = _SHARES_TRIED
    if isinstance(model, StorableModel):
        model = candidate.policy.fit(candidate.view.matrix, table.net_effects[:, 0])
        scores = model.score(candidate.view.matrix)
        if any(column.projects for column in candidate.view.columns) and len(table) <= SMALL_CORPUS:
            new_shares = _shares_of_new_rows(candidate, table, seed)

    audited_share = cap
    if cap < 1 and new_shares is not _SHARES_TRIED:
        audited_share = float(np.interp(cap, new_shares, _SHARES_TRIED))
    chosen = cutoff(scores, audited_share, only_helpful=True)
    cuts, shares_above = score_cuts(scores)
    fitted_share = min(float(chosen.calls(scores).mean()), 1.0)
    profile = training_profile(
        table,
        candidate.view.columns,
        budget=cap,
        call_share=float(np.interp(fitted_share, _SHARES_TRIED, new_shares)),
        cuts=cuts,
        shares_above=np.interp(shares_above, _SHARES_TRIED, new_shares),
    )
    profile = replace(profile, other_calls=np.array([1 - fitted_share, fitted_share]), fitted_shares_above=shares_above)
    return FinalFit(model, chosen, profile)


def _shares_of_new_rows(candidate: Candidate, table: ScoreTable, seed: int) -> Floats:
    """Return the share of new rows that pass a cutoff, for each share of the audited rows in `_SHARES_TRIED`.

    Rows that the SVD has not seen project with less spread, and fewer such rows pass a high cutoff. Refitting the
    encoding on five folds measures by how much.
    """
    net = table.net_effects[:, 0]
    folds = make_folds(len(table), table.group_codes(), count=5, seed=seed)
    passed = np.zeros(len(_SHARES_TRIED))
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            _, matrix = fit_and_encode(table.features, table.text, fitted_on=~held)
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return _SHARES_TRIED
        scores = candidate.policy.fit(matrix[~held], net[~held]).score(matrix)
        passed += [cutoff(scores[~held], share).calls(scores[held]).sum() for share in _SHARES_TRIED]
    return passed / len(table)
