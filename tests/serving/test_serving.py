"""Saved routers in production: release 1's files, dicts, damaged files, and NumPy's twins of other libraries."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from snrfloor import InputError, load_router
from snrfloor.serving.columns import TextColumn, encode
from snrfloor.serving.lots import lots, row_hashes
from snrfloor.serving.models import RegimeModel, nearest_centre
from snrfloor.serving.text import TOKEN, hashed
from tests import STORED

V1 = STORED / "v1"
V1_TEXT = V1.with_name("v1-text")
ROUTERS = sorted([*V1.glob("router-*.json"), *V1_TEXT.glob("router-*.json")])
METHODS = {"score": float, "probability": float, "decide": bool, "unfamiliar": bool}


def stored_rows(folder):
    if folder == V1:
        return pd.read_csv(V1 / "rows.csv", dtype={"id": str})
    return pd.DataFrame(json.loads((V1_TEXT / "rows.json").read_text(encoding="utf-8")))


@pytest.mark.parametrize("kind", ["linear", "clusters", "tree"])
def test_a_text_router_of_release_1_decides_as_it_did(kind):
    path = V1_TEXT / f"router-{kind}.json"
    router = load_router(path)
    rows = stored_rows(V1_TEXT)
    then = pd.read_csv(V1_TEXT / "decisions.csv")
    assert then[f"{kind} probability"].between(0, 1, inclusive="neither").any(), "some rows tie at the cutoff"
    assert router.score(rows) == pytest.approx(then[f"{kind} score"].to_numpy(), abs=1e-12)
    assert router.probability(rows) == pytest.approx(then[f"{kind} probability"].to_numpy())
    assert router.decide(rows).tolist() == then[f"{kind} call"].tolist()
    assert router.unfamiliar(rows).tolist() == then[f"{kind} unfamiliar"].tolist()


@pytest.mark.parametrize("path", ROUTERS, ids=lambda path: f"{path.parent.name}-{path.stem}")
@pytest.mark.parametrize("method", METHODS)
def test_dicts_get_the_answers_of_a_data_frame(path, method):
    answer = getattr(load_router(path), method)
    frame = stored_rows(path.parent)
    dicts = frame.to_dict("records")
    assert np.array_equal(answer(dicts), answer(frame))
    assert answer([]).shape == (0,)
    alone = [answer(row) for row in dicts]
    assert {type(each) for each in alone} == {METHODS[method]}
    assert alone == [answer(frame[at : at + 1])[0] for at in range(len(frame))]
    if method != "decide":  # copies of a tied row share the budget only within a batch
        assert alone == answer(frame).tolist()


@pytest.mark.parametrize("length", [0.1, np.float32(0.1), "10%", 3, np.int64(3), True, None, float("nan"), pd.NA, ""])
def test_a_dicts_cell_is_read_as_a_data_frames(length):
    router = load_router(V1 / "router-linear.json")
    row = {" LENGTH": length, "Kind": None, "prompt": "prove", 7: "unused"}
    assert router.score(row) == router.score(pd.DataFrame([row]))[0]


def test_ids_that_only_some_dicts_have_count_as_missing_in_the_others():
    router = load_router(V1 / "router-gate.json")
    dicts = [{"kind": "proof", "id": f"q{at}"} for at in range(30)] + [{"kind": "proof"}] * 30
    assert np.array_equal(router.decide(dicts), router.decide(pd.DataFrame(dicts)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lenght": 1}, "Row 0 has no key 'length'"),
        ([{"length": 1}, {}], "Row 1 has no key 'length'"),
        ([{"length": 1}, {"length": "long"}], "Row 1, column 'length': 'long' is not a number"),
        ({"length": 10**400}, "is infinite"),
        ({"Length": 1, "LENGTH": 2}, "2 columns are called 'length'"),
        (["a prompt"], "Row 0 is a str"),
        ("a prompt", "not a str"),
        (pd.Series({"length": 1}), "not a Series"),
    ],
)
def test_rows_that_cannot_be_read_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        load_router(V1 / "router-tree.json").decide(given)


def test_loading_deciding_and_saving_import_only_numpy(tmp_path):
    code = """
