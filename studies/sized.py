"""Data sets of any size from any world, even a function that draws only one size."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.readers import UtilityTensor, numbered
from ..core.rewards import RewardTable
from ..core.seeds import stream
from .own_world import OwnWorld, WrongWorld, as_readers, as_rewards, stated
from .worlds import World, changed, replicate

JOINED = (
    "Larger studies join several of your world's data sets, which assumes that every seed has the same truth. To "
    "avoid that, give the function the argument {}."
)


def sets_its_size(world: World, name: str) -> bool:
    """Return whether the world can be asked for a size, under this name."""
    return not isinstance(world, OwnWorld) or world.takes(name)


def _enough(
    world: World, name: str, wanted: int, seed: int, number: int, size_of: Callable[[Any], int]
) -> list[tuple[Any, Any]]:
    """Return the data and the truth of as many replicates as hold the `wanted` size, which the world calls `name`."""
    if sets_its_size(world, name):
        world = changed(world, {name: wanted})
    own_seed = int(stream(seed, f"study {number}").integers(2**31))
    drawn: list[tuple[Any, Any]] = []
    total = 0
    while total < wanted:
        drawn.append(replicate(world, own_seed, len(drawn)))
        size = size_of(drawn[-1][0])
        if size == 0:
            raise WrongWorld(f"The world {world} returned no data. Correct it.")
        total += size
    return drawn


def joined_rewards(world: World, n: int, seed: int, number: int) -> tuple[RewardTable, Floats | None]:
    """Return a table of `n` rows, and their expected effects (n,) if the truth states them."""
    drawn = _enough(world, "n", n, seed, number, len)
    tables = [as_rewards(data) for data, _ in drawn]
    effects = [stated(truth, "effect") for _, truth in drawn]
    table = tables[0] if len(tables) == 1 else _end_to_end(tables)
    if len(table) > n:
        table = table.take(np.arange(n))
    if any(np.ndim(each) != 1 for each in effects):
        return table, None
    return table, np.concatenate(effects)[:n]


def _end_to_end(tables: Sequence[RewardTable]) -> RewardTable:
    """Return the tables as one, in which each has groups of its own."""
    parts: dict[str, Any] = {}
    for name in (each.name for each in fields(RewardTable)):
        values = [getattr(table, name) for table in tables]
        if isinstance(values[0], pd.DataFrame):
            parts[name] = pd.concat(values, ignore_index=True)
        elif name == "groups" and values[0] is not None:
            parts[name] = np.concatenate([pd.factorize(each)[0] * len(tables) + at for at, each in enumerate(values)])
        elif isinstance(values[0], np.ndarray):
            parts[name] = np.concatenate(values)
    return replace(tables[0], **parts)


def joined_readers(world: World, queries: int, seed: int, number: int) -> UtilityTensor:
    """Return the utilities of so many `queries`, with their labels but without the scores behind them."""
    drawn = _enough(world, "queries", queries, seed, number, lambda data: len(as_readers(data).queries))
    tensors = [as_readers(data) for data, _ in drawn]

    def by_query(name: str) -> Any:
        parts = [getattr(each, name) for each in tensors]
        return None if parts[0] is None else np.concatenate(parts)[:queries]

    features = [each.features for each in tensors if each.features is not None]
    return UtilityTensor(
        runs=np.concatenate([each.runs for each in tensors], axis=2)[:, :, :queries],
        readers=tensors[0].readers,
        queries=numbered("q", queries),
        documents=tensors[0].documents,
        strata=by_query("strata"),
        evidence_types=by_query("evidence_types"),
        features=pd.concat(features, ignore_index=True)[: queries * len(tensors[0].documents)] if features else None,
        text=tensors[0].text,
    )
