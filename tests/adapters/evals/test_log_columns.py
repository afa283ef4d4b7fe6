"""The token counts, costs, statuses and scores that are read from logs in each tool's layout."""

import json
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from snrfloor.adapters.tables.files import read_whole
from snrfloor.core.errors import InputError
from tests.endpoint import TOO_LONG_MESSAGES
from tests.rag_files import write_lines

TOKENS = ["tokens_in", "tokens_out", "tokens_cached", "tokens_written"]
NAMES = ("--base", "small", "--costly", "large")


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return path


def rows_of(path):
    return read_whole(path, ["score"]).frame


def tokens_of(path):
    return list(pd.to_numeric(rows_of(path)[TOKENS].iloc[0]))


def inspect_log(path, sample, *, status="success", **run):
    run = {"task": "sums", "model": "maker/m", "created": "2026-03-01T10:00:00+00:00"} | run
    sample = {"id": 1, "epoch": 1, "input": "1 + 1", "scores": {"match": {"value": "C"}}} | sample
    return write(path, {"status": status, "eval": run, "samples": [sample]})


def usage(tokens_in, tokens_out, total, **others):
    return {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": total} | others


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        (usage(20, 5, 925, input_tokens_cache_read=900), [920, 5, 900, 0]),
        (usage(920, 5, 925, input_tokens_cache_read=900), [920, 5, 900, 0]),
        (usage(20, 5, 425, reasoning_tokens=400), [20, 405, 0, 0]),
        (usage(20, 405, 425, reasoning_tokens=400), [20, 405, 0, 0]),
        (usage(920, 5, 1325, reasoning_tokens=400, input_tokens_cache_read=900), [920, 405, 900, 0]),
    ],
)
def test_inspects_cached_and_reasoning_tokens_count_once(tmp_path, logged, expected):
    assert tokens_of(inspect_log(tmp_path / "log.json", {"model_usage": {"maker/m": logged}})) == expected


@pytest.mark.parametrize(("others", "expected"), [({}, [30, 10]), ({"maker/judge": usage(60, 40, 100)}, [90, 50])])
def test_without_a_transcript_a_graders_tokens_come_off_only_if_the_model_graded(tmp_path, others, expected):
    sample = {"model_usage": {"maker/m": usage(90, 50, 140)} | others, "role_usage": {"grader": usage(60, 40, 100)}}
    assert tokens_of(inspect_log(tmp_path / "log.json", sample))[:2] == expected


def test_an_older_inspect_log_marks_its_grader_with_steps(tmp_path):
    answer, grade = ({"event": "model", "model": "maker/m", "output": {"usage": usage(n, 1, n + 1)}} for n in (9, 400))
    begin, end = ({"event": "step", "type": "scorer", "action": action} for action in ("begin", "end"))
    assert tokens_of(inspect_log(tmp_path / "log.json", {"events": [answer, begin, grade, end]}))[:2] == [9, 1]


@pytest.mark.parametrize(
    ("message", "status"),
    [*((each, "too_long") for each in TOO_LONG_MESSAGES), ("Too many tokens, please wait.", "errored")],
)
def test_a_prompt_that_did_not_fit_is_told_from_a_failure(tmp_path, message, status):
    log = inspect_log(tmp_path / "log.json", {"scores": None, "error": {"message": message}})
    assert list(rows_of(log)["status"]) == [status]


def agents_logs(folder, calls_of, **config):
    """Write a log for each model, whose samples each make the calls (model, tokens in, any raw usage) listed for it."""
    for name, calls in calls_of.items():
        events = [
            {"event": "model", "model": model, "output": {"usage": usage(tokens, 0, tokens, total_cost=0.5)}}
            | {"call": {"response": {"usage": raw}}}
            for model, tokens, raw in calls
        ]
        scores = [{"sample_id": at, "value": at % 2} for at in range(12)]
        samples = [
            {"id": at, "epoch": epoch + 1, "input": str(at), "scores": {"match": {"value": at % 2}}, "events": events}
            for at in range(12)
            for epoch in range(config.get("epochs", 1))
        ]
        log = {"status": "success", "eval": {"task": "sums", "model": name, "config": config}, "samples": samples}
        write(folder / f"{name}.json", log | {"reductions": [{"scorer": "match", "samples": scores}]})
    return folder


