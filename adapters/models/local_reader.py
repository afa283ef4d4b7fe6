"""Hugging Face readers in this process: causal, sequence-to-sequence and extractive."""

import json
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.extras import optional
from ...core.statuses import CUT_OFF, OK, TOO_LONG
from ...core.store import digest
from .local import LocalModel
from .model import Model, Reply, Request

_NO_SPARE_WHITESPACE = {"whitespace_flexible": False}
#: The longest span that an extractive reader may answer with, in tokens.
_LONGEST_SPAN = 30
_NO_LIMIT = 10**9
#: A tokeniser given two texts numbers them, and the context is the second.
_CONTEXT = 1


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


class _Kind(Enum):
    """A kind of reader. The value is the class of transformers that loads it."""

    CAUSAL = "AutoModelForCausalLM"
    SEQUENCE_TO_SEQUENCE = "AutoModelForSeq2SeqLM"
    EXTRACTIVE = "AutoModelForQuestionAnswering"


class _Written(NamedTuple):
    """A reply so far, and whether it has come to an end token or a stop string."""

    text: str
    ended: bool


class _LogProbabilities:
    """Keeps the log-probability of each token that is written, and leaves the scores as they are."""

    def __init__(self) -> None:
        self._of_written: list[Any] = []
        self._of_next: Any = None

    def __call__(self, ids: Any, scores: Any) -> Any:
        if self._of_next is not None:
            self._of_written.append(self._of_next.gather(1, ids[:, -1:]))
        self._of_next = scores.float().log_softmax(dim=-1)
        return scores

    def of_row(self, row: int, output: Any) -> list[float]:
        """Return the figures for one prompt's tokens, given the whole `output` (prompts, tokens)."""
        return [float(each[row]) for each in self._of_written] + [float(self._of_next[row, output[row, -1]])]


def _kind_of(config: Any) -> _Kind:
    if any(name.endswith("ForQuestionAnswering") for name in config.architectures or ()):
        return _Kind.EXTRACTIVE
    return _Kind.SEQUENCE_TO_SEQUENCE if config.is_encoder_decoder else _Kind.CAUSAL


def _end_tokens(network: Any, tokeniser: Any) -> set[int]:
    """Return the tokens that end a reply. A model's config names none, one or a list."""
    configured = network.generation_config.eos_token_id
    if not isinstance(configured, list):
        configured = [configured]
    return {token for token in (*configured, tokeniser.eos_token_id) if token is not None}


