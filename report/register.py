"""The register of reports, through which every result is shown, drawn and saved.

A report's module is imported only when it is needed, so no command loads another's libraries.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from ..core.cautions import UnstatedDirection
from ..core.records import Record
from ..core.storage import check_free, to_json, write_together
from .document import Block, Exhibit
from .invocation import FROM_PYTHON, Invocation

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

#: The files that go beside a page, by name. None removes the file that an earlier run left.
Files: TypeAlias = "Mapping[str, pd.DataFrame | str | bytes | None]"
Kind = TypeVar("Kind", bound=Record)

RESULT = "result.json"
ROUTER = "router.json"
CAPTIONS = "captions.txt"
PAPER_FILES = ("methods.txt", "methods.tex", "references.bib", CAPTIONS)
_PLAN_FILES = (
    *(f"{table}.{ending}" for table in ("plan", "curves", "designs", "control") for ending in ("csv", "tex")),
    "curves.pdf",
    "curves.png",
)
_VALIDATION_FILES = ("trials.csv", "cells.csv", "cells.tex", "checks.pdf", "checks.png", "curves.pdf", "curves.png")


@dataclass(frozen=True)
class Report(Generic[Kind]):
    """How one type of result is presented.

    Attributes:
        title: its page's title, in which `{result}` stands for the result.
        blocks: what it says. The invocation gives the command to run next.
        figure: its main figure, if it has one.
        files: what goes beside the page and result.json.
        exhibits: for a result that is made for papers, the named tables and pictures that its page may lack. Its
            figures are also written as PNG, and its files for a paper also go beside a page with a name of its own.
    """

    title: str
    blocks: Callable[[Kind, Invocation], Iterable[Block]]
    figure: Callable[[Kind], Figure] | None = None
    files: Callable[[Kind], Files] = lambda _: {}
    exhibits: Callable[[Kind], Iterable[Exhibit]] | None = None


class Entry(NamedTuple):
    """Where a type of result is presented.

    Attributes:
        home: its `Report`, as "module.NAME".
        reserved: the files that a command must find free before it does any work.
        methods: the module of `methods/` that writes its paragraph. With none, it has no files for a paper.
    """

    home: str
    reserved: Sequence[str] = (RESULT,)
    methods: str | None = None


#: Each type of result, by its class's name. A subclass with no entry has that of its base.
REPORTS = {
    "AuditResult": Entry("audit.REPORT", (RESULT, ROUTER), "audit"),
    "ChoiceResult": Entry("choose.REPORT", (RESULT, ROUTER), "choose"),
    "Collected": Entry("collect.REPORT", methods="collect"),
    "Demo": Entry("demo.REPORT"),
    "Evaluation": Entry("evaluate.REPORT", methods="evaluate"),
    "ListStabilityResult": Entry("stability.LIST_REPORT", methods="stability"),
    "RankerEvaluation": Entry("evaluate.REPORT", methods="evaluate"),
    "ReaderStudy": Entry("reader_study.REPORT", methods="replications"),
    "Rehearsal": Entry("rehearsal.REPORT"),
    "Replication": Entry("recommender_study.REPORT", methods="replications"),
    "Reproduction": Entry("reproduce.REPORT", methods="reproduce"),
    "StabilityResult": Entry("stability.REPORT", (RESULT, ROUTER), "stability"),
    "StudyPlan": Entry("plan.REPORT", (RESULT, *_PLAN_FILES, *PAPER_FILES), "plan"),
    "SweepResult": Entry("validate.SWEEP_REPORT", methods="validate"),
    "SweepSize": Entry("validate.DRY_RUN_REPORT"),
    "Validation": Entry("validate.REPORT", (RESULT, *_VALIDATION_FILES, *PAPER_FILES), "validate"),
    "Watch": Entry("watch.REPORT", methods="watch"),
}


def entry_of(kind: type) -> Entry | None:
    """Return the entry of a type of result, or None if it has no report."""
    return next((REPORTS[base.__name__] for base in kind.__mro__ if base.__name__ in REPORTS), None)


def report_of(result: Record) -> Report[Any]:
    """Return the result's report."""
    entry = entry_of(type(result))
    assert entry is not None, f"{type(result).__name__} has no line in REPORTS"
    module, name = entry.home.split(".")
    report: Report[Any] = getattr(import_module(f".{module}", __package__), name)
    return report


