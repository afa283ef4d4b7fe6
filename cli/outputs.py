"""Showing a result, and where `--out` puts its report and the files that go with it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.commands import typed_files
from ..core.settings import Settings
from ..core.storage import check_free, to_json, write_together
from .options import print_json, tell

if TYPE_CHECKING:
    import pandas as pd

    from ..core.records import Record
    from ..report.document import Block
    from ..report.next_steps import Typed


class Outputs(NamedTuple):
    """Where each of a command's files goes, by name, and whether existing ones may be replaced."""

    paths: dict[str, Path]
    force: bool


def output_paths(out: Path, others: list[str], *, force: bool) -> Outputs:
    """Return the paths of the report and the `others`, refusing to replace files unasked.

    `out` is a folder, or the report's own name if it ends in .html. A name with no ending is that of a JSON file.
    """
    file_names = {name: name if "." in name else f"{name}.json" for name in others}
    if out.suffix.lower() in (".html", ".htm"):
        paths = {"report": out} | {name: out.with_suffix(f".{file}") for name, file in file_names.items()}
    else:
        paths = {"report": out / "report.html"} | {name: out / file for name, file in file_names.items()}
    check_free(paths.values(), force=force)
    return Outputs(paths, force)


def as_typed(name: str, files: Sequence[Path], settings: Settings, router: Path | None = None) -> "Typed":
    """Return the running command, from which a report works out the next one."""
    from ..report.next_steps import Typed

    return Typed(name, typed_files(files) or [], settings, router)


def save(files: Mapping[Path, str | bytes | None], *, force: bool) -> None:
    """Write the files together. Any that another run has written meanwhile are set aside, and named."""
    if aside := write_together(files, force=force):
        tell(f"The earlier results are kept in {aside}.")


def _print(result: "Record", blocks: "Sequence[Block]", *, json: bool, details: bool) -> None:
    from ..report import terminal

    if json:
        print_json(result.to_dict())
    else:
        terminal.show(blocks, details=details)


def present(
    result: "Record",
    blocks: "Sequence[Block]",
    title: str,
    out: Outputs | None,
    *,
    json: bool,
    details: bool = False,
    router: str | None = None,
    others: Callable[[], Mapping[str, str | bytes]] = dict,
) -> None:
    """Write the files that `out` has a place for, and print the result even if that fails.

    `others` makes the files for a paper, by name.
    """
    try:
        if out:
            from ..report import page

            files = {"report": page.render(title, blocks), "result": to_json(result.to_dict()), "router": router}
            for_a_paper = others()
            save({path: {**files, **for_a_paper}.get(name) for name, path in out.paths.items()}, force=out.force)
    finally:
        _print(result, blocks, json=json, details=details)
    if out:
        message = f"Wrote {' and '.join(str(out.paths[name]) for name in ('report', 'result') if name in out.paths)}."
        if for_a_paper:
            message += f" Beside them, for a paper: {', '.join(out.paths[name].name for name in for_a_paper)}."
        tell(message)


def present_run(
    result: "Record",
    blocks: "Sequence[Block]",
    title: str,
    out: Path,
    others: "Mapping[str, pd.DataFrame | str | bytes | None]",
    *,
    json: bool,
    details: bool = False,
) -> None:
    """Write a run's folder and print its result. Earlier results that would change move to `earlier/` first."""
    from ..report.folders import run_files

    try:
        files = run_files(result, title, blocks, others)
        save({out / name: content for name, content in files.items()}, force=False)
    finally:
        _print(result, blocks, json=json, details=details)
    beside = [
        name for name, content in files.items() if content is not None and "/" not in name and name != "report.html"
    ]
    tell(f"Wrote {out / 'report.html'}, and beside it {', '.join(beside)}.")
