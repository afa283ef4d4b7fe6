"""Each reading option gives the right values in every command. The references are worked out here, in NumPy."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from tests.contracts import commands
from tests.contracts.commands import COMMANDS, QUICK, fitted
from tests.contracts.layouts import FEATURES, LAYOUTS, SYSTEMS, N, Study, Written, sound_study
from tests.endpoint import completion, prompt

ANALYSES = ("audit", "choose", "evaluate_audit", "evaluate_choose")
READERS = (*ANALYSES, "plan_mean", "plan_routing", "load_scores")
BY_ROW = {"id": "item", "system": "model", "score": "quality"}


@dataclass
class Case:
    """Files that need some option, and the plain study that they amount to."""

    written: Written
    plain: Study


def by_system(study, column="quality"):
    return np.column_stack([study.of(system, column) for system in SYSTEMS])


def edit(written, change):
    for file in written.files:
        change(pd.read_csv(file)).to_csv(file, index=False)
    return written


def run(command, written, layout):
    if command != "load_scores":
        return COMMANDS[command].run_on(written, layout)
    is_named = "score" in written.options or {"systems", "base", "delta"} & set(written.options) or not written.systems
    return snrfloor.load_scores(written.files, **({} if is_named else {"systems": written.systems}) | written.options)


def chances(router, study):
    """Return (n, 2) the chance that the router gives each example to each system."""
    decision, chance = router.explore(study.calls[study.is_large][["item", *FEATURES]], 0)
    is_large = decision if decision.dtype == bool else decision == "large"
    of_large = np.where(is_large, chance, 1 - chance)
    return np.column_stack([1 - of_large, of_large])


def check_scores(command, result, plain, layout):
    scores = by_system(plain)
    effects = scores[:, 1] - scores[:, 0]
    if command == "audit":
        assert (result.n, result.mean_effect.estimate) == (len(scores), pytest.approx(effects.mean()))
    elif command == "choose":
        means = {system.name: system.score.estimate for system in result.systems}
        assert means == pytest.approx(dict(zip(SYSTEMS, scores.mean(axis=0), strict=True)))
    elif command.startswith("evaluate"):
        router, _ = fitted(COMMANDS[command].router_from, layout)
        assert result.score.estimate == pytest.approx(np.sum(chances(router, plain) * scores) / len(scores))
    elif command == "plan_mean":
        assert (result.pilot.rows, result.pilot.estimate) == (len(scores), pytest.approx(effects.std(ddof=1)))
    elif command == "plan_routing":
        figures = COMMANDS[command].figures
        assert figures(result) == pytest.approx(figures(COMMANDS[command].run(plain, "long")))
    else:
        assert result.scores[:, [result.systems.index(name) for name in SYSTEMS]] == pytest.approx(scores)


# Options that find or make the scores. Each function takes a layout, and returns a `Case`.


def other_names(layout):
    names = {"item": "key", "model": "engine", "quality": "mark"}
    written = edit(LAYOUTS[layout](sound_study()), lambda frame: frame.rename(columns=names))
    written.options = {option: names[column] for option, column in written.options.items()}
    return Case(written, sound_study())


def _with_a_third_system(layout, **options):
    written = LAYOUTS[layout](replace(sound_study(), options=options))
    if layout == "wide":
        return Case(edit(written, lambda frame: frame.assign(tiny=0.1, tiny_usd=0.001)), sound_study())
    third = pd.read_csv("runs.csv").query("model == 'small'").assign(model="tiny", quality=0.1)
    return Case(edit(written, lambda frame: pd.concat([third, frame])), sound_study())


def base_and_costly(layout):
    return _with_a_third_system(layout, base="small", costly="large")


def systems(layout):
    return _with_a_third_system(layout, systems=SYSTEMS)


def _in_words(layout, words, values, gold=None, **options):
    """Each call's cell is one of the `words`, where {} is its example's right answer, and is worth one of `values`."""
    study, plain = replace(sound_study(), options=options), sound_study()
    chance = plain.calls["quality"].to_numpy()
    drawn = np.random.default_rng(3).binomial(len(words) - 1, chance)
    answers = np.array([f"w{at} x{at}" for at in range(N)])
    study.calls["quality"] = [words[at].format(right) for at, right in zip(drawn, answers[study.example], strict=True)]
    plain.calls["quality"] = np.array(values, dtype=float)[drawn]
    if gold is not None:
        study.describe(**{gold: answers})
    return Case(LAYOUTS[layout](study), plain)


def reference_column(layout):
    return _in_words(layout, ["unsure", "{}", "The {}."], [0, 1, 1], gold="truth", reference="truth")


def one_reference_for_all(layout):
    return _in_words(layout, ["Declined", "Wrong", "Right"], [0, 0, 1], reference="Right")


def metric(layout):
    return _in_words(layout, ["unsure", "{} or so", "{}"], [0, 2 / 3, 1], gold="truth", reference="truth", metric="f1")


def grades(layout):
    worth = {"Wrong": 0, "Partly": 0.25, "Right": 1}
    return _in_words(layout, list(worth), list(worth.values()), grades=worth)


def examples(layout):
    written = LAYOUTS[layout](replace(sound_study(), options={"examples": "examples.csv", "features": FEATURES}))
    sound_study().calls[["item", *FEATURES]].drop_duplicates().iloc[::-1].to_csv("examples.csv", index=False)
    return Case(edit(written, lambda frame: frame.drop(columns=FEATURES)), sound_study())


def repeat(layout):
    study = replace(sound_study(), options={"repeat": "draw"})
    noise = np.random.default_rng(3).uniform(0, 0.04, 2 * N).round(4)
    draws = [study.calls.assign(draw=at, quality=study.calls["quality"] + (-1) ** at * noise) for at in (0, 1)]
    study.calls = pd.concat(draws, ignore_index=True)
    return Case(LAYOUTS[layout](study), sound_study())


def drop(layout):
    study, plain = replace(sound_study(), options={"drop": True}), sound_study()
    study.mark("quality", np.nan)
    plain.calls = plain.calls[plain.example != study.marked // 2]
    return Case(LAYOUTS[layout](study), plain)


def encoding(layout):
    name = "\N{CYRILLIC SMALL LETTER ZHE}" * 3
    written = LAYOUTS[layout](replace(sound_study(), options={"id": name, "encoding": "cp1251"}))
    for file in written.files:
        pd.read_csv(file).rename(columns={"item": name}).to_csv(file, index=False, encoding="cp1251")
    return Case(written, sound_study())


EVERY_FORM = ("wide", "long", "files")
SCORE_OPTIONS = {
    other_names: EVERY_FORM,
    base_and_costly: ("wide", "long"),
    systems: ("wide", "long"),
    reference_column: EVERY_FORM,
    one_reference_for_all: EVERY_FORM,
    metric: ("long",),
    grades: EVERY_FORM,
    examples: EVERY_FORM,
    repeat: EVERY_FORM,
    drop: ("long",),
    encoding: ("long", "files"),
}


def pairs(options):
    return [pytest.param(make, each, id=f"{make.__name__}-{each}") for make, forms in options.items() for each in forms]


@pytest.mark.parametrize(("make", "layout"), pairs(SCORE_OPTIONS))
@pytest.mark.parametrize("command", READERS)
def test_an_option_gives_the_scores_worked_out_by_hand(command, make, layout):
    case = make(layout)
    check_scores(command, run(command, case.written, layout), case.plain, layout)


def as_difference():
    written = LAYOUTS["wide"](replace(sound_study(), options={"delta": "lift"}))
    return edit(written, lambda frame: frame.assign(lift=frame["large"] - frame["small"]).drop(columns=SYSTEMS))


def as_losses(study=None):
    study = study or sound_study()
    study.calls["quality"] = (1 - study.calls["quality"]).round(4)
    return LAYOUTS["long"](replace(study, score_name="loss", options=study.options | {"lower_is_better": True}))


@pytest.mark.parametrize("write", [as_difference, as_losses])
@pytest.mark.parametrize("command", ["audit", "plan_mean", "plan_routing"])
def test_differences_and_losses_give_the_effect_of_the_scores(command, write):
    check_scores(command, run(command, write(), None), sound_study(), None)


@pytest.mark.parametrize("write", [as_difference, as_losses])
def test_a_table_of_differences_or_losses_is_audited_like_its_file(write):
    result = snrfloor.audit(run("load_scores", write(), None))
    check_scores("audit", result, sound_study(), None)


def test_the_lowest_loss_is_the_reference_and_its_router_reports_losses():
    result = commands.choose(as_losses(commands.training_study()))
    study = sound_study()
    losses = 1 - by_system(study)
    evaluation = snrfloor.evaluate(result.router, as_losses().files)
    assert evaluation.reference == "large"
    assert evaluation.score.estimate == pytest.approx(np.sum(chances(result.router, study) * losses) / N)


@pytest.mark.parametrize("command", ["audit", "choose"])
def test_a_router_from_a_wide_table_is_judged_on_a_long_one(command):
    written = LAYOUTS["long"](sound_study())
    result = snrfloor.evaluate(fitted(command, "wide")[0], written.files, system="model", score="quality")
    check_scores(f"evaluate_{command}", result, sound_study(), "wide")


# Options that give the costs


def cost_column(layout):
    return Case(LAYOUTS[layout](replace(sound_study(), options={"cost_col": "usd"})), sound_study())


def _costs_renamed(layout, pattern, option):
    written = LAYOUTS[layout](replace(sound_study(), options={"cost_col": option}))
    names = {f"{system}_usd": pattern.format(system=system) for system in SYSTEMS}
    return Case(edit(written, lambda frame: frame.rename(columns=names)), sound_study())


def cost_before_the_system(layout):
    return _costs_renamed(layout, "fee_{system}", "fee")


def cost_pattern(layout):
    return _costs_renamed(layout, "fee_{system}_total", "fee_{system}_total")


def dollar_signs(layout):
    study = replace(sound_study(), options={"cost_col": "usd"})
    study.calls["usd"] = study.calls["usd"].map("${}".format)
    return Case(LAYOUTS[layout](study), sound_study())


def price(layout):
    plain = sound_study()
    plain.calls["usd"] = np.where(plain.is_large, 0.07, 0.02)
    return Case(LAYOUTS[layout](replace(sound_study(), options={"price": {"small": 0.02, "large": 0.07}})), plain)


def prices(layout, tokens=int, price_list="prices.csv"):
    study, plain = sound_study(), sound_study()
    read, wrote = np.random.default_rng(3).integers(500, 3000, (2, 2 * N))
    study.calls = study.calls.assign(read=list(map(tokens, read)), wrote=list(map(tokens, wrote)))
    study.per_system += ["read", "wrote"]
    study.options = {"prices": price_list, "tokens_in": "read", "tokens_out": "wrote"}
    Path("prices.csv").write_text("system,input,output\nsmall,1,4\nlarge,10,30\n")
    plain.calls["usd"] = np.where(plain.is_large, 10 * read + 30 * wrote, read + 4 * wrote) / 1e6
    return Case(LAYOUTS[layout](study), plain)


def tokens_with_thousands_separators(layout):
    return prices(layout, tokens="{:,}".format)


def prices_on_a_named_sheet(layout):
    case = prices(layout, price_list="book.xlsx#Now")
    with pd.ExcelWriter("book.xlsx") as book:
        pd.read_csv("prices.csv").assign(input=99).to_excel(book, sheet_name="Before", index=False)
        pd.read_csv("prices.csv").to_excel(book, sheet_name="Now", index=False)
    return case


COST_OPTIONS = {
    cost_column: EVERY_FORM,
    cost_before_the_system: ("wide",),
    cost_pattern: ("wide",),
    dollar_signs: ("long",),
    price: EVERY_FORM,
    prices: EVERY_FORM,
    tokens_with_thousands_separators: ("long",),
    prices_on_a_named_sheet: ("long",),
}


@pytest.mark.parametrize(
    ("command", "make", "layout"),
    [
        (command, make, layout)
        for command in READERS
        for make, layouts in COST_OPTIONS.items()
        for layout in layouts
        if not (make is price and command.startswith("plan"))  # a plan's --price is that of its own calls
    ],
)
def test_an_option_gives_the_costs_worked_out_by_hand(command, make, layout):
    case = make(layout)
    if {"price", "prices"} & set(case.written.options) and command not in ("choose", "evaluate_choose", "load_scores"):
        case.written.options["worth"] = None
        with pytest.raises(snrfloor.InputError, match="--worth"):
            run(command, case.written, layout)
        case.written.options["worth"] = 1
    result, costs = run(command, case.written, layout), by_system(case.plain, "usd")
    if command == "choose":
        means = {system.name: system.cost.estimate for system in result.systems}
        assert means == pytest.approx(dict(zip(SYSTEMS, costs.mean(axis=0), strict=True)))
    elif command == "evaluate_choose":
        router, _ = fitted("choose", layout)
        assert result.cost.estimate == pytest.approx(np.sum(chances(router, case.plain) * costs) / N)
    elif command == "audit":
        net = by_system(case.plain) - costs
        always = next(option for option in result.options if option.name == "always")
        assert always.value.estimate == pytest.approx(np.mean(net[:, 1] - net[:, 0]))
    elif command == "load_scores":
        assert result.costs[:, [result.systems.index(name) for name in SYSTEMS]] == pytest.approx(costs)
    else:
        expected = COMMANDS[command].run(replace(case.plain, options={"cost_col": "usd"}), layout)
        figures = COMMANDS[command].figures
        assert figures(result) == pytest.approx(figures(expected))


def test_audit_and_choose_agree_where_both_systems_cost_something():
    """The large system gains about 0.16 and costs 0.5, but only 0.05 more than the small one."""
    study = replace(sound_study(), options={"cost_col": "usd"})
    study.calls["usd"] = np.where(study.is_large, 0.5, 0.45)
    written = LAYOUTS["long"](study)
    assert commands.audit(written).verdict.action == "always"
    assert list(snrfloor.choose(written.files, worth=1, **written.options).choice.calls) == ["large"]


# Groups and features


def grouped_study():
    study = sound_study()
    teams = np.random.default_rng(3).permutation(np.arange(N) % 60)
    study.describe(team=[f"t{team}" for team in teams])
    return study, teams


@pytest.mark.parametrize("layout", EVERY_FORM)
@pytest.mark.parametrize("command", ANALYSES)
def test_equal_groups_give_the_standard_error_of_their_means(command, layout):
    study, teams = grouped_study()
    result, scores = COMMANDS[command].run(replace(study, options={"group": "team"}), layout), by_system(study)
    if command == "audit":
        estimate, values = result.mean_effect, scores[:, 1] - scores[:, 0]
    elif command == "choose":
        estimate, values = next(each.score for each in result.systems if each.name == "small"), scores[:, 0]
    else:
        router, _ = fitted(COMMANDS[command].router_from, layout)
        estimate, values = result.score, np.sum(chances(router, study) * scores, axis=1)
    means = np.bincount(teams, values) / np.bincount(teams)
    assert (result.groups, estimate.se) == (60, pytest.approx(means.std(ddof=1) / np.sqrt(60)))


def test_a_pilot_of_copies_has_the_design_effect_of_their_number():
    study = sound_study()
    study.describe(team=[f"t{at}" for at in range(N)])
    study.keep_examples(np.arange(N) % 60)
    plan = COMMANDS["plan_mean"].run(replace(study, options={"group": "team"}), "long")
    assert plan.design_effect == pytest.approx(4, rel=0.02)


def long_or_short(option):
    """Return a study in which only the column `kind` tells long requests from short, and a request of each kind."""
    study = sound_study()
    is_long = study.of("large", "length") > 0.6
    turn = np.arange(N) % 2
    if option == "features":
        kinds, requests = is_long + np.random.default_rng(3).normal(0, 0.2, N), [0, 1]
    elif option == "categorical":  # no line through these codes finds the long ones
        kinds, requests = np.where(is_long, 2, 1 + 2 * turn), [3, 2]
    else:
        filler = np.random.default_rng(3).choice([f"word{at}" for at in range(40)], (N, 5))
        kinds = [" ".join([*words, "essay" if long else "note"]) for words, long in zip(filler, is_long, strict=True)]
        requests = ["note", "essay"]
    study.describe(kind=kinds)
    study.calls = study.calls.drop(columns=FEATURES)
    study.options = {"features": [], option: ["kind"]} | ({"features": ["kind"]} if option == "categorical" else {})
    return study, [{"kind": each} for each in requests]


@pytest.mark.parametrize("option", ["features", "categorical", "text"])
@pytest.mark.parametrize("command", ["audit", "choose"])
def test_each_kind_of_feature_finds_the_long_requests(command, option):
    study, requests = long_or_short(option)
    written = LAYOUTS["long"](study)
    if command == "audit":
        router = commands.audit(written, **QUICK | {"n_resamples": 39, "cost": 0.2}).router
        assert router.decide(requests).tolist() == [False, True]
    else:
        router = snrfloor.choose(written.files, cost_col="usd", worth=0.2, **written.options).router
        assert router.decide(requests).tolist() == SYSTEMS


@pytest.mark.parametrize("option", ["features", "categorical", "text"])
def test_each_kind_of_feature_shows_a_pilot_that_the_effect_varies(option):
    pilot = commands.plan_routing(LAYOUTS["long"](long_or_short(option)[0]), gain=None).pilot
    assert pilot.rows == N
    assert pilot.ci[0] > 0.5


# Confidence


def confident_study(n=N, seed=0):
    study = sound_study(n, seed)
    study.calls["sureness"] = (study.calls["quality"] - 1 + np.random.default_rng(3).normal(0, 0.03, 2 * n)).round(5)
    study.per_system.append("sureness")
    study.options["confidence"] = "sureness"
    return study


@pytest.mark.parametrize("lowest", [-50, -np.inf])
@pytest.mark.parametrize("layout", EVERY_FORM)
def test_a_cascade_is_judged_as_it_is_served_and_an_infinite_log_probability_is_the_least_sure(layout, lowest):
    old, new = confident_study(seed=1), confident_study()
    for study in (old, new):
        study.calls.loc[0, "sureness"] = lowest
    result = COMMANDS["choose"].run(old, layout)
    assert (result.choice.kind, result.n) == ("cascade", N)
    sureness = new.of("small", "sureness")
    steps = (result.router.step_chances({}, {"small": {"confidence": each}}) for each in sureness)
    goes_on = np.array([chances.get("large", 0) for chances in steps])
    assert goes_on[0] == 1
    evaluation = snrfloor.evaluate(result.router, LAYOUTS[layout](new).files)
    assert evaluation.score.estimate == pytest.approx(
        np.mean(goes_on * new.of("large") + (1 - goes_on) * new.of("small"))
    )
    assert evaluation.cost.estimate == pytest.approx(np.mean(new.of("small", "usd") + goes_on * new.of("large", "usd")))


def test_evaluate_takes_a_confidence_under_another_name():
    router = COMMANDS["choose"].run(confident_study(seed=1), "long").router
    written = LAYOUTS["long"](confident_study())
    expected = snrfloor.evaluate(router, written.files).score.estimate
    edit(written, lambda frame: frame.rename(columns={"sureness": "logprob"}))
    assert snrfloor.evaluate(router, written.files, confidence="logprob").score.estimate == expected


# Logs and judges


def uneven_log():
    """Long requests mostly go to the small system, so that its plain mean is far too low."""
    study = sound_study(4 * N)
    of_large = np.where(study.of("large", "length") > 0.6, 0.15, 0.85)
    to_large = np.random.default_rng(3).random(4 * N) < of_large
    study.calls["ran"] = study.is_large == to_large[study.example]
    study.calls["chance"] = np.where(study.is_large, of_large[study.example], 1 - of_large[study.example])
    return study


def biased_judge():
    study = sound_study()
    study.calls["trusted"] = study.calls["quality"]
    study.calls["quality"] = (study.calls["quality"] - 0.2 * ~study.is_large).round(4)
    return study


def estimated(command, result, study, layout, column):
    """Return an estimate that rests on the small system's mean, and that figure as all of the scores give it."""
    scores = by_system(study, column)
    if command == "audit":
        return result.mean_effect, np.mean(scores[:, 1] - scores[:, 0])
    if command == "choose":
        return next(each.score for each in result.systems if each.name == "small"), scores[:, 0].mean()
    router, _ = fitted(COMMANDS[command].router_from, layout)
    return result.score, np.sum(chances(router, study) * scores) / len(scores)


