"""Copies of one example. In different folds they let a policy recall the example, which looks like learning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.cells import normalised
from ...core.scores import ScoreTable
from ...core.seeds import stream

#: A feature with more fractional parts than this is too fine to repeat by chance.
_FINE_LEVELS = 20
#: Repeats of coarse features and the effect count once they pass chance by this many, and by this share of rows.
_LEAST_EXCESS = 20
_LEAST_EXCESS_SHARE = 0.05


def repeats(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution if rows that are not in one group repeat a text or, where there is none, the features."""
    for name in table.text:
        texts = table.features[[name]].astype(str).map(normalised)
        yield from _caution(table, _count_repeats(table, texts), f"text in {name!r}", (name,))
    if not table.text and not table.features.columns.empty:
        yield from _repeated_features(table)


def _repeated_features(table: ScoreTable) -> Iterator[Caution]:
    """Coarse features repeat by chance. Fine ones hardly do, and nor do features together with the effect."""
    features = table.features
    names = tuple(map(str, features.columns))
    numbers = features.select_dtypes("number")
    fine = [name for name, column in numbers.items() if (column % 1).nunique() > _FINE_LEVELS]
    if len(fine) > 1:
        yield from _caution(table, _count_repeats(table, features), "features", names)
        return
    shuffled = stream(0, "repeats").permutation(table.effects)
    real = _count_repeats(table, pd.concat([features, pd.DataFrame(table.effects)], axis=1))
    by_chance = _count_repeats(table, pd.concat([features, pd.DataFrame(shuffled)], axis=1))
    if real - by_chance > max(_LEAST_EXCESS_SHARE * len(table), _LEAST_EXCESS):
        yield from _caution(table, real, "features and effect", names)


def _count_repeats(table: ScoreTable, columns: pd.DataFrame) -> int:
    """Return how many rows repeat the `columns` of a row in another group."""
    units = np.arange(len(table)) if table.groups is None else table.groups
    hashes = pd.util.hash_pandas_object(columns, index=False).to_numpy()
    pairs = pd.DataFrame({"row": hashes, "unit": units}).drop_duplicates()
    return len(pairs) - int(pairs["row"].nunique())


def _caution(table: ScoreTable, count: int, what: str, columns: tuple[str, ...]) -> Iterator[Caution]:
    if count:
        yield Caution(
            "repeats",
            f"{count:,} of {len(table):,} rows repeat another row's {what}. If many are the same example again, the "
            "evidence is overstated: pass a column that names the example as --group.",
            columns,
        )
