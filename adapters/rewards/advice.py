"""When columns are not named: which could be meant, and the command to run. Nothing here is used unasked."""

import shlex
from collections.abc import Sequence

import pandas as pd

from ...core.errors import InputError, listing
from ...core.values import to_labels, try_numbers
from ..tables.files import FILE_COLUMN, Sheet, Tabular, read_each
from ..tables.hints import hinted
from .columns import RewardColumns

_FEW = 20


def _two(names: Sequence[str], columns: RewardColumns) -> list[str]:
    """The base and the costly as they were given, or else the likeliest."""
    base = [*hinted("base", names), *(name for name in names if not hinted("costly", [name])), *names][0]
    rest = [name for name in names if name != base]
    return ["--base", columns.base or base, "--costly", columns.costly or [*hinted("costly", rest), *rest][0]]


def _kinds(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The columns of numbers that are not ids or counters, and the others."""
    numbers = []
    for name in map(str, frame):
        values, unreadable = try_numbers(frame[name])
        counter = len(values) > _FEW / 2 and bool((values[1:] == values[:-1] + 1).all())
        numbers += [name] * (not (unreadable.any() or counter or hinted("id", [name])))
    return numbers, [str(name) for name in frame if name not in numbers and name != FILE_COLUMN]


def _options(sheets: Sequence[Sheet], columns: RewardColumns) -> list[str]:
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    numbers, texts = _kinds(frame)
    id = [*filter(None, [columns.id]), *hinted("id", texts), *hinted("query", texts), "COL"][0]
    reference = [*filter(None, [columns.reference]), *hinted("reference", texts)][:1]
    answers = [name for name in texts if name not in (*reference, id)] if reference else []
    scored = ["--reference", *reference] if answers and (columns.reference or not numbers) else []
    likely = [*hinted("answer", answers), *answers] if scored else [*hinted("score", numbers), *numbers[::-1]]
    score = ["--score", [*filter(None, [columns.score]), *likely, "COL"][0], *scored]
    if id in frame and frame[id].duplicated().any():
        labels = {name: list(dict.fromkeys(to_labels(frame[name]))) for name in (*texts, *numbers) if name != score[1]}
        twofold = [name for name in labels if len(labels[name]) == 2 and not frame.duplicated([id, name]).any()]
        for name in [*filter(None, [columns.system]), *hinted("system", texts), *twofold * (len(sheets) == 1)]:
            if 1 < len(labels.get(name, ())) <= _FEW:
                return ["--id", id, "--system", name, *score, *_two(labels[name], columns)]
        if len(sheets) > 1:
            return ["--id", id, *score, *_two([sheet.sources[0].name for sheet in sheets], columns)]
    if len(numbers) > 1 and not scored:
        return _two(hinted("score", numbers) if len(hinted("score", numbers)) > 1 else numbers, columns)
    if len(answers) > 1:
        return [*_two(answers, columns), "--reference", *reference]
    return ["--delta", *numbers] if hinted("utility", numbers) else ["--base", "COL", "--costly", "COL"]


def reward_advice(data: Tabular, columns: RewardColumns, command: str) -> InputError:
    sheets = read_each(data, [], None)
    numbers, texts = _kinds(sheets[0].frame)
    paths = [sheet.sources[0].name.replace("standard input", "-") for sheet in sheets]
    files = [part for path in paths for part in ("--pilot", path)][1:] if command.endswith("--pilot") else paths
    found = "".join(
        f" Columns of {kind}: {listing(names, 30)}." for kind, names in (("numbers", numbers), ("text", texts)) if names
    )
    return InputError(
        f"No reward is named for each of the two systems.{found} Check which is the base, and run something like:\n"
        f"  {command} {shlex.join([*files, *_options(sheets, columns)])}"
    )
