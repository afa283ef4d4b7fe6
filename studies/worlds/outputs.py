"""Reading the data and the truth that a world returns, in any of the forms that the manual allows."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...adapters.readers.layout import ReaderLayout
from ...adapters.readers.load import load_readers
from ...adapters.scores.layout import FeatureLayout
from ...core.errors import InputError, listing
from ...core.readers import UtilityTensor
from ...core.rewards import RewardTable
from ...core.scores import PartialScores, ScoreTable
from ..loading import load_scores
from ..pipeline import load_pair

#: The columns of a DataFrame of rewards that are no features.
_REWARD_PARTS = ("base", "costly", "delta", "group", "id")
#: The same for a long table of many systems, each with the option that names it.
_OF_REPLIES = ("confidence", "answer", "tokens_out", "latency")
_SYSTEM_PARTS = {name: name for name in ("id", "system", "score", "group", *_OF_REPLIES)} | {"cost": "cost_col"}


class WrongWorld(InputError):
    """A user's world cannot serve. Unlike a method's failure on one data set, this stops the run."""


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


def as_scores(data: Any) -> ScoreTable:
    """Return a world's rewards as scores. They are a table, an array of effects, or a DataFrame with usual names."""
    if isinstance(data, ScoreTable) and len(data.systems) == 2:
        return data
    if isinstance(data, RewardTable):
        return data.to_scores()
    if isinstance(data, pd.DataFrame) and ("delta" in data or {"base", "costly"} <= set(data)):
        parts: dict[str, Any] = {name: name for name in _REWARD_PARTS if name in data}
        if "base" in parts and "costly" in parts:
            parts.pop("delta", None)
        features = [str(name) for name in data if name not in _REWARD_PARTS]
        return load_pair(data, FeatureLayout(features=features, **parts), "snrfloor audit")
    if hasattr(data, "shape") and len(data.shape) == 1:
        return RewardTable(delta=np.asarray(data, dtype=np.float64)).to_scores()
    raise WrongWorld(
        "This needs rewards. Make the world's data a RewardTable, an array of effects, or a DataFrame with the "
        "columns base and costly, or delta. Its other columns are features, but for group and id."
    )


def as_loaded(data: Any) -> Any:
    """Return a world's data as `load_scores` or `load_utilities` would give them, or as they are if neither can."""
    with suppress(InputError, TypeError, ValueError):
        if isinstance(data, PartialScores):
            return load_scores(data)
        is_frame = isinstance(data, pd.DataFrame)
        if {"reader", "query"} <= set(data) if is_frame else len(getattr(data, "shape", ())) in (3, 4):
            return as_readers(data)
        if is_frame and {"system", "score"} <= set(data):
            return load_scores(data, features=[str(name) for name in data if name not in _SYSTEM_PARTS], **_parts(data))
        return as_scores(data)
    return data


def _parts(frame: pd.DataFrame) -> dict[str, Any]:
    return {option: name for name, option in _SYSTEM_PARTS.items() if name in frame}


def as_readers(data: Any) -> UtilityTensor:
    """Return a world's data as readers' utilities."""
    if isinstance(data, UtilityTensor):
        return data
    try:
        return load_readers(data, ReaderLayout())
    except InputError as error:
        raise WrongWorld(f"This needs readers' utilities, as stability takes them. {error}") from None
