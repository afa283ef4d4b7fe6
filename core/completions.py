"""The text of a chat completion, as the OpenAI API and its imitators give it."""

from typing import Any


def text_of(message: Any) -> str | None:
    """Return a message's text, or None if it has none. A list of parts is joined, without any reasoning."""
    content = message.get("content")
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else None


def without_thinking(text: str) -> str:
    """Return a reply without the reasoning before it. A reply that never stops reasoning gives nothing."""
    after = text.rpartition("</think>")[2]
    return "" if after.lstrip().startswith("<think>") else after.strip()
