"""snrfloor plan mean|routing|readers"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from ..core.errors import InputError
from .options import (
    Alpha,
    Drop,
    Force,
    Id,
    Json,
    Metric,
    Out,
    Reference,
    Repeat,
    Score,
    Seed,
    System,
    column,
    columns,
    forwarded,
    setting,
    split,
)
from .outputs import output_paths, present

if TYPE_CHECKING:
    from ..studies.planning.plan import Plan

#: Options that only one kind of plan has.
_TELLS = {
    "readers": ("operator", "reliability", "detect", "stability", "geometry", "readers", "assume", "reader-from"),
    "routing": ("features", "text", "heterogeneity", "policy", "slices", "categorical"),
}


def _kind(arguments: list[str]) -> str:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    for kind, names in _TELLS.items():
        if any(f"--{name}" in words for name in names):
            return kind
    if "--pilot" in words[:-1] and not {"--base", "--costly", "--delta", "--id"}.intersection(words):
        from ..adapters.tables.files import read

        if len(read(words[words.index("--pilot") + 1], [], ["reader", "query"]).frame.columns) == 2:
            return "readers"
    return "mean"


class _Guessing(TyperGroup):
    """Without a subcommand, the options and the pilot's columns say which is meant."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        guess = [_kind(args)] if args and args[0].startswith("--") and args[0] != "--help" else []
        if (guess or args)[:1] == ["routing"] and any(each.split("=")[0] == "--effect" for each in args):
            raise InputError("A routing plan's effect is --heterogeneity. For a mean --effect, leave out the features.")
        return super().parse_args(ctx, guess + args)


app = typer.Typer(
    cls=_Guessing,
    no_args_is_help=True,
    help="Solve for whichever of sample size, effect size and power is left out. With --pilot FILE, the options and "
    "the file say which plan is meant. For the options, see: snrfloor plan mean --help",
)
Size = Annotated[int | None, setting("Examples; for readers, queries.")]
Power = Annotated[float | None, setting("Default: 0.8, unless size and effect are both given.")]
Price = Annotated[float | None, setting("Price of one call in money, to get the study's bill.")]
Pilot = Annotated[list[Path] | None, typer.Option(help="Your own data so far. Repeatable.", metavar="FILE")]
Preset = Annotated[str | None, setting("A preset or a world file to simulate.")]
Trials = Annotated[int, typer.Option(help="Simulated studies behind the answer.")]
Base = Annotated[str | None, column("The pilot's reward without the call.")]
Costly = Annotated[str | None, column("The pilot's reward with the call.")]
Delta = Annotated[str | None, column("Their difference, in place of those two.")]
Group = Annotated[str | None, column("The pilot's rows that are not independent.")]
GroupSize = Annotated[float | None, setting("Mean rows per group.")]
GroupCorrelation = Annotated[float | None, setting("Correlation of the effect within a group.")]
Noise = Annotated[str | None, setting("gaussian (default), heavy, skewed, sparse, heteroscedastic, binary or ndcg.")]


def _show(plan: Callable[..., "Plan"], given: dict[str, Any], **changed: Any) -> None:
    from ..report.plan import plan_blocks

    paths = output_paths(given["out"], ["result"], force=given["force"]) if given["out"] else None
    options = forwarded(given) | {"pilot": given["pilot"] or None} | changed
    if "preset" in options:
        options["world"] = options.pop("preset")
    result = plan(**options)
    present(result, list(plan_blocks(result)), "Plan of a study", paths, json=given["json"])


