"""Asking every reader every condition, into long tables that `snrfloor stability` reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...adapters.models.caller import Caller
from ...adapters.models.model import FAILED, OK, Backend, Request
from ...adapters.rag.prompts import grade, request
from ...adapters.rag.questions import TYPED_DESIGN, Question
from ...adapters.scoring import METRICS
from ...analyses.readers.transfer import preference_sets
from ...core.readers import BASELINES
from .config import Collect


class Job(NamedTuple):
    """One call, and the columns that name it in its table."""

    question: Question
    shown: tuple[int, ...]
    keys: dict[str, Any]

    def request(self, arm: str) -> Request:
        return request(self.question, self.shown, choice=arm == "choice", repeat=self.keys.get("repeat", 1) - 1)


def _documents(config: Collect) -> list[str]:
    if config.operator == "loo" or config.smoke_test:
        return [f"d{at + 1}" for at in range(config.documents if config.operator == "loo" else len(TYPED_DESIGN))]
    return list(TYPED_DESIGN)


def condition_jobs(questions: Sequence[Question], arm: str, config: Collect) -> list[Job]:
    """A forced choice's strata are the right letters, as in the paper."""
    everything, jobs = tuple(range(config.documents)), []
    for question in questions:
        if arm == "choice" and not question.options:
            continue
        stratum = question.stratum
        if arm == "choice":
            stratum = f"gold {'AB'[question.options.index(question.passages[0].answer)]}"
        conditions: list[tuple[str, tuple[int, ...], str]] = [(BASELINES["single"], (), "")]
        if config.operator == "loo":
            conditions.append((BASELINES["loo"], everything, ""))
        for at, name in enumerate(_documents(config)):
            shown = everything[:at] + everything[at + 1 :] if config.operator == "loo" else (at,)
            conditions.append((name, shown, question.passages[at].kind))
        for repeat in range(1, config.repeats + 1):
            for name, shown, kind in conditions:
                keys = {"query": question.id, "condition": name, "repeat": repeat, "evidence_type": kind}
                jobs.append(Job(question, shown, keys | ({"stratum": stratum} if stratum else {})))
    return jobs


def transfer_jobs(questions: Sequence[Question], scores: pd.DataFrame, config: Collect, *, dry_run: bool) -> list[Job]:
    """Each source's chosen set. A source that lacks any of a query's utilities chooses none there.

    In a dry run, a source whose answers are still to come is taken to choose a set that no other does.
    """
    size, to_come = config.transfer_size or -(-config.documents // 2), scores[scores["status"] == FAILED]
    undecided = set(zip(to_come["reader"], to_come["query"], strict=True)) if dry_run else set()
    first = scores[scores["repeat"] == 1].set_index(["reader", "query", "condition"])["score"].unstack()
    names, jobs = _documents(config), []
    for question in questions:
        for at, source in enumerate(config.readers):
            own: Any = first.loc[(source.name, question.id)]
            utility = (own[BASELINES["loo"]] - own[names]).to_numpy(dtype=np.float64).round(9)
            if (source.name, question.id) in undecided:
                jobs.append(Job(question, tuple(range(size)), {"repeat": -at}))
            elif not np.isnan(utility).any():
                shown = tuple(np.flatnonzero(preference_sets(utility[None, None], size)).tolist())
                keys = {
                    "source": source.name,
                    "query": question.id,
                    "documents": "|".join(names[place] for place in shown),
                }
                jobs.append(Job(question, shown, keys))
    return jobs


def ask(caller: Caller, readers: Sequence[Backend], jobs: Sequence[Job], arm: str, metric: str) -> pd.DataFrame:
    """A row for each reader and job. Only a whole answer is scored: any other is a missing cell."""
    choice, rows = arm == "choice", []
    requests = [job.request(arm) for job in jobs]
    for reader in readers:
        for job, reply in zip(jobs, caller.ask(reader, requests), strict=True):
            scores, answer, fallback = dict.fromkeys(METRICS, np.nan), "", False
            if reply.status == OK:
                (answer, fallback), scores = grade(job.question, reply.text, choice=choice)
            found = {"score": scores[metric], **(scores if arm == "open" else {}), "status": reply.status}
            rows.append({"reader": reader.model.name, **job.keys, **found, "fallback": int(fallback), "answer": answer})
    return pd.DataFrame(rows)
