"""What judging any router on scored rows takes: looks up to a named size, and no pass on rows that cannot be judged."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...adapters.scores.calls import DROPPED_EXAMPLES
from ...core.amounts import change_between
from ...core.cautions import Caution, in_doubt
from ...core.plans import Outcomes
from ...core.records import Estimate
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable
from ...core.verdict import Verdict
from ..pipeline import Study
from .promises import PlanOnRows
from .result import Evaluation, Rivalry
from .settings import EvaluateSettings
from .verdict import Sample, despite_failures, unless_trusted, without_verdict

#: The share of alpha at which rows past --up-to are tested.
_PAST_THE_LIMIT = 0.002
#: Dropped examples do not matter if the lowest score for them moves the plan's by less than this many standard errors.
_SLIGHT_SHIFT = 0.5


@dataclass(frozen=True, eq=False)
class RouterStudy(Study[Evaluation]):
    """`dropped` is the share of examples that --drop left out, and `failing` that on which the plan scores lowest."""

    settings: EvaluateSettings
    dropped: float | None = field(default=None, kw_only=True)
    failing: float = field(default=0.0, kw_only=True)

    @property
    def knows_old_scores(self) -> bool:
        """Whether the fitted scores are known, which tell if losses that are all 0 can be believed."""
        return False

    def with_failures(self, plan: Outcomes, table: ScoreTable) -> Outcomes:
        """Return the plan's outcomes, with the lowest score for the share that is `failing`."""
        if not self.failing:
            return plan
        return Outcomes(
            plan.score * (1 - self.failing) + self.failing * _lowest_score(table), plan.cost, plan=plan.plan
        )

    def on_fitted_rows(self, table: ScoreTable) -> list[Caution]:
        """Return a caution if the router is known to have been fitted on these rows."""
        return []

    def sample(self, table: ScoreTable) -> Sample:
        up_to = self.settings.up_to
        return Sample(table.n, "examples", up_to and max(up_to, table.n))  # failed calls may add some

    def run(self, table: ScoreTable) -> Evaluation:
        """Return the result, which holds only if these rows can be judged."""
        if self.dropped is None:
            return replace(self, dropped=_dropped_share(table)).run(table)
        up_to = self.settings.up_to
        if up_to is not None and table.n > up_to and table.streamed is None:
            return self._run_to_limit(table, up_to)
        Sample(table.n, "examples", up_to).check_within_limit()
        fitted = self.on_fitted_rows(table)
        table.notes.add(fitted)
        result = super().run(table)
        if result.holds and not (table.lower_is_better and self.knows_old_scores) and _is_all_zero(table):
            return without_verdict(result, "No verdict: every score is 0. Check the scoring, and which column is read.")
        cautions = result.cautions
        shift = self.dropped * (table.in_users_sign(result.score.estimate) - _lowest_score(table))
        failing = self.dropped if shift > _SLIGHT_SHIFT * result.score.se else 0.0
        if result.holds and (failing or table.at_worst is not None):
            at_worst = replace(self, failing=failing).analyse(table if table.at_worst is None else table.at_worst)
            result = despite_failures(result, at_worst)
            cautions = tuple(each for each in cautions if each.code != "scoring" or each in table.notes.cautions)
        return unless_trusted(result, fitted, cautions)

    def _run_to_limit(self, table: ScoreTable, up_to: int) -> Evaluation:
        """Judge the first rows, for which the error rates hold. Later ones can only fail the router, and clearly."""
        later = table.each_way(lambda own: own.take(np.arange(min(up_to, len(own)), len(own))))
        if len(later) >= LEAST_ROWS:
            settings = replace(self.settings, up_to=None, alpha=self.alpha * _PAST_THE_LIMIT)
            design = later.design and replace(later.design, alpha=later.design.alpha * _PAST_THE_LIMIT)
            later = replace(later, design=design, notes=table.notes.copy())
            later.notes.remark(f"These figures are of the {len(later):,} examples after the {up_to:,} of --up-to.")
            result = replace(self, alpha=settings.alpha, settings=settings).run(later)
            if result.verdict.action == "broken" or in_doubt(each for each in result.cautions if each.code == "scale"):
                return result
        table.notes.remark(
            f"Only the first {up_to:,} of {len(table):,} examples give these figures, since the error rates hold up to "
            "the size that was named in advance. Judge the later ones as a new sample."
        )
        return self.run(table.each_way(lambda own: own.take(np.arange(min(up_to, len(own))))))

    def conclusion(self, result: Evaluation) -> str:
        return f"the verdict {result.verdict.action}"

    def withheld(self, result: Evaluation, verdict: Verdict) -> Evaluation:
        return without_verdict(result, verdict.summary, verdict.details)


def _dropped_share(table: ScoreTable) -> float:
    """Return the share of examples that --drop left out. In a log, they may all have been the rarest system's."""
    dropped, log = table.notes.counted[DROPPED_EXAMPLES], table.observed
    kept = int(log.is_seen.sum(axis=0).min()) if log is not None and log.is_log else table.n
    return dropped / max(dropped + kept, 1)


def _lowest_score(table: ScoreTable) -> float:
    """Return the worst score that was seen, or the end of a scale from 0 to 1, where higher is better."""
    low, high = table.scale if table.scale == (0, 1) else table.seen_range
    return 0.0 - high if table.lower_is_better else low


def _is_all_zero(table: ScoreTable) -> bool:
    return all(table.summary(table.alone(at).score).size == 0 for at in range(len(table.systems)))


def standings(found: PlanOnRows, against: Rivalry | None) -> list[str]:
    """Return a sentence on how the plan compares at equal spend with a fixed mix, and with any rival."""
    gains = {"the best fixed mix": found.gain} if len(found.priced.systems) > 1 else {}
    gains |= {} if against is None else {against.name: against.gain}
    return [
        f"At equal spend it {_standing(gain)} {name}: {change_between(gain)} in score." for name, gain in gains.items()
    ]


def _standing(gain: Estimate) -> str:
    if gain.positive:
        return "beats"
    return "loses to" if gain.negative else "is not shown to differ from"
