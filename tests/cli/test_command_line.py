"""What every command shares: options given twice, standard output that fails, and Ctrl-C."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and limits on a file's size")
ROWS = "a,b,x,y\n" + "".join(f"{at % 2},{at % 3},{at % 5},{at % 7}\n" for at in range(12))


def command(*arguments, before="", stdout=subprocess.PIPE, **variables):
    """Runs the command as its own process, after the Python code `before`."""
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"{before}\nfrom snrfloor.cli.main import main; main()"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | variables,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("typed", "flag"),
    [
        ("audit rows.csv --base a --costly b --cost 0.1 --cost 0.2", "--cost"),
        ("audit rows.csv --base a --costly b --base=x", "--base"),
        ("audit rows.csv --base a --costly b --controls --no-controls", "--no-controls"),
        ("plan mean --snr 0.1 --snr 0.2", "--snr"),
        ("plan --snr 0.1 --power 0.8 --power 0.9", "--power"),
        ("stability rows.csv --seed 1 --seed 2", "--seed"),
        ("simulate rewards --out one.csv --out two.csv", "--out"),
    ],
)
def test_an_option_that_is_given_twice_is_refused_by_name(cli, typed, flag):
    Path("rows.csv").write_text(ROWS)
    run = cli(*typed.split())
    assert (run.code, run.out, f"{flag} is given 2 times" in run.err) == (2, "", True)


def test_options_that_take_a_list_add_up(cli):
    Path("rows.csv").write_text(ROWS)
    run = cli("audit", "rows.csv", "--base", "a", "--costly", "b", "--features", "x", "--features", "y", "--json")
    assert sorted(run.json["provenance"]["settings"]["features"]) == ["x", "y"]


@posix
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("typed", ["config list --json", "audit --help"])
def test_a_short_write_to_standard_output_fails(tmp_path, typed, unbuffered):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); sys.dont_write_bytecode = True"
    with (tmp_path / "out").open("w") as out:
        done = command(*typed.split(), before=limit, stdout=out, PYTHONUNBUFFERED=unbuffered)
    assert (tmp_path / "out").stat().st_size == 100
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "standard output" in done.stderr


@posix
def test_a_report_to_a_closed_pipe_fails_with_one_line():
    reading, writing = os.pipe()
    os.close(reading)
    done = command("plan", "mean", "--snr", "0.1", stdout=writing)
    os.close(writing)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def during_import(module):
    return (
        "def press(event, details):\n"
        f"    if event == 'import' and details[0] == {module!r}: signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(press)"
    )


def during_work(statements):
    return (
        "import gc, time; from snrfloor.studies import shipped_configs\n"
        f"def work():\n    {statements}\n"
        "shipped_configs.shipped_configs = work"
    )


PRESS_IN_COLLECTOR = (
    "gc.callbacks.append(lambda *_: signal.raise_signal(signal.SIGINT)); gc.collect(); gc.callbacks.clear()"
)
INTERRUPTIONS = {
    "loading the commands": during_import("typer"),
    "loading a study": during_import("snrfloor.studies.shipped_configs"),
    "dropped, with long work to come": during_work(f"{PRESS_IN_COLLECTOR}; time.sleep(600)"),
    "dropped, as the work ends": during_work(f"{PRESS_IN_COLLECTOR}; return []"),
    "turned into another error": during_work(
        "try: signal.raise_signal(signal.SIGINT)\n    except KeyboardInterrupt: raise OSError('query interrupted')"
    ),
}


@posix
@pytest.mark.parametrize("when", INTERRUPTIONS)
def test_ctrl_c_gives_one_line_and_130(when):
    done = command("config", "list", before=INTERRUPTIONS[when])
    assert (done.returncode, len(done.stderr.splitlines())) == (130, 1), done.stderr
    assert done.stderr.startswith("Interrupted")
