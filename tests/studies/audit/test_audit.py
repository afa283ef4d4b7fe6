import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError
from snrfloor.analyses.routing import family

QUICK = {"policies": ["ridge"], "n_resamples": 99, "controls": False}


@pytest.fixture
def frame(rng):
    """Noise with exactly zero mean and no linear pattern, so that each test plants all the signal there is."""
    rows = pd.DataFrame({"x": rng.normal(size=1000), "z": rng.normal(size=1000)})
    rows -= rows.mean()
    design, noise = np.column_stack([np.ones(1000), rows, rows["x"] > 0]), rng.normal(size=1000)
    return rows.assign(noise=noise - design @ np.linalg.lstsq(design, noise)[0])


def run(frame, effect, **options):
    options = {"features": ["x", "z"], **QUICK, **options}
    return snrfloor.audit(frame.assign(d=frame["noise"] + effect), delta="d", **options)


@pytest.mark.parametrize(
    ("mean", "slope", "options", "action"),
    [
        (0.0, 0.0, {}, "collect"),
        (0.3, 0.0, {}, "always"),
        (-0.3, 0.0, {}, "never"),
        (0.0, 0.5, {}, "route"),
        (0.3, 0.5, {}, "route"),
        (-3.0, 0.5, {}, "never"),
        (0.3, 0.0, {"cost": 0.1}, "always"),
        (0.3, 0.0, {"cost": 0.3}, "collect"),
        (0.3, 0.0, {"cost": 0.6}, "never"),
        (0.3, 0.5, {"cost": 0.3}, "route"),
        (3.0, 0.5, {"cost": 0.3}, "always"),
        (3.0, 0.5, {"cost": 0.3, "budget": 0.1}, "route"),
        (0.3, 0.5, {"cost": 4.0}, "never"),
    ],
)
def test_verdict_follows_the_planted_truth(frame, mean, slope, options, action):
    result = run(frame, mean + slope * frame["x"], **options)
    assert result.verdict.action == action
    assert result.routing.detected == (slope > 0)
    assert (result.router is not None) == (action == "route")
    if not slope:
        assert f"still allow a gain over random of up to {result.routing.allowed.gain:.3g}" in str(result.verdict)


def test_collecting_reaches_n_min(frame):
    result = run(frame, 0.05)
    assert 1000 + result.verdict.more_rows == pytest.approx(result.mean_effect.n_min, rel=0.04)


def test_a_priced_router_calls_where_the_effect_beats_the_cost(frame):
    result = run(frame, 1 + frame["x"], cost=1.5)
    assert result.router.decide(pd.DataFrame({"x": [0.3, 0.7], "z": [0, 0]})).tolist() == [False, True]
    low, high = result.best_router.vs_never.ci
    assert low < stats.norm.pdf(0.5) - 0.5 * stats.norm.sf(0.5) < high
    assert {each.name: each.value.estimate for each in result.options}["always"] == pytest.approx(-0.5)


def test_a_cost_column_is_routed_around(frame):
    result = run(frame.assign(price=np.where(frame["x"] > 0, 2.0, 0.0)), 1.0, cost_col="price")
    assert result.mean_effect.estimate == pytest.approx(1)
    assert result.router.decide(pd.DataFrame({"x": [-1, 1], "z": [0, 0]})).tolist() == [True, False]


def test_gate_matches_pooled_t_intervals_and_wins_ties_with_a_router(frame):
    effect, inside = np.where(frame["x"] > 0, 0.6, -0.3), frame["x"] > 0
    result = run(frame, effect, gate="x > 0")
    delta = frame["noise"] + effect
    assert result.gate.inside.ci == pytest.approx(tuple(stats.ttest_1samp(delta[inside], 0).confidence_interval()))
    assert result.gate.vs_always.estimate == pytest.approx((delta * inside).mean() - delta.mean())
    assert result.gate.calls_saved == pytest.approx(1 - inside.mean())
    assert result.verdict.action == "gate"
    assert np.array_equal(result.router.decide(frame), inside)
    assert [policy.name for policy in result.routing.policies] == ["ridge", "gate"]


def test_a_gate_is_not_recommended_when_useless_or_beaten(frame):
    assert run(frame, 0.3, gate="x > 0").verdict.action == "always"
    assert run(frame, 0.0, gate="x > 0").verdict.action == "collect"
    assert run(frame, 0.3 * np.sign(frame["x"]) + frame["z"], gate="x > 0", cost=0).verdict.action == "route"
    assert run(frame, 1 + 0.5 * frame["x"], gate="x > 1.65", budget=0.5).verdict.action == "route"
    only_gate = run(frame, 1 + 0.5 * frame["x"], gate="x > 0", features="z")
    assert only_gate.verdict.action == "always"
    assert "Only the gate was detected" in str(only_gate.verdict)


def test_a_router_that_replaces_a_gate_is_worth_more_than_it(frame):
    result = run(frame, 1 + frame["x"] + 1.5 * frame["z"], gate="x > -0.6")
    assert result.verdict.action == "route"
    assert result.best_router.vs_never.estimate > result.gate.vs_never.estimate


