"""Readers' scores where lower is better."""

import numpy as np
import pytest

import snrfloor
from snrfloor import InputError, ReaderWorld

QUICK = {"n_splits": 50, "n_resamples": 99, "controls": False}
WORLD = ReaderWorld(readers=6, queries=60, documents=4, operator="single", signed_stability=0.8)


def findings(result):
    return {key: value for key, value in result.to_dict().items() if key != "provenance"}


def test_losses_give_the_result_of_the_rewards_that_they_mirror():
    tensor, truth = snrfloor.simulate(WORLD)
    rewards = tensor.to_frame()
    transfer = truth.transfer().to_frame()
    losses = rewards.assign(score=-rewards["score"])
    transfer_losses = transfer.assign(score=-transfer["score"])
    expected = snrfloor.stability(rewards, operator="single", transfer=transfer, **QUICK)
    found = snrfloor.stability(losses, operator="single", transfer=transfer_losses, lower_is_better=True, **QUICK)
    assert findings(found) == findings(expected)
    assert found.provenance.settings["lower_is_better"] is True


def test_an_array_of_changes_in_loss_is_turned_round(rng):
    utility = 1 + rng.normal(size=(6, 60, 4))
    expected = snrfloor.stability(utility, **QUICK)
    assert findings(snrfloor.stability(np.negative(utility), lower_is_better=True, **QUICK)) == findings(expected)
    assert snrfloor.stability(np.negative(utility), **QUICK).decisions != expected.decisions


def test_a_plan_takes_the_direction_only_with_a_pilot():
    with pytest.raises(InputError, match="--lower-is-better is about a pilot"):
        snrfloor.plan_readers(lower_is_better=True)
