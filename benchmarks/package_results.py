"""Copy a collection's numbers, and none of its text, into results/.

Run: python -m benchmarks.package_results snrfloor-runs/ramdocs-local ramdocs
"""

import json
import sys
from pathlib import Path

import pandas as pd

from benchmarks.common import hardware


def main(run, name):
    target = Path(__file__).parent.parent / "results" / name
    target.mkdir(exist_ok=True)
    for path in (*Path(run).glob("scores-*.csv"), *Path(run).glob("rewards-*.csv")):
        pd.read_csv(path, dtype={"query": str}).to_csv(target / path.name, index=False, float_format="%.10g")
    result = json.loads(Path(run, "result.json").read_text())
    kept = {key: result[key] for key in ("schema_version", "label", "queries", "warnings", "provenance")}
    parts = ("name", "model", "source", "tokens_in", "tokens_out")
    models = [{key: each[key] for key in parts} | {"calls": each["made"] + each["stored"]} for each in result["usage"]]
    record = kept | {"command": f"snrfloor run {Path(run).name}", "hardware": hardware(), "models": models}
    (target / "provenance.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
