"""Fitted rows are recognised in any order and company, and new rows that merely look like them are not."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.analyses.features.fitted_rows import ScoredRows, fitted_share, sketch_of

SYSTEMS = ["small", "large"]


def table(kind, seed, n=400, first_id=0):
    """What tells rows apart depends on the `kind`. Ids and prompts' numbers start again in every table."""
    rng = np.random.default_rng(seed)
    numbers = first_id + np.arange(n)
    ease = np.linspace(0, 1, n) if kind == "ids by subject" else rng.random(n)
    rows = pd.DataFrame({"small": 1.0 * (rng.random(n) < ease), "large": 1.0 * (rng.random(n) < 0.5 + ease / 2)})
    if "by score" in kind:
        rows = rows.sort_values(SYSTEMS, ignore_index=True)
    columns = {
        "ids": {"id": numbers},
        "ids by subject": {"id": [f"q{at}" for at in numbers]},
        "ids by score": {"id": [f"q{at}" for at in numbers]},
        "prompts": {"prompt": [f"Question {at}?" for at in numbers]},
        "a number that decides": {"x": ease.round(4), "small": 1.0 * (ease > 0.5), "large": 1.0 * (ease > 0.2)},
        "costs": {"small_cost": rng.lognormal(size=n), "large_cost": rng.lognormal(size=n)},
        "exact scores": {"small": ease, "large": ease},
        "rounded scores": {"small": ease.round(3), "large": ease.round(3)},
        "a grid": {"f_user": numbers // 20, "f_turn": numbers % 20},
    }
    return rows.assign(**columns.get(kind, {}))


def read(rows):
    features = [name for name in rows if name.startswith("f_")]
    return ScoredRows.of_table(snrfloor.load_scores(rows, systems=SYSTEMS, features=features), SYSTEMS)


DISTINCTIVE = ["ids", "ids by subject", "prompts", "a number that decides", "costs", "exact scores", "a grid"]


@pytest.mark.parametrize("kind", [each for each in DISTINCTIVE if each != "a number that decides"])
def test_the_share_of_fitted_rows_is_found_in_any_order(kind):
    old = table(kind, 0)
    sketch = sketch_of(read(old))
    for rows, share in [(old, 1), (old[::3], 1), (pd.concat([old, table(kind, 1, 1200, 400)]), 0.25)]:
        through_a_file = pd.read_csv(io.StringIO(rows.sample(frac=1, random_state=0).to_csv(index=False)))
        assert fitted_share(sketch, read(through_a_file)) == pytest.approx(share, rel=0.25)


def test_rows_with_nothing_to_tell_them_apart_are_found_by_their_order_or_their_counts():
    old, new = table("plain", 0, 1000), table("plain", 1, 1000)
    sketch = sketch_of(read(old))
    in_order = old.sort_values(SYSTEMS)
    for rows, share in [(in_order, 1), (old[:200], 1), (pd.concat([old, new]), 0.5), (pd.concat([new, in_order]), 0.5)]:
        assert fitted_share(sketch, read(rows)) == pytest.approx(share, rel=0.25)


@pytest.mark.parametrize("kind", [*DISTINCTIVE, "ids by score", "rounded scores", "plain", "plain by score"])
def test_new_rows_are_not_taken_for_fitted_ones(kind):
    sketch = sketch_of(read(table(kind, 0)))
    new = [table(kind, seed, n) for seed in range(1, 6) for n in (40, 400, 4000)]
    assert [fitted_share(sketch, read(rows)) for rows in new] == [0] * 15


def test_a_router_holds_no_row_and_does_not_grow_with_them():
    def saved(n):
        rows = table("prompts", 0, n).assign(id=lambda own: own.index.map("request-{}".format))
        router = snrfloor.choose(rows, systems=SYSTEMS, price={"small": 1, "large": 2}, keep=0.8).router
        return json.dumps(router.to_dict())

    small, large = saved(1000), saved(20_000)
    assert len(large) < 1.02 * len(small) < 20_000
    assert "request-" not in large
    assert "Question" not in large


def test_a_few_fitted_rows_among_many_new_ones_leave_the_verdict():
    old = table("costs", 0)
    router = snrfloor.choose(old, systems=SYSTEMS, quality=0.3).router
    result = snrfloor.evaluate(router, pd.concat([old[:40], table("costs", 1, 8000)]))
    assert ([(each.code, each.could_reverse) for each in result.cautions], result.holds) == ([("leak", False)], True)
