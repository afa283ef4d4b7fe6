"""Reading a router's file, whatever its kind, and refusing a damaged one."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..core.errors import InputError, listing
from ..core.storage import PathLike, check_version, read_bytes
from .audited import Audited
from .chooser import Chooser, Promise
from .columns import read_columns, total_width
from .cutoff import Cutoff
from .gates import Gate
from .models import MODELS
from .ranker import NAMED_PARTS, Kinds, Ranker, UtilityRule
from .router import GateRouter, LearnedRouter, Router
from .rules import RULES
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


def load_router(path: PathLike) -> Router | Chooser | Ranker:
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
        return _read_router(stored)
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


def _read_router(stored: Mapping[str, Any]) -> Router | Chooser | Ranker:
    shared = {
        "about": read_field(stored, "about", dict),
        "id_column": read_optional(stored, "id_column", str),
        "schema_version": stored["schema_version"],
    }
    kind = read_field(stored, "kind", str)
    require(kind in _READERS, f"the kind {listing([kind])} is not one of {listing(_READERS)}")
    return _READERS[kind](stored, shared)


def _read_audited(stored: Mapping[str, Any], columns: int) -> Audited | None:
    if stored["schema_version"] == 1:
        require("audited" not in stored, "version 1 has no 'audited'")
        return None
    written = read_optional(stored, "audited", dict)
    if written is None:
        return None
    audited = Audited(**read_fields(written, Audited))
    audited.check(columns)
    return audited


def _read_gate(stored: Mapping[str, Any], shared: Mapping[str, Any]) -> Router:
    kept = read_field(stored, "kept", float)
    require(0 <= kept <= 1, "'kept' is not a share from 0 to 1")
    try:
        gate = Gate(read_field(stored, "expression", str))
    except InputError:
        raise DamagedError("its 'expression' is not a gate") from None
    return GateRouter(**shared, audited=_read_audited(stored, 0), gate=gate, kept=kept)


def _read_learned(stored: Mapping[str, Any], shared: Mapping[str, Any]) -> Router:
    columns = read_columns(stored)
    model = read_part(read_field(stored, "model", dict), MODELS)
    model.check(total_width(columns))
    cutoff = Cutoff(**read_fields(read_field(stored, "cutoff", dict), Cutoff))
    require(0 <= cutoff.tie_share <= 1, "'tie_share' is not a share from 0 to 1")
    audited = _read_audited(stored, len(columns))
    return LearnedRouter(**shared, audited=audited, columns=columns, model=model, cutoff=cutoff)


def _read_chooser(stored: Mapping[str, Any], shared: Mapping[str, Any]) -> Chooser:
    require(stored["schema_version"] > 1, "version 1 has no such kind")
    systems = read_field(stored, "systems", tuple[str, ...])
    require_distinct("systems", systems)
    columns = read_columns(stored) if read_field(stored, "columns", list) else ()
    rule = read_part(read_field(stored, "rule", dict), RULES)
    rule.check(total_width(columns), len(systems))
    promise = Promise(**read_fields(read_field(stored, "promise", dict), Promise))
    promise.check(systems)
    audited = _read_audited(stored, len(columns))
    if audited is None:
        raise DamagedError("'audited' is missing")
    return Chooser(
        **shared,
        systems=systems,
        rule=rule,
        columns=columns,
        layout=read_field(stored, "layout", dict),
        promise=promise,
        audited=audited,
    )


def _read_ranker(stored: Mapping[str, Any], shared: Mapping[str, Any]) -> Ranker:
    require(stored["schema_version"] > 1, "version 1 has no such kind")
    labels = {name: read_field(stored, name, tuple[str, ...]) for name in ("readers", "documents", "label_columns")}
    for name, own in labels.items():
        require_distinct(name, own)
    kinds = Kinds(**read_fields(read_field(stored, "kinds", dict), Kinds))
    require(len(kinds) == len(kinds.types) == len(kinds.strata) > 0, "the lists in 'kinds' differ in length")
    columns = read_columns(stored) if read_field(stored, "columns", list) else ()
    rules = {}
    for decision in ("ranking", "inclusion"):
        rules[decision] = UtilityRule(**read_fields(read_field(stored, decision, dict), UtilityRule))
        rules[decision].check(len(labels["readers"]), len(kinds), total_width(columns))
    names = {part: read_field(read_field(stored, "names", dict), part, str) for part in NAMED_PARTS}
    layout = read_field(stored, "layout", dict)
    return Ranker(
        about=shared["about"],
        kinds=kinds,
        columns=columns,
        names=names,
        layout=layout,
        ranking=rules["ranking"],
        inclusion=rules["inclusion"],
        **labels,
    )


#: How each kind of router is read, given its file and the fields that all kinds share.
_READERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, Any]], Router | Chooser | Ranker]] = {
    "learned": _read_learned,
    "gate": _read_gate,
    "choice": _read_chooser,
    "ranker": _read_ranker,
}
