"""Asking every reader every condition, into long tables that `snrfloor stability` reads."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....adapters.answers.published import METRICS
from ....adapters.answers.scorers import Asked, Scorer, score_replies
from ....adapters.models.caller import Caller
from ....adapters.models.model import Backend, Reply, Request
from ....adapters.own.parts import OwnPart
from ....adapters.own.results import OwnCalls
from ....adapters.rag.answers import Parsed
from ....adapters.rag.own import answer_of, as_reply, reader_case
from ....adapters.rag.prompts import grade, request
from ....adapters.rag.questions import TYPED_DESIGN, RagQuestion
from ....analyses.readers.transfer import preference_sets
from ....core.notes import Notes
from ....core.readers import BASELINES
from ....core.statuses import FAILED, OK
from .config import Collect

#: The condition with no document.
CLOSED_BOOK = BASELINES["single"]
#: The condition with every document.
FULL_CONTEXT = BASELINES["loo"]


class Job(NamedTuple):
    """A question with the passages at `shown`, which every reader is asked.

    Attributes:
        columns: what names it in its table.
        repeat: tells apart calls that are otherwise the same, so that each is made afresh.
    """

    question: RagQuestion
    shown: tuple[int, ...]
    columns: dict[str, str | int]
    repeat: int = 0

    @property
    def asked(self) -> Asked:
        """The question as a user's scorer sees it."""
        question = self.question
        row = {"id": question.id, "question": question.text, "references": list(question.gold)}
        return Asked(question.text, question.gold, row)

    def request(self, arm: str, layout: str) -> Request:
        return request(self.question, self.shown, layout=layout, choice=arm == "choice", repeat=self.repeat)


#: Returns one reader's reply to each job. The jobs come by the name of their arm, and so do the replies.
Reader = Callable[[Mapping[str, Sequence[Job]]], dict[str, list[Reply]]]


def model_reader(backend: Backend, caller: Caller, layout: str) -> Reader:
    """Return a reader that calls the model."""
    return lambda jobs: {
        arm: caller.ask(backend, [job.request(arm, layout) for job in own]) for arm, own in jobs.items()
    }


def own_reader(part: OwnPart, calls: OwnCalls, notes: Notes) -> Reader:
    """Return a reader that asks the user's part about all arms at once, so that a table's gaps are listed together."""

    def replies(jobs: Mapping[str, Sequence[Job]]) -> dict[str, list[Reply]]:
        cases = [
            reader_case(job.question, job.shown, choice=arm == "choice", repeat=job.repeat)
            for arm, own in jobs.items()
            for job in own
        ]
        answers = iter(calls.results(part, cases, answer_of, notes))
        return {arm: [as_reply(next(answers)) for _ in own] for arm, own in jobs.items()}

    return replies


class _Condition(NamedTuple):
    """The passages that are `shown`, and the kind of the one that is added or left out."""

    name: str
    shown: tuple[int, ...]
    evidence_type: str = ""


def _document_names(config: Collect) -> list[str]:
    if not config.is_typed:
        return [f"d{number}" for number in range(1, config.documents + 1)]
    if config.smoke_test:  # its documents are not of the kinds that the design's names promise
        return [f"d{number}" for number in range(1, len(TYPED_DESIGN) + 1)]
    return list(TYPED_DESIGN)


def _conditions(question: RagQuestion, config: Collect) -> list[_Condition]:
    """Return the baselines, and then a condition for each document."""
    everything = tuple(range(config.documents))
    conditions = [_Condition(CLOSED_BOOK, shown=())]
    if config.leave_one_out:
        conditions.append(_Condition(FULL_CONTEXT, shown=everything))
    for at, name in enumerate(_document_names(config)):
        shown = everything[:at] + everything[at + 1 :] if config.leave_one_out else (at,)
        conditions.append(_Condition(name, shown, question.passages[at].kind))
    return conditions


def _stratum(question: RagQuestion, arm: str) -> str:
    """Return the question's stratum. A forced choice's is its right letter, as in the paper."""
    if arm != "choice":
        return question.stratum
    return "gold A" if question.options[0] == question.right_option else "gold B"


