"""The in-sample oracle and its noise placebo. Both look at the outcomes, so neither can be deployed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Record
from ...core.seeds import stream


@dataclass(frozen=True, repr=False)
class Reference(Record):
    """Gain over random at the audit's budget, and at each of its `budgets`."""

    name: str
    gain: float
    curve: tuple[float, ...]
    deployable: bool = False


def oracle_gain(delta: Floats, budgets: Sequence[float]) -> Floats:
    """(budgets,) the gain over random from calling on the rows of `delta` (n,) that turned out best."""
    totals = np.concatenate([[0], np.cumsum(np.sort(delta - delta.mean())[::-1])]) / len(delta)
    return np.asarray(np.interp(budgets, np.linspace(0, 1, len(totals)), totals))


def references(delta: Floats, budgets: Sequence[float], budget: float, seed: int) -> tuple[Reference, ...]:
    """The oracle on the real effects, and on Gaussian noise of their mean and sd.

    The oracle's gain depends only on the distribution of the effects. The placebo therefore matches it
    whether they are pure noise or perfectly predictable, and says nothing about learnability.
    """
    rng, n, wanted = stream(seed, "placebo"), len(delta), [budget, *budgets]
    draws = (rng.normal(0, delta.std(ddof=1), n) for _ in range(min(200, max(2_000_000 // n, 1))))
    curves = {
        "oracle": oracle_gain(delta, wanted),
        "placebo": np.mean([oracle_gain(noise, wanted) for noise in draws], axis=0),
    }
    return tuple(Reference(name, float(gains[0]), tuple(gains[1:].tolist())) for name, gains in curves.items())
