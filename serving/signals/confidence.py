"""How sure a system is of its answer: the sum of the answer's log probabilities."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from ...core.completions import text_of, without_thinking
from .signal import Signal

#: JSON has no infinity, so the log probability of an impossible reply is stored as this.
_LEAST_LOG_PROBABILITY = -1e9


def log_probability(completion: Mapping[str, Any], layout: Mapping[str, Any]) -> float | None:
    """Return the sum of the answer's log probabilities, or None if the server gives none."""
    try:
        choice = completion["choices"][0]
        tokens = _answer_tokens(choice["logprobs"]["content"], choice["message"])
        total = sum(float(token["logprob"]) for token in tokens)
    except (LookupError, TypeError, ValueError):
        return None
    return None if math.isnan(total) or not tokens else max(total, _LEAST_LOG_PROBABILITY)


def _answer_tokens(tokens: list[Any], message: Any) -> list[Any]:
    """Return the tokens that come after any thinking, or none if the answer cannot be found among them."""
    text = text_of(message) or ""
    if not (message.get("reasoning") or message.get("reasoning_content") or "</think>" in text):
        return tokens
    pieces = [bytes(token.get("bytes") or token["token"].encode()) for token in tokens]
    answer = without_thinking(text).encode()
    start = b"".join(pieces).rfind(answer)
    if not answer or start < 0:
        return []
    return [token for token, end in zip(tokens, accumulate(map(len, pieces)), strict=True) if end > start]


SIGNAL = Signal("confidence", log_probability)
