"""How precise each claim's figure is in a study of the paper's size, from what the papers print.

A claim that nothing is detected has no entry, since such a study decides it whatever it finds.
"""

import math
from dataclasses import replace

from scipy import stats

from .measured import Z_95
from .power import Interval, OneSidedTest, Precision
from .recommender_runs import PAPER_WINDOWS

_MIND, _AMAZON, _REES46 = PAPER_WINDOWS["mind"], PAPER_WINDOWS["amazon"], PAPER_WINDOWS["rees46"]

_OWN = "The chance rests on the paper's own precision."
_LIKE = "The paper gives no precision, so the chance borrows that of a like figure."
_BOUND = "The paper gives no precision, so the chance is a lower bound."
_OURS = "The paper gives no precision, so the chance takes it from our runs and simulations."

#: Measured by benchmarks/ledger_power.py: how many independent cells a query is worth to a share of cells, and how many
#: of its own standard deviations a figure's distance from a permutation null varies by between studies.
CELLS_PER_QUERY = 2
PERMUTATION_SPREAD = 2
#: The standard error of the placebo's share times the root of the windows, in results/mind-no-model.
PLACEBO_SD = 1.35


def _printed(estimate: float, low: float, high: float) -> Interval:
    return Interval(estimate - low, high - estimate, _OWN)


def _like(other: Interval) -> Interval:
    return replace(other, basis=_LIKE)


def _snr(windows: int) -> Interval:
    return Interval.normal(1 / math.sqrt(windows), _OWN)


def _share_se(share: float, count: float) -> float:
    """Return the binomial standard error. No mean of values between 0 and 1 has a larger one."""
    return math.sqrt(share * (1 - share) / count)


def _share_of_cells(share: float, queries: float, of: int = 1) -> Interval:
    """Return the interval of a share of cells, or of a count out `of` so many."""
    return Interval.normal(of * _share_se(share / of, CELLS_PER_QUERY * queries), _OURS)


def _sign_changes(share: float, readers: int, queries: int) -> Interval:
    """Readers' slips are independent. Only cells that move a reader count, so a reader's query is worth half a cell."""
    return Interval.normal(_share_se(share, readers * queries / 2), _OURS)


def _permutation(z: float) -> OneSidedTest:
    return OneSidedTest(z, _OWN, PERMUTATION_SPREAD)


def _above_null(observed: float, median: float, top: float) -> OneSidedTest:
    """Return the test of a figure against a permutation null with this median and 97.5th percentile."""
    return _permutation(Z_95 * (observed - median) / (top - median))


def _placebo(windows: int) -> Interval:
    return Interval.normal(PLACEBO_SD / math.sqrt(windows), _OURS)


#: All that is known of a result that the paper only calls significant: its interval just clears zero, or does better.
_SIGNIFICANT = Interval(1, 1, _BOUND, truth=1)
_FAITHFUL = _printed(0.0705, 0.068, 0.073)
_LIFT = _printed(0.0094, -0.0013, 0.0199)
_OVER_POOL = _printed(0.0109, -0.0046, 0.0277)
_OVER_GRU = _printed(0.0114, 0.0030, 0.0209)
#: The paper's one difference of two lifts.
_GAP = _like(_printed(-0.0005, -0.0164, 0.0150))
#: The shares of MIND's windows in table 1's slices. Half are long, since that starts at the median.
_SPARSE, _MULTI_INTENT, _LONG = 0.14, 0.457, 0.5
#: Outcomes differ from confidences by the root of the Brier score, 0.166, which bounds the error of an ECE.
_ECE_SE = math.sqrt(0.166 / _REES46)
_ORDINAL_LOO = _printed(0.599, 0.370, 0.764)
_QUERY_SHARE = _printed(0.060, 0.042, 0.079)
_INTERACTION = _printed(0.298, 0.257, 0.330)
_RBO = _printed(0.786, 0.660, 0.879)

