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
