"""What a reply brings beside its score is read alike in every layout, and by every command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.adapters.scores.layout import Layout, Needs
from snrfloor.adapters.scores.requests import load_requests
from snrfloor.core.notes import Notes
from snrfloor.core.plans import costly_where
from snrfloor.studies.pipeline import load_table
from tests.contracts.layouts import LAYOUTS, SYSTEMS, N, sound_study

NAMED = {"answer": "said", "signals": ["check"], "signal_cost": "fee", "latency": "wait", "also": {"safe": 0.9}}
HELD = ("wide", "long", "files")
#: The answers in one list agree.
SPELLINGS = [["Oslo", " oslo. ", "OSLO"], ["3", "3.0", "3.00"], ["None", "none", "None."], ["NA", "na", "Na"]]


def study_with_replies(**options):
    rng = np.random.default_rng(3)
    study = replace(sound_study(), options={"cost_col": "usd"} | NAMED | options)
    calls, size = study.calls, 2 * N
    calls["meant"] = rng.integers(4, size=size)
    calls["said"] = [SPELLINGS[meant][rng.integers(3)] for meant in calls["meant"]]
    calls.loc[[4, 5, 7], "said"] = ""
    calls["check"], calls["fee"] = rng.normal(size=size).round(3), rng.uniform(0, 0.001, size).round(6)
    calls.loc[8, ["check", "fee"]] = np.nan
    calls["wait"], calls["safe"] = rng.uniform(100, 900, size).round(1), rng.integers(2, size=size)
    calls["output_tokens"] = rng.integers(1, 300, size)
    study.per_system += ["meant", "said", "check", "fee", "wait", "safe", "output_tokens"]
    return study


def loaded(study, layout):
    written = LAYOUTS[layout](study)
    return snrfloor.load_scores(written.files, **{"systems": SYSTEMS} | written.options)


def chosen(study, layout="long"):
    written = LAYOUTS[layout](study)
    return snrfloor.choose(written.files, systems=SYSTEMS, keep=0.9, **written.options)


def cells(study, column):
    return study.calls[column].to_numpy().reshape(-1, 2)


def agreeing(study):
    return (np.ptp(cells(study, "meant"), axis=1) == 0) & (cells(study, "said") != "").all(axis=1)


def check_signals(signals, study):
    assert set(signals) == {"answer", "tokens_out", "check"}
    np.testing.assert_array_equal(signals["answer"][:, 0] == signals["answer"][:, 1], agreeing(study))
    np.testing.assert_array_equal(np.isnan(signals["answer"]), cells(study, "said") == "")
    np.testing.assert_array_equal(signals["tokens_out"], cells(study, "output_tokens"))
    np.testing.assert_array_equal(signals["check"], cells(study, "check"))


def check_table(table, study):
    check_signals(table.signals, study)
    np.testing.assert_array_equal(table.signal_costs, np.nan_to_num(cells(study, "fee")))
    np.testing.assert_array_equal(table.latency, cells(study, "wait"))
    np.testing.assert_array_equal(table.other_scores["safe"], cells(study, "safe"))
    np.testing.assert_array_equal(table.costs, cells(study, "usd"))


@pytest.mark.parametrize("layout", HELD)
def test_every_layout_gives_the_columns_and_its_saved_options_read_them_again(layout):
    study = study_with_replies()
    table = loaded(study, layout)
    check_table(table, study)
    assert table.notes.cautions == []
    check_table(snrfloor.load_scores(LAYOUTS[layout](study).files, **table.layout), study)
    check_table(snrfloor.load_scores(table), study)


@pytest.mark.parametrize("layout", HELD)
def test_a_streamed_input_gives_them_too(layout, monkeypatch):
    study = study_with_replies()
    written = LAYOUTS[layout](study, ".parquet")
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "100")
    seen = []

    def planner(part):
        seen.append(set(part.call_columns))
        return costly_where(part.signals["check"][:, 0] > 0)

    layout = Layout(systems=SYSTEMS, **written.options)
    table = load_table(written.files, layout, Needs(command="", all_at_once=None), 0.05, planners={planner: 1})
    assert table.streamed is not None
    check_table(table.take(np.argsort(table.arrival)), study)
    assert all(each == set(table.call_columns) for each in seen)


@pytest.mark.parametrize("layout", HELD)
def test_new_requests_have_the_signals_of_the_table(layout):
    study = study_with_replies()
    table = loaded(study, layout)
    files = LAYOUTS[layout](study).files
    check_signals(load_requests(files, Layout(**table.layout), [], [*table.signals], SYSTEMS, Notes()).signals, study)


def test_a_router_keeps_the_options_and_new_rows_may_lack_what_it_does_not_read(cli):
    study = study_with_replies()
    LAYOUTS["long"](study)
    words = "--id item --system model --score quality --cost-col usd --worth 10 --answer said --signals check"
    words += " --signal-cost fee --latency wait --also safe=0.9 --out out"
    assert cli("choose", "runs.csv", *words.split()).code == 0
    router = snrfloor.load_router("out/router.json")
    assert {name: router.layout[name] for name in NAMED} == NAMED
    assert snrfloor.evaluate(router, "runs.csv").n == N
    result = snrfloor.evaluate(router, LAYOUTS["long"](sound_study(seed=2)).files)
    assert "These rows have no 'wait', so the plan is not judged on it." in result.warnings


def test_usual_columns_are_read_unasked_unless_they_are_unfit_or_passed_over():
    rows = sound_study().calls.assign(latency_ms=250.0, completion_tokens=7)
    named = {"id": "item", "system": "model", "score": "quality"}
    assert set(snrfloor.load_scores(rows, **named).call_columns) == {"latency", "tokens_out"}
    assert snrfloor.load_scores(rows, **named, latency="", tokens_out="").call_columns == {}
    assert snrfloor.load_scores(rows.assign(latency_ms="slow", completion_tokens=-1), **named).call_columns == {}
    as_score = snrfloor.load_scores(rows, **named | {"score": "completion_tokens"}, lower_is_better=True)
    assert set(as_score.call_columns) == {"latency"}


def test_a_call_with_no_whole_answer_agrees_with_nothing_and_gets_the_lowest_second_score():
    study = study_with_replies()
    study.calls["status"] = "ok"
    study.calls.loc[0, ["status", "safe"]] = "refused", np.nan
    table = loaded(study, "long")
    assert (np.isnan(table.signals["answer"][0, 0]), table.other_scores["safe"][0, 0]) == (True, 0)


@pytest.mark.parametrize("layout", HELD)
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("check", "high", "is not a number"),
        ("wait", -3.0, "is negative"),
        ("fee", np.nan, "has no 'fee'"),
        ("safe", np.nan, "is missing.*--drop"),
    ],
)
def test_a_faulty_cell_is_refused_with_its_place(layout, column, value, message):
    study = study_with_replies()
    study.mark(column, value)
    file, line = LAYOUTS[layout](study).place
    with pytest.raises(snrfloor.InputError, match=f"{file}, line {line}.*{message}"):
        loaded(study, layout)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signals": "quality"}, "is a reward column"),
        ({"answer": "quality"}, "is a reward column"),
        ({"confidence": "quality"}, "is a reward column"),
        ({"signals": "safe"}, "is a reward column"),
        ({"features": "check"}, "known only after a call"),
        ({"signals": ()}, "--signal-cost is the cost of --signals"),
        ({"latency": "absent"}, "absent"),
        ({"also": "safe=95"}, "at most 1"),
        ({"logged": True}, "which a log lacks"),
        ({"repeat": "meant"}, "cannot be averaged"),
    ],
    ids=str,
)
def test_options_that_cannot_hold_are_refused(options, message):
    with pytest.raises(snrfloor.InputError, match=message):
        loaded(study_with_replies(**options), "long")


@pytest.mark.parametrize("column", ["check", "said"])
def test_a_signal_that_copies_the_score_gets_a_caution(column):
    study = study_with_replies()
    assert "leak" not in [caution.code for caution in chosen(study).cautions]
    study.calls["quality"] = study.calls["safe"] ^ (study.calls["length"] > 0.5)
    study.calls[column] = study.calls["quality"].mask(study.calls["fee"].isna()) * 7
    leaks = [caution.columns for caution in chosen(study).cautions if caution.code == "leak"]
    assert leaks == [("check" if column == "check" else "answer",)]


def test_a_second_metric_that_is_named_like_a_loss_gets_a_caution():
    rows = pd.DataFrame({"a": [0, 1] * 10, "b": 1, "a_error_rate": 0.1, "b_error_rate": 0.2})
    table = snrfloor.load_scores(rows, systems=["a", "b"], also="error_rate=0.9")
    assert [caution.code for caution in table.notes.cautions] == ["direction"]
