"""A user's file of questions, and the prompts that templates make of its rows."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.cells import matches, to_label
from ...core.completions import prompt_of, text_of, tool_calls_of
from ...core.errors import InputError, unknown
from ...core.notes import Notes
from ...core.option_letters import option_letter
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names
from ..chats import litellm, traces
from ..chats.chats import FORMAT as REQUESTS
from ..chats.chats import MESSAGES, Chat, chat_in, parsed
from ..tables.files import Tabular, open_tables, stack
from .grading import right_answers
from .scorers import Asked

#: {name} stands for a column, and {{name}} for itself in single braces. Other braces, as in JSON, are plain text.
_PLACEHOLDER = re.compile(r"\{\{([\w .-]+)\}\}|\{([^\W\d][\w .-]*)\}")
_LETTERS = string.ascii_uppercase
#: The column that holds a conversation's last user turn.
PROMPT = "prompt"
_CHAT_FORMATS = (traces.FORMAT, litellm.FORMAT, REQUESTS)
#: A column of questions holds conversations if one of this many first rows does.
_GLIMPSE = 20


@dataclass(frozen=True, eq=False)
class QuestionFile:
    """Each question as a scorer sees it, with its id, and the files that they came from.

    `text` names the column that a router reads. Where the questions are `chats`, that is their last user turn.
    """

    asked: list[Asked]
    ids: list[str]
    sources: tuple[Source, ...]
    text: str
    chats: list[Chat] | None = None


def read_questions(
    data: Tabular,
    *,
    text: str | None,
    messages: str | None = None,
    reference: str | None,
    choices: Sequence[str],
    id_column: str | None,
    others: Sequence[str],
    encoding: str | None,
    notes: Notes,
) -> QuestionFile:
    """Read every column as text. `others` are further columns that must be there."""
    named = [name for name in (text, messages, reference, *choices, id_column, *others) if name is not None]
    tables = list(open_tables(data, named or [MESSAGES], encoding=encoding, json_formats=_CHAT_FORMATS))
    if text is None and messages is None:
        messages = next((name for name in (MESSAGES, f"body.{MESSAGES}") if matches(tables[0].header, name)), None)
        if messages is None:
            raise InputError(
                "Name the column that holds the question, with --text, or a conversation, with --messages."
            )
        named.append(messages)
    sheet = stack([table.select(named, None) for table in tables])
    notes.extend(sheet.notes)
    frame = sheet.frame
    id_column = id_column or next((str(name) for name in frame if matches([str(name)], "id")), None)
    ids = np.arange(1, len(frame) + 1).astype(str) if id_column is None else to_names(frame[id_column])
    if id_column is not None:
        refuse(frame[id_column], pd.Index(ids).duplicated(), "repeats an earlier id", "Give each question its own.")

    column = str(messages or text)
    cells = [{str(name): cell for name, cell in row.items()} for row in frame.to_dict("records")]
    holds_chats = messages is not None or any(chat_in(row, column) for row in cells[:_GLIMPSE])
    chats = [chat_in(row, column) for row in cells] if holds_chats else None
    if chats is None:
        is_empty = to_labels(frame[column]) == ""
        kept = notes.drop_or_refuse(
            frame[column], is_empty, problem="is empty", remedy="Write it.", counted_as="no question"
        )
    else:
        kept = _with_requests(frame[column], chats, notes)
    if reference is not None:
        given = frame[reference].iloc[kept]
        lacking = np.array([not own for own in right_answers(given)], dtype=bool)
        remedy = "Write an answer, or a list of them."
        kept = kept[
            notes.drop_or_refuse(given, lacking, problem="gives no answer", remedy=remedy, counted_as="no answer")
        ]
    notes.sum_up_dropped()
    if len(kept) == 0:
        raise InputError(f"{sheet.name} has no question to ask. Check --text.")
    frame = frame.iloc[kept]

    rows = [{name: _as_written(cell) for name, cell in cells[at].items()} for at in kept]
    rights = [[] for _ in rows] if reference is None else right_answers(frame[reference])
    names, sources = [str(ids[at]) for at in kept], tuple(sheet.notes.sources)
    if chats is not None:
        if choices:
            raise InputError("A conversation is sent as it is, so --choices cannot be added to it. Leave them out.")
        own = [chat for at in kept if (chat := chats[at])]
        rows = [row | {PROMPT: prompt_of(chat.messages)} for row, chat in zip(rows, own, strict=True)]
        rows = [row | {"group": name} if row.get("group") == "" else row for row, name in zip(rows, names, strict=True)]
        return QuestionFile(list(map(Asked, map(_transcript, own), rights, rows)), names, sources, PROMPT, own)
    texts = [row[column] for row in rows]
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
    return QuestionFile(list(map(Asked, texts, rights, rows)), names, sources, column)


def _with_requests(column: "pd.Series[Any]", chats: Sequence[Chat | None], notes: Notes) -> Ints:
    """Return the positions of the conversations that can be sent."""
    is_answered = np.array([chat is not None and chat.messages[-1]["role"] == "assistant" for chat in chats])
    problem = "ends with the assistant's turn, which would show a model the answer"
    kept = notes.drop_or_refuse(column, is_answered, problem=problem, remedy="Remove it.", counted_as="an answer")
    whole = notes.drop_or_refuse(
        column,
        np.array([chat is None for chat in chats]),
        problem="is no whole conversation",
        remedy='Write a JSON list of turns, such as [{"role": "user", "content": "Hello"}].',
        counted_as="no conversation",
    )
    return np.intersect1d(kept, whole)


def _transcript(chat: Chat) -> str:
    """Return the conversation as a judge reads it."""
    return "\n\n".join(f"{turn['role']}: {tool_calls_of(turn) or text_of(turn) or ''}" for turn in chat.messages)


def _as_written(cell: Any) -> str:
    """Return a cell as text. Unlike a label, "True" and "3.0" stay as they are."""
    return cell.strip() if isinstance(cell, str) else to_label(cell)


def _options(cells: Sequence[str]) -> list[str]:
    """Return the options in several cells, without empty ones at the end, or those in one cell that holds a list."""
    if len(cells) > 1:
        return list(cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)])
    if isinstance(listed := parsed(cells[0]), list):
        return [str(each) for each in listed]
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
