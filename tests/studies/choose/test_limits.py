"""Plans that read more of a reply, keep limits, and need no labels."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import snrfloor
from snrfloor import InputError, SystemWorld
from snrfloor.serving.rows import as_rows

SURE = SystemWorld(n=2000, systems=3, features=1, confidence=0.9, agreement=0.9)
PRICES = {"small": 0.0002, "large": 0.004}


def routed(cli, router, rows):
    """Each example's route, as `route` gives it."""
    router.save("router.json")
    rows.to_csv("new.csv", index=False)
    assert cli("route", "router.json", "new.csv", "--out", "calls.csv", "--force").code == 0
    return pd.read_csv("calls.csv").set_index("id")["calls"].str.split("|")


def languages(seed, n=2000):
    """The small system is as good as the large one, except on the one request in twenty that is German."""
    rng = np.random.default_rng(seed)
    lang = rng.choice(["en", "fr", "de"], n, p=[0.7, 0.25, 0.05])
    large = rng.random(n) < 0.9
    small = large & ((lang != "de") | (rng.random(n) < 0.3))
    return pd.DataFrame({"id": np.arange(n), "lang": lang, "small": small, "large": large})


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"length": 0.9}, {"signals": "tokens_out"}),
        ({"checker": 0.9}, {"signals": "check", "signal_cost": "signal_cost"}),
        (
            {"answers": 4, "systems": 4, "agreement": 0.2, "wrong_agreement": 0.0, "price_ratio": 300.0},
            {"answer": "answer"},
        ),
    ],
)
def test_each_signal_makes_a_cascade_that_truly_saves_what_it_says(settings, options):
    table, truth = snrfloor.simulate(SystemWorld(**{"n": 3000, "systems": 3, "features": 1} | settings))
    rows = table.to_frame()
    result = snrfloor.choose(rows, keep=0.99, of=truth.systems[-1], **options)
    true = truth.value(result.router)
    assert result.choice.kind == "cascade"
    assert true.kept >= 0.99
    assert true.saving == pytest.approx(result.choice.saving.estimate, abs=3.5 * result.choice.saving.se)
    assert true.saving > truth.value(snrfloor.choose(rows, keep=0.99, of=truth.systems[-1]).router).saving + 0.05


def test_a_check_is_paid_for_and_left_out_where_it_costs_too_much():
    world = SystemWorld(n=2000, systems=2, features=1, checker=0.9)
    options = {"keep": 0.97, "signals": "check", "signal_cost": "signal_cost"}
    result = snrfloor.choose(snrfloor.simulate(world)[0].to_frame(), **options)
    new = snrfloor.simulate(world, 1)[0].to_frame()
    found = snrfloor.evaluate(result.router, new)
    shares = {each.name: each.share for each in found.calls}
    assert found.cost.estimate == pytest.approx(shares["s0"] * (1e-4 + world.checker_price) + shares["s1"] * 3e-3)
    dear = snrfloor.simulate(replace(world, checker_price=3e-3))[0].to_frame()
    assert snrfloor.choose(dear, **options).choice.kind == "mix"


def test_a_plan_steps_through_answers_as_route_does(cli):
    world = SystemWorld(n=2000, systems=4, features=1, answers=4, confidence=0.5, agreement=0.2, price_ratio=300.0)
    options = {"keep": 0.99, "answer": "answer", "confidence": "confidence"}
    router = snrfloor.choose(snrfloor.simulate(world)[0].to_frame(), **options).router
    rows = snrfloor.simulate(replace(world, n=200), 1)[0].to_frame()
    routes = routed(cli, router, rows)
    assert routes.str.len().max() == 3
    for id_, own in rows.groupby("id"):
        known = own.set_index("system")[["answer", "confidence"]].to_dict("index")
        replies = {}
        while system := router.step({"id": id_}, replies).system:
            replies[system] = known[system]
        assert list(replies) == routes[id_]
    with pytest.raises(InputError, match="also reads 'answer'"):
        router.next_system({})


def test_the_headline_has_the_saved_routers_shares(cli):
    rows = snrfloor.simulate(replace(SURE, features=2, heterogeneity=1.0))[0].to_frame()
    result = snrfloor.choose(rows, keep=0.97, features="x*", confidence="confidence")
    calls = routed(cli, result.router, rows).explode().value_counts() / SURE.n
    assert calls.to_dict() == pytest.approx(result.choice.calls, abs=0.01)


