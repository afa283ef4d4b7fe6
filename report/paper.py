"""The files that go into a paper: a report's named tables and figures, their captions, and its methods paragraph."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.table_files import to_csv
from ..core.wording import printable
from .document import Block, Exhibit, FirstScreen, FoldedSection, Picture, TextTable
from .latex import escaped, source_file, tabular
from .methods.paragraph import Methods

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 300
_REGULAR = 400
_NO_FONT = "[Some letters are drawn as boxes. Install a font that has them, and clear Matplotlib's font cache.]"
#: A line of captions.txt that names the files of one table or figure.
_LISTED = re.compile(r"^([a-z0-9-]+\.(?:tex|csv|pdf|png)(?:, [a-z0-9-]+\.(?:csv|png))?)$", re.MULTILINE)


def named_exhibits(blocks: Iterable[Block | None]) -> Iterator[Exhibit]:
    """Yield the tables and pictures that have a name, in the report's order."""
    for block in blocks:
        match block:
            case FirstScreen():
                yield from named_exhibits([block.picture])
            case FoldedSection():
                yield from named_exhibits(block.blocks)
            case Picture(name=str()) | TextTable(name=str(), rows=[_, *_]):
                yield block


def main_estimates(blocks: Iterable[Block]) -> Iterator[TextTable]:
    """Yield the numbers of the first screen as a table, if it has any."""
    for block in blocks:
        if isinstance(block, FirstScreen):
            rows = [(fact.label, fact.value) for fact in block.callout.facts]
            yield TextTable(rows, ("Quantity", "Estimate"), name="estimates", caption="The main estimates.")


def paper_files(blocks: Iterable[Block], methods: Methods, *, with_png: bool) -> dict[str, str | bytes]:
    """Return the files by name. Of two tables or two pictures with one name, the first is written."""
    exhibits: dict[tuple[type, str | None], Exhibit] = {}
    for exhibit in named_exhibits(blocks):
        exhibits.setdefault((type(exhibit), exhibit.name), exhibit)
    files: dict[str, str | bytes] = {}
    captions = []
    for exhibit in exhibits.values():
        caption = [exhibit.caption]
        if isinstance(exhibit, Picture):
            own, lacks_letters = _figure_files(exhibit, ("pdf", "png") if with_png else ("pdf",))
            caption += [_NO_FONT] if lacks_letters else []
        else:
            own = _table_files(exhibit)
            if any("[" in cell for row in exhibit.rows for cell in row):
                caption.append(methods.brackets)
        captions.append(f"{', '.join(own)}\n    {printable(' '.join(filter(None, [*caption, methods.data_label])))}\n")
        files |= own
    return files | {
        "captions.txt": "\n".join(captions),
        "methods.txt": "\n".join([methods.paragraph, "", "References", *(work.in_words for work in methods.works), ""]),
        "methods.tex": source_file(
            rf"{escaped(methods.paragraph)}\nocite{{{','.join(work.key for work in methods.works)}}}"
        ),
        "references.bib": "\n".join(work.bibtex for work in methods.works),
    }


def listed_files(captions: Path) -> list[str]:
    """Return the names of the tables and figures that an earlier run listed in its captions.txt, if there is one."""
    try:
        text = captions.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [name for line in _LISTED.findall(text) for name in line.split(", ")]


def _table_files(table: TextTable) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {f"{table.name}.tex": source_file(tabular(table))}
    if table.numbers is not None:
        files[f"{table.name}.csv"] = to_csv(table.numbers)
    return files


def _figure_files(picture: Picture, endings: Sequence[str]) -> tuple[dict[str, str | bytes], bool]:
    """Return the figure's files, and whether they lack letters that no font on this computer has."""
    files: dict[str, str | bytes] = {}
    for ending in endings:
        content, missing = _saved(picture.figure, ending)
        if missing and _add_fonts(picture.figure, missing):
            content, missing = _saved(picture.figure, ending)
        files[f"{picture.name}.{ending}"] = content
    return files, bool(missing)


def _saved(figure: Figure, ending: str) -> tuple[bytes, set[int]]:
    """Return the figure's file and the code points that its fonts lack. A PDF has no date, so a rerun repeats it."""
    import matplotlib

    buffer = io.BytesIO()
    metadata = {"CreationDate": None} if ending == "pdf" else {}
    with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings(record=True) as caught:  # not Type 3
        warnings.simplefilter("always")
        figure.savefig(buffer, format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
    missing = (re.match(r"Glyph (\d+) .*missing", str(each.message)) for each in caught)
    return buffer.getvalue(), {int(found[1]) for found in missing if found}


def _add_fonts(figure: Figure, missing: set[int]) -> bool:
    """Let the figure's text fall back on installed fonts that have these code points. Return whether any has."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    families = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        if missing and font.style == "normal" and font.weight == _REGULAR and not font.name.startswith("Last Resort"):
            with suppress(OSError, RuntimeError):  # a font that is listed may be gone
                if has := missing & font_manager.get_font(font.fname).get_charmap().keys():
                    families.append(font.name)
                    missing = missing - has
    for text in figure.findobj(Text):
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return bool(families)
