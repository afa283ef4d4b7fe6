"""snrfloor route"""

import io
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..core.storage import check_free, writing_whole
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
    """Decide, for each new row, which system to call. It prints CSV in the order of the rows."""
    from ..core.table_files import to_csv
    from ..studies.route.entry import check_output, run_route

    if out is not None:
        check_output(out, force=force)
    write = _print_lines if out is None else partial(_write_lines, out, force)
    result = run_route(router, files, settings, None if json else write)
    summary = result.summary
    if out is not None:
        if not result.streamed:
            save({out: result.file_content(out)}, force=force)
        summary += f" Wrote {out}."
    if json:
        print_json(result.to_dict())
    elif out is None and not result.streamed:
        sys.stdout.write(to_csv(result.decisions))
    for warning in result.warnings:
        tell(f"Warning: {warning}")
    tell(summary)


def _write_lines(out: Path, force: bool, tables: Iterator[Any]) -> None:
    """Write a streamed input's decisions. The file takes its name only once every row has been accepted."""
    from ..core.table_files import write_tables

    with writing_whole(out) as file:
        write_tables(tables, file, as_parquet=out.suffix.lower() == ".parquet")
        check_free([out], force=force)  # another run may have written it meanwhile


def _print_lines(tables: Iterator[Any]) -> None:
    """Print a streamed input's decisions. They wait in a temporary file until every row has been accepted."""
    from ..core.table_files import write_tables

    with TemporaryFile() as file:
        try:
            write_tables(tables, file, as_parquet=False)
        except OSError as error:
            raise InputError(f"Cannot keep the decisions in {gettempdir()}: {error.strerror}. Pass --out.") from error
        file.seek(0)
        shutil.copyfileobj(io.TextIOWrapper(file, "utf-8", newline=""), sys.stdout)
