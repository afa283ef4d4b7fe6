"""`collect` pays for few calls: under a cap, under --up-to, and when a model joins a study."""

import re
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from tests.endpoint import completion, error, prompt

#: Each model's percent of right answers, and its dollars a call. What one gets right, all better ones do too.
MODELS = {"small": (70, 0.001), "poor": (35, 0.02), "large": (90, 0.01), "stale": (45, 0.01), "rival": (90, 0.002)}
FIRST = ("small", "poor", "large")


def is_right(model, number):
    return zlib.crc32(str(number).encode()) % 100 < MODELS[model][0]


def add_one(body):
    number = int(re.search(r"(\d+) plus one", prompt(body))[1])
    return completion(f"Answer: {number + 1 if is_right(body['model'], number) else -zlib.crc32(str(body).encode())}")


def questions(count):
    words = np.random.default_rng(0).integers(10**6, size=(count, 4))
    rows = [(f"q{at}", f"{words[at]}: what is {at} plus one?", at + 1, "ab"[at % 2]) for at in range(count)]
    return pd.DataFrame(rows, columns=["id", "question", "answer", "part"])


@pytest.fixture
def collect(cli, endpoint):
    endpoint.script = add_one

    def run(*options, models=FIRST, count=300):
        questions(count).to_csv("questions.csv", index=False)
        named = [part for name in models for part in ("--model", name, "--price", f"{name}={MODELS[name][1]}")]
        columns = ("--text", "question", "--reference", "answer", "--base-url", endpoint.url, "--out", "out")
        return cli("collect", "questions.csv", *columns, *named, "--json", *options)

    return run


def asked(endpoint):
    return Counter(body["model"] for body in endpoint.bodies)


def test_a_dear_and_poor_model_is_dropped_and_every_command_reads_the_table(cli, collect, endpoint):
    run = collect("--up-to", 300, "--keep", 0.9)
    result, counts = run.json, asked(endpoint)
    assert counts["poor"] <= 60 < counts["small"] == counts["large"] == 300
    assert re.search(r"After \d+ of 300 questions, \$[\d.]+ is spent\. Still in: small, large\. The best", run.err)
    assert result["cost"] == pytest.approx(sum(MODELS[name][1] * count for name, count in counts.items()))
    assert result["full_cost"] == pytest.approx(300 * 0.031)
    assert result["choice"]["choice"]["meets_goal"]
    assert not result["verdict"]["in_doubt"]
    assert set(result["choice"]["choice"]["calls"]) == {"small", "large"}

    scores = pd.read_csv("out/scores.csv")
    assert scores["status"].value_counts().to_dict() == {"ok": 600 + counts["poor"], "skipped": 300 - counts["poor"]}
    again = cli("choose", "out/scores.csv", "--text", "question", "--keep", 0.9, "--json").json
    assert again["choice"]["calls"] == result["choice"]["choice"]["calls"]
    assert again["design"]["scored"] == counts
    assert cli("evaluate", "out/router.json", "out/scores.csv", "--json").json["n"] == 300
    assert cli("audit", "out/scores.csv", "--base", "poor", "--costly", "large", "--json").json["n"] == counts["poor"]
    assert collect("--up-to", 300, "--keep", 0.9).json["calls"] == 0
    assert collect("--up-to", 300, "--keep", 0.9, "--dry-run").json["calls"] == 0


def test_up_to_keeps_the_question_of_two_priced_models(collect):
    early, whole = (
        collect("--keep", 0.9, *more, models=("small", "large"), count=100).json for more in (("--up-to", 100), ())
    )
    assert early["choice"]["choice"] == whole["choice"]["choice"]


def test_it_stops_once_more_questions_would_cost_more_than_they_can_save(collect):
    few = collect("--up-to", 300, "--keep", 0.9, "--volume", 200, models=("small", "large")).json
    assert (few["stopped"], few["asked"]) == ("enough", 100)
    assert few["choice"]["choice"]["meets_goal"]


def test_the_cap_buys_whole_questions_and_a_verdict(collect, endpoint):
    result = collect("--max-spend", 2.5, "--keep", 0.8).json
    counts = asked(endpoint)
    assert (result["stopped"], result["choice"]["choice"]["meets_goal"]) == ("cap", True)
    assert 2.4 < sum(MODELS[name][1] * count for name, count in counts.items()) <= 2.5
    assert counts["poor"] < counts["large"] <= counts["small"] <= counts["large"] + 1
    assert (pd.read_csv("out/scores.csv")["status"] == "ok").sum() == len(endpoint.bodies)


