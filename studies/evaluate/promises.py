"""Each part of a router's promise, beside what it does on new rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...analyses.checks.new_rows import TwoSamples
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.values import PlanValue
from ...analyses.effects.comparisons import over_never
from ...core.amounts import change_between, dollars_between, percent_between, score_between
from ...core.cautions import Caution
from ...core.plans import Outcomes
from ...core.records import Estimate, Source
from ...core.summary import Summary
from ...core.wording import joined
from ...serving.profile import TrainingProfile
from ...serving.router import Promise
from ..audit.terms import Terms
from ..choose.result import GoalAsked
from ..choose.verdict import goal_in_words
from .result import Check

#: A budget is broken only if the share of calls passes it by this part of it, and by more than chance.
_BUDGET_SLACK = 0.1
#: A saving may fall short of the lower end of its promised interval by this share of the reference's cost.
_SAVING_SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Performance:
    """A router's `plan` on the `priced` systems, its `value`, and its `gain` over the best fixed mix of equal spend."""

    priced: PricedSystems
    plan: Outcomes
    value: PlanValue
    gain: Estimate
    alpha: float

    def of_choice(self, promise: Promise, goal: Goal, *, is_learned: bool) -> list[Check]:
        """Return the checks of a plan from `choose`: its goal, and its saving."""
        value = self.value
        if goal.name == "worth":
            return (
                [Check("beat a fixed mix", change_between(self.gain), _status(self.gain), self.gain)]
                if is_learned
                else []
            )

        in_words = goal_in_words(GoalAsked(goal.name, goal.target, promise.reference, goal.lower_is_better))
        state = _status(goal.margin(self.priced, self.plan, self.alpha))
        if goal.name == "spend":
            return [Check(in_words, dollars_between(value.cost), state, value.cost, goal.target)]
        if goal.name == "keep" and value.kept is not None:
            checks = [Check(in_words, percent_between(value.kept), state, value.kept, goal.target, is_share=True)]
        else:
            least = goal.target if goal.name == "quality" else math.nan  # no share of a score below zero can be drawn
            checks = [Check(in_words, score_between(value.score), state, value.score, least)]

        least_saving = promise.saving[1] - _SAVING_SLACK
        if value.saving is not None and least_saving > 0:
            low, high = (end - least_saving for end in value.saving.ci)
            about = f"save about {promise.saving[0]:.0%} of {promise.reference}'s cost"
            state = _status(replace(value.saving, ci=(low, high)))
            checks.append(Check(about, percent_between(value.saving), state, value.saving, least_saving, is_share=True))
        return checks

    def of_audit(self, profile: TrainingProfile, calls: Summary, *, is_priced: bool) -> list[Check]:
        """Return the checks of a router from `audit`, whose chances of the costly call have the summary `calls`."""
        table = self.priced.table
        terms = Terms.of(table)
        vs_never = over_never(
            table if is_priced else replace(table, costs=None), self.plan, self.alpha, most_chance=calls.size
        )
        rivals = {"the same split at random": self.gain, f"{terms.base} alone": vs_never}
        checks = [
            Check(f"beat {rival}", terms.gain(gain), _status(gain), gain, is_share=terms.in_points)
            for rival, gain in rivals.items()
        ]
        budget, share = profile.budget, calls.mean
        if budget < 1:
            state = "kept"
            if share > (1 + _BUDGET_SLACK) * budget:
                state = "broken" if TwoSamples(profile, table.n).differ(budget, share) else "open"
            promise = f"call {terms.costly} on about {budget:.0%} of requests at most"
            counted = Estimate(share, (share, share), se=0.0, p_value=0.0)
            checks.append(Check(promise, f"{share:.1%}", state, counted, budget, is_share=True))
        return checks


def _status(margin: Estimate) -> str:
    """Return "kept" if the margin is shown to be at least zero, "broken" if it is shown not to be, or "open"."""
    if margin.ci[0] >= 0:
        return "kept"
    return "broken" if margin.negative else "open"


def promise_verdict(checks: Sequence[Check], sample: str) -> tuple[str, str, list[str]]:
    """Return the action, the summary and the details. `sample` says what was judged, such as "500 examples"."""

    def those(status: str) -> list[str]:
        return [check.promise for check in checks if check.status == status]

    details = [f"Its promise to {check.promise} is {check.status} (found: {check.found})." for check in checks]
    if broken := those("broken"):
        return "broken", f"Fit the router again: on these {sample} it fails to {joined(broken, 'or')}.", details
    if unsettled := those("open"):
        summary = (
            f"Score more rows before you rely on the router: these {sample} show no broken promise, but leave open "
            f"whether it can {joined(unsettled)}."
        )
        return "open", summary, details
    if not checks:
        return "kept", f"Compare these {sample} with what you expected: this plan made no promise to check.", details
    return "kept", f"Keep using the router: on these {sample} it is shown to {joined(those('kept'))}.", details


def on_fitted_rows(about: Mapping[str, Any], sources: Sequence[Source]) -> list[Caution]:
    """Return a caution if these are the files that the router was fitted on, as far as its `about` still says."""
    try:
        fitted_on = {source["sha256"] for source in about["provenance"]["inputs"]}
    except (KeyError, TypeError):
        return []
    if not {source.sha256 for source in sources} <= fitted_on:
        return []
    return [
        Caution("leak", "These are the rows that the router was fitted on, so they flatter it. Judge it on new ones.")
    ]
