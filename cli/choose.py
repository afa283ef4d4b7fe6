"""snrfloor choose"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import to_json
from ..studies.choose.settings import ChooseSettings
from .options import Force, Json, tell, with_options
from .outputs import output_paths, present

Files = Annotated[list[Path], typer.Argument(help="Every system's scores; - is standard input.", metavar="FILE...")]
Out = Annotated[Path | None, typer.Option(help="Folder for report.html, result.json and router.json, or NAME.html.")]


@with_options(ChooseSettings)
def choose(files: Files, settings: ChooseSettings, out: Out = None, force: Force = False, json: Json = False) -> None:
    """Find the cheapest way to use 2 to 50 models at the quality that you need, and what it saves."""
    outputs = output_paths(out, ["result", "router"], force=force) if out else None

    from ..report.choose import choice_blocks
    from ..studies.choose.entry import run_choose

    result = run_choose(files, settings)
    router = to_json(result.router.to_dict(), indent=None) if outputs and result.router else None
    present(result, list(choice_blocks(result)), "Choice among models", outputs, json=json, router=router)
    if outputs and router:
        saved = shlex.quote(str(outputs.paths["router"]))
        tell(f"Check the plan on new rows with: snrfloor evaluate {saved} NEW_ROWS.csv")
    elif result.router is not None:
        tell("To save the plan as a router, with a report, run again with --out FOLDER.")
