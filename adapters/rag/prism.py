"""PRISM (arXiv 2601.11273): the ordered documents that each generator prefers for a query.

The row layout is unverified. It is inferred from the publisher's inference code and from usual DPO exports.
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...core.cells import normalised
from ...core.store import digest
from ..datasets.reading import Ineligible, Reading, sift
from ..tables.json_rows import Row, find_files, read_rows

_GENERATOR = re.compile(r"[:\N{FULLWIDTH COLON}][ \t]*`([^`\n]+)`")
_QUERY = re.compile(r"^<Query>:[ \t]*(.+)", re.MULTILINE)
_MARK = re.compile(r"^[ \t]*\[(\d+)\][ \t]*", re.MULTILINE)


class Choice(NamedTuple):
    """The query and the documents are digests of their normalised text."""

    reader: str
    query: str
    chosen: tuple[str, ...]
    pool: tuple[str, ...]
    stratum: str


def _turns(row: Row, *names: str) -> dict[str, str]:
    """Text by role, from a list of chat turns, a single turn, or plain text."""
    value = row.get(object, *names, default=[])
    turns = [Row(each, row.place) for each in (value if isinstance(value, list) else [value])]
    if isinstance(value, str):
        return {"": value}
    return {normalised(each.get(str, "role", "from", default="")): each.get(str, "content", "value") for each in turns}


def _key(text: str) -> str:
    return digest(normalised(text))[:16]


def _choice(row: Row) -> Choice:
    turns = _turns(row, "messages", "conversations", "prompt")
    system = turns.get("system") or row.get(str, "system", default="")
    user = turns.get("user") or turns.get("human") or turns.get("")
    user = user or "\n".join(row.get(str, name, default="") for name in ("instruction", "input"))
    output = "\n".join(_turns(row, "chosen").values()) or turns.get("assistant") or turns.get("gpt") or ""
    generator, query = _GENERATOR.search(system), _QUERY.search(user)
    if generator is None or query is None:
        raise Ineligible("no generator in a system prompt, or no <Query> line")
    if generator[1] == "default":
        raise Ineligible("the default generator")
    parts = _MARK.split(user.rpartition("<Documents>:")[2])[1:]
    if parts:  # the instructions that follow the last document differ by language
        parts[-1] = parts[-1].partition("\n\n")[0]
    pool = {mark: _key(text) for mark, text in zip(parts[::2], parts[1::2], strict=True)}
    marks = _MARK.findall(output.rpartition("</think>")[2])
    if not marks or not set(marks) <= set(pool):
        raise Ineligible("no chosen list, or one that names a document not offered")
    chosen, offered = (tuple(dict.fromkeys(pool[mark] for mark in each)) for each in (marks, pool))
    return Choice(generator[1].strip(), _key(query[1]), chosen, offered, row.get(str, "source", default=""))


def read_prism(path: Path) -> Reading[Choice]:
    """The first list of each generator and query is kept, which passes over its translation."""
    rows, sources = read_rows(find_files(path))
    choices, dropped = sift(rows, _choice)
    first = {(each.reader, each.query): each for each in reversed(choices)}
    generators = Counter(query for _, query in first)
    kept = tuple(each for each in reversed(first.values()) if generators[each.query] > 1)
    dropped["repeats a generator and query"] = len(choices) - len(first)
    dropped["no other generator has its query"] = len(first) - len(kept)
    notes = (
        "The PRISM row layout is unverified. If few rows qualify, write the lists as a plain table of reader, "
        "query, document and rank.",
    )
    eligible = len({each.query for each in kept})
    return Reading(kept, len(rows), eligible, {reason: n for reason, n in dropped.items() if n}, sources, notes)


def chosen_lists(choices: tuple[Choice, ...]) -> pd.DataFrame:
    """The plain table that `list_stability` reads."""
    rows, strata = [], {each.query: each.stratum for each in reversed(choices)}
    for each in choices:
        ranks = {document: rank for rank, document in enumerate(each.chosen, 1)}
        rows += [(each.reader, each.query, document, ranks.get(document), strata[each.query]) for document in each.pool]
    frame = pd.DataFrame(rows, columns=["reader", "query", "document", "rank", "stratum"])
    return frame if any(strata.values()) else frame.drop(columns="stratum")
