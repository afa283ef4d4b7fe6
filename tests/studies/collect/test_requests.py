"""`collect` starts from real requests: conversations, LiteLLM's logs and OpenTelemetry's traces."""

import json
import os
import zlib
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from tests.endpoint import completion, prompt

TOOL = {"type": "function", "function": {"name": "find", "parameters": {"type": "object", "properties": {"a.b": {}}}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"city": "Oslo"}'}}
TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is it warm?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "rain", "tool_call_id": "c1"},
]
PRICES = ("--price", "small=0.001", "--price", "large=0.01")


def lines(records, name="chats.jsonl"):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


def ticket(number):
    return [{"role": "user", "content": f"{zlib.crc32(str(number).encode())} ticket {number}"}]


def triage(body):
    """The small model is unsure where it differs from the large one."""
    number = int(prompt(body).split()[-1])
    differs = body["model"] == "small" and number % 4 == 0
    response = completion(f"queue {(number + differs) % 3}")
    response.body["choices"][0]["logprobs"] = {"content": [{"logprob": -2.0 if differs or number % 7 == 0 else -0.1}]}
    return response


@pytest.fixture
def collect(cli, endpoint):
    def run(file, *options, models=("small", "large")):
        named = [part for model in models for part in ("--model", model)]
        return cli("collect", file, *named, "--base-url", endpoint.url, "--out", "out", "--json", *options)

    return run


def test_one_command_takes_unlabelled_chats_to_a_priced_plan(collect, endpoint):
    endpoint.script = triage
    result = collect(
        lines({"messages": ticket(at)} for at in range(200)), "--agree-with", "large", "--keep", 0.9, *PRICES
    ).json
    assert [system["score"] for system in result["systems"]] == [0.75, 1.0]
    choice = result["choice"]["choice"]
    assert (choice["kind"], choice["meets_goal"], result["verdict"]["in_doubt"]) == ("cascade", True, False)
    assert choice["saving"]["estimate"] > 0.5
    assert snrfloor.load_router("out/router.json").pick({"prompt": "ticket 3"}) == "small"


def test_a_new_reference_joins_a_study_and_sessions_are_groups(collect, endpoint):
    endpoint.script = triage
    file = lines({"messages": ticket(at), "group": f"s{at // 10}" if at else "", "system": "Sort."} for at in range(60))
    collect(file, "--agree-with", "large", *PRICES)
    result = collect(file, "--agree-with", "new", *PRICES, "--price", "new=0.02", models=("small", "large", "new")).json
    assert (result["choice"]["n"], result["choice"]["groups"]) == (60, 7)
    assert endpoint.bodies[0]["messages"][0] == {"role": "system", "content": "Sort."}


def test_a_judge_says_whether_replies_agree(collect, endpoint):
    def script(body):
        if body["model"] != "judge":
            return completion(f"{triage(body).body['choices'][0]['message']['content']}, says {body['model']}")
        reference, answer = (prompt(body).split(f"<{tag}>\n")[1][:7] for tag in ("reference", "answer"))
        return completion(f"Score: {int(reference == answer)}")

    endpoint.script = script
    result = collect(
        lines({"messages": ticket(at)} for at in range(40)), "--agree-with", "large", "--judge", "judge", *PRICES
    ).json
    assert [system["score"] for system in result["systems"]] == [0.75, 1.0]
    assert Counter(body["model"] for body in endpoint.bodies)["judge"] == 40
    assert result["choice"]["goal"]["agreement"]


@pytest.mark.parametrize("form", ["lines", "batch", "csv", "frame", "parquet", "as text"])
def test_a_conversation_is_sent_as_it_is_with_its_tools(cli, endpoint, form):
    choice = {"type": "function", "function": {"name": "find"}}
    request = {"messages": TURNS, "tools": [TOOL], "tool_choice": choice}
    frame = pd.DataFrame([request])
    data = {"lines": lines([request]), "batch": lines([{"custom_id": "1", "body": request}], "batch.jsonl")}.get(
        form, frame
    )
    if form in ("csv", "as text"):
        frame.to_csv(data := "chats.csv", index=False)
    if form == "parquet":
        frame.assign(tools=json.dumps([TOOL]), tool_choice=json.dumps(choice)).to_parquet(data := "chats.parquet")
    endpoint.script = lambda body: completion(None, "tool_calls", tool_calls=[CALL])
    column = {"text": "messages"} if form == "as text" else {}
    result = snrfloor.collect(
        data, model="m", base_url=endpoint.url, scorer=lambda answer, row: "Oslo" in answer, **column
    )
    (body,) = endpoint.bodies
    assert {name: body[name] for name in request} == request
    assert result.scores[["score", "prompt", "answer"]].values.tolist() == [
        [1, "Where is it warm?", 'find({"city": "Oslo"})']
    ]


def _standard(at, reply):
    return {
        "id": f"r{at}",
        "response_cost": 0.02,
        "messages": ticket(at),
        "response": reply,
        "startTime": 5,
        "endTime": 7,
    }


def _spend_log(at, reply):
    times = {"startTime": "2025-01-01T00:00:05Z", "endTime": "2025-01-01T00:00:07Z"}
    request = json.dumps({"messages": ticket(at)})
    return {
        "request_id": f"r{at}",
        "spend": 0.02,
        "messages": {},
        "proxy_server_request": request,
        "response": reply,
        **times,
    }


