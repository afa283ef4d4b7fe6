"""snrfloor config list|copy and snrfloor data list|fetch|check: the shipped configs and the public datasets."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..studies.data.settings import FetchSettings
from .options import Force, Json, print_json, with_options
from .outputs import save

SCHEMA_VERSION = 1
config_app = typer.Typer(no_args_is_help=True, help="List the shipped studies and worlds, or copy one to edit.")
data_app = typer.Typer(no_args_is_help=True, help="List, fetch and check public datasets.")
Name = Annotated[str, typer.Argument(help="A name that `snrfloor data list` shows.")]
Files = Annotated[Path, typer.Argument(help="The dataset's file, or its folder.")]


@config_app.command("list")
def list_configs(json: Json = False) -> None:
    """Show each shipped config, its kind, and what it is for."""
    from ..studies.shipped_configs import shipped_configs

    configs = shipped_configs()
    if json:
        print_json({"schema_version": SCHEMA_VERSION, "configs": [asdict(config) for config in configs]})
        return
    for config in configs:
        print(f"{config.name:<22}{config.kind:<11}{config.about}")
    print("\nsnrfloor run takes the kinds collect, lists, recommend and sweep. The others are worlds, for --preset.")


@config_app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A name that `snrfloor config list` shows.")],
    out: Annotated[Path | None, typer.Option(help="The copy. Default: NAME.toml.")] = None,
    force: Force = False,
) -> None:
    """Copy a shipped config, to edit and run."""
    from ..studies.shipped_configs import config_content

    content = config_content(name)
    target = out or Path(f"{name}.toml")
    check_free([target], force=force)
    save({target: content}, force=force)
    print(f"Wrote {target}.")


@data_app.command("list")
def show(json: Json = False) -> None:
    """Show each dataset, its terms and where it is published."""
    from ..studies.data.entry import list_datasets

    result = list_datasets()
    if json:
        print_json(result.to_dict())
        return
    for dataset in result.datasets:
        print(f"{dataset.name:<10}{dataset.about}")
        print(f"{'':<10}Terms: {dataset.terms}. {dataset.home}")


@data_app.command()
@with_options(FetchSettings)
def fetch(name: Name, settings: FetchSettings, json: Json = False) -> None:
    """Download a dataset from its publisher, or say how to get it."""
    from ..studies.data.entry import fetch_dataset

    result = fetch_dataset(name, settings)
    if json:
        print_json(result.to_dict())
        return
    for path, is_new in result.downloaded.items():
        print(f"Wrote {path}." if is_new else f"Kept {path}. Pass --force to fetch it again.")
    print(f"Terms: {result.terms}.")
    print(f"Next: snrfloor data check {name} {result.folder}")


@data_app.command()
def check(name: Name, path: Files, json: Json = False) -> None:
    """Say what was read, what qualifies, and why the rest was dropped."""
    from ..studies.data.entry import check_dataset

    result = check_dataset(name, path)
    if json:
        print_json(result.to_dict())
        return
    print(f"Read {result.rows:,} rows from {', '.join(source.name for source in result.inputs)}.")
    print(f"Eligible: {result.eligible:,} ({result.rule}).")
    for reason, count in result.dropped.items():
        print(f"Dropped: {count:,} ({reason}).")
    for warning in result.warnings:
        print(f"Note: {warning}")
