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

FOLDS = 5
#: A block with more columns than this reaches the probe through PCA.
COMPONENTS = 8
LEAST_USERS = 30
#: The probe needs this many users with each outcome.
LEAST_OUTCOMES = 10
#: With fewer of the rarer outcome, the probe changes more from fit to fit than its intervals allow.
FEW_OUTCOMES = 100


def window_folds(windows: Windows, seed: int) -> Ints:
    """Return (n,) each window's fold, with a user's windows all in one. A cohort that is too small is refused."""
    names, users = np.unique(windows.users, return_inverse=True)
    if len(names) < LEAST_USERS:
        raise InputError(f"The windows are of {len(names)} users, and a study needs {LEAST_USERS}. Use more data.")
    if windows.ranked:
        return make_folds(len(windows), users, count=FOLDS, seed=seed).labels
    return _stratified_folds(windows.outcome, users, seed)


def _stratified_folds(outcome: Bools, users: Ints, seed: int) -> Ints:
    """Return (n,) folds over which the outcomes are spread evenly, since one kind is usually rare."""
    if min(len(set(users[outcome])), len(set(users[~outcome]))) < LEAST_OUTCOMES:
        raise InputError(
            f"{outcome.sum():,} of {len(outcome):,} windows end in a purchase, and the probe needs {LEAST_OUTCOMES} "
            "users of each kind. Raise the cohort's size."
        )
    folds = np.zeros(len(outcome), dtype=np.int64)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    for fold, (_, held) in enumerate(splitter.split(outcome, outcome, groups=users)):
        folds[held] = fold
    return folds


def held_out(folds: Ints) -> Iterator[Bools]:
    """Yield (n,) the windows of each fold in turn."""
    return (folds == fold for fold in np.unique(folds))


def _log_odds(features: Floats, labels: Bools, new: Floats, *, class_weight: str | None) -> Floats:
    """Fit a logistic model to `features` (rows, k), and return its log odds for each row of `new`."""
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(C=1.0, class_weight=class_weight, solver="newton-cholesky")
    model.fit(scaler.transform(features), labels)
    return np.asarray(model.decision_function(scaler.transform(new)))


@dataclass(frozen=True, eq=False)
class RankingHead:
    """A class-balanced logistic model of each candidate. Blocks are (n, c, k), and the reward is NDCG@10."""

    windows: Windows
    folds: Ints

    def rewards(self, *blocks: Floats) -> Floats:
        """Return (n,) each window's reward when its slate is ranked by these blocks."""
        return ndcg(self.scores(*blocks), self.windows.chosen, self.windows.offered)

    def scores(self, *blocks: Floats) -> Floats:
        """Return (n, c) each candidate's out-of-fold log odds of being chosen."""
        features = np.concatenate(blocks, axis=-1)
        offered = self.windows.offered
        chosen = self.windows.chosen
        scores = np.zeros(offered.shape)
        for held in held_out(self.folds):
            train = offered & ~held[:, None]
            test = offered & held[:, None]
            scores[test] = _log_odds(features[train], chosen[train], features[test], class_weight="balanced")
        return scores


@dataclass(frozen=True, eq=False)
class Probe:
    """A logistic model of each window's outcome. The first block (n, k) is used whole, and wide others through PCA.

    The reward is 1 - (chance - outcome)^2. AUC is not a mean over windows, so it cannot be one. This score is
    best for the true chance, which is why the probe is not class-balanced.
    """

    windows: Windows
    folds: Ints

    def chances(self, base: Floats, *blocks: Floats) -> Floats:
        """Return (n,) each window's out-of-fold chance of the outcome."""
        outcome = self.windows.outcome
        log_odds = np.zeros(len(base))
        for held in held_out(self.folds):
            features = np.hstack([base, *(_narrowed(block, ~held) for block in blocks)])
            log_odds[held] = _log_odds(features[~held], outcome[~held], features[held], class_weight=None)
        return np.asarray((1 + np.tanh(log_odds / 2)) / 2)  # the logistic function, in a form that cannot overflow

    def rewards(self, *blocks: Floats) -> Floats:
        """Return (n,) each window's reward when its outcome is predicted from these blocks."""
        return np.asarray(1 - (self.chances(*blocks) - self.windows.outcome) ** 2)


def _narrowed(block: Floats, train: Bools) -> Floats:
    """Return `block` (n, k) as at most `COMPONENTS` columns, along the main axes of its `train` (n,) rows."""
    if block.shape[1] <= COMPONENTS:
        return block
    varies = np.ptp(block[train], axis=0).any()
    if not varies:
        return np.empty((len(block), 0))
    axes = PCA(COMPONENTS, svd_solver="randomized", random_state=0).fit(block[train])
    # A component of no variance is rounding error, which standardising would blow up.
    return np.asarray(axes.transform(block)[:, axes.explained_variance_ratio_ > 1e-9])
