"""The figures of docs/methods/collect.md.

Run: SNRFLOOR_DATA=FOLDER python -m benchmarks.collecting [SECTION...] [--workers N]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import in_parallel, run_sections, table
from property_tests.race_trials import questions_to_dismiss, raced, run_races
from snrfloor import SystemWorld
from tests.endpoint import completion, prompt, serving

KEEP = 0.95
ORDERS = 5
#: MMLU-Pro has no costs. These are dollars for a million tokens in and out, at four characters a token, and are about
#: what hosts listed for models of these sizes in late 2024.
PRICES = {
    "Meta-Llama-3-70B": (0.9, 0.9),
    "Meta-Llama-3_1-70B-Instruct": (0.9, 0.9),
    "Meta-Llama-3_1-8B-Instruct": (0.2, 0.2),
    "Mixtral-8x7B-Instruct-v0.1": (0.6, 0.6),
    "Phi-3-mini-4k-instruct": (0.13, 0.52),
    "Qwen1.5-72B-Chat": (0.9, 0.9),
    "Qwen1.5-7B-Chat": (0.2, 0.2),
    "gemini-1.5-flash-002": (0.075, 0.3),
    "gemini-1.5-pro-002": (1.25, 5.0),
    "jamba-1.5-large": (2.0, 8.0),
}
COLUMNS = ["id", "system", "score", "cost", "answer", "tokens_out", "prompt"]


def real_tables():
    """Yield each table's name and its rows."""
    data = Path(os.environ["SNRFLOOR_DATA"])
    rows = pd.read_csv(data / "mmlu-pro" / "scores.csv.gz", keep_default_na=False)
    rows = rows.merge(pd.read_csv(data / "mmlu-pro" / "questions.csv.gz")[["question_id", "question"]])
    rows = rows[rows.groupby("question_id")["model"].transform("size") == len(PRICES)]
    tokens = np.ceil(rows[["prompt_chars", "output_chars"]].to_numpy() / 4).clip(1)
    rows = rows.assign(cost=(tokens * np.array([PRICES[name] for name in rows["model"]])).sum(axis=1) / 1e6)
    names = {"question_id": "id", "model": "system", "correct": "score", "pred": "answer", "question": "prompt"}
    yield "MMLU-Pro", rows.assign(tokens_out=tokens[:, 1]).rename(columns=names)[COLUMNS]
    rows = pd.read_csv(data / "zeroeval" / "runs.csv.gz", keep_default_na=False)
    yield "ZeroEval", rows.rename(columns=names)[COLUMNS]
    runs, answers, prompts = (
        pd.read_csv(data / "cascades" / f"mmlu-{part}.csv.gz") for part in ("runs", "answers", "prompts")
    )
    rows = runs.merge(answers).merge(prompts[["id", "prompt"]]).fillna({"answer": ""})
    yield "MMLU", rows.rename(columns=names | {"raw_confidence": "confidence"})[[*COLUMNS, "confidence"]]


def _loaded(rows):
    confidence = "confidence" if "confidence" in rows else None
    return snrfloor.load_scores(rows, text="prompt", answer="answer", confidence=confidence)


def _saving(result, rows):
    """Return the share of the best system's cost that the plan saves."""
    means = rows.groupby("system")[["score", "cost"]].mean()
    return 1 - result.choice.cost.estimate / means.loc[means["score"].idxmax(), "cost"]


