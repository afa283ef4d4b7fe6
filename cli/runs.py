"""snrfloor collect, run, reproduce and demo, which each keep a folder of their own."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..report.invocation import Invocation
from ..report.register import Destination
from ..studies.collect.settings import CollectSettings
from ..studies.demo.settings import DemoSettings
from ..studies.reproduce.settings import ReproductionSettings
from ..studies.run.settings import RunSettings
from .options import Details, Json, print_json, tell, with_options
from .outputs import Output, invoked, save
from .startup import compile_quickly

Questions = Annotated[Path, typer.Argument(help="A table with a row for each question.")]
Config = Annotated[str, typer.Argument(help="A TOML file, or a name that `snrfloor config list` shows.")]
ReproductionOut = Annotated[
    Path, typer.Option(help="Folder for report.html, ledger.csv, result.json and files for a paper.")
]
DemoOut = Annotated[Path, typer.Option(help="Folder for demo.html and runs.csv.")]


@with_options(CollectSettings, inherited_last=True)
def collect(questions: Questions, settings: CollectSettings, *, details: Details = False, json: Json = False) -> None:
    """Put your questions to any models, score the answers, and decide. The same command resumes it."""
    from ..studies.collect.entry import run_collect

    with redirect_stdout(sys.stderr):  # a user's scorer may print
        result = run_collect(questions, settings)
    destination = None if settings.dry_run else Destination.of_run(settings.out_folder(questions))
    Output(destination, json, details).present_run(result, invoked("collect", [questions], settings))


@with_options(RunSettings)
def run(config: Config, settings: RunSettings, *, details: Details = False, json: Json = False) -> None:
    """Run the study in a config. It saves as it goes, and the same command resumes it."""
    from ..studies.run.entry import SweepSize, run_study

    with redirect_stdout(sys.stderr):  # a user's estimator may print
        result = run_study(config, settings, announce=tell)
    if isinstance(result, SweepSize):  # all that its report says has been announced
        if json:
            print_json(result.to_dict())
        return
    destination = None if settings.dry_run else Destination.of_run(settings.out_folder(config))
    Output(destination, json, details).present_run(result)


@with_options(ReproductionSettings)
def reproduce(
    settings: ReproductionSettings,
    *,
    out: ReproductionOut = Path("snrfloor-reproduction"),
    details: Details = False,
    json: Json = False,
) -> None:
    """Check each figure of both papers, offline, and write a report and a ledger of the claims."""
    destination = Destination.of_run(out)
    check_free([destination.page], force=True)
    if settings.quick:
        compile_quickly()

    from ..studies.reproduce.entry import run_reproduction

    Output(destination, json, details).present_run(run_reproduction(settings))


@with_options(DemoSettings)
def demo(
    settings: DemoSettings, *, out: DemoOut = Path("snrfloor-demo"), details: Details = False, json: Json = False
) -> None:
    """Take one priced decision from plan to check. Its page also sets simulated worlds beside their truth."""
    destination = Destination(out / "demo.html", reserved=())
    runs = destination.path("runs.csv")
    check_free([destination.page, runs], force=True)
    compile_quickly()

    from ..core.table_files import to_csv
    from ..studies.demo.entry import run_demo

    result = run_demo(settings)
    save({runs: to_csv(result.story.runs)}, force=False)
    Output(destination, json, details).present(result, Invocation("demo", [str(runs)], settings))
