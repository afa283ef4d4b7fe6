"""`snrfloor gateway`, and its plan in the real LiteLLM proxy. SNRFLOOR_LITELLM names the environment that has that."""

import os
import runpy
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest
import yaml

import snrfloor
from tests.processes import free_port, listens, wait_until
from tests.provider import Provider, ask, down, lines, plan

KEY = "sk-callers-test-key"


@pytest.fixture
def router(cli):
    plan().save("router.json")
    return "router.json"


def test_the_config_takes_keys_from_the_environment_and_the_command_binds_to_loopback(cli, router, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    run = cli("gateway", router, "--out", "my gate", "--key-env", "MY_KEY", "--model", "big=anthropic/a: b #c")
    config = yaml.safe_load(Path("my gate/config.yaml").read_text())
    models = {each["model_name"]: each["litellm_params"] for each in config["model_list"]}
    assert models["small"] == {"model": "openai/small", "api_key": "os.environ/MY_KEY"}
    assert models["big"] == {"model": "anthropic/a: b #c"}
    assert config["general_settings"] == {"master_key": "os.environ/LITELLM_MASTER_KEY"}
    assert "litellm --config 'my gate/config.yaml' --host 127.0.0.1 --port 4000" in run.out
    assert not any(b"sk-secret" in path.read_bytes() for path in Path("my gate").iterdir())
    assert "--force" in cli("gateway", router, "--out", "my gate").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--key-env sk-abc123", "never a key"),
        ("--base-url https://me:secret@host/v1", "A key goes in the variable"),
        ("--model bigg=openai/x", "Did you mean 'big'"),
        ("--model big", "in a form such as"),
        ("--shadow 5", "a share such as"),
        ("--price tiny=0.1", "no system 'tiny'"),
    ],
)
def test_a_wrong_option_writes_nothing(cli, router, options, message):
    run = cli("gateway", router, "--out", "gate", *options.split())
    assert (run.code, message in run.err, Path("gate").exists()) == (2, True, False)


@pytest.fixture
def litellm():
    """Once the variable is set, an environment that is missing or that failed to install is a failure."""
    folder = os.environ.get("SNRFLOOR_LITELLM")
    if not folder:
        pytest.skip("run .ci/litellm-env FOLDER, and set SNRFLOOR_LITELLM to that folder, to run this test")
    assert Path(folder).is_dir(), f"SNRFLOOR_LITELLM names {folder}, which is not a folder"
    wait_until(lambda: not Path(folder, "installing").exists(), seconds=600)
    assert Path(folder, "bin/litellm").is_file(), f"LiteLLM is not installed in {folder}"
    return Path(folder, "bin")


@contextmanager
def started(command, programs, **variables):
    """Run the printed command with nothing of ours on the path."""
    words = shlex.split(command)
    environment = {"PATH": f"{programs}:/usr/bin:/bin", "HOME": os.getcwd(), **variables}
    environment |= dict(word.split("=") for word in words if word.startswith("LITELLM_"))
    with Path("proxy.txt").open("w") as output:
        process = subprocess.Popen(words[words.index("litellm") :], env=environment, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        print(Path("proxy.txt").read_text()[-4000:])


def test_an_unchanged_client_gets_a_cascades_answers_through_the_real_proxy(cli, router, endpoint, litellm):
    endpoint.script = provider = Provider()
    port = free_port()
    printed = cli("gateway", router, "--out", "gate", "--base-url", endpoint.url, "--port", port, "--shadow", 1).out
    command = next(line for line in printed.splitlines() if "--config" in line)

    with started(command, litellm, LITELLM_MASTER_KEY=KEY, OPENAI_API_KEY="sk-provider") as proxy:
        wait_until(lambda: listens(port), proxy)
        client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=KEY, max_retries=0)
        create = client.chat.completions.create
        replies = [create(model="plan", messages=ask(number), max_tokens=9) for number in (1, 4)]
        assert [each.choices[0].message.content for each in replies] == ["Answer: 2", "Answer: 8"]
        streams = [list(create(model="plan", messages=ask(number), stream=True)) for number in (1, 4)]
        texts = ["".join(chunk.choices[0].delta.content or "" for chunk in own if chunk.choices) for own in streams]
        assert texts == ["Answer: 2", "Answer: 8"]
        assert len(streams[1]) > len("Answer: 8") > len(streams[0])

        call = {"id": "c1", "type": "function", "function": {"name": "double", "arguments": "{}"}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        provider.fault = lambda body, number: {"finish_reason": "tool_calls", "message": message}
        tools = [{"type": "function", "function": {"name": "double", "parameters": {"type": "object"}}}]
        usage = {"include_usage": True}
        streams.append(list(create(model="plan", messages=ask(1), tools=tools, stream=True, stream_options=usage)))
        assert streams[-1][0].choices[0].delta.tool_calls[0].function.name == "double"
        assert (streams[-1][-1].usage.prompt_tokens, endpoint.bodies[-1]["tools"]) == (21, tools)

        provider.fault = down("small")
        fallen_back = create(model="plan", messages=ask(1), extra_body={"features": {"id": "mine", "segment": "fr"}})
        assert fallen_back.choices[0].message.content == "Answer: 2"
        wait_until(lambda: len(lines("gate/calls.jsonl")) == 12, proxy, seconds=20)
        with pytest.raises(openai.APIStatusError):
            client.with_options(api_key="sk-wrong").chat.completions.create(model="plan", messages=ask(1))

    log = lines("gate/calls.jsonl")
    ended = [line for line in log if "answered_by" in line]
    assert [line["answered_by"] for line in ended] == ["small", "big", "small", "big", "small", "big"]
    assert [line["id"] for line in ended] == [each.id for each in (*replies, *(own[0] for own in streams), fallen_back)]
    assert (ended[-1]["fallback"], ended[-1]["example"], ended[-1]["features"]) == ("failed", "mine", {"segment": "fr"})
    assert len(endpoint.bodies) == len(log)
    assert endpoint.bodies[0]["max_tokens"] == 9
    assert {each["authorization"] for each in endpoint.headers} == {"Bearer sk-provider"}
    assert snrfloor.evaluate("gate/router.json", "gate/calls.jsonl").dollars_spent == pytest.approx(provider.bill)


def test_the_plan_cannot_be_loaded_without_a_key_for_callers(cli, router, monkeypatch):
    monkeypatch.setenv("LITELLM_MASTER_KEY", " ")
    cli("gateway", router, "--out", "gate")
    with pytest.raises(RuntimeError, match="Set LITELLM_MASTER_KEY"):
        runpy.run_path("gate/snrfloor_plan.py")
