"""Reader rules with features: the verdict, the rule that is served, and its evaluation."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import BayesianRidge

import snrfloor
from snrfloor.analyses.readers.decisions import prepared
from snrfloor.analyses.readers.document_features import DocumentFeatures, feature_weights
from snrfloor.analyses.readers.rules import Profile
from tests import STORED

QUICK = {"n_splits": 20, "n_resamples": 19, "controls": False}
FLAGS = ("--n-splits", 20, "--n-resamples", 19, "--no-controls")


def two_tastes(seed=0, queries=120, swapped=False):
    """Tables help one reader and harm the other, and prose does the opposite, wherever the passage stands."""
    rng = np.random.default_rng(seed)
    rows = []
    for query in range(queries):
        for document in range(3):
            is_table = rng.random() < 0.5
            words = rng.choice(["row", "column", "cell"] if is_table else ["story", "once", "tale"], 4)
            passage = " ".join([*words, *(f"w{at}" for at in rng.integers(200, size=4))])
            for reader, likes_tables in (("ada", not swapped), ("bo", swapped)):
                utility = (0.3 if is_table == likes_tables else -0.3) + rng.normal(0, 0.4)
                rows.append((reader, f"q{query}", f"d{document}", utility, passage, "table" if is_table else "prose"))
    return pd.DataFrame(rows, columns=["reader", "query", "document", "utility", "passage", "form"])


def test_weights_are_shrunk_as_bayesian_ridge_shrinks_them(rng):
    features = rng.normal(size=(300, 1, 20))
    target = features @ rng.normal(0, 0.06, 20) + rng.normal(size=(300, 1))
    reference = BayesianRidge(fit_intercept=False).fit(features[:, 0], target[:, 0]).coef_
    (ours,) = feature_weights(features, target[None], shrink=True)
    assert np.corrcoef(ours, reference)[0, 1] > 0.999
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(reference), rel=0.3)  # penalties are 2.15 times apart
    least_squares = np.linalg.lstsq(features[:, 0], target[:, 0])[0]
    assert feature_weights(features, target[None], shrink=False)[0] == pytest.approx(least_squares, abs=1e-6)


@pytest.mark.parametrize("options", [{"features": "form"}, {"text": "passage"}, {"features": "fo*"}])
def test_a_taste_for_content_is_found_only_by_a_rule_that_sees_it(options):
    blind = snrfloor.stability(two_tastes(), **QUICK)
    assert not blind.decisions["ranking"][0].gain.positive
    assert not blind.router.ranking.is_specific
    result = snrfloor.stability(two_tastes(), **options, **QUICK)
    assert (result.verdict.ranking, result.verdict.inclusion, result.geometries) == ("supported", "supported", {})
    assert result.decisions["inclusion"][0].gain.estimate > 0.1
    candidates = [{"form": "prose", "passage": "once story tale"}, {"form": "table", "passage": "row cell column"}]
    for_ada, for_bo = (result.router.decide(candidates, reader=name) for name in ("ada", "bo"))
    assert (for_ada.rank.tolist(), for_ada.include.tolist()) == ([2, 1], [False, True])
    assert (for_bo.rank.tolist(), for_bo.include.tolist()) == ([1, 2], [True, False])


def test_the_served_rule_predicts_what_the_judged_one_does(tmp_path):
    evidence = (snrfloor.EvidenceType("supporting", 2), snrfloor.EvidenceType("noise", 2))
    world = replace(
        snrfloor.load_world("content-tastes"), evidence=evidence, strata=2, signed_stability=1, missing=0.05
    )
    tensor, _ = snrfloor.simulate(world)
    snrfloor.stability(tensor, **QUICK).router.save(tmp_path / "router.json")
    router = snrfloor.load_router(tmp_path / "router.json")
    utility, known, scale = prepared(tensor, DocumentFeatures.of(tensor), "inclusion")
    blocks = np.zeros(world.queries, dtype=int)
    expected = scale * Profile(utility, known, blocks).predict(1, blocks == 0, shrink=True).specific
    candidates = tensor.to_frame().query("condition != 'closed_book'")
    assert router.inclusion.is_specific
    assert router.decide(candidates).utility == pytest.approx(expected.ravel(), abs=1e-6)


def test_a_rule_is_saved_routed_and_held_to_its_promise(cli):
    two_tastes().to_csv("old.csv", index=False)
    two_tastes(1).to_csv("new.csv", index=False)
    two_tastes(1, swapped=True).to_csv("changed.csv", index=False)
    assert cli("stability", "old.csv", "--features", "form", *FLAGS, "--out", "out").code == 0
    assert cli("route", "out/router.json", "new.csv", "--out", "ranked.csv").code == 0
    new, ranked = two_tastes(1), pd.read_csv("ranked.csv")
    assert (ranked["include"] == ((new["form"] == "table") == (new["reader"] == "ada"))).all()
    assert set(ranked.groupby(["reader", "query"])["rank"].sum()) == {6}
    new.assign(form="poem").to_csv("poems.csv", index=False)
    for name, expected in (("new.csv", []), ("poems.csv", ["drift"])):
        assert [each["code"] for each in cli("route", "out/router.json", name, "--json").json["cautions"]] == expected

    kept = cli("evaluate", "out/router.json", "new.csv", "--json").json
    by_hand = (new["utility"] * ranked["include"]).mean() - new["utility"].mean()
    assert (kept["verdict"]["action"], kept["n"]) == ("kept", 120)
    assert kept["decisions"]["inclusion"]["over_no_rule"]["estimate"] == pytest.approx(by_hand)
    assert cli("evaluate", "out/router.json", "changed.csv", "--strict").code == 1
    assert cli("evaluate", "out/router.json", "old.csv", "--json").json["cautions"][0]["code"] == "leak"


def test_an_unknown_reader_gets_the_pooled_rule_and_no_reader_is_refused():
    router = snrfloor.stability(two_tastes(), features="form", **QUICK).router
    candidates = [{"form": "table"}, {"form": "prose"}]
    between = np.mean([router.decide(candidates, reader=name).utility for name in ("ada", "bo")], axis=0)
    assert router.decide(candidates, reader="cy").utility == pytest.approx(between)
    with pytest.raises(snrfloor.InputError, match="depends on the reader"):
        router.decide(candidates)


@pytest.mark.parametrize("field", ["readers", "kinds", "ranking", "columns", "names"])
def test_a_damaged_rule_is_refused(tmp_path, field):
    stored = snrfloor.stability(two_tastes(), features="form", **QUICK).router.to_dict()
    stored[field] = stored[field][1:] if isinstance(stored[field], list) else dict(list(stored[field].items())[1:])
    (tmp_path / "router.json").write_text(json.dumps(stored))
    with pytest.raises(snrfloor.InputError, match="damaged"):
        snrfloor.load_router(tmp_path / "router.json")


def test_a_stored_rule_decides_as_it_did():
    folder = STORED / "v2"
    rows = pd.read_csv(folder / "ranker-rows.csv")
    ranked = snrfloor.load_router(folder / "ranker.json").decide(rows)
    assert (ranked.rank.tolist(), ranked.include.tolist()) == (rows["rank"].tolist(), rows["include"].tolist())


def test_a_feature_that_is_known_only_after_a_call_is_refused_or_flagged():
    rows = two_tastes()
    with pytest.raises(snrfloor.InputError, match="same for all"):
        snrfloor.stability(rows.assign(length=range(len(rows))), features="length", **QUICK)
    of_ada = rows["utility"].where(rows["reader"] == "ada")
    result = snrfloor.stability(rows.assign(hint=of_ada), features="hint", **QUICK)
    assert "leak" in [caution.code for caution in result.cautions]
    assert result.verdict.in_doubt


def test_too_thin_says_how_many_more_queries_and_calls():
    tensor, _ = snrfloor.simulate(snrfloor.ReaderWorld(readers=3, queries=40, documents=4, repeats=2, lean=0))
    verdict = snrfloor.stability(tensor, **QUICK).verdict
    assert set(verdict.to_settle) == {"ranking", "inclusion"}
    assert verdict.more_queries == max(each.queries for each in verdict.to_settle.values())
    assert verdict.to_settle["ranking"].calls == verdict.to_settle["ranking"].queries * 2 * 3 * 5


def test_drop_leaves_out_faulty_rows_and_counts_them():
    rows = two_tastes()
    faulty = pd.concat([rows, rows[:2], rows[2:3].assign(utility=9), rows[:1].assign(query="")])
    with pytest.raises(snrfloor.InputError, match="--drop"):
        snrfloor.stability(faulty, **QUICK)
    result = snrfloor.stability(faulty, drop=True, **QUICK)
    assert result.dropped == {"an empty name": 1, "an earlier copy": 2, "a cell in dispute": 2}
    assert result.decisions == snrfloor.stability(rows.drop(index=2), **QUICK).decisions


def test_mirage_supports_reader_specific_inclusion(cli, real_data):
    columns = ("--query", "id", "--score", "correct", "--stratum", "dataset", "--baseline", "cot")
    options = (*columns, "--operator", "single", "--n-resamples", 19, "--out", "out", "--json")
    result = cli("stability", real_data / "mirage" / "table.csv.gz", *options).json
    assert (result["verdict"]["ranking"], result["verdict"]["inclusion"]) == ("not applicable", "supported")
    assert result["decisions"]["inclusion"][0]["gain"]["estimate"] == pytest.approx(0.011, abs=0.0025)
    router = snrfloor.load_router("out/router.json")
    retrieves = [router.decide([{"dataset": "medmcqa"}], reader=name).include[0] for name in result["reader_names"]]
    assert dict(zip(result["reader_names"], retrieves, strict=True)) == {"gpt-35-turbo-16k": True, "gpt-4-32k": False}