@pytest.mark.parametrize("command", ANALYSES)
def test_propensities_recover_the_mean_of_all_scores_from_an_uneven_log(command):
    study = uneven_log()
    estimate, truth = estimated(command, COMMANDS[command].run(study, "logged"), study, "logged", "quality")
    plain_error = study.of("small")[study.of("small", "ran")].mean() - study.of("small").mean()
    assert abs(estimate.estimate - truth) < 3.5 * estimate.se < abs(plain_error)


@pytest.mark.parametrize("command", ANALYSES)
def test_labels_take_out_a_judges_bias(command):
    study = biased_judge()
    estimate, truth = estimated(command, COMMANDS[command].run(study, "judged"), study, "judged", "trusted")
    assert abs(estimate.estimate - truth) < 3.5 * estimate.se < 0.1


def split_by_system(written):
    for system, rows in pd.read_csv("runs.csv").groupby("model"):
        rows.drop(columns="model").to_csv(f"{system}.csv", index=False)
    options = {name: value for name, value in written.options.items() if name != "system"}
    return Written([f"{system}.csv" for system in SYSTEMS], options)


def labels_in_a_wide_table(written):
    study = sound_study()
    study.calls["human"] = study.calls["trusted"].where(study.calls["labelled"])
    return LAYOUTS["wide"](replace(study, per_system=["usd", "human"], options={"label": "human"}))


