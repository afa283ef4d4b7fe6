"""The claims of arXiv 2608.17781 (Shi Zhou), in our words, with the figures that it prints."""

from dataclasses import replace
from functools import partial
from math import comb
from operator import mul, sub, truediv

from scipy import stats

from ..worlds.loading import world_of
from ..worlds.readers import ReaderWorld
from . import simulations
from .claims import Exhibit, Requirements, arithmetic, on, simulation, unanswerable
from .reader_runs import in_arm
from .rules import DETECTED, POSITIVE, UNDETECTED, Between, RoundsTo, near, near_share

#: Where we draw the line between the paper's "weak" and "strong" reliabilities. Little data also make one weak.
WEAK = Between(high=0.5, needs_full_size=True)
STRONG = Between(low=0.5)
#: A rate of rejections that chance alone could give.
_RARE = Between(high=0.15)
#: Readers that do not differ.
_ALIKE = world_of(ReaderWorld, "exchangeable")
#: The nine readers' shares of nonzero utilities, leave-one-out.
_NONZERO_RATES = ("0.134", "0.210", "0.250", "0.328", "0.301", "0.148", "0.230", "0.340", "0.366")

# Makers of claims about one arm, that any models can answer. Their measures take a `ReaderArm`.
loo = on("leave-one-out", wrap=partial(in_arm, "open"))
ramdocs = on("ramdocs", wrap=partial(in_arm, "open"))
forced = on("ramdocs", wrap=partial(in_arm, "choice"))
raguard = on("raguard", wrap=partial(in_arm, "verdict"))

# The same for sizes that belong to the paper's models.
loo_large = on("leave-one-out", needs=Requirements.LARGE_MODELS, wrap=partial(in_arm, "open"))
ramdocs_large = on("ramdocs", needs=Requirements.LARGE_MODELS, wrap=partial(in_arm, "open"))
raguard_large = on("raguard", needs=Requirements.LARGE_MODELS, wrap=partial(in_arm, "verdict"))

# Makers of claims about a whole run.
ramdocs_data = on("ramdocs", needs=Requirements.DATA)
raguard_data = on("raguard", needs=Requirements.DATA)
prism = on("prism")
probe = partial(unanswerable, why="It rests on the paper's bank of probes, which is unpublished.")


def _attenuation(changed: float, cells: float = 1) -> float:
    """Return the paper's factor on a reliability, when `changed` of all the `cells` change sign between runs."""
    return (1 - 2 * changed / cells) ** 2


def _cells_moving_both(*rates: float) -> float:
    """Return the pair cells where both readers move, from each reader's nonzero rate.

    A reader has 800 cells and is in 8 pairs. Of all those moves, 8,348 are where only one of the pair moves.
    """
    return (8 * 800 * sum(rates) - 8348) / 2


def _on_curve(reliability: float) -> Between:
    """Return the rule that a simulated reliability is within 0.03 of the paper's curve."""
    return Between(reliability - 0.03, reliability + 0.03)


