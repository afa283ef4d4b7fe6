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

_TOPICS = 12
_ITEMS_PER_TOPIC = 25
_WORDS_PER_TOPIC = 8
_WORDS_PER_PHRASE = 4
_LONGEST_HISTORY = 12
#: The chance that an event of the history is in the user's lasting interest, and not in a random topic.
_LOYALTY = 0.7
#: The chance of a purchase in the first third of the topics, and in the others.
_PURCHASE_LIKELY = 0.7
_PURCHASE_UNLIKELY = 0.1
#: The chance that a hypothesis cites any one event.
_CITED = 0.4


@dataclass(frozen=True, kw_only=True)
class WindowWorld:
    """A population of users, with one window each.

    Attributes:
        n: windows.
        candidates: items in a slate. With 0, a window ends in a purchase or none, and a purchase is likelier in the
            first third of the topics.
        insight: the chance that the first hypothesis names the user's new interest.
        novelty: the chance that what comes next follows the new interest.
    """

    n: int = 400
    candidates: int = 20
    insight: float = 0.0
    novelty: float = 0.5


def draw_windows(world: WindowWorld, seed: int) -> tuple[Windows, Hypotheses, Bools]:
    """Return the windows, their hypotheses, and the truth (n,): whose first hypothesis names the new interest."""
    rng = stream(seed, "windows")
    items = _draw_items(rng)
    lasting_interest, new_interest = rng.integers(_TOPICS, size=(2, world.n))
    windows = _draw_events(world, items, lasting_interest, new_interest, rng)

    named_topics = rng.integers(_TOPICS, size=(world.n, FACETS))
    informed = rng.random(world.n) < world.insight
    named_topics[informed, 0] = new_interest[informed]
    return windows, _draw_hypotheses(windows, named_topics, rng), informed


def _phrase(topic: int, rng: np.random.Generator) -> str:
    """Return a few words that only this topic uses."""
    words = rng.choice(_WORDS_PER_TOPIC, _WORDS_PER_PHRASE, replace=False)
    return " ".join(f"t{topic}w{word}" for word in words)


def _draw_items(rng: np.random.Generator) -> pd.DataFrame:
    """Return the catalogue, in order of topic."""
    topics = np.arange(_TOPICS).repeat(_ITEMS_PER_TOPIC).tolist()
    categories = [f"topic {topic}" for topic in topics]
    texts = [_phrase(topic, rng) for topic in topics]
    return pd.DataFrame({"text": texts, "category": categories, "subcategory": categories})


def _items_in(topics: Ints, rng: np.random.Generator) -> Ints:
    """Return a random item of each topic, in the shape of `topics`."""
    return topics * _ITEMS_PER_TOPIC + rng.integers(_ITEMS_PER_TOPIC, size=topics.shape)


def _draw_slates(next_topic: Ints, candidates: int, rng: np.random.Generator) -> tuple[Ints, Bools]:
    """Return (n, candidates) twice: slates of random items around one of `next_topic` (n,), and which one that is."""
    clicked = _items_in(next_topic, rng)
    priority = rng.random((len(clicked), _TOPICS * _ITEMS_PER_TOPIC))
    priority[np.arange(len(clicked)), clicked] = -1  # sorts first, so that every slate holds it
    slate = np.sort(priority.argsort(axis=1)[:, :candidates], axis=1)
    return slate, slate == clicked[:, None]


def _draw_events(
    world: WindowWorld, items: pd.DataFrame, lasting_interest: Ints, new_interest: Ints, rng: np.random.Generator
) -> Windows:
    """Return the history and the outcome of users with these interests, each (n,)."""
    n = world.n
    lengths = rng.integers(1, _LONGEST_HISTORY + 1, size=n)
    present = np.arange(_LONGEST_HISTORY) < lengths[:, None]
    loyal = rng.random(present.shape) < _LOYALTY
    viewed_topics = np.where(loyal, lasting_interest[:, None], rng.integers(_TOPICS, size=present.shape))

    next_topic = np.where(rng.random(n) < world.novelty, new_interest, lasting_interest)
    slate, chosen = _draw_slates(next_topic, world.candidates, rng)
    if not world.candidates:
        purchase_chance = np.where(next_topic < _TOPICS / 3, _PURCHASE_LIKELY, _PURCHASE_UNLIKELY)
        chosen = (rng.random(n) < purchase_chance)[:, None]
    return Windows(
        domain=NEWS if world.candidates else SHOPPING,
        items=items,
        ids=np.arange(n),
        users=np.arange(n),
        history=np.where(present, _items_in(viewed_topics, rng), -1),
        actions=np.where(present, "view", "").astype(object),
        lengths=lengths,
        slate=slate,
        chosen=chosen,
        popularity=np.zeros((*slate.shape, 2)),
        known=np.zeros((n, 0)),
    )


def _draw_hypotheses(windows: Windows, topics: Ints, rng: np.random.Generator) -> Hypotheses:
    """Return hypotheses that name `topics` (n, facets), with falling confidences and random citations."""
    hypotheses = Hypotheses.blank(windows, _LONGEST_HISTORY)
    hypotheses.texts[:] = [[_phrase(topic, rng) for topic in row] for row in topics]
    hypotheses.summary[:] = [" ".join(row) for row in hypotheses.texts]
    hypotheses.confidence[:] = np.sort(rng.random(topics.shape), axis=1)[:, ::-1]
    present = windows.history >= 0
    hypotheses.cited[:] = present[:, None] & (rng.random(hypotheses.cited.shape) < _CITED)
    return hypotheses