@pytest.mark.parametrize(
    ("command", "layout", "rewrite", "router_layout"),
    [
        pytest.param(name, layout, rewrite, router_layout, id=f"{name}-{layout}-{router_layout}")
        for name, command in COMMANDS.items()
        for layout, rewrite, router_layout in [
            ("judged", split_by_system, "files"),
            ("judged", labels_in_a_wide_table, "wide"),
            ("logged", split_by_system, "files"),
        ]
        if layout in command.layouts
    ],
)
def test_logs_and_labels_give_the_same_figures_in_every_form(command, layout, rewrite, router_layout):
    """The routers were fitted on complete tables, so `evaluate` is told of the log or the labels."""
    command, study = COMMANDS[command], sound_study()
    if layout == "logged":  # in the order that a file for each system gives
        study.keep_examples(np.argsort(study.of("large", "ran"), kind="stable"))
    written = LAYOUTS[layout](study)
    expected = command.figures(command.run_on(written, "long"))
    assert command.figures(command.run_on(rewrite(written), router_layout)) == pytest.approx(expected)


# Columns that need no naming


def usual_names(layout):
    study, _ = grouped_study()
    study.options["group"] = "team"
    names = {"item": "id", "model": "system", "quality": "score", "usd": "cost", "team": "group"}
    return study, names | {"odds": "propensity", "human": "label"}, {"logged": True} if layout == "logged" else {}


