"""Stored routers must decide as they did, in an environment that has NumPy and no other dependency."""

import csv
import json
import sys
from importlib.util import find_spec
from pathlib import Path

import snrfloor

stored = Path(sys.argv[1]) / "v1"
assert not [name for name in ("pandas", "scipy", "jax", "sklearn", "pydantic") if find_spec(name)]

with (stored / "rows.csv").open() as file:
    rows = list(csv.DictReader(file))
with (stored / "decisions.csv").open() as file:
    decisions = list(csv.DictReader(file))

for kind in ("linear", "clusters", "regimes", "tree", "gate"):
    router = snrfloor.load_router(stored / f"router-{kind}.json")
    then = [row[f"{kind} call"] == "True" for row in decisions]
    assert router.decide(rows).tolist() == then, kind
    assert router.decide(rows[0]) is then[0], kind

with (stored.parent / "v3-splines" / "scores.csv").open() as file:
    splines = snrfloor.load_router(stored.parent / "v3-splines" / "router.json")
    assert all(abs(splines.score(row) - float(row["score"])) < 1e-9 for row in csv.DictReader(file))

requests = json.loads((stored.parent / "0.2.0" / "requests.json").read_bytes())
for name, recorded in json.loads((stored.parent / "v3" / "decisions.json").read_bytes()).items():
    if "pick" in recorded:
        assert (
            snrfloor.load_router(stored.parent / "v3" / f"{name}.json").pick(requests).tolist() == recorded["pick"]
        ), name
