"""Sentence embeddings follow what a model's files state."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from snrfloor.serving.embedding import Pooling, embed, stated_pooling


def write_model(folder, pooling, *later_modules):
    modules = [{"type": f"models.{name}", "path": name} for name in ("Transformer", "Pooling", *later_modules)]
    (folder / "Pooling").mkdir()
    (folder / "Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')


@pytest.mark.parametrize(
    ("pooling", "later", "found"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, ["Normalize"], Pooling("cls", 2)),
        ({"pooling_mode": "mean"}, [], Pooling("mean", 2)),
        ({"pooling_mode": "mean"}, ["Dense"], None),
        ({"pooling_mode_lasttoken": True}, [], None),
    ],
)
def test_only_pooling_that_can_be_matched_is_done_without_the_models_library(tmp_path, pooling, later, found):
    write_model(tmp_path, pooling, *later)
    assert stated_pooling(tmp_path) == found


@pytest.mark.parametrize(("mode", "direction"), [("cls", [1, 0, 0]), ("mean", [1, 1, 0])])
def test_stated_pooling_is_followed_but_not_for_a_router_from_before_it_was(tmp_path, monkeypatch, mode, direction):
    onnxruntime, tokenizers = pytest.importorskip("onnxruntime"), pytest.importorskip("tokenizers")
    write_model(tmp_path, {"pooling_mode": mode})
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").touch()
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "b": 1, "c": 2}, unk_token="a"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    one_hot = SimpleNamespace(
        get_inputs=lambda: [SimpleNamespace(name="input_ids")], run=lambda _, given: [np.eye(3)[given["input_ids"]]]
    )
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda path: one_hot)
    assert embed(str(tmp_path), ("a b c",), "")[0] == pytest.approx(direction / np.linalg.norm(direction))
    assert embed(str(tmp_path), ("a b c",))[0] == pytest.approx([3**-0.5] * 3)
