"""snrfloor draw-labels"""

from pathlib import Path
from typing import Annotated

import typer

from ..studies.draw_labels.settings import DrawSettings
from .options import Force, tell, with_options
from .outputs import save

Files = Annotated[
    list[Path], typer.Argument(help="The judge's scores, with a row for each example and system.", metavar="FILE...")
]
Out = Annotated[Path, typer.Option(help="Write the table to this .csv or .parquet.")]


@with_options(DrawSettings)
def draw_labels(files: Files, settings: DrawSettings, out: Out = Path("to_label.csv"), force: Force = False) -> None:
    """Mark a random sample of examples for people to label, for --label."""
    from ..core.table_files import table_file
    from ..studies.draw_labels import entry
    from ..studies.route.run import check_output

    check_output(out, force=force)
    table = entry.draw_labels(files, settings)
    save({out: table_file(table, out)}, force=force)
    tell(
        f"Wrote {out}. Fill in its column {entry.LABEL!r} on the {table[entry.MARK].sum():,} rows where "
        f"{entry.MARK!r} is True, and then pass the whole file to audit or choose with --label {entry.LABEL}."
    )
