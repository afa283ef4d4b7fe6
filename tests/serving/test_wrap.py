"""The wrapped `openai` client and its log, against priced models on loopback."""

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import openai
import pandas as pd
import pydantic
import pytest
from scipy import stats

import snrfloor
from snrfloor import InputError
from snrfloor.serving import call_log
from tests import ROOT, STORED
from tests.endpoint import Response, error, serving
from tests.provider import Provider, ask, down, events, facts, level, lines, plan

EASY, HARD = 1, 4
TOOL_CALL = {"id": "c1", "type": "function", "function": {"name": "double", "arguments": '{"x": 1}'}}


@pytest.fixture
def provider(endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(call_log, "_warned_at", {})
    endpoint.script = Provider()
    return endpoint.script


@pytest.fixture
def wrap(endpoint, provider):
    def wrapped(router=None, client=openai.OpenAI, **options):
        return (router or plan()).wrap(
            client(base_url=endpoint.url, api_key="sk-1"), **{"log": "calls.jsonl"} | options
        )

    return wrapped


def create(client, number, **arguments):
    features = {"features": {"level": level(number)}}
    return client.chat.completions.create(
        **{"model": "plan", "messages": ask(number), "extra_body": features} | arguments
    )


def text(client, number, **arguments):
    reply = create(client, number, **arguments)
    if arguments.get("stream"):
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


def called(endpoint):
    return [body["model"] for body in endpoint.bodies]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "calls"),
    [("cascade", ["small", "small", "big"]), ("router", ["small", "big"]), ("audit", ["small", "big"])],
)
def test_each_kind_of_plan_answers_and_logs_its_bill(wrap, endpoint, provider, kind, calls, stream):
    router = plan(kind)
    client = wrap(router, prices={"small": (0.1, 0.4), "big": (5, 20)})
    answers = [text(client, number, stream=stream) for number in (EASY, HARD)]
    assert answers == ["Answer: 2", "Answer: 8"]
    assert called(endpoint) == calls
    assert [line["system"] for line in lines()] == called(endpoint)
    assert sum(line["cost"] for line in lines()) == pytest.approx(provider.bill)
    assert all("features" not in body for body in endpoint.bodies)


def test_a_served_cascade_takes_the_routes_that_it_was_judged_by(wrap, endpoint):
    client, router = wrap(), plan()
    for number in range(60):
        create(client, number, extra_body={"features": {"id": number}})
    expected = []
    for number in range(60):
        confidences = []
        while system := router.next_system({"id": number}, confidences):
            expected.append(system)
            confidences.append(facts(system, number)[1])
    assert called(endpoint) == expected
    assert all(
        line["signals"]["confidence"] == facts("small", int(line["reply_id"][6:]))[1]
        for line in lines()
        if line["system"] == "small"
    )


def test_only_a_final_reply_is_streamed_and_nothing_of_ours_shows(wrap, endpoint):
    client = wrap()
    chunks = list(create(client, HARD, stream=True))
    assert [bool(body.get("stream")) for body in endpoint.bodies] == [False, True]
    assert len(chunks) > len("Answer: 8")
    assert all(chunk.choices and chunk.id == lines()[0]["id"] for chunk in chunks)
    assert list(create(client, EASY, stream=True, stream_options={"include_usage": True}))[-1].usage.prompt_tokens == 21
    assert create(client, EASY).choices[0].logprobs is None
    assert create(client, EASY, logprobs=True).choices[0].logprobs.content


def test_the_async_client_does_the_same(wrap, provider):
    async def run():
        async with wrap(client=openai.AsyncOpenAI, shadow=1) as client:
            replies = await asyncio.gather(*(create(client, number) for number in (EASY, HARD)))
            streams = [await create(client, number, stream=True) for number in (EASY, HARD)]
            streamed = ["".join([chunk.choices[0].delta.content or "" async for chunk in each]) for each in streams]
        return [each.choices[0].message.content for each in replies] + streamed

    assert asyncio.run(run()) == ["Answer: 2", "Answer: 8"] * 2
    assert Counter(line["role"] for line in lines()) == {"plan": 6, "shadow": 2}
    assert sum(line["cost"] for line in lines()) == pytest.approx(provider.bill)


