"""The simulated figures of docs/methods/audit-calibration.md.

Run: python -m benchmarks.reward_calibration [SECTION...] [--workers N]
"""

import sys
from dataclasses import replace

import snrfloor
from benchmarks.common import in_parallel, run_sections, table
from property_tests import looking_trials as looking
from property_tests import reward_trials as trials
from property_tests.monte_carlo import Rate
from property_tests.reward_trials import EXCHANGEABLE, HARSH, NOT_EXCHANGEABLE, world_of
from snrfloor import RewardWorld
from snrfloor.sim.rewards.draw import replicates


def floors():
    def row(name, settings):
        cells = []
        for n in (50, 1263):
            null = world_of(n, settings, snr=0, features=1)
            at_floor = replace(null, snr=snrfloor.floor(n, exact=True))
            cells += [trials.mean_test_rate(world, 4000) for world in (null, at_floor)]
        null = world_of(1263, settings, snr=0)
        at_floor = replace(null, heterogeneity=snrfloor.routing_floor(1263, 8, exact=True))
        return (
            name,
            *cells,
            *(trials.f_test_rate(replicates(world, range(2000)), exact_signal=False) for world in (null, at_floor)),
        )

    worlds = EXCHANGEABLE | {"skewed left": {"noise": "skewed", "skew": -1}}
    worlds |= {name: NOT_EXCHANGEABLE[name] for name in ("heteroscedastic", "unequal groups")}
    header = [f"{test}: {what}" for test in ("t, N = 50", "t, N = 1,263", "F") for what in ("false alarms", "power")]
    table("Percent rejected, with no effect and at the floor", ["Noise", *header], map(row, worlds, worlds.values()))


def false_alarms():
    def row(name, settings):
        world = world_of(600, settings)
        ridge, family = trials.ridge_and_family_rates(world, 3000, 39, per_table=100)
        return name, family, ridge, trials.routing_rate(world, 1000, 1, method="sequential")

    worlds = EXCHANGEABLE | NOT_EXCHANGEABLE | HARSH
    header = ["Noise", "Default audit", "Ridge alone", "Sequential test"]
    table("Percent rejected with nothing to learn, N = 600", header, in_parallel(row, worlds.items()))


def fixed_rules():
    def row(name, gate_rows, settings):
        world = world_of(600, settings)
        null = trials.fixed_rule_rate(world, 3000, 39, gate_rows)
        return name, null, trials.fixed_rule_rate(world, 500, 39, gate_rows, signal=0.12)

    grouped = NOT_EXCHANGEABLE["unequal groups, skewed"]
    rules = [
        ("Gate of 20 rows; unequal groups, skewed left", 20, grouped | {"skew": -1}),
        ("Gate of 20 rows; unequal groups, skewed right", 20, grouped),
        ("Gate of 20 rows; skewed left, heteroscedastic", 20, HARSH["skewed left, heteroscedastic"]),
        ("`--highest`; skewed left, heteroscedastic", None, HARSH["skewed left, heteroscedastic"]),
        ("`--highest`; the same in unequal groups", None, grouped | HARSH["skewed left, heteroscedastic"]),
        ("`--highest`; gaussian", None, {}),
    ]
    table(
        "Percent rejected for one fixed rule, N = 600", ["Rule and noise", "No effect", "0.12"], in_parallel(row, rules)
    )


def family():
    def row(name, settings):
        world = RewardWorld(n=1263, features=8, **settings)
        count = 1000 if "shape" not in settings else 400
        return name, *(trials.family_rate(world, count, 99, 50, equal_weights=equal) for equal in (False, True))

    worlds = {
        "Linear, 0.109": {"heterogeneity": 0.109},
        "Clusters, 0.16": {"heterogeneity": 0.16, "shape": "clusters"},
        "Regimes, 0.13": {"heterogeneity": 0.13, "shape": "regimes"},
    }
    table(
        "Percent detected by the default family",
        ["Signal", "Default weights", "Equal weights"],
        in_parallel(row, worlds.items()),
    )


def looking_again():
    def row(name, settings):
        world = world_of(400, settings, snr=0)
        of_mean = looking.stopping(world, 2000, looking.mean_is_shown)[0]
        return name, of_mean, looking.stopping(world, 500, looking.routing_is_shown)[0]

    worlds = EXCHANGEABLE | NOT_EXCHANGEABLE | HARSH
    table("Percent of false verdicts, up to 400 rows", ["Noise", "Mean", "Routing"], map(row, worlds, worlds.values()))


