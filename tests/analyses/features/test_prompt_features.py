"""Prompts in any script, their shape, and vectors, as features."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import snrfloor
from snrfloor import InputError
from snrfloor.analyses.features.encoders import VECTOR_DIMENSIONS, fit_and_encode
from snrfloor.core.vectors import to_vector
from snrfloor.serving.columns import CategoryColumn, encode
from snrfloor.serving.prompts import shape, terms

QUICK = {"delta": "d", "policies": "ridge", "n_resamples": 99, "controls": False, "budget": 0.2}
#: The first letter of each script's alphabet.
ALPHABETS = {"Thai": 0x0E01, "Khmer": 0x1780, "Myanmar": 0x1000, "Chinese": 0x4E00, "kana": 0x3042, "Korean": 0xAC00}


def codes(result):
    return [caution.code for caution in result.cautions]


@pytest.mark.parametrize("script", ALPHABETS)
def test_word_order_inside_unspaced_text_is_learned(rng, script):
    """The hard word is the easy one backwards, so single characters say nothing."""
    letters = [chr(ALPHABETS[script] + at) for at in range(24)]
    filler = ["".join(rng.choice(letters, size=3)) for _ in range(30)]
    hard = rng.random(400) < 0.5
    word = "".join(letters[:4])
    prompts = ["".join(rng.permutation([*rng.choice(filler, size=6), word if each else word[::-1]])) for each in hard]
    frame = pd.DataFrame({"prompt": prompts, "d": hard + rng.normal(size=400) / 2})
    router = snrfloor.audit(frame[:300], text="prompt", **QUICK).router
    assert hard[300:][router.decide(frame[300:])].mean() > 0.9


def test_terms_keep_words_whole_and_ignore_width_and_case():
    assert terms("किताब पढ़ो") == ["किताब", "पढ़ो"]
    assert terms("\uff27\uff30\uff34\uff14 Straße") == terms("gpt4 strasse") == ["gpt4", "strasse"]
    assert terms("แมว2ตัว") == ["แม", "มว", "แมว", "2", "ตั", "ัว", "ตัว"]


def test_the_shape_of_a_prompt():
    assert shape("Is 1,200.5 + 37 = x?") == (math.log(20), math.log1p(2), 7 / 20, 2 / 20)
    assert shape("") == (0, 0, 0, 0)


def test_shape_is_learned_where_no_word_tells(rng):
    digits = rng.choice([7, 12], size=400)
    prompts = [f"Factor {rng.integers(10 ** (each - 1), 10**each)} please" for each in digits]
    frame = pd.DataFrame({"prompt": prompts, "d": (digits > 7) + rng.normal(size=400) / 2})
    router = snrfloor.audit(frame, text="prompt", **QUICK).router
    short, long, huge = router.score([{"prompt": f"Factor {'7' * size} please"} for size in (7, 12, 5000)])
    assert long - short == pytest.approx(1, abs=0.2)
    assert huge == long


@pytest.mark.parametrize(
    "cell",
    [
        [0.5, -2],
        np.array([[0.5, -2]], dtype=np.float32),
        "[0.5,-2]",
        " [ 5.e-01\n -2.e+00] ",
        "(0.5, -2)",
        "{0.5,-2}",
        "[[0.5, -2]]",
        "array([ 0.5, -2. ], dtype=float32)",
        "tensor([ 0.5000, -2.0000])",
        "[np.float32(0.5), np.float32(-2.0)]",
    ],
)
def test_vectors_as_people_save_them(cell):
    assert to_vector(cell).tolist() == [0.5, -2]


@pytest.fixture
def embedded(rng):
    vectors = rng.normal(size=(300, 6)).round(4)
    return pd.DataFrame({"e": vectors.tolist(), "d": vectors[:, 4] + rng.normal(size=300).round(4)})


def test_a_vector_gives_the_router_that_its_columns_give(embedded):
    spread = pd.DataFrame(embedded["e"].tolist()).add_prefix("e").assign(d=embedded["d"])
    by_columns = snrfloor.audit(spread, features=list(spread)[:6], **QUICK)
    result = snrfloor.audit(embedded, features="e", **QUICK)
    assert codes(result) == codes(by_columns)
    assert result.router.score(embedded) == pytest.approx(by_columns.router.score(spread))
    for cell in (embedded["e"][0], np.array(embedded["e"][0]), json.dumps(embedded["e"][0])):
        assert result.router.score({"e": cell}) == result.router.score(embedded)[0]
    assert result.router.unfamiliar([{"e": None}, {"e": [99] * 6}, {"e": [1] * 6}]).tolist() == [True, True, False]
    with pytest.raises(InputError, match=r"Row 0, column 'e'.*does not have 6 numbers"):
        result.router.decide({"e": [1, 2]})


def test_every_file_of_vectors_gives_one_router(cli, embedded):
    embedded.to_csv("lists.csv", index=False)
    embedded.assign(e=embedded["e"].map(np.array)).to_csv("arrays.csv", index=False)
    embedded.to_json("rows.jsonl", orient="records", lines=True)
    embedded.to_parquet("rows.parquet")
    expected = snrfloor.audit(embedded, features="e", **QUICK).router.score(embedded)
    quick = ("--delta", "d", "--policies", "ridge", "--n-resamples", 99, "--no-controls")
    for name, option in {"lists.csv": "text", "arrays.csv": "features", "rows.jsonl": "features"}.items():
        assert snrfloor.audit(name, **{option: "e"}, **QUICK).router.score(embedded) == pytest.approx(expected)
    assert cli("audit", "rows.parquet", "--features", "e", *quick, "--out", "out").code == 0
    for name in ("lists.csv", "arrays.csv", "rows.jsonl", "rows.parquet"):
        decisions = cli("route", Path("out", "router.json"), name, "--json").json["decisions"]
        assert [row["score"] for row in decisions] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cell", "message"),
    [([1.0], "does not have 6 numbers"), ("failed", "is not a vector"), ([math.nan] * 6, "has a gap")],
)
def test_a_bad_vector_is_refused_with_its_row(embedded, cell, message):
    embedded.at[7, "e"] = cell
    with pytest.raises(InputError, match=f"Row 7, column 'e'.*{message}"):
        snrfloor.audit(embedded, features="e", **QUICK)


@pytest.mark.parametrize("option", ["features", "text"])
def test_vectors_that_numpy_cut_short_are_refused(rng, embedded, option):
    embedded["e"] = [str(vector) for vector in rng.normal(size=(300, 1536))]
    with pytest.raises(InputError, match="cut short"):
        snrfloor.audit(embedded, **{option: "e"}, **QUICK)


def test_the_checks_look_inside_vectors(embedded):
    embedded["e"] = [[*vector, effect] for vector, effect in zip(embedded["e"], embedded["d"], strict=True)]
    embedded.at[7, "e"] = None
    assert {"leak", "missing"} <= set(codes(snrfloor.audit(embedded, features="e", **QUICK)))


def test_labels_of_bins_stay_categories():
    [column], _ = fit_and_encode(pd.DataFrame({"bin": ["[0, 5]", "[5, 10]"] * 50}))
    assert isinstance(column, CategoryColumn)


def test_a_long_vector_keeps_its_principal_components_and_is_encoded_alike_in_any_batch(rng):
    vectors = rng.normal(size=(60, 5)) @ rng.normal(size=(5, VECTOR_DIMENSIONS + 1))
    frame = pd.DataFrame({"e": [str(vector) for vector in vectors.tolist()]})
    columns, _ = fit_and_encode(frame)
    ours = encode(columns, frame)
    theirs = PCA(5, svd_solver="full").fit_transform(vectors / vectors.std(axis=0))
    assert np.abs(ours) == pytest.approx(np.abs(theirs) / math.sqrt(theirs.var(axis=0).mean()), abs=1e-5)
    assert np.array_equal(ours, np.vstack([encode(columns, [{"e": vector}]) for vector in vectors]))
