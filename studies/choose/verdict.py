"""A choice in words: what to do, what it keeps and saves, why nothing else is better, and what more data would add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.amounts import change_between, dollars, dollars_between, percent_between, requests, roughly, score_between
from ...core.designs import Design, JudgedDesign, Shortfall
from ...core.records import Estimate
from ...core.verdict import Verdict
from ...core.wording import joined, rounded
from .result import Choice, FrontierPoint, GoalAsked, Outlook

_NO_CASCADE = "No cascade was tried. That takes every system's confidence on every example (--confidence)."
#: Each kind of learned plan, and what is said where it could not be tried.
_LEARNED = {"router": "No router was tried. That takes --features or --text.", "cascade": _NO_CASCADE}
#: More data are worth mentioning if they would add this share of the reference's cost to the saving.
_LEAST_UNLOCKED = 0.02
#: A system that gets a smaller share of a router's requests is not named in its sentence.
_LEAST_NAMED = 0.005
_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class VerdictWriter:
    """Writes the verdict on a `choice`. Most fields are those of `ChoiceResult`.

    Attributes:
        rows_per_group: the mean size of a group, if examples are grouped.
        confidence: the chance that the promise holds.
        about_the_goal: what a reader could get wrong about the goal on these examples.
    """

    goal: GoalAsked
    volume: float
    choice: Choice
    unproven: Choice | None
    alternatives: Sequence[Choice]
    frontier: Sequence[FrontierPoint]
    more_data: Sequence[Outlook]
    rows_per_group: float | None
    confidence: float
    about_the_goal: str | None
    n: int
    design: Design | None

    def verdict(self) -> Verdict:
        """Return the action and its sentences."""
        if not self.choice.meets_goal:
            return self._unmet()
        outlook = self._worthwhile_outlook()
        kinds = sorted(_LEARNED, key=lambda kind: kind != self.choice.kind)
        promise = self._promise()
        with_more_data = self._about_more_data(outlook)
        also = self._also_to_know()
        details = (promise, self._figures(), *also, *map(self._about_learning, kinds), with_more_data)
        could_save_later = outlook is not None and list(self.choice.calls) == [self.goal.reference]
        return Verdict(
            self.choice.kind,
            f"{instruction(self.choice.kind, self.choice.calls)}: {self._outcome()}.",
            details,
            **({} if outlook is None else self._counts(outlook)),
            caveats=(*also, with_more_data) if could_save_later else (promise, *also),
            topics={_NO_CASCADE: "no cascade"},
        )

    @property
    def _measure(self) -> str:
        return "loss" if self.goal.lower_is_better else "score"

    def _outcome(self) -> str:
        choice = self.choice
        reference = self.goal.reference
        score = f"your mean {self._measure} is about {roughly(choice.score)}"
        is_reference = list(choice.calls) == [reference]
        if is_reference and self.goal.name in ("keep", "quality"):
            return f"it costs {self._bill(choice.cost)}, and no cheaper plan is shown to meet your goal"
        if is_reference or self.goal.name == "spend":
            return f"{score}, for {self._bill(choice.cost)}"
        if self.goal.name == "keep" and choice.kept is not None:
            whose = f"{reference}'s quality" if self.goal.lower_is_better else f"{reference}'s score"
            return f"you keep about {roughly(choice.kept, percent_between)} of {whose} and {self._saving()}"
        return f"{score}, and against {reference} you {self._saving()}"

    def _bill(self, cost: Estimate) -> str:
        return f"{roughly(cost.times(self.volume), dollars_between)} {requests(self.volume)}"

    def _saving(self) -> str:
        saved = self.choice.dollars_saved
        if saved.estimate < 0:
            return f"pay an extra {self._bill(saved.times(-1))}"
        return f"save {self._bill(saved)}"

    def _promise(self) -> str:
        shown = f"{goal_in_words(self.goal)}, with {100 * self.confidence:g}% confidence on requests like these"
        if self.goal.name == "worth":
            return f"It earns the most of the plans that are shown to {shown}."
        return f"It is shown to meet your goal, to {shown}."

    def _also_to_know(self) -> list[str]:
        sentences = [] if self.unproven is None else [self._about_unproven(self.unproven)]
        return sentences if self.about_the_goal is None else [*sentences, self.about_the_goal]

    def _about_unproven(self, plan: Choice) -> str:
        systems = joined(list(plan.calls))
        name = f"{systems} alone" if plan.kind == "single" else f"a {plan.kind} of {systems}"
        return (
            f"On these examples {name} looks better for your goal, with a mean {self._measure} of "
            f"{roughly(plan.score)} for {self._bill(plan.cost)}, but that is unproven."
        )

    def _shortfall(self, outlook: Outlook) -> Shortfall | None:
        return self.design.shortfall(self.n, outlook.more_rows) if isinstance(self.design, JudgedDesign) else None

    def _counts(self, outlook: Outlook) -> dict[str, Any]:
        """Return the verdict's fields that count what the outlook takes."""
        if short := self._shortfall(outlook):
            return {"more_rows": short.rows, "more_labels": short.labels}
        return {"more_rows": outlook.more_rows, "more_groups": self._more_groups(outlook)}

    def _more_groups(self, outlook: Outlook) -> int | None:
        return None if self.rows_per_group is None else rounded(outlook.more_rows / self.rows_per_group)

    def _more(self, outlook: Outlook) -> str:
        """Return what is to be collected. More examples from the same groups would add little."""
        if short := self._shortfall(outlook):
            return str(short)
        groups = self._more_groups(outlook)
        return f"{outlook.more_rows:,} more examples" if groups is None else f"{groups:,} more groups"

    def _figures(self) -> str:
        choice = self.choice
        bill = f"{dollars_between(choice.cost.times(self.volume))} {requests(self.volume)}"
        sentence = f"Its mean {self._measure} is {score_between(choice.score)}, and it costs {bill}."
        if choice.saving is None or choice.saving.estimate <= 0:
            return sentence
        return f"{sentence} That saves {percent_between(choice.saving)} of what {self.goal.reference} alone would cost."

    def _about_learning(self, kind: str) -> str:
        points = [point for point in self.frontier if point.kind == kind]
        own = next((each for each in self.alternatives if each.kind == kind), None)
        if not points:
            return _LEARNED[kind]
        if own is None or own.gain is None:
            return f"No {kind} is shown both to meet the goal and to beat a fixed mix of models at equal spend."
        gain = f"beats the best fixed mix of equal spend by {change_between(own.gain)} in score"
        if own is not self.choice:
            return f"A {kind} also {gain}, but it is not clearly better for this goal."
        fixed = [each for each in self.alternatives if each.kind not in _LEARNED]
        if not fixed or self.goal.name in ("spend", "worth"):
            return f"On held-out examples the {kind} {gain}."
        cheapest = min(each.cost.estimate for each in fixed)
        extra = dollars((cheapest - self.choice.cost.estimate) * self.volume)
        without = f"With no learning, the goal would cost {extra} more {requests(self.volume)}."
        return f"On held-out examples the {kind} {gain}. {without}"

    def _unlocked(self, outlook: Outlook) -> float:
        saving = self.choice.saving
        return 0.0 if saving is None or outlook.saving is None else outlook.saving - saving.estimate

    def _worthwhile_outlook(self) -> Outlook | None:
        """Return the smallest larger sample that unlocks half of what the largest would, if that is worth having."""
        if self.goal.name in ("spend", "worth"):
            return next(
                (each for each in self.more_data if each.kind in _LEARNED and each.kind != self.choice.kind), None
            )
        most = max(map(self._unlocked, self.more_data))
        wanted = max(most / 2, _LEAST_UNLOCKED)
        return next((each for each in self.more_data if self._unlocked(each) >= wanted), None)

    def _about_more_data(self, outlook: Outlook | None) -> str:
        saving = self.choice.saving
        if outlook is None:
            return f"If the estimates hold, more {'groups' if self.rows_per_group else 'examples'} would change little."
        start = f"If the estimates hold, about {self._more(outlook)} would"
        if self.goal.name in ("spend", "worth") or saving is None or outlook.saving is None:
            return f"{start} justify a {outlook.kind}, with a mean {self._measure} of {outlook.score:.3g}."
        reference_cost = self.choice.cost.estimate + self.choice.dollars_saved.estimate
        extra = dollars(self._unlocked(outlook) * reference_cost * self.volume)
        return f"{start} raise the saving to {outlook.saving:.0%}, which is {extra} more {requests(self.volume)}."

    def _unmet(self) -> Verdict:
        (system,) = self.choice.calls
        finding = f"no plan is shown to {goal_in_words(self.goal)}"
        best_is_in_doubt = self.goal.name in ("keep", "worth")
        if best_is_in_doubt:
            in_doubt = [self.goal.reference, *self.goal.rivals]
            which = joined(in_doubt, "or") if len(in_doubt) <= _MOST_NAMED else f"any of {len(in_doubt)}"
            finding = f"{finding}, and {which} may be best"
        also = self._also_to_know()
        enough = next((each for each in self.more_data if each.meets_goal), None)
        if enough is None and best_is_in_doubt:
            summary = f"Name the system to compare with, as --of, and use {system} meanwhile: {finding}."
            return Verdict("unreachable", summary, (self._figures(), *also), caveats=tuple(also))
        if enough is None:
            summary = f"Ease the goal, or add another system: {finding}, and the nearest is {system} alone."
            return Verdict("unreachable", summary, (self._figures(), *also), caveats=tuple(also))
        advice = "If the estimates hold, that many more would show that a plan meets the goal."
        return Verdict(
            "collect",
            f"Collect about {self._more(enough)}, and use {system} meanwhile: {finding}.",
            (self._figures(), *also, advice),
            **self._counts(enough),
            caveats=(*also, advice),
        )


