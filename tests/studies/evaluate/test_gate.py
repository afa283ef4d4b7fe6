"""`evaluate` passes only a promise that it has judged, on new rows and at today's costs."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor

ACCURACY = {"junk": 0.2, "small": 0.82, "large": 0.9}
PRICE = {"junk": 0.002, "small": 0.001, "large": 0.01}
GOALS = {"keep": 0.8, "quality": 0.7, "spend": 0.0012, "worth": 0.05}


def calls(seed, n=1000, price=PRICE, **accuracy):
    """Ids start again at 0 in every table. A call has 1,000 tokens."""
    rng = np.random.default_rng(seed)
    parts = [
        pd.DataFrame({"id": np.arange(n), "system": name, "score": 1.0 * (rng.random(n) < share), "cost": price[name]})
        for name, share in (ACCURACY | accuracy).items()
    ]
    return pd.concat(parts, ignore_index=True).assign(tokens_in=1000, tokens_out=0)


def pairs(seed, n=1000, scale=1.0):
    rng = np.random.default_rng(seed)
    hard = rng.random(n) < 0.4
    small, large = (1.0 * (rng.random(n) < scale * share) for share in (np.where(hard, 0.3, 0.8), 0.8))
    return pd.DataFrame({"id": np.arange(n), "hard": hard, "small": small, "large": large})


def gate(**options):
    return snrfloor.audit(pairs(0), base="small", costly="large", gate="hard == 1", controls=False, **options).router


@pytest.fixture(scope="module")
def plans():
    return {goal: snrfloor.choose(calls(0), of="large", **{goal: target}).router for goal, target in GOALS.items()}


@pytest.fixture(params=["held", "streamed"])
def written(request, cli, monkeypatch):
    """Writes rows to a file that is read whole, or to one that is streamed and of which a half is sampled."""

    def write(rows):
        if request.param == "streamed":
            monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", str(len(rows) - 1))
            monkeypatch.setattr("snrfloor.adapters.large.samples.SAMPLE_ROWS", len(rows) // 2)
        rows.to_parquet("new.parquet")
        return "new.parquet"

    return write


def exits(cli, router, rows, *options):
    """The exit codes with no flag, with --strict and with --require-kept."""
    router.save("router.json")
    rows.to_csv("new.csv", index=False)
    flags = ((), ("--strict",), ("--require-kept",))
    return [cli("evaluate", "router.json", "new.csv", *options, *flag).code for flag in flags]


def codes(result):
    return [caution.code for caution in result.cautions]


def test_the_flags_fail_on_what_is_broken_unjudged_or_open(cli, plans):
    assert exits(cli, plans["keep"], calls(1)) == [0, 0, 0]
    assert exits(cli, plans["keep"], calls(1, small=0.72)) == [0, 0, 1]
    assert exits(cli, plans["keep"], calls(1, small=0.5)) == [0, 1, 1]
    assert exits(cli, plans["keep"], calls(0)[::-1]) == [0, 1, 1]


@pytest.mark.parametrize("goal", GOALS)
def test_every_goal_can_be_kept_and_can_break(plans, goal):
    assert snrfloor.evaluate(plans[goal], calls(1)).verdict.action == "kept"
    for rows in (
        calls(1, small=0.3),
        calls(1, small=0, large=0),
        calls(1, price=PRICE | {"small": 0.003}),
        calls(1, price={name: 3 * price for name, price in PRICE.items()}),
    ):
        result = snrfloor.evaluate(plans[goal], rows)
        assert (result.verdict.action, result.holds) == ("broken", False)


def test_earnings_over_the_reference_are_near_a_paired_t_interval(plans):
    rows = calls(1)
    earned = (0.05 * rows["score"] - rows["cost"]).to_numpy().reshape(3, -1)
    (check,) = snrfloor.evaluate(plans["worth"], rows).checks
    paired = stats.ttest_rel(earned[1], earned[2]).confidence_interval()
    assert check.measured.ci == pytest.approx(paired, abs=np.ptp(paired) / 20)


@pytest.mark.parametrize("goal", [{"worth": 1}, {"keep": 1}])
def test_a_plan_that_is_the_reference_needs_no_other_system_and_can_break(written, goal):
    router = snrfloor.choose(calls(0), of="large", **goal).router
    sound, worse = (calls(1, large=share).query("system == 'large'") for share in (0.9, 0.7))
    found = [snrfloor.evaluate(router, written(rows)).verdict.action for rows in (sound, worse)]
    assert found == ["kept", "broken"]


def test_a_fall_of_the_reference_is_reported_and_breaks_a_plan_that_fell_with_it(plans, written):
    alone = snrfloor.evaluate(plans["keep"], written(calls(1, large=0.6)))
    assert (alone.verdict.action, alone.verdict.in_doubt, codes(alone)) == ("kept", True, ["drift"])
    assert alone.cautions[0].message.startswith("large, which the promise is measured against, has itself fallen")
    both = snrfloor.evaluate(plans["keep"], written(calls(1, small=0.45, large=0.5)))
    assert [check.promise[:18] for check in both.checks if check.status == "broken"] == ["keep its old score"]


def test_a_loss_that_rises_is_a_fall():
    def losses(rows):
        return rows.assign(score=1 - rows["score"])

    router = snrfloor.choose(losses(calls(0)), of="large", keep=0.3, lower_is_better=True).router
    assert codes(snrfloor.evaluate(router, losses(calls(1, small=0.9, large=0.95)))) == []
    worse = snrfloor.evaluate(router, losses(calls(1, small=0.4, large=0.4)))
    assert (worse.verdict.action, codes(worse)) == ("broken", ["drift"])


def test_rare_scores_that_are_absent_by_chance_are_no_fall_and_no_pass():
    router = snrfloor.choose(calls(0, 5000, junk=0.001, small=0.02, large=0.02), of="large", spend=0.002).router
    result = snrfloor.evaluate(router, calls(1, 40, small=0, large=0))
    assert (result.verdict.action, result.holds, "drift" in codes(result)) == ("open", False, False)


def test_an_audits_router_breaks_when_all_scores_fall(written):
    router = gate(cost=0.1)
    found = [snrfloor.evaluate(router, written(pairs(1, scale=scale))) for scale in (1, 0.6, 0)]
    assert [each.verdict.action for each in found] == ["kept", "broken", "broken"]


@pytest.mark.parametrize("fitted_by", ["choose", "audit"])
def test_a_file_that_lacks_the_old_scores_still_passes_no_zeros(cli, plans, fitted_by):
    stored = (plans["keep"] if fitted_by == "choose" else gate(budget=0.5)).to_dict()
    del stored["fitted_rows"], stored["profile"]["mean_scores"], stored["profile"]["score_errors"]
    Path("old.json").write_text(json.dumps(stored))
    sound, zeros = (calls(1), calls(1, small=0, large=0)) if fitted_by == "choose" else (pairs(1), pairs(1, scale=0))
    assert [snrfloor.evaluate("old.json", rows).holds for rows in (sound, zeros)] == [True, False]


@pytest.mark.parametrize(
    "fitted_with", [{"price": PRICE}, {"prices": {name: (1000 * price, 1.0) for name, price in PRICE.items()}}]
)
def test_the_new_rows_own_costs_come_before_the_routers_prices(written, fitted_with):
    router = snrfloor.choose(calls(0).drop(columns="cost"), of="large", keep=0.8, **fitted_with).router
    dearer = calls(1, price=PRICE | {"small": 0.02})
    for rows, options, cost, remark in [
        (dearer, {}, 0.02, "Costs are those that these rows state"),
        (dearer.drop(columns="cost"), {}, 0.001, "at the prices that the router was fitted with"),
        (dearer, {"cost_col": ""}, 0.001, "at the prices that the router was fitted with"),
        (dearer.rename(columns={"cost": "usd"}), {"cost_col": "usd"}, 0.02, ""),
        (dearer, {"price": {"small": 0.004, "large": 0.01}}, 0.004, ""),
        (dearer, {"prices": {"small": (5, 1), "large": (10, 1)}}, 0.005, ""),
    ]:
        result = snrfloor.evaluate(router, written(rows), **options)
        assert (result.cost.estimate, result.holds) == (pytest.approx(cost), cost == 0.001)
        assert remark in " ".join(result.warnings)


def test_a_loaded_table_and_a_wide_one_bring_their_own_costs():
    router = snrfloor.choose(calls(0), of="large", keep=0.8, price=PRICE).router
    table = snrfloor.load_scores(calls(1, price=PRICE | {"small": 0.02}))
    assert snrfloor.evaluate(router, table).cost.estimate == pytest.approx(0.02)
    assert snrfloor.evaluate(router, calls(1), price={"Small": 0.004}).saving.estimate == pytest.approx(0.6)
    audited = gate(price={"small": 0.001, "large": 0.002}, worth=0.01)
    assert snrfloor.evaluate(audited, pairs(1)).holds
    assert not snrfloor.evaluate(audited, pairs(1).assign(small_cost=0.001, large_cost=0.01)).holds


def test_list_prices_replace_the_routers_own():
    names = {"small": "gpt-4o-mini", "large": "gpt-4o"}
    old, new = (calls(seed).query("system != 'junk'").replace({"system": names}) for seed in (0, 1))
    router = snrfloor.choose(old, of="gpt-4o", keep=0.8).router
    assert snrfloor.evaluate(router, new, list_prices=True).cost.estimate == pytest.approx(0.15 / 1000)


def test_a_new_fit_is_advised_at_the_costs_that_broke_the_plan(cli):
    snrfloor.choose(calls(0), of="large", keep=0.8, price=PRICE).router.save("router.json")
    calls(1, price=PRICE | {"small": 0.02}).to_csv("new.csv", index=False)
    advice = next(line for line in cli("evaluate", "router.json", "new.csv").out.splitlines() if "snrfloor ch" in line)
    assert "small" not in cli(*shlex.split(advice)[1:], "--json").json["choice"]["calls"]


def test_costs_that_cannot_be_trusted_get_no_pass(plans):
    rows = calls(1)
    result = snrfloor.evaluate(plans["keep"], rows.assign(cost=rows["cost"].mask(rows["id"] % 2 == 0, 0)))
    assert (result.verdict.action, result.holds, set(codes(result))) == ("open", False, {"cost"})


def test_failed_calls_forbid_a_pass_only_if_they_would_break_the_promise(plans):
    rows = calls(1)
    for share, holds in [(0.1, True), (0.4, False)]:
        failed = (rows["system"] == "small") & (rows["id"] < 1000 * share)
        lost = rows.assign(score=rows["score"].mask(failed), status=np.where(failed, "failed", "ok"))
        result = snrfloor.evaluate(plans["keep"], lost)
        assert (result.verdict.in_doubt, result.holds) == (True, holds)


def test_a_system_that_the_plan_does_not_need_is_not_judged(plans, written):
    rows = calls(1)
    is_junk = rows["system"] == "junk"
    faulty = rows.assign(score=rows["score"].mask(is_junk, -999))[~is_junk | (rows["id"] % 2 == 0)]
    result = snrfloor.evaluate(plans["keep"], written(faulty))
    assert (result.verdict.action, result.n, codes(result)) == ("kept", 1000, [])


def test_a_file_for_each_system_may_include_one_that_is_not_needed(cli):
    def files(seed):
        for name, own in calls(seed).groupby("system"):
            own[["id", "score", "cost"]].rename(columns={"score": name}).to_csv(f"{name}.csv", index=False)
        return [f"{name}.csv" for name in ACCURACY]

    router = snrfloor.choose(files(0), systems=list(ACCURACY), cost_col="cost", of="large", keep=0.8).router
    result = snrfloor.evaluate(router, files(1))
    assert (result.verdict.action, result.warnings) == ("kept", ("1,000 rows are of other systems, and take no part.",))


def logged(rows, shares):
    ran = np.random.default_rng(2).choice(list(shares), rows["id"].nunique(), p=list(shares.values()))
    return rows[rows["system"] == ran[rows["id"]]].assign(propensity=lambda own: own["system"].map(shares))


def test_a_log_has_to_cover_only_the_systems_that_the_plan_needs(cli, plans):
    shares = {"junk": 0.005, "small": 0.695, "large": 0.3}
    found = [snrfloor.evaluate(plans["keep"], logged(calls(1, 2000, small=each), shares)) for each in (0.85, 0.3)]
    assert [each.verdict.action for each in found] == ["kept", "broken"]
    thin = logged(calls(1), {"junk": 0.3, "small": 0.695, "large": 0.005})
    assert exits(cli, plans["keep"], thin) == [0, 1, 1]

    large_alone = snrfloor.choose(calls(0), of="large", keep=1).router
    assert snrfloor.evaluate(large_alone, logged(calls(1, 2000), shares)).verdict.action == "kept"


def test_a_router_that_picks_a_system_for_the_first_time_is_judged_with_it(written):
    def rows(seed, shift):
        x = np.random.default_rng(seed).random(1500) + shift
        means = {"junk": 0.1 + 0.1 * x, "small": 0.9 - 0.6 * x, "large": 0.9 - 0.1 * x}
        frame = pd.DataFrame({"x": x} | {name: mean + 0.01 * np.sin(999 * x) for name, mean in means.items()})
        return frame.assign(**{f"{name}_cost": price for name, price in PRICE.items()})

    router = snrfloor.choose(rows(0, 0), systems=list(PRICE), features="x", of="large", keep=0.9).router
    router = replace(router, promise=replace(router.promise, calls=np.array([0.0, 0.0, 1.0])))
    new = rows(1, -9)
    assert set(router.pick(new)) == {"small"}
    assert snrfloor.evaluate(router, written(new)).score.estimate == pytest.approx(new["small"].mean())


def test_an_open_verdict_advises_a_command_that_may_be_repeated(cli, plans):
    plans["keep"].save("router.json")
    rows = calls(1, 20_000, small=0.76)
    rows[rows["id"] < 150].to_csv("new.csv", index=False)
    first = cli("evaluate", "router.json", "new.csv", "--json").json["verdict"]
    up_to = first["up_to"]
    assert (first["action"], first["more_rows"]) == ("open", up_to - 150)
    assert first["command"] == f"snrfloor evaluate router.json new.csv --up-to {up_to}"
    assert first["command"] in cli("evaluate", "router.json", "new.csv").out
    assert cli(*shlex.split(first["command"])[1:], "--json").json["verdict"]["up_to"] == up_to


def test_up_to_gives_the_boundary_that_holds_at_every_look(plans, written):
    rows = calls(1, 400)
    result = snrfloor.evaluate(plans["worth"], written(rows), up_to=1600)
    earned = np.subtract(*(0.05 * rows["score"] - rows["cost"]).to_numpy().reshape(3, -1)[1:])
    reach = stats.t.isf(0.05 / 4, 399) * stats.sem(earned) * (1600 / 400) ** 0.5
    assert result.checks[0].measured.ci == pytest.approx([earned.mean() - reach, earned.mean() + reach], abs=reach / 20)


def test_rows_past_up_to_can_break_a_promise_but_not_confirm_it(plans):
    rows = calls(1, 3000, small=0.8)
    at_the_limit = snrfloor.evaluate(plans["keep"], rows, up_to=40)
    assert (at_the_limit.n, at_the_limit.verdict.action, at_the_limit.verdict.up_to) == (40, "open", None)
    assert snrfloor.evaluate(plans["keep"], rows, up_to=2000).verdict.action == "kept"
    collapsed = rows.assign(score=rows["score"].mask((rows["system"] == "small") & (rows["id"] >= 2800), 0))
    assert snrfloor.evaluate(plans["keep"], collapsed, up_to=2800).verdict.action == "broken"


@pytest.mark.parametrize("given_as", ["sorted", "a part", "added to"])
def test_fitted_rows_get_no_pass(plans, written, given_as):
    old = calls(0)
    rows = {
        "sorted": old.sort_values(["score", "system"]),
        "a part": old[old["id"] % 3 == 0],
        "added to": pd.concat([calls(1).eval("id = id + 1000"), old]).sample(frac=1, random_state=0),
    }[given_as]
    result = snrfloor.evaluate(plans["keep"], written(rows))
    assert (codes(result), result.verdict.action, result.holds) == (["leak"], "open", False)
    old_pairs = pd.concat([pairs(0), pairs(1).eval("id = id + 1000")]).sample(frac=1, random_state=0)
    assert codes(snrfloor.evaluate(gate(cost=0.1), written(old_pairs))) == ["leak"]


def test_a_rankers_own_queries_get_no_pass_and_its_looks_are_allowed_for():
    def scores(seed):
        rows = snrfloor.simulate(snrfloor.ReaderWorld(queries=100, readers=4), seed)[0].to_frame()
        return rows.assign(query=rows["query"] + "b" * (seed == 2))

    ranker = snrfloor.stability(scores(0), operator="loo", n_resamples=19, n_splits=20, controls=False).router
    own = snrfloor.evaluate(ranker, pd.concat([scores(2), scores(0)[::-1]]))
    assert ("leak" in codes(own), own.holds) == (True, False)
    once, often = (snrfloor.evaluate(ranker, scores(1), up_to=up_to) for up_to in (None, 400))
    assert ("leak" in codes(once), once.holds) == (False, True)
    assert np.ptp(often.checks[0].measured.ci) > 2 * np.ptp(once.checks[0].measured.ci)
    assert not snrfloor.evaluate(ranker, scores(1).assign(score=0.0)).holds
    with pytest.raises(snrfloor.InputError, match="There are 100 queries"):
        snrfloor.evaluate(ranker, scores(1), up_to=50)
