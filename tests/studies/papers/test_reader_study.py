import re
import threading
from pathlib import Path

import pandas as pd
import pytest

from tests.endpoint import Response, completion, error, prompt
from tests.processes import running, wait_until
from tests.rag_files import hotpot_row, ramdocs_row, write_lines, write_raguard

QUERIES = 12


def read(body):
    """Each model's name says how it reads. Only "knows" has the right answer without a document."""
    text, habit = prompt(body), body["model"]
    evidence, town = "".join(re.findall(r"^\[\d\].*", text, re.MULTILINE)), re.findall(r"town (\d+)", text.lower())[-1]
    seen = re.findall(r"Lake\d+" if habit == "wary" else r"(?:Lake|Hill)\d+", evidence)
    answer = f"Lake{town}" if habit == "knows" else "nowhere"
    if seen and habit != "deaf":
        answer = seen[0]
    if habit == "literal" and "is old" not in evidence and "Page" in evidence:
        answer = "nowhere"
    if "A)" in text:
        answer = "B" if f"B) {answer}" in text else "A"
    return completion(f"Answer: {answer}")


@pytest.fixture
def config(cli, endpoint):
    write_lines(Path("data/ramdocs/r.jsonl"), map(ramdocs_row, range(QUERIES)))
    write_lines(Path("data/hotpotqa/h.jsonl"), map(hotpot_row, range(QUERIES)))
    endpoint.script = read

    def write(readers, dataset='name = "ramdocs"', settings='arms = ["open"]', shared=""):
        Path("study.toml").write_text(
            f"schema_version = 1\n[collect]\nn_resamples = 19\n{settings}\n[[collect.datasets]]\n{dataset}\n"
            f'[collect.every_reader]\nbase_url = "{endpoint.url}"\n{shared}\n'
            + "".join(f'[[collect.readers]]\nmodel = "{name}"\n' for name in readers)
        )
        return "run", "study.toml", "--out", "out", "--json"

    return write


def means(file, *keys):
    return pd.read_csv(f"out/{file}").groupby(list(keys))["score"].mean()


def test_ramdocs_from_files_to_verdicts_and_a_rerun_makes_no_calls(cli, endpoint, config):
    command = config(["trusting", "knows", "wary", "deaf"], settings="")
    result = cli(*command).json
    assert result["calls"] == len(endpoint.bodies) == 2 * 4 * 5 * QUERIES
    assert result["cautions"] == []
    assert result["tokens"] == 15 * result["calls"]
    scores, order = means("scores-open.csv", "reader", "condition"), ["closed_book", "support1", "mislead1", "noise1"]
    assert (list(scores["knows"][order]), list(scores["trusting"][order])) == ([1, 1, 0, 1], [0, 1, 0, 0])
    assert list(means("scores-choice.csv", "reader", "condition")["knows"][order]) == [1, 1, 0, 1]
    assert means("scores-choice.csv", "reader", "stratum")["deaf"].to_dict() == {"gold A": 1, "gold B": 0}

    arm = result["arms"]["open"]
    assert [each["excluded"] for each in arm["readers"]] == [None, None, None, "nonzero rate under 5%"]
    assert (arm["stability"]["readers"], arm["after_exclusion"]["readers"]) == (4, 3)
    assert result["arms"]["choice"]["stability"]["comparison"]["queries"] == QUERIES
    assert "Lake" not in Path("out/scores-open.csv").read_text()
    assert "Lake" in Path("out/answers-open.csv").read_text()
    again = cli("stability", "out/scores-open.csv", "--operator", "single", "--n-resamples", 19, "--json").json
    assert again["geometries"] == arm["stability"]["geometries"]
    screen = cli(*command[:-1]).out
    assert "New calls: 0." in " ".join(screen.replace("│", " ").split())
    assert len(endpoint.bodies) == result["calls"]
    assert len(screen.splitlines()) <= 24