def condition_jobs(questions: Sequence[RagQuestion], arm: str, config: Collect) -> list[Job]:
    """Return a job for each question that the arm can ask, each repeat and each condition."""
    jobs = []
    for question in questions:
        if arm == "choice" and not question.options:
            continue
        stratum = _stratum(question, arm)
        for repeat in range(config.repeats):
            for condition in _conditions(question, config):
                columns: dict[str, str | int] = {
                    "query": question.id,
                    "condition": condition.name,
                    "repeat": repeat + 1,
                    "evidence_type": condition.evidence_type,
                }
                if stratum:
                    columns["stratum"] = stratum
                jobs.append(Job(question, condition.shown, columns, repeat))
    return jobs


def transfer_jobs(
    questions: Sequence[RagQuestion], scores: pd.DataFrame, config: Collect, *, dry_run: bool
) -> list[Job]:
    """Return a job for the set of documents that each reader, as a source, prefers for each question.

    A source that lacks any of a query's utilities chooses none there. In a dry run, a source whose answers are still
    to come is taken to choose a set that no other does.
    """
    size = math.ceil(config.documents / 2) if config.transfer_size is None else config.transfer_size
    names = _document_names(config)
    failed = scores[scores["status"] == FAILED]
    still_to_come = set(zip(failed["reader"], failed["query"], strict=True)) if dry_run else set()
    first_run = scores[scores["repeat"] == 1].set_index(["reader", "query", "condition"])["score"].unstack()
    jobs = []
    for question in questions:
        for number, source in enumerate(config.reader_names, 1):
            if (source, question.id) in still_to_come:
                # No real call has a negative repeat, so this one is counted as new and as unlike any other.
                jobs.append(Job(question, tuple(range(size)), columns={}, repeat=-number))
                continue
            by_condition: Any = first_run.loc[(source, question.id)]
            utility = (by_condition[FULL_CONTEXT] - by_condition[names]).to_numpy(dtype=np.float64).round(9)
            if np.isnan(utility).any():
                continue
            shown = tuple(np.flatnonzero(preference_sets(utility[None, None], size)).tolist())
            documents = "|".join(names[place] for place in shown)
            jobs.append(Job(question, shown, {"source": source, "query": question.id, "documents": documents}))
    return jobs


def _graded(job: Job, reply: Reply, arm: str, metric: str) -> dict[str, float | str]:
    """Return the columns that a reply adds to its job's row. Only a whole answer is scored: any other is missing."""
    parsed = Parsed("", fallback=False)
    scores = dict.fromkeys(METRICS, np.nan)
    if reply.status == OK:
        parsed, scores = grade(job.question, reply.text, choice=arm == "choice")
    columns: dict[str, float | str] = {"score": scores.get(metric, scores["match"])}
    if arm == "open":  # in the other arms every metric gives the same score
        columns |= scores
    return columns | {"status": reply.status, "fallback": int(parsed.fallback), "answer": parsed.answer}


def ask(
    readers: Mapping[str, Reader], jobs: Mapping[str, Sequence[Job]], metric: str, scorer: Scorer | None
) -> dict[str, pd.DataFrame]:
    """Ask every reader every job, and return each arm's table, with a row for each pair.

    A user's `scorer` scores the open answers.
    """
    rows: dict[str, list[dict[str, Any]]] = {arm: [] for arm in jobs}
    for name, reader in readers.items():
        for arm, replies in reader(jobs).items():
            graded = [_graded(job, reply, arm, metric) for job, reply in zip(jobs[arm], replies, strict=True)]
            if scorer is not None and arm == "open":
                scores = score_replies(scorer, [job.asked for job in jobs[arm]], replies)
                for own, scored in zip(graded, scores, strict=True):
                    own |= {"score": scored.score, "status": scored.status}
            rows[arm] += [{"reader": name, **job.columns, **own} for job, own in zip(jobs[arm], graded, strict=True)]
    return {arm: pd.DataFrame(own) for arm, own in rows.items()}
