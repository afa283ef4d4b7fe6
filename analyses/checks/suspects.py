"""The ways in which a table's rows may be one example again: by an id, a prompt, their features, or any column."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Bools, Floats, Ints
from ...core.cells import normalised
from ...core.scores import SameExample, ScoreTable
from ...core.seeds import stream
from .columns import GAP, CheckedColumn, columns_of, some_rows
from .dependence import dependence
from .near_copies import families
from .vectors import with_vectors_as_numbers

_PROMPT = re.compile(r"(.* )?(prompt|question|query|instruction|input|problem)s?( text)?|text|doc")
#: In a longer column, repeats are first looked for among this many cells.
_PROBED = 20_000
#: An unnamed column with fewer values than this is a category, whatever it is called.
_LEAST_EXAMPLES = 10
#: Near-copies count without a likeness of effects if this share of the texts are in families this small.
_PLAIN_SHARE = 0.2
_SMALL_FAMILY = 12
#: A feature with more fractional parts than this is a fine measurement.
_FINE_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Suspect:
    """Sets of rows that may each be one example.

    Attributes:
        codes: (n,) each row's set, or `GAP`.
        columns: the columns that show it.
        sign: what such rows do, to follow "40 of 100 rows".
        remedy: a sentence that names the option that mends it.
        same: the rule that finds such sets among other rows too. Near-copies have none.
    """

    codes: Ints
    columns: tuple[str, ...]
    sign: str
    remedy: str
    same: SameExample | None = None


def plain_suspects(table: ScoreTable, compared_with: int) -> list[Suspect]:
    """Return the repeats of ids, of prompts and of features, in that order, which need no proof from the scores.

    Each row's copies among `compared_with` rows are in the table. In a sample by value, that is more rows than it has.
    """
    unnamed = [column for column in columns_of(table.unnamed) if not column.named_like_category]
    texts = columns_of(table.features[list(table.text)])
    texts += [column for column in unnamed if _is_prompt(column) and _has_many_values(column)]
    prompts = [_by_text(table, column) for column in texts]

    ids = [column for column in columns_of(table.features) + unnamed if column.named_like_example_id]
    keys = [_by_value(column, column.codes) for column in ids if _has_many_values(column)]
    if table.ids is not None:
        codes = CheckedColumn("id", pd.Series(table.ids, dtype=object)).codes
        keys.append(Suspect(codes, (), "share an id with another row", "Pass the column of ids as --group."))

    agreed = [each for each in keys + prompts if not any(_tells_apart(other.codes, each.codes) for other in prompts)]
    return agreed if table.text else [*agreed, *_copied_features(table, compared_with)]


def alike_suspects(table: ScoreTable) -> Iterator[Suspect]:
    """Yield each column whose repeated values mark rows with alike effects, as a user's rows or paraphrases have."""
    ids_as_features = [column for column in columns_of(table.features.select_dtypes("number")) if column.named_like_id]
    for column in columns_of(table.unnamed) + ids_as_features:
        if column.named_like_category or column.named_like_outcome or _is_measurement(column):
            continue
        if column.holds_prose:
            suspect = _by_text(table, column)
        elif _may_repeat(column):
            suspect = _by_value(column, _ranks(column), " and have alike effects")
        else:
            continue
        found = dependence(table, suspect.codes)
        size = 1 + (found.size - 1) * (table.n / len(table))  # a sample holds only its share of a row's copies
        if column.named_like_id:
            design_effect = 1 + (size - 1) * found.correlation
            is_alike = found.sets >= _LEAST_EXAMPLES and design_effect > 1.1 and found.p_value < 1e-3
        else:  # few or large sets are the levels of a category
            is_alike = found.sets >= 20 and size <= 50 and found.correlation > 0.1 and found.p_value < 1e-4
            # A count with an unusual name may set the size of the noise, as a history's length does.
            is_alike = is_alike and (not column.holds_numbers or found.robust_p_value < 0.005)
        if is_alike:
            yield suspect


def narrowed(table: ScoreTable, names: Sequence[str]) -> ScoreTable:
    """Return the table with only the unnamed columns that bear on repeats in these ones. Prompts bear on an id's."""
    columns = columns_of(table.unnamed, table.features)
    has_id = any(column.name in names and column.named_like_example_id for column in columns)
    kept = {*names, *(column.name for column in columns if has_id and _is_prompt(column))}
    return replace(table, unnamed=table.unnamed[[name for name in table.unnamed if name in kept]])


