"""Serving, routing and evaluating the plans that `choose` saves."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from snrfloor import InputError, SystemWorld
from snrfloor.serving.rows import as_rows
from snrfloor.studies.own_routers import plan_of
from tests import STORED

WORLD = SystemWorld(n=2000, systems=3, features=2, heterogeneity=1.0, confidence=0.9, agreement=0.9, cost_spread=0.3)
OPTIONS = {"single": {"keep": 0.5}, "mix": {}, "router": {"features": "x*"}, "cascade": {"confidence": "confidence"}}


def rows_of(seed, **changes):
    return snrfloor.simulate(replace(WORLD, **changes), seed)[0].to_frame()


@pytest.fixture(scope="module")
def routers():
    rows = rows_of(0)
    found = {kind: snrfloor.choose(rows, **{"keep": 0.97} | options) for kind, options in OPTIONS.items()}
    assert [result.choice.kind for result in found.values()] == list(OPTIONS)
    return {kind: result.router for kind, result in found.items()}


def stepped(router, rows):
    """Each example's calls, made one at a time as a service would."""
    paths = []
    for id_, own in rows.groupby("id"):
        request = {"id": id_, "x0": own["x0"].iloc[0], "x1": own["x1"].iloc[0]}
        confidence = dict(zip(own["system"], own["confidence"], strict=True))
        calls = []
        while system := router.next_system(request, [confidence[each] for each in calls]):
            calls.append(system)
        paths.append(calls)
    return paths


@pytest.mark.parametrize("kind", OPTIONS)
def test_route_and_evaluate_agree_with_serving_one_request_at_a_time(cli, routers, kind):
    routers[kind].save("router.json")
    rows = rows_of(1, n=400)
    rows.drop(columns=["score", "cost"]).to_csv("requests.csv", index=False)
    assert cli("route", "router.json", "requests.csv", "--out", "calls.csv").code == 0
    routed = pd.read_csv("calls.csv")
    paths = stepped(snrfloor.load_router("router.json"), rows)
    assert routed["calls"].tolist() == ["|".join(path) for path in paths]
    assert routed["system"].tolist() == [path[-1] for path in paths]

    cells = rows.set_index(["id", "system"])
    score = np.mean([cells.loc[(at, path[-1]), "score"] for at, path in enumerate(paths)])
    cost = np.mean([cells.loc[(at, system), "cost"] for at, path in enumerate(paths) for system in path])
    result = snrfloor.evaluate("router.json", rows)
    # evaluate averages over the lots, so the two differ by the lots' own error.
    table = snrfloor.load_scores(rows, features="x*", confidence="confidence")
    routes = plan_of(routers[kind], table.systems, table.features, table.signals).by_route
    chances = np.array(list(routes.values()))
    scores = np.array([table.scores[:, route[-1]] for route in routes])
    costs = np.array([table.costs[:, route].sum(axis=1) for route in routes])
    served_cost = cost * sum(map(len, paths)) / 400
    for found, served, values in ((result.score, score, scores), (result.cost, served_cost, costs)):
        error = np.sqrt((chances * (values - (chances * values).sum(axis=0)) ** 2).sum()) / 400
        assert found.estimate == pytest.approx(served, abs=3.5 * error, rel=1e-9)


def test_a_mix_keeps_its_shares_on_identical_requests_and_sticks_to_an_id(routers):
    router = routers["mix"]
    share = router.promise.calls[2]
    for requests in ([{}] * 2000, [{"id": at} for at in range(2000)]):
        dear = sum(router.decide(request) == "s2" for request in requests)
        assert stats.binomtest(dear, 2000, share).pvalue > 1e-6
    assert router.decide(requests[:50]).tolist() == [router.decide(request) for request in requests[:50]]


