"""Showing a result, and where `--out` puts its report and the files that go with it."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.storage import check_free, read_bytes, to_json, write_whole
from .options import print_json, tell

if TYPE_CHECKING:
    import pandas as pd

    from ..core.records import Record
    from ..report.document import Block


def output_paths(out: Path, others: list[str], *, force: bool) -> dict[str, Path]:
    """`out` is a folder, or the report's own name if it ends in .html. Refuses to replace files unasked."""
    if out.suffix.lower() in (".html", ".htm"):
        paths = {"report": out} | {name: out.with_suffix(f".{name}.json") for name in others}
    else:
        paths = {"report": out / "report.html"} | {name: out / f"{name}.json" for name in others}
    check_free(paths.values(), force=force)
    return paths


def present(
    result: "Record", blocks: "Sequence[Block]", title: str, paths: dict[str, Path] | None, *, json: bool
) -> None:
    """Print the result, and write the report and the result's JSON where `paths` has a place for them."""
    from ..report import page, terminal

    if json:
        print_json(result.to_dict())
    else:
        terminal.show(blocks)
    if paths:
        write_whole(paths["report"], page.render(title, blocks))
        if "result" in paths:
            write_whole(paths["result"], to_json(result.to_dict()))
        tell(f"Wrote {' and '.join(str(paths[name]) for name in ('report', 'result') if name in paths)}.")


def write_run(
    out: Path, result: "Record", blocks: "Sequence[Block]", title: str, others: "Mapping[str, pd.DataFrame | str]"
) -> None:
    """A run's folder is used again when it resumes, so results that would change move to `earlier/` first."""
    from ..adapters.files import to_csv
    from ..report import page

    files = {name: each if isinstance(each, str) else to_csv(each) for name, each in others.items()}
    files |= {"report.html": page.render(title, blocks), "result.json": to_json(result.to_dict())}
    old = [name for name in files if (out / name).is_file()]
    if any(read_bytes(out / name) != files[name].encode() for name in old):
        aside = next(path for number in count(1) if not (path := out / "earlier" / str(number)).exists())
        for name in old:
            write_whole(aside / name, read_bytes(out / name))
        tell(f"The earlier results are kept in {aside}.")
    for name, content in files.items():
        write_whole(out / name, content)
    beside = [name for name in files if "/" not in name and name != "report.html"]
    tell(f"Wrote {out / 'report.html'}, and beside it {', '.join(beside)}.")
