"""A table's columns as the checks read them: as numbers, as codes for their values, and by the words of their names."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...core.values import to_labels, try_numbers

#: The code of an empty cell.
GAP = -1
#: What a column holds is judged from this many of its cells.
_GLIMPSE = 200
_CATEGORY_WORDS = re.compile(
    r"\b(subject|topic|(sub)?category|class|type|kind|domain|lang(uage)?|locale|country|region|dataset|benchmark|suite"
    r"|subset|split|source|src|level|difficulty|genre|intent|template|cluster|segment|tag|model|system)s?\b"
    r"|^(sub)?task( name)?$|^file$"
)
_EXAMPLE = "question|prompt|query|doc|document|example|problem|instance|item|task|case|input|text|q"
_EXAMPLE_ID = re.compile(rf"(.* )?({_EXAMPLE}) ?(id|hash|uid|uuid|key|idx|index|no|number)|id|uid|uuid|hash")
_OTHER_ID = re.compile(r"(.* )?(id|uid|uuid|hash|user|session|conversation|customer|thread|patient)|userid")
_OUTCOME_WORDS = re.compile(
    r"\b(answer|response|resp|reply|output|completion|generation|pred|prediction|target|reference|gold|label|reason"
    r"|reasoning|explanation|error|status|score|reward|correct|delta)s?\b"
)
_AMOUNT_WORDS = re.compile(
    r"\b(len|length|count|n|num|total|size|token|char|character|word|byte|line|turn|history|age|price|cost|amount"
    r"|latency|duration|ms|second|minute|hour|rank|position|depth|confidence)s?\b"
)
#: Cells are prose if they typically have this many bytes.
_PROSE_BYTES = 30


@dataclass(frozen=True, eq=False)
class CheckedColumn:
    """One column of n cells. From a text file, even its numbers may be text."""

    name: str
    cells: "pd.Series[Any]"

    @cached_property
    def words(self) -> str:
        """The name as lower-case words, so that question_id and QuestionID are both "question id"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return " ".join(re.findall(r"[^\W_]+", spaced.lower()))

    @property
    def named_like_category(self) -> bool:
        """Whether the name is that of a plain category, such as subject or language."""
        return _CATEGORY_WORDS.search(self.words) is not None

    @property
    def named_like_example_id(self) -> bool:
        """Whether the name is that of an example's id, such as qid or prompt_hash."""
        return _EXAMPLE_ID.fullmatch(self.words) is not None

    @property
    def named_like_id(self) -> bool:
        """Whether the name is that of any id, such as a user's or a session's."""
        return self.named_like_example_id or _OTHER_ID.fullmatch(self.words) is not None

    @property
    def named_like_outcome(self) -> bool:
        """Whether the name is that of an answer, or of what it is scored by."""
        return _OUTCOME_WORDS.search(self.words) is not None

    @property
    def named_like_amount(self) -> bool:
        """Whether the name is that of something counted or measured, such as a length."""
        return _AMOUNT_WORDS.search(self.words) is not None

    @cached_property
    def glimpse(self) -> "pd.Series[Any]":
        """The labels of a few cells from all over the column, without the empty ones."""
        step = max(len(self.cells) // _GLIMPSE, 1)
        labels = to_labels(self.cells.iloc[::step])
        return pd.Series(labels[labels != ""], dtype=object)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether most cells that are filled hold a number."""
        if pd.api.types.is_numeric_dtype(self.cells):
            return True
        values, unreadable = try_numbers(self.glimpse)
        return bool(np.isfinite(values).sum() >= unreadable.sum())

    @property
    def holds_prose(self) -> bool:
        """Whether most cells are long and have spaces or another script, unlike hashes and timestamps."""
        if self.holds_numbers:
            return False
        worded = [
            len(cell.encode(errors="replace")) >= _PROSE_BYTES and (" " in cell or not cell.isascii())
            for cell in self.glimpse
        ]
        return bool(np.mean(worded) > 0.5)

    @cached_property
    def numbers(self) -> Floats:
        """(n,) the cells' values, with NaN for any that is not a finite number."""
        values, _ = try_numbers(self.cells)
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def factorised(self) -> tuple[Ints, "pd.Index[Any]"]:
        """Each cell's place (n,) among the distinct values, or `GAP`, and those values."""
        try:
            codes, values = pd.factorize(self.cells)
        except TypeError:  # the cells are lists or dicts
            codes, values = pd.factorize(pd.Series(to_labels(self.cells)))
        if not pd.api.types.is_numeric_dtype(values):
            empty = np.flatnonzero(values.isin(["", "NA", "N/A", "n/a", "nan", "NaN", "null", "None"]))
            codes[np.isin(codes, empty)] = GAP
        return codes.astype(np.int64), values

    @property
    def codes(self) -> Ints:
        """(n,) a number for each distinct value, or `GAP`."""
        return self.factorised[0]

    def take(self, rows: Ints) -> "CheckedColumn":
        """Return the column of these rows."""
        return CheckedColumn(self.name, self.cells.iloc[rows])


def columns_of(*frames: pd.DataFrame) -> list[CheckedColumn]:
    """Return the frames' columns. Of those that share a name, the first is kept."""
    columns: dict[str, CheckedColumn] = {}
    for frame in frames:
        for name, cells in frame.items():
            columns.setdefault(str(name), CheckedColumn(str(name), cells))
    return list(columns.values())


def known_before(table: ScoreTable) -> list[CheckedColumn]:
    """Return the columns that the user says are known before any call."""
    return columns_of(table.features, table.slices, table.extra)


def some_rows(count: int, most: int) -> Ints:
    """Return up to `most` of `count` positions, in a random order that is the same in every run."""
    return stream(0, "checks").choice(count, min(count, most), replace=False)
