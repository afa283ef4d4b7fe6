"""The real figures of docs/methods/choose.md.

Run: SNRFLOOR_DATA=FOLDER python -m benchmarks.choice_real [SECTION...]
The section `peers` needs `pip install bargain==0.1.3 ucci-router==0.1.1`.
"""

import os
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import snrfloor
from benchmarks.common import run_sections, table

DATA = Path(os.environ["SNRFLOOR_DATA"])
SPLITS = 20
SEEDS = 8
AGREEMENT = 0.9


@dataclass(frozen=True)
class Runs:
    name: str
    rows: pd.DataFrame
    score: str
    options: dict

    @property
    def best(self):
        return self.rows.groupby("model")[self.score].mean().idxmax()

    def splits(self):
        """Yield the rows of 60% of the examples, and the rest."""
        for seed in range(SPLITS):
            ids = np.random.default_rng(seed).permutation(self.rows["id"].unique())
            is_fitted = self.rows["id"].isin(ids[: round(0.6 * len(ids))])
            yield self.rows[is_fitted], self.rows[~is_fitted]

    def choose(self, rows, **more):
        options = {"id": "id", "system": "model", "score": self.score, "keep": 0.95, "of": self.best}
        return snrfloor.choose(rows, **options | self.options | more)


def _cascades():
    for task, name in (("mmlu", "MMLU"), ("medmcqa", "MedMCQA")):
        parts = (pd.read_csv(DATA / "cascades" / f"{task}-{part}.csv.gz") for part in ("runs", "answers", "prompts"))
        rows = next(parts).merge(next(parts)).merge(next(parts)[["id", "prompt"]])
        yield Runs(name, rows, "correct", {"confidence": "raw_confidence", "answer": "answer"})


def _tables():
    """Yield each table with what the replies show, and then with the request as well."""
    zeroeval = pd.read_csv(DATA / "zeroeval" / "runs.csv.gz", keep_default_na=False)
    for runs in (*_cascades(), Runs("ZeroEval", zeroeval, "score", {"answer": "answer"})):
        yield runs
        yield replace(runs, name=f"{runs.name}, with prompts", options=runs.options | {"text": "prompt"})


def held_out():
    def row(runs):
        chosen = [(runs.choose(fitted), new) for fitted, new in runs.splits()]
        results = [snrfloor.evaluate(each.router, new) for each, new in chosen]
        kept = np.array([each.kept.estimate for each in results])
        kinds = Counter(each.choice.kind for each, _ in chosen)
        return (
            runs.name,
            f"{np.median([each.saving.estimate for each in results]):.1%}",
            f"{np.median(kept):.1%}",
            f"{np.sum(kept < 0.95)} of {SPLITS}",
            sum(each.checks[0].status == "broken" for each in results),
            ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()),
        )

    header = ["Data", "Median saving", "Median kept", "Splits under 95%", "Shown broken", "Plans"]
    table("Chosen on 60% with --keep 0.95, and judged on the rest", header, map(row, _tables()))


def steadiness():
    def row(runs):
        costs = np.array([runs.choose(runs.rows, seed=seed).choice.cost.estimate for seed in range(SEEDS)])
        others = [name for name in runs.rows["model"].unique() if name != runs.best]
        without = [runs.choose(runs.rows[runs.rows["model"] != name]).choice.cost.estimate for name in others]
        rises = costs[0] / np.array(without) - 1
        spread = np.abs(costs / np.median(costs) - 1).max()
        return runs.name, f"{spread:.1%}", f"{np.sum(rises > 0.1)} of {len(others)}", f"{rises.max():.1%}"

    header = [
        "Data",
        f"Furthest of {SEEDS} seeds from their median",
        "Systems that raise it by over 10%",
        "Largest rise",
    ]
    table(
        "The recommended cost, on all examples", header, (row(runs) for runs in _tables() if "text" not in runs.options)
    )


class _Replies:
    """Each system's answer, confidence and cost on some rows, and whether it agrees with the `reference`."""

    def __init__(self, rows, reference):
        self.answer, self.sure, self.cost = (
            rows.pivot(index="id", columns="model", values=name) for name in ("answer", "raw_confidence", "cost")
        )
        self.reference = reference
        self.agrees = self.answer.eq(self.answer[reference], axis="index")
        self.proxies = [name for name in self.answer if self.cost[name].mean() < self.cost[reference].mean()]

    def outcome(self, proxy, escalated):
        """Return the saving and the agreement of asking the proxy, and the reference where `escalated`."""
        escalated = escalated.loc[self.answer.index]
        cost = self.cost[proxy] + escalated * self.cost[self.reference]
        return 1 - cost.mean() / self.cost[self.reference].mean(), (self.agrees[proxy] | escalated).mean()


