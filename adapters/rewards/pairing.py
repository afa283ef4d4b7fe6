"""Setting each example's two rewards side by side: from a wide table, a long one, or two runs' files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Labels
from ...core.cells import matches, to_label
from ...core.errors import InputError, listing, unknown
from ...core.rewards import LEAST_ROWS, too_small
from ...core.values import refuse, to_labels, to_names
from ..tables.files import FILE_COLUMN, Sheet, Tabular, read_each, stack
from ..tables.tools import LM_EVAL
from .advice import reward_advice
from .columns import RewardColumns
from .examples import Examples, Sieve, right_answers

#: lm-eval's columns that must agree between two runs, with what a difference means.
_SAME = {"doc_hash": "The runs are of different documents", "filter": "The runs were scored through different filters"}
_DEFAULTS = ("id", "score", "system", FILE_COLUMN, *_SAME)


@dataclass(frozen=True, eq=False)
class Paired:
    """One row of `frame` per example. `rewards` is (2, n), the base and then the costly, or (1, n), their difference.

    `columns` has the defaults filled in.
    """

    frame: pd.DataFrame
    rewards: Floats
    columns: RewardColumns
    sheet: Sheet
    dropped: dict[str, int]
    notes: tuple[str, ...]


def _called(labels: Labels, name: str, tool: str) -> Bools:
    """The rows of one system. An lm-eval run, MODEL@TIME, also answers to its model or to a part of its time."""
    known = list(dict.fromkeys(labels))
    found = [known[at] for at in matches(known, to_label(name))]
    if not found and tool == LM_EVAL:
        runs = {label: label.rpartition("@") for label in known}
        found = [label for label, (model, _, _) in runs.items() if name in (model, model.rpartition("/")[2])]
        found = found or [label for label, (_, _, time) in runs.items() if name in time]
    if not found:
        raise unknown("system", name, known)
    return np.isin(labels, found)


def _sides(
    data: Tabular, sheets: Sequence[Sheet], columns: RewardColumns, command: str, notes: list[str]
) -> list[pd.DataFrame]:
    """The rows of the base system, and of the costly one."""
    whole, system = stack(sheets), columns.system
    if system is None:
        apart = "system" not in whole.frame or (len(sheets) == 2 and whole.frame["system"].nunique() == 1)
        system = FILE_COLUMN if apart else "system"
    labels = to_names(whole.frame[system])
    files = np.array([str(Path(each.sources[0].name)) for each in sheets], dtype=object)
    files = files.repeat([len(each.frame) for each in sheets])
    if system == FILE_COLUMN and len(set(labels)) == 1:
        raise reward_advice(data, columns, command)
    if columns.base is not None and columns.costly is not None:
        names = (columns.base, columns.costly)
        chosen = [
            own if (own := files == str(Path(name))).any() else _called(labels, name, whole.tool) for name in names
        ]
    elif len(sheets) == len(set(labels)) == 2 and len(set(labels[files == files[0]])) == 1:
        chosen = [files == files[0], files != files[0]]
        notes.append(f"The first file ({labels[0]}) is taken as the base, and the second ({labels[-1]}) as costly.")
    elif whole.tool and (examples := whole.frame[columns.id].nunique()) < LEAST_ROWS:
        raise too_small(int(examples))
    else:
        raise reward_advice(data, columns, command)
    if (chosen[0] & chosen[1]).any():
        raise InputError(f"--base and --costly name the same rows. Choose two of {listing(dict.fromkeys(labels))}.")
    if rest := int(np.sum(~chosen[0] & ~chosen[1])):
        notes.append(f"{rest:,} rows are of other systems, and take no part.")
    cuts = np.cumsum([len(each.frame) for each in sheets])[:-1]
    parts = (
        [each.frame[own] for each, own in zip(sheets, np.split(side, cuts), strict=True) if own.any()]
        for side in chosen
    )
    return [pd.concat(frames, join="inner") for frames in parts]


def _joined(base: Examples, costly: Examples, columns: RewardColumns, sieve: Sieve, tool: str) -> Examples:
    """What is known before the call comes from the base run, and the cost from the costly one."""
    id = str(columns.id)
    ids = [pd.Index(to_labels(side.frame[id])) for side in (base, costly)]
    if all(map(len, ids)) and not ids[0].isin(ids[1]).any():
        raise InputError(
            f"The two runs share no id: one has {listing(ids[0], 3)}, and the other {listing(ids[1], 3)}. Check "
            "--id, and that both spell ids alike, leading zeros included."
        )
    base, costly = (
        sieve.without(side, id, ~own.isin(other), f"is not in the {name} run", "Run it there.", "no partner")
        for side, own, other, name in ((base, ids[0], ids[1], "costly"), (costly, ids[1], ids[0], "base"))
    )
    costly = costly.take(pd.Index(to_labels(costly.frame[id])).get_indexer(pd.Index(to_labels(base.frame[id]))))
    if (reference := columns.reference) is not None:
        one, other = (map(set, right_answers(side.frame[reference])) for side in (base, costly))
        unlike = np.array([a != b for a, b in zip(one, other, strict=True)], dtype=bool)
        refuse(costly.frame[reference], unlike, "differs from the base run's", "Check that --id names the question.")
    frame, same = base.frame.copy(), (_SAME if tool == LM_EVAL else {}) | {columns.group: "An example has one group"}
    for name in [each for each in dict.fromkeys([*columns.about, *same]) if each is not None and each in costly.frame]:
        if name == columns.cost_col or name not in frame:
            frame[name] = costly.frame[name].to_numpy()
            if name in columns.cheap:
                sieve.notes.append(f"Only the costly run has {name!r}. Check that it is known before the call.")
        elif (differs := to_labels(frame[name]) != to_labels(costly.frame[name])).any():
            if name in same:
                refuse(costly.frame[name], differs, "differs from the base run's", f"{same[name]}: check them.")
            sieve.notes.append(f"{name!r} differs between the runs in {differs.sum():,} rows. The base run's is used.")
    return Examples(frame, np.concatenate([base.rewards, costly.rewards]))


def _settled(columns: RewardColumns, sheets: Sequence[Sheet]) -> RewardColumns:
    """With the columns called id and score filled in, where the layout needs them."""

    def everywhere(name: str | None) -> bool:
        return all(name in sheet.frame for sheet in sheets)

    if columns.base is not None and columns.base == columns.costly:
        if len(sheets) != 2:
            raise InputError(f"--base and --costly both name {columns.base!r}. Name one column for each.")
        columns = replace(columns, base=None, costly=None, score=columns.base)
    wide = columns.delta or any(name in sheet.frame for sheet in sheets for name in columns.rewards)
    if columns.score is None and (columns.system or (not wide and everywhere("score"))):
        columns = replace(columns, score="score")
    joins = columns.score or columns.repeat or not all(map(everywhere, columns.rewards))
    if columns.id is not None or not everywhere("id"):
        return columns
    unexplained = columns.group is None and "id" not in columns.about  # then repeats must be refused
    repeats = unexplained and any(sheet.frame["id"].duplicated().any() for sheet in sheets)
    return replace(columns, id="id") if joins or repeats else columns


def _split(sheets: Sequence[Sheet], columns: RewardColumns) -> list[list[Sheet]] | None:
    """The files of each run, if no file has both rewards and each has one."""
    sides = [[sheet for sheet in sheets if name in sheet.frame] for name in columns.rewards]
    return (
        sides
        if len(sides) == 2 and all(sides) and len({*sides[0], *sides[1]}) == sum(map(len, sides)) == len(sheets)
        else None
    )


def pair(data: Tabular, columns: RewardColumns, command: str) -> Paired:
    sheets = read_each(data, [], list(dict.fromkeys([*columns.names, *_DEFAULTS])), encoding=columns.encoding)
    columns, whole = _settled(columns, sheets), stack(sheets)
    split = _split(sheets, columns)
    runs = whole.tool or columns.base in [sheet.sources[0].name for sheet in sheets]
    if not columns.rewards or (runs and not columns.score and columns.rewards[0] not in sheets[0].frame):
        if whole.tool and (examples := whole.frame["id"].nunique()) < LEAST_ROWS:
            raise too_small(int(examples))
        raise reward_advice(data, columns, command)
    joined = bool(columns.score or split)
    for sheet in sheets:
        sheet.need(*columns.rewards * (not split), *columns.about * (not joined))
        sheet.need(*filter(None, [columns.id, columns.system, columns.reference, columns.repeat]))
    if columns.id is None and (joined or columns.repeat):
        if columns.base is None and len(sheets) == 1 and not columns.repeat:
            raise reward_advice(data, columns, command)
        raise InputError(
            f"Name the column that says which rows are one example, with --id. It is one of {listing(whole.others)}."
        )
    sieve = Sieve(columns)
    if joined:
        frames = [stack(side).frame for side in split] if split else _sides(data, sheets, columns, command, sieve.notes)
        lacking = [name for name in columns.about if not any(name in frame for frame in frames)]
        for sheet in sheets:
            sheet.need(*lacking)
        base, costly = (sieve.examples(frame, [name]) for frame, name in zip(frames, columns.rewards * 2, strict=False))
        found = _joined(base, costly, columns, sieve, whole.tool)
    else:
        found = sieve.examples(whole.frame, columns.rewards)
    if sieve.dropped:
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in sieve.dropped.items())
        sieve.notes.append(f"Rows dropped on request: {reasons}. If they failed for a reason, the rest are biased.")
    unused = (
        *whole.others,
        *(name for name in ("id", "score", "system") if name in whole.frame and name not in columns.names),
    )
    return Paired(
        found.frame,
        found.rewards,
        columns,
        replace(whole, others=unused),
        dict(sieve.dropped),
        tuple(dict.fromkeys(sieve.notes)),
    )