@pytest.mark.parametrize("policies", [None, DecisionTreeRegressor(max_depth=2)])
@pytest.mark.parametrize("levels", [2, 5])
def test_a_router_on_categories_spends_and_scores_what_its_headline_says(rng, levels, policies):
    """All requests of a category tie, so the promised spend can only be met by splitting one of them."""
    topic = rng.integers(levels, size=3000)
    hardness = (topic / (levels - 1)) ** 2
    rows = pd.DataFrame(
        {"topic": topic, "small": rng.random(3000) < 0.88 - 0.6 * hardness, "large": rng.random(3000) < 0.85}
    )
    result = snrfloor.choose(rows, systems=list(PRICES), price=PRICES, categorical="topic", keep=0.9, policies=policies)
    plan = result.router.plan(as_rows(rows), {})
    assert result.choice.kind == "router"
    assert (plan.calls @ list(PRICES.values())).mean() == pytest.approx(result.choice.cost.estimate, rel=0.05)
    assert (plan.answers * rows[list(PRICES)]).sum(axis=1).mean() == pytest.approx(
        result.choice.score.estimate, abs=0.01
    )


def test_a_router_keeps_the_specialists_that_few_requests_need(rng):
    topic = rng.choice(4, 6000, p=[0.955, 0.015, 0.015, 0.015])
    large = rng.random(6000) < 0.9
    rows = pd.DataFrame({"topic": topic, "large": large} | {f"for{at}": large & (topic == at) for at in range(4)})
    price = {"large": 0.01} | {f"for{at}": 0.0001 + at / 1e6 for at in range(4)}
    result = snrfloor.choose(rows.assign(id=range(6000)), systems=list(price), price=price, categorical="topic")
    requests = [{"id": at, "topic": at} for at in range(4)]  # an id fixes the lot
    assert result.router.decide(requests).tolist() == [f"for{at}" for at in range(4)]


@pytest.mark.parametrize("budget", [0.0062, 0.0065, 0.0068, 0.0071])
def test_protecting_segments_never_takes_the_saved_router_past_its_budget(rng, budget):
    lang = rng.choice(["en", "de"], 2000)
    rows = pd.DataFrame({"lang": lang, "small": rng.random(2000) < 0.72, "large": rng.random(2000) < 0.9})
    price = {"small": 0.001, "large": 0.01}
    result = snrfloor.choose(rows, systems=list(price), price=price, segments="lang", spend=budget)
    spend = (result.router.plan(as_rows(rows), {}).calls @ list(price.values())).mean()
    assert not result.choice.meets_goal or spend <= budget


def test_a_fixed_plan_leaves_a_new_segment_to_the_reference():
    rows = languages(0).eval("small = large")
    result = snrfloor.choose(rows, systems=list(PRICES), price=PRICES, of="large", keep=0.9, segments="lang")
    assert (result.choice.kind, result.choice.calls) == ("single", {"small": 1})
    assert result.router.decide([{"lang": "de"}, {"lang": "zh"}]).tolist() == ["small", "large"]


def test_a_group_stays_with_one_draw(cli):
    rows = snrfloor.simulate(SystemWorld(n=3000, systems=2, features=1, group_size=5))[0].to_frame()
    result = snrfloor.choose(rows, keep=0.9, group="group")
    assert result.choice.kind == "mix"
    groups = rows.drop_duplicates("id").set_index("id")["group"]
    systems = routed(cli, result.router, rows).str[0]
    assert (systems.nunique(), systems.groupby(groups).nunique().max()) == (2, 1)


def test_your_own_regressor_wins_where_ridge_sees_nothing(cli, rng):
    x = rng.normal(size=(2000, 2))
    large = rng.random(2000) < 0.9
    rows = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "small": large & (np.abs(x[:, 0]) < 1), "large": large})
    options = {"systems": list(PRICES), "price": PRICES, "features": ["a", "b"], "keep": 0.95}
    result = snrfloor.choose(rows, policies={"mine": DecisionTreeRegressor(max_depth=2)}, **options)
    assert [(each.name, each.chosen) for each in result.learners] == [("ridge", False), ("mine", True)]
    easy, hard = (result.router.step_chances({"a": a, "b": 0}, {}) for a in (0, -3))
    assert (easy, hard["large"] > 0.7) == ({"small": 1}, True)
    assert result.choice.saving.estimate > snrfloor.choose(rows, **options).choice.saving.estimate + 0.3

    rows.to_csv("rows.csv", index=False)
    Path("own_tree.py").write_text("from sklearn.tree import DecisionTreeRegressor as T\nmodel = T(max_depth=2)\n")
    words = ["rows.csv", "--systems", "small,large", "--price", "small=1,large=9", "--features", "a,b"]
    run = cli("choose", *words, "--policies", "own_tree:model", "--out", "own", "--json")
    assert run.json["choice"]["kind"] == "router"
    assert "a file cannot hold" in " ".join(run.json["warnings"])
    assert not Path("own/router.json").exists()
    assert cli("choose", *words, "--policies", "splines", "--out", "built-in").code == 0
    assert snrfloor.load_router("built-in/router.json").step_chances({"a": 2, "b": 0}, {})["large"] > 0.7


