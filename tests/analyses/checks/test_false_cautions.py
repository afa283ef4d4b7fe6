"""What looks like repeats or drift and is neither, beside the fault that it resembles."""

import numpy as np
import pandas as pd
import pytest

import snrfloor
from property_tests.caution_trials import cautions_of, right_or_wrong, vocabulary
from property_tests.drift_trials import drift_of, fitted_router

SUBJECTS = ["anatomy", "biology", "law", "physics"]


def codes(rows, **options):
    return [caution.code for caution in cautions_of(rows, **options)]


@pytest.mark.parametrize(("name", "is_feature"), [("history_length", True), ("history_length", False), ("c7", False)])
def test_rows_that_share_a_count_which_sets_their_noise_are_no_repeats(rng, name, is_feature):
    for _ in range(10):
        count = np.minimum(rng.zipf(1.5, 600), 400)
        rows = pd.DataFrame({name: count, "d": 0.007 + 0.01 * np.sqrt(count) * rng.normal(size=600)})
        assert "repeats" not in codes(rows, delta="d", features=[name] if is_feature else [])


@pytest.mark.parametrize("features", [[], ["sureness"]])
def test_rows_that_tie_on_a_fraction_are_no_repeats_though_it_predicts_their_effects(rng, features):
    rows = right_or_wrong(rng, 1000, each=5)
    assert codes(rows.assign(sureness=rng.random(200).repeat(5)), features=features) == []
    assert codes(rows.assign(user_id=np.arange(1000) // 5)) == ["repeats"]


def test_a_logs_rows_are_no_repeats_for_having_equal_features(rng):
    x = rng.integers(60, size=(4000, 2))
    rows = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "system": rng.choice(["small", "large"], 4000)})
    rows["score"] = rng.random(4000) < 0.02 + x[:, 0] / 600
    assert codes(rows, logged=True, features=["a", "b"]) == []
    twice = pd.concat([rows.assign(score=rng.random(4000))] * 2).sample(frac=1, random_state=0)
    assert codes(twice, logged=True, features=["a", "b"]) == ["repeats"]


def test_a_handful_of_copies_is_not_worth_a_caution(rng):
    rows = right_or_wrong(rng, 2000)
    assert codes(rows.assign(qid=np.arange(2000) % 1996)) == []
    assert codes(rows.assign(qid=np.arange(2000) % 1900)) == ["repeats"]


@pytest.fixture
def by_subject(rng):
    """Four subjects whose effects happen to rise down the rows, so that only a column can tell this from drift."""
    return right_or_wrong(rng, 2000, gain=np.repeat([-0.15, -0.05, 0.05, 0.15], 500))


@pytest.mark.parametrize(
    ("column", "labels", "expected"),
    [
        ("subject", SUBJECTS, []),
        ("course", SUBJECTS, []),
        ("id", [f"{subject}-{at}" for subject in SUBJECTS for at in range(500)], []),
        ("prompt_version", ["a", "b", "c", "d"], ["drift"]),
        ("when", ["Jan", "Feb", "Mar", "Apr"], ["drift"]),
    ],
)
def test_a_column_shows_whether_blocks_are_subjects_or_periods(by_subject, column, labels, expected):
    assert codes(by_subject.assign(**{column: np.repeat(labels, 2000 // len(labels))})) == expected


@pytest.mark.parametrize(("names", "expected"), [(SUBJECTS, []), (["week1", "week2", "week3", "week4"], ["drift"])])
def test_so_do_the_names_of_files(by_subject, tmp_path, names, expected):
    paths = [tmp_path / f"{name}.csv" for name in names]
    for at, path in enumerate(paths):
        by_subject[500 * at : 500 * (at + 1)].to_csv(path, index=False)
    assert codes(paths) == expected


def test_many_subjects_need_no_column_but_a_timestamp_still_shows_their_changes(rng):
    effect = (rng.normal(0, 0.3, 20) + np.linspace(0, 0.3, 20)).repeat(300) + rng.normal(size=6000)
    rows = pd.DataFrame({"d": effect})
    assert snrfloor.audit(rows, delta="d").cautions == ()
    assert codes(rows.assign(ts=1_700_000_000 + np.arange(6000)), delta="d") == ["drift"]


def test_a_router_sends_its_own_rows_as_its_verdict_says_however_its_folds_broke_ties(cli, rng):
    for _ in range(4):
        topic = rng.integers(3, size=2000)
        chances = np.array([[0.9, 0.9, 0.9], [0.88, 0.88, 0.9], [0.3, 0.3, 0.9]])[topic]
        rows = pd.DataFrame(rng.random(chances.shape) < chances, columns=["a", "b", "c"]).assign(topic=topic)
        rows.to_csv("runs.csv", index=False)
        price = {"a": 0.001, "b": 0.001, "c": 0.01}
        result = snrfloor.choose(rows, systems=list(price), price=price, categorical="topic", keep=0.95)
        result.router.save("router.json")
        routed = cli("route", "router.json", "runs.csv", "--json").json
        assert (result.choice.kind, routed["cautions"]) == ("router", [])
        assert routed["shares"] == pytest.approx(result.choice.calls, abs=3.5 * (0.25 / 2000) ** 0.5)


def test_the_rows_of_the_fit_are_no_drift_though_their_text_projects_with_more_spread(rng):
    words = vocabulary(rng, size=3000)
    rows = pd.DataFrame({"prompt": [" ".join(rng.choice(words, 20)) for _ in range(800)], "d": rng.normal(1, 1, 800)})
    router = fitted_router(rows[:400], "ridge")
    assert router.decide(rows[:400]).mean() > router.profile.call_share + 0.1
    assert drift_of(router, rows[:400]) == []
