"""A served plan's logs: its requests and calls, the scores that arrive later, and the rows that a new fit can use."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.cells import matches
from ...core.commands import typed_files
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.records import Source
from ...core.rewards import LEAST_ROWS
from ...core.statuses import OK, UNSCORED
from ...core.storage import is_simulated
from ...core.values import look_up, refuse, to_labels, to_names
from ..costs.usage import TOKENS
from ..tables.content import decompressed, display_name, file_bytes
from ..tables.files import check_distinct, read, table_paths
from ..tables.served_lines import calls_in, is_served_log
from ..tables.table import check_rows
from .calls import graded
from .layout import Layout

#: The names under which `later_scores` returns the scores, and any trusted ones. A second metric has its column's.
SCORE = "score"
LABEL = "label"
_OF_REQUESTS = ["id", "plan", "time", "answered_by", "fallback", "example", "explored", "shadow", "shadowed", "capped"]
_FEATURE = "features."
_SIGNAL = "signals."
#: These options find things in a table that a log has no place for.
_NOT_FOR_LOGS = ("delta", "reference", "metric", "examples", "repeat", "logged", "propensity")
#: If this share of the shadowed requests went to every system, which ones did cannot depend much on the request.
_NEARLY_ALL = 0.99


@dataclass(frozen=True, eq=False)
class ServedLog:
    """The `calls` of some logs, with a row each. One of a request's calls also has what is known of the request."""

    calls: pd.DataFrame

    @cached_property
    def _last_lines(self) -> pd.DataFrame:
        ended = self.calls[self.calls["answered_by"].notna()].drop_duplicates("id")
        return ended.sort_values(["time", "id"], ignore_index=True)

    def __len__(self) -> int:
        return len(self._last_lines)

    @cached_property
    def requests(self) -> pd.DataFrame:
        """The n requests that have ended, in the order that they came in."""
        return self._last_lines[_OF_REQUESTS]

    @cached_property
    def features(self) -> pd.DataFrame:
        """What was logged of those requests' features."""
        names = {name: name.removeprefix(_FEATURE) for name in map(str, self.calls) if name.startswith(_FEATURE)}
        return self._last_lines[list(names)].rename(columns=names)

    @property
    def signals(self) -> dict[str, str]:
        """The column of `calls` that holds each signal."""
        return {name.removeprefix(_SIGNAL): name for name in map(str, self.calls) if name.startswith(_SIGNAL)}

    @cached_property
    def systems(self) -> list[str]:
        return sorted(self.calls["system"].unique())

    @cached_property
    def request_of(self) -> Ints:
        """(calls,) the place of each call's request, or -1 if it has not ended."""
        return np.asarray(pd.Index(self.requests["id"]).get_indexer(pd.Index(self.calls["id"])))

    def flag(self, name: str) -> Bools:
        """Return (n,) which requests were "explored", "shadowed" or "capped"."""
        return self.requests[name].to_numpy(dtype=bool)

    def answered_by(self, systems: Sequence[str]) -> Ints:
        """Return (n,) the place of the system whose answer was used, or -1 if none answered."""
        return _places(self.requests["answered_by"], systems)

    def by_system(self, values: Any, systems: Sequence[str]) -> Floats:
        """Return (n, k) from a number for each call, with NaN where no call was made."""
        table = np.full((len(self), len(systems)), np.nan)
        places = _places(self.calls["system"], systems)
        known = (self.request_of >= 0) & (places >= 0)
        table[self.request_of[known], places[known]] = np.broadcast_to(np.asarray(values, float), known.shape)[known]
        return table


def _places(names: "pd.Series[Any]", systems: Sequence[str]) -> Ints:
    return np.asarray(pd.Index(systems).get_indexer(pd.Index(names)))


def served_logs(data: Any) -> list[str]:
    """Return the paths of the logs that `data` names, or none if it is anything else. An empty file is passed over."""
    if not typed_files(data):
        return []
    paths = [path for path in table_paths(data) if not os.path.isfile(path) or os.path.getsize(path)]
    return paths if all(map(is_served_log, paths)) else []


def check_not_for_log(scores: Any, since: str | None) -> None:
    """Refuse these options beside anything but a served plan's log."""
    if scores is not None:
        raise InputError(
            "--scores is a file of scores for a served plan's log, and the input is empty or no such log. To name a "
            "table's column of scores, pass --score."
        )
    if since is not None:
        raise InputError("--since picks requests from a served plan's log, and the input is no such log. Leave it out.")


