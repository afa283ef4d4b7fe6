"""Turning feature columns into a matrix. Nothing here sees a reward, so it is fitted once on all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.values import pick, to_labels, to_numbers

MOST_LEVELS = 200
TEXT_DIMENSIONS = 64
TEXT_VOCABULARY = 5000
#: Words and numbers; then single symbols such as = or $, and single Chinese or Japanese characters, since those
#: scripts put no spaces between words. Saved routers depend on this pattern.
_TOKEN = r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S"


@dataclass(frozen=True)
class Column:
    """Encodes the column `name`. Subclasses' fields are a stored format."""

    name: str

    def encode(self, values: "pd.Series[Any]") -> Floats:
        raise NotImplementedError

    def unfamiliar(self, values: "pd.Series[Any]") -> Bools:
        """(n,) which cells hold something that the audited rows did not."""
        raise NotImplementedError


@dataclass(frozen=True)
class NumberColumn(Column):
    """Standardised. A missing value becomes the mean, and is flagged if the audited rows had any."""

    centre: float
    scale: float
    flag_missing: bool

    def encode(self, values: "pd.Series[Any]") -> Floats:
        standard = (to_numbers(values) - self.centre) / self.scale
        missing = np.isnan(standard)
        return np.column_stack([np.where(missing, 0, standard), missing][: 1 + self.flag_missing])

    def unfamiliar(self, values: "pd.Series[Any]") -> Bools:
        return np.isnan(to_numbers(values)) & (not self.flag_missing)


@dataclass(frozen=True)
class CodeColumn(Column):
    """Each level's position in `levels`, or -1."""

    levels: tuple[str, ...]

    def _codes(self, values: "pd.Series[Any]") -> Ints:
        return np.asarray(pd.Index(self.levels, dtype=object).get_indexer(pd.Index(to_labels(values))))

    def encode(self, values: "pd.Series[Any]") -> Floats:
        return self._codes(values)[:, None].astype(np.float64)

    def unfamiliar(self, values: "pd.Series[Any]") -> Bools:
        return self._codes(values) < 0


@dataclass(frozen=True)
class CategoryColumn(CodeColumn):
    """One indicator per level. Any other level is all zeros."""

    def encode(self, values: "pd.Series[Any]") -> Floats:
        return np.equal.outer(self._codes(values), np.arange(len(self.levels))).astype(np.float64)


@dataclass(frozen=True)
class TextColumn(Column):
    """TF-IDF of `terms`, projected on `components` (terms, d) and centred. Text with no known term gets the mean."""

    terms: tuple[str, ...]
    idf: Floats
    components: Floats
    centre: Floats

    def _counts(self, values: "pd.Series[Any]") -> Any:
        counter = CountVectorizer(vocabulary=self.terms, token_pattern=_TOKEN, dtype=np.float64)
        return counter.transform(to_labels(values))

    def encode(self, values: "pd.Series[Any]") -> Floats:
        counts = self._counts(values)
        counts.data = 1 + np.log(counts.data)
        projected = normalize(counts @ sparse.diags(self.idf)) @ self.components - self.centre
        return np.asarray(projected * (counts.getnnz(axis=1) > 0)[:, None])

    def unfamiliar(self, values: "pd.Series[Any]") -> Bools:
        return np.asarray(self._counts(values).getnnz(axis=1) == 0)


#: Column encoders by the name that router files know them under.
COLUMNS: dict[str, type[Column]] = {
    "number": NumberColumn,
    "code": CodeColumn,
    "category": CategoryColumn,
    "text": TextColumn,
}


def number_column(values: "pd.Series[Any]") -> NumberColumn:
    numbers = to_numbers(values)
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        raise InputError(f"The column {values.name!r} is empty. Leave it out.")
    scale = float(present.std()) if np.ptp(present) > 0 else 1.0
    return NumberColumn(str(values.name), float(present.mean()), scale, len(present) < len(numbers))


def code_column(values: "pd.Series[Any]") -> CodeColumn:
    return CodeColumn(str(values.name), tuple(sorted(set(to_labels(values)))))


def category_column(values: "pd.Series[Any]") -> CategoryColumn:
    """Keeps the most common levels."""
    levels, counts = np.unique(to_labels(values), return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    return CategoryColumn(str(values.name), tuple(levels[kept]))


def text_column(values: "pd.Series[Any]") -> TextColumn:
    vectoriser = TfidfVectorizer(token_pattern=_TOKEN, sublinear_tf=True, min_df=2, max_features=TEXT_VOCABULARY)
    try:
        weights = vectoriser.fit_transform(to_labels(values))
    except ValueError as error:
        raise InputError(
            f"No word of the text column {values.name!r} appears in two rows, so nothing can be learned "
            "from it. Name the column that holds the prompts."
        ) from error
    _, strength, axes = randomized_svd(weights, min(TEXT_DIMENSIONS, *weights.shape), random_state=0)
    components = axes[strength > 1e-8 * strength[0]].T
    spread = (weights @ components).std(axis=0)
    components = (components / np.where(spread > 1e-8, spread, 1)).round(5)  # keeps router files small
    terms = tuple(vectoriser.get_feature_names_out())
    return TextColumn(str(values.name), terms, vectoriser.idf_, components, (weights @ components).mean(axis=0))


def fit_columns(features: pd.DataFrame, text: Iterable[str] = ()) -> tuple[Column, ...]:
    """An encoder for each column of `RewardTable.features`."""

    def fit(name: str) -> Column:
        if name in text:
            return text_column(features[name])
        numeric = pd.api.types.is_numeric_dtype(features[name])
        return number_column(features[name]) if numeric else category_column(features[name])

    return tuple(fit(name) for name in features.columns)


def encode(columns: Sequence[Column], frame: pd.DataFrame) -> Floats:
    """(n, d), the encodings side by side."""
    width = sum(column.encode(pick(frame.iloc[:1], column.name)).shape[1] for column in columns)
    encoded = f"The features encode to {len(frame):,} x {width:,} cells"
    check_limit("array_cells", len(frame) * width, encoded, "Use fewer rows or categories")
    return np.hstack([column.encode(pick(frame, column.name)) for column in columns])
