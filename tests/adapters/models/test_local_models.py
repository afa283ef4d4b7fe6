"""Real models, downloaded by name."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from snrfloor.adapters.models.caller import Caller, embedding_backend, reader_backend
from snrfloor.adapters.models.model import Model, Request
from snrfloor.core.store import open_store
from tests.processes import free_port, listens, running, wait_until
from tests.rag_files import ramdocs_row, write_lines

CAUSAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FACTS = {
    "Oslo": "Mira lives in Oslo.",
    "Lima": "After many years of travelling by ship and by train, Mira lives in Lima.",
}


def question(context):
    return Request(f"{context}\nWhere does Mira live?", "Where does Mira live?", context, "Answer:")


def ask(model, requests):
    with open_store(None) as store:
        return Caller(store).ask(reader_backend(model), requests)


@pytest.mark.parametrize("name", ["distilbert/distilbert-base-cased-distilled-squad", "google/flan-t5-small", CAUSAL])
def test_each_kind_reads_its_evidence_whatever_the_batch(name):
    model, requests = Model(model=name, max_tokens=24, stop=("\n", ".")), [*map(question, FACTS.values())]
    *together, too_long = ask(model, [*requests, question("word " * 9000)])
    assert [(reply.status, city in reply.text) for reply, city in zip(together, FACTS, strict=True)] == [
        ("ok", True)
    ] * 2
    assert [reply.text for reply in ask(replace(model, batch=1), requests)] == [reply.text for reply in together]
    assert too_long.status == "too_long"


def test_a_cut_off_reply_and_sampled_repeats():
    story = Request("Tell a long story about a mill.")
    replies = ask(Model(model="google/flan-t5-small", max_tokens=4, temperature=1), [story, replace(story, repeat=1)])
    assert [reply.status for reply in replies] == ["cut_off"] * 2
    assert replies[0].text != replies[1].text


def test_local_embeddings_put_a_paraphrase_nearest():
    encoder = embedding_backend(Model(model="sentence-transformers/all-MiniLM-L6-v2"))
    with open_store(None) as store:
        vectors = Caller(store).embed(encoder, ["Where is the mill?", "The mill is by the lake.", "Tax rates rose."])
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]


@pytest.fixture(scope="module")
def server_url():
    serve = ("serve", "--host", "127.0.0.1", "--port", port := free_port(), "--dtype", "float32")
    with running("transformers.cli.transformers", *serve) as server:
        wait_until(lambda: listens(port), server)
        yield f"http://127.0.0.1:{port}/v1"


def test_a_file_of_questions_comes_to_a_priced_verdict_through_a_real_server(cli, server_url):
    # The router reads the question, and needs a word that rows share. The model reads only the prompts below.
    rows = [{"question": f"Repeat {number}", "number": number, "answer": number} for number in range(50, 150)]
    pd.DataFrame(rows).to_csv("numbers.csv", index=False)
    # These prompts get short replies, which keeps the test quick.
    prompts = {"bare": "Say {number}", "asked": "Write only the number {number}."}
    Path("systems.toml").write_text(
        "schema_version = 1\n"
        + "".join(
            f'[[systems]]\nmodel = "{CAUSAL}"\nname = "{name}"\ntemplate = "{template}"\nsystem = "Be brief."\n'
            "price_in = 1.0\nprice_out = 2.0\nconcurrency = 1\n"
            for name, template in prompts.items()
        )
    )
    command = ("collect", "numbers.csv", "--text", "question", "--reference", "answer", "--systems", "systems.toml")
    command += ("--base-url", server_url, "--max-tokens", 24, "--out", "out", "--json")
    result = cli(*command).json
    scores = pd.read_csv("out/scores.csv")
    assert (result["calls"], len(scores)) == (200, 200)
    assert scores["cost"].tolist() == pytest.approx((scores["tokens_in"] + 2 * scores["tokens_out"]) / 1e6)
    assert result["choice"] is not None
    assert "$" in result["verdict"]["summary"]
    again = cli(*command).json
    assert (again["calls"], again["verdict"]) == (0, result["verdict"])


def test_the_openai_path_against_a_real_server(cli, server_url):
    write_lines(Path("data/r.jsonl"), [ramdocs_row(0)])
    Path("study.toml").write_text(
        'schema_version = 1\n[collect]\narms = ["open"]\n[[collect.datasets]]\nname = "ramdocs"\n'
        f'[[collect.readers]]\nmodel = "{CAUSAL}"\nmax_tokens = 16\n'
    )
    command = ("run", "study.toml", "--base-url", server_url, "--out", "out", "--json")
    (usage,) = cli(*command).json["usage"]
    assert (usage["made"], usage["errors"]) == (5, {})
    assert usage["tokens_in"] > 200
    assert 5 <= usage["tokens_out"] <= 5 * 16
    scores = pd.read_csv("out/scores-open.csv")
    assert set(scores["status"]) <= {"ok", "cut_off"}
    assert (scores["score"].notna() == (scores["status"] == "ok")).all()
    assert cli(*command).json["calls"] == 0
