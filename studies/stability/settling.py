"""How many more queries would settle a decision that the data are too thin for."""

from collections.abc import Sequence

import numpy as np
from scipy import special, stats

from ...analyses.readers.decisions import JUDGED_SHARE, RuleGain
from ...core.seeds import stream

#: The chance of an answer that the advice aims for.
_CHANCE = 0.8
_FUTURES = 2000
#: The multiples of the present study that are considered.
_GROWTH = np.geomspace(1.25, 10_000, 120)[:, None]


def queries_to_settle(gains: Sequence[RuleGain], queries: int, small_gain: float, alpha: float) -> int | None:
    """Return the size in all at which a study like this one would most likely show a gain, or show it to be small.

    Each basis's true gain is drawn from what the data allow, and its errors shrink with the root of the size. A gain
    is small below the share `small_gain` of the headroom. It is None if no size that is considered would do.
    """
    rng = stream(0, "settling")
    critical = -special.ndtri(alpha / len(gains) / 2)
    any_shown = np.zeros((len(_GROWTH), _FUTURES), dtype=bool)
    all_small = np.ones((len(_GROWTH), _FUTURES), dtype=bool)
    for each in gains:
        se = max(each.gain.se, each.in_sample_se / JUDGED_SHARE**0.5)
        if each.headroom == 0 or se == 0:
            continue
        estimate = each.gain.estimate
        true = stats.truncnorm.rvs(-estimate / se, np.inf, estimate, se, size=_FUTURES, random_state=rng)
        true[: _FUTURES // 2] = 0  # readers are often simply alike, whatever the estimate
        later_se = se / np.sqrt(_GROWTH)
        found = true + later_se * rng.standard_normal(_FUTURES)
        any_shown |= found > critical * later_se
        all_small &= found + each.allowed / np.sqrt(_GROWTH) <= small_gain * each.headroom
    settled = (any_shown | all_small).mean(axis=1) >= _CHANCE
    return int(queries * _GROWTH[settled.argmax(), 0]) if settled.any() else None
