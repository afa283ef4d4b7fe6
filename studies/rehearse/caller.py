"""Sending a study's calls to the loopback server, by the path that hosted models take."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, Protocol

from ...adapters.models.caller import RESUME, Caller
from ...adapters.models.loopback import Loopback, chat_key
from ...adapters.models.model import Backend, Model, Reply, Request
from ...adapters.own.parts import OwnPart
from ...core.errors import InputError
from ...core.store import Store, digest


class SimulatedModels(Protocol):
    """What all the models of a study would say in one world."""

    def reply(self, model: Model, request: Request) -> str:
        """Return the text of the model's reply."""


def models_in(config: Any) -> list[Model]:
    """Return every model in a config, at any depth."""
    if isinstance(config, Model):
        return [config]
    parts = config if isinstance(config, tuple) else vars(config).values() if is_dataclass(config) else ()
    return [model for part in parts for model in models_in(part)]


def on_loopback(config: Any, url: str) -> Any:
    """Return the config with every model in it, at any depth, moved to the server at `url`."""
    if isinstance(config, OwnPart):
        return config
    if isinstance(config, Model):
        return _stand_in(config, url)
    if isinstance(config, tuple):
        return tuple(on_loopback(each, url) for each in config)
    if is_dataclass(config) and not isinstance(config, type):
        return replace(config, **{each.name: on_loopback(getattr(config, each.name), url) for each in fields(config)})
    return config


def _stand_in(model: Model, url: str) -> Model:
    """Return the model on the server, with no key. Models share an address there if they really share one."""
    moved = model.at(f"{url}/{digest(model.base_url or model.name)[:8]}/v1")
    if not model.hosted:
        moved = replace(moved, price_in=0.0, price_out=0.0)
    return replace(moved, key_env=None, server=model.served_by, check=False)


class RehearsalCaller(Caller):
    """Gives the server the replies of `models` before each round of calls."""

    models: SimulatedModels

    def __init__(self, store: Store, cap: float | None, server: Loopback) -> None:
        super().__init__(store, cap=cap)
        self.server = server

    def ask(self, backend: Backend, requests: Sequence[Request]) -> list[Reply]:
        """Ask one repeat at a time, since nothing that is sent tells a call from its repeat."""
        model = backend.model
        replies: dict[Request, Reply] = {}
        for repeat in sorted({request.repeat for request in requests}):
            asked = [request for request in requests if request.repeat == repeat]
            if backend.max_reply_tokens:
                self.server.replies = {chat_key(model.turns(each)): self.models.reply(model, each) for each in asked}
            try:
                replies.update(zip(asked, super().ask(backend, asked), strict=True))
            except InputError as error:
                reason = str(error).removesuffix(RESUME).strip()
                raise InputError(f"The rehearsal spent nothing, but the study would not finish. {reason}") from None
        return [replies[request] for request in requests]