_PAPER_A: dict[str, Precision] = {
    "a-faithful-mind": _FAITHFUL,
    # Only the 12.1% of windows with several categories can show a difference.
    "a-faithful-rees46": _like(_FAITHFUL.on_share(0.121 * _REES46 / _MIND)),
    "a-distinct-mind": Interval.normal(_share_se(0.204, _MIND), _BOUND),
    "a-distinct-rees46": Interval.normal(_share_se(0.104, _REES46), _BOUND),
    "a-distinct-gap": Interval.normal(math.hypot(_share_se(0.204, _MIND), _share_se(0.104, _REES46)), _BOUND),
    "a-ece-raw": Interval.normal(_ECE_SE, _BOUND),
    "a-brier-raw": Interval.normal(_share_se(0.166, _REES46), _BOUND),
    "a-ece-falls": Interval.normal(2 * _ECE_SE, _BOUND),
    "a-valid": Interval.normal(_share_se(1549 / 1557, 1557), _OWN),
    "a-ladder-l0": _SIGNIFICANT,
    "a-ladder-l1": _SIGNIFICANT,
    "a-ladder-l2": _SIGNIFICANT,
    "a-ladder-l3": _LIFT,
    "a-ladder-gradient": _GAP,
    # Three times the lift of 0.0161, less that lift.
    "a-ladder-sparse": replace(_like(_OVER_POOL).on_share(_SPARSE / (1 - _SPARSE)), truth=2 * 0.0161),
    "a-noise-lift": _like(_OVER_POOL),
    "a-noise-rise": _GAP,
    "a-over-pool": _OVER_POOL,
    "a-over-gru": _OVER_GRU,
    "a-over-gru-amazon": _SIGNIFICANT,
    "a-gap-sparse": _GAP.on_share(_SPARSE),
    "a-gap-long": _GAP.on_share(_LONG),
    "a-gap-multi-intent": _GAP.on_share(_MULTI_INTENT),
    "a-seeds": _like(_OVER_GRU),
    "a-residual": _like(_OVER_GRU),
    "a-over-sasrec": _printed(0.0179, 0.0076, 0.0281),
    "a-lift-rees46": Interval.normal(0.0158 / 0.138 / math.sqrt(_REES46), _OWN),
    "a-auc-rees46": replace(_SIGNIFICANT, truth=-1),
    "a-regime-sparse": _like(_LIFT).on_share(_SPARSE),
    "a-regime-multi-intent": _like(_LIFT).on_share(_MULTI_INTENT),
    "a-gate-vs-never": _printed(0.0096, -0.0004, 0.0194),
    "a-gate-vs-always": _printed(0.0001, -0.0038, 0.0042),
    "a-snr-mind": _snr(_MIND),
    "a-snr-amazon": _snr(_AMAZON),
    "a-snr-rees46": _snr(_REES46),
    "a-cluster-snr-mind": _like(_snr(_MIND)),
    "a-cluster-snr-amazon": _like(_snr(_AMAZON)),
    "a-oracle": _like(_LIFT),
    "a-placebo-mind": _placebo(_MIND),
    "a-placebo-amazon": _placebo(_AMAZON),
    "a-placebo-rees46": _placebo(_REES46),
}

