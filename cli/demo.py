"""snrfloor demo"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free, write_whole
from .options import Json, Seed, print_json, tell


def demo(
    out: Annotated[Path, typer.Option(help="Folder for demo.html, which each run replaces.")] = Path("snrfloor-demo"),
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Analyse simulated worlds, and show each answer beside the truth."""
    report = out / "demo.html"
    check_free([report], force=True)

    from ..report import page, terminal
    from ..report.demo import demo_blocks
    from ..studies import demo as study

    result = study.demo(seed)
    if json:
        print_json(result.to_dict())
    else:
        terminal.show(demo_blocks(result))
    write_whole(report, page.render("snrfloor on simulated worlds", demo_blocks(result)))
    tell(f"Wrote {report}.")
