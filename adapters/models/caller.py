"""Getting replies: from the cache where they are stored, and otherwise by calling, within a spending cap."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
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
from ...core.store import Store, cache_file, digest, open_store
from .billing import Billing, PriceLookup
from .dispatch import Dispatch
from .hosted import HostedChat, HostedEmbeddings
from .local import LocalEmbeddings
from .local_reader import LocalReader
from .model import Backend, Model, Reply, Request, Stopped, likely_tokens, most_tokens
from .usage import ReplyLog, Spending, Usage

RESUME = "Every answer so far is stored, and the same command goes on from here."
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


def cache_key(backend: Backend, request: Request) -> str:
    """Return the key that the request's reply is stored under."""
    return digest(backend.identity(request))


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

    def is_stored(self, backend: Backend, request: Request) -> bool:
        return self._store.get(cache_key(backend, request)) is not None

    def check_ready(self, backend: Backend, requests: Iterable[Request] | None, notes: Notes) -> bool:
        """Refuse now what would stop this model later, before any other is paid. A dry run only remarks on it.

        It returns whether there are calls to make, since stored answers need no key. None stands for `requests`
        that are not known yet.
        """
        self.spending.check_priced(backend)
        if requests is not None and all(self.is_stored(backend, request) for request in requests):
            return False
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
        self.spending.check_priced(backend)
        log = self._logs.setdefault(backend.model.name, ReplyLog(backend, self.billing))
        keys = {request: cache_key(backend, request) for request in requests}
        unanswered = self._load_stored(keys, log)
        log.made += len(unanswered)
        if self.dry_run:
            for key, request in unanswered.items():
                tokens_in = likely_tokens(backend.model.prompt_text(request))
                log.replies[key] = Reply(FAILED, tokens_in=tokens_in, tokens_out=backend.max_reply_tokens)
        elif unanswered:
            self._call(Dispatch(backend, log, keys, self._store, self.spending), log, list(unanswered.values()))
        log.note_cut_prompts({key: backend.model.prompt_text(request) for request, key in keys.items()})
        return [log.replies[keys[request]] for request in requests]

    def _load_stored(self, keys: Mapping[Request, str], log: ReplyLog) -> dict[str, Request]:
        """Put the stored replies into the log, and return the requests that still have none, by key."""
        unanswered = {}
        for request, key in keys.items():
            if key in log.replies:
                continue
            stored = self._store.get(key)
            if stored is None:
                unanswered[key] = request
            else:
                reply = log.replies[key] = _stored_reply(stored, log.backend.model, request)
                log.unitemised += "tokens_cached" not in stored and reply.tokens_in >= _SHORTEST_CACHED
        return unanswered

    def _call(self, dispatch: Dispatch, log: ReplyLog, requests: list[Request]) -> None:
        backend = dispatch.backend
        self.spending.learn(backend.model, log.replies.values())
        backend.open(log.replies.values())
        try:
            with closing(backend), closing(dispatch.replies(requests)) as replies:
                for _ in track(requests, f"Asking {backend.model.name}"):
                    next(replies)
        except Stopped as reason:
            raise InputError(f"{reason} {RESUME}") from None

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