# Each claim gives its id, its place in the paper and its statement, and then how it is checked.
# fmt: off
_COUNTS = (
    arithmetic("b-conflict-count", "Section 5.1", "Sign conflict: 1,067 of 3,206 cells",
        published="0.333", formula=truediv, inputs=[1067, 3206]),
    arithmetic("b-asymmetry-count", "Section 5.1", "Activity asymmetry: 8,348 of 11,554",
        published="0.723", formula=truediv, inputs=[8348, 11554]),
    arithmetic("b-support", "Appendix C", "Cells that move both readers, from the nine nonzero rates and those 8,348",
        published="3206", formula=_cells_moving_both, inputs=_NONZERO_RATES),
    arithmetic("b-rate-span", "Section 5.1", "The highest nonzero rate over the lowest",
        published="2.7", formula=truediv, inputs=["0.366", "0.134"]),
    arithmetic("b-reader-terms", "Appendix C", "The sum of the variance terms that involve the reader",
        published="0.680", formula=lambda *terms: sum(terms), inputs=["0.004", "0.298", "0.008", "0.371"]),
    arithmetic("b-transfer-cells", "Appendix H", "Transfer cells for 9 readers and 50 queries",
        published="4050", formula=mul, inputs=[9 * 9, 50]),
    arithmetic("b-unique-cells", "Appendix H", "Distinct cells a target, at 3.74 sets a query",
        published="187", formula=mul, inputs=["3.74", 50]),
    arithmetic("b-prism-pairs", "Section 4.4", "Pairs of seven generators",
        published="21", formula=comb, inputs=[7, 2]),
    arithmetic("b-prism-ordering", "Section 5.2", "What order adds to PRISM's reliability",
        published="0.08", formula=sub, inputs=["0.786", "0.703"]),
    arithmetic("b-beta-mean", "Table 7", "The mean of Beta(21.0, 42.1)",
        published="0.333", formula=stats.beta.mean, inputs=["21.0", "42.1"]),
    arithmetic("b-beta-sd", "Table 7", "The standard deviation of Beta(21.0, 42.1)",
        published="0.059", formula=stats.beta.std, inputs=["21.0", "42.1"]),
    arithmetic("b-sign-kept", "Appendix F", "Signs that hold between runs: 107 of 109",
        published="0.982", formula=truediv, inputs=[107, 109]),
    arithmetic("b-attenuation-loo", "Appendix F", "Attenuation at f = 0.123",
        published="0.569", formula=_attenuation, inputs=["0.123"]),
    arithmetic("b-cap-loo", "Appendix F", "The cap on leave-one-out signed reliability",
        published="0.242", formula=truediv, inputs=["0.138", "0.569"]),
    arithmetic("b-flips-ramdocs", "Appendix F", "f on RAMDocs: 546 of 5,257",
        published="0.104", formula=truediv, inputs=[546, 5257]),
    arithmetic("b-attenuation-ramdocs", "Appendix F", "Attenuation on RAMDocs",
        published="0.628", formula=_attenuation, inputs=[546, 5257]),
    arithmetic("b-cap-ramdocs", "Appendix F", "The cap on RAMDocs' signed reliability",
        published="0.550", formula=lambda seen: seen / _attenuation(546, 5257), inputs=["0.345"]),
    arithmetic("b-flips-raguard", "Appendix F", "f on RAGuard: 649 of 3,004",
        published="0.216", formula=truediv, inputs=[649, 3004]),
    arithmetic("b-attenuation-raguard", "Appendix F", "Attenuation on RAGuard",
        published="0.323", formula=_attenuation, inputs=[649, 3004]),
    ramdocs_data("b-eligible-ramdocs", "Section 4.3", "Eligible queries in RAMDocs",
        published="149", rule=RoundsTo("149"), measure=lambda run: run.eligible()),
    raguard_data("b-eligible-raguard", "Section 4.3", "Eligible queries in RAGuard",
        published="212", rule=RoundsTo("212"), measure=lambda run: run.eligible()),
)

_STABLE_WORLD = (
    simulation("b-sim-curve-20", "Appendix E", "Signed reliability in a stable world with 20 queries",
        published="0.104", rule=_on_curve(0.104), measure=partial(simulations.stable_world_curve, 20)),
    simulation("b-sim-curve-40", "Appendix E", "Signed reliability in a stable world with 40 queries",
        published="0.191", rule=_on_curve(0.191), measure=partial(simulations.stable_world_curve, 40)),
    simulation("b-sim-curve-60", "Appendix E", "Signed reliability in a stable world with 60 queries",
        published="0.269", rule=_on_curve(0.269), measure=partial(simulations.stable_world_curve, 60)),
    simulation("b-sim-curve-100", "Appendix E", "Signed reliability in a stable world with 100 queries",
        published="0.373", rule=_on_curve(0.373), measure=partial(simulations.stable_world_curve, 100)),
    simulation("b-sim-curve-140", "Appendix E", "Signed reliability in a stable world with 140 queries",
        published="0.463", rule=_on_curve(0.463), measure=partial(simulations.stable_world_curve, 140)),
    simulation("b-sim-curve-200", "Appendix E", "Signed reliability in a stable world with 200 queries",
        published="0.548", rule=_on_curve(0.548), measure=partial(simulations.stable_world_curve, 200)),
)

