"""PRISM (arXiv 2601.11273): the ordered documents that each generator prefers for a query.

The row layout is unverified. It is inferred from the publisher's inference code and from usual DPO exports: chat turns
with the generator in backticks in the system prompt, a `<Query>:` line, documents as `[n] text`, and a `chosen` or
assistant turn of `[n]` lines. Documents are matched by their normalised text.
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...core.cells import normalised
from ...core.notes import Notes
from ...core.store import digest
from ..datasets.reading import Ineligible, Reading, sift
from ..tables.json_rows import Row, find_files, read_rows

#: A name in backticks after a colon, which is full-width in the Chinese rows.
_GENERATOR = re.compile(r"[:\N{FULLWIDTH COLON}][ \t]*`([^`\n]+)`")
_QUERY = re.compile(r"^<Query>:[ \t]*(.+)", re.MULTILINE)
#: A document's number at the start of a line, such as [3].
_MARK = re.compile(r"^[ \t]*\[(\d+)\][ \t]*", re.MULTILINE)
_UNVERIFIED = (
    "The PRISM row layout is unverified. If few rows qualify, write the lists as a plain table of reader, "
    "query, document and rank."
)


class ChosenList(NamedTuple):
    """The documents that a reader chose from a pool, in order. The query and documents are digests of their text."""

    reader: str
    query: str
    chosen: tuple[str, ...]
    pool: tuple[str, ...]
    stratum: str


class _Conversation(NamedTuple):
    system: str
    user: str
    output: str


def _turns(row: Row, *names: str) -> dict[str, str]:
    """Return text by role, from a list of chat turns or a single turn. Plain text gets the role ""."""
    value = row.get(object, *names, default=[])
    if isinstance(value, str):
        return {"": value}
    by_role = {}
    for fields in value if isinstance(value, list) else [value]:
        turn = Row(fields, row.place)
        role = normalised(turn.get(str, "role", "from", default=""))
        by_role[role] = turn.get(str, "content", "value")
    return by_role


def _conversation(row: Row) -> _Conversation:
    """Return the three texts of a row, under whichever names its export gives them."""
    turns = _turns(row, "messages", "conversations", "prompt")
    system = turns.get("system") or row.get(str, "system", default="")
    user = turns.get("user") or turns.get("human") or turns.get("")
    if not user:
        user = row.get(str, "instruction", default="") + "\n" + row.get(str, "input", default="")
    output = "\n".join(_turns(row, "chosen").values())
    if not output:
        output = turns.get("assistant") or turns.get("gpt", "")
    return _Conversation(system, user, output)


def _text_key(text: str) -> str:
    return digest(normalised(text))[:16]


def _offered(prompt: str) -> dict[str, str]:
    """Return the key of each document in the user's prompt, by its number."""
    parts = _MARK.split(prompt.rpartition("<Documents>:")[2])
    numbers = parts[1::2]
    texts = parts[2::2]
    if texts:  # the instructions that follow the last document differ by language
        texts[-1] = texts[-1].partition("\n\n")[0]
    return {number: _text_key(text) for number, text in zip(numbers, texts, strict=True)}


def _choice(row: Row) -> ChosenList:
    conversation = _conversation(row)
    generator = _GENERATOR.search(conversation.system)
    query = _QUERY.search(conversation.user)
    if generator is None or query is None:
        raise Ineligible("no generator in a system prompt, or no <Query> line")
    if generator[1] == "default":
        raise Ineligible("the default generator")
    offered = _offered(conversation.user)
    chosen_numbers = _MARK.findall(conversation.output.rpartition("</think>")[2])
    if not chosen_numbers or not set(chosen_numbers) <= set(offered):
        raise Ineligible("no chosen list, or one that names a document not offered")
    return ChosenList(
        reader=generator[1].strip(),
        query=_text_key(query[1]),
        chosen=tuple(dict.fromkeys(offered[number] for number in chosen_numbers)),
        pool=tuple(dict.fromkeys(offered.values())),
        stratum=row.get(str, "source", default=""),
    )


def _first_lists(choices: tuple[ChosenList, ...]) -> list[ChosenList]:
    """Return the first list of each generator and query, ordered by where that pair last appears."""
    first = {(choice.reader, choice.query): choice for choice in reversed(choices)}
    return list(reversed(first.values()))


def read_prism(path: Path) -> Reading[ChosenList]:
    """Read the lists of the queries that two or more generators share.

    Only the first list of each generator and query is kept, which passes over its translation.
    """
    rows, sources = read_rows(find_files(path))
    choices, dropped = sift(rows, _choice)
    first = _first_lists(choices)
    generators = Counter(choice.query for choice in first)
    kept = tuple(choice for choice in first if generators[choice.query] > 1)
    dropped["repeats a generator and query"] = len(choices) - len(first)
    dropped["no other generator has its query"] = len(first) - len(kept)
    return Reading(
        items=kept,
        rows=len(rows),
        eligible=len({choice.query for choice in kept}),
        dropped={reason: count for reason, count in dropped.items() if count},
        notes=Notes([_UNVERIFIED], sources=list(sources)),
    )


def chosen_lists(choices: tuple[ChosenList, ...]) -> pd.DataFrame:
    """Return the plain table that `list_stability` reads. A document that was offered but not chosen has no rank."""
    strata: dict[str, str] = {}
    rows = []
    for choice in choices:
        stratum = strata.setdefault(choice.query, choice.stratum)
        ranks = {document: rank for rank, document in enumerate(choice.chosen, 1)}
        rows += [(choice.reader, choice.query, document, ranks.get(document), stratum) for document in choice.pool]
    frame = pd.DataFrame(rows, columns=["reader", "query", "document", "rank", "stratum"])
    return frame if any(strata.values()) else frame.drop(columns="stratum")
