"""A table's conversations, each with its tools, and any reply that was logged for it."""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.cells import to_number
from ...core.statuses import FAILED
from ..models.hosted import reply_in
from ..models.model import Reply
from ..tables.json_table import json_records, table_of_records
from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table

MESSAGES = "messages"
#: The parts of a request that are sent with its messages. How to decode is each system's own setting.
OPTIONS = ("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format", "stop")
RESPONSE = "response"
_WHOLE = (MESSAGES, *OPTIONS, RESPONSE)


class Chat(NamedTuple):
    """A `request` with its messages and options, and the `logged` reply to it, which names its model."""

    request: dict[str, Any]
    logged: Reply | None

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.request[MESSAGES])


def parsed(cell: Any) -> Any:
    """Return the lists and objects that a cell holds, as they are or as JSON or Python wrote them, or else the cell."""
    if not isinstance(cell, str):
        return json.loads(json.dumps(cell, default=lambda each: each.tolist() if hasattr(each, "tolist") else None))
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(parse(cell)))
    return cell


def chat_in(row: Mapping[str, Any], column: str) -> Chat | None:
    """Return the conversation in this column, as a list of turns or a whole request, or None if it holds none."""
    cell = parsed(row[column])
    prefix = "".join(column.rpartition(".")[:2])
    beside = {name: parsed(row.get(prefix + name)) for name in (*OPTIONS, "system")}
    request = beside | (cell if isinstance(cell, dict) else {MESSAGES: cell})
    turns = request.get(MESSAGES)
    if not (isinstance(turns, list) and turns and all(map(_is_turn, turns))):
        return None
    turns = [{name: part for name, part in turn.items() if part is not None or name == "content"} for turn in turns]
    if _is_given(request["system"]):  # Anthropic's requests have it beside the messages
        turns.insert(0, {"role": "system", "content": request["system"]})
    options = {name: own for name in OPTIONS if isinstance(own := request[name], bool) or _is_given(own)}
    return Chat({MESSAGES: turns, **options}, _logged(row))


def _is_given(option: Any) -> bool:
    return isinstance(option, str | list | dict) and len(option) > 0


def _is_turn(turn: Any) -> bool:
    if not (isinstance(turn, dict) and isinstance(turn.get("role"), str)):
        return False
    content = turn.get("content")
    if isinstance(content, list):
        return all(isinstance(part, dict) and isinstance(part.get("text", ""), str | None) for part in content)
    return isinstance(content, str) or (content is None and turn["role"] == "assistant")


def _logged(row: Mapping[str, Any]) -> Reply | None:
    """Return the reply in a row's chat completion, with any `model`, `cost` and `seconds` that stand beside it."""
    try:
        reply = reply_in(parsed(row.get(RESPONSE)))
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    cost, seconds = (to_number(str(row.get(name))) or 0.0 for name in ("cost", "seconds"))
    model = row.get("model")
    reply = replace(reply, model=reply.model or (model if isinstance(model, str) else ""))
    reply = replace(reply, charge=cost if cost > 0 else reply.charge, seconds=seconds if seconds > 0 else 0.0)
    return reply if reply.status != FAILED and reply.model else None


def _with_parts_whole(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the record with the parts of a request as text, so that their keys do not become columns."""
    return {
        key: as_text(value) if key in _WHOLE else _with_parts_whole(value) if isinstance(value, dict) else value
        for key, value in record.items()
    }


def _has_messages(record: Any) -> bool:
    return isinstance(record, dict) and (MESSAGES in record or any(map(_has_messages, record.values())))


def _recognises(file: InputFile) -> bool:
    first = file.json_values[0][1] if file.json_values else None
    return _has_messages(first[0] if isinstance(first, list) and first else first)


def _read(file: InputFile) -> Table:
    is_one_request = len(file.json_values) == 1 and isinstance(file.json_values[0][1], dict)
    unit, records = ("line", file.json_values) if is_one_request else json_records(file)
    return table_of_records(((number, _with_parts_whole(record)) for number, record in records), file.name, unit=unit)


FORMAT = Format(recognises=_recognises, read=_read)
