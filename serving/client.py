"""An `openai` client on which the model "plan" runs a plan.

The plan's reply is handed back as an HTTP response for the client to read. So `parse`, `stream`, raw responses and
`with_options` work as they do for any other model.
"""

import asyncio
import copy
import inspect
import json
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, TypeVar

import httpx2
import openai

from ..core.errors import InputError, unknown
from ..core.served import MODEL
from .chunks import Json
from .driver import AsyncWork, Request
from .service import Service, SignalFunction

Result = TypeVar("Result")

_PATH = "/chat/completions"
#: The client marks a call with headers like these to get its response in another form.
_FORM_HEADERS = ("x-stainless-raw-response", "____stainless")
#: These describe the bytes that a server sent, and not those of the plan's reply.
_BODY_HEADERS = ("content-length", "content-encoding", "content-type", "transfer-encoding")


class _Target(NamedTuple):
    """Where a system is called: on its own `client`, or with None on the wrapped one, and with which `arguments`."""

    client: Any
    arguments: Mapping[str, Any]


def wrap(client: Any, service: Service, systems: Mapping[str, Any]) -> Any:
    """Return a copy of the client that serves the plan."""
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise InputError(f"wrap takes an openai.OpenAI or an openai.AsyncOpenAI, not a {type(client).__name__}.")
    if isinstance(client, _Serving):
        raise InputError("This client already serves a plan. Wrap the client that it was made from.")
    is_sync = isinstance(client, openai.OpenAI)
    if is_sync and any(map(inspect.iscoroutinefunction, service.signals.values())):
        raise InputError("A function in signals is async. Wrap an AsyncOpenAI, or give a plain function.")
    for name in systems.keys() - set(service.router.systems):
        raise unknown("system", name, service.router.systems)
    targets = {name: _target(name, systems.get(name, name), is_sync=is_sync) for name in service.router.systems}
    shared = {"_service": service, "_targets": targets, "_shadows": set(), "_first_timeout": client.timeout}
    # A copy keeps its client's class, as that of `with_options` does, so the plan is kept there.
    twin: Any = object.__new__(type(type(client).__name__, (_Sync if is_sync else _Async, type(client)), shared))
    vars(twin).update(vars(client))
    return twin.copy()


def _target(name: str, given: Any, *, is_sync: bool) -> _Target:
    if isinstance(given, str):
        given = {"model": given}
    arguments = {"model": name, **given} if isinstance(given, Mapping) else {"model": name, "client": given}
    client = arguments.pop("client", None)
    wanted = openai.OpenAI if is_sync else openai.AsyncOpenAI
    if not isinstance(client, wanted | None):
        raise InputError(
            f"In systems, {name!r} has a {type(client).__name__}. Give a model's name, or an openai.{wanted.__name__} "
            "like the client that is wrapped."
        )
    if arguments["model"] == MODEL:
        raise InputError(f"The system {name!r} would call the plan itself. Give its model's name in systems.")
    return _Target(client, arguments)


def _run_now(work: Awaitable[Result]) -> Result:
    """Return the result of a coroutine that blocks, and so is never suspended."""
    try:
        next(work.__await__())
    except StopIteration as finished:
        result: Result = finished.value
        return result
    raise AssertionError("a blocking call was suspended")


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


class _Calls:
    """Makes one request's calls, with the `options` that the app gave. It keeps each system's HTTP response."""

    def __init__(self, client: Any, options: Any) -> None:
        self._client, self._options = client, options
        self.responses: dict[str, httpx2.Response] = {}

    async def _post(self, system: str, body: Json, *, retries: bool, **form: Any) -> Any:
        client, arguments = self._client._targets[system]
        body = body | dict(arguments)
        extra = body.pop("extra_body", {})
        timeout = self._options.timeout
        if isinstance(timeout, openai.NotGiven) and self._client.timeout != self._client._first_timeout:
            timeout = self._client.timeout  # it is from `with_options`, and so holds on every endpoint
        options = {"timeout": body.pop("timeout", timeout), "security": self._options.security}
        if client is None:  # the app's headers may hold a key, so no other endpoint gets them
            headers = (self._options.headers or {}).items()
            options["headers"] = {key: each for key, each in headers if not key.lower().startswith(_FORM_HEADERS)}
            options["params"] = self._options.params
        if not retries:
            options["max_retries"] = 0
        return await _awaited((client or self._client).post(_PATH, body=body | extra, options=options, **form))

    async def complete(self, system: str, body: Json, *, retries: bool) -> Any:
        self.responses[system] = await self._post(system, body, retries=retries, cast_to=httpx2.Response)
        return self.responses[system].json()


