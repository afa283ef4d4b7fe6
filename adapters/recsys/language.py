"""Hypotheses from a language model: asked for, validated, and asked for again a bounded number of times."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ...core.errors import InputError
from ...core.records import Record
from ...core.statuses import CUT_OFF, OK
from ...core.windows import Hypotheses
from ..models.billing import Billing
from ..models.caller import Caller
from ..models.model import Backend, Model, Reply, Request
from .prompts import HYPOTHESES_SCHEME, SUMMARY_SCHEME, HypothesisPrompting, Invalid, parse_guesses, parse_summary

#: Each scheme is tried on this many windows first, so that little is spent on a model that cannot answer.
_TRIAL_WINDOWS = 16

Answer = TypeVar("Answer")


@dataclass(frozen=True, repr=False)
class Generation(Record):
    """One scheme's calls. Windows with the same prompt share a call, so `calls` may be fewer than `windows`.

    Attributes:
        retried: windows whose first reply was invalid.
        problems: why windows have no answer in the end, with counts.
        seconds: the median and the 95th percentile of a call's duration.
    """

    scheme: str
    windows: int
    calls: int
    retried: int
    problems: dict[str, int]
    tokens_in: float
    tokens_out: float
    seconds: tuple[float, float]
    cost: float | None


class _Round(Generic[Answer]):
    """One scheme put to some windows. `parse(reply, window)` returns a window's answer, or raises `Invalid`."""

    def __init__(self, requests: Sequence[Request], parse: Callable[[Reply, int], Answer]) -> None:
        self.answers: dict[int, Answer] = {}
        self._requests = requests
        self._parse = parse
        self._last_problems: dict[int, str] = {}
        self._calls: dict[Request, Reply] = {}
        self._retried: set[int] = set()

    def run(self, caller: Caller, backend: Backend, retries: int) -> None:
        """Fill `answers`. A retry says what was wrong, since the same prompt at temperature 0 gets the same reply."""
        invalid = self._ask(caller, backend, dict(enumerate(self._requests)))
        for retry in range(1, retries + 1):
            self._retried.update(invalid)
            invalid = self._ask(caller, backend, {window: self._with_hint(window, retry) for window in invalid})

    def _ask(self, caller: Caller, backend: Backend, requests: dict[int, Request]) -> list[int]:
        """Ask once for each window, and return those whose reply came but was invalid."""
        replies = caller.ask(backend, list(requests.values()))
        invalid = []
        for (window, request), reply in zip(requests.items(), replies, strict=True):
            self._calls[request] = reply
            try:
                self.answers[window] = self._parse(reply, window)
            except Invalid as problem:
                self._last_problems[window] = str(problem)
                if reply.status in (OK, CUT_OFF):
                    invalid.append(window)
        return invalid

    def _with_hint(self, window: int, retry: int) -> Request:
        request = self._requests[window]
        hint = f"An earlier reply was of no use: {self._last_problems[window]}. Keep to the format, and be brief."
        question = f"{request.question}\n\n{hint}" if request.question else ""  # a template shows this, not the text
        return replace(request, text=f"{request.text}\n\n{hint}", question=question, repeat=retry)

    @property
    def problems(self) -> dict[str, int]:
        """Why windows have no answer, with counts."""
        return dict(Counter(problem for window, problem in self._last_problems.items() if window not in self.answers))

    def generation(self, scheme: str, model: Model) -> Generation:
        replies = self._calls.values()
        tokens_in = sum(reply.tokens_in for reply in replies)
        tokens_out = sum(reply.tokens_out for reply in replies)
        median, slow = np.percentile([reply.seconds for reply in replies], [50, 95])
        return Generation(
            scheme=scheme,
            windows=len(self._requests),
            calls=len(replies),
            retried=len(self._retried),
            problems=self.problems,
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            seconds=(median, slow),
            cost=Billing().total(model, replies),
        )


def ask_hypotheses(
    asking: HypothesisPrompting, caller: Caller, backends: Mapping[str, Backend], *, retries: int
) -> tuple[Hypotheses, tuple[Generation, ...]]:
    """Return the hypotheses about each window, and the calls of schemes A and B. `backends` has each's.

    A window is valid only if it has an answer under both schemes, so that they are compared on the same windows.
    """
    hypotheses = Hypotheses.blank(asking.windows, asking.shown)
    places = asking.places

    def ask(scheme: str, parse: Callable[[Reply, int], Answer]) -> tuple[dict[int, Answer], Generation]:
        backend = backends[scheme]
        requests = asking.requests(scheme, backend.model)
        trial = _Round(requests[:_TRIAL_WINDOWS], parse)
        trial.run(caller, backend, retries)
        if len(requests) >= _TRIAL_WINDOWS and not trial.answers and not caller.dry_run:
            raise InputError(
                f"{backend.model.name} gave no valid answer to scheme {scheme} for the first {_TRIAL_WINDOWS} windows "
                f"({'; '.join(trial.problems)}), so no more were sent. Raise max_tokens, or choose another model."
            )
        whole = _Round(requests, parse)
        whole.run(caller, backend, retries)
        return whole.answers, whole.generation(scheme, backend.model)

    # The harder scheme goes first, since a model that cannot answer it is of no use.
    guesses, calls_for_guesses = ask(HYPOTHESES_SCHEME, lambda reply, at: parse_guesses(reply, len(places[at])))
    summaries, calls_for_summaries = ask(SUMMARY_SCHEME, lambda reply, _: parse_summary(reply))
    for window in range(len(places)):
        hypotheses.valid[window] = window in guesses and window in summaries
        hypotheses.summary[window] = summaries.get(window, "")
        for rank, guess in enumerate(guesses.get(window, [])):
            cited_places = [places[window][line - 1] for line in guess.lines]
            hypotheses.texts[window, rank] = guess.text
            hypotheses.confidence[window, rank] = guess.confidence
            hypotheses.cited[window, rank, cited_places] = True
    return hypotheses, (calls_for_summaries, calls_for_guesses)