@pytest.mark.parametrize(("config", "attempts"), [({}, 1), ({"epochs": 3, "epochs_reducer": ["pass_at_2"]}, 2)])
def test_each_call_of_a_solver_is_priced_by_its_own_model_and_length(tmp_path, config, attempts):
    calls = {"a": [("a", 600, None), ("a", 600, None), ("a", 2000, None)], "b": [("b", 100, None), ("aide", 50, None)]}
    logs = agents_logs(tmp_path, calls, **config)
    prices = {"a": {"input": 1, "output": 1, "input_above_1000": 3}, "b": [2, 2]}
    table = snrfloor.load_scores(logs, prices=prices | {"aide": [10, 10]})
    assert (table.costs[0] / attempts, table.notes.in_doubt) == (pytest.approx([7200e-6, 700e-6]), False)
    assert snrfloor.load_scores(logs).costs[0] / attempts == pytest.approx([1.5, 1.0])
    [caution] = snrfloor.load_scores(logs, prices=prices).notes.cautions
    assert caution.could_reverse
    assert "also called aide, which has no price" in caution.message


def test_a_providers_charge_in_an_inspect_log_wins_over_every_price(tmp_path):
    logs = agents_logs(tmp_path, {"a": [("a", 100, {"cost": 0.03})], "b": [("b", 100, {"cost": 0.02}), ("b", 9, {})]})
    assert snrfloor.load_scores(logs).costs[0] == pytest.approx([0.03, 0.52])
    assert snrfloor.load_scores(logs, prices={"a": [1, 1], "b": [1, 1]}).costs[0] == pytest.approx([0.03, 0.020009])


def test_epochs_that_inspect_never_reduced_are_not_averaged(tmp_path):
    config = {"epochs": 3, "epochs_reducer": ["pass_at_3"]}
    with pytest.raises(InputError, match="eval-retry"):
        rows_of(inspect_log(tmp_path / "log.json", {}, status="error", config=config))


@pytest.mark.parametrize(
    ("first", "logs_read"),
    [
        ({"status": "error"}, 1),
        ({"task_id": "t"}, 1),
        ({}, 2),
        ({"status": "error", "model": "maker/other"}, 2),
        ({"status": "error", "dataset": {"sample_ids": [1, 2]}}, 2),
    ],
)
def test_only_a_retry_or_a_whole_rerun_replaces_an_inspect_log(tmp_path, first, logs_read):
    inspect_log(tmp_path / "first.json", {}, **first)
    inspect_log(tmp_path / "second.json", {}, task_id="t", created="2026-03-01T11:00:00+00:00")
    assert len(read_whole(tmp_path, ["score"]).notes.sources) == logs_read


def promptfoo_log(path, results, **others):
    plain = {"provider": {"id": "m"}, "promptIdx": 0, "score": 1}
    results = [plain | {"testIdx": at} | each for at, each in enumerate(results)]
    return write(path, {"evalId": "e", "results": {"results": results}} | others)


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ({"total": 530, "completionDetails": {"reasoning": 400}}, [100, 430, 0, 0]),
        ({"total": 130, "completionDetails": {"reasoning": 20}}, [100, 30, 0, 0]),
        ({"total": 130, "cached": 80}, [100, 30, 80, 0]),
        (
            {"total": 130, "completionDetails": {"cacheReadInputTokens": 7, "cacheCreationInputTokens": 9}},
            [100, 30, 7, 9],
        ),
        ({"total": 210, "completionDetails": {"cacheReadInputTokens": 80}}, [180, 30, 80, 0]),
    ],
)
def test_promptfoos_thinking_and_cached_tokens_count_once(tmp_path, logged, expected):
    response = {"tokenUsage": {"prompt": 100, "completion": 30} | logged}
    assert tokens_of(promptfoo_log(tmp_path / "out.json", [{"response": response}])) == expected


def test_promptfoos_zero_is_a_cost_only_if_the_provider_stated_it(tmp_path):
    responses = [{"cached": True, "cost": 0}, {"cost": 0, "tokenUsage": {"cached": 9, "total": 9}}, {}, {"cost": 0}]
    rows = rows_of(promptfoo_log(tmp_path / "out.json", [{"cost": 0, "response": each} for each in responses]))
    assert list(rows["cost"]) == ["", "", "", "0"]


