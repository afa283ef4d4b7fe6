"""Signs in a reward table that an audit's promises may not hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from ..analyses.features import MOST_LEVELS
from ..analyses.intervals import effective_groups
from ..analyses.mean_effect import FEW_CHANGED, changed_rows
from ..core.rewards import RewardTable
from ..core.values import try_numbers

_FEW_GROUPS = 30
_GIVEAWAY = 0.98


def cautions(table: RewardTable) -> Iterator[str]:
    yield from _thin(table)
    yield from _repeats(table)
    yield from _giveaways(table)
    for name, column in table.features.items():
        if pd.api.types.is_numeric_dtype(column):
            if missing := int(column.isna().sum()):
                yield f"The feature {name!r} is missing in {missing:,} rows, which get its mean and a flag."
        elif name not in table.text and (levels := column.nunique()) > MOST_LEVELS:
            yield f"The feature {name!r} has {levels:,} levels. Those past the {MOST_LEVELS} commonest are pooled."


def _thin(table: RewardTable) -> Iterator[str]:
    n, groups = len(table), table.group_codes()
    if groups is not None and (worth := effective_groups(groups)) < _FEW_GROUPS:
        yield (
            f"The {groups.max() + 1:,} groups weigh like {worth:.0f} equal ones. With so few, intervals and "
            "p-values are rough."
        )
    if (changed := changed_rows(table.delta)) < min(FEW_CHANGED, n / 2):
        yield (
            f"Only {changed} rows differ from the most common effect, so intervals and p-values are rough. The "
            "verdict uses a wider interval for the mean."
        )
    elif n < 25 * (skew := float(stats.skew(table.delta - table.delta.mean()))) ** 2:  # Cochran's rule
        yield (
            f"The effects are skewed (skewness {skew:.1f}) for only {n:,} rows, so intervals may be too narrow. "
            "Look for outliers."
        )


def _repeats(table: RewardTable) -> Iterator[str]:
    """Copies of one example in different folds let a policy recall it, which looks like learning."""
    units = np.arange(len(table)) if table.groups is None else table.groups
    keys = {f"text in {name!r}": [name] for name in table.text}
    numbers = table.features.select_dtypes("number")
    if not keys and any(
        column.nunique() > max(len(table) / 20, 20) and (column % 1).any() for _, column in numbers.items()
    ):
        keys["features"] = list(table.features.columns)
    for what, names in keys.items():
        rows = pd.util.hash_pandas_object(table.features[names], index=False).to_numpy()
        pairs = pd.DataFrame({"row": rows, "unit": units}).drop_duplicates()
        repeats = len(pairs) - pairs["row"].nunique()
        if repeats and (table.text or len(names) > 1):
            yield (
                f"{repeats:,} of {len(table):,} rows repeat another row's {what}. If many are the same example "
                "again, the evidence is overstated: pass a column that names the example as --group."
            )


def _giveaways(table: RewardTable) -> Iterator[str]:
    rewards = {"effect": table.delta, "base reward": table.base, "costly reward": table.costly}
    frames = (table.features, table.slices, table.extra)
    columns = {name: column for frame in frames for name, column in frame.items() if name not in table.text}
    for name, column in columns.items():
        values = try_numbers(column)[0]
        if not np.isfinite(values).all() or np.ptp(values) == 0:
            continue
        for role, reward in rewards.items():
            if reward is not None and np.ptp(reward) > 0 and abs(np.corrcoef(values, reward)[0, 1]) > _GIVEAWAY:
                yield (
                    f"The column {name!r} is almost a copy of the {role}. Unless it is truly known before the "
                    "call, leave it out: any router built on it is an illusion."
                )
                break
