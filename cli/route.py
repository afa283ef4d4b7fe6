"""snrfloor route"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..studies.route.settings import RouteSettings
from .options import Force, Json, print_json, tell, with_options
from .outputs import save

RouterFile = Annotated[
    Path, typer.Argument(help="A router.json from choose, audit or stability.", metavar="ROUTER.json")
]
Files = Annotated[list[Path], typer.Argument(help="New rows, with the cheap columns.", metavar="FILE...")]
Out = Annotated[Path | None, typer.Option(help="Write the decisions to this .csv or .parquet.")]


@with_options(RouteSettings)
def route(
    router: RouterFile, files: Files, settings: RouteSettings, out: Out = None, force: Force = False, json: Json = False
) -> None:
    """Decide, for each new row, which system to call. Prints CSV in the order of the rows."""
    from ..core.table_files import write_tables
    from ..studies.route.entry import check_output, run_route

    if out is not None:
        check_output(out, force=force)
    result = run_route(router, files, settings)
    summary = result.summary
    if out is not None:
        if result.streamed is None:
            save({out: result.file_content(out)}, force=force)
        else:
            check_output(out, force=force)  # another run may have written it meanwhile
            write_tables(result.streamed(), out)
        summary += f" Wrote {out}."
    if json:
        print_json(result.to_dict())
    elif out is None:
        sys.stdout.writelines(result.csv_pieces())
    for warning in result.warnings:
        tell(f"Warning: {warning}")
    tell(summary)
