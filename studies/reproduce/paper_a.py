"""The claims of arXiv 2608.10441 (Ying Yuan), in our words, with the figures that it prints.

SHE is the paper's costly call: hypotheses about a user, written by a language model.
"""

from functools import partial
from operator import add, attrgetter, sub, truediv

import numpy as np
import pandas as pd

from ...analyses.effects.floors import floor, floor_constant
from ...analyses.routing.paper import FLOOR_CONSTANT
from ...analyses.she.quality import HypothesisQuality
from ...core.arrays import Bools
from ..papers.recommenders.experiments import NEITHER, RUNGS, TOP_RUNG
from ..worlds.rewards import RewardWorld
from . import simulations
from .claims import Exhibit, Measure, Requirements, arithmetic, on, simulation, unanswerable
from .recommender_runs import PAPER_WINDOWS, RecommenderRun, distinctiveness_gap, history_lengths
from .rules import NEGATIVE, POSITIVE, UNDETECTED, Between, near, near_share

#: Table 6: the most events in a sparse window, the fewest categories in a multi-intent one, and Amazon's slate.
_SPARSE_EVENTS = 5
_MULTI_INTENT_CATEGORIES = {"mind": 8, "amazon": 2}
_AMAZON_SLATE = 20
_L0, _L1, _L2 = RUNGS.values()
_NO_BUDGET = "The figure depends on the budget, which the paper does not give."
_NO_ORACLE = "The paper does not say which oracle this is a share of."


def _on_papers_slates(measure: Measure) -> Measure:
    """NDCG falls as a slate grows, so a run with other slates than the paper's cannot answer."""
    return lambda run: measure(run) if run.has_slates_of(_AMAZON_SLATE) else None


# Makers of claims that any models can answer.
mind = on("mind")
amazon = on("amazon")
rees46 = on("rees46")
mind_and_rees46 = on("mind", "rees46")
purchases = on("rees46", doubt=RecommenderRun.doubt_about_purchases)
confidences = on("rees46", doubt=RecommenderRun.doubt_about_confidence)

# Makers of claims about the data alone.
mind_data = on("mind", needs=Requirements.DATA)
amazon_data = on("amazon", needs=Requirements.DATA)
amazon_slates = on("amazon", needs=Requirements.DATA, wrap=_on_papers_slates)
rees46_data = on("rees46", needs=Requirements.DATA)
rees46_lengths = on(
    "rees46", needs=Requirements.DATA, doubt=lambda run: "Our windows have one length, which the config sets."
)

# Makers of claims about sizes that belong to the paper's models.
mind_large = on("mind", needs=Requirements.LARGE_MODELS)
amazon_large = on("amazon", needs=Requirements.LARGE_MODELS)
rees46_large = on("rees46", needs=Requirements.LARGE_MODELS)
purchases_large = on("rees46", needs=Requirements.LARGE_MODELS, doubt=RecommenderRun.doubt_about_purchases)


def _rows_needed(snr: float) -> float:
    return (FLOOR_CONSTANT / snr) ** 2


def _below_floor(*snrs: float) -> float:
    """Return how many datasets are below their floor, given the SNRs of MIND, Amazon and REES46."""
    return len([snr for snr, n in zip(snrs, PAPER_WINDOWS.values(), strict=True) if snr < floor(n)])


def _under_floor(dataset: str) -> Between:
    """Return the rule that an SNR of either sign is under the floor at the paper's size."""
    limit = floor(PAPER_WINDOWS[dataset])
    return Between(-limit, limit, about_size=True)


def _near_ndcg(ndcg: float) -> Between:
    """Return the rule that an NDCG is within a factor of 1.25."""
    return Between(0.8 * ndcg, 1.25 * ndcg, about_size=True)


def _sparse(windows: pd.DataFrame) -> Bools:
    return history_lengths(windows) <= _SPARSE_EVENTS


def _multi_intent(dataset: str, windows: pd.DataFrame) -> Bools:
    return windows["categories"].to_numpy() >= _MULTI_INTENT_CATEGORIES[dataset]


def _gated_on_mind(windows: pd.DataFrame) -> Bools:
    return _sparse(windows) | _multi_intent("mind", windows)


