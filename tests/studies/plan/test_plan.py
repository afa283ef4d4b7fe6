import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, ReaderWorld, RewardWorld
from snrfloor.analyses.inference.monte_carlo import Simulated
from snrfloor.studies.plan.mean_trials import resample_rows, world_pool
from snrfloor.studies.plan.search import search, size_axis


def codes(plan):
    """The codes of a plan's cautions, whose messages must be among its warnings."""
    assert {caution.message for caution in plan.cautions} <= set(plan.warnings)
    return [caution.code for caution in plan.cautions]


@pytest.mark.parametrize(("snr", "alpha", "power"), [(0.048, 0.05, 0.8), (0.9, 0.05, 0.9), (-0.2, 0.01, 0.6)])
def test_each_unknown_agrees_with_statsmodels(snr, alpha, power):
    reference = TTestPower()
    plan = snrfloor.plan_mean(snr, alpha=alpha, power=power)
    assert plan.n == math.ceil(reference.solve_power(abs(snr), alpha=alpha, power=power))
    assert snrfloor.plan_mean(snr, n=40, alpha=alpha).power == pytest.approx(reference.power(snr, 40, alpha))
    found = snrfloor.plan_mean(n=40, alpha=alpha, power=power).effect
    assert reference.power(found, 40, alpha) == pytest.approx(power)


def t_test_power(snr, n, alpha):
    """By integrating over the sample's variance, with no noncentral distribution."""
    critical = stats.t.isf(alpha / 2, n - 1)
    sds = np.sqrt(stats.chi2.ppf((np.arange(100_000) + 0.5) / 100_000, n - 1) / (n - 1))
    return np.mean(stats.norm.sf(critical * sds - snr * n**0.5) + stats.norm.cdf(-critical * sds - snr * n**0.5))


@pytest.mark.parametrize(("snr", "alpha"), [(0.1, 1e-20), (0.1, 1e-16), (3, 1e-20), (1000, 1e-10), (0.1, 1e-100)])
def test_an_extreme_error_rate_or_effect_gets_the_least_size_that_has_the_power(snr, alpha):
    plan = snrfloor.plan_mean(snr, alpha=alpha)
    assert t_test_power(snr, plan.n - 1, alpha) < 0.8 <= t_test_power(snr, plan.n, alpha)
    assert plan.power == pytest.approx(t_test_power(snr, plan.n, alpha), abs=1e-4)


@pytest.mark.parametrize(("n", "alpha"), [(2, 1e-6), (5, 1e-20), (1000, 1e-20)])
def test_the_smallest_effect_at_an_extreme_error_rate_has_the_power(n, alpha):
    assert t_test_power(snrfloor.plan_mean(n=n, alpha=alpha).effect, n, alpha) == pytest.approx(0.8, abs=1e-4)
    assert t_test_power(snrfloor.floor(n, alpha, exact=True), n, alpha) == pytest.approx(0.8, abs=1e-4)


def test_a_search_that_does_not_settle_claims_only_what_it_measured():
    def measure(n, attempt):
        """Rough points promise the target early, and precise ones never get past 60%."""
        value = min(n / 200, 0.99) if attempt == 0 else 0.6
        return Simulated.count(round(2400 * value), 2400)

    found = search(measure, 0.8, 100, size_axis(30, 10**6))
    assert (found.settled, found.reached(0.8), found.points[found.x]) == (False, 0.6, found.last)


def test_the_papers_snr_with_a_price(cli):
    plan = cli("plan", "mean", "--snr", 0.048, "--price", 0.002, "--out", "out", "--json").json
    assert (plan["closed_form"], plan["n"], plan["calls"]) == (3407, 3409, 3409)
    assert plan["cost"] == pytest.approx(6.818)
    assert "<img" in Path("out/report.html").read_text()
    assert cli("plan", "--effect", 0.0192, "--sd", 0.4, "--json").json["n"] == 3409


def test_a_closed_form_does_not_load_jax():
    code = "import sys, snrfloor; snrfloor.plan_mean(0.1); print('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "False"


def test_groups_cost_kishs_design_effect():
    plan = snrfloor.plan_mean(0.048, group_size=11, group_correlation=0.1)
    assert (plan.design_effect, plan.closed_form) == (2, snrfloor.plan_mean(0.048, design_effect=2).closed_form)
    assert plan.closed_form == pytest.approx(2 * 3407, abs=1)
    assert snrfloor.plan_mean(0.048, group_size=11, group_correlation=0.1, group_spread=1).n > plan.n