def read_served(paths: Sequence[str], layout: Layout, since: str | None, notes: Notes) -> ServedLog:
    """Return all the files' calls. One that stands twice, as when a copy was taken of a growing log, counts once."""
    if unusable := [name for name in _NOT_FOR_LOGS if getattr(layout, name)]:
        raise InputError(
            f"--{unusable[0]} is for a table, and a served plan's log knows its own layout. Leave it out, and give any "
            "scores as --scores."
        )
    notes.may_drop = layout.drop
    frames = []
    name_by_checksum: dict[str, str] = {}
    for path in paths:
        name, content = display_name(path), file_bytes(path)
        sha256 = hashlib.sha256(content).hexdigest()
        check_distinct(name, sha256, name_by_checksum)
        frames.append(calls_in(decompressed(content, name), name, notes))
        notes.sources.append(Source(name, len(frames[-1]), sha256, is_simulated(path, sha256)))
        check_rows(sum(map(len, frames)), "The input")
    calls = pd.concat([each for each in frames if len(each)] or frames, ignore_index=True)
    is_repeat = calls.duplicated(["id", "system"])
    if is_repeat.any():
        notes.remark(f"{is_repeat.sum():,} calls stand twice in the logs, and count once.")
    return ServedLog(_calls_since(calls[~is_repeat], since, notes).reset_index(drop=True))


def _calls_since(calls: pd.DataFrame, since: str | None, notes: Notes) -> pd.DataFrame:
    if since is None:
        return calls
    try:
        start = datetime.fromisoformat(since)
    except ValueError:
        raise InputError(f"--since takes a time such as 2026-03-01 or 2026-03-01T14:30. It is {since!r}.") from None
    is_later = calls["time"] >= (start if start.tzinfo else start.replace(tzinfo=UTC))
    if not is_later.any():
        raise InputError(f"The log has no request since {since}. Give --since an earlier time, in UTC.")
    notes.remark(f"The {(~is_later).sum():,} calls before {since} take no part.")
    return calls[is_later]


def later_scores(data: Any, log: ServedLog, systems: Sequence[str], layout: Layout, notes: Notes) -> dict[str, Floats]:
    """Return each column of scores (n, k) in the user's sign, with NaN where there is none.

    A row names a request by its reply's id or by the app's own. With no system, it is about the answer that was used.
    """
    id_, system, label = layout.id or "id", layout.system or "system", layout.label or LABEL
    named = [id_, layout.score or SCORE, *filter(None, [layout.system, layout.label])]
    sheet = read(data, named, [system, label, *(layout.also or ())], encoding=layout.encoding)
    notes.extend(sheet.notes)
    frame = sheet.frame
    rows, requests = _matched(frame[id_], log, notes)
    places = log.answered_by(systems)[requests]
    if system in frame:
        names = to_labels(frame[system])
        known = {name: like[0] for name in set(names) if len(like := matches(systems, name)) == 1}
        remedy = f"Name one of {listing(systems)}, or leave it empty for the answer that was used."
        is_unknown = (look_up(names, known) < 0) & (names != "") & ~np.isin(names, log.systems)
        refuse(frame[system], is_unknown, "is not among the systems", remedy)
        places = np.where(names[rows] == "", places, look_up(names, known)[rows])
    rows, requests, places = (each[places >= 0] for each in (rows, requests, places))

    columns = {SCORE: layout.score or SCORE} | {name: name for name in layout.also or () if name in frame}
    if layout.label != "" and label in frame:
        columns[LABEL] = label
    found = {}
    for name, column in columns.items():
        values = graded(frame[column], layout.grades)
        refuse(frame[column], np.isinf(values), "is infinite", "Write a number, or leave it empty.")
        found[name] = np.full((len(log), len(systems)), np.nan)
        given = ~np.isnan(values[rows])
        cells, own = (requests[given], places[given]), rows[given]
        found[name][cells] = values[own]
        differs = found[name][cells] != values[own]
        remedy = "Give each reply one score. If the rows are of different systems, name them in a column system."
        is_faulty = np.isin(np.arange(len(frame)), own[differs])
        problem = "has another score in a later row"
        notes.drop_or_refuse(frame[id_], is_faulty, problem=problem, remedy=remedy, counted_as="two scores")
        found[name][cells[0][differs], cells[1][differs]] = np.nan
    if LABEL in found and not layout.label:
        if np.isnan(found[LABEL]).all():
            del found[LABEL]
        else:
            notes.remark(
                "The column 'label' is taken as --label, which corrects a judge's score. Else give --label ''."
            )
    return found


