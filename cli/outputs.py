"""Printing a result, and writing its report and the files that go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.commands import typed_files
from ..core.records import Record
from ..core.settings import Settings
from ..core.storage import write_together
from ..report.invocation import FROM_PYTHON, Invocation
from ..report.register import REPORTS, RESULT, ROUTER, Destination, report_of
from .options import print_json, tell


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

    @staticmethod
    def checked(kind: str, out: Path | None, *, force: bool, json: bool, details: bool = False) -> "Output":
        """Return the output for a `kind` of result. It refuses to replace files unasked, before any work is done."""
        destination = None if out is None else Destination.checked(out, REPORTS[kind].reserved, force=force)
        return Output(destination, json, details)

    def present(self, result: Record, invocation: Invocation = FROM_PYTHON) -> None:
        """Save and print the result, and say what was written."""
        written = self._save_and_print(result, invocation)
        if (destination := self.destination) is None:
            return
        main = [path for path in written if path in (destination.page, destination.path(RESULT))]
        message = f"Wrote {' and '.join(map(str, main))}."
        if others := [path.name for path in written if path not in (*main, destination.path(ROUTER))]:
            message += f" Beside them, for a paper: {', '.join(others)}."
        tell(message)

    def present_run(self, result: Record, invocation: Invocation = FROM_PYTHON) -> None:
        """Do the same for a run, whose folder holds its tables too."""
        if written := self._save_and_print(result, invocation):
            page, *others = written
            beside = [path.name for path in others if path.parent == page.parent]
            tell(f"Wrote {page}, and beside it {', '.join(beside)}.")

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