_PROCEDURES = (
    simulation("b-sim-local", "Section 3.3", "Query-local differences leave the halves' signed geometries unrelated",
        published="0", rule=Between(-0.05, 0.05),
        measure=partial(simulations.mean_reliability, ReaderWorld(interaction=0.5))),
    simulation("b-sim-stable", "Section 3.3", "Lasting differences make the halves' signed geometries alike",
        published="high", rule=STRONG, measure=partial(simulations.mean_reliability, ReaderWorld(signed_stability=1))),
    simulation("b-sim-cell-shuffle", "Section 5.1, appendix C",
        "Beating the cell shuffle shows reader x query structure. Ours is how often readers that do not differ beat it",
        published="chance alone", rule=_RARE, measure=partial(simulations.rejections, "paper-cell-shuffle", _ALIKE)),
    simulation("b-sim-null-graded", "Section 3.4",
        "The stable-world null tells sparsity from real instability. Ours is how often fully stable signs fall below "
        "it, with graded scores",
        published="chance alone", rule=_RARE,
        measure=partial(simulations.rejections, "paper-stable-world", ReaderWorld(signed_stability=1))),
    simulation("b-sim-null-skill", "Section 3.4",
        "The stable-world null tells sparsity from real instability. Ours is how often readers that differ only in a "
        "fixed skill fall below it, with right/wrong scores",
        published="chance alone", rule=_RARE,
        measure=partial(simulations.rejections, "paper-stable-world", replace(_ALIKE, skill_spread=0.5))),
    simulation("b-sim-own-set", "Section 5.1",
        "An own-set advantage shows that readers differ. Ours is how often it is significant when they do not",
        published="chance alone", rule=_RARE, measure=partial(simulations.rejections, "paper-own-set", _ALIKE)),
    simulation("b-sim-attenuation", "Appendix F",
        "Flips that change 12.3% of signs between runs multiply a low reliability by this",
        published="0.569", rule=Between(0.469, 0.669),
        measure=partial(simulations.attenuation, ReaderWorld(scores="direct", signed_stability=0.4), 0.123)),
)

