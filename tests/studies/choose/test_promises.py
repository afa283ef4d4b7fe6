"""What `choose` promises, refuses to promise and advises, on tables that once misled it."""

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError, SystemWorld

PRICES = {"small": 0.0002, "large": 0.004}


def pair(both=0, only_small=0, only_large=0, neither=0):
    counts = [both, only_small, only_large, neither]
    rows = pd.DataFrame({"small": np.repeat([1, 1, 0, 0], counts), "large": np.repeat([1, 0, 1, 0], counts)})
    return rows.sample(frac=1, random_state=0, ignore_index=True)


def choose(rows, **options):
    return snrfloor.choose(rows, systems=list(PRICES), **({"price": PRICES} | options))


def test_under_a_worth_the_system_that_earns_most_is_used_meanwhile():
    result = choose(pair(both=70, only_small=15, only_large=12, neither=3), worth=1.0)
    assert (result.verdict.action, result.choice.meets_goal, result.choice.calls) == ("collect", False, {"small": 1})


def test_a_cheap_system_that_leads_by_luck_is_named_but_not_promised():
    result = choose(pair(both=70, only_small=15, only_large=12, neither=3))
    assert (result.verdict.action, result.choice.meets_goal) == ("collect", False)
    assert (result.goal.reference, result.goal.rivals) == ("small", ("large",))
    assert (result.choice.calls, result.unproven.calls) == ({"large": 1}, {"small": 1})
    assert "use large meanwhile" in result.verdict.summary
    assert any("small alone" in each and "unproven" in each for each in result.verdict.caveats)


def test_a_clear_lead_is_promised_and_a_named_reference_has_no_rivals():
    assert choose(pair(both=600, only_small=200, only_large=100, neither=100)).choice.calls == {"small": 1}
    named = choose(pair(both=70, only_small=15, only_large=12, neither=3), of="small")
    assert (named.choice.calls, named.choice.meets_goal, named.goal.rivals) == ({"small": 1}, True, ())


def test_ten_of_ten_shows_what_the_binomial_does():
    rows = pair(only_large=7, both=3)
    assert choose(rows, quality=0.74).choice.meets_goal  # 0.05 ** (1 / 10) is 0.741
    assert not choose(rows, quality=0.75).choice.meets_goal
    far = choose(rows, quality=0.99)
    assert far.verdict.action == "collect"
    assert 10 + far.verdict.more_rows >= np.log(0.05) / np.log(0.99)
    assert far.choice.score.ci == pytest.approx((0.025 ** (1 / 10), 1))


def test_fixed_prices_spend_the_whole_budget_and_skewed_costs_leave_room(rng):
    rows = pair(both=100, only_large=70, neither=30)
    assert choose(rows, spend=0.0021).choice.calls == {"small": 0.5, "large": 0.5}
    costs = {f"{name}_cost": price * rng.lognormal(-1.125, 1.5, 200) for name, price in PRICES.items()}
    skewed = choose(rows.assign(**costs), price=None, spend=0.0021)
    assert skewed.choice.cost.ci[1] < 0.0021
    assert any("keeps room" in each for each in skewed.verdict.caveats)
    assert ([each.code for each in skewed.cautions], skewed.verdict.in_doubt) == (["cost"], False)


@pytest.mark.parametrize(
    ("low", "high", "goal", "message"),
    [
        (0, 100, {"quality": 0.8}, "such as --quality 80"),
        (0, 1, {"quality": 75}, "such as --quality 0.75"),
        (1, 5, {"quality": 0.9}, "run from 1 to 5"),
        (1, 5, {"quality": 8}, "run from 1 to 5"),
        (1, 9, {"quality": 80}, "run from 1 to 9"),
        (0, 1, {"quality": 2, "lower_is_better": True}, "run from 0 to 1"),
        (0, 1, {"spend": 500}, "dollars a request"),
    ],
)
def test_a_goal_on_another_scale_is_refused(low, high, goal, message):
    with pytest.raises(InputError, match=message):
        choose(low + (high - low) * pair(both=100, only_large=70, neither=30), **goal)


def test_a_loose_limit_on_a_loss_is_no_other_scale():
    seconds = 0.3 + 0.6 * pair(both=100, only_large=70, neither=30)
    assert choose(seconds, quality=1.2, lower_is_better=True).choice.calls == {"small": 1}


def test_twenty_good_groups_do_not_show_that_none_fails(rng):
    rows = pd.DataFrame(rng.random((5000, 2)) < 0.85, columns=list(PRICES)).assign(user=np.arange(5000) % 20)
    assert choose(rows, of="large", keep=0.95).choice.calls == {"small": 1}
    assert choose(rows, of="large", keep=0.95, group="user").choice.calls["small"] < 0.05 / (1 - 0.05 ** (1 / 20))


def test_systems_that_no_sample_could_tell_apart_need_a_named_reference():
    verdict = choose(pair(both=80, only_small=10, only_large=10), keep=1).verdict
    assert (verdict.action, "--of" in verdict.summary) == ("unreachable", True)


def test_a_share_of_a_rating_is_explained():
    rows = pair(both=300, only_large=75, neither=125)
    explained = [each for each in choose(1 + 4 * rows, keep=0.9).verdict.caveats if "counted from zero" in each]
    assert "from 4 to 3.6, which is 13% of the way" in explained[0]
    assert "counted from zero" not in str(choose(rows, keep=0.9).verdict)


def test_a_score_named_like_a_loss_gets_no_plan_until_its_direction_is_stated(cli, tmp_path):
    rows = snrfloor.simulate(SystemWorld(n=400, systems=2))[0].to_frame().rename(columns={"score": "error_rate"})
    rows.to_csv("rows.csv", index=False)
    shown = cli("choose", "rows.csv", "--score", "error_rate", "--out", "out")
    assert "--score error_rate --lower-is-better" in shown.out
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["report.html", "result.json"]

    for data, named in ((rows, {"score": "error_rate"}), (snrfloor.load_scores(rows, score="error_rate"), {})):
        unstated = snrfloor.choose(data, **named)
        assert (unstated.verdict.action, unstated.router, unstated.choice.meets_goal) == ("none", None, False)
        assert snrfloor.audit(data, base="s0", costly="s1", worth=1, **named).verdict.action == "none"
        for direction, best in (("lower_is_better", "s0"), ("higher_is_better", "s1")):
            stated = snrfloor.choose(data, **named, **{direction: True})
            assert (stated.goal.reference, stated.cautions, stated.choice.meets_goal) == (best, (), True)


def test_grouped_examples_are_advised_more_groups():
    rows = pair(both=140, only_small=30, only_large=24, neither=6).assign(user=np.arange(200) // 5)
    verdict = choose(rows, group="user").verdict
    assert f"Collect about {verdict.more_groups:,} more groups" in verdict.summary
    assert verdict.more_rows == pytest.approx(5 * verdict.more_groups, rel=0.05)
