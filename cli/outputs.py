"""Printing a result in full, and writing its report and the files that go with it."""

import functools
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.commands import typed_files
from ..core.records import Record
from ..core.settings import Settings
from ..core.storage import write_together
from ..report.invocation import FROM_PYTHON, Invocation
from ..report.register import REPORTS, RESULT, ROUTER, Destination, report_of
from .options import Details, Force, Handler, Json, Out, print_json, tell


def save(files: Mapping[Path, str | bytes | None], *, force: bool) -> None:
    """Write the files together. Any that another run has written meanwhile are set aside, and named."""
    if aside := write_together(files, force=force):
        tell(f"The earlier results are kept in {aside}.")


def invoked(name: str, files: Sequence[Path], settings: Settings) -> Invocation:
    """Return the running command, from which a report works out the next one."""
    return Invocation(name, typed_files(files) or [], settings)


@dataclass(frozen=True)
class Output:
    """How a command prints its result, and where it saves it, if anywhere."""

    destination: Destination | None
    json: bool
    details: bool = False

    def present(self, result: Record, invocation: Invocation = FROM_PYTHON) -> None:
        """Save and print the result, and say what was written."""
        written = self._save_and_print(result, invocation)
        if (destination := self.destination) is None:
            return
        main = [path for path in written if path in (destination.page, destination.path(RESULT))]
        message = f"Wrote {' and '.join(map(str, main))}."
        if others := [path.name for path in written if path not in (*main, destination.path(ROUTER))]:
            message += f" Beside them are {len(others)} files for a paper, such as methods.txt."
        tell(message)

    def present_run(self, result: Record, invocation: Invocation = FROM_PYTHON) -> None:
        """Save and print a run's result, and name the tables that were written beside it."""
        if written := self._save_and_print(result, invocation):
            page, *others = written
            beside = [path.name for path in others if path.parent == page.parent]
            tables = [name for name in beside if name.endswith((".csv", ".json"))]
            for_paper = f", with {len(beside) - len(tables)} files for a paper" if beside != tables else ""
            tell(f"Wrote {page}, and beside it {', '.join(tables)}{for_paper}.")

    def _save_and_print(self, result: Record, invocation: Invocation) -> list[Path]:
        """Return the paths that were written, the page's first. The result is printed even if writing fails."""
        from ..report import terminal

        destination = self.destination
        if destination is not None and invocation.router is None:
            invocation = replace(invocation, router=destination.path(ROUTER))
        blocks = list(report_of(result).blocks(result, invocation))
        contents = {}
        try:
            if destination is not None:
                contents = destination.contents(result, blocks)
                save(contents, force=destination.force)
        finally:
            if self.json:
                print_json(result.to_dict())
            else:
                terminal.show(blocks, details=self.details)
        return [path for path, content in contents.items() if content is not None]


def with_output(kind: str, *, out: Any = Out, details: bool = True) -> Callable[[Handler], Handler]:
    """Give a command --out, --force, --details and --json, and pass it their `Output` as its last argument.

    `kind` names the type of its result. Files that would be replaced unasked are refused before the command starts.
    """
    flags = {"out": (out, None), "force": (Force, False), "details": (Details, False), "json": (Json, False)}
    if not details:
        del flags["details"]

    def decorate(command: Handler) -> Handler:
        @functools.wraps(command)
        def run(*, out: Path | None, force: bool, json: bool, details: bool = False, **given: Any) -> None:
            destination = None if out is None else Destination.checked(out, REPORTS[kind], force=force)
            command(**given, output=Output(destination, json, details))

        *own, last = inspect.signature(command).parameters.values()
        added = [
            last.replace(name=name, kind=last.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in flags.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return run

    return decorate


class OutputError(Exception):
    """Standard output did not take everything. It is no `OSError`, because Typer and Rich silence a closed pipe."""


class _WholeWrites(io.FileIO):
    """A file that goes on after a short write, whose remainder Python's unbuffered output would drop."""

    def write(self, content: Any, /) -> int:
        left = memoryview(content)
        try:
            while left:
                written = os.write(self.fileno(), left)
                left = left[written:]
        except OSError as error:
            raise OutputError(error.strerror) from None
        return len(content)


@contextmanager
def checked_output() -> Iterator[None]:
    """Raise `OutputError` unless everything that the block prints is written.

    Text that the output's encoding cannot hold is escaped. A terminal is written to as usual, and so is a stream
    that a calling program has put in the output's place.
    """
    usual = sys.stdout
    if usual is None:
        raise OutputError("it is closed")
    if isinstance(usual, io.TextIOWrapper):
        usual.reconfigure(errors="backslashreplace")
    is_replaced = sys.stdout is not sys.__stdout__
    if is_replaced or usual.isatty():
        yield
        return
    file = _WholeWrites(usual.fileno(), "w", closefd=False)
    checked = io.TextIOWrapper(file, encoding=usual.encoding, errors=usual.errors)
    try:
        with redirect_stdout(checked):
            yield
    finally:
        checked.flush()
