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


AB = {"base": "s0", "costly": "s1"}


def overlap_of(rows, **options):
    """The log's own cautions, and whether it can bear a verdict."""
    table = snrfloor.load_scores(rows, logged=True, **AB, **options)
    return [each for each in table.notes.cautions if each.code == "overlap"], table.design.is_sound


def assigned(rng, chance):
    """A log of two equal systems, where `chance` (n,) is that of s1, and requests with a higher one are harder."""
    ran = rng.random(len(chance)) < chance
    scores = rng.random(len(chance)) < 1.2 - np.argsort(np.argsort(chance)) / len(chance)
    return pd.DataFrame({"system": np.where(ran, "s1", "s0"), "score": scores.astype(int)})


@pytest.mark.parametrize("name", ["propensity", "Propensity", "propensity_score"])
def test_a_column_called_propensity_is_used(name):
    rows = log()
    named = snrfloor.audit(rows, propensity="propensity", logged=True, **AB).mean_effect
    assert snrfloor.audit(rows.rename(columns={"propensity": name}), logged=True, **AB).mean_effect == named


def test_propensities_in_only_one_file_are_not_passed_over(cli):
    log()[:1500].to_csv("a.csv", index=False)
    log()[1500:].drop(columns="propensity").to_csv("b.csv", index=False)
    run = cli("choose", "a.csv", "b.csv", "--logged")
    assert (run.code, "b.csv" in run.err, "propensity" in run.err) == (2, True, True)


CAUSES = {
    "length": lambda rank: rank + 20,
    "tokens_in": lambda rank: rank + 20,
    "c7": lambda rank: rank / 7,
    "tier": lambda rank: np.where(rank < 1000, "free", "paid"),
    "prompt": lambda rank: ["Please tell me all about this one " + "thing " * (each // 100) for each in rank],
    "created_at": lambda rank: (np.datetime64("2024-01-01T00:00") + rank).astype(str),
}


@pytest.mark.parametrize("name", CAUSES)
def test_randomisation_is_tested_on_columns_that_no_option_names(rng, name):
    rank = rng.permutation(2000) // 2 * 2
    column = {name: CAUSES[name](rank)}
    (caution,), is_sound = overlap_of(assigned(rng, np.where(rank < 1000, 0.4, 0.6)).assign(**column))
    assert (caution.columns, is_sound) == ((name,), False)
    assert overlap_of(assigned(rng, np.full(2000, 0.4)).assign(**column)) == ([], True)


def test_what_a_call_brings_is_no_sign_against_randomisation(rng):
    rows = assigned(rng, np.full(2000, 0.5))
    dear = (rows["system"] == "s1").to_numpy()
    outcomes = ("cost", "latency_ms", "tokens_out", "response_length", "clicked")
    rows = rows.assign(**{name: rng.poisson(1 + 3 * dear) for name in outcomes}, bucket=np.where(dear, "B", "A"))
    assert overlap_of(rows) == ([], True)


def test_users_who_were_randomised_whole_do_not_make_their_columns_look_like_causes(rng):
    user = rng.integers(100, size=5000)
    rows = assigned(rng, np.full(100, 0.5)).iloc[user].assign(score=rng.random(5000), user_id=user)
    assert overlap_of(rows.assign(country=rng.choice(list("abcdefgh"), 100)[user])) == ([], True)


def test_times_show_that_a_log_was_only_sorted_by_system(rng):
    rows = assigned(rng, np.full(2000, 0.5)).assign(ts=1_700_000_000 + np.arange(2000)).sort_values("system")
    assert snrfloor.audit(rows, logged=True, **AB).cautions == ()
    assert codes(snrfloor.audit(rows.drop(columns="ts"), logged=True, **AB)) == ["drift"]


@pytest.mark.parametrize("whose", ["s0", "s1"])
def test_one_systems_chance_on_every_row_is_read_as_that(rng, whose):
    chance = rng.choice([0.42, 0.58], 4000)
    rows = assigned(rng, chance)
    right = snrfloor.audit(rows.assign(propensity=np.where(rows["system"] == "s1", chance, 1 - chance)), **AB)
    result = snrfloor.audit(rows.assign(propensity=chance if whose == "s1" else 1 - chance), **AB)
    assert result.mean_effect.ci == pytest.approx(right.mean_effect.ci)
    assert (codes(right), codes(result), result.verdict.in_doubt) == ([], ["overlap"], False)
    assert repr(whose) in result.cautions[0].message


def test_shares_that_do_not_match_the_stated_chances_give_no_verdict(rng):
    stated = rng.choice([0.4, 0.6], 4000)
    rows = assigned(rng, np.where(stated > 0.5, 0.7, 0.3))
    (caution,), is_sound = overlap_of(rows.assign(propensity=np.where(rows["system"] == "s1", stated, 1 - stated)))
    assert not is_sound

    is_paid = rng.random(4000) < 0.5
    rows = assigned(rng, np.where(is_paid, 0.6, 0.4)).assign(propensity=0.5, tier=np.where(is_paid, "paid", "free"))
    (caution,), is_sound = overlap_of(rows)
    assert (caution.columns, is_sound) == (("tier",), False)