def _single_category(windows: pd.DataFrame) -> Bools:
    return np.asarray(windows["categories"] == 1)


def _ece_removed(quality: HypothesisQuality) -> float:
    return quality.raw.ece - quality.isotonic.ece


# Each claim gives its id, its place in the paper and its statement, and then how it is checked.
# fmt: off
_FLOOR = (
    arithmetic("a-floor-constant", "Proposition 1", "The floor's constant at 5% and 80% power",
        published="2.8", formula=floor_constant, inputs=[0.05, 0.8]),
    arithmetic("a-floor-mind", "Section 8", "The floor at N = 1,263",
        published="0.079", formula=floor, inputs=[1263]),
    arithmetic("a-floor-rees46", "Section 8", "The floor at N = 498",
        published="0.126", formula=floor, inputs=[498]),
    arithmetic("a-floor-amazon", "Table 3", "The floor at N = 650, with the constant 2.8",
        published="0.1098", formula=lambda n: FLOOR_CONSTANT / n**0.5, inputs=[650]),
    arithmetic("a-n-min-mind", "Figure 1", "Rows that MIND needs, with the constant 2.8",
        published="3403", formula=_rows_needed, inputs=["0.048"]),
    arithmetic("a-n-min-amazon", "Figure 1", "Rows that Amazon needs",
        published="4.0e4", formula=_rows_needed, inputs=["0.014"]),
    arithmetic("a-n-min-rees46", "Table 3", "Rows that REES46 needs",
        published="412", formula=_rows_needed, inputs=["0.138"]),
    arithmetic("a-short-mind", "Figure 1", "MIND needs this many times its rows",
        published="2.7", formula=lambda snr: _rows_needed(snr) / 1263, inputs=["0.048"]),
    arithmetic("a-short-amazon", "Figure 1", "Amazon needs this many times its rows",
        published="62", formula=lambda snr: _rows_needed(snr) / 650, inputs=["0.014"]),
    arithmetic("a-below-mind", "Section 8", "MIND's floor over its SNR",
        published="1.6", formula=lambda snr: floor(1263) / snr, inputs=["0.048"]),
    arithmetic("a-below-amazon", "Section 8", "Amazon's floor over its SNR",
        published="7.9", formula=lambda snr: floor(650) / snr, inputs=["0.014"]),
    arithmetic("a-above-rees46", "Table 3", "REES46's floor over its SNR",
        published="0.91", formula=lambda snr: floor(498) / snr, inputs=["0.138"]),
    arithmetic("a-below-all", "Abstract", "Datasets below the floor (section 8 itself puts REES46 above it)",
        published="3", formula=_below_floor, inputs=["0.048", "0.014", "0.138"]),
    arithmetic("a-two-routes", "Section 8", "The learnability threshold over the closed-form floor",
        published="1.3", formula=lambda threshold: threshold / floor(1263), inputs=["0.10"]),
    arithmetic("a-order-of-magnitude", "Section 6", "MIND's recovery threshold is an order of magnitude above its data",
        published="1e1", formula=truediv, inputs=["0.20", "0.075"]),
    arithmetic("a-distinctiveness-ratio", "Section 4", "MIND's distinctiveness over REES46's",
        published="2", formula=truediv, inputs=["0.204", "0.104"]),
    arithmetic("a-ece-cut", "Section 4", "The share of ECE that isotonic regression removes",
        published="0.78", formula=lambda raw, mapped: 1 - mapped / raw, inputs=["0.142", "0.031"]),
    arithmetic("a-residual-kept", "Section 5.2, B3", "The residual's gain over SHE's",
        published="1.01", formula=truediv, inputs=["0.0115", "0.0114"]),
    arithmetic("a-gate-calls-saved", "Appendix L", "Calls saved by a gate that calls on 86.4%",
        published="0.14", formula=partial(sub, 1), inputs=["0.864"]),
    arithmetic("a-gate-bound", "Appendix L, table 1",
        "The gate's share of MIND. Ours is the most that the sparse and multi-intent shares allow",
        published="0.864", formula=add, inputs=["0.140", "0.457"]),
    arithmetic("a-interaction", "Table 2", "SHE's lift over mean-pool less its lift over the GRU",
        published="-0.0005", formula=sub, inputs=["0.0109", "0.0114"]),
    arithmetic("a-sparse-count", "Tables 1 and 6", "The share that 222 sparse windows are of Amazon's",
        published="0.342", formula=truediv, inputs=[222, 650]),
    arithmetic("a-minutes-amazon", "Table 8", "Minutes to generate 650 windows, at 26.3 s each",
        published="284.8", formula=lambda seconds: 650 * seconds / 60, inputs=["26.3"]),
    arithmetic("a-seconds-amazon", "Table 8", "Seconds for an Amazon window. Ours is the sum of its two mean calls",
        published="26.3", formula=add, inputs=["3.0", "8.6"]),
)

