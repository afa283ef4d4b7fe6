"""Worlds that users write: a function from a seed to the data and its truth."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..adapters.own_code import load
from ..adapters.readers.layout import ReaderLayout
from ..adapters.readers.load import load_readers
from ..adapters.rewards.columns import RewardColumns
from ..adapters.rewards.load import load_rewards
from ..core.errors import InputError, listing
from ..core.readers import UtilityTensor
from ..core.rewards import RewardTable

#: The columns of a DataFrame of rewards that are no features.
_REWARD_PARTS = ("base", "costly", "delta", "group", "id")


class WrongWorld(InputError):
    """A user's world cannot serve. Unlike a method's failure on one data set, this stops the run."""


@dataclass(frozen=True)
class OwnWorld:
    """A `function` of a seed, or its `module:name`, with the `settings` that it gets as keyword arguments."""

    function: Any
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        try:
            inspect.signature(self._callable).bind(0, **self.settings)
        except TypeError as error:
            others = f", with the keyword arguments {listing(self.settings)}" if self.settings else ""
            raise WrongWorld(f"The world {self} must be a function of a seed{others}: {error}. Correct it.") from None

    def __str__(self) -> str:
        return name_of(self.function)

    @property
    def _callable(self) -> Any:
        return load(self.function)[0] if isinstance(self.function, str) else self.function

    def takes(self, name: str) -> bool:
        """Return whether the function has an argument of this name."""
        return name in inspect.signature(self._callable).parameters

    def simulate(self, seed: int) -> tuple[Any, Any]:
        """Return the data and the truth for this seed."""
        try:
            drawn = self._callable(seed, **self.settings)
        except Exception as error:
            raise WrongWorld(
                f"The world {self} failed with the seed {seed}: {type(error).__name__}: {error}. Correct it."
            ) from error
        if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
            raise WrongWorld(
                f"The world {self} returned a {type(drawn).__name__}. Return (data, truth), such as "
                "(table, {'mean': 0.1})."
            )
        data, truth = drawn
        return data, truth


def name_of(given: Any) -> str:
    """Return what results call a user's function or object."""
    return given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)


def stated(truth: Any, name: str) -> Any:
    """Return what a truth says of `name`, or None if it says nothing. It is a dict, an object or one number."""
    if isinstance(truth, Mapping):
        return truth.get(name)
    return truth if isinstance(truth, Real) else getattr(truth, name, None)


def fact(truth: Any, name: str) -> Any:
    """Return what a truth says of `name`, which it must say."""
    value = stated(truth, name)
    if value is None:
        has = f" It has {listing(truth)}." if isinstance(truth, Mapping) else ""
        raise WrongWorld(f"The world's truth has no {name!r}, which this needs.{has} Add it, or name another target.")
    return value


def as_rewards(data: Any) -> RewardTable:
    """Return a world's data as rewards. They are a table, an array of effects, or a DataFrame with the usual names."""
    if isinstance(data, RewardTable):
        return data
    if isinstance(data, pd.DataFrame) and ("delta" in data or {"base", "costly"} <= set(data)):
        parts: dict[str, Any] = {name: name for name in _REWARD_PARTS if name in data}
        if "base" in parts and "costly" in parts:
            parts.pop("delta", None)
        features = [str(name) for name in data if name not in _REWARD_PARTS]
        return load_rewards(data, RewardColumns(features=features, **parts)).table
    if hasattr(data, "shape") and len(data.shape) == 1:
        return RewardTable(delta=np.asarray(data, dtype=np.float64))
    raise WrongWorld(
        "This needs rewards. Make the world's data a RewardTable, an array of effects, or a DataFrame with the "
        "columns base and costly, or delta. Its other columns are features, but for group and id."
    )


def as_readers(data: Any) -> UtilityTensor:
    """Return a world's data as readers' utilities."""
    if isinstance(data, UtilityTensor):
        return data
    try:
        return load_readers(data, ReaderLayout()).tensor
    except InputError as error:
        raise WrongWorld(f"This needs readers' utilities, as stability takes them. {error}") from None
