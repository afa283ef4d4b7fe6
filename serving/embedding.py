"""Sentence embeddings. Their libraries are imported only when a text has to be embedded."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.extras import optional

_ONNX_FILE = "onnx/model.onnx"
_TOKENIZER_FILE = "tokenizer.json"
_MOST_TOKENS = 256
_TEXTS_AT_ONCE = 32

Embedder = Callable[[Sequence[str]], Any]


@lru_cache(maxsize=1)
def embed(model: str, texts: tuple[str, ...]) -> Floats:
    """Return the texts' embeddings (n, d), of length one. `model` is a folder, or a name on Hugging Face."""
    embedder = _embedder(model)
    by_length = np.argsort([len(text) for text in texts], kind="stable")  # like lengths need little padding
    batches = np.split(by_length, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
    in_order = np.vstack([embedder([texts[at] for at in batch]) for batch in batches])
    vectors = in_order[np.argsort(by_length)].astype(np.float64)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@cache
def _embedder(model: str) -> Embedder:
    """Return the model's ONNX form, which needs no PyTorch, or its Sentence Transformers form if it has none."""
    try:
        folder = Path(model)
        if not folder.is_dir():
            hub = optional("huggingface_hub", "embed")
            folder = Path(hub.snapshot_download(model, allow_patterns=[_ONNX_FILE, _TOKENIZER_FILE]))
        if (folder / _ONNX_FILE).is_file():
            return _onnx_embedder(folder)
        encode: Embedder = optional("sentence_transformers", "local").SentenceTransformer(model).encode
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the embedding model {model!r} ({reason}). Name a folder, or a model on Hugging Face such as "
            "sentence-transformers/all-MiniLM-L6-v2."
        ) from error
    return encode


def _onnx_embedder(folder: Path) -> Embedder:
    session = optional("onnxruntime", "embed").InferenceSession(folder / _ONNX_FILE)
    tokenizer = optional("tokenizers", "embed").Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
    tokenizer.enable_truncation(_MOST_TOKENS)
    tokenizer.enable_padding()

    def mean_of_tokens(texts: Sequence[str]) -> Any:
        encoded = tokenizer.encode_batch(list(texts))
        ids = np.array([each.ids for each in encoded], dtype=np.int64)
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
        return np.einsum("ntd,nt->nd", states, mask / mask.sum(axis=1, keepdims=True))

    return mean_of_tokens
