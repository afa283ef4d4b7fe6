"""Getting replies: from the cache where they are stored, and otherwise by calling, within a spending cap."""

import math
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.progress import track
from ...core.records import Record
from ...core.store import Store, digest
from .hosted import HostedChat, HostedEmbeddings
from .local import LocalEmbeddings, LocalReader
from .model import (
    CUT_OFF,
    FAILED,
    OK,
    TOO_LONG,
    Answered,
    Backend,
    Model,
    Reply,
    Request,
    Stopped,
    likely_tokens,
    most_tokens,
)

#: After this many failed batches in a row the endpoint is taken to be down.
_MOST_FAILURES = 10
_UNSENT = f"not sent, after {_MOST_FAILURES} failures in a row"
_RESUME = "Every answer so far is stored, and the same command goes on from here."


def reader_backend(model: Model) -> Backend:
    return HostedChat(model) if model.base_url else LocalReader(model)


def embedding_backend(model: Model) -> Backend:
    return HostedEmbeddings(model) if model.base_url else LocalEmbeddings(model)


@dataclass(frozen=True, repr=False)
class Usage(Record):
    """One model's totals over distinct calls. Tokens, seconds and cost include the `stored` ones.

    Attributes:
        made: calls that this run made; in a dry run, those that it would make.
        seconds: summed over calls, so concurrent calls overlap.
        cost: None if the model has no price. In a dry run, of the calls to make, at four bytes a token and with
            every reply at full length.
        errors: why calls failed, with counts.
    """

    name: str
    model: str
    source: str
    stored: int
    made: int
    tokens_in: int
    tokens_out: int
    seconds: float
    cost: float | None
    errors: dict[str, int]


@dataclass
class _Log:
    backend: Backend
    replies: dict[str, Reply] = field(default_factory=dict)
    made: int = 0

    def check_alive(self, last: Reply, failures: int) -> None:
        """Stop at a model that has never given a whole answer, before more is spent on it or on the others."""
        model = self.backend.model
        if last.status == OK or any(reply.status == OK for reply in self.replies.values()):
            return
        if failures >= _MOST_FAILURES:
            raise Stopped(
                f"{failures} calls in a row to {model.name} failed, the last with: {last.text}. Check the model's "
                "settings, and that its server is up."
            )
        if model.base_url and sum(reply.status == CUT_OFF for reply in self.replies.values()) >= _MOST_FAILURES:
            raise Stopped(
                f"No reply of {model.name} has ended within {model.max_tokens} tokens. Raise its max_tokens: a "
                "reasoning model needs thousands."
            )


