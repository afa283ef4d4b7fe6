"""`choose` against independent references, and on tables whose best plan is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression

import snrfloor
from snrfloor import InputError, SystemWorld
from snrfloor.analyses.choosing.predictions import RidgePredictions
from snrfloor.analyses.choosing.priced_systems import PricedSystems

PLAIN = SystemWorld(n=1000, systems=4, features=2, cost_spread=0.3)
RICH = SystemWorld(n=2000, systems=3, features=2, heterogeneity=1.0, confidence=0.9, agreement=0.9)


@pytest.fixture(scope="module")
def long():
    return snrfloor.simulate(PLAIN)[0].to_frame().drop(columns=["x0", "x1"])


@pytest.fixture(scope="module")
def rich():
    return snrfloor.simulate(RICH)[0].to_frame()


def wide_of(long, value="score"):
    return long.pivot(index="id", columns="system", values=value)


def figures(result):
    found = result.to_dict()
    return {name: found[name] for name in ("choice", "systems", "frontier")}


def test_systems_have_exact_intervals_and_paired_differences_adjusted_for_their_number(long):
    scores = wide_of(long)
    result = snrfloor.choose(long, of="s3")
    for system in result.systems[:3]:
        own = scores[system.name]
        assert system.score.ci == pytest.approx(tuple(stats.binomtest(int(own.sum()), len(own)).proportion_ci()))
        paired = stats.ttest_rel(own, scores["s3"]).confidence_interval(1 - 0.05 / 3)
        assert system.difference.ci == pytest.approx(tuple(paired))
        assert system.cost.estimate == pytest.approx(wide_of(long, "cost")[system.name].mean())


def test_a_dearer_and_worse_system_is_dominated(long):
    worse = long[long["system"] == "s0"].assign(system="worse", cost=0.001)
    standing = {each.name: each for each in snrfloor.choose(pd.concat([long, worse])).systems}
    assert (standing["worse"].dominated_by, standing["worse"].shown_dominated) == ("s2", True)
    assert [name for name, each in standing.items() if each.dominated_by] == ["worse"]


def test_the_frontier_of_fixed_mixes_is_a_linear_programs():
    table, _ = snrfloor.simulate(SystemWorld(n=300, systems=12, features=1))
    points = [each for each in snrfloor.choose(table).frontier if each.kind == "mix"]
    assert len(points) > 4
    for point in points:
        costs = [1e4 * table.costs.mean(axis=0)]
        best = optimize.linprog(-table.scores.mean(axis=0), costs, [1e4 * point.cost.estimate], np.ones((1, 12)), [1])
        assert point.score.estimate == pytest.approx(-best.fun)


def test_a_mix_of_two_takes_all_that_its_lower_limit_allows(long, rng):
    scores = wide_of(long)
    choice = snrfloor.choose(long, systems=["s1", "s3"], keep=0.95).choice
    cells = scores.value_counts(["s1", "s3"]).reset_index(name="rows")
    cells.loc[(cells["s1"] == 0) & (cells["s3"] == 1), "rows"] += 1  # the worst example that was not seen
    cheap, dear = (rng.dirichlet(cells["rows"], 200_000) @ cells[["s1", "s3"]].to_numpy()).T
    assert choice.calls["s1"] == np.floor(100 * np.quantile(0.05 * dear / (dear - cheap), 0.05)) / 100
    assert choice.score.estimate == pytest.approx(
        sum(share * scores[name].mean() for name, share in choice.calls.items())
    )
    assert choice.kept.estimate == pytest.approx(choice.score.estimate / scores["s3"].mean())
    assert choice.saving.estimate == pytest.approx(1 - choice.cost.estimate / wide_of(long, "cost")["s3"].mean())


def test_the_batched_refits_are_scikit_learns_where_the_signal_is_strong():
    table, _ = snrfloor.simulate(replace(RICH, systems=2, noise="gaussian", snr=20.0))
    features, held = table.features.to_numpy(), np.arange(len(table)) % 5 == 0
    predictor, _ = RidgePredictions(PricedSystems(table), features).fit(np.flatnonzero(held), np.arange(0))
    ours = predictor.predict(features[held])
    peer = LinearRegression().fit(features[~held], table.effects[~held, 0]).predict(features[held])
    assert ours[:, 1] - ours[:, 0] == pytest.approx(peer, abs=1e-3)


def test_each_goal(long):
    scores, costs = wide_of(long).mean(), wide_of(long, "cost").mean()
    by_quality = snrfloor.choose(long, quality=0.75).choice
    assert 1.645 < (by_quality.score.estimate - 0.75) / by_quality.score.se < 2.6
    by_spend = snrfloor.choose(long, spend=2e-4).choice
    assert 1.8e-4 < by_spend.cost.ci[1] <= 2e-4  # three unseen calls in 1,000, at 27 times the mean, add 8%
    assert list(snrfloor.choose(long, worth=0.005).choice.calls) == [(0.005 * scores - costs).idxmax()]
    assert snrfloor.choose(long, keep=1).choice.calls == {scores.idxmax(): 1}


def test_a_goal_that_is_not_shown_to_be_met_says_so(long):
    best = wide_of(long).mean().max()
    near, far, poor = (
        snrfloor.choose(long, **goal) for goal in ({"quality": best - 0.01}, {"quality": 0.99}, {"spend": 1e-6})
    )
    assert [each.verdict.action for each in (near, far, poor)] == ["collect", "unreachable", "unreachable"]
    assert not near.choice.meets_goal
    assert near.verdict.more_rows >= 1000


def test_losses_give_the_plan_of_their_mirror_image(long):
    gains = snrfloor.choose(long, quality=0.75).choice
    losses = snrfloor.choose(long.eval("score = 1 - score"), quality=0.25, lower_is_better=True).choice
    assert (losses.calls, losses.score.estimate) == (gains.calls, pytest.approx(1 - gains.score.estimate))
    result = snrfloor.choose(long.eval("score = 2 - score"), keep=0.9, lower_is_better=True)
    assert 0.9 < result.choice.kept.ci[0] < 0.91


@pytest.mark.parametrize(
    ("options", "kind"), [({}, "mix"), ({"features": "x*"}, "router"), ({"confidence": "confidence"}, "cascade")]
)
def test_learning_is_chosen_where_it_pays_and_truly_keeps_its_promise(rich, options, kind):
    result = snrfloor.choose(rich, keep=0.97, **options)
    true = snrfloor.simulate(RICH)[1].value(result.router)
    assert (result.choice.kind, result.verdict.action) == (kind, kind)
    assert true.kept >= 0.97
    assert true.saving == pytest.approx(result.choice.saving.estimate, abs=max(3.5 * result.choice.saving.se, 1e-9))
    assert float(re.search(r"you keep about ([\d.]+)%", result.verdict.summary)[1]) == pytest.approx(
        100 * result.choice.kept.estimate, abs=0.5
    )


def test_with_nothing_to_learn_it_says_so():
    table, _ = snrfloor.simulate(replace(RICH, heterogeneity=0.0, confidence=0.0))
    verdict = snrfloor.choose(table, keep=0.97).verdict
    assert verdict.action == "mix"
    assert "No router or cascade is shown" in str(verdict)
    assert verdict.more_rows is not None


def test_a_router_that_picks_dear_requests_gains_nothing_at_equal_spend(rng):
    """The call helps twice as much on long prompts, and costs twice as much there."""
    length = rng.integers(1, 3, 4000)
    rows = pd.DataFrame({"length": length, "small": 0.5 + rng.normal(size=4000) / 10, "small_cost": 0.0})
    rows = rows.assign(large=rows["small"] + 0.1 * length + rng.normal(size=4000) / 10, large_cost=0.001 * length)
    result = snrfloor.choose(rows, systems=["small", "large"], features="length", keep=0.9)
    assert result.choice.kind == "mix"
    assert result.gap_recovered[0].apgr.ci[0] > 0.55


def test_apgr_and_cpt_are_the_area_and_the_crossings_of_the_curve(rich):
    rows = rich[rich["system"] != "s1"]
    (found,) = snrfloor.choose(rows, confidence="confidence").gap_recovered
    scores = wide_of(rows)
    gap = (scores["s2"] - scores["s0"]).to_numpy()[np.argsort(wide_of(rows, "confidence")["s0"].to_numpy())]
    recovered = gap.cumsum() / gap.sum()
    assert found.apgr.estimate == pytest.approx(recovered.mean(), abs=0.005)
    assert found.cpt_50 == pytest.approx(np.argmax(recovered >= 0.5) / len(gap), abs=0.01)


def test_long_wide_shuffled_and_a_file_each_give_one_result(cli, long):
    expected = figures(snrfloor.choose(long))
    wide = wide_of(long).join(wide_of(long, "cost").add_prefix("cost_"))
    assert figures(snrfloor.choose(wide, systems=list(PLAIN.names))) == expected
    shuffled = long.sample(frac=1, random_state=0)
    assert figures(snrfloor.choose(shuffled, systems=list(PLAIN.names))) == expected
    for name, own in long.groupby("system"):
        own.drop(columns="system").to_parquet(f"{name}.parquet")
    assert figures(snrfloor.choose(sorted(Path().glob("*.parquet")))) == expected


def test_prices_a_call_and_by_the_token(cli, long):
    rows = long[long["system"].isin(["s0", "s3"])].drop(columns="cost").assign(sent=100, got=20)
    rows.to_csv("rows.csv")
    Path("prices.csv").write_text("system,input,output\ns0,1,5\ns3,10,50\nother,1,1\n")
    by_token = cli(
        "choose", "rows.csv", "--prices", "prices.csv", "--tokens-in", "sent", "--tokens-out", "got", "--json"
    )
    by_call = cli("choose", "rows.csv", "--price", "s0=0.0002", "--price", "s3=$0.002", "--json")
    for result in (by_token.json, by_call.json):
        assert [each["cost"]["estimate"] for each in result["systems"]] == pytest.approx([2e-4, 2e-3])


def test_examples_that_lack_a_system_are_refused_or_dropped_and_counted(long):
    with pytest.raises(InputError, match=r"1 of 1,000 examples lack some system.*--drop"):
        snrfloor.choose(long[1:])
    result = snrfloor.choose(long[1:], drop=True)
    assert (result.n, sum(result.dropped.values())) == (999, 3)


def test_repeated_examples_are_grouped_and_a_reversed_confidence_is_named(long, rich):
    copies = pd.concat([long.assign(question_id=long["id"], id=long["id"] + 1000 * at) for at in range(3)])
    result = snrfloor.choose(copies)
    assert (result.groups, [each.code for each in result.cautions]) == (1000, ["repeats"])
    backwards = snrfloor.choose(rich.eval("confidence = -confidence"), confidence="confidence")
    assert [each.code for each in backwards.cautions] == ["direction"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"keep": 95}, "a share such as 0.95"),
        (None, {"keep": 0.9, "spend": 1}, "one goal"),
        (None, {"of": "s9"}, "no system 's9'"),
        (None, {"features": "cost"}, "only after a call"),
        (None, {"embed": "model"}, "--text"),
        (lambda rows: rows.assign(tokens=rows["cost"]), {"features": "tokens"}, "not known before a call"),
        (lambda rows: rows.drop(columns="cost"), {}, "No cost is given"),
        (lambda rows: rows.drop(columns="cost"), {"price": {"s0": 1}}, "no price for 's1'"),
        (lambda rows: rows.eval("cost = -cost"), {}, "negative"),
        (lambda rows: rows.eval("score = score - 5"), {}, "a share of that means nothing"),
        (lambda rows: rows[rows["system"] == "s0"], {}, "only one system"),
        (lambda rows: rows[:20], {}, "Too few rows"),
    ],
)
def test_bad_input_gets_a_message(long, change, options, message):
    with pytest.raises(InputError, match=message):
        snrfloor.choose(change(long) if change else long, **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(cost=0.0),
        lambda rows: rows.assign(cost=0.001),
        lambda rows: rows.assign(cost=0.004 - rows["cost"]),
        lambda rows: rows.assign(score=1.0),
        lambda rows: rows.assign(confidence=0.9, x0=1.0, x1=1.0),
        lambda rows: rows.assign(confidence=rows["confidence"].round().mask(rows["id"] % 7 == 0)),
        lambda rows: rows[:36],
    ],
)
def test_odd_tables_get_a_whole_report(cli, rich, change):
    change(rich[:900]).to_csv("rows.csv", index=False)
    options = ("--features", "x0,x1", "--confidence", "confidence", "--out", "out", "--json")
    assert cli("choose", "rows.csv", *options).json["choice"]["calls"]
    assert cli("evaluate", "out/router.json", "rows.csv", "--json").json["verdict"]["action"] != "broken"


def test_simulate_validate_and_plan_take_a_world_of_systems(cli):
    truth = cli("simulate", "systems", "--systems", 3, "--n", 300, "--out", "rows.csv", "--json").json["truth"]
    assert cli("choose", "rows.csv", "--features", "x*", "--json").json["n"] == 300
    assert [each["score"] for each in truth["frontier"]] == truth["scores"]
    world = SystemWorld(n=300, systems=3, features=1)
    assert snrfloor.validate("choose-score", world, trials=20).passed
    assert not snrfloor.validate(lambda data, seed: 0.9, world, trials=20).passed
    Path("world.toml").write_text("schema_version = 1\n[systems]\nsystems = 3\nfeatures = 1\n")
    plan = cli("plan", "--preset", "world.toml", "--keep", 0.9, "--share", 0.6, "--trials", 10, "--json").json
    assert plan["calls"] == 3 * plan["n"]


def test_a_world_has_the_means_and_the_snr_that_it_states():
    world = SystemWorld(n=40_000, systems=3, noise="gaussian", snr=0.5, cost_spread=0.5, predictable_cost=0.5)
    table, truth = snrfloor.simulate(world)
    assert table.scores.mean(axis=0) == pytest.approx(truth.scores, abs=3.5 * world.noise_sd / 200)
    assert table.costs.mean(axis=0) == pytest.approx(truth.costs, rel=3.5 * 0.55 / 200)
    assert table.effects[:, 1].mean() / table.effects[:, 1].std() == pytest.approx(0.5, abs=3.5 / 190)


def test_the_true_frontier_of_two_systems_has_its_closed_form():
    """The shortfall is uniform from 0 to 0.5, so giving a share q to the cheap system loses q^2 / 4."""
    truth = snrfloor.simulate(SystemWorld(n=10, systems=2, heterogeneity=1.0))[1]
    assert truth.best_saving(0.95) == pytest.approx(np.sqrt(4 * 0.05 * 0.85) * 29 / 30, abs=0.005)


def test_alpacaeval_has_its_published_means_and_errors(real_data):
    published = pd.read_csv(real_data / "alpacaeval" / "published.csv", index_col=0)
    options = {"id": "prompt_id", "system": "model", "score": "win", "cost_col": "output_chars"}
    systems = snrfloor.choose(real_data / "alpacaeval" / "scores.csv.gz", **options).systems
    assert {each.name: 100 * each.score.estimate for each in systems} == pytest.approx(published["win_rate"].to_dict())
    assert {each.name: 100 * each.score.se for each in systems} == pytest.approx(published["standard_error"].to_dict())


def test_drift_puts_the_verdict_in_doubt_only_if_it_breaks_the_promise(long):
    late = long["id"] > 650
    breaking = long.assign(score=long["score"].mask(late & (long["system"] != "s3") & (long["id"] % 3 == 0), 0))
    harmless = long.assign(score=long["score"].mask(late & (long["system"] == "s0"), 0))
    results = [snrfloor.choose(rows, keep=0.95) for rows in (breaking, harmless)]
    assert [[each.code for each in result.cautions] for result in results] == [["drift"], ["drift"]]
    assert [result.verdict.in_doubt for result in results] == [True, False]
