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
from .options import tell, with_options
from .outputs import Output, invoked, with_output

Results = Annotated[list[Path], typer.Argument(help="Tables or result files; - is standard input.", metavar="FILE...")]
Scores = Annotated[list[Path], typer.Argument(help="Every system's scores; - is standard input.", metavar="FILE...")]
NewRows = Annotated[
    list[Path], typer.Argument(help="New scored rows like the old, or its own logs.", metavar="FILE...")
]
LongTables = Annotated[list[Path], typer.Argument(help="Long tables; - is standard input.", metavar="FILE...")]
RouterFile = Annotated[
    Path, typer.Argument(help="A router.json from choose, audit or stability, or module:name.", metavar="ROUTER.json")
]
OutWithRouter = Annotated[
    Path | None,
    typer.Option(help="Folder for report.html, result.json, router.json and files for a paper, or NAME.html."),
]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if the promise is broken, or cannot be judged.")]
RequireKept = Annotated[bool, typer.Option("--require-kept", help="Also exit with 1 if the promise is still open.")]


@with_options(AuditSettings)
@with_output("AuditResult", out=OutWithRouter)
def audit(files: Results, settings: AuditSettings, output: Output) -> None:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do."""
    router = None if output.destination is None else output.destination.path(ROUTER)
    had_router = router is not None and router.exists()

    from ..studies.audit.entry import run_audit

    output.present(run_audit(files, settings), invoked("audit", files, settings))
    if router is not None and had_router and not router.exists():
        tell(f"Removed the earlier {router}, which this audit does not replace.")


@with_options(ChooseSettings)
@with_output("ChoiceResult", out=OutWithRouter)
def choose(files: Scores, settings: ChooseSettings, output: Output) -> None:
    """Find the cheapest way to use 2 to 50 models at the quality that you need, and what it saves."""
    from ..studies.choose.entry import run_choose

    output.present(run_choose(files, settings), invoked("choose", files, settings))


@with_options(EvaluateSettings)
@with_output("Evaluation")
def evaluate(
    router: RouterFile,
    files: NewRows,
    settings: EvaluateSettings,
    *,
    strict: Strict = False,
    require_kept: RequireKept = False,
    output: Output,
) -> None:
    """Judge a saved router on new scored rows, or on its own log: does it still do what was promised?"""
    from ..studies.evaluate.entry import run_evaluation

    result = run_evaluation(router, files, settings)
    flags = [flag for flag, is_given in (("--strict", strict), ("--require-kept", require_kept)) if is_given]
    if command := result.verdict.command:
        result = replace(result, verdict=replace(result.verdict, command=" ".join([command, *flags])))
    output.present(result, replace(invoked("evaluate", files, settings), router=router, flags=flags))
    if (strict and not result.holds) or (require_kept and result.verdict.action != "kept"):
        raise typer.Exit(1)


@with_options(StabilitySettings)
@with_output("StabilityResult")
def stability(files: LongTables, settings: StabilitySettings, output: Output) -> None:
    """Say which differences between readers carry over to new queries, and which decisions that supports."""
    from ..studies.stability.entry import run_stability

    output.present(run_stability(files, settings), invoked("stability", files, settings))


@with_options(ListStabilitySettings)
@with_output("ListStabilityResult", details=False)
def list_stability(files: LongTables, settings: ListStabilitySettings, output: Output) -> None:
    """Say whether differences between readers' chosen lists of documents carry over to new queries."""
    from ..studies.stability.lists import run_list_stability

    output.present(run_list_stability(files, settings))