@pytest.mark.parametrize(("noise", "n", "snr"), [("skewed", 50, 0.0), ("skewed", 300, 0.15), ("heavy", 300, -0.15)])
def test_pooled_power_matches_scipy_row_by_row(rng, noise, n, snr):
    def draw(size):
        if noise == "heavy":
            return snr + rng.standard_t(3, size) / 3**0.5
        return snr + (rng.lognormal(size=size) - math.e**0.5) / (math.e * (math.e - 1)) ** 0.5

    theirs = stats.power(lambda x, axis: stats.ttest_1samp(x, 0, axis=axis), draw, n, significance=0.05).power
    ours = world_pool(RewardWorld(snr=snr, noise=noise, features=1, shape="none"), 0).power(n, 0.05, 10_000, 0)
    assert abs(ours.value - theirs) <= SLACK * 2**0.5 * ours.se


def test_simulation_warns_where_the_t_test_breaks():
    assert codes(snrfloor.plan_mean(0.5, simulate=True, noise="skewed")) == ["small_sample"]
    assert not snrfloor.plan_mean(0.5, simulate=True).warnings


def test_resampling_keeps_groups_whole(rng):
    groups = np.array([2, 0, 0, 1, 2, 2])
    rows, fresh = resample_rows(groups, 6, 100, rng)
    assert len(rows) == 100
    for group in range(fresh.max()):
        assert rows[fresh == group].tolist() == np.flatnonzero(groups == groups[rows[fresh == group][0]]).tolist()


def test_a_search_finds_a_known_size_within_its_own_range(rng):
    def measure(n, attempt):
        trials = 2400 if attempt else 600
        return Simulated.count(rng.binomial(trials, stats.norm.cdf(0.048 * n**0.5 - 1.96)), trials)

    found = [search(measure, 0.8, start, size_axis(30, 10**6)) for start in np.geomspace(100, 10**5, 200)]
    assert np.mean([each.x_range[0] <= 3407 <= each.x_range[1] for each in found]) > 0.95 - SLACK * 0.0155
    assert search(measure, 0.8, 100, size_axis(30, 2000)).x is None
    assert all(search(measure, 0.99, 1000, size_axis(30, 10**6)).x for _ in range(100))


def test_what_cannot_be_reached_is_called_unreachable():
    plans = [
        snrfloor.plan_mean(0.0),
        snrfloor.plan_routing(0.0),
        snrfloor.plan_routing(0.5, shape="nonlinear", policy="ridge", features=2, share=None, trials=100),
        snrfloor.plan_readers(ReaderWorld(readers=6, documents=4, queries=2000), reliability=0.5, trials=40),
    ]
    for plan in plans:
        assert (plan.reachable, plan.n, plan.calls) == (False, None, None)
        assert plan.summary.startswith("Unreachable")


@pytest.fixture
def pilot(rng):
    rows = pd.DataFrame({"x": rng.normal(size=300), "z": rng.normal(size=300), "noise": rng.normal(size=300)})
    design = np.column_stack([np.ones(300), rows[["x", "z"]]])
    return rows.assign(noise=rows["noise"] - design @ np.linalg.lstsq(design, rows["noise"])[0])


def test_a_pilot_that_allows_zero_fixes_no_size(cli, pilot):
    pilot.assign(delta=pilot["noise"] + 0.05).to_csv("pilot.csv", index=False)
    plan = cli("plan", "--pilot", "pilot.csv", "--json").json
    assert "too small to tell" in plan["summary"]
    assert (plan["n"], plan["calls"], plan["pilot"]["answer"][1]) == (None, None, None)
    chosen = cli("plan", "--pilot", "pilot.csv", "--effect", 0.1, "--json").json
    assert chosen["n"] == snrfloor.plan_mean(effect=0.1, sd=pilot["noise"].std()).n
    assert chosen["pilot"]["answer"][0] < chosen["n"] < chosen["pilot"]["answer"][1]


def test_a_pilot_and_a_size_give_the_smallest_effect_and_never_observed_power(pilot):
    weak, strong = (snrfloor.plan_mean(pilot=pilot.assign(delta=pilot["noise"] + by), n=300) for by in (0.01, 1))
    assert (weak.solved_for, weak.effect) == ("effect", pytest.approx(strong.effect))


def test_a_thin_pilot_is_cautioned_about_with_its_cause(pilot):
    rows = pilot.assign(delta=pilot["noise"], user=np.arange(300) % 12, rare=np.arange(300) < 4)
    assert codes(snrfloor.plan_mean(effect=0.1, pilot=rows)) == []
    assert codes(snrfloor.plan_mean(effect=0.1, pilot=rows.head(12))) == ["small_sample"]
    assert codes(snrfloor.plan_mean(effect=0.1, pilot=rows, group="user")) == ["few_groups"]
    assert codes(snrfloor.plan_mean(effect=0.1, pilot=rows, delta="rare")) == ["few_changes"]


