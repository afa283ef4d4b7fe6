"""What a rule for each reader truly gains in a world, and the stability at which it gains a given amount."""

from dataclasses import replace
from functools import cache

import numpy as np
import scipy

from ...analyses.inference.monte_carlo import Simulated
from ...analyses.readers.decisions import DECISIONS, prepared
from ...analyses.readers.document_features import DocumentFeatures
from ...analyses.readers.rules import BASES
from ...core.errors import InputError
from ...core.progress import track
from ...core.readers import UtilityTensor
from .reader_trials import ReaderTrials

_QUERIES = 1000
_LEAST_PANELS = 20
_TRIALS_PER_PANEL = 10
#: No simulated study has a panel from this number on.
_FIRST_PANEL = 10**7
#: A gain counts as none if its interval reaches down to zero, and ends below this share of the mean absolute utility.
_NEGLIGIBLE = 0.002


def true_gain(trials: ReaderTrials, stability: float) -> Simulated:
    """Return what the best reader-specific rule gains per document over one rule for all, as a mean over panels.

    A gain that is shown to be negligible is returned as zero, with no error.
    """
    goal = trials.goal
    assert goal.decision is not None
    panels = range(_FIRST_PANEL, _FIRST_PANEL + max(trials.trials // _TRIALS_PER_PANEL, _LEAST_PANELS))
    gains = []
    for panel in track(panels, f"Measuring the gain of {trials.readers} readers"):
        study, *_ = trials.world.panel_studies(_QUERIES, goal.geometry, stability, panel, goal.splitting.seed)
        gains.append(_gains(study[goal.geometry], goal.decision))
    size, *by_basis = map(Simulated.mean, np.transpose(gains))
    best = max(by_basis, key=lambda gain: gain.value)
    if best.value <= min(2 * best.se, _NEGLIGIBLE * size.value - 2 * best.se):
        return replace(best, value=0.0, se=0.0)
    return replace(best, value=max(best.value, 0.0))


def _gains(tensor: UtilityTensor, decision: str) -> list[float]:
    """Return the mean size of a utility, and then each rule's gain on all queries when it is fitted to half.

    A fitted rule does about as much better than the best one on its own half as it does worse on the other.
    """
    utility, known, scale = prepared(tensor, DocumentFeatures.of(tensor), decision)
    value = DECISIONS[decision]
    halves = np.arange(len(tensor.queries)) * 2 // len(tensor.queries)
    bases = list(BASES.values())[: None if tensor.features is None else 1]  # as in the studies that are simulated
    all_queries = np.ones(len(tensor.queries), dtype=bool)
    fitted = [make(utility, known, halves).predict(blocks=1, asked=all_queries, shrink=True) for make in bases]
    gains = [np.mean(value(each.specific, utility) - value(each.pooled, utility)) for each in fitted]
    return [scale * float(each) for each in (np.nanmean(np.abs(utility)), *gains)]


def stability_for(trials: ReaderTrials, wanted: float) -> tuple[float, Simulated]:
    """Return the stability at which the true gain is the `wanted` one, and that gain with its Monte Carlo error."""

    @cache
    def gain_at(root: float) -> Simulated:
        return true_gain(trials, root**2)  # a gain is nearly linear in the root of the stability

    rule = f"{trials.goal.decision} rule for each of these {trials.readers} readers"
    if gain_at(1.0).value == 0:
        raise InputError(
            f"No {rule} gains anything over one rule for all, even where their differences are fully stable. Plan for "
            "the other decision with --detect, or for other readers with --preset or --pilot."
        )
    if wanted > gain_at(1.0).value:
        raise InputError(
            f"No {rule} can gain {wanted:.3g} a document. The most is about {gain_at(1.0).value:.2g}. Ask for less: "
            "the gain is a mean over all documents, in the scores' own units."
        )
    if wanted <= gain_at(0.0).value:
        raise InputError(
            f"A {rule} already gains about {gain_at(0.0).value:.2g} a document from their other differences, so the "
            f"plan cannot be for {wanted:.3g}. Ask for more, or plan for your own readers with --pilot."
        )

    def excess(root: float) -> float:
        gain = gain_at(root)
        return 0.0 if abs(gain.value - wanted) <= min(gain.se, wanted / 10) / 4 else gain.value - wanted

    root = float(scipy.optimize.brentq(excess, 0.0, 1.0, xtol=1e-3))
    return root**2, gain_at(root)
