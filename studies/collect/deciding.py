"""From the scores so far to a verdict: that of `choose` where there are prices, and otherwise that of `audit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from ...adapters.scores.layout import Needs
from ...core.cautions import in_doubt, messages
from ...core.errors import InputError, listing
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable
from ...core.statuses import CUT_OFF, FAILED, SKIPPED, UNANSWERED
from ...core.verdict import Verdict
from ..audit.entry import run_audit
from ..audit.result import AuditResult
from ..audit.settings import AuditSettings
from ..choose.entry import priced_table, run_choose
from ..choose.result import ChoiceResult
from ..choose.settings import ChooseSettings, GoalSettings
from .scoring import ByAgreement, Scoring
from .settings import SIGNALS, CollectSettings
from .systems import System

SETTLED = ("always", "never", "route", "gate")
#: The number of questions, all won by the same margin, that settles a verdict at any usual error rate.
_UNANIMOUS = 20
_NO_SIGNAL = "No cascade was tried, since these models' replies show nothing that it may read."
_ONLY_SCORES = "Only the scores were compared. To weigh them against the cost, pass prices."


def with_lowest_score(scores: pd.DataFrame, statuses: Sequence[str]) -> pd.DataFrame:
    """Return the table with the lowest score, which is zero unless some are negative, in rows of these statuses."""
    lowest = min(0.0, scores["score"].min())
    return scores.assign(score=scores["score"].mask(scores["status"].isin(statuses), lowest))


class Decision(NamedTuple):
    """A verdict, with the analysis that gave it if there was one."""

    verdict: Verdict
    audit: AuditResult | None = None
    choice: ChoiceResult | None = None

    @staticmethod
    def none(reason: str) -> "Decision":
        return Decision(Verdict("none", f"No verdict. {reason}", ()))


@dataclass(frozen=True)
class Decider:
    """Decides among the `systems`. `text` is the column that a router reads.

    `up_to` is the most questions that will be asked, if an audit may look before that.
    """

    systems: Sequence[System]
    settings: CollectSettings
    scoring: Scoring
    text: str
    up_to: int | None

    @property
    def is_priced(self) -> bool:
        return all(system.is_priced for system in self.systems)

    def decide(self, scores: pd.DataFrame, *, is_last: bool) -> Decision:
        """Return the decision. Scores that allow none get a verdict that says why, since they have been paid for.

        `is_last` says that no more questions will be asked.
        """
        if len(self.systems) == 1:
            return Decision.none("There is one system, and so nothing to compare. Add another --model.")
        try:
            return self._choose(scores) if self.is_priced else self._audit(scores, is_last=is_last)
        except InputError as error:
            return Decision.none(str(error))

    def so_far(self, scores: pd.DataFrame) -> ScoreTable | None:
        """Return what the goal and its limits are judged on, for some systems, or None if that is no table yet."""
        asked = replace(self._asked(scores), text=(), features=())
        needs = Needs(command="snrfloor choose", costs="required", some_systems=True)
        try:
            return priced_table(self._columns(scores, asked), asked, needs)
        except InputError:
            return None

    def _asked(self, scores: pd.DataFrame) -> ChooseSettings:
        """Return the options with which `choose` reads the scores. It works out agreement by a metric for itself."""
        settings, short = self.settings, self.scoring.short_answer
        compares = isinstance(self.scoring.scorer, ByAgreement)
        columns = dict(zip(SIGNALS, ("confidence", short, "tokens_out"), strict=True))
        wanted = [*(settings.signals or SIGNALS), *(["answer"] if compares else [])]
        read: dict[str, Any] = {
            name: column if name in wanted and scores[column].notna().any() else "" for name, column in columns.items()
        }
        return ChooseSettings(
            **vars(settings.part(GoalSettings)),
            **read,
            score=short if compares else "score",
            metric=self.scoring.metric if compares else None,
            text=[self.text],
            features=settings.features,
            group=settings.group,
            agree_with=settings.agree_with,
            also=settings.also,
            latency="seconds" if scores["seconds"].notna().any() else "",
        )

    def _columns(self, scores: pd.DataFrame, asked: ChooseSettings) -> pd.DataFrame:
        named = [asked.score, asked.group, asked.segments, *asked.all_features]
        names = ["id", "system", "cost", "status", *named, *(each.column for each in asked.reply_columns)]
        return scores[list(dict.fromkeys(filter(None, names)))]

    def _choose(self, scores: pd.DataFrame) -> Decision:
        made = scores[scores["status"] != SKIPPED]
        has_cost = made["cost"].notna().groupby(made["system"], sort=False).any()
        if not has_cost.all():
            return Decision.none(f"No call of {listing(has_cost.index[~has_cost])} has a known cost.")
        asked = self._asked(scores)
        result = run_choose(self._columns(scores, asked), asked)
        # These signals come from the replies themselves, so however much they tell, it is no leak.
        fine = [each for each in result.cautions if each.code == "leak" and set(each.columns) & set(SIGNALS)]
        cautions = tuple(each for each in result.cautions if each not in fine)
        result = replace(
            result, cautions=cautions, warnings=tuple(each for each in result.warnings if each not in messages(fine))
        )
        found = replace(result.verdict, in_doubt=in_doubt(cautions)) if fine else result.verdict
        details = tuple(_NO_SIGNAL if found.topics.get(each) == "no cascade" else each for each in found.details)
        verdict = replace(found, details=details)
        return Decision(verdict, choice=replace(result, verdict=verdict))

    def _audit(self, scores: pd.DataFrame, *, is_last: bool) -> Decision:
        """Audit the last system against the first. Under --up-to the prompt is no feature, unless it is named one."""
        settings = self.settings
        base = self.systems[0].name
        costly = self.systems[-1].name
        described = [name for name in (self.text, *settings.features, settings.group) if name]
        table = scores[list(dict.fromkeys(["id", "system", "score", "status", *described]))]
        effects = self._differences(with_lowest_score(table, UNANSWERED))
        at_worst = self._differences(with_lowest_score(table, (*UNANSWERED, CUT_OFF, FAILED)))
        if len(effects) >= _UNANIMOUS and at_worst.nunique() == 1:
            return self._unanimous(float(effects.iloc[0]), len(effects))

        reads_text = self.up_to is None or self.text in settings.features
        asked = AuditSettings(
            id="id",
            system="system",
            score="score",
            base=base,
            costly=costly,
            text=[self.text] if reads_text else [],
            features=[name for name in settings.features if name != self.text],
            group=settings.group,
            up_to=self._up_to(len(effects), is_last=is_last),
            alpha=settings.alpha,
            seed=settings.seed,
        )
        result = run_audit(table, asked)
        found = result.verdict

        def reworded(sentences: Sequence[str]) -> tuple[str, ...]:
            """An audit advises its option --cost, which `collect` lacks."""
            return (*(each for each in sentences if found.topics.get(each) != "cost"), _ONLY_SCORES)

        verdict = replace(found, details=reworded(found.details), caveats=reworded(found.caveats))
        return Decision(verdict, audit=replace(result, verdict=verdict))

    def _differences(self, table: pd.DataFrame) -> "pd.Series[float]":
        """Return the last system's scores less the first's, on the questions where both have one."""
        by_system = table.pivot(index="id", columns="system", values="score")
        return (by_system[self.systems[-1].name] - by_system[self.systems[0].name]).dropna()

    def _up_to(self, scored: int, *, is_last: bool) -> int | None:
        """Return the audit's final size. At the last look it is what was scored, so that it asks for no more."""
        return max(scored, LEAST_ROWS) if is_last and self.up_to is not None else self.up_to

    def _unanimous(self, effect: float, questions: int) -> Decision:
        base = self.systems[0].name
        costly = self.systems[-1].name
        if effect == 0:
            return Decision.none(f"{base} and {costly} score the same on each of {questions:,} questions.")
        winner, loser = (costly, base) if effect > 0 else (base, costly)
        summary = (
            f"Use {winner}: it scores {abs(effect):g} more than {loser} on each of {questions:,} scored questions."
        )
        return Decision(Verdict("always" if effect > 0 else "never", summary, ()))
