"""What `collect` says that calls cost, and its cap, against the bill of a scripted server."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from genai_prices import Usage, calc_price

import snrfloor
from snrfloor.adapters.models.model import most_tokens
from tests.endpoint import Response, completion, error, prompt

USAGE = {"prompt_tokens": 1000, "completion_tokens": 10}


def answer(body, **fields):
    number = int(re.search(r"\d+", prompt(body))[0])
    is_right = number % (3 if body["model"] == "oak" else 7)
    return Response(completion(f"Answer: {number if is_right else -1}").body | {"usage": USAGE} | fields)


@pytest.fixture
def collect(cli, endpoint):
    """Runs oak, whose replies have the given `fields`, beside elm. A plain call costs 0.0021 and 0.0042."""
    pd.DataFrame({"question": [f"Say {at}." for at in range(40)], "answer": range(40)}).to_csv("q.csv", index=False)
    Path("prices.csv").write_text("system,input,output\noak,2,10\nelm,4,20\nyew,20,100\n")

    def run(*options, fields=None, settings=""):
        if fields is not None:
            endpoint.script = lambda body: answer(body, **(fields if body["model"] == "oak" else {}))
        systems = f'schema_version = 1\n[[systems]]\nmodel = "oak"\n{settings}\n[[systems]]\nmodel = "elm"\n'
        Path("systems.toml").write_text(systems)
        shared = ("--systems", "systems.toml", "--prices", "prices.csv", "--base-url", endpoint.url, "--out", "out")
        return cli("collect", "q.csv", "--text", "question", "--reference", "answer", *shared, "--json", *options)

    return run


def oak():
    return pd.read_csv("out/scores.csv").query("system == 'oak'")


def cost_cautions(result):
    return " ".join(each["message"] for each in result["cautions"] if each["code"] == "cost")


CACHED = {"usage": USAGE | {"prompt_tokens_details": {"cached_tokens": 800, "cache_write_tokens": 100}}}
OWN_FEE = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}


@pytest.mark.parametrize(
    ("fields", "settings", "cost", "caution"),
    [
        (CACHED, "price_cache_read = 0.2\nprice_cache_write = 2.5", (200 + 160 + 250 + 100) / 1e6, ""),
        (CACHED, "", 0.0021, "Add cache_read"),
        ({"usage": USAGE | {"prompt_cache_hit_tokens": 1000}}, "price_cache_read = 0.2", 0.0003, ""),
        ({"usage": USAGE | {"total_tokens": 1510}}, "", 0.0071, ""),
        ({"usage": USAGE | {"completion_tokens_details": {"reasoning_tokens": 500}}}, "", 0.0071, ""),
        ({"usage": USAGE | {"completion_tokens_details": {"reasoning_tokens": 6}}}, "", 0.0021, ""),
        ({"usage": CACHED["usage"] | {"cost": 0.03}, "service_tier": "priority"}, "", 0.03, ""),
        ({"usage": USAGE | OWN_FEE}, "", 0.021, ""),
        ({"usage": USAGE | {"cost_in_usd_ticks": 1_155_118_500}}, "", 0.11551185, ""),
        ({}, "more_prices = { input_above_999 = 4, output_above_999 = 15 }", 0.00415, ""),
        ({"usage": USAGE | {"cost": 0}}, "", 0.0021, ""),
        ({"service_tier": "priority"}, "", 0.0042, "tier_factor"),
        ({"service_tier": "priority"}, "tier_factor = 3", 0.0063, ""),
        ({"service_tier": "default", "model": "trees/Oak-2026-03-01"}, "", 0.0021, ""),
        ({"model": "yew"}, "", 0.021, "came from yew, and are priced as yew"),
        ({"model": "oak-mini"}, "", 0.0021, "came from oak-mini, and are priced as oak."),
    ],
)
def test_a_call_costs_what_the_provider_bills(collect, fields, settings, cost, caution):
    result = collect(fields=fields, settings=settings).json
    assert oak()["cost"].tolist() == pytest.approx([cost] * 40)
    assert result["usage"][0]["cost"] == pytest.approx(40 * cost)
    assert caution in cost_cautions(result)
    assert bool(cost_cautions(result)) == result["verdict"]["in_doubt"] == bool(caution)


@pytest.mark.parametrize("usage", [None, "x", {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": 9}])
def test_missing_usage_is_neither_a_count_nor_a_cost(collect, usage):
    result = collect(fields={"usage": usage}).json
    assert oak()[["cost", "tokens_in", "tokens_out"]].isna().all(axis=None)
    assert (result["cost"], result["systems"][0]["cost"], result["usage"][0]["cost"]) == (None, None, None)
    assert "unknown for 40 replies" in cost_cautions(result)
    assert result["verdict"]["in_doubt"]
    assert result["verdict"]["summary"] == "No verdict. No call of 'oak' has a known cost."
    assert collect("--up-to", 40, "--worth", 1).json["verdict"]["action"] == "none"


def test_what_an_earlier_release_did_not_count_is_not_trusted(collect):
    collect(fields={})
    old = {"status": "ok", "text": "Answer: 1", "tokens_in": most_tokens("Say 10."), "tokens_out": 512}
    with closing(sqlite3.connect("out/cache.sqlite")) as cache, cache:
        cache.execute("UPDATE entries SET value = ?", (json.dumps(old),))
    assert collect().json["calls"] == 0
    assert oak()["cost"].isna().sum() == 30
    with closing(sqlite3.connect("out/cache.sqlite")) as cache, cache:
        cache.execute("UPDATE entries SET value = ?", (json.dumps(old | {"tokens_in": 5000}),))
    assert "kept no count of cached tokens" in cost_cautions(collect().json)


@pytest.mark.parametrize(
    ("fields", "bill"),
    [
        ({"usage": {"prompt_tokens": 0, "completion_tokens": 0}}, 0.005),
        ({"service_tier": "priority"}, 0.0042),
        ({"usage": USAGE | {"cost": 0.03}}, 0.03),
        ({"usage": USAGE | {"total_tokens": 4000}}, 0.032),
        ({"usage": USAGE | {"prompt_tokens_details": {"cache_write_tokens": 1000}}}, 0.0026),
        ({"model": "yew"}, 0.021),
    ],
)
def test_the_cap_holds_against_the_real_bill(collect, endpoint, fields, bill):
    run = collect("--max-spend", 0.08, fields=fields, settings="retries = 0")
    assert run.json["stopped"] == "cap"
    assert 0 < sum(bill if body["model"] == "oak" else 0.0042 for body in endpoint.bodies) <= 0.08
    calls = len(endpoint.bodies)
    collect("--max-spend", 0.08, settings="retries = 0")
    assert len(endpoint.bodies) == calls


def test_a_server_that_ignores_its_limit_passes_the_cap_by_one_call_a_model_and_the_run_says_so(collect, endpoint):
    run = collect("--max-spend", 0.08, fields={"usage": USAGE | {"completion_tokens": 50_000}})
    assert len(endpoint.bodies) == 2
    assert any("cap of 0.08 was passed by the calls in flight" in each for each in run.json["warnings"])


def test_unanswered_requests_keep_their_status_and_cost(collect, endpoint):
    endings = {"Say 1.": completion("", "content_filter"), "Say 2.": completion("So", "length")}
    endings |= {"Say 4.": error(400, "context length"), "Say 5.": error(500, "down")}
    endpoint.script = lambda body: (body["model"] == "oak" and endings.get(prompt(body))) or answer(body)
    result = collect().json
    rows = oak().iloc[[1, 2, 4, 5]]
    assert rows["status"].tolist() == ["refused", "cut_off", "too_long", "failed"]
    assert rows["cost"].tolist() == pytest.approx([70e-6, 70e-6, 0, float("nan")], nan_ok=True)
    assert result["systems"][0]["score"] == pytest.approx(22 / 38)


def test_a_system_that_wins_only_where_it_answers_is_no_unanimous_winner(collect, endpoint):
    def script(body):
        number = int(re.search(r"\d+", prompt(body))[0])
        if body["model"] == "oak":
            return completion(f"Answer: {number if number >= 25 else -1}")
        return completion("" if number >= 25 else f"Answer: {number}")

    endpoint.script = script
    assert "on each of" not in collect("--up-to", 40).json["verdict"]["summary"]


def test_half_an_emoji_is_replaced(collect, endpoint):
    endpoint.script = lambda body: completion("\ud83d Answer: 1\0")
    assert [collect().json["calls"] for _ in range(2)] == [80, 0]
    assert set(oak()["answer"]) == {"\N{REPLACEMENT CHARACTER} Answer: 1"}


def test_the_manuals_first_command_runs_on_a_server_that_follows_openai(cli, collect, endpoint, monkeypatch):
    def script(body):
        if "max_tokens" in body:
            said = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return error(400, said, "unsupported_parameter")
        if "temperature" in body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if "logprobs" in body:
            return error(400, "Unsupported parameter: 'logprobs' is not supported with this model.")
        assert body["max_completion_tokens"] == 512
        return answer(body, model=f"{body['model']}-2026-05-01", service_tier="default")

    endpoint.script = script
    monkeypatch.setenv("MOCK_KEY", "not-a-real-key")
    command = ["collect", "q.csv", "--text", "question", "--reference", "answer", "--model", "oak", "--model", "elm"]
    command += ["--base-url", endpoint.url, "--key-env", "MOCK_KEY", "--prices", "prices.csv", "--max-spend", 5]
    first = cli(*command, "--json").json
    assert [system["statuses"] for system in first["systems"]] == [{"ok": 40}] * 2
    assert first["spent"] == pytest.approx(first["cost"]) == pytest.approx(40 * 0.0063)
    assert cli(*command, "--json").json["calls"] == 0


def test_list_prices_fill_in_for_a_model_that_the_price_list_lacks(collect):
    result = collect("--list-prices", fields={}, settings='name = "gpt-4o-mini"').json
    listed = calc_price(Usage(input_tokens=1000, output_tokens=10), "gpt-4o-mini").total_price
    assert [each["cost"] for each in result["usage"]] == pytest.approx([40 * float(listed), 40 * 0.0042])
    assert "by prices.csv: elm 4 in, 20 out." in " ".join(result["warnings"])


def test_a_charge_still_wins_when_the_scores_are_priced_again(collect):
    collect(fields={"usage": USAGE | {"cost": 0.03}})
    table = snrfloor.load_scores("out/scores.csv", prices={"oak": [1, 1], "elm": [1, 1]})
    assert table.costs[0] == pytest.approx([0.03, 0.00101])


@pytest.mark.parametrize(
    ("model", "tier", "tokens_in"), [("gpt-4o", "priority", 1000), ("gpt-5", "flex", 1000), ("gpt-5.4", "", 300_000)]
)
def test_list_prices_follow_the_service_tier_and_the_prompts_length(collect, cli, endpoint, model, tier, tokens_in):
    endpoint.script = lambda body: answer(body, service_tier=tier, usage=USAGE | {"prompt_tokens": tokens_in})
    options = ("--model", model, "--base-url", endpoint.url, "--list-prices", "--out", "out", "--json")
    result = cli("collect", "q.csv", "--text", "question", "--reference", "answer", *options).json
    bill = calc_price(Usage(input_tokens=tokens_in, output_tokens=10), model, price_context={"service_tier": tier})
    assert (result["systems"][0]["cost"], cost_cautions(result)) == (pytest.approx(float(bill.total_price)), "")
