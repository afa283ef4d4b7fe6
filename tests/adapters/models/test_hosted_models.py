import threading
import time
from dataclasses import replace

import pytest

from snrfloor import InputError
from snrfloor.adapters.models.caller import Caller, embedding_backend, reader_backend
from snrfloor.adapters.models.model import Model, Request
from snrfloor.core.store import open_store
from tests.endpoint import Response, completion, error, prompt, serving

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "cache.sqlite") as opened:
        yield opened


@pytest.fixture
def model(endpoint):
    return Model(model="m", base_url=endpoint.url)


def ask(store, model, *texts, cap=None, repeat=0):
    return Caller(store, cap=cap).ask(reader_backend(model), [Request(text, repeat=repeat) for text in texts])


def test_a_reply_is_paid_for_once_and_anything_that_could_change_it_is_asked_afresh(endpoint, store, model):
    ask(store, model, "q", "q")
    ask(store, replace(model, name="other", concurrency=1, timeout=5, price_in=3, base_url=model.base_url + "/"), "q")
    assert len(endpoint.bodies) == 1
    changes = [{"model": "n"}, {"temperature": 0.5}, {"max_tokens": 9}, {"stop": ("\n",)}, {"reasoning": True}]
    changes += [{"reasoning_effort": "low"}, {"extra": {"top_p": 0.5}}, {"base_url": model.base_url + "/beta"}]
    for change in changes:
        ask(store, replace(model, **change), "q")
    ask(store, model, "q", repeat=1)
    ask(store, model, "r")
    assert len(endpoint.bodies) == 3 + len(changes)


def test_a_reasoning_model_gets_neither_max_tokens_nor_a_temperature(endpoint, store, model):
    ask(store, model, "q")
    ask(store, replace(model, reasoning=True, max_tokens=2048, extra={"top_k": 3}), "q")
    plain, reasoning = ({k: v for k, v in body.items() if k not in ("model", "messages")} for body in endpoint.bodies)
    assert (plain, reasoning) == ({"max_tokens": 128, "temperature": 0}, {"max_completion_tokens": 2048, "top_k": 3})


@pytest.mark.parametrize(
    ("response", "status", "attempts"),
    [
        (completion("Answer: Par", ""), "failed", 3),
        (error(500, "oops"), "failed", 3),
        (Response(b"<html>gateway</html>"), "failed", 1),
        (Response(b'{"choices": [{"mess'), "failed", 1),
        (Response({"choices": []}), "failed", 1),
        (Response([1]), "failed", 1),
        (completion(None), "failed", 1),
        (completion("Answer: Par", "length"), "cut_off", 1),
        (completion(None, "length"), "cut_off", 1),
        (completion(" "), "refused", 1),
        (error(403, "Your input was flagged"), "refused", 1),
        (completion(None, refusal="No."), "refused", 1),
        (completion("", "content_filter"), "refused", 1),
        (error(400, "too big", "context_length_exceeded"), "too_long", 1),
    ],
)
def test_each_fault_has_its_status_and_only_failures_are_asked_again(
    endpoint, store, model, response, status, attempts
):
    endpoint.script = lambda body: response
    assert (ask(store, model, "q")[0].status, len(endpoint.bodies)) == (status, attempts)
    endpoint.script = lambda body: completion("fine")
    assert ask(store, model, "q")[0].status == ("ok" if status in ("failed", "too_long") else status)


def test_a_rate_limit_that_lifts_is_ridden_out(endpoint, store, model):
    endpoint.script = lambda body: error(429, "slow down") if len(endpoint.bodies) < 3 else completion("fine")
    assert ask(store, replace(model, price_in=1e6, price_out=0), "q")[0].text == "fine"
    assert store.total("") == 10


def test_a_timeout_fails_and_counts_against_the_cap(endpoint, store, model):
    release = threading.Event()
    endpoint.script = lambda body: (release.wait(30), completion("late"))[1]
    (reply,) = ask(store, replace(model, timeout=0.2, retries=0, price_in=0, price_out=1e6), "q")
    release.set()
    assert (reply.status, reply.text, store.total("")) == ("failed", "no answer in 0.2 s", 128)


def test_an_exhausted_quota_stops_the_run_and_keeps_what_was_paid_for(endpoint, store, model):
    texts = [f"q{number}" for number in range(40)]
    endpoint.script = lambda body: (
        completion("a") if prompt(body) in texts[:5] else error(429, "", "insufficient_quota")
    )
    with pytest.raises(InputError, match="quota is used up"):
        ask(store, model, *texts)
    assert len(endpoint.bodies) <= 5 + 3 * 2 * model.concurrency
    endpoint.script, endpoint.bodies = lambda body: completion("b"), []
    assert [reply.text for reply in ask(store, model, *texts)] == ["a"] * 5 + ["b"] * 35
    assert len(endpoint.bodies) == 35


