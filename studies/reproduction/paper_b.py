"""The claims of arXiv 2608.17781 (Shi Zhou), in our words, with the figures that it prints."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import comb
from operator import methodcaller as call
from operator import mul, sub, truediv
from typing import Any

from scipy import stats

from ...sim.readers.world import ReaderWorld
from ..worlds import world_of
from . import simulations as sim
from .claims import Claim, Exhibit, Needs, arithmetic, on, simulation
from .reader_runs import in_arm
from .rules import DETECTED, POSITIVE, UNDETECTED, Between, RoundsTo, Rule, near, near_share

#: Where we draw the line between the paper's "weak" and "strong" reliabilities. Little data also make one weak.
WEAK, STRONG = Between(high=0.5, thin=True), Between(low=0.5)
_RARE = Between(high=0.15)
_ALIKE = world_of(ReaderWorld, "exchangeable")
_CURVE = {20: "0.104", 40: "0.191", 60: "0.269", 100: "0.373", 140: "0.463", 200: "0.548"}
_NONZERO_RATES = ("0.134", "0.210", "0.250", "0.328", "0.301", "0.148", "0.230", "0.340", "0.366")


def _arm(setting: str, arm: str, needs: Needs = Needs.MODELS) -> Callable[..., Claim]:
    """Makes claims that a method of `ReaderArm` measures."""

    def claim(id: str, where: str, statement: str, published: str, rule: Rule, method: str, *arguments: Any) -> Claim:
        measure = in_arm(arm, call(method, *arguments))
        return on(setting, needs=needs)(f"b-{id}", where, statement, published, rule, measure)

    return claim


loo, loo_large = _arm("leave-one-out", "open"), _arm("leave-one-out", "open", Needs.LARGE_MODELS)
ramdocs, forced, raguard = _arm("ramdocs", "open"), _arm("ramdocs", "choice"), _arm("raguard", "verdict")
ramdocs_large, raguard_large = (
    _arm("ramdocs", "open", Needs.LARGE_MODELS),
    _arm("raguard", "verdict", Needs.LARGE_MODELS),
)
prism = on("prism")


def _attenuation(changed: float, cells: float = 1) -> float:
    return (1 - 2 * changed / cells) ** 2


# The rows of the ledger read best as rows.
# fmt: off
_COUNTS = (
    arithmetic("b-conflict-count", "Section 5.1", "Sign conflict: 1,067 of 3,206 cells", "0.333", truediv, 1067, 3206),
    arithmetic("b-asymmetry-count", "Section 5.1", "Activity asymmetry: 8,348 of 11,554", "0.723", truediv, 8348,
               11554),
    arithmetic("b-support", "Appendix C", "Cells that move both readers, from the nine nonzero rates and those 8,348",
               "3206", lambda *rates: (8 * 800 * sum(rates) - 8348) / 2, *_NONZERO_RATES),
    arithmetic("b-rate-span", "Section 5.1", "The highest nonzero rate over the lowest", "2.7", truediv, "0.366",
               "0.134"),
    arithmetic("b-reader-terms", "Appendix C", "The sum of the variance terms that involve the reader", "0.680",
               lambda *terms: sum(terms), "0.004", "0.298", "0.008", "0.371"),
    arithmetic("b-transfer-cells", "Appendix H", "Transfer cells for 9 readers and 50 queries", "4050", mul, 9 * 9, 50),
    arithmetic("b-unique-cells", "Appendix H", "Distinct cells a target, at 3.74 sets a query", "187", mul, "3.74", 50),
    arithmetic("b-prism-pairs", "Section 4.4", "Pairs of seven generators", "21", comb, 7, 2),
    arithmetic("b-prism-ordering", "Section 5.2", "What order adds to PRISM's reliability", "0.08", sub, "0.786",
               "0.703"),
    arithmetic("b-beta-mean", "Table 7", "The mean of Beta(21.0, 42.1)", "0.333", stats.beta.mean, "21.0", "42.1"),
    arithmetic("b-beta-sd", "Table 7", "The standard deviation of Beta(21.0, 42.1)", "0.059", stats.beta.std, "21.0",
               "42.1"),
    arithmetic("b-sign-kept", "Appendix F", "Signs that hold between runs: 107 of 109", "0.982", truediv, 107, 109),
    arithmetic("b-attenuation-loo", "Appendix F", "Attenuation at f = 0.123", "0.569", _attenuation, "0.123"),
    arithmetic("b-cap-loo", "Appendix F", "The cap on leave-one-out signed reliability", "0.242",
               truediv, "0.138", "0.569"),
    arithmetic("b-flips-ramdocs", "Appendix F", "f on RAMDocs: 546 of 5,257", "0.104", truediv, 546, 5257),
    arithmetic("b-attenuation-ramdocs", "Appendix F", "Attenuation on RAMDocs", "0.628", _attenuation, 546, 5257),
    arithmetic("b-cap-ramdocs", "Appendix F", "The cap on RAMDocs' signed reliability", "0.550",
               lambda seen: seen / _attenuation(546, 5257), "0.345"),
    arithmetic("b-flips-raguard", "Appendix F", "f on RAGuard: 649 of 3,004", "0.216", truediv, 649, 3004),
    arithmetic("b-attenuation-raguard", "Appendix F", "Attenuation on RAGuard", "0.323", _attenuation, 649, 3004),
    *(
        on(name, needs=Needs.DATA)(f"b-eligible-{name}", "Section 4.3", f"Eligible queries in {title}", published,
                                   RoundsTo(published), call("eligible"))
        for name, title, published in (("ramdocs", "RAMDocs", "149"), ("raguard", "RAGuard", "212"))
    ),
)

_STABLE_WORLD = tuple(
    simulation(f"b-sim-curve-{queries}", "Appendix E", f"Signed reliability in a stable world with {queries} queries",
               published, Between(float(published) - 0.03, float(published) + 0.03),
               partial(sim.stable_world_curve, queries))
    for queries, published in _CURVE.items()
)

_PROCEDURES = (
    simulation("b-sim-local", "Section 3.3", "Query-local differences leave the halves' signed geometries unrelated",
               "0", Between(-0.05, 0.05), partial(sim.mean_reliability, ReaderWorld(interaction=0.5))),
    simulation("b-sim-stable", "Section 3.3", "Lasting differences make the halves' signed geometries alike", "high",
               STRONG, partial(sim.mean_reliability, ReaderWorld(signed_stability=1))),
    simulation("b-sim-cell-shuffle", "Section 5.1, appendix C",
               "Beating the cell shuffle shows reader x query structure. Ours is how often readers that do not differ "
               "beat it", "chance alone", _RARE, partial(sim.rejections, "paper-cell-shuffle", _ALIKE)),
    simulation("b-sim-null-graded", "Section 3.4",
               "The stable-world null tells sparsity from real instability. Ours is how often fully stable signs fall "
               "below it, with graded scores", "chance alone", _RARE,
               partial(sim.rejections, "paper-stable-world", ReaderWorld(signed_stability=1))),
    simulation("b-sim-null-skill", "Section 3.4",
               "The stable-world null tells sparsity from real instability. Ours is how often readers that differ only "
               "in a fixed skill fall below it, with right/wrong scores", "chance alone", _RARE,
               partial(sim.rejections, "paper-stable-world", replace(_ALIKE, skill_spread=0.5))),
    simulation("b-sim-own-set", "Section 5.1",
               "An own-set advantage shows that readers differ. Ours is how often it is significant when they do not",
               "chance alone", _RARE, partial(sim.rejections, "paper-own-set", _ALIKE)),
    simulation("b-sim-attenuation", "Appendix F",
               "Flips that change 12.3% of signs between runs multiply a low reliability by this",
               "0.569", Between(0.469, 0.669),
               partial(sim.attenuation, ReaderWorld(scores="direct", signed_stability=0.4), 0.123)),
)

_HETEROGENEITY = (
    loo("gain", "Section 5.1, figure 2", "Every reader gains from retrieval. This is the least sure gain", "0.169",
        POSITIVE, "least_gain"),
    loo_large("conflict", "Section 5.1, figure 2", "Sign conflict", "0.333", near_share(0.333), "share",
              "sign_conflict"),
    loo_large("asymmetry", "Section 5.1, figure 2", "Activity asymmetry", "0.723", near_share(0.723),
              "share", "activity_asymmetry"),
    *(
        claim(f"rate-{name}-{pick.__name__}", "Section 5.1", f"The {word} nonzero rate, {title}", published,
              near_share(float(published)), "nonzero_rate", pick)
        for claim, name, title, ends in (
            (loo_large, "loo", "leave-one-out", ("0.134", "0.366")),
            (raguard_large, "raguard", "RAGuard", ("0.168", "0.515")),
        )
        for word, pick, published in zip(("lowest", "highest"), (min, max), ends, strict=True)
    ),
    loo("interaction", "Section 5.1", "The reader x query share of variance is more than noise, by a calibrated test",
        "0.298", DETECTED, "interaction"),
    *(
        loo_large(f"variance-{term.replace('_', '-')}", "Appendix C",
                  f"The share of variance in {term.replace('_', ' x ')}",
                  published, near_share(float(published)), "share", term)
        for term, published in (
            ("reader", "0.004"), ("query", "0.060"), ("position", "0.023"), ("reader_position", "0.008"),
            ("reader_query", "0.298"), ("query_position", "0.237"), ("rest", "0.371"),
        )
    ),
    loo_large("cell-shuffle", "Section 5.1", "The reader x query share under the cell shuffle", "0.084",
              near_share(0.084), "cell_shuffle"),
)

_RELIABILITY = (
    loo("activity-loo", "Table 2", "Leave-one-out activity is stable", "0.650", POSITIVE, "reliability", "activity"),
    *(
        claim(f"ordinal-{name}", where, f"Ordinal geometry is stable, {title}", published, POSITIVE, "reliability",
              "ordinal")
        for claim, name, title, where, published in (
            (loo, "loo", "leave-one-out", "Table 1, figure 3", "0.599"),
            (ramdocs, "ramdocs", "RAMDocs", "Table 1, figure 3", "0.833"),
            (raguard, "raguard", "RAGuard", "Table 1, figure 3", "0.685"),
            (forced, "forced", "forced choice", "Table 5", "0.748"),
        )
    ),
    loo("signed-loo", "Table 1, figure 3", "Signed geometry is weak, leave-one-out", "0.138", WEAK, "reliability",
        "signed"),
    ramdocs("signed-ramdocs", "Table 1, figure 3", "Signed geometry is weak, RAMDocs", "0.345", WEAK, "reliability",
            "signed"),
    raguard("signed-raguard", "Table 1, figure 3", "Signed geometry is strong, RAGuard", "0.748", STRONG,
            "reliability", "signed"),
    loo("gap-loo", "Section 5.3", "Ordinal is above signed, leave-one-out", "0.461", POSITIVE, "gap"),
    ramdocs("gap-ramdocs", "Section 5.3, table 5", "Ordinal is above signed, RAMDocs", "0.487", POSITIVE, "gap"),
    raguard("gap-raguard", "Section 5.3, table 5", "No ordinal-signed gap is detected, RAGuard", "-0.064", UNDETECTED,
            "gap"),
)

_NULLS = (
    *(
        claim(f"null-{name}", where, f"Signed reliability is below this null, {title}. Fixed skill can cause that",
              published,
              DETECTED, "stable_world", "pair" if name == "loo" else "pair x position")
        for claim, name, title, where, published in (
            (loo, "loo", "leave-one-out", "Tables 1 and 7", "0.363"),
            (ramdocs, "ramdocs", "RAMDocs", "Tables 1 and 8", "0.376"),
            (raguard, "raguard", "RAGuard", "Tables 1 and 8", "0.814"),
            (forced, "forced", "forced choice", "Table 8", "0.516"),
        )
    ),
    *(
        loo(f"null-{variant.split()[0]}", "Table 7",
            f"Signed reliability is {said} the null of {variant}, leave-one-out",
            published, rule, "stable_world", variant)
        for variant, said, published, rule in (
            ("posterior predictive", "below", "0.383", DETECTED),
            ("shrunk rates", "not detected to be below", "0.261", UNDETECTED),
            ("raw rates", "below", "0.517", DETECTED),
        )
    ),
    ramdocs("type-null-ramdocs", "Table 8", "Ordinal reliability is above this type shuffle, RAMDocs", "0.763",
            DETECTED, "type_shuffle"),
    raguard("type-null-raguard", "Table 8", "Ordinal reliability is above this type shuffle, RAGuard", "0.622",
            DETECTED, "type_shuffle"),
)

_BY_TYPE = tuple(
    claim(f"type-{name}-{kind}", "Section 5.4, table 6", f"Signed geometry of {kind} evidence is {word}, {title}",
          published,
          {"stable": POSITIVE, "strong": STRONG, "weak": WEAK}[word], "signed_for", kind)
    for claim, name, title, figures in (
        (ramdocs, "ramdocs", "RAMDocs", {"0.330": "stable", "0.104": "weak", "0.093": "weak"}),
        (raguard, "raguard", "RAGuard", {"0.658": "stable", "0.713": "stable", "0.377": "stable"}),
        (forced, "forced", "forced choice", {"0.257": "stable", "0.594": "strong", "0.048": "weak"}),
    )
    for kind, (published, word) in zip(("supporting", "misleading", "noise"), figures.items(), strict=True)
)

_FORCED = (
    forced("signed-forced", "Section 5.5, figure 5", "Signed geometry is stable, forced choice", "0.479", POSITIVE,
           "reliability", "signed"),
    forced("format", "Section 5.5, table 5",
           "A forced choice may raise signed reliability; the paper's range holds zero", "0.130", POSITIVE,
           "over_open"),
    forced("balanced", "Table 9", "Forced signed geometry is stable with balanced labels", "0.482", POSITIVE,
           "signed_in", None),
    forced("gold-a", "Table 9", "Forced signed geometry is stable where gold is A", "0.418", POSITIVE, "signed_in",
           "gold A"),
    forced("gold-b", "Table 9", "No forced signed geometry is detected where gold is B", "-0.011", UNDETECTED,
           "signed_in", "gold B"),
)

_PRISM = (
    prism("b-prism-rbo", "Section 5.2, figure 3", "PRISM's rank-biased overlap is stable", "0.786", POSITIVE,
          call("reliability", "rbo")),
    prism("b-prism-jaccard", "Section 5.2", "PRISM's Jaccard geometry is stable", "0.742", POSITIVE,
          call("reliability", "jaccard")),
    prism("b-prism-size-matched", "Section 5.2", "PRISM's lists of one size are stable", "0.862", POSITIVE,
          call("size_matched")),
    prism("b-prism-identity", "Appendix E", "PRISM's reliability is above this identity shuffle", "0.314", DETECTED,
          call("null", "identity_shuffle")),
    prism("b-prism-order", "Appendix E", "PRISM's reliability is above this order shuffle", "0.703", DETECTED,
          call("null", "order_shuffle")),
)

_TRANSFER = (
    loo("own-set", "Sections 5.1 and 5.6", "A reader does better with its own set, in sample", "0.031", POSITIVE,
        "own_set_advantage"),
    loo("distance", "Section 5.6, figure 6", "Distance, here ordinal, is not detected to predict regret", "-0.271",
        UNDETECTED, "distance_and_regret"),
    loo("regret", "Section 5.6, figure 6", "The regret matrix is not reliable", "-0.281", Between(high=0.3, thin=True),
        "regret_reliability"),
    loo_large("regret-size", "Appendix H", "The mean size of a regret", "0.035", near(0.035), "mean_regret"),
    loo_large("identical-sets", "Appendix H", "Source pairs that choose the same set", "0.477", near_share(0.477),
              "overlap", "identical"),
    loo_large("other-sets", "Appendix H", "The mean Jaccard of source pairs whose sets differ", "0.421",
              near_share(0.421),
              "overlap", "jaccard_when_different"),
    on("probe")("b-probe", "Appendices H and I", "Distance on the paper's probe bank does not predict regret", "0.047",
                UNDETECTED, lambda run: None),
    on("probe")("b-probe-nearest", "Appendix H, table 10",
                "Regret with that bank's nearest source, less a random one's, on HotpotQA",
                "-0.017", Between(high=0), lambda run: None),
)

_RETEST = (
    *(
        claim(f"retest-{name}", "Appendix F", f"Signs that change between runs, {title}", published,
              near(float(published)),
              "retest", "sign_change")
        for claim, name, title, published in (
            (loo_large, "loo", "leave-one-out", "0.123"),
            (ramdocs_large, "ramdocs", "RAMDocs", "0.104"),
            (raguard_large, "raguard", "RAGuard", "0.216"),
        )
    ),
    loo_large("retest-correlation", "Appendix F", "Correlation of the utilities between runs", "0.977",
              Between(low=0.9, size=True), "retest", "correlation"),
)
# fmt: on

EXHIBITS = (
    Exhibit("Counts and other arithmetic", "", _COUNTS),
    Exhibit("The stable-world curve", "split-half reliability", _STABLE_WORLD),
    Exhibit("The procedures, on worlds with known truth", "reliability, rate or ratio", _PROCEDURES),
    Exhibit("How much readers differ", "share, or gain in F1", _HETEROGENEITY),
    Exhibit("Ordinal and signed stability", "split-half reliability", _RELIABILITY),
    Exhibit("The nulls", "split-half reliability under the null", _NULLS),
    Exhibit("Signed stability by evidence type", "split-half reliability", _BY_TYPE),
    Exhibit("The forced choice", "split-half reliability", _FORCED),
    Exhibit("Preference lists in PRISM", "split-half reliability", _PRISM),
    Exhibit("Transfer", "F1, correlation or share", _TRANSFER),
    Exhibit("Test-retest", "share or correlation", _RETEST),
)
