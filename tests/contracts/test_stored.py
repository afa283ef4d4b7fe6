"""What a release stored keeps working. A new format version adds a sample, and none is ever edited."""

import gzip
import json
import shlex
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.studies.run.entry import load_study

STORED = Path(__file__).parent.parent / "stored"
V1 = STORED / "v1"
V2 = STORED / "v2"
V3 = STORED / "v3"
V4 = STORED / "v4"
RELEASE = STORED / "0.2.0"
COMMANDS = json.loads((RELEASE / "commands.json").read_text())
DECISIONS = json.loads((RELEASE / "decisions.json").read_text())
#: The commands that wrote the stored results, with the name of each one's file.
WRITERS = {
    "audit.json": "audit rows.csv --delta d --features length --policies ridge --n-resamples 19 --no-controls",
    "stability.json": "stability readers/scores-open.csv --operator single --n-resamples 19 --n-splits 20",
    "plan.json": "plan mean --snr 0.1",
    "validate.json": "validate mean --trials 20",
    "simulated.truth.json": "simulate rewards --n 10 --out simulated.csv",
}


@pytest.fixture
def v1(cli):
    shutil.copytree(V1, ".", dirs_exist_ok=True)


@pytest.fixture
def release(cli):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    """The servers that filled the stored caches are gone, and their ports may be someone else's by now."""
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"A request went to {address}"))


@pytest.fixture(params=["as stored", "saved again"])
def load(request, tmp_path):
    def load_router(path):
        router = snrfloor.load_router(path)
        if request.param == "as stored":
            return router
        router.save(tmp_path / "again.json")
        return snrfloor.load_router(tmp_path / "again.json")

    return load_router


def read_json(path):
    if Path(path).exists():
        return json.loads(Path(path).read_bytes())
    return json.loads(gzip.decompress(Path(f"{path}.gz").read_bytes()))


@pytest.mark.parametrize("kind", ["linear", "clusters", "regimes", "tree", "gate"])
def test_a_stored_router_decides_as_it_did(load, kind):
    rows, then = pd.read_csv(V1 / "rows.csv", dtype={"id": str}), pd.read_csv(V1 / "decisions.csv")
    router = load(V1 / f"router-{kind}.json")
    assert router.score(rows) == pytest.approx(then[f"{kind} score"].to_numpy())
    assert router.decide(rows).tolist() == then[f"{kind} call"].tolist()


def test_a_stored_cache_still_answers_every_call(cli, v1):
    Path("again").mkdir()
    shutil.move("cache.sqlite", "again")
    command = ("run", "collect.toml", "--out", "again", "--json")
    assert cli(*command, "--dry-run").json["calls"] == 0  # first, since its endpoint is gone
    assert cli(*command).json["spent"] == json.loads(Path("readers/result.json").read_text())["spent"] > 0
    pd.testing.assert_frame_equal(pd.read_csv("again/scores-open.csv"), pd.read_csv("readers/scores-open.csv"))


def test_stored_configs_load_with_their_settings():
    assert snrfloor.load_world(V1 / "rewards.toml") == snrfloor.RewardWorld(
        n=50, snr=0.1, noise="sparse", zero_share=0.5
    )
    evidence = (snrfloor.EvidenceType("supporting", 2), snrfloor.EvidenceType("noise", signed_stability=0.0))
    assert snrfloor.load_world(V1 / "readers.toml") == snrfloor.ReaderWorld(operator="single", evidence=evidence)
    sweep, lists, recommend = (load_study(V1 / f"{name}.toml") for name in ("sweep", "lists", "recommend"))
    assert (sweep.methods, sweep.grid, lists.path) == (("mean",), {"snr": [0, 0.1]}, "lists.csv")
    assert (recommend.cohort.size, recommend.slices.sparse, recommend.backbones.seeds) == (40, 3, 0)


def test_stored_runs_give_the_ledger_their_figures(cli, v1):
    options = (
        "--only",
        "a-ndcg-mind-pool,b-eligible-ramdocs",
        "--results",
        "recommender",
        "--results",
        "readers",
        "--quick",
    )
    then = json.loads(Path("recommender/result.json").read_text())["findings"]["experiments"]["schemes"][0]
    claim, eligible = cli("reproduce", *options, "--json").json["claims"]
    assert eligible["measured"] == 4
    assert (claim["measured"], claim["evidence"]) == (pytest.approx(then["without"]), "real data in your run")