_HETEROGENEITY = (
    loo("b-gain", "Section 5.1, figure 2", "Every reader gains from retrieval. This is the least sure gain",
        published="0.169", rule=POSITIVE, measure=lambda arm: arm.least_gain()),
    loo_large("b-conflict", "Section 5.1, figure 2", "Sign conflict",
        published="0.333", rule=near_share(0.333), measure=lambda arm: arm.sign_conflict()),
    loo_large("b-asymmetry", "Section 5.1, figure 2", "Activity asymmetry",
        published="0.723", rule=near_share(0.723), measure=lambda arm: arm.activity_asymmetry()),
    loo_large("b-rate-loo-min", "Section 5.1", "The lowest nonzero rate, leave-one-out",
        published="0.134", rule=near_share(0.134), measure=lambda arm: arm.nonzero_rate(min)),
    loo_large("b-rate-loo-max", "Section 5.1", "The highest nonzero rate, leave-one-out",
        published="0.366", rule=near_share(0.366), measure=lambda arm: arm.nonzero_rate(max)),
    raguard_large("b-rate-raguard-min", "Section 5.1", "The lowest nonzero rate, RAGuard",
        published="0.168", rule=near_share(0.168), measure=lambda arm: arm.nonzero_rate(min)),
    raguard_large("b-rate-raguard-max", "Section 5.1", "The highest nonzero rate, RAGuard",
        published="0.515", rule=near_share(0.515), measure=lambda arm: arm.nonzero_rate(max)),
    loo("b-interaction", "Section 5.1", "The reader x query share of variance is more than noise, by a calibrated test",
        published="0.298", rule=DETECTED, measure=lambda arm: arm.interaction()),
    loo("b-reader-effect", "Appendix C", "The reader's own share of variance is more than noise, by a calibrated test",
        published="0.004", rule=DETECTED, measure=lambda arm: arm.shuffled_share("reader")),
    loo("b-reader-position", "Appendix C", "No reader x position share is detected, by a calibrated test",
        published="0.008", rule=UNDETECTED, measure=lambda arm: arm.shuffled_share("reader_position")),
    loo_large("b-variance-reader", "Appendix C", "The share of variance in reader",
        published="0.004", rule=near_share(0.004), measure=lambda arm: arm.variance_share("reader")),
    loo_large("b-variance-query", "Appendix C", "The share of variance in query",
        published="0.060", rule=near_share(0.06), measure=lambda arm: arm.variance_share("query")),
    loo_large("b-variance-position", "Appendix C", "The share of variance in position",
        published="0.023", rule=near_share(0.023), measure=lambda arm: arm.variance_share("position")),
    loo_large("b-variance-reader-position", "Appendix C", "The share of variance in reader x position",
        published="0.008", rule=near_share(0.008), measure=lambda arm: arm.variance_share("reader_position")),
    loo_large("b-variance-reader-query", "Appendix C", "The share of variance in reader x query",
        published="0.298", rule=near_share(0.298), measure=lambda arm: arm.variance_share("reader_query")),
    loo_large("b-variance-query-position", "Appendix C", "The share of variance in query x position",
        published="0.237", rule=near_share(0.237), measure=lambda arm: arm.variance_share("query_position")),
    loo_large("b-variance-rest", "Appendix C", "The share of variance in rest",
        published="0.371", rule=near_share(0.371), measure=lambda arm: arm.variance_share("rest")),
    loo_large("b-cell-shuffle", "Section 5.1", "The reader x query share under the cell shuffle",
        published="0.084", rule=near_share(0.084), measure=lambda arm: arm.cell_shuffle()),
)

_RELIABILITY = (
    loo("b-activity-loo", "Table 2", "Leave-one-out activity is stable",
        published="0.650", rule=POSITIVE, measure=lambda arm: arm.reliability("activity")),
    loo("b-ordinal-loo", "Table 1, figure 3", "Ordinal geometry is stable, leave-one-out",
        published="0.599", rule=POSITIVE, measure=lambda arm: arm.reliability("ordinal")),
    ramdocs("b-ordinal-ramdocs", "Table 1, figure 3", "Ordinal geometry is stable, RAMDocs",
        published="0.833", rule=POSITIVE, measure=lambda arm: arm.reliability("ordinal")),
    raguard("b-ordinal-raguard", "Table 1, figure 3", "Ordinal geometry is stable, RAGuard",
        published="0.685", rule=POSITIVE, measure=lambda arm: arm.reliability("ordinal")),
    forced("b-ordinal-forced", "Table 5", "Ordinal geometry is stable, forced choice",
        published="0.748", rule=POSITIVE, measure=lambda arm: arm.reliability("ordinal")),
    loo("b-signed-loo", "Table 1, figure 3", "Signed geometry is weak, leave-one-out",
        published="0.138", rule=WEAK, measure=lambda arm: arm.reliability("signed")),
    ramdocs("b-signed-ramdocs", "Table 1, figure 3", "Signed geometry is weak, RAMDocs",
        published="0.345", rule=WEAK, measure=lambda arm: arm.reliability("signed")),
    raguard("b-signed-raguard", "Table 1, figure 3", "Signed geometry is strong, RAGuard",
        published="0.748", rule=STRONG, measure=lambda arm: arm.reliability("signed")),
    loo("b-gap-loo", "Section 5.3", "Ordinal is above signed, leave-one-out",
        published="0.461", rule=POSITIVE, measure=lambda arm: arm.ordinal_minus_signed()),
    ramdocs("b-gap-ramdocs", "Section 5.3, table 5", "Ordinal is above signed, RAMDocs",
        published="0.487", rule=POSITIVE, measure=lambda arm: arm.ordinal_minus_signed()),
    raguard("b-gap-raguard", "Section 5.3, table 5", "No ordinal-signed gap is detected, RAGuard",
        published="-0.064", rule=UNDETECTED, measure=lambda arm: arm.ordinal_minus_signed()),
)

