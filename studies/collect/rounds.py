"""Asking in rounds, in a random order: who is asked next, when to stop, and which replies make the table."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from ...adapters.answers.scorers import ByJudge
from ...core.amounts import dollars
from ...core.arrays import Bools, Ints
from ...core.errors import InputError
from ...core.progress import say, track
from ...core.statuses import SKIPPED
from ...core.wording import joined
from .asking import Asker
from .deciding import SETTLED, Decider, Decision
from .race import LAST_LOOK, Race, next_look

#: A system that has this share of its replies stored was in an earlier study, to its end.
_FINISHED = (1 + LAST_LOOK) / 2
_SECONDS_BETWEEN_LINES = 5.0


@dataclass(kw_only=True)
class Rounds:
    """Asks the questions at the places of the `order` (n,), in which each one's group is in `groups` (n,).

    Attributes:
        asked: how many of them the rounds have reached.
        is_racing: whether systems are dropped, and it may stop early.
        stop: what ended the calls before their time.
    """

    asker: Asker
    decider: Decider
    order: Sequence[int]
    groups: Ints
    asked: int = 0
    is_racing: bool = False
    stop: InputError | KeyboardInterrupt | None = None
    _reach: dict[str, int] = field(default_factory=dict)
    _decided: tuple[int, Decision] | None = None
    _last_line: float = field(default_factory=time.monotonic)

    @cached_property
    def race(self) -> Race:
        return Race(self.decider.settings, self._names, len(self.order))

    @property
    def _names(self) -> list[str]:
        return list(self.asker.systems)

    @cached_property
    def _stored(self) -> dict[str, Bools]:
        """By system, (n,) which replies an earlier run bought."""
        return {name: np.array([self.asker.is_stored(name, at) for at in self.order]) for name in self._names}

    @cached_property
    def _logged(self) -> dict[str, Bools]:
        return {name: np.isin(self.order, list(system.logged)) for name, system in self.asker.systems.items()}

    def _is_free(self, name: str) -> Bools:
        return self._stored[name] | self._logged[name]

    @cached_property
    def _reached_before(self) -> dict[str, int]:
        """How far earlier runs got with each system. Calls that failed or were cut off leave holes on the way."""
        leads = {name: np.append(0, np.cumsum(own - 0.5)) for name, own in self._stored.items()}
        return {name: int(own.argmax()) for name, own in leads.items()}

    @cached_property
    def finished(self) -> list[str]:
        """The systems of an earlier study that others are joining."""
        old = [name for name in self._names if self._reached_before[name] >= _FINISHED * len(self.order)]
        names = [name for name in self._names if name in old or self._logged[name].mean() >= _FINISHED]
        return names if old and len(names) > 1 else []

    def run(self) -> None:
        """Ask until the end, or until something stops it. Either way, every reply that was paid for is scored."""
        caller = self.asker.caller
        self.is_racing = self.decider.is_priced and bool(self.decider.settings.up_to or self.finished)
        try:
            for name in self.finished:  # one at a time, so that prompts which always fail are no outage
                self._ask(0, len(self.order), [name])
            with caller.staying_connected():
                self._in_rounds()
            self._take_stored()
        except (InputError, KeyboardInterrupt) as stop:
            self.stop = stop
            caller.close()
            self._take_stored()

    def scores(self) -> pd.DataFrame:
        """Return the table. An audit that looks early needs the order of asking, and any other has the file's."""
        return self.asker.table(self.order if self.decider.up_to else sorted(self.order), self._names)

    def decision(self) -> Decision:
        """Return the verdict on all the replies so far."""
        scores = self.scores()
        calls = int((scores["status"] != SKIPPED).sum())
        if self._decided is None or self._decided[0] != calls:
            self._decided = calls, self.decider.decide(scores, is_last=self.asked == len(self.order))
        return self._decided[1]

    def _in_rounds(self) -> None:
        settings, caller, count = self.decider.settings, self.asker.caller, len(self.order)
        may_look = self.is_racing or self.decider.up_to or settings.max_spend is not None
        if not may_look and not all(system.model.hosted for system in self.asker.systems.values()):
            self._ask(0, count, self._names)  # each round would load every model again
            self.asked = count
            return
        progress = track(range(count), "Asking")
        next(progress)
        while self.asked < count and (names := [name for name in self.race.systems if name not in self.finished]):
            end = next_look(self.asked, self.groups)
            if caller.dry_run and not all(self._is_free(name)[self.asked : end].all() for name in names):
                self._ask(self.asked, count, names)
                break
            for step in self._steps(end):
                self._ask(self.asked, step, self.race.systems)
                list(islice(progress, step - self.asked))
                self.asked = step
            if end < count and may_look and self._is_over():
                break
        progress.close()

    def _steps(self, end: int) -> Iterator[int]:
        """Yield the ends of a round's parts. Near the cap they are short, so that the judge can still be paid."""
        spending = self.asker.caller.spending
        while self.asked < end:
            if spending.cap is None or not isinstance(self.asker.scoring.scorer, ByJudge):
                yield end
            elif not self.asked:
                yield 1
            else:
                price = sum(
                    self._prices(self.asker.table(self.order[: min(self.asked, 100)], self.race.systems)).values()
                )
                afforded = (spending.cap - spending.spent) / price / 2 if price else np.inf
                yield int(min(self.asked + max(afforded, 1), end))

    def _ask(self, start: int, end: int, names: Sequence[str]) -> None:
        self._reach |= {name: max(end, self._reach.get(name, 0)) for name in names}
        self.asker.ask(self.order[start:end], names)

    def _take_stored(self) -> None:
        """Score the replies that carry on from where each system stopped. Any further on would be no random part."""
        ends = {}
        for name in self._names:
            start = max(self._reach.get(name, 0), self._reached_before[name])
            ends[name] = start + int(np.append(self._is_free(name)[start:], False).argmin())
        last = max([*self._reach.values(), *sorted(ends.values())[-2:-1]], default=0)
        for name, end in sorted(ends.items(), key=lambda each: each[0] != self.asker.scoring.agree_with):
            self.asker.ask(self.order[: min(end, last)], [name])

    def _prices(self, scores: pd.DataFrame) -> dict[str, float]:
        """Return what it costs to put one more question to each system, and to judge its reply."""
        means = scores.groupby("system")[["cost", "judge_cost"]].mean().reindex(self._names).fillna(0.0)
        to_buy = [0.0 if name in self.finished else 1 - self._logged[name].mean() for name in self._names]
        return dict(zip(self._names, means["cost"] * to_buy + means["judge_cost"] * np.ceil(to_buy), strict=True))

    def _is_over(self) -> bool:
        """Look at the scores so far."""
        if not self.decider.is_priced:
            return bool(self.decider.up_to) and self.decision().verdict.action in SETTLED
        race, spending = self.race, self.asker.caller.spending
        scores = self.asker.table(self.order[: self.asked], race.systems)
        prices = self._prices(scores)
        if spending.cap is not None:
            left = sum(price * np.sum(~self._stored[name][self.asked :]) for name, price in prices.items())
            self.is_racing |= bool(spending.spent + left > spending.cap)
        if not self.is_racing:
            return False
        before = race.systems
        race.look(self.decider.so_far(scores))
        if race.systems != before or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            plan = joined([f"{share:.0%} {name}" for name, share in race.plan.items()]) if race.plan else "none"
            say(
                f"After {self.asked:,} of {len(self.order):,} questions, {dollars(spending.spent)} is spent. Still in: "
                f"{', '.join(race.systems)}. The best fixed plan so far: {plan}."
            )
        return race.is_over(prices, lambda: self.decision().choice)