def keys(value, path=""):
    if isinstance(value, dict):
        return {path} | {each for name, item in value.items() for each in keys(item, f"{path}.{name}")}
    return {path}.union(*(keys(item, f"{path}[]") for item in value)) if isinstance(value, list) else {path}


@pytest.mark.parametrize("name", WRITERS)
def test_a_result_still_has_every_key_of_the_stored_one(cli, v1, name):
    then = json.loads(Path("results", name).read_text())
    assert sorted(keys(then) - keys(cli(*WRITERS[name].split(), "--json").json)) == []


def test_the_ledger_still_has_its_columns_and_claims(cli):
    then = pd.read_csv(V1 / "results" / "ledger.csv")
    assert cli("reproduce", "--only", ",".join(then["id"]), "--out", "out").code == 0
    now = pd.read_csv("out/ledger.csv")
    assert list(now.columns[: then.shape[1]]) == list(then.columns)
    pd.testing.assert_frame_equal(now[["id", "measured", "status"]], then[["id", "measured", "status"]])


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("kind", ["mix", "router", "cascade"])
def test_a_stored_choice_calls_as_it_did_and_can_be_evaluated(cli, kind, saved_again):
    path = V2 / f"choice-{kind}.json"
    if saved_again:
        snrfloor.load_router(path).save("again.json")
        path = "again.json"
    runs = V2 / "runs.csv"
    calls = [row["calls"] for row in cli("route", path, runs, "--json").json["decisions"]]
    assert calls == pd.read_csv(V2 / "calls.csv")[kind].tolist()
    assert snrfloor.evaluate(path, runs).n == 40


def test_a_stored_router_of_version_2_decides_as_it_did(load):
    rows = pd.read_csv(V2 / "learned-rows.csv")
    router = load(V2 / "learned.json")
    assert router.score(rows) == pytest.approx(rows["score"].to_numpy())
    assert router.decide(rows).tolist() == rows["call"].tolist()


@pytest.mark.parametrize("kind", ["linear", "clusters", "tree"])
def test_a_stored_text_router_of_version_1_decides_as_it_did(load, kind):
    folder = STORED / "v1-text"
    rows, then = read_json(folder / "rows.json"), pd.read_csv(folder / "decisions.csv")
    router = load(folder / f"router-{kind}.json")
    assert router.score(rows) == pytest.approx(then[f"{kind} score"].to_numpy())
    assert router.decide(rows).tolist() == then[f"{kind} call"].tolist()


def test_a_stored_rule_for_readers_ranks_as_it_did(load):
    rows = pd.read_csv(V2 / "ranker-rows.csv")
    ranked = load(V2 / "ranker.json").decide(rows)
    assert (ranked.rank.tolist(), ranked.include.tolist()) == (rows["rank"].tolist(), rows["include"].tolist())


def test_a_stored_rule_for_readers_reads_text_as_it_did(load):
    candidates = pd.read_csv(RELEASE / "readers.csv").head(27).drop(columns="utility")
    ranked, then = load(RELEASE / "routers" / "stability-text.json").decide(candidates), DECISIONS["stability-text"]
    assert (ranked.rank.tolist(), ranked.include.tolist()) == (then["rank"], then["include"])
    assert ranked.utility == pytest.approx(then["utility"], rel=1e-9)


@pytest.mark.parametrize(
    "name", ["gate", "cutoff-text", "cutoff-tree", "router-text", "router-vector", "mix", "cascade"]
)
def test_a_stored_router_of_version_3_decides_as_it_did(load, name):
    requests, then = read_json(RELEASE / "requests.json"), read_json(V3 / "decisions.json")[name]
    router = load(V3 / f"{name}.json")
    assert router.pick(requests).tolist() == then["pick"]
    if name == "cascade":
        assert [router.next_system(request, [request["length"]]) for request in requests] == then["next"]
    else:
        assert router.explore(requests, 0.4).decision.tolist() == then["explore"]


def test_a_stored_rule_for_readers_of_version_3_ranks_as_it_did(load):
    candidates = pd.read_csv(RELEASE / "readers.csv").head(27).drop(columns="utility")
    ranked, then = load(V3 / "ranker-text.json").decide(candidates), read_json(V3 / "decisions.json")["ranker-text"]
    assert (ranked.rank.tolist(), ranked.include.tolist()) == (then["rank"], then["include"])