_NULLS = (
    loo("b-null-loo", "Tables 1 and 7",
        "Signed reliability is below this null, leave-one-out. Fixed skill can cause that",
        published="0.363", rule=DETECTED, measure=lambda arm: arm.stable_world("pair")),
    ramdocs("b-null-ramdocs", "Tables 1 and 8",
        "Signed reliability is below this null, RAMDocs. Fixed skill can cause that",
        published="0.376", rule=DETECTED, measure=lambda arm: arm.stable_world("pair x position")),
    raguard("b-null-raguard", "Tables 1 and 8",
        "Signed reliability is below this null, RAGuard. Fixed skill can cause that",
        published="0.814", rule=DETECTED, measure=lambda arm: arm.stable_world("pair x position")),
    forced("b-null-forced", "Table 8",
        "Signed reliability is below this null, forced choice. Fixed skill can cause that",
        published="0.516", rule=DETECTED, measure=lambda arm: arm.stable_world("pair x position")),
    loo("b-null-posterior", "Table 7", "Signed reliability is below the null of posterior predictive, leave-one-out",
        published="0.383", rule=DETECTED, measure=lambda arm: arm.stable_world("posterior predictive")),
    loo("b-null-shrunk", "Table 7",
        "Signed reliability is not detected to be below the null of shrunk rates, leave-one-out",
        published="0.261", rule=UNDETECTED, measure=lambda arm: arm.stable_world("shrunk rates")),
    loo("b-null-raw", "Table 7", "Signed reliability is below the null of raw rates, leave-one-out",
        published="0.517", rule=DETECTED, measure=lambda arm: arm.stable_world("raw rates")),
    ramdocs("b-type-null-ramdocs", "Table 8", "Ordinal reliability is above this type shuffle, RAMDocs",
        published="0.763", rule=DETECTED, measure=lambda arm: arm.type_shuffle()),
    raguard("b-type-null-raguard", "Table 8", "Ordinal reliability is above this type shuffle, RAGuard",
        published="0.622", rule=DETECTED, measure=lambda arm: arm.type_shuffle()),
)

