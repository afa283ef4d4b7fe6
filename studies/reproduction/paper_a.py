"""The claims of arXiv 2608.10441 (Ying Yuan), in our words, with the figures that it prints."""

from collections.abc import Callable
from functools import partial
from operator import add, itemgetter, sub, truediv
from operator import methodcaller as call

import pandas as pd

from ...analyses.effects.floors import floor, floor_constant
from ...analyses.routing.paper import FLOOR_CONSTANT
from ...core.arrays import Bools
from ...sim.rewards.world import RewardWorld
from ..recommend.experiments import NEITHER, RUNGS, TOP_RUNG
from . import simulations as sim
from .claims import Claim, Exhibit, Needs, arithmetic, on, simulation
from .measured import Measured
from .recommender_runs import PAPER_WINDOWS, distinctiveness_gap, history
from .rules import NEGATIVE, POSITIVE, UNDETECTED, Between, Rule, near, near_share

NAMES = {"mind": "MIND", "amazon": "Amazon", "rees46": "REES46"}
_SNR = {"mind": "0.048", "amazon": "0.014", "rees46": "0.138"}
#: The strength from which the paper's positive control recovers a signal, and its real data's.
_CLUSTER_SNR = {"mind": ("0.20", "0.075"), "amazon": ("0.35", "0.056")}
#: Table 6: the most events in a sparse window, the fewest categories in a multi-intent one, and Amazon's slate.
_SPARSE, _MULTI_INTENT, _SLATE = 5, {"mind": 8, "amazon": 2}, 20

mind, amazon, rees46 = map(on, NAMES)
mind_data, amazon_data, rees46_data = (on(name, needs=Needs.DATA) for name in NAMES)
mind_large, amazon_large, rees46_large = (on(name, needs=Needs.LARGE_MODELS) for name in NAMES)
purchases = on("rees46", doubt=call("few_purchases"))
undefined = on("what the paper leaves undefined")
_ON_REWARDS = {"mind": mind, "amazon": amazon, "rees46": purchases}


def _rows_needed(snr: float) -> float:
    return (FLOOR_CONSTANT / snr) ** 2


def _below_floor(*snrs: float) -> float:
    return sum(snr < floor(n) for snr, n in zip(snrs, PAPER_WINDOWS.values(), strict=True))


def _sparse(windows: pd.DataFrame) -> Bools:
    return history(windows) <= _SPARSE


def _multi_intent(dataset: str, windows: pd.DataFrame) -> Bools:
    return windows["categories"].to_numpy() >= _MULTI_INTENT[dataset]


def amazon_slates(
    id: str, where: str, statement: str, published: str, rule: Rule, measure: Callable[..., Measured | None]
) -> Claim:
    """NDCG falls as a slate grows, so a run with other slates than the paper's cannot answer."""
    return amazon_data(
        id, where, statement, published, rule, lambda run: measure(run) if run.has_slates_of(_SLATE) else None
    )


