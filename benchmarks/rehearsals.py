"""Rehearses every hosted config at the paper's size, with the published effects and with none.

Run: SNRFLOOR_DATA=samples python -m benchmarks.rehearsals [CONFIG ...]

It keeps each rehearsal in snrfloor-runs, and does not make one again that is there.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import snrfloor
from benchmarks.common import hardware, table
from benchmarks.dry_runs import completed
from snrfloor.adapters.configs import read_toml, shipped
from snrfloor.studies.reproduce.statuses import LEANINGS
from snrfloor.studies.run.settings import EFFECTS, RunSettings


def rehearsed(config, effects, data):
    """The study has its full size, but 99 null draws and no positive controls, which take most of the time."""
    out = Path("snrfloor-runs", config)
    folder = RunSettings(rehearse=True, effects=effects, out=out).out_folder(config)
    if not (folder / "result.json").exists():
        start = time.process_time()
        ((kind, study),) = read_toml(config).items()
        study |= {"n_resamples": 99} | ({"controls": False} if kind == "recommend" else {})
        snrfloor.run({kind: study}, rehearse=True, effects=effects, data=data, out=out)
        print(f"{config}, {effects}: {time.process_time() - start:.0f} s of CPU", file=sys.stderr)
    return json.loads((folder / "result.json").read_text())


def row(config, data):
    results = [rehearsed(config, effects, data) for effects in EFFECTS]
    said = [[each["ledger_would_say"] for each in result["claims"] if each["needs_models"]] for result in results]
    tallies = [" / ".join(str(own.count(leaning)) for leaning in LEANINGS) for own in said]
    return f"`{config}`", f"{results[0]['study']['calls']:,}", *tallies


def main(configs):
    print(hardware())
    with tempfile.TemporaryDirectory() as data:
        completed(Path(os.environ["SNRFLOOR_DATA"]), Path(data))
        rows = (row(config, data) for config in configs)
        table(" / ".join(LEANINGS), ("Config", "Calls", "Published effects", "No effects"), rows)


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name in shipped() if name.endswith("-hosted")])