_RATES = (
    simulation("a-sim-power", "Proposition 1", "Power at the floor, with MIND's size and NDCG noise",
        published="0.8", rule=Between(0.77, 0.83), measure=simulations.power_at_the_floor),
    simulation("a-sim-necessary", "Abstract, section 8",
        "No routing can be detected below the mean floor. Ours is how often ridge is, at SNR 0 and heterogeneity 0.2",
        published="chance alone", rule=Between(high=0.15),
        measure=partial(simulations.rejections, "sequential",
                        simulations.like("mind", snr=0, heterogeneity=0.2, shape="linear"))),
    simulation("a-sim-bootstrap", "Section 2",
        "The out-of-fold bootstrap interval, as we read it, is a 95% one. Ours is how often ridge's leaves zero with "
        "nothing to learn. Nearly all such misses are below zero, so few would pass for a gain",
        published="0.05", rule=Between(high=0.1),
        measure=partial(simulations.rejections, "paper-gain", simulations.like("mind"))),
    simulation("a-sim-check", "Appendix H",
        "The heterogeneity check would see a learnable pattern. Ours is its power at heterogeneity 0.2",
        published="it would", rule=Between(low=0.8),
        measure=partial(simulations.rejections, "paper-heterogeneity",
                        simulations.like("mind", heterogeneity=0.2, shape="linear"))),
    simulation("a-sim-control-mind", "Appendix G",
        "The positive control recovers a cluster-SNR of 0.20 at MIND's size. Ours is how often",
        published="recovered", rule=Between(low=0.5), measure=partial(simulations.recovery, "mind", 0.2)),
    simulation("a-sim-control-amazon", "Appendix G",
        "The positive control recovers a cluster-SNR of 0.35 at Amazon's size. Ours is how often",
        published="recovered", rule=Between(low=0.5), measure=partial(simulations.recovery, "amazon", 0.35)),
    simulation("a-sim-threshold", "Section 8",
        "Routing is learnable from about this strength. Ours is where ridge is detected 80% of the time",
        published="0.10", rule=Between(0.1 / 1.3, 0.1 * 1.3), measure=simulations.learnable_from),
    simulation("a-sim-placebo", "Section 6", "With pure Gaussian noise, the placebo's gain over the oracle's",
        published="1.00", rule=Between(low=0.95), measure=partial(simulations.placebo_share, RewardWorld(n=1263))),
    simulation("a-sim-placebo-proof", "Abstract, section 6",
        "A matching placebo shows that the oracle's gain is noise. Ours is the match when 99% of the effect is "
        "predictable",
        published="no match", rule=Between(high=0.9),
        measure=partial(simulations.placebo_share, RewardWorld(n=1263, heterogeneity=10))),
)

