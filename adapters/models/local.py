"""Hugging Face models in this process: causal, sequence-to-sequence and extractive readers, and embeddings."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.extras import optional
from ...core.store import digest
from .constrained import HeldToSchemas, vocabulary
from .model import CUT_OFF, FAILED, OK, TOO_LONG, Answered, Model, Reply, Request

#: The longest span that an extractive reader may answer with, in tokens.
_LONGEST_SPAN = 30


class _InProcess:
    concurrency = attempts = 1
    most_out = 0

    def __init__(self, model: Model) -> None:
        self.model = model

    def _unavailable(self, error: Exception) -> InputError:
        return InputError(
            f"Cannot load the model {self.model.model!r}: {str(error).strip().splitlines()[0][:300]} Check its name, "
            "or give the folder that holds it. A hosted model needs a base_url."
        )

    @cached_property
    def revision(self) -> str:
        """The hub's commit, or a digest of a folder's files, so that new weights never reuse old answers."""
        if (folder := Path(self.model.model)).is_dir():
            files = sorted(file for file in folder.rglob("*") if file.is_file())
            return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
        hub = optional("huggingface_hub", "local")
        try:
            return Path(hub.hf_hub_download(self.model.model, "config.json", revision=self.model.revision)).parent.name
        except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
            raise self._unavailable(error) from error

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        """Prompts of like length go together, which wastes the least on padding."""
        ordered, size = sorted(requests, key=lambda request: (len(request.text), request.text)), self.model.batch
        return [ordered[at : at + size] for at in range(0, len(ordered), size)]

    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        raise NotImplementedError

    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        raise NotImplementedError

    def check(self) -> None:
        self._torch = optional("torch", "local")

    def open(self) -> None:
        self.check()
        transformers = optional("transformers", "local")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        device = self._torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            self._network = self._load(transformers, device, getattr(self._torch, self.model.dtype or "float32"))
        except (OSError, ValueError) as error:
            raise self._unavailable(error) from error

    def close(self) -> None:
        del self._network

    def call(self, batch: Sequence[Request]) -> Answered:
        start = time.perf_counter()
        try:
            with self._torch.inference_mode():
                replies = self._run(batch)
        except self._torch.OutOfMemoryError:
            return Answered([Reply(FAILED, "out of memory: lower batch")] * len(batch))
        seconds = (time.perf_counter() - start) / len(batch)
        return Answered([replace(reply, seconds=seconds) for reply in replies])


class LocalEmbeddings(_InProcess):
    """A text past the model's length is embedded by its start, as sentence-transformers does."""

    def identity(self, request: Request) -> Any:
        return ["local embedding", self.model.model, self.revision, self.model.dtype or "float32", request.text]

    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        encoder = optional("sentence_transformers", "local").SentenceTransformer
        return encoder(self.model.model, revision=self.model.revision, device=str(device)).to(dtype)

    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        texts = [request.text for request in batch]
        vectors = self._network.encode(texts, batch_size=len(texts), show_progress_bar=False).tolist()
        sizes = [len(ids) for ids in self._network.tokenizer(texts, truncation=True)["input_ids"]]
        return [Reply(OK, "", vector, size) for vector, size in zip(vectors, sizes, strict=True)]