def test_a_routing_pilot_gets_an_audits_cautions(pilot):
    rows = pilot.assign(delta=pilot["noise"], x=pilot["x"].mask(pilot.index < 5))
    assert codes(snrfloor.plan_routing(0.0, pilot=rows, features="z")) == []
    assert codes(snrfloor.plan_routing(0.0, pilot=rows.head(60), features="x")) == ["missing", "small_sample"]


def test_a_pilot_is_read_in_the_encoding_that_is_named(cli, pilot):
    rows = pilot.assign(delta=pilot["noise"], note="Длинная заметка для пилота")
    rows.to_csv("pilot.csv", index=False, encoding="cp1251")
    plan = cli("plan", "--pilot", "pilot.csv", "--effect", 0.1, "--encoding", "cp1251", "--json").json
    assert plan["n"] == snrfloor.plan_mean(effect=0.1, pilot=rows).n
    assert cli("plan", "--pilot", "pilot.csv", "--effect", 0.1, "--encoding", "ascii").code == 2


def test_a_routing_pilot_carries_its_uncertainty(cli, pilot):
    pilot.assign(strong=pilot["noise"] + 0.3 * pilot["x"]).to_csv("pilot.csv", index=False)
    options = (
        "plan",
        "--pilot",
        "pilot.csv",
        "--features",
        "x,z",
        "--policy",
        "ridge",
        "--trials",
        320,
        "--share",
        0,
        "--json",
    )
    strong, blank = (cli(*options, "--delta", column).json for column in ("strong", "noise"))
    assert strong["pilot"]["answer"][0] < strong["n"] < strong["pilot"]["answer"][1]
    assert strong["n"] == pytest.approx(strong["floor"] * 1.2, rel=0.3)
    assert (blank["n"], blank["pilot"]["answer"][1]) == (None, None)
    assert "too small to tell" in blank["summary"]


def test_a_reader_pilot_of_interchangeable_readers_fixes_no_size(cli):
    snrfloor.simulate(ReaderWorld(readers=6, documents=4, scores="direct"))[0].to_frame().to_csv("u.csv", index=False)
    plan = cli("plan", "--pilot", "u.csv", "--trials", 40, "--json").json
    assert (plan["kind"], plan["pilot"]["answer"][1]) == ("readers", None)
    assumed = cli("plan", "--pilot", "u.csv", "--assume", 0.3, "--trials", 40, "--price", 0.5, "--json").json
    assert assumed["cost"] == 0.5 * assumed["calls"] == 0.5 * assumed["n"] * 6 * 5
    assert "no evidence" in cli("plan", "--pilot", "u.csv", "--n", 200).err


@pytest.mark.parametrize(
    ("plan", "options", "message"),
    [
        ("mean", {}, "Give --snr"),
        ("mean", {"snr": 0.1, "n": 10, "power": 0.8}, "Leave out one"),
        ("mean", {"effect": 0.1}, "--sd"),
        ("mean", {"snr": 0.1, "group_size": 5}, "both --group-size and --group-correlation"),
        ("mean", {"snr": 0.1, "power": 0.01}, "above alpha"),
        ("mean", {"snr": 0.1, "base": "a"}, "Pass --pilot"),
        ("mean", {"snr": 0.1, "lower_is_better": True}, "--lower-is-better is about a pilot"),
        ("mean", {"n": 2, "alpha": 1e-300}, "Raise --n"),
        ("mean", {"pilot": pd.DataFrame({"delta": [1, 2, 3]})}, "at least 10"),
        ("routing", {"heterogeneity": 0.1, "n": 10}, "at least 30"),
        ("routing", {"heterogeneity": 0.1, "world": "ramdocs"}, "another kind of world"),
        ("routing", {"gain": 0.01}, "Pass --pilot FILE, or their --sd"),
        ("routing", {"gain": 1, "sd": 0.5}, "the most is about 0.14"),
        ("routing", {"dollars": 100, "sd": 0.5}, "needs --worth"),
        ("routing", {"gain": 0.01, "heterogeneity": 0.1}, "Give the effect once"),
        ("readers", {"reliability": 0.5, "detect": "gap"}, "one goal"),
        ("readers", {"readers": 2}, "from 3 to 30"),
        ("readers", {"readers": []}, "one or more"),
        ("readers", {"reader_from": "(.+).csv"}, "--reader-from is about a pilot"),
    ],
)
def test_bad_requests_say_what_to_do(plan, options, message):
    with pytest.raises(InputError, match=message):
        getattr(snrfloor, f"plan_{plan}")(**options)


