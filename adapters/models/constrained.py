"""Holding a local model to a JSON Schema: at each step, tokens that could not lead to a valid reply are ruled out."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.extras import optional

_NO_SPARE_WHITESPACE = {"whitespace_flexible": False}


def load_vocabulary(tokeniser: Any, model_name: str) -> Any:
    """Return the tokeniser's tokens in the form that llguidance matches a schema against."""
    try:
        return optional("llguidance.hf", "local").from_tokenizer(tokeniser)
    except ValueError as error:
        raise InputError(f"{model_name} cannot be held to a schema ({error}). Choose a causal chat model.") from error


class HeldToSchemas:
    """A logits processor for one batch, with one schema for each row. The padded prompts are `prompt_width` tokens."""

    def __init__(self, vocabulary: Any, schemas: Sequence[str], prompt_width: int) -> None:
        matcher = optional("llguidance", "local").LLMatcher
        self._prompt_width = prompt_width
        self._matchers = []
        for schema in schemas:
            grammar = matcher.grammar_from_json_schema(json.loads(schema), overrides=_NO_SPARE_WHITESPACE)
            self._matchers.append(matcher(vocabulary, grammar, log_level=0))

    def __call__(self, ids: Any, scores: Any) -> Any:
        """Return `scores` (rows, vocabulary) with minus infinity for tokens that may not follow `ids` (rows, steps)."""
        allowed = np.zeros(scores.shape, dtype=bool)
        reply_has_begun = ids.shape[1] > self._prompt_width
        for row, matcher in enumerate(self._matchers):
            if reply_has_begun and not matcher.is_stopped():
                matcher.consume_token(int(ids[row, -1]))
            bits = np.unpackbits(np.frombuffer(matcher.compute_bitmask(), dtype=np.uint8), bitorder="little")
            allowed[row, : len(bits)] = bits[: scores.shape[1]]
        return scores.masked_fill(scores.new_tensor(allowed) == 0, -float("inf"))