_DATA = (
    mind_data("a-history-mind", "Section 2", "MIND's median history",
        published="20", rule=near(20), measure=lambda run: run.median_history()),
    amazon_data("a-history-amazon", "Section 2", "Amazon's median history",
        published="5", rule=near(5), measure=lambda run: run.median_history()),
    rees46_data("a-single-category", "Section 2", "REES46 windows with one category",
        published="0.879", rule=near_share(0.879), measure=lambda run: run.mean(_single_category)),
    mind_data("a-mean-history", "Table 6", "MIND's mean history",
        published="23.6", rule=near(23.6), measure=lambda run: run.mean(history_lengths)),
    rees46_lengths("a-history-rees46", "Table 6", "REES46's median history",
        published="9", rule=near(9), measure=lambda run: run.median_history(),
        undecidable="The paper does not say where it cuts a session, and the length follows from that."),
    mind_data("a-sparse-mind", "Table 1", "MIND windows that are sparse, by the rule of table 6",
        published="0.140", rule=near_share(0.14), measure=lambda run: run.mean(_sparse)),
    mind_data("a-multi-intent-mind", "Table 1", "MIND windows that are multi-intent, by the rule of table 6",
        published="0.457", rule=near_share(0.457), measure=lambda run: run.mean(partial(_multi_intent, "mind"))),
    amazon_data("a-sparse-amazon", "Table 1", "Amazon windows that are sparse, by the rule of table 6",
        published="0.342", rule=near_share(0.342), measure=lambda run: run.mean(_sparse)),
    amazon_data("a-multi-intent-amazon", "Table 1", "Amazon windows that are multi-intent, by the rule of table 6",
        published="0.646", rule=near_share(0.646), measure=lambda run: run.mean(partial(_multi_intent, "amazon"))),
    mind_data("a-gate-share", "Appendix L", "MIND windows that are sparse or multi-intent, by the rules of table 6",
        published="0.864", rule=near_share(0.864), measure=lambda run: run.mean(_gated_on_mind)),
    mind_data("a-ndcg-mind-pool", "Section 5.2", "NDCG@10 of mean-pool on MIND",
        published="0.3701", rule=_near_ndcg(0.3701), measure=lambda run: run.backbone(None, gru_leads=True)),
    mind_data("a-ndcg-mind-gru", "Section 5.2", "NDCG@10 of the GRU on MIND",
        published="0.3992", rule=_near_ndcg(0.3992), measure=lambda run: run.backbone("GRU", gru_leads=True)),
    mind_data("a-ndcg-mind-sasrec", "Section 5.2, B5", "NDCG@10 of SASRec on MIND",
        published="0.3713", rule=_near_ndcg(0.3713), measure=lambda run: run.backbone("SASRec")),
    amazon_slates("a-ndcg-amazon-pool", "Appendix E", "NDCG@10 of mean-pool on Amazon's slates of 20",
        published="0.4777", rule=_near_ndcg(0.4777), measure=lambda run: run.backbone(None, gru_leads=False)),
    amazon_slates("a-ndcg-amazon-gru", "Appendix E", "NDCG@10 of the GRU on Amazon's slates of 20",
        published="0.4104", rule=_near_ndcg(0.4104), measure=lambda run: run.backbone("GRU", gru_leads=False)),
)

_QUALITY = (
    mind("a-faithful-mind", "Section 4, figure 5", "MIND's hypotheses are nearer the events that they cite",
        published="0.0705", rule=POSITIVE, measure=lambda run: run.faithfulness()),
    rees46("a-faithful-rees46", "Section 4", "REES46's hypotheses are hardly nearer what they cite",
        published="0", rule=Between(-0.0705 / 3, 0.0705 / 3), measure=lambda run: run.faithfulness()),
    mind_large("a-distinct-mind", "Section 4", "MIND's distinctiveness",
        published="0.204", rule=near(0.204), measure=lambda run: run.distinctiveness()),
    rees46_large("a-distinct-rees46", "Section 4", "REES46's distinctiveness",
        published="0.104", rule=near(0.104), measure=lambda run: run.distinctiveness()),
    mind_and_rees46("a-distinct-gap", "Section 4", "MIND's hypotheses are more distinct than REES46's",
        published="0.100", rule=POSITIVE, measure=distinctiveness_gap),
    rees46_large("a-ece-raw", "Section 4, figure 6", "ECE of REES46's raw confidence",
        published="0.142", rule=near(0.142), measure=lambda run: run.calibration(attrgetter("raw.ece"))),
    rees46_large("a-brier-raw", "Section 4", "Brier score of REES46's raw confidence",
        published="0.166", rule=near(0.166), measure=lambda run: run.calibration(attrgetter("raw.brier"))),
    confidences("a-ece-falls", "Section 4, figure 6",
        "Isotonic regression lowers the ECE, as it does for a useless confidence",
        published="0.111", rule=POSITIVE, measure=lambda run: run.calibration(_ece_removed)),
    mind_large("a-valid", "Table 6", "MIND windows with valid replies under both schemes (1,549 of 1,557)",
        published="0.995", rule=Between(low=0.98, about_size=True), measure=lambda run: run.valid_replies()),
)

