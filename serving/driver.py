"""One request's way through a plan: its calls, any fallback, its shadow calls and its lines in the log.

It is written once, as a coroutine. A blocking `Backend` never suspends it, so the sync client runs the same code.
"""

import asyncio
import copy
import inspect
import math
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from ..core.answers import answer_key
from ..core.cells import to_label
from ..core.completions import prompt_of, status_of, tokens_of, tool_calls_of
from ..core.plans import Route
from ..core.served import EXPLORE, FALLBACK, PLAN, SHADOW
from ..core.statuses import CANCELLED, FAILED
from .call_log import CallLog, warn
from .chunks import Json, chunks_of, completion_of, has_begun
from .router import Replies, Step
from .rows import Rows
from .service import Service, SignalFunction
from .signals import SIGNALS

#: The HTTP statuses that blame the request itself.
_BAD_REQUESTS = (400, 413, 422)


class Backend(Protocol):
    """Makes one request's calls. Without `retries`, a failure is raised at once, since another system will step in."""

    async def complete(self, system: str, body: Json, *, retries: bool) -> Any: ...

    def stream(self, system: str, body: Json, *, retries: bool) -> AsyncGenerator[Json, None]: ...

    async def signal(self, function: SignalFunction, completion: Json, messages: list[Any]) -> Any: ...

    def later(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Start the work off the request's path."""


class AsyncWork:
    """Runs signals' functions and shadow calls beside an event loop's requests. `shadows` are the tasks under way."""

    shadows: set["asyncio.Task[None]"]

    async def signal(self, function: SignalFunction, completion: Json, messages: list[Any]) -> Any:
        value = await asyncio.to_thread(function, completion, messages)
        return await value if inspect.isawaitable(value) else value

    def later(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        task = asyncio.create_task(work())
        self.shadows.add(task)
        task.add_done_callback(self.shadows.discard)


class NoReply(RuntimeError):
    """A server answered with something that is no chat completion."""


@dataclass(eq=False)
class _Call:
    """A call to a `system`. While it is being streamed it has its `rest`, and the `chunks` that have come."""

    system: str
    role: str
    chance: float
    reads: Sequence[str] = ()
    started: float = field(default_factory=time.perf_counter)
    seconds: float = 0.0
    status: str = FAILED
    completion: Json | None = None
    error: BaseException | None = None
    signals: dict[str, Any] = field(default_factory=dict)
    signal_cost: float | None = None
    chunks: list[Json] = field(default_factory=list)
    rest: AsyncGenerator[Json, None] | None = None

    @property
    def has_answered(self) -> bool:
        return self.rest is not None or self.status not in (FAILED, CANCELLED)

    @property
    def may_be_billed(self) -> bool:
        """A server that refused the call, or was never reached, charges nothing. One that was given up on may."""
        gave_up = self.status == CANCELLED or "timeout" in type(self.error).__name__.lower()
        return gave_up or bool(self.chunks) or self.completion is not None

    def end(self, completion: Any, error: BaseException | None = None) -> None:
        self.seconds = time.perf_counter() - self.started
        self.error = error
        with suppress(LookupError, TypeError, AttributeError):
            self.status = status_of(completion["choices"][0])
            self.completion = completion
        if error is not None:
            self.status = FAILED if isinstance(error, Exception) else CANCELLED
        elif self.completion is None:
            self.error = NoReply(f"{self.system} answered with no chat completion.")


class Request:
    """A request for the plan. Its `body` has a chat completion's arguments, and may have the router's `features`."""

    def __init__(self, service: Service, backend: Backend, body: Mapping[str, Any]) -> None:
        self.id = f"plan-{secrets.token_hex(12)}"
        self.answered_by: str | None = None
        self._service, self._router, self._backend = service, service.router, backend
        self._time = datetime.now(UTC).isoformat(timespec="microseconds")
        self._body = {key: value for key, value in body.items() if key not in ("stream", "stream_options", "features")}
        self._is_streamed = bool(body.get("stream"))
        self._stream_options = body.get("stream_options") or {}
        self._features = body.get("features") or {}
        self._encoded: Rows | None = None
        self._calls: list[_Call] = []
        self._unlogged: list[_Call] = []
        self._answers: list[str] = []
        self._fallback: str | None = None
        self._is_explored = service.explore > 0 and service.lots.random() < service.explore
        self._shadow_chance = 1.0 if self._is_explored else service.shadow
        self._is_shadowed = self._is_capped = False
        if service.call_log is not None and self._shadow_chance:
            self._draw_for_shadow(service.call_log)

    def _draw_for_shadow(self, log: CallLog) -> None:
        """The lot is drawn before any call, so that the shadowed requests are a random sample."""
        day = self._time[:10]
        self._is_capped = log.is_full(day)
        if not self._is_capped and self._service.lots.random() < self._shadow_chance:
            self._is_shadowed = log.take_place(day, self._service.shadow_cap)
            self._is_capped = not self._is_shadowed
        if self._is_capped:
            self._shadow_chance = 0.0

    async def reply(self) -> Json:
        """Return the plan's answer as a chat completion, or raise the reference's error if no system gives one."""
        call = await self._answer()
        assert call.completion is not None
        self._finish(call)
        return self._as_asked(call.completion)

    async def chunks(self) -> AsyncGenerator[Json, None]:
        """Yield the same as a stream. Only a reply that is final comes as it is written."""
        call = await self._answer()
        with_usage = bool(self._stream_options.get("include_usage"))
        if call.rest is None:
            assert call.completion is not None
            self._finish(call)
            for chunk in chunks_of(self._as_asked(call.completion), with_usage=with_usage):
                yield chunk
            return
        stopped: BaseException | None = None
        try:
            async with aclosing(call.rest) as rest:
                for chunk in call.chunks:
                    yield chunk | {"id": self.id}
                async for chunk in rest:
                    call.chunks.append(chunk)
                    if with_usage or chunk.get("choices"):
                        yield chunk | {"id": self.id}
        except BaseException as error:
            stopped = error
            raise
        finally:
            whole = None
            with suppress(TypeError, AttributeError):
                whole = completion_of(call.chunks)
            is_whole = whole is not None and whole["choices"][0]["finish_reason"]
            call.rest = None
            call.end(whole, None if is_whole else stopped)  # a reader may well stop at the finish_reason
            await self._read(call)
            self._finish(call)

    def _as_asked(self, completion: Json) -> Json:
        """Return the reply under the request's id, without log probabilities that only the plan asked for."""
        choices = completion["choices"]
        if not self._body.get("logprobs"):
            choices = [each | {"logprobs": None} if isinstance(each, dict) else each for each in choices]
        return completion | {"id": self.id, "choices": choices}

    async def _answer(self) -> _Call:
        try:
            call = await self._by_plan()
        except BaseException:
            self._finish(None)
            raise
        self.answered_by = call.system
        return call

    async def _by_plan(self) -> _Call:
        """Return the call whose answer is used."""
        service, router = self._service, self._router
        replies: dict[str, Mapping[str, Any]] = {}
        chance = 1 - service.explore
        call = None
        while True:
            try:
                step = self._explored_step() if self._is_explored else self._step(replies)
            except Exception as error:
                warn("A request went to the reference, since the plan could not read it", error)
                return await self._fall_back("error", chance)
            if step is None:
                return await self._fall_back("unfamiliar", chance)
            if step.system is None:
                assert call is not None
                return call
            chance *= step.chance
            is_explorable = service.explore and not replies and step.system in router.contenders
            at_random = service.explore / len(router.contenders) if is_explorable else 0.0
            call = _Call(step.system, EXPLORE if self._is_explored else PLAN, chance + at_random, step.reads)
            await self._make(call)
            if not call.has_answered:
                return await self._fall_back("failed", call.chance)
            if self._is_explored or not step.reads:
                return call
            fitted = [name for name in step.reads if router.rule.expects(name, self._route)]
            if any(call.signals[name] is None for name in fitted):
                return await self._fall_back("signal", chance)
            replies[call.system] = {name: call.signals[name] if name in fitted else None for name in step.reads}

    @property
    def _route(self) -> Route:
        return tuple(self._router.systems.index(call.system) for call in self._calls)

    def _step(self, replies: Replies) -> Step | None:
        """Return the plan's next step, or None if the request is unfamiliar."""
        router = self._router
        base, column = router.systems[0], router.confidence_column
        if column and not replies:  # an audit's router that reads this decides once its base has answered
            return Step(base, 1.0, ("confidence",))
        if self._encoded is None:
            self._encoded = router.encoded(self._row() | ({column: replies[base]["confidence"]} if column else {}))
            if router.unfamiliar(self._encoded).item():
                return None
        step = router.step(self._encoded, {} if column else replies)
        return step._replace(system=None) if column and step.system == base else step

    def _explored_step(self) -> Step:
        """Return a system at random, with the chance that the plan itself would call it first."""
        router = self._router
        system = self._service.lots.choice(router.contenders)
        chances = {router.systems[0]: 1.0} if router.confidence_column else router.step_chances(self._row(), {})
        is_stepped = self._is_shadowed and (router.rule.open_routes or router.confidence_column)
        return Step(system, chances.get(system, 0.0), self._service.explored_signals if is_stepped else ())

    def _row(self) -> Json:
        """Return the request as the router reads it. Its first column of text is the prompt, unless that is given."""
        texts = self._router.text_columns
        return {texts[0]: prompt_of(self._body["messages"]), **self._features} if texts else dict(self._features)

    async def _fall_back(self, reason: str, chance: float) -> _Call:
        """Return the reference's answer, or else any that there is already, or else another system's."""
        self._fallback = reason
        first = self._service.stand_ins[0]
        for system in self._service.stand_ins:
            call = next((each for each in self._calls if each.system == system), None)
            if call is None:
                call = _Call(system, FALLBACK, chance)
                await self._make(call)
            if call.has_answered:
                return call
            if earlier := [each for each in self._calls if each.has_answered]:
                return earlier[-1]
            if system == first and getattr(call.error, "status_code", None) in _BAD_REQUESTS:
                break
        if doubtful := [each for each in self._calls if each.completion is not None]:
            return doubtful[-1]
        raise next(each.error for each in self._calls if each.system == first and each.error)

    async def _make(self, call: _Call) -> None:
        """Make the call, and work out its signals. Only a cancellation is raised."""
        self._log_ended()
        self._calls.append(call)
        self._unlogged.append(call)
        try:
            await self._send(call)
        except Exception as error:
            call.end(None, error)
        except BaseException as error:
            call.end(None, error)
            raise
        if call.rest is None:
            await self._read(call)

    async def _read(self, call: _Call) -> None:
        """Work out the signals that the plan needs of a reply, and its answer if that is to be compared."""
        if not call.has_answered:
            return
        for name in dict.fromkeys([*call.reads, *(["answer"] if self._is_shadowed else [])]):
            call.signals[name] = await self._signal(call, name)

    async def _send(self, call: _Call, turned_away: Sequence[str] = ()) -> None:
        """Send it, and again without any argument of ours that its server turns away.

        That is not remembered, since a server may refuse an argument only beside this request's own.
        """
        is_streamed = self._is_streamed and not call.reads and call.role != SHADOW
        ours: Json = {}
        if is_streamed:
            ours["stream_options"] = {**self._stream_options, "include_usage": True}
        elif self._needs_log_probabilities(call):
            ours["logprobs"] = True
        ours = {key: value for key, value in ours.items() if key not in turned_away}
        retries = call.system == self._service.stand_ins[0] or call.role in (SHADOW, FALLBACK)
        try:
            if not is_streamed:
                return call.end(await self._backend.complete(call.system, self._body | ours, retries=retries))
            rest = self._backend.stream(call.system, self._body | ours | {"stream": True}, retries=retries)
            async for chunk in rest:
                call.chunks.append(chunk)
                if has_begun(chunk):
                    call.rest = rest
                    return None
            raise NoReply(f"The stream of {call.system} ended before its reply began.")
        except Exception as error:
            is_about_ours = [key for key in ours if key.removesuffix("s") in str(error).lower()]
            if not is_about_ours or getattr(error, "status_code", None) not in (*_BAD_REQUESTS, 403):
                raise
            return await self._send(call, is_about_ours)

    def _needs_log_probabilities(self, call: _Call) -> bool:
        if "confidence" not in call.reads or "confidence" in self._service.signals or self._body.get("logprobs"):
            return False
        return call.role != PLAN or self._router.rule.expects("confidence", self._route)

    async def _signal(self, call: _Call, name: str) -> Any:
        """Return the reply's signal, or None if it cannot be had."""
        assert call.completion is not None
        try:
            if name not in self._service.signals:
                return SIGNALS[name].of_reply(call.completion, self._router.layout)  # type: ignore[misc]
            value = await self._backend.signal(self._service.signals[name], call.completion, self._body["messages"])
            if isinstance(value, tuple):
                value, dollars = value
                call.signal_cost = (call.signal_cost or 0.0) + float(dollars)
            if value is None or name == "answer":
                return value
            return None if math.isnan(value := float(value)) else value
        except Exception as error:
            warn(f"The signal {name!r} could not be worked out", error)
            return None

    def _finish(self, used: _Call | None) -> None:
        """Log the request's last call, and start any shadow calls."""
        if self._service.call_log is None:
            return
        try:
            self._log_ended(self._about_request(used))
            if not self._is_shadowed:
                return
            wanted = self._router.contenders if self._is_explored else self._service.shadowed
            if systems := [name for name in wanted if all(each.system != name for each in self._calls)]:
                self._body = copy.deepcopy(self._body)  # an app goes on with its own list of messages
                self._backend.later(lambda: self._shadow(systems))
        except Exception as error:
            warn("A request's last line or its shadow calls were lost", error)

    async def _shadow(self, systems: Sequence[str]) -> None:
        service = self._service
        chance = service.explore if self._is_explored else (1 - service.explore) * self._shadow_chance
        try:
            for system in systems:
                await self._make(_Call(system, SHADOW, chance, service.explored_signals if self._is_explored else ()))
        finally:
            self._log_ended()

    def _about_request(self, used: _Call | None) -> Json:
        service = self._service
        row: Json = {}
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            row = self._row() if service.keep_text else dict(self._features)
        example = row.pop(self._router.id_column or "id", None)
        features = {name: each for name, each in row.items() if service.keep_text or name in service.logged_features}
        return {
            "answered_by": "" if used is None else used.system,
            "fallback": self._fallback,
            "explored": self._is_explored or None,
            "shadow": self._shadow_chance,
            "shadowed": self._is_shadowed,
            "capped": self._is_capped or None,
            "example": to_label(example) or None,
            "features": features or None,
            "messages": self._body.get("messages") if service.keep_text else None,
        }

    def _log_ended(self, about_request: Json | None = None) -> None:
        """Write the line of the last call, unless that has been done."""
        log = self._service.call_log
        if log is None or not self._unlogged:
            return
        try:
            log.write(self._line(self._unlogged.pop()) | (about_request or {}))
        except Exception as error:
            warn(f"A call is missing from the log {log.path}", error)

    def _line(self, call: _Call) -> Json:
        service, completion = self._service, call.completion or {}
        tokens = tokens_of(completion.get("usage"), call.status)
        error, http_status = call.error, getattr(call.error, "status_code", None)
        return {
            "plan": self._router.fingerprint,
            "id": self.id,
            "time": self._time,
            "system": call.system,
            "role": call.role,
            "chance": call.chance,
            "status": call.status,
            # A server's message may quote the prompt or the key.
            "error": None if error is None else f"{type(error).__name__} {http_status or ''}".strip(),
            "seconds": round(call.seconds, 4),
            "cost": service.cost(call.system, completion, tokens) if call.may_be_billed else 0.0,
            **tokens,
            "model": completion.get("model"),
            "reply_id": completion.get("id"),
            "signals": {name: value for name, value in call.signals.items() if name != "answer"} or None,
            "signal_cost": call.signal_cost,
            "answer": self._answer_number(call) if "answer" in call.signals else None,
            "answer_as": self._router.layout.get("answer") or None if "answer" in call.signals else None,
            "message": completion["choices"][0].get("message") if service.keep_text and completion else None,
        }

    def _answer_number(self, call: _Call) -> int | None:
        """Return the place of the reply's answer among this request's distinct ones, which shows who agrees."""
        assert call.completion is not None
        answer = call.signals["answer"]
        if "answer" not in self._service.signals:
            answer = tool_calls_of(call.completion["choices"][0]["message"]) or answer
        key = "" if answer is None else answer_key(str(answer))
        if key and key not in self._answers:
            self._answers.append(key)
        return self._answers.index(key) if key else None
