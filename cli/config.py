"""snrfloor config list|copy"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from .options import Force, Json, print_json
from .outputs import save

SCHEMA_VERSION = 1
app = typer.Typer(no_args_is_help=True, help="List the shipped studies and worlds, or copy one to edit.")


@app.command("list")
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


@app.command()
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
