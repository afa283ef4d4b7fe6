"""A chat completion's text, ending and usage, as the OpenAI API and its imitators give them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .statuses import CUT_OFF, FAILED, OK, REFUSED

# What providers call each way for a reply to end.
FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_OUT_OF_TOKENS = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_FILTERED = re.compile(r"content_filter|refusal|safety|recitation", re.IGNORECASE)
#: The parts of a message that answer without any text.
_NOT_TEXT = ("tool_calls", "function_call", "audio")
#: xAI states its charge in ticks.
_TICKS_A_DOLLAR = 1e10
_MOST_TICKS = 1e15


def text_of(message: Any) -> str | None:
    """Return a message's text, or None if it has none. A list of parts is joined, without any reasoning."""
    content = message.get("content")
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else None


def tool_calls_of(message: Any) -> str:
    """Return a message's calls of tools as one line, whatever their ids, spacing and order of arguments, or "".

    >>> tool_calls_of({"tool_calls": [{"id": "7", "function": {"name": "add", "arguments": '{"b":2,"a":1}'}}]})
    'add({"a": 1, "b": 2})'
    """
    functions = [each.get("function") or {} for each in message.get("tool_calls") or ()]
    calls = []
    for function in filter(None, [*functions, message.get("function_call")]):
        arguments = function.get("arguments") or {}
        with suppress(TypeError, ValueError):
            arguments = json.loads(arguments)  # type: ignore[arg-type]
        calls.append(f"{function.get('name')}({json.dumps(arguments, sort_keys=True, ensure_ascii=False)})")
    return "; ".join(sorted(calls))


def without_thinking(text: str) -> str:
    """Return a reply without the reasoning before it. A reply that never stops reasoning gives nothing."""
    after = text.rpartition("</think>")[2]
    return "" if after.lstrip().startswith("<think>") else after.strip()


def prompt_of(messages: Sequence[Any]) -> str:
    """Return the text of a conversation's last user turn, which is what a router reads of it."""
    return next((text_of(turn) or "" for turn in reversed(messages) if turn.get("role") == "user"), "")


def status_of(choice: Any) -> str:
    """Return how a completion ended. Only the reasons for ending that are known to be good pass."""
    message = choice.get("message") or {}
    reason = str(choice.get("finish_reason") or "").strip().lower()
    if message.get("refusal") or _FILTERED.match(reason):
        return REFUSED
    if reason in _OUT_OF_TOKENS:
        return CUT_OFF
    if reason in (*FINISHED, "tool_calls", "function_call") and any(map(message.get, _NOT_TEXT)):
        return OK
    text = text_of(message)
    if reason not in FINISHED or text is None:
        return FAILED
    return OK if text.strip() else REFUSED


def tokens_of(usage: Any, status: str) -> dict[str, int]:
    """Return a reply's counts of tokens by their columns' names, or none. Zero for a prompt or a text is no count."""
    tokens_in = amount_at(usage, "prompt_tokens")
    tokens_out = amount_at(usage, "completion_tokens")
    reasoning = amount_at(usage, "completion_tokens_details", "reasoning_tokens")
    if reasoning > tokens_out:  # so the completion's count leaves it out
        tokens_out += reasoning
    tokens_out = max(tokens_out, amount_at(usage, "total_tokens") - tokens_in)  # some count it in the total only
    if not tokens_in or (not tokens_out and status in (OK, CUT_OFF)):
        return {}
    cached = amount_at(usage, "prompt_tokens_details", "cached_tokens") or amount_at(usage, "prompt_cache_hit_tokens")
    written = amount_at(usage, "prompt_tokens_details", "cache_write_tokens") or amount_at(
        usage, "cache_creation_input_tokens"
    )
    if cached + written > tokens_in:  # so the prompt's count leaves them out, and the total may hold them
        beyond = amount_at(usage, "total_tokens") - tokens_in - cached - written
        tokens_out = beyond if beyond > 0 else tokens_out
        tokens_in += cached + written
    return {
        "tokens_in": round(tokens_in),
        "tokens_out": round(tokens_out),
        "tokens_cached": round(cached),
        "tokens_written": round(written),
    }


def amount_at(source: Any, *path: str, most: float = 10**9) -> float:
    """Return the positive number at this path in a response, or zero if there is none below `most`."""
    for name in path:
        source = source.get(name) if isinstance(source, dict) else None
    is_number = isinstance(source, int | float) and not isinstance(source, bool)
    return source if is_number and 0 < source < most else 0


def stated_charge(usage: Any) -> float | None:
    """Return the dollars that a reply's `usage` says were charged. Gateways write zero for "unknown"."""
    charge = amount_at(usage, "cost")
    if isinstance(usage, dict) and usage.get("is_byok"):  # OpenRouter's cost is then only its own fee
        upstream = amount_at(usage, "cost_details", "upstream_inference_cost")
        return charge + upstream if upstream else None
    return charge or amount_at(usage, "cost_in_usd_ticks", most=_MOST_TICKS) / _TICKS_A_DOLLAR or None
