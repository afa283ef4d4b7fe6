"""Studies with a user's own readers, dataset, generator, encoder, backbone and policy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError
from tests import recsys_files as logs

N = 30
QUESTIONS = pd.DataFrame(
    {
        "question": [f"Where was painter {at} born?" for at in range(N)],
        "answers": [f"Town{at}" for at in range(N)],
        "passages": [np.roll([f"Born in Town{at}", "It rains", "Bread is cheap"], at).tolist() for at in range(N)],
    }
)
READERS = {"collect": {"n_resamples": 19}}
RECOMMEND = {"recommend": {"dataset": "mind", "policies": ["ridge"], "controls": False, "n_resamples": 19}}


def reading(place):
    return lambda question, passages: passages[place].split()[-1] if passages else "unknown"


def careful(question, passages):
    return next((each.split()[-1] for each in passages if "Born" in each), "unknown")


def test_own_readers_get_the_scores_that_they_earn_and_the_tables_are_taken_as_they_are(cli):
    own = {"reader": {"first": reading(0), "last": reading(-1), "careful": careful}, "dataset": QUESTIONS}
    result = snrfloor.run(READERS, own=own, out="run")
    assert {name: result.to_rewards(name).delta.mean() for name in own["reader"]} == pytest.approx(
        {"first": 1 / 3, "last": 1 / 3, "careful": 1}
    )
    assert snrfloor.audit(result.to_rewards("first"), n_resamples=19).n == N
    tensor = result.to_utilities()
    holds_answer = np.eye(3)[np.arange(N) % 3]
    assert sorted(tensor.utility[tensor.readers.index("careful")].tolist()) == sorted(holds_answer.tolist())
    assert snrfloor.stability(tensor, n_resamples=19, n_splits=20, controls=False).readers == 3
    assert "your own reader" in cli("reproduce", "--results", "run", "--quick").err


def test_a_reader_that_is_a_table_is_told_its_cases(cli):
    QUESTIONS.to_json("questions.jsonl", orient="records", lines=True)
    Path("study.toml").write_text('schema_version = 1\n[collect.own]\ndataset = "questions.jsonl"\n')
    command = ("run", "study.toml", "--own", "reader=answers.csv", "--out", "run", "--json")
    assert "does not exist yet" in cli(*command).err
    (needed,) = Path("run").glob("needed-reader-*.jsonl")
    cases = [json.loads(line) for line in needed.read_text().splitlines()]
    rows = [{"key": each["key"], "answer": careful(each["question"], each["passages"])} for each in cases]
    pd.DataFrame(rows).to_csv("answers.csv", index=False)
    assert cli(*command).json["arms"]["open"]["readers"][0]["with_evidence"] == 1


def test_a_changed_reader_is_never_answered_from_the_cache(cli):
    def with_evidence(body, **options):
        Path("own_reader.py").write_text(f"def read(question, passages):\n    return {body}\n")
        result = snrfloor.run(READERS, own={"reader": "own_reader.py:read", "dataset": QUESTIONS}, out="run", **options)
        return result.arms["open"].readers[0].with_evidence, result.calls > 0

    right = "'Town' + question.split()[3]"
    assert with_evidence(right) == (1, True)
    assert with_evidence(right, reuse=True) == (1, False)
    assert with_evidence("'Rome'", reuse=True) == (0, True)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"reader": lambda question, passages: 1 / 0}, "raised ZeroDivisionError.*line"),
        ({"reader": lambda question, passages: None}, "returned None"),
        ({"reader": 3}, "neither a function nor a table"),
        ({"reader": careful, "backbone": careful}, "backbone"),
        ({"reader": careful, "dataset": QUESTIONS.drop(columns="passages")}, "needs the column passages"),
    ],
)
def test_a_faulty_part_gets_a_message(cli, own, message):
    with pytest.raises(InputError, match=message):
        snrfloor.run(READERS, own={"dataset": QUESTIONS} | own, out="run")


def test_an_own_backbone_generator_encoder_and_policy(cli):
    logs.write_mind(Path("mind"), logs.impressions(150))
    folds = []

    def by_category(train, test, items):
        folds.append((len(train), len(test), "chosen" in train, "chosen" in test))
        category = items["category"].to_numpy()
        return [
            [np.mean(category[history] == category[item]) for item in slate]
            for history, slate in zip(test["history"], test["slate"], strict=True)
        ]

    def blind_to_all(train, test, items):
        return [np.zeros(len(slate)) for slate in test["slate"]]

    own = {
        "generator": lambda history: [history[-1]["text"]] * 3,
        "encoder": lambda texts: [[text.count(topic) + 0.1 for topic in logs.TOPICS] for text in texts],
        "policy": {"early": lambda examples: -np.arange(len(examples))},
    }
    good = snrfloor.run(RECOMMEND, own=own | {"backbone": by_category}, data=".", out="good")
    blind = snrfloor.run(RECOMMEND, own={"backbone": blind_to_all}, data=".", out="blind")
    rewards = good.to_rewards()
    assert {(train + test, *labelled) for train, test, *labelled in folds} == {(len(rewards), True, False)}
    assert sum(test for _, test, *_ in folds) == len(rewards)
    assert rewards.base.mean() > blind.to_rewards().base.mean() + 0.1
    assert "highest early" in [each.name for each in good.findings.audit.routing.policies]
    assert snrfloor.audit(rewards, policies="ridge", n_resamples=19).n == len(rewards)
