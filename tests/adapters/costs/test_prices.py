"""A price list means what it says, and a cost that is unknown is never a firm figure."""

import json

import numpy as np
import pandas as pd
import pytest
from genai_prices import Usage, calc_price

import snrfloor
from snrfloor.adapters.costs.prices import token_prices

N = 200
PRICES = {"small": {"input": 1, "output": 4}, "large": {"input": 3, "output": 15}}
LISTS = {
    "a title": "USD per 1K tokens\n\nmodel,input,output\nsmall,0.001,0.004\nlarge,0.003,0.015\n",
    "a unit for each": "model,input,output,unit\nsmall,1,4,per 1M tokens\nlarge,0.003,0.015,1K tokens\n",
    "units in the header": "model,prompt $/token,completion per 1K\nsmall,1e-6,0.004\nlarge,3e-6,0.015\n",
    "a title with other numbers": "Our 1k-question eval\n\nmodel,input,output\nsmall,1,4\nlarge,3,15\n",
    "a bare K": "model,input ($/K tokens),output ($/K tokens)\nsmall,0.001,0.004\nlarge,0.003,0.015\n",
    "a billing unit": "model,input,output,billing_unit\nsmall,0.001,0.004,1K\nlarge,3,15,1M\n",
    "other columns": "model,input in USD,cached input,output in USD,input limit\nsmall,1,-,4,8\nlarge,3,-,15,9\n",
    "cents": "model,input (cents per 1M),output (cents per 1M)\nsmall,100,400\nlarge,300,1500\n",
    "dollar signs": "system,input,output\nsmall,$1,$4.00\nlarge,$3,$15.00\n",
    "LiteLLM": json.dumps(
        {
            name: {
                "input_cost_per_token": price["input"] / 1e6,
                "input_cost_per_token_priority": 1,
                "output_cost_per_token": price["output"] / 1e6,
                "output_cost_per_reasoning_token": 1,
                "supports_prompt_caching": True,
            }
            for name, price in PRICES.items()
        }
    ),
    "OpenRouter": json.dumps(
        {
            "data": [
                {"id": f"acme/{name}", "pricing": {"prompt": f"{own['input']}e-6", "completion": f"{own['output']}e-6"}}
                for name, own in PRICES.items()
            ]
        }
    ),
}


@pytest.fixture
def calls(rng):
    rows = pd.DataFrame({"id": np.arange(N).repeat(2), "system": ["small", "large"] * N, "status": "ok"})
    return rows.assign(score=1.0 * (rng.random(2 * N) < 0.7), tokens_in=1000, tokens_out=100)


def doubts(table):
    return [caution.code for caution in table.notes.cautions if caution.could_reverse]


@pytest.mark.parametrize("form", LISTS)
def test_a_list_is_read_in_its_own_unit_and_shown(calls, tmp_path, form):
    (tmp_path / "list.txt").write_text(LISTS[form])
    table = snrfloor.load_scores(calls, prices=tmp_path / "list.txt")
    assert table.costs[0] == pytest.approx([0.0014, 0.0045])
    assert "Dollars a million tokens, by list.txt: small 1 in, 4 out; large 3 in, 15 out." in table.notes.warnings


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"input": 0.003, "output": 0.015}, "per 1K tokens would fit"),
        ({"input": 3e-6, "output": 15e-6}, "per token would fit"),
        ({"input_cost_per_token": 3, "output_cost_per_token": 15}, "far above"),
    ],
)
def test_a_price_far_from_any_real_one_is_refused(entry, message):
    with pytest.raises(snrfloor.InputError, match=message):
        token_prices({"large": entry}, ["large"], None)


def test_a_very_low_price_whose_unit_is_stated_serves_its_router_too(calls):
    prices = PRICES | {"small": {"input": 0.001, "output": 0.002, "unit": "per 1M tokens"}}
    router = snrfloor.choose(calls, prices=prices, keep=0.5).router
    assert snrfloor.evaluate(router, calls).cost.estimate == pytest.approx(1.2e-6)


def test_a_provider_may_stand_before_a_name_but_a_size_is_part_of_it():
    prices = {"heron": [3, 15], "llama:8b": [0.1, 0.1], "llama": [1, 1]}
    found = token_prices(prices, ["acme:chat:heron", "ollama/llama:8b"], None)
    assert [price["input"] for price in found.values()] == [3, 0.1]
    with pytest.raises(snrfloor.InputError, match="no price for 'llama:70b'"):
        token_prices(prices, ["llama:70b"], None)