# The rows of the ledger read best as rows.
# fmt: off
_FLOOR = (
    arithmetic("a-floor-constant", "Proposition 1", "The floor's constant at 5% and 80% power", "2.8",
               floor_constant, 0.05, 0.8),
    arithmetic("a-floor-mind", "Section 8", "The floor at N = 1,263", "0.079", floor, 1263),
    arithmetic("a-floor-rees46", "Section 8", "The floor at N = 498", "0.126", floor, 498),
    arithmetic("a-floor-amazon", "Table 3", "The floor at N = 650, with the constant 2.8", "0.1098",
               lambda n: FLOOR_CONSTANT / n**0.5, 650),
    arithmetic("a-n-min-mind", "Figure 1", "Rows that MIND needs, with the constant 2.8", "3403",
               _rows_needed, "0.048"),
    arithmetic("a-n-min-amazon", "Figure 1", "Rows that Amazon needs", "4.0e4", _rows_needed, "0.014"),
    arithmetic("a-n-min-rees46", "Table 3", "Rows that REES46 needs", "412", _rows_needed, "0.138"),
    arithmetic("a-short-mind", "Figure 1", "MIND needs this many times its rows", "2.7",
               lambda snr: _rows_needed(snr) / 1263, "0.048"),
    arithmetic("a-short-amazon", "Figure 1", "Amazon needs this many times its rows", "62",
               lambda snr: _rows_needed(snr) / 650, "0.014"),
    arithmetic("a-below-mind", "Section 8", "MIND's floor over its SNR", "1.6", lambda snr: floor(1263) / snr, "0.048"),
    arithmetic("a-below-amazon", "Section 8", "Amazon's floor over its SNR", "7.9",
               lambda snr: floor(650) / snr, "0.014"),
    arithmetic("a-above-rees46", "Table 3", "REES46's floor over its SNR", "0.91",
               lambda snr: floor(498) / snr, "0.138"),
    arithmetic("a-below-all", "Abstract", "Datasets below the floor (section 8 itself puts REES46 above it)", "3",
               _below_floor, *_SNR.values()),
    arithmetic("a-two-routes", "Section 8", "The learnability threshold over the closed-form floor", "1.3",
               lambda threshold: threshold / floor(1263), "0.10"),
    arithmetic("a-order-of-magnitude", "Section 6", "MIND's recovery threshold is an order of magnitude above its data",
               "1e1", truediv, "0.20", "0.075"),
    arithmetic("a-distinctiveness-ratio", "Section 4", "MIND's distinctiveness over REES46's", "2",
               truediv, "0.204", "0.104"),
    arithmetic("a-ece-cut", "Section 4", "The share of ECE that isotonic regression removes", "0.78",
               lambda raw, mapped: 1 - mapped / raw, "0.142", "0.031"),
    arithmetic("a-residual-kept", "Section 5.2, B3", "The residual's gain over SHE's", "1.01",
               truediv, "0.0115", "0.0114"),
    arithmetic("a-gate-calls-saved", "Appendix L", "Calls saved by a gate that calls on 86.4%", "0.14",
               partial(sub, 1), "0.864"),
    arithmetic("a-gate-bound", "Appendix L, table 1",
               "The gate's share of MIND. Ours is the most that the sparse and multi-intent shares allow", "0.864",
               add, "0.140", "0.457"),
    arithmetic("a-interaction", "Table 2", "SHE's lift over mean-pool less its lift over the GRU", "-0.0005",
               sub, "0.0109", "0.0114"),
    arithmetic("a-sparse-count", "Tables 1 and 6", "The share that 222 sparse windows are of Amazon's", "0.342",
               truediv, 222, 650),
    arithmetic("a-minutes-amazon", "Table 8", "Minutes to generate 650 windows, at 26.3 s each", "284.8",
               lambda seconds: 650 * seconds / 60, "26.3"),
    arithmetic("a-seconds-amazon", "Table 8", "Seconds for an Amazon window. Ours is the sum of its two mean calls",
               "26.3", add, "3.0", "8.6"),
)

_RATES = (
    simulation("a-sim-power", "Proposition 1", "Power at the floor, with MIND's size and NDCG noise", "0.8",
               Between(0.77, 0.83), sim.power_at_the_floor),
    simulation("a-sim-necessary", "Abstract, section 8",
               "No routing can be detected below the mean floor. Ours is how often ridge is, at SNR 0 and "
               "heterogeneity 0.2", "chance alone", Between(high=0.15),
               lambda effort: sim.rejections("sequential", sim.like("mind", snr=0, heterogeneity=0.2, shape="linear"),
                                             effort)),
    simulation("a-sim-bootstrap", "Section 2",
               "The out-of-fold bootstrap interval, as we read it, is a 95% one. Ours is how often ridge's leaves zero "
               "with nothing to learn. Nearly all such misses are below zero, so few would pass for a gain",
               "0.05", Between(high=0.1), lambda effort: sim.rejections("paper-gain", sim.like("mind"), effort)),
    simulation("a-sim-check", "Appendix H",
               "The heterogeneity check would see a learnable pattern. Ours is its power at heterogeneity 0.2",
               "it would", Between(low=0.8),
               lambda effort: sim.rejections("paper-heterogeneity", sim.like("mind", heterogeneity=0.2, shape="linear"),
                                             effort)),
    *(
        simulation(f"a-sim-control-{name}", "Appendix G",
                   f"The positive control recovers a cluster-SNR of {strength} at {NAMES[name]}'s size. Ours is "
                   "how often", "recovered", Between(low=0.5), partial(sim.recovery, name, float(strength)))
        for name, (strength, _) in _CLUSTER_SNR.items()
    ),
    simulation("a-sim-threshold", "Section 8",
               "Routing is learnable from about this strength. Ours is where ridge is detected 80% of the time", "0.10",
               Between(0.1 / 1.3, 0.1 * 1.3), sim.learnable_from),
    simulation("a-sim-placebo", "Section 6", "With pure Gaussian noise, the placebo's gain over the oracle's", "1.00",
               Between(low=0.95), partial(sim.placebo_share, RewardWorld(n=1263))),
    simulation("a-sim-placebo-proof", "Abstract, section 6",
               "A matching placebo shows that the oracle's gain is noise. Ours is the match when 99% of the effect is "
               "predictable", "no match", Between(high=0.9),
               partial(sim.placebo_share, RewardWorld(n=1263, heterogeneity=10))),
)

