"""The systems of `collect`, with their prompts and prices."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ...adapters.answers.questions import QuestionFile
from ...adapters.chats.chats import MESSAGES, Chat
from ...adapters.configs import build, read_toml
from ...adapters.costs.prices import TokenPrices, for_systems, token_prices
from ...adapters.models.billing import Billing, PriceLookup
from ...adapters.models.model import Model, Reply
from ...adapters.models.names import is_answered_as
from ...core.errors import InputError, check_choice, listing
from ...core.notes import Notes
from ...core.statuses import FAILED
from ...core.tokens import dollars_for_tokens
from ..choose.goal import excluded_among
from .settings import CollectSettings

_PLAIN_PRICES = ("input", "output", "cache_read", "cache_write")


@dataclass(frozen=True, kw_only=True)
class System:
    """A model, and the `template` and `system_prompt` over the file's columns that it is asked with.

    Its calls are priced by `price`, in dollars a call, or else by `token_prices`, in dollars a million of each kind.
    It needs neither if its `logged` replies, by the places of their questions, give every cost.
    """

    model: Model
    template: str | None
    system_prompt: str | None
    price: float | None = None
    token_prices: Mapping[str, float] | None = None
    logged: Mapping[int, Reply] = field(default_factory=dict)
    has_logged_costs: bool = False

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_priced(self) -> bool:
        return self.price is not None or self.token_prices is not None or self.has_logged_costs

    def cost(self, reply: Reply, billing: Billing) -> float | None:
        """Return what the call cost in dollars, or None if that is unknown. A charge that the server states wins."""
        if reply.charge is not None:
            return reply.charge
        if self.token_prices is None:
            return self.price
        if self.model.hosted:
            return billing.cost(self.model, reply) if has_counts(reply) or reply.status != FAILED else None
        return dollars_for_tokens(self.token_prices, reply.tokens_in, reply.tokens_out)


def has_counts(reply: Reply) -> bool:
    return reply.counted and reply.tokens_in > 0


def systems_of(settings: CollectSettings, questions: QuestionFile, notes: Notes) -> tuple[list[System], Model | None]:
    """Return the systems that the options and the file of systems name, and the judge if there is one."""
    from_file = {} if settings.systems is None else read_toml(settings.systems)
    for table in from_file:
        check_choice(f"table in {settings.systems} called", table, ("systems", "judge"))
    named = [settings.model] if isinstance(settings.model, str | Mapping) else list(settings.model or [])
    listed = from_file.get("systems", [])
    if not isinstance(listed, list) or not (named or listed):
        raise InputError(f"{settings.systems} lists no system. Give each a table that starts with [[systems]].")
    systems = [_system(each, settings) for each in (*named, *listed)]
    names = [system.name for system in systems]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"Two systems are called {listing(repeated)}. Give each its own name, in --systems.")
    for name in filter(None, (settings.of, settings.agree_with)):
        if name not in names:
            raise InputError(f"{name!r} is none of the systems, which are {listing(names)}. Add it as a --model.")
    excluded_among(names, settings.exclude)
    if questions.chats is not None:
        systems = _with_logged(systems, questions.chats, notes)
    judge = settings.judge or from_file.get("judge")
    return _priced(systems, settings, notes), None if judge is None else _judge(judge, settings)


def _with_logged(systems: Sequence[System], chats: Sequence[Chat], notes: Notes) -> list[System]:
    """Return the systems with their replies in the log. One with a system prompt of its own was not asked so."""
    for system in systems:
        if system.template is not None:
            raise InputError(f"A conversation is sent as it is, so {system.name} can have no template. Leave it out.")
        if not system.model.hosted and any(chat.request.keys() - {MESSAGES} for chat in chats):
            raise InputError(f"{system.name} runs here, and takes no tools. Serve it, and name that with --base-url.")
    by_model: dict[str, dict[int, Reply]] = defaultdict(dict)
    for at, chat in enumerate(chats):
        if chat.logged is not None:
            by_model[chat.logged.model][at] = chat.logged
    logged: dict[str, dict[int, Reply]] = defaultdict(dict)
    plain = [system for system in systems if system.system_prompt is None]
    for model, replies in by_model.items():
        found = [each for each in plain if is_answered_as(each.name, model)]
        found = found or [each for each in plain if is_answered_as(each.model.model, model)]
        if len(found) == 1:
            logged[found[0].name] |= replies
            notes.remark(f"{len(replies):,} logged replies of {model} count as those of {found[0].name}.")
        else:
            notes.remark(f"{len(replies):,} logged replies of {model} are not used, since no one system has that name.")

    def with_own(system: System) -> System:
        own = logged[system.name]
        return replace(
            system, logged=own, has_logged_costs=sum(each.charge is not None for each in own.values()) == len(chats)
        )

    return list(map(with_own, systems))


def _model_settings(given: Any, settings: CollectSettings) -> dict[str, Any]:
    """Return a name, or a table of settings, with the command's own settings where it has none."""
    own = dict(given) if isinstance(given, Mapping) else {"model": given}
    shared: dict[str, Any] = {"name": own.get("model"), "max_tokens": settings.max_tokens}
    if "base_url" not in own:  # a key goes only to the endpoint that it was named for
        shared |= {"base_url": settings.base_url, "key_env": settings.key_env}
    if settings.check_models is not None:
        shared["check"] = settings.check_models
    return shared | own


