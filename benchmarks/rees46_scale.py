"""Time and peak memory of building windows from a generated month of REES46-format events.

Beside it is a bare DuckDB scan and sort of the same file, which checks nothing and builds no window.

Run: python -m benchmarks.rees46_scale [ROWS | FILE.csv]. 40 million rows need about 10 GB in the temporary folder.
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb

from benchmarks.common import hardware, table, timed
from benchmarks.speed.measure import apart, peak
from snrfloor.adapters.recsys.cohort import Cohort
from snrfloor.adapters.recsys.rees46 import read_rees46

#: Sessions interleave and average 4.6 events, as in the published month.
_EVENTS = """
COPY (SELECT (TIMESTAMP '2019-10-01' + to_seconds(place * 2678400 // $rows))::VARCHAR || ' UTC' AS event_time,
    CASE luck % 50 WHEN 0 THEN 'purchase' WHEN 1 THEN 'cart' ELSE 'view' END AS event_type,
    1000000 + luck % 160001 AS product_id, 2053013552326770905 + luck % 601 AS category_id,
    CASE WHEN luck % 601 > 200 THEN 'department.aisle.shelf' || luck % 601 END AS category_code, 'brand' AS brand,
    luck % 99991 / 100 AS price, 500000000 + visit // 3 AS user_id,
    '72d76fde-8bb3-4e00-' || hex(hash(visit)) AS user_session
FROM (SELECT range AS place, hash(range) AS luck,
    range * 10 // 46 + (hash(range, 1) % 200)::BIGINT AS visit FROM range($rows))
) TO $path
"""
_SCAN_AND_SORT = """
CREATE TABLE sorted AS SELECT user_session, event_time, event_type FROM read_csv($path) ORDER BY 1, 2
"""


def generate(path, rows):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(_EVENTS, {"path": str(path), "rows": rows})


def build(path):
    reading = read_rees46(path, Cohort(size=100_000))
    sessions = reading.eligible + sum(reading.dropped.values())
    return f"{reading.rows:,} rows, {sessions:,} sessions, {reading.eligible:,} windows, {len(reading.items[0]):,} kept"


def scan_and_sort(path):
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={"memory_limit": "2GB", "temp_directory": folder}) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        (rows,) = database.execute(_SCAN_AND_SORT, {"path": str(path)}).fetchone()
    return f"{rows:,} rows, by session and time"


def measured(work, path):
    start = time.process_time()
    seconds, found = timed(lambda: work(path))
    return found, f"{seconds:.0f}", f"{time.process_time() - start:.0f}", f"{peak():.2f}"


def main(source="40000000"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(source)
        if source.isdigit():
            path = Path(folder) / "events.csv"
            apart(generate, path, int(source))
        works = {"snrfloor": build, "A bare scan and sort": scan_and_sort}
        table(
            f"{path.stat().st_size / 1e9:.1f} GB of events; {hardware()}",
            ("Work", "Result", "Seconds", "Core-seconds", "Peak GB"),
            ((name, *apart(measured, work, path)) for name, work in works.items()),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
