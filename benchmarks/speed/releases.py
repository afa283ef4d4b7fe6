"""Whole commands with default options, beside the same commands of release 1.

Run: python -m benchmarks.speed.releases FOLDER [WORK ...] [--only before|now]

FOLDER holds the inputs (5 GB), release 1, and the timings so far, so a run that was cut short goes on where it
stopped. Release 1 takes over an hour. The MMLU row needs SNRFLOOR_DATA.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd

import snrfloor
from benchmarks.common import hardware, table, timed
from benchmarks.rees46_scale import generate
from benchmarks.speed.measure import apart, gigabytes

RELEASE_1 = "6c8dbb0"
ROOT = Path(__file__).parents[2]
#: Work that takes longer than this runs once, since compiling is then under a twentieth of it.
LONG = 200
#: A side's warm runs end at this many, or once they have taken `ENOUGH` seconds.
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
    return "-m", "snrfloor", "audit", path, "--base", "base", "--costly", "costly", "--id", "id", "--features", names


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


#: Each work's arguments to Python, its title, and the speed-up that it aims for.
WORKS = {
    "mmlu": (mmlu, "`audit`, RouteLLM's MMLU with `--text`", 4),
    "small": (small, "`audit`, 2,000 rows x 8, no signal", 2),
    "million": (million, "`audit`, a million rows x 16", 3),
    "stability": (stability, "`stability`, 50 x 5,000 x 10", 15),
    "readers": (readers, "`plan readers --readers 4,6,9,13`", 5),
    "routing": (routing, "`plan routing --heterogeneity 0.1 --policy all`", 5),
    "rees46": (rees46, "REES46, 40 million rows", 4),
}


def _environment(folder, side):
    """Each side keeps compiled kernels of its own. Release 1 runs on the same versions of every library."""
    own = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / f"kernels-{side}")}
    if side == "now":
        return own
    installed = folder / "release-1"
    if not installed.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", installed]
        subprocess.run([*pip, f"git+file://{ROOT}@{RELEASE_1}"], check=True)
    return own | {"PYTHONPATH": str(installed)}


def _run(arguments, environment, output):
    with output.open("w") as printed:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, stdout=printed, stderr=printed, cwd=output.parent)
        seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    if status != 0:
        raise SystemExit(f"The command failed. See {output}.")
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "peak": gigabytes(usage)}


def _timing(folder, name, side, number):
    """Seconds, core-seconds and peak GB of one run, which is made unless the folder has it."""
    kept = folder / f"{name}-{side}-{number}.json"
    if not kept.exists():
        timing = _run(WORKS[name][0](folder), _environment(folder, side), folder / f"{name}-{side}.txt")
        kept.write_text(json.dumps(timing))
    return json.loads(kept.read_text())


def measure(folder, name, sides):
    """Each side's medians over warm runs. The sides take turns, so that a slow spell of the machine meets both."""
    first = {side: _timing(folder, name, side, 0) for side in sides}
    warm = {side: [] for side in sides}
    for number in range(1, WARM_RUNS + 1):
        for side in sides:
            if first[side]["seconds"] > LONG:
                warm[side] = [first[side]]
            elif sum(run["seconds"] for run in warm[side]) < ENOUGH:
                warm[side].append(_timing(folder, name, side, number))
    return [pd.DataFrame(warm[side]).median().to_dict() for side in sides]


def _row(folder, name):
    _, title, target = WORKS[name]
    before, now = measure(folder, name, ["before", "now"])
    seconds, cpu = (f"{before[part]:.1f} / {now[part]:.1f}" for part in ("seconds", "cpu"))
    peaks = f"{before['peak']:.2f} / {now['peak']:.2f}"
    return title, seconds, f"{before['seconds'] / now['seconds']:.1f}x", f"{target}x", cpu, peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("works", nargs="*", help=f"any of {', '.join(WORKS)}")
    parser.add_argument("--only", choices=["before", "now"], help="measure one side")
    asked = parser.parse_args()
    folder = asked.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    names = asked.works or WORKS
    if asked.only:
        for name in names:
            print(name, *measure(folder, name, [asked.only]), flush=True)
        return
    header = ("Work", "Seconds", "Faster by", "Target", "Core-seconds", "Peak GB")
    table(f"Release 1 / now. {hardware()}", header, (_row(folder, name) for name in names))


if __name__ == "__main__":
    main()