def test_list_prices_are_the_librarys_unless_the_user_gives_others(calls):
    names = {"small": "openai:chat:gpt-4o-mini-2024-07-18", "large": "claude-sonnet-4-5"}
    rows = calls.assign(system=calls["system"].map(names), tokens_cached=600)
    usage = Usage(input_tokens=1000, cache_read_tokens=600, output_tokens=100)
    expected = [float(calc_price(usage, model).total_price) for model in ("gpt-4o-mini", "claude-sonnet-4-5")]
    listed = snrfloor.load_scores(rows, list_prices=True)
    assert (listed.costs[0], doubts(listed)) == (pytest.approx(expected), [])
    assert any("by genai-prices" in warning for warning in listed.notes.warnings)
    own = snrfloor.load_scores(rows, list_prices=True, prices={"claude-sonnet-4-5": [1, 1]})
    assert own.costs[0] == pytest.approx([expected[0], 0.0011])


@pytest.mark.parametrize("tokens_in", [200_000, 200_001, 272_000, 900_000])
def test_a_long_prompt_costs_what_the_library_says_also_for_a_saved_router(calls, tokens_in):
    names = {"small": "gemini-2.5-pro", "large": "gpt-5.4"}
    rows = calls.assign(system=calls["system"].map(names), tokens_cached=600)
    long = rows.assign(tokens_in=tokens_in)
    usage = Usage(input_tokens=tokens_in, cache_read_tokens=600, output_tokens=100)
    expected = {model: float(calc_price(usage, model).total_price) for model in names.values()}
    table = snrfloor.load_scores(long, list_prices=True)
    assert (table.costs[0], doubts(table)) == (pytest.approx(list(expected.values())), [])
    chosen = snrfloor.choose(rows, list_prices=True, keep=0.5)
    [system] = chosen.choice.calls
    assert snrfloor.evaluate(chosen.router, long).cost.estimate == pytest.approx(expected[system])


@pytest.mark.parametrize(
    "own", [None, {"input": 3, "output": 15, "Input above 200K": 6, "OUTPUT_ABOVE_200,000": 20}], ids=["LiteLLM", "own"]
)
def test_a_lists_prices_for_long_prompts_are_kept(calls, own):
    prices = json.loads(LISTS["LiteLLM"])
    prices["large"] |= {"input_cost_per_token_above_200k_tokens": 6e-6, "output_cost_per_token_above_200k_tokens": 2e-5}
    prices["large"] = own or prices["large"]
    table = snrfloor.load_scores(calls.assign(tokens_in=np.repeat([200_000, 300_000], N)), prices=prices)
    assert table.costs[[0, -1], 1] == pytest.approx([0.6015, 1.802])
    assert "large 3 in, 15 out (above 200,000 tokens, 6 in, 20 out)" in table.notes.warnings[0]


def test_a_workbooks_title_states_its_unit(calls, tmp_path):
    rows = [
        ["USD per 1K tokens", None, None],
        ["model", "input", "output"],
        ["small", 0.001, 0.004],
        ["large", 0.003, 0.015],
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "list.xlsx", header=False, index=False)
    assert snrfloor.load_scores(calls, prices=tmp_path / "list.xlsx").costs[0] == pytest.approx([0.0014, 0.0045])


@pytest.mark.parametrize("count", ["2 731", "2\u00a0731", "2\u202f731", "2'731", "2,731"])
def test_token_counts_are_read_as_people_write_them(calls, count):
    rows = calls.assign(tokens_in=count, tokens_cached=731).rename(columns=lambda name: name.replace("_", " ").title())
    prices = {name: price | {"cache_read": 0} for name, price in PRICES.items()}
    assert snrfloor.load_scores(rows, prices=prices).costs[0] == pytest.approx([0.0024, 0.0075])


@pytest.mark.parametrize("pricing", [{"prices": PRICES}, {"price": {"small": 0.0014, "large": 0.0045}}])
def test_a_providers_charge_wins_over_any_price(calls, pricing):
    is_charged = (calls["system"] == "large") & (calls["id"] < 50)
    table = snrfloor.load_scores(calls.assign(**{"Provider Charge": np.where(is_charged, 0.03, np.nan)}), **pricing)
    assert table.costs[[0, -1]].ravel() == pytest.approx([0.0014, 0.03, 0.0014, 0.0045])
    assert any("'large' that have a 'provider_charge'" in warning for warning in table.notes.warnings)


def test_prices_replace_a_column_of_costs_and_say_by_how_much(calls):
    rows = calls.assign(cost=[0.0028, 0.0045] * N)
    result = snrfloor.evaluate(snrfloor.choose(rows, keep=0.5).router, rows, prices=PRICES)
    assert result.cost.estimate == pytest.approx(0.0014)
    [remark] = [warning for warning in result.warnings if "By the column 'cost'" in warning]
    assert "'small' costs 2 times what the prices give" in remark


