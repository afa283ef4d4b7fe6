"""Users' own routers, in `truth.value`, `validate` and `evaluate`."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import InputError, RewardWorld, SystemWorld

WORLD = SystemWorld(n=500, systems=3, features=1, heterogeneity=0.8, confidence=0.6)


def always(pick):
    return SimpleNamespace(decide=lambda request: pick)


class Escalating:
    def next_system(self, request, confidences):
        if not confidences:
            return "s0"
        return "s2" if len(confidences) == 1 and confidences[0] < 0.6 else None


@pytest.fixture(scope="module")
def drawn():
    return snrfloor.simulate(WORLD)


def test_a_single_system_has_its_exact_value(drawn):
    _, truth = drawn
    value = truth.value(always("s0"), keep=0.95)
    assert (value.score, value.cost) == pytest.approx((truth.scores[0], truth.costs[0]))
    assert (value.reference, value.missed) == ("s2", True)
    best = truth.value(always(2), keep=0.95)
    assert (best.missed, best.regret) == (False, pytest.approx(truth.best_saving(0.95)))


def test_a_cascade_is_valued_and_evaluated_as_by_hand(drawn):
    table, _ = snrfloor.simulate(SystemWorld(**WORLD.settings() | {"n": 40_000}), seed=1)
    goes_on = table.confidences[:, 0] < 0.6
    score = np.where(goes_on, table.scores[:, 2], table.scores[:, 0]).mean()
    cost = np.mean(table.costs[:, 0] + goes_on * table.costs[:, 2])
    assert 0.1 < goes_on.mean() < 0.9
    value = drawn[1].value(Escalating())
    assert (value.score, value.cost) == (pytest.approx(score, abs=0.01), pytest.approx(cost, rel=0.03))
    found = snrfloor.evaluate(Escalating(), table, keep=0.5)
    assert (found.score.estimate, found.cost.estimate) == pytest.approx((score, cost))


def test_every_way_of_deciding_gives_the_same(drawn):
    routers = [
        SimpleNamespace(decide=lambda rows: np.where(rows["x0"] > 0, "s2", "s1")),
        SimpleNamespace(decide=lambda request: "s2" if request["x0"] > 0 else "s1"),
        SimpleNamespace(next_system=lambda request, seen: None if seen else 1 + (request["x0"] > 0)),
    ]
    assert len({snrfloor.evaluate(each, drawn[0]).cost for each in routers}) == 1


def test_value_and_best_saving_have_one_reference_whichever_system_led():
    data, truth = snrfloor.simulate(SystemWorld(n=1000, systems=4, heterogeneity=0.8), 0)
    result = snrfloor.choose(data, keep=0.95)
    value = truth.value(result.router)
    assert result.goal.reference != value.reference == "s3"
    assert (value.kept, value.saving) == (value.score / max(truth.scores), 1 - value.cost / max(truth.costs))
    assert value.regret == pytest.approx(truth.best_saving(0.95) - value.saving)
    assert truth.value(snrfloor.choose(data, keep=0.95, of="s1").router).reference == "s1"


def test_no_promise_is_no_miss():
    world = SystemWorld(n=40, systems=3, features=1, worst=0.7)
    pairs = (snrfloor.simulate(world, seed) for seed in range(20))
    values = [(truth.value(result := snrfloor.choose(data, keep=0.99)), result) for data, truth in pairs]
    unpromised = [value for value, result in values if not result.choice.meets_goal and value.kept < 0.99]
    assert {(value.promised, value.missed) for value in unpromised} == {(False, False)}


def test_validate_sets_own_routers_beside_choose():
    methods = {
        "cheapest": lambda data, seed: always("s0"),
        "dearest": always("s2"),
        "wrapped": lambda data, seed: snrfloor.choose(data, keep=0.9, seed=seed),
        "choose": "choose",
    }
    world = SystemWorld(n=500, systems=3, features=1)
    result = snrfloor.validate(methods, world, keep=0.9, trials=20)
    cheapest, dearest, wrapped, choose = result.cells
    assert [each.passed for each in result.methods] == [False, True, True, True]
    assert (cheapest.missed.value, dearest.missed.value) == (1, 0)
    assert dearest.regret.value == pytest.approx(snrfloor.simulate(world)[1].best_saving(0.9))
    assert (wrapped.regret, wrapped.missed) == (choose.regret, choose.missed)
    assert result.ranking().set_index("method")["rank"].dropna().to_dict() == {"wrapped": 1, "choose": 1, "dearest": 3}
    assert "keep 90% of the best system's score): with 3 systems, it misses its promise" in str(result)


def test_a_router_of_one_call_gets_its_gain_within_the_budget():
    world = RewardWorld(n=100, features=1, heterogeneity=0.5)

    def fitted(cut):
        def fit(data, seed):
            sign = np.sign(data.features["x0"] @ data.delta)
            return SimpleNamespace(decide=lambda rows: sign * rows["x0"] > cut)

        return fit

    best = snrfloor.simulate(world)[1].best_gain(0.2)
    exact, everything = snrfloor.validate([fitted(0.8416), fitted(-np.inf)], world, trials=20).cells
    assert (exact.regret.value, everything.regret.value) == pytest.approx((0, best), abs=0.05 * best)


def test_evaluate_holds_a_router_to_each_goal_and_beside_choose(drawn):
    data, truth = drawn
    new, _ = snrfloor.simulate(WORLD, seed=1)
    goals = [{"keep": 0.95}, {"quality": truth.scores[1]}, {"spend": truth.costs[1]}, {"worth": 100.0}]
    actions = [[snrfloor.evaluate(always(at), new, **goal).verdict.action for goal in goals] for at in (0, 2)]
    assert actions[0] == ["broken", "broken", "kept", "broken"]
    assert actions[1][2] == "broken"
    assert snrfloor.evaluate(always(2), new, keep=0.5).verdict.action == "kept"
    assert snrfloor.evaluate(always(0), new, keep=0.95, of="s0").verdict.action == "kept"

    chosen = snrfloor.choose(data, keep=0.9).router
    copy = SimpleNamespace(next_system=chosen.next_system)
    against = snrfloor.evaluate(always(2), new, against=chosen).against
    saved = snrfloor.evaluate(chosen, new)
    assert against.cost.estimate == pytest.approx(new.costs[:, 2].mean() - saved.cost.estimate)
    assert snrfloor.evaluate(copy, new).score.estimate == pytest.approx(saved.score.estimate, abs=0.02)


@pytest.mark.parametrize("wrong", ["kept", "broken"])
def test_a_router_on_its_line_among_tied_systems_seldom_gets_a_verdict(rng, wrong):
    def action():
        rows = pd.DataFrame(rng.random((300, 5)) < [0.72, 0.8, 0.8, 0.8, 0.8], columns=list("abcde")).astype(float)
        prices = {name: at + 1.0 for at, name in enumerate(rows)}
        return snrfloor.evaluate(always("a"), rows, systems=list(rows), price=prices, keep=0.9).verdict.action

    assert not Rate.of([action() == wrong for _ in range(60)]).above(0.025)


def test_the_command_takes_a_router_by_name(cli, drawn):
    drawn[0].to_frame().to_csv("rows.csv", index=False)
    Path("my_router.py").write_text(
        "class Mine:\n    def decide(self, row):\n        return 's1' if row['x0'] > 0 else 's0'\nrouter = Mine()\n"
    )
    run = cli(
        "evaluate", "my_router:router", "rows.csv", "--features", "x0", "--keep", 0.99, "--strict", "--out", "out"
    )
    assert (run.code, "keep 99%" in Path("out/report.html").read_text()) == (1, True)
    assert "--features" in cli("evaluate", "my_router.py:router", "rows.csv").err


@pytest.mark.parametrize(
    ("router", "message"),
    [
        (always("s9"), "picked 's9'"),
        (always(True), "picked True"),
        (SimpleNamespace(next_system=lambda request, seen: "s0"), "twice"),
        (SimpleNamespace(next_system=lambda request, seen: None), "called no system"),
    ],
)
def test_a_router_that_cannot_be_followed_gets_one_message(drawn, router, message):
    for use in (
        lambda: drawn[1].value(router),
        lambda: snrfloor.evaluate(router, drawn[0]),
        lambda: snrfloor.validate(lambda data, seed: router, WORLD, trials=20),
    ):
        with pytest.raises(InputError, match=message):
            use()


def test_a_saved_router_takes_no_other_goal(drawn):
    with pytest.raises(InputError, match="knows its own goal"):
        snrfloor.evaluate(snrfloor.choose(drawn[0]).router, drawn[0], keep=0.9)


@pytest.mark.parametrize("margin", [-0.03, -0.001, 0.001, 0.03])
def test_a_sample_of_the_population_gives_the_verdict_of_all_of_it(drawn, margin):
    _, truth = drawn
    router = SimpleNamespace(decide=lambda rows: np.where(rows["x0"] > 0, "s2", "s0"))
    keep = truth.value(router).kept + margin
    assert {truth.value(router, keep, seed=seed).missed for seed in range(5)} == {margin > 0}


def above(column, cut, yes=True, no=False):
    return SimpleNamespace(decide=lambda rows: np.where(rows[column] > cut, yes, no))


def own_rewards(seed, n=100):
    return snrfloor.simulate(RewardWorld(n=n, features=1, useless=2, heterogeneity=0.5), seed)


@pytest.mark.parametrize(
    ("world", "picks", "figure"),
    [
        (RewardWorld(n=100, features=1, useless=2, heterogeneity=0.5), (True, False), "true_gain"),
        (own_rewards, (True, False), "true_gain"),
        (SystemWorld(n=100, systems=3, features=5, heterogeneity=0.8), ("s2", "s0"), "kept"),
    ],
)
def test_the_luck_of_the_examples_that_value_a_router_is_in_its_standard_error(world, picks, figure):
    columns = snrfloor.simulate(world)[0].features.columns
    useless = columns[-2:] if figure == "true_gain" else columns[2:4]
    result = snrfloor.validate({name: above(name, 0.84, *picks) for name in useless}, world, trials=60)
    found = result.differences().set_index("figure")
    assert abs(found.difference[figure]) < 3.5 * found.se[figure]
    assert not found.real.any()
    assert result.trials()[figure].nunique() == 2 * 60


def test_each_trial_of_systems_has_new_examples_and_not_a_part_of_the_same_ones(drawn):
    seen = []
    router = SimpleNamespace(decide=lambda rows: seen.append(set(rows["x0"])) or np.zeros(len(rows), dtype=int))
    for seed in (1, 2):
        drawn[1].value(router, 0.95, seed=seed)
    assert len(seen[0] & seen[1]) < 10  # two parts of 100,000 would share 160


def test_a_series_is_read_by_its_index(drawn):
    def picks(rows):
        return pd.Series(np.where(rows["x0"] > 0, "s2", "s1"), index=rows.index)

    in_order, shuffled, lost = (
        SimpleNamespace(decide=lambda rows, change=change: change(picks(rows)))
        for change in (pd.Series.copy, pd.Series.sort_values, lambda series: series.rename(str))
    )
    assert drawn[1].value(shuffled) == drawn[1].value(in_order)
    with pytest.raises(InputError, match="index"):
        drawn[1].value(lost)


@pytest.mark.parametrize("heterogeneity", [0, 0.5])
def test_the_truth_of_rewards_values_a_router_as_theory_does(heterogeneity):
    _, truth = snrfloor.simulate(RewardWorld(n=100, features=1, heterogeneity=heterogeneity))
    gains = sorted(abs(truth.value(above("x0", cut)).gain) for cut in (0, 0.8416))
    spread = heterogeneity / np.hypot(1, heterogeneity)
    assert gains == pytest.approx([spread * 0.3989 * 0.2 / 0.5, spread * 0.2800], rel=0.02)  # normal densities
    never = truth.value(always(False), budget=0.3)
    assert (never.gain, never.calls, never.regret) == pytest.approx((0, 0, truth.best_gain(0.3)))


def test_evaluate_estimates_the_regret_against_the_mix_that_choose_picks(tmp_path):
    data, _ = snrfloor.simulate(SystemWorld(n=1000, systems=3, features=1))
    chosen = snrfloor.choose(data, keep=0.9).choice
    result = snrfloor.evaluate(always("s2"), data, keep=0.9)
    assert chosen.kind in ("single", "mix")
    assert result.fixed_mix.saving.estimate == pytest.approx(chosen.saving.estimate)
    assert result.fixed_mix.regret.estimate == pytest.approx(chosen.saving.estimate - result.saving.estimate)
    assert snrfloor.evaluate(always("s2"), data, quality=0.99).fixed_mix is None
    result.save(tmp_path)
    assert "Estimated regret" in (tmp_path / "fixed-mix.tex").read_text()
    assert "fitted" not in (tmp_path / "performance.tex").read_text()


def test_a_cascade_without_confidences_is_told_so():
    with pytest.raises(InputError, match="--confidence"):
        snrfloor.evaluate(Escalating(), snrfloor.simulate(SystemWorld(n=100, systems=3))[0])


def test_a_papers_tables_have_words_and_no_rounding_noise(tmp_path):
    routers = {name: always(name) for name in ("s0", "s1", "s2")}
    snrfloor.validate(routers, WORLD, grid={"price_ratio": [30.0]}, trials=20).save(tmp_path)
    text = "".join(path.read_text() for path in [*tmp_path.glob("*.tex"), tmp_path / "captions.txt"])
    assert "price ratio 30" in text
    assert not re.search(r"\.\d{6}|\de-\d| = |default|30\.0|price.?_", text)
