"""Getting replies: from the cache where they are stored, and otherwise by calling, within a spending cap."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.progress import track
from ...core.statuses import FAILED, OK
from ...core.store import Store, cache_file, open_store
from .billing import Billing, PriceLookup
from .dispatch import Batch, Dispatch, Lane
from .hosted import HostedChat, HostedEmbeddings
from .keys import CacheKeys
from .local import LocalEmbeddings
from .local_reader import LocalReader
from .model import Backend, Model, Reply, Request, Stopped, likely_tokens, most_tokens
from .usage import ReplyLog, Spending, Usage

RESUME = "Every answer so far is stored, and the same command goes on from here."
_NOT_MADE = Reply(FAILED, "not sent, since the run had stopped")
#: Vectors are divided by at least this, so that one of zeros stays zero.
_LEAST_NORM = 1e-300
#: OpenAI caches no prompt of fewer tokens.
_SHORTEST_CACHED = 1024
#: Laid out like the papers' prompts, with a system turn.
PAPER = "paper"
#: One turn with the question last, which suits small models.
PLAIN = "plain"
LAYOUTS = (PAPER, PLAIN)


def reader_backend(model: Model) -> Backend:
    """Return what answers prompts for this model."""
    return HostedChat(model) if model.hosted else LocalReader(model)


def embedding_backend(model: Model) -> Backend:
    """Return what embeds texts for this model."""
    return HostedEmbeddings(model) if model.hosted else LocalEmbeddings(model)


def _stored_reply(stored: Mapping[str, Any], model: Model, request: Request) -> Reply:
    """Return a reply from the cache. Where there was no count, version 0.2.0 stored zero or the cap's worst case."""
    reply = Reply(**stored)
    if "counted" in stored or not model.hosted:
        return reply
    is_worst_case = reply.tokens_in == most_tokens(model.prompt_text(request))
    if is_worst_case or (reply.status == OK and not reply.tokens_in):
        return replace(reply, tokens_in=0, tokens_out=0, counted=False)
    return reply


