"""snrfloor validate"""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..report.invocation import Invocation
from ..studies.simulate.settings import LikeSettings, typed_value
from ..studies.validate.settings import ValidateCommandSettings
from .options import split, tell, with_options
from .outputs import Output, with_output

Estimators = Annotated[
    list[str] | None,
    typer.Argument(help="Built-in names, module:name, or all. Default: mean and ridge.", metavar="[ESTIMATOR]..."),
]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 unless it passes.")]


def _parse_grid(typed: list[str]) -> dict[str, list[Any]]:
    """Return the values for each setting, from words such as snr=0,0.1."""
    grid: dict[str, list[Any]] = {}
    for each in typed:
        name, equals, values = each.partition("=")
        if not equals:
            raise InputError(f"--grid takes a setting and its values, such as snr=0,0.1, not {each!r}.")
        setting = name.strip().replace("-", "_")
        grid.setdefault(setting, []).extend(typed_value(value) for value in split([values]))
    return grid


@with_options(ValidateCommandSettings)
@with_output("Validation")
def validate(
    estimators: Estimators = None, *, settings: ValidateCommandSettings, strict: Strict = False, output: Output
) -> None:
    """Run estimators, policies or routers on worlds with known truth, judge their promises, and compare them."""
    from ..core.store import open_store
    from ..studies.validate.resolving import METHODS, default_methods
    from ..studies.validate.sweep import Sweep, SweepTasks
    from ..studies.worlds.like import make_world_like

    worlds = [] if settings.like is None else [make_world_like(settings.like, settings.part(LikeSettings))]
    sweep = settings.part(
        Sweep,
        methods=tuple(estimators or default_methods(worlds)),
        preset=settings.world,
        world={},
        grid=_parse_grid(settings.grid or []),
    )
    with open_store(None) as store, redirect_stdout(sys.stderr):  # an estimator may print
        result = SweepTasks(sweep, worlds).run(store)
    output.present(result, Invocation("validate", estimators or [], settings))
    if not estimators:
        tell(f"The built-in methods are: {', '.join(METHODS)}.")
    if strict and not result.passed:
        raise typer.Exit(1)
