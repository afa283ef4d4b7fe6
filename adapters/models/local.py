"""Hugging Face models in this process: what they all share, and embeddings."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.extras import optional
from ...core.statuses import FAILED, OK
from ...core.store import digest
from .model import DEFAULT_DTYPE, Answered, Model, Reply, Request


class LocalModel(ABC):
    """Loads a network on `open`, and runs one batch at a time."""

    concurrency = 1
    attempts = 1
    max_reply_tokens = 0

    def __init__(self, model: Model) -> None:
        self.model = model
        self.dtype = model.dtype or DEFAULT_DTYPE

    @abstractmethod
    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        """Return the network, ready on `device`. OSError and ValueError mean that the model cannot be used."""

    @abstractmethod
    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        """Return a reply for each request."""

    @cached_property
    def revision(self) -> str:
        """The hub's commit, or a digest of a folder's files, so that new weights never reuse old answers."""
        folder = Path(self.model.model)
        if folder.is_dir():
            files = sorted(file for file in folder.rglob("*") if file.is_file())
            return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
        hub = optional("huggingface_hub", "local")
        try:
            config = hub.hf_hub_download(self.model.model, "config.json", revision=self.model.revision)
        except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
            raise self._unavailable(error) from error
        return Path(config).parent.name  # the hub's cache names each snapshot's folder for its commit

    @property
    def source(self) -> str:
        return f"local, revision {self.revision[:12]}"

    def _unavailable(self, error: Exception) -> InputError:
        first_line = str(error).strip().splitlines()[0]
        return InputError(
            f"Cannot load the model {self.model.model!r}: {first_line[:300]} Check its name, "
            "or give the folder that holds it. A hosted model needs a base_url."
        )

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        """Put prompts of like length together, which wastes the least on padding."""
        ordered = sorted(requests, key=lambda request: (len(request.text), request.text))
        size = self.model.batch
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]

    def check_ready(self, *, online: bool) -> list[str]:
        self._torch = optional("torch", "local")
        return []

    def stop_waiting(self) -> None:  # noqa: B027 (nothing here waits)
        """Do nothing."""

    def open(self, earlier: Iterable[Reply]) -> None:
        self.check_ready(online=False)
        transformers = optional("transformers", "local")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        device = self._torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            self._network = self._load(transformers, device, getattr(self._torch, self.dtype))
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


class LocalEmbeddings(LocalModel):
    """Embeds with sentence-transformers, which takes only the start of a text that is past the model's length."""

    def identity(self, request: Request) -> Any:
        return ["local embedding", self.model.model, self.revision, self.dtype, request.text]

    def _load(self, transformers: Any, device: Any, dtype: Any) -> Any:
        encoder = optional("sentence_transformers", "local").SentenceTransformer
        return encoder(self.model.model, revision=self.model.revision, device=str(device)).to(dtype)

    def _run(self, batch: Sequence[Request]) -> list[Reply]:
        texts = [request.text for request in batch]
        vectors = self._network.encode(texts, batch_size=len(texts), show_progress_bar=False).tolist()
        tokens = self._network.tokenizer(texts, truncation=True)["input_ids"]
        return [Reply(OK, vector=vector, tokens_in=len(ids)) for vector, ids in zip(vectors, tokens, strict=True)]