_LADDER = (
    mind("a-ladder-l0", "Section 5.1, figure 7", f"SHE's lift over {_L0}",
        published="0.0161", rule=POSITIVE, measure=lambda run: run.lift("ladder", _L0)),
    mind("a-ladder-l1", "Section 5.1, figure 7", f"SHE's lift over {_L1}",
        published="0.0146", rule=POSITIVE, measure=lambda run: run.lift("ladder", _L1)),
    mind("a-ladder-l2", "Section 5.1, figure 7", f"SHE's lift over {_L2}",
        published="0.0100", rule=POSITIVE, measure=lambda run: run.lift("ladder", _L2)),
    mind("a-ladder-l3", "Section 5.1, figure 7", f"SHE's lift over {TOP_RUNG}, not significant in the paper",
        published="0.0094", rule=POSITIVE, measure=lambda run: run.lift("ladder", TOP_RUNG)),
    mind("a-ladder-gradient", "Section 5.1", "The lift over L0 is larger than over L3",
        published="0.0067", rule=POSITIVE, measure=lambda run: run.lift_between("L0", "base")),
    mind("a-ladder-sparse", "Section 5.1", "Over L0, sparse windows gain more than the average",
        published="about 3 times", rule=POSITIVE, measure=lambda run: run.sparse_excess()),
    mind("a-noise-lift", "Appendix D", "The lift over a base with noise of 4",
        published="0.0775", rule=POSITIVE, measure=lambda run: run.lift("degradation", "4")),
    mind("a-noise-rise", "Appendix D", "The lift is larger with noise of 4 than with none",
        published="0.0681", rule=POSITIVE, measure=lambda run: run.lift_between("noise 4", "base")),
)

_ORDER = (
    mind_data("a-gru-mind", "Section 5.2, table 2", "On MIND the GRU beats mean-pool",
        published="0.0291", rule=POSITIVE, measure=lambda run: run.lift("order", "GRU over mean-pool")),
    amazon_slates("a-gru-amazon", "Appendix E", "On Amazon's slates of 20 the GRU loses to mean-pool",
        published="-0.0673", rule=NEGATIVE, measure=lambda run: run.lift("order", "GRU over mean-pool")),
    mind("a-over-pool", "Table 2", "SHE's lift over mean-pool on MIND, not significant in the paper",
        published="0.0109", rule=POSITIVE, measure=lambda run: run.lift("order", "SHE over mean-pool")),
    mind("a-over-gru", "Section 5.2, table 2", "SHE's lift over the GRU on MIND",
        published="0.0114", rule=POSITIVE, measure=lambda run: run.lift("order", "SHE over GRU")),
    amazon("a-over-gru-amazon", "Appendix E", "SHE's lift over the GRU on Amazon",
        published="significant", rule=POSITIVE, measure=lambda run: run.lift("order", "SHE over GRU")),
    mind("a-gap", "Section 5.2, table 2", "No redundancy gap is detected overall",
        published="-0.0005", rule=UNDETECTED, measure=lambda run: run.lift("order", "Redundancy gap")),
    mind("a-gap-sparse", "Section 5.2, figure 8", "The redundancy gap in sparse windows",
        published="0.033", rule=POSITIVE, measure=lambda run: run.lift("order", "Redundancy gap", "sparse")),
    mind("a-gap-long", "Section 5.2, figure 8", "The redundancy gap in long windows",
        published="-0.006", rule=NEGATIVE, measure=lambda run: run.lift("order", "Redundancy gap", "long")),
    mind("a-gap-multi-intent", "Section 5.2, figure 8", "The redundancy gap in multi-intent windows",
        published="-0.005", rule=NEGATIVE, measure=lambda run: run.lift("order", "Redundancy gap", "multi-intent")),
    unanswerable("a-gap-short", "Section 5.2, figure 8", "The redundancy gap in a slice of short histories",
        published="0.022", rule=POSITIVE, why="The paper does not say which histories are short."),
    mind_data("a-gru-seeds", "Section 5.2, B1", "The GRU beats mean-pool for every seed. This is the weakest",
        published="it does", rule=POSITIVE, measure=lambda run: run.weakest_gru()),
    mind("a-seeds", "Section 5.2, B1", "The lift over the GRU holds for every seed. This is the weakest",
        published="0.011", rule=POSITIVE, measure=lambda run: run.weakest_seed()),
    mind("a-residual", "Section 5.2, B3", "The lift from what the GRU leaves of SHE",
        published="0.0115", rule=POSITIVE, measure=lambda run: run.lift("b3", "Its residual")),
    mind_large("a-explained", "Section 5.2, B4", "The most of SHE that the GRU explains in any slice",
        published="0.010", rule=Between(high=0.02, about_size=True), measure=lambda run: run.explained(),
        undecidable="A run gives this figure with no interval, and an estimate alone decides nothing."),
    mind("a-over-sasrec", "Section 5.2, B5", "SHE's lift over SASRec",
        published="0.0179", rule=POSITIVE, measure=lambda run: run.lift("b5", "SHE over SASRec")),
)

