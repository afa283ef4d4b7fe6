"""Time and peak memory of building windows from a generated month of REES46-format events.

Run: python -m benchmarks.rees46_scale [ROWS]. 40 million rows need about 8 GB in the temporary folder.
"""

import sys
import tempfile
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


def generate(path, rows):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(_EVENTS, {"path": str(path), "rows": rows})


def build(path, size):
    seconds, reading = timed(lambda: read_rees46(path, Cohort(size=size)))
    counts = reading.rows, reading.eligible + sum(reading.dropped.values()), reading.eligible, len(reading.items[0])
    return *(f"{each:,}" for each in counts), f"{seconds:.0f}", f"{peak():.2f}"


def main(rows=40_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        apart(generate, path, int(rows))
        header = ("Rows", "Sessions", "Windows", "Cohort", "Seconds", "Peak GB")
        table(f"{path.stat().st_size / 1e9:.1f} GB of events; {hardware()}", header, [apart(build, path, 100_000)])


if __name__ == "__main__":
    main(*sys.argv[1:])
