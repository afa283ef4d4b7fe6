"""The tree of commands. A command's module is loaded only when it runs, or when all are listed."""

import inspect
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..core.records import version as installed_version
from .options import refuse_repeated_options

#: The commands of each step of the work, each with its function or its group, as "module.name".
STEPS = {
    "Start here": {"demo": "runs.demo"},
    "Plan a study, and test a method where the truth is known": {
        "plan": "plan.app",
        "simulate": "simulate.app",
        "validate": "validate.validate",
    },
    "Collect the data": {
        "collect": "runs.collect",
        "run": "runs.run",
        "config": "catalogues.config_app",
        "data": "catalogues.data_app",
        "draw-labels": "plan.draw_labels",
    },
    "Decide from the data": {
        "audit": "verdicts.audit",
        "choose": "verdicts.choose",
        "stability": "verdicts.stability",
        "list-stability": "verdicts.list_stability",
    },
    "Act on the decision": {"route": "route.route", "gateway": "gateway.gateway", "evaluate": "verdicts.evaluate"},
    "Replicate the papers": {"reproduce": "runs.reproduce"},
}
_HOMES = {name: home for commands in STEPS.values() for name, home in commands.items()}


class _BySteps(TyperGroup):
    """A group whose help lists its commands under their steps, each with its whole description."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _HOMES))
        for step, names in STEPS.items():
            with formatter.section(step):
                formatter.write_dl(
                    [(name.ljust(width), inspect.cleandoc(self.commands[name].help or "")) for name in names]
                )


def _version(wanted: bool) -> None:
    if wanted:
        print(f"snrfloor {installed_version()}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Does a costly model call help, which mix of models is cheapest, and are reader differences stable?"""


def app_for(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the tree with only the command that the arguments start with, or else with all."""
    app = typer.Typer(
        cls=_BySteps,
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    starts_with_a_command = bool(arguments) and arguments[0] in _HOMES
    for name in [arguments[0]] if starts_with_a_command else _HOMES:
        module, attribute = _HOMES[name].split(".")
        command = getattr(import_module(f".{module}", __package__), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    refuse_repeated_options(app)
    return app