class LocalReader(_InProcess):
    """The model's own config says which of the three kinds it is."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.most_out = model.max_tokens

    def identity(self, request: Request) -> Any:
        model = self.model
        decoding = [float(model.temperature), model.max_tokens, model.stop, model.template, model.dtype or "float32"]
        return ["local", model.model, self.revision, decoding, vars(request)]

    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        name, where = self.model.model, {"revision": self.model.revision}
        config = transformers.AutoConfig.from_pretrained(name, **where)
        self._extractive = any(each.endswith("ForQuestionAnswering") for each in config.architectures or ())
        self._causal = not (self._extractive or config.is_encoder_decoder)
        kind = "QuestionAnswering" if self._extractive else "CausalLM" if self._causal else "Seq2SeqLM"
        network, found = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(
            name, dtype=dtype, output_loading_info=True, **where
        )
        if found["missing_keys"]:
            raise ValueError("it has no trained head for answering questions.")
        side = "left" if self._causal else "right"
        self._tokeniser = tokeniser = transformers.AutoTokenizer.from_pretrained(name, padding_side=side, **where)
        self._vocabulary = None
        tokeniser.pad_token = tokeniser.pad_token or tokeniser.eos_token
        self._length = min(tokeniser.model_max_length, getattr(config, "max_position_embeddings", 10**9))
        ends = network.generation_config.eos_token_id if not self._extractive else None
        self._ends = {*(ends if isinstance(ends, list) else [ends]), tokeniser.eos_token_id} - {None}
        if not self._extractive:  # only the settings that the cache is keyed on may steer decoding
            network.generation_config = transformers.GenerationConfig(
                eos_token_id=sorted(self._ends),
                pad_token_id=tokeniser.pad_token_id,
                decoder_start_token_id=getattr(config, "decoder_start_token_id", None),
            )
        return network.to(device).eval()

    def _encode(self, request: Request) -> Any:
        tokeniser = self._tokeniser
        if self._extractive:
            return tokeniser(request.question, request.context, return_offsets_mapping=True)
        text = request.text
        if self.model.template:
            text = re.sub(r"\{(question|context)\}", lambda part: getattr(request, part[1]), self.model.template)
        if self._causal and tokeniser.chat_template:
            turn = [{"role": "user", "content": text}]
            text = tokeniser.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
            return tokeniser(text + request.cue, add_special_tokens=False)
        return tokeniser(text if self.model.template else f"{text}\n{request.cue}".rstrip())

    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        if batch[0].schema and not self._causal:
            raise InputError(f"{self.model.name} cannot write JSON to a schema. Choose a causal chat model.")
        encoded, replies = [self._encode(request) for request in batch], {}
        for at, (request, each) in enumerate(zip(batch, encoded, strict=True)):
            if len(each["input_ids"]) + self._causal * self.most_out > self._length:
                replies[at] = Reply(TOO_LONG)
            elif self._extractive and not request.context:
                replies[at] = Reply(OK, request.cue)  # with nothing to extract from, it has no answer
        if todo := [at for at in range(len(batch)) if at not in replies]:
            rows = [{name: encoded[at][name] for name in self._tokeniser.model_input_names} for at in todo]
            inputs = self._tokeniser.pad(rows, return_tensors="pt").to(self._network.device)
            if self._extractive:
                output = self._network(**inputs)
                logits = zip(todo, output.start_logits, output.end_logits, strict=True)
                answers = [self._span(batch[at].context, encoded[at], start, end) for at, start, end in logits]
            else:
                answers = self._generate(inputs, [batch[at] for at in todo])
            for at, reply in zip(todo, answers, strict=True):
                text = f"{batch[at].cue} {reply.text.strip()}".strip()
                replies[at] = replace(reply, text=text, tokens_in=len(encoded[at]["input_ids"]))
        return [replies[at] for at in range(len(batch))]

    def _span(self, context: str, encoded: Any, start: Any, end: Any) -> Reply:
        inside = [at for at, part in enumerate(encoded.sequence_ids()) if part == 1]
        if not inside:
            return Reply(OK)
        allowed = self._torch.ones(len(inside), len(inside), dtype=bool).triu().tril(_LONGEST_SPAN - 1)
        scores = (start[inside, None] + end[None, inside]).float().cpu().masked_fill(~allowed, -float("inf"))
        first, last = (encoded["offset_mapping"][inside[at]] for at in divmod(int(scores.argmax()), len(inside)))
        return Reply(OK, context[first[0] : last[1]])

    def _generate(self, inputs: Any, batch: Sequence[Request]) -> list[Reply]:
        model, tokeniser, torch = self.model, self._tokeniser, self._torch
        skip = inputs["input_ids"].shape[1] if self._causal else 1

        def cut(ids: list[int]) -> tuple[str, bool]:
            """The text so far, and whether it has ended. A stop string before any text does not count."""
            end = next((at for at, token in enumerate(ids) if token in self._ends), len(ids))
            text = tokeniser.decode(ids[:end], skip_special_tokens=True).lstrip()
            stops = [text.index(stop) for stop in model.stop if stop in text]
            return text[: min(stops, default=len(text))], end < len(ids) or bool(stops)

        def ended(ids: Any, scores: Any, **_: Any) -> Any:
            return torch.tensor([cut(row)[1] for row in ids[:, skip:].tolist()], device=ids.device)

        decoding: dict[str, Any] = {}
        if model.temperature:
            decoding |= {"do_sample": True, "temperature": model.temperature, "top_k": 0}
        if batch[0].schema:
            self._vocabulary = self._vocabulary or vocabulary(tokeniser, model.name)
            decoding["logits_processor"] = [HeldToSchemas(self._vocabulary, [each.schema for each in batch], skip)]
        with torch.random.fork_rng():
            torch.manual_seed(int(digest([vars(request) for request in batch])[:15], 16))
            output = self._network.generate(
                **inputs, max_new_tokens=model.max_tokens, stopping_criteria=[ended] if model.stop else [], **decoding
            )
        replies = []
        for row in output[:, skip:].tolist():
            text, done = cut(row)
            used = sum(token != tokeniser.pad_token_id for token in row)
            replies.append(Reply(OK if done else CUT_OFF, text, tokens_out=used))
        return replies