def _collected(rows):
    """Return the result of `collect --up-to` on a server that gives these rows' replies, and the server's bill."""
    rows = rows.assign(id=rows["id"].astype(str), answer="Answer: " + rows["answer"].astype(str).str.strip())
    calls = {(row.id, row.system): row for row in rows.itertuples()}
    scores = {(row.id, row.answer.strip()): row.score for row in calls.values()}

    def reply(body):
        call = calls[prompt(body), body["model"]]
        response = completion(call.answer)
        response.body["usage"] = {"prompt_tokens": 100, "completion_tokens": int(call.tokens_out), "cost": call.cost}
        if np.isfinite(getattr(call, "confidence", np.nan)):
            response.body["choices"][0]["logprobs"] = {"content": [{"logprob": call.confidence}]}
        return response

    questions = rows.drop_duplicates("id")[["id", "prompt"]]
    prices = rows.groupby("system")["cost"].mean().to_dict()
    with serving() as endpoint, tempfile.TemporaryDirectory() as out:
        endpoint.script = reply
        result = snrfloor.collect(
            questions,
            text="prompt",
            template="{id}",
            scorer=lambda answer, row: scores[row["id"], answer],
            model=list(prices),
            price=prices,
            base_url=endpoint.url,
            keep=KEEP,
            up_to=len(questions),
            out=Path(out),
        )
        return result, sum(calls[prompt(body), body["model"]].cost for body in endpoint.bodies)


def replayed():
    def row(name, rows):
        result, bill = _collected(rows)
        full = snrfloor.choose(_loaded(rows), keep=KEEP)
        savings = (f"{_saving(each, rows):.1%}" for each in (full, result.choice))
        return name, rows["system"].nunique(), f"{rows['id'].nunique():,}", f"{rows['cost'].sum() / bill:.1f}", *savings

    header = ["Data", "Systems", "Questions", "Times cheaper", "Saving, from every call", "Saving, with --up-to"]
    table("Through a server on loopback", header, (row(*each) for each in real_tables()))


def other_orders():
    def row(name, rows):
        loaded = _loaded(rows)
        races = [raced(loaded, seed, keep=KEEP) for seed in range(1, ORDERS + 1)]
        cheaper, savings = np.transpose([(1 / bill, _saving(result, rows)) for result, _, bill in races])
        return name, f"{cheaper.min():.1f} to {cheaper.max():.1f}", f"{savings.min():.1%} to {savings.max():.1%}"

    table(
        f"In {ORDERS} more orders, in memory",
        ["Data", "Times cheaper", "Saving"],
        (row(*each) for each in real_tables()),
    )


_FIXED = {"cost_spread": 0.5}
_LEARNED = {"features": 2, "confidence": 0.6, "heterogeneity": 0.8, "cost_spread": 0.5}
RACES = {
    "5 systems": (SystemWorld(**_FIXED), {"keep": KEEP}, 300),
    "5 systems, small volume": (SystemWorld(**_FIXED), {"keep": KEEP, "volume": 5000}, 300),
    "5 systems, --quality, small volume": (SystemWorld(**_FIXED), {"quality": 0.7, "volume": 5000}, 300),
    "20 systems": (SystemWorld(systems=20, **_FIXED), {"keep": KEEP}, 100),
    "5 systems, learned": (SystemWorld(**_LEARNED), {"keep": KEEP}, 100),
    "20 systems, learned": (SystemWorld(systems=20, **_LEARNED), {"keep": KEEP}, 60),
}


def promises():
    found = in_parallel(run_races, [(*each, 1) for each in RACES.values()])

    def row(name, races):
        rates = (races.promised, races.missed, races.stopped, races.doubted)
        return (name, RACES[name][2], *(f"{each.value:.1%}" for each in rates), f"{races.bill:.0%}")

    header = ["World", "Runs", "Promised", "Missed", "Stopped early", "In doubt", "Share of the full bill"]
    table("Simulated races, on up to 2,000 questions", header, map(row, RACES, found))


def newcomers():
    def row(shortfall):
        counts = questions_to_dismiss(shortfall, 100, seed=1)
        return f"{100 * shortfall:.0f}", f"{np.median(counts):.0f}", f"{np.mean(counts < 200):.0%}"

    header = ["Points worse", "Median questions", "Runs under 200"]
    table("A sixth model joins a simulated study of 1,000 questions", header, map(row, (0.1, 0.15, 0.2, 0.3)))


if __name__ == "__main__":
    run_sections([replayed, other_orders, promises, newcomers], sys.argv[1:])
