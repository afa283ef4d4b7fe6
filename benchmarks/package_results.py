"""Copy a run's numbers, and none of its text, into results/.

Run: python -m benchmarks.package_results snrfloor-runs/ramdocs-local ramdocs
"""

import json
import sys
from pathlib import Path

import pandas as pd

from benchmarks.common import hardware

_NUMERIC = ("scores-*", "rewards*", "arms", "quality", "cells")
_KEPT = ("schema_version", "label", "queries", "rows", "eligible", "dropped", "generation", "warnings", "provenance")


def main(run, name):
    target = Path(__file__).parent.parent / "results" / name
    target.mkdir(exist_ok=True)
    for path in (path for pattern in _NUMERIC for path in Path(run).glob(f"{pattern}.csv")):
        pd.read_csv(path, dtype={"query": str}).to_csv(target / path.name, index=False, float_format="%.6g")
    result = json.loads(Path(run, "result.json").read_text())
    kept = {key: result[key] for key in _KEPT if key in result}
    if "warnings" in kept:  # those that start so name local folders
        kept["warnings"] = [text for text in kept["warnings"] if not text.startswith("Read ")]
    if findings := result.get("findings"):
        kept |= {key: findings[key] for key in ("summary", "rules", "explained")}
        kept["auc"] = findings["experiments"].get("auc")
    parts = ("name", "model", "source", "tokens_in", "tokens_out")
    models = [
        {key: each[key] for key in parts} | {"calls": each["made"] + each["stored"]} for each in result.get("usage", ())
    ]
    record = kept | {"command": f"snrfloor run {Path(run).name}", "hardware": hardware(), "models": models}
    (target / "provenance.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