def test_an_endpoint_that_is_down_is_given_up_on(endpoint, store, model):
    endpoint.script = lambda body: error(503, "down")
    with pytest.raises(InputError, match=r"10 calls in a row.*HTTP 503"):
        ask(store, replace(model, retries=0), *map(str, range(100)))
    assert len(endpoint.bodies) < 20


def test_prompts_that_always_fail_stop_neither_the_run_nor_the_other_prompts(endpoint, store, model):
    endpoint.script = lambda body: error(500, "oops") if int(prompt(body)) < 15 else completion("a")
    for _ in range(2):
        replies = ask(store, replace(model, retries=0), *map(str, range(30)))
        assert [reply.status for reply in replies] == ["failed"] * 15 + ["ok"] * 15


def test_a_reader_that_is_always_cut_off_is_stopped_early(endpoint, store, model):
    endpoint.script = lambda body: completion(None, "length")
    with pytest.raises(InputError, match="Raise its max_tokens"):
        ask(store, model, *map(str, range(100)))
    assert len(endpoint.bodies) < 20


def test_concurrency_is_used_and_bounded(endpoint, store, model):
    together, flying, seen = threading.Barrier(3), [], []

    def script(body):
        flying.append(body)
        together.wait(30)
        time.sleep(0.01)
        seen.append(len(flying))
        flying.remove(body)
        return completion("a")

    endpoint.script = script
    ask(store, replace(model, concurrency=3), *map(str, range(12)))
    assert max(seen) == 3


def test_the_cap_holds_across_reruns_and_lifts_when_raised(endpoint, store, model):
    priced, texts = replace(model, price_in=1e3, price_out=2e3, max_tokens=5, retries=0), list(map(str, range(60)))
    for _ in range(2):
        with pytest.raises(InputError, match="spending cap"):
            ask(store, priced, *texts, cap=1.0)
        assert 1.0 - 0.212 < store.total("") == pytest.approx(0.02 * len(endpoint.bodies))
        assert store.total("") <= 1.0
    ask(store, priced, *texts, cap=2.0)
    assert len(endpoint.bodies) == 60
    with pytest.raises(InputError, match="needs the price"):
        ask(store, model, "new", cap=1.0)


def test_a_key_goes_only_to_its_own_endpoint(endpoint, store, model, monkeypatch):
    for name in ("MY_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    keyed = replace(model, key_env="MY_KEY")
    with serving() as other:
        ask(store, keyed.at(endpoint.url + "/beta"), "q")
        ask(store, keyed.at(other.url), "q")
        endpoint.script = lambda body: Response({}, 307, {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(InputError, match="HTTP 307"):
            ask(store, keyed, "q")
    assert endpoint.headers[0]["authorization"] == f"Bearer {KEY}"
    assert len(other.headers) == 1
    assert KEY not in str(other.headers)


def test_a_key_reaches_no_message_or_file(endpoint, store, model, monkeypatch, tmp_path):
    keyed = replace(model, key_env="MY_KEY")
    with pytest.raises(InputError, match="Set the environment variable MY_KEY"):
        ask(store, keyed, "q")
    monkeypatch.setenv("MY_KEY", KEY)
    endpoint.script = lambda body: (
        completion(f"I saw {KEY}") if prompt(body) == "echo" else error(401, f"Bad key {KEY}")
    )
    ask(store, keyed, "echo")
    for attempt in (
        lambda: ask(store, keyed, "q"),
        lambda: replace(model, key_env=KEY),
        lambda: model.at(f"{endpoint.url}?key={KEY}"),
    ):
        with pytest.raises(InputError) as refusal:
            attempt()
        assert KEY not in str(refusal.value)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_embeddings_keep_to_the_limits_and_come_back_in_order(endpoint, store, model):
    def script(body):
        return Response({"data": [{"index": i, "embedding": [len(t), 1]} for i, t in enumerate(body["input"])][::-1]})

    endpoint.script, texts = script, ["", "x" * 9000, *(f"{number:05}" * 1000 for number in range(100))]
    for _ in range(2):
        vectors = Caller(store).embed(embedding_backend(replace(model, batch=5000)), texts)
    assert vectors[:, 0] / vectors[:, 1] == pytest.approx([1, 9000] + [5000] * 100)
    batches = [body["input"] for body in endpoint.bodies]
    assert sum(map(len, batches)) == 102
    assert [texts[1]] in batches
    assert all(all(batch) and sum(map(len, batch)) <= 300_000 for batch in batches)
