"""Every fault, through every command and every layout. A case is named fault-command-layout."""

import re
from dataclasses import replace

import pytest

import snrfloor
from tests.contracts.commands import CELLS, COMMANDS, plan_routing, training_study
from tests.contracts.faults import FAULTS, Cautioned, Refused
from tests.contracts.layouts import COMPLETE, FEATURES, LAYOUTS, N, sound_study


def cases(kind):
    return [(name, *cell) for name, fault in FAULTS.items() for cell in CELLS if isinstance(fault.outcome(*cell), kind)]


def check_cautioned(expected, command, result):
    cautions = [caution for caution in result.cautions if caution.code == expected.code]
    assert cautions, f"no {expected.code}, among {[caution.code for caution in result.cautions]}"
    assert all(caution.message in result.warnings for caution in cautions)
    if expected.column is not None:
        assert expected.column in [column for caution in cautions for column in caution.columns]
    if expected.examples is not None and command.size is not None:
        assert command.size(result) == expected.examples


def check_refused(expected, command, study, layout):
    written = LAYOUTS[layout](study)
    with pytest.raises(snrfloor.InputError) as refusal:
        command.run_on(written, layout)
    message = str(refusal.value)
    patterns = list(expected.patterns)
    if expected.located:
        file, line = written.place
        patterns += [re.escape(file), rf"\b(line|row) {line}\b"]
    assert [pattern for pattern in patterns if not re.search(pattern, message)] == [], message
    assert expected.never is None or expected.never not in message


@pytest.mark.parametrize(("fault", "command", "layout"), cases(Cautioned))
def test_a_fault_gets_its_caution(fault, command, layout):
    result = COMMANDS[command].run(FAULTS[fault].study(), layout)
    check_cautioned(FAULTS[fault].outcome(command, layout), COMMANDS[command], result)


@pytest.mark.parametrize(("fault", "command", "layout"), cases(Refused))
def test_a_fault_is_refused(fault, command, layout):
    check_refused(FAULTS[fault].outcome(command, layout), COMMANDS[command], FAULTS[fault].study(), layout)


@pytest.mark.parametrize(
    ("fault", "command", "layout"), [case for case in cases(Refused) if FAULTS[case[0]].outcome(*case[1:]).with_drop]
)
def test_drop_leaves_out_faulty_rows_and_says_so(fault, command, layout):
    study = FAULTS[fault].study()
    study.options["drop"] = True
    result = COMMANDS[command].run(study, layout)
    check_cautioned(FAULTS[fault].outcome(command, layout).with_drop, COMMANDS[command], result)
    if not command.startswith("plan"):
        assert sum(result.dropped.values()) > 0


@pytest.mark.parametrize(("command", "layout"), CELLS)
def test_drop_does_not_excuse_text_among_scores(command, layout):
    fault = FAULTS["text_among_scores"]
    check_refused(fault.expected, COMMANDS[command], replace(fault.study(), options={"drop": True}), layout)


def test_every_exception_names_a_layout_or_a_command():
    assert {name for fault in FAULTS.values() for name in fault.exceptions} <= {*LAYOUTS, *COMMANDS}


@pytest.mark.parametrize("options", [{}, {"features": FEATURES}, {"drop": True}], ids=["plain", "features", "drop"])
@pytest.mark.parametrize(("command", "layout"), CELLS)
def test_sound_input_gets_no_caution(command, layout, options):
    result = COMMANDS[command].run(replace(sound_study(), options=options), layout)
    assert [caution.message for caution in result.cautions if caution.code != "small_sample"] == []
    assert COMMANDS[command].size is None or COMMANDS[command].size(result) == N


@pytest.mark.parametrize(
    "study",
    [sound_study, FAULTS["twenty_groups"].study, FAULTS["copied_examples"].study],
    ids=["sound", "grouped", "copied"],
)
@pytest.mark.parametrize(("command", "layout"), [cell for cell in CELLS if cell[1] in COMPLETE and cell[1] != "long"])
def test_every_complete_layout_gives_the_figures_of_the_long_one(command, layout, study):
    command = COMMANDS[command]
    expected = command.figures(command.run(study(), "long"))
    assert command.figures(command.run(study(), layout)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("layout", ["wide", "files"])
@pytest.mark.parametrize("command", ["audit", "evaluate_audit", "evaluate_choose"])
def test_other_layouts_stream_to_the_same_figures(command, layout):
    command = COMMANDS[command]
    result = command.run_on(LAYOUTS[layout](sound_study(), ".parquet"), layout)
    assert command.figures(result) == pytest.approx(command.figures(command.run(sound_study(), layout)), rel=1e-9)


@pytest.mark.parametrize("command", ["audit", "evaluate_audit", "evaluate_choose"])
def test_the_streamed_layout_is_not_held(command, monkeypatch):
    expected = COMMANDS[command].run(sound_study(), "streamed").n
    monkeypatch.setenv("SNRFLOOR_MAX_ROWS", str(2 * N - 1))
    assert COMMANDS[command].run(sound_study(), "streamed").n == expected == N


@pytest.mark.parametrize(("command", "layout"), [cell for cell in CELLS if cell[1] in COMPLETE])
def test_suspected_repeats_give_the_figures_of_named_groups(command, layout):
    command, study = COMMANDS[command], FAULTS["copied_examples"].study()
    suspected = command.figures(command.run(study, layout))
    study.options["group"] = "prompt"
    assert suspected == pytest.approx(command.figures(command.run(study, layout)), rel=1e-9)


def test_suspected_repeats_give_a_routing_pilot_the_range_of_named_groups():
    study = FAULTS["copied_examples"].study()
    suspected = plan_routing(LAYOUTS["long"](study), gain=None).pilot
    study.options["group"] = "prompt"
    assert suspected.ci == pytest.approx(plan_routing(LAYOUTS["long"](study), gain=None).pilot.ci)


@pytest.mark.parametrize("layout", ["logged", "judged"])
@pytest.mark.parametrize("command", ["audit", "choose", "evaluate_audit", "evaluate_choose"])
def test_suspected_repeats_are_grouped_where_scores_are_estimated(command, layout):
    assert COMMANDS[command].run(FAULTS["copied_examples"].study(), layout).groups == 40


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("command", ["audit", "choose"])
def test_a_router_that_is_judged_on_its_own_rows_gets_the_caution_leak(command, layout):
    result = COMMANDS[f"evaluate_{command}"].run(training_study(), layout)
    assert "leak" in [caution.code for caution in result.cautions]


@pytest.mark.parametrize(("command", "layout"), [cell for cell in CELLS if cell[1] != "wide"])
def test_unanswered_requests_give_the_figures_of_the_lowest_score(command, layout):
    command, scored, unanswered = COMMANDS[command], sound_study(), sound_study()
    rows = scored.is_large & (scored.example % 8 == 0)
    scored.calls.loc[rows, ["quality", "trusted"]] = 0.0
    unanswered.calls = scored.calls.assign(quality=scored.calls["quality"].mask(rows), status="ok")
    unanswered.calls.loc[rows, "status"] = ["refused", "too_long"] * (N // 16)
    expected = command.figures(command.run(scored, layout))
    assert command.figures(command.run(unanswered, layout)) == pytest.approx(expected, rel=1e-9)
