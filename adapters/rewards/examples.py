"""From rows to examples: each with finite rewards, and each once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Labels
from ...core.errors import InputError, listing
from ...core.values import place_of, refuse, to_labels, to_names, to_numbers, try_numbers
from ..scoring import METRICS, references
from .columns import BOTH, RewardColumns

REWARD = "Rewards are numbers, or True and False."
_DROP = "pass --drop to leave such rows out"
_LARGEST, _LAST_ROWS = 1e100, 8
_MARKED_NUMBER = re.compile(r"-[\d./]+|\d*[./]\d+")


@dataclass(frozen=True, eq=False)
class Examples:
    """The `frame` of n rows, and their `rewards` (k, n)."""

    frame: pd.DataFrame
    rewards: Floats

    def take(self, rows: Any) -> "Examples":
        return Examples(self.frame.iloc[rows], self.rewards[:, rows])


class Sieve:
    """Refuses a faulty row with its place. If `columns.drop` asks for it, drops and counts the row instead."""

    def __init__(self, columns: RewardColumns) -> None:
        self._columns, self.dropped, self.notes = columns, Counter[str](), list[str]()

    def without(self, examples: Examples, column: str, bad: Bools, problem: str, remedy: str, reason: str) -> Examples:
        if not self._columns.drop:
            refuse(examples.frame[column], bad, problem, f"{remedy} Or {_DROP}.")
        self.dropped += Counter({reason: int(bad.sum())})
        return examples.take(np.flatnonzero(~bad))

    def _scored(self, frame: pd.DataFrame, name: str) -> Floats:
        """An answer such as None or N/A is text like any other."""
        if self._columns.reference is None:
            values, unreadable = try_numbers(frame[name])
            refuse(frame[name], unreadable, "is not a number", f"{REWARD} To score answers, pass --reference COL.")
            refuse(frame[name], np.isfinite(values) & (np.abs(values) > _LARGEST), "is too large", "Rescale it.")
            return values
        metric, answers = METRICS[self._columns.metric or "match"], to_labels(frame[name])
        if empty := int(np.sum(answers == "")):
            self.notes.append(
                f"{empty:,} answers in {name!r} are empty, and score 0. Remove any that are failed calls."
            )
        rights = right_answers(frame[self._columns.reference])
        if sum(bool(_MARKED_NUMBER.fullmatch(own[0])) for own in rights) > len(rights) / 20:
            self.notes.append(
                "Scoring deletes punctuation, so -5 matches 5 and 1.5 matches 15. Score numbers yourself."
            )
        return np.array(
            [max(metric(answer, right) for right in own) for answer, own in zip(answers, rights, strict=True)]
        )

    def _rewarded(self, frame: pd.DataFrame, names: Sequence[str]) -> Examples:
        if (reference := self._columns.reference) is not None:
            lacking = np.array([not own for own in right_answers(frame[reference])], dtype=bool)
            unscored = Examples(frame, np.empty((0, len(frame))))
            frame = self.without(
                unscored, reference, lacking, "gives no answer", "Write an answer, or a list of them.", "no reference"
            ).frame
        found = Examples(frame, np.array([self._scored(frame, name) for name in names]))
        if len(names) == 2 and len(frame) and np.isnan(found.rewards).any(axis=0).all():
            counts = (~np.isnan(found.rewards)).sum(axis=1)
            raise InputError(
                f"No row has both rewards: {names[0]!r} has {counts[0]:,} and {names[1]!r} has {counts[1]:,}. A log "
                f"of only the system that ran cannot be audited. {BOTH}"
            )
        for at, name in enumerate(names):
            found = self.without(found, name, np.isnan(found.rewards[at]), "is missing", BOTH, "an empty reward")
            infinite = np.isinf(found.rewards[at])
            found = self.without(found, name, infinite, "is infinite", "Make it finite.", "an infinite reward")
        for at in range(max(len(found.frame) - _LAST_ROWS, _LAST_ROWS), len(found.frame)):
            if _sums_up(found.rewards[:, at], found.rewards[:, :at]):
                place = place_of(found.frame.index, at)
                self.notes.append(f"{place} looks like a totals row. If it is one, remove it.")
        return found

    def _unique(self, found: Examples, id: str) -> Examples:
        """Of exact copies one is kept. Rows that disagree all go, since there is no telling which is right."""
        repeat = self._columns.repeat
        keys = pd.DataFrame({at: to_names(found.frame[name]) for at, name in enumerate(filter(None, [id, repeat]))})
        if not (later := keys.duplicated().to_numpy()).any():
            return found
        remedy = "If these are samples of one example, number them in a column and pass it as --repeat."
        remedy += f" If they only belong together, pass {listing([id])} as --group instead."
        if self._columns.drop:
            whole = pd.concat([found.frame.reset_index(drop=True).astype(str), keys], axis="columns")
            later = whole.duplicated().to_numpy().copy()
            later[~later] = keys[~later].duplicated(keep=False).to_numpy()
            if np.sum(~later) < keys.drop_duplicates().shape[0] / 2:
                raise InputError(f"Most values of {id!r} name several different rows, so it is not an id. {remedy}")
        problem = "repeats an earlier id" + f" with the same {repeat!r}" * bool(repeat)
        return self.without(found, id, later, problem, remedy if not repeat else "Remove it.", "a repeated id")

    def _averaged(self, found: Examples, id: str) -> Examples:
        codes, cost = pd.factorize(to_labels(found.frame[id]))[0], self._columns.cost_col
        first, sizes = np.unique(codes, return_index=True)[1], np.bincount(codes)
        for name in [each for each in self._columns.about if each in found.frame and each != cost]:
            labels = to_labels(found.frame[name])
            remedy = "What is known before the call is the same for all samples: leave it out, or check --id."
            refuse(found.frame[name], labels != labels[first][codes], "differs from the example's first sample", remedy)
        frame = found.frame.iloc[first]
        if cost in found.frame:
            frame = frame.assign(**{str(cost): np.bincount(codes, to_numbers(found.frame[cost])) / sizes})
        self.notes.append(f"{len(codes):,} samples were averaged into {len(first):,} examples.")
        return Examples(frame, np.array([np.bincount(codes, each) / sizes for each in found.rewards]))

    def examples(self, frame: pd.DataFrame, names: Sequence[str]) -> Examples:
        """`names` are the columns of rewards."""
        found, id = self._rewarded(frame, names), self._columns.id
        if id is None or not len(found.frame):
            return found
        found = self._unique(found, id)
        return self._averaged(found, id) if self._columns.repeat and len(found.frame) else found


def _sums_up(row: Floats, above: Floats) -> bool:
    """Whether rewards (k,) that occur nowhere `above` (k, n) are the sums or the means of those."""
    unseen = not (above == row[:, None]).any(axis=1).all()
    return unseen and any(np.allclose(row, each, 1e-4, 0) for each in (above.sum(axis=1), above.mean(axis=1)))


def right_answers(column: "pd.Series[Any]") -> list[list[str]]:
    cells: Labels = to_labels(column.map(lambda cell: repr(cell.tolist()) if isinstance(cell, np.ndarray) else cell))
    return [[each for each in references(cell) if each.strip()] for cell in cells]
