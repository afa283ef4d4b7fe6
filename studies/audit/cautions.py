"""Signs in a reward table that an audit's promises may not hold."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...analyses.effects.mean import few_changed
from ...analyses.features.encoders import MOST_LEVELS
from ...analyses.inference.intervals import FEW_GROUPS, effective_groups
from ...core.arrays import Floats
from ...core.cautions import lookalike_labels, messages
from ...core.cells import normalised
from ...core.rewards import RewardTable
from ...core.seeds import stream
from ...core.values import to_labels, try_numbers

_GIVEAWAY = 0.98
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(q?id|idx|index|row)|unnamed: 0)|.*[a-z]I[dD]")


def cautions(table: RewardTable) -> Iterator[str]:
    yield from _thin(table)
    yield from _repeats(table)
    yield from _giveaways(table)
    yield from _ids(table)
    yield from _scales(table)
    for name, column in {**dict(table.features.items()), **dict(table.slices.items())}.items():
        if name not in table.text and not pd.api.types.is_numeric_dtype(column):
            yield from messages(lookalike_labels(str(name), column))
    for name, column in table.features.items():
        if pd.api.types.is_numeric_dtype(column):
            if missing := int(column.isna().sum()):
                yield f"The feature {name!r} is missing in {missing:,} rows, which get its mean and a flag."
        elif name not in table.text and (levels := column.nunique()) > MOST_LEVELS:
            yield f"The feature {name!r} has {levels:,} levels. Those past the {MOST_LEVELS} commonest are pooled."


def _thin(table: RewardTable) -> Iterator[str]:
    n, groups = len(table), table.group_codes()
    if groups is not None and (worth := effective_groups(groups)) < FEW_GROUPS:
        yield (
            f"The {groups.max() + 1:,} groups weigh like {worth:.0f} equal ones. With so few, intervals and "
            "p-values are rough."
        )
    if (changed := few_changed(table.delta, groups)) is not None:
        yield (
            f"Only {changed} {'rows' if groups is None else 'groups'} differ from the most common effect, so intervals "
            "and p-values are rough. The verdict uses a wider interval for the mean."
        )
    elif n < 25 * (skew := float(stats.skew(table.delta - table.delta.mean()))) ** 2:  # Cochran's rule
        yield (
            f"The effects are skewed (skewness {skew:.1f}) for only {n:,} rows, so intervals may be too narrow. "
            "Look for outliers."
        )


def _repeats(table: RewardTable) -> Iterator[str]:
    """Copies of one example in different folds let a policy recall it, which looks like learning."""
    n, features = len(table), table.features
    units = np.arange(n) if table.groups is None else table.groups

    def repeats(columns: pd.DataFrame) -> int:
        rows = pd.util.hash_pandas_object(columns, index=False).to_numpy()
        pairs = pd.DataFrame({"row": rows, "unit": units}).drop_duplicates()
        return len(pairs) - int(pairs["row"].nunique())

    found = {f"text in {name!r}": repeats(features[[name]].astype(str).map(normalised)) for name in table.text}
    if not table.text and features.shape[1]:
        # Coarse features repeat by chance. Fine ones hardly do, and nor do features together with the effect.
        fine = [name for name, column in features.select_dtypes("number").items() if (column % 1).nunique() > 20]
        shuffled = stream(0, "repeats").permutation(table.delta)
        real, chance = (repeats(pd.concat([features, pd.Series(d)], axis=1)) for d in (table.delta, shuffled))
        if len(fine) > 1:
            found["features"] = repeats(features)
        elif real - chance > max(n / 20, 20):
            found["features and effect"] = real
    for what, count in found.items():
        if count:
            yield (
                f"{count:,} of {n:,} rows repeat another row's {what}. If many are the same example again, the "
                "evidence is overstated: pass a column that names the example as --group."
            )


def _ids(table: RewardTable) -> Iterator[str]:
    for name, column in table.features.select_dtypes("number").items():
        values, named = column.to_numpy(), bool(_ID_NAME.fullmatch(str(name)))
        counts = np.ptp(values) == len(values) - 1 and column.is_unique
        if (values % 1 == 0).all() and (counts or (named and column.nunique() > 20)):
            yield (
                f"The feature {name!r} looks like an id. A pattern in it comes from the order of the rows, and will "
                "not hold on new ones: leave it out."
            )


def _scales(table: RewardTable) -> Iterator[str]:
    if table.base is not None and table.costly is not None:
        low, high = sorted([table.base, table.costly], key=np.max)
        if low.min() >= 0 and 0 < low.max() <= 1 and 10 < high.max() <= 100:
            yield "One reward stays within 0 to 1 and the other goes past 10. Check that both are on one scale."


def _likeness(column: "pd.Series[Any]", reward: Floats) -> float:
    """The correlation of numbers with the reward; for a few categories, that of their means."""
    values = try_numbers(column)[0]
    if not np.isfinite(values).all():
        codes, levels = pd.factorize(to_labels(column))
        if len(levels) > len(reward) / 10:
            return 0.0
        values = (np.bincount(codes, reward) / np.bincount(codes))[codes]
    return float(abs(np.corrcoef(values, reward)[0, 1])) if np.ptp(values) > 0 else 0.0


def _giveaways(table: RewardTable) -> Iterator[str]:
    rewards = {"effect": table.delta, "base reward": table.base, "costly reward": table.costly}
    frames = (table.features, table.slices, table.extra)
    columns = {name: column for frame in frames for name, column in frame.items() if name not in table.text}
    for name, column in columns.items():
        for role, reward in rewards.items():
            if reward is not None and np.ptp(reward) > 0 and _likeness(column, reward) > _GIVEAWAY:
                yield (
                    f"The column {name!r} is almost a copy of the {role}. Unless it is truly known before the "
                    "call, leave it out: any router built on it is an illusion."
                )
                break
