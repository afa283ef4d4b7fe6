"""When columns are not named: which could be meant, and the command to run. Nothing here is used unasked."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.values import to_labels, try_numbers
from ..tables.content import STDIN, STDIN_NAME
from ..tables.files import FILE_COLUMN, Sheet
from ..tables.hints import hinted
from .columns import RewardColumns, given

#: Stands in a suggested command for a column that cannot be guessed.
_UNKNOWN = "COL"
_MOST_SYSTEMS = 20
#: In no more rows than this, numbers that rise by one may be chance.
_SHORT_TABLE = 10
_MOST_COLUMNS_SHOWN = 30


def reward_advice(sheets: Sequence[Sheet], columns: RewardColumns, command: str) -> InputError:
    """Return an error that lists the columns and suggests a `command`. The `sheets` hold every column."""
    numbers, texts = _numbers_and_texts(sheets[0].frame)
    found = ""
    if numbers:
        found += f" Columns of numbers: {listing(numbers, _MOST_COLUMNS_SHOWN)}."
    if texts:
        found += f" Columns of text: {listing(texts, _MOST_COLUMNS_SHOWN)}."
    encoding = ["--encoding", columns.encoding] if columns.encoding else []
    arguments = shlex.join([*_file_arguments(sheets, command), *encoding, *_options(sheets, columns)])
    return InputError(
        f"No reward is named for each of the two systems.{found} Check which is the base, and run something like:\n"
        f"  {command} {arguments}"
    )


def _file_arguments(sheets: Sequence[Sheet], command: str) -> list[str]:
    """Return the files as they are typed after `command`. If that ends in a flag, each further file repeats it."""
    first, *further = [STDIN if sheet.name == STDIN_NAME else sheet.name for sheet in sheets]
    last_word = command.split()[-1]
    if last_word.startswith("--"):
        further = [part for path in further for part in (last_word, path)]
    return [first, *further]


def _numbers_and_texts(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the names of the columns of numbers that are not ids or counters, and those of the others."""
    numbers = []
    texts = []
    for name in map(str, frame):
        values, is_text = try_numbers(frame[name])
        counts_rows = len(values) > _SHORT_TABLE and np.array_equal(values[1:], values[:-1] + 1)
        if not (is_text.any() or counts_rows or hinted("id", [name])):
            numbers.append(name)
        elif name != FILE_COLUMN:
            texts.append(name)
    return numbers, texts


def _first(*choices: Sequence[str]) -> str:
    """Return the first name in the first list that has any."""
    for names in choices:
        if names:
            return names[0]
    return _UNKNOWN


def _options(sheets: Sequence[Sheet], columns: RewardColumns) -> list[str]:
    """Return the likeliest options, keeping those that were given."""
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    numbers, texts = _numbers_and_texts(frame)
    id_column = _first(given(columns.id), hinted("id", texts), hinted("query", texts))
    references = [*given(columns.reference), *hinted("reference", texts)]
    reference = _first(references)
    answers = [name for name in texts if name not in (reference, id_column)] if references else []
    scores_answers = bool(answers) and (bool(columns.reference) or not numbers)

    if id_column in frame and frame[id_column].duplicated().any():
        if scores_answers:
            score = _first(given(columns.score), hinted("answer", answers), answers)
            scoring = ["--score", score, "--reference", reference]
        else:
            score = _first(given(columns.score), hinted("score", numbers), numbers[::-1])
            scoring = ["--score", score]
        labels = {name: list(dict.fromkeys(to_labels(frame[name]))) for name in (*texts, *numbers) if name != score}
        candidates = [*given(columns.system), *hinted("system", texts)]
        if len(sheets) == 1:  # any column of two labels that tells an id's rows apart
            candidates += [n for n in labels if len(labels[n]) == 2 and not frame.duplicated([id_column, n]).any()]
        for system in candidates:
            if 1 < len(labels.get(system, ())) <= _MOST_SYSTEMS:
                return ["--id", id_column, "--system", system, *scoring, *_base_and_costly(labels[system], columns)]
        if len(sheets) > 1:
            return ["--id", id_column, *scoring, *_base_and_costly([sheet.name for sheet in sheets], columns)]

    if len(numbers) > 1 and not scores_answers:
        scores = hinted("score", numbers)
        return _base_and_costly(scores if len(scores) > 1 else numbers, columns)
    if len(answers) > 1:
        return [*_base_and_costly(answers, columns), "--reference", reference]
    if hinted("utility", numbers):
        return ["--delta", *numbers]
    return ["--base", _UNKNOWN, "--costly", _UNKNOWN]


def _base_and_costly(names: Sequence[str], columns: RewardColumns) -> list[str]:
    """Return --base and --costly as they were given, or else with the likeliest of `names`."""
    not_costly = [name for name in names if not hinted("costly", [name])]
    base = _first(hinted("base", names), not_costly, names)
    rest = [name for name in names if name != base]
    costly = _first(hinted("costly", rest), rest)
    return ["--base", columns.base or base, "--costly", columns.costly or costly]