class _SyncCalls(_Calls):
    async def stream(self, system: str, body: Json, *, retries: bool) -> AsyncGenerator[Json, None]:
        form = {"cast_to": object, "stream": True, "stream_cls": openai.Stream[object]}
        with await self._post(system, body, retries=retries, **form) as chunks:
            self.responses[system] = chunks.response
            for chunk in chunks:
                yield chunk

    async def signal(self, function: SignalFunction, completion: Json, messages: list[Any]) -> Any:
        return function(completion, messages)

    def later(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        shadows = self._client._shadows
        thread = threading.Thread(target=lambda: _run_now(work()), name="snrfloor shadow", daemon=False)
        thread.start()
        shadows -= {each for each in shadows.copy() if not each.is_alive()}
        shadows.add(thread)


class _AsyncCalls(_Calls, AsyncWork):
    def __init__(self, client: Any, options: Any) -> None:
        super().__init__(client, options)
        self.shadows = client._shadows

    async def stream(self, system: str, body: Json, *, retries: bool) -> AsyncGenerator[Json, None]:
        form = {"cast_to": object, "stream": True, "stream_cls": openai.AsyncStream[object]}
        async with await self._post(system, body, retries=retries, **form) as chunks:
            self.responses[system] = chunks.response
            async for chunk in chunks:
                yield chunk


class _Events(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A stream's `first` chunk and the `rest`, as server-sent events."""

    def __init__(self, first: Json, rest: AsyncGenerator[Json, None]) -> None:
        self._first, self._rest = first, rest

    def __iter__(self) -> Iterator[bytes]:
        chunk: Json | None = self._first
        while chunk is not None:
            yield _event(chunk)
            chunk = _run_now(anext(self._rest, None))
        yield b"data: [DONE]\n\n"

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield _event(self._first)
        async for chunk in self._rest:
            yield _event(chunk)
        yield b"data: [DONE]\n\n"

    def close(self) -> None:
        _run_now(self._rest.aclose())

    async def aclose(self) -> None:
        await self._rest.aclose()


def _event(chunk: Json) -> bytes:
    return f"data: {json.dumps(chunk)}\n\n".encode()


class _Serving:
    """What the sync and the async client share. `_shadows` are the threads or the tasks that are under way."""

    _service: ClassVar[Service]
    _targets: ClassVar[Mapping[str, _Target]]
    _shadows: ClassVar[set[Any]]
    _first_timeout: ClassVar[Any]

    @staticmethod
    def _is_for_plan(options: Any) -> bool:
        return options.url == _PATH and isinstance(options.json_data, dict) and options.json_data.get("model") == MODEL

    async def _served(self: Any, calls: Any, cast_to: Any, options: Any, *, stream: bool, stream_cls: Any) -> Any:
        request = Request(self._service, calls, options.json_data | dict(options.extra_json or {}))
        if stream:
            chunks = request.chunks()
            body: Json = {"stream": _Events(await anext(chunks), chunks)}
        else:
            body = {"content": json.dumps(await request.reply()).encode()}
        original = calls.responses[request.answered_by]
        headers = [(name, value) for name, value in original.headers.multi_items() if name not in _BODY_HEADERS]
        headers.append(("content-type", "text/event-stream" if stream else "application/json"))
        cast_to = self._maybe_override_cast_to(cast_to, options)
        sent = copy.copy(original.request)
        if options.headers:
            sent.headers = httpx2.Headers({key: each for key, each in options.headers.items() if isinstance(each, str)})
        response = httpx2.Response(original.status_code, headers=headers, request=sent, **body)
        form = {"cast_to": cast_to, "stream": stream, "stream_cls": stream_cls}
        return await _awaited(self._process_response(options=options, response=response, **form))


class _Sync(_Serving):
    def request(self, cast_to: Any, options: Any, *, stream: bool = False, stream_cls: Any = None) -> Any:
        if not self._is_for_plan(options):
            return super().request(cast_to, options, stream=stream, stream_cls=stream_cls)  # type: ignore[misc]
        return _run_now(self._served(_SyncCalls(self, options), cast_to, options, stream=stream, stream_cls=stream_cls))

    def close(self) -> None:
        """Wait for the shadow calls, and close the connections."""
        for thread in self._shadows.copy():
            thread.join()
        super().close()  # type: ignore[misc]


class _Async(_Serving):
    async def request(self, cast_to: Any, options: Any, *, stream: bool = False, stream_cls: Any = None) -> Any:
        if not self._is_for_plan(options):
            return await super().request(cast_to, options, stream=stream, stream_cls=stream_cls)  # type: ignore[misc]
        return await self._served(_AsyncCalls(self, options), cast_to, options, stream=stream, stream_cls=stream_cls)

    async def close(self) -> None:
        """Wait for the shadow calls, and close the connections."""
        await asyncio.gather(*self._shadows, return_exceptions=True)
        await super().close()  # type: ignore[misc]