def test_the_clients_other_forms_work_and_other_models_pass_through(wrap, endpoint, provider):
    class Doubled(pydantic.BaseModel):
        value: int

    client = wrap()
    request = {"model": "plan", "messages": ask(EASY)}
    assert client.chat.completions.with_raw_response.create(**request).parse().choices[0].message.content == "Answer: 2"
    with client.chat.completions.stream(**request) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Answer: 2"
    assert text(client.with_options(timeout=30), EASY) == "Answer: 2"
    provider.fault = lambda body, number: {"message": {"role": "assistant", "content": '{"value": 2}'}}
    assert client.chat.completions.parse(**request, response_format=Doubled).choices[0].message.parsed.value == 2
    logged = len(lines())
    assert client.chat.completions.create(model="junk", messages=ask(EASY)).id == "junk-1"
    assert len(lines()) == logged


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_with_tools_is_passed_on_whole(wrap, endpoint, provider, stream):
    reply = {
        "finish_reason": "tool_calls",
        "message": {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
    }
    provider.fault = lambda body, number: reply
    history = [
        {"role": "system", "content": "Be brief."},
        *ask(HARD),
        {"role": "assistant", "content": "8"},
        *ask(EASY),
    ]
    tools = [{"type": "function", "function": {"name": "double", "parameters": {"type": "object"}}}]
    got = create(wrap(), EASY, messages=history, tools=tools, stream=stream)
    message = next(iter(got)).choices[0].delta if stream else got.choices[0].message
    assert message.tool_calls[0].function.arguments == '{"x": 1}'
    assert [(body["messages"], body["tools"]) for body in endpoint.bodies] == [(history, tools)]


def of_small(response):
    return lambda body, number: response if body["model"] == "small" else None


FAULTS = {
    "a 503": (down("small"), "failed"),
    "a page of HTML": (of_small(Response(b"<html>bad gateway</html>")), "failed"),
    "no choices": (of_small(Response({"choices": []})), "failed"),
    "a list": (of_small(Response([])), "failed"),
    "an error as its ending": (of_small({"finish_reason": "error"}), "failed"),
    "no log probabilities": (of_small({"logprobs": None}), "signal"),
    "log probabilities refused": (
        lambda body, number: error(400, "logprobs is not supported") if body.get("logprobs") else None,
        "signal",
    ),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_falls_back_to_the_reference_and_is_recorded(wrap, provider, name, stream):
    client = wrap()
    provider.fault, reason = FAULTS[name]
    assert text(client, EASY, stream=stream) == "Answer: 2"
    assert [(line["system"], line["role"]) for line in lines()] == [("small", "plan"), ("big", "fallback")]
    assert (lines()[-1]["fallback"], lines()[-1]["answered_by"]) == (reason, "big")
    provider.fault = Provider().fault
    text(client, EASY)
    assert lines()[-1]["answered_by"] == "small", "one request's fault was held against the next"


@pytest.mark.parametrize(("features", "reason"), [({"level": "unheard of"}, "unfamiliar"), ({}, "error"), (7, "error")])
def test_a_request_that_the_plan_cannot_place_goes_to_the_reference(wrap, features, reason):
    assert text(wrap(plan("router")), EASY, extra_body={"features": features}) == "Answer: 2"
    assert [(line["system"], line["fallback"]) for line in lines()] == [("big", reason)]


def test_a_slow_model_is_given_up_on_at_its_timeout_on_any_endpoint(wrap, provider):
    released = threading.Event()
    with serving() as other:
        other.script = lambda body: released.wait(10) and error(503, "late")
        client = wrap(systems={"small": openai.OpenAI(base_url=other.url, api_key="sk-2")})
        assert text(client, EASY, timeout=0.3, extra_headers={"X-Secret": "1"}) == "Answer: 2"
        assert text(client.with_options(timeout=0.3), EASY) == "Answer: 2"
        released.set()
    assert [line.get("error") for line in lines()] == ["APITimeoutError", None] * 2
    assert "cost" not in lines()[0], "the server may have billed it"
    assert [(each["authorization"], "x-secret" in each) for each in other.headers] == [("Bearer sk-2", False)] * 2


def test_a_system_may_have_another_name_and_its_own_arguments(wrap, endpoint):
    text(wrap(plan("router"), systems={"big": {"model": "junk", "temperature": 0.5}}), HARD)
    assert [(body["model"], body["temperature"]) for body in endpoint.bodies] == [("junk", 0.5)]
    assert lines()[0]["system"] == "big"


def test_with_the_reference_down_any_answer_is_used_and_with_none_its_error_is_raised(wrap, provider):
    client = wrap()
    provider.fault = down("big")
    assert text(client, HARD) == "Answer: 9"
    provider.fault = down("small", "big")
    with pytest.raises(openai.InternalServerError):
        text(client, HARD)
    assert [line["answered_by"] for line in lines() if "answered_by" in line] == ["small", ""]


def test_a_system_that_was_excluded_never_answers(wrap, endpoint, provider):
    router = plan("router")
    router = replace(router, about={"provenance": {"settings": {"exclude": ["B*"]}}})
    assert text(wrap(router), EASY, extra_body={"features": {}}) == "Answer: 2"
    assert (called(endpoint), router.contenders) == (["small"], ("small",))


def test_a_stream_that_fails_falls_back_only_until_it_has_begun(wrap, provider):
    def chunk(**delta):
        return {"choices": [{"index": 0, "delta": delta}]}

    client, broken = wrap(plan("router")), {"error": {"message": "overloaded"}}
    provider.fault = of_small(events([chunk(role="assistant"), broken]))
    assert text(client, EASY, stream=True) == "Answer: 2"
    provider.fault = of_small(events([chunk(content="Ans"), broken]))
    with pytest.raises(openai.APIError, match="overloaded"):
        text(client, EASY, stream=True)
    provider.fault = Provider().fault
    with create(client, EASY, stream=True) as stream:
        next(stream)
    assert [line["status"] for line in lines()] == ["failed", "ok", "failed", "cancelled"]


def test_your_own_signal_is_worked_out_and_paid_for(wrap):
    def sure(completion, messages):
        return 5.0 * (messages == ask(HARD)) - 4, 0.25

    client = wrap(signals={"confidence": sure})
    assert [text(client, number) for number in (EASY, HARD)] == ["Answer: 2", "Answer: 9"]
    assert [(line["system"], line.get("signal_cost")) for line in lines()] == [
        ("small", 0.25),
        ("big", None),
        ("small", 0.25),
    ]
    assert text(wrap(signals={"confidence": lambda *_: 1 / 0}), EASY) == "Answer: 2"
    assert lines()[-1]["fallback"] == "signal"


def test_2000_requests_from_32_threads_all_get_an_answer_and_the_log_has_the_bill(wrap, provider):
    provider.fault = down("small", share=0.2)
    with wrap(shadow=0.1, explore=0.02) as client, ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda number: text(client, number, stream=number % 5 == 0), range(2000)))
    assert all(answer in (f"Answer: {2 * at}", f"Answer: {2 * at + 1}") for at, answer in enumerate(answers))
    log = pd.DataFrame(lines())
    assert log["answered_by"].count() == log["id"].nunique() == 2000
    assert log["cost"].sum() == pytest.approx(provider.bill, rel=1e-12)
    assert (log["fallback"] == "failed").sum() > 300
    watch = snrfloor.evaluate(plan(), "calls.jsonl")
    assert watch.dollars_spent == pytest.approx(provider.bill, rel=1e-12)
    assert watch.fallbacks == {"failed": (log["fallback"] == "failed").sum()}


