"""Sentence embeddings. Their libraries are imported only when a text has to be embedded."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.extras import optional

_ONNX_FILE = "onnx/model.onnx"
_TOKENIZER_FILE = "tokenizer.json"
_MODULES_FILE = "modules.json"
_LENGTH_FILE = "sentence_bert_config.json"
_FILES = [_ONNX_FILE, _TOKENIZER_FILE, _MODULES_FILE, _LENGTH_FILE, "*Pooling/config.json"]
#: The ways of pooling that are done here, by the flags that older configs state them with.
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_TEXTS_AT_ONCE = 32

Embedder = Callable[[Sequence[str]], Any]


class Pooling(NamedTuple):
    """How a text's first `tokens` become one vector: their "mean", or the first one's state, "cls"."""

    mode: str = "mean"
    tokens: int = 256


def current_revision(model: str) -> str:
    """Return the commit of a model on Hugging Face, or an empty text for a folder."""
    with _loading(model):
        return "" if Path(model).is_dir() else _folder(model, "").name  # a snapshot is named for its commit


@lru_cache(maxsize=1)
def embed(model: str, texts: tuple[str, ...], revision: str | None = None) -> Floats:
    """Return the texts' embeddings (n, d), of length one. `model` is a folder, or a name on Hugging Face.

    With a `revision`, the model's own pooling is followed. Routers that have none were fitted to the default one.
    """
    embedder = _embedder(model, revision)
    by_length = np.argsort([len(text) for text in texts], kind="stable")  # like lengths need little padding
    batches = np.split(by_length, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
    in_order = np.vstack([embedder([texts[at] for at in batch]) for batch in batches])
    vectors = in_order[np.argsort(by_length)].astype(np.float64)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@cache
def _embedder(model: str, revision: str | None) -> Embedder:
    """Return the model's ONNX form, which needs no PyTorch, or its Sentence Transformers form if that will not do."""
    with _loading(model):
        folder = _folder(model, revision)
        pooling = Pooling() if revision is None else stated_pooling(folder)
        if pooling is not None and (folder / _ONNX_FILE).is_file():
            return _onnx_embedder(folder, pooling)
        library = optional("sentence_transformers", "local")
        encode: Embedder = library.SentenceTransformer(model, revision=revision or None).encode
        return encode


def _folder(model: str, revision: str | None) -> Path:
    if Path(model).is_dir():
        return Path(model)
    hub = optional("huggingface_hub", "embed")
    return Path(hub.snapshot_download(model, revision=revision or None, allow_patterns=_FILES))


def stated_pooling(folder: Path) -> Pooling | None:
    """Return the pooling that a model states, or the default if it states none. None is one that is not done here."""

    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

    paths = {module["type"].rpartition(".")[2]: module["path"] for module in read(_MODULES_FILE)}
    if not paths:
        return Pooling()
    if paths.keys() - {"Transformer", "Normalize"} != {"Pooling"}:
        return None
    config = read(f"{paths['Pooling']}/config.json")
    flagged = [
        _POOLING_FLAGS.get(name) for name, is_set in config.items() if is_set and name.startswith("pooling_mode_")
    ]
    modes = [config["pooling_mode"]] if "pooling_mode" in config else flagged
    tokens = read(_LENGTH_FILE).get("max_seq_length")
    return Pooling(str(modes[0]), tokens) if tokens and modes in (["mean"], ["cls"]) else None


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the embedding model {model!r} ({reason}). Name a folder, or a model on Hugging Face such as "
            "sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def _onnx_embedder(folder: Path, pooling: Pooling) -> Embedder:
    session = optional("onnxruntime", "embed").InferenceSession(folder / _ONNX_FILE)
    tokenizer = optional("tokenizers", "embed").Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
    tokenizer.enable_truncation(pooling.tokens)
    tokenizer.enable_padding()

    def pooled(texts: Sequence[str]) -> Any:
        encoded = tokenizer.encode_batch(list(texts))
        ids = np.array([each.ids for each in encoded], dtype=np.int64)
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
        if pooling.mode == "cls":
            return states[:, 0]
        return np.einsum("ntd,nt->nd", states, mask / mask.sum(axis=1, keepdims=True))

    return pooled
