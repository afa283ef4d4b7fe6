"""snrfloor validate"""

import sys
import tomllib
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from .options import Force, Json, Out, Seed, columns, split, tell
from .outputs import output_paths, present


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {'0' * text.startswith('.')}{text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _grid(given: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for each in given:
        name, equals, values = each.partition("=")
        if not equals:
            raise InputError(f"--grid takes a setting and its values, such as snr=0,0.1, not {each!r}.")
        grid.setdefault(name.strip().replace("-", "_"), []).extend(map(_value, split([values])))
    return grid


def validate(
    estimators: Annotated[
        list[str] | None,
        typer.Argument(help="Built-in names, module:name, or all. Default: mean and ridge.", metavar="[ESTIMATOR]..."),
    ] = None,
    preset: Annotated[str | None, typer.Option(help="A preset or world file. Default: worlds that suit it.")] = None,
    grid: Annotated[list[str] | None, typer.Option(help="A setting to vary. Repeatable.", metavar="snr=0,0.1")] = None,
    target: Annotated[str | None, typer.Option(help="What yours estimates. Default: mean, or signed.")] = None,
    promises: Annotated[list[str] | None, columns("Of unbiased, coverage and level. Default: all it makes.")] = None,
    trials: Annotated[int | None, typer.Option(help="Data sets per world. Default for yours: 1000.")] = None,
    alpha: Annotated[float, typer.Option(help="Error rate that its tests and intervals promise.")] = 0.05,
    budget: Annotated[float, typer.Option(help="Share of examples that a policy calls on.")] = 0.2,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 unless it passes.")] = False,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run an estimator or a policy on worlds with known truth, and judge it against its promises."""
    paths = output_paths(out, ["result"], force=force) if out else None

    from ..core.store import open_store
    from ..report.validation import validation_blocks
    from ..studies.validation.sweep import Sweep, Work
    from ..studies.validation.tasks import METHODS

    sweep = Sweep(
        methods=tuple(estimators or ("mean", "ridge")),
        preset=preset,
        grid=_grid(grid or []),
        target=target,
        promises=tuple(split(promises)) or None,
        trials=trials,
        alpha=alpha,
        budget=budget,
        seed=seed,
    )
    with open_store(None) as store, redirect_stdout(sys.stderr):  # an estimator may print
        result = Work(sweep).run(store)
    present(result, list(validation_blocks(result)), "Validation on simulated worlds", paths, json=json)
    if not estimators:
        tell(f"The built-in methods are: {', '.join(METHODS)}.")
    if strict and not result.passed:
        raise typer.Exit(1)
