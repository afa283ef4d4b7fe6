"""`snrfloor.load_scores` and `snrfloor.load_utilities`: the commands' own readers, for use on their own."""

import sys
from dataclasses import dataclass
from typing import Any

from ..adapters.readers.layout import ReaderColumns
from ..adapters.readers.load import load_readers
from ..adapters.scores.layout import Layout, Needs
from ..adapters.scores.read import ScoreData
from ..adapters.tables.files import read
from ..core.readers import UtilityTensor
from ..core.scores import ScoreTable
from ..core.settings import Alpha, takes_settings
from .pipeline import load_table


@dataclass(frozen=True, kw_only=True)
class LoadSettings(Layout):
    """The options of every command that reads scores."""

    alpha: Alpha = 0.05


@takes_settings(LoadSettings)
def load_scores(data: ScoreData, settings: LoadSettings) -> ScoreTable:
    """Read systems' scores in any layout, as `audit`, `choose` and `evaluate` do. They all take the table.

    The table has `systems`, `scores` (n, k), `costs` (n, k) or None, `features`, `groups` and `ids`, and
    `encoded_features()`. With two systems it also has `delta`, `base` and `costly` (n,). Higher scores are
    better: with `lower_is_better`, their signs are changed. A log's or a judge's scores are estimates, of which only
    the means are real. `notes` has the `warnings` and `cautions` that reading gave, which every result repeats.

    >>> import pandas as pd
    >>> rows = pd.DataFrame({"small": [0, 1] * 10, "large": [1, 1] * 10, "length": range(20)})
    >>> table = load_scores(rows, systems=["small", "large"], features="length")
    >>> table.systems, table.scores.mean(axis=0).tolist(), table.features.shape
    (('small', 'large'), [0.5, 1.0], (20, 1))
    """
    _let_jax_take_tables()
    needs = Needs(command="snrfloor choose", costs="if present", fills_gaps=True)
    return load_table(data, settings.as_layout(), needs, settings.alpha)


@takes_settings(ReaderColumns)
def load_utilities(data: Any, settings: ReaderColumns) -> UtilityTensor:
    """Read readers' scores or utilities, as `stability` does. It takes the tensor in place of files.

    The tensor's `notes` has the `warnings` and `cautions` that reading gave, which every result repeats.

    >>> import snrfloor
    >>> rows = snrfloor.simulate(snrfloor.ReaderWorld(readers=3, queries=20))[0].to_frame()
    >>> load_utilities(rows, operator="loo").utility.shape[:2]
    (3, 20)
    """
    _let_jax_take_tables()
    return load_readers(data, settings)


def _let_jax_take_tables() -> None:
    """Make tables fit arguments of a function under `jax.jit`, in a program that uses JAX. Others need not load it."""
    if "jax" in sys.modules:
        from . import traced  # noqa: F401


def holds_readers(data: Any, encoding: str | None) -> bool:
    """Return whether a table has the columns reader and query, as readers' scores do."""
    return len(read(data, [], ["reader", "query"], encoding=encoding).frame.columns) == 2
