"""Where a model's replies are in the cache, including those that it finished under a lower limit on tokens."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ...core.statuses import OK, REFUSED
from ...core.store import Store, digest
from .model import Backend, Model, Reply, Request

#: These did not reach the limit on tokens, so a higher one would have changed nothing.
_FINISHED = (OK, REFUSED)
#: The defaults of a model and of `collect`. Releases up to 0.2.0 did not note the limit that a reply finished under.
_DEFAULT_LIMITS = (128, 512)


def cache_key(backend: Backend, request: Request) -> str:
    """Return the key that the request's reply is stored under."""
    return digest(backend.identity(request))


class CacheKeys:
    """The keys of one backend. `backend_of` makes the same kind of backend for another model."""

    def __init__(self, backend: Backend, backend_of: Callable[[Model], Backend]) -> None:
        self._backend = backend
        self.of = cache(lambda request: cache_key(backend, request))
        self._limited_to = cache(lambda limit: backend_of(replace(backend.model, max_tokens=limit)))

    def entries(self, request: Request, reply: Reply) -> dict[str, Any]:
        """Return what to store: the reply, and if it finished, the limit under which to look for it."""
        entries: dict[str, Any] = {self.of(request): vars(reply)}
        if reply.status in _FINISHED and self._backend.max_reply_tokens:
            entries[self._key_of_limit(request)] = self._backend.max_reply_tokens
        return entries

    def stored(self, store: Store, request: Request) -> Any:
        """Return the fields of the request's stored reply, or None."""
        found = store.get(self.of(request))
        if found is not None or not self._backend.max_reply_tokens:
            return found
        for limit in dict.fromkeys([store.get(self._key_of_limit(request)), *_DEFAULT_LIMITS]):
            if limit is not None and limit < self._backend.max_reply_tokens:
                found = store.get(cache_key(self._limited_to(limit), request))
                if found is not None and found["status"] in _FINISHED:
                    return found
        return None

    def _key_of_limit(self, request: Request) -> str:
        return digest(["finished under", self._limited_to(1).identity(request)])
