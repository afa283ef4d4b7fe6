"""OpenTelemetry's GenAI spans, as OTLP JSON, Tempo or Jaeger export them.

A call is a span that holds its messages: whole, as the conventions now ask, or numbered, as OpenLLMetry writes them.
The spans around it often repeat its counts of tokens, so only the innermost is taken.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...core.errors import InputError
from ..tables.json_table import table_of_records
from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table
from .chats import MESSAGES, RESPONSE, parsed

_INPUT = "gen_ai.input.messages"
_CHATS = ("chat", "generate_content", "text_completion")


class _Span(NamedTuple):
    trace: str
    name: str
    parent: str
    seconds: float
    attributes: dict[str, Any]


def _value(typed: Mapping[str, Any]) -> Any:
    """Return what OTLP's typed value holds."""
    kind = next(iter(typed), "")
    value: Any = typed.get(kind)
    if kind == "arrayValue":
        return [_value(each) for each in value.get("values", ())]
    if kind == "kvlistValue":
        return _attributes(value.get("values", ()))
    return int(value) if kind == "intValue" else value


def _attributes(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value", {})) for pair in pairs}


def _spans(export: Mapping[str, Any]) -> Iterator[_Span]:
    for resource in export.get("resourceSpans") or export.get("batches") or ():
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            for span in scope.get("spans", ()):
                seconds = (int(span.get("endTimeUnixNano", 0)) - int(span.get("startTimeUnixNano", 0))) / 1e9
                attributes = _attributes(span.get("attributes", ()))
                yield _Span(span["traceId"], span["spanId"], span.get("parentSpanId", ""), seconds, attributes)
    for span in (span for trace in export.get("data") or () for span in trace["spans"]):
        parent = next((each["spanID"] for each in span.get("references") or ()), "")
        tags = {tag["key"]: tag["value"] for tag in span.get("tags", ())}
        yield _Span(span["traceID"], span["spanID"], parent, span.get("duration", 0) / 1e6, tags)


def _numbered(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Return the objects that were flattened into names such as PREFIX.0.role."""
    objects: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        number, _, part = name.removeprefix(f"{prefix}.").partition(".")
        if name.startswith(f"{prefix}.") and number.isdecimal():
            objects.setdefault(int(number), {})[part] = value
    return [objects[number] for number in sorted(objects)]


def _tool_call(call: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": call.get("name"), "arguments": as_text(call.get("arguments") or {})}
    return {"id": call.get("id"), "type": "function", "function": function}


def _numbered_turn(turn: Mapping[str, Any]) -> dict[str, Any]:
    content = turn.get("content")
    parts = parsed(content)
    has_parts = isinstance(parts, list) and parts and all(isinstance(each, dict) and "type" in each for each in parts)
    return {
        "role": turn.get("role", "assistant"),
        "content": parts if has_parts and turn.get("role") != "tool" else content,
        "tool_calls": list(map(_tool_call, _numbered(turn, "tool_calls"))) or None,
        "tool_call_id": turn.get("tool_call_id"),
    }


def _turns(message: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the turns that a message of typed parts stands for. Each result of a tool is one of its own."""
    by_type: dict[str, list[Any]] = {"text": [], "tool_call": [], "tool_call_response": [], "reasoning": []}
    for part in message["parts"]:
        if part["type"] not in by_type:  # such as a picture, which cannot be sent again from a trace
            yield {}
        by_type.get(part["type"], []).append(part)
    for part in by_type["tool_call_response"]:
        yield {
            "role": "tool",
            "tool_call_id": part.get("id"),
            "content": as_text(part.get("response", part.get("result"))),
        }
    if by_type["text"] or not by_type["tool_call_response"]:
        text = "\n".join(part["content"] for part in by_type["text"])
        calls = list(map(_tool_call, by_type["tool_call"]))
        yield {"role": message["role"], "content": text or (None if calls else ""), "tool_calls": calls or None}


def _request(attributes: Mapping[str, Any]) -> dict[str, Any]:
    messages = list(map(_numbered_turn, _numbered(attributes, "gen_ai.prompt")))
    if _INPUT in attributes:
        instructions = parsed(attributes.get("gen_ai.system_instructions")) or []
        parts = instructions if isinstance(instructions, list) else [{"type": "text", "content": as_text(instructions)}]
        system = [{"role": "system", "parts": parts}] if parts else []
        messages = [turn for message in (*system, *parsed(attributes[_INPUT])) for turn in _turns(message)]
    functions = parsed(attributes.get("gen_ai.tool.definitions")) or _numbered(attributes, "llm.request.functions")
    tools = []
    for each in functions:
        own = each.get("function", each)
        function = {name: own[name] for name in ("name", "description") if own.get(name)}
        parameters = {"parameters": parsed(own["parameters"])} if own.get("parameters") else {}
        tools.append({"type": "function", "function": function | parameters})
    return {MESSAGES: messages, "tools": tools}


def _completion(attributes: Mapping[str, Any]) -> dict[str, Any] | None:
    def first(*names: str) -> Any:
        return next((attributes[f"gen_ai.{name}"] for name in names if f"gen_ai.{name}" in attributes), None)

    outputs = parsed(first("output.messages")) or _numbered(attributes, "gen_ai.completion")
    if not outputs:
        return None
    message = next(_turns(outputs[0])) if "parts" in outputs[0] else _numbered_turn(outputs[0])
    reasons = parsed(first("response.finish_reasons"))
    reason = outputs[0].get("finish_reason") or (reasons[0] if isinstance(reasons, list) and reasons else "stop")
    usage = {
        "prompt_tokens": first("usage.input_tokens", "usage.prompt_tokens"),
        "completion_tokens": first("usage.output_tokens", "usage.completion_tokens"),
        "prompt_tokens_details": {
            "cached_tokens": first("usage.cache_read.input_tokens", "usage.cache_read_input_tokens")
        },
    }
    choice = {"message": message, "finish_reason": "tool_calls" if reason == "tool_call" else reason}
    return {"model": first("response.model", "request.model"), "choices": [choice], "usage": usage}


def _calls(spans: list[_Span]) -> list[_Span]:
    """Return the spans that hold a chat's messages, and have no such span inside them."""
    parents = {(span.trace, span.name): span.parent for span in spans}
    calls = {
        (span.trace, span.name): span
        for span in spans
        if (_INPUT in span.attributes or "gen_ai.prompt.0.role" in span.attributes)
        and span.attributes.get("gen_ai.operation.name", "chat") in _CHATS
    }
    outer = set()
    for trace, name in calls:
        while (name := parents.get((trace, name), "")) and (trace, name) not in outer:
            outer.add((trace, name))
    return [span for key, span in calls.items() if key not in outer]


def _row(span: _Span) -> dict[str, Any]:
    return {
        "id": f"{span.trace}-{span.name}",
        MESSAGES: as_text(_request(span.attributes)),
        RESPONSE: as_text(_completion(span.attributes)),
        "seconds": span.seconds,
        "group": span.attributes.get("gen_ai.conversation.id") or span.trace,
    }


def _recognises(file: InputFile) -> bool:
    first = file.json_values[0][1] if file.json_values else None
    if not isinstance(first, dict):
        return False
    traces = first.get("data")
    is_jaegers = isinstance(traces, list) and bool(traces) and isinstance(traces[0], dict) and "spans" in traces[0]
    return is_jaegers or "resourceSpans" in first or "batches" in first


def _read(file: InputFile) -> Table:
    try:
        rows = list(map(_row, _calls([span for _, export in file.json_values for span in _spans(export)])))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{file.name} has a span that is not as OpenTelemetry's conventions have it ({type(error).__name__}: "
            f"{error}). If a limit on the length of attributes cut it, raise that, and export the traces again."
        ) from None
    if not rows:
        raise InputError(
            f"No span in {file.name} holds a chat's messages. Make the instrumentation record them, as with "
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export the traces again."
        )
    return table_of_records(enumerate(rows, 1), file.name, unit="call")


FORMAT = Format(recognises=_recognises, read=_read)
