"""When columns are not named: which could be meant, and the command to run. Nothing here is used unasked."""

import re
import shlex
from collections.abc import Mapping, Sequence

import pandas as pd

from ..core.errors import InputError, listing
from ..core.readers import BASELINES
from ..core.values import matches, to_labels, try_numbers
from .files import FILE_COLUMN, Sheet, Tabular, read_each
from .reward_columns import RewardColumns

#: Words in the names of the columns that usually play each part.
_HINTS = {
    "id": r"(^|[ _.])(q?id|idx|index)$|^topic$|^unnamed: ",
    "score": r"^map$|score|reward|correct|match|^(acc|em|f1)([_,]|$)",
    "base": r"base|small|cheap|weak|without|before|closed|(^|[ _])no([ _-]|rag|retr)|^(0|false)$",
    "costly": r"costly|large|big|strong|with(?!out)|after|rag|retriev|oracle",
    "answer": r"answer|pred|response|output",
    "reference": r"reference|gold|label",
    "system": r"system|model|condition|variant|^arm$|^run$",
    "reader": r"reader|model|system",
    "query": r"query|question|(^|[ _.])q?id$",
    "document": r"doc|passage",
    "condition": r"condition|doc|passage",
    "utility": r"utility|gain|delta",
}
_FEW = 20


def _hinted(part: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if re.search(_HINTS[part], name, re.IGNORECASE)]


def _two(names: Sequence[str], columns: RewardColumns) -> list[str]:
    """The base and the costly as they were given, or else the likeliest."""
    base = [*_hinted("base", names), *(name for name in names if not _hinted("costly", [name])), *names][0]
    rest = [name for name in names if name != base]
    return ["--base", columns.base or base, "--costly", columns.costly or [*_hinted("costly", rest), *rest][0]]


def _kinds(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The columns of numbers that are not ids or counters, and the others."""
    numbers = []
    for name in map(str, frame):
        values, unreadable = try_numbers(frame[name])
        counter = len(values) > _FEW / 2 and bool((values[1:] == values[:-1] + 1).all())
        numbers += [name] * (not (unreadable.any() or counter or _hinted("id", [name])))
    return numbers, [str(name) for name in frame if name not in numbers and name != FILE_COLUMN]


def _options(sheets: Sequence[Sheet], columns: RewardColumns) -> list[str]:
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    numbers, texts = _kinds(frame)
    id = [*filter(None, [columns.id]), *_hinted("id", texts), *_hinted("query", texts), "COL"][0]
    reference = [*filter(None, [columns.reference]), *_hinted("reference", texts)][:1]
    answers = [name for name in texts if name not in (*reference, id)] if reference else []
    scored = ["--reference", *reference] if answers and (columns.reference or not numbers) else []
    likely = [*_hinted("answer", answers), *answers] if scored else [*_hinted("score", numbers), *numbers[::-1]]
    score = ["--score", [*filter(None, [columns.score]), *likely, "COL"][0], *scored]
    if id in frame and frame[id].duplicated().any():
        labels = {name: list(dict.fromkeys(to_labels(frame[name]))) for name in (*texts, *numbers) if name != score[1]}
        twofold = [name for name in labels if len(labels[name]) == 2 and not frame.duplicated([id, name]).any()]
        for name in [*filter(None, [columns.system]), *_hinted("system", texts), *twofold * (len(sheets) == 1)]:
            if 1 < len(labels.get(name, ())) <= _FEW:
                return ["--id", id, "--system", name, *score, *_two(labels[name], columns)]
        if len(sheets) > 1:
            return ["--id", id, *score, *_two([sheet.sources[0].name for sheet in sheets], columns)]
    if len(numbers) > 1 and not scored:
        return _two(_hinted("score", numbers) if len(_hinted("score", numbers)) > 1 else numbers, columns)
    if len(answers) > 1:
        return [*_two(answers, columns), "--reference", *reference]
    return ["--delta", *numbers] if _hinted("utility", numbers) else ["--base", "COL", "--costly", "COL"]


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


def reader_advice(data: Tabular, parts: Sequence[str], named: Mapping[str, str], operator: str | None) -> str:
    """The options that would name the `parts` of a table of readers."""
    header, options = [name for name in map(str, read_each(data, [], None)[0].frame) if name != FILE_COLUMN], []
    if operator is None and not _hinted("utility", header) and _hinted("score", header):
        parts = [{"document": "condition", "utility": "score"}.get(part, part) for part in parts]
        options += ["--operator", "|".join(BASELINES)]
    for part in parts:
        if not matches(header, named.get(part, part)):
            options += [f"--{part}", shlex.quote([*_hinted(part, header), "COL"][0])]
    return f" Check these, and add them to the command: {' '.join(options)}" if options else ""
