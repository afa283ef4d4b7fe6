"""How long a full-size text router takes to load and decide, and what `wrap` adds. Run: python -m benchmarks.serving

Each figure is a median. CPU time is given beside the clock's, since it changes less on a busy machine.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import openai

from benchmarks.common import hardware, table
from snrfloor import Splines, load_router
from snrfloor.analyses.features.encoders import TEXT_DIMENSIONS, TEXT_VOCABULARY
from snrfloor.serving.columns import PromptColumn
from snrfloor.serving.models import ClusterModel, LinearModel, TreeModel
from snrfloor.serving.profile import TrainingProfile
from snrfloor.serving.prompts import Shape, terms
from snrfloor.serving.router import Router
from snrfloor.serving.rules import CutoffRule
from snrfloor.serving.text import hashed
from tests.provider import plan

PROCESSES = 9
REQUESTS = 2000
PROMPT = (
    "A shop sells notebooks at $3.50 each, and takes 15% off any order of more than twenty. Last week a school ordered "
    "48 notebooks, returned 6 that were damaged, and then asked whether the discount still applied to the rest. The "
    "owner says that refunds are paid at the discounted price, while the school's accountant expects the full one. "
    "Work out what the school owes under each reading, explain which is more usual in a sales contract, and draft a "
    "short, polite reply that the owner could send. Show your steps, and give the final amounts to the nearest cent."
)
#: As long as a Chinese prompt of 100 words, with no character twice.
UNSPACED_PROMPT = "".join(chr(ord("\u4e00") + at) for at in range(160))
LOAD = """
import sys, time
clock, cpu = time.perf_counter(), time.process_time()
import snrfloor
snrfloor.load_router(sys.argv[1])
print(time.perf_counter() - clock, time.process_time() - cpu)
"""


def routers():
    """Return routers of the largest size that an audit saves, by model. Every token of the prompt is a known term."""
    rng = np.random.default_rng(0)
    known = sorted({*terms(PROMPT), *terms(UNSPACED_PROMPT)})
    measures = len(Shape._fields)
    column = PromptColumn(
        name="prompt",
        terms=tuple(map(hashed, [*known, *(f"word{number}" for number in range(TEXT_VOCABULARY - len(known)))])),
        idf=rng.uniform(1, 9, TEXT_VOCABULARY),
        components=rng.normal(size=(TEXT_VOCABULARY, TEXT_DIMENSIONS)),
        centre=rng.normal(size=TEXT_DIMENSIONS),
        shape_low=np.zeros(measures),
        shape_high=np.full(measures, 10.0),
        shape_centre=np.ones(measures),
        shape_scale=np.ones(measures),
    )
    sample = rng.normal(size=(2000, column.width))
    models = {
        "ridge": LinearModel(rng.normal(size=column.width), 0.0),
        "splines": Splines().fit(sample, np.sin(sample @ rng.normal(size=column.width) / 8)),
        "tree": TreeModel(rng.integers(column.width, size=7), rng.normal(size=7), rng.normal(size=8)),
        "kmeans-64": ClusterModel(rng.normal(size=(64, column.width)), rng.normal(size=64)),
    }
    profile = TrainingProfile(1000, 1000, 1, 0.5, np.empty(0), np.empty(0), np.zeros(1))
    parts = {"systems": ("base", "costly"), "columns": (column,), "profile": profile}
    return {name: Router(rule=CutoffRule(model, 0.0, 0.0), **parts) for name, model in models.items()}


def load_in_a_new_process(path):
    printed = subprocess.run([sys.executable, "-c", LOAD, path], capture_output=True, text=True, check=True).stdout
    return [float(seconds) for seconds in printed.split()]


def decide_one(router, prompt=PROMPT):
    clock = time.perf_counter()
    cpu = time.process_time()
    router.decide({"prompt": prompt})
    return time.perf_counter() - clock, time.process_time() - cpu


def milliseconds(measure, repeats):
    """Return the median clock time and CPU time of `measure`, which returns both in seconds."""
    runs = [measure() for _ in range(repeats)]
    return [f"{1e3 * statistics.median(seconds):.3g}" for seconds in zip(*runs, strict=True)]


def rows(path):
    for name, made in routers().items():
        made.save(path)
        router = load_router(path)
        if name == "ridge":
            yield "Import and load", *milliseconds(partial(load_in_a_new_process, path), PROCESSES), 300
        yield f"One dict, {name}", *milliseconds(partial(decide_one, router), REQUESTS), 0.3
    unspaced = partial(decide_one, router, UNSPACED_PROMPT)
    yield f"One dict of {len(UNSPACED_PROMPT)} Chinese characters, {name}", *milliseconds(unspaced, REQUESTS), 0.3
    tied = replace(router, rule=replace(router.rule, threshold=router.score({"prompt": PROMPT}), tie_share=0.5))
    yield f"One dict that ties at the cutoff, {name}", *milliseconds(partial(decide_one, tied), REQUESTS), "none"


def added_by_wrap(router, log, **options):
    """Milliseconds beyond a plain client's call. Both get their replies from memory, in turn, so nothing waits."""
    token = {"token": "x", "logprob": -0.1, "bytes": None, "top_logprobs": []}
    usage = {"prompt_tokens": 130, "completion_tokens": 20}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Answer: 147"}}

    def reply(request):
        logprobs = {"content": [token] * 20} if b'"logprobs"' in request.content else None
        return httpx2.Response(200, json={"choices": [choice | {"logprobs": logprobs}], "usage": usage})

    memory = httpx2.Client(transport=httpx2.MockTransport(reply))
    plain = openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="none", http_client=memory)
    wrapped = router.wrap(plain, log=log, **options)

    def one(client, model):
        clock, cpu = time.perf_counter(), time.thread_time()
        client.chat.completions.create(model=model, messages=[{"role": "user", "content": PROMPT}])
        return time.perf_counter() - clock, time.thread_time() - cpu

    runs = np.array([[one(wrapped, "plan"), one(plain, "small")] for _ in range(REQUESTS)])
    wrapped.close()
    return [f"{1e3 * each:.2f}" for each in np.median(runs[:, 0], axis=0) - np.median(runs[:, 1], axis=0)]


def wrapped_rows(log):
    yield "A cascade that stops at its first reply", *added_by_wrap(plan(), log), 1
    yield "The same, with shadow=0.05", *added_by_wrap(plan(), log, shadow=0.05), 1
    for name in ("ridge", "splines"):
        yield f"The text router, {name}", *added_by_wrap(routers()[name], log), 1


if __name__ == "__main__":
    print(hardware())
    title = f"{TEXT_VOCABULARY:,} terms x {TEXT_DIMENSIONS}, and a prompt of {len(PROMPT.split())} words"
    with tempfile.TemporaryDirectory() as folder:
        table(title, ("Step", "Clock, ms", "CPU, ms", "Target, ms"), rows(Path(folder, "router.json")))
        header = ("Plan", "Clock, ms", "CPU, ms", "Target, ms")
        table("What wrap adds to a call, with its log", header, wrapped_rows(Path(folder, "calls.jsonl")))
