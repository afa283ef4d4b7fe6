"""A served plan's quality and saving over time, and the dollars that it has saved."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....analyses.inference.betting import confidence_sequence
from ....analyses.inference.intervals import mean_interval
from ....analyses.watching.comparisons import bounds_of
from ....core.arrays import Floats
from ....core.records import Estimate
from ....core.rewards import LEAST_ROWS
from ....core.scores import Scale
from .checks import Tracked
from .result import Period
from .served import Served

_MOST_PERIODS = 24
#: A period has about this many values of the quality, or more.
_VALUES_A_PERIOD = 100


def periods(served: Served, quality: Tracked | None, alpha: float) -> list[Period]:
    """Return runs with equal numbers of requests. The reference's cost is estimated within each."""
    n = len(served.traffic)
    count = int(np.clip((n if quality is None else len(quality.margins)) // _VALUES_A_PERIOD, min(n, 4), _MOST_PERIODS))
    found = []
    spent = _spent_by_request(served)
    saved = 0.0
    for start, end in pairwise(np.linspace(0, n, count + 1).astype(int).tolist()):
        figure = saving = None
        if quality is not None:
            own = quality.margins[(quality.margins.requests >= start) & (quality.margins.requests < end)]
            if len(own) >= LEAST_ROWS:
                figure = quality.figure(mean_interval(own.values, None, alpha), own)
        if spent is not None and served.reference_costs is not None and served.plan_costs is not None:
            sampled = served.reference_costs[start:end]
            reference = float(np.nanmean(served.reference_costs if np.isnan(sampled).all() else sampled))
            saved += reference * np.sum(served.traffic.answered[start:end] >= 0) - float(spent[start:end].sum())
            planned = served.plan_costs[start:end][served.traffic.is_planned[start:end]]
            saving = 1 - float(planned.mean()) / reference if len(planned) and reference else None
        so_far = None if served.reference_costs is None else float(saved)
        found.append(Period(served.time((start + end) // 2), served.time(end - 1), end - start, figure, saving, so_far))
    return found


def _spent_by_request(served: Served) -> Floats | None:
    """Return (n,) the cost of all of each request's calls. Those of requests that have not ended go to the last."""
    if served.call_costs is None:
        return None
    n = len(served.traffic)
    return np.bincount(served.log.request_of % n, served.call_costs, n).astype(np.float64)


def dollars_saved(served: Served, over_time: Sequence[Period], alpha: float) -> Estimate | None:
    """Return the whole saving. What was spent is known, so all its doubt is about the reference's mean cost."""
    total, sampled = over_time[-1].dollars_saved, served.reference_costs
    if total is None or sampled is None:
        return None
    sampled = sampled[~np.isnan(sampled)]
    answered = int(np.sum(served.traffic.answered >= 0))
    if len(sampled) >= answered:
        return Estimate(total, (total, total), 0.0, float(total == 0))
    cost = confidence_sequence(sampled, *bounds_of(sampled, Scale(0.0, math.inf)), alpha).times(answered)
    low, high = (total + end - cost.estimate for end in cost.ci)
    return replace(cost, estimate=total, ci=(low, high), p_value=math.nan)
