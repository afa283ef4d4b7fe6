"""snrfloor config list|copy"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import check_choice
from ..core.storage import check_free
from .options import Force, Json, print_json
from .outputs import save

SCHEMA_VERSION = 1
app = typer.Typer(no_args_is_help=True, help="List the shipped studies and worlds, or copy one to edit.")


@app.command("list")
def list_configs(json: Json = False) -> None:
    """Show each shipped config, its kind, and what it is for."""
    from ..adapters.configs import read_table, shipped

    about = {name: file.read_text("utf-8").splitlines()[0].lstrip("# ") for name, file in shipped().items()}
    rows = sorted((read_table(name)[0], name, text) for name, text in about.items())
    if json:
        configs = [{"name": name, "kind": kind, "about": text} for kind, name, text in rows]
        print_json({"schema_version": SCHEMA_VERSION, "configs": configs})
        return
    for kind, name, text in rows:
        print(f"{name:<22}{kind:<11}{text}")
    print("\nsnrfloor run takes the kinds collect, lists, recommend and sweep. The others are worlds, for --preset.")


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A name that `snrfloor config list` shows.")],
    out: Annotated[Path | None, typer.Option(help="The copy. Default: NAME.toml.")] = None,
    force: Force = False,
) -> None:
    """Copy a shipped config, to edit and run."""
    from ..adapters.configs import shipped

    check_choice("config", name, shipped())
    target = out or Path(f"{name}.toml")
    check_free([target], force=force)
    save({target: shipped()[name].read_bytes()}, force=force)
    print(f"Wrote {target}.")
