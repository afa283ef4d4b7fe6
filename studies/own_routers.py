"""Users' own routers: anything with `next_system` or `decide`, asked about every example to make a plan."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..core import plans
from ..core.arrays import Floats
from ..core.errors import InputError, listing
from ..core.scores import CONFIDENCE
from ..core.values import in_row_order
from ..serving.router import Router
from ..serving.rows import as_rows


class WrongRouter(InputError):
    """A user's router gives an answer that no plan can follow."""


def is_router(given: Any) -> bool:
    """Return whether `given` says which system to call."""
    has_method = any(callable(getattr(given, name, None)) for name in ("next_system", "decide"))
    return has_method and not isinstance(given, type)


def plan_of(router: Any, systems: Sequence[str], requests: pd.DataFrame, signals: Mapping[str, Floats]) -> plans.Plan:
    """Return what a router does on the `requests`, over k `systems` whose replies have these `signals` (n, k).

    It sees a signal only once it has paid for that call, and never sees a score.
    """
    if not is_router(router):
        raise InputError(f"A {type(router).__name__} is no router. Pass something with decide or next_system.")
    if isinstance(router, Router):
        return _saved_plan(router, systems, requests, signals)
    places = _Places(systems)
    if hasattr(router, "next_system"):
        return _stepped_plan(router, places, requests, signals.get(CONFIDENCE))
    picks = _decided_at_once(router, requests)
    if picks is None:
        picks = [router.decide(request) for request in _as_dicts(requests)]
    return plans.router(np.eye(len(systems))[[places.of(pick) for pick in picks]])


def _saved_plan(
    router: Router, systems: Sequence[str], requests: pd.DataFrame, signals: Mapping[str, Floats]
) -> plans.Plan:
    """Return the exact plan of a router from `choose` or `audit`, which may know only some of the systems."""
    is_by_order = router.promise is None and len(systems) == 2 and set(router.systems) != set(systems)
    places = [0, 1] if is_by_order else list(map(_Places(systems).of, router.systems))
    try:
        plan = router.plan(as_rows(requests), {name: values[:, places] for name, values in signals.items()})
    except InputError as error:
        raise WrongRouter(str(error)) from None
    return plan.among(places, len(systems))


class _Places:
    """Reads a router's answers: a system's name or place, or of two systems, whether to call the second."""

    def __init__(self, systems: Sequence[str]) -> None:
        self.systems = systems
        self._by_name = {name: at for at, name in enumerate(systems)}

    def of(self, pick: Any) -> int:
        if isinstance(pick, str):
            if pick in self._by_name:
                return self._by_name[pick]
        elif isinstance(pick, bool | np.bool_):
            if len(self.systems) == 2:
                return int(pick)
        elif isinstance(pick, Integral) and 0 <= int(pick) < len(self.systems):
            return int(pick)
        raise WrongRouter(f"The router picked {repr(pick)[:80]}. Make it name one of {listing(self.systems)}.")


def _decided_at_once(router: Any, requests: pd.DataFrame) -> list[Any] | None:
    """Return the router's answers to a whole DataFrame, or None if it takes only one request at a time."""
    try:
        picks = router.decide(requests.reset_index(drop=True))
        if np.shape(picks) != (len(requests),):
            return None
    except Exception:  # a real fault shows again when it is asked about one request
        return None
    return list(np.asarray(in_row_order(picks, "router", WrongRouter)).tolist())


def _as_dicts(requests: pd.DataFrame) -> list[dict[Any, Any]]:
    if requests.columns.empty:
        return [{} for _ in range(len(requests))]
    cells = zip(*(column.tolist() for _, column in requests.items()), strict=True)
    names = list(requests.columns)
    return [dict(zip(names, row, strict=True)) for row in cells]


def _next_system(router: Any, request: dict[Any, Any], seen: list[float | None]) -> Any:
    try:
        return router.next_system(request, seen.copy())
    except TypeError as error:
        if None not in seen:
            raise
        raise WrongRouter(
            f"The router failed on an answer that has no confidence: {error}. Name their column with --confidence, "
            "give a world the setting confidence, or make next_system allow for None."
        ) from error


def _stepped_plan(router: Any, places: _Places, requests: pd.DataFrame, confidences: Floats | None) -> plans.Plan:
    answers, calls = np.zeros((2, len(requests), len(places.systems)))
    sure = (np.full(calls.shape, math.nan) if confidences is None else confidences).tolist()
    for row, request in enumerate(_as_dicts(requests)):
        called: list[int] = []
        seen: list[float | None] = []
        while (pick := _next_system(router, request, seen)) is not None:
            at = places.of(pick)
            if at in called:
                raise WrongRouter(
                    f"The router asked for {places.systems[at]!r} twice on one request, and a table has one answer "
                    "from each system. Make next_system return None once it has an answer to use."
                )
            called.append(at)
            seen.append(None if math.isnan(sure[row][at]) else sure[row][at])
            calls[row, at] = 1
        if not called:
            raise WrongRouter("The router called no system. Make next_system name one when it has no confidences yet.")
        answers[row, called[-1]] = 1
    return plans.Plan(answers=answers, calls=calls)