def test_a_call_with_no_usage_costs_what_the_table_states(calls):
    table = snrfloor.load_scores(calls.assign(tokens_in=[1000, 0] * N, cost=[0.0014, 0.02] * N), prices=PRICES)
    assert (table.costs[0], doubts(table)) == (pytest.approx([0.0014, 0.02]), [])


@pytest.mark.parametrize(
    "name",
    [
        "deepseek-r1",
        "mistral-7b",
        "openai/gpt-oss-120b",
        "ollama/deepseek-r1",
        "vllm:gpt-4o",
        "deepseek/deepseek-r1-distill-llama-70b",
    ],
)
def test_no_provider_is_guessed_for_a_model_that_anyone_can_host(name):
    with pytest.raises(snrfloor.InputError, match="no list price"):
        token_prices({}, [name], None, listed=True)


@pytest.mark.parametrize("is_wide", [False, True])
def test_cached_tokens_have_their_own_prices_or_put_the_cost_in_doubt(calls, is_wide):
    rows, options = calls.assign(tokens_cached=800, tokens_written=100), {}
    if is_wide:
        rows = rows.drop(columns="status").pivot(index="id", columns="system")
        rows.columns = [system if part == "score" else f"{system}_{part}" for part, system in rows.columns]
        options = {"systems": ["small", "large"]}
    prices = {name: price | {"cache_read": 0.1, "cache_write": 5} for name, price in PRICES.items()}
    table = snrfloor.load_scores(rows, prices=prices, **options)
    assert (table.costs[0], doubts(table)) == (pytest.approx([1080e-6, 2380e-6]), [])
    assert doubts(snrfloor.load_scores(rows, prices=PRICES, **options)) == ["cost", "cost"]


@pytest.mark.parametrize("count", [0, np.nan])
def test_a_call_with_no_usage_costs_what_the_others_do_and_leaves_doubt(calls, count):
    is_large = calls["system"] == "large"
    table = snrfloor.load_scores(
        calls.assign(tokens_in=calls["tokens_in"].mask(is_large & (calls["id"] < 50), count)), prices=PRICES
    )
    assert (table.costs[:, 1], doubts(table)) == (pytest.approx(0.0045), ["cost"])
    with pytest.raises(snrfloor.InputError, match=r"No call of 'large' has a known cost(?!.*--prices)"):
        snrfloor.load_scores(calls.assign(tokens_in=calls["tokens_in"].mask(is_large, count)), prices=PRICES)


@pytest.mark.parametrize("status", ["ok", "success", 200])
def test_costs_rounded_to_nothing_leave_doubt_but_a_free_system_does_not(calls, rng, status):
    calls = calls.assign(status=status)
    is_large = calls["system"] == "large"
    assert not snrfloor.choose(calls.assign(cost=0.01 * is_large)).verdict.in_doubt
    assert snrfloor.choose(calls.assign(cost=(rng.uniform(0, 0.008, 2 * N) * is_large).round(2))).verdict.in_doubt


def test_a_column_of_costs_is_read_in_the_unit_that_its_name_states(calls):
    assert snrfloor.load_scores(calls.assign(cost_cents=0.5), cost_col="cost_cents").costs == pytest.approx(0.005)
    with pytest.raises(snrfloor.InputError, match="is a rate"):
        snrfloor.choose(calls.assign(usd_per_1k=0.5), cost_col="usd_per_1k")


def test_a_point_that_may_separate_thousands_of_tokens_is_refused(calls, rng):
    with pytest.raises(snrfloor.InputError, match="separates thousands"):
        snrfloor.load_scores(calls.assign(tokens_in=1.169), prices=PRICES)
    means = rng.uniform(100, 900, 2 * N)
    assert snrfloor.load_scores(calls.assign(tokens_in=means), prices=PRICES).costs[0, 0] == pytest.approx(
        (means[0] + 400) / 1e6
    )


def test_a_stream_is_priced_as_a_table_in_memory_is(calls, tmp_path, monkeypatch):
    rows = calls.assign(provider_charge=np.where(calls["id"] % 3 == 0, 0.03, np.nan), cost=[0.0028, 0.0045] * N)
    rows.rename(columns={"tokens_in": "Tokens In"}).to_parquet(tmp_path / "calls.parquet")
    router = snrfloor.choose(rows, prices=PRICES, keep=0.5).router
    held = snrfloor.evaluate(router, rows)
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", str(N))
    monkeypatch.setattr("snrfloor.adapters.large.samples.SAMPLE_ROWS", N // 2)
    streamed = snrfloor.evaluate(router, tmp_path / "calls.parquet")
    assert streamed.cost.estimate == pytest.approx(held.cost.estimate)
    assert {each for each in held.warnings if "provider_charge" in each} < set(streamed.warnings)