def stopping_early():
    def row(name, plan, setting, trial_count, is_shown):
        cells = []
        for times in (1, 2):
            world = RewardWorld(n=plan.up_to, **{setting: times * plan.effect})
            power, used = looking.stopping(world, trial_count, is_shown)
            cells += [power, f"{used / plan.n:.2f}"]
        return name, plan.n, plan.up_to, *cells

    rows = [
        row("Mean, SNR 0.1", snrfloor.plan_mean(0.1), "snr", 4000, looking.mean_is_shown),
        row(
            "Ridge, 0.17",
            snrfloor.plan_routing(0.17, policy="ridge", share=0),
            "heterogeneity",
            1000,
            looking.routing_is_shown,
        ),
    ]
    header = ["Test", "Fixed size", "Up to", "Power", "Share of the fixed size used", "Power at twice", "Share used"]
    table("Looking every 20 rows", header, rows)


def power():
    world = RewardWorld(n=1263, features=8, heterogeneity=0.109)
    rows = [
        ("`routing_test`", trials.routing_rate(world, 1000, 999)),
        ("Sequential test", trials.routing_rate(world, 2000, 1, method="sequential")),
    ]
    table("Percent detected at N = 1,263, 8 features, heterogeneity 0.109", ["Test", "Power"], rows)


def coverage():
    def rows():
        for name in ("mind", "amazon", "rees46"):
            for heterogeneity in (0.0, 0.3):
                world = replace(snrfloor.load_world(name), heterogeneity=heterogeneity)
                for policy, count in (("ridge", 1000), ("kmeans-8", 500), ("tree", 500)):
                    yield name, heterogeneity, policy, *trials.gain_coverage(world, policy, count)

    header = ["Preset", "Heterogeneity", "Policy", "10% budget", "20%", "50%"]
    table("Percent of 95% gain intervals that cover", header, rows())
    rows = ((name, trials.paper_false_alarms(snrfloor.load_world(name), 500)) for name in ("mind", "amazon", "rees46"))
    table("Percent of the paper's intervals that leave out a true gain of zero", ["Preset", "Ridge at 20%"], rows)


def allowance():
    worlds = {"linear": {}, "linear, unequal groups": NOT_EXCHANGEABLE["unequal groups"]}
    worlds |= {shape: {"shape": shape} for shape in ("clusters", "nonlinear")}
    rows = (
        (name, *(trials.allowance_coverage(world_of(1263, settings, heterogeneity=h), 100) for h in (0.1, 0.2, 0.3)))
        for name, settings in worlds.items()
    )
    header = ["World", "Heterogeneity 0.1", "0.2", "0.3"]
    table("Percent of limits at or above the best possible gain, N = 1,263", header, rows)


def verdicts():
    actions = ("always", "never", "route", "collect")
    cases = {
        "Nothing": ({}, None),
        "SNR 0.2": ({"snr": 0.2}, None),
        "Heterogeneity 0.2": ({"heterogeneity": 0.2}, None),
        "SNR 0.2, heterogeneity 0.3, cost 0.2": ({"snr": 0.2, "heterogeneity": 0.3}, 0.2),
        "Varies but always helps, cost 0": ({"snr": 0.5, "heterogeneity": 0.25, "shape": "clusters"}, 0.0),
        "Varies but always hurts": ({"snr": -0.5, "heterogeneity": 0.25, "shape": "clusters"}, None),
    }

    def row(name, case):
        options = {"cost": case[1], "n_resamples": 99, "policies": ["ridge", "kmeans-8", "tree"]}
        said = trials.verdicts(world_of(1263, case[0]), 100, **options)
        return name, *(Rate.of([each == action for each in said]) for action in actions)

    table("Percent of verdicts, N = 1,263", ["World", *actions], map(row, cases, cases.values()))


if __name__ == "__main__":
    run_sections(
        [
            floors,
            false_alarms,
            fixed_rules,
            power,
            family,
            looking_again,
            stopping_early,
            coverage,
            allowance,
            verdicts,
        ],
        sys.argv[1:],
    )
