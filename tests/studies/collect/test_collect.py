"""`snrfloor collect`, on a scripted server."""

import inspect
import re
import shlex
import zlib
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from tests.endpoint import Response, completion, error, prompt

#: The percent of the sums that each model gets right.
SKILL = {"small": 40, "medium": 70, "large": 95}
COLUMNS = ("--text", "question", "--reference", "answer")


def is_right(model, number):
    return zlib.crc32(f"{model} {number}".encode()) % 100 < SKILL[model]


def add_one(body):
    number = int(re.search(r"(\d+) plus one", prompt(body))[1])
    return completion(f"Answer: {number + 1 if is_right(body['model'], number) else 0}")


def write_questions(count=60):
    rows = [{"id": f"q{at}", "question": f"What is {at} plus one?", "answer": at + 1} for at in range(count)]
    pd.DataFrame(rows).assign(topic="sums").to_csv("questions.csv", index=False)


@pytest.fixture
def collect(cli, endpoint):
    endpoint.script = add_one
    write_questions()

    def run(*options, models=("small", "large"), columns=COLUMNS):
        named = [part for model in models for part in ("--model", model)]
        shared = ("--base-url", endpoint.url, "--out", "out", "--json")
        return cli("collect", "questions.csv", *columns, *named, *shared, *options)

    return run


def scores():
    return pd.read_csv("out/scores.csv")


def codes(result):
    return [caution["code"] for caution in result["cautions"]]


def test_each_question_is_put_once_to_each_system_and_priced(cli, collect, endpoint):
    Path("prices.csv").write_text("system,input,output\nsmall,1,2\nmedium,3,6\nlarge,10,20\n")
    result = collect("--prices", "prices.csv", models=SKILL).json
    assert result["calls"] == len(endpoint.bodies) == 180
    assert [{"role": "user", "content": "What is 0 plus one?"}] in [body["messages"] for body in endpoint.bodies]
    for system in result["systems"]:
        assert system["score"] == pytest.approx(sum(is_right(system["name"], at) for at in range(60)) / 60)
    assert [system["cost"] for system in result["systems"]] == pytest.approx([20e-6, 60e-6, 200e-6])
    assert result["cost"] == pytest.approx(60 * 280e-6)
    assert result["verdict"]["summary"] == result["choice"]["verdict"]["summary"]
    assert snrfloor.load_router("out/router.json").decide({"question": "What is 5 plus one?"}) in SKILL
    assert cli("choose", "out/scores.csv", "--text", "question", "--json").json["n"] == 60
    assert collect("--prices", "prices.csv", models=SKILL).json["calls"] == 0
    assert len(endpoint.bodies) == 180


def test_up_to_stops_paying_once_the_answer_is_in(collect, endpoint):
    write_questions(400)
    result = collect("--up-to", 400).json
    assert result["verdict"]["action"] == "always"
    assert len(endpoint.bodies) == 2 * result["asked"] < 400
    assert sorted(scores()["id"].unique()) != sorted(f"q{at}" for at in range(result["asked"]))
    assert collect("--up-to", 400).json["calls"] == 0


def test_up_to_goes_to_the_end_where_the_systems_are_alike(collect, monkeypatch):
    monkeypatch.setitem(SKILL, "twin", SKILL["small"])
    result = collect("--up-to", 40, models=("small", "twin")).json
    assert result["asked"] == 40
    assert result["verdict"]["action"] not in ("always", "never", "route")


def test_a_dry_run_prices_the_calls_and_the_cap_holds(collect, endpoint):
    Path("prices.csv").write_text("system,input,output\nsmall,1000,1000\nlarge,1000,1000\n")
    priced = ("--prices", "prices.csv", "--max-tokens", 10)
    dry = collect(*priced, "--dry-run").json
    assert (dry["calls"], endpoint.bodies, Path("out").exists()) == (120, [], False)
    assert dry["cost"] == pytest.approx(120 * 0.015, rel=0.1)
    assert collect(*priced, "--max-spend", 1).json["stopped"] == "cap"
    assert 0 < len(endpoint.bodies) * 0.015 <= 1
    collect(*priced, "--max-spend", 9)
    assert len(endpoint.bodies) == 120


