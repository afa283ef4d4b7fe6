"""A simulated generator's hypotheses about given windows, which may be real ones. It can see what came next."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.seeds import stream
from ..core.windows import FACETS, Hypotheses, Windows

_MOST_CITED = 3
_WORDS_OF_A_TITLE = 8
#: How far the first confidence lies from its mean, at most.
_CONFIDENCE_RANGE = 0.08
#: The mean of the first confidence about a slate.
_CONFIDENCE_OF_SLATES = 0.4
#: The second confidence as a share of the first.
_SECOND_CONFIDENCE = 0.8


@dataclass(frozen=True, kw_only=True)
class HypothesisWorld:
    """How a generator writes. With the defaults, its hypotheses tell nothing about a window.

    Attributes:
        grounded: whether a hypothesis quotes events of its own window, and not random items.
        faithful: whether it cites the events that it quotes, and not random ones.
        insight: for slates, the share of windows whose first hypothesis also quotes a chosen item.
        misdirection: for purchases, how closely the last confidence follows the outcome, from 0 to 1. The direction
            differs from fold to fold, so a cross-fitted model that learns it does worse.
        overconfidence: for purchases, how far the first confidence lies above their rate.
    """

    grounded: bool = False
    faithful: bool = False
    insight: float = 0.0
    misdirection: float = 0.0
    overconfidence: float = 0.0


def draw_hypotheses(world: HypothesisWorld, windows: Windows, shown: int, folds: Ints, seed: int) -> Hypotheses:
    """Return hypotheses about the last `shown` events of each window. Every world has the same random numbers."""
    rng = stream(seed, "hypotheses")
    hypotheses = Hypotheses.blank(windows, shown)
    titles = np.array([" ".join(str(text).split()[:_WORDS_OF_A_TITLE]) for text in windows.items["text"]], object)
    category_names = windows.items["category"].to_numpy(object)
    categories = windows.codes("category", windows.history)
    informed = rng.random(len(windows)) < world.insight
    for window, is_shown in enumerate(hypotheses.shown):
        places = np.flatnonzero(is_shown)
        for facet, quoted in enumerate(_by_category(rng.permutation(places), categories[window])):
            any_places = rng.choice(places, len(quoted), replace=False)
            any_items = rng.integers(len(titles), size=len(quoted))
            items = windows.history[window, quoted] if world.grounded else any_items
            hypotheses.texts[window, facet] = f"{category_names[items[0]]}: {'; '.join(titles[items])}"
            hypotheses.cited[window, facet, quoted if world.faithful else any_places] = True
        hypotheses.summary[window] = hypotheses.texts[window, 0]
        if windows.ranked and informed[window]:
            hypotheses.texts[window, 0] += f"; {titles[windows.slate[window, windows.chosen[window].argmax()]]}"
    hypotheses.confidence[:] = _confidences(world, windows, folds, rng)
    return hypotheses


def _by_category(places: Ints, categories: Ints) -> list[Ints]:
    """Return a few of the `places` for each facet, from the commonest of their `categories` (h,) down."""
    names, counts = np.unique(categories[places], return_counts=True)
    commonest = np.resize(names[np.argsort(-counts, kind="stable")], FACETS)
    return [places[categories[places] == name][:_MOST_CITED] for name in commonest]


def _confidences(world: HypothesisWorld, windows: Windows, folds: Ints, rng: np.random.Generator) -> Floats:
    """Return (n, 3) falling confidences."""
    first_luck, last_luck = rng.uniform(-1, 1, (2, len(windows)))
    mean = _CONFIDENCE_OF_SLATES
    if not windows.ranked:
        mean = windows.outcome.mean() + world.overconfidence
        direction = np.cos(2 * np.pi * folds / (folds.max() + 1))  # it sums to zero over the folds
        last_luck += world.misdirection * direction * np.where(windows.outcome, 1, -1)
    first = np.clip(mean + _CONFIDENCE_RANGE * first_luck, 0, 1)
    second = _SECOND_CONFIDENCE * first
    return np.column_stack([first, second, second * (2 + last_luck) / 4]).round(3)