_DATA = (
    mind_data("a-history-mind", "Section 2", "MIND's median history", "20", near(20), call("median_history")),
    amazon_data("a-history-amazon", "Section 2", "Amazon's median history", "5", near(5), call("median_history")),
    rees46_data("a-single-category", "Section 2", "REES46 windows with one category", "0.879", near_share(0.879),
                call("mean", lambda windows: windows["categories"] == 1)),
    mind_data("a-mean-history", "Table 6", "MIND's mean history", "23.6", near(23.6), call("mean", history)),
    on("rees46", needs=Needs.DATA, doubt=lambda run: "Our windows have one length, which the config sets.")(
        "a-history-rees46", "Table 6", "REES46's median history", "9", near(9), call("median_history")),
    *(
        on(name, needs=Needs.DATA)(
            f"a-{part}-{name}", "Table 1", f"{NAMES[name]} windows that are {part}, by the rule of table 6", share,
            near_share(float(share)), call("mean", rule))
        for name, shares in {"mind": ("0.140", "0.457"), "amazon": ("0.342", "0.646")}.items()
        for part, share, rule in zip(("sparse", "multi-intent"), shares, (_sparse, partial(_multi_intent, name)),
                                     strict=True)
    ),
    mind_data("a-gate-share", "Appendix L", "MIND windows that are sparse or multi-intent, by the rules of table 6",
              "0.864", near_share(0.864),
              call("mean", lambda windows: _sparse(windows) | _multi_intent("mind", windows))),
    *(
        claim(f"a-ndcg-{name}", where, f"NDCG@10 of {what}", published,
              Between(0.8 * float(published), 1.25 * float(published), size=True),
              call("mean", itemgetter(arm)))
        for claim, name, where, what, arm, published in (
            (mind_data, "mind-pool", "Section 5.2", "mean-pool on MIND", "base", "0.3701"),
            (mind_data, "mind-gru", "Section 5.2", "the GRU on MIND", "GRU", "0.3992"),
            (mind_data, "mind-sasrec", "Section 5.2, B5", "SASRec on MIND", "SASRec", "0.3713"),
            (amazon_slates, "amazon-pool", "Appendix E", "mean-pool on Amazon's slates of 20", "base", "0.4777"),
            (amazon_slates, "amazon-gru", "Appendix E", "the GRU on Amazon's slates of 20", "GRU", "0.4104"),
        )
    ),
)

_QUALITY = (
    mind("a-faithful-mind", "Section 4, figure 5", "MIND's hypotheses are nearer the events that they cite", "0.0705",
         POSITIVE, call("judged", "faithfulness")),
    rees46("a-faithful-rees46", "Section 4", "REES46's hypotheses are hardly nearer what they cite", "0",
           Between(-0.0705 / 3, 0.0705 / 3), call("judged", "faithfulness")),
    mind_large("a-distinct-mind", "Section 4", "MIND's distinctiveness", "0.204", near(0.204),
               call("judged", "distinctiveness")),
    rees46_large("a-distinct-rees46", "Section 4", "REES46's distinctiveness", "0.104", near(0.104),
                 call("judged", "distinctiveness")),
    on("mind", "rees46")("a-distinct-gap", "Section 4", "MIND's hypotheses are more distinct than REES46's", "0.100",
                         POSITIVE, distinctiveness_gap),
    rees46_large("a-ece-raw", "Section 4, figure 6", "ECE of REES46's raw confidence", "0.142", near(0.142),
                 call("calibration", lambda quality: quality.raw.ece)),
    rees46_large("a-brier-raw", "Section 4", "Brier score of REES46's raw confidence", "0.166", near(0.166),
                 call("calibration", lambda quality: quality.raw.brier)),
    on("rees46", doubt=call("one_confidence"))(
        "a-ece-falls", "Section 4, figure 6", "Isotonic regression lowers the ECE, as it does for a useless confidence",
        "0.111", POSITIVE, call("calibration", lambda quality: quality.raw.ece - quality.isotonic.ece)),
    mind_large("a-valid", "Table 6", "MIND windows with valid replies under both schemes (1,549 of 1,557)", "0.995",
               Between(low=0.98, size=True), call("valid_replies")),
)

