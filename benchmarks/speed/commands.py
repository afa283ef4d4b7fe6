"""Every command on a small and a large input, with default options: how soon it answers, and how it grows.

Run: python -m benchmarks.speed.commands [WORK ...]

The inputs are simulated, except for MMLU, which needs SNRFLOOR_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import hardware, table
from benchmarks.speed.measure import apart, gigabytes
from snrfloor import ReaderWorld, RewardWorld, SystemWorld

#: The warm runs end at this many, or once they have taken `ENOUGH` seconds.
WARM_RUNS = 5
ENOUGH = 4
_MMLU_SYSTEMS = "--base mistralai/Mixtral-8x7B-Instruct-v0.1 --costly gpt-4-1106-preview"
_LEARNED = "--features x* --confidence confidence --keep 0.95"
#: Each simulated file's world and seed.
WORLDS = {
    "rewards.csv": (RewardWorld(n=2000, features=8, heterogeneity=0.0), 0),
    "million.csv": (RewardWorld(n=1_000_000, features=16, heterogeneity=0.0), 0),
    "runs.csv": (SystemWorld(n=2000, systems=5, heterogeneity=0.5, confidence=0.5), 0),
    "new-runs.csv": (SystemWorld(n=2000, systems=5, heterogeneity=0.5, confidence=0.5), 1),
    "many-new-runs.csv": (SystemWorld(n=200_000, systems=5, heterogeneity=0.5, confidence=0.5), 1),
    "many-runs.csv": (SystemWorld(n=50_000, systems=20, heterogeneity=0.5, confidence=0.5), 0),
    "judged.csv": (SystemWorld(n=2000, systems=2, labelled=0.1), 0),
    "many-judged.csv": (SystemWorld(n=200_000, systems=2, labelled=0.05), 0),
    "log.csv": (SystemWorld(n=200_000, systems=2, logging=1), 0),
    "readers.csv": (ReaderWorld(readers=9, queries=100, documents=8), 0),
    "many-readers.csv": (ReaderWorld(readers=50, queries=5000, documents=10), 0),
}
#: Each work's title, and its arguments. The files in them are made as they are needed.
WORKS = {
    "help": ("`--help`", "--help"),
    "mean": ("`audit`, the mean of 2,000 rows", "audit rewards.csv"),
    "small": ("`audit`, 2,000 rows x 8 features", "audit rewards.csv --features x*"),
    "report": ("The same with `--out`", "audit rewards.csv --features x* --out audit --force"),
    "mmlu": ("`audit`, RouteLLM's 14,042 MMLU prompts with `--text`", f"audit MMLU {_MMLU_SYSTEMS} --text prompt"),
    "million": ("`audit`, a million rows x 16", "audit million.csv --features x*"),
    "judged": ("`audit --label`, 200,000 examples", "audit many-judged.csv --label label --base s0 --costly s1"),
    "logged": ("`audit --logged`, 200,000 requests", "audit log.csv --logged --base s0 --costly s1 --features x*"),
    "choose": ("`choose`, 2,000 examples x 5 systems", "choose runs.csv"),
    "learned": ("The same with features and a confidence", f"choose runs.csv {_LEARNED}"),
    "choose-large": ("The same, 50,000 x 20", f"choose many-runs.csv {_LEARNED}"),
    "evaluate": ("`evaluate`, 2,000 examples x 5", "evaluate choice/router.json new-runs.csv"),
    "evaluate-large": ("`evaluate`, 200,000 x 5", "evaluate choice/router.json many-new-runs.csv"),
    "route": ("`route`, 2,000 examples", "route choice/router.json new-runs.csv"),
    "route-large": ("`route`, 200,000", "route choice/router.json many-new-runs.csv"),
    "stability": ("`stability`, 9 readers x 100 queries x 8 documents", "stability readers.csv --operator loo"),
    "stability-large": ("`stability`, 50 x 5,000 x 10", "stability many-readers.csv --operator loo"),
    "plan-mean": ("`plan mean --snr 0.048`", "plan mean --snr 0.048"),
    "plan-labels": (
        "`plan labels`, a pilot of 2,000",
        "plan labels --pilot judged.csv --label label --base s0 --costly s1 --effect 0.03 --price 0.01 --label-price 1",
    ),
    "plan-routing": ("`plan routing --heterogeneity 0.1`", "plan routing --heterogeneity 0.1"),
    "plan-readers": ("`plan readers --readers 4,6,9,13`", "plan readers --readers 4,6,9,13"),
    "plan-choice": ("`plan choice`, a pilot of 2,000 x 5", "plan choice --pilot runs.csv --keep 0.95 --budget 50"),
    "simulate": ("`simulate rewards`, 2,000 rows", "simulate rewards --n 2000 --out drawn.csv --force"),
    "simulate-large": ("`simulate rewards`, a million", "simulate rewards --n 1000000 --out drawn.csv --force"),
    "validate": ("`validate mean`", "validate mean"),
    "demo": ("`demo`", "demo"),
}


def _write(world, seed, path):
    duckdb.from_df(snrfloor.simulate(world, seed=seed)[0].to_frame().round(6)).write_csv(str(path))


def _arguments(command, folder):
    """The command's words, once the files that it reads are in the folder."""
    words = []
    for word in command.split():
        if word in WORLDS and not (folder / word).exists():
            apart(_write, *WORLDS[word], folder / word)
        if word == "choice/router.json" and not (folder / word).exists():
            _run(_arguments(f"{WORKS['learned'][1]} --out choice", folder), folder)
        if word == "MMLU":
            words += sorted(Path(os.environ["SNRFLOOR_DATA"], "routellm", "mmlu", "responses").glob("*.csv"))
        else:
            words.append(word)
    return words


def _run(arguments, folder):
    """Seconds, core-seconds, peak GB and the longest wait for a line, with this benchmark's own compiled kernels."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "kernels")}
    command = [sys.executable, "-m", "snrfloor", *arguments]
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=folder
    ) as run:
        lines = [(time.perf_counter(), line) for line in run.stderr]
        _, status, usage = os.wait4(run.pid, 0)
    times = [start, *(at for at, _ in lines), time.perf_counter()]
    if status != 0:
        raise SystemExit(b"".join(line for _, line in lines).decode())
    silence = max(later - earlier for earlier, later in pairwise(times))
    return np.array([times[-1] - start, usage.ru_utime + usage.ru_stime, gigabytes(usage), silence])


def _row(name, folder):
    title, command = WORKS[name]
    arguments = _arguments(command, folder)
    runs = [_run(arguments, folder)]
    while len(runs) <= WARM_RUNS and sum(seconds for seconds, *_ in runs[1:]) < ENOUGH:
        runs.append(_run(arguments, folder))
    seconds, cpu, peak, silence = pd.DataFrame(runs[1:]).median()
    return title, f"{runs[0][0]:.1f}", f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:.2f}", f"{silence:.1f}"


if __name__ == "__main__":
    header = ("Work", "First run, s", "Warm, s", "Core-seconds", "Peak GB", "Longest without progress, s")
    with tempfile.TemporaryDirectory() as made:
        table(hardware(), header, (_row(name, Path(made)) for name in sys.argv[1:] or WORKS))
