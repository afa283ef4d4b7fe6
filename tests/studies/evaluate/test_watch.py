"""`evaluate` on a served plan's log, in simulated traffic whose truth is known."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from property_tests.watch_trials import START, WORLD, Population, judged_scores, population, serve, settings_for
from snrfloor import InputError
from snrfloor.studies.evaluate.watch.entry import watched


def watch(log, **settings):
    return watched(log.served(**settings))


def covers(estimate, truth):
    return estimate.ci[0] <= truth <= estimate.ci[1]


def true_kept(world):
    own, least = world.quality()
    return own / least * world.router.promise.target


def statuses(result):
    return {check.promise.split()[0]: check.status for check in result.checks}


def test_a_fall_after_a_good_run_is_dated_blamed_drawn_and_mended_from_the_files(cli):
    sound = population()
    log = serve([(sound, 3000), (sound.spoilt(0.4, ["s2"]), 2000)], shadow=0.3, explore=0.2, per_day=200)
    sound.router.save("router.json")
    log.scores().to_csv("scores.csv", index=False)
    run = cli("evaluate", "router.json", log.write(), "--scores", "scores.csv", "--strict", "--out", "out")
    result = json.loads(Path("out/result.json").read_text())
    assert (run.code, result["verdict"]["action"]) == (1, "broken")
    assert abs(pd.Timestamp(result["changed"]) - (START + pd.Timedelta(days=15))) < pd.Timedelta(days=2)
    assert [(each["name"], each["what"]) for each in result["shifts"]] == [("s2", "score")]
    assert Path("out/over-time.pdf").exists()
    in_memory = watch(log, scores=log.scores()).to_dict()
    assert [result[key] for key in ("checks", "kept", "periods")] == [
        in_memory[key] for key in ("checks", "kept", "periods")
    ]

    command = next(line for line in run.out.splitlines() if "snrfloor choose" in line)
    refit = cli(*shlex.split(command)[1:], "--json").json
    assert 300 < refit["n"] < 500, "only the explored requests since the change are comparable"
    means = {each["name"]: each["score"]["ci"] for each in refit["systems"]}
    assert means["s2"][0] < sound.spoilt(0.4, ["s2"]).table.scores[:, 2].mean() < means["s2"][1]


def test_the_figures_are_those_worked_out_from_the_calls():
    log = serve([(population(), 8000)], shadow=0.25, explore=0.05)
    calls, result = log.calls, watch(log, scores=log.scores())
    by_plan = calls[~calls["id"].isin(calls.loc[calls["explored"], "id"]) & calls["is_shadowed"]]
    reference = by_plan[by_plan["system"] == "s4"]
    assert result.kept.estimate == pytest.approx(
        by_plan.loc[by_plan["is_used"], "score"].sum() / reference["score"].sum()
    )
    assert result.saving.estimate == pytest.approx(
        1 - by_plan.query("role == 'plan'")["cost"].sum() / reference["cost"].sum()
    )
    assert result.dollars_spent == pytest.approx(calls["cost"].sum())
    assert result.dollars_shadowing == pytest.approx(calls.query("role == 'shadow'")["cost"].sum())
    assert covers(result.dollars_saved, 8000 * population().table.costs[:, 4].mean() - calls["cost"].sum())
    assert result.periods[-1].dollars_saved == result.dollars_saved.estimate
    assert (result.holds, result.shifts, result.changed) == (True, (), None)


@pytest.mark.parametrize("design", ["scores", "judge", "explored", "agreement"])
def test_each_kind_of_evidence_covers_the_truth_and_finds_a_large_fall(design):
    sound = population("agreement" if design == "agreement" else "scores")
    for phases, holds in (([(sound, 6000)], True), ([(sound, 4000), (sound.fallen(0.25), 4000)], False)):
        log = serve(phases, explore=0.5 * (design == "explored"))
        result = watch(log, **settings_for(log, design))
        assert (result.evidence, result.holds) == (design, holds)
        assert covers(result.kept, true_kept(phases[-1][0]))


def test_a_judge_that_flatters_the_cheap_systems_is_corrected_and_a_good_one_narrows_the_interval():
    fallen = population().fallen(0.05)
    log = serve([(fallen, 20_000)])
    judged = judged_scores(log, 0, errs=0.0)
    alone, corrected = (watch(log, scores=judged, label=label) for label in ("", "label"))
    labels_only = watch(log, scores=judged.dropna(), score="label", label="")
    assert not covers(alone.kept, true_kept(fallen))
    assert covers(corrected.kept, true_kept(fallen))
    assert np.ptp(corrected.kept.ci) < np.ptp(labels_only.kept.ci)


def test_scores_that_only_some_systems_answers_have_cannot_flatter_or_break_a_plan():
    """The reference's answers need no second score, so they alone make pairs, and all of those are perfect."""
    sound = population("scores", keep=0.99)
    log = serve([(sound.fallen(0.04), 6000)])
    result = watch(log, scores=log.scores(log.calls["is_used"]))
    assert (statuses(result)["keep"] != "kept", result.kept) == (True, None)
    assert [each.code for each in result.cautions] == ["sampling"]

    log = serve([(sound, 20_000)])
    calls = log.calls
    by_reference = calls["id"].isin(calls.loc[calls["answered_by"] == "s4", "id"])
    result = watch(log, scores=log.scores(~by_reference | (calls["request"] % 4 == 0)))
    assert result.holds
    assert covers(result.kept, true_kept(sound))


