"""From the scores so far to a verdict: that of `choose` where there are prices, and otherwise that of `audit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.amounts import dollars, requests
from ...core.errors import InputError, listing
from ...core.rewards import LEAST_ROWS
from ...core.statuses import CUT_OFF, FAILED, UNANSWERED
from ...core.verdict import Verdict
from ..audit.entry import run_audit
from ..audit.result import AuditResult
from ..audit.settings import AuditSettings
from ..choose.entry import run_choose
from ..choose.result import ChoiceResult
from .asking import System
from .settings import CollectSettings

SETTLED = ("always", "never", "route", "gate")
#: The number of questions, all won by the same margin, that settles a verdict at any usual error rate.
_UNANIMOUS = 20
_NO_CONFIDENCE = "No cascade was tried. That takes the probability of every answer, which these models did not give."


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
    """Decides among the `systems`. `up_to` is the most questions that will be asked, if it may look before that."""

    systems: Sequence[System]
    settings: CollectSettings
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
        described = [name for name in (self.settings.text, *self.settings.features, self.settings.group) if name]
        table = scores[list(dict.fromkeys(["id", "system", "score", "cost", "status", "confidence", *described]))]
        try:
            if self.is_priced and self.up_to is None:
                return self._choose(table)
            return self._audit(table.drop(columns="confidence"), is_last=is_last)
        except InputError as error:
            return Decision.none(str(error))

    def _choose(self, table: pd.DataFrame) -> Decision:
        settings = self.settings
        has_cost = table["cost"].notna().groupby(table["system"], sort=False).any()
        if not has_cost.all():
            return Decision.none(f"No call of {listing(has_cost.index[~has_cost])} has a known cost.")
        asked = replace(
            settings.goal,
            text=[str(settings.text)],
            features=settings.features,
            group=settings.group,
            confidence="confidence" if table["confidence"].notna().any() else None,
        )
        result = run_choose(table, asked)
        found = result.verdict
        details = tuple(_NO_CONFIDENCE if found.topics.get(each) == "no cascade" else each for each in found.details)
        verdict = replace(found, details=details)
        return Decision(verdict, choice=replace(result, verdict=verdict))

    def _audit(self, table: pd.DataFrame, *, is_last: bool) -> Decision:
        """Audit the last system against the first. Under --up-to the prompt is no feature, unless it is named one."""
        settings = self.settings
        base = self.systems[0].name
        costly = self.systems[-1].name
        effects = self._differences(with_lowest_score(table, UNANSWERED), "score")
        at_worst = self._differences(with_lowest_score(table, (*UNANSWERED, CUT_OFF, FAILED)), "score")
        extra_cost = float(self._differences(table, "cost").mean())
        if settings.worth and np.isnan(extra_cost):
            return Decision.none(f"What {costly} costs beyond {base} is unknown, so --worth cannot be applied.")
        cost_in_score = max(extra_cost, 0) / settings.worth if settings.worth else None
        if len(effects) >= _UNANIMOUS and at_worst.nunique() == 1:
            return self._unanimous(float(effects.iloc[0]), len(effects), cost_in_score or 0.0)

        reads_text = self.up_to is None or settings.text in settings.features
        asked = AuditSettings(
            id="id",
            system="system",
            score="score",
            base=base,
            costly=costly,
            text=[str(settings.text)] if reads_text else [],
            features=[name for name in settings.features if name != settings.text],
            group=settings.group,
            cost=cost_in_score,
            up_to=self._up_to(len(effects), is_last=is_last),
            alpha=settings.alpha,
            seed=settings.seed,
        )
        result = run_audit(table.drop(columns="cost"), asked)
        about_cost = []
        if self.is_priced and not np.isnan(extra_cost):
            more = extra_cost * settings.volume
            side = "more" if more >= 0 else "less"
            about_cost.append(f"{costly} costs {dollars(abs(more))} {side} than {base} {requests(settings.volume)}.")
        if settings.worth is None:
            needed = "--worth" if self.is_priced else "prices and --worth"
            about_cost.append(f"Only the scores were compared. To weigh them against the cost, pass {needed}.")

        found = result.verdict

        def reworded(sentences: Sequence[str]) -> tuple[str, ...]:
            """An audit advises its option --cost, which `collect` works out from prices and --worth."""
            return (*(each for each in sentences if found.topics.get(each) != "cost"), *about_cost)

        verdict = replace(found, details=reworded(found.details), caveats=reworded(found.caveats))
        return Decision(verdict, audit=replace(result, verdict=verdict))

    def _differences(self, table: pd.DataFrame, column: str) -> "pd.Series[float]":
        """Return the last system's values less the first's, on the questions where both have one."""
        by_system = table.pivot(index="id", columns="system", values=column)
        return (by_system[self.systems[-1].name] - by_system[self.systems[0].name]).dropna()

    def _up_to(self, scored: int, *, is_last: bool) -> int | None:
        """Return the audit's final size. At the last look it is what was scored, so that it asks for no more."""
        return max(scored, LEAST_ROWS) if is_last and self.up_to is not None else self.up_to

    def _unanimous(self, effect: float, questions: int, cost: float) -> Decision:
        base = self.systems[0].name
        costly = self.systems[-1].name
        if effect == 0:
            return Decision.none(f"{base} and {costly} score the same on each of {questions:,} questions.")
        if 0 < effect <= cost:
            summary = f"Use {base}: {costly} scores {effect:g} more on every question, which is not worth its cost."
            return Decision(Verdict("never", summary, ()))
        winner, loser = (costly, base) if effect > 0 else (base, costly)
        summary = (
            f"Use {winner}: it scores {abs(effect):g} more than {loser} on each of {questions:,} scored questions."
        )
        return Decision(Verdict("always" if effect > 0 else "never", summary, ()))
