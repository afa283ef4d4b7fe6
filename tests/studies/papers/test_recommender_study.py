"""`snrfloor run` on a [recommend] config."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from snrfloor import InputError
from snrfloor.adapters.configs import shipped
from snrfloor.adapters.models.caller import Caller, reader_backend
from snrfloor.adapters.models.model import Model, Reply
from snrfloor.adapters.recsys.language import ask_hypotheses
from snrfloor.adapters.recsys.prompts import FALLBACK, HypothesisPrompting, Invalid, parse_guesses
from snrfloor.adapters.runs import packaged
from snrfloor.core.store import open_store
from snrfloor.sim.windows import WindowWorld, draw_windows
from snrfloor.studies.run.entry import load_study
from tests import recsys_files as logs
from tests.endpoint import Response, completion, prompt

QUICK = 'policies = ["ridge"]\ncontrols = false\nn_resamples = 19\n'


def study(dataset, more=""):
    Path("study.toml").write_text(f'schema_version = 1\n[recommend]\ndataset = "{dataset}"\n{QUICK}{more}')
    return "run", "study.toml", "--data", ".", "--out", "run"


def guesses(**changed):
    return json.dumps({"hypotheses": [{"hypothesis": "a", "confidence": 0.5, "evidence_indices": [1]} | changed] * 3})


def scripted(body):
    """Embeds by topic, and answers with the first line's title."""
    if "input" in body:
        vectors = [[text.count(topic) + 0.1 for topic in logs.TOPICS] for text in body["input"]]
        return Response({"data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)]})
    first = re.search(r"\[1\] \w+: (.*)", prompt(body))[1]
    return completion(
        json.dumps({"summary": first}) if '"summary"' in body["messages"][0]["content"] else guesses(hypothesis=first)
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Sure! Here you go.", "not one JSON object"),
        ('{"hypotheses": []}', "exactly three"),
        (guesses(hypothesis=" "), "empty"),
        (guesses(confidence=80), "confidence"),
        (guesses(confidence=True), "confidence"),
        (guesses(confidence=float("nan")), "confidence"),
        (guesses(evidence_indices=[]), "cites no line"),
        (guesses(evidence_indices=[0]), "citation"),
        (guesses(evidence_indices=[3]), "citation"),
    ],
)
def test_an_invalid_reply_is_named(text, problem):
    with pytest.raises(Invalid, match=problem):
        parse_guesses(Reply("ok", text), 2)


def test_a_fenced_reply_is_read_and_the_fixed_label_needs_no_citation():
    reply = Reply("ok", f"```json\n{guesses(hypothesis=FALLBACK['news'], evidence_indices=[])}\n```")
    assert parse_guesses(reply, 2) == [(FALLBACK["news"], 0.5, [])] * 3


def test_retries_are_bounded_and_citations_point_at_the_events_that_were_shown(endpoint):
    windows = draw_windows(WindowWorld(n=12), 0)[0]
    hopeless = windows.items["text"][windows.history[0, windows.lengths[0] - 1]]

    def script(body):
        good = "An earlier reply" in prompt(body) and hopeless not in prompt(body)
        return completion(
            '{"summary": "x"}' if '"summary"' in prompt(body) else guesses(evidence_indices=[1 if good else 9])
        )

    endpoint.script = script
    with open_store(None) as store:
        backend = reader_backend(Model(model="m", base_url=endpoint.url))
        found, (a, b) = ask_hypotheses(
            HypothesisPrompting(windows=windows, shown=3, words=9, layout="plain"),
            Caller(store),
            dict.fromkeys("AB", backend),
            retries=2,
        )
    assert found.valid.tolist() == [False] + [True] * 11
    assert (a.calls, b.calls, b.retried, b.problems) == (12, 25, 12, {"a citation is not the number of a line": 1})
    assert found.cited[1:, 0].argmax(axis=1).tolist() == np.maximum(windows.lengths[1:] - 3, 0).tolist()
    assert endpoint.bodies[-1]["response_format"]["json_schema"]["schema"]["required"] == ["summary"]


def test_a_model_that_never_answers_well_is_stopped_early(endpoint):
    windows, backend = draw_windows(WindowWorld(n=100), 0)[0], reader_backend(Model(model="m", base_url=endpoint.url))
    with open_store(None) as store, pytest.raises(InputError, match="not one JSON object"):
        ask_hypotheses(
            HypothesisPrompting(windows=windows, shown=3, words=9, layout="plain"),
            Caller(store),
            dict.fromkeys("AB", backend),
            retries=1,
        )
    assert len(endpoint.bodies) == 32


def test_a_small_local_model_is_held_to_the_schema():
    windows = draw_windows(WindowWorld(n=1), 0)[0]
    with open_store(None) as store:
        backend = reader_backend(Model(model="HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=300))
        found, _ = ask_hypotheses(
            HypothesisPrompting(windows=windows, shown=2, words=3, layout="plain"),
            Caller(store),
            dict.fromkeys("AB", backend),
            retries=0,
        )
    assert found.valid.all()
    assert found.cited.any(axis=2).all()


def test_a_run_with_no_model_is_labelled_and_has_every_experiment(cli):
    logs.write_mind(Path("mind"), logs.impressions(150))
    result = cli(*study("mind", "[recommend.backbones]\nepochs = 1\nseeds = 2"), "--json").json
    found, page = result["findings"], Path("run/report.html").read_text()
    assert set(found["experiments"]) == {
        "ladder",
        "schemes",
        "degradation",
        "order",
        "b1",
        "b2",
        "b3",
        "b5",
        "recall",
        "mrr",
    }
    assert all(
        "No language model" in text for text in (result["label"], page, Path("run/analyses/audit.html").read_text())
    )
    assert page.count("<img") == 13
    arms, lifts = pd.read_csv("run/arms.csv"), pd.read_csv("run/lifts.csv").query("slice == 'all'").set_index("name")
    gap = (arms["base + SHE"] - arms["base"]) - (arms["GRU + SHE"] - arms["GRU"])
    assert lifts.query("experiment == 'order'")["lift"]["Redundancy gap"] == pytest.approx(gap.mean())
    again = cli("audit", "run/rewards.csv", "--base", "base", "--costly", "costly", "--group", "group", "--json").json
    assert again["mean_effect"]["ci"] == pytest.approx(found["audit"]["mean_effect"]["ci"])
    assert found["paper_audit"]["protocol"] == "paper"


def test_each_scheme_has_its_generator_and_the_backbones_their_own_space(cli, endpoint):
    endpoint.script = scripted
    logs.write_mind(Path("mind"), logs.impressions(80))
    models = {"generator": "careful", "summary_generator": "quick", "encoder": "e"}
    tables = [
        f'[recommend.{part}]\nmodel = "{name}"\nbase_url = "{endpoint.url}"\nmax_tokens = 500\n'
        for part, name in models.items()
    ]
    more = f"lsa_backbones = true\n{''.join(tables)}[recommend.backbones]\nepochs = 1\nseeds = 1"
    found = cli(*study("mind", more), "--json").json["findings"]
    chats = {body["model"]: body for body in endpoint.bodies if "messages" in body}
    assert [turn["role"] for turn in chats["careful"]["messages"]] == ["system", "user"]
    shapes = {name: body["response_format"]["json_schema"]["schema"]["properties"] for name, body in chats.items()}
    assert (list(shapes["careful"]), list(shapes["quick"])) == (["hypotheses"], ["summary"])
    assert "enum" not in shapes["careful"]["hypotheses"]["items"]["properties"]["confidence"]
    assert found["quality"]["category_faithfulness"]["ci"][0] > 0

    cli(*study("mind", "[recommend.backbones]\nseeds = 0")[:-1], "in-lsa")
    arms = pd.read_csv("run/arms.csv")
    assert arms["mean-pool in LSA"].tolist() == pytest.approx(pd.read_csv("in-lsa/arms.csv")["base"].tolist())
    assert found["experiments"]["order"][0]["without"] == pytest.approx(arms["mean-pool in LSA"].mean(), abs=1e-5)


def test_a_hosted_run_is_estimated_then_made_once_beside_its_control(cli, endpoint):
    endpoint.script = scripted
    logs.write_rees46(Path("log.csv"), logs.sessions(150))
    where = f'base_url = "{endpoint.url}"\nprice_in = 1.0\n'
    models = f'[recommend.generator]\nmodel = "g"\nmax_tokens = 500\nprice_out = 2.0\n{where}'
    models += f'[recommend.encoder]\nmodel = "e"\n{where}'
    command = study("rees46", f'path = "log.csv"\ngate = "carts > 0"\n{models}')
    estimate = cli(*command, "--dry-run", "--json").json
    assert (estimate["findings"], endpoint.bodies, Path("run").exists()) == (None, [], False)
    first = cli(*command, "--json").json
    assert (
        first["usage"][-1]["made"] == estimate["usage"][0]["made"] == sum(each["calls"] for each in first["generation"])
    )
    assert first["findings"]["experiments"]["auc"][0]["without"] > 0.7
    assert "small_sample" in [each["code"] for each in first["cautions"]]
    assert {each["message"] for each in first["cautions"]} <= set(first["warnings"])
    assert 0 < first["findings"]["audit"]["gate"]["calls_saved"] < 1
    sent, second = len(endpoint.bodies), cli(*command)
    assert len(endpoint.bodies) == sent
    assert "made with no model" in " ".join(second.out.replace("│", " ").split())
    assert len(second.out.splitlines()) <= 24
    assert "Degrading the base" not in second.out
    assert "Degrading the base" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ("[recommend.cohort]\nsize = 20", [], "a study needs 30"),
        ("[recommend.cohort]\nhorizon_minutes = 5", [], "does not apply to mind"),
        ('[recommend.cohort]\nencoding = "cp1251"', [], "encoding does not apply to mind"),
        ("", ["--scheduler", "none"], "--scheduler does not apply to a [recommend] study"),
        ('[recommend.generator]\nmodel = "m"', [], "max_tokens"),
        ('gate = "spares == 1"', [], "Did you mean 'sparse'"),
        ("", ["--model", "a", "--model", "b"], "one generator"),
    ],
)
def test_a_study_that_cannot_run_says_why(cli, more, options, message):
    logs.write_mind(Path("mind"), logs.impressions(40))
    run = cli(*study("mind", more), *options)
    assert (run.code, message in run.err) == (2, True), run.err


@pytest.mark.parametrize(
    ("dataset", "size", "local"), [("mind", 1600, 200), ("rees46", 498, 100), ("amazon", 650, 100)]
)
def test_each_dataset_ships_its_configs_and_numeric_results(dataset, size, local):
    assert load_study(f"{dataset}-hosted").cohort.size == size
    for kind, least in (("no-model", size), ("local", local)):
        assert f"{dataset}-{kind}" in shipped()
        for name in ("rewards", "arms", "quality"):
            table = packaged(f"{dataset}-{kind}").table(name)
            assert len(table) >= least
            assert table.select_dtypes("number").shape == table.shape
