import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import snrfloor
from snrfloor import InputError
from snrfloor.analyses.features.text import encoded_text
from snrfloor.serving.columns import encode
from snrfloor.serving.gates import Gate
from snrfloor.serving.rules import GateRule
from snrfloor.serving.text import hashed
from tests import STORED


def rows(rng, n):
    hard = rng.random(n) < 0.5
    filler = rng.choice(["please", "quickly", "today", "again", "now"], size=(n, 3))
    return pd.DataFrame(
        {
            "id": [f"{at:05d}" for at in range(n)],
            "length": np.where(rng.random(n) < 0.05, np.nan, hard + rng.normal(0, 0.3, n)),
            "kind": np.where(hard, "proof", "chat"),
            "prompt": [" ".join(["prove" if h else "greet", *words]) for h, words in zip(hard, filler, strict=True)],
            "d": 2 * hard - 1 + rng.normal(size=n),
        }
    )


def fitted(rng, policy, **options):
    options = options or {"features": ["length", "kind"], "text": "prompt"}
    return snrfloor.audit(rows(rng, 400), delta="d", policies=[policy], n_resamples=99, **options).router


@pytest.mark.parametrize("policy", ["ridge", "splines", "kmeans-4", "regimes", "tree"])
def test_a_saved_router_decides_as_it_did_in_memory(rng, tmp_path, policy):
    router, fresh = fitted(rng, policy), rows(rng, 2000).drop(columns="d")
    router.save(tmp_path / "router.json")
    loaded = snrfloor.load_router(tmp_path / "router.json")
    assert np.array_equal(loaded.score(fresh), router.score(fresh))
    calls = loaded.decide(fresh)
    assert np.array_equal(calls, router.decide(fresh))
    assert calls.mean() == pytest.approx(0.2, abs=0.07)  # 3.5 errors of a cutoff set on 400 rows
    assert (fresh["kind"][calls] == "proof").all()
    assert loaded.decide(fresh[:0]).tolist() == []


def test_with_ids_a_tied_row_gets_the_same_answer_alone_or_in_any_order(rng):
    router, fresh = fitted(rng, "regimes", features="kind", id="id"), rows(rng, 60)
    calls = router.decide(fresh)
    assert 0 < calls.sum() < (fresh["kind"] == "proof").sum()
    assert [router.decide(fresh[at : at + 1])[0] for at in range(60)] == calls.tolist()
    assert np.array_equal(router.decide(fresh[::-1]), calls[::-1])


def test_new_categories_and_words_are_marked_and_unknown_text_gets_the_mean(rng):
    fresh = pd.DataFrame({"length": 1.0, "kind": ["poem", "chat", "chat"], "prompt": ["prove", "zzz", "greet"]})
    assert fitted(rng, "ridge").unfamiliar(fresh).tolist() == [True, True, False]
    hard, unknown, easy = fitted(rng, "ridge", text="prompt").score(fresh)
    assert abs(unknown) < 0.3 < min(hard, -easy)


def test_text_without_spaces_is_split_into_pieces():
    terms = encoded_text(pd.Series(["数学 x=1", "学数学x = 1"]))[0].terms
    assert list(terms) == sorted(map(hashed, ("1", "=", "x", "学", "数", "数学")))


def test_text_encoding_spans_scikit_learns_tfidf(rng):
    prompts = rows(rng, 200)["prompt"]
    column, _ = encoded_text(prompts)
    vectoriser = TfidfVectorizer(sublinear_tf=True).fit(prompts)
    places = [column.terms.index(hashed(term)) for term in vectoriser.get_feature_names_out()]
    theirs = vectoriser.transform(prompts) @ column.components[places]
    ours = encode([column], prompts.to_frame())[:, : len(column.centre)]
    assert ours == pytest.approx(theirs - theirs.mean(axis=0))
    assert ours.var(axis=0).mean() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored | {"schema_version": 5}, "Upgrade"),
        (lambda stored: stored | {"format": "other"}, "not a router file"),
        (lambda stored: stored | {"columns": stored["columns"][:1]}, "damaged"),
        (
            lambda stored: stored | {"rule": stored["rule"] | {"model": {"kind": "linear", "intercept": None}}},
            "damaged",
        ),
    ],
)
def test_a_bad_router_file_is_refused(rng, tmp_path, damage, message):
    (tmp_path / "router.json").write_text(json.dumps(damage(fitted(rng, "ridge").to_dict())))
    with pytest.raises(InputError, match=message):
        snrfloor.load_router(tmp_path / "router.json")


