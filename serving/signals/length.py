"""How long a reply is, in tokens. A system that writes at length has often lost its way."""

from collections.abc import Mapping
from typing import Any

from .signal import Signal


def tokens_out(completion: Mapping[str, Any], layout: Mapping[str, Any]) -> float | None:
    """Return the number of tokens that were written, or None if the server does not count them."""
    return (completion.get("usage") or {}).get("completion_tokens") or None


SIGNAL = Signal("tokens_out", tokens_out)