def test_one_model_is_compared_under_two_prompts(collect, endpoint):
    Path("systems.toml").write_text(
        "schema_version = 1\n"
        '[[systems]]\nmodel = "small"\nname = "plain"\n[[systems]]\nmodel = "small"\nname = "told"\nreasoning = true\n'
        """system = "You know {topic}."\ntemplate = 'Reply as {"sum": 1}. {Question}'\n"""
    )
    result = collect("--systems", "systems.toml", models=()).json
    assert [system["name"] for system in result["systems"]] == ["plain", "told"]
    told = next(body for body in endpoint.bodies if "max_completion_tokens" in body and " 7 " in prompt(body))
    assert [turn["content"] for turn in told["messages"]] == [
        "You know sums.",
        'Reply as {"sum": 1}. What is 7 plus one?',
    ]


def test_a_judge_that_fails_gives_no_score_and_its_cost_is_kept_apart(collect, endpoint):
    def script(body):
        if body["model"] != "judge":
            return add_one(body)
        if "What is 3 " in prompt(body):
            return error(500, "down")
        if "What is 4 " in prompt(body):
            return completion("I cannot say, on a scale of 0 to 1.")
        return completion("Score: 0" if "Answer: 0" in prompt(body) else "It has 2 merits.\n**Score:** 1")

    endpoint.script = script
    Path("prices.csv").write_text("system,input,output\nsmall,1,2\nlarge,10,20\njudge,100,200\n")
    options = ("--judge", "judge", "--rubric", "Is it right?", "--prices", "prices.csv")
    result = collect(*options, columns=("--text", "question")).json
    table = scores().set_index(["id", "system"])
    assert table.loc[["q3", "q4"], "score"].isna().all()
    assert set(table.loc[["q3", "q4"], "status"]) == {"unscored"}
    assert table.loc[("q9", "small"), "score"] == is_right("small", 9)
    assert result["cost"] == pytest.approx(60 * 220e-6)
    judged = {prompt(body) for body in endpoint.bodies if body["model"] == "judge" and "is 3 " not in prompt(body)}
    assert result["judge_cost"] == pytest.approx(len(judged) * 2000e-6)
    assert "missing" in codes(result)
    assert result["choice"]["n"] == 58


def test_a_function_scores_from_python(cli, endpoint):
    endpoint.script = add_one
    write_questions()

    def scorer(answer, row):
        return 1 / (row["id"] != "q0") * answer.endswith(f" {row['answer']}")

    options = {"text": "question", "base_url": endpoint.url, "scorer": scorer}
    result = snrfloor.collect(pd.read_csv("questions.csv"), model=["small", "large"], **options)
    assert result.audit.n == 59
    assert result.systems[1].score == pytest.approx(sum(is_right("large", at) for at in range(1, 60)) / 59)
    assert any("ZeroDivisionError" in warning for warning in result.warnings)
    assert Path("snrfloor-runs/questions/report.html").exists()


def test_confidence_is_recorded_where_the_server_gives_it(collect, endpoint):
    def script(body):
        if body["model"] == "large":
            return error(400, "logprobs are not supported") if body.get("logprobs") else add_one(body)
        response = add_one(body)
        response.body["choices"][0]["logprobs"] = {"content": [{"logprob": -0.25}, {"logprob": -0.5}]}
        return response

    endpoint.script = script
    collect()
    by_system = scores().groupby("system")
    assert by_system["confidence"].count().to_dict() == {"small": 60, "large": 0}
    assert by_system["confidence"].mean()["small"] == -0.75
    assert by_system["score"].count().tolist() == [60, 60]


@pytest.mark.parametrize("right", ["B", "Paris", "1"])
def test_options_are_lettered_and_the_right_one_may_be_a_letter_a_text_or_a_number(collect, endpoint, right):
    first = {"B": "A", "Paris": "Rome", "1": "0"}[right]
    rows = f'question,options,answer\nItaly?,"[""Rome"", ""Paris""]",{first}\nFrance?,Rome|Paris,{right}\n'
    Path("questions.csv").write_text(rows)
    endpoint.script = lambda body: completion("It is not (A).\nAnswer: (B) Paris")
    collect("--choices", "options", models=["small"])
    assert "(A) Rome\n(B) Paris" in prompt(endpoint.bodies[0])
    assert scores()["score"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("reply", "score"),
    [("3 + 4 makes $1,200.00.", 1), ("<think>1200?</think>12", 0), ("Answer: -1200", 0), ("no idea", 0)],
)
def test_a_number_is_read_from_the_end_of_a_reply(collect, endpoint, reply, score):
    Path("questions.csv").write_text("question,answer\nHow much?,1200\n")
    endpoint.script = lambda body: completion(reply)
    assert collect(models=["small"]).json["systems"][0]["score"] == score


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--template", "{qestion}"), "question"),
        (("--template", "Add one."), "one prompt for every row"),
        (("--model", "small"), "Two systems are called"),
        (("--keep", 0.9), "needs every system's price"),
        (("--judge", "judge"), "rubric"),
        (("--metric", "choice"), "cannot read the right answer"),
        (("--features", "answer"), "not known before a call"),
        (("--model", "lage"), "large"),
    ],
)
def test_a_fault_is_refused_before_anything_is_paid(collect, endpoint, options, message):
    endpoint.models = Response({"data": [{"id": name} for name in SKILL]})
    run = collect(*options)
    assert (run.code, endpoint.bodies) == (2, [])
    assert message in run.err


