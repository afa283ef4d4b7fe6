"""Priced models behind a scripted endpoint, and plans that are fitted to them."""

import json
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from tests.endpoint import Response, error

#: Dollars a million tokens, in and out. Nothing should ever call junk, which is worse than small and dearer.
PRICES = {"small": (0.1, 0.4), "junk": (1.0, 4.0), "big": (5.0, 20.0)}


def ask(number):
    return [{"role": "user", "content": f"What is twice #{number}?"}]


def is_hard(number):
    return number % 4 == 0


def level(number):
    return "hard" if is_hard(number) else "easy"


def facts(system, number):
    """Whether the reply is right, its log probability, and its tokens in and out."""
    is_right = {"small": not is_hard(number), "junk": False, "big": True}[system]
    return is_right, -0.1 - number % 7 / 100 - 3.0 * (not is_right), 20 + number % 11, 5 + number % 5


def price(system, tokens_in, tokens_out):
    return (tokens_in * PRICES[system][0] + tokens_out * PRICES[system][1]) / 1e6


@cache
def plan(kind="cascade", **options):
    """A cascade asks small, and big if it is unsure. A router reads the feature `level`."""
    columns = ["id", "system", "level", "score", "confidence", "tokens_in", "tokens_out"]
    rows = pd.DataFrame(
        [(at, name, level(at), *facts(name, at)) for at in range(400) for name in PRICES], columns=columns
    )
    if kind == "audit":
        pair = rows[rows["system"] != "junk"]
        return snrfloor.audit(
            pair,
            base="small",
            costly="big",
            features="level",
            cost=0.1,
            budget=0.3,
            policies="ridge",
            n_resamples=99,
            controls=False,
        ).router
    reads = {"cascade": {"confidence": "confidence"}, "router": {"features": "level"}, "mix": {}}[kind]
    result = snrfloor.choose(rows, prices=PRICES, **{"keep": 0.99, **reads, **options})
    assert result.choice.kind == kind
    return result.router


@dataclass
class Provider:
    """A script for `Endpoint`, which keeps its `bill`. `fault(body, number)` may give a response or a changed reply."""

    fault: object = lambda body, number: None
    bill: float = 0.0
    lock: object = field(default_factory=threading.Lock)

    def __call__(self, body):
        system = body["model"]
        number = int(
            next(turn for turn in body["messages"][::-1] if turn["role"] == "user")["content"].split("#")[1][:-1]
        )
        fault = self.fault(body, number)
        if isinstance(fault, Response):
            return fault
        is_right, confidence, tokens_in, tokens_out = facts(system, number)
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": f"Answer: {2 * number + (not is_right)}"},
        }
        if body.get("logprobs"):
            choice["logprobs"] = {"content": [{"token": "x", "logprob": confidence, "bytes": None, "top_logprobs": []}]}
        choice |= fault or {}
        with self.lock:
            self.bill += price(system, tokens_in, tokens_out)
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
        head = {"id": f"{system}-{number}", "created": 1, "model": system}
        if not body.get("stream"):
            return Response(head | {"object": "chat.completion", "choices": [choice], "usage": usage})
        deltas = [{"role": "assistant"}, *({"content": letter} for letter in choice["message"]["content"])]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        if (body.get("stream_options") or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        return events([head | {"object": "chat.completion.chunk"} | each for each in chunks])


def events(chunks):
    text = "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"
    return Response(text.encode(), headers={"Content-Type": "text/event-stream"})


def down(*systems, share=1.0):
    """The fault of some systems that give a 503 on a fixed random share of the requests."""
    lots = np.random.default_rng(0).random(10_000)
    return lambda body, number: error(503, "down") if body["model"] in systems and lots[number] < share else None


def lines(path="calls.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
