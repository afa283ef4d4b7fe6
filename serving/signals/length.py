"""How long a reply is, in tokens. A system that writes at length has often lost its way."""

from collections.abc import Mapping
from typing import Any

from ...core.completions import amount_at, tokens_of
from ...core.statuses import OK
from .signal import Signal


def tokens_out(completion: Mapping[str, Any], layout: Mapping[str, Any]) -> float | None:
    """Return the number of tokens that were written, with any reasoning, or None if the server does not count them."""
    usage = completion.get("usage")
    return tokens_of(usage, OK).get("tokens_out") or amount_at(usage, "completion_tokens") or None


SIGNAL = Signal("tokens_out", tokens_out)
