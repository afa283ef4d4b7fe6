"""Faults in readers' scores get their cautions, in `stability` and in a plan's pilot."""

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.adapters.readers.tensor import array_tensor

QUICK = {"n_splits": 20, "n_resamples": 19, "controls": False}


@pytest.fixture
def utility(rng):
    """Six interchangeable readers."""
    return rng.normal(size=(150, 4)) + rng.normal(size=(6, 150, 4))


def codes(result):
    return [caution.code for caution in result.cautions]


@pytest.mark.parametrize("copy", [lambda own: own, lambda own: 0.8 * own + 0.05 * np.sin(100 * own)])
def test_a_copied_reader_is_named_and_earns_no_rule(utility, copy):
    utility[1] = copy(utility[0])
    result = snrfloor.stability(utility, **QUICK)
    assert codes(result) == ["repeats"]
    assert "'r0', 'r1'" in result.cautions[0].message
    assert "supported" not in (result.verdict.ranking, result.verdict.inclusion)
    assert result.verdict.in_doubt
    assert "repeats" in codes(snrfloor.plan_readers(pilot=utility, reliability=0.5, trials=40))


def test_copied_queries_are_found_by_their_scores(utility, rng):
    copies = utility[:, :30].repeat(5, axis=1) + 0.05 * rng.normal(size=utility.shape)
    (caution,) = [each for each in snrfloor.stability(copies, **QUICK).cautions if each.code == "repeats"]
    assert "may be only 30" in caution.message


def test_copied_queries_are_found_in_a_column_that_was_not_named(utility):
    rows = array_tensor(utility).to_frame()
    rows["question"] = "What is the capital of land " + (rows["query"].str[1:].astype(int) // 3).astype(str)
    (caution,) = snrfloor.stability(rows, **QUICK).cautions
    assert (caution.code, caution.columns) == ("repeats", ("question",))


def test_readers_that_number_their_questions_differently(utility):
    rows = array_tensor(utility).to_frame()
    number = rows["query"].str[1:].astype(int)
    rows["question"] = "Question " + number.where(rows["reader"] != "r2", 149 - number).astype(str)
    result = snrfloor.stability(rows, **QUICK)
    assert codes(result) == ["pairing"]
    assert "--query question" in result.cautions[0].message


@pytest.mark.parametrize("damage", [lambda own: 100 * own, lambda own: np.where(own > 0.95, -1, own)])
def test_a_reader_on_another_scale_or_with_failure_codes(rng, damage):
    scores = rng.random((6, 60, 4))
    scores[2] = damage(scores[2])
    index = pd.MultiIndex.from_product([list("abcdef"), range(60), ["full", "d1", "d2", "d3"]])
    rows = pd.DataFrame({"score": scores.ravel()}, index.set_names(["reader", "query", "condition"])).reset_index()
    assert codes(snrfloor.stability(rows, operator="loo", **QUICK)) == ["scale"]


def test_utilities_on_another_scale_and_a_name_that_sounds_like_a_loss(utility):
    rows = array_tensor(utility).to_frame().rename(columns={"utility": "error"})
    assert codes(snrfloor.stability(rows, utility="error", **QUICK)) == ["direction"]
    utility[3] *= 100
    assert codes(snrfloor.stability(utility, **QUICK)) == ["scale"]


def test_the_caution_stands_in_the_verdicts_box(cli, utility):
    utility[1] = utility[0]
    array_tensor(utility).to_frame().to_csv("scores.csv")
    assert "In doubt: Some readers" in cli("stability", "scores.csv", "--n-resamples", 19, "--no-controls").out


def test_a_loaded_tensor_brings_what_its_file_showed_to_every_study(utility):
    rows = array_tensor(utility, None, None).to_frame()
    rows["question"] = "question number " + (rows["query"].str[1:].astype(int) // 3).astype(str)
    rows.loc[7, "reader"] = ""
    from_file = snrfloor.stability(rows, drop=True, **QUICK)
    assert codes(from_file) == ["dropped", "repeats"]
    tensor = snrfloor.load_utilities(rows, drop=True)
    for _ in range(2):
        loaded = snrfloor.stability(tensor, **QUICK)
        assert (loaded.warnings, loaded.provenance.inputs) == (from_file.warnings, from_file.provenance.inputs)
    assert codes(tensor.notes) == ["dropped"]
