"""Whether a reply's short answer agrees with those of the systems that were called before it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.answers import SHORT_ANSWERS, answer_key, final_answer
from ...core.arrays import Floats
from ...core.completions import text_of, tool_calls_of, without_thinking
from .signal import Signal


def short_answer(completion: Mapping[str, Any], layout: Mapping[str, Any]) -> str | None:
    """Return the tools that the reply calls, or else its answer, found as it was for the router's own table."""
    message = completion["choices"][0]["message"]
    text = text_of(message)
    find = SHORT_ANSWERS.get(layout.get("answer", ""), final_answer)
    return tool_calls_of(message) or (None if text is None else find(without_thinking(text)))


def codes(answers: Sequence[Any]) -> Floats:
    """Return (m,) numbers that are equal exactly where the answers agree, with NaN for no answer."""
    keys = ["" if answer is None else answer_key(str(answer)) for answer in answers]
    return np.array([keys.index(key) if key else np.nan for key in keys], dtype=np.float64)


def agreements(answers: Floats, knots: Floats) -> Floats:
    """Return (n, m) whether the last of m replies agrees with each earlier one, and whether it has an answer at all."""
    return np.asarray(answers == answers[:, -1:], dtype=np.float64)


SIGNAL = Signal("answer", short_answer, codes, agreements)
