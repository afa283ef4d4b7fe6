import json
import sqlite3
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from distributed import Client

from snrfloor.adapters.configs import read_toml_table, shipped
from snrfloor.studies.run.entry import STUDIES, load_study
from snrfloor.studies.validate import tasks
from tests.processes import free_port, listens, running, wait_until

ESTIMATOR = """
import os, pathlib, time
from MODULE_helper import SHIFT

def mean(data, seed):
    with open("calls", "a") as log:
        log.write("x")
    mean.calls = getattr(mean, "calls", 0) + 1
    if mean.calls == int(os.environ.get("HANG_AT", 0)):
        pathlib.Path("hanging").touch()
        time.sleep(600)
    return data.delta.mean() + SHIFT
"""
CONFIG = """
schema_version = 1
[sweep]
methods = ["MODULE:mean", "mean"]
trials = 150
world = { n = 100, features = 1 }
grid = { snr = [0.0, 0.2] }
"""


@pytest.fixture
def module(cli):
    """Writes study.toml, and an estimator that counts its calls and can be made to hang."""
    name = f"estimator_{uuid.uuid4().hex}"
    Path(f"{name}.py").write_text(ESTIMATOR.replace("MODULE", name))
    Path(f"{name}_helper.py").write_text("SHIFT = 0")
    Path("study.toml").write_text(CONFIG.replace("MODULE", name))
    return name


def calls():
    made = Path("calls").stat().st_size if Path("calls").exists() else 0
    Path("calls").unlink(missing_ok=True)
    return made


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_a_killed_sweep_resumes_with_nothing_lost_or_counted_twice(cli, module):
    with running("snrfloor", "run", "study.toml", HANG_AT="120") as process:
        wait_until(Path("hanging").exists, process)
    assert calls() == 120
    assert cli("run", "study.toml", "--dry-run", "--json").json["to_run"] == 500
    resumed = cli("run", "study.toml", "--json").json
    assert calls() == 200
    assert resumed == cli("run", "study.toml", "--out", "afresh", "--json").json
    assert [cell["trials"] for cell in resumed["cells"]] == [150] * 4


def test_only_cells_that_a_change_leaves_alone_are_reused(cli, module):
    first = cli("run", "study.toml", "--out", "out", "--json").json
    assert calls() == 300
    assert cli("run", "study.toml", "--out", "out", "--json").json == first
    assert (calls(), Path("out/earlier").exists()) == (0, False)
    for old, new, fresh in [("0.2]", "0.2, 0.3]", 150), ("n = 100", "n = 100, sd = 2.0", 450), ("= 150", "= 200", 150)]:
        edit("study.toml", old, new)
        assert cli("run", "study.toml", "--out", "out").code == 0
        assert calls() == fresh
    assert json.loads(Path("out/earlier/1/result.json").read_text()) == first
    edit(f"{module}_helper.py", "0", "1.0")
    del sys.modules[module], sys.modules[f"{module}_helper"]
    assert cli("run", "study.toml", "--out", "out", "--json").json["cells"][0]["bias"]["value"] > 0.9


OWN_WORLD = """
import numpy as np

def draw(seed, mean=0.0):
    return np.random.default_rng(seed).normal(mean, size=30), {"mean": mean}
"""
OWN_STUDY = """
schema_version = 1
[sweep]
methods = ["mean"]
preset = "own_world:draw"
trials = 40
grid = { mean = [0.0, 0.5] }
"""


def test_a_change_to_a_users_world_is_run_again(cli):
    Path("edited_world.py").write_text(OWN_WORLD)
    Path("own.toml").write_text(OWN_STUDY.replace("own_world", "edited_world"))
    assert cli("run", "own.toml", "--json").json["passed"]
    edit("edited_world.py", "normal(mean", "normal(mean + 1")
    del sys.modules["edited_world"]
    assert not cli("run", "own.toml", "--json").json["passed"]


def test_a_cluster_that_loses_a_worker_gives_the_in_process_results(cli, module):
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    worker = ("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny")
    with (
        running("dask", "scheduler", *local, "--port", port) as scheduler,
        running(*worker) as survivor,
        running(*worker, HANG_AT="10") as victim,
        ThreadPoolExecutor() as pool,
    ):
        wait_until(lambda: listens(port), scheduler)
        with Client(address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == 2, survivor, victim)
        killer = pool.submit(lambda: (wait_until(Path("hanging").exists, victim), victim.kill()))
        remote = cli("run", "study.toml", "--scheduler", address, "--out", "remote", "--json").json
        killer.result()
        assert victim.wait() < 0
        Path("own_world.py").write_text(OWN_WORLD)
        Path("own.toml").write_text(OWN_STUDY)
        own = cli("run", "own.toml", "--scheduler", address, "--out", "own", "--json").json
    assert (own["passed"], own) == (True, cli("run", "own.toml", "--out", "own_here", "--json").json)
    assert calls() == 310
    assert remote == cli("run", "study.toml", "--out", "local", "--json").json


def test_a_scheduler_that_is_not_there(cli, module, monkeypatch):
    monkeypatch.setattr(tasks, "_CONNECT_SECONDS", 0.2)
    run = cli("run", "study.toml", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert (run.code, "No Dask scheduler answers" in run.err) == (2, True)


def test_a_damaged_or_newer_checkpoint_is_refused_and_kept(cli, module):
    Path("bad.sqlite").write_text("not a database" * 100)
    assert "is damaged" in cli("run", "study.toml", "--cache", "bad.sqlite").err
    assert Path("bad.sqlite").read_text().startswith("not a database")
    with closing(sqlite3.connect("new.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "Upgrade snrfloor" in cli("run", "study.toml", "--cache", "new.sqlite").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials", "trails", "Did you mean 'trials'"),
        ("features", "feature", "Did you mean 'features'"),
        ("snr =", "snrr =", "Did you mean 'snr'"),
        ("[sweep]", "[swep]", "Did you mean 'sweep'"),
        ("150", '"many"', "trials: Input should be a valid integer"),
        ("0.2]", "0.2, 0]", "each once"),
        ("[sweep]", "[rewards]", "is a world, not a study"),
    ],
)
def test_a_faulty_config_is_refused_before_any_work(cli, module, old, new, message):
    edit("study.toml", old, new)
    run = cli("run", "study.toml")
    assert (run.code, calls()) == (2, 0)
    assert message in run.err


def test_every_shipped_config_is_listed_and_its_copy_is_the_same_study(cli):
    assert {each["name"] for each in cli("config", "list", "--json").json["configs"]} == set(shipped())
    for name in shipped():
        assert cli("config", "copy", name).code == 0
        assert read_toml_table(name)[0] not in STUDIES or load_study(f"{name}.toml") == load_study(name)
    assert "already exists" in cli("config", "copy", "scorecard").err