@pytest.mark.parametrize("layout", ["long", "files", "logged", "judged"])
@pytest.mark.parametrize("command", ["audit", "choose", "plan_mean"])
def test_columns_with_our_own_names_need_no_naming(command, layout):
    """An audit reads no cost unless it is told to, since its costs are in the units of the score."""
    study, names, options = usual_names(layout)
    figures, written = COMMANDS[command].figures, LAYOUTS[layout](study)
    expected = figures(COMMANDS[command].run_on(written, layout))
    written = replace(edit(written, lambda frame: frame.rename(columns=names)), options=options)
    if command == "choose":
        result = snrfloor.choose(written.files, keep=0.9, **options)
    else:
        result = COMMANDS[command].run_on(written, layout)
    assert figures(result) == pytest.approx(expected)


@pytest.mark.parametrize("columns", [("base", "costly"), ("delta",)], ids="-".join)
@pytest.mark.parametrize("command", ["audit", "plan_mean", "plan_routing"])
def test_base_costly_and_delta_need_no_naming(command, columns):
    frame = pd.read_csv(LAYOUTS["wide"](sound_study()).files[0])
    frame = frame.assign(base=frame["small"], costly=frame["large"], delta=frame["large"] - frame["small"])
    frame[["item", *FEATURES, *columns]].to_csv("runs.csv", index=False)
    result = run(command, Written(["runs.csv"], {"id": "item"}, systems=[]), "wide")
    check_scores(command, result, sound_study(), "wide")


