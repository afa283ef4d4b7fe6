"""snrfloor choose"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import to_json
from ..studies.choose.settings import ChooseSettings
from .options import Details, Force, Json, with_options
from .outputs import as_typed, output_paths, present

Files = Annotated[list[Path], typer.Argument(help="Every system's scores; - is standard input.", metavar="FILE...")]
Out = Annotated[Path | None, typer.Option(help="Folder for report.html, result.json and router.json, or NAME.html.")]


@with_options(ChooseSettings)
def choose(
    files: Files,
    settings: ChooseSettings,
    *,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Find the cheapest way to use 2 to 50 models at the quality that you need, and what it saves."""
    outputs = output_paths(out, ["result", "router"], force=force) if out else None

    from ..report.choose import choice_blocks
    from ..studies.choose.entry import run_choose

    result = run_choose(files, settings)
    router = to_json(result.router.to_dict(), indent=None) if outputs and result.router else None
    typed = as_typed("choose", files, settings, outputs.paths["router"] if outputs else None)
    blocks = list(choice_blocks(result, typed))
    present(result, blocks, "Which models should you use?", outputs, json=json, details=details, router=router)
