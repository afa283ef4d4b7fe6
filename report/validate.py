"""What a validation's report says."""

from collections.abc import Iterator, Sequence

from ..studies.validate.result import Cell, Validation
from .document import Block, Heading, Table
from .invocation import FROM_PYTHON, Invocation
from .methods_text import validation_methods
from .paper import figure_files, table_files
from .register import METHODS_FILES, Files, Report
from .validate_columns import COLUMNS, GAINS, any_has, figure_text
from .validate_figures import checks_figure, checks_of, pictures
from .validate_screen import validation_screen
from .verdict import verdict_report


def validation_blocks(result: Validation, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    return verdict_report(
        validation_screen(result, invocation),
        reasons=[judgement.summary for judgement in result.methods],
        warnings=result.warnings,
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _evidence(result: Validation) -> Iterator[Block]:
    for judgement in result.methods:
        yield Heading(f"How does {judgement.method} do in each world?")
        yield from _method_tables([cell for cell in result.cells if cell.method == judgement.method])
    if checks_of(result):
        yield Heading("How do all the checks look?", page_only=True)
        yield from pictures(result).values()


def _method_tables(cells: Sequence[Cell]) -> Iterator[Table]:
    yield _cells_table(cells, [name for name in COLUMNS if name not in GAINS and any_has(cells, name)])
    if any(any_has(cells, name) for name in GAINS):
        yield _cells_table(cells, GAINS)


def _cells_table(cells: Sequence[Cell], names: Sequence[str]) -> Table:
    rows = []
    for cell in cells:
        label = f"{cell.world} (FAIL)" if cell.broken else cell.world
        rows.append((label, *(figure_text(name, getattr(cell, name)) for name in names)))
    return Table(rows, ("World", *(COLUMNS[name] for name in names)))


def all_cells_table(result: Validation) -> Table:
    """Return a row for each method and world, with every figure that any of them has."""
    names = [name for name in COLUMNS if any_has(result.cells, name)]
    table = _cells_table(result.cells, names)
    return Table(
        [(cell.method, *row) for cell, row in zip(result.cells, table.rows, strict=True)], ("Method", *table.header)
    )


def _files(result: Validation) -> Files:
    """Return a validation's files, by name."""

    files = table_files("cells", result.to_frame(), all_cells_table(result))
    for name, picture in pictures(result).items():
        files |= figure_files(name, picture.draw())
    return files | dict(zip(METHODS_FILES, validation_methods(result), strict=True))


REPORT = Report("Validation on simulated worlds", validation_blocks, checks_figure, _files)
