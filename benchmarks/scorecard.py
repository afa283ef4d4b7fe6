"""Every cell of results/scorecard, for docs/methods/scorecard.md. Run: python -m benchmarks.scorecard"""

from benchmarks.common import table
from snrfloor.adapters.runs import packaged
from snrfloor.report.scorecard import scorecard_tables

if __name__ == "__main__":
    cells = packaged("scorecard").table("cells")
    for each in scorecard_tables(cells):
        table(f"Replicates that failed: {(cells['failures'] * cells['trials']).sum():.0f}", each.header, each.rows)