def goal_in_words(goal: GoalAsked) -> str:
    """Return the goal as words that follow "to"."""
    reference = "the best system" if goal.rivals else goal.reference
    if goal.name == "keep" and goal.lower_is_better:
        return f"keep the loss within {1 / goal.target:.3g} times {reference}'s"
    if goal.name == "keep":
        return f"keep {100 * goal.target:.4g}% of {reference}'s score"
    if goal.name == "quality":
        return (
            f"reach a mean loss of {goal.target:g} or less"
            if goal.lower_is_better
            else f"reach a mean score of {goal.target:g} or more"
        )
    if goal.name == "spend":
        return f"spend at most {dollars(goal.target)} a request"
    return f"earn no less than {reference} at {dollars(goal.target)} a unit of score"


def instruction(kind: str, calls: Mapping[str, float]) -> str:
    """Return how to follow a plan with these shares of `calls`, as the start of a sentence."""
    first, *later = calls
    if not later:
        return f"Use {first} alone"
    if kind == "cascade":
        second, *third = (f"{calls[name]:.0%} on to {name}" for name in later)
        if third:
            return f"Ask {first} first, pass {second}, and pass {third[0].replace(' on ', ' of all requests on ', 1)}"
        return f"Ask {first} first, and pass the least sure {second}"
    shares = joined([f"{share:.0%} to {name}" for name, share in calls.items() if share >= _LEAST_NAMED])
    if kind == "mix":
        return f"Split requests at random, {shares}"
    return f"Let the router send about {shares}"
