"""A user's file of questions, and the prompts that templates make of its rows."""

import ast
import json
import re
import string
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats
from ...core.cells import matches, to_label
from ...core.errors import InputError, unknown
from ...core.notes import Notes
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names
from ..tables.files import Tabular, read_whole
from .grading import right_answers
from .options import option_letter
from .scorers import Asked

#: {name} stands for a column, and {{name}} for itself in single braces. Other braces, as in JSON, are plain text.
_PLACEHOLDER = re.compile(r"\{\{([\w .-]+)\}\}|\{([^\W\d][\w .-]*)\}")
_LETTERS = string.ascii_uppercase


@dataclass(frozen=True, eq=False)
class QuestionFile:
    """Each question as a scorer sees it, with its id, and the files that they came from."""

    asked: list[Asked]
    ids: list[str]
    sources: tuple[Source, ...]


def read_questions(
    data: Tabular,
    *,
    text: str,
    reference: str | None,
    choices: Sequence[str],
    id_column: str | None,
    others: Sequence[str],
    encoding: str | None,
    notes: Notes,
) -> QuestionFile:
    """Read every column as text. `others` are further columns that must be there."""
    named = [name for name in (text, reference, *choices, id_column, *others) if name is not None]
    sheet = read_whole(data, named, encoding=encoding)
    notes.extend(sheet.notes)
    frame = sheet.frame
    id_column = id_column or next((str(name) for name in frame if matches([str(name)], "id")), None)
    ids = np.arange(1, len(frame) + 1).astype(str) if id_column is None else to_names(frame[id_column])
    if id_column is not None:
        refuse(frame[id_column], pd.Index(ids).duplicated(), "repeats an earlier id", "Give each question its own.")

    is_empty = to_labels(frame[text]) == ""
    kept = notes.drop_or_refuse(frame[text], is_empty, problem="is empty", remedy="Write it.", counted_as="no question")
    if reference is not None:
        column = frame[reference].iloc[kept]
        lacking = np.array([not own for own in right_answers(column)], dtype=bool)
        remedy = "Write an answer, or a list of them."
        kept = kept[
            notes.drop_or_refuse(column, lacking, problem="gives no answer", remedy=remedy, counted_as="no answer")
        ]
    notes.sum_up_dropped()
    if len(kept) == 0:
        raise InputError(f"{sheet.name} has no question to ask. Check --text.")
    frame = frame.iloc[kept]

    rows = [{str(name): _as_written(cell) for name, cell in row.items()} for row in frame.to_dict("records")]
    rights = [[] for _ in rows] if reference is None else right_answers(frame[reference])
    texts = [row[text] for row in rows]
    if choices:
        options = [_options([row[name] for name in choices]) for row in rows]
        refuse(
            frame[choices[0]],
            np.array([not 1 < len(own) <= 26 for own in options]),
            "does not give 2 to 26 options",
            'Write them as a JSON list, such as ["Rome", "Paris"], or as Rome|Paris.',
        )
        texts = [_with_options(question, own) for question, own in zip(texts, options, strict=True)]
        if reference is not None:
            rights = [[letter] for letter in _right_letters(frame[reference], options)]
    return QuestionFile(
        list(map(Asked, texts, rights, rows)), [str(ids[at]) for at in kept], tuple(sheet.notes.sources)
    )


def _as_written(cell: Any) -> str:
    """Return a cell as text. Unlike a label, "True" and "3.0" stay as they are."""
    return cell.strip() if isinstance(cell, str) else to_label(cell)


def _options(cells: Sequence[str]) -> list[str]:
    """Return the options in several cells, without empty ones at the end, or those in one cell that holds a list."""
    if len(cells) > 1:
        return list(cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)])
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(parsed := parse(cells[0]), list | tuple):
                return [str(each) for each in parsed]
    return [part.strip() for part in cells[0].split("|")]


def _with_options(question: str, options: Sequence[str]) -> str:
    lines = [f"({letter}) {option}" for letter, option in zip(_LETTERS, options, strict=False)]
    return "\n".join([question, *lines, 'End with "Answer:" and the letter of the right option.'])


def _right_letters(reference: "pd.Series[Any]", options: Sequence[Sequence[str]]) -> list[str]:
    """Return each right option's letter. The column holds texts or numbers, and any row may hold a letter."""
    labels = to_labels(reference).tolist()
    by_letter = [_place_of_letter(label, own) for label, own in zip(labels, options, strict=True)]
    by_text = [matches([to_label(each) for each in own], label) for own, label in zip(options, labels, strict=True)]
    is_letter = np.array([place >= 0 for place in by_letter])
    is_text = np.array([bool(found) for found in by_text])
    is_numeral = np.array([label.isdecimal() for label in labels])
    places = np.array(by_letter)
    text_places = np.array([found[0] if found else -1 for found in by_text])
    remedy = "Give every right answer as its option's letter."
    if is_letter.all():
        return [_LETTERS[place] for place in places]
    if is_text.all():
        places = text_places
    elif (is_letter | is_text).all():
        refuse(
            reference,
            is_letter & is_text & (places != text_places),
            "is one option's letter and another's text",
            remedy,
        )
        places = np.where(is_letter, places, text_places)
    elif (is_letter | is_numeral).all():
        places = np.where(is_letter, places, _places_of_numbers(reference, is_numeral, options))
    else:
        unfit = ~(is_letter | is_text | is_numeral)
        remedy = "Give every right answer as its option's letter, its text or its number."
        refuse(reference, unfit if unfit.any() else ~(is_letter | is_text), "is none of the options", remedy)
    return [_LETTERS[int(place)] for place in places]


def _place_of_letter(label: str, options: Sequence[str]) -> int:
    """Return the place of the option with this letter, or -1 if there is none."""
    letter = option_letter(label)
    return -1 if letter is None else _LETTERS[: len(options)].find(letter)


def _places_of_numbers(reference: "pd.Series[Any]", is_numeral: Bools, options: Sequence[Sequence[str]]) -> Floats:
    """Return the place (n,) of each option that is given by its number, and NaN for the others."""
    numbers = np.where(is_numeral, to_labels(reference), "nan").astype(np.float64)
    counts = np.array([len(own) for own in options])
    from_zero = bool((numbers == 0).any())
    if not from_zero and not (numbers >= counts).any():
        refuse(reference, is_numeral, "does not show whether options count from 0 or from 1", "Use their letters.")
    places = numbers if from_zero else numbers - 1
    refuse(reference, places >= counts, "is not the number of an option", "Correct it.")
    return places


def filled(template: str, question: Asked) -> str:
    """Return the template with each {column} replaced. {question} is the question with any options."""
    values: Mapping[str, str] = {**question.row, "question": question.text}

    def value(placeholder: re.Match[str]) -> str:
        if placeholder[1] is not None:
            return f"{{{placeholder[1]}}}"
        if matches(["question"], placeholder[2]):
            return question.text
        found = matches(list(values), placeholder[2])
        if not found:
            hint = f"To keep the braces, write {{{placeholder[0]}}}."
            raise InputError(f"{unknown('column for the template called', placeholder[2], values)} {hint}")
        return values.get(placeholder[2], list(values.values())[found[0]])

    return _PLACEHOLDER.sub(value, template)


def columns_in(template: str) -> list[str]:
    """Return the names that a template fills in."""
    return [name for _, name in _PLACEHOLDER.findall(template) if name]