def test_a_column_called_confidence_needs_no_naming_in_collects_file_and_is_pointed_out_in_others():
    written = edit(LAYOUTS["long"](confident_study()), lambda frame: frame.rename(columns={"sureness": "confidence"}))
    unasked = commands.choose(replace(written, options=BY_ROW))
    assert (unasked.choice.kind, "--confidence confidence" in " ".join(unasked.warnings)) == ("mix", True)
    written = edit(written, lambda frame: frame.assign(status="ok"))
    assert commands.choose(replace(written, options=BY_ROW)).choice.kind == "cascade"


def test_a_full_column_called_label_is_not_taken_for_trusted_scores():
    written = edit(LAYOUTS["long"](sound_study()), lambda frame: frame.assign(label=frame["topic"] == "law"))
    check_scores("audit", commands.audit(written), sound_study(), "long")


# Tables in memory


@pytest.mark.parametrize("layout", ["wide", "long", "files", "logged", "judged"])
@pytest.mark.parametrize("command", ANALYSES)
def test_a_loaded_table_gives_the_result_of_its_file(command, layout):
    options = {"features": FEATURES} | ({"cost_col": "usd"} if "choose" in command else {})
    written = LAYOUTS[layout](replace(sound_study(), options=options))
    expected = COMMANDS[command].run_on(written, layout)
    if "score" in written.options and layout != "files":
        written.options["systems"] = SYSTEMS
    table = run("load_scores", written, layout)
    if command == "audit":
        result = snrfloor.audit(table, **QUICK)
    elif command == "choose":
        result = snrfloor.choose(table, keep=0.9)
    else:
        result = snrfloor.evaluate(fitted(COMMANDS[command].router_from, layout)[0], table)
    assert COMMANDS[command].figures(result) == pytest.approx(COMMANDS[command].figures(expected))
    assert result.verdict.action == expected.verdict.action