_MEANS = (
    amazon("a-lift-amazon", "Section 7, table 5", "No lift is detected on Amazon",
        published="0.0012", rule=UNDETECTED, measure=lambda run: run.lift("schemes", "B over the base")),
    purchases("a-lift-rees46", "Section 7, table 5", "SHE hurts on REES46, by our own reward",
        published="-0.0158", rule=NEGATIVE, measure=lambda run: run.lift("schemes", "B over the base")),
    purchases("a-auc-rees46", "Section 7", "SHE lowers REES46's AUC, from 0.840 to 0.833",
        published="-0.007", rule=NEGATIVE, measure=lambda run: run.auc_change()),
    mind("a-regime-sparse", "Section 6", "MIND's lift in sparse windows",
        published="0.0109", rule=POSITIVE, measure=lambda run: run.lift("schemes", "B over the base", "sparse")),
    mind("a-regime-multi-intent", "Section 6", "MIND's lift in multi-intent windows",
        published="0.0112", rule=POSITIVE, measure=lambda run: run.lift("schemes", "B over the base", "multi-intent")),
    mind("a-regime-neither", "Section 6", f"MIND's lift in {NEITHER} windows",
        published="-0.001", rule=UNDETECTED, measure=lambda run: run.lift("schemes", "B over the base", NEITHER)),
    mind("a-gate-vs-never", "Appendix L", "The gate's gain over never calling, not significant in the paper",
        published="0.0096", rule=POSITIVE, measure=lambda run: run.gate_gain("vs_never")),
    mind("a-gate-vs-always", "Appendix L", "The gate loses next to nothing to always calling",
        published="0.0001", rule=Between(low=-0.005), measure=lambda run: run.gate_gain("vs_always")),
)

_SNRS = (
    mind_large("a-snr-mind", "Table 3, figure 10", "MIND's SNR is under the paper's floor",
        published="0.048", rule=_under_floor("mind"), measure=lambda run: run.snr()),
    amazon_large("a-snr-amazon", "Table 3, figure 10", "Amazon's SNR is under the paper's floor",
        published="0.014", rule=_under_floor("amazon"), measure=lambda run: run.snr()),
    purchases_large("a-snr-rees46", "Table 3, figure 10", "REES46's SNR is past the paper's floor, and negative",
        published="-0.138", rule=Between(high=-floor(498), about_size=True), measure=lambda run: run.snr()),
    mind_large("a-cluster-snr-mind", "Section 6, appendix G",
        "MIND's cluster-SNR is under the 0.20 that the control recovers",
        published="0.075", rule=Between(high=0.2, about_size=True), measure=lambda run: run.cluster_snr()),
    amazon_large("a-cluster-snr-amazon", "Section 6, appendix G",
        "Amazon's cluster-SNR is under the 0.35 that the control recovers",
        published="0.056", rule=Between(high=0.35, about_size=True), measure=lambda run: run.cluster_snr()),
    mind("a-check-correlation-mind", "Appendix H", "MIND's out-of-fold correlation is inside its null band",
        published="-0.012", rule=UNDETECTED, measure=lambda run: run.heterogeneity_check("correlation")),
    mind("a-check-r2-mind", "Appendix H", "MIND's out-of-fold R squared is inside its null band",
        published="-0.010", rule=UNDETECTED, measure=lambda run: run.heterogeneity_check("r2")),
    amazon("a-check-correlation-amazon", "Appendix H", "Amazon's out-of-fold correlation is inside its null band",
        published="0.001", rule=UNDETECTED, measure=lambda run: run.heterogeneity_check("correlation")),
    amazon("a-check-r2-amazon", "Appendix H", "Amazon's out-of-fold R squared is inside its null band",
        published="-0.005", rule=UNDETECTED, measure=lambda run: run.heterogeneity_check("r2")),
)

