"""Cross-fitting an ordered backbone, and asking how much of the SHE block its state already holds."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from ...core.arrays import Bools, Floats, Ints
from ...core.extras import optional
from ...core.seeds import stream
from ...core.windows import PADDING
from .blocks import EmbeddedWindows, less_slate_mean
from .heads import held_out
from .training import Training

#: The share of its training windows that a network sets aside, to know when to stop.
_CHECK_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class FittedBackbone:
    """Out-of-fold `scores` (n, c, 1). Each fold's network has its own space, so `states` is (folds, n, hidden)."""

    scores: Floats
    states: Floats


def latest(history: Ints, most: int) -> Ints:
    """Return (n, at most `most`) the end of each history (n, h), still padded on the right."""
    lengths = (history != PADDING).sum(axis=1)
    starts = np.maximum(lengths - most, 0)
    width = min(most, history.shape[1])
    return np.take_along_axis(history, starts[:, None] + np.arange(width), axis=1)


def shuffled(history: Ints, seed: int) -> Ints:
    """Return (n, h) each history in a random order, still padded on the right."""
    keys = stream(seed, "order").random(history.shape)
    keys[history == PADDING] = np.inf
    return np.take_along_axis(history, keys.argsort(axis=1), axis=1)


def fit_backbone(
    kind: str, space: EmbeddedWindows, history: Ints, folds: Ints, training: Training, seed: int
) -> FittedBackbone:
    """Train a "GRU" or a "SASRec" on `history` (n, h) for each fold, and return the out-of-fold scores."""
    optional("torch", "local")
    from .networks import Trainer  # imported late, since PyTorch is an optional extra

    windows = space.windows
    trainer = Trainer(space.items, history, windows.slate, windows.chosen)
    rng = stream(seed, "backbone")
    scores = np.zeros((*windows.slate.shape, 1))
    states = []
    for held in held_out(folds):
        rows = rng.permutation(np.flatnonzero(~held))
        set_aside = int(_CHECK_SHARE * len(rows))
        network_seed = int(rng.integers(2**32))
        network = trainer.fit(kind, training, train=rows[set_aside:], check=rows[:set_aside], seed=network_seed)
        fold_scores, fold_states = trainer.predict(network, np.arange(len(folds)))
        scores[held, :, 0] = fold_scores.numpy()[held]
        states.append(fold_states.numpy())
    centred = less_slate_mean(scores, windows.offered)  # the softmax leaves a slate's level free
    centred[~windows.offered] = 0
    return FittedBackbone(scores=centred, states=np.array(states, dtype=np.float64))


def unexplained(block: Floats, fitted: FittedBackbone, offered: Bools, folds: Ints) -> Floats:
    """Return `block` (n, c, k) less its out-of-fold prediction from the window's state and the candidate's score."""
    residual = block.copy()
    for held, states in zip(held_out(folds), fitted.states, strict=True):
        state_by_candidate = np.repeat(states[:, None], offered.shape[1], axis=1)
        predictors = np.concatenate([state_by_candidate, fitted.scores], axis=-1)
        train = offered & ~held[:, None]
        test = offered & held[:, None]
        residual[test] -= Ridge().fit(predictors[train], block[train]).predict(predictors[test])
    return residual