_BY_TYPE = (
    ramdocs("b-type-ramdocs-supporting", "Section 5.4, table 6",
        "Signed geometry of supporting evidence is stable, RAMDocs",
        published="0.330", rule=POSITIVE, measure=lambda arm: arm.signed_of_type("supporting")),
    ramdocs("b-type-ramdocs-misleading", "Section 5.4, table 6",
        "Signed geometry of misleading evidence is weak, RAMDocs",
        published="0.104", rule=WEAK, measure=lambda arm: arm.signed_of_type("misleading")),
    ramdocs("b-type-ramdocs-noise", "Section 5.4, table 6", "Signed geometry of noise evidence is weak, RAMDocs",
        published="0.093", rule=WEAK, measure=lambda arm: arm.signed_of_type("noise")),
    raguard("b-type-raguard-supporting", "Section 5.4, table 6",
        "Signed geometry of supporting evidence is stable, RAGuard",
        published="0.658", rule=POSITIVE, measure=lambda arm: arm.signed_of_type("supporting")),
    raguard("b-type-raguard-misleading", "Section 5.4, table 6",
        "Signed geometry of misleading evidence is stable, RAGuard",
        published="0.713", rule=POSITIVE, measure=lambda arm: arm.signed_of_type("misleading")),
    raguard("b-type-raguard-noise", "Section 5.4, table 6", "Signed geometry of noise evidence is stable, RAGuard",
        published="0.377", rule=POSITIVE, measure=lambda arm: arm.signed_of_type("noise")),
    forced("b-type-forced-supporting", "Section 5.4, table 6",
        "Signed geometry of supporting evidence is stable, forced choice",
        published="0.257", rule=POSITIVE, measure=lambda arm: arm.signed_of_type("supporting")),
    forced("b-type-forced-misleading", "Section 5.4, table 6",
        "Signed geometry of misleading evidence is strong, forced choice",
        published="0.594", rule=STRONG, measure=lambda arm: arm.signed_of_type("misleading")),
    forced("b-type-forced-noise", "Section 5.4, table 6", "Signed geometry of noise evidence is weak, forced choice",
        published="0.048", rule=WEAK, measure=lambda arm: arm.signed_of_type("noise")),
)

_FORCED = (
    forced("b-signed-forced", "Section 5.5, figure 5", "Signed geometry is stable, forced choice",
        published="0.479", rule=POSITIVE, measure=lambda arm: arm.reliability("signed")),
    forced("b-format", "Section 5.5, table 5",
        "A forced choice may raise signed reliability; the paper's range holds zero",
        published="0.130", rule=POSITIVE, measure=lambda arm: arm.signed_minus_open()),
    forced("b-balanced", "Table 9", "Forced signed geometry is stable with balanced labels",
        published="0.482", rule=POSITIVE, measure=lambda arm: arm.signed_label_balanced()),
    forced("b-gold-a", "Table 9", "Forced signed geometry is stable where gold is A",
        published="0.418", rule=POSITIVE, measure=lambda arm: arm.signed_in_stratum("gold A")),
    forced("b-gold-b", "Table 9", "No forced signed geometry is detected where gold is B",
        published="-0.011", rule=UNDETECTED, measure=lambda arm: arm.signed_in_stratum("gold B")),
)

_PRISM = (
    prism("b-prism-rbo", "Section 5.2, figure 3", "PRISM's rank-biased overlap is stable",
        published="0.786", rule=POSITIVE, measure=lambda run: run.reliability("rbo")),
    prism("b-prism-jaccard", "Section 5.2", "PRISM's Jaccard geometry is stable",
        published="0.742", rule=POSITIVE, measure=lambda run: run.reliability("jaccard")),
    prism("b-prism-size-matched", "Section 5.2", "PRISM's lists of one size are stable",
        published="0.862", rule=POSITIVE, measure=lambda run: run.size_matched()),
    prism("b-prism-identity", "Appendix E", "PRISM's reliability is above this identity shuffle",
        published="0.314", rule=DETECTED, measure=lambda run: run.identity_shuffle()),
    prism("b-prism-order", "Appendix E", "PRISM's reliability is above this order shuffle",
        published="0.703", rule=DETECTED, measure=lambda run: run.order_shuffle()),
)

