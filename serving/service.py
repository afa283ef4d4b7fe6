"""What serving a plan needs to know once: its options, its prices, and what it may call."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..core.completions import stated_charge
from ..core.errors import InputError, check_number, check_whole, listing, unknown
from ..core.served import GROUP, SEGMENT, SHADOW_CAP
from ..core.storage import PathLike
from ..core.tokens import USUAL_TIER_FACTORS, dollars_for_tokens
from .call_log import CallLog
from .columns import CodeColumn, NumberColumn
from .router import Router
from .signals import SIGNALS

#: Takes a reply's JSON and the request's messages. It returns a signal, or a signal and the dollars that it cost.
SignalFunction = Callable[[Mapping[str, Any], list[Any]], Any]


@dataclass(frozen=True, eq=False)
class Service:
    """A `router` with the options of `Router.wrap`."""

    router: Router
    log: PathLike | None = None
    shadow: float = 0.0
    explore: float = 0.0
    shadow_cap: int = SHADOW_CAP
    signals: Mapping[str, SignalFunction] = field(default_factory=dict)
    prices: Mapping[str, Any] = field(default_factory=dict)
    keep_text: bool = False
    seed: int | None = None
    call_log: CallLog | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        check_number("shadow, a share such as 0.05,", self.shadow, 0, 1)
        check_number("explore, a share such as 0.02,", self.explore, 0, 1)
        check_whole("shadow_cap", self.shadow_cap, 0)
        if self.seed is not None:
            check_whole("seed", self.seed, 0)
        if self.log is None and (self.shadow or self.explore or self.keep_text):
            raise InputError('shadow, explore and keep_text are of no use without a log. Add log="calls.jsonl".')
        own = [name for name in self.router.rule.signals_read if name not in SIGNALS]
        if lacking := [name for name in own if not callable(self.signals.get(name))]:
            raise InputError(
                f"The plan reads each reply's {listing(lacking)}, which only you can work out. Pass signals="
                f"{{{lacking[0]!r}: function}}, where the function takes the reply's JSON and the request's messages."
            )
        for name in self.signals.keys() - {*SIGNALS, *self.fitted_signals}:
            raise unknown("signal", name, dict.fromkeys([*SIGNALS, *self.fitted_signals]))
        if others := [name for name, function in self.signals.items() if not callable(function)]:
            raise InputError(f"In signals, {listing(others)} needs a function of a reply's JSON and the messages.")
        object.__setattr__(self, "prices", self._all_prices())
        if self.log is not None:
            object.__setattr__(self, "call_log", CallLog(self.log, has_texts=self.keep_text))

    def _all_prices(self) -> dict[str, Any]:
        """Return each system's dollars a call, or its prices of tokens, where either is known."""
        layout = self.router.layout
        prices = {**(layout.get("prices") or {}), **(layout.get("price") or {})}
        for name, price in self.prices.items():
            if name not in self.router.systems:
                raise unknown("system", name, self.router.systems)
            if isinstance(price, list | tuple) and len(price) == 2:
                price = {"input": price[0], "output": price[1]}
            amounts = {"input": None, "output": None, **price} if isinstance(price, Mapping) else {"call": price}
            for kind, amount in amounts.items():
                check_number(f"In prices, the {kind} price of {name!r}", amount, 0)
            prices[name] = price
        return prices

    def cost(self, system: str, completion: Mapping[str, Any], tokens: Mapping[str, int]) -> float | None:
        """Return the charge that a reply states, or else its price, or None if that is unknown."""
        if (charge := stated_charge(completion.get("usage"))) is not None:
            return charge
        price = self.prices.get(system)
        if not isinstance(price, Mapping):
            return None if price is None else float(price)
        if not tokens:
            return None
        tier = str(completion.get("service_tier"))
        factor = price.get(f"{tier}_factor", USUAL_TIER_FACTORS.get(tier, 1.0))
        return float(factor * dollars_for_tokens(price, *map(float, tokens.values())))

    @cached_property
    def fitted_signals(self) -> tuple[str, ...]:
        """The signals of the rows that it was fitted on, which a new fit will want too."""
        layout = self.router.layout
        named = [name for name in ("confidence", "answer") if layout.get(name)]
        return tuple(dict.fromkeys([*self.router.rule.signals_read, *named, *(layout.get("signals") or ())]))

    @cached_property
    def explored_signals(self) -> tuple[str, ...]:
        return tuple(name for name in self.fitted_signals if name in SIGNALS or name in self.signals)

    @cached_property
    def lots(self) -> random.Random:
        """Draws the shadowed and explored requests. With no seed, an app's own seeds and forks cannot repeat it."""
        return random.SystemRandom() if self.seed is None else random.Random(self.seed)

    @cached_property
    def shadowed(self) -> tuple[str, ...]:
        """The systems that the promise is measured against."""
        return self.router.systems if self.router.promise is None else (self.router.reference,)

    @cached_property
    def stand_ins(self) -> tuple[str, ...]:
        """The allowed systems to fall back on, in turn: the reference, and then the plan's own from the best down."""
        router = self.router
        scores = dict(zip(router.systems, router.profile.mean_scores.tolist(), strict=False))
        used = [name for name in router.concerned if name in router.allowed] or router.allowed
        return tuple(sorted(used, key=lambda name: (name != router.reference, -scores.get(name, 0))))

    @cached_property
    def logged_features(self) -> frozenset[str]:
        """The features that say nothing of a prompt's words, and so are always logged."""
        router, layout = self.router, self.router.layout
        plain = [each.reads for each in router.columns if isinstance(each, NumberColumn | CodeColumn)]
        named = [*(layout.get("categorical") or ()), *(layout.get("slices") or ()), *router.rule.reads]
        return frozenset([*plain, *named, router.group_column or GROUP, SEGMENT]) - set(router.text_columns)
