"""Putting questions to systems, and scoring the replies, into the long table that `audit` and `choose` read."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from ...adapters.answers.questions import QuestionFile, filled
from ...adapters.answers.scorers import Asked, ByJudge, Scored, check_all_ready, score_replies
from ...adapters.costs.usage import CHARGE, TOKENS
from ...adapters.models.caller import Caller, reader_backend
from ...adapters.models.keys import cache_key
from ...adapters.models.model import BYTES_PER_TOKEN, Backend, Reply, Request
from ...core.answers import SHORT_ANSWERS
from ...core.completions import without_thinking
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.statuses import FAILURES, OK, SKIPPED, UNSCORED
from .scoring import Scoring
from .systems import System, has_counts

COLUMNS = (
    *("id", "system", "score", "cost", "status"),
    *(*TOKENS, "seconds", "confidence", "judge_cost", CHARGE, "provider", "answered_by", "answer"),
)


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Asks the `systems`, by name, any of the `questions`, by place. The `carried` columns go into the table too."""

    questions: QuestionFile
    systems: Mapping[str, System]
    scoring: Scoring
    carried: Sequence[str]
    caller: Caller
    _rows: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def _backends(self) -> dict[str, Backend]:
        return {name: reader_backend(system.model) for name, system in self.systems.items()}

    def _request(self, name: str, at: int) -> Request:
        system, question, chats = self.systems[name], self.questions.asked[at], self.questions.chats
        return Request(
            question.text if system.template is None else filled(system.template, question),
            question=question.text,
            context=question.row.get("context", ""),
            system="" if system.system_prompt is None else filled(system.system_prompt, question),
            wants_confidence=True,
            chat="" if chats is None else json.dumps(chats[at].request),
        )

    def check_ready(self, places: Sequence[int], notes: Notes) -> None:
        """Refuse, before anything is paid, two systems that are the same and any that cannot be called."""
        to_make = {}
        name_by_key: dict[str, str] = {}
        for name, backend in self._backends.items():
            requests = [self._request(name, at) for at in places]
            twin = name_by_key.setdefault(cache_key(backend, requests[0]), name)
            if twin != name:
                raise InputError(f"{twin} and {name} are one model with the same prompts and settings. Keep one.")
            if len(places) > 1 and len({(each.system, each.text) for each in requests}) == 1:
                raise InputError(f"{name} would get one prompt for every row. Put {{question}} in its template.")
            logged = self.systems[name].logged
            to_make[backend] = [each for at, each in zip(places, requests, strict=True) if at not in logged]
        check_all_ready(self.caller, to_make, self.scoring.scorer, notes)

    def is_stored(self, name: str, at: int) -> bool:
        """Return whether an earlier run bought this reply."""
        return self.caller.is_stored(self._backends[name], self._request(name, at))

    def ask(self, places: Sequence[int], names: Sequence[str]) -> None:
        """Put these questions to these systems, one question after another, and score the replies that there are."""
        agree_with = self.scoring.agree_with
        names = sorted(names, key=lambda name: name != agree_with)
        cells = [(name, at) for at in places for name in names if (name, at) not in self._rows]
        to_make = [(name, at) for name, at in cells if at not in self.systems[name].logged]
        self.caller.ask_together([(self._backends[name], self._request(name, at)) for name, at in to_make])
        if agree_with is not None:  # the others wait until there is a reply to agree with
            cells = [(name, at) for name, at in cells if self._reply(agree_with, at) is not None]
        replies = {cell: reply for cell in cells if (reply := self._reply(*cell)) is not None}
        for (name, at), scored in zip(replies, self._scores(replies), strict=True):
            self._rows[name, at] = self._row(name, at, replies[name, at], scored)

    def _reply(self, name: str, at: int) -> Reply | None:
        logged = self.systems[name].logged.get(at)
        if logged is None:
            return self.caller.reply(self._backends[name], self._request(name, at))
        self.caller.adopt(self._backends[name], f"logged {at}", logged)
        return logged

    def _asked(self, at: int) -> Asked | None:
        """Return the question with its right answers, or None if the reply that stands for them is lacking."""
        question, agree_with = self.questions.asked[at], self.scoring.agree_with
        if agree_with is None:
            return question
        reply = self._reply(agree_with, at)
        if reply is None or reply.status in FAILURES:
            return None
        return question._replace(references=[without_thinking(reply.text)])

    def _scores(self, replies: Mapping[tuple[str, int], Reply]) -> list[Scored]:
        scorer = self.scoring.scorer
        scored = dict.fromkeys(replies, Scored(math.nan, UNSCORED))
        questions = {cell: asked for cell in replies if (asked := self._asked(cell[1])) is not None}
        if isinstance(scorer, ByJudge):
            own = [cell for cell in replies if cell[0] == self.scoring.agree_with]
            scored |= {cell: Scored(1.0) for cell in own if replies[cell].status == OK}
            questions = {cell: asked for cell, asked in questions.items() if cell[0] != self.scoring.agree_with}
            if self.caller.dry_run:  # it will read answers that are still to come
                to_come = [
                    cell for cell in replies if replies[cell].status != OK and cell[0] != self.scoring.agree_with
                ]
                to_judge = [self._with_longest_reference(self.questions.asked[at]) for _, at in to_come]
                scorer.score(to_judge, [self._longest_answer(name) for name, _ in to_come])
        found = score_replies(scorer, list(questions.values()), [replies[cell] for cell in questions])
        return list((scored | dict(zip(questions, found, strict=True))).values())

    def _longest_answer(self, name: str) -> str:
        return name.ljust(BYTES_PER_TOKEN * self.systems[name].model.max_tokens, ".")

    def _with_longest_reference(self, question: Asked) -> Asked:
        agree_with = self.scoring.agree_with
        return question if agree_with is None else question._replace(references=[self._longest_answer(agree_with)])

    def _row(self, name: str, at: int, reply: Reply, scored: Scored) -> dict[str, Any]:
        answer = without_thinking(reply.text).replace("\0", "")
        short = self.scoring.short_answer
        status = UNSCORED if reply.status == OK and scored.status != OK else reply.status
        others = {}
        if status == OK and (asked := self._asked(at)) is not None:
            others = {column: each.score([asked], [answer])[0].score for column, each in self.scoring.others.items()}
            status = UNSCORED if any(map(math.isnan, others.values())) else status
        return self._skipped(name, at) | {
            "cost": self.systems[name].cost(reply, self.caller.billing),
            **scored._asdict(),
            "status": status,
            **{kind: getattr(reply, kind) if has_counts(reply) else None for kind in TOKENS},
            "seconds": reply.seconds or None,
            "confidence": reply.confidence,
            CHARGE: reply.charge,
            "provider": reply.provider,
            "answered_by": reply.model,
            "answer": answer,
            short: SHORT_ANSWERS[short](answer) if reply.status == OK else None,
            **others,
        }

    def _skipped(self, name: str, at: int) -> dict[str, Any]:
        carried = {column: self.questions.asked[at].row[column] for column in self.carried}
        return {"id": self.questions.ids[at], "system": name, "status": SKIPPED, **carried}

    def table(self, places: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
        """Return a row for each of these systems, on each of these questions that one of them was asked."""
        answered = [at for at in places if any((name, at) in self._rows for name in names)]
        rows = [self._rows.get((name, at)) or self._skipped(name, at) for at in answered for name in names]
        columns = [*COLUMNS, self.scoring.short_answer, *self.scoring.others, *self.carried]
        amounts = ("score", "cost", "seconds", "confidence", "judge_cost", CHARGE, *self.scoring.others)
        return pd.DataFrame(rows, columns=columns).astype(
            dict.fromkeys(amounts, "float64") | dict.fromkeys(TOKENS, "Int64")
        )
