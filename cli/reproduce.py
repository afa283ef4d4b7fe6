"""snrfloor reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..studies.reproduce.settings import ReproductionSettings
from .options import Json, with_options
from .outputs import present_run
from .startup import compile_quickly

Out = Annotated[Path, typer.Option(help="Folder for report.html, ledger.csv and result.json.")]


@with_options(ReproductionSettings)
def reproduce(settings: ReproductionSettings, out: Out = Path("snrfloor-reproduction"), json: Json = False) -> None:
    """Check each figure of both papers, offline, and write a report and a ledger of the claims."""
    check_free([out / "report.html"], force=True)
    if settings.quick:
        compile_quickly()

    from ..report.reproduce import reproduction_blocks
    from ..studies.reproduce.entry import run_reproduction

    result = run_reproduction(settings)
    blocks = list(reproduction_blocks(result))
    present_run(result, blocks, "The claims of two papers, checked", out, {"ledger.csv": result.to_frame()}, json=json)
