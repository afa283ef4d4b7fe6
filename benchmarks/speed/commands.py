"""Whole commands with default options: how soon they answer, and how they grow with the data.

Run: python -m benchmarks.speed.commands [WORK ...]

The inputs take 5 GB in the temporary folder. The MMLU row needs SNRFLOOR_DATA.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd

import snrfloor
from benchmarks.common import hardware, table, timed
from benchmarks.rees46_scale import generate
from benchmarks.speed.measure import apart, gigabytes

#: The warm runs end at this many, or once they have taken `ENOUGH` seconds.
WARM_RUNS = 5
ENOUGH = 40
READ_REES46 = """
import sys, pathlib
from snrfloor.adapters.recsys.cohort import Cohort
from snrfloor.adapters.recsys.rees46 import read_rees46
read_rees46(pathlib.Path(sys.argv[1]), Cohort(size=100_000))
"""


def _write(world, path):
    frame = snrfloor.simulate(world)[0].to_frame().round(6)
    duckdb.from_df(frame).write_csv(str(path))


def _simulated(path, world):
    if not path.exists():
        apart(_write, world, path)
    return path


def _audit(folder, n, features):
    path = _simulated(folder / f"rewards-{n}.csv", snrfloor.RewardWorld(n=n, features=features, heterogeneity=0.0))
    names = ",".join(f"x{at}" for at in range(features))
    return "-m", "snrfloor", "audit", path, "--features", names


def mmlu(folder):
    files = sorted(Path(os.environ["SNRFLOOR_DATA"], "routellm", "mmlu", "responses").glob("*.csv"))
    systems = "--base", "mistralai/Mixtral-8x7B-Instruct-v0.1", "--costly", "gpt-4-1106-preview"
    return "-m", "snrfloor", "audit", *files, *systems, "--text", "prompt"


def small(folder):
    return _audit(folder, 2000, 8)


def million(folder):
    return _audit(folder, 1_000_000, 16)


def stability(folder):
    path = _simulated(folder / "scores.csv", snrfloor.ReaderWorld(readers=50, queries=5000, documents=10))
    return "-m", "snrfloor", "stability", path, "--operator", "loo"


def readers(folder):
    return "-m", "snrfloor", "plan", "readers", "--readers", "4,6,9,13"


def routing(folder):
    return "-m", "snrfloor", "plan", "routing", "--heterogeneity", 0.1, "--policy", "all"


def rees46(folder):
    path = folder / "events.csv"
    if not path.exists():
        apart(generate, path, 40_000_000)
    return "-c", READ_REES46, path


def choice(folder):
    path = _simulated(folder / "runs.csv", snrfloor.SystemWorld(n=2000, systems=5))
    return "-m", "snrfloor", "choose", path


#: Each work's arguments to Python, and its title.
WORKS = {
    "help": (lambda folder: ("-m", "snrfloor", "--help"), "`--help`"),
    "mean": (lambda folder: ("-m", "snrfloor", "plan", "mean", "--snr", 0.048), "`plan mean --snr 0.048`"),
    "choose": (choice, "`choose`, 2,000 examples x 5 systems"),
    "small": (small, "`audit`, 2,000 rows x 8, no signal"),
    "mmlu": (mmlu, "`audit`, RouteLLM's MMLU with `--text`"),
    "million": (million, "`audit`, a million rows x 16"),
    "readers": (readers, "`plan readers --readers 4,6,9,13`"),
    "routing": (routing, "`plan routing --heterogeneity 0.1 --policy all`"),
    "stability": (stability, "`stability`, 50 x 5,000 x 10"),
    "rees46": (rees46, "REES46's format, 40 million rows"),
}


def _run(arguments, folder):
    """Seconds, core-seconds and peak GB, with the compiled kernels of this benchmark alone."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "kernels")}
    output = folder / "printed.txt"
    with output.open("w") as printed:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, stdout=printed, stderr=printed, cwd=folder)
        seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    if status != 0:
        raise SystemExit(output.read_text())
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "peak": gigabytes(usage)}


def _row(name):
    work, title = WORKS[name]
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made)
        arguments = work(folder)
        first = _run(arguments, folder)
        warm = []
        while len(warm) < WARM_RUNS and sum(run["seconds"] for run in warm) < ENOUGH:
            warm.append(_run(arguments, folder))
    median = pd.DataFrame(warm).median()
    return (
        title,
        *(f"{each:.1f}" for each in (first["seconds"], median["seconds"], median["cpu"])),
        f"{median['peak']:.2f}",
    )


if __name__ == "__main__":
    table(hardware(), ("Work", "First run, s", "Warm, s", "Core-seconds", "Peak GB"), map(_row, sys.argv[1:] or WORKS))
