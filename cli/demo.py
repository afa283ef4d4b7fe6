"""snrfloor demo"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from .options import Json, Seed
from .outputs import Outputs, present
from .startup import compile_quickly


def demo(
    out: Annotated[Path, typer.Option(help="Folder for demo.html.")] = Path("snrfloor-demo"),
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Analyse simulated worlds, each beside its truth, and one set of real scores."""
    report = out / "demo.html"
    check_free([report], force=True)
    compile_quickly()

    from ..report.demo import demo_blocks
    from ..studies import demo as study

    result = study.demo(seed)
    present(
        result,
        list(demo_blocks(result)),
        "snrfloor on simulated worlds and real scores",
        Outputs({"report": report}, False),
        json=json,
    )
