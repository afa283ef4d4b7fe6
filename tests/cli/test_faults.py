"""Full disks, interruptions, shared folders, damaged caches and files past the limits."""

import errno
import gzip
import hashlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from snrfloor import InputError
from snrfloor.adapters.datasets.register import DATASETS
from snrfloor.adapters.runs import read_run
from snrfloor.core.limits import LIMITS
from snrfloor.core.storage import alone_in, cache_folder, write_together
from snrfloor.core.store import open_store
from snrfloor.report import page
from tests import ROOT
from tests.endpoint import Response
from tests.table_forms import xlsx

ROWS = "base,costly,kind\n" + "".join(f"{at % 2},{at % 3},k{at % 4}\n" for at in range(12))
AUDIT = ("audit", "rows.csv", "--base", "base", "--costly", "costly")
SWEEP = 'schema_version = 1\n[sweep]\nmethods = ["mean"]\ntrials = 20\n[sweep.world]\nn = 50\n'


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def audit(cli):
    Path("rows.csv").write_text(ROWS)
    return lambda *more: cli(*AUDIT, *more)


def test_a_disk_that_fills_at_the_second_file_changes_nothing(audit, monkeypatch):
    assert audit("--out", "out").code == 0
    before = contents("out")
    synced = []

    def sync(handle):
        if synced:
            raise OSError(errno.ENOSPC, "No space left on device")
        synced.append(handle)

    monkeypatch.setattr(os, "fsync", sync)
    run = audit("--out", "out", "--force", "--seed", "1")
    assert (run.code, "No space left" in run.err, "Gain from" in run.out) == (2, True, True)
    assert contents("out") == before


def test_a_full_cache_keeps_what_it_holds(tmp_path):
    def fill():
        with open_store(tmp_path / "cache") as store:
            store.put({"first": 1})
            store._connection.execute("PRAGMA max_page_count = 1")
            store.put({"second": "x" * 10**6})

    with pytest.raises(InputError, match=r"disk is full.*is kept"):
        fill()
    with open_store(tmp_path / "cache") as store:
        assert (store.get("first"), store.get("second")) == (1, None)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_command_that_is_stopped_while_writing_leaves_the_old_file(cli, stop, code):
    Path("mind.toml").write_text("mine")
    script = (
        "import os, signal; from snrfloor.cli.main import main; signal.signal(2, signal.default_int_handler)\n"
        f"os.fsync = lambda _: signal.raise_signal({int(stop)})\nmain(['config', 'copy', 'mind', '--force'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, Path("mind.toml").read_text()) == (code, "mine")
    assert done.stderr.startswith("Interrupted") if stop == signal.SIGINT else not done.stderr
    assert cli("config", "copy", "mind", "--force").code == 0


def test_results_are_not_replaced_unasked_even_if_they_appear_during_the_run(audit, monkeypatch):
    def render(*_):
        write_together({Path("out/result.json"): "theirs"}, force=False)
        return "page"

    monkeypatch.setattr(page, "render", render)
    assert "kept in" in audit("--out", "out").err
    assert Path("out/earlier/1/result.json").read_text() == "theirs"
    assert "--force" in audit("--out", "out").err


def test_runs_that_share_a_folder_and_a_cache_lose_nothing(tmp_path):
    def run(number):
        with open_store(tmp_path / "cache") as store:
            for step in range(20):
                store.put({f"{number} {step}": step})
                store.add("spent", 1)
        write_together({tmp_path / "out" / name: str(number) for name in "ab"}, force=False)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(8)))
    pairs = [(each.read_text(), each.with_name("b").read_text()) for each in tmp_path.rglob("a")]
    assert sorted(pairs) == [(str(number),) * 2 for number in range(8)]
    with open_store(tmp_path / "cache") as store:
        assert (store.total("spent"), sum(store.get(f"{number} 19") for number in range(8))) == (160, 8 * 19)


def test_a_write_waits_for_the_folders_lock_and_leaves_no_file_of_it_there(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        with alone_in(tmp_path):
            writing = pool.submit(write_together, {tmp_path / "a": "1"}, force=False)
            with pytest.raises(TimeoutError):
                writing.result(timeout=0.5)
        writing.result()
    assert contents(tmp_path) == {"a": b"1"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep caches elsewhere")
def test_the_cache_is_private_and_results_are_written_without_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert (cache_folder(), cache_folder().stat().st_mode & 0o777) == (tmp_path / ".cache/snrfloor", 0o700)
    (tmp_path / "not a folder").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "not a folder"))
    write_together({tmp_path / "a": "1"}, force=False)
    assert (tmp_path / "a").read_text() == "1"


