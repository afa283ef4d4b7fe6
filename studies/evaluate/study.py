"""What judging any router on scored rows takes: looks up to a named size, and no pass on rows that cannot be judged."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.amounts import change_between
from ...core.cautions import Caution
from ...core.records import Estimate
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable
from ...core.verdict import Verdict
from ..pipeline import Study
from .promises import PlanOnRows
from .result import Evaluation, Rivalry
from .settings import EvaluateSettings
from .verdict import Sample, unless_trusted, without_verdict

#: The share of alpha at which rows past --up-to are tested.
_PAST_THE_LIMIT = 0.002


@dataclass(frozen=True, eq=False)
class RouterStudy(Study[Evaluation]):
    settings: EvaluateSettings

    def on_fitted_rows(self, table: ScoreTable) -> list[Caution]:
        """Return a caution if the router is known to have been fitted on these rows."""
        return []

    def sample(self, table: ScoreTable) -> Sample:
        up_to = self.settings.up_to
        return Sample(table.n, "examples", up_to and max(up_to, table.n))  # failed calls may add some

    def run(self, table: ScoreTable) -> Evaluation:
        """Return the result, which holds only if these rows can be judged."""
        up_to = self.settings.up_to
        if up_to is not None and table.n > up_to and table.streamed is None:
            return self._run_to_limit(table, up_to)
        Sample(table.n, "examples", up_to).check_within_limit()
        fitted = self.on_fitted_rows(table)
        table.notes.add(fitted)
        result = super().run(table)
        if result.holds and not table.lower_is_better and _is_all_zero(table):
            return without_verdict(result, "No verdict: every score is 0. Check the scoring, and which column is read.")
        cautions = result.cautions
        if table.at_worst is not None and self.analyse(table.at_worst).holds:  # the failed calls do not break it
            cautions = tuple(each for each in cautions if each.code != "scoring" or each in table.notes.cautions)
        return unless_trusted(result, fitted, cautions)

    def _run_to_limit(self, table: ScoreTable, up_to: int) -> Evaluation:
        """Judge the first rows, for which the error rates hold. Later ones can only break the promise, and clearly."""
        later = table.each_way(lambda own: own.take(np.arange(min(up_to, len(own)), len(own))))
        if len(later) >= LEAST_ROWS:
            settings = replace(self.settings, up_to=None, alpha=self.alpha * _PAST_THE_LIMIT)
            design = later.design and replace(later.design, alpha=later.design.alpha * _PAST_THE_LIMIT)
            later = replace(later, design=design, notes=table.notes.copy())
            later.notes.remark(f"These figures are of the {len(later):,} examples after the {up_to:,} of --up-to.")
            result = replace(self, alpha=settings.alpha, settings=settings).run(later)
            if result.verdict.action == "broken":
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