def _matched(ids: "pd.Series[Any]", log: ServedLog, notes: Notes) -> tuple[Ints, Ints]:
    """Return the places (m,) of rows and of the requests that they name. An app's own id may name several."""
    names = pd.DataFrame({"name": to_names(ids)}, dtype=object).reset_index(names="row")
    own = pd.concat([log.requests["id"], log.requests["example"].dropna()]).astype(object)
    pairs = names.merge(own.rename("name").reset_index(), on="name")
    if pairs.empty:
        raise InputError(
            f"The scores share no id with the log: they have {listing(names['name'][:2])}, and it has "
            f"{listing(log.requests['id'][:2])}. Name each request by its reply's id, or by the id among its features."
        )
    if unknown := len(names) - pairs["row"].nunique():
        notes.remark(f"{unknown:,} of {len(names):,} rows of scores name no request in these logs, and take no part.")
    return pairs["row"].to_numpy(), pairs["index"].to_numpy()


def compared_calls(log: ServedLog, scores: Any, layout: Layout, notes: Notes) -> tuple[pd.DataFrame, Layout]:
    """Return a long table of the calls on which systems can be compared fairly, and the options that read it.

    Those are a random sample of the requests. A plan's other calls depend on the request, and on the replies before.
    """
    if scores is None and not layout.agree_with:
        raise InputError(
            "A served plan's log holds no scores. Give choose a file of them as --scores, or pass --agree-with NAME to "
            "score each reply by its agreement with that system's."
        )
    systems = log.systems
    is_called = ~np.isnan(log.by_system(1, systems))
    explored, shadowed = log.flag("explored"), log.flag("shadowed")
    is_wanted = is_called[explored if explored.any() else shadowed].any(axis=0)
    if layout.named_systems:
        is_wanted = np.array([bool(matches(layout.named_systems, name)) for name in systems])
    is_whole = shadowed & is_called[:, is_wanted].all(axis=1)
    chosen = is_whole if is_whole.sum() >= _NEARLY_ALL * shadowed.sum() else is_whole & explored
    kept = chosen[:, None] & is_wanted

    found = {} if scores is None else later_scores(scores, log, systems, layout, notes)
    if found:
        is_scored = ~np.isnan(found[SCORE])
        is_used = log.answered_by(systems)[:, None] == np.arange(len(systems))
        kept &= is_scored.any(axis=1, keepdims=True)
        if not (layout.agree_with or (is_scored & kept & ~is_used).any()):  # only the answers that users saw
            kept = (explored & log.requests["fallback"].isna().to_numpy())[:, None] & is_wanted & is_used & is_scored
            layout = replace(layout.without(layout.reply_columns), logged=True, label=None, confidence="")
            found = {SCORE: found.get(LABEL, found[SCORE])}
            kept &= ~np.isnan(found[SCORE])
    if (usable := int(kept.any(axis=1).sum())) < LEAST_ROWS:
        raise InputError(
            f"Only {usable:,} of the log's {len(log):,} requests can compare the systems, since a plan's own calls "
            f"depend on the request. Serve with explore=0.02 or more{', and score those requests' if found else ''}."
        )
    notes.remark(f"The systems are compared on {usable:,} of the log's {len(log):,} requests, a random sample.")
    return _as_table(log, kept, found, layout)


def _as_table(log: ServedLog, kept: Bools, found: dict[str, Floats], layout: Layout) -> tuple[pd.DataFrame, Layout]:
    """Return the calls that are `kept` (n, k), each with the scores that were `found` and its request's features."""
    requests, places = log.request_of, _places(log.calls["system"], log.systems)
    rows = np.flatnonzero((requests >= 0) & kept[requests, places])
    rows = rows[np.lexsort([places[rows], requests[rows]])]
    calls, requests, places = log.calls.iloc[rows], requests[rows], places[rows]
    columns = {name: name for name in ("id", "system", "status", "seconds", "cost", "signal_cost", *TOKENS)}
    known = {name: calls[column].to_numpy() for name, column in (log.signals | columns).items()}
    known = {name: cells for name, cells in known.items() if pd.notna(cells).any()}
    known |= {name: values[requests, places] for name, values in found.items()}
    if found and not layout.agree_with:
        known["status"] = np.where(np.isnan(known[SCORE]) & (known["status"] == OK), UNSCORED, known["status"])
    if layout.answer or (layout.agree_with and not found):  # its column's name tells a new plan how to find it
        layout = replace(layout, answer=next(iter(calls["answer_as"].dropna()), "answer"))
        known[str(layout.answer)] = np.array(["" if np.isnan(each) else f"#{each:.0f}" for each in calls["answer"]])
    features = {str(name): cells.to_numpy()[requests] for name, cells in log.features.items()}
    if lacking := [name for name in layout.text if name not in features]:
        raise InputError(f"The log does not hold {listing(lacking)}. Serve with keep_text=True, or leave out --text.")
    options: dict[str, Any] = {"id": "id", "system": "system", "score": SCORE if found else None, "grades": None}
    return pd.DataFrame(features | known), replace(layout, **options, label=LABEL if LABEL in found else None)