def _is_measurement(column: CheckedColumn) -> bool:
    """Return whether the column's numbers are amounts. Independent rows may share one, and then be alike."""
    if column.named_like_id or not column.holds_numbers:
        return False
    return column.named_like_amount or bool(np.nansum(CheckedColumn(column.name, column.glimpse).numbers % 1))


def _is_prompt(column: CheckedColumn) -> bool:
    return _PROMPT.fullmatch(column.words) is not None and not column.holds_numbers


def _has_many_values(column: CheckedColumn) -> bool:
    return len(column.factorised[1]) >= _LEAST_EXAMPLES


def _may_repeat(column: CheckedColumn) -> bool:
    """Return False if a sample of the cells shows that repeats are too rare to matter."""
    sample = column.take(some_rows(len(column.cells), _PROBED))
    return _repeats_matter(sample.codes[sample.codes != GAP], len(column.cells))


def _repeats_matter(sampled: Ints, count: int) -> bool:
    """Return whether the codes of a sample of `count` things suggest that one in 200 of them repeats another."""
    repeated = len(sampled) - len(np.unique(sampled))
    # A pair is seen only if both of its halves are drawn.
    return repeated > 0.005 * len(sampled) ** 2 / count


def _ranks(column: CheckedColumn) -> Ints:
    """Return the column's codes (n,), in the order of its values."""
    if pd.api.types.is_float_dtype(column.cells):
        _, ranks = np.unique(column.numbers, return_inverse=True)
        return np.where(np.isnan(column.numbers), GAP, ranks)
    codes, values = column.factorised
    distinct = CheckedColumn(column.name, pd.Series(values))
    order = np.argsort(distinct.numbers if column.holds_numbers else values.astype(str), kind="stable")
    return np.append(np.argsort(order), GAP)[codes]


def _by_value(column: CheckedColumn, codes: Ints, evidence: str = "", *, as_text: bool = False) -> Suspect:
    sign = f"share their {column.name!r} with another row{evidence}"
    same = SameExample((column.name,), partial(_cells_in, column.name, as_text))
    return Suspect(codes, (column.name,), sign, f"Pass --group {shlex.quote(column.name)}.", same)


def _cells_in(name: str, as_text: bool, table: ScoreTable) -> tuple[list["pd.Series[Any]"], Bools]:
    """Return a column, `as_text` without differences of letter case and spacing, and which of its cells are filled."""
    if name not in table.unnamed and name not in table.features:  # it is one number of a vector
        table, _ = with_vectors_as_numbers(table)
    column = next(each for each in columns_of(table.unnamed, table.features) if each.name == name)
    codes, values = column.factorised
    if not as_text:
        return [column.cells], codes != GAP
    cleaned = np.array([*(normalised(str(text)) for text in values.tolist()), ""], dtype=object)
    return [pd.Series(cleaned[codes], dtype=object)], codes != GAP


def _features_in(with_scores: bool, table: ScoreTable) -> tuple[list["pd.Series[Any]"], Bools]:
    scores = map(pd.Series, _scores_as_read(table).T) if with_scores else ()
    return [*(cells for _, cells in table.features.items()), *scores], np.ones(len(table), dtype=bool)


def _by_text(table: ScoreTable, column: CheckedColumn) -> Suspect:
    """Return the sets of copies, or of near-copies where those are not the chance neighbours of a template."""
    codes, texts = column.factorised
    if len(texts) > _PROBED:
        spelling, family = _spellings_and_families(texts[some_rows(len(texts), _PROBED)])
        if not _repeats_matter(family[spelling], len(texts)):
            return _by_value(column, codes)
    spelling, family = _spellings_and_families(texts)
    copies = np.append(spelling, GAP)[codes]
    variants = np.append(family[spelling], GAP)[codes]

    sizes = np.bincount(family)[family]
    is_plain = np.mean((sizes > 1) & (sizes <= _SMALL_FAMILY)) >= _PLAIN_SHARE
    one_of_each = np.where(pd.Series(copies).duplicated(), GAP, variants)
    found = dependence(table, one_of_each)
    if is_plain or (found.sets >= _LEAST_EXAMPLES and found.p_value < 1e-3):
        sign = f"are copies or near-copies of another row's {column.name!r}"
        return Suspect(
            variants, (column.name,), sign, "Give the variants one label in a column, and pass it as --group."
        )
    exact = _by_value(column, copies, as_text=True)
    if len(family) < 0.99 * len(texts):
        sign = f"repeat another row's {column.name!r}, apart from letter case and spacing"
        remedy = "Give the copies one label in a column, and pass it as --group."
        return replace(exact, sign=sign, remedy=remedy)
    return exact


