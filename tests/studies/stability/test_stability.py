import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError, ReaderWorld
from snrfloor.adapters.readers.extras import read_lists
from snrfloor.adapters.readers.layout import ReaderLayout
from snrfloor.adapters.readers.load import load_readers
from snrfloor.adapters.readers.tensor import array_tensor
from snrfloor.analyses.readers.decisions import rule_gains
from snrfloor.core.verdict import Verdict
from snrfloor.studies.stability.verdict import stability_verdict

# One shape and these settings throughout, so that the kernels compile once.
SHAPE = (6, 60, 4)
QUICK = {"n_splits": 50, "n_resamples": 99}
FLAGS = ("--n-splits", 50, "--n-resamples", 99)
KINDS = [0, 0, 0, 1, 1, 1]


@pytest.fixture
def noise(rng):
    return rng.normal(size=SHAPE)


@pytest.fixture
def scores():
    return snrfloor.simulate(ReaderWorld(readers=6, queries=60, documents=4, operator="single"))[0].to_frame()


def run(data, **options):
    result = snrfloor.stability(data, **QUICK | {"controls": False} | options)
    json.dumps(result.to_dict(), allow_nan=False)
    assert {caution.message for caution in result.cautions} <= set(result.warnings)
    return result


def codes(result):
    return [caution.code for caution in result.cautions]


def test_opposite_tastes_support_ranking_but_not_inclusion_when_everything_helps(noise):
    taste = np.array([[1, 0, 0, -1], [-1, 0, 0, 1]])[KINDS][:, None]
    result = run(10 + noise + taste)
    assert (result.verdict.ranking, result.verdict.inclusion != "supported") == ("supported", True)
    assert result.decisions["ranking"][0].gain.positive
    assert isinstance(result.verdict, Verdict)
    assert result.verdict.action == result.to_dict()["verdict"]["action"] == "specific"


def test_opposite_levels_support_inclusion_but_not_ranking(noise):
    verdict = run(noise + np.array([1, -1])[KINDS][:, None, None]).verdict
    assert (verdict.ranking != "supported", verdict.inclusion) == (True, "supported")


def test_kinds_of_reader_with_no_position_habit_are_found_through_peers(noise, rng):
    result = run(0.5 * noise + rng.normal(size=(2, 60, 4))[KINDS])
    assert [each.gain.positive for each in result.decisions["ranking"]] == [False, True]
    assert "needs other readers to be run" in str(result.verdict)
    assert result.geometries["ordinal"].p_value == 0.01
    assert np.array(result.geometries["ordinal"].distances)[0].argsort()[:3].max() == 2
    assert len(snrfloor.plot(result).axes) == 1


def test_tastes_that_depend_on_the_stratum_are_found(noise):
    noise += np.array([1, -1])[KINDS][:, None, None] * np.outer(np.arange(60) % 2 * 2 - 1, [1, 1, -1, -1])
    assert rule_gains(array_tensor(noise, np.arange(60) % 2), "ranking", 0.05, 0)[0].gain.positive
    assert not rule_gains(array_tensor(noise), "ranking", 0.05, 0)[0].gain.positive


def test_noise_is_too_thin_until_there_is_much_of_it(noise, rng):
    thin = run(noise).verdict
    assert "until more queries show" in thin.summary
    assert thin.action == "collect"
    tensor = array_tensor(rng.normal(size=(6, 6000, 4)) + np.array([1, 0.5, -0.5, -1]))
    verdict = stability_verdict({k: rule_gains(tensor, k, 0.05, 0) for k in ("ranking", "inclusion")}, {}, tensor, 0.05)
    assert (verdict.ranking, verdict.inclusion) == ("not supported", "not supported")
    assert verdict.action == "pooled"


def test_what_is_undefined_is_explained_and_never_zero(noise):
    same = run(np.repeat(noise[:1], 6, axis=0))
    assert same.geometries["signed"].reliability is None
    assert same.geometries["signed"].p_value is None
    assert same.verdict.ranking == "not supported"
    assert all(
        low <= each.estimate <= high for each in run(noise).heterogeneity.variance.values() for low, high in [each.ci]
    )
    assert set(codes(same)) == {"undefined", "repeats"}
    assert "geometry is constant" in same.geometries["signed"].note

    still = run(np.zeros(SHAPE))
    assert (still.heterogeneity.sign_conflict.estimate, still.heterogeneity.reader_query.share) == (None, None)
    assert still.verdict.ranking == "too thin"
    assert "few_changes" in codes(still)

    noise[0, :30] = noise[1, 30:] = 0
    apart = run(noise)
    assert apart.to_dict()["geometries"]["signed"]["distances"][0][1] is None
    assert codes(apart) == ["undefined", "undefined"]  # the ordinal geometry, and the signed
    assert "1 of 15 reader pairs" in apart.cautions[0].message