class Caller:
    """Spending is kept in the cache under `account`, so the cap holds across kills, reruns and parallel runs.

    The most that a call could cost is set aside before it is sent. What it did not use is given back after.
    """

    def __init__(self, store: Store, account: str = "", cap: float | None = None, *, dry_run: bool = False) -> None:
        self._store, self._account, self._cap, self.dry_run = store, account, cap, dry_run
        self._logs: dict[str, _Log] = {}

    @property
    def spent(self) -> float:
        """With whatever unanswered attempts may have cost."""
        return self._store.total(self._account)

    def check(self, backend: Backend) -> None:
        """Refuse before anything is paid for."""
        if self._cap is not None and backend.model.cost(1, backend.most_out) is None:
            raise InputError(
                f"A spending cap needs the price of {backend.model.name}. Give it its own entry in the config, with "
                "price_in and price_out per million tokens (0 if it is free), or use a config with no max_spend."
            )

    def lacks(self, backend: Backend, request: Request) -> bool:
        return self._store.get(digest(backend.identity(request))) is None

    def ask(self, backend: Backend, requests: Sequence[Request]) -> list[Reply]:
        """One reply for each request. Equal requests share one call. In a dry run, an unmade call has failed."""
        self.check(backend)
        log = self._logs.setdefault(backend.model.name, _Log(backend))
        keys = {request: digest(backend.identity(request)) for request in requests}
        todo = {}
        for request, key in keys.items():
            if key not in log.replies and (stored := self._store.get(key)) is not None:
                log.replies[key] = Reply(**stored)
            elif key not in log.replies:
                todo[key] = request
        log.made += len(todo)
        if self.dry_run:
            for key, request in todo.items():
                log.replies[key] = Reply(FAILED, "", (), likely_tokens(request.text), backend.most_out)
        elif todo:
            batches = backend.batches(list(todo.values()))
            backend.open()
            with closing(backend), closing(self._answer(backend, batches, keys, log)) as done:  # type: ignore[type-var]
                for _ in track(range(len(todo)), f"Asking {backend.model.name}"):
                    next(done)
        return [log.replies[keys[request]] for request in requests]

    def _answer(
        self, backend: Backend, batches: list[list[Request]], keys: dict[Request, str], log: _Log
    ) -> Iterator[Reply]:
        """Threads only call. This one stores each batch as it comes, also while stopping."""
        model, waiting, failures = backend.model, deque(batches), 0
        flying: dict[Future[Answered], list[Request]] = {}

        def worst(batch: Sequence[Request]) -> float:
            return model.cost(sum(most_tokens(each.text) for each in batch), backend.most_out * len(batch)) or 0.0

        def land() -> Future[Answered]:
            future = next(iter(wait(flying, return_when=FIRST_COMPLETED).done))
            batch, answered = flying.pop(future), Answered([]) if future.exception() else future.result()
            replies = {keys[request]: reply for request, reply in zip(batch, answered.replies, strict=False)}
            # A server's limit on length can be raised, and asking again costs nothing.
            unsettled = (FAILED, TOO_LONG) if model.base_url else (FAILED,)
            self._store.put({key: vars(reply) for key, reply in replies.items() if reply.status not in unsettled})
            log.replies |= replies
            used = sum(model.cost(reply.tokens_in, reply.tokens_out) or 0.0 for reply in answered.replies)
            self._store.add(self._account, used + worst(batch) * (answered.unbilled - backend.attempts))
            return future

        with ThreadPoolExecutor(backend.concurrency) as pool:
            try:
                while waiting or flying:
                    while waiting and len(flying) < backend.concurrency:
                        if not self._reserve(worst(waiting[0]) * backend.attempts):
                            break
                        batch = waiting.popleft()
                        flying[pool.submit(backend.call, batch)] = batch
                    if not flying:
                        raise Stopped(
                            f"Stopped at the spending cap: {self.spent:.4g} of {self._cap:g} is used, and the next "
                            f"call to {model.name} could pass it. Raise max_spend."
                        )
                    replies = land().result().replies
                    failures = failures + 1 if replies[0].status == FAILED else 0
                    if failures:  # prompts that always fail must not keep the others from being tried
                        waiting.reverse()
                    log.check_alive(replies[0], failures)
                    while waiting and failures >= _MOST_FAILURES:
                        unsent = {keys[request]: Reply(FAILED, _UNSENT) for request in waiting.pop()}
                        log.replies |= unsent
                        yield from unsent.values()
                    yield from replies
            except Stopped as reason:
                raise InputError(f"{reason} {_RESUME}") from None
            finally:
                while flying:
                    print(f"Stopping once the calls in flight ({len(flying)}) are stored.", file=sys.stderr)
                    with suppress(KeyboardInterrupt):  # the process would wait for their threads anyway
                        while flying:
                            land()

    def _reserve(self, amount: float) -> bool:
        return self._store.add(self._account, amount, math.inf if self._cap is None or not amount else self._cap)

    def embed(self, backend: Backend, texts: Sequence[str]) -> Floats | None:
        """(texts, dimensions) unit vectors. None in a dry run that would need calls."""
        replies = self.ask(backend, [Request(text) for text in texts])
        if lacking := [reply for reply in replies if reply.status != OK]:
            if self.dry_run:
                return None
            raise InputError(
                f"{backend.model.name} gave no embedding for {len(lacking):,} texts "
                f"({lacking[0].text or lacking[0].status}). {_RESUME}"
            )
        vectors = np.array([reply.vector for reply in replies], dtype=np.float64)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))

    def usage(self) -> tuple[Usage, ...]:
        totals = []
        for name, log in self._logs.items():
            model = log.backend.model
            counted = [reply for reply in log.replies.values() if reply.status == FAILED or not self.dry_run]
            tokens_in, tokens_out = (sum(getattr(r, part) for r in counted) for part in ("tokens_in", "tokens_out"))
            totals.append(
                Usage(
                    name,
                    model.model,
                    model.base_url or f"local, revision {getattr(log.backend, 'revision', '')[:12]}",
                    len(log.replies) - log.made,
                    log.made,
                    round(tokens_in),
                    round(tokens_out),
                    sum(reply.seconds for reply in counted),
                    model.cost(tokens_in, tokens_out),
                    dict(Counter(reply.text for reply in counted if reply.status == FAILED and reply.text)),
                )
            )
        return tuple(totals)
