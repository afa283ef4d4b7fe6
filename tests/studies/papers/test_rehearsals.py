"""Quick rehearsals of one hosted study of each kind. benchmarks/rehearsals.py runs them all at the papers' size."""

from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError
from snrfloor.adapters.configs import read_toml

EFFECTS = ("published", "none")


def said(result):
    return {each.id: each.ledger_would_say for each in result.claims}


def test_a_reader_study_agrees_with_the_published_effects_and_not_without(cli, real_data):
    config = read_toml("ramdocs-hosted")
    config["collect"] |= {"arms": ["open"], "repeats": 1, "n_resamples": 19}
    published, none = (
        snrfloor.run(config, data=real_data, out="run", rehearse=True, effects=effects) for effects in EFFECTS
    )
    assert published.study.calls == 149 * 5 * 13
    assert said(published)["b-ordinal-ramdocs"] == "agrees"
    assert said(none)["b-ordinal-ramdocs"] != "agrees"

    assert not Path("run").exists()
    assert pd.read_csv("run-rehearsal/scores-open.csv")["simulated"].all()
    assert "rehearsal" in cli("reproduce", "--results", "run-rehearsal", "--quick").err


def test_a_recommender_study_finds_the_published_effect_only_where_it_was_planted(cli, real_data):
    config = read_toml("mind-hosted")
    study = config["recommend"]
    study |= {"controls": False, "n_resamples": 19, "lsa_backbones": False}
    study |= {"backbones": {"seeds": 0}, "cohort": study["cohort"] | {"size": 200}}
    results = (snrfloor.run(config, data=real_data, out="run", rehearse=True, effects=each) for each in EFFECTS)
    published, none = (next(each for each in result.claims if each.id == "a-faithful-mind") for result in results)
    assert published.ledger_would_say == "agrees"
    # The claim's rule asks only for a figure above zero, which one draw in forty gives by chance.
    assert none.high < min(none.published, published.low)


def test_a_rehearsal_stops_at_the_cap_and_calls_nothing_of_yours(cli, real_data):
    with pytest.raises(InputError, match="spent nothing, but the study would not finish"):
        snrfloor.run("ramdocs-hosted", data=real_data, rehearse=True, max_spend=0.001)
    with pytest.raises(InputError, match="would really be called"):
        snrfloor.run("ramdocs-hosted", data=real_data, rehearse=True, own={"reader": lambda question, passages: ""})
