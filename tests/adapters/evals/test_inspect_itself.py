"""Logs that Inspect itself writes, with its mock model, against Inspect's own means, tokens and costs."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from snrfloor.adapters.tables.files import read_whole

#: Each run has a folder in each format. A grader's calls take 700 + 300 tokens, and an answer 100 + 1,200 + 50.
INSPECT = """
import json
from collections import Counter
from pathlib import Path
from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import ProvenanceData, invalidate_samples, read_eval_log, write_eval_log
from inspect_ai.model import ModelCost, ModelInfo, ModelOutput, ModelUsage, get_model, set_model_info
from inspect_ai.scorer import includes, model_graded_qa
from inspect_ai.solver import generate

set_model_info("mockllm/m", ModelInfo(cost=ModelCost(input=3, output=15, input_cache_read=0.3, input_cache_write=3.75)))

def model(faults):
    seen = Counter()
    def reply(messages, *unused):
        text = messages[-1].text
        grades = "GRADE" in text
        number = int(text.split("Question ")[1][0])
        fault = faults.get(("grader" if grades else "system", number))
        if fault == "raises":
            raise RuntimeError("fell over")
        if grades:
            output = ModelOutput.from_content("m", fault or ("GRADE: C" if "aye" in text else "GRADE: I"))
            output.usage = ModelUsage(input_tokens=700, output_tokens=300, total_tokens=1000)
            return output
        seen[number] += 1
        output = ModelOutput.from_content("m", "aye yes" if seen[number] <= number else "nay")
        output.usage = ModelUsage(
            input_tokens=100, input_tokens_cache_read=1000, input_tokens_cache_write=200,
            output_tokens=50, reasoning_tokens=30, total_tokens=1350,
        )
        return output
    return get_model("mockllm/m", custom_outputs=reply, memoize=False)

caching = model({})

def run(name, scorer=includes, faults={}, cache=False, **options):
    samples = [Sample(id=at, input=f"Question {at}", target="yes") for at in range(4)]
    task = Task(dataset=samples, solver=generate(cache=cache), scorer=scorer())
    tested = caching if cache else model(faults)
    [log] = eval(task, model=tested, log_dir=f"eval/{name}", display="none", **options)
    return read_eval_log(log.location)

logs = {
    "plain": run("plain", epochs=3),
    "graded": run("graded", model_graded_qa, epochs=3),
    "role": run("role", model_graded_qa, epochs=3, model_roles={"grader": model({})}),
    "pass_at_2": run("pass_at_2", model_graded_qa, epochs=Epochs(3, "pass_at_2")),
    "max": run("max", model_graded_qa, epochs=Epochs(3, ["max", "mean"])),
    "faults": run(
        "faults", model_graded_qa, fail_on_error=False,
        faults={("system", 0): "raises", ("grader", 1): "raises", ("grader", 2): "no idea"},
    ),
    "failed": run("rerun", faults={("system", 2): "raises"}),
    "rerun": run("rerun"),
    "filling": run("filling", cache=True),
    "cached": run("cached", cache=True),
}
logs["invalid"] = invalidate_samples(logs["rerun"], [logs["rerun"].samples[1].uuid], ProvenanceData(author="a"))
write_eval_log(logs["invalid"], "eval/invalid/log.eval")
for name, log in logs.items():
    write_eval_log(log, f"json/{'rerun' if name == 'failed' else name}/{name}.json", format="json")
own = {
    name: {"mean": log.results.scores[0].metrics["accuracy"].value, "usage": log.stats.model_dump()["model_usage"]}
    for name, log in logs.items() if log.status == "success"
}
Path("own.json").write_text(json.dumps(own))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    environment = os.environ | {"INSPECT_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run([sys.executable, "-c", INSPECT], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(params=["eval", "json"])
def read(request, folder):
    return lambda name: read_whole(folder / request.param / name, ["score"])


@pytest.fixture
def own(folder):
    return json.loads((folder / "own.json").read_text())


def numbers(sheet, column):
    return pd.to_numeric(sheet.frame[column])


@pytest.mark.parametrize(
    ("name", "mean"), [("plain", 1 / 2), ("graded", 1 / 2), ("pass_at_2", 2 / 3), ("max", 3 / 4), ("faults", 1)]
)
def test_the_mean_is_inspects_own(read, own, name, mean):
    assert own[name]["mean"] == pytest.approx(mean)
    assert numbers(read(name), "score").mean() == pytest.approx(mean)


@pytest.mark.parametrize("name", ["plain", "graded", "role", "max"])
def test_tokens_and_cost_are_those_that_inspect_counts_without_a_grader(read, own, name):
    usage = own["plain"]["usage"]["mockllm/m"]
    cached, written = usage["input_tokens_cache_read"], usage["input_tokens_cache_write"]
    expected = {
        "tokens_in": usage["input_tokens"] + cached + written,
        "tokens_out": usage["output_tokens"],
        "tokens_cached": cached,
        "tokens_written": written,
        "cost": usage["total_cost"],
    }
    sheet = read(name)
    assert {column: numbers(sheet, column).sum() for column in expected} == pytest.approx(expected)
    assert (own[name]["usage"]["mockllm/m"]["total_cost"] > usage["total_cost"]) == (name != "plain")


def test_pass_at_2_is_paid_for_twice(read):
    assert list(numbers(read("pass_at_2"), "tokens_out")) == [100] * 4


def test_a_graders_failure_is_told_from_the_systems(read):
    assert list(read("faults").frame["status"]) == ["errored", "unscored", "unscored", "ok"]


def test_an_invalidated_sample_has_no_score(read):
    sheet = read("invalid")
    assert list(sheet.frame["status"]) == ["ok", "invalid", "ok", "ok"]
    assert list(numbers(sheet, "score").isna()) == [False, True, False, False]


def test_a_failed_log_gives_way_to_its_rerun(read):
    sheet = read("rerun")
    assert list(sheet.frame["status"]) == ["ok"] * 4
    assert any("is its rerun" in warning for warning in sheet.notes.warnings)


def test_a_reply_from_inspects_cache_has_the_tokens_that_it_first_took(read, own):
    assert not own["cached"]["usage"]
    assert list(numbers(read("cached"), "tokens_in")) == [1300] * 4
