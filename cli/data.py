"""snrfloor data list|fetch|check"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import check_choice
from .options import Force, Json, print_json

SCHEMA_VERSION = 1
app = typer.Typer(no_args_is_help=True, help="List, fetch and check public datasets.")
Name = Annotated[str, typer.Argument(help="A name that `snrfloor data list` shows.")]


@app.command("list")
def list_datasets(json: Json = False) -> None:
    """Show each dataset, its terms and where it is published."""
    from ..adapters.datasets.register import DATASETS

    if json:
        rows = [
            {"name": name, "about": each.about, "terms": each.terms, "home": each.home, "files": each.files}
            for name, each in DATASETS.items()
        ]
        print_json({"schema_version": SCHEMA_VERSION, "datasets": rows})
        return
    for name, each in DATASETS.items():
        print(f"{name:<10}{each.about}\n{'':<10}Terms: {each.terms}. {each.home}")


@app.command()
def fetch(
    name: Name,
    out: Annotated[Path, typer.Option(help="The files go into a folder of the dataset's name here.")] = Path("data"),
    mirror: Annotated[str | None, typer.Option(help="Address of another folder with the same files.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Download a dataset from its publisher, or say how to get it."""
    from ..adapters.datasets import downloads
    from ..adapters.datasets.register import DATASETS

    done = downloads.fetch(name, out / name, mirror=mirror, force=force)
    if json:
        print_json({"schema_version": SCHEMA_VERSION, "downloaded": {str(path): new for path, new in done.items()}})
        return
    for path, new in done.items():
        print(f"Wrote {path}." if new else f"Kept {path}. Pass --force to fetch it again.")
    print(f"Terms: {DATASETS[name].terms}.\nNext: snrfloor data check {name} {out / name}")


@app.command()
def check(
    name: Name, path: Annotated[Path, typer.Argument(help="The dataset's file, or its folder.")], json: Json = False
) -> None:
    """Say what was read, what qualifies, and why the rest was dropped."""
    from ..adapters.datasets.register import CHECKED, locate
    from ..core.records import plain

    check_choice("dataset", name, CHECKED)
    found = CHECKED[name].read(locate(name, path))
    if json:
        counts = {"rows": found.rows, "eligible": found.eligible, "dropped": found.dropped}
        rest = {"warnings": found.notes, "inputs": found.sources}
        print_json(plain({"schema_version": SCHEMA_VERSION, "dataset": name} | counts | rest))
        return
    print(f"Read {found.rows:,} rows from {', '.join(each.name for each in found.sources)}.")
    print(f"Eligible: {found.eligible:,} ({CHECKED[name].rule}).")
    for reason, count in found.dropped.items():
        print(f"Dropped: {count:,} ({reason}).")
    for note in found.notes:
        print(f"Note: {note}")
