"""Out-of-fold scores the long way, to hold the batched refits to."""

import numpy as np
from scipy import special, stats
from sklearn.cluster import KMeans

from snrfloor import KMeansCells, Splines
from snrfloor.analyses.policies.cell_means import fit_cell_means
from snrfloor.analyses.policies.splines import spline_basis
from snrfloor.analyses.routing.refit_test import out_of_fold


def plain_refit(policy, features, delta, folds):
    """Each fold's scores from a fit on the others. K-means clusters all rows once, and refits only its means."""
    if isinstance(policy, Splines):
        return _splines_one_group_at_a_time(policy, features, delta, folds)
    if not isinstance(policy, KMeansCells):
        return out_of_fold(policy, features, delta, folds)
    cells = KMeans(policy.cells, n_init=1, max_iter=30, random_state=0).fit_predict(features)
    scores = np.empty(len(delta))
    for fold in range(folds.count):
        held = folds.labels == fold
        scores[held] = fit_cell_means(cells[~held], delta[~held], policy.cells)[cells[held]]
    return scores


def _splines_one_group_at_a_time(policy, features, delta, folds):
    """The posterior mean of each group from its normal likelihoods. `delta` is standardised."""
    basis = spline_basis(features, policy.order)
    design = np.hstack([values for _, values in basis.standard_blocks(features)]).T
    scores = np.zeros(len(delta))
    for number, log_odds in enumerate(basis.prior.log_odds):
        own = basis.prior.group == number
        kept = basis.prior.kept[own].T  # (sizes, terms)
        sd = (1 - kept) ** -0.5
        log_prior = np.append(log_odds + np.log(sd).sum(axis=1), 0)
        for fold in range(folds.count):
            held = folds.labels == fold
            z = delta[~held] @ design[~held][:, own] / np.sqrt(np.sum(~held))
            likelihoods = stats.norm.logpdf(z, scale=np.vstack([sd, np.ones(own.sum())])).sum(axis=1)
            chances = special.softmax(log_prior + likelihoods)[:-1]
            scores[held] += design[held][:, own] @ (chances @ kept * z) / np.sqrt(np.sum(~held))
    return scores