_TRANSFER = (
    loo("b-own-set", "Sections 5.1 and 5.6", "A reader does better with its own set, in sample",
        published="0.031", rule=POSITIVE, measure=lambda arm: arm.own_set_advantage()),
    loo("b-distance", "Section 5.6, figure 6", "Distance, here ordinal, is not detected to predict regret",
        published="-0.271", rule=UNDETECTED, measure=lambda arm: arm.distance_and_regret()),
    loo("b-regret", "Section 5.6, figure 6", "The regret matrix is not reliable",
        published="-0.281", rule=Between(high=0.3, needs_full_size=True), measure=lambda arm: arm.regret_reliability()),
    loo_large("b-regret-size", "Appendix H", "The mean size of a regret",
        published="0.035", rule=near(0.035), measure=lambda arm: arm.mean_regret()),
    loo_large("b-identical-sets", "Appendix H", "Source pairs that choose the same set",
        published="0.477", rule=near_share(0.477), measure=lambda arm: arm.set_overlap("identical")),
    loo_large("b-other-sets", "Appendix H", "The mean Jaccard of source pairs whose sets differ",
        published="0.421", rule=near_share(0.421), measure=lambda arm: arm.set_overlap("jaccard_when_different")),
    loo_large("b-zero-spread", "Appendix H", "Cells where every source's set gets the same score",
        published="0.544", rule=near_share(0.544), measure=lambda arm: arm.zero_spread()),
    loo_large("b-set-helpful", "Appendix H", "Helpful documents in a set",
        published="1.08", rule=near(1.08), measure=lambda arm: arm.in_a_set("helpful")),
    loo_large("b-set-backfilled", "Appendix H", "Documents that only fill a set up",
        published="2.77", rule=near(2.77), measure=lambda arm: arm.in_a_set("backfilled")),
    probe("b-probe", "Appendices H and I", "Distance on the paper's probe bank does not predict regret",
        published="0.047", rule=UNDETECTED),
    probe("b-probe-nearest", "Appendix H, table 10",
        "Regret with that bank's nearest source, less a random one's, on HotpotQA",
        published="-0.017", rule=Between(high=0)),
    probe("b-probe-nearest-nq", "Appendix H, table 10", "The same on Natural Questions",
        published="-0.008", rule=Between(high=0)),
    probe("b-probe-targets", "Appendix H", "That bank's distance against regret, averaged over the targets",
        published="0.335", rule=POSITIVE),
    probe("b-probe-pooled", "Appendix H", "The same, pooled over sources and targets",
        published="-0.050", rule=UNDETECTED),
    probe("b-frozen-rule", "Appendix H", "That bank's distance fails the rule that was frozen beforehand",
        published="not met", rule=UNDETECTED),
    probe("b-probe-geometry", "Appendix I", "That bank's distance is not detected to go with the geometry",
        published="0.265", rule=UNDETECTED),
)

_RETEST = (
    loo_large("b-retest-loo", "Appendix F", "Signs that change between runs, leave-one-out",
        published="0.123", rule=near(0.123), measure=lambda arm: arm.retest("sign_change")),
    ramdocs_large("b-retest-ramdocs", "Appendix F", "Signs that change between runs, RAMDocs",
        published="0.104", rule=near(0.104), measure=lambda arm: arm.retest("sign_change")),
    raguard_large("b-retest-raguard", "Appendix F", "Signs that change between runs, RAGuard",
        published="0.216", rule=near(0.216), measure=lambda arm: arm.retest("sign_change")),
    loo_large("b-retest-correlation", "Appendix F", "Correlation of the utilities between runs",
        published="0.977", rule=Between(low=0.9, about_size=True), measure=lambda arm: arm.retest("correlation")),
    loo_large("b-retest-distances", "Appendix F", "Correlation of the signed distances between runs",
        published="0.786", rule=STRONG, measure=lambda arm: arm.retest("distance_correlation")),
    ramdocs_large("b-retest-most-ramdocs", "Appendix F", "The most that any reader's signs change, RAMDocs",
        published="0.373", rule=near(0.373), measure=lambda arm: arm.most_sign_changes()),
    raguard_large("b-retest-most-raguard", "Appendix F", "The most that any reader's signs change, RAGuard",
        published="0.664", rule=near(0.664), measure=lambda arm: arm.most_sign_changes()),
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
    Exhibit("Transfer", "F1, correlation, share or documents", _TRANSFER),
    Exhibit("Test-retest", "share or correlation", _RETEST),
)
