"""snrfloor demo"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..studies.demo.settings import DemoSettings
from .options import Json, with_options
from .outputs import Outputs, present
from .startup import compile_quickly

Out = Annotated[Path, typer.Option(help="Folder for demo.html.")]


@with_options(DemoSettings)
def demo(settings: DemoSettings, out: Out = Path("snrfloor-demo"), json: Json = False) -> None:
    """Analyse simulated worlds, each beside its truth, and one set of real scores."""
    report = out / "demo.html"
    check_free([report], force=True)
    compile_quickly()

    from ..report.demo import demo_blocks
    from ..studies.demo.entry import run_demo

    result = run_demo(settings)
    outputs = Outputs(paths={"report": report}, force=False)
    present(result, list(demo_blocks(result)), "snrfloor on simulated worlds and real scores", outputs, json=json)
