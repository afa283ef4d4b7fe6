"""Fitted encoders, which turn the columns that are known before a call into a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.limits import check_limit
from ..core.values import look_up
from .rows import ManyRows, Rows, as_rows
from .stored import require, require_distinct, require_shape, require_table
from .text import project, tfidf, tokens

#: Texts are encoded this many at a time, which bounds the memory that their tokens take.
_TEXTS_AT_ONCE = 256


@dataclass(frozen=True)
class Column(ABC):
    """Encodes the column `name`. Subclasses' fields are a stored format."""

    name: str

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns of the matrix it fills."""

    @abstractmethod
    def encode(self, rows: Rows) -> Floats:
        """Return its part of the matrix, (n, width)."""

    @abstractmethod
    def unfamiliar(self, rows: Rows) -> Bools:
        """Return which cells (n,) hold something that the audited rows did not."""

    @abstractmethod
    def check(self) -> None:
        """Raise `DamagedError` if the fields, as read from a file, cannot work together."""


@dataclass(frozen=True)
class NumberColumn(Column):
    """Standardises a number. A missing one becomes the mean, and is flagged if the audited rows had any."""

    centre: float
    scale: float
    flag_missing: bool

    @property
    def width(self) -> int:
        return 2 if self.flag_missing else 1

    def encode(self, rows: Rows) -> Floats:
        standard = (rows.numbers(self.name) - self.centre) / self.scale
        missing = np.isnan(standard)
        standard[missing] = 0
        if self.flag_missing:
            return np.column_stack([standard, missing])
        return standard.reshape(-1, 1)

    def unfamiliar(self, rows: Rows) -> Bools:
        missing = np.isnan(rows.numbers(self.name))
        return np.zeros_like(missing) if self.flag_missing else missing

    def check(self) -> None:
        require(self.scale > 0, f"the scale of {self.name!r} is not above zero")


@dataclass(frozen=True)
class CodeColumn(Column):
    """Gives each level its position in `levels`, and any other -1."""

    levels: tuple[str, ...]

    @property
    def width(self) -> int:
        return 1

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def _codes(self, rows: Rows) -> Ints:
        return look_up(rows.labels(self.name), self._code_of)

    def encode(self, rows: Rows) -> Floats:
        return self._codes(rows)[:, None].astype(np.float64)

    def unfamiliar(self, rows: Rows) -> Bools:
        return self._codes(rows) < 0

    def check(self) -> None:
        require_distinct("levels", self.levels)


@dataclass(frozen=True)
class CategoryColumn(CodeColumn):
    """Gives each level an indicator. Any other level is all zeros."""

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, rows: Rows) -> Floats:
        return np.equal.outer(self._codes(rows), np.arange(self.width)).astype(np.float64)


@dataclass(frozen=True)
class TextColumn(Column):
    """Projects the TF-IDF of `terms` on `components` (terms, d), and centres it. Unknown text gets the mean."""

    terms: tuple[str, ...]
    idf: Floats
    components: Floats
    centre: Floats

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}

    def encode(self, rows: Rows) -> Floats:
        texts = rows.labels(self.name)
        encoded = np.empty((len(texts), self.width))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            weights = tfidf(batch, self._vocabulary, self.idf)
            encoded[start : start + len(batch)] = project(weights, self.components, self.centre, len(batch))
        return encoded

    def unfamiliar(self, rows: Rows) -> Bools:
        known = self._vocabulary.keys()
        return np.array([known.isdisjoint(tokens(text)) for text in rows.labels(self.name)], dtype=bool)

    def check(self) -> None:
        require_distinct("terms", self.terms)
        require_shape("idf", self.idf, len(self.terms))
        require((self.idf > 0).all(), "an 'idf' is not above zero")
        require_table("components", self.components)
        dimensions = self.components.shape[1]
        require_shape("components", self.components, len(self.terms), dimensions)
        require_shape("centre", self.centre, dimensions)


#: Column encoders by the name that router files know them under.
COLUMNS: dict[str, type[Column]] = {
    "number": NumberColumn,
    "code": CodeColumn,
    "category": CategoryColumn,
    "text": TextColumn,
}


def total_width(columns: Sequence[Column]) -> int:
    """Return the number of columns in the matrix that these encoders make."""
    return sum(column.width for column in columns)


def encode(columns: Sequence[Column], frame: ManyRows) -> Floats:
    """Return the encodings side by side, (n, d)."""
    rows = as_rows(frame)
    width = total_width(columns)
    size = f"The features encode to {len(rows):,} x {width:,} cells"
    check_limit("array_cells", len(rows) * width, size, "Use fewer rows or categories")
    return np.concatenate([column.encode(rows) for column in columns], axis=1)
