"""A chat completion as the chunks of a stream, and back."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Json = dict[str, Any]


def chunks_of(completion: Mapping[str, Any], *, with_usage: bool) -> Iterator[Json]:
    """Yield a whole reply as a stream would give it."""
    head = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    for at, choice in enumerate(completion["choices"]):
        delta = {"role": "assistant", **(choice.get("message") or {})}
        if delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": place} for place, call in enumerate(delta["tool_calls"])]
        part = {"index": at, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        yield head | {"choices": [part]}
        yield head | {"choices": [{"index": at, "delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}]}
    if with_usage and completion.get("usage"):
        yield head | {"choices": [], "usage": completion["usage"]}


def completion_of(chunks: Iterable[Mapping[str, Any]]) -> Json:
    """Return the reply that a stream gave, with only its first choice."""
    whole: Json = {}
    texts: dict[str, list[str]] = {"content": [], "refusal": []}
    tools: dict[Any, dict[str, str]] = {}
    reason = None
    for chunk in chunks:
        whole |= {key: value for key, value in chunk.items() if value}
        for choice in (each for each in chunk.get("choices") or () if not each.get("index")):
            delta = choice.get("delta") or {}
            reason = choice.get("finish_reason") or reason
            for key, parts in texts.items():
                if isinstance(delta.get(key), str):
                    parts.append(delta[key])
            for call in delta.get("tool_calls") or ():
                function = tools.setdefault(call.get("index"), {"name": "", "arguments": ""})
                for key in function:
                    function[key] += (call.get("function") or {}).get(key) or ""
    message: Json = {key: "".join(parts) if parts else None for key, parts in texts.items()}
    message["tool_calls"] = [{"type": "function", "function": function} for function in tools.values()]
    return whole | {"choices": [{"message": message, "finish_reason": reason}]}


def has_begun(chunk: Mapping[str, Any]) -> bool:
    """Return whether a chunk holds some of the reply. Servers send others first, and may still fail after those."""
    return any(
        choice.get("finish_reason") or any(part for key, part in (choice.get("delta") or {}).items() if key != "role")
        for choice in chunk.get("choices") or ()
    )
