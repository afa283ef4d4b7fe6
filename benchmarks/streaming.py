"""Seconds and peak memory of whole commands on a generated Parquet file that is too long to hold.

Run: python -m benchmarks.streaming [ROWS] [WORK...], where WORK is a name from `COMMANDS`. Each command runs once, in
a process of its own. 100 million rows need about 8 GB in the temporary folder.
"""

import io
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import duckdb

from benchmarks.common import hardware, table, timed
from benchmarks.speed.measure import apart, peak

#: The large model is right 85% of the time, and the small one less often the harder the request is.
_ROWS = """
COPY (SELECT id, (hash(id, 'customer') % ($rows // 10))::BIGINT AS customer, hard,
    hash(id, 'length') % 2000 AS length,
    (hash(id, 'small') % 1000 / 1000 < 0.95 - 0.6 * hard)::DOUBLE AS small,
    (hash(id, 'large') % 1000 / 1000 < 0.85)::DOUBLE AS large
FROM (SELECT range AS id, hash(range) % 1000003 / 1000003 AS hard FROM range($start, $start + $rows))) TO $path
"""
_REWARDS = "--base small --costly large --cost 0.1"
_FIT = f"audit pilot.parquet {_REWARDS} --id id --features hard,length --policies ridge --out pilot"
COMMANDS = {
    "audit": f"audit rows.parquet {_REWARDS}",
    "grouped": f"audit rows.parquet {_REWARDS} --group customer",
    "evaluate": "evaluate pilot/router.json rows.parquet",
    "route": "route pilot/router.json rows.parquet --out calls.parquet",
}


def generate(path, start, rows):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(_ROWS, {"path": str(path), "start": start, "rows": rows})


def run(command):
    from snrfloor.cli.main import main

    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            main(command.split())
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(printed.getvalue()) from None


def measured(folder, command):
    with chdir(folder):
        seconds, _ = timed(lambda: run(command))
    return f"`{command}`", f"{seconds:.0f}", f"{time.process_time():.0f}", f"{peak():.2f}"


def main(rows="100000000", *names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        apart(generate, path, 0, int(rows))
        apart(generate, Path(folder) / "pilot.parquet", int(rows), 3000)
        apart(measured, folder, _FIT)
        table(
            f"{int(rows):,} rows in {path.stat().st_size / 1e9:.1f} GB of Parquet; {hardware()}",
            ("Command", "Seconds", "Core-seconds", "Peak GB"),
            (apart(measured, folder, COMMANDS[name]) for name in names or COMMANDS),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
