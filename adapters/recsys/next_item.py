"""One window for each user of a log: their last item, held out among others that were on offer by then."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...core.cautions import lookalike_labels
from ...core.notes import Notes
from ...core.windows import Windows
from ..datasets.reading import Ineligible, Reading
from .cohort import Cohort, lottery
from .packing import Choices, Item, Window, catalogue, pack

# The defaults of a cohort's `candidates` and `shortest`.
CANDIDATES = 60
SHORTEST = 2


class Event(NamedTuple):
    """One row of a log. Events sort by user and then by time."""

    user: str
    time: float
    item: str
    action: str


class _HeldOut(NamedTuple):
    """A user's `target`, the events before it, and all the items of theirs that were on offer by then."""

    target: Event
    history: list[Event]
    own_items: set[str]


class _Availability:
    """When each item came on offer, which is taken to be when anyone first chose it."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._first_chosen: dict[str, float] = {}
        for event in sorted(events, key=lambda event: (event.time, event.item)):
            self._first_chosen.setdefault(event.item, event.time)
        self._items = list(self._first_chosen)
        self._times = np.array(list(self._first_chosen.values()))

    def offers(self, item: str, time: float) -> bool:
        return self._first_chosen[item] < time

    def size(self, time: float) -> int:
        """Return how many items were on offer just before `time`."""
        return int(np.searchsorted(self._times, time))

    def draw(self, count: int, time: float, excluded: set[str], seed: int) -> list[str]:
        """Return `count` random items that were on offer before `time`, none of them `excluded`."""
        places = np.random.default_rng(seed).choice(self.size(time), count + len(excluded), replace=False)
        drawn = [self._items[place] for place in places]
        return [item for item in drawn if item not in excluded][:count]


def _hold_out(events: list[Event], availability: _Availability, shortest: int, negatives: int, seed: int) -> _HeldOut:
    """Choose the target among one user's `events`, which are in order of time, or raise `Ineligible`.

    Events at the target's own time may have come after it, so they are not in the history.
    """
    end = events[-1].time
    history = [event for event in events if event.time < end]
    if len(history) < shortest:
        raise Ineligible("the history is too short")
    earlier_items = {event.item for event in history}
    new = [event for event in events[len(history) :] if event.item not in earlier_items]
    if not new:
        raise Ineligible("the last item is already in the history")
    target = min(new, key=lambda event: lottery(seed, event.user, event.item))
    if not availability.offers(
        target.item, end
    ):  # the others in a slate all have a past, so having none would give it away
        raise Ineligible("nobody had chosen the last item before")
    own_items = {event.item for event in events if availability.offers(event.item, end)}
    if availability.size(end) - len(own_items) < negatives:
        raise Ineligible("too few other items were on offer by then")
    return _HeldOut(target, history, own_items)


def _window(window_id: int, held: _HeldOut, others: list[str], row_of: Mapping[str, int]) -> Window:
    """Return the window whose slate is the target and the `others`. `row_of` gives each item's catalogue row."""
    target = row_of[held.target.item]
    slate = sorted([target, *(row_of[item] for item in others)])
    return Window(
        id=window_id,
        user=held.target.user,
        history=[row_of[event.item] for event in held.history],
        actions=[event.action for event in held.history],
        slate=slate,
        chosen=[item == target for item in slate],
        time=held.target.time,
    )


def _usable(events: list[Event], items: Mapping[str, Item], notes: Notes) -> list[Event]:
    """Return the distinct events whose items are known, sorted by user and time, and note what is amiss."""
    lookalikes = lookalike_labels("user", (event.user for event in events))
    notes.add(lookalikes)
    distinct = set(events)
    usable = sorted(event for event in distinct if event.item in items)
    if repeats := len(events) - len(distinct):
        notes.caution("repeats", f"{repeats:,} rows repeat another's user, item and time, and count once.")
    if untitled := len(distinct) - len(usable):
        notes.caution("dropped", f"{untitled:,} rows are of items with no title, and are left out of the histories.")
    return usable


def next_item_windows(
    events: list[Event], items: Mapping[str, Item], cohort: Cohort, seed: int, notes: Notes
) -> Reading[Windows]:
    """Return a window for each eligible user, in a random order of users. What is dropped is counted in users."""
    usable = _usable(events, items, notes)
    availability = _Availability(usable)
    names = sorted(items)
    row_of = {name: row for row, name in enumerate(names)}
    events_of = {user: list(own) for user, own in groupby(usable, key=lambda event: event.user)}
    users = sorted({event.user for event in events}, key=lambda user: lottery(seed, user))
    shortest = SHORTEST if cohort.shortest is None else cohort.shortest
    candidates = CANDIDATES if cohort.candidates is None else cohort.candidates
    negatives = candidates - 1

    windows: list[Window] = []
    dropped = Counter[str]()
    for number, user in enumerate(users):
        try:
            if cohort.skips(number):
                raise Ineligible("skipped by the stride")
            if user not in events_of:
                raise Ineligible("no item has a title")
            held = _hold_out(events_of[user], availability, shortest, negatives, seed)
        except Ineligible as reason:
            dropped[str(reason)] += 1
            continue
        if cohort.has_room(len(windows)):
            others = availability.draw(negatives, held.target.time, held.own_items, lottery(seed, user, "slate"))
            windows.append(_window(number, held, others, row_of))

    choices = Choices(items=[row_of[event.item] for event in usable], times=[event.time for event in usable])
    table = catalogue([items[name] for name in names])
    return Reading(
        items=pack(windows, table, choices, domain=cohort.domain, longest=cohort.longest),
        rows=len(events),
        eligible=len(users) - dropped.total(),
        dropped=dict(dropped),
        notes=notes,
    )
