"""snrfloor evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from ..studies.evaluate.settings import EvaluateSettings
from .options import Details, Force, Json, Out, with_options
from .outputs import as_typed, output_paths, present

RouterFile = Annotated[
    Path, typer.Argument(help="A router.json from choose, audit or stability.", metavar="ROUTER.json")
]
Files = Annotated[list[Path], typer.Argument(help="New scored rows, laid out like the old.", metavar="FILE...")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if the promise is shown to be broken.")]


@with_options(EvaluateSettings)
def evaluate(
    router: RouterFile,
    files: Files,
    settings: EvaluateSettings,
    *,
    strict: Strict = False,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Judge a saved router on new scored rows: does it still do what was promised?"""
    outputs = output_paths(out, ["result"], force=force) if out else None

    from ..report.evaluate import evaluation_blocks
    from ..studies.evaluate.entry import run_evaluation

    result = run_evaluation(router, files, settings)
    blocks = list(evaluation_blocks(result, as_typed("evaluate", files, settings, router)))
    present(result, blocks, "Does the router keep its promise?", outputs, json=json, details=details)
    if strict and not result.holds:
        raise typer.Exit(1)