WORLDS = {
    "rewards": (
        snrfloor.RewardWorld(n=600, features=2, heterogeneity=0.8, snr=0.3),
        {"base": "base", "costly": "costly"},
    ),
    "systems": (snrfloor.SystemWorld(n=600, systems=2, features=2), {"base": "s0", "costly": "s1"}),
    "log": (snrfloor.SystemWorld(n=600, systems=2, features=2, logging=0), {"base": "s0", "costly": "s1"}),
    "judged": (snrfloor.SystemWorld(n=600, systems=2, features=2, labelled=0.3), {"base": "s0", "costly": "s1"}),
}


def simulated(kind, seed=0):
    """Return a simulated table, and the options that read its file, which is written."""
    world, pair = WORLDS[kind]
    table = snrfloor.simulate(world, seed)[0]
    table.to_frame().to_csv("simulated.csv", index=False)
    return table, pair, {"features": ["x0", "x1"]} | ({"logged": True} if kind == "log" else {})


@pytest.mark.parametrize("kind", WORLDS)
def test_audit_takes_a_simulated_table_as_it_does_its_file(kind):
    table, pair, options = simulated(kind)
    figures = COMMANDS["audit"].figures
    expected = snrfloor.audit("simulated.csv", **pair, **options, **QUICK)
    assert figures(snrfloor.audit(table, **QUICK)) == pytest.approx(figures(expected))