class LocalReader(LocalModel):
    """Answers prompts. The model's own config says which of the three kinds it is."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.max_reply_tokens = model.max_tokens

    def identity(self, request: Request) -> Any:
        model = self.model
        decoding = [float(model.temperature), model.max_tokens, model.stop, model.template, self.dtype]
        if model.system is not None or model.reasoning:
            decoding += [model.system, model.reasoning]
        return ["local", model.model, self.revision, decoding, request.identity]

    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        name = self.model.model
        revision = self.model.revision
        config = transformers.AutoConfig.from_pretrained(name, revision=revision)
        self._kind = _kind_of(config)
        loader = getattr(transformers, self._kind.value)
        network, loading = loader.from_pretrained(name, dtype=dtype, output_loading_info=True, revision=revision)
        if loading["missing_keys"]:
            raise ValueError("it has no trained head for answering questions.")

        side = "left" if self._kind is _Kind.CAUSAL else "right"
        tokeniser = transformers.AutoTokenizer.from_pretrained(name, padding_side=side, revision=revision)
        tokeniser.pad_token = tokeniser.pad_token or tokeniser.eos_token
        self._tokeniser = tokeniser
        self._vocabulary = None

        self._longest_prompt = min(tokeniser.model_max_length, getattr(config, "max_position_embeddings", _NO_LIMIT))
        if self._kind is _Kind.CAUSAL:  # its reply takes up positions too
            self._longest_prompt -= self.max_reply_tokens
        if self._kind is not _Kind.EXTRACTIVE:
            self._end_tokens = _end_tokens(network, tokeniser)
            # A fresh config, since only the settings that the cache is keyed on may steer decoding.
            network.generation_config = transformers.GenerationConfig(
                eos_token_id=sorted(self._end_tokens),
                pad_token_id=tokeniser.pad_token_id,
                decoder_start_token_id=getattr(config, "decoder_start_token_id", None),
            )
        return network.to(device).eval()

    def _encode(self, request: Request) -> Any:
        """Return the tokens of the prompt as this kind of model expects it."""
        tokeniser = self._tokeniser
        if self._kind is _Kind.EXTRACTIVE:
            return tokeniser(request.question, request.context, return_offsets_mapping=True)
        if self._kind is _Kind.CAUSAL and tokeniser.chat_template:
            chat = tokeniser.apply_chat_template(
                self.model.turns(request),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=self.model.reasoning,
            )
            return tokeniser(chat + self._cue(request), add_special_tokens=False)
        text = self.model.prompt_text(request)
        return tokeniser(text if self.model.template else f"{text}\n{request.cue}".rstrip())

    def _cue(self, request: Request) -> str:
        """Return how the reply is made to start. A model that reasons first is left to start as it likes."""
        return "" if self.model.reasoning else request.cue

    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        if batch[0].schema and self._kind is not _Kind.CAUSAL:
            raise InputError(f"{self.model.name} cannot write JSON to a schema. Choose a causal chat model.")
        encoded = [self._encode(request) for request in batch]
        replies = {}
        for at, request in enumerate(batch):
            if len(encoded[at]["input_ids"]) > self._longest_prompt:
                replies[at] = Reply(TOO_LONG)
            elif self._kind is _Kind.EXTRACTIVE and not request.context:
                replies[at] = Reply(OK, request.cue)  # with nothing to extract from, it has no answer
        to_run = [at for at in range(len(batch)) if at not in replies]
        if to_run:
            answers = self._answer([batch[at] for at in to_run], [encoded[at] for at in to_run])
            for at, answer in zip(to_run, answers, strict=True):
                text = f"{self._cue(batch[at])} {answer.text.strip()}".strip()
                replies[at] = replace(answer, text=text, tokens_in=len(encoded[at]["input_ids"]))
        return [replies[at] for at in range(len(batch))]

    def _answer(self, requests: Sequence[Request], encoded: Sequence[Any]) -> list[Reply]:
        """Run the network on the padded prompts, and return what it wrote or pointed at."""
        rows = [{name: each[name] for name in self._tokeniser.model_input_names} for each in encoded]
        inputs = self._tokeniser.pad(rows, return_tensors="pt").to(self._network.device)
        if self._kind is not _Kind.EXTRACTIVE:
            return self._generate(inputs, requests)
        output = self._network(**inputs)
        return [
            self._best_span(request.context, encoded[at], output.start_logits[at], output.end_logits[at])
            for at, request in enumerate(requests)
        ]

    def _best_span(self, context: str, encoded: Any, start_logits: Any, end_logits: Any) -> Reply:
        """Return the part of the context whose first and last tokens have the highest summed logits (tokens,)."""
        inside = [at for at, text in enumerate(encoded.sequence_ids()) if text == _CONTEXT]
        if not inside:
            return Reply(OK)
        # Rows are first tokens and columns are last ones. A span runs forward, and not too far.
        allowed = self._torch.ones(len(inside), len(inside), dtype=bool).triu().tril(_LONGEST_SPAN - 1)
        scores = (start_logits[inside, None] + end_logits[None, inside]).float().cpu()
        best = int(scores.masked_fill(~allowed, -float("inf")).argmax())
        first, last = divmod(best, len(inside))
        start, _ = encoded["offset_mapping"][inside[first]]
        _, end = encoded["offset_mapping"][inside[last]]
        return Reply(OK, context[start:end])

    def _written(self, ids: list[int]) -> _Written:
        """Decode a reply's tokens up to its end. A stop string before any text does not count."""
        end = next((at for at, token in enumerate(ids) if token in self._end_tokens), len(ids))
        text = self._tokeniser.decode(ids[:end], skip_special_tokens=True).lstrip()
        stops = [text.index(stop) for stop in self.model.stop if stop in text]
        if stops:
            return _Written(text[: min(stops)], ended=True)
        return _Written(text, ended=end < len(ids))

    def _decoding(self, requests: Sequence[Request], reply_start: int) -> dict[str, Any]:
        """Return the arguments of `generate` that steer and stop the writing."""
        model = self.model

        def has_ended(ids: Any, scores: Any, **_: Any) -> Any:
            ended = [self._written(row).ended for row in ids[:, reply_start:].tolist()]
            return self._torch.tensor(ended, device=ids.device)

        decoding: dict[str, Any] = {"max_new_tokens": model.max_tokens, "stopping_criteria": []}
        if model.stop:
            decoding["stopping_criteria"] = [has_ended]
        if model.temperature:
            decoding |= {"do_sample": True, "temperature": model.temperature, "top_k": 0}
        if requests[0].schema:
            if self._vocabulary is None:
                self._vocabulary = load_vocabulary(self._tokeniser, model.name)
            schemas = [request.schema for request in requests]
            decoding["logits_processor"] = [HeldToSchemas(self._vocabulary, schemas, reply_start)]
        return decoding

    def _generate(self, inputs: Any, requests: Sequence[Request]) -> list[Reply]:
        """Write a reply to each prompt. Sampling is seeded by the batch, so the same batch gets the same replies."""
        # A causal model's output begins with the prompt, and any other's with one start token.
        reply_start = inputs["input_ids"].shape[1] if self._kind is _Kind.CAUSAL else 1
        decoding = self._decoding(requests, reply_start)
        chances = _LogProbabilities()
        if requests[0].wants_confidence:
            decoding["logits_processor"] = [chances, *decoding.get("logits_processor", [])]
        seed = int(digest([request.identity for request in requests])[:15], 16)
        with self._torch.random.fork_rng():
            self._torch.manual_seed(seed)
            output = self._network.generate(**inputs, **decoding)
        replies = []
        for at, ids in enumerate(output[:, reply_start:].tolist()):
            written = self._written(ids)
            tokens_out = sum(token != self._tokeniser.pad_token_id for token in ids)
            reply = Reply(OK if written.ended else CUT_OFF, written.text, tokens_out=tokens_out)
            if requests[0].wants_confidence:
                reply = replace(reply, confidence=sum(chances.of_row(at, output)[:tokens_out]))
            replies.append(reply)
        return replies
