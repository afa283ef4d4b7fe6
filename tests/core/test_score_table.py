"""The score table, its plans, and comparisons between them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from property_tests.monte_carlo import Rate
from snrfloor import InputError, RewardTable
from snrfloor.analyses.effects.comparisons import Comparisons
from snrfloor.core.plans import costly_where, fixed_mix, of_routes, outcomes, router, single
from snrfloor.core.scores import ScoreTable


def table_of(scores, costs=None, **more):
    scores = np.asarray(scores, dtype=float)
    costs = None if costs is None else np.asarray(costs, dtype=float)
    systems = tuple("abc"[: scores.shape[1]])
    return ScoreTable(systems=systems, scores=scores, costs=costs, arrival=np.arange(len(scores)), **more)


def test_every_kind_of_plan_on_a_table_worked_by_hand():
    table = table_of([[0, 1, 1], [1, 0, 1]], [[1, 10, 100], [2, 20, 200]])
    plans = {
        "single": (single(table, 1), [1, 0], [10, 20]),
        "mix": (fixed_mix(table, [0.5, 0, 0.5]), [0.5, 1], [50.5, 101]),
        "router": (router(np.array([[0.0, 1, 0], [1, 0, 0]])), [1, 1], [10, 2]),
        "cascade": (
            of_routes({(0,): np.array([0, 1]), (0, 1): np.array([0.5, 0]), (0, 1, 2): np.array([0.5, 0])}, 3),
            [1, 1],
            [61, 2],
        ),
    }
    for name, (plan, score, cost) in plans.items():
        found = outcomes(table, plan)
        assert (found.score.tolist(), found.cost.tolist()) == (score, cost), name
        assert plan.answers.sum(axis=1).tolist() == [1, 1], name


def test_two_fixed_plans_compare_as_scipys_paired_t_test(rng):
    table = table_of(rng.normal(size=(200, 3)), rng.random((200, 3)))
    net = table.scores - table.costs
    ours = Comparisons(table).of_fixed(single(table, 2), fixed_mix(table, [0.25, 0.75, 0]), 0.05)
    theirs = stats.ttest_rel(net[:, 2], net[:, :2] @ [0.25, 0.75])
    assert (*ours.ci, ours.p_value) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))


def test_a_cascade_is_charged_for_the_answers_that_it_throws_away(rng):
    table = table_of(rng.normal(size=(200, 2)), np.tile([0.25, 1], (200, 1)))
    passes_all_on = of_routes({(0, 1): np.ones(200)}, 2)
    assert Comparisons(table).of_learned(passes_all_on, single(table, 1), 0.05).estimate == pytest.approx(-0.25)


@pytest.mark.parametrize("signal", [0.0, 0.5])
def test_a_routers_gain_over_a_mix_of_three_systems_is_covered(rng, signal):
    """Each example has a best system, better by `signal`. Knowing it gains two thirds of that over an even mix."""
    best = np.eye(3)[np.arange(300) % 3]
    covered = []
    for _ in range(500):
        table = table_of(signal * best + rng.normal(size=(300, 3)) + [0, 1, 2])
        low, high = Comparisons(table).over_random(router(best), fixed_mix(table, [1 / 3] * 3), 0.05).ci
        covered.append(low <= signal * 2 / 3 <= high)
    assert Rate.of(covered).matches(0.95)


def test_picking_only_unchanged_rows_still_gives_an_interval():
    delta = np.where(np.arange(100) >= 90, 1.0, 0.0)
    table = RewardTable(delta=delta).to_scores()
    plan = costly_where(np.where(np.arange(100) < 10, 1.0, 0.0))
    gain = Comparisons(table).of_learned(plan, single(table, 0), 0.05)
    assert gain.se == pytest.approx(delta.std(ddof=1) * 0.1**0.5 / 10)


def test_a_reward_table_reduces_to_two_columns_and_its_delta_counts():
    base, costly = np.array([0.0, 1, 1]), np.array([1.0, 1, 0])
    both = RewardTable(delta=costly - base, base=base, costly=costly, cost=np.full(3, 0.5)).to_scores()
    assert (both.relative, both.scores.tolist()) == (False, [[0, 1], [1, 1], [1, 0]])
    assert both.net_effects.ravel().tolist() == [0.5, -0.5, -1.5]
    unlike = RewardTable(delta=2 * (costly - base), base=base, costly=costly).to_scores()
    assert (unlike.relative, unlike.effects.ravel().tolist()) == (True, [2, 0, -2])


def test_sorting_forgets_the_order_of_rows_but_keeps_their_arrival(rng):
    table = table_of(rng.integers(3, size=(60, 3)), features=pd.DataFrame({"x": rng.integers(2, size=60)}))
    one, other = table.sorted(), table.take(rng.permutation(60)).sorted()
    assert np.array_equal(one.effects, other.effects)
    assert np.array_equal(table.scores[other.arrival], other.scores)


def test_a_ragged_table_is_refused():
    with pytest.raises(InputError, match="finite score"):
        table_of([[0, np.nan]])
    with pytest.raises(InputError, match="one cost for each"):
        table_of([[0, 1]], [[1, 2, 3]])


def test_what_is_known_of_each_call_follows_its_row_and_its_system():
    scores = np.random.default_rng(0).random((30, 3))
    table = ScoreTable(
        systems=("a", "b", "c"),
        scores=scores,
        signals={"confidence": scores + 1, "tokens_out": scores + 2},
        signal_costs=scores + 3,
        latency=scores + 4,
        other_scores={"safe": scores + 5},
        arrival=np.arange(30),
    )
    frame = table.sorted().take(np.arange(5, 25)).of_systems([2, 0]).to_frame()
    assert list(frame["system"][:2]) == ["c", "a"]
    for shift, name in enumerate(["confidence", "tokens_out", "signal_cost", "latency", "safe"], 1):
        assert np.array_equal(frame[name], frame["score"] + shift)


def test_rows_that_differ_only_in_a_signal_are_sorted_alike_from_any_order():
    rng = np.random.default_rng(0)
    scores = rng.integers(2, size=(60, 2)).astype(float)
    table = ScoreTable(
        systems=("a", "b"), scores=scores, signals={"length": rng.random((60, 2))}, arrival=np.arange(60)
    )
    assert np.array_equal(table.sorted().arrival, table.take(rng.permutation(60)).sorted().arrival)
