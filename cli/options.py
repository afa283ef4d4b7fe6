"""Options and helpers that several commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.storage import to_json
from ..core.wording import printable

Seed = Annotated[int, typer.Option(help="Seed of every random draw.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]
Force = Annotated[bool, typer.Option("--force", help="Replace output files that already exist.")]
Out = Annotated[Path | None, typer.Option(help="Folder for report.html and result.json, or NAME.html.")]
Alpha = Annotated[float, typer.Option(help="Error rate of tests and intervals.")]
Controls = Annotated[
    bool | None, typer.Option(help="Run the positive controls. Default: beside a null result.", show_default=False)
]

#: How rewards are laid out, for an audit and for a pilot.
Id = Annotated[str | None, typer.Option(help="Names the example. Runs are joined on it.", metavar="COL")]
Score = Annotated[str | None, typer.Option(help="The reward, in long form or in each run's file.", metavar="COL")]
System = Annotated[str | None, typer.Option(help="In long form, holds the --base and --costly names.", metavar="COL")]
Reference = Annotated[str | None, typer.Option(help="Right answers, to score text answers by.", metavar="COL")]
Metric = Annotated[str | None, typer.Option(help="For --reference: match (exact; default), f1 or contains.")]
Repeat = Annotated[str | None, typer.Option(help="Numbers an example's samples, to be averaged.", metavar="COL")]
Drop = Annotated[bool, typer.Option("--drop", help="Drop and count empty, repeated and unmatched rows.")]


def forwarded(given: Mapping[str, Any]) -> dict[str, Any]:
    """A command's `locals()`, without those that the command itself deals with."""
    return {name: value for name, value in given.items() if name not in ("files", "out", "force", "json")}


def setting(text: str) -> Any:
    return typer.Option(help=text, show_default=False)


def column(text: str) -> Any:
    return typer.Option(help=text, metavar="COL", show_default=False)


def columns(text: str) -> Any:
    return typer.Option(help=text, metavar="A,B", show_default=False)


def split(given: list[str] | None) -> list[str]:
    """Names from an option that may be repeated, or hold several with commas between."""
    return [name.strip() for part in given or [] for name in part.split(",") if name.strip()]


def print_json(content: Mapping[str, Any]) -> None:
    sys.stdout.write(to_json(content))


def tell(message: str) -> None:
    """To standard error, which keeps standard output for results."""
    print(printable(message), file=sys.stderr)
