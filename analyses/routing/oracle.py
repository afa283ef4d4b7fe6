"""The in-sample oracle and its noise placebo. Both look at the outcomes, so neither can be deployed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Record
from ...core.seeds import stream

#: The placebo averages this many draws, or fewer where they would hold more than that many effects in all.
_MOST_PLACEBO_DRAWS = 200
_PLACEBO_CELLS = 2_000_000


@dataclass(frozen=True, repr=False)
class Reference(Record):
    """Gain over random at the audit's budget, and at each of its `budgets`."""

    name: str
    gain: float
    curve: tuple[float, ...]
    deployable: bool = False


def oracle_gain(delta: Floats, budgets: Sequence[float]) -> Floats:
    """Return (budgets,) the gain over random from calling on the rows of `delta` (n,) that turned out best."""
    best_first = np.sort(delta - delta.mean())[::-1]
    gains = np.concatenate([[0], np.cumsum(best_first)]) / len(delta)
    return np.asarray(np.interp(budgets, np.linspace(0, 1, len(gains)), gains))


def references(delta: Floats, budgets: Sequence[float], budget: float, seed: int) -> tuple[Reference, ...]:
    """Return the oracle on the real effects, and the placebo: the oracle on Gaussian noise of their sd.

    The oracle's gain depends only on the distribution of the effects. The placebo therefore matches it
    whether they are pure noise or perfectly predictable, and says nothing about learnability.
    """
    rng = stream(seed, "placebo")
    n = len(delta)
    wanted = [budget, *budgets]
    draws = min(max(_PLACEBO_CELLS // n, 1), _MOST_PLACEBO_DRAWS)
    placebos = [oracle_gain(rng.normal(0, delta.std(ddof=1), n), wanted) for _ in range(draws)]
    curves = {"oracle": oracle_gain(delta, wanted), "placebo": np.mean(placebos, axis=0)}
    return tuple(Reference(name, float(gains[0]), tuple(gains[1:].tolist())) for name, gains in curves.items())
