"""What a release stored or offered keeps working. A new format version adds a sample, and none is ever edited."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from snrfloor.studies.run.entry import load_study
from tests.public_interface import facts

STORED = Path(__file__).parent / "stored"
V1 = STORED / "v1"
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


def test_no_public_name_argument_or_flag_changes_and_each_new_one_is_pinned():
    pinned, now = set((STORED / "public_interface.txt").read_text().splitlines()), set(facts())
    assert sorted(pinned - now) == [], "users' programs rely on these"
    assert sorted(now - pinned) == [], "if these are meant to be public, add them to public_interface.txt"


@pytest.mark.parametrize("kind", ["linear", "clusters", "regimes", "tree", "gate"])
def test_a_stored_router_decides_as_it_did(kind):
    rows, then = pd.read_csv(V1 / "rows.csv", dtype={"id": str}), pd.read_csv(V1 / "decisions.csv")
    router = snrfloor.load_router(V1 / f"router-{kind}.json")
    assert router.score(rows) == pytest.approx(then[f"{kind} score"].to_numpy())
    assert router.decide(rows).tolist() == then[f"{kind} call"].tolist()
    assert router.to_dict() == json.loads((V1 / f"router-{kind}.json").read_text())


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


@pytest.mark.parametrize("kind", ["mix", "router", "cascade"])
def test_a_stored_choice_calls_as_it_did_and_can_be_evaluated(cli, kind):
    path = STORED / "v2" / f"choice-{kind}.json"
    runs = STORED / "v2" / "runs.csv"
    calls = [row["calls"] for row in cli("route", path, runs, "--json").json["decisions"]]
    assert calls == pd.read_csv(STORED / "v2" / "calls.csv")[kind].tolist()
    assert snrfloor.load_router(path).to_dict() == json.loads(path.read_text())
    assert snrfloor.evaluate(path, runs).n == 40


def test_a_stored_router_of_version_2_decides_as_it_did():
    rows = pd.read_csv(STORED / "v2" / "learned-rows.csv")
    router = snrfloor.load_router(STORED / "v2" / "learned.json")
    assert router.score(rows) == pytest.approx(rows["score"].to_numpy())
    assert router.decide(rows).tolist() == rows["call"].tolist()