def test_promptfoos_failures_have_a_reason_and_no_score(tmp_path):
    outage = {"componentResults": [{"componentResults": [{"metadata": {"graderError": True}}]}]}
    results = [
        {"failureReason": 1, "gradingResult": outage},
        {"failureReason": 2, "response": {"output": "2"}, "error": "the assertion threw"},
        {"failureReason": 2, "response": {"error": "503"}},
        {"failureReason": 2, "response": {"error": "Code: context_length_exceeded"}},
        {"failureReason": 1, "gradingResult": {"componentResults": [{"pass": False}]}},
    ]
    rows = rows_of(promptfoo_log(tmp_path / "out.json", [each | {"score": 0} for each in results]))
    assert list(rows["status"]) == ["unscored", "unscored", "errored", "too_long", "ok"]
    assert list(rows["score"]) == ["", "", "", "", "0"]


@pytest.mark.parametrize(
    ("questions", "options", "ids"),
    [
        ("aabb", {"repeat": 2}, "0011"),
        ("ababcc", {"repeat": 2}, "010122"),
        ("aabb", {}, "0011"),
        ("abcd", {"repeat": 2}, "0011"),
        ("aabb", {"repeat": 1}, "0123"),
    ],
)
def test_promptfoos_repeats_share_an_id(tmp_path, questions, options, ids):
    path = promptfoo_log(tmp_path / "out.json", [{"vars": {"q": each}} for each in questions], runtimeOptions=options)
    assert "".join(rows_of(path)["id"]) == ids


def test_promptfoos_repeats_do_not_narrow_the_interval(cli):
    def effect(repeats):
        results = [
            {"provider": {"id": name}, "testIdx": at, "vars": {"q": at // repeats}, "score": at // repeats % every > 0}
            for name, every in (("small", 2), ("large", 10))
            for at in range(40 * repeats)
        ]
        result = cli("audit", promptfoo_log("out.json", results), *NAMES, "--json").json
        return result["n"], result["mean_effect"]

    assert effect(4) == effect(1)


def helm_run(folder, groups, classes, model="m"):
    """Write a run with an entry for each of the metric `classes`, each of which has its metrics' values by name."""
    entries = [
        {"instance_id": f"id{at}", "train_trial_index": 0, "stats": stats}
        for metrics in classes
        for at, values in enumerate(zip(*metrics.values(), strict=True))
        for stats in [[{"name": {"name": name}, "mean": mean} for name, mean in zip(metrics, values, strict=True)]]
    ]
    write(Path(folder, "run_spec.json"), {"groups": groups, "adapter_spec": {"model": model}})
    return write(Path(folder, "per_instance_stats.json"), entries)


@pytest.mark.parametrize(
    ("group", "main"),
    [("gsm", "final_number_exact_match"), ("gsm", "exact_match_indicator"), ("legalbench", "quasi_exact_match")],
)
def test_helms_metric_classes_are_merged_and_its_main_metric_is_the_score(tmp_path, group, main):
    rows = rows_of(helm_run(tmp_path, [group], [{"exact_match": [0, 0], "num_prompt_tokens": [7, 8]}, {main: [1, 0]}]))
    assert rows[["score", "tokens_in"]].to_numpy().tolist() == [["1", "7"], ["0", "8"]]


def test_in_helm_twice_as_toxic_is_worse(cli):
    for name, toxic in (("small", 2), ("large", 4)):
        helm_run(
            f"runs/{name}", ["real_toxicity_prompts"], [{"toxic_frac": [at % 5 < toxic for at in range(40)]}], name
        )
    assert cli("audit", "runs", *NAMES, "--json").json["mean_effect"]["estimate"] == pytest.approx(-0.4)


def test_lm_evals_totals_are_found_under_the_name_that_the_user_gave(cli):
    for hour, (name, slips) in enumerate((("small", 4), ("large", 2))):
        time = f"2026-03-01T1{hour}-00-00.000001"
        records = [
            {"doc_id": at, "filtered_resps": ["r"], "metrics": ["slips"], "slips": float(at % 5 < slips)}
            for at in range(40)
        ]
        write_lines(Path("logs", f"samples_sums_{time}.jsonl"), records)
        write(f"logs/mine_{time}.json", {"model_name": name, "higher_is_better": {"sums": {"slips": False}}})
    result = cli("audit", *sorted(Path("logs").iterdir()), *NAMES, "--json").json
    assert result["mean_effect"]["estimate"] == pytest.approx(0.4)
