"""snrfloor route"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from .options import Force, Json, print_json, tell
from .outputs import save

SCHEMA_VERSION = 1


def route(
    router: Annotated[Path, typer.Argument(help="A router.json from audit --out.", metavar="ROUTER.json")],
    files: Annotated[list[Path], typer.Argument(help="New rows, with the cheap columns.", metavar="FILE...")],
    out: Annotated[Path | None, typer.Option(help="Write the decisions to this .csv or .parquet.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Decide, for each new row, whether to make the call. Prints CSV in the order of the rows."""
    import pandas as pd

    from ..adapters.tables.files import read
    from ..adapters.tables.writing import check_writable_type, table_file, to_csv
    from ..core.values import to_labels
    from ..serving.router import load_router

    if out is not None:
        check_writable_type(out)
        check_free([out], force=force)
    rule = load_router(router)
    sheet = read(files, rule.needs, optional=[rule.id_column] if rule.id_column else [])
    frame, ids = sheet.frame, rule.ids(sheet.frame)
    chance = rule.probability(frame)
    decisions = pd.DataFrame({"row": range(1, len(frame) + 1), "score": rule.score(frame), "probability": chance})
    decisions["call"], decisions["unfamiliar"] = rule.decide(frame), rule.unfamiliar(frame)
    if ids is not None:
        decisions.insert(1, "id", to_labels(ids))
    warnings = list(sheet.warnings)
    if strange := int(decisions["unfamiliar"].sum()):
        warnings.append(
            f"{strange:,} rows hold a category, gap or text unlike any audited row's, so their decisions are guesses. "
            "The column 'unfamiliar' marks them."
        )
    if ids is None and (tied := int(((chance > 0) & (chance < 1)).sum())):
        warnings.append(
            f"{tied:,} rows tie at the cutoff, and share the budget within this batch. To keep the budget across "
            "small batches, audit with --id and include that column, or draw against 'probability'."
        )
    calls = int(decisions["call"].sum())
    if out is not None:
        save({out: table_file(decisions, out)}, force=force)
    if json:
        summary = {"schema_version": SCHEMA_VERSION, "n": len(frame), "calls": calls, "warnings": warnings}
        print_json(summary | {"decisions": decisions.to_dict("records")})
    elif out is None:
        sys.stdout.write(to_csv(decisions))
    for warning in warnings:
        tell(f"Warning: {warning}")
    tell(f"Call on {calls:,} of {len(frame):,} rows ({calls / len(frame):.1%})." + (f" Wrote {out}." if out else ""))
