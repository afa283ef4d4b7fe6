"""What particular providers do, by their own documents, acted out on a scripted server."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from snrfloor import InputError
from snrfloor.adapters.models.caller import Caller, embedding_backend, reader_backend
from snrfloor.adapters.models.model import Model, Request
from snrfloor.adapters.models.names import is_answered_as, is_listed_as
from snrfloor.adapters.recsys.prompts import parse_summary
from snrfloor.core.notes import Notes
from snrfloor.core.store import open_store
from tests.endpoint import TOO_LONG_MESSAGES, Response, completion, error


@pytest.fixture
def caller():
    with open_store(None) as store:
        yield Caller(store)


@pytest.fixture
def model(endpoint):
    return Model(model="m", base_url=endpoint.url, concurrency=1, price_in=1e6, price_out=1e6)


def ask(caller, model, *texts):
    return caller.ask(reader_backend(model), [Request(text) for text in texts])


def in_turn(*responses):
    """Returns a script that gives these responses, and then the last one again and again."""
    left = list(responses)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def test_openai_a_model_that_is_shut_down_is_refused_and_one_that_soon_will_be_is_remarked(endpoint, caller, model):
    def check(days_left):
        day = datetime.now(UTC).date() + timedelta(days=days_left)
        endpoint.models = Response({"data": [{"id": "m", "shutdown_date": day.isoformat()}]})
        notes = Notes()
        caller.check_ready(reader_backend(model), [Request("q")], notes)
        return notes.warnings

    assert check(400) == []
    assert "will be shut down" in check(20)[0]
    with pytest.raises(InputError, match="was shut down"):
        check(-1)


@pytest.mark.parametrize("listed", ["models/m", "m:latest", "m-20260101"])
def test_a_model_is_found_under_the_name_that_its_server_lists(endpoint, caller, model, listed):
    endpoint.models = Response({"data": [{"id": listed}]})
    assert caller.check_ready(reader_backend(model), [Request("q")], Notes())
    with pytest.raises(InputError, match="check = false"):
        caller.check_ready(reader_backend(replace(model, model="other")), [Request("q")], Notes())


def test_openai_a_temperature_is_sent_where_reasoning_is_off(endpoint, caller, model):
    ask(caller, replace(model, reasoning=True, reasoning_effort="none"), "q")
    assert endpoint.bodies[0]["temperature"] == 0


def test_openrouter_is_kept_to_its_first_provider_and_a_mix_gets_a_caution(endpoint, caller, model):
    endpoint.script = in_turn(*(Response(completion("a").body | {"provider": name}) for name in ("One", "One", "Two")))
    routed = replace(model, server="openrouter")
    assert [reply.provider for reply in ask(caller, routed, "a", "b")] == ["One", "One"]
    assert endpoint.bodies[1]["provider"] == {"order": ["One"], "allow_fallbacks": False}
    assert caller.cautions() == []
    ask(caller, routed, "c")
    assert [caution.code for caution in caller.cautions()] == ["providers"]


def test_openrouter_an_error_under_200_is_retried_shown_and_not_charged(endpoint, caller, model):
    hidden = Response({"error": {"code": 502, "message": "upstream fell over"}}, headers={"retry-after-ms": "1"})
    endpoint.script = in_turn(hidden, completion("fine"), hidden)
    first, second = ask(caller, model, "a", "b")
    assert (first.text, second.status, caller.spending.spent) == ("fine", "failed", pytest.approx(15))
    assert "upstream fell over" in second.text


@pytest.mark.parametrize(
    ("reason", "status"),
    [
        ("content_filter: RECITATION", "refused"),
        ("insufficient_system_resource", "failed"),
        ("model_length", "cut_off"),
        ("never seen", "failed"),
        ("eos", "ok"),
    ],
)
def test_only_a_known_good_ending_is_an_answer(endpoint, caller, model, reason, status):
    endpoint.script = lambda body: completion("Answer: Par", reason)
    assert ask(caller, model, "q")[0].status == status


def test_mistral_the_text_parts_of_a_reply_are_joined(endpoint, caller, model):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Par"}, {"type": "text", "text": "is"}]
    endpoint.script = lambda body: completion(parts)
    assert ask(caller, model, "q")[0].text == "Paris"


def test_gemini_a_rate_limit_with_its_delay_in_the_body_is_waited_out(endpoint, caller, model):
    def limit(delay):
        return Response([{"error": {"code": 429, "details": [{"retryDelay": delay}]}}], 429)

    endpoint.script = in_turn(*[limit("0.1s")] * 4, completion("fine"))
    assert [reply.status for reply in ask(caller, replace(model, retries=0), "a", "b")] == ["ok", "ok"]
    endpoint.script = lambda body: limit("3600s")
    with pytest.raises(InputError, match="patience"):
        ask(caller, replace(model, retries=0), "c")


def test_gemini_embeddings_without_an_index_go_by_position(endpoint, caller, model):
    rows = [{"embedding": [1, 0]}, {"index": 1, "embedding": [0, 1]}]
    endpoint.script = lambda body: Response({"data": rows})
    assert caller.embed(embedding_backend(model), ["a", "b"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens",
        "'max_tokens' or 'max_completion_tokens' is too large: 99999. This model's maximum context length is 4096 "
        "tokens and your request has 9 input tokens",
    ],
)
def test_anthropic_and_vllm_too_large_a_reply_stops_the_run_in_the_servers_words(endpoint, caller, model, said):
    endpoint.script = lambda body: error(400, said)
    with pytest.raises(InputError, match=r"99999.*Lower max_tokens"):
        ask(caller, replace(model, max_tokens=99999), "a", "b", "c")
    assert len(endpoint.bodies) < 3


def test_ollama_gets_what_it_reads_and_a_prompt_that_it_cut_gets_a_caution(endpoint, caller, model):
    usage = {"prompt_tokens": 4096, "completion_tokens": 5}
    endpoint.script = lambda body: Response(completion("a").body | {"usage": usage})
    ollama = replace(model, server="ollama", reasoning=True)
    ask(caller, ollama, "word " * 3000)
    assert (endpoint.bodies[0]["max_tokens"], endpoint.bodies[0]["temperature"], caller.cautions()) == (128, 0, [])
    ask(caller, ollama, "word " * 12000)
    assert [caution.code for caution in caller.cautions()] == ["truncated"]


def test_qwen_a_reply_is_read_after_its_empty_block_of_thinking(endpoint, caller, model):
    endpoint.script = lambda body: completion('<think>\n\n</think>\n\n{"summary": "sport"}')
    assert parse_summary(ask(caller, model, "q")[0]) == "sport"


def test_a_reply_with_no_finish_reason_is_asked_again(endpoint, caller, model):
    endpoint.script = in_turn(completion("Answer: Par", None), completion("Answer: Paris"))
    assert ask(caller, model, "q")[0].text == "Answer: Paris"


def test_retry_after_is_waited_out_beyond_the_clients_retries(endpoint, caller, model):
    endpoint.script = in_turn(*[error(429, "slow down")] * 7, completion("fine"))
    assert ask(caller, model, "a")[0].status == "ok"
    endpoint.script = lambda body: Response({}, 429, {"retry-after": "3600"})
    with pytest.raises(InputError, match="patience"):
        ask(caller, model, "b")


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (error(403, "Request blocked: prompt injection patterns detected"), "refused"),
        (error(429, "Request too large for m on tokens per min (TPM): Limit 300, Requested 628."), "too_long"),
        *((error(400, message), "too_long") for message in TOO_LONG_MESSAGES),
    ],
)
def test_an_error_about_one_prompt_lets_the_others_go_on(endpoint, caller, model, response, status):
    endpoint.script = lambda body: completion("fine") if body["messages"][0]["content"] == "b" else response
    assert [reply.status for reply in ask(caller, model, "word " * 400, "b")] == [status, "ok"]


def test_anthropic_low_credit_stops_the_run(endpoint, caller, model):
    endpoint.script = in_turn(completion("fine"), error(400, "Your credit balance is too low to access the API."))
    with pytest.raises(InputError, match="Add credit"):
        ask(caller, model, "a", "b", "c")
    assert len(endpoint.bodies) == 2


def test_openai_a_temperature_that_the_user_chose_is_never_dropped(endpoint, caller, model):
    endpoint.script = lambda body: error(400, "Unsupported value: 'temperature' does not support 0.5.")
    with pytest.raises(InputError, match="Correct that setting"):
        ask(caller, replace(model, temperature=0.5), "q")


@pytest.mark.parametrize(("effort", "is_asked"), [("none", True), ("low", False)])
def test_openai_confidence_is_asked_for_where_reasoning_is_off(endpoint, caller, model, effort, is_asked):
    backend = reader_backend(replace(model, reasoning=True, reasoning_effort=effort))
    caller.ask(backend, [Request("q", wants_confidence=True)])
    assert ("logprobs" in endpoint.bodies[0]) == is_asked


@pytest.mark.parametrize(
    ("text", "message", "confidence"),
    [
        ("Paris", {"reasoning": "Paris?"}, -48),
        ("<think>Paris?</think>Paris", {}, -48),
        ("Rome", {"reasoning": "?"}, None),
    ],
)
def test_ollama_thinking_is_left_out_of_the_confidence(endpoint, caller, model, text, message, confidence):
    response = completion(text, **message)
    tokens = ["<think>", "Paris", "?", "</think>", "Par", "is"]
    content = [{"token": token, "logprob": -(2**at)} for at, token in enumerate(tokens)]
    response.body["choices"][0]["logprobs"] = {"content": content}
    endpoint.script = lambda body: response
    assert ask(caller, model, "q")[0].confidence == confidence


@pytest.mark.parametrize(
    ("asked", "listed", "is_found"),
    [("x:70b", "x:8b", False), ("x", "x:8b", False), ("x-20250101", "x-20260101", False), ("a/x:nitro", "a/x", True)],
)
def test_another_size_or_date_is_another_model(asked, listed, is_found):
    assert is_listed_as(asked, listed) == is_answered_as(asked, listed) == is_found


@pytest.mark.parametrize("extra", [{"a": [{"api_key": "hunter2"}]}, {"headers": {"x": "Bearer hunter2hunter2"}}])
def test_a_key_is_refused_at_any_depth_of_extra(model, extra):
    with pytest.raises(InputError, match="may hold no key") as refusal:
        replace(model, extra=extra)
    assert "hunter2" not in str(refusal.value)