_ROUTING = (
    mind("a-routing-mind", "Sections 6 and 7, figure 9",
        "No deployable policy is detected to beat random on MIND. This is the leading one's gain",
        published="none", rule=UNDETECTED, measure=lambda run: run.best_policy()),
    amazon("a-routing-amazon", "Sections 6 and 7, figure 9",
        "No deployable policy is detected to beat random on Amazon. This is the leading one's gain",
        published="none", rule=UNDETECTED, measure=lambda run: run.best_policy()),
    purchases("a-routing-rees46", "Sections 6 and 7, figure 9",
        "No deployable policy is detected to beat random on REES46. This is the leading one's gain",
        published="none", rule=UNDETECTED, measure=lambda run: run.best_policy()),
    mind_large("a-oracle", "Section 6", "The in-sample oracle's gain on MIND, here at a 20% budget",
        published="0.0518", rule=near(0.0518), measure=lambda run: run.oracle()),
    unanswerable("a-mde-mind", "Table 5", "The least gain detectable on MIND, at a budget not given",
        published="0.0124", rule=near(0.0124), why=_NO_BUDGET),
    unanswerable("a-mde-amazon", "Table 5", "The least gain detectable on Amazon, at a budget not given",
        published="0.0075", rule=near(0.0075), why=_NO_BUDGET),
)

_PLACEBOS = (
    mind("a-placebo-mind", "Sections 6 and 7", "The placebo's gain over the oracle's on MIND",
        published="1.00", rule=Between(low=0.95), measure=lambda run: run.placebo_share()),
    amazon("a-placebo-amazon", "Sections 6 and 7", "The placebo's gain over the oracle's on Amazon",
        published="1.00", rule=Between(low=0.95), measure=lambda run: run.placebo_share()),
    purchases("a-placebo-rees46", "Sections 6 and 7", "The placebo's gain over the oracle's on REES46",
        published="1.00", rule=Between(low=0.95), measure=lambda run: run.placebo_share()),
    unanswerable("a-noise-share-mind", "Table 5",
        "The placebo's share on MIND in the summary table, which does not say of which oracle",
        published="0.62", rule=near(0.62), why=_NO_ORACLE),
    unanswerable("a-noise-share-amazon", "Table 5",
        "The placebo's share on Amazon in the summary table, which does not say of which oracle",
        published="2.42", rule=near(2.42), why=_NO_ORACLE),
)
# fmt: on

EXHIBITS = (
    Exhibit("The floor, and other arithmetic", "", _FLOOR),
    Exhibit("The procedures, on worlds with known truth", "rate, share or strength", _RATES),
    Exhibit("The datasets and backbones", "", _DATA),
    Exhibit("The quality of the hypotheses", "cosine, error or share", _QUALITY),
    Exhibit("The baseline ladder and the noise sweep", "difference in NDCG@10", _LADDER),
    Exhibit("Ordered against unordered", "difference in NDCG@10, or R squared", _ORDER),
    Exhibit("Mean lifts, regimes and the gate", "difference in reward", _MEANS),
    Exhibit("Placement against the floors", "SNR, correlation or R squared", _SNRS),
    Exhibit("Learning when to call", "gain over random", _ROUTING),
    Exhibit("The placebo on real rewards", "share of the oracle's gain", _PLACEBOS),
)