def test_a_cost_is_planned_for_as_a_smaller_effect(rng):
    assert snrfloor.plan_mean(effect=0.06, sd=0.4, cost=0.04).n == snrfloor.plan_mean(effect=0.02, sd=0.4).n
    pilot = pd.DataFrame({"delta": rng.normal(0.5, 1, 400)})
    assert snrfloor.plan_mean(pilot=pilot, cost=0.2).n == snrfloor.plan_mean(pilot=pilot - 0.2).n
    with pytest.raises(InputError, match="in the reward's units"):
        snrfloor.plan_mean(0.1, cost=0.04)


def test_four_wins_and_no_loss_fix_no_size_in_a_plan_or_an_audit():
    pilot = pd.DataFrame({"delta": [1.0] * 4 + [0.0] * 26})
    audit = snrfloor.audit(pilot, delta="delta")
    assert (snrfloor.plan_mean(pilot=pilot).n, audit.verdict.action) == (None, "collect")
    assert audit.mean_effect.n_min_ci[1] == np.inf


def test_a_gain_in_points_or_dollars_is_the_heterogeneity_that_earns_it(pilot):
    options = {"features": 2, "policy": "ridge", "n": 100, "share": None, "trials": 100, "budget": 0.3}
    plan = snrfloor.plan_routing(gain=0.04, sd=0.5, **options)
    truth = snrfloor.simulate(RewardWorld(features=2, sd=0.5, heterogeneity=plan.effect))[1]
    assert (plan.gain, truth.best_gain(0.3)) == pytest.approx((0.04, 0.04))
    in_dollars = snrfloor.plan_routing(dollars=800, worth=0.2, volume=100_000, sd=0.5, **options)
    assert (in_dollars.effect, "$800.00" in in_dollars.summary) == (pytest.approx(plan.effect), True)
    rows = pilot.assign(delta=0.5 * pilot["noise"] / pilot["noise"].std())
    from_pilot = snrfloor.plan_routing(gain=0.04, pilot=rows, **options | {"features": ["x", "z"]})
    assert from_pilot.effect == pytest.approx(plan.effect, rel=0.05)


def test_repeats_are_counted_and_weighed_against_more_queries():
    noisy = ReaderWorld(readers=4, documents=3, signed_stability=0.9, lean=0, decoding_noise=0.4, position_share=0.8)
    geometry, rule = (
        snrfloor.plan_readers(noisy, detect=goal, n=40, repeats=4, trials=40) for goal in ("structure", "inclusion")
    )
    assert geometry.calls == rule.calls == 4 * 40 * 4 * (3 + 1)
    assert geometry.repeats_weighed.planned == geometry.repeats_weighed.same_queries
    assert rule.repeats_weighed.planned.value > rule.repeats_weighed.same_queries.value


def test_a_plan_can_be_for_showing_that_one_rule_is_enough():
    alike = ReaderWorld(readers=4, documents=3, lean=0)
    (curve,) = snrfloor.plan_readers(alike, detect="pooled-ranking", n=400, trials=40).curves
    (_, few, few_se), *_, (_, many, many_se) = curve.points
    assert many - few > SLACK * np.hypot(few_se, many_se)


@pytest.mark.parametrize("start", [40, 3000, 10**5])
def test_a_curve_rises_within_bounds_through_its_answer_and_near_the_truth(rng, start):
    def power(n):
        return stats.norm.cdf(0.048 * np.sqrt(n) - 1.96)

    def measure(n, attempt):
        trials = 400 if attempt else 100
        return Simulated.count(rng.binomial(trials, power(n)), trials)

    curve = search(measure, 0.8, start, size_axis(30, 10**6)).curve("t", "examples", "power", 0.8)
    assert np.all(np.diff([0, *curve.value, 1]) >= 0)
    assert curve.value[curve.x.index(curve.answer)] == pytest.approx(0.8)
    assert np.all(np.abs(curve.value - power(curve.x)) <= SLACK * np.array(curve.se) + 0.01)


def test_where_no_rule_gains_a_reader_plan_simulates_no_large_study():
    plan = snrfloor.plan_readers(detect="inclusion", readers=4, trials=40)
    assert (plan.reachable, plan.n) == (False, None)
    assert plan.summary.startswith("Unreachable at any size")
    assert max(size for size, *_ in plan.curves[0].points) == 100
