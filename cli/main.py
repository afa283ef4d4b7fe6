"""The snrfloor command."""

import io
import sys
from importlib import metadata
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.progress import showing
from . import config, data, plan
from .audit import audit
from .demo import demo
from .options import tell
from .reproduce import reproduce
from .route import route
from .run import run
from .simulate_readers import readers
from .simulate_rewards import rewards
from .stability import list_stability, stability
from .startup import start_quickly
from .validate import validate

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
simulate = typer.Typer(no_args_is_help=True, help="Write data from a world with known truth.")
_INTERRUPTED = 130
_KEPT = "Nothing already stored is lost."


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
    """Does a costly model call help, can you learn when to make it, and are reader differences stable?"""


for command in (demo, audit, route, stability, list_stability, validate, run, reproduce):
    app.command()(command)
simulate.command()(rewards)
simulate.command()(readers)
for name, group in {"plan": plan.app, "simulate": simulate, "config": config.app, "data": data.app}.items():
    app.add_typer(group, name=name)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. After one message, bad input exits with 2, a fault of the machine with 1 and Ctrl-C with 130."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that cannot show users' text
    start_quickly()
    try:
        with showing():
            app(arguments, prog_name="snrfloor")
    except InputError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except (OSError, MemoryError) as error:
        tell(f"Error: {str(error) or 'out of memory'}. {_KEPT} Free some space or memory, and run it again.")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            tell(f"Interrupted. {_KEPT} The same command resumes a `snrfloor run`.")
        raise
