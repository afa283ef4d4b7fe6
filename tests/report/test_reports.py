"""The first screen of each kind of verdict says what to do and how sure that is, and its next command runs."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.report.audit import audit_blocks
from snrfloor.report.choose import choice_blocks
from snrfloor.report.choose_figures import quality_slider
from snrfloor.report.demo import story_blocks
from snrfloor.report.document import Bar, Callout, FirstScreen, FoldedSection, Picture, Sketch
from snrfloor.report.invocation import Invocation
from snrfloor.report.plan import plan_screen
from snrfloor.report.reader_study import _when_to_retrieve
from snrfloor.report.terminal import show
from snrfloor.studies.demo.entry import tell_story
from snrfloor.studies.plan.settings import ChoicePlanSettings

PAIR = "rows.csv --base small --costly large"
ROUTED = "--features hard --policies ridge --n-resamples 19 --no-controls"
PRICED = "rows.csv --systems small,large --price small=0.001 --price large=0.01"
SCREEN_LINES = 24


@pytest.fixture
def rows(cli, rng):
    """The large model is the better only on hard requests. The twin is as good as the small one."""
    hard = rng.random(600) < 0.4
    chances = {"small": np.where(hard, 0.3, 0.88), "large": 0.85, "twin": np.where(hard, 0.3, 0.88)}
    frame = pd.DataFrame({"hard": hard, **{name: rng.random(600) < chance for name, chance in chances.items()}})
    frame.to_csv("rows.csv", index=False)
    return frame


def in_one_line(run):
    return " ".join(run.out.replace("│", " ").split())


def follow(cli, run):
    """Run the one command that the report gives, as it stands."""
    (command,) = re.findall(r"^  snrfloor (.*)", run.out, re.MULTILINE)
    followed = cli(*shlex.split(command))
    assert followed.code == 0, followed.err
    return followed


@pytest.mark.parametrize(
    ("command", "opening"),
    [
        (f"audit {PAIR}", "Use large on every request"),
        (f"audit {PAIR} --cost 0.5", "Stay with small"),
        (f"audit {PAIR} --cost 0.1 --gate hard==1", "Gate: use large only where hard==1, and small elsewhere"),
        (f"audit {PAIR} --cost 0.1 {ROUTED}", "Route: let the router send"),
        ("audit rows.csv --base small --costly twin", "Collect about"),
        ("audit rows.csv --base small --costly twin --up-to 600", "Stop collecting"),
        (f"choose {PRICED} --keep 1", "Use large alone"),
        (f"choose {PRICED} --keep 0.9", "Split requests at random"),
        (f"choose {PRICED} --keep 0.9 --features hard", "Let the router send"),
        (f"choose {PRICED} --quality 0.99", "Ease the goal"),
        ("plan mean --pilot rows.csv --base small --costly twin --effect 0.05", "Collect"),
        ("plan mean --pilot rows.csv --base small --costly twin", "This pilot is too small"),
    ],
)
def test_the_first_screen_opens_with_what_to_do_and_its_next_command_runs(cli, rows, command, opening):
    run = cli(*command.split())
    assert opening in in_one_line(run)
    assert len(run.out.splitlines()) <= SCREEN_LINES
    assert not re.search("floor |oracle|placebo", run.out.replace("snrfloor", ""))
    assert "plan" in command or "95% intervals" in in_one_line(run)
    follow(cli, run)


def test_the_next_commands_lead_from_a_choice_to_its_decisions(cli, rows):
    Path("choose").mkdir()
    saved = follow(cli, cli("choose", *PRICED.split(), "--keep", 0.9))
    assert not any(Path("choose").iterdir())
    assert len(follow(cli, saved).out.splitlines()) == 1 + len(rows)


def test_a_broken_promise_leads_to_a_router_that_keeps_it(cli, rows):
    assert cli("audit", *PAIR.split(), "--cost", 0.1, *ROUTED.split(), "--out", "old").code == 0
    rows.assign(hard=~rows["hard"]).to_csv("new.csv", index=False)
    broken = cli("evaluate", "old/router.json", "new.csv")
    assert "Fit the router again" in broken.out
    assert "fails to beat the same split at random or beat small alone" in in_one_line(broken)
    follow(cli, broken)
    assert "Next: First settle what is in doubt." in cli("evaluate", "audit/router.json", "new.csv").out  # its own rows
    later = rows.assign(hard=~rows["hard"]).sample(2 * len(rows), replace=True, random_state=0)
    later.to_csv("later.csv", index=False)
    kept = cli("evaluate", "audit/router.json", "later.csv")
    assert "Keep using the router" in kept.out
    assert "in doubt" not in broken.out
    follow(cli, kept)


def test_details_add_the_evidence_and_explain_a_placebo_that_beats_the_oracle(cli, rows):
    rows.assign(large=rows["small"] | (rows.index % 20 == 0)).to_csv("rows.csv", index=False)
    oracle, placebo = cli("audit", *PAIR.split(), "--json").json["routing"]["references"]
    assert placebo["gain"] > oracle["gain"]
    shown = in_one_line(cli("audit", *PAIR.split(), "--details"))
    assert "Mean floor" in shown
    assert "the placebo beats the oracle" in shown


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_an_audits_picture_puts_each_option_at_its_own_mean_and_share(rows, lower_is_better):
    scores = rows[["small", "large"]].astype(float)
    if lower_is_better:
        scores = 1 - scores
    frame = scores.assign(hard=rows["hard"])
    result = snrfloor.audit(
        frame, base="small", costly="large", gate="hard == 1", cost=0.1, lower_is_better=lower_is_better
    )
    (axes,) = snrfloor.plot(result).axes
    places = {text.get_text().partition("\n")[0]: text.xy for text in axes.texts if text.get_text()}
    assert places == {
        "small": pytest.approx((0, frame["small"].mean())),
        "large": pytest.approx((1, frame["large"].mean())),
        "the gate": pytest.approx((frame["hard"].mean(), frame["large"].where(frame["hard"], frame["small"]).mean())),
    }


def pictures(blocks):
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, FirstScreen):
            yield block.picture
        elif isinstance(block, FoldedSection):
            yield from pictures(block.blocks)


def test_no_panel_is_blank_with_a_judge_or_a_log():
    judged = snrfloor.simulate(snrfloor.SystemWorld(n=600, systems=2, labelled=0.2))[0].to_frame()
    log = snrfloor.simulate(snrfloor.SystemWorld(n=1000, systems=2, logging=1))[0].to_frame()
    audit = snrfloor.audit(judged, label="label", base="s0", costly="s1")
    choice = snrfloor.choose(log, logged=True, propensity="propensity", features="x0")
    for blocks in (list(audit_blocks(audit)), list(choice_blocks(choice))):
        assert 1 <= len(blocks[0].callout.facts) <= 3
        for picture in pictures(blocks):
            for axes in picture.draw().axes:
                assert any(len(line.get_xdata()) > 2 or line.get_marker() in ("o", "s") for line in axes.lines)


def test_a_log_that_bears_no_verdict_puts_no_estimate_first(rng):
    hard = rng.random(1000) < 0.5
    log = pd.DataFrame({"hard": hard, "system": np.where(hard, "large", "small"), "score": rng.random(1000)})
    options = {"logged": True, "features": "hard"}
    audit = snrfloor.audit(log, base="small", costly="large", **options)
    choice = snrfloor.choose(log, price={"small": 0.001, "large": 0.01}, **options)
    for first in (next(audit_blocks(audit)), next(choice_blocks(choice))):
        assert first.callout.summary.startswith("No verdict")
        assert first.callout.doubts
        assert (list(first.callout.facts), first.slider) == ([], None)


def test_for_a_loss_the_slider_runs_from_the_cheapest_plan_to_the_best(rows):
    losses = 1.0 - rows[["small", "large"]]
    prices = {"small": 0.001, "large": 0.01}
    result = snrfloor.choose(losses, systems=list(prices), price=prices, lower_is_better=True, keep=0.6)
    slider = quality_slider(result)
    assert slider.stops[0].place == pytest.approx((1000, losses["small"].mean()))
    assert slider.stops[-1].level == "100.0%"
    assert slider.stops[slider.start].level == f"{result.choice.kept.estimate:.1%}"


def test_results_show_in_a_notebook_with_names_kept_as_text(rows):
    frame = rows.rename(columns={"large": "<u>large"})
    prices = {"small": 0.001, "<u>large": 0.01}
    choice = snrfloor.choose(frame, systems=list(prices), price=prices)
    for result in (
        choice,
        snrfloor.evaluate(choice.router, frame),
        snrfloor.audit(frame, base="small", costly="<u>large"),
    ):
        html = result._repr_html_()
        assert "&lt;u&gt;large" in html
        assert "<u>" not in html
        assert "<body" not in html
    assert "Collect 787 examples" in snrfloor.plan_mean(0.1)._repr_html_()


def test_the_demos_story_fits_a_screen_and_its_next_command_runs(cli, capsys):
    story = tell_story(seed=0)
    assert story.choice.n == story.plan.n
    assert story.choice.choice.saving.positive
    assert story.evaluation.holds
    story.runs.to_csv("runs.csv")
    show(list(story_blocks(story, Path("runs.csv"))))
    shown = capsys.readouterr().out
    assert re.findall(r"\d\. (\w+):", shown) == ["Plan", "Collect", "Decide", "Act"]
    assert len(shown.splitlines()) < SCREEN_LINES
    assert cli(*shlex.split(shown.splitlines()[-1])[1:]).code == 0


def test_a_validation_opens_with_what_to_rely_on_and_folds_its_tables(cli):
    Path("high.py").write_text("def high(data, seed):\n    return data.delta.mean() + 1\n")
    options = ("--grid", "n=50", "--grid", "features=1", "--grid", "snr=0,0.2", "--trials", 20)
    passed = cli("validate", "mean", *options)
    assert "You can use mean on data like these" in in_one_line(passed)
    assert len(passed.out.splitlines()) <= SCREEN_LINES
    assert "80 trials could miss" in in_one_line(follow(cli, passed))

    failed = cli("validate", "mean", "high.py:high", *options)
    assert "Do not rely on high.py:high for data like these" in in_one_line(failed)
    assert "its bias is +" in in_one_line(failed)
    assert re.findall(r"^ +(\S+): .*?(FAIL|$)", failed.out, re.MULTILINE) == [
        *[("high.py:high", "FAIL")] * 2,
        *[("mean", "")] * 2,
    ]
    assert "RMSE" not in failed.out
    assert "RMSE" in cli("validate", "mean", *options, "--details").out


def test_a_sketch_shortens_its_bars_so_that_long_names_stay_on_one_line(capsys):
    bars = [Bar(("n" * 85,), 1, "longest"), Bar(("short",), 0.5, "half")]
    show([FirstScreen(Callout("Act."), Picture(None, "", Sketch(("", "Size"), bars)))])
    shown = capsys.readouterr().out
    (longest,) = re.findall(r"n{85} +(■+) longest", shown)
    assert f" {longest[: len(longest) // 2]} half" in shown


def test_a_plan_at_one_size_draws_its_chance_and_asks_for_a_size_that_is_enough():
    settings = ChoicePlanSettings(n=40, trials=10)
    plan = snrfloor.plan_choice(snrfloor.SystemWorld(systems=2, features=1), n=settings.n, trials=settings.trials)
    screen = plan_screen(plan, Invocation("plan choice", [], settings))
    assert screen.command.text == "snrfloor plan choice --trials 10"
    (axes,) = screen.picture.draw().axes
    interval, point, target = (list(line.get_xdata()) for line in axes.lines)
    assert (point, target) == ([plan.power], [0.8, 0.8])
    assert interval[0] <= plan.power < interval[1]


@pytest.mark.parametrize(
    ("mean", "budget", "advice"), [(0, None, "route"), (4, None, "route if calls are limited"), (4, 0.2, "route")]
)
def test_a_reader_studys_advice_on_retrieval_is_its_audits(rng, mean, budget, advice):
    x = rng.normal(size=600)
    frame = pd.DataFrame({"x": x, "delta": mean + x + rng.normal(size=600)})
    audit = snrfloor.audit(frame, delta="delta", features="x", policies="ridge", budget=budget, controls=False)
    assert _when_to_retrieve(audit) == advice
    assert audit.verdict.summary.lower().startswith(f"{advice}:")