def _spellings_and_families(texts: "pd.Index[str]") -> tuple[Ints, Ints]:
    """Return each text's place among the distinct normalised texts, and each of those texts' family."""
    cleaned = np.array([normalised(str(text)) for text in texts.tolist()], dtype=object)
    spelling, distinct = pd.factorize(cleaned)
    return spelling.astype(np.int64), families(distinct.tolist())


def _tells_apart(prompts: Ints, codes: Ints) -> bool:
    """Return whether most rows that repeat a code have a new prompt, as when each file numbers its rows from 0."""
    known = (codes != GAP) & (prompts != GAP)
    repeats = pd.Series(codes[known]).duplicated().sum()
    with_same_prompt = pd.Series(codes[known] * len(codes) + prompts[known]).duplicated().sum()
    return bool(with_same_prompt < repeats / 2)


def _copied_features(table: ScoreTable, compared_with: int) -> Iterator[Suspect]:
    """Yield the rows with equal features, if chance cannot explain them, or else those with equal scores as well."""
    if table.features.columns.empty:
        return
    names = tuple(map(str, table.features.columns))
    remedy = "Pass a column that names the example as --group."
    features = _row_codes(table.features)
    distinct = features.max() + 1
    if distinct == len(table):
        return
    if _too_fine_to_repeat(table.features, len(table) - distinct, compared_with):
        same = SameExample((), partial(_features_in, False))
        yield Suspect(features, names, "repeat another row's features", remedy, same)
        return

    scores = _row_codes(pd.DataFrame(_scores_as_read(table)))
    together = _pair_codes(features, scores)
    repeats = len(table) - (together.max() + 1)
    by_chance = len(table) - (_pair_codes(features, stream(0, "repeats").permutation(scores)).max() + 1)
    if repeats - by_chance <= max(0.05 * len(table), 20):
        return
    # A good feature also makes scores agree, but it neither multiplies the repeats nor leaves few rows that disagree.
    most_possible = len(table) - distinct
    if repeats > 3 * by_chance or repeats - by_chance > 0.8 * (most_possible - by_chance):
        same = SameExample((), partial(_features_in, True))
        yield Suspect(together, names, "repeat another row's features and scores", remedy, same)


def _scores_as_read(table: ScoreTable) -> Floats:
    """Return (n, k) a log's or a judge's own scores. Those estimated from them agree wherever the features do."""
    observed = table.observed
    if observed is None:
        return table.scores
    return observed.as_read[table.arrival]


def _too_fine_to_repeat(features: pd.DataFrame, repeats: int, compared_with: int) -> bool:
    """Return whether two unrelated features are so fine that chance cannot have made this many repeated rows."""
    sample = features.iloc[some_rows(len(features), _PROBED)]
    fine = [name for name, cells in sample.select_dtypes("number").items() if (cells % 1).nunique() > _FINE_LEVELS]
    finest = sample[fine].nunique().nlargest(5).index
    chance = _least_chance_of_a_match([sample[name] for name in finest])
    expected = chance * len(features) * compared_with / 2
    return repeats >= 0.01 * len(features) and bool(special.pdtrc(repeats - 1, 3 * expected + 0.1) <= 1e-4)


def _least_chance_of_a_match(columns: Sequence["pd.Series[float]"]) -> float:
    """Return the chance that two rows agree on all the columns, counting only the first of any that are related."""
    unrelated: list[pd.Series[float]] = []
    for column in columns:
        if all(abs(column.corr(other, method="spearman")) < 0.8 for other in unrelated):
            unrelated.append(column)
    if len(unrelated) < 2:
        return 1.0
    return float(np.prod([(column.value_counts(normalize=True, dropna=False) ** 2).sum() for column in unrelated]))


def _row_codes(frame: pd.DataFrame) -> Ints:
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False, categorize=False))[0].astype(np.int64)


def _pair_codes(first: Ints, second: Ints) -> Ints:
    return pd.factorize(first * len(first) + second)[0].astype(np.int64)
