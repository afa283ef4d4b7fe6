"""A plan's positive control, its reason for being unreachable, and the gain that a plan for readers takes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestPower

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, ReaderWorld

#: Every document helps every reader, on average, so no reader should leave any out.
ALL_HELP = ReaderWorld(readers=3, documents=2, lean=3, signed_stability=0.5, decoding_noise=0)


@pytest.mark.parametrize("simulate", [False, True])
def test_the_control_of_a_mean_agrees_with_statsmodels(simulate):
    plan = snrfloor.plan_mean(0.2, simulate=simulate, trials=4000)
    control = plan.control
    assert control.x == pytest.approx((0, 0.1, 0.2, 0.3))
    theirs = [TTestPower().power(snr, plan.n, 0.05) for snr in control.x]
    assert np.all(np.abs(np.subtract(control.value, theirs)) <= SLACK * np.array(control.se) + 1e-6)
    assert all(control.se) == simulate


def test_the_control_of_a_routing_plan_has_its_level_and_its_power():
    plan = snrfloor.plan_routing(0.3, features=2, policy="ridge", share=None, trials=400)
    (none, half, planned, more), errors = plan.control.value, plan.control.se
    assert abs(none - 0.05) <= SLACK * max(errors[0], (0.05 * 0.95 / 320) ** 0.5)
    assert abs(planned - 0.8) <= SLACK * np.hypot(errors[2], plan.power_se)
    assert none < half < planned < more


def test_an_unreachable_plan_says_why_in_each_file_and_claims_no_power(tmp_path, monkeypatch):
    monkeypatch.setattr("snrfloor.studies.plan.readers.MOST_QUERIES", 200)
    plan = snrfloor.plan_readers(ALL_HELP, detect="inclusion", trials=40)
    assert (plan.reachable, plan.gain, plan.power_se) == (False, 0, 0)
    assert "gains next to nothing" in plan.reason
    plan.save(tmp_path)
    for name in ("plan.tex", "plan.csv", "methods.txt", "captions.txt", "report.html", "result.json"):
        assert plan.reason in Path(tmp_path, name).read_text()
    (row,) = pd.read_csv(tmp_path / "plan.csv").itertuples()
    assert (row.reachable, row.target_power, row.power) == (False, 0.8, plan.curves[0].points[-1][1])
    assert "Target power" in (tmp_path / "plan.tex").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": 0.01, "stability": 0.5}, "Give the effect once"),
        ({"gain": 0.01, "detect": "gap"}, "--detect ranking or inclusion"),
        ({"gain": 0.01, "n": 100, "power": 0.8}, "Leave out one of --gain"),
        ({"gain": 0.01}, "gains anything over one rule"),
        ({"gain": 0.9, "detect": "ranking"}, "The most is about"),
    ],
)
def test_a_gain_that_cannot_be_planned_for_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        snrfloor.plan_readers(ALL_HELP, trials=40, **options)


@pytest.mark.parametrize("documents", [3, 6, 7])
def test_fully_stable_readers_have_every_score(documents):
    tensor, _ = snrfloor.simulate(ReaderWorld(readers=3, queries=5, documents=documents, signed_stability=1.0))
    assert not np.isnan(tensor.utility).any()
