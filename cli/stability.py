"""snrfloor stability, and snrfloor list-stability"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import to_json
from ..studies.stability.settings import ListStabilitySettings, StabilitySettings
from .options import Details, Force, Json, Out, with_options
from .outputs import as_typed, output_paths, present

Files = Annotated[list[Path], typer.Argument(help="Long tables; - is standard input.", metavar="FILE...")]


@with_options(StabilitySettings)
def stability(
    files: Files,
    settings: StabilitySettings,
    *,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Say which differences between readers carry over to new queries, and which decisions that supports."""
    outputs = output_paths(out, ["result", "router"], force=force) if out else None

    from ..report.stability import stability_blocks
    from ..studies.stability.entry import run_stability

    result = run_stability(files, settings)
    router = None if result.router is None else to_json(result.router.to_dict(), indent=None)
    typed = as_typed("stability", files, settings, outputs.paths["router"] if outputs else None)
    blocks = list(stability_blocks(result, typed))
    present(result, blocks, "Do your readers need their own rules?", outputs, json=json, details=details, router=router)


@with_options(ListStabilitySettings)
def list_stability(
    files: Files, settings: ListStabilitySettings, out: Out = None, force: Force = False, json: Json = False
) -> None:
    """Say whether differences between readers' chosen lists of documents carry over to new queries."""
    outputs = output_paths(out, ["result"], force=force) if out else None

    from ..report.stability import list_blocks
    from ..studies.stability.lists import run_list_stability

    result = run_list_stability(files, settings)
    present(result, list(list_blocks(result)), "Stability of preference lists", outputs, json=json)
