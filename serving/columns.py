"""Fitted encoders, which turn the columns that are known before a call into a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.errors import InputError
from ..core.limits import check_limit
from ..core.values import look_up
from . import prompts
from .embedding import embed
from .rows import ManyRows, Rows, as_rows
from .stored import LARGEST, Packed, read_field, read_part, require, require_distinct, require_shape, require_table
from .text import hashed, project, tfidf, tokens

#: Texts are encoded this many at a time, which bounds the memory that their tokens take.
_TEXTS_AT_ONCE = 256
_OPENING_CHARACTERS = 40


@dataclass(frozen=True)
class Column(ABC):
    """Encodes the column `name`. Subclasses' fields are a stored format."""

    name: str
    #: Whether it projects on axes that were fitted to the audited rows, which suit those better than new ones.
    projects: ClassVar[bool] = False

    @property
    def reads(self) -> str:
        """The name of the user's column that it needs."""
        return self.name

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

    def numbers(self, rows: Rows) -> Floats:
        """Return the cells (n,), with NaN for a missing one."""
        numbers = rows.numbers(self.name)
        rows.refuse(self.name, np.isinf(numbers), "is infinite", "Replace it with a finite number.")
        return numbers

    def encode(self, rows: Rows) -> Floats:
        standard = (self.numbers(rows) - self.centre) / self.scale
        missing = np.isnan(standard)
        standard[missing] = 0
        if self.flag_missing:
            return np.column_stack([standard, missing])
        return standard.reshape(-1, 1)

    def unfamiliar(self, rows: Rows) -> Bools:
        missing = np.isnan(self.numbers(rows))
        return np.zeros_like(missing) if self.flag_missing else missing

    def check(self) -> None:
        _require_scale(self.name, self.scale)


def _require_scale(name: str, scale: float | Floats) -> None:
    require(np.all(scale > 1 / LARGEST), f"a scale of {name!r} is not above zero")


@dataclass(frozen=True)
class RangedNumberColumn(NumberColumn):
    """Also knows that the audited numbers ran from `low` to `high`. Those beyond the far limits are unfamiliar."""

    far_below: float
    low: float
    high: float
    far_above: float

    def numbers(self, rows: Rows) -> Floats:
        """Minus infinity, which is the log of a probability of zero, counts as the lowest audited number."""
        numbers = rows.numbers(self.name)
        return np.where(numbers == -np.inf, self.low, numbers)

    def unfamiliar(self, rows: Rows) -> Bools:
        numbers = self.numbers(rows)
        return super().unfamiliar(rows) | (numbers < self.far_below) | (numbers > self.far_above)

    def check(self) -> None:
        super().check()
        in_order = self.far_below <= self.low <= self.high <= self.far_above
        require(in_order, f"the range of {self.name!r} is out of order")


@dataclass(frozen=True)
class VectorColumn(Column):
    """Standardises each number of a vector (d,). A missing vector becomes the mean.

    A vector is unfamiliar if it is missing, or is further than `far` from the mean once it is standardised.
    """

    centre: Floats
    scale: Floats
    far: float

    @property
    def width(self) -> int:
        return len(self.centre)

    def _standard(self, rows: Rows) -> Floats:
        return (rows.vectors(self.name, len(self.centre)) - self.centre) / self.scale

    def encode(self, rows: Rows) -> Floats:
        standard = self._standard(rows)
        standard[np.isnan(standard)] = 0
        return standard

    def unfamiliar(self, rows: Rows) -> Bools:
        distances = np.linalg.norm(self._standard(rows), axis=1)
        return np.asarray(np.isnan(distances) | (distances > self.far))

    def check(self) -> None:
        require(self.centre.ndim == 1 and self.centre.size > 0, "'centre' is not a list of numbers")
        require_shape("scale", self.scale, len(self.centre))
        _require_scale(self.name, self.scale)
        require(self.far >= 0, "'far' is negative")


@dataclass(frozen=True)
class LongVectorColumn(VectorColumn):
    """Then projects the vector on `axes` (width, d)."""

    axes: Packed
    projects = True

    @property
    def width(self) -> int:
        return len(self.axes)

    def encode(self, rows: Rows) -> Floats:
        # Not a matrix product: BLAS rounds a row by its position, which would split ties between equal rows.
        return np.asarray(np.vecdot(super().encode(rows)[:, None], self.axes))

    def check(self) -> None:
        super().check()
        require_shape("axes", self.axes, len(self.axes), len(self.centre))


@dataclass(frozen=True)
class EmbeddedColumn(LongVectorColumn):
    """Encodes the sentence embedding that `model` gives the text in `source`.

    Rows may bring that embedding under the column's own `name`, and then need no model.
    """

    source: str
    model: str

    @property
    def reads(self) -> str:
        return self.source

    def _embed(self, texts: tuple[str, ...]) -> Floats:
        return embed(self.model, texts)

    def _standard(self, rows: Rows) -> Floats:
        if rows.has(self.name):
            return super()._standard(rows)
        vectors = self._embed(tuple(rows.labels(self.source)))
        if vectors.shape[1] != len(self.centre):
            raise InputError(f"{self.model} no longer gives embeddings of length {len(self.centre)}. Choose again.")
        return (vectors - self.centre) / self.scale