import sys
import numpy
before = set(sys.modules)
import snrfloor
rows = [{"id": at, "length": at / 10, "kind": "proof", "prompt": "prove x"} for at in range(30)]
for path in sys.argv[1:]:
    router = snrfloor.load_router(path)
    for method in (router.decide, router.score, router.probability, router.unfamiliar):
        method(rows), method(rows[0])
    router.save("copy.json")
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"})
"""
    run = subprocess.run([sys.executable, "-c", code, *ROUTERS], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["snrfloor"], run.stderr


def test_hashes_and_lots_are_those_of_pandas(rng):
    every_length = ["é数🙂x" * (size // 10) + "a" * (size % 10) for size in range(300)]
    ids = [f"row {number}" for number in rng.integers(200, size=600)]  # many of one length, which NumPy hashes
    for columns in ([ids], [ids, every_length * 2], [ids[:3], ["", "", "a"], ["1", "true", "2.5"]]):
        labels = [np.array(column, dtype=object) for column in columns]
        theirs = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(labels))), index=False)
        assert np.array_equal(row_hashes(labels), theirs)
        copies = theirs.groupby(theirs.to_numpy()).cumcount()
        assert np.array_equal(lots(labels), (theirs / 2.0**64 + copies * ((5**0.5 - 1) / 2)) % 1)


def test_text_is_encoded_as_scikit_learn_does_and_alike_in_any_batch(rng):
    terms = tuple(f"w{number}" for number in range(200))
    column = TextColumn(
        "prompt", tuple(map(hashed, terms)), rng.uniform(1, 6, 200), rng.normal(size=(200, 8)), rng.normal(size=8)
    )
    texts = [" ".join(f"W{number}" for number in rng.integers(250, size=size)) for size in rng.integers(150, size=600)]
    counts = CountVectorizer(vocabulary=terms, token_pattern=TOKEN.pattern, dtype=np.float64).transform(texts)
    counts.data = 1 + np.log(counts.data)
    theirs = normalize(counts @ sparse.diags(column.idf)) @ column.components - column.centre
    theirs[counts.getnnz(axis=1) == 0] = 0

    ours = encode([column], pd.DataFrame({"prompt": texts}))
    assert ours == pytest.approx(theirs, abs=1e-12)
    assert np.array_equal(ours, np.vstack([encode([column], [{"prompt": text}]) for text in texts]))


def test_the_nearest_centre_is_scikit_learns(rng):
    features = rng.integers(3, size=(2500, 4)).astype(float)  # whole numbers, so that ties are exact
    centres = np.unique(features[:12], axis=0)
    assert np.array_equal(nearest_centre(features, centres), pairwise_distances_argmin(features, centres))


@pytest.mark.parametrize("width", [3, 40])
def test_a_row_between_centres_that_differ_by_rounding_gets_the_same_one_alone(rng, width):
    features = rng.normal(size=(300, width))
    centres = features[0] + 1e-16 * rng.normal(size=(7, width))
    together = nearest_centre(features, centres)
    assert len(set(together)) > 1
    assert together.tolist() == [nearest_centre(row[None], centres)[0] for row in features]


def test_regimes_are_looked_up_as_a_dict_would(rng):
    features = rng.integers(-1, 4, size=(500, 3)).astype(float)
    regimes = rng.permutation(np.unique(features[features.min(axis=1) >= 0][:25], axis=0))
    position = {tuple(regime): at for at, regime in enumerate(regimes)}
    scores = RegimeModel(regimes, np.arange(len(regimes) + 1.0)).score(features)
    assert scores.tolist() == [position.get(tuple(row), len(regimes)) for row in features]


ABSENT = object()
#: The stored router, the path to a value in it, and what takes that value's place.
DAMAGE = [
    ("linear", "id_column", 3),
    ("linear", "id_column", ABSENT),
    ("linear", "about", "text"),
    ("linear", "kind", "other"),
    ("linear", "cutoff", [0, 1]),
    ("linear", "cutoff.threshold", "0.5"),
    ("linear", "cutoff.threshold", float("nan")),
    ("linear", "cutoff.threshold", 10**400),
    ("linear", "cutoff.tie_share", 1.5),
    ("linear", "columns", []),
    ("linear", "columns", {}),
    ("linear", "columns.0", "length"),
    ("linear", "columns.0.kind", "date"),
    ("linear", "columns.0.name", None),
    ("linear", "columns.0.scale", 0),
    ("linear", "columns.0.scale", ABSENT),
    ("linear", "columns.0.centre", [0.5]),
    ("linear", "columns.0.flag_missing", "no"),
    ("linear", "columns.0.flag_missing", False),
    ("linear", "columns.1.levels", ["chat", "chat"]),
    ("linear", "columns.1.levels", "ab"),
    ("linear", "columns.1.levels", [1, 2]),
    ("linear", "columns.2.terms.0", "greet"),
    ("linear", "columns.2.terms", ["one"]),
    ("linear", "columns.2.idf.0", 0),
    ("linear", "columns.2.components.0", [1.0]),
    ("linear", "columns.2.components", [1.0] * 7),
    ("linear", "columns.2.components", [[1.0] * 7]),
    ("linear", "columns.2.centre", 0.0),
    ("linear", "model.kind", ["linear"]),
    ("linear", "model.weights", [1.0]),
    ("linear", "model.weights.0", "1"),
    ("linear", "model.weights.0", True),
    ("clusters", "model.centres", []),
    ("clusters", "model.centres", [[0.0]] * 4),
    ("clusters", "model.means", [0.0]),
    ("regimes", "columns.0.levels", []),
    ("regimes", "model.regimes", [[0.0], [0.0]]),
    ("regimes", "model.regimes", [[0.0, 0.0], [1.0, 0.0]]),
    ("regimes", "model.means", [0.0, 1.0]),
    ("tree", "model.columns.6", 2),
    ("tree", "model.columns.6", -1),
    ("tree", "model.columns.6", 0.5),
    ("tree", "model.columns", [0] * 6),
    ("tree", "model.thresholds", [0.0]),
    ("tree", "model.means", [0.0] * 7),
    ("gate", "kept", 2),
    ("gate", "kept", True),
    ("gate", "expression", 5),
    ("gate", "expression", "kind ="),
]


@pytest.mark.parametrize(("kind", "place", "value"), DAMAGE, ids=[f"{kind}-{place}" for kind, place, _ in DAMAGE])
def test_a_damaged_router_is_refused_before_any_row_is_read(cli, kind, place, value):
    stored = json.loads((V1 / f"router-{kind}.json").read_text())
    *parents, last = [int(step) if step.isdigit() else step for step in place.split(".")]
    holder = stored
    for step in parents:
        holder = holder[step]
    if value is ABSENT:
        del holder[last]
    else:
        holder[last] = value
    Path("router.json").write_text(json.dumps(stored))
    run = cli("route", "router.json", "no-such-rows.csv")
    assert run.code == 2
    assert "router.json is damaged" in run.err
