"""Out-of-fold scores the long way, to hold the batched refits to."""

import numpy as np
from scipy import special, stats

from snrfloor import KMeansCells, Splines
from snrfloor.analyses.policies.cell_means import fit_cell_means
from snrfloor.analyses.policies.kmeans import cluster
from snrfloor.analyses.policies.splines import spline_basis
from snrfloor.analyses.routing.refit_test import out_of_fold


def plain_refit(policy, features, delta, folds):
    """Each fold's scores from a fit on the others. K-means clusters all rows once, and refits only its means."""
    if isinstance(policy, Splines):
        return _splines_one_group_at_a_time(policy, features, delta, folds)
    if not isinstance(policy, KMeansCells):
        return out_of_fold(policy, features, delta, folds)
    cells = cluster(features, policy.cells)
    scores = np.empty(len(delta))
    for fold in range(folds.count):
        held = folds.labels == fold
        scores[held] = fit_cell_means(cells[~held], delta[~held], policy.cells)[cells[held]]
    return scores


def written_out(basis, features):
    """The standardised terms (terms, n), from the products that a saved router takes."""
    terms = np.hstack([values for _, values in basis.terms.blocks(features)])
    return (terms - basis.centre[:, None]) / basis.scale[:, None]


def _splines_one_group_at_a_time(policy, features, delta, folds):
    """The posterior mean of each group from its normal likelihoods. `delta` is standardised."""
    basis = spline_basis(features, policy.order)
    design = written_out(basis, features).T
    scores = np.zeros(len(delta))
    groups = [
        (kept[1:, :, 0], log_odds[1:].ravel())  # (sizes, terms) and (sizes,), without absence
        for some in basis.prior
        for kept, log_odds in zip(some.kept.swapaxes(0, 1), some.log_odds.swapaxes(0, 1), strict=True)
    ]
    group_of_term = np.arange(len(groups)).repeat([kept.shape[1] for kept, _ in groups])
    for number, (kept, log_odds) in enumerate(groups):
        own = group_of_term == number
        sd = (1 - kept) ** -0.5
        log_prior = np.append(log_odds + np.log(sd).sum(axis=1), 0)
        for fold in range(folds.count):
            held = folds.labels == fold
            z = delta[~held] @ design[~held][:, own] / np.sqrt(np.sum(~held))
            likelihoods = stats.norm.logpdf(z, scale=np.vstack([sd, np.ones(own.sum())])).sum(axis=1)
            chances = special.softmax(log_prior + likelihoods)[:-1]
            scores[held] += design[held][:, own] @ (chances @ kept * z) / np.sqrt(np.sum(~held))
    return scores
