"""Reading a router's file, whatever its kind, and refusing a damaged one."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..core.errors import InputError, listing
from ..core.storage import PathLike, check_version, read_bytes
from .columns import read_columns, total_width
from .migrate import migrated
from .profile import RowSketch, TrainingProfile
from .ranker import NAMED_PARTS, Kinds, Ranker, UtilityRule
from .router import RULES, Promise, Router
from .rules import Threshold
from .stored import (
    FORMAT,
    SCHEMA_VERSION,
    DamagedError,
    read_field,
    read_fields,
    read_optional,
    read_part,
    require,
    require_distinct,
)


def load_router(path: PathLike) -> Router | Ranker:
    """Read the plan that `audit`, `choose` or `stability` saved. The file is plain data, and nothing in it is run.

    Loading and deciding need only NumPy.

    >>> import tempfile, numpy as np, pandas as pd, snrfloor
    >>> length = np.arange(200)
    >>> rows = pd.DataFrame({"length": length, "gain": length / 100 - 1 + np.sin(length)})
    >>> audited = snrfloor.audit(rows, delta="gain", features="length", policies="ridge", n_resamples=99)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     audited.router.save(f"{folder}/router.json")
    ...     router = load_router(f"{folder}/router.json")
    >>> router.decide({"length": 190})
    True
    >>> router.decide([{"length": 20}, {"length": 180}])
    array([False,  True])
    """
    remedy = "Use the router.json that --out gives from choose, from stability, or from an audit that routes or gates."
    content = read_bytes(path)
    try:
        stored = _parsed(content)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError(f"{path} is not a router file, or is damaged. {remedy}")
        version = stored.get("schema_version")
        require(type(version) is int and version >= 1, "it has no valid 'schema_version'")
        check_version(version, SCHEMA_VERSION, path)
        stored = migrated(stored)
        kind = read_field(stored, "kind", str)
        require(kind in _READERS, f"the kind {listing([kind])} is not one of {listing(_READERS)}")
        return _READERS[kind](stored)
    except DamagedError as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from error


def _parsed(content: bytes) -> Any:
    """Return the JSON, in which NaN and Infinity count as gaps."""
    try:
        return json.loads(content, parse_constant=lambda name: None, object_pairs_hook=_without_repeated_keys)
    except DamagedError:
        raise
    except (ValueError, RecursionError):
        raise DamagedError("it is not JSON, or is cut short") from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    by_key = dict(pairs)
    require(len(by_key) == len(pairs), "an object has the same key twice")
    return by_key


def _read_router(stored: Mapping[str, Any]) -> Router:
    systems = read_field(stored, "systems", tuple[str, ...])
    require_distinct("systems", systems)
    columns = read_columns(stored)
    rule = read_part(read_field(stored, "rule", dict), RULES)
    rule.check(total_width(columns), len(systems))
    layout = read_field(stored, "layout", dict)
    for signal in {"confidence", "answer"}.intersection(rule.signals_read):
        require(layout.get(signal), f"its 'layout' names no {signal} for its cascade")
    profile = TrainingProfile(**read_fields(read_field(stored, "profile", dict), TrainingProfile))
    profile.check(len(columns), len(systems))
    promise = None
    if not isinstance(rule, Threshold):
        promise = Promise(**read_fields(read_field(stored, "promise", dict), Promise))
        promise.check(systems)
    return Router(
        about=read_field(stored, "about", dict),
        systems=systems,
        rule=rule,
        columns=columns,
        id_column=read_optional(stored, "id_column", str),
        group_column=read_optional(stored, "group_column", str),
        layout=layout,
        promise=promise,
        profile=profile,
        fitted_rows=_read_sketch(stored, systems),
    )


def _read_sketch(stored: Mapping[str, Any], systems: Sequence[str]) -> RowSketch | None:
    if stored.get("fitted_rows") is None:
        return None
    sketch = RowSketch(**read_fields(read_field(stored, "fitted_rows", dict), RowSketch))
    sketch.check(systems)
    return sketch


def _read_ranker(stored: Mapping[str, Any]) -> Ranker:
    labels = {name: read_field(stored, name, tuple[str, ...]) for name in ("readers", "documents", "label_columns")}
    for name, own in labels.items():
        require_distinct(name, own)
    kinds = Kinds(**read_fields(read_field(stored, "kinds", dict), Kinds))
    require(len(kinds) == len(kinds.types) == len(kinds.strata) > 0, "the lists in 'kinds' differ in length")
    columns = read_columns(stored)
    rules = {}
    for decision in ("ranking", "inclusion"):
        rules[decision] = UtilityRule(**read_fields(read_field(stored, decision, dict), UtilityRule))
        rules[decision].check(len(labels["readers"]), len(kinds), total_width(columns))
    names = {part: read_field(read_field(stored, "names", dict), part, str) for part in NAMED_PARTS}
    layout = read_field(stored, "layout", dict)
    return Ranker(
        about=read_field(stored, "about", dict),
        kinds=kinds,
        columns=columns,
        names=names,
        layout=layout,
        ranking=rules["ranking"],
        inclusion=rules["inclusion"],
        fitted_rows=_read_sketch(stored, labels["readers"]),
        **labels,
    )


_READERS: dict[str, Callable[[Mapping[str, Any]], Router | Ranker]] = {"router": _read_router, "ranker": _read_ranker}