def test_low_agreement_does_not_break_a_promise_about_labels_but_a_fall_in_it_does():
    sound = population()
    steady = watch(serve([(sound, 4000)]), agree_with="s4")
    assert steady.agreement.ci[1] < 0.9
    assert (steady.holds, steady.verdict.action, steady.kept) == (True, "open", None)
    assert "--scores" in str(steady.verdict)
    fallen = watch(serve([(sound, 4000), (sound.fallen(0.15), 1000)]))
    assert statuses(fallen)["agree"] == "broken"


def test_the_share_that_it_asks_for_settles_the_question_in_a_week():
    sound = population("agreement")
    first = watch(serve([(sound, 40_000)], shadow=0.01, per_day=20_000))
    assert first.verdict.action == "open"
    assert f"shadow={first.shadow_to_settle:g} gets them within a week" in str(first.verdict)
    assert first.shadow_to_settle * 7 * 20_000 == pytest.approx(first.verdict.more_rows, rel=0.3)


def test_a_segment_that_falls_is_named_and_breaks_its_floor():
    world = replace(WORLD, systems=3, segments=4, n=4000)
    sound = population("scores", world, keep=0.9, segments="segment", segment_keep=0.8)
    labels = sound.table.features["segment"].to_numpy()
    name = sorted(set(labels))[1]
    log = serve([(sound, 4000), (sound.spoilt(0.6, among=labels == name), 2000)])
    result = watch(log, scores=log.scores())
    floor = next(check for check in result.checks if "every segment" in check.promise)
    assert (floor.status, repr(name) in floor.found) == ("broken", True)
    assert [each.name for each in result.shifts if each.of == "segment"] == [name]


def test_a_price_rise_breaks_the_saving_and_names_its_system():
    sound = population()
    dearer = replace(sound, table=replace(sound.table, costs=sound.table.costs * [[1, 1, 3, 1, 1]]))
    log = serve([(sound, 3000), (dearer, 1500)], shadow=0.3)
    log.calls["model"] = log.calls["system"].where(
        (log.calls["request"] < 3000) | (log.calls["system"] != "s2"), "s2-new"
    )
    result = watch(log, scores=log.scores())
    assert statuses(result)["save"] == "broken"
    assert {(each.name, each.what) for each in result.shifts} == {("s2", "cost"), ("s2", "model")}
    assert watch(log, price={"s2": 0.0005}).holds


@pytest.mark.parametrize(
    "goal",
    [{"quality": 0.75}, {"spend": 0.0008}, {"worth": 0.01}, {"keep": 0.95, "p95": 3000, "latency": "latency_ms"}],
)
def test_every_goal_holds_on_like_traffic_and_breaks_on_worse(goal):
    world = replace(WORLD, systems=3, latency=200)
    rows = snrfloor.simulate(world)[0].to_frame().rename(columns={"latency": "latency_ms"})
    sound = Population(snrfloor.choose(rows, **goal).router, snrfloor.simulate(replace(world, n=20_000), 1)[0])
    worse = sound.spoilt(0.5, ["s0", "s1"])
    if "p95" in goal:
        worse = replace(sound, table=replace(sound.table, latency=sound.table.latency * 5))
    for phases, holds in (([(sound, 3000)], True), ([(sound, 3000), (worse, 1500)], False)):
        log = serve(phases)
        result = watch(log, scores=log.scores())
        assert (result.holds, result.verdict.action == "broken") == (holds, not holds), result.verdict
    assert "p95" not in goal or statuses(result)["answer"] == "broken"


