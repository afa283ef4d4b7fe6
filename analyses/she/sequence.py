"""Cross-fitting an ordered backbone, and asking how much of the SHE block its state already holds."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import check_number, check_whole
from ...core.extras import optional
from ...core.seeds import stream
from .blocks import Space
from .heads import held_out

_CHECK_SHARE = 0.15
MOST_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Training:
    """As in table 7 of arXiv 2608.10441, but for `dropout`, which is ours.

    `epochs` is the most, `learning_rate` is the GRU's, and with 0 `seeds` nothing is trained.
    """

    hidden: int = 64
    epochs: int = 15
    learning_rate: float = 0.01
    sasrec_learning_rate: float = 0.001
    weight_decay: float = 0.0001
    dropout: float = 0.2
    seeds: int = 5

    def __post_init__(self) -> None:
        for name, least, most in (("hidden", 1, 4096), ("epochs", 1, None), ("seeds", 0, MOST_SEEDS)):
            check_whole(name, getattr(self, name), least, most)
        for name in ("learning_rate", "sasrec_learning_rate"):
            check_number(name, getattr(self, name), 0, 1, strict=True)
        check_number("weight_decay", self.weight_decay, 0, 1)
        check_number("dropout", self.dropout, 0, 0.9)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Out-of-fold `scores` (n, c, 1). Each fold's network has its own space, so `states` is (folds, n, hidden)."""

    scores: Floats
    states: Floats


def latest(history: Ints, most: int) -> Ints:
    """(n, at most `most`) the end of each history, still padded on the right."""
    start = np.maximum((history >= 0).sum(axis=1) - most, 0)
    return np.take_along_axis(history, start[:, None] + np.arange(min(most, history.shape[1])), axis=1)


def shuffled(history: Ints, seed: int) -> Ints:
    keys = np.where(history >= 0, stream(seed, "order").random(history.shape), 2)
    return np.take_along_axis(history, keys.argsort(axis=1), axis=1)


def fit_backbone(kind: str, space: Space, history: Ints, folds: Ints, training: Training, seed: int) -> Fitted:
    """Each fold's network sets a share of its own training windows aside, to know when to stop."""
    optional("torch", "local")
    from .networks import Trainer

    trainer = Trainer(space.items, history, space.windows.slate, space.windows.chosen)
    scores, states, rng = np.zeros(space.windows.slate.shape), [], stream(seed, "backbone")
    for held in held_out(folds):
        check, train = np.split(rng.permutation(np.flatnonzero(~held)), [int(_CHECK_SHARE * np.sum(~held))])
        network = trainer.fit(kind, training, train, check, int(rng.integers(2**32)))
        logits, state = (part.numpy() for part in trainer.predict(network, np.arange(len(folds))))
        scores[held] = logits[held]
        states.append(state)
    present = space.windows.slate >= 0  # the softmax leaves a slate's level free, so it is taken out
    level = (scores * present).sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
    return Fitted(((scores - level) * present)[..., None], np.array(states, dtype=np.float64))


def unexplained(block: Floats, fitted: Fitted, present: Bools, folds: Ints) -> Floats:
    """`block` (n, c, k) less its out-of-fold prediction from the window's state and the candidate's score."""
    rest = block.copy()
    for held, state in zip(held_out(folds), fitted.states, strict=True):
        known = np.concatenate([np.repeat(state[:, None], present.shape[1], axis=1), fitted.scores], axis=-1)
        train, test = present & ~held[:, None], present & held[:, None]
        rest[test] -= Ridge().fit(known[train], block[train]).predict(known[test])
    return rest
