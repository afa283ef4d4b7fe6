"""The table of docs/scorecard.md. Run: snrfloor run scorecard && python -m benchmarks.scorecard"""

import json
import sys
from pathlib import Path

from benchmarks.common import table
from snrfloor.analyses.monte_carlo import Simulated
from snrfloor.report.validation import figure_text

RATES = ("coverage", "false_alarms", "power", "sign_errors")


def shown(cell, name):
    return figure_text(cell[name] and Simulated(**cell[name]), percent=name in RATES)


def main(folder="snrfloor-runs/scorecard"):
    cells = json.loads(Path(folder, "result.json").read_text())["cells"]
    rows = [
        (
            f"`{cell['method']}`" * (at == 0 or cell["method"] != cells[at - 1]["method"]),
            cell["world"],
            cell["trials"],
            *(shown(cell, name) for name in ("bias", "rmse", *RATES)),
            f"**breaks {', '.join(cell['broken'])}**" if cell["broken"] else "pass",
        )
        for at, cell in enumerate(cells)
    ]
    header = (
        "Method",
        "World",
        "Trials",
        "Bias",
        "RMSE",
        "Coverage %",
        "False alarms %",
        "Power %",
        "Sign errors %",
        "",
    )
    table(
        f"Replicates that failed: {sum(cell['failures']['value'] * cell['trials'] for cell in cells):.0f}", header, rows
    )
    policies = [cell for cell in cells if cell["regret"] and cell["power"]]
    rows = [
        (f"`{cell['method']}`", cell["world"], shown(cell, "true_gain"), shown(cell, "regret")) for cell in policies
    ]
    table("Policies", ("Policy", "World", "True gain", "Regret"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