def test_the_cap_leaves_enough_to_judge_what_was_asked(cli, endpoint):
    endpoint.script = lambda body: completion("Score: 1") if body["model"] == "judge" else add_one(body)
    questions(100).to_csv("questions.csv", index=False)
    systems = "".join(f'[[systems]]\nmodel = "{name}"\nprice_call = 0.001\n' for name in ("small", "large"))
    Path("systems.toml").write_text(f'schema_version = 1\n{systems}[judge]\nmodel = "judge"\nprice_call = 0.01\n')
    options = ("--systems", "systems.toml", "--rubric", "Right?", "--base-url", endpoint.url, "--max-spend", 0.4)
    cli("collect", "questions.csv", "--text", "question", "--out", "out", *options)
    statuses = pd.read_csv("out/scores.csv")["status"].value_counts()
    assert statuses["ok"] > 30
    assert statuses.get("unscored", 0) <= 2


@pytest.mark.parametrize("stop", ["quota", "interrupt"])
def test_whatever_stops_a_run_the_paid_replies_are_written_and_the_old_router_stays(collect, endpoint, stop):
    collect(count=40, models=("small", "large"))
    router = Path("out/router.json").read_text()
    options = {"text": "question", "base_url": endpoint.url, "out": Path("out"), "model": ["small", "large"]}
    scored = []

    def scorer(answer, row):
        scored.append(answer)
        if stop == "interrupt" and len(scored) == 150:
            raise KeyboardInterrupt
        return answer.endswith(f" {row['answer']}")

    def script(body):
        is_out = stop == "quota" and len(endpoint.bodies) > 150
        return error(429, "You exceeded your current quota.", "insufficient_quota") if is_out else add_one(body)

    endpoint.script = script
    with pytest.raises(KeyboardInterrupt if stop == "interrupt" else snrfloor.InputError):
        snrfloor.collect(questions(200), scorer=scorer, **options)
    counts = pd.read_csv("out/scores.csv").query("status == 'ok'")["system"].value_counts()
    assert 35 < counts["large"] <= counts["small"] < 200
    assert Path("out/router.json").read_text() == router


def test_a_new_model_is_asked_only_until_it_is_ruled_out_or_in(collect, endpoint):
    collect("--keep", 0.9, models=("small", "large"))
    endpoint.bodies.clear()
    worse = collect("--keep", 0.9, models=("small", "large", "stale")).json
    assert set(asked(endpoint)) == {"stale"}
    assert len(endpoint.bodies) < 300 / 5
    assert (worse["choice"]["n"], worse["verdict"]["in_doubt"]) == (300, False)
    assert collect("--keep", 0.9, models=("small", "large", "stale")).json["calls"] == 0
    better = collect("--keep", 0.9, models=("small", "large", "stale", "rival")).json
    assert "rival" in better["choice"]["choice"]["calls"]
    assert asked(endpoint)["rival"] == 300


def test_a_newcomer_that_goes_down_or_cannot_be_paid_takes_no_verdict_away(collect, endpoint):
    collect("--keep", 0.8, models=("small", "large"), count=60)
    router = Path("out/router.json").read_text()
    endpoint.script = lambda body: add_one(body) if len(endpoint.bodies) < 125 else error(503, "down")
    run = collect("--keep", 0.8, models=("small", "large", "rival"), count=60)
    assert (run.code, Path("out/router.json").read_text()) == (2, router)
    capped = collect("--keep", 0.8, "--max-spend", 0.1, models=("small", "large", "poor"), count=60).json
    assert (capped["calls"], capped["choice"]["n"]) == (0, 60)


def test_more_rows_and_a_higher_limit_lose_no_paid_reply(collect, endpoint):
    def script(body):
        is_cut = body["model"] == "poor" and body["max_tokens"] < 100 and zlib.crc32(prompt(body).encode()) % 5 == 0
        return completion("Well", "length") if is_cut else add_one(body)

    endpoint.script = script
    collect("--up-to", 50, "--max-tokens", 50, count=100)
    bought = len(endpoint.bodies)
    cut_off = (pd.read_csv("out/scores.csv")["status"] == "cut_off").sum()
    assert 0 < cut_off <= collect("--up-to", 50, "--max-tokens", 200, count=103).json["calls"] <= cut_off + 9
    assert (pd.read_csv("out/scores.csv")["status"] == "ok").sum() >= bought


