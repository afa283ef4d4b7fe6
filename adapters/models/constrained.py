"""Holding a local model to a JSON Schema: at each step, tokens that could not lead to a valid reply are ruled out."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.extras import optional


def vocabulary(tokeniser: Any, name: str) -> Any:
    try:
        return optional("llguidance.hf", "local").from_tokenizer(tokeniser)
    except ValueError as error:
        raise InputError(f"{name} cannot be held to a schema ({error}). Choose a causal chat model.") from error


class HeldToSchemas:
    """A logits processor for one batch, with one schema for each row. The prompts are `start` tokens wide."""

    def __init__(self, tokens: Any, schemas: Sequence[str], start: int) -> None:
        matcher, compact = optional("llguidance", "local").LLMatcher, {"whitespace_flexible": False}
        grammars = [matcher.grammar_from_json_schema(json.loads(each), overrides=compact) for each in schemas]
        self._matchers, self._start = [matcher(tokens, each, log_level=0) for each in grammars], start

    def __call__(self, ids: Any, scores: Any) -> Any:
        allowed = np.zeros(scores.shape, dtype=bool)
        for row, matcher in enumerate(self._matchers):
            if ids.shape[1] > self._start and not matcher.is_stopped():
                matcher.consume_token(int(ids[row, -1]))
            bits = np.unpackbits(np.frombuffer(matcher.compute_bitmask(), dtype=np.uint8), bitorder="little")
            allowed[row, : len(bits)] = bits[: scores.shape[1]]
        return scores.masked_fill(scores.new_tensor(allowed) == 0, -float("inf"))
