"""A judge's scores, with trusted labels on a few rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ppi_py import ppi_mean_ci

import snrfloor

WORLD = snrfloor.SystemWorld(n=3000, systems=2, worst=0.6, best=0.65, features=2, labelled=0.15, judge_bias=0.4)
PAIR = {"base": "s0", "costly": "s1", "label": "label"}
FLAGS = ("--base", "s0", "--costly", "s1", "--label", "label")


def judged(seed=0, **changes):
    return snrfloor.simulate(replace(WORLD, **changes), seed)[0].to_frame()


@pytest.mark.parametrize("changes", [{}, {"noise": "gaussian", "judge_noise": 0.03, "judge_bias": 0.05}])
def test_the_effect_agrees_with_ppi_where_the_judge_alone_is_wrong(changes):
    rows = judged(**changes)
    result = snrfloor.audit(rows, **PAIR)
    wide = rows.pivot(index="id", columns="system", values=["score", "label"])
    judge, trusted = ((wide[name, "s1"] - wide[name, "s0"]).to_numpy() for name in ("score", "label"))
    known = ~np.isnan(trusted)
    (low,), (high,) = ppi_mean_ci(trusted[known], judge[known], judge[~known], alpha=0.05)
    ours = result.mean_effect
    assert ours.estimate == pytest.approx((low + high) / 2, abs=ours.se / 2)
    assert ours.ci[1] - ours.ci[0] <= 1.05 * (high - low)

    design = result.design
    assert design.judge_effect.estimate == pytest.approx(judge.mean())
    assert design.judge_effect.ci[0] > 0.05 + 2 * ours.se
    assert design.systems[1].bias.estimate - design.systems[0].bias.estimate == pytest.approx(
        judge.mean() - ours.estimate
    )
    assert design.worth_in_labels == pytest.approx(trusted[known].var() / ours.se**2, rel=0.02)
    assert result.cautions == ()


def test_with_every_row_labelled_the_judge_changes_nothing():
    rows = judged(labelled=1)
    plain = snrfloor.audit(rows.drop(columns="score"), id="id", system="system", score="label", base="s0", costly="s1")
    assert snrfloor.audit(rows, **PAIR).mean_effect.estimate == pytest.approx(plain.mean_effect.estimate)


@pytest.mark.parametrize("picked", ["score == 0", "x0 > 1", "id < 400"])
def test_labels_that_are_no_random_sample_put_the_verdict_in_doubt(picked):
    rows = judged(labelled=1)
    rows["label"] = rows["label"].where(rows["id"].isin(rows.query(picked)["id"]))
    result = snrfloor.audit(rows, features="x0", policies="ridge", **PAIR)
    assert "sampling" in [caution.code for caution in result.cautions]
    assert result.verdict.in_doubt


def test_too_few_labels_are_refused():
    with pytest.raises(snrfloor.InputError, match=r"Too few labels.* 9 examples"):
        snrfloor.audit(judged(labelled=0.003), **PAIR)
    with pytest.raises(snrfloor.InputError, match=r"Too few labels.* 6 groups"):
        snrfloor.audit(judged(labelled=0.1, group_size=50), group="group", **PAIR)


def test_choose_and_evaluate_are_about_the_trusted_score(cli):
    world = {"systems": 3, "worst": 0.7, "best": 0.75, "judge_bias": 0.8, "confidence": 0.5}
    judged(**world).to_csv("old.csv", index=False)
    judged(1, **world).to_csv("new.csv", index=False)
    result = cli(
        "choose", "old.csv", "--label", "label", "--confidence", "confidence", "--keep", 0.8, "--out", "out", "--json"
    ).json
    best = result["systems"][-1]["score"]
    assert best["estimate"] == pytest.approx(0.75, abs=3.5 * best["se"])
    assert result["design"]["systems"][-1]["judge_score"]["estimate"] > 0.85
    assert cli("evaluate", "out/router.json", "new.csv", "--json").json["design"]["labels"] == 450


def test_rows_are_drawn_by_example_and_a_larger_draw_holds_a_smaller(cli):
    judged(labelled=1).rename(columns={"label": "truth"}).to_csv("judged.csv", index=False)
    for size in (40, 90):
        cli("draw-labels", "judged.csv", "--n", size, "--out", f"{size}.csv")
    few, more = (pd.read_csv(f"{size}.csv") for size in (40, 90))
    assert few.groupby("id")["to_label"].sum().value_counts().to_dict() == {0: 2960, 2: 40}
    assert more["to_label"][few["to_label"]].all()
    more.assign(label=more["truth"].where(more["to_label"])).to_csv("labelled.csv")
    result = cli("audit", "labelled.csv", *FLAGS, "--json").json
    assert (result["design"]["labels"], result["cautions"]) == (90, [])


def test_the_planned_labels_give_the_planned_precision_and_dearer_labels_mean_more_judging(cli):
    judged(judge_bias=0.1).to_csv("pilot.csv", index=False)
    plans = [
        cli(
            "plan", "--pilot", "pilot.csv", *FLAGS, "--effect", 0.03, "--price", 0.01, "--label-price", price, "--json"
        ).json
        for price in (0.1, 1)
    ]
    assert plans[0]["n"] < plans[1]["n"]
    assert plans[0]["labels"] > plans[1]["labels"]
    plan = plans[0]
    study = judged(1, judge_bias=0.1, n=plan["n"], labelled=plan["labels"] / plan["n"])
    assert snrfloor.audit(study, **PAIR).mean_effect.se == pytest.approx(0.03 / 2.8, rel=0.15)
    assert plan["cost"] == pytest.approx(0.01 * plan["n"] + 0.1 * plan["labels"])
    assert not snrfloor.plan_labels("pilot.csv", **PAIR, effect=0.03, n=200).reachable


def test_summeval_intervals_cover_the_experts_where_the_judges_do_not(real_data):
    ratings = pd.read_csv(
        real_data / "summeval" / "table.csv", usecols=["doc_id", "system", "aspect", "human_mean", "mistral-v03"]
    )
    experts = ratings.groupby("system")["human_mean"].mean()
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(40):
        base, costly = rng.choice(experts.index, 2, replace=False)
        labelled = ratings["doc_id"].isin(rng.choice(ratings["doc_id"].unique(), 20, replace=False))
        rows = ratings.assign(human_mean=ratings["human_mean"].where(labelled))
        result = snrfloor.audit(
            rows, id="doc_id", repeat="aspect", score="mistral-v03", label="human_mean", base=base, costly=costly
        )
        intervals = (result.mean_effect.ci, result.design.judge_effect.ci)
        covered.append([low <= experts[costly] - experts[base] <= high for low, high in intervals])
    ours, alone = np.mean(covered, axis=0)
    assert ours >= 0.95 - 3.5 * (0.95 * 0.05 / 40) ** 0.5
    assert alone < 0.5


@pytest.mark.parametrize("as_judged", ["score", "0.05 + 0.9 * score"])
def test_a_judge_that_was_never_seen_to_err_may_still_do_so(as_judged):
    rows = judged(labelled=0.01, judge_noise=0, judge_bias=0).eval(f"score = {as_judged}")
    low, high = snrfloor.audit(rows, **PAIR).mean_effect.ci
    assert (high - low) / 2 > 3 / 30  # the rule of three, for 30 labels


def test_errors_that_both_systems_share_do_not_vouch_for_their_difference(rng):
    truth = rng.random(2000) < 0.7
    shown = truth ^ (rng.random(2000) < 0.3)
    rows = pd.DataFrame(
        {"id": range(2000), "score": shown, "label": np.where(np.arange(2000) % 50 == 0, truth, np.nan)}
    )
    both = pd.concat([rows.assign(system="s0"), rows.assign(system="s1", score=shown ^ (np.arange(2000) % 50 == 7))])
    with pytest.raises(snrfloor.InputError, match="Label more examples"):
        snrfloor.audit(both, **PAIR)


def test_labels_that_are_all_alike_or_that_cover_only_some_samples_are_refused():
    rows = judged()
    with pytest.raises(snrfloor.InputError, match="hardly ever differ"):
        snrfloor.choose(rows.eval("label = 1 + 0 * label"), label="label")
    twice = pd.concat([rows.assign(sample=1), rows.assign(sample=2, label=np.nan)])
    with pytest.raises(snrfloor.InputError, match="only some"):
        snrfloor.audit(twice, repeat="sample", **PAIR)


def noisy_judge(rng, n, labelled, gain=0.0):
    """Examples vary by 0.2 and the difference by 0.1, of which the judge sees none. `labelled` is (n, 2)."""
    labels = rng.normal(0.6, 0.2, (n, 1)) + rng.normal(0, 0.1 / 2**0.5, (n, 2)) + [0, gain]
    columns = {"id": np.arange(n).repeat(2), "system": ["s0", "s1"] * n, "score": rng.normal(0.6, 0.2, 2 * n)}
    return pd.DataFrame(columns | {"truth": labels.ravel(), "label": np.where(labelled, labels, np.nan).ravel()})


def test_a_pilot_that_labelled_the_systems_apart_plans_for_labelling_them_together(rng):
    pilot = noisy_judge(rng, 4000, rng.random((4000, 2)) < [0.5, 0.05])
    plan = snrfloor.plan_labels(pilot, **PAIR, effect=0.03, price=0.01, label_price=1)
    assert plan.labels == pytest.approx((2.8 * 0.1 / 0.03) ** 2, rel=3.5 * (2 / 100) ** 0.5)  # about 100 have both
    assert plan.cost <= 1.01 * plan.labels_alone

    never_both = noisy_judge(rng, 1000, np.arange(1000)[:, None] % 4 == [0, 2])
    assert [each.code for each in snrfloor.plan_labels(never_both, **PAIR, effect=0.03).cautions] == ["small_sample"]


def test_grouped_labels_are_drawn_as_they_were_planned(cli):
    judged(group_size=5, labelled=0.3).to_csv("pilot.csv", index=False)
    words = ("plan", "labels", "--pilot", "pilot.csv", *FLAGS, "--group", "group", "--effect", 0.1)
    plan = cli(*words, "--json").json
    assert plan["labelled_groups"] == pytest.approx(plan["labels"] / 5, abs=1)
    assert f"--n {plan['labelled_groups']} --group group" in cli(*words).out


def test_the_labels_that_an_audit_asks_for_give_the_precision_that_it_aims_at(rng):
    rows = noisy_judge(rng, 6000, rng.random((6000, 2)) < [0.5, 0.03])
    before = snrfloor.audit(rows, **PAIR)
    verdict = before.verdict
    assert (verdict.action, verdict.more_rows, verdict.up_to) == ("collect", 0, None)
    assert f"{verdict.more_labels:,} more labels for every system" in verdict.summary

    drawn = rows["id"].isin(rng.choice(6000, verdict.more_labels, replace=False))
    after = snrfloor.audit(rows.assign(label=rows["label"].mask(drawn, rows["truth"])), **PAIR)
    aim = max(abs(before.mean_effect.estimate), before.mean_effect.se) / 2.8
    assert after.mean_effect.se == pytest.approx(aim, rel=0.25)


def test_choose_asks_for_labels_where_they_are_short(rng):
    rows = noisy_judge(rng, 4000, (np.arange(4000) % 40 == 0)[:, None], gain=0.1)
    price = {"s0": 0.001, "s1": 0.01}
    best = snrfloor.audit(rows, **PAIR).systems[1].score
    verdict = snrfloor.choose(rows, label="label", price=price, quality=best.estimate - 1.2 * best.se).verdict
    assert verdict.action == "collect"
    assert f"{verdict.more_labels:,} more labels for every system" in verdict.summary


def test_labels_of_only_the_latest_days_are_no_random_sample(rng):
    day = rng.permutation(2000)
    rows = noisy_judge(rng, 2000, (day > 1800)[:, None]).assign(ts=1_700_000_000 + day.repeat(2))
    assert [(each.code, each.columns) for each in snrfloor.audit(rows, **PAIR).cautions] == [("sampling", ("ts",))]