def test_one_file_is_written_and_read_with_the_standard_library_alone(tmp_path):
    script = (
        "import sys; before = set(sys.modules); from snrfloor.core.storage import read_bytes, to_json, write_whole\n"
        "write_whole(sys.argv[1], to_json({})); assert read_bytes(sys.argv[1])\n"
        "print(*{name.split('.')[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "a"], text=True).split() == ["snrfloor"]


def test_a_download_with_the_wrong_checksum_leaves_the_old_file(cli, endpoint, monkeypatch):
    [file] = DATASETS["ramdocs"].files
    checksums = {file: hashlib.sha256(b"right").hexdigest()}
    monkeypatch.setitem(DATASETS, "ramdocs", replace(DATASETS["ramdocs"], checksums=checksums))
    fetch = ("data", "fetch", "ramdocs", "--mirror", endpoint.url, "--force")
    endpoint.script = lambda path: Response(b"right")
    assert cli(*fetch).code == 0
    endpoint.script = lambda path: Response(b"wrong")
    run = cli(*fetch)
    assert (run.code, "SHA256" in run.err, contents("data/ramdocs")) == (2, True, {file: b"right"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"schema_version": 1, "a', "cut short"),
        ("[1]", "not the result of a run"),
        ('{"schema_version": 2}', "Upgrade"),
    ],
)
def test_a_runs_damaged_or_newer_result_is_refused(tmp_path, content, message):
    (tmp_path / "result.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_run(tmp_path)


def test_a_damaged_checkpoint_is_made_again_and_a_damaged_cache_is_left_alone(cli):
    Path("study.toml").write_text(SWEEP)
    command = ("run", "study.toml", "--out", "out", "--json")
    cache = Path("out/cache.sqlite")
    first = cli(*command).json
    with closing(sqlite3.connect(cache)) as database, database:
        database.execute("UPDATE entries SET value = substr(value, 1, 9) WHERE rowid = 1")
    second = cli(*command)
    assert ("will be made again" in second.err, second.json["cells"]) == (True, first["cells"])
    cache.write_bytes(damaged := cache.read_bytes()[:5000])
    run = cli(*command)
    assert (run.code, "Move it away" in run.err, cache.read_bytes()) == (2, True, damaged)


@pytest.mark.parametrize(
    ("script", "message"), [("PRAGMA user_version = 2", "Upgrade"), ("CREATE TABLE t (a)", "another program")]
)
def test_a_database_that_is_not_ours_is_refused_by_name_and_untouched(cli, script, message):
    Path("study.toml").write_text(SWEEP)
    with closing(sqlite3.connect("theirs.db")) as database:
        database.execute(script)
    before = Path("theirs.db").read_bytes()
    run = cli("run", "study.toml", "--cache", "theirs.db")
    assert (message in run.err, "theirs.db" in run.err, Path("theirs.db").read_bytes()) == (True, True, before)


def test_a_newer_router_or_config_is_refused_by_name(cli):
    Path("new.json").write_text(json.dumps({"format": "snrfloor-router", "schema_version": 5}))
    Path("new.toml").write_text(SWEEP.replace("= 1", "= 2"))
    assert "new.json has schema_version 5" in cli("route", "new.json", "rows.csv").err
    assert "new.toml has schema_version 2" in cli("run", "new.toml").err


FRAME = pd.DataFrame({"base": [0, 1] * 6, "costly": [0, 1, 2] * 4})
LIMIT_CASES = [
    ("bytes", 50, ROWS.encode(), AUDIT),
    ("bytes", 1000, gzip.compress(ROWS.encode() + b"\n" * 10**5), AUDIT),
    ("bytes", 9000, xlsx(rows=FRAME.to_dict("records")), AUDIT),
    ("rows", 11, ROWS.encode(), AUDIT),
    ("rows", 11, FRAME.to_parquet(), AUDIT),
    ("rows", 11, FRAME.to_json(orient="records").encode(), AUDIT),
    ("columns", 2, ROWS.encode(), AUDIT),
    ("cell_characters", 20, ROWS.replace("k0", "k" * 21).encode(), AUDIT),
    ("nesting", 2, FRAME.assign(deep=[[[1]]] * 12).to_json(orient="records").encode(), AUDIT),
    ("slice_levels", 3, ROWS.encode(), (*AUDIT, "--slices", "kind")),
    (
        "array_cells",
        100,
        (ROWS + ROWS[17:] * 2).encode(),
        (*AUDIT, "--features", "kind", "--policies", "ridge", "--no-controls"),
    ),
    ("sweep_worlds", 1, f"{SWEEP}[sweep.grid]\nsnr = [0, 1]".encode(), ("run", "rows.csv", "--dry-run")),
    ("sweep_trials", 19, SWEEP.encode(), ("run", "rows.csv", "--dry-run")),
]


@pytest.mark.parametrize(("name", "low", "content", "command"), LIMIT_CASES, ids=[case[0] for case in LIMIT_CASES])
def test_past_a_limit_the_message_says_how_to_raise_it_and_that_works(cli, monkeypatch, name, low, content, command):
    Path("rows.csv").write_bytes(content)
    monkeypatch.setenv(variable := f"SNRFLOOR_MAX_{name.upper()}", str(low))
    run = cli(*command)
    assert (run.code, variable in run.err) == (2, True), run.err
    monkeypatch.setenv(variable, "1e6")
    assert cli(*command).code == 0


def test_the_manual_states_every_limit():
    manual = (ROOT / "docs/reference/input.md").read_text()
    assert all(f"`SNRFLOOR_MAX_{name.upper()}` | {most:,} |" in manual for name, most in LIMITS.items())
