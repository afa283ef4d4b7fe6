"""`evaluate` passes no rows whose scores, costs or gaps flatter the router, and says how to mend them."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import snrfloor

from .test_gate import GOALS, PRICE, calls, codes, exits, gate, logged, pairs, plans, written  # noqa: F401

# ruff: noqa: F811


def without(router, *fields):
    """The router as an earlier version saved it, with none of these fields in its profile."""
    stored = router.to_dict()
    for name in fields:
        del stored["profile"][name]
    Path("old.json").write_text(json.dumps(stored))
    return snrfloor.load_router("old.json")


def oldest(router):
    return without(router, "mean_scores", "score_errors", "best_scores", "mean_costs")


def rescored(rows, change):
    return rows.assign(score=change(rows["score"]))


def is_unjudged(result, code):
    doubts = [caution.code for caution in result.cautions if caution.could_reverse]
    return (result.verdict.action, result.holds, code in doubts) == ("open", False, True)


@pytest.mark.parametrize("goal", GOALS)
def test_scores_on_a_larger_scale_get_no_pass(plans, written, goal):
    halved = calls(1, small=0.41, large=0.45)
    for router in (plans[goal], oldest(plans[goal])):
        assert snrfloor.evaluate(router, written(calls(1, small=0.99, large=0.99))).holds
        for change in (lambda score: 100 * score, lambda score: 1 + 4 * score):
            assert is_unjudged(snrfloor.evaluate(router, written(rescored(halved, change))), "scale")


def test_a_new_scale_is_seen_though_the_mean_is_the_same(plans):
    rows = rescored(calls(1, small=0.41, large=0.45), lambda score: 2 * score)
    assert is_unjudged(snrfloor.evaluate(plans["keep"], rows), "scale")
    assert is_unjudged(snrfloor.evaluate(plans["keep"], logged(rows, {"small": 0.5, "large": 0.5})), "scale")
    audited = pairs(1, scale=0.5)
    assert is_unjudged(snrfloor.evaluate(gate(cost=0.1), audited.eval("small = 2 * small\nlarge = 2 * large")), "scale")


def test_a_share_may_rise_by_any_amount():
    router = snrfloor.choose(calls(0, junk=0.01, small=0.2, large=0.22), of="large", keep=0.5).router
    assert codes(snrfloor.evaluate(router, calls(1))) == []


def test_losses_that_vanish_or_shrink_get_no_pass(cli):
    def percent(rows):
        return rescored(rows, lambda score: 100 - 100 * score)

    fitted = snrfloor.choose(percent(calls(0)), of="large", keep=0.3, lower_is_better=True).router
    new = percent(calls(1))
    for router in (fitted, oldest(fitted)):
        assert snrfloor.evaluate(router, new).verdict.action == "kept"
        for scores in (0.0, new["score"] / 100, new["score"].mask(new["system"] == "small", 0)):
            assert is_unjudged(snrfloor.evaluate(router, new.assign(score=scores)), "scale")
    assert snrfloor.evaluate(fitted, percent(calls(1, 15, small=1, large=1))).holds  # chance can do that

    check = snrfloor.evaluate(fitted, new).checks[0]
    means = new.groupby("system")["score"].mean()
    assert (check.measured.estimate, check.line) == pytest.approx((means["small"] / means["large"], 1 / 0.3))
    assert check.found.endswith("] times")


def test_a_price_is_used_or_refused():
    router = snrfloor.choose(calls(0), of="large", keep=0.8, price=PRICE).router
    with pytest.raises(snrfloor.InputError, match="--price names 'smal', but the router's systems are"):
        snrfloor.evaluate(router, calls(1), price={"smal": 0.03})
    assert snrfloor.evaluate(router, calls(1), price={"openai/small": 0.03}).cost.estimate == pytest.approx(0.03)


def test_a_system_that_had_a_cost_is_not_taken_to_be_free(plans, written):
    free = calls(1, price=dict.fromkeys(PRICE, 0.0))
    for router in (plans["spend"], oldest(plans["spend"])):
        for rows in (free, calls(1, price=PRICE | {"large": 0.0})):
            assert is_unjudged(snrfloor.evaluate(router, written(rows)), "cost")
    local = PRICE | {"small": 0.0}
    assert is_unjudged(snrfloor.evaluate(plans["keep"], written(calls(1, price=local))), "cost")
    assert snrfloor.evaluate(plans["keep"], written(free), price=local).holds
    always_free = snrfloor.choose(calls(0, price=local), of="large", keep=0.8).router
    for router in (always_free, oldest(always_free)):
        assert snrfloor.evaluate(router, written(calls(1, price=local))).verdict.action == "kept"


def test_an_audits_router_is_judged_net_of_a_cost_that_is_shown(cli):
    router = gate(price={"small": 0.001, "large": 0.002}, worth=0.01)
    assert is_unjudged(snrfloor.evaluate(router, pairs(1).assign(small_cost=0.0, large_cost=0.0)), "cost")
    tripled = pairs(1).assign(small_cost=0.003, large_cost=0.006)
    assert exits(cli, router, tripled) == [0, 0, 0]
    shown = " ".join(cli("evaluate", "router.json", "new.csv").out.replace("│", "").split())
    assert f"net of its calls' cost, {0.3 * tripled['hard'].mean():.2f}" in shown


def test_an_audits_router_breaks_when_it_falls_with_its_base():
    rows = pairs(1)
    result = snrfloor.evaluate(gate(cost=0.1), rows.assign(small=rows["small"].mask(rows["id"] % 5 < 2, 0)))
    assert result.score.ci[1] > pairs(0)["small"].mean() - 0.06  # the base's old score alone would not tell
    assert [check.promise[:18] for check in result.checks if check.status == "broken"] == ["keep its old score"]


@pytest.mark.parametrize("gap", ["empty", "absent"])
def test_a_pass_has_to_survive_the_lowest_score_for_dropped_examples(plans, written, gap):
    rows = calls(1)
    lost = rows.query("system == 'small'").set_index("id")["score"].mean() - 0.7  # what it has to spare
    for share, outcome in [(0.02, ("kept", True)), (lost / (lost + 0.7), ("open", True)), (0.4, ("open", False))]:
        failed = (rows["system"] == "small") & (rows["id"] < 1000 * share)
        left = rows[~failed] if gap == "absent" else rows.assign(score=rows["score"].mask(failed))
        result = snrfloor.evaluate(plans["quality"], written(left), drop=True)
        assert (result.verdict.action, result.holds) == outcome


def test_dropped_examples_count_in_a_loaded_table_a_log_and_for_an_own_router(plans):
    class Small:
        def decide(self, request):
            return "small"

    rows = calls(1).query("system != 'junk'")
    rows = rows.assign(score=rows["score"].mask((rows["system"] == "small") & (rows["id"] % 5 < 2)))
    log = logged(rows, {"small": 0.5, "large": 0.5}).drop(columns="propensity")
    for result in (
        snrfloor.evaluate(plans["quality"], snrfloor.load_scores(rows, drop=True)),
        snrfloor.evaluate(plans["quality"], log, logged=True, drop=True),
        snrfloor.evaluate(plans["quality"], rows, drop=True, up_to=300),
        snrfloor.evaluate(Small(), rows, quality=0.7, drop=True),
    ):
        assert (result.holds, result.verdict.summary[:36]) == (False, "No verdict: the promise is broken if")


def test_failed_calls_that_would_break_an_open_promise_forbid_a_pass(plans):
    rows = calls(1, small=0.7)
    failed = (rows["system"] == "small") & (rows["id"] < 400)
    assert snrfloor.evaluate(plans["quality"], rows[rows["id"] >= 400]).verdict.action == "open"
    assert not snrfloor.evaluate(plans["quality"], rows.assign(status=np.where(failed, "failed", "ok"))).holds


def test_a_few_free_calls_are_minor(plans):
    rows = calls(1)
    result = snrfloor.evaluate(plans["keep"], rows.assign(cost=rows["cost"].mask(rows["id"] % 25 == 0, 0)))
    assert (result.holds, result.verdict.in_doubt, set(codes(result))) == (True, False, {"cost"})
    assert "far off" not in " ".join(result.warnings)


def test_a_log_that_is_sorted_by_system_has_no_drift(plans):
    rng = np.random.default_rng(3)
    hard = rng.random(3000) < 0.5
    rows = calls(1, 3000).query("system != 'junk'")
    rows = rows.assign(
        score=rows["score"].mask((rows["system"] == "small") & hard[rows["id"]] & (rows["id"] % 3 == 0), 0)
    )
    chance = np.where(hard, 0.85, 0.15)
    to_large = rng.random(3000) < chance
    log = rows[(rows["system"] == "large") == to_large[rows["id"]]]
    log = log.assign(propensity=np.where(to_large, chance, 1 - chance)[log["id"]])
    assert "drift" not in codes(snrfloor.evaluate(plans["worth"], log))
    worsening = log.assign(score=log["score"].mask((log["system"] == "small") & (log["id"] > 2000), 0))
    assert "drift" in codes(snrfloor.evaluate(plans["worth"], worsening.sort_values("id")))


def test_an_advised_command_keeps_the_flags_of_the_gate(cli, plans):
    exits(cli, plans["keep"], calls(1, small=0.72))
    typed = ("evaluate", "router.json", "new.csv", "--strict", "--require-kept")
    command = json.loads(cli(*typed, "--json").out)["verdict"]["command"]
    assert command.endswith("--strict --require-kept")
    assert command in cli(*typed).out
    assert cli(*shlex.split(command)[1:]).code == 1


def test_a_cascade_on_a_log_is_refused_for_what_it_is():
    cascade = snrfloor.load_router(Path(__file__).parents[2] / "stored/v2/choice-cascade.json")
    with pytest.raises(snrfloor.InputError, match="A cascade cannot be judged on a log"):
        snrfloor.evaluate(cascade, logged(calls(1), {"small": 0.5, "large": 0.5}), logged=True)


def test_too_few_examples_and_a_log_without_the_reference_are_refused(cli, plans):
    assert exits(cli, plans["keep"], calls(1, 9)) == [2, 2, 2]
    assert exits(cli, plans["keep"], logged(calls(1), {"junk": 0.5, "small": 0.5})) == [2, 2, 2]
