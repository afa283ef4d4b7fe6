"""Sending models' requests several at a time, and storing each reply as it comes."""

import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.statuses import CUT_OFF, FAILED, OK, TOO_LONG
from ...core.store import Store
from .keys import CacheKeys
from .model import Answered, AtCap, Backend, Reply, Request, Stopped
from .usage import ReplyLog, Spending

#: After this many failed batches in a row the endpoint is taken to be down.
_MOST_FAILURES = 10
UNSENT = Reply(FAILED, f"not sent, after {_MOST_FAILURES} failures in a row")


@dataclass(eq=False)
class Lane:
    """One model's `backend`, the `log` of its replies, their `keys`, and how its batches are faring."""

    backend: Backend
    log: ReplyLog
    keys: CacheKeys
    in_flight: int = 0
    failures_in_a_row: int = 0


class Batch(NamedTuple):
    """The requests that go to a lane's model in one call."""

    lane: Lane
    requests: list[Request]


class Dispatch:
    """Sends `batches` to open backends in the order given, and puts each reply into its lane's log and the `store`.

    No batch overtakes another, so wherever the run stops, the batches that were paid for are the first ones. Worker
    threads only call the models. The thread that iterates `replies` does all the storing and accounting. Unless it
    `stops_if_down`, a model that has answered before and now keeps failing has the rest of its calls fail unsent.
    """

    def __init__(self, batches: Sequence[Batch], store: Store, spending: Spending, *, stops_if_down: bool) -> None:
        self._stops_if_down = stops_if_down
        self._waiting = deque(batches)
        self._lanes = list(dict.fromkeys(batch.lane for batch in batches))
        self._store = store
        self._spending = spending
        self._in_flight: dict[Future[Answered], tuple[Batch, float]] = {}

    def replies(self) -> Generator[Reply, None, None]:
        """Yield one reply for each request, in the order that they come, or raise `Stopped`.

        However it ends, the calls in flight are stored first.
        """
        with ThreadPoolExecutor(sum(lane.backend.concurrency for lane in self._lanes)) as pool:
            try:
                while self._waiting or self._in_flight:
                    self._send_while_allowed(pool)
                    lane, future = self._receive()
                    replies = future.result().replies
                    yield from self._follow_up(lane, replies[0])
                    yield from replies
            finally:
                self._receive_all()

    def _send_while_allowed(self, pool: ThreadPoolExecutor) -> None:
        """Send waiting batches until the next one's concurrency or the spending cap is reached.

        Under a cap, a model's first call goes alone, to show what its calls really cost.
        """
        while self._waiting:
            batch = self._waiting[0]
            backend = batch.lane.backend
            if batch.lane.in_flight >= (1 if self._spending.is_untried(backend) else backend.concurrency):
                return
            reserved = self._spending.reserve(backend, batch.requests)
            if reserved is None:
                break
            self._in_flight[pool.submit(backend.call, batch.requests)] = self._waiting.popleft(), reserved
            batch.lane.in_flight += 1
        if not self._in_flight and (overrun := self._spending.overrun):
            raise AtCap(f"Stopped. {overrun} Raise max_spend.")
        if not self._in_flight:
            raise AtCap(
                f"Stopped at the spending cap: {self._spending.spent:.4g} of {self._spending.cap:g} is used, and the "
                f"next call to {backend.model.name} could pass it. Raise max_spend."
            )

    def _receive(self) -> tuple[Lane, Future[Answered]]:
        """Wait for one batch, store it and settle its cost. Return its future, which may hold an exception."""
        future = wait(self._in_flight, return_when=FIRST_COMPLETED).done.pop()
        (lane, requests), reserved = self._in_flight.pop(future)
        lane.in_flight -= 1
        answered = Answered([]) if future.exception() else future.result()
        entries: dict[str, Any] = {}
        for request, reply in zip(requests, answered.replies, strict=False):
            lane.log.add(lane.keys.of(request), reply)
            if _is_final(reply, hosted=lane.backend.model.hosted):
                entries |= lane.keys.entries(request, reply)
        self._store.put(entries)
        self._spending.settle(lane.backend, requests, answered, reserved)
        return lane, future

    def _receive_all(self) -> None:
        for (lane, _), _ in self._in_flight.values():
            lane.backend.stop_waiting()
        while self._in_flight:
            print(f"Stopping once the calls in flight ({len(self._in_flight)}) are stored.", file=sys.stderr)
            with suppress(KeyboardInterrupt):  # the process would wait for their threads anyway
                while self._in_flight:
                    self._receive()

    def _follow_up(self, lane: Lane, last: Reply) -> Iterator[Reply]:
        """Count a model's failures. Yield a failed reply for each of its waiting requests, if it seems to be down."""
        lane.failures_in_a_row = lane.failures_in_a_row + 1 if last.status == FAILED else 0
        if last.status == FAILED and len(self._lanes) == 1:
            self._waiting.reverse()  # prompts that always fail must not keep the others from being tried
        if last.status != OK:
            self._stop_if_hopeless(lane, last)
        if lane.failures_in_a_row >= _MOST_FAILURES:
            while self._waiting:
                for request in self._waiting.pop().requests:
                    lane.log.add(lane.keys.of(request), UNSENT)
                    yield UNSENT

    def _stop_if_hopeless(self, lane: Lane, last: Reply) -> None:
        """Stop at a model that has never given a whole answer, or that is down while others are being paid."""
        model = lane.backend.model
        has_answered = lane.log.count(OK) > 0
        if lane.failures_in_a_row >= _MOST_FAILURES and (self._stops_if_down or not has_answered):
            raise Stopped(
                f"{lane.failures_in_a_row} calls in a row to {model.name} failed, the last with: {last.text}. Check "
                "the model's settings, and that its server is up."
            )
        if model.hosted and not has_answered and lane.log.count(CUT_OFF) >= _MOST_FAILURES:
            raise Stopped(
                f"No reply of {model.name} has ended within {model.max_tokens} tokens. Raise its max_tokens: a "
                "reasoning model needs thousands."
            )


def _is_final(reply: Reply, *, hosted: bool) -> bool:
    """Return whether the reply is stored, so that no later run asks again."""
    if reply.status == TOO_LONG:  # a server's limit on length can be raised, and asking again costs nothing
        return not hosted
    return reply.status != FAILED