@pytest.mark.parametrize("kind", WORLDS)
def test_choose_and_evaluate_take_a_simulated_table_as_they_do_its_file(kind):
    table, pair, options = simulated(kind)
    goal = {"worth": 1} | ({"price": {"base": 0.01, "costly": 0.1}} if kind == "rewards" else {})
    named = {"systems": list(pair.values())}
    result, expected = snrfloor.choose(table, **goal), snrfloor.choose("simulated.csv", **named, **options, **goal)
    assert COMMANDS["choose"].figures(result) == pytest.approx(COMMANDS["choose"].figures(expected))
    new_table, figures = simulated(kind, seed=1)[0], COMMANDS["evaluate_choose"].figures
    on_file = figures(snrfloor.evaluate(expected.router, "simulated.csv"))
    assert figures(snrfloor.evaluate(expected.router, new_table)) == pytest.approx(on_file)
    assert figures(snrfloor.evaluate(result.router, "simulated.csv")) == pytest.approx(on_file)


# Results and routers


def flags(options):
    words = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    return [part for flag, value in words for part in (flag, ",".join(value) if isinstance(value, list) else value)]


@pytest.mark.parametrize("command", ["audit", "choose", "evaluate", "plan mean"])
def test_save_writes_what_out_writes(cli, command):
    LAYOUTS["long"](sound_study())
    fitted("choose", "long")[0].save("fitted.json")
    pair = BY_ROW | {"base": "small", "costly": "large"}
    words, function, options = {
        "audit": (["runs.csv"], snrfloor.audit, pair | {"features": FEATURES, "policies": "ridge", "n_resamples": 39}),
        "choose": (["runs.csv"], snrfloor.choose, BY_ROW | {"cost_col": "usd", "keep": 0.9}),
        "evaluate": (["fitted.json", "runs.csv"], snrfloor.evaluate, {}),
        "plan mean": ([], snrfloor.plan_mean, {"snr": 0.1}),
    }[command]
    assert cli(*command.split(), *words, *flags(options), "--out", "printed").code == 0
    function(*words, **options).save("saved")
    printed, saved = ({path.name: path.read_bytes() for path in Path(each).iterdir()} for each in ("printed", "saved"))
    assert set(saved) >= {"report.html", "result.json"} | ({"router.json"} if command in ("audit", "choose") else set())
    assert set(saved) == set(printed)
    assert all(json.loads(saved[name]) == json.loads(printed[name]) for name in saved if name.endswith(".json"))
    # The reports differ in their next step, since only a command knows how it was typed.
    headings = [re.findall(rb"<h\d.*?</h\d>", each["report.html"]) for each in (saved, printed)]
    assert headings[0] == headings[1] != []


def routers():
    written = LAYOUTS["long"](sound_study())
    return {
        "learned": lambda: fitted("audit", "long")[0],
        "gate": lambda: commands.audit(written, gate="length > 0.6", cost=0.2).router,
        "single": lambda: snrfloor.choose(written.files, cost_col="usd", worth=10, **BY_ROW).router,
        "mix": lambda: commands.choose(written).router,
        "router": lambda: fitted("choose", "long")[0],
        "cascade": lambda: COMMANDS["choose"].run(confident_study(), "long").router,
    }


@pytest.mark.parametrize("kind", ["learned", "gate", "single", "mix", "router", "cascade"])
def test_pick_names_the_first_system_for_every_kind_of_router(kind):
    routers()[kind]().save("router.json")
    router = snrfloor.load_router("router.json")
    requests = sound_study(seed=2).calls[["item", *FEATURES]].drop_duplicates().to_dict("records")
    picks, decisions = [router.pick(request) for request in requests], router.decide(requests).tolist()
    assert picks == ([SYSTEMS[call] for call in decisions] if kind in ("learned", "gate") else decisions)
    assert set(picks) == {"single": {"large"}, "cascade": {"small"}}.get(kind, set(SYSTEMS))


@pytest.mark.parametrize(("ours", "theirs"), [("audit", "choose"), ("choose", "audit")])
def test_a_router_from_audit_is_compared_with_one_from_choose(ours, theirs):
    study = sound_study()
    router, rival = fitted(ours, "long")[0], fitted(theirs, "long")[0]
    result = snrfloor.evaluate(router, LAYOUTS["long"](study).files, against=rival)
    check_scores(f"evaluate_{ours}", result, study, "long")
    lead = np.sum((chances(router, study) - chances(rival, study)) * by_system(study)) / N
    assert result.against.score.estimate == pytest.approx(lead)


