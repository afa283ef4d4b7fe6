"""A column that names its own part keeps it, whatever pattern or spelling the options use."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

N = 600


@pytest.fixture
def calls(rng):
    rows = pd.DataFrame({"id": np.arange(N).repeat(2), "system": ["small", "large"] * N})
    rows["prompt_length"] = rng.normal(size=N).repeat(2)
    return rows.assign(score=1.0 * (rng.random(2 * N) < 0.6), cost=[0.01, 0.1] * N)


@pytest.fixture
def log(calls, rng):
    chance = np.where(calls["prompt_length"][::2] > 0, 0.8, 0.2)
    is_large = rng.random(N) < chance
    return calls.iloc[2 * np.arange(N) + is_large].assign(propensity=np.where(is_large, chance, 1 - chance))


@pytest.mark.parametrize("part", ["propensity", "label", "group", "cost"])
def test_a_pattern_leaves_such_a_column_its_part(calls, log, part):
    rows = {
        "propensity": log,
        "label": calls.assign(label=(1 - calls["score"]).where(calls["id"] % 4 == 0)),
        "group": calls.assign(group=calls["id"] // 10),
        "cost": calls,
    }[part]
    named, matched = (snrfloor.load_scores(rows, features=name) for name in ("prompt_length", "*"))
    assert matched.layout == named.layout
    assert matched.layout["cost_col" if part == "cost" else part] == part
    assert np.array_equal(matched.scores, named.scores)


def test_a_logs_propensity_cannot_be_named_as_a_feature(log):
    with pytest.raises(snrfloor.InputError, match="'propensity' is known only after a call"):
        snrfloor.load_scores(log, logged=True, features="propensity")


def test_a_wide_logs_one_column_of_costs_names_itself(log):
    scores = {name: log["score"].where(log["system"] == name) for name in ("small", "large")}
    rows = log.drop(columns=["system", "score"]).assign(**scores)
    table = snrfloor.load_scores(rows, systems=list(scores), logged=True)
    assert table.costs.mean(axis=0) == pytest.approx([0.01, 0.1])


@pytest.mark.parametrize(
    ("grades", "words"),
    [("1=1,2=0", [1, 2]), ("Right=1, Wrong=0", ["Right", "Wrong"]), (["Yes, all=1", "No=0"], ["Yes, all", "No"])],
)
def test_grades_may_be_one_text_as_on_the_command_line(calls, grades, words):
    graded = calls.assign(score=np.where(calls["score"] == 1, *words))
    assert np.array_equal(snrfloor.load_scores(graded, grades=grades).scores, snrfloor.load_scores(calls).scores)


def test_advice_takes_columns_that_have_costs_for_the_systems(calls):
    rows = calls.pivot(index="id", columns="system", values=["score", "cost"])
    rows.columns = [system if part == "score" else f"{system}_cost" for part, system in rows.columns]
    with pytest.raises(snrfloor.InputError, match=r":\n\s+--base small --costly large$"):
        snrfloor.audit(rows.reset_index(drop=True))


def test_ids_may_restart_in_each_wide_file_and_are_then_checked_as_repeats(rng, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in ("maths", "law")]
    for path in files:
        pd.DataFrame({"id": range(100), "base": rng.random(100), "costly": rng.random(100)}).to_csv(path, index=False)
    result = snrfloor.audit(files)
    assert (result.n, result.groups, [caution.code for caution in result.cautions]) == (200, 100, ["repeats"])


def test_scores_far_from_zero_are_no_totals_but_their_mean_is(rng):
    rows = pd.DataFrame(1e6 + rng.random((200, 2)), columns=["base", "costly"])
    assert snrfloor.load_scores(rows).notes.cautions == []
    rows.loc[200] = rows.mean().round(4)
    assert [caution.code for caution in snrfloor.load_scores(rows).notes.cautions] == ["totals"]
