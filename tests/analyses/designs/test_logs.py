"""Production logs, in which each request went to one system."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from econml.dr import LinearDRLearner
from sklearn.linear_model import LinearRegression, LogisticRegression

import snrfloor

WORLD = snrfloor.SystemWorld(
    n=3000, systems=2, worst=0.6, best=0.7, features=2, difficulty=0.25, logging=2, exploration=0
)
PAIR = {"base": "s0", "costly": "s1", "logged": True, "features": ["x0", "x1"], "policies": "ridge"}
FLAGS = ("--base", "s0", "--costly", "s1", "--logged", "--features", "x*", "--policies", "ridge")


def log(seed=0, **changes):
    return snrfloor.simulate(replace(WORLD, **changes), seed)[0].to_frame()


def codes(result):
    return [caution.code for caution in result.cautions]


def test_the_effect_agrees_with_econml_where_the_plain_difference_is_wrong():
    rows = log()
    result = snrfloor.audit(rows, propensity="propensity", **PAIR)
    peer = LinearDRLearner(
        model_propensity=LogisticRegression(), model_regression=LinearRegression(), cv=5, random_state=0
    )
    peer.fit(rows["score"], rows["system"] == "s1", W=rows[["x0", "x1"]])
    low, high = peer.ate_interval(T0=False, T1=True)
    ours = result.mean_effect
    assert ours.estimate == pytest.approx(peer.ate(T0=False, T1=True), abs=ours.se / 2)
    assert ours.ci[1] - ours.ci[0] <= 1.05 * (high - low)
    assert ours.ci[0] > 0 > np.diff(rows.groupby("system")["score"].mean())[0]
    assert (result.verdict.action, result.verdict.in_doubt) == ("always", False)
    assert result.routing.policies[0].method == "sequential"
    weights = 1 / rows.query("system == 's0'")["propensity"]
    assert result.design.systems[0].effective_rows == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    shuffled = snrfloor.audit(rows.sample(frac=1, random_state=0), propensity="propensity", **PAIR)
    assert shuffled.mean_effect.ci == pytest.approx(ours.ci)


def test_a_loss_gives_the_same_gain():
    gains = snrfloor.audit(log(), propensity="propensity", **PAIR)
    losses = snrfloor.audit(log().eval("score = 1 - score"), propensity="propensity", lower_is_better=True, **PAIR)
    assert losses.mean_effect.estimate == pytest.approx(gains.mean_effect.estimate, abs=0.002)
    assert losses.design.uniform.estimate == pytest.approx(1 - gains.design.uniform.estimate, abs=0.002)


def test_without_propensities_only_a_random_log_gets_a_verdict():
    assert snrfloor.audit(log(logging=0).drop(columns="propensity"), **PAIR).verdict.action == "always"
    by_size = log(logging=0).query("(system == 's1') == (abs(x0) > 0.7)")
    by_time = log(logging=0).query("system == 's1' or id < 1500 or id % 4 == 0")
    for rows in (log(), by_size, by_time):
        result = snrfloor.audit(rows.drop(columns="propensity"), **PAIR)
        assert (result.verdict.action, result.verdict.in_doubt, result.router) == ("collect", True, None)
        assert "not randomised" in next(each.message for each in result.cautions if each.code == "overlap")


def test_requests_that_never_get_a_system_are_named_with_the_exploration_that_would_mend_it():
    rows = log(logging=0).query("system == 's0' or x0 < 0.5")
    rows = rows.assign(propensity=np.where(rows["x0"] < 0.5, 0.5, 1))
    result = snrfloor.audit(rows, propensity="propensity", **PAIR)
    said = " ".join(each.message for each in result.cautions if each.code == "overlap")
    assert f"{np.sum(rows['x0'] >= 0.5):,} of" in said
    assert "'s1'" in said
    assert "at random for at least" in said
    assert result.verdict.action == "collect"
    assert snrfloor.choose(rows, logged=True, propensity="propensity").router is None


@pytest.mark.parametrize("command", [("audit", "--base", "s0", "--costly", "s1"), ("choose",)])
@pytest.mark.parametrize("columns", [["id", "system", "score", "cost"], ["system", "score", "cost"]])
def test_a_log_without_the_flag_gets_a_message_that_names_it(cli, command, columns):
    log()[columns].to_csv("log.csv", index=False)
    run = cli(*command, "log.csv", "--system", "system", "--score", "score")
    assert run.code == 2
    assert "--logged" in run.err


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("propensity = 100 * propensity", {}, "is not a chance"),
        ("id = id // 2", {}, "--group"),
        ("x0 = x0", {"features": "propensity"}, "only after a call"),
        ("x0 = x0", {"costly": "s2"}, "s1"),
    ],
)
def test_a_faulty_log_gets_one_message(change, options, message):
    with pytest.raises(snrfloor.InputError, match=message):
        snrfloor.audit(log().eval(change), **(PAIR | {"propensity": "propensity"} | options))


def test_a_router_explores_and_is_judged_on_its_own_log(cli):
    world = replace(WORLD, n=6000, worst=0.45, best=0.85, heterogeneity=1, difficulty=0, exploration=0.3)
    snrfloor.simulate(world)[0].to_frame().to_csv("log.csv", index=False)
    options = ("--logged", "--propensity", "propensity", "--features", "x*", "--keep", 0.9, "--out", "out", "--json")
    assert cli("choose", "log.csv", *options).json["choice"]["kind"] == "router"

    everything = snrfloor.simulate(replace(world, logging=None), 1)[0].to_frame()
    everything.to_csv("both.csv", index=False)
    cli("route", "out/router.json", "both.csv", "--explore", 0.2, "--out", "calls.csv")
    calls = pd.read_csv("calls.csv")
    assert (calls["propensity"].min(), calls["propensity"].max()) == pytest.approx((0.1, 0.9))
    assert np.mean(calls["propensity"] < 0.5) == pytest.approx(0.1, abs=3.5 * (0.09 / 6000) ** 0.5)
    request = everything.iloc[0].to_dict()
    assert snrfloor.load_router("out/router.json").explore(request, 0.2) == tuple(
        calls.loc[0, ["system", "propensity"]]
    )

    everything.merge(calls, on=["id", "system"]).to_csv("served.csv", index=False)
    from_log = cli("evaluate", "out/router.json", "served.csv", "--json").json
    in_full = cli("evaluate", "out/router.json", "both.csv", "--no-logged", "--json").json
    assert (from_log["holds"], from_log["design"]["kind"], in_full["design"]) == (True, "logged", None)
    assert from_log["score"]["estimate"] == pytest.approx(in_full["score"]["estimate"], abs=2 * from_log["score"]["se"])


def test_an_audits_router_explores_and_a_log_is_a_pilot(cli):
    log(worst=0.4, best=0.8, heterogeneity=1, difficulty=0).to_csv("log.csv", index=False)
    options = (*FLAGS, "--propensity", "propensity")
    audited = cli("audit", "log.csv", *options, "--cost", 0.4, "--out", "out", "--json").json
    assert audited["verdict"]["action"] == "route"
    router = snrfloor.load_router("out/router.json")
    calls, chances = router.explore(pd.read_csv("log.csv"), 0.5)
    assert chances == pytest.approx(np.where(calls == router.decide(pd.read_csv("log.csv")), 0.75, 0.25))
    assert cli("evaluate", "out/router.json", "log.csv", "--json").json["gain"]["ci"][0] > 0

    plan = cli(
        "plan", "mean", "--pilot", "log.csv", *FLAGS[:5], "--propensity", "propensity", "--effect", 0.05, "--json"
    ).json
    without_features = snrfloor.audit("log.csv", base="s0", costly="s1", logged=True, propensity="propensity")
    assert plan["n"] == pytest.approx(3000 * (2.8 * without_features.mean_effect.se / 0.05) ** 2, rel=0.25)


def test_hillstroms_e_mail(cli, real_data):
    arms = ("--system", "segment", "--score", "visit", "--base", "No E-Mail", "--costly", "Mens E-Mail")
    features = ("--features", "recency,history,mens,womens,newbie,channel", "--policies", "ridge")
    result = cli("audit", real_data / "hillstrom" / "hillstrom.csv.gz", "--logged", *arms, *features, "--json").json
    assert result["mean_effect"]["estimate"] == pytest.approx(0.0766, abs=0.001)
    assert result["design"]["is_sound"]


def test_open_bandit_logs(real_data):
    def chosen(name):
        rows = pd.read_csv(
            real_data / "open-bandit" / f"{name}.csv.gz", usecols=["item_id", "click", "propensity_score"]
        )
        return snrfloor.choose(
            rows.assign(cost=1), logged=True, system="item_id", score="click", propensity="propensity_score", worth=1
        )

    by_sampling, at_random = (chosen(name).design for name in ("bts-men", "random-men"))
    assert at_random.uniform.estimate == pytest.approx(0.0046, abs=0.0002)
    assert abs(by_sampling.uniform.estimate - 0.0046) < 1.96 * np.hypot(by_sampling.uniform.se, at_random.uniform.se)
    assert by_sampling.effective_rows == pytest.approx(656, abs=1)
    women = chosen("bts-women")
    assert ("overlap" in codes(women), women.verdict.action, women.router) == (True, "collect", None)


def test_a_ramp_is_seen_among_returning_users():
    rows = log(logging=0).query("(system == 's1') == (id % 10 < id / 300)")
    result = snrfloor.audit(rows.assign(user=rows["id"] % 97), group="user", **PAIR)
    assert (result.verdict.action, "overlap" in codes(result)) == ("collect", True)


def test_a_few_requests_that_one_system_never_gets_are_noticed(rng):
    is_long = rng.random(200_000) < 0.04
    system = np.where(is_long, rng.choice(["s0", "s2"], 200_000), rng.choice(["s0", "s1", "s2"], 200_000))
    rows = pd.DataFrame({"system": system, "score": rng.random(200_000), "propensity": np.where(is_long, 1 / 2, 1 / 3)})
    assert not snrfloor.audit(rows, base="s0", costly="s1", logged=True, propensity="propensity").design.is_sound