def test_leave_one_out_with_transfer_and_a_dry_run_that_bounds_it(cli, endpoint, config):
    dataset = 'name = "hotpotqa"\ntransfer = 6'
    command = config(["trusting", "literal", "knows"], dataset, "transfer_size = 2", "price_in = 1\nprice_out = 2")
    dry = cli(*command, "--dry-run").json
    assert (dry["calls"], endpoint.bodies, Path("out").exists()) == (3 * (10 * QUERIES + 3 * 6), [], False)
    result = cli(*command).json
    assert result["calls"] == dry["calls"]
    assert 0 < result["cost"] == pytest.approx(result["spent"])
    assert result["cost"] < dry["cost"]
    scores = means("scores-open.csv", "reader", "condition")
    assert [list(scores[name][scores[name] == 0].index) for name in ("trusting", "literal", "knows")] == [
        ["closed_book", "d8"],
        ["closed_book", "d7", "d8"],
        [],
    ]
    moved = pd.read_csv("out/scores-transfer.csv")
    sets = moved.groupby("source")["documents"].unique().map(list).to_dict()
    assert sets == {"trusting": ["d1|d8"], "literal": ["d7|d8"], "knows": ["d1|d2"]}
    assert means("scores-transfer.csv", "target", "source")["literal"].to_dict() == {
        "knows": 0,
        "literal": 1,
        "trusting": 0,
    }
    assert result["arms"]["open"]["stability"]["transfer"]["own_set_advantage"]["estimate"] == pytest.approx(0.5)
    assert cli(*command, "--dry-run").json["calls"] == 0


def test_documents_are_ranked_by_a_hosted_encoder(cli, endpoint, config):
    def script(body):
        if "input" not in body:
            return read(body)
        vectors = [[1, 0] if "Where" in text or "Site" in text else [1, 5] for text in body["input"]]
        return Response({"data": [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]})

    endpoint.script = script
    encoder = f'[collect.encoder]\nmodel = "e"\nbase_url = "{endpoint.url}"'
    assert cli(*config(["trusting"], 'name = "hotpotqa"\nranking = "embedding"\nqueries = 2', encoder)).code == 0
    assert means("scores-open.csv", "condition")[["d1", "d8"]].tolist() == [0, 1]


def test_what_is_not_a_whole_answer_is_missing_and_counted_and_the_rest_is_audited(cli, endpoint, config):
    faults = [error(500, "oops"), completion("Answer: La", "length"), completion(None, refusal="No")]
    faults += [error(400, "maximum context length"), completion("Answer: Lake4")]

    def script(body):
        town = int(re.findall(r"town (\d+)", prompt(body))[-1])
        return faults[town] if town < 5 and "unknown" in prompt(body) else read(body)

    write_lines(Path("data/ramdocs/r.jsonl"), map(ramdocs_row, range(20)))
    endpoint.script = script
    result = cli(*config(["trusting"])).json
    arm = result["arms"]["open"]
    assert arm["readers"][0]["cells"] == {"ok": 96, "refused": 1, "cut_off": 1, "too_long": 1, "failed": 1}
    assert pd.read_csv("out/scores-open.csv")["score"].isna().sum() == 4
    assert "1 refused, 1 cut off, 1 too long, 1 failed" in Path("out/report.html").read_text()
    assert [each["code"] for each in result["cautions"]] == ["missing"] * 4 + ["dropped"]
    assert {each["message"] for each in result["cautions"]} < set(result["warnings"])
    audit = arm["audits"]["trusting"]
    assert (audit["n"], audit["mean_effect"]["estimate"]) == (16, pytest.approx(0.5 + 0.25 / 16))
    assert cli(*config(["trusting"])).json["calls"] == 2


@pytest.mark.parametrize(("words", "codes"), [(4, ["truncated"]), (40, [])])
def test_cutting_passages_is_a_caution_only_where_it_removes_the_answer(cli, config, words, codes):
    result = cli(*config(["trusting"], settings=f"passage_words = {words}"), "--dry-run").json
    assert [each["code"] for each in result["cautions"]] == codes
    assert len(result["warnings"]) == 1