def test_a_regressor_that_learns_noise_by_heart_is_not_advised():
    table, _ = snrfloor.simulate(SystemWorld(n=1000, systems=2))
    assert snrfloor.choose(table, keep=0.95, policies=DecisionTreeRegressor()).choice.kind == "mix"


def test_a_harmed_segment_is_named_with_the_command_that_protects_it(cli):
    rows = languages(0)
    rows.to_csv("rows.csv", index=False)
    words = ["rows.csv", "--systems", "small,large", "--price", "small=0.0002,large=0.004", "--keep", 0.93]
    found = cli("choose", *words, "--features", "lang", "--json").json
    german = rows[rows["lang"] == "de"]
    worst = found["choice"]["segments"][0]
    assert (worst["name"], worst["n"]) == ("de", len(german))
    assert worst["kept"]["estimate"] == pytest.approx(german["small"].mean() / german["large"].mean())
    assert [each["code"] for each in found["cautions"]] == ["segment"]

    advised = re.search(r"snrfloor (choose .*)", cli("choose", *words, "--features", "lang").out)[1]
    protected = cli(*shlex.split(advised), "--out", "out", "--json").json
    assert not protected["cautions"]
    assert min(each["kept"]["estimate"] for each in protected["choice"]["segments"]) >= 0.9
    assert protected["choice"]["saving"]["estimate"] > 0.8
    (limit,) = protected["limits"]
    assert (limit["binds"], limit["cost"]) == (True, pytest.approx(PRICES["small"]))

    router = snrfloor.load_router("out/router.json")
    requests = [{"id": at, "lang": lang} for at, lang in enumerate(["en", "de", "unseen"])]  # an id fixes the lot
    assert router.decide(requests).tolist() == ["small", "large", "large"]
    new = languages(1, 6000)
    french = new.assign(small=new["small"] & ((new["lang"] != "fr") | (new["id"] % 6 > 0)))
    states = [{each.promise: each.status for each in snrfloor.evaluate(router, own).checks} for own in (new, french)]
    assert [each["keep 90% for every lang"] for each in states] == ["kept", "broken"]


def test_no_segment_is_called_harmed_where_none_is():
    world = SystemWorld(n=600, systems=2, features=1, segments=8)
    draws = (snrfloor.simulate(world, seed)[0] for seed in range(20))
    assert not any(each.harmed for table in draws for each in snrfloor.choose(table, keep=0.95).choice.segments)


def test_the_p95_is_that_of_the_routes_and_a_limit_holds_it(cli):
    world = replace(SURE, latency=200.0)
    rows = snrfloor.simulate(world)[0].to_frame().rename(columns={"latency": "latency_ms"})
    new = snrfloor.simulate(replace(world, n=20_000), 1)[0].to_frame().rename(columns={"latency": "latency_ms"})
    times = new.set_index(["id", "system"])["latency_ms"]

    def true_p95(result):
        calls = routed(cli, result.router, new).explode()
        return np.quantile(times[list(calls.items())].groupby("id").sum(), 0.95)

    free = snrfloor.choose(rows, keep=0.97, confidence="confidence")
    assert free.choice.p95.ci[0] < true_p95(free) < free.choice.p95.ci[1]
    assert free.reference.p95.estimate == pytest.approx(rows.query("system == 's2'")["latency_ms"].quantile(0.95), 0.01)
    assert f"Its p95 latency is {free.choice.p95.estimate:,.0f} ms" in str(free.verdict)

    most = 0.9 * free.choice.p95.estimate
    limited = snrfloor.choose(rows, keep=0.97, confidence="confidence", p95=most)
    assert limited.choice.meets_goal
    assert true_p95(limited) <= most
    (limit,) = limited.limits
    assert (limit.binds, limit.cost) == (True, pytest.approx(free.choice.cost.estimate))
    assert not snrfloor.evaluate(limited.router, new.eval("latency_ms = 1.3 * latency_ms")).holds

    hopeless = snrfloor.choose(rows, keep=0.97, p95=100)
    assert (hopeless.verdict.action, hopeless.limits[0].binds) == ("unreachable", True)


def test_a_second_metric_is_kept_too():
    table, truth = snrfloor.simulate(SystemWorld(n=2000, systems=3, features=1, tradeoff=0.2))
    rows = table.to_frame()

    def second(result):
        return sum(
            share * truth.second_scores[truth.systems.index(name)] for name, share in result.choice.calls.items()
        )

    limited = snrfloor.choose(rows, keep=0.9, also={"second": 0.95})
    assert second(snrfloor.choose(rows, keep=0.9)) < 0.95 * truth.second_scores[-1] <= second(limited)
    assert limited.limits[0].binds
    worse = snrfloor.simulate(SystemWorld(n=4000, systems=3, features=1, tradeoff=0.6), 1)[0].to_frame()
    assert not snrfloor.evaluate(limited.router, worse).holds