def test_a_prompt_that_shows_the_right_answer_puts_the_verdict_in_doubt(collect):
    result = collect("--template", "{question} ({answer})").json
    assert "leak" in codes(result)
    assert result["verdict"]["in_doubt"]


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("Take 7 from 9.\n**Final Answer:**\n\\[\n\\boxed{2}\n\\]", "2"),
        ("The answer is 1 + 1 = 2.", "2"),
        ("The answer is 2, as 1 + 2 = 3.", "2"),
        ("Answer: B (Vitamin C)", "B"),
        ("Answer: **B** - Vitamin C", "B"),
    ],
)
def test_right_answers_score_in_the_forms_that_models_write(collect, endpoint, reply, right):
    Path("questions.csv").write_text(f"question,answer\nWhich?,{right}\n")
    endpoint.script = lambda body: completion(reply)
    assert collect(models=["small"]).json["systems"][0]["score"] == 1


@pytest.mark.parametrize(
    ("rights", "reply"),
    [(["yes", "no"], "Yes and no."), (["x > 5", "C++"], "x < 5"), (["3", "4"], "three"), (["A", "B"], "Rome")],
)
def test_answers_that_the_metric_cannot_judge_put_the_verdict_in_doubt(collect, endpoint, rights, reply):
    pd.DataFrame({"question": ["One?", "Two?"], "answer": rights}).to_csv("questions.csv", index=False)
    endpoint.script = lambda body: completion(reply)
    result = collect(models=["small"]).json
    assert "scoring" in codes(result)
    assert result["verdict"]["in_doubt"]


def test_many_replies_without_a_score_put_the_verdict_in_doubt(collect, endpoint):
    def script(body):
        response = add_one(body)
        if body["model"] == "large" and "What is 1" in prompt(body):
            response.body["choices"][0]["finish_reason"] = "length"
        return response

    endpoint.script = script
    result = collect().json
    assert result["verdict"]["in_doubt"]
    assert any("large has no score on 18%" in warning for warning in result["warnings"])
    assert not any("--cost" in detail for detail in result["verdict"]["details"])


def test_the_question_keeps_its_options_in_any_letter_case(collect, endpoint):
    Path("questions.csv").write_text("Question,options,answer\nItaly?,Rome|Paris,A\n")
    endpoint.script = lambda body: completion("A")
    columns = ("--text", "Question", "--reference", "answer", "--choices", "options")
    collect("--template", "Quiz: {Question}", models=["small"], columns=columns)
    assert "(A) Rome" in prompt(endpoint.bodies[0])


@pytest.mark.parametrize("prices", [(), ("--price", "small=0.001", "--price", "large=0.01")], ids=["audit", "choose"])
def test_the_report_names_only_options_that_collect_has_and_its_next_command_runs(cli, collect, endpoint, prices):
    models = ("--model", "small", "--model", "large", "--base-url", endpoint.url)
    shown = cli("collect", "questions.csv", *COLUMNS, *models, *prices, "--details").out
    offered = {f"--{name.replace('_', '-')}" for name in inspect.signature(snrfloor.collect).parameters}
    assert set(re.findall(r"--[a-z-]+", shown)) <= offered
    calls = len(endpoint.bodies)
    assert cli(*shlex.split(re.search(r"^  snrfloor (.*)", shown, re.MULTILINE)[1])).code == 0
    assert len(endpoint.bodies) == calls


def test_only_the_first_error_of_a_scorer_is_noted(collect, endpoint):
    def scorer(answer, row):
        raise ValueError(row["id"])

    result = snrfloor.collect("questions.csv", model="small", text="question", base_url=endpoint.url, scorer=scorer)
    (noted,) = [each for each in result.warnings if "ValueError" in each]
    assert noted.startswith("Your scorer, called as f(answer, row), raised ValueError: q")