@pytest.mark.parametrize(
    "expression",
    [
        "a < 3 or kind == 'x`y`'",
        "not (1 < a <= 4) and kind != 'b'",
        "(a >= 2) & ~(`my flag` == True)",
        "kind in ['b', 'c'] or a not in (-1, 2)",
        "`my flag`",
    ],
)
def test_gates_agree_with_pandas(expression):
    frame = pd.DataFrame({"a": range(6), "kind": ["b", "c", "x`y`"] * 2, "my flag": [True, False] * 3})
    expected = frame.eval(expression, engine="python").tolist()
    assert Gate(expression).holds(frame).tolist() == expected
    assert Gate(expression).holds(frame.astype(str)).tolist() == expected
    assert Gate(expression).holds(frame.to_dict("records")).tolist() == expected


@pytest.mark.parametrize(
    "expression", ["print('ran')", "a.real > 0", "a + 1 > 2", "a = 1", "1 < 2", "", "-" * 3000 + "a"]
)
def test_a_gate_is_never_run_as_code(expression):
    with pytest.raises(InputError, match="Cannot read the gate"):
        Gate(expression)


def test_whole_numbers_are_one_category_however_they_were_written(rng):
    frame = pd.DataFrame({"code": rng.integers(4, size=400) * 1.0})
    router = snrfloor.audit(
        frame.assign(d=frame["code"] + rng.normal(size=400)), delta="d", categorical="code", policies="ridge"
    ).router
    assert np.array_equal(router.score(frame.astype(str)), router.score(frame))


def test_a_text_router_spends_its_budget_on_text_it_has_not_seen(rng):
    def prompts(n):
        hard = rng.random(n) < 0.5
        words = [rng.integers(300, size=12) + 200 * each for each in hard]
        return pd.DataFrame(
            {"prompt": [" ".join(f"w{w}" for w in row) for row in words], "d": 2 + hard + rng.normal(size=n) / 2}
        )

    router = snrfloor.audit(prompts(400), delta="d", text="prompt", policies="ridge", n_resamples=99).router
    assert router.decide(prompts(3000)).mean() == pytest.approx(0.2, abs=0.07)  # 3.5 errors of 400 rows


def test_route_cautions_of_drift_and_names_the_columns(cli, rng):
    fitted(rng, "ridge").save("router.json")
    fresh = pd.DataFrame({"length": 1.0, "kind": ["chat", "poem"], "prompt": "greet"})
    fresh.to_csv("new.csv", index=False)
    result = cli("route", "router.json", "new.csv", "--json").json
    (caution,) = result["cautions"]
    assert (caution["code"], caution["columns"]) == ("drift", ["kind"])
    assert result["warnings"] == [caution["message"]]
    assert [row["unfamiliar"] for row in result["decisions"]] == [False, True]

    fresh[:1].to_csv("familiar.csv", index=False)
    assert cli("route", "router.json", "familiar.csv", "--json").json["cautions"] == []


def test_route_reads_the_encoding_that_it_is_given(cli):
    replace(snrfloor.load_router(STORED / "v1" / "router-gate.json"), rule=GateRule("kind == 'задача'", 1.0)).save(
        "router.json"
    )
    Path("new.csv").write_text("kind,length\nзадача,1\nчат,2\n", encoding="cp1251")  # noqa: RUF001
    result = cli("route", "router.json", "new.csv", "--encoding", "cp1251", "--json").json
    assert [row["call"] for row in result["decisions"]] == [True, False]


def test_route_names_the_line_of_a_bad_cell(cli, rng):
    fitted(rng, "ridge", features="length").save("router.json")
    Path("new.csv").write_text("length,kind\n1,chat\nlong,chat\n")
    run = cli("route", "router.json", "new.csv")
    assert run.code == 2
    assert "new.csv, line 3, column 'length': 'long' is not a number" in run.err


@pytest.mark.parametrize(("shift", "sign"), [(1.5, "over its budget"), (-1.5, "on a budget"), (1000, "audited range")])
def test_route_cautions_when_the_share_of_calls_or_a_range_has_moved(cli, rng, shift, sign):
    audited = pd.DataFrame(rng.normal(size=(600, 2)), columns=["x", "d"]).eval("d = d + x + 1")
    snrfloor.audit(audited, delta="d", features="x", policies="ridge", n_resamples=19).router.save("router.json")
    pd.DataFrame({"x": rng.normal(size=400) + shift}).to_csv("new.csv")
    cautions = cli("route", "router.json", "new.csv", "--json").json["cautions"]
    assert any(each["code"] == "drift" and sign in each["message"] for each in cautions)
