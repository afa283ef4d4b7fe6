"""A choice in words: what to do, what it keeps and saves, why nothing else is better, and what more data would add."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.amounts import dollars, dollars_between, percent_between, requests, score_between
from ...core.wording import joined, with_interval
from .result import Choice, ChoiceVerdict, FrontierPoint, GoalAsked, Outlook

_LEARNED = {"router": "--features or --text", "cascade": "every system's confidence on every example (--confidence)"}
#: More data are worth mentioning if they would add this share of the reference's cost to the saving.
_LEAST_UNLOCKED = 0.02
#: A system that gets a smaller share of a router's requests is not named in its sentence.
_LEAST_NAMED = 0.005


@dataclass(frozen=True)
class Wording:
    """Writes the verdict on a `choice`. The fields are those of `ChoiceResult`."""

    goal: GoalAsked
    volume: float
    choice: Choice
    alternatives: Sequence[Choice]
    frontier: Sequence[FrontierPoint]
    more_data: Sequence[Outlook]

    def verdict(self) -> ChoiceVerdict:
        """Return the action and its sentences."""
        if not self.choice.meets_goal:
            return self._unmet()
        outlook = self._worthwhile_outlook()
        kinds = sorted(_LEARNED, key=lambda kind: kind != self.choice.kind)
        details = [self._goal_sentence(), *map(self._about_learning, kinds), self._about_more_data(outlook)]
        summary = f"{instruction(self.choice)}: {self._outcome()}."
        return ChoiceVerdict(self.choice.kind, summary, tuple(details), None if outlook is None else outlook.more_rows)

    def _outcome(self) -> str:
        choice = self.choice
        reference = self.goal.reference
        bill = f"{dollars_between(choice.cost.times(self.volume))} {requests(self.volume)}"
        measure = "loss" if self.goal.lower_is_better else "score"
        score = f"your mean {measure} is {score_between(choice.score)}"
        if list(choice.calls) == [reference]:
            if self.goal.name in ("keep", "quality"):
                return f"no cheaper plan is shown to meet your goal. It costs {bill}, and {score}"
            return f"{score}, for {bill}"
        if self.goal.name == "keep" and choice.kept is not None:
            whose = f"{reference}'s quality" if self.goal.lower_is_better else f"{reference}'s score"
            return f"you keep {percent_between(choice.kept)} of {whose} and {self._saving()}"
        if self.goal.name == "spend":
            return f"{score}, for {bill}"
        return f"{score}, and against {reference} you {self._saving()}"

    def _saving(self) -> str:
        saved = self.choice.dollars_saved.times(self.volume)
        if saved.estimate < 0:
            return f"pay {dollars_between(saved.times(-1))} more {requests(self.volume)}"
        return f"save {dollars_between(saved)} {requests(self.volume)}"

    def _goal_sentence(self) -> str:
        saving = self.choice.saving
        share = ""
        if saving is not None and saving.estimate > 0:
            share = f" It saves {percent_between(saving)} of what {self.goal.reference} alone would cost."
        if self.goal.name == "worth":
            return f"It earns the most if a unit of score is worth {dollars(self.goal.target)}.{share}"
        return f"The goal was to {goal_in_words(self.goal)}.{share}"

    def _about_learning(self, kind: str) -> str:
        points = [point for point in self.frontier if point.kind == kind]
        own = next((each for each in self.alternatives if each.kind == kind), None)
        if not points:
            return f"No {kind} was tried. That takes {_LEARNED[kind]}."
        if own is None or own.gain is None:
            return f"No {kind} is shown both to meet the goal and to beat a fixed mix of models at equal spend."
        gain = f"beats the best fixed mix of equal spend by {with_interval(own.gain)} in score"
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
            return "If the estimates hold, more examples would change little."
        start = f"If the estimates hold, about {outlook.more_rows:,} more examples would"
        if self.goal.name in ("spend", "worth") or saving is None or outlook.saving is None:
            return f"{start} justify a {outlook.kind}, with a mean score of {outlook.score:.3g}."
        reference_cost = self.choice.cost.estimate + self.choice.dollars_saved.estimate
        extra = dollars(self._unlocked(outlook) * reference_cost * self.volume)
        return f"{start} raise the saving to {outlook.saving:.0%}, which is {extra} more {requests(self.volume)}."

    def _unmet(self) -> ChoiceVerdict:
        choice = self.choice
        (nearest,) = choice.calls
        summary = (
            f"No plan is shown to {goal_in_words(self.goal)}. The nearest is {nearest} alone, with a mean score of "
            f"{score_between(choice.score)} for {dollars_between(choice.cost.times(self.volume))} "
            f"{requests(self.volume)}."
        )
        enough = next((each for each in self.more_data if each.meets_goal), None)
        if enough is None:
            return ChoiceVerdict("unreachable", summary, ("Ease the goal, or add another system.",))
        advice = f"If the estimates hold, about {enough.more_rows:,} more examples would show that a plan does."
        return ChoiceVerdict("collect", summary, (advice,), enough.more_rows)


def goal_in_words(goal: GoalAsked) -> str:
    """Return the goal as words that follow "to"."""
    if goal.name == "keep" and goal.lower_is_better:
        return f"keep the loss within {1 / goal.target:.3g} times {goal.reference}'s"
    if goal.name == "keep":
        return f"keep {100 * goal.target:.4g}% of {goal.reference}'s score"
    if goal.name == "quality":
        return f"reach a mean score of {goal.target:g} or {'less' if goal.lower_is_better else 'more'}"
    if goal.name == "spend":
        return f"spend at most {dollars(goal.target)} a request"
    return f"earn the most at {dollars(goal.target)} a unit of score"


def instruction(plan: Choice) -> str:
    """Return what to do, as the start of a sentence."""
    first, *later = plan.calls
    if plan.kind == "single":
        return f"Use {first} alone"
    if plan.kind == "cascade":
        second, *third = (f"{plan.calls[name]:.0%} on to {name}" for name in later)
        if third:
            return f"Ask {first} first, pass {second}, and pass {third[0].replace(' on ', ' of all requests on ', 1)}"
        return f"Ask {first} first, and pass {second}"
    shares = joined([f"{share:.0%} to {name}" for name, share in plan.calls.items() if share >= _LEAST_NAMED])
    if plan.kind == "mix":
        return f"Split requests at random, {shares}"
    return f"Let the router pick a model for each request, about {shares}"
