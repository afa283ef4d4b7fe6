"""snrfloor audit"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import to_json
from .options import (
    Alpha,
    Controls,
    Drop,
    Force,
    Id,
    Json,
    Metric,
    Reference,
    Repeat,
    Score,
    Seed,
    System,
    column,
    columns,
    forwarded,
    split,
    tell,
)
from .outputs import output_paths, present


def audit(
    files: Annotated[
        list[Path], typer.Argument(help="Tables or result files; - is standard input.", metavar="FILE...")
    ],
    base: Annotated[str | None, column("Reward without the call; in long form, that system.")] = None,
    costly: Annotated[str | None, column("Reward with the call; in long form, that system.")] = None,
    delta: Annotated[str | None, column("Their difference, in place of --base and --costly.")] = None,
    id: Id = None,
    score: Score = None,
    system: System = None,
    reference: Reference = None,
    metric: Metric = None,
    repeat: Repeat = None,
    drop: Drop = False,
    features: Annotated[list[str] | None, columns("Known before the call. 'file' is the file's name.")] = None,
    categorical: Annotated[list[str] | None, columns("Features whose numbers are category codes.")] = None,
    text: Annotated[list[str] | None, column("A feature of free text, such as the prompt.")] = None,
    slices: Annotated[list[str] | None, columns("Categories to cross into named regimes.")] = None,
    group: Annotated[str | None, column("Rows that are not independent, such as one user's.")] = None,
    cost: Annotated[float | None, typer.Option(help="Cost of a call, in the reward's units.")] = None,
    cost_col: Annotated[str | None, column("Each call's cost, in the reward's units.")] = None,
    budget: Annotated[
        float | None, typer.Option(help="Largest share to call on. Default: 0.2, or no limit with a cost.")
    ] = None,
    gate: Annotated[
        str | None, typer.Option(help="A rule named in advance, such as 'history < 5'.", metavar="EXPR")
    ] = None,
    highest: Annotated[list[str] | None, columns("Also try calling on a column's highest values.")] = None,
    lowest: Annotated[list[str] | None, columns("Also try calling on a column's lowest values.")] = None,
    policies: Annotated[list[str] | None, columns("Try only these, such as ridge,kmeans-8,tree.")] = None,
    controls: Controls = None,
    protocol: Annotated[str, typer.Option(help="calibrated, or paper for arXiv 2608.10441's.")] = "calibrated",
    alpha: Alpha = 0.05,
    power: Annotated[float, typer.Option(help="Power that the floors are set at.")] = 0.8,
    n_resamples: Annotated[int, typer.Option(help="Null draws of the routing test.")] = 999,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(help="Folder for report.html, result.json and router.json, or NAME.html.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do."""
    options = forwarded(locals())
    outputs = output_paths(out, ["result", "router"], force=force) if out else None

    from ..report.audit import audit_blocks
    from ..studies.audit import entry

    lists = ("features", "categorical", "text", "slices", "highest", "lowest", "policies")
    options |= {name: split(options[name]) or None for name in lists}
    result = entry.audit(files, **options)
    router = to_json(result.router.to_dict(), indent=None) if outputs and result.router else None
    stale = outputs and force and router is None and outputs.paths["router"].exists()
    present(result, list(audit_blocks(result)), "Audit of a costly call", outputs, json=json, router=router)
    if outputs and router:
        tell(f"Apply the router with: snrfloor route {outputs.paths['router']} NEW_ROWS.csv")
    elif outputs and stale:
        tell(f"Removed the earlier {outputs.paths['router']}, which this audit does not justify.")
    elif result.router is not None:
        tell("To save the router and a report, run again with --out FOLDER.")
