"""The late-fusion heads. Each is cross-fitted, so no window is scored by a model that saw it or its user."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.windows import Windows
from ..inference.folds import make_folds
from .metrics import ndcg

FOLDS, COMPONENTS = 5, 8
LEAST_USERS, LEAST_OUTCOMES = 30, 10
#: With fewer of the rarer outcome, the probe changes more from fit to fit than its intervals allow.
FEW_OUTCOMES = 100


def window_folds(windows: Windows, seed: int) -> Ints:
    """(n,) each window's fold. Yes-or-no outcomes are spread evenly, since one kind is usually rare."""
    names, users = np.unique(windows.users, return_inverse=True)
    if len(names) < LEAST_USERS:
        raise InputError(f"The windows are of {len(names)} users, and a study needs {LEAST_USERS}. Use more data.")
    if windows.ranked:
        return make_folds(len(windows), users, count=FOLDS, seed=seed).labels
    outcome, labels = windows.chosen[:, 0], np.zeros(len(windows), dtype=np.int64)
    if min(len(set(users[side])) for side in (outcome, ~outcome)) < LEAST_OUTCOMES:
        raise InputError(
            f"{outcome.sum():,} of {len(outcome):,} windows end in a purchase, and the probe needs {LEAST_OUTCOMES} "
            "users of each kind. Raise the cohort's size."
        )
    splits = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(outcome, outcome, users)
    for fold, (_, held) in enumerate(splits):
        labels[held] = fold
    return labels


def held_out(folds: Ints) -> Iterator[Bools]:
    return (folds == fold for fold in np.unique(folds))


def _fitted(features: Floats, labels: Bools, new: Floats, weights: str | None) -> Floats:
    scale = StandardScaler().fit(features)
    model = LogisticRegression(C=1.0, class_weight=weights, solver="newton-cholesky")
    return np.asarray(model.fit(scale.transform(features), labels).decision_function(scale.transform(new)))


@dataclass(frozen=True, eq=False)
class Ranker:
    """A class-balanced logistic model of each candidate. Blocks are (n, c, k), and the reward is NDCG@10."""

    windows: Windows
    folds: Ints

    def rewards(self, *blocks: Floats) -> Floats:
        features, present, chosen = np.concatenate(blocks, axis=-1), self.windows.slate >= 0, self.windows.chosen
        scores = np.zeros(present.shape)
        for held in held_out(self.folds):
            train, test = present & ~held[:, None], present & held[:, None]
            scores[test] = _fitted(features[train], chosen[train], features[test], "balanced")
        return ndcg(scores, chosen, present)


@dataclass(frozen=True, eq=False)
class Probe:
    """A logistic model of each window's outcome. The first block (n, k) is used whole, and wide others through PCA.

    The reward is 1 - (chance - outcome)^2. AUC is not a mean over windows, so it cannot be one. This score is
    best for the true chance, which is why the probe is not class-balanced.
    """

    windows: Windows
    folds: Ints

    def chances(self, base: Floats, *blocks: Floats) -> Floats:
        outcome, scores = self.windows.chosen[:, 0], np.zeros(len(base))
        for held in held_out(self.folds):
            features = np.hstack([base, *(_narrowed(block, ~held) for block in blocks)])
            scores[held] = _fitted(features[~held], outcome[~held], features[held], None)
        return np.asarray((1 + np.tanh(scores / 2)) / 2)

    def rewards(self, *blocks: Floats) -> Floats:
        return np.asarray(1 - (self.chances(*blocks) - self.windows.chosen[:, 0]) ** 2)


def _narrowed(block: Floats, train: Bools) -> Floats:
    if block.shape[1] <= COMPONENTS:
        return block
    if not np.ptp(block[train], axis=0).any():
        return block[:, :0]
    axes = PCA(COMPONENTS, svd_solver="randomized", random_state=0).fit(block[train])
    # A component of no variance is rounding error, which standardising would blow up.
    return np.asarray(axes.transform(block)[:, axes.explained_variance_ratio_ > 1e-9])