def test_losses_are_watched_as_losses():
    sound = population("scores", replace(WORLD, systems=3))
    rows = snrfloor.simulate(replace(WORLD, systems=3))[0].to_frame()
    router = snrfloor.choose(rows.assign(score=1 - rows["score"]), lower_is_better=True, keep=0.6).router
    for world, holds in ((sound, True), (sound.spoilt(0.4), False)):
        log = serve([(replace(world, router=router), 3000)])
        scores = log.scores().assign(score=lambda own: 1 - own["score"])
        result, calls = watch(log, scores=scores), log.calls
        times = (1 - calls.loc[calls["is_used"], "score"]).sum() / (1 - calls.query("system == 's2'")["score"]).sum()
        assert (result.holds, result.checks[0].measured.estimate) == (holds, pytest.approx(times))


def test_an_audits_router_has_to_beat_random_calls_and_its_base():
    world = snrfloor.SystemWorld(n=3000, systems=2, features=2, heterogeneity=1.0, worst=0.5)
    rows = snrfloor.simulate(world)[0].to_frame().drop(columns="cost")
    options = {"features": "x*", "policies": "ridge", "n_resamples": 99, "controls": False, "budget": 0.3, "cost": 0.2}
    router = snrfloor.audit(rows, base="s0", costly="s1", **options).router
    sound = Population(router, snrfloor.simulate(replace(world, n=20_000), 1)[0])
    for traffic, action in ((sound, "kept"), (sound.spoilt(1, ["s1"]), "broken")):
        log = serve([(traffic, 8000)])
        result = watch(log, scores=log.scores())
        assert result.verdict.action == action
    wide = log.calls.pivot(index="id", columns="system", values="score")
    used = log.calls[log.calls["is_used"]]
    net = used["score"].mean() - 0.2 * (used["system"] == "s1").mean() - wide["s0"].mean()
    assert result.checks[1].measured.estimate == pytest.approx(net)


def test_a_users_repeated_requests_are_no_extra_evidence():
    log = serve([(population("agreement").on_its_line, 300)], per_day=10)
    copies = [log.calls.assign(id=log.calls["id"] + f"-{copy}") for copy in range(20)]
    repeated = replace(log, calls=pd.concat(copies, ignore_index=True))
    repeated.calls["features.group"] = repeated.calls["request"].astype(str)
    assert watch(repeated).agreement.ci == pytest.approx(watch(log).agreement.ci)


def test_a_promise_is_not_called_kept_where_the_evidence_has_stopped_or_the_cap_hides_requests():
    log = serve([(population("scores", keep=0.95), 12_000)], per_day=500)
    calls = log.calls.assign(score=1.0)
    perfect = replace(log, calls=calls)
    assert watch(perfect, scores=perfect.scores()).verdict.action == "kept"
    stale = watch(perfect, scores=perfect.scores(calls["request"] < 6000))
    is_late = calls["request"] % 500 > 400
    capped = replace(log, calls=calls.assign(capped=is_late, shadowed=calls["shadowed"] & ~is_late))
    for result in (stale, watch(capped, scores=capped.scores(~is_late))):
        assert (result.verdict.action, result.holds, [each.code for each in result.cautions]) == (
            "open",
            True,
            ["sampling"],
        )


def test_scores_on_another_scale_and_replies_that_never_agree_get_no_pass():
    log = serve([(population(), 1000)])
    assert not watch(log, scores=log.scores().assign(score=lambda own: 100 * own["score"])).holds
    free_text = replace(log, calls=log.calls.assign(answer=np.arange(len(log.calls), dtype=float)))
    result = watch(free_text)
    assert (result.holds, [each.code for each in result.cautions]) == (False, ["scoring"])


@pytest.mark.parametrize("n", [1, 9, 40])
def test_a_log_that_has_only_just_begun_is_open_and_has_a_page(cli, n):
    log = serve([(population(), n)], shadow=0.2)
    result = snrfloor.evaluate(log.router, log.write())
    assert (result.verdict.action, result.holds, result.n) == ("open", True, n)
    assert "Saved so far" in result.save("out.html")[0].read_text()


def test_choose_reads_a_log_whose_only_scores_are_of_the_answers_that_users_saw(cli):
    sound = population("scores", replace(WORLD, systems=3))
    log = serve([(sound, 3000)], shadow=0, explore=0.5)
    result = snrfloor.choose(log.write(), scores=log.scores(log.calls["is_used"]), keep=0.9)
    assert (result.design.kind, result.n) == ("logged", log.calls["explored"].sum())
    assert all(covers(each.score, sound.table.scores[:, int(each.name[1])].mean()) for each in result.systems)
    unexplored = serve([(population(), 300)], shadow=0.5)
    with pytest.raises(InputError, match=r"Serve with explore=0\.02"):
        snrfloor.choose(unexplored.write(), scores=unexplored.scores())