def router_file(router: Any) -> Files:
    """Return a router's file, which has no content if there is no router that a file can hold."""
    return {ROUTER: None if router is None or not router.storable else to_json(router.to_dict(), indent=None)}


@dataclass(frozen=True)
class Destination:
    """Where a report is saved: its `page`, and beside it files whose names take a `prefix`.

    Attributes:
        reserved: the files that are this report's, so that one which it does not write is removed.
        force: whether files that are there may be replaced. Otherwise those that would change move to `earlier/`.
        is_checked: whether the reserved files were found free, so that any other in the way is the user's own.
    """

    page: Path
    prefix: str = ""
    reserved: Sequence[str] = (RESULT,)
    force: bool = False
    is_checked: bool = False

    @staticmethod
    def of_run(folder: Path) -> Destination:
        """Return a run's folder, which the same command may write again."""
        return Destination(folder / "report.html")

    @staticmethod
    def checked(out: Path, entry: Entry, *, force: bool) -> Destination:
        """Return the folder `out`, or the page if it ends in .html. It refuses to replace files unasked."""
        if out.suffix.lower() in (".html", ".htm"):
            destination = Destination(out, f"{out.stem}.", entry.reserved, force, is_checked=True)
        else:
            reserved = (*entry.reserved, *(PAPER_FILES if entry.methods else ()))
            destination = Destination(out / "report.html", "", reserved, force, is_checked=True)
        check_free([destination.page, *map(destination.path, destination.reserved)], force=force)
        return destination

    def path(self, name: str) -> Path:
        """Return the path of the file called `name`, such as router.json."""
        return self.page.parent / f"{self.prefix}{name}"

    def contents(self, result: Record, blocks: Iterable[Block]) -> dict[Path, str | bytes | None]:
        """Return the content of the page and of each file beside it, by path. None is a file to remove."""
        from ..core.table_files import to_csv
        from . import page

        report = report_of(result)
        blocks = list(blocks)
        contents: dict[Path, str | bytes | None] = {self.page: page.render(report.title.format(result=result), blocks)}
        if RESULT in self.reserved:
            contents[self.path(RESULT)] = to_json(result.to_dict())
        for name, content in {**report.files(result), **self._paper_files(result, blocks)}.items():
            contents[self.path(name)] = content if isinstance(content, str | bytes | None) else to_csv(content)
        if self.is_checked:  # a report names its tables and figures only once it is made
            check_free(contents.keys() - {self.page, *map(self.path, self.reserved)}, force=self.force)
        return contents | {path: None for path in map(self.path, self.reserved) if path not in contents}

    def _paper_files(self, result: Record, blocks: Sequence[Block]) -> Files:
        """Return the files for a paper, with None for each of an earlier run's that this one does not replace.

        A dry run has none, and nor has a result that does not know whether higher scores are better.
        """
        entry = entry_of(type(result))
        assert entry is not None
        exhibits = report_of(result).exhibits
        if entry.methods is None or (self.prefix and exhibits is None):
            return {}
        from .paper import listed_files, main_estimates, paper_files

        earlier = dict.fromkeys(listed_files(self.path(CAPTIONS)))
        methods = import_module(f".methods.{entry.methods}", __package__).methods(result)
        if methods is None or any(isinstance(each, UnstatedDirection) for each in getattr(result, "cautions", ())):
            return earlier
        own = main_estimates(blocks) if exhibits is None else exhibits(result)
        return earlier | paper_files([*own, *blocks], methods, with_png=exhibits is not None)


def save(result: Record, out: Path, *, force: bool) -> list[Path]:
    """Write what --out writes, and return the paths."""
    entry = entry_of(type(result))
    assert entry is not None
    destination = Destination.checked(out, entry, force=force)
    invocation = Invocation(router=destination.path(ROUTER))
    contents = destination.contents(result, report_of(result).blocks(result, invocation))
    write_together(contents, force=force)
    return [path for path, content in contents.items() if content is not None]


def save_run(result: Record, folder: Path) -> None:
    """Write a run's folder. Earlier results that would change move to `earlier/` first."""
    blocks = report_of(result).blocks(result, FROM_PYTHON)
    write_together(Destination.of_run(folder).contents(result, blocks), force=False)


def as_html(result: Record) -> str:
    """Return the result's report for a notebook."""
    from . import page

    return page.fragment(report_of(result).blocks(result, FROM_PYTHON))
