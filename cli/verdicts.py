"""snrfloor audit, choose, evaluate, stability and list-stability, which give a verdict on files of scores."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..report.register import ROUTER
from ..studies.audit.settings import AuditSettings
from ..studies.choose.settings import ChooseSettings
from ..studies.evaluate.settings import EvaluateSettings
from ..studies.stability.settings import ListStabilitySettings, StabilitySettings
from .options import Details, Force, Json, Out, tell, with_options
from .outputs import Output, invoked

Results = Annotated[list[Path], typer.Argument(help="Tables or result files; - is standard input.", metavar="FILE...")]
Scores = Annotated[list[Path], typer.Argument(help="Every system's scores; - is standard input.", metavar="FILE...")]
NewRows = Annotated[list[Path], typer.Argument(help="New scored rows, laid out like the old.", metavar="FILE...")]
LongTables = Annotated[list[Path], typer.Argument(help="Long tables; - is standard input.", metavar="FILE...")]
RouterFile = Annotated[
    Path, typer.Argument(help="A router.json from choose, audit or stability.", metavar="ROUTER.json")
]
OutWithRouter = Annotated[
    Path | None, typer.Option(help="Folder for report.html, result.json and router.json, or NAME.html.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if the promise is shown to be broken.")]


@with_options(AuditSettings)
def audit(
    files: Results,
    settings: AuditSettings,
    *,
    out: OutWithRouter = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do."""
    output = Output.checked("AuditResult", out, force=force, details=details, json=json)
    router = None if output.destination is None else output.destination.path(ROUTER)
    had_router = router is not None and router.exists()

    from ..studies.audit.entry import run_audit

    output.present(run_audit(files, settings), invoked("audit", files, settings))
    if router is not None and had_router and not router.exists():
        tell(f"Removed the earlier {router}, which this audit does not replace.")


@with_options(ChooseSettings)
def choose(
    files: Scores,
    settings: ChooseSettings,
    *,
    out: OutWithRouter = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Find the cheapest way to use 2 to 50 models at the quality that you need, and what it saves."""
    output = Output.checked("ChoiceResult", out, force=force, details=details, json=json)

    from ..studies.choose.entry import run_choose

    output.present(run_choose(files, settings), invoked("choose", files, settings))


@with_options(EvaluateSettings)
def evaluate(
    router: RouterFile,
    files: NewRows,
    settings: EvaluateSettings,
    *,
    strict: Strict = False,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Judge a saved router on new scored rows: does it still do what was promised?"""
    output = Output.checked("Evaluation", out, force=force, details=details, json=json)

    from ..studies.evaluate.entry import run_evaluation

    result = run_evaluation(router, files, settings)
    output.present(result, replace(invoked("evaluate", files, settings), router=router))
    if strict and not result.holds:
        raise typer.Exit(1)


@with_options(StabilitySettings)
def stability(
    files: LongTables,
    settings: StabilitySettings,
    *,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Say which differences between readers carry over to new queries, and which decisions that supports."""
    output = Output.checked("StabilityResult", out, force=force, details=details, json=json)

    from ..studies.stability.entry import run_stability

    output.present(run_stability(files, settings), invoked("stability", files, settings))


@with_options(ListStabilitySettings)
def list_stability(
    files: LongTables, settings: ListStabilitySettings, out: Out = None, force: Force = False, json: Json = False
) -> None:
    """Say whether differences between readers' chosen lists of documents carry over to new queries."""
    output = Output.checked("ListStabilityResult", out, force=force, json=json)

    from ..studies.stability.lists import run_list_stability

    output.present(run_list_stability(files, settings))
