"""A choice in words: what to do, what it keeps and saves, why nothing else is better, and what more data would add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...core.amounts import change_between, dollars, dollars_between, percent_between, requests, roughly, score_between
from ...core.designs import JudgedDesign, Shortfall
from ...core.records import Estimate
from ...core.verdict import Verdict
from ...core.wording import joined, rounded
from .limits import duration
from .result import Choice, ChoiceResult, GoalAsked, LimitCost, Outlook

_NO_CASCADE = "No cascade was tried. That takes something that each reply shows: --confidence, --answer or --signals."
#: Each kind of learned plan, and what is said where it could not be tried.
_LEARNED = {"router": "No router was tried. That takes --features or --text.", "cascade": _NO_CASCADE}
#: More data are worth mentioning if they would add this share of the reference's cost to the saving.
_LEAST_UNLOCKED = 0.02
#: A system that gets a smaller share of a router's requests is not named in its sentence.
_LEAST_NAMED = 0.005
_MOST_NAMED = 3
#: A mix that gives one system at least this share is that system, all but.
_NEARLY_ALL = 0.97


def verdict_on(result: ChoiceResult, about_the_goal: str | None, tried: Sequence[str]) -> Verdict:
    """Return the action and its sentences.

    `about_the_goal` is what a reader could get wrong about it, and `tried` has the kinds of plan that were learned.
    """
    return _Writer(result, about_the_goal, tried).verdict()


def measure(goal: GoalAsked) -> str:
    """Return what a score is called."""
    if goal.agreement:
        return "agreement"
    return "loss" if goal.lower_is_better else "score"


@dataclass(frozen=True)
class _Writer:
    result: ChoiceResult
    about_the_goal: str | None
    tried: Sequence[str]

    def verdict(self) -> Verdict:
        if not self.choice.meets_goal:
            return self._unmet()
        outlook = self._worthwhile_outlook()
        promise = self._promise()
        with_more_data = self._about_more_data(outlook)
        also = [*self._about_limits(), *self._hidden_by_means(), *self._also_to_know()]
        untried = [words for kind, words in _LEARNED.items() if kind not in self.tried]
        details = (promise, self._figures(), *also, *self._about_learning(), *untried, with_more_data)
        could_save_later = outlook is not None and list(self.choice.calls) == [self.goal.reference]
        return Verdict(
            self.choice.kind,
            f"{instruction(self.choice.kind, self.choice.calls, self.choice.first_calls)}: {self._outcome()}.",
            details,
            **({} if outlook is None else self._counts(outlook)),
            caveats=(*also, with_more_data) if could_save_later else (promise, *also),
            topics={_NO_CASCADE: "no cascade"},
        )

    @cached_property
    def _short(self) -> dict[str, str]:
        return self.result.short_names

    def _shortened(self, plan: Choice) -> Choice:
        calls, first = ({self._short[name]: own[name] for name in own} for own in (plan.calls, plan.first_calls))
        return replace(plan, calls=calls, first_calls=first)

    @cached_property
    def choice(self) -> Choice:
        return self._shortened(self.result.choice)

    @cached_property
    def goal(self) -> GoalAsked:
        goal = self.result.goal
        return replace(
            goal, reference=self._short[goal.reference], rivals=tuple(map(self._short.__getitem__, goal.rivals))
        )

    @property
    def _rows_per_group(self) -> float | None:
        groups = self.result.groups
        return self.result.n / groups if groups and groups < self.result.n else None

    @property
    def _volume(self) -> float:
        return self.result.volume

    @property
    def _measure(self) -> str:
        return measure(self.goal)

    def _outcome(self) -> str:
        choice = self.choice
        reference = self.goal.reference
        score = f"your mean {self._measure} is about {roughly(choice.score)}"
        is_reference = list(choice.calls) == [reference]
        if is_reference and self.goal.name in ("keep", "quality"):
            return f"it costs {self._bill(choice.cost)}, and no cheaper plan is shown to meet your goal"
        if is_reference or self.goal.name == "spend":
            return f"{score}, for {self._bill(choice.cost)}"
        if self.goal.agreement and choice.kept is not None:
            share = roughly(choice.kept, percent_between)
            return f"you agree with {reference} on about {share} of requests and {self._saving()}"
        if self.goal.name == "keep" and choice.kept is not None:
            whose = f"{reference}'s quality" if self.goal.lower_is_better else f"{reference}'s score"
            return f"you keep about {roughly(choice.kept, percent_between)} of {whose} and {self._saving()}"
        return f"{score}, and against {reference} you {self._saving()}"

    def _bill(self, cost: Estimate) -> str:
        return f"{roughly(cost.times(self._volume), dollars_between)} {requests(self._volume)}"

    def _saving(self) -> str:
        saved = self.choice.dollars_saved
        if saved.estimate < 0:
            return f"pay an extra {self._bill(saved.times(-1))}"
        return f"save {self._bill(saved)}"

    @property
    def _limits(self) -> list[LimitCost]:
        return [each for each in self.result.limits if len(each.options) == 1]

    @property
    def _asked(self) -> str:
        return joined([goal_in_words(self.goal), *(each.words for each in self._limits)])

    def _promise(self) -> str:
        confidence = 1 - self.result.provenance.settings["alpha"]
        together = "all " if self._limits else ""
        shown = f"{self._asked}, {together}with {100 * confidence:g}% confidence on requests like these"
        if self.goal.name == "worth":
            return f"It earns the most of the plans that are shown to {shown}."
        return f"It is shown to meet your goal, to {shown}."

    def _about_limits(self) -> list[str]:
        """Return which limits bind, and what they cost."""
        binding = [each for each in self._limits if each.binds] or [each for each in self.result.limits if each.binds]
        if not binding:
            return (
                [f"{'No limit binds' if len(self._limits) > 1 else 'The limit does not bind'}."] if self._limits else []
            )
        sentences = []
        for each in binding:
            price = f"the plan would have a mean {self._measure} of {each.score:.3g}"
            if not self.choice.meets_goal:
                price = f"a plan would meet the goal for {dollars(each.cost * self._volume)} {requests(self._volume)}"
            elif self.goal.name in ("keep", "quality"):
                extra = dollars((self.choice.cost.estimate - each.cost) * self._volume)
                price = f"the plan would cost {extra} less {requests(self._volume)}"
            elif self.goal.name == "worth":
                gain = (each.score - self.choice.score.estimate) * (-1 if self.goal.lower_is_better else 1)
                more = self.goal.target * gain - (each.cost - self.choice.cost.estimate)
                price = f"the plan would earn {dollars(more * self._volume)} more {requests(self._volume)}"
            if len(each.options) > 1:
                sentences.append(f"The limits bind only together: without them {price}.")
            else:
                sentences.append(f"The limit to {each.words} binds: without it {price}.")
        return sentences

    def _hidden_by_means(self) -> list[str]:
        """Return how the worst segment fares, and how slow the slowest requests are."""
        choice, reference = self.choice, self.goal.reference
        is_reference = list(choice.calls) == [reference]
        sentences = []
        if choice.segments and not is_reference:
            worst = choice.segments[0]
            kept = "" if worst.kept is None else f", and keeps {percent_between(worst.kept)}"
            sentences.append(
                f"Its worst segment is {worst.column} = {worst.name!r}: on {worst.n:,} examples the "
                f"{self._measure} goes from {worst.reference_score:.3g} to {worst.score:.3g}{kept}."
            )
        if choice.p95 is not None:
            unit, before = self.result.latency_unit, self.result.reference.p95
            against = (
                "" if before is None or is_reference else f", against {duration(before.estimate, unit)} for {reference}"
            )
            sentences.append(f"Its p95 latency is {duration(choice.p95.estimate, unit)}{against}.")
        return sentences

    def _also_to_know(self) -> list[str]:
        sentences = []
        if self.goal.agreement:
            sentences.append(
                f"Agreeing is not being right: no answer was checked, and {self.goal.reference}'s mistakes count as "
                "the standard."
            )
        main = max(self.choice.calls, key=self.choice.calls.__getitem__)
        if self.choice.kind == "mix" and self.choice.calls[main] >= _NEARLY_ALL and main != self.goal.reference:
            sentences.append(f"{main} alone just misses the promise.")
        if self.result.unproven is not None:
            sentences.append(self._about_unproven(self._shortened(self.result.unproven)))
        return sentences if self.about_the_goal is None else [*sentences, self.about_the_goal]

    def _about_unproven(self, plan: Choice) -> str:
        systems = joined(list(plan.calls))
        name = f"{systems} alone" if plan.kind == "single" else f"a {plan.kind} of {systems}"
        return (
            f"On these examples {name} looks better for your goal, with a mean {self._measure} of "
            f"{roughly(plan.score)} for {self._bill(plan.cost)}, but that is unproven."
        )

    def _shortfall(self, outlook: Outlook) -> Shortfall | None:
        design = self.result.design
        return design.shortfall(self.result.n, outlook.more_rows) if isinstance(design, JudgedDesign) else None

    def _counts(self, outlook: Outlook) -> dict[str, Any]:
        """Return the verdict's fields that count what the outlook takes."""
        if short := self._shortfall(outlook):
            return {"more_rows": short.rows, "more_labels": short.labels}
        return {"more_rows": outlook.more_rows, "more_groups": self._more_groups(outlook)}

    def _more_groups(self, outlook: Outlook) -> int | None:
        return None if self._rows_per_group is None else rounded(outlook.more_rows / self._rows_per_group)

    def _more(self, outlook: Outlook) -> str:
        """Return what is to be collected. More examples from the same groups would add little."""
        if short := self._shortfall(outlook):
            return str(short)
        groups = self._more_groups(outlook)
        return f"{outlook.more_rows:,} more examples" if groups is None else f"{groups:,} more groups"

    def _figures(self) -> str:
        choice = self.choice
        bill = f"{dollars_between(choice.cost.times(self._volume))} {requests(self._volume)}"
        sentence = f"Its mean {self._measure} is {score_between(choice.score)}, and it costs {bill}."
        if choice.saving is None or choice.saving.estimate <= 0:
            return sentence
        return f"{sentence} That saves {percent_between(choice.saving)} of what {self.goal.reference} alone would cost."

    def _about_learning(self) -> list[str]:
        choice = self.choice
        if not self.tried and choice.gain is None:
            return []
        learned = [each for each in self.result.alternatives if each.gain is not None and each.kind != choice.kind]
        if choice.gain is None and learned:
            return [f"A {learned[-1].kind} also meets the goal, but it is not clearly better."]
        if choice.gain is None:
            kinds = joined(self.tried, "or")
            return [f"No {kinds} is shown both to meet the goal and to beat a fixed mix of models at equal spend."]
        lead = f"{'beats' if choice.gain.positive else 'differs from'} the best fixed mix of equal spend"
        sentence = f"On held-out examples the {choice.kind} {lead} by {change_between(choice.gain)} in score."
        fixed = [each.cost.estimate for each in self.result.alternatives if each.gain is None]
        if not fixed or self.goal.name in ("spend", "worth"):
            return [sentence]
        extra = dollars((min(fixed) - choice.cost.estimate) * self._volume)
        return [f"{sentence} With no learning, the goal would cost {extra} more {requests(self._volume)}."]

    def _unlocked(self, outlook: Outlook) -> float:
        saving = self.choice.saving
        return 0.0 if saving is None or outlook.saving is None else outlook.saving - saving.estimate

    def _worthwhile_outlook(self) -> Outlook | None:
        """Return the smallest larger sample that unlocks half of what the largest would, if that is worth having."""
        if self.goal.name in ("spend", "worth"):
            return next(
                (each for each in self.result.more_data if each.kind in _LEARNED and each.kind != self.choice.kind),
                None,
            )
        most = max(map(self._unlocked, self.result.more_data))
        wanted = max(most / 2, _LEAST_UNLOCKED)
        return next((each for each in self.result.more_data if self._unlocked(each) >= wanted), None)

    def _about_more_data(self, outlook: Outlook | None) -> str:
        saving = self.choice.saving
        if outlook is None:
            return (
                f"If the estimates hold, more {'groups' if self._rows_per_group else 'examples'} would change little."
            )
        start = f"If the estimates hold, about {self._more(outlook)} would"
        if self.goal.name in ("spend", "worth") or saving is None or outlook.saving is None:
            return f"{start} justify a {outlook.kind}, with a mean {self._measure} of {outlook.score:.3g}."
        extra = dollars(self._unlocked(outlook) * self.result.reference_cost * self._volume)
        return f"{start} raise the saving to {outlook.saving:.0%}, which is {extra} more {requests(self._volume)}."

    def _unmet(self) -> Verdict:
        (system,) = self.choice.calls
        finding = f"no plan is shown to {self._asked}"
        is_limited = any(each.binds for each in self.result.limits)
        best_is_in_doubt = bool(self.goal.rivals) and self.goal.name in ("keep", "worth") and not is_limited
        if best_is_in_doubt:
            in_doubt = [self.goal.reference, *self.goal.rivals]
            which = joined(in_doubt, "or") if len(in_doubt) <= _MOST_NAMED else f"any of {len(in_doubt)}"
            finding = f"{finding}, and {which} may be best"
        also = [*(self._about_limits() if is_limited else ()), *self._also_to_know()]
        enough = next((each for each in self.result.more_data if each.meets_goal), None)
        if enough is None and best_is_in_doubt:
            summary = f"Name the system to compare with, as --of, and use {system} meanwhile: {finding}."
            return Verdict("unreachable", summary, (self._figures(), *also), caveats=tuple(also))
        if enough is None:
            ease = "Ease the goal or a limit" if self._limits else "Ease the goal"
            summary = f"{ease}, or add another system: {finding}, and the nearest is {system} alone."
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
    if goal.name == "keep" and goal.agreement:
        return f"agree with {reference} on {100 * goal.target:.4g}% of requests"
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