@pytest.mark.parametrize("record", [_standard, _spend_log])
def test_a_reply_in_litellms_log_is_not_bought_again(collect, endpoint, record):
    endpoint.script = triage
    replies = [
        triage({"model": "large", "messages": ticket(at)}).body | {"model": "large-2025-01-01"} for at in range(40)
    ]
    records = [record(at, reply) | {"call_type": "acompletion", "model": "large"} for at, reply in enumerate(replies)]
    embedding = {"call_type": "aembedding", "spend": 0.1}
    result = collect(lines([*records, embedding]), "--agree-with", "large", "--price", "small=0.001").json
    assert Counter(body["model"] for body in endpoint.bodies) == {"small": 40}
    assert [each["score"] for each in result["systems"]] == [0.75, 1.0]
    assert [each["cost"] for each in result["systems"]] == pytest.approx([0.001, 0.02])
    assert result["systems"][1]["seconds"] == 2
    assert result["spent"] == pytest.approx(0.04)
    assert any("no chat completions" in warning for warning in result["warnings"])


def span(name, parent, **attributes):
    def typed(value):
        return (
            {"intValue": str(value)}
            if isinstance(value, int)
            else {"stringValue": value if isinstance(value, str) else json.dumps(value)}
        )

    pairs = [{"key": f"gen_ai.{key}", "value": typed(value)} for key, value in attributes.items()]
    return {
        "traceId": "t",
        "spanId": name,
        "parentSpanId": parent,
        "attributes": pairs,
        "endTimeUnixNano": "1500000000",
    }


def test_a_trace_gives_each_call_once_with_its_tools_and_its_reply(cli, endpoint):
    called = {"type": "tool_call", "id": "c1", "name": "find", "arguments": {"city": "Oslo"}}
    attributes = {
        "system_instructions": [{"type": "text", "content": "Be brief."}],
        "input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": "Where is it warm?"}]},
            {"role": "assistant", "parts": [called]},
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "rain"}]},
        ],
        "output.messages": [
            {"role": "assistant", "parts": [{"type": "text", "content": "Rome"}], "finish_reason": "stop"}
        ],
        "tool.definitions": [{"type": "function", **TOOL["function"]}],
        "request.model": "large",
        "usage.input_tokens": 1000,
        "usage.output_tokens": 100,
    }
    spans = [span("outer", "", **attributes), span("middle", "outer"), span("inner", "middle", **attributes)]
    file = lines([{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}])
    options = {"model": ["small", "large"], "base_url": endpoint.url, "prices": {"small": (1, 1), "large": (10, 100)}}
    scores = snrfloor.collect(file, agree_with="large", **options).scores
    assert [(body["model"], body["messages"], body["tools"]) for body in endpoint.bodies] == [("small", TURNS, [TOOL])]
    assert scores[["answer", "cost", "seconds"]].iloc[1].tolist() == ["Rome", pytest.approx(0.02), 1.5]


@pytest.mark.skipif("SNRFLOOR_DATA" not in os.environ, reason="needs the samples")
@pytest.mark.parametrize("name", ["otel-tempo.json.gz", "otel-jaeger.json.gz"])
def test_a_real_agents_trace_has_two_calls(cli, endpoint, name):
    file = Path(os.environ["SNRFLOOR_DATA"], "traces", name)
    options = {"model": ["small", "gpt-4.1-mini"], "base_url": endpoint.url, "agree_with": "gpt-4.1-mini"}
    scores = snrfloor.collect(file, prices={"small": (1, 1), "gpt-4.1-mini": (1, 1)}, **options).scores
    assert sorted([turn["role"] for turn in body["messages"]] for body in endpoint.bodies) == [
        ["system", "user"],
        ["system", "user", "assistant", "tool"],
    ]
    assert all(len(body["tools"]) >= 9 for body in endpoint.bodies)
    assert (scores.query("system != 'small'")["tokens_in"] > 1000).all()


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([{"messages": ticket(1)}, {"messages": "hello"}], (), "line 2"),
        ([{"messages": [*ticket(1), {"role": "assistant", "content": "queue 1"}]}], (), "show a model the answer"),
        ([{"messages": ticket(1)}], ("--template", "{question}"), "no template"),
        ([{"messages": ticket(1)}], ("--judge", "j", "--rubric", "From 1 to 5."), "from 0 to 1"),
        ([{"call_type": "acompletion", "spend": 1, "messages": {}}], (), "store_prompts_in_spend_logs"),
        ([{"resourceSpans": [{"scopeSpans": [{"spans": [span("a", "")]}]}]}], (), "record them"),
        (
            [{"resourceSpans": [{"scopeSpans": [{"spans": [span("a", "", **{"input.messages": '[{"ro'})]}]}]}],
            (),
            "cut it",
        ),
        ([{"question": "Hello?"}], (), "--text"),
    ],
)
def test_requests_that_cannot_be_sent_are_refused_with_the_cause(collect, endpoint, records, options, message):
    run = collect(lines(records), "--agree-with", "large", *PRICES, *options)
    assert (run.code, endpoint.bodies) == (2, [])
    assert message in run.err
