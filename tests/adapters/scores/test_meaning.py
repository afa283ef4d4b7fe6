"""What scores mean and how runs pair up, as the files tell it. Every command that a message suggests is run."""

import gzip
import json
import re
import shlex
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor


def codes(result):
    return [caution["code"] for caution in result["cautions"]]


def harness_run(name, columns, task="task", higher_is_better=None, **same_on_every_line):
    """Write one model's lm-eval log, with a column of scores for each metric, and return its path."""
    Path(name).mkdir(exist_ok=True)
    lines = []
    for at, scores in enumerate(pd.DataFrame(columns).to_dict("records")):
        about = {"doc_id": at, "doc": {"question": f"question {at}"}, "doc_hash": f"{at:064x}", "target": "x"}
        lines.append(json.dumps(about | {"resps": [["x"]], "filtered_resps": ["x"]} | same_on_every_line | scores))
    path = Path(name, f"samples_{task}_2025-01-01T00-00-00.000000.jsonl")
    path.write_text("\n".join(lines))
    if higher_is_better is not None:
        summary = {"results": {task: {}}, "higher_is_better": {task: dict.fromkeys(columns, higher_is_better)}}
        Path(name, "results_2025-01-01T00-00-00.000000.json").write_text(json.dumps(summary))
    return path


def suggested(cli, *command):
    """Run a command that is refused, then each one that its message suggests, and return their results."""
    refused = cli(*command)
    lines = re.findall(r"^  snrfloor (.*)", refused.err, re.MULTILINE)
    assert (refused.code, bool(lines)) == (2, True), refused.err
    return [cli(*shlex.split(line), "--json").json for line in lines]


def test_a_results_file_that_says_lower_is_better_is_obeyed(cli, rng):
    errors = 0.3 + 0.2 * rng.random((2, 100)) - [[0], [0.1]]
    files = [harness_run(name, {"wer": own}, higher_is_better=False) for name, own in zip("ab", errors, strict=True)]
    result = cli("audit", *files, "--score", "wer", "--json").json
    assert result["mean_effect"]["estimate"] == pytest.approx(np.mean(errors[0] - errors[1]))
    assert (result["verdict"]["action"], codes(result)) == ("always", [])


@pytest.mark.parametrize("name", ["loss", "error_rate", "latency_ms"])
def test_a_name_that_sounds_like_a_loss_puts_the_verdict_in_doubt(rng, name):
    rows = pd.DataFrame({f"small_{name}": 0.2 + rng.random(100), f"large_{name}": 0.1 + rng.random(100)})
    options = dict(zip(("base", "costly"), rows, strict=True))
    result = snrfloor.audit(rows, **options)
    assert ([each.code for each in result.cautions], result.verdict.in_doubt) == (["direction"], True)
    assert snrfloor.audit(rows, **options, lower_is_better=True).cautions == ()


def test_runs_with_different_metrics_are_refused(cli, rng):
    files = [harness_run(name, {name: rng.integers(2, size=50)}, metrics=[name]) for name in ("acc", "acc_norm")]
    refused = cli("audit", *files)
    assert (refused.code, "'acc_norm'" in refused.err) == (2, True)


def test_scores_that_differ_only_by_single_precision_show_no_difference(cli, rng):
    rows = pd.DataFrame({"id": range(500), "score": rng.choice([0.1, 0.2, 0.3], 500)})
    rows.to_csv("a.csv", index=False)
    rows.astype({"score": "float32"}).to_parquet("b.parquet")
    refused = cli("audit", "a.csv", "b.parquet")
    assert (refused.code, "rounding" in refused.err) == (2, True)


def test_runs_that_number_their_questions_differently_are_paired_as_advised(cli, rng):
    rows = pd.DataFrame({"question": [f"What is {at} squared?" for at in range(200)], "score": rng.random(200)})
    rows.rename_axis("id").to_csv("a.csv")
    better = rows.assign(score=rows["score"] + 0.03 + 0.01 * rng.random(200)).sample(frac=1, random_state=0)
    better.reset_index(drop=True).rename_axis("id").to_csv("b.csv")
    (caution,) = cli("audit", "a.csv", "b.csv", "--json").json["cautions"]
    assert (caution["code"], "--id question" in caution["message"]) == ("pairing", True)
    assert cli("audit", "a.csv", "b.csv", "--id", "question", "--json").json["verdict"]["action"] == "always"


def test_tasks_that_share_documents_are_repeats(cli, rng):
    scores = rng.integers(2, size=(2, 80))
    sizes = {"all": 80, "part": 50}
    runs = zip("ab", scores, strict=True)
    files = [harness_run(name, {"acc": own[:size]}, task) for name, own in runs for task, size in sizes.items()]
    result = cli("audit", *files, "--score", "acc", "--base", "a", "--costly", "b", "--json").json
    assert ("repeats" in codes(result), result["groups"]) == (True, 80)


