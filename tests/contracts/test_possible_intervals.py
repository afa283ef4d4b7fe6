"""No interval of an accuracy, of a gain in accuracy, of a cost or of a saving holds an impossible value."""

import math

import numpy as np
import pandas as pd
import pytest

import snrfloor

_BOUNDS = {"score": (0, 1), "cost": (0, math.inf), "kept": (0, math.inf), "saving": (-math.inf, 1)}
#: What is not measured in points of accuracy.
_OTHER = {"cost_difference", "dollars_saved", "apgr"}


def intervals(record, name=""):
    if isinstance(record, list):
        for each in record:
            yield from intervals(each, name)
    elif isinstance(record, dict):
        if "ci" in record and "estimate" in record and name not in _OTHER:
            yield name, record["ci"]
        for key, value in record.items():
            yield from intervals(value, key)


def rows_of(rng, n=24):
    small, large = rng.random((2, n)) < [[0.45], [0.8]]
    costs = {"small_cost": rng.lognormal(-8, 2, n), "large_cost": rng.lognormal(-5, 2, n)}
    return pd.DataFrame({"small": small, "large": large, "user": np.arange(n) % 2, "x": rng.random(n), **costs})


def long_of(rng, n=120):
    system = rng.choice(["small", "large"], n)
    return pd.DataFrame({"system": system, "score": rng.random(n) < 0.9, "cost": 0.001, "user": np.arange(n) % 3})


PAIR = {"base": "small", "costly": "large"}
BOTH = {"systems": ["small", "large"]}
STUDIES = {
    "an early look": lambda rng: snrfloor.audit(rows_of(rng).iloc[:, :4], **PAIR, up_to=5000, gate="x > 0.5"),
    "an audit of two groups": lambda rng: snrfloor.audit(rows_of(rng).iloc[:, :3], **PAIR, group="user"),
    "a choice on two groups": lambda rng: snrfloor.choose(rows_of(rng), **BOTH, group="user"),
    "a choice on few rows": lambda rng: snrfloor.choose(rows_of(rng, 12), **BOTH, keep=0.5),
    "a log of three groups": lambda rng: snrfloor.choose(long_of(rng), logged=True, group="user"),
    "an evaluation on two groups": lambda rng: snrfloor.evaluate(
        snrfloor.choose(rows_of(rng, 400), **BOTH, keep=0.7).router, rows_of(rng), group="user"
    ),
}


@pytest.mark.parametrize("study", STUDIES)
def test_every_interval_is_possible(rng, study):
    found = list(intervals(STUDIES[study](rng).to_dict()))
    assert len(found) > 3
    impossible = [
        (name, ci)
        for name, ci in found
        if name != "value" or "evaluation" not in study  # a check's value repeats one of the others
        if not _BOUNDS.get(name, (-1, 1))[0] <= ci[0] <= ci[1] <= _BOUNDS.get(name, (-1, 1))[1]
    ]
    assert impossible == []
