"""The simulated figures of docs/methods/reader-calibration.md.

Run: python -m benchmarks.reader_calibration [SECTION...]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import stats

import snrfloor
from benchmarks.common import run_sections, table
from benchmarks.fit_reader_presets import PUBLISHED, measure
from property_tests import reader_trials as trials
from property_tests.monte_carlo import Rate
from snrfloor import ReaderWorld
from snrfloor.analyses.readers import nulls, transfer, variance

FLAT = snrfloor.load_world("exchangeable")


def mean(values):
    values = np.array(values, dtype=float)
    if np.isnan(values).any():
        return f"undefined in {np.isnan(values).sum()} of {len(values)}"
    return f"{values.mean():.3f} ± {stats.sem(values):.3f}"


def presets():
    for name, published in PUBLISHED.items():
        world = snrfloor.load_world(name)
        samples = [world.fresh_utility(10 * world.queries, f"check {at}") for at in range(20)]

        def cell(figure, aggregate, samples=samples, world=world):
            return mean([measure(figure, each, world.queries, aggregate) for each in samples])

        rows = [
            (f, want, cell(f, "pooled"), cell(f, "median") * (f in ("ordinal", "signed")))
            for f, want in published.items()
        ]
        variant = "pair" if world.operator == "loo" else "pair x position"
        medians = [
            nulls.stable_world(t.utility, trials.halves_for(world, 100, s), "pooled", variant, 19, s).null_median
            for s, t in trials.tensors(world, 40)
        ]
        want = {"leave-one-out": 0.363, "ramdocs": 0.376, "raguard": 0.814}[name]
        rows.append(("stable-world null (not fitted)", want, mean(medians), ""))
        table(name, ["Figure", "Published", "Preset", "With medians"], rows)


def published():
    curve = {20: 0.104, 40: 0.191, 60: 0.269, 100: 0.373, 140: 0.463, 200: 0.548}
    rows = (
        (q, want, mean(nulls.stable_world_expectation(q, (21.0, 42.1), 32.06, 36, 4000))) for q, want in curve.items()
    )
    table("Stable-world expectation", ["Queries", "Published", "Recomputed"], rows)
    counts = {"Leave-one-out": (15, 122, 0.138), "RAMDocs": (546, 5257, 0.345), "RAGuard": (649, 3004, 0.748)}
    rows = (
        (k, f"{a / b:.3f}", f"{(1 - 2 * a / b) ** 2:.3f}", f"{r / (1 - 2 * a / b) ** 2:.3f}")
        for k, (a, b, r) in counts.items()
    )
    table("Attenuation from the published counts", ["Arm", "f", "Attenuation", "Cap"], rows)


def tests():
    def row(name, world, count):
        rates = trials.geometry_rates(world, count).values()
        rules = (trials.support_rate(world, count, decision) for decision in ("ranking", "inclusion"))
        return name, world.operator, *rates, *rules

    def rows():
        for operator in ("loo", "single"):
            yield row("`exchangeable` preset", replace(FLAT, operator=operator), 400)
            yield row("Query-local differences", ReaderWorld(operator=operator, interaction=0.5), 400)
            for level in (0.5, 1):
                stable = dict.fromkeys(("activity_stability", "ordinal_stability", "signed_stability"), level)
                yield row(f"Every stability {level}", ReaderWorld(operator=operator, **stable), 100)
        yield row("Alike, 15% of calls missing", ReaderWorld(overlap=0.7, conflict=0.15, missing=0.15), 200)
        yield row("Skill differences only", replace(FLAT, skill_spread=0.5), 100)
        yield row("Signed stability 1, no lean", ReaderWorld(signed_stability=1, lean=0), 100)

    header = ["World", "Operator", "Activity", "Ordinal", "Signed", "Ranking supported", "Inclusion supported"]
    table("Percent rejected, 9 x 100 x 8", header, rows())


def content():
    tastes = snrfloor.load_world("content-tastes")
    alike = replace(tastes, ordinal_stability=0, signed_stability=0, interaction=0.5)

    def row(decision):
        size = snrfloor.plan_readers(tastes, detect=decision).n
        return (
            decision,
            size,
            trials.feature_rule_rate(replace(tastes, queries=size), 400, decision),
            trials.support_rate(alike, 400, decision),
        )

    header = ["Decision", "Planned queries", "Supported there, by features", "Supported with nothing lasting"]
    table("Readers who prefer different content", header, map(row, ("ranking", "inclusion")))


def settling():
    tastes = replace(snrfloor.load_world("content-tastes"), queries=100)
    worlds = {
        "Tastes for content": tastes,
        "Weak tastes": replace(tastes, ordinal_stability=0.1, signed_stability=0.1),
        "Nothing lasting, no features": replace(tastes, ordinal_stability=0, signed_stability=0, content=0, lean=0.7),
    }

    def rows():
        for name, world in worlds.items():
            for decision in ("ranking", "inclusion"):
                settled, advised = trials.settling(world, 60, decision)
                yield name, decision, settled.trials, f"{advised:,.0f}", settled

    table("From 100 queries", ["World", "Decision", "Too thin, of 60", "Median advice", "Settled"], rows())


def interaction():
    worlds = {
        "`exchangeable` preset": FLAT,
        "Skill differences only": replace(FLAT, skill_spread=0.5),
        "Interaction through the baseline": replace(FLAT, interaction=0.5),
        "Interaction in the documents' effects": ReaderWorld(interaction=0.9, lean=0.0, activity=0.9, conflict=0.45),
    }

    def row(name, world):
        shuffles = (trials.shuffle_rate(world, 200, scores=scores) for scores in (False, True))
        return name, world.operator, *shuffles, trials.repeat_rate(world, 200)

    rows = (row(name, replace(world, operator=op)) for name, world in worlds.items() for op in ("loo", "single"))
    table("Percent rejected", ["World", "Operator", "Cell shuffle (paper)", "Score shuffle", "Repeated runs"], rows)
    data = [tensor.utility for _, tensor in trials.tensors(FLAT, 50)]
    shares = [variance.shuffle_tests(each, None, 39, 0)["reader_query"] for each in data]
    rows = [
        ("reader x query", mean([each.observed for each in shares])),
        ("its null", mean([each.null_median for each in shares])),
    ]
    rows += [
        (name, mean([measure(name, each, 100) for each in data])) for name in ("sign conflict", "activity asymmetry")
    ]
    table("The `exchangeable` preset", ["Figure", "Mean"], rows)


def limits():
    def stable(name, world):
        own = [
            nulls.stable_world(t.utility, trials.halves_for(world, 100, s), "pooled", "pair", 39, s)
            for s, t in trials.tensors(world, 100)
        ]
        return (
            name,
            mean([x.observed for x in own]),
            mean([x.null_median for x in own]),
            trials.rejected([x.p_value for x in own]),
        )

    worlds = {"`exchangeable` preset": FLAT, "Skill differences only": replace(FLAT, skill_spread=0.5)}
    table("Stable-world null", ["World", "Observed", "Null", "Percent below it"], map(stable, worlds, worlds.values()))

    def signed(scores, interaction):
        world = ReaderWorld(scores=scores, signed_stability=1, interaction=interaction)
        truth = snrfloor.simulate(world)[1].reliability("signed")
        return f"{truth.estimate:.3f} ± {truth.se:.3f}"

    rows = ((scores, signed(scores, 0), signed(scores, 0.5)) for scores in ("direct", "graded", "binary"))
    table(
        "Signed reliability with fully stable direction", ["Scores", "Baseline shared", "Baseline follows trait"], rows
    )

    def own_set(name, world):
        found = [
            transfer.own_set_advantage(replace(world, queries=50).draw(0, n)[1].transfer(4).scores, 0.05)
            for n in range(100)
        ]
        return name, mean([each.estimate for each in found]), Rate.of([each.positive for each in found])

    loo = snrfloor.load_world("leave-one-out")
    worlds = {"`exchangeable` preset": FLAT}
    worlds["`leave-one-out` with nothing lasting"] = replace(
        loo, ordinal_stability=0, signed_stability=0, activity=float(np.mean(loo.activity))
    )
    table(
        "Own-set advantage, 50 queries",
        ["World", "Advantage", "Percent significant"],
        map(own_set, worlds, worlds.values()),
    )


def coverage():
    world = snrfloor.load_world("leave-one-out")
    rows = list(
        zip(
            ("Sign conflict", "Activity asymmetry", "Reader x query share"),
            trials.share_coverage(world, 2000),
            strict=True,
        )
    )
    for decision in ("ranking", "inclusion"):
        (large,) = trials.all_gains(replace(world, queries=10_000), 1, decision)
        covered = [
            all(a.allowed >= b.gain.estimate for a, b in zip(own, large, strict=True))
            for own in trials.all_gains(world, 200, decision)
        ]
        rows.append((f"Gain still allowed, {decision}", Rate.of(covered)))
    table("Percent that cover, on the `leave-one-out` preset", ["Interval", "Coverage"], rows)


if __name__ == "__main__":
    run_sections([presets, published, tests, content, settling, interaction, limits, coverage], sys.argv[1:])