def test_each_filter_of_an_old_log_is_offered(cli, rng):
    files = []
    for name, rates in {"a": (0.3, 0.5), "b": (0.7, 0.5)}.items():
        by_filter = [harness_run(name, {"exact_match": 1.0 * (rng.random(100) < rate)}).read_text() for rate in rates]
        files.append(harness_run(name, {"exact_match": [0]}))
        files[-1].write_text("\n".join(by_filter))
    first, second = suggested(cli, "audit", *files)
    assert (first["n"], second["n"]) == (100, 100)
    assert first["mean_effect"]["estimate"] > 0.25 > abs(second["mean_effect"]["estimate"])


def test_advice_on_a_log_names_only_scores_that_work(cli, rng):
    def scores():
        return {"prompt_level_strict_acc": rng.random(60) < 0.5, "inst_level_strict_acc": [[True, False]] * 60}

    files = [harness_run(name, scores(), filter="none", metrics=list(scores())) for name in "ab"]
    (result,) = suggested(cli, "audit", *files)
    assert result["provenance"]["settings"]["score"] == "prompt_level_strict_acc"


@pytest.mark.parametrize("command", [("audit",), ("plan", "mean", "--pilot")])
@pytest.mark.parametrize("layout", ["wide", "long", "samples", "answers", "losses"])
def test_the_command_that_is_suggested_for_a_layout_runs(cli, rng, layout, command):
    wide = pd.DataFrame({"qid": [f"q{at}" for at in range(60)], "small model": rng.random(60), "big": rng.random(60)})
    long = wide.melt("qid", var_name="model", value_name="accuracy")
    letters = rng.choice(list("AB"), (60, 3))
    tables = {
        "wide": wide,
        "long": long,
        "samples": pd.concat([long.assign(sample=at, accuracy=rng.random(120)) for at in range(2)]),
        "answers": pd.DataFrame(letters, columns=["small_answer", "large_answer", "gold"]),
        "losses": long.rename(columns={"accuracy": "loss"}),
    }
    tables[layout].to_csv("my file.csv", index=False)
    assert all("direction" not in codes(result) for result in suggested(cli, *command, "my file.csv"))


def test_a_comment_above_json_lines_is_named(cli):
    Path("rows.jsonl").write_text('# my run\n{"a": 1, "b": 0}\n{"a": 0, "b": 1}\n')
    assert re.search(r"line 1\b.*JSON", cli("audit", "rows.jsonl", "--base", "a", "--costly", "b").err)


def test_a_pattern_names_many_features(rng):
    rows = pd.DataFrame(rng.normal(size=(200, 3))).add_prefix("e").eval("d = e1 + e2 * e0")
    options = {"delta": "d", "policies": "ridge", "n_resamples": 19}
    named = snrfloor.audit(rows, features=["e0", "e1", "e2"], **options)
    assert snrfloor.audit(rows, features="e*", **options).routing == named.routing


@pytest.mark.parametrize(("limit", "most"), [("BYTES", "5e7"), ("ROWS", "1e6")])
def test_a_file_over_a_limit_is_refused_without_being_held(cli, monkeypatch, limit, most):
    monkeypatch.setenv(f"SNRFLOOR_MAX_{limit}", most)
    Path("big.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"0.12345678,1.000000\n" * 4_000_000, 1))
    cli("audit", "none.csv")  # its imports are not to be counted
    tracemalloc.start()
    refused = cli("audit", "big.csv.gz", "--base", "a", "--costly", "b")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"SNRFLOOR_MAX_{limit}" in refused.err
    assert peak < 4e7


def test_line_feeds_inside_quotes_are_no_rows(cli, monkeypatch):
    monkeypatch.setenv("SNRFLOOR_MAX_ROWS", "50")
    pd.DataFrame({"d": np.arange(40) % 3, "note": "line\n" * 100}).to_csv("rows.csv")
    assert cli("audit", "rows.csv", "--delta", "d", "--json").json["n"] == 40


def test_collect_and_plan_print_a_command_that_runs(cli):
    pd.DataFrame({"d": np.sin(np.arange(200))}).to_csv("my rows.csv", index=False)
    verdict = cli("audit", "my rows.csv", "--delta", "d", "--cost", "0.01", "--json").json["verdict"]
    assert verdict["up_to"] == pytest.approx(1.1 * (200 + verdict["more_rows"]), abs=1)
    snrfloor.simulate(snrfloor.RewardWorld(n=50, features=2))[0].to_frame().to_csv("results.csv", index=False)
    plans = [
        ("plan", "mean", "--snr", "0.1"),
        ("plan", "--pilot", "my rows.csv", "--delta", "d", "--effect", "0.1", "--cost", "0.01"),
        (
            "plan",
            "routing",
            "--heterogeneity",
            "0.4",
            "--features",
            "2",
            "--policy",
            "ridge",
            "--trials",
            "100",
            "--share",
            "0",
        ),
    ]
    for answer in [verdict, *(cli(*plan, "--json").json for plan in plans)]:
        again = cli(*shlex.split(answer["command"])[1:], "--json").json
        assert again["provenance"]["settings"]["up_to"] == answer["up_to"]
    assert verdict["command"] in cli("audit", "my rows.csv", "--delta", "d", "--cost", "0.01").out