def test_a_gate_over_budget_is_thinned(frame, tmp_path):
    result = run(frame, np.where(frame["x"] > 0.5, 1, -1), gate="x > 0.5", budget=0.2, features="z")
    result.router.save(tmp_path / "gate.json")
    chance = snrfloor.load_router(tmp_path / "gate.json").probability(frame)
    assert (result.verdict.action, chance.mean()) == ("gate", pytest.approx(0.2))
    assert not result.router.decide(frame)[frame["x"] <= 0.5].any()


def test_groups_that_agree_by_luck_or_rarely_change_are_not_enough():
    twins = pd.DataFrame({"d": [1, -1, 0, 1, 0, 0, 0, -1, 1, 0] * 2, "g": np.repeat([0, 1], 10)})
    four = pd.DataFrame({"d": [1] * 40 + [0] * 960, "g": np.arange(1000) // 10})
    assert [snrfloor.audit(rows, delta="d", group="g").verdict.action for rows in (twins, four)] == ["collect"] * 2


def test_four_wins_and_no_loss_is_not_enough():
    result = snrfloor.audit(pd.DataFrame({"d": [1] * 4 + [0] * 96}), delta="d")
    assert result.mean_effect.p_value < 0.05 < stats.binomtest(4, 4).pvalue
    assert result.verdict.action == "collect"
    assert "few_changes" in [caution.code for caution in result.cautions]


def test_without_features_it_says_that_routing_was_not_tested(frame):
    result = run(frame, 0.3, features=None, policies=None)
    assert result.routing.p_value is None
    assert "not tested" in str(result.verdict)
    assert "'x', 'z'" in result.warnings[0]


def test_every_kind_of_policy_is_tried_by_default(frame):
    rows = frame.assign(kind=np.where(frame["x"] > 0, "a", "b"))
    result = run(rows, frame["x"], features=["z", "kind"], policies=None, highest="x", lowest="x")
    adjusted = {policy.name: policy.adjusted_p_value for policy in result.routing.policies}
    assert set(adjusted) == {"ridge", "splines", "kmeans-8", "kmeans-32", "regimes", "highest x", "lowest x"}
    assert (adjusted["regimes"], adjusted["highest x"], adjusted["lowest x"]) == (0.01, 0.01, 1)
    assert result.verdict.policy == "highest x"
    assert all(0 < policy.mde < 0.1 for policy in result.routing.policies)


def test_the_papers_protocol_tries_the_papers_policies(frame):
    result = run(frame, frame["x"], policies=None, protocol="paper")
    cells = [f"kmeans-{cells}" for cells in (4, 8, 16, 32, 64)]
    assert [policy.name for policy in result.routing.policies] == ["ridge", *cells, "tree"]


def test_own_regressor_joins_the_family_and_keeps_the_budget(frame, rng, tmp_path):
    policies = {"ridge": "ridge", "near": KNeighborsRegressor(15, weights="distance")}
    result = run(frame, frame["x"] ** 2 - 1, policies=policies)
    near = result.routing.policies[1]
    assert (result.verdict.policy, near.method, near.adjusted_p_value) == ("near", "sequential", 2 * near.p_value)
    fresh = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["x", "z"])
    assert result.router.decide(fresh).mean() == pytest.approx(0.2, abs=0.12)  # 3 errors of a 100-row cutoff
    with pytest.raises(InputError, match="your own learner"):
        result.router.save(tmp_path / "router.json")


def test_large_tables_switch_to_the_sequential_test(frame, monkeypatch):
    monkeypatch.setattr(family, "MOST_REFIT_ROWS", 999)
    assert run(frame, frame["x"]).routing.policies[0].method == "sequential"


def test_paper_protocol_changes_the_figures_and_not_the_verdict(frame):
    ours, theirs = (run(frame, 0.5 * frame["x"] + 0.02, protocol=name) for name in ("calibrated", "paper"))
    assert theirs.mean_effect.floor == pytest.approx(2.8 / 1000**0.5)
    assert theirs.routing.policies[0].gain != ours.routing.policies[0].gain
    assert theirs.routing.policies[0].gain.estimate == pytest.approx(0.5 * stats.norm.pdf(0.8416), abs=0.04)
    assert "attempt no learned router" in theirs.paper_verdict
    assert theirs.verdict == ours.verdict


def test_groups_stop_a_router_that_only_recalls_users(rng):
    users = np.repeat(np.arange(50), 20)
    tables = [pd.DataFrame({"user": users, "d": rng.normal(size=50)[users] + rng.normal(size=1000)}) for _ in range(20)]
    options = {"delta": "d", "categorical": "user", **QUICK}
    assert snrfloor.audit(tables[0], **options).routing.detected
    alarms = sum(snrfloor.audit(rows, group="user", **options).routing.detected for rows in tables)
    assert alarms <= 20 * 0.05 + SLACK * (20 * 0.05 * 0.95) ** 0.5


def test_result_is_a_frozen_record(frame):
    result = run(frame, 0.0, seed=3)
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["provenance"]["seed"] == 3
    assert stored["provenance"]["inputs"] != run(frame, 0.1, seed=3).to_dict()["provenance"]["inputs"]
    assert len(result.to_frame()) == 3 * 9
    assert "Collect about" in repr(result)
    assert len(snrfloor.plot(result).axes) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.n = 1


@pytest.mark.parametrize(
    ("change", "options", "code", "columns"),
    [
        (lambda f: f.assign(leak=2 * f["noise"]), {"features": ["leak"]}, "leak", ("leak",)),
        (lambda f: pd.concat([f[:500]] * 2, ignore_index=True), {}, "repeats", ("x", "z")),
        (lambda f: pd.concat([f[:200].assign(x=range(200), z=1)] * 5, ignore_index=True), {}, "repeats", ("x", "z")),
        (lambda f: f.assign(x=f["x"].mask(f.index < 7)), {}, "missing", ("x",)),
        (lambda f: f.assign(g=f.index % 12), {"group": "g"}, "few_groups", ()),
        (lambda f: f.assign(z=["law", "Law."] * 500), {}, "labels", ("z",)),
        (lambda f: f.assign(z=f.index), {}, "drift", ("z",)),
        (lambda f: f.assign(noise=np.exp(3 * f["noise"])), {}, "skew", ()),
    ],
)
def test_cautions_have_codes_and_stand_among_the_warnings(frame, change, options, code, columns):
    result = run(change(frame), 0.0, **options)
    (caution,) = [each for each in result.cautions if each.code == code]
    assert caution.columns == columns
    assert caution.message in result.warnings
    assert {"code": code, "message": caution.message, "columns": list(columns)} in result.to_dict()["cautions"]


def test_a_clean_table_gets_no_caution_and_a_small_one_says_why_routing_is_untested(frame):
    result = run(frame, 0.0)
    assert (result.cautions, result.warnings) == ((), ())
    assert "at least 30 rows" in " ".join(run(frame[:20], 0.0).warnings)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"features": ["xx"]}, "no column 'xx'. Did you mean 'x'"),
        (None, {"features": ["B"]}, "'B' is a reward column"),
        (None, {"text": "a"}, "is a reward column"),
        (None, {"gate": "a < 0.5"}, "is a reward column"),
        (None, {"highest": "b"}, "is a reward column"),
        (None, {"costly": None}, "Only one reward"),
        (None, {"costly": "a"}, "both name"),
        (None, {"delta": "x"}, "either both"),
        (None, {"budget": 20}, "a share of the examples"),
        (None, {"cost": -1}, "cost must be"),
        (None, {"n_resamples": 5}, "at least 19"),
        (None, {"gate": "x > 100"}, "calls on 0 of 1,000"),
        (None, {"policies": ["regimes"], "features": "x"}, "--slices"),
        (lambda f: f[:5], {}, "Too few rows"),
        (lambda f: f.assign(b=f["a"] + 0.1), {}, "effect is constant"),
        (lambda f: f.assign(a=f["a"].mask(f["x"] > 0), b=f["b"].mask(f["x"] <= 0)), {}, "No row has both"),
        (lambda f: f.assign(b=f["b"].mask(f.index == 4)), {}, "Row 4, column 'b': the cell is missing"),
        (lambda f: f.assign(b="good"), {}, "'good' is not a number"),
        (lambda f: f.assign(b=np.inf), {}, "infinite"),
        (lambda f: f.assign(i=f.index // 2), {"id": "i"}, "repeats an earlier id"),
        (lambda f: f.assign(s=f.index.astype(str) + "q"), {"features": "s"}, "pass it as --text"),
        (lambda f: f.assign(s=f["x"].astype(str).mask(f.index == 3, "?")), {"features": "s"}, "Row 3"),
    ],
)
def test_bad_input_gets_a_message(frame, change, options, message):
    rows = frame.assign(a=frame["z"], b=frame["noise"])
    with pytest.raises(InputError, match=message):
        snrfloor.audit(change(rows) if change else rows, **{"base": "a", "costly": "b", **options})


def test_the_order_of_features_changes_nothing(frame):
    rows = frame.assign(kind=np.where(frame.index % 3, "a", "b"), size=np.where(frame.index % 7, "s", "l"))
    names = ["z", "kind", "x", "size"]
    options = {"policies": ["ridge", "kmeans-4", "regimes", "tree"]}
    one, other = (run(rows, 0.2 * frame["x"], features=order, **options) for order in (names, names[::-1]))
    assert (one.routing, one.verdict) == (other.routing, other.verdict)
    assert np.array_equal(one.router.score(rows), other.router.score(rows))
    tests = [snrfloor.routing_test(rows[order], rows["noise"], n_resamples=99) for order in (names, names[::-1])]
    assert tests[0] == tests[1]


def test_own_learners_get_the_features_in_the_order_named(frame):
    class FirstColumn:
        def fit(self, features, delta):
            return self

        def score(self, features):
            return features[:, 0]

    found = [run(frame, frame["z"], features=order, policies=[FirstColumn()]) for order in (["z", "x"], ["x", "z"])]
    assert [each.routing.detected for each in found] == [True, False]
