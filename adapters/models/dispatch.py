"""Sending one model's requests several at a time, and storing each reply as it comes."""

import sys
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from ...core.statuses import CUT_OFF, FAILED, OK, TOO_LONG
from ...core.store import Store
from .model import Answered, Backend, Reply, Request, Stopped
from .usage import ReplyLog, Spending

#: After this many failed batches in a row the endpoint is taken to be down.
_MOST_FAILURES = 10
_UNSENT = Reply(FAILED, f"not sent, after {_MOST_FAILURES} failures in a row")


class Dispatch:
    """Sends requests to an open backend, and puts each reply into `log` and `store` under its key in `keys`.

    Worker threads only call the model. The thread that iterates `replies` does all the storing and accounting.
    """

    def __init__(
        self, backend: Backend, log: ReplyLog, keys: Mapping[Request, str], store: Store, spending: Spending
    ) -> None:
        self._log = log
        self.backend = backend
        self._keys = keys
        self._store = store
        self._spending = spending
        self._waiting: deque[list[Request]] = deque()
        self._in_flight: dict[Future[Answered], tuple[list[Request], float]] = {}

    def replies(self, requests: list[Request]) -> Generator[Reply, None, None]:
        """Yield one reply for each request, in the order that they come, or raise `Stopped`.

        However it ends, the calls in flight are stored first.
        """
        self._waiting = deque(self.backend.batches(requests))
        failures_in_a_row = 0
        with ThreadPoolExecutor(self.backend.concurrency) as pool:
            try:
                while self._waiting or self._in_flight:
                    self._send_while_allowed(pool)
                    replies = self._receive().result().replies
                    if replies[0].status == FAILED:
                        failures_in_a_row += 1
                        self._waiting.reverse()  # prompts that always fail must not keep the others from being tried
                    else:
                        failures_in_a_row = 0
                    if replies[0].status != OK:
                        self._stop_if_hopeless(replies[0], failures_in_a_row)
                    if failures_in_a_row >= _MOST_FAILURES:
                        yield from self._give_up_waiting()
                    yield from replies
            finally:
                self.backend.stop_waiting()
                self._receive_all()

    def _send_while_allowed(self, pool: ThreadPoolExecutor) -> None:
        """Send waiting batches until the concurrency or the spending cap is reached.

        Under a cap, a model's first call goes alone, to show what its calls really cost.
        """
        at_once = 1 if self._spending.is_untried(self.backend) else self.backend.concurrency
        while self._waiting and len(self._in_flight) < at_once:
            reserved = self._spending.reserve(self.backend, self._waiting[0])
            if reserved is None:
                break
            batch = self._waiting.popleft()
            self._in_flight[pool.submit(self.backend.call, batch)] = batch, reserved
        if not self._in_flight and (overrun := self._spending.overrun):
            raise Stopped(f"Stopped. {overrun} Raise max_spend.")
        if not self._in_flight:
            raise Stopped(
                f"Stopped at the spending cap: {self._spending.spent:.4g} of {self._spending.cap:g} is used, and the "
                f"next call to {self.backend.model.name} could pass it. Raise max_spend."
            )

    def _receive(self) -> Future[Answered]:
        """Wait for one batch, store it and settle its cost. Return its future, which may hold an exception."""
        future = wait(self._in_flight, return_when=FIRST_COMPLETED).done.pop()
        batch, reserved = self._in_flight.pop(future)
        answered = Answered([]) if future.exception() else future.result()
        replies = {self._keys[request]: reply for request, reply in zip(batch, answered.replies, strict=False)}
        self._store.put({key: vars(reply) for key, reply in replies.items() if self._is_final(reply)})
        self._log.replies |= replies
        self._spending.settle(self.backend, batch, answered, reserved)
        return future

    def _receive_all(self) -> None:
        while self._in_flight:
            print(f"Stopping once the calls in flight ({len(self._in_flight)}) are stored.", file=sys.stderr)
            with suppress(KeyboardInterrupt):  # the process would wait for their threads anyway
                while self._in_flight:
                    self._receive()

    def _is_final(self, reply: Reply) -> bool:
        """Return whether the reply is stored, so that no later run asks again."""
        if reply.status == TOO_LONG:  # a server's limit on length can be raised, and asking again costs nothing
            return not self.backend.model.hosted
        return reply.status != FAILED

    def _stop_if_hopeless(self, last: Reply, failures_in_a_row: int) -> None:
        """Stop at a model that has never given a whole answer, before more is spent on it or on the others."""
        if any(reply.status == OK for reply in self._log.replies.values()):
            return
        model = self.backend.model
        if failures_in_a_row >= _MOST_FAILURES:
            raise Stopped(
                f"{failures_in_a_row} calls in a row to {model.name} failed, the last with: {last.text}. Check the "
                "model's settings, and that its server is up."
            )
        if model.hosted and self._log.count(CUT_OFF) >= _MOST_FAILURES:
            raise Stopped(
                f"No reply of {model.name} has ended within {model.max_tokens} tokens. Raise its max_tokens: a "
                "reasoning model needs thousands."
            )

    def _give_up_waiting(self) -> Iterator[Reply]:
        """Log every waiting request as failed, without sending it."""
        while self._waiting:
            for request in self._waiting.pop():
                self._log.replies[self._keys[request]] = _UNSENT
                yield _UNSENT