def test_an_excluded_system_is_never_called_and_may_be_the_reference():
    rows = snrfloor.simulate(replace(SURE, systems=5))[0].to_frame()
    result = snrfloor.choose(rows, keep=0.93, of="s4", exclude=["S4", "*0"], confidence="confidence")
    assert result.choice.meets_goal
    assert result.goal.reference == "s4"
    assert {name for plan in (*result.alternatives, *result.frontier) for name in plan.calls} <= {"s1", "s2", "s3"}
    assert [each.name for each in result.systems if each.excluded] == ["s0", "s4"]


def answers(seed, n=1500):
    rng = np.random.default_rng(seed)
    today = rng.choice(["Oslo", "Rome", "Lima", "3"], n)
    is_sure = rng.random(n) < 0.7
    cheap = np.where(is_sure, np.char.add(np.char.lower(today), "."), "Paris")
    parts = {"today": (today, 0.0, 0.004), "cheap": (cheap, is_sure + rng.normal(size=n) / 10, 0.0002)}
    frames = [
        pd.DataFrame({"id": np.arange(n), "system": name, "answer": text, "confidence": sure, "cost": cost})
        for name, (text, sure, cost) in parts.items()
    ]
    return pd.concat(frames).sample(frac=1, random_state=0), is_sure


def test_with_no_labels_the_promise_is_agreement(cli):
    rows, agrees = answers(0)
    result = snrfloor.choose(rows, agree_with="today", keep=0.95, confidence="confidence")
    assert {each.name: each.score.estimate for each in result.systems} == {"cheap": agrees.mean(), "today": 1}
    assert (result.choice.kind, result.goal.reference) == ("cascade", "today")
    assert "Agreeing is not being right" in " ".join(result.verdict.caveats)
    new, agrees = answers(1)
    answered_by_today = routed(cli, result.router, new).str[-1].sort_index() == "today"
    found = snrfloor.evaluate(result.router, new)
    assert found.kept.estimate == pytest.approx(np.mean(agrees | answered_by_today), abs=0.005)


def test_agreement_is_the_same_from_a_wide_table_a_metric_and_a_judge():
    rows, agrees = answers(0)
    wide = rows.pivot(index="id", columns="system", values="answer")
    wordy = rows.assign(answer="Let me think.\nAnswer: " + rows["answer"])
    judged = rows.assign(score=np.where(rows["system"] == "today", np.nan, agrees[rows["id"]])).drop(columns="answer")
    tables = [
        snrfloor.load_scores(wide, systems=["cheap", "today"], agree_with="today"),
        snrfloor.load_scores(wordy, agree_with="today", metric="stated"),
        snrfloor.load_scores(judged, agree_with="today"),
    ]
    for table in tables:
        assert dict(zip(table.systems, table.scores.mean(axis=0), strict=True)) == {"cheap": agrees.mean(), "today": 1}


def test_long_names_are_shortened_and_given_whole_once(cli):
    rows = snrfloor.simulate(SystemWorld(n=400, systems=24, features=1))[0].to_frame()
    rows.assign(system="accounts/acme-research/models/llama-" + rows["system"] + "-instruct").to_csv("rows.csv")
    assert cli("choose", "rows.csv", "--keep", 0.8, "--out", "out").code == 0
    result = json.loads(Path("out/result.json").read_text())
    assert re.search(r"llama-s\d+", result["verdict"]["summary"])
    assert not re.search("acme|instruct", result["verdict"]["summary"])
    assert Path("out/report.html").read_text().count(">accounts/acme-research/models/llama-s7-instruct<") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p95": 5, "latency": ""}, "--latency"),
        ({"p95": 0.9}, "in the unit of the column"),
        ({"segment_keep": 0.9}, "Name their column"),
        ({"segments": "x0"}, "Merge the small ones"),
        ({"segments": "nothing"}, "nothing"),
        ({"exclude": "gpt*"}, "matches none"),
        ({"exclude": "s*"}, "leaves no system"),
        ({"policies": "splines"}, "--features"),
        ({"agree_with": "s9"}, "no system 's9'"),
        ({"agree_with": "s2"}, "agrees with itself"),
        ({"agree_with": "s2", "answer": "x0", "of": "s1"}, "Leave out --of"),
    ],
)
def test_a_bad_limit_gets_a_message(options, message):
    rows = snrfloor.simulate(replace(SURE, n=300, latency=200.0))[0].to_frame()
    with pytest.raises(InputError, match=message):
        snrfloor.choose(rows, **options)
