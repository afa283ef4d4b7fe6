"""snrfloor plan mean|routing|choice|labels|readers, and draw-labels, which carries out a plan of labels."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..core.errors import InputError
from ..studies.draw_labels.settings import DrawSettings
from ..studies.plan.settings import (
    ChoicePlanSettings,
    LabelPlanSettings,
    MeanPlanSettings,
    ReaderPlanSettings,
    RoutingPlanSettings,
)
from .options import Force, tell, with_options
from .outputs import Output, invoked, save, with_output

#: Options that only one kind of plan has.
_OWN_OPTIONS = {
    "labels": ("label-price",),
    "choice": ("keep",),
    "readers": ("operator", "reliability", "detect", "stability", "geometry", "readers", "assume", "reader-from"),
    "routing": ("features", "text", "dollars", "heterogeneity", "policy", "slices", "categorical"),
}
#: Options that show a pilot to hold rewards, without reading it.
_REWARD_FLAGS = {"--base", "--costly", "--delta", "--id"}
Files = Annotated[
    list[Path], typer.Argument(help="The judge's scores, with a row for each example and system.", metavar="FILE...")
]
TableOut = Annotated[Path, typer.Option(help="Write the table to this .csv or .parquet.")]


def _value_of(flag: str, words: list[str]) -> str | None:
    """Return the word after `flag`, or None if there is none."""
    if flag not in words[:-1]:
        return None
    return words[words.index(flag) + 1]


def _guess_subcommand(arguments: list[str]) -> str:
    """Return the kind of plan that the options, or else the pilot's columns, are about."""
    words = [part for argument in arguments for part in argument.split("=", 1)]
    for kind, names in _OWN_OPTIONS.items():
        if any(f"--{name}" in words for name in names):
            return kind
    pilot = _value_of("--pilot", words) or _value_of("--like", words)
    if pilot is not None and _REWARD_FLAGS.isdisjoint(words):
        from ..studies.loading import holds_readers

        if holds_readers(pilot, _value_of("--encoding", words)):
            return "readers"
    return "routing" if "--gain" in words else "mean"


class _GuessingGroup(TyperGroup):
    """A group that works out its subcommand when none is typed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0].startswith("--") and args[0] != "--help":
            args = [_guess_subcommand(args), *args]
        flags = {argument.partition("=")[0] for argument in args}
        if "--effect" in flags and args[0] == "routing":
            raise InputError("A routing plan's effect is --gain. For a mean --effect, leave out the features.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_GuessingGroup,
    no_args_is_help=True,
    help="Solve for whichever of sample size, effect size and power is left out. With --pilot FILE, the options and "
    "the file say which plan is meant. For the options, see: snrfloor plan mean --help",
)


@app.command()
@with_options(MeanPlanSettings, inherited_last=True)
@with_output("StudyPlan")
def mean(settings: MeanPlanSettings, output: Output) -> None:
    """How many examples show whether the call helps on average?"""
    from ..studies.plan.mean import run_mean_plan

    output.present(run_mean_plan(settings), invoked("plan mean", [], settings))


@app.command()
@with_options(RoutingPlanSettings, inherited_last=True)
@with_output("StudyPlan")
def routing(settings: RoutingPlanSettings, output: Output) -> None:
    """How many examples does a policy need to learn when to call?"""
    from ..studies.plan.routing import run_routing_plan

    if settings.pilot is None and settings.features is not None:
        typed = ",".join(settings.features)
        if typed.isdecimal():
            settings = replace(settings, features=int(typed))
    output.present(run_routing_plan(settings), invoked("plan routing", [], settings))


@app.command()
@with_options(ChoicePlanSettings, inherited_last=True)
@with_output("StudyPlan")
def choice(settings: ChoicePlanSettings, output: Output) -> None:
    """What would a study of many systems cost, and what can it expect to save?"""
    from ..studies.plan.choice import run_choice_plan

    output.present(run_choice_plan(settings), invoked("plan choice", [], settings))


@app.command()
@with_options(LabelPlanSettings, inherited_last=True)
@with_output("StudyPlan")
def labels(settings: LabelPlanSettings, output: Output) -> None:
    """How many trusted labels should you buy, beside a judge's scores?"""
    from ..studies.plan.labels import run_label_plan

    output.present(run_label_plan(settings), invoked("plan labels", [], settings))


@app.command()
@with_options(ReaderPlanSettings, inherited_last=True)
@with_output("StudyPlan")
def readers(settings: ReaderPlanSettings, output: Output) -> None:
    """How many queries and readers settle whether a reader-specific rule pays, or show a stable geometry?"""
    from ..studies.plan.readers import run_reader_plan

    if settings.readers is not None:
        if not all(typed.isdecimal() for typed in settings.readers):
            raise InputError("--readers takes whole numbers, such as 6,9,13.")
        settings = replace(settings, readers=[int(typed) for typed in settings.readers])
    output.present(run_reader_plan(settings), invoked("plan readers", [], settings))


@with_options(DrawSettings)
def draw_labels(
    files: Files, settings: DrawSettings, out: TableOut = Path("to_label.csv"), force: Force = False
) -> None:
    """Mark a random sample of examples for people to label, for --label."""
    from ..core.table_files import table_file
    from ..studies.draw_labels import entry
    from ..studies.route.entry import check_output

    check_output(out, force=force)
    table = entry.draw_labels(files, settings)
    save({out: table_file(table, out)}, force=force)
    tell(
        f"Wrote {out}. Fill in its column {entry.LABEL!r} on the {table[entry.MARK].sum():,} rows where "
        f"{entry.MARK!r} is True, and then pass the whole file to audit or choose with --label {entry.LABEL}."
    )