def test_the_interaction_test_is_the_best_that_the_data_allow(scores, noise):
    assert run(scores, operator="single").heterogeneity.reader_query.method == "score shuffle"
    twice = pd.concat(
        [scores.assign(repeat=1, answer="a"), scores.assign(repeat=2, answer="b", score=scores["score"] / 2)]
    )
    repeated = run(twice, operator="single")
    assert repeated.heterogeneity.reader_query.method == "repeated runs"
    assert (repeated.retest.attenuation, repeated.retest.answer_agreement) == (1, 0)
    bare = run(noise)
    assert not bare.heterogeneity.reader_query.calibrated
    assert "cell shuffle" in " ".join(bare.warnings)
    assert codes(bare) == []


def test_paper_protocol(scores):
    result = run(scores, operator="single", protocol="paper")
    assert (result.aggregate, result.heterogeneity.reader_query.method) == ("median", "cell shuffle")
    assert next(iter(result.stable_world)) == "pair x position"
    assert result.stable_world["pair x position"].draws > 1000


def test_operators_by_hand():
    rows = pd.DataFrame(
        {"reader": 7, "query": 1, "condition": ["Full", "d10", "d2", "Closed_Book"], "score": [1, 0.25, 1, 0.5]}
    )
    loo = load_readers(rows, ReaderLayout(operator="loo"))
    assert (loo.documents, loo.utility.tolist(), loo.closed_book.tolist()) == (("d2", "d10"), [[[0, 0.75]]], [[0.5]])
    single = load_readers(rows, ReaderLayout(operator="single"))
    assert single.utility.tolist() == [[[0.5, -0.25]]]


def test_document_ids_of_their_own_in_each_query_become_positions(noise):
    rows = array_tensor(noise).to_frame()
    loaded = load_readers(rows.assign(document=rows["query"] + rows["document"]), ReaderLayout())
    assert np.array_equal(loaded.utility, noise)
    assert [(each.code, each.columns) for each in loaded.notes.cautions] == [("positions", ("document",))]


def test_a_missing_baseline_makes_missing_cells_and_says_so(scores):
    result = run(scores[1:], operator="single")
    assert result.missing_share == pytest.approx(4 / (6 * 60 * 4))
    assert codes(result)[0] == "missing"
    assert "baseline is missing for 1 " in result.warnings[0]


def test_each_arm_has_its_own_cautions(noise):
    second = noise.copy()
    second[0] = np.nan
    result = run(noise, compare=second)
    assert codes(result) == ["dropped", "dropped"]
    assert [each.message.startswith("Second arm: ") for each in result.cautions] == [False, True]
    assert result.comparison.readers == 5


def test_the_encoding_reaches_every_file(cli):
    tensor, truth = snrfloor.simulate(ReaderWorld(readers=6, queries=60, documents=4, operator="single"))
    names = [f"читатель {at}" for at in range(6)]
    tables = {
        "scores": tensor.to_frame(),
        "transfer": truth.transfer().to_frame(),
        "probe": pd.DataFrame({"reader": tensor.readers, "item": 1, "score": range(6)}),
        "lists": truth.lists().to_frame(),
    }
    for name, table in tables.items():
        table.replace(dict(zip(tensor.readers, names, strict=True))).to_csv(f"{name}.csv", encoding="cp1251")
    options = ("--encoding", "cp1251", "--json", *FLAGS)
    further = ("--transfer", "transfer.csv", "--probe", "probe.csv", "--compare", "scores.csv", "--no-controls")
    result = cli("stability", "scores.csv", "--operator", "single", *further, *options).json
    assert result["reader_names"] == result["transfer"]["readers"] == names
    assert result["comparison"]["readers"] == 6
    assert result["transfer"]["distances"]["probe"]["correlation"] is not None
    assert cli("list-stability", "lists.csv", *options).json["reader_names"] == names


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_table_with_none_of_the_expected_columns_gets_advice(tmp_path, ending):
    table = pd.DataFrame({"model": ["a"], "question": "b", "passage": "c", "em": 1})
    table.to_csv(tmp_path / "scores.csv", index=False)
    table.to_json(tmp_path / "scores.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "scores.parquet")
    with pytest.raises(InputError, match=r"no column 'reader'.* --reader model --query question --condition passage"):
        run(tmp_path / f"scores.{ending}")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f[f["reader"] < "r1"], {}, "Too few readers"),
        (lambda f: f[f["query"].isin(["q1", "q2"])], {}, "Too few queries"),
        (lambda f: pd.concat([f, f[7:8]]), {}, "duplicate: the cell 'r0', 'q1', 'd1'.*--repeat"),
        (lambda f: f[f["condition"] != "closed_book"], {}, "No row has the baseline"),
        (lambda f: f.assign(stratum=f["reader"]), {}, "differs from an earlier row of the same query"),
        (lambda f: f.assign(score="right"), {}, "not a number"),
        (lambda f: f, {"operator": None}, "add them to the command: --operator"),
        (lambda f: f, {"stratum": "topic"}, "no column 'topic'"),
        (lambda f: np.ones((6, 60)), {"operator": None}, "must have shape"),
    ],
)
def test_bad_input_gets_a_message(scores, change, options, message):
    with pytest.raises(InputError, match=message):
        run(change(scores), **{"operator": "single", **options})


