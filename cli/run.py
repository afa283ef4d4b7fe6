"""snrfloor run"""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from ..studies.run.settings import RunSettings
from .options import Details, Json, print_json, tell, with_options
from .outputs import present, present_run

Config = Annotated[str, typer.Argument(help="A TOML file, or a name that `snrfloor config list` shows.")]


@with_options(RunSettings)
def run(config: Config, settings: RunSettings, *, details: Details = False, json: Json = False) -> None:
    """Run the study in a config. It saves as it goes, and the same command resumes it."""
    from ..report.run import run_report
    from ..studies.run.entry import SweepSize, run_study

    with redirect_stdout(sys.stderr):  # a user's estimator may print
        result = run_study(config, settings, announce=tell)
    if isinstance(result, SweepSize):  # it has been announced, and has no report
        if json:
            print_json(result.to_dict())
        return
    report = run_report(result)
    if settings.dry_run:
        present(result, report.blocks, report.title, None, json=json, details=details)
    else:
        present_run(
            result, report.blocks, report.title, settings.out_folder(config), report.files, json=json, details=details
        )
