"""Tables as JAX sees them. Importing this lets a function under `jax.jit` take a table as it is."""

from dataclasses import dataclass, fields
from typing import Any

import jax

from ..core.errors import InputError
from ..core.readers import UtilityTensor
from ..core.rewards import RewardTable
from ..core.scores import ScoreTable


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TableArrays:
    """A table's arrays, under its own names and with its shapes. One that it lacks is None.

    `features` is (n, features) if all of them are numbers, and `groups` holds codes from 0.
    """

    features: Any = None
    encoded: Any = None
    groups: Any = None
    scores: Any = None
    costs: Any = None
    signals: Any = None
    signal_costs: Any = None
    latency: Any = None
    other_scores: Any = None
    delta: Any = None
    base: Any = None
    costly: Any = None
    cost: Any = None
    utility: Any = None
    runs: Any = None

    def __len__(self) -> int:
        return len(self.scores if self.utility is None else self.utility[0])

    def encoded_features(self) -> Any:
        if self.encoded is None:
            raise InputError("These features cannot be encoded. Leave out any column that is empty.")
        return self.encoded

    def group_codes(self) -> Any:
        return self.groups


def as_arrays(data: Any, *, encoded: bool = True) -> Any:
    """Return a table's arrays, without its `encoded` features if they are not needed. Other data stay as they are."""
    if isinstance(data, RewardTable):
        data = data.to_scores()
    if not isinstance(data, ScoreTable | UtilityTensor):
        return data
    matrix = data.encoded_features() if encoded else None
    if isinstance(data, UtilityTensor):
        return TableArrays(utility=data.utility, runs=data.runs, scores=data.scores, encoded=matrix)
    names = ["scores", "costs", "signals", "signal_costs", "latency", "other_scores"]
    names += ["delta", "base", "costly", "cost"] if len(data.systems) == 2 else []
    features = data.features.to_numpy()
    return TableArrays(
        features=features if features.dtype.kind in "fiub" else None,
        encoded=matrix,
        groups=data.group_codes(),
        **{name: getattr(data, name) for name in names},
    )


def _flattened(table: Any) -> tuple[list[Any], None]:
    arrays = as_arrays(table)
    return [getattr(arrays, each.name) for each in fields(arrays)], None


for _table in (ScoreTable, RewardTable, UtilityTensor):
    jax.tree_util.register_pytree_node(_table, _flattened, lambda _, leaves: TableArrays(*leaves))
