"""The tree of commands."""

from importlib import metadata
from typing import Annotated

import typer

from . import plan
from .catalogues import config_app, data_app
from .gateway import gateway
from .options import refuse_repeated_options
from .plan import draw_labels
from .route import route
from .runs import collect, demo, reproduce, run
from .simulate import command_group
from .validate import validate
from .verdicts import audit, choose, evaluate, list_stability, stability

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"snrfloor {metadata.version('snrfloor')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Does a costly model call help, which mix of models is cheapest, and are reader differences stable?"""


for command in (
    demo,
    collect,
    audit,
    choose,
    route,
    gateway,
    evaluate,
    stability,
    list_stability,
    draw_labels,
    validate,
    run,
    reproduce,
):
    app.command()(command)
for name, group in {"plan": plan.app, "simulate": command_group(), "config": config_app, "data": data_app}.items():
    app.add_typer(group, name=name)
refuse_repeated_options(app)
