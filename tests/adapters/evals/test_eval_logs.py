"""The logs of Inspect, HELM and promptfoo."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from snrfloor.adapters.tables.files import open_tables
from tests.rag_files import write_lines

#: Runs the real Inspect with its mock model. `large` misses every tenth question, and `small` every second one.
INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes

def model(name, misses_every):
    def reply(messages, *unused):
        number = int(messages[-1].text.split()[-1])
        if number == 7 and name == "small":
            raise RuntimeError("fell over")
        output = ModelOutput.from_content(name, "yes" if number % misses_every else "no")
        output.usage = ModelUsage(input_tokens=10, output_tokens=5, total_tokens=15)
        return output
    return get_model(f"mockllm/{name}", custom_outputs=reply)

task = Task(dataset=[Sample(id=at, input=f"Say yes to {at}", target="yes") for at in range(40)], scorer=includes())
for form in ("eval", "json"):
    models = [model("small", 2), model("large", 10)]
    eval(task, model=models, epochs=2, fail_on_error=False, log_dir=form, log_format=form, display="none")
"""
NAMES = ("--base", "small", "--costly", "large")


@pytest.fixture(scope="module")
def inspect_logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    subprocess.run([sys.executable, "-c", INSPECT], cwd=folder, check=True, capture_output=True)
    return folder


def rows_of(path):
    (table,) = open_tables(path, ["score"])
    return table.select(["score"], None).frame


def mean_score(rows):
    return pd.to_numeric(rows["score"]).mean()


@pytest.mark.parametrize("form", ["eval", "json"])
def test_a_folder_of_inspects_logs_is_audited_with_epochs_as_repeats(cli, inspect_logs, form):
    result = cli("audit", inspect_logs / form, *NAMES, "--json").json
    assert result["n"] == 39
    assert result["mean_effect"]["estimate"] == pytest.approx(16 / 39)
    assert any("error" in reason for reason in result["dropped"])


def test_inspects_tokens_are_priced_by_choose_and_its_scores_plan_a_study(cli, inspect_logs):
    Path("prices.csv").write_text("system,input,output\nsmall,1,2\nlarge,10,20\n")
    result = cli("choose", inspect_logs / "eval", "--prices", "prices.csv", "--json").json
    assert sorted(system["cost"]["estimate"] for system in result["systems"]) == pytest.approx([20e-6, 200e-6])
    plan = cli("plan", "mean", "--pilot", inspect_logs / "eval", *NAMES, "--effect", 0.05, "--json").json
    assert plan["n"] > 39


def test_real_inspect_logs_match_their_own_headers(real_data):
    (archive,) = (real_data / "inspect").glob("*.eval")
    with zipfile.ZipFile(archive) as opened:
        headers = {archive: json.loads(opened.read("header.json"))}
    headers |= {path: json.loads(path.read_text()) for path in (real_data / "inspect").glob("*.json")}
    assert len(headers) == 4
    for path, header in headers.items():
        accuracy = header["results"]["scores"][0]["metrics"]["accuracy"]["value"]
        assert mean_score(rows_of(path)) == pytest.approx(accuracy), path.name


@pytest.mark.parametrize(
    ("run", "metric"), [("commonsense", "exact_match"), ("mmlu", "exact_match"), ("narrative_qa", "f1_score")]
)
def test_real_helm_runs_match_their_own_statistics(real_data, run, metric):
    """HELM gives a mean for each split, so ours is theirs weighted by the splits' sizes."""
    (folder,) = (real_data / "helm").glob(f"{run}*")
    stats = [each for each in json.loads((folder / "stats.json").read_text()) if "perturbation" not in each["name"]]

    def by_split(name):
        return pd.Series({each["name"]["split"]: each["mean"] for each in stats if each["name"]["name"] == name})

    sizes = by_split("num_instances")
    rows = rows_of(folder / "per_instance_stats.json")
    assert len(rows) == sizes.sum()
    assert mean_score(rows) == pytest.approx((by_split(metric) * sizes).sum() / sizes.sum())


def test_a_real_promptfoo_log_matches_its_own_totals(real_data):
    path = real_data / "promptfoo" / "promptfoo-results.json"
    totals = [each["metrics"] for each in json.loads(path.read_text())["results"]["prompts"]]
    rows = rows_of(path)
    assert pd.to_numeric(rows["score"]).sum() == pytest.approx(sum(each["score"] for each in totals))
    assert pd.to_numeric(rows["cost"]).sum() == pytest.approx(sum(each["cost"] for each in totals))


def test_helm_runs_are_paired_by_instance_without_their_perturbations(cli):
    for name, misses_every in (("small", 2), ("large", 10)):
        records = []
        for at in range(40):
            stat = {"name": {"name": "exact_match", "split": "test"}, "count": 1, "mean": float(at % misses_every > 0)}
            record = {"instance_id": f"id{at}", "train_trial_index": 0, "stats": [stat]}
            records += [record, record | {"perturbation": {"name": "typos"}, "stats": [stat | {"mean": 0.0}]}]
        Path("runs", name).mkdir(parents=True)
        Path("runs", name, "per_instance_stats.json").write_text(json.dumps(records))
        Path("runs", name, "run_spec.json").write_text(json.dumps({"adapter_spec": {"model": f"maker/{name}"}}))
    result = cli("audit", "runs", *NAMES, "--json").json
    assert (result["n"], result["mean_effect"]["estimate"]) == (40, pytest.approx(0.4))


def test_a_promptfoo_error_is_counted_and_is_no_zero(cli):
    rows = []
    for name, misses_every in (("small", 2), ("large", 10)):
        for at in range(40):
            score = int(at % misses_every > 0)
            row = {"testIdx": at, "promptIdx": 0, "provider": {"id": f"openai:{name}"}, "vars": {"q": f"Say {at}"}}
            rows.append(row | {"score": score, "success": bool(score), "failureReason": 1 - score, "cost": 0.01})
    rows[7] |= {"score": 0, "success": False, "failureReason": 2, "error": "timed out"}
    Path("output.json").write_text(json.dumps({"evalId": "e", "results": {"version": 3, "results": rows}}))
    result = cli("audit", "output.json", *NAMES, "--json").json
    assert (result["n"], result["mean_effect"]["estimate"]) == (39, pytest.approx(16 / 39))
    assert any("error" in reason for reason in result["dropped"])


def test_an_old_lm_eval_log_gets_its_filters_names_from_its_results_file(cli):
    """Up to version 0.4.6, a document comes once for each filter, and nothing in its record says which."""
    time = "2024-10-01T10-00-00.000001"
    for name, misses_every in (("small", 2), ("large", 10)):
        strict = [{"doc_id": at, "exact_match": float(at % misses_every > 0)} for at in range(40)]
        loose = [{"doc_id": at, "exact_match": 1.0} for at in range(40)]
        records = [
            each | {"doc": {"q": each["doc_id"]}, "resps": ["r"], "filtered_resps": ["r"]} for each in strict + loose
        ]
        summary = {"model_name": name, "configs": {"sums": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}}}
        write_lines(Path("logs", name, f"samples_sums_{time}.jsonl"), records)
        Path("logs", name, f"results_{time}.json").write_text(json.dumps(summary))
    result = cli("audit", "logs", *NAMES, "--score", "exact_match,strict", "--json").json
    assert (result["n"], result["mean_effect"]["estimate"]) == (40, pytest.approx(0.4))