_PAPER_B: dict[str, Precision] = {
    "b-eligible-raguard": Interval(0, 0, "It is a count, so it does not vary."),
    # A gain in F1 lies between -1 and 1, and is taken to be seldom negative.
    "b-gain": Interval.normal(_share_se(0.5, 100), _LIKE),
    "b-conflict": _printed(0.333, 0.283, 0.377),
    "b-asymmetry": _share_of_cells(0.723, 100),
    "b-rate-loo-min": _share_of_cells(0.134, 100),
    "b-rate-loo-max": _share_of_cells(0.366, 100),
    "b-rate-raguard-min": _share_of_cells(0.168, 212),
    "b-rate-raguard-max": _share_of_cells(0.515, 212),
    # The config runs twice. Runs that correlate at 0.977 leave at most 0.023 of the variance to noise.
    "b-interaction": OneSidedTest(Z_95 * (0.298 - 0.023) / _INTERACTION.below, _OWN),
    # The F test of the readers' mean square against that of reader x query.
    "b-reader-effect": OneSidedTest(float(stats.norm.isf(stats.f.sf((0.004 / 8) / (0.298 / 792), 8, 792))), _LIKE),
    "b-variance-reader": _printed(0.004, 0.003, 0.014),
    "b-variance-query": _QUERY_SHARE,
    "b-variance-position": _printed(0.023, 0.011, 0.045),
    "b-variance-reader-position": _printed(0.008, 0.008, 0.016),
    "b-variance-reader-query": _INTERACTION,
    "b-variance-query-position": _printed(0.237, 0.198, 0.276),
    "b-variance-rest": _printed(0.371, 0.330, 0.406),
    "b-cell-shuffle": _like(_QUERY_SHARE),
    "b-activity-loo": _like(_ORDINAL_LOO),
    "b-ordinal-loo": _ORDINAL_LOO,
    "b-ordinal-ramdocs": _printed(0.833, 0.676, 0.934),
    "b-ordinal-raguard": _printed(0.685, 0.571, 0.781),
    "b-ordinal-forced": _printed(0.748, 0.437, 0.900),
    "b-signed-loo": _printed(0.138, -0.077, 0.356),
    "b-signed-ramdocs": _printed(0.345, 0.113, 0.538),
    "b-signed-raguard": _printed(0.748, 0.614, 0.829),
    "b-gap-loo": _like(_printed(0.487, 0.226, 0.721)),
    "b-gap-ramdocs": _printed(0.487, 0.226, 0.721),
    "b-null-loo": _permutation(15.4),
    "b-null-ramdocs": _permutation(5.2),
    "b-null-raguard": _permutation(20.4),
    "b-null-forced": _permutation(4.9),
    "b-null-posterior": OneSidedTest(2.30, _OWN),
    "b-null-raw": OneSidedTest(5.20, _OWN),
    "b-type-null-ramdocs": _above_null(0.833, 0.763, 0.795),
    "b-type-null-raguard": _above_null(0.685, 0.622, 0.671),
    "b-type-ramdocs-supporting": _printed(0.330, 0.080, 0.536),
    "b-type-ramdocs-misleading": _printed(0.104, -0.137, 0.343),
    "b-type-ramdocs-noise": _printed(0.093, -0.107, 0.279),
    "b-type-raguard-supporting": _printed(0.658, 0.504, 0.766),
    "b-type-raguard-misleading": _printed(0.713, 0.575, 0.806),
    "b-type-raguard-noise": _printed(0.377, 0.187, 0.530),
    "b-type-forced-supporting": _printed(0.257, 0.039, 0.442),
    "b-type-forced-misleading": _printed(0.594, -0.025, 0.734),
    "b-type-forced-noise": _printed(0.048, -0.164, 0.275),
    "b-signed-forced": _printed(0.479, 0.290, 0.624),
    "b-format": _printed(0.130, -0.114, 0.403),
    "b-balanced": _printed(0.482, 0.283, 0.629),
    "b-gold-a": _printed(0.418, 0.123, 0.571),
    "b-prism-rbo": _RBO,
    "b-prism-jaccard": _printed(0.742, 0.445, 0.999),
    "b-prism-size-matched": _like(_RBO),
    "b-prism-identity": _above_null(0.786, 0.314, 0.545),
    "b-prism-order": _above_null(0.786, 0.703, 0.771),
    "b-own-set": Interval.normal(0.031 / 3.39, _OWN),
    "b-regret": _printed(-0.281, -0.530, 0.001),
    # A regret's standard error is 0.037, and the regrets of one target share its own score.
    "b-regret-size": Interval.normal(0.037 / math.sqrt(9), _BOUND),
    "b-identical-sets": _share_of_cells(0.477, 50),
    "b-other-sets": _share_of_cells(0.421, 50),
    "b-zero-spread": _share_of_cells(0.544, 50),
    "b-set-helpful": _share_of_cells(1.08, 50, of=4),
    "b-set-backfilled": _share_of_cells(2.77, 50, of=4),
    "b-retest-loo": _sign_changes(0.123, readers=9, queries=100),
    "b-retest-ramdocs": _sign_changes(0.104, readers=13, queries=149),
    "b-retest-raguard": _sign_changes(0.216, readers=13, queries=212),
    "b-retest-correlation": _share_of_cells(0.977, 100),
    "b-retest-distances": _like(_ORDINAL_LOO),
    "b-retest-most-ramdocs": _sign_changes(0.373, readers=1, queries=149),
    "b-retest-most-raguard": _sign_changes(0.664, readers=1, queries=212),
}

PRECISIONS = _PAPER_A | _PAPER_B