def test_an_app_that_sends_no_features_is_told_why_it_saves_nothing(wrap):
    with wrap(plan("router"), shadow=1) as client:
        for number in range(40):
            text(client, number, extra_body={})
    watch = snrfloor.evaluate(plan("router"), "calls.jsonl")
    assert (watch.verdict.action, watch.dollars_saved.estimate) == ("broken", pytest.approx(0))
    assert "100% of those requests fell back, because the plan could not read the request" in str(watch.verdict)


def test_each_calls_chance_is_how_often_it_is_made(wrap):
    """Over all requests, one over the chance adds up to their number, for every system and role."""
    router, n = plan("mix", keep=0.85), 400
    assert router.contenders == ("small", "big")
    with wrap(router, shadow=0.3, explore=0.3, seed=0) as client:
        for number in range(n):
            create(client, number, extra_body={"features": {"id": number}})
    log = pd.DataFrame(lines())
    assert set(log["system"]) == {"small", "big"}
    for _, own in log[log["role"] != "shadow"].groupby("system"):
        assert own["chance"].nunique() == 1
        assert stats.binomtest(len(own), n, own["chance"].iloc[0]).pvalue > 0.001
    explored = log[log["id"].isin(log.loc[log["explored"].notna(), "id"])]
    assert stats.binomtest(explored["id"].nunique(), n, 0.3).pvalue > 0.001
    assert (explored.groupby("id").size() == 2).all()
    assert stats.binomtest(int(log["shadowed"].sum()), n, 0.3 + 0.7 * 0.3).pvalue > 0.001


def test_a_cascade_explores_and_choose_fits_it_again_from_that_log(wrap):
    with wrap(explore=0.5, seed=0) as client:
        ids = {create(client, number).id: number for number in range(300)}
    scores = pd.DataFrame(lines())[["id", "system"]]
    scores["score"] = [facts(system, ids[id_])[0] for id_, system in scores.to_numpy()]
    for options in ({"scores": scores}, {"agree_with": "big"}):
        result = snrfloor.choose("calls.jsonl", keep=0.9, **options)
        assert (result.choice.kind, result.n) == ("cascade", sum("explored" in line for line in lines()))
        assert result.provenance.inputs[0].name == "calls.jsonl"