class Caller:
    """Makes every model call of a run. Its spending is kept in `store` under `account`, and is held to `cap`."""

    def __init__(
        self,
        store: Store,
        account: str = "",
        cap: float | None = None,
        *,
        dry_run: bool = False,
        lookup: PriceLookup | None = None,
    ) -> None:
        self.dry_run = dry_run
        self.billing = Billing(lookup)
        self.spending = Spending(store, account, cap, self.billing)
        self._store = store
        self._logs: dict[str, ReplyLog] = {}
        self._known_keys: dict[Backend, CacheKeys] = {}
        self._connected: set[Backend] = set()
        self._connections: ExitStack | None = None
        self._is_closed = False

    def close(self) -> None:
        """Make no more calls. One that is asked for from now on fails, unless it is stored."""
        self._is_closed = True

    def is_stored(self, backend: Backend, request: Request) -> bool:
        return self._keys(backend).stored(self._store, request) is not None

    def check_ready(self, backend: Backend, requests: Iterable[Request] | None, notes: Notes) -> bool:
        """Refuse now what would stop this model later, before any other is paid. A dry run only remarks on it.

        It returns whether there are calls to make, since stored answers need no key. None stands for `requests`
        that are not known yet.
        """
        if requests is not None and all(self.is_stored(backend, request) for request in requests):
            return False
        self.spending.check_priced(backend)
        try:
            notes.remark(*backend.check_ready(online=not self.dry_run))
        except InputError as error:
            if not self.dry_run:
                raise
            notes.remark(str(error))
        return True

    def cautions(self) -> list[Caution]:
        """Return the signs that some replies are not what they seem."""
        return [caution for log in self._logs.values() for caution in log.cautions()]

    def cost_cautions(self, model: Model) -> list[Caution]:
        """Return the signs that the costs of this model's replies are wrong."""
        log = self._logs.get(model.name)
        return [] if log is None else list(log.cost_cautions())

    def ask(self, backend: Backend, requests: Sequence[Request]) -> list[Reply]:
        """Return one reply for each request. Equal requests share one call.

        In a dry run, a call that is not stored comes back as failed, with a guess at its tokens.
        """
        log, keys = self._log(backend), self._keys(backend)
        self.ask_together([(backend, request) for request in requests])
        return [log.replies.get(keys.of(request), _NOT_MADE) for request in requests]

    def ask_together(self, calls: Sequence[tuple[Backend, Request]]) -> None:
        """Make those of the calls that have no reply yet. `reply` then gives each, however this ends.

        Hosted models are all in flight at once, and their calls start in this order. Local ones take turns in memory.
        """
        unanswered: dict[tuple[Backend, str], Request] = {}
        for backend, request in calls:
            if self.reply(backend, request) is None:
                unanswered.setdefault((backend, self._keys(backend).of(request)), request)
        waiting = [(backend, request) for (backend, _), request in unanswered.items()]
        backends = list(dict.fromkeys(backend for backend, _ in waiting))
        if self._is_closed:
            return
        for backend in backends:
            self.spending.check_priced(backend)
        if self.dry_run:
            for (backend, key), request in unanswered.items():
                tokens_in = likely_tokens(backend.model.prompt_text(request))
                self._log(backend).add(key, Reply(FAILED, tokens_in=tokens_in, tokens_out=backend.max_reply_tokens))
            return
        hosted = [backend for backend in backends if backend.model.hosted]
        for together in filter(None, [hosted, *([backend] for backend in backends if backend not in hosted)]):
            self._call(together, [call for call in waiting if call[0] in together])

    def reply(self, backend: Backend, request: Request) -> Reply | None:
        """Return the reply that this run or the cache has, without calling. It counts in the model's usage."""
        log, keys = self._log(backend), self._keys(backend)
        key = keys.of(request)
        log.requests[key] = request
        if key not in log.replies:
            stored = keys.stored(self._store, request)
            if stored is None:
                return None
            reply = log.replies[key] = _stored_reply(stored, backend.model, request)
            log.unitemised += "tokens_cached" not in stored and reply.tokens_in >= _SHORTEST_CACHED
        return log.replies[key]

    def adopt(self, backend: Backend, name: str, reply: Reply) -> None:
        """Count a reply that was bought elsewhere among the model's stored ones, under a `name` of its own."""
        self._log(backend).replies[name] = reply

    def _keys(self, backend: Backend) -> CacheKeys:
        if backend not in self._known_keys:
            self._known_keys[backend] = CacheKeys(backend, reader_backend)
        return self._known_keys[backend]

    def _log(self, backend: Backend) -> ReplyLog:
        if backend.model.name not in self._logs:
            self._logs[backend.model.name] = ReplyLog(backend, self.billing)
        return self._logs[backend.model.name]

    @contextmanager
    def staying_connected(self) -> Iterator[None]:
        """Keep each hosted model's connections, and what is known of its rate limit, from one `ask` to the next.

        More is to be asked, so a model that is down then stops the run.
        """
        with ExitStack() as self._connections:
            try:
                yield
            finally:
                self._connections = None
                self._connected.clear()

    def _call(self, backends: Sequence[Backend], calls: Sequence[tuple[Backend, Request]]) -> None:
        place = {call: at for at, call in enumerate(calls)}
        batches = []
        with ExitStack() as opened:
            for backend in backends:
                lane = Lane(backend, self._log(backend), self._keys(backend))
                self._open(lane, opened)
                requests = [request for own, request in calls if own is backend]
                batches += [Batch(lane, each) for each in backend.batches(requests)]
            if len(backends) > 1:
                batches.sort(key=lambda batch: place[batch.lane.backend, batch.requests[0]])
            stops_if_down = len(backends) > 1 or self._connections is not None
            dispatch = Dispatch(batches, self._store, self.spending, stops_if_down=stops_if_down)
            replies = opened.enter_context(closing(dispatch.replies()))
            try:
                for _ in track(calls, f"Asking {backends[0].model.name}" if len(backends) == 1 else "Asking"):
                    next(replies)
            except Stopped as reason:
                raise type(reason)(f"{reason} {RESUME}") from None

    def _open(self, lane: Lane, opened: ExitStack) -> None:
        backend = lane.backend
        if backend in self._connected:
            return
        self.spending.learn(backend.model, lane.log.replies.values())
        backend.open(lane.log.replies.values())
        if self._connections is not None and backend.model.hosted:
            self._connected.add(backend)
            opened = self._connections
        opened.callback(backend.close)

    def embed(self, backend: Backend, texts: Sequence[str]) -> Floats | None:
        """Return (texts, dimensions) unit vectors, or None in a dry run that would need calls."""
        replies = self.ask(backend, [Request(text) for text in texts])
        lacking = [reply for reply in replies if reply.status != OK]
        if lacking and self.dry_run:
            return None
        if lacking:
            problem = lacking[0].text or lacking[0].status
            raise InputError(f"{backend.model.name} gave no embedding for {len(lacking):,} texts ({problem}). {RESUME}")
        vectors = np.array([reply.vector for reply in replies], dtype=np.float64)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(norms, _LEAST_NORM))

    def usage(self) -> tuple[Usage, ...]:
        """Return each model's totals, in the order that they were first asked."""
        return tuple(log.usage(dry_run=self.dry_run) for log in self._logs.values())


@contextmanager
def caller_for(
    out: Path, cache: Path | None, max_spend: float | None, dry_run: bool, lookup: PriceLookup | None = None
) -> Iterator[Caller]:
    """Open a run's cache for model calls. One outside its folder may be shared, so spending is kept by folder."""
    file = cache_file(out, cache, dry_run=dry_run)
    shared = file is not None and file.resolve().parent != out.resolve()
    with open_store(file) as store:
        yield Caller(store, str(out.resolve()) if shared else "", max_spend, dry_run=dry_run, lookup=lookup)


def layout_to_use(
    asked: str | None, calls: Callable[[str], Iterable[tuple[Backend, Request]]], caller: Caller, notes: Notes
) -> str:
    """Return the layout that was `asked` for. By default it is the papers', unless only the other has replies."""

    def is_begun(layout: str) -> bool:
        return any(caller.is_stored(backend, request) for backend, request in calls(layout))

    if asked is not None:
        return asked
    if is_begun(PAPER) or not is_begun(PLAIN):
        return PAPER
    notes.remark(
        f'The cache holds replies to the {PLAIN} prompts, so this run keeps them. To ask afresh: prompts = "{PAPER}"'
    )
    return PLAIN
