"""Out-of-fold scores the long way, to hold the batched refits to."""

import numpy as np
from sklearn.cluster import KMeans

from snrfloor import KMeansCells
from snrfloor.analyses.policies.cell_means import fit_cell_means
from snrfloor.analyses.routing.refit_test import out_of_fold


def plain_refit(policy, features, delta, folds):
    """Each fold's scores from a fit on the others. K-means clusters all rows once, and refits only its means."""
    if not isinstance(policy, KMeansCells):
        return out_of_fold(policy, features, delta, folds)
    cells = KMeans(policy.cells, n_init=1, max_iter=30, random_state=0).fit_predict(features)
    scores = np.empty(len(delta))
    for fold in range(folds.count):
        held = folds.labels == fold
        scores[held] = fit_cell_means(cells[~held], delta[~held], policy.cells)[cells[held]]
    return scores
