"""Studies that are looked at every 20 rows, and that stop at their first verdict."""

import numpy as np

from property_tests.monte_carlo import Rate
from property_tests.reward_trials import draws
from snrfloor.analyses.inference.folds import folds_by_arrival
from snrfloor.analyses.inference.intervals import cautious_interval
from snrfloor.analyses.policies import POLICIES
from snrfloor.analyses.policies.candidates import Candidate
from snrfloor.analyses.policies.views import View
from snrfloor.analyses.routing.family import run_family, why_untestable

EVERY = 20


def looks(final_rows, groups):
    """The sizes that are looked at. A look waits for the end of a group, since a group arrives all at once."""
    sizes = np.append(np.arange(EVERY, final_rows, EVERY), final_rows)
    if groups is None:
        return sizes.tolist()
    ends = np.append(np.flatnonzero(np.diff(groups)) + 1, final_rows)
    assert len(ends) == groups.max() + 1
    return [size for size in np.unique(ends[np.searchsorted(ends, sizes)]).tolist() if size > ends[0]]


def mean_is_shown(features, delta, groups, final_rows):
    interval = cautious_interval(delta, groups, 0.05, span=float(np.ptp(delta)), share_seen=len(delta) / final_rows)
    return interval.positive or interval.negative


def routing_is_shown(features, delta, groups, final_rows):
    folds = folds_by_arrival(len(delta), groups, final_rows)
    if why_untestable(len(delta), groups) or folds.count == 1:
        return False
    ridge = Candidate("ridge", POLICIES["ridge"], View((), features))
    (test,) = run_family([ridge], delta, folds, n_resamples=1, seed=0)
    return test.adjusted_p_value <= 0.05


def stopping(world, trials, is_shown):
    """How often a verdict comes by the world's size, and the mean number of rows that are used."""
    stops = []
    for features, delta, _, groups in draws(world, trials):
        seen = ((features[:n], delta[:n], None if groups is None else groups[:n]) for n in looks(world.n, groups))
        stops.append(next((len(part[1]) for part in seen if is_shown(*part, world.n)), None))
    return Rate.of([stop is not None for stop in stops]), float(np.mean([stop or world.n for stop in stops]))
