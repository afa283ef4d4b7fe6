"""snrfloor reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from .options import Json, Seed, columns, split
from .outputs import present_run
from .startup import compile_quickly


def reproduce(
    quick: Annotated[bool, typer.Option("--quick", help="Fewer trials and null draws: about a minute.")] = False,
    results: Annotated[
        list[Path] | None, typer.Option(help="A folder that `snrfloor run` wrote. Repeatable.", metavar="DIR")
    ] = None,
    only: Annotated[list[str] | None, columns("Only the claims with these ids, or whose ids start so.")] = None,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="Folder for report.html, ledger.csv and result.json.")] = Path(
        "snrfloor-reproduction"
    ),
    json: Json = False,
) -> None:
    """Check each figure of both papers, offline, and write a report and a ledger of the claims."""
    check_free([out / "report.html"], force=True)
    if quick:
        compile_quickly()

    from ..report.reproduction import reproduction_blocks
    from ..studies.reproduction import ledger

    result = ledger.reproduce(results or [], only=split(only), quick=quick, seed=seed)
    blocks, title = list(reproduction_blocks(result)), "The claims of two papers, checked"
    present_run(result, blocks, title, out, {"ledger.csv": result.to_frame()}, json=json)