@dataclass(frozen=True)
class PinnedEmbeddedColumn(EmbeddedColumn):
    """Embeds with one `revision` of the model, which is empty for a folder, and with the pooling that it states."""

    revision: str

    def _embed(self, texts: tuple[str, ...]) -> Floats:
        return embed(self.model, texts, self.revision)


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
    """Projects the TF-IDF of `terms` on `components` (terms, d), and centres it. Unknown text gets the mean.

    The terms are held as their hashes, so that a router's file quotes no word of the prompts.
    """

    terms: tuple[str, ...]
    idf: Floats
    components: Floats
    centre: Floats
    projects = True

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}

    def _tokens(self, text: str) -> list[str]:
        return tokens(text)

    def _hashes(self, text: str) -> list[str]:
        return list(map(hashed, self._tokens(text)))

    def encode(self, rows: Rows) -> Floats:
        return self._projected(rows.labels(self.name))[0]

    def _projected(self, texts: Labels) -> tuple[Floats, Bools]:
        """Return the texts' projections (n, d), and which of them (n,) have a known term."""
        encoded = np.empty((len(texts), len(self.centre)))
        known = np.zeros(len(texts), dtype=bool)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            weights = tfidf(map(self._hashes, batch), self._vocabulary, self.idf)
            encoded[start : start + len(batch)] = project(weights, self.components, self.centre, len(batch))
            known[start + weights.text] = True
        return encoded, known

    def unfamiliar(self, rows: Rows) -> Bools:
        return np.array([not self._has_known_term(text) for text in rows.labels(self.name)], dtype=bool)

    def _has_known_term(self, text: str) -> bool:
        first_words = text[:_OPENING_CHARACTERS].rpartition(" ")[0]  # nearly always they settle it
        return any(not self._vocabulary.keys().isdisjoint(self._hashes(part)) for part in (first_words, text))

    def check(self) -> None:
        require_distinct("terms", self.terms)
        require_shape("idf", self.idf, len(self.terms))
        require((self.idf >= 1).all(), "an 'idf' is below one")
        require_table("components", self.components)
        dimensions = self.components.shape[1]
        require_shape("components", self.components, len(self.terms), dimensions)
        require_shape("centre", self.centre, dimensions)


@dataclass(frozen=True)
class PromptColumn(TextColumn):
    """Projects the terms of a text in any script, and adds the measures of its shape, standardised.

    Each measure is first held within its audited range, so that one huge prompt cannot outweigh its words. A text
    with no known term gets the mean throughout, since weights on its shape hold only beside those on its words.
    """

    components: Packed
    shape_low: Floats
    shape_high: Floats
    shape_centre: Floats
    shape_scale: Floats

    @property
    def width(self) -> int:
        return len(self.centre) + len(self.shape_centre)

    def _tokens(self, text: str) -> list[str]:
        return prompts.terms(text)

    def standard_shapes(self, shapes: Floats) -> Floats:
        """Return the measures (n, 4) held within their audited range, and standardised."""
        return np.asarray((shapes.clip(self.shape_low, self.shape_high) - self.shape_centre) / self.shape_scale)

    def encode(self, rows: Rows) -> Floats:
        texts = rows.labels(self.name)
        shapes = np.array([prompts.shape(text) for text in texts]).reshape(-1, len(self.shape_centre))
        standard = self.standard_shapes(shapes)
        projected, known = self._projected(texts)
        standard[~known] = 0
        return np.concatenate([projected, standard], axis=1)

    def check(self) -> None:
        super().check()
        for name in ("shape_low", "shape_high", "shape_centre", "shape_scale"):
            require_shape(name, getattr(self, name), len(prompts.Shape._fields))
        require((self.shape_low <= self.shape_high).all(), f"the range of {self.name!r} is out of order")
        _require_scale(self.name, self.shape_scale)


#: Column encoders by the name that router files know them under.
COLUMNS: dict[str, type[Column]] = {
    "number": NumberColumn,
    "code": CodeColumn,
    "category": CategoryColumn,
    "text": TextColumn,
    "ranged-number": RangedNumberColumn,
    "prompt": PromptColumn,
    "vector": VectorColumn,
    "long-vector": LongVectorColumn,
    "embedded": EmbeddedColumn,
    "pinned-embedded": PinnedEmbeddedColumn,
}


def read_columns(stored: Mapping[str, Any]) -> tuple[Column, ...]:
    """Return the checked encoders of a router's file."""
    columns = tuple(read_part(column, COLUMNS) for column in read_field(stored, "columns", list))
    require(len({column.name for column in columns}) == len(columns), "'columns' has a repeat")
    for column in columns:
        column.check()
    return columns


def total_width(columns: Sequence[Column]) -> int:
    """Return the number of columns in the matrix that these encoders make."""
    return sum(column.width for column in columns)


def encode(columns: Sequence[Column], frame: ManyRows, known: Mapping[str, Floats] | None = None) -> Floats:
    """Return the encodings side by side, (n, d). Those that are already `known`, by name, are not made again."""
    known = known or {}
    rows = as_rows(frame)
    width = total_width(columns)
    size = f"The features encode to {len(rows):,} x {width:,} cells"
    check_limit("array_cells", len(rows) * width, size, "Use fewer rows or categories")
    if not columns or len(rows) == 0:
        return np.empty((len(rows), width))
    return np.concatenate([known[each.name] if each.name in known else each.encode(rows) for each in columns], axis=1)