def test_one_readers_utilities_can_be_audited(noise):
    tensor = array_tensor(noise + np.array([2, 0, 0, -2]))
    result = snrfloor.audit(tensor.to_rewards("r1"), policies="regimes", n_resamples=99)
    assert (result.n, result.groups, result.verdict.action) == (240, 60, "route")


def test_lists_tell_tastes_from_length_habits(rng):
    def lists(liking, lengths):
        ranks = (-liking).argsort(axis=2).argsort(axis=2) + 1.0
        ranks[ranks > np.reshape(lengths, (-1, 1, 1))] = np.nan
        rows = array_tensor(ranks).to_frame()
        return snrfloor.list_stability(rows, rank="utility", **QUICK)

    habits = lists(rng.normal(size=(6, 60, 8)), [1, 1, 2, 5, 6, 6])
    assert "no more than their lengths" in habits.summary
    assert habits.geometries["jaccard"].order_shuffle.p_value == 1
    tastes = lists(rng.normal(size=(2, 60, 8))[KINDS] + 0.5 * rng.normal(size=(6, 60, 8)), [6] * 6)
    assert "by more than their lengths" in tastes.summary
    assert codes(tastes) == []
    same = lists(np.repeat(rng.normal(size=(1, 60, 8)), 6, axis=0), [6] * 6)
    assert codes(same) == ["undefined", "undefined"]
    assert tastes.geometries["rbo"].size_matched.reliability == tastes.geometries["rbo"].reliability


def test_list_documents_can_be_matched_by_their_text():
    rows = pd.DataFrame(
        {"reader": ["a", "a", "b"], "query": 1, "text": ["The  Cat", "a dog", "the cat "], "rank": [2, 1, 1]}
    )
    first, second = read_lists(rows, {"document": "text"}, by_text=True)[0].lists[:, 0]
    assert first[1] == second[0] != first[0]


def test_simulate_then_every_part_of_the_command(cli):
    world = "--readers 6 --queries 60 --operator single --evidence supporting:2,misleading:1:0,noise:1 --strata 2"
    made = cli("simulate", "readers", *world.split(), "--out", "a.csv", "--transfer", "t.csv", "--lists", "l.csv")
    rows = pd.read_csv("a.csv")
    rows[rows["condition"] == "closed_book"].drop(columns="evidence_type").to_parquet("baselines.parquet")
    rows[rows["condition"] != "closed_book"].to_csv("a.csv", index=False)
    rows.to_csv("arm.csv", index=False)
    pd.DataFrame({"reader": [f"r{at}" for at in range(6)], "item": 1, "score": [1, 1, 1, 1, 1, 0]}).to_csv("p.csv")
    command = shlex.split(made.out.split("Next: snrfloor ")[1])
    extras = ("baselines.parquet", "--probe", "p.csv", "--compare", "arm.csv", "--out", "out", "--json")
    result = cli(*command, *extras, *FLAGS, "--controls").json
    assert [each["decision"] for each in result["controls"]] == ["ranking", "inclusion"]
    assert (result["readers"], result["queries"], result["missing_share"]) == (6, 60, 0)
    assert list(result["geometries"]["signed"]["by_evidence_type"]) == ["misleading", "noise", "supporting"]
    assert result["geometries"]["signed"]["label_balanced"]["reliability"] is not None
    assert result["transfer"]["exchangeable_advantage"] > 0
    assert result["comparison"]["geometries"]["ordinal"]["difference"]["median"] == 0
    assert "5 of 6 readers" in {each["code"]: each["message"] for each in result["cautions"]}["ceiling"]
    assert Path("out/report.html").read_text().count("data:image/svg") == 5
    assert "lengths only" in cli("list-stability", "l.csv", *FLAGS, "--out", "lists.html").out


def test_four_real_models_are_too_thin(cli, real_data):
    options = "--operator single --baseline closedbook --reader-from qa_[^_]+_(.+)_per_example --query question"
    options += " --condition condition,num_documents,gold_index --score em_full --json"
    result = cli("stability", *sorted((real_data / "nq-readers").glob("qa_*.csv")), *options.split(), *FLAGS).json
    assert (result["readers"], result["queries"], result["documents"]) == (4, 100, 16)
    assert (result["verdict"]["ranking"], result["verdict"]["inclusion"]) == ("too thin", "too thin")
    assert {"small_sample", "binary"} <= {each["code"] for each in result["cautions"]}