def test_only_replies_that_were_cut_off_are_bought_again_under_a_higher_limit(collect, endpoint):
    def script(body):
        is_cut = body["max_tokens"] < 100 and " 7 plus" in prompt(body)
        return completion("Well", "length") if is_cut else add_one(body)

    endpoint.script = script
    collect("--max-tokens", 50, count=20)
    assert collect("--max-tokens", 200, count=20).json["calls"] == 3
    assert collect("--max-tokens", 20, count=20, models=["small"]).json["calls"] == 20


def test_a_dry_run_gives_a_likely_bill_below_the_worst(cli, endpoint):
    questions(1000).to_csv("questions.csv", index=False)
    Path("prices.csv").write_text("system,input,output\n" + "".join(f"m{at},0,{at + 1}\n" for at in range(6)))
    models = [part for at in range(6) for part in ("--model", f"m{at}")]
    options = ("--text", "question", "--reference", "answer", "--prices", "prices.csv", "--base-url", endpoint.url)
    whole, raced = (
        cli("collect", "questions.csv", *options, *models, "--dry-run", *more, "--json").json
        for more in ((), ("--up-to", 1000))
    )
    assert whole["cost"] == raced["cost"] == pytest.approx(1000 * 512 * 21e-6)
    assert whole["likely_cost"] == pytest.approx(whole["cost"] / 4)
    assert raced["likely_cost"] == pytest.approx(128e-6 * (1000 * 9 + 300 * 12))
    assert "The likely bill is $2.69" in " ".join(
        cli("collect", "questions.csv", *options, *models, "--dry-run").out.replace("│", "").split()
    )


def test_it_takes_the_limits_of_choose(collect, endpoint):
    limits = ("--segments", "part", "--segment-keep", 0.7, "--p95", 30, "--also", "contains=0.7", "--exclude", "ri*")
    result = collect(
        "--up-to",
        80,
        "--keep",
        0.8,
        "--of",
        "large",
        "--signals",
        "confidence",
        *limits,
        models=("small", "large", "rival"),
    ).json
    choice = result["choice"]["choice"]
    assert choice["meets_goal"]
    assert {each["name"] for each in choice["segments"]} == {"a", "b"}
    assert choice["p95"]["estimate"] < 30
    assert result["choice"]["limits"][-1]["options"] == ["segments", "p95", "also", "exclude"]
    assert asked(endpoint)["rival"] == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--of", "lage"), "none of the systems"),
        (("--exclude", "x*"), "matches none"),
        (("--segments", "prat"), "prat"),
        (("--also", "safe=0.9"), "no way to score"),
        (("--agree-with", "large"), "takes the place of --reference"),
        (("--quality", 85), "quality"),
        (("--signals", "length"), "tokens_out"),
    ],
)
def test_a_faulty_limit_is_refused_before_anything_is_paid(collect, endpoint, options, message):
    run = collect(*options)
    assert (run.code, endpoint.bodies) == (2, [])
    assert message in run.err


def test_a_pilot_and_a_budget_give_a_cost_and_a_saving(cli):
    world = snrfloor.SystemWorld(n=300, systems=3, features=1)
    table, truth = snrfloor.simulate(world)
    table.to_frame().to_csv("pilot.csv", index=False)
    budget = 3000 * sum(truth.costs)
    options = ("plan", "choice", "--pilot", "pilot.csv", "--keep", 0.9, "--trials", 10)
    plan = cli(*options, "--budget", budget, "--out", "plan", "--json").json
    assert 0.99 * budget < plan["cost"] <= budget
    assert plan["n"] >= 2900
    assert plan["pilots_saving"] < plan["effect"] == pytest.approx(truth.best_saving(0.9), abs=0.15)
    small = cli(*options, "--budget", budget, "--volume", 10_000, "--json").json
    assert small["cost"] < plan["cost"] / 2
    assert "Raise --budget" in cli(*options, "--budget", budget / 100).err
    assert "--budget" in cli(*options).err
