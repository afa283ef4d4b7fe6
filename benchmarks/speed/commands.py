"""Whole commands: how soon they answer, and how they grow with the data."""

import os
import subprocess
import sys
from pathlib import Path

import snrfloor
from benchmarks.common import timed
from benchmarks.speed.measure import apart

_WATCHED = (
    "import atexit; from benchmarks.speed.measure import peak; from snrfloor.cli.main import main\n"
    "atexit.register(lambda: print(peak())); main()"
)


def _run(folder, *arguments):
    """Seconds and peak GB, with the compiled kernels of this benchmark alone."""
    own = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(Path(folder, "kernels"))}
    command = [sys.executable, "-c", _WATCHED, *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, env=own, capture_output=True, text=True, check=True))
    return f"{seconds:.1f}", f"{float(done.stdout.split()[-1]):.2f}"


def _write(world, path):
    snrfloor.simulate(world)[0].to_frame().to_csv(path, index=False, float_format="%.7g")


def _audit(folder, n, features):
    apart(_write, snrfloor.RewardWorld(n=n, features=features, heterogeneity=0.0), path := Path(folder, "rewards.csv"))
    names = ",".join(f"x{at}" for at in range(features))
    return "audit", path, "--base", "base", "--costly", "costly", "--id", "id", "--features", names


def interactive(folder):
    audit = _audit(folder, 2000, 8)
    commands = {
        "`--help`": ("--help",),
        "`plan mean --snr 0.048`": ("plan", "mean", "--snr", 0.048),
        "`audit`, 2,000 rows x 8, no signal": audit,
        "The same with `--no-controls`": (*audit, "--no-controls"),
        "`plan routing --policy ridge`": ("plan", "routing", "--heterogeneity", 0.1, "--policy", "ridge"),
    }
    for at, (name, arguments) in enumerate(commands.items()):
        own = Path(folder, str(at))
        yield name, _run(own, *arguments)[0], *_run(own, *arguments)