def test_repeated_runs_are_separate_calls(cli, endpoint, config):
    cli(*config(["trusting"]))
    assert cli(*config(["trusting"], settings='arms = ["open"]\nrepeats = 3')).json["calls"] == 2 * 5 * QUERIES
    assert set(pd.read_csv("out/scores-open.csv")["repeat"]) == {1, 2, 3}


def test_raguard_needs_its_documents_or_runs_as_a_labelled_smoke_test(cli, endpoint, config):
    labels = [["supporting", "supporting", "misleading", "unrelated"], ["unrelated"] * 4, ["unrelated"] * 5]
    write_raguard(Path("data/raguard"), labels, with_documents=[1, 2])
    endpoint.script = lambda body: completion("Answer: True")
    assert "documents of 1 of the 1 eligible claims are missing" in cli(*config(["m"], 'name = "raguard"', "")).err
    assert cli(*config(["m"], 'name = "raguard"', "smoke_test = true")).json["label"].startswith("Smoke test")
    assert means("scores-verdict.csv", "query").to_dict() == {1: 0, 2: 1}


def test_a_killed_run_resumes_without_paying_again(cli, endpoint, config):
    command, release = config(["trusting"], shared="concurrency = 1"), threading.Event()
    endpoint.script = lambda body: (len(endpoint.bodies) == 25 and release.wait(240), read(body))[1]
    with running("snrfloor", *command) as process:
        wait_until(lambda: len(endpoint.bodies) == 25, process)
    release.set()
    assert cli(*command).json["calls"] == 5 * QUERIES - 24
    assert not {prompt(body) for body in endpoint.bodies[:24]} & {prompt(body) for body in endpoint.bodies[24:]}
    assert pd.read_csv("out/scores-open.csv")["score"].notna().all()


def test_options_point_a_config_at_another_model_and_key(cli, endpoint, config, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-test-0123456789abcdef")
    command = ("run", "ramdocs-local", "--base-url", endpoint.url, "--model", "wary", "--key-env", "MY_KEY", "--json")
    assert [each["name"] for each in cli(*command).json["usage"]] == ["wary"]
    assert {each["authorization"] for each in endpoint.headers} == {"Bearer sk-test-0123456789abcdef"}
    assert not any(b"sk-test" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shared": "temprature = 1"}, "Did you mean 'temperature'"),
        ({"settings": "max_spend = 1"}, "needs the price"),
        ({"settings": 'arms = ["verdict"]'}, "Choose from 'open', 'choice'"),
        ({"dataset": 'name = "ramdocs"\ntransfer = 5'}, "no ranking or transfer"),
        ({"dataset": 'name = "ctxs"\npath = "nq.json"'}, "snrfloor data fetch ctxs"),
        ({"readers": ["a", "a"]}, "Give each its own name"),
    ],
)
def test_a_faulty_config_is_refused_before_any_call(cli, endpoint, config, options, message):
    run = cli(*config(**{"readers": ["trusting"]} | options))
    assert (run.code, endpoint.bodies) == (2, [])
    assert message in run.err


def test_the_prompt_has_the_papers_structure_and_a_run_keeps_the_layout_that_it_began_with(cli, endpoint, config):
    dry_run = (*config(["trusting"]), "--dry-run")
    cli(*config(["trusting"], settings='arms = ["open"]\nprompts = "plain"'))
    assert {len(body["messages"]) for body in endpoint.bodies} == {1}
    config(["trusting"])
    assert cli(*dry_run).json["calls"] == 0

    endpoint.bodies.clear()
    cli(*config(["trusting"], settings='arms = ["open"]\nprompts = "paper"'))
    assert {body["messages"][0]["role"] for body in endpoint.bodies} == {"system"}
    starts = {tuple(line.split()[0] for line in prompt(body).splitlines()) for body in endpoint.bodies}
    assert starts == {("Question:", "Evidence:", "[1]", "Reply"), ("Question:", "Evidence:", "(There", "Reply")}
