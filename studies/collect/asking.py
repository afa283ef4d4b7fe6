"""The systems of `collect`, and putting questions to them, into the long table that `audit` and `choose` read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import pandas as pd

from ...adapters.answers.questions import QuestionFile, filled
from ...adapters.answers.scorers import Asked, ByJudge, Scorer, check_all_ready, score_replies
from ...adapters.configs import build, read_toml
from ...adapters.costs.prices import TokenPrices, for_systems, token_prices
from ...adapters.costs.usage import CHARGE, TOKENS
from ...adapters.models.billing import Billing, PriceLookup
from ...adapters.models.caller import Caller, cache_key, reader_backend
from ...adapters.models.model import Backend, Model, Reply, Request
from ...core.completions import without_thinking
from ...core.errors import InputError, check_choice, listing
from ...core.notes import Notes
from ...core.statuses import FAILED, OK, UNSCORED
from ...core.tokens import dollars_for_tokens
from .settings import CollectSettings

_PLAIN_PRICES = ("input", "output", "cache_read", "cache_write")
COLUMNS = (
    *("id", "system", "score", "cost", "status"),
    *(*TOKENS, "seconds", "confidence", "judge_cost", CHARGE, "provider", "answered_by", "answer"),
)


@dataclass(frozen=True, kw_only=True)
class System:
    """A model, and the `template` and `system_prompt` over the file's columns that it is asked with.

    Its calls are priced by `price`, in dollars a call, or else by `token_prices`, in dollars a million of each kind.
    """

    model: Model
    template: str | None
    system_prompt: str | None
    price: float | None = None
    token_prices: Mapping[str, float] | None = None

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def is_priced(self) -> bool:
        return self.price is not None or self.token_prices is not None

    def cost(self, reply: Reply, billing: Billing) -> float | None:
        """Return what the call cost in dollars, or None if that is unknown. A charge that the server states wins."""
        if reply.charge is not None:
            return reply.charge
        if self.token_prices is None:
            return self.price
        if self.model.hosted:
            return billing.cost(self.model, reply) if _has_counts(reply) or reply.status != FAILED else None
        return dollars_for_tokens(self.token_prices, reply.tokens_in, reply.tokens_out)


def _has_counts(reply: Reply) -> bool:
    return reply.counted and reply.tokens_in > 0


def systems_of(settings: CollectSettings, notes: Notes) -> tuple[list[System], Model | None]:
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
    judge = settings.judge or from_file.get("judge")
    return _priced(systems, settings, notes), None if judge is None else _judge(judge, settings)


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
        return [replace(system, price=by_call.get(system.name)) for system in systems]
    if settings.prices is None and not settings.list_prices:
        return systems
    by_token = _listed(settings, unpriced, notes)
    priced = []
    for system in systems:
        if own := by_token.get(system.name):
            system = replace(system, model=_at_prices(system.model, own), token_prices=own)
        priced.append(system)
    return priced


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


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Asks the `systems` any of the `questions`. `carried` are the file's columns that go into the table too."""

    questions: QuestionFile
    systems: Sequence[System]
    scorer: Scorer
    carried: Sequence[str]
    caller: Caller

    @cached_property
    def _backends(self) -> list[Backend]:
        return [reader_backend(system.model) for system in self.systems]

    def _requests(self, system: System, places: Sequence[int]) -> list[Request]:
        def request(question: Asked) -> Request:
            return Request(
                question.text if system.template is None else filled(system.template, question),
                question=question.text,
                context=question.row.get("context", ""),
                system="" if system.system_prompt is None else filled(system.system_prompt, question),
                wants_confidence=True,
            )

        return [request(self.questions.asked[at]) for at in places]

    def check_ready(self, places: Sequence[int], notes: Notes) -> None:
        """Refuse, before anything is paid, two systems that are the same and any that cannot be called."""
        requests = {}
        name_by_key: dict[str, str] = {}
        for system, backend in zip(self.systems, self._backends, strict=True):
            requests[backend] = self._requests(system, places)
            twin = name_by_key.setdefault(cache_key(backend, requests[backend][0]), system.name)
            if twin != system.name:
                raise InputError(
                    f"{twin} and {system.name} are one model with the same prompts and settings. Keep one."
                )
            if len(places) > 1 and len({(each.system, each.text) for each in requests[backend]}) == 1:
                raise InputError(f"{system.name} would get one prompt for every row. Put {{question}} in its template.")
        check_all_ready(self.caller, requests, self.scorer, notes)

    def ask(self, places: Sequence[int]) -> pd.DataFrame:
        """Return a row for each of the questions at these places and each system, a question's rows together."""
        asked = [self.questions.asked[at] for at in places]
        by_system = []
        for system, backend in zip(self.systems, self._backends, strict=True):
            replies = self.caller.ask(backend, self._requests(system, places))
            if self.caller.dry_run and isinstance(self.scorer, ByJudge):  # it will read answers that are still to come
                to_come = [question for question, reply in zip(asked, replies, strict=True) if reply.status != OK]
                self.scorer.score(to_come, [system.name.ljust(system.model.max_tokens, ".")] * len(to_come))
            rows = [
                {
                    "id": self.questions.ids[at],
                    "system": system.name,
                    "cost": system.cost(reply, self.caller.billing),
                    **scored._asdict(),
                    "status": UNSCORED if reply.status == OK and scored.status != OK else reply.status,
                    **{name: getattr(reply, name) if _has_counts(reply) else None for name in TOKENS},
                    "seconds": reply.seconds,
                    "confidence": reply.confidence,
                    CHARGE: reply.charge,
                    "provider": reply.provider,
                    "answered_by": reply.model,
                    "answer": without_thinking(reply.text).replace("\0", ""),
                    **{name: self.questions.asked[at].row[name] for name in self.carried},
                }
                for at, reply, scored in zip(places, replies, score_replies(self.scorer, asked, replies), strict=True)
            ]
            by_system.append(pd.DataFrame(rows, columns=[*COLUMNS, *self.carried]))
        table = pd.concat(by_system).sort_index(kind="stable").reset_index(drop=True)
        amounts = dict.fromkeys(("cost", "confidence", "judge_cost", CHARGE), "float64")
        return table.astype(amounts | dict.fromkeys(TOKENS, "Int64"))
