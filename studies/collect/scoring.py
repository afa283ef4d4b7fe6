"""How `collect` scores replies: against right answers, by a function or a judge, or by agreement with one system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...adapters.answers.metrics import METRICS, agreement, final_number, option_letter, suitable_metric
from ...adapters.answers.questions import QuestionFile
from ...adapters.answers.scorers import Asked, ByMetric, Scored, Scorer, own_scorer
from ...adapters.models.caller import Caller
from ...adapters.models.model import Model
from ...core.answers import SHORT_ANSWERS
from ...core.errors import InputError, listing
from ...core.notes import Notes
from .settings import CollectSettings

_AGREES = (
    "Give 1 if the answer would serve the user as well as the reference does, and agrees with it. Otherwise give 0."
)
_SHORT_ANSWER_OF = {"choice": "chosen_option", "number": "last_number"}


def short_answer_column(metric: str | None) -> str:
    """Return which of `SHORT_ANSWERS` suits the metric."""
    return _SHORT_ANSWER_OF.get(metric or "", "final_answer")


@dataclass(frozen=True)
class ByAgreement:
    """How far a reply's short answer agrees with that of the one reference, as `choose --agree-with` has it."""

    metric: str | None

    def score(self, asked: Sequence[Asked], answers: Sequence[str]) -> list[Scored]:
        short = SHORT_ANSWERS[short_answer_column(self.metric)]
        return [
            Scored(agreement(short(answer) or "", short(question.references[0]) or "", self.metric))
            for question, answer in zip(asked, answers, strict=True)
        ]


@dataclass(frozen=True)
class Scoring:
    """The `scorer`, the `others` by the names of their columns, and any system that replies are to `agree_with`."""

    scorer: Scorer
    others: Mapping[str, Scorer]
    agree_with: str | None

    @property
    def metric(self) -> str | None:
        return self.scorer.metric if isinstance(self.scorer, ByMetric | ByAgreement) else None

    @property
    def short_answer(self) -> str:
        """The column of short answers."""
        return short_answer_column(self.metric)


def scoring_of(
    questions: QuestionFile, judge: Model | None, settings: CollectSettings, caller: Caller, notes: Notes
) -> Scoring:
    """Return the scoring that the options ask for, or refuse it before anything is paid."""
    others: dict[str, Scorer] = {}
    for name in settings.also or ():
        if name in METRICS and (settings.reference or settings.agree_with):
            others[name] = ByAgreement(name) if settings.agree_with else ByMetric(name)
        elif ":" in name and (own := own_scorer(name, None, None, caller, notes)):
            others[name] = own
        else:
            raise InputError(
                f"In --also, {name!r} is no way to score. Name your function of (answer, row) as module:name, or with "
                f"--reference, one of {listing(METRICS)}."
            )
    return Scoring(_scorer(questions, judge, settings, caller, notes), others, settings.agree_with)


def _scorer(
    questions: QuestionFile, judge: Model | None, settings: CollectSettings, caller: Caller, notes: Notes
) -> Scorer:
    rubric = settings.rubric or (_AGREES if settings.agree_with and judge else None)
    if own := own_scorer(settings.scorer, judge, rubric, caller, notes):
        return own
    if settings.agree_with:
        return ByAgreement(settings.metric)
    if settings.reference is None:
        raise InputError(
            "Say how to score the answers: against --reference COL, by a --scorer or a --judge, or with no right "
            "answers, by --agree-with NAME."
        )
    rights = [right for question in questions.asked for right in question.references]
    fitting = {"choice": option_letter, "number": final_number}.get(settings.metric or "")
    if fitting is not None and (unfit := [right for right in rights if fitting(right) is None]):
        raise InputError(f"--metric {settings.metric} cannot read the right answer {unfit[0][:40]!r}. Choose another.")
    if settings.metric is not None:
        return ByMetric(settings.metric)
    metric = suitable_metric(rights)
    notes.remark(f"Answers are scored with --metric {metric}. Check a few in scores.csv, or pass another.")
    return ByMetric(metric)
