"""A world's answers, lengths, checks, segments, latencies and second metric are as its settings say."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import snrfloor
from snrfloor import InputError, SystemWorld

PLAIN = SystemWorld(n=40_000, systems=3, confidence=0.5, cost_spread=0.3)
FURTHER = {"answers": 4, "length": 0.5, "checker": 0.6, "latency": 200, "tradeoff": 0.2}
WITH_REPLIES = replace(PLAIN, **FURTHER, segments=3, segment_harm=0.25)
#: Some dozens of means are compared, and a true match leaves this band in about one of 150,000.
BAND = 4.5


@pytest.fixture(scope="module")
def drawn():
    return snrfloor.simulate(WITH_REPLIES)


def near(values, wanted):
    return np.all(np.abs(np.mean(values, axis=0) - wanted) <= BAND * stats.sem(values))


def test_further_columns_move_no_other_draw():
    plain = snrfloor.simulate(replace(PLAIN, n=200))[0].to_frame()
    further = snrfloor.simulate(replace(PLAIN, n=200, segments=3, **FURTHER))[0].to_frame()
    assert further[plain.columns].equals(plain)


def test_right_answers_agree_and_wrong_ones_as_often_as_the_tempting_option_makes_them(drawn):
    table, _ = drawn
    agree = table.signals["answer"][:, 0] == table.signals["answer"][:, 1]
    right = table.scores[:, :2].sum(axis=1)
    assert (agree[right == 2].all(), agree[right == 1].any()) == (True, False)
    assert near(agree[right == 0], 0.5**2 + (1 - 0.5**2) / 3)
    for option in range(4):
        assert near(table.scores[table.signals["answer"][:, 0] == option, 0], drawn[1].scores[0])


def test_a_check_has_its_correlation_with_the_score_and_its_price(drawn):
    table, _ = drawn
    assert near(stats.zscore(table.signals["check"]) * stats.zscore(table.scores), 0.6)
    assert (table.signal_costs == WITH_REPLIES.checker_price).all()


def test_short_replies_are_better_only_if_length_is_set_above_zero(drawn):
    def link(table):
        return stats.zscore(np.log(table.signals["tokens_out"])) * stats.zscore(table.scores)

    assert (link(drawn[0]).mean(axis=0) < -0.2).all()
    assert near(link(snrfloor.simulate(replace(PLAIN, length=0))[0]), 0)


def test_the_truth_has_each_segment_latency_and_second_score(drawn):
    table, truth = drawn
    assert near(table.scores, truth.scores)
    for (name, scores), share in zip(truth.segments.items(), WITH_REPLIES.segment_shares, strict=True):
        rows = (table.features["segment"] == name).to_numpy()
        assert near(rows, share)
        assert near(table.scores[rows], scores)
    assert np.subtract(truth.scores, truth.segments["g2"])[[0, -1]] == pytest.approx([0.25, 0])
    assert truth.latencies[::2] == pytest.approx((200, 600))
    assert near(table.latency, truth.latencies)
    assert truth.second_scores == pytest.approx((0.8, 0.7, 0.9))
    assert near(table.other_scores["second"], truth.second_scores)


def test_the_file_is_read_back_whole_by_the_command_that_simulate_suggests(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"n": 200, "systems": 3, "segments": 2, **FURTHER}
    printed = cli("simulate", "systems", "--out", "runs.csv", *(f"--{name}={each}" for name, each in settings.items()))
    command = next(line for line in (printed.out + printed.err).splitlines() if "snrfloor choose" in line)
    assert cli(*shlex.split(command.partition("snrfloor")[2]), "--out", "out").code == 0
    read = snrfloor.load_scores("runs.csv", **snrfloor.load_router("out/router.json").layout)
    table, truth = snrfloor.simulate(SystemWorld(**settings))
    assert set(read.call_columns) == set(table.call_columns)
    for name in set(table.call_columns) - {"answer"}:
        np.testing.assert_allclose(read.call_columns[name], table.call_columns[name], rtol=1e-4, atol=1e-5)
    assert json.loads(next(Path().glob("*truth*")).read_text())["truth"]["segments"] == truth.segments


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"answers": 4, "noise": "gaussian"}, "right or wrong"),
        ({"segment_harm": 0.1}, "Set segments"),
        ({"segments": 2, "segment_harm": 0.9}, "Lower segment_harm"),
        ({"latency": 100, "logging": 0}, "A log has only"),
    ],
    ids=str,
)
def test_settings_that_cannot_hold_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SystemWorld(**settings)