_LADDER = (
    *(
        mind(f"a-ladder-{rung[:2].lower()}", "Section 5.1, figure 7", f"SHE's lift over {rung}", published, POSITIVE,
             call("lift", "ladder", rung))
        for rung, published in zip(RUNGS.values(), ("0.0161", "0.0146", "0.0100"), strict=True)
    ),
    mind("a-ladder-l3", "Section 5.1, figure 7", f"SHE's lift over {TOP_RUNG}, not significant in the paper", "0.0094",
         POSITIVE, call("lift", "ladder", TOP_RUNG)),
    mind("a-ladder-gradient", "Section 5.1", "The lift over L0 is larger than over L3", "0.0067", POSITIVE,
         call("lift_between", "L0", "base")),
    mind("a-ladder-sparse", "Section 5.1", "Over L0, sparse windows gain more than the average", "about 3 times",
         POSITIVE, call("sparse_excess")),
    mind("a-noise-lift", "Appendix D", "The lift over a base with noise of 4", "0.0775", POSITIVE,
         call("lift", "degradation", "4")),
    mind("a-noise-rise", "Appendix D", "The lift is larger with noise of 4 than with none", "0.0681", POSITIVE,
         call("lift_between", "noise 4", "base")),
)

_ORDER = (
    mind_data("a-gru-mind", "Section 5.2, table 2", "On MIND the GRU beats mean-pool", "0.0291", POSITIVE,
              call("lift", "order", "GRU over mean-pool")),
    amazon_slates("a-gru-amazon", "Appendix E", "On Amazon's slates of 20 the GRU loses to mean-pool", "-0.0673",
                  NEGATIVE, call("lift", "order", "GRU over mean-pool")),
    mind("a-over-pool", "Table 2", "SHE's lift over mean-pool on MIND, not significant in the paper", "0.0109",
         POSITIVE, call("lift", "order", "SHE over mean-pool")),
    mind("a-over-gru", "Section 5.2, table 2", "SHE's lift over the GRU on MIND", "0.0114", POSITIVE,
         call("lift", "order", "SHE over GRU")),
    amazon("a-over-gru-amazon", "Appendix E", "SHE's lift over the GRU on Amazon", "significant", POSITIVE,
           call("lift", "order", "SHE over GRU")),
    mind("a-gap", "Section 5.2, table 2", "No redundancy gap is detected overall", "-0.0005", UNDETECTED,
         call("lift", "order", "Redundancy gap")),
    *(
        mind(f"a-gap-{part}", "Section 5.2, figure 8", f"The redundancy gap in {part} windows", published, rule,
             call("lift", "order", "Redundancy gap", part))
        for part, published, rule in (
            ("sparse", "0.033", POSITIVE), ("long", "-0.006", NEGATIVE), ("multi-intent", "-0.005", NEGATIVE)
        )
    ),
    undefined("a-gap-short", "Section 5.2, figure 8", "The redundancy gap in a slice of short histories", "0.022",
              POSITIVE, lambda run: None),
    mind_data("a-gru-seeds", "Section 5.2, B1", "The GRU beats mean-pool for every seed. This is the weakest",
              "it does", POSITIVE, call("weakest_gru")),
    mind("a-seeds", "Section 5.2, B1", "The lift over the GRU holds for every seed. This is the weakest", "0.011",
         POSITIVE, call("weakest_seed")),
    mind("a-residual", "Section 5.2, B3", "The lift from what the GRU leaves of SHE", "0.0115", POSITIVE,
         call("lift", "b3", "Its residual")),
    mind_large("a-explained", "Section 5.2, B4", "The most of SHE that the GRU explains in any slice", "0.010",
               Between(high=0.02, size=True), call("explained")),
    mind("a-over-sasrec", "Section 5.2, B5", "SHE's lift over SASRec", "0.0179", POSITIVE,
         call("lift", "b5", "SHE over SASRec")),
)