@app.command()
def mean(
    snr: Annotated[float | None, setting("Mean effect / its sd.")] = None,
    effect: Annotated[float | None, setting("Mean effect in reward units, with --sd or --pilot.")] = None,
    sd: Annotated[float | None, setting("The sd of the per-example difference.")] = None,
    n: Size = None,
    power: Power = None,
    alpha: Alpha = 0.05,
    group_size: GroupSize = None,
    group_correlation: GroupCorrelation = None,
    group_spread: Annotated[float, typer.Option(help="Inequality of group sizes; 0 is equal.")] = 0.0,
    design_effect: Annotated[float | None, setting("Rows per independent row, in place of those.")] = None,
    pilot: Pilot = None,
    base: Base = None,
    costly: Costly = None,
    delta: Delta = None,
    id: Id = None,
    score: Score = None,
    system: System = None,
    reference: Reference = None,
    metric: Metric = None,
    repeat: Repeat = None,
    drop: Drop = False,
    group: Group = None,
    cost: Annotated[
        float | None, setting("Cost of a call in the reward's units, to plan for the effect net of it.")
    ] = None,
    price: Price = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Check it under --noise, or the pilot's.")] = False,
    noise: Noise = None,
    trials: Trials = 20_000,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """How many examples show whether the call helps on average?"""
    given = dict(locals())

    from ..studies.planning.mean import plan_mean

    _show(plan_mean, given)


@app.command()
def routing(
    heterogeneity: Annotated[float | None, setting("Predictable sd / noise sd.")] = None,
    n: Size = None,
    power: Power = None,
    alpha: Alpha = 0.05,
    features: Annotated[list[str] | None, columns("How many (default: 8), or the pilot's columns.")] = None,
    policy: Annotated[str, typer.Option(help="A built-in policy, or all for a default audit.")] = "ridge",
    share: Annotated[float, typer.Option(help="Share of the best gain to capture; 0 skips that.")] = 0.8,
    budget: Annotated[float, typer.Option(help="Share of examples called on, for that gain.")] = 0.2,
    preset: Preset = None,
    shape: Annotated[str | None, setting("linear (default), clusters, regimes or nonlinear.")] = None,
    noise: Noise = None,
    group_size: GroupSize = None,
    group_correlation: GroupCorrelation = None,
    pilot: Pilot = None,
    base: Base = None,
    costly: Costly = None,
    delta: Delta = None,
    id: Id = None,
    score: Score = None,
    system: System = None,
    reference: Reference = None,
    metric: Metric = None,
    repeat: Repeat = None,
    drop: Drop = False,
    categorical: Annotated[list[str] | None, columns("The pilot's features that are category codes.")] = None,
    text: Annotated[list[str] | None, column("The pilot's feature of free text.")] = None,
    slices: Annotated[list[str] | None, columns("The pilot's categories to cross into regimes.")] = None,
    group: Group = None,
    price: Price = None,
    trials: Trials = 2400,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """How many examples does a policy need to learn when to call?"""
    given = dict(locals())

    from ..studies.planning.routing import plan_routing

    names = {name: split(given[name]) or None for name in ("features", "categorical", "text", "slices")}
    counted = {"features": int(features[0])} if features and not pilot and ",".join(features).isdecimal() else {}
    _show(plan_routing, given, **(names | counted), share=share or None)


@app.command()
def readers(
    reliability: Annotated[float | None, setting("Split-half reliability to reach.")] = None,
    detect: Annotated[str | None, setting("In its place: structure (default) or gap.")] = None,
    geometry: Annotated[str, typer.Option(help="signed, ordinal or activity.")] = "signed",
    stability: Annotated[float | None, setting("From 0 to 1. Default: the preset's.")] = None,
    n: Size = None,
    power: Power = None,
    readers: Annotated[list[str] | None, typer.Option(help="Numbers of readers to compare.", metavar="6,9,13")] = None,
    alpha: Alpha = 0.05,
    aggregate: Annotated[str, typer.Option(help="pooled or median.")] = "pooled",
    preset: Preset = None,
    pilot: Pilot = None,
    assume: Annotated[float | None, setting("Reliability to assume at the pilot's size, in place of its own.")] = None,
    operator: Annotated[str | None, setting("loo or single, if the pilot holds condition scores.")] = None,
    baseline: Annotated[str | None, setting("The pilot's baseline condition.")] = None,
    reader: Annotated[str | None, column("As in snrfloor stability, like the six below.")] = None,
    reader_from: Annotated[str | None, typer.Option(metavar="REGEX")] = None,
    query: Annotated[str | None, column("")] = None,
    document: Annotated[list[str] | None, columns("")] = None,
    utility: Annotated[str | None, column("")] = None,
    condition: Annotated[list[str] | None, columns("")] = None,
    score: Annotated[str | None, column("")] = None,
    price: Price = None,
    trials: Trials = 400,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """How many queries and readers reach a reliability, or detect stable structure or a gap?"""
    given = dict(locals()) | {"document": split(document), "condition": split(condition)}

    from ..studies.planning.readers import plan_readers

    if not all(map(str.isdecimal, counts := split(readers))):
        raise InputError("--readers takes whole numbers, such as 6,9,13.")
    _show(plan_readers, given, readers=list(map(int, counts)) or None)