def test_a_shadow_call_is_off_the_requests_path_and_has_its_messages(wrap, endpoint, provider):
    released = threading.Event()
    provider.fault = lambda body, number: None if body["model"] == "small" or released.wait(10) else error(500, "late")
    with wrap(shadow=1) as client:
        messages = ask(EASY)
        assert text(client, EASY, messages=messages) == "Answer: 2"
        messages.clear()
        assert len(lines()) == 1
        released.set()
    assert [(line["role"], line["status"], line["answer"]) for line in lines()] == [
        ("plan", "ok", 0),
        ("shadow", "ok", 0),
    ]


def test_the_daily_cap_is_shared_and_outlasts_a_restart(wrap):
    Path(".calls.jsonl.shadowed-2020-01-01").write_text("." * 9)
    for _ in range(2):
        with wrap(shadow=1, shadow_cap=5) as client:
            for _ in range(4):
                text(client, EASY)
    assert Counter(line["role"] for line in lines())["shadow"] == 5
    assert [line["shadow"] for line in lines() if line.get("capped")] == [0, 0, 0]
    assert len(list(Path().glob(".calls*"))) == 1


def test_the_log_holds_no_text_unless_it_is_asked_to(wrap, provider):
    provider.fault = lambda body, number: error(400, f"bad {body['messages']} sk-1") if number == 2 else None
    for keep_text in (False, True):
        with wrap(log=f"{keep_text}.jsonl", shadow=1, keep_text=keep_text) as client:
            text(client, HARD, extra_body={"features": {"email": "a@example.com"}})
            with pytest.raises(openai.BadRequestError):
                text(client, 2)
        written = Path(f"{keep_text}.jsonl").read_text()
        assert [each in written for each in ("twice", "Answer", "example.com", "sk-1")] == [keep_text] * 3 + [False]
    assert Path("True.jsonl").stat().st_mode & 0o077 == 0


def test_a_full_disk_fails_no_request_and_is_told_once(wrap, monkeypatch, caplog):
    write = os.write

    def full(file, content):
        if not os.readlink(f"/proc/self/fd/{file}").startswith(str(Path.cwd())):
            return write(file, content)
        raise OSError(28, "No space left on device")

    with wrap(shadow=1) as client, monkeypatch.context() as patch, caplog.at_level(logging.WARNING):
        patch.setattr(os, "write", full)
        assert [text(client, number) for number in (EASY, HARD)] == ["Answer: 2", "Answer: 8"]
    assert caplog.text.count("A call is missing from the log") == 1


WRITER = """
import sys, openai, snrfloor
plain = openai.OpenAI(base_url=sys.argv[1], api_key="x")
client = snrfloor.load_router("router.json").wrap(plain, log="calls.jsonl", keep_text=True)
assert not {"pandas", "scipy", "jax", "sklearn"} & set(sys.modules)
while True:
    client.chat.completions.create(model="plan", messages=[{"role": "user", "content": "x" * 20_000 + "#1?"}])
"""


def test_processes_share_a_log_with_no_heavy_library_and_a_kill_tears_no_other_line(endpoint, provider):
    plan().save("router.json")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, endpoint.url]) for _ in range(2)]
    try:
        while len(endpoint.bodies) < 200:
            assert all(writer.poll() is None for writer in writers)
            time.sleep(0.05)
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    assert len(endpoint.bodies) - 2 <= snrfloor.evaluate("router.json", "calls.jsonl").n <= len(endpoint.bodies)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shadow": 5}, "a share such as"),
        ({"shadow": 0.1, "log": None}, "no use without a log"),
        ({"log": "."}, "Name a file"),
        ({"systems": {"smal": "x"}}, "Did you mean 'small'"),
        ({"systems": {"small": "plan"}}, "would call the plan itself"),
        ({"systems": {"small": 3}}, "Give a model's name"),
        ({"prices": {"small": -1}}, "price of 'small'"),
        ({"signals": {"confidense": len}}, "Did you mean 'confidence'"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(wrap, options, message):
    with pytest.raises(InputError, match=message):
        wrap(**options)


def test_every_stored_router_keeps_its_name_in_the_log_when_it_is_saved_again(tmp_path):
    paths = [*STORED.glob("v1/router-*.json"), *STORED.glob("v2/choice-*.json"), STORED / "v4/cascade.json"]
    for path in paths:
        router = snrfloor.load_router(path)
        router.save(tmp_path / "again.json")
        assert snrfloor.load_router(tmp_path / "again.json").fingerprint == router.fingerprint


def test_the_manuals_example_serves_a_cascade(endpoint, provider, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert str(openai.OpenAI().base_url).startswith(endpoint.url)
    plan().save("router.json")
    code = re.search(r"```py\n(.*?)```", (ROOT / "docs/how-to/serving.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(re.sub(r'"content": ".*?"', f'"content": {json.dumps(ask(HARD)[0]["content"])}', code), names)
    names["client"].close()
    assert (capsys.readouterr().out, called(endpoint)) == ("Answer: 8\n", ["small", "big"])
