"""Tables that are already in memory, as `simulate`, `load_scores` and users make them. They know their own columns."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.cells import matches
from ...core.errors import InputError, listing, unknown
from ...core.notes import Notes
from ...core.records import Source, plain
from ...core.rewards import RewardTable
from ...core.scores import BASE, CONFIDENCE, PartialScores, ScoreTable
from ...core.values import pick
from ..costs.prices import for_systems
from ..tables.files import checksum
from ..tables.table import Column
from .features import described, to_feature
from .layout import REPLY_OPTIONS, Layout, Needs
from .patterns import with_patterns_expanded

#: The options that choose among what a table holds. Any other can only repeat what the table already says.
_CHOICES = (
    "systems",
    "base",
    "costly",
    "features",
    "categorical",
    "text",
    "slices",
    "group",
    "lower_is_better",
    "higher_is_better",
    "price",
    "signals",
    "also",
)
_HARMLESS = ("drop", "encoding", "partial")
#: The signals that are called after their options.
_NAMED_SIGNALS = ("confidence", "answer", "tokens_out")


def from_table(
    given: RewardTable | ScoreTable | PartialScores, layout: Layout, needs: Needs, notes: Notes
) -> ScoreTable | PartialScores:
    """Return the systems and columns of the table that the options choose. By default, that is all of them."""
    partial = given if isinstance(given, PartialScores) else getattr(given, "observed", None)
    table = (
        given.to_scores()
        if isinstance(given, RewardTable)
        else given.table
        if isinstance(given, PartialScores)
        else given
    )
    own = {**_own_layout(given, table), **table.layout}
    notes.extend(table.notes if table.notes.sources else Notes(sources=[_source(given, table)]))
    _check_options(type(given).__name__, layout, own)
    if partial is not None:
        table = partial.table

    places = _places(table, layout, needs)
    table = table if places == list(range(len(table.systems))) else table.of_systems(places)
    seen = None if partial is None else partial.seen[:, places]
    if layout.lower_is_better or layout.higher_is_better:
        notes.settle_direction()
        own["higher_is_better"] = layout.higher_is_better
    if layout.higher_is_better if table.lower_is_better else layout.lower_is_better:
        table = replace(table, scores=0.0 - table.scores, lower_is_better=layout.lower_is_better)
        seen = None if seen is None else 0.0 - seen
    table = _with_columns(_with_costs(table, layout, needs, own), layout, needs, notes)
    table = _with_replies(table, layout, needs)
    if needs.pair and table.confidences is not None:
        sure = {name: to_feature(cells) for name, cells in _bases_confidence(table).items()}
        table = replace(table, features=table.features.assign(**sure))
    table = replace(table, layout=_layout_of(table, own, layout))
    return table if partial is None or seen is None else replace(partial, table=table, seen=seen)


def _with_replies(table: ScoreTable, layout: Layout, needs: Needs) -> ScoreTable:
    """Return the table without what an option that is "" passes over, and with only those --signals that are named."""
    named = {reply.name for reply in layout.reply_columns if reply.option == "signals"}
    for reply in layout.reply_columns:
        known = {"signals": table.signals, "also": table.other_scores}.get(reply.option)
        if known is not None and reply.name not in known:
            raise InputError(f"The table has no {reply.name!r}. Give {reply.option} to load_scores.")

    def is_kept(signal: str) -> bool:
        if needs.pair:
            return signal == CONFIDENCE and bool(layout.confidence)
        return getattr(layout, signal) != "" if signal in _NAMED_SIGNALS else not named or signal in named

    return replace(
        table,
        signals={name: values for name, values in table.signals.items() if is_kept(name)},
        signal_costs=None if layout.signal_cost == "" else table.signal_costs,
        latency=None if layout.latency == "" else table.latency,
    )


def _layout_of(table: ScoreTable, own: dict[str, Any], asked: Layout) -> dict[str, Any]:
    """Return the options that read this table from the file that its `own` options read, now that it has changed."""
    options: dict[str, Any] = own | {"lower_is_better": table.lower_is_better, "group": asked.group or own.get("group")}
    if own.get("base") and len(table.systems) == 2:
        options |= {"base": table.systems[0], "costly": table.systems[1]}
    elif own.get("systems") or asked.named_systems:
        options |= {"systems": table.systems} if not table.relative else {}
    if asked.all_features:
        options |= {name: getattr(asked, name) for name in ("features", "categorical", "text")}
    if asked.price is not None or table.costs is None:
        options |= {"price": asked.price, "cost_col": None, "prices": None, "tokens_in": None}
    options["also"] = asked.also or own.get("also")
    read = Layout(**options)
    held = [*table.call_columns, *(["tokens_out"] if read.prices else [])]
    read = read.without([reply for reply in read.reply_columns if reply.name not in held])
    saved: dict[str, Any] = plain(read.for_another_file())
    return saved


def _bases_confidence(table: ScoreTable) -> dict[str, Column]:
    """Return the first system's confidence, if it has one, under the name that it had in the user's table."""
    name = table.confidence_columns[BASE] if table.confidence_columns else "confidence"
    return {} if table.confidences is None or name is None else {name: pd.Series(table.confidences[:, BASE], name=name)}


def _own_layout(given: RewardTable | ScoreTable | PartialScores, table: ScoreTable) -> dict[str, Any]:
    """Return the options that read the table back from its `to_frame`."""
    if table.layout:
        return {}
    own: dict[str, Any] = {
        "features": [name for name in table.features if name not in table.text],
        "text": table.text,
        "group": None if table.groups is None else "group",
        "cost_col": None if table.costs is None else "cost",
    }
    if isinstance(given, RewardTable):
        scores = {"delta": "delta"} if table.relative else {"base": "base", "costly": "costly"}
        return own | scores | {"id": None if table.ids is None else "id"}
    own |= {"id": "id", "system": "system", "score": "score", "systems": table.systems}
    if not (isinstance(given, PartialScores) and given.is_log):
        own |= {name: name for name in table.call_columns if name in REPLY_OPTIONS}
        own["signals"] = [name for name in table.signals if name not in _NAMED_SIGNALS]
        own["signal_cost"] = own.get("signal_cost") if own["signals"] else None
    if not isinstance(given, PartialScores) or given.kind == "partial":
        return own
    if given.is_log:
        return own | {"logged": True, "propensity": None if given.propensity is None else "propensity"}
    return own | {"label": "label"}


def _source(given: RewardTable | ScoreTable | PartialScores, table: ScoreTable) -> Source:
    if isinstance(given, RewardTable):
        return Source("RewardTable", len(table), checksum(given.to_frame()), given.simulated)
    scores = given.seen if isinstance(given, PartialScores) else table.scores
    return Source(type(given).__name__, len(table), checksum(pd.DataFrame(scores)), table.simulated)


def _check_options(kind: str, layout: Layout, own: dict[str, Any]) -> None:
    named = []
    for option in (each.name for each in fields(Layout) if each.name not in (*_CHOICES, *_HARMLESS)):
        value = getattr(layout, option)
        is_unset_or_own = value is None or (isinstance(value, str | bool) and (not value or value == own.get(option)))
        if not is_unset_or_own:
            named.append(option)
    if named:
        raise InputError(
            f"A {kind} already knows its columns, and was not read with {listing(named)}. Give such options to "
            "load_scores, or pass its to_frame() to choose other columns."
        )


def _places(table: ScoreTable, layout: Layout, needs: Needs) -> list[int]:
    """Return the places of the wanted systems."""
    systems = list(table.systems)
    places = []
    for name in layout.named_systems:
        if len(found := matches(systems, name)) == 1:
            places += found
        elif not needs.some_systems:
            raise unknown("system", name, systems)
    places = list(dict.fromkeys(places)) if layout.named_systems else list(range(len(systems)))
    if needs.some_systems and not places:
        raise unknown("system", layout.named_systems[0], systems)
    if (len(places) < 2 and not needs.some_systems) or (needs.pair and len(places) > 2):
        how = "two with base and costly" if needs.pair else "two or more with systems"
        raise InputError(f"The table has the systems {listing(systems)}. Name {how}.")
    return places


def _with_costs(table: ScoreTable, layout: Layout, needs: Needs, own: dict[str, Any]) -> ScoreTable:
    if layout.price is not None:
        prices = list(for_systems(layout.price, table.systems, "Add it to price").values())
        return replace(table, costs=np.tile(prices, (len(table), 1)), costs_in_dollars=True)
    if table.costs is None and needs.costs == "required":
        raise InputError("This table has no costs. Give it each call's cost in dollars, or pass price.")
    if needs.costs != "if named":
        return table
    if layout.cost_col:
        return replace(table, costs_in_dollars=False)
    were_named = own.get("price") or own.get("prices") or not table.costs_in_dollars
    return table if were_named and layout.cost_col != "" else replace(table, costs=None)


def _with_columns(table: ScoreTable, layout: Layout, needs: Needs, notes: Notes) -> ScoreTable:
    """Return the table with the features, slices and groups that are named in place of its own, and the `extra`."""
    frames = (table.unnamed, table.extra, table.slices, table.features)
    known = {str(name): cells.reset_index(drop=True) for frame in frames for name, cells in frame.items()}
    known |= {
        name: pd.Series(cells) for name, cells in (("id", table.ids), ("group", table.groups)) if cells is not None
    }
    layout = with_patterns_expanded(layout, list(known), ["id", "group"], notes)
    known = (_bases_confidence(table) if needs.pair else {}) | known
    frame = pd.DataFrame(known)
    for name in needs.about(layout):
        if name not in known and matches(["base", "costly", "delta", "score"], name):
            raise InputError(f"{name!r} is a reward column, so a router would be reading the answer. Leave it out.")
    chosen = described({name: pick(frame, name) for name in needs.about(layout)}, layout, needs)
    has_features = layout.all_features or needs.named_features
    wanted = {"features": has_features, "text": has_features, "slices": layout.slices, "extra": True}
    changes = {
        name: chosen[name] for name, is_named in (wanted | {"groups": layout.group is not None}).items() if is_named
    }
    unused = [table.unnamed.reset_index(drop=True), *([table.features] if has_features else [])]
    unnamed = pd.concat(unused, axis="columns").drop(columns=needs.about(layout), errors="ignore")
    return replace(table, unnamed=unnamed, **changes)