def test_serving_imports_only_numpy(routers, tmp_path):
    for kind, router in routers.items():
        router.save(tmp_path / f"{kind}.json")
    code = (
        "import glob, sys, snrfloor\n"
        "for path in glob.glob('*.json'):\n"
        "    router = snrfloor.load_router(path)\n"
        "    assert router.decide({'x0': 1, 'x1': 0}) in router.systems\n"
        "    router.next_system({'x0': 1, 'x1': 0}, [-3.0])\n"
        "print(sorted({'pandas', 'scipy', 'jax', 'sklearn', 'pydantic'} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


def test_strict_fails_only_when_the_promise_is_shown_to_be_broken(cli, routers):
    routers["cascade"].save("router.json")
    rows = rows_of(1)
    cheap = rows["system"] != "s2"
    tables = {"alike": rows, "worse": rows.assign(score=rows["score"].mask(cheap & (rows["id"] % 4 == 0), 0))}
    tables["dearer"] = rows.assign(cost=rows["cost"].mask(cheap, 2 * rows["cost"]))
    for name, table in tables.items():
        table.to_csv(f"{name}.csv")
    assert [cli("evaluate", "router.json", f"{name}.csv", "--strict").code for name in tables] == [0, 1, 1]
    assert cli("evaluate", "router.json", "worse.csv", "--json").json["holds"] is False


def test_the_gain_is_over_a_fixed_mix_of_equal_spend(routers):
    rows = rows_of(1)
    result = snrfloor.evaluate(routers["router"], rows)
    means = rows.groupby("system")[["cost", "score"]].mean()
    mix = np.interp(result.cost.estimate, means["cost"], means["score"])
    assert result.gain.estimate == pytest.approx(result.score.estimate - mix)
    assert result.gain.positive
    assert not snrfloor.evaluate(routers["router"], rows_of(1, heterogeneity=0.0)).gain.positive


def test_shifted_requests_get_a_caution_of_drift(cli, routers):
    routers["router"].save("router.json")
    rows = rows_of(1).eval("x0 = x0 + 2")
    rows[["id", "x0", "x1"]].drop_duplicates().to_csv("requests.csv")
    assert cli("route", "router.json", "requests.csv", "--json").json["cautions"][0]["code"] == "drift"
    assert "drift" in [each.code for each in snrfloor.evaluate(routers["router"], rows).cautions]


def test_rivals_are_compared_at_equal_spend(routers):
    rows = rows_of(1)
    router = routers["router"]
    assert snrfloor.evaluate(router, rows, against=routers["mix"]).against.gain.positive
    assert snrfloor.evaluate(routers["mix"], rows, against=routers["cascade"]).against.gain.negative
    rows = rows.assign(same=router.decide(rows), backwards=-rows["x0"] - rows["x1"])
    assert snrfloor.evaluate(router, rows, against_col="same").against.gain.estimate == pytest.approx(0, abs=0.002)
    against = snrfloor.evaluate(router, rows, against_col="backwards").against
    assert against.gain.positive
    assert against.cost.estimate == pytest.approx(0, abs=1e-8)
    with pytest.raises(InputError, match="'s9' is neither a system nor a number"):
        snrfloor.evaluate(router, rows.assign(same=rows["same"].mask(rows["id"] == 3, "s9")), against_col="same")


def test_new_rows_need_only_the_systems_that_are_called_and_the_reference(routers):
    rows = rows_of(1, n=200)
    assert snrfloor.evaluate(routers["single"], rows[rows["system"] != "s1"]).holds
    with pytest.raises(InputError, match="The plan calls 's0'"):
        snrfloor.evaluate(routers["single"], rows[rows["system"] != "s0"])


def test_the_rows_that_it_was_fitted_on_are_recognised(cli):
    rows_of(0, n=100).to_csv("rows.csv")
    cli("choose", "rows.csv", "--out", "out")
    assert cli("evaluate", "out/router.json", "rows.csv", "--json").json["verdict"]["in_doubt"]


def test_an_audits_router_is_judged_too(cli):
    def rewards(seed, heterogeneity):
        world = snrfloor.RewardWorld(n=1500, features=2, snr=0.2, heterogeneity=heterogeneity)
        return snrfloor.simulate(world, seed)[0].to_frame()

    options = {"base": "base", "costly": "costly", "features": "x*", "policies": "ridge", "n_resamples": 19}
    router = snrfloor.audit(rewards(0, 0.6), **options).router
    new = rewards(1, 0.6)
    result = snrfloor.evaluate(router, new)
    calls = router.decide(new)
    assert result.gain.estimate == pytest.approx(np.mean((calls - calls.mean()) * new["delta"]))
    assert (result.verdict.action, result.cost.estimate) == ("kept", pytest.approx(calls.mean()))
    assert not snrfloor.evaluate(router, new.eval("costly = base - delta")).holds
    assert snrfloor.evaluate(router, new.assign(theirs=new.index % 5 == 0), against_col="theirs").against.gain.positive


def test_a_router_of_release_1_is_judged_too():
    stored = STORED / "v1"
    assert snrfloor.evaluate(stored / "router-linear.json", stored / "rows.csv").gain.positive


@pytest.mark.parametrize(
    ("kind", "part", "name", "value"),
    [
        ("mix", "rule", "shares", [0.5, 0.6, 0]),
        ("router", "rule", "predictor", {"weights": [[1.0]]}),
        ("router", "rule", "shares", [2, -1]),
        ("router", "rule", "segment", "x0"),
        ("cascade", "rule", "signals", []),
        ("cascade", "rule", "decisions", None),
        ("cascade", "rule", "decisions", []),
        ("cascade", "promise", "segments", "x0"),
        ("cascade", "promise", "reference", "other"),
        ("cascade", "layout", "colour", "red"),
        ("mix", "profile", "mean_scores", [0.5]),
        ("mix", "fitted_rows", "share", 0),
        ("mix", "fitted_rows", "systems", ["other"]),
    ],
)
def test_a_damaged_plan_is_refused(cli, routers, kind, part, name, value):
    stored = routers[kind].to_dict()
    stored[part][name] = value
    Path("router.json").write_text(json.dumps(stored))
    run = cli("route", "router.json", "missing.csv")
    assert (run.code, "is damaged" in run.err) == (2, True)


def test_embeddings_let_a_router_read_words_that_it_never_saw(cli, rng):
    hard = ["algebra", "calculus", "geometry", "topology", "arithmetic", "statistics"]
    easy = ["pasta", "soup", "bread", "salad", "cheese", "rice"]
    topics = rng.choice(hard + easy, 400)
    large = rng.random(400) < 0.9
    prompts = [f"Question {at} about {topic}" for at, topic in enumerate(topics)]
    rows = pd.DataFrame({"prompt": prompts, "small": large & np.isin(topics, easy), "large": large})
    options = {"systems": ["small", "large"], "price": {"small": 1, "large": 10}, "text": "prompt", "keep": 0.9}
    snrfloor.choose(rows, embed="Xenova/all-MiniLM-L6-v2", **options).router.save("router.json")
    requests = [{"prompt": f"Question 7 about {topic}"} for topic in ("trigonometry", "noodles")]
    router = snrfloor.load_router("router.json")
    assert len(router.columns[-1].revision) == 40
    gaps = [router.columns[-1].encode(as_rows(each)) for each in requests]
    weights = router.rule.predictor.weights[-gaps[0].shape[1] :] @ [-1, 1, 0, 0]
    assert gaps[0] @ weights > 0 > gaps[1] @ weights
    assert np.mean((router.decide(rows) == "large") == np.isin(topics, hard)) > 0.9
