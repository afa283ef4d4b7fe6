"""LiteLLM's logs: the standard payloads that its callbacks write, and the rows of its proxy's spend logs."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from ...core.errors import InputError
from ..tables.json_table import table_of_records
from ..tables.json_text import Numbered, as_text
from ..tables.table import Format, InputFile, Table
from .chats import MESSAGES, OPTIONS, RESPONSE, parsed

_CHATS = ("completion", "acompletion", "", None)
#: LiteLLM writes these in place of text that it does not keep.
_NOT_KEPT = ("redacted-by-litellm", "litellm_truncated")
_DESCRIBING = ("model", "model_group", "user", "end_user", "team_id", "request_tags")


def _records(file: InputFile) -> Iterator[Numbered]:
    for line, value in file.json_values:
        listed = value.get("data") if isinstance(value, dict) else value
        yield from enumerate(listed, 1) if isinstance(listed, list) else [(line, value)]


def _recognises(file: InputFile) -> bool:
    _, first = next(_records(file), (0, None))
    return isinstance(first, dict) and "call_type" in first and not first.keys().isdisjoint(("response_cost", "spend"))


def _object(value: Any) -> dict[str, Any]:
    return own if isinstance(own := parsed(value), dict) else {}


def _kept(value: Any) -> str:
    """Return the value as text, or nothing if some of it was not kept."""
    text = as_text(value)
    return "" if any(mark in text for mark in _NOT_KEPT) else text


def _seconds(record: dict[str, Any]) -> float | None:
    with suppress(KeyError, TypeError, ValueError):
        ends = record["startTime"], record["endTime"]
        start, end = (datetime.fromisoformat(each).timestamp() if isinstance(each, str) else each for each in ends)
        return float(end - start)
    return None


def _row(record: dict[str, Any]) -> dict[str, Any]:
    sent = _object(record.get("proxy_server_request"))
    request = _object(record.get("model_parameters")) | (_object(sent.get("body")) or sent)
    messages = parsed(record.get(MESSAGES)) or request.get(MESSAGES)
    name = record.get("id") or record.get("request_id")
    return {
        "id": name,
        MESSAGES: _kept({MESSAGES: messages} | {part: request.get(part) for part in (*OPTIONS, "system")})
        if messages
        else "",
        RESPONSE: _kept(record.get(RESPONSE)),
        "cost": record.get("response_cost", record.get("spend")),
        "seconds": None if record.get("cache_hit") in (True, "True") else _seconds(record),
        "group": record.get("session_id") or record.get("trace_id") or name,
        **{part: record[part] for part in _DESCRIBING if part in record},
    }


def _read(file: InputFile) -> Table:
    records = list(_records(file))
    chats = [(at, each) for at, each in records if isinstance(each, dict) and each.get("call_type") in _CHATS]
    if len(chats) < len(records):
        file.warnings.append(
            f"{len(records) - len(chats):,} calls in {file.name} are no chat completions, and are left out."
        )
    rows = [(number, _row(record)) for number, record in chats]
    if not any(row[MESSAGES] for _, row in rows):
        raise InputError(
            f"{file.name} is a log of LiteLLM's without the requests' messages. Set store_prompts_in_spend_logs, leave "
            "turn_off_message_logging off, and log some more."
        )
    return table_of_records(rows, file.name)


FORMAT = Format(recognises=_recognises, read=_read)
