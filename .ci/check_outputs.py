"""What `demo` and `reproduce --quick` must have given, when run in this folder by an installed package."""

import csv
import json
import sys
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

demo, ledger = (json.loads(Path(name).read_text()) for name in sys.argv[1:])

assert not [extra for extra in ("torch", "openai", "econml", "dask") if find_spec(extra)]
assert (resources.files("snrfloor") / "py.typed").is_file()

assert [world["audit"]["verdict"]["action"] for world in demo["worlds"]] == ["collect", "always", "route", "route"]
assert [panel["agrees"] for panel in demo["reader_worlds"]] == [True, True]
assert (demo["real"]["stability"]["readers"], demo["real"]["stability"]["queries"]) == (6, 149)
assert demo["real"]["audit"]["mean_effect"]["ci"][0] > 0
assert Path("snrfloor-demo/demo.html").read_text().count("<img") >= 7

with Path("snrfloor-reproduction/ledger.csv").open() as file:
    rows = list(csv.DictReader(file))
page = Path("snrfloor-reproduction/report.html").read_text()
assert [(row["id"], row["status"]) for row in rows] == [(claim["id"], claim["status"]) for claim in ledger["claims"]]
assert len(rows) >= 60
assert len({row["evidence"] for row in rows}) == 5
for row in rows:
    assert all(text in page for text in (row["id"], f"{row['table']}. ", f"{row['figure']}. ")), row
    assert row["measured"] or row["note"], row
assert "econml-qini" in page