@pytest.mark.parametrize("command", ["audit", "choose"])
def test_a_secret_in_five_prompts_is_not_in_the_routers_file(command):
    study, requests = long_or_short("text")
    study.calls.loc[study.example < 5, "kind"] += " quillfeather77"
    written = LAYOUTS["long"](study)
    result = commands.audit(written, **QUICK | {"n_resamples": 39}) if command == "audit" else commands.choose(written)
    result.router.save("router.json")
    assert [word for word in ("quillfeather77", "essay") if word in Path("router.json").read_text()] == []
    assert len(set(snrfloor.load_router("router.json").decide(requests))) == 2


def test_a_cascade_whose_file_has_lost_its_confidence_is_called_damaged(cli):
    stored = COMMANDS["choose"].run(confident_study(), "long").router.to_dict()
    stored["layout"]["confidence"] = None
    Path("bad.json").write_text(json.dumps(stored))
    refusal = cli("evaluate", "bad.json", "runs.csv")
    assert (refusal.code, "bad.json" in refusal.err, "damaged" in refusal.err) == (2, True, True)


# Names and grades, as other programs write them


@pytest.mark.parametrize("command", ["audit", "choose"])
def test_files_of_one_name_are_systems_named_by_the_part_of_the_path_that_differs(command):
    def in_folders(month, study):
        written = LAYOUTS["files"](study)
        for system, file in zip(SYSTEMS, written.files, strict=True):
            Path(month, system).mkdir(parents=True)
            Path(file).rename(Path(month, system, "results.csv"))
        return replace(written, files=[f"{month}/{system}/results.csv" for system in SYSTEMS])

    old = in_folders("may", commands.training_study())
    result = commands.audit(old, n_resamples=39) if command == "audit" else commands.choose(old)
    assert {system.name for system in result.systems} == set(SYSTEMS)
    evaluation = snrfloor.evaluate(result.router, in_folders("june", sound_study()).files)
    check_scores(f"evaluate_{command}", evaluation, sound_study(), "files")


def test_names_that_a_spreadsheet_would_run_come_back_from_our_own_csv_as_they_were(cli, endpoint):
    def answer(body):
        number = int(prompt(body).split()[-1])
        return completion(f"Answer: {number if body['model'] == '@org/large' or number % 3 else -1}")

    endpoint.script = answer
    names, ids = ["@org/small", "@org/large"], [f"-q{at}" for at in range(40)]
    questions = pd.DataFrame({"id": ids, "ask": [f"Repeat {at}" for at in range(40)], "right": range(40)})
    asked = {"text": "ask", "reference": "right", "base_url": endpoint.url, "out": Path("out"), "keep": 0.5}
    snrfloor.collect(questions, model=names, price=dict(zip(names, [0.01, 0.1], strict=True)), **asked)
    chosen = snrfloor.choose("out/scores.csv", keep=0.5)
    assert {system.name for system in chosen.systems} == set(names)
    assert snrfloor.evaluate("out/router.json", "out/scores.csv").n == 40
    decisions = cli("route", "out/router.json", "out/scores.csv", "--json").json["decisions"]
    assert sorted(row["id"] for row in decisions) == sorted(ids)


def graded_runs():
    for name, right in (("closed", 10), ("open", 30)):
        words = np.random.default_rng(right).permutation(["Right"] * right + ["Wrong", "Declined"] * (20 - right // 2))
        rows = pd.DataFrame({"item_id": [f"k{at}" for at in range(40)], "temp": 0.01, "grade": words})
        rows.to_json(f"{name}.jsonl", orient="records", lines=True)
    return "audit", "closed.jsonl", "open.jsonl"


@pytest.mark.parametrize("option", ["--reference Right", "--grades Right=1,Wrong=0,Declined=0"])
def test_grades_that_are_words_are_named_on_the_command_line(cli, option):
    result = cli(*graded_runs(), "--id", "item_id", "--score", "grade", *option.split(), "--json").json
    assert [system["score"]["estimate"] for system in result["systems"]] == pytest.approx([0.25, 0.75])


def test_grades_that_are_words_get_advice_that_works(cli):
    assert "--score temp" not in cli(*graded_runs()).err
    assert "--grades" in cli(*graded_runs(), "--id", "item_id", "--score", "grade").err


def test_a_word_that_has_no_grade_is_refused(cli):
    refusal = cli(*graded_runs(), "--id", "item_id", "--score", "grade", "--grades", "Right=1,Wrong=0")
    assert (refusal.code, "Declined" in refusal.err) == (2, True)
