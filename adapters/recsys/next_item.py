"""One window for each user of a log: their last item, held out among others that were on offer by then."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...core.cautions import lookalike_labels, messages
from ...core.records import Source
from ...core.windows import Windows
from ..datasets.reading import Ineligible, Reading
from .cohort import Cohort, Window, catalogue, lottery, pack

CANDIDATES, SHORTEST = 60, 2


class Event(NamedTuple):
    user: str
    time: float
    item: str
    action: str


def _held_out(events: list[Event], first_seen: Mapping[str, float], shortest: int, seed: int) -> tuple[Event, int]:
    """The target, and how many events precede it. Those at the target's own time may have come after it."""
    end = events[-1].time
    length = sum(event.time < end for event in events)
    if length < shortest:
        raise Ineligible("the history is too short")
    earlier = {event.item for event in events[:length]}
    if not (new := [event for event in events[length:] if event.item not in earlier]):
        raise Ineligible("the last item is already in the history")
    target = min(new, key=lambda event: lottery(seed, event.user, event.item))
    if first_seen[target.item] >= end:  # the others in a slate all have a past, so having none would give it away
        raise Ineligible("nobody had chosen the last item before")
    return target, length


def next_item_windows(
    events: list[Event],
    described: Mapping[str, tuple[str, str, str]],
    cohort: Cohort,
    seed: int,
    sources: tuple[Source, ...],
    notes: list[str],
) -> Reading[Windows]:
    """`described` gives each item's text, category and subcategory. The counts of what is dropped are of users."""
    notes += messages(lookalike_labels("user", (event.user for event in events)))
    distinct = set(events)
    usable = sorted(event for event in distinct if event.item in described)
    if repeats := len(events) - len(distinct):
        notes.append(f"{repeats:,} rows repeat another's user, item and time, and count once.")
    if untitled := len(distinct) - len(usable):
        notes.append(f"{untitled:,} rows are of items with no title, and are left out of the histories.")
    first_seen: dict[str, float] = {}
    for event in sorted(usable, key=lambda event: (event.time, event.item)):
        first_seen.setdefault(event.item, event.time)
    names = sorted(described)
    number, others = {name: at for at, name in enumerate(names)}, (cohort.candidates or CANDIDATES) - 1
    arrivals, arrived = [number[name] for name in first_seen], np.array(list(first_seen.values()))
    by_user = {user: list(own) for user, own in groupby(usable, key=lambda event: event.user)}
    users = sorted({event.user for event in events}, key=lambda user: lottery(seed, user))
    windows: list[Window] = []
    dropped = Counter[str]()
    for at, user in enumerate(users):
        try:
            if at % cohort.stride:
                raise Ineligible("skipped by the stride")
            if not (own := by_user.get(user)):
                raise Ineligible("no item has a title")
            target, length = _held_out(own, first_seen, cohort.shortest or SHORTEST, seed)
            on_offer = int(np.searchsorted(arrived, target.time))
            taken = {number[event.item] for event in own if first_seen[event.item] < target.time}
            if on_offer - len(taken) < others:
                raise Ineligible("too few other items were on offer by then")
        except Ineligible as reason:
            dropped[str(reason)] += 1
            continue
        if len(windows) != cohort.size:
            drawn = np.random.default_rng(lottery(seed, user, "slate")).choice(on_offer, others + len(taken), False)
            rest = [arrivals[place] for place in drawn if arrivals[place] not in taken][:others]
            slate, past = sorted([number[target.item], *rest]), own[:length]
            history, chosen = [number[event.item] for event in past], [item == number[target.item] for item in slate]
            windows.append(Window(at, user, history, [event.action for event in past], chosen, slate, target.time))
    choices = [number[event.item] for event in usable], [event.time for event in usable]
    items = catalogue([described[name] for name in names])
    packed = (pack(windows, items, cohort.domain, cohort.longest, choices),) if windows else ()
    return Reading(packed, len(events), len(users) - dropped.total(), dict(dropped), sources, tuple(notes))
