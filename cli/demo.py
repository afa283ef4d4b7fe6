"""snrfloor demo"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..studies.demo.settings import DemoSettings
from .options import Details, Json, with_options
from .outputs import Outputs, present, save
from .startup import compile_quickly

Out = Annotated[Path, typer.Option(help="Folder for demo.html and runs.csv.")]


@with_options(DemoSettings)
def demo(
    settings: DemoSettings, *, out: Out = Path("snrfloor-demo"), details: Details = False, json: Json = False
) -> None:
    """Take one priced decision from plan to check. Its page also sets simulated worlds beside their truth."""
    report = out / "demo.html"
    runs = out / "runs.csv"
    check_free([report, runs], force=True)
    compile_quickly()

    from ..core.table_files import to_csv
    from ..report.demo import demo_blocks
    from ..studies.demo.entry import run_demo

    result = run_demo(settings)
    save({runs: to_csv(result.story.runs)}, force=False)
    outputs = Outputs(paths={"report": report}, force=False)
    present(result, list(demo_blocks(result, runs)), "Cutting a model bill", outputs, json=json, details=details)