def _system(given: Any, settings: CollectSettings) -> System:
    own = _model_settings(given, settings)
    model = build(Model, own)
    if (model.price_in is None) != (model.price_out is None):
        raise InputError(f"{model.name} has only one of price_in and price_out. Give both.")
    return System(
        model=replace(model, template=None, system=None),
        template=settings.template if model.template is None else model.template,
        system_prompt=settings.system_prompt if model.system is None else model.system,
        price=model.price_call,
        token_prices=model.prices,
    )


def _listed(settings: CollectSettings, names: Sequence[str], notes: Notes | None = None) -> TokenPrices:
    """Return the prices that the command's price list has for these models."""
    return token_prices(
        {} if settings.prices is None else settings.prices,
        names,
        settings.encoding,
        listed=settings.list_prices,
        notes=notes,
    )


def price_lookup(settings: CollectSettings) -> PriceLookup:
    """Return what finds a model in the command's price list, which need not have it."""

    @cache
    def lookup(name: str) -> Mapping[str, float] | None:
        try:
            return _listed(settings, [name])[name]
        except InputError:
            return None

    return lookup


def _priced(systems: list[System], settings: CollectSettings, notes: Notes) -> list[System]:
    """Return the systems with the command's prices, where they have none of their own."""
    unpriced = [system.name for system in systems if not system.is_priced]
    if settings.price is not None:
        by_call = for_systems(settings.price, unpriced, "Add --price NAME=USD")
        return [_at_price(system, by_call[system.name]) if system.name in unpriced else system for system in systems]
    if settings.prices is None and not settings.list_prices:
        return systems
    by_token = _listed(settings, unpriced, notes)
    priced = []
    for system in systems:
        if own := by_token.get(system.name):
            system = replace(system, model=_at_prices(system.model, own), token_prices=own)
        priced.append(system)
    return priced


def _at_price(system: System, price: float) -> System:
    """Return the system with a price a call, which counts against the spending cap if calling it costs money."""
    return replace(system, price=price, model=replace(system.model, price_call=price if system.model.hosted else None))


def _at_prices(model: Model, prices: Mapping[str, float]) -> Model:
    """Return the model with prices that count against the spending cap, if calling it costs money."""
    if not model.hosted:
        return model
    return replace(
        model,
        price_in=prices["input"],
        price_out=prices["output"],
        price_cache_read=prices.get("cache_read", model.price_cache_read),
        price_cache_write=prices.get("cache_write", model.price_cache_write),
        more_prices={key: prices[key] for key in prices if key not in _PLAIN_PRICES} | model.more_prices,
    )


def _judge(given: Any, settings: CollectSettings) -> Model:
    judge = build(Model, _model_settings(given, settings))
    prices = price_lookup(settings)(judge.name) if judge.price_in is None else None
    return judge if prices is None else _at_prices(judge, prices)