_LIFT = call("lift", "schemes", "B over the base")
_MEANS = (
    amazon("a-lift-amazon", "Section 7, table 5", "No lift is detected on Amazon", "0.0012", UNDETECTED, _LIFT),
    purchases("a-lift-rees46", "Section 7, table 5", "SHE hurts on REES46, by our own reward", "-0.0158", NEGATIVE,
              _LIFT),
    purchases("a-auc-rees46", "Section 7", "SHE lowers REES46's AUC, from 0.840 to 0.833", "-0.007", NEGATIVE,
              call("auc_change")),
    *(
        mind(f"a-regime-{name}", "Section 6", f"MIND's lift in {part} windows", published, rule,
             call("lift", "schemes", "B over the base", part))
        for name, part, published, rule in (
            ("sparse", "sparse", "0.0109", POSITIVE),
            ("multi-intent", "multi-intent", "0.0112", POSITIVE),
            ("neither", NEITHER, "-0.001", UNDETECTED),
        )
    ),
    mind("a-gate-vs-never", "Appendix L", "The gate's gain over never calling, not significant in the paper", "0.0096",
         POSITIVE, call("gate", "vs_never")),
    mind("a-gate-vs-always", "Appendix L", "The gate loses next to nothing to always calling", "0.0001",
         Between(low=-0.005),
         call("gate", "vs_always")),
)


_SNRS = (
    *(
        claim(f"a-snr-{name}", "Table 3, figure 10", f"{NAMES[name]}'s SNR is under the paper's floor", _SNR[name],
              Between(-floor(PAPER_WINDOWS[name]), floor(PAPER_WINDOWS[name]), size=True), call("snr"))
        for claim, name in ((mind_large, "mind"), (amazon_large, "amazon"))
    ),
    on("rees46", needs=Needs.LARGE_MODELS, doubt=call("few_purchases"))(
        "a-snr-rees46", "Table 3, figure 10", "REES46's SNR is past the paper's floor, and negative", "-0.138",
        Between(high=-floor(498), size=True), call("snr")),
    *(
        claim(f"a-cluster-snr-{name}", "Section 6, appendix G",
              f"{NAMES[name]}'s cluster-SNR is under the {strength} that the control recovers", real,
              Between(high=float(strength), size=True), call("cluster_snr"))
        for claim, (name, (strength, real)) in zip((mind_large, amazon_large), _CLUSTER_SNR.items(), strict=True)
    ),
    *(
        on(name)(f"a-check-{part}-{name}", "Appendix H", f"{NAMES[name]}'s out-of-fold {word} is inside its null band",
                 published, UNDETECTED, call("heterogeneity", part))
        for name, figures in {"mind": ("-0.012", "-0.010"), "amazon": ("0.001", "-0.005")}.items()
        for part, word, published in zip(("correlation", "r2"), ("correlation", "R squared"), figures, strict=True)
    ),
)

_ROUTING = (
    *(
        _ON_REWARDS[name](
            f"a-routing-{name}", "Sections 6 and 7, figure 9",
            f"No deployable policy is detected to beat random on {title}. This is the leading one's gain", "none",
            UNDETECTED, call("best_policy"))
        for name, title in NAMES.items()
    ),
    mind_large("a-oracle", "Section 6", "The in-sample oracle's gain on MIND, here at a 20% budget", "0.0518",
               near(0.0518), call("oracle")),
    *(
        undefined(f"a-mde-{name}", "Table 5", f"The least gain detectable on {NAMES[name]}, at a budget not given",
                  gain, near(float(gain)), lambda run: None)
        for name, gain in {"mind": "0.0124", "amazon": "0.0075"}.items()
    ),
)

_PLACEBOS = (
    *(
        _ON_REWARDS[name](
            f"a-placebo-{name}", "Sections 6 and 7", f"The placebo's gain over the oracle's on {title}", "1.00",
            Between(low=0.95), call("placebo_share"))
        for name, title in NAMES.items()
    ),
    *(
        undefined(f"a-noise-share-{name}", "Table 5",
                  f"The placebo's share on {NAMES[name]} in the summary table, which does not say of which oracle",
                  share, near(float(share)), lambda run: None)
        for name, share in {"mind": "0.62", "amazon": "2.42"}.items()
    ),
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