def instruction(kind: str, calls: Mapping[str, float], first_calls: Mapping[str, float]) -> str:
    """Return how to follow a plan with these shares of `calls`, as the start of a sentence."""

    def listed(shares: Mapping[str, float], word: str) -> str:
        usual = [name for name, share in shares.items() if share >= _LEAST_NAMED] or list(shares)
        named = usual if len(usual) <= _MOST_NAMED + 1 else sorted(usual, key=shares.__getitem__)[-_MOST_NAMED:]
        parts = [f"{max(shares[name], 0.01):.0%} {word} {name}" for name in usual if name in named]
        if others := [shares[name] for name in usual if name not in named]:
            parts.append(f"{sum(others):.0%} {word} {len(others)} others")
        return joined(parts)

    if len(calls) == 1:
        return f"Use {next(iter(calls))} alone"
    if kind == "mix":
        return f"Split requests at random, {listed(calls, 'to')}"
    if kind == "router":
        return f"Let the router send about {listed(calls, 'to')}"
    later = {
        name: share - first_calls.get(name, 0) for name, share in calls.items() if share > first_calls.get(name, 0)
    }
    usual = max(first_calls, key=first_calls.__getitem__)
    start = f"Ask {usual} first" if first_calls[usual] > 1 - _LEAST_NAMED else f"Start {listed(first_calls, 'with')}"
    return f"{start}, and by the replies pass {listed(later, 'on to')}"