@pytest.mark.parametrize("name", ["cascade", "segments", "splines"])
def test_a_stored_router_of_version_4_steps_as_it_did(load, name):
    router = load(V4 / f"{name}.json")
    for case in read_json(V4 / "decisions.json")[name]["cases"]:
        replies = {}
        while system := router.step(case["request"], replies).system:
            replies[system] = case["replies"][system]
        assert list(replies) == list(case["replies"])


def routers_with(part):
    return [name for name, then in DECISIONS.items() if part in then]


@pytest.mark.parametrize("name", routers_with("decide"))
def test_a_router_of_the_release_decides_as_it_did(load, name):
    requests, then = read_json(RELEASE / "requests.json"), DECISIONS[name]
    router = load(RELEASE / "routers" / f"{name}.json")
    assert router.decide(requests).tolist() == then["decide"]
    assert [router.decide(request) for request in requests] == then["decide"]
    if name.startswith("audit"):
        assert router.score(requests) == pytest.approx(then["score"], rel=1e-9)
        assert router.probability(requests) == pytest.approx(then["probability"], rel=1e-9)
        assert router.unfamiliar(requests).tolist() == then["unfamiliar"]
    else:
        assert [router.next_system(request) for request in requests] == then["decide"]


@pytest.mark.parametrize("name", routers_with("explore"))
def test_a_router_of_the_release_explores_as_it_did(load, name):
    explored = load(RELEASE / "routers" / f"{name}.json").explore(read_json(RELEASE / "requests.json"), 0.4)
    then = DECISIONS[name]["explore"]
    assert explored.decision.tolist() == then["decision"]
    assert explored.propensity == pytest.approx(then["propensity"], rel=1e-9)


@pytest.mark.parametrize("name", routers_with("evaluate"))
def test_a_router_of_the_release_still_reads_files_of_its_layout(release, load, name):
    then = DECISIONS[name]["evaluate"]
    now = snrfloor.evaluate(load(f"routers/{name}.json"), then["files"])
    assert now.n == then["n"]
    # Only labelled rows now have folds, which moves a judged estimate by a small part of its error.
    moved = then["score"]["se"] / 4 if "judged" in name else None
    assert now.score.estimate == pytest.approx(then["score"]["estimate"], abs=moved)


@pytest.mark.parametrize("name", COMMANDS["results"])
def test_a_result_still_has_every_key_of_the_releases(cli, release, name):
    now = cli(*shlex.split(COMMANDS["results"][name]), "--json").json
    assert sorted(keys(read_json(f"results/{name}.json")) - keys(now)) == []


@pytest.mark.parametrize("name", [name for name in COMMANDS["results"] if name.startswith("route")])
def test_route_writes_the_decisions_that_it_did(cli, release, name):
    then = pd.DataFrame(read_json(f"results/{name}.json")["decisions"])
    now = pd.DataFrame(cli(*shlex.split(COMMANDS["results"][name]), "--json").json["decisions"])
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-9)


def test_the_stored_cache_of_collect_still_answers_every_call(cli, release):
    Path("again").mkdir()
    shutil.move("collect/cache.sqlite", "again")
    now = cli(*shlex.split(COMMANDS["collect"]), "--out", "again", "--json").json
    then = read_json("collect/result.json")
    assert (now["calls"], now["cost"]) == (0, pytest.approx(then["cost"]))
    assert sorted(keys(then) - keys(now)) == []
    scores = pd.read_csv("collect/scores.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again/scores.csv")[scores.columns], scores)


def test_the_stored_scores_of_collect_are_read_as_they_are(cli, release):
    scores = pd.read_csv("collect/scores.csv").pivot(index="id", columns="system", values="score").dropna()
    chosen = cli("choose", "collect/scores.csv", "--json").json
    audited = cli("audit", "collect/scores.csv", "--base", "small", "--costly", "large", "--json").json
    evaluated = cli("evaluate", "collect/router.json", "collect/scores.csv", "--json").json
    assert chosen["n"] == audited["n"] == evaluated["n"] == len(scores) == 39  # one reply was cut off
    means = {system["name"]: system["score"]["estimate"] for system in chosen["systems"]}
    assert means == pytest.approx(scores.mean().to_dict())
    assert audited["mean_effect"]["estimate"] == pytest.approx(np.mean(scores["large"] - scores["small"]))
