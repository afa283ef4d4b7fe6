"""snrfloor collect"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ..studies.collect.settings import CollectSettings
from .options import Details, Json, with_options
from .outputs import as_typed, present, present_run

Questions = Annotated[Path, typer.Argument(help="A table with a row for each question.")]


@with_options(CollectSettings)
def collect(questions: Questions, settings: CollectSettings, *, details: Details = False, json: Json = False) -> None:
    """Put your questions to any models, score the answers, and decide. The same command resumes it."""
    from ..report.collect import TITLE, collected_blocks, collected_files
    from ..studies.collect.entry import run_collect

    with redirect_stdout(sys.stderr):  # a user's scorer may print
        result = run_collect(questions, settings)
    out = settings.out_folder(questions)
    blocks = list(collected_blocks(result, as_typed("collect", [questions], settings, out / "router.json")))
    if settings.dry_run:
        present(result, blocks, TITLE, None, json=json)
    else:
        present_run(result, blocks, TITLE, out, collected_files(result), json=json, details=details)
