"""Windows with slates or purchases, and hypotheses that are known to be useful or useless.

Each user has a lasting interest, which fills the history, and a new one, which it does not show. What comes next
follows either. A hypothesis names the new interest with the chance `insight`, and is otherwise a random topic.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Ints
from ..core.seeds import stream
from ..core.windows import FACETS, NEWS, SHOPPING, Hypotheses, Windows

_TOPICS, _ITEMS_EACH, _WORDS_EACH, _LONGEST = 12, 25, 8, 12


@dataclass(frozen=True, kw_only=True)
class WindowWorld:
    """With no `candidates`, a window ends in a purchase, which is likelier in the first third of the topics."""

    n: int = 400
    candidates: int = 20
    insight: float = 0.0
    novelty: float = 0.5


def _phrase(topic: int, rng: np.random.Generator) -> str:
    return " ".join(f"t{topic}w{word}" for word in rng.choice(_WORDS_EACH, 4, replace=False))


def _slates(wanted: Ints, width: int, rng: np.random.Generator) -> tuple[Ints, Bools]:
    target = wanted * _ITEMS_EACH + rng.integers(_ITEMS_EACH, size=len(wanted))
    keys = rng.random((len(wanted), _TOPICS * _ITEMS_EACH))
    keys[np.arange(len(wanted)), target] = -1
    slate = np.sort(keys.argsort(axis=1)[:, :width], axis=1)
    return slate, slate == target[:, None]


def draw_windows(world: WindowWorld, seed: int) -> tuple[Windows, Hypotheses, Bools]:
    """The windows, their hypotheses, and the truth (n,): whose first hypothesis was written from the new interest."""
    rng, n = stream(seed, "windows"), world.n
    topics = np.arange(_TOPICS).repeat(_ITEMS_EACH)
    kinds = [f"topic {topic}" for topic in topics]
    items = pd.DataFrame(
        {"text": [_phrase(topic, rng) for topic in topics.tolist()], "category": kinds, "subcategory": kinds}
    )
    (lasting, new), lengths = rng.integers(_TOPICS, size=(2, n)), rng.integers(1, _LONGEST + 1, size=n)
    read = np.where(rng.random((n, _LONGEST)) < 0.7, lasting[:, None], rng.integers(_TOPICS, size=(n, _LONGEST)))
    present = np.arange(_LONGEST) < lengths[:, None]
    wanted = np.where(rng.random(n) < world.novelty, new, lasting)
    slate, chosen = _slates(wanted, world.candidates, rng)
    if not world.candidates:
        chosen = (rng.random(n) < np.where(wanted < _TOPICS / 3, 0.7, 0.1))[:, None]
    windows = Windows(
        domain=NEWS if world.candidates else SHOPPING,
        items=items,
        ids=np.arange(n),
        users=np.arange(n),
        history=np.where(present, read * _ITEMS_EACH + rng.integers(_ITEMS_EACH, size=read.shape), -1),
        actions=np.where(present, "view", "").astype(object),
        lengths=lengths,
        slate=slate,
        chosen=chosen,
        popularity=np.zeros((*slate.shape, 2)),
        known=np.zeros((n, 0)),
    )
    named, informed = rng.integers(_TOPICS, size=(n, FACETS)), rng.random(n) < world.insight
    named[informed, 0] = new[informed]
    found = Hypotheses.blank(windows, _LONGEST)
    found.texts[:] = [[_phrase(topic, rng) for topic in row] for row in named]
    found.summary[:] = [" ".join(row) for row in found.texts]
    found.confidence[:] = np.sort(rng.random((n, FACETS)), axis=1)[:, ::-1]
    found.cited[:] = present[:, None] & (rng.random(found.cited.shape) < 0.4)
    return windows, found, informed