def _bargain(replies, proxy, seed):
    """Return where it asks the reference, whether to set its cutoff or because of it."""
    from BARGAIN import BARGAIN_A, Oracle, Proxy

    answers, sure, right = (
        each.to_dict() for each in (replies.answer[proxy], replies.sure[proxy], replies.answer[replies.reference])
    )

    class Cheap(Proxy):
        def proxy_func(self, id_):
            return answers[id_], sure[id_]

    class Dear(Oracle):
        def oracle_func(self, id_, answer):
            return answer == right[id_], right[id_]

    method = BARGAIN_A(Cheap(False, 1), Dear(False, 1), target=AGREEMENT, delta=0.05, verbose=False, seed=seed)
    _, asked = method.process(replies.answer.index.tolist(), return_oracle_usage=True)
    return pd.Series(asked, replies.answer.index, dtype=bool)


def _ucci(fitted, replies, proxy):
    """Calibrate on half of the `fitted` replies, and set the cutoff on the other half."""
    from ucci import UCCIRouter

    known = np.sort(fitted.sure[proxy].fillna(-np.inf))

    def doubt(own):
        return 1 - known.searchsorted(own.sure[proxy].fillna(-np.inf)) / len(known)

    agrees, own = fitted.agrees[proxy].to_numpy(dtype=float), doubt(fitted)
    router = UCCIRouter().calibrate(own[::2], 1 - agrees[::2])
    router.choose_threshold(own[1::2], agrees[1::2], np.ones(len(own[1::2])), tau=AGREEMENT)
    return pd.Series(router.route(doubt(replies)).escalate, replies.answer.index)


def peers():
    """Each peer takes one cheap model, and gets the one with which it saves most on the fitted rows.

    `bargain` labels a batch as it goes, so it is run on all rows, and charged only for the new ones.
    """

    def rows(runs):
        found = {"snrfloor": [], "bargain": [], "ucci-router": []}
        everything = _Replies(runs.rows, runs.best)
        for seed, (old_rows, new_rows) in enumerate(runs.splits()):
            chosen = runs.choose(old_rows, score=None, agree_with=runs.best, keep=AGREEMENT)
            ours = snrfloor.evaluate(chosen.router, new_rows)
            found["snrfloor"].append((ours.saving.estimate, ours.kept.estimate))
            old, new = _Replies(old_rows, runs.best), _Replies(new_rows, runs.best)
            by_bargain = {proxy: _bargain(everything, proxy, seed) for proxy in old.proxies}
            by_ucci = {proxy: _ucci(old, everything, proxy) for proxy in old.proxies}
            for name, asked in (("bargain", by_bargain), ("ucci-router", by_ucci)):
                _, proxy = max((old.outcome(each, own)[0], each) for each, own in asked.items())
                found[name].append(new.outcome(proxy, asked[proxy]))
        n = len(new.answer)
        for name, outcomes in found.items():
            savings, agreements = np.transpose(outcomes)
            broken = np.sum(stats.binom.cdf(np.round(agreements * n), n, AGREEMENT) < 0.025)
            under = f"{np.sum(agreements < AGREEMENT)} of {SPLITS}"
            yield runs.name, name, f"{np.median(savings):.1%}", f"{np.median(agreements):.1%}", under, broken

    header = ["Data", "Method", "Median saving", "Median agreement", "Splits under 90%", "Shown broken"]
    table("90% agreement, with no labels", header, (row for runs in _cascades() for row in rows(runs)))


def routellm():
    files = sorted((DATA / "routellm").glob("mmlu/**/*.csv"))
    prices = {"mistralai/Mixtral-8x7B-Instruct-v0.1": 1.0, "gpt-4-1106-preview": 10.0}

    result = snrfloor.choose(files, systems=list(prices), price=prices, text="prompt")
    (found,) = result.gap_recovered
    low, high = found.apgr.ci
    row = f"{found.apgr.estimate:.3f} [{low:.3f}, {high:.3f}]", f"{found.cpt_50:.0%}", f"{found.cpt_80:.0%}"
    table("Held-out ranking on RouteLLM's MMLU", ["APGR", "CPT(50%)", "CPT(80%)"], [row])


if __name__ == "__main__":
    run_sections([held_out, steadiness, peers, routellm], sys.argv[1:])
