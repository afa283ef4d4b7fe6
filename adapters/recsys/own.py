"""A user's own hypothesis generator and backbone."""

import copy
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.notes import Notes
from ...core.values import in_row_order
from ...core.windows import FACETS, PADDING, Hypotheses, Windows
from ..own.parts import OwnPart, WrongShape, shown
from ..own.results import Case, OwnCalls, looked_up, numbers

#: The confidence of a hypothesis that states none.
_UNSTATED = 0.5
_GUESS_FIELDS = ("hypothesis", "confidence", "evidence_indices")


def _histories(windows: Windows, kept: Bools) -> list[list[dict[str, str]]]:
    """Return the `kept` (n, h) events of each window, oldest first."""
    texts, categories = (windows.items[column].to_numpy() for column in ("text", "category"))
    return [
        [
            {"text": texts[item], "category": categories[item], "action": action}
            for item, action in zip(items[own], actions[own], strict=True)
        ]
        for items, actions, own in zip(windows.history, windows.actions, kept, strict=True)
    ]


def _guess(given: Any, events: int) -> dict[str, Any]:
    fields = given if isinstance(given, Mapping) else {"hypothesis": given}
    text, confidence, cited = map(fields.get, _GUESS_FIELDS)
    if not isinstance(text, str) or not text.strip() or not set(fields) <= set(_GUESS_FIELDS):
        raise WrongShape(f"{shown(given)} in place of a text, or a dict of {', '.join(_GUESS_FIELDS)}")
    if confidence is not None and not (isinstance(confidence, Real) and 0 <= float(confidence) <= 1):
        raise WrongShape(f"the confidence {shown(confidence)} in place of a number from 0 to 1")
    lines = [] if cited is None else list(cited) if isinstance(cited, Iterable) else [None]
    if not all(isinstance(line, Integral) and 1 <= int(line) <= events for line in lines):
        raise WrongShape(f"the evidence_indices {shown(cited)} in place of a list of numbers from 1 to {events}")
    return {
        "hypothesis": " ".join(text.encode(errors="replace").decode().split()),
        "confidence": None if confidence is None else float(confidence),
        "evidence_indices": [int(line) for line in lines if line],
    }


def _guesses(returned: Any, case: Case) -> list[dict[str, Any]]:
    if not isinstance(returned, list | tuple | np.ndarray) or len(returned) != FACETS:
        raise WrongShape(f"{shown(returned)} in place of a list of three hypotheses")
    return [_guess(each, len(case["history"])) for each in returned]


def own_hypotheses(part: OwnPart, windows: Windows, most: int, calls: OwnCalls, notes: Notes) -> Hypotheses | None:
    """Return what the part writes about each window's latest `most` events, or None if a dry run lacks any.

    Scheme A's summary is the three hypotheses as one text.
    """
    hypotheses = Hypotheses.blank(windows, most)
    cases = [{"history": history} for history in _histories(windows, hypotheses.shown)]
    for window, guesses in enumerate(calls.results(part, cases, _guesses, notes)):
        if guesses is None:
            return None
        places = np.flatnonzero(hypotheses.shown[window])
        for rank, guess in enumerate(guesses):
            hypotheses.texts[window, rank] = guess["hypothesis"]
            hypotheses.confidence[window, rank] = np.nan if guess["confidence"] is None else guess["confidence"]
            hypotheses.cited[window, rank, [places[line - 1] for line in guess["evidence_indices"]]] = True
        hypotheses.summary[window] = "; ".join(hypotheses.texts[window])
    unstated = np.isnan(hypotheses.confidence)
    if unstated.any():
        hypotheses.confidence[unstated] = _UNSTATED
        notes.remark(f"Hypotheses with no confidence get {_UNSTATED}, so the figures of calibration mean little.")
    return hypotheses


def _lists(values: Any, kept: Bools) -> list[list[Any]]:
    return [row[own].tolist() for row, own in zip(values, kept, strict=True)]


def _frame(windows: Windows, *, labelled: bool) -> pd.DataFrame:
    """Return a row for each window, in which items are rows of `windows.items`."""
    present = windows.history != PADDING
    columns: dict[str, Any] = {"history": _lists(windows.history, present), "actions": _lists(windows.actions, present)}
    if windows.ranked:
        columns["slate"] = _lists(windows.slate, windows.offered)
    if labelled:
        columns["chosen"] = _lists(windows.chosen, windows.offered) if windows.ranked else windows.outcome
    return pd.DataFrame(columns | dict(zip(windows.known_names, windows.known.T, strict=True)))


def _scores(value: Any, case: Case) -> Floats:
    """Return (candidates,) a window's scores, or its one score if it has no slate."""
    if "slate" not in case:
        return numbers(value, (), "one number").reshape(1)
    return numbers(value, (len(case["slate"]),), f"{len(case['slate'])} scores for a slate of that many")


def _cross_fitted(part: OwnPart, windows: Windows, vectors: Floats, folds: Ints) -> list[Floats]:
    """Return each window's scores, from a call that saw neither its choices nor its user's."""
    by_window: dict[int, Floats] = {}
    for fold in np.unique(folds):
        held = folds == fold
        train, test = _frame(windows.take(~held), labelled=True), _frame(windows.take(held), labelled=False)
        cases = _frame(windows.take(held), labelled=False).to_dict("records")
        items = windows.items.assign(vector=pd.Series(list(vectors.copy()), dtype=object))
        with part.running():
            fresh = copy.deepcopy(part.given)  # an object must not carry what it learned on to the next fold
            returned = fresh(train, test, items)
            if isinstance(returned, pd.Series):
                returned = in_row_order(returned, "backbone")
            if not isinstance(returned, Iterable):
                raise WrongShape(shown(returned))
            rows = list(returned.to_numpy() if isinstance(returned, pd.DataFrame) else returned)
            if len(rows) != len(cases):
                raise WrongShape(f"the scores of {len(rows):,} windows, where test has {len(cases):,}")
            by_window.update(zip(np.flatnonzero(held).tolist(), map(_scores, rows, cases), strict=True))  # type: ignore[arg-type]
    return [by_window[at] for at in range(len(windows))]


def _from_table(part: OwnPart, windows: Windows, notes: Notes) -> list[Floats]:
    cases: list[dict[str, Any]] = [
        {"id": int(number), "history": history}
        for number, history in zip(windows.ids, _histories(windows, windows.history != PADDING), strict=True)
    ]
    if windows.ranked:
        slates = _lists(windows.items["text"].to_numpy()[windows.slate], windows.offered)
        cases = [case | {"slate": slate} for case, slate in zip(cases, slates, strict=True)]
    return looked_up(part, cases, _scores, notes)


def backbone_scores(part: OwnPart, windows: Windows, vectors: Floats, folds: Ints, notes: Notes) -> Floats:
    """Return (n, c, 1) each candidate's score, or (n, 1) each window's if there are no slates.

    `vectors` (items, d) are the items' embeddings, and `folds` (n,) keep each user's windows together.
    """
    rows = _from_table(part, windows, notes) if part.is_table else _cross_fitted(part, windows, vectors, folds)
    if not windows.ranked:
        return np.array(rows)
    scores = np.zeros(windows.slate.shape)
    scores[windows.offered] = np.concatenate([row - row.mean() for row in rows])  # a slate's level ranks nothing
    return scores[..., None]
