"""Putting questions to every system, into the long table that `audit` and `choose` read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ...adapters.answers.questions import QuestionFile, filled
from ...adapters.answers.scorers import Asked, ByJudge, Scorer, check_all_ready, score_replies
from ...adapters.models.caller import Caller, cache_key, reader_backend
from ...adapters.models.model import OK, Backend, Request, without_thinking
from ...core.errors import InputError
from ...core.notes import Notes
from .systems import System

COLUMNS = (
    *("id", "system", "score", "cost", "status"),
    *("tokens_in", "tokens_out", "seconds", "confidence", "judge_cost", "provider", "answer"),
)


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Asks the `systems` any of the `questions`. `carried` are the file's columns that go into the table too."""

    questions: QuestionFile
    systems: Sequence[System]
    scorer: Scorer
    carried: Sequence[str]
    caller: Caller

    @cached_property
    def _backends(self) -> list[Backend]:
        return [reader_backend(system.model) for system in self.systems]

    def _requests(self, system: System, places: Sequence[int]) -> list[Request]:
        def request(question: Asked) -> Request:
            return Request(
                question.text if system.template is None else filled(system.template, question),
                question=question.text,
                context=question.row.get("context", ""),
                system="" if system.system_prompt is None else filled(system.system_prompt, question),
                wants_confidence=True,
            )

        return [request(self.questions.asked[at]) for at in places]

    def check_ready(self, places: Sequence[int], notes: Notes) -> None:
        """Refuse, before anything is paid, two systems that are the same and any that cannot be called."""
        requests = {}
        name_by_key: dict[str, str] = {}
        for system, backend in zip(self.systems, self._backends, strict=True):
            requests[backend] = self._requests(system, places)
            twin = name_by_key.setdefault(cache_key(backend, requests[backend][0]), system.name)
            if twin != system.name:
                raise InputError(
                    f"{twin} and {system.name} are one model with the same prompts and settings. Keep one."
                )
            if len(places) > 1 and len({(each.system, each.text) for each in requests[backend]}) == 1:
                raise InputError(f"{system.name} would get one prompt for every row. Put {{question}} in its template.")
        check_all_ready(self.caller, requests, self.scorer, notes)

    def ask(self, places: Sequence[int]) -> pd.DataFrame:
        """Return a row for each of the questions at these places and each system, a question's rows together."""
        asked = [self.questions.asked[at] for at in places]
        by_system = []
        for system, backend in zip(self.systems, self._backends, strict=True):
            replies = self.caller.ask(backend, self._requests(system, places))
            if self.caller.dry_run and isinstance(self.scorer, ByJudge):  # it will read answers that are still to come
                to_come = [question for question, reply in zip(asked, replies, strict=True) if reply.status != OK]
                self.scorer.score(to_come, [system.name.ljust(system.model.max_tokens, ".")] * len(to_come))
            rows = [
                {
                    "id": self.questions.ids[at],
                    "system": system.name,
                    "cost": system.cost(reply),
                    **scored._asdict(),
                    **{name: getattr(reply, name) for name in ("tokens_in", "tokens_out", "seconds", "confidence")},
                    "provider": reply.provider,
                    "answer": without_thinking(reply.text),
                    **{name: self.questions.asked[at].row[name] for name in self.carried},
                }
                for at, reply, scored in zip(places, replies, score_replies(self.scorer, asked, replies), strict=True)
            ]
            by_system.append(pd.DataFrame(rows, columns=[*COLUMNS, *self.carried]))
        table = pd.concat(by_system).sort_index(kind="stable").reset_index(drop=True)
        return table.astype(dict.fromkeys(("cost", "confidence", "judge_cost"), "float64"))
