"""The options of `snrfloor gateway`."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from ...adapters.scores.layout import prices_a_call
from ...core.errors import InputError, check_whole
from ...core.served import SHADOW_CAP
from ...core.settings import Names, Option, Settings


@dataclass(frozen=True, kw_only=True)
class GatewaySettings(Settings):
    """Where the plan's systems are called, and the options of `Router.wrap`."""

    base_url: Annotated[str | None, Option("The OpenAI-compatible endpoint of the systems. Default: OpenAI's.")] = None
    key_env: Annotated[str, Option("The variable that will hold the key for that endpoint.")] = "OPENAI_API_KEY"
    model: Annotated[
        Any,
        Option("A system that LiteLLM is to call by another name. Repeat it.", "NAME=PROVIDER/MODEL", typed_as=Names),
    ] = None
    signal: Annotated[
        Any, Option("Your function for a signal that the plan reads.", "NAME=MODULE:FUNCTION", typed_as=Names)
    ] = None
    shadow: Annotated[float, Option("The share of requests that also go to the reference.", "SHARE")] = 0.0
    explore: Annotated[float, Option("The share that any system which could matter answers.", "SHARE")] = 0.0
    shadow_cap: Annotated[int, Option("The most requests that get shadow calls in a day.", "N")] = SHADOW_CAP
    keep_text: Annotated[bool, Option("Also log prompts and answers.")] = False
    price: Annotated[Any, Option("A system's price in dollars a call. Repeat it.", "NAME=USD", typed_as=Names)] = None
    prices: Annotated[
        Any, Option("A price list: system, input, output, in dollars a million tokens.", "FILE", typed_as=str | None)
    ] = None
    list_prices: Annotated[bool, Option("Price tokens at the providers' list prices. --prices overrides them.")] = False
    port: Annotated[int, Option("The port in the command that starts the proxy.")] = 4000

    def check(self) -> None:
        super().check()
        object.__setattr__(self, "price", prices_a_call(self.price))
        object.__setattr__(self, "model", _by_name(self.model, "--model", "small=anthropic/claude-haiku-4-5", r".+/.+"))
        object.__setattr__(self, "signal", _by_name(self.signal, "--signal", "check=my_module:check", r"[\w.]+:\w+"))
        check_whole("port", self.port, 1, 65535)
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_env):
            raise InputError("--key-env takes the name of a variable in capitals, such as MY_KEY, and never a key.")
        if self.base_url is not None and not re.fullmatch(r"https?://[^\s@?]+", self.base_url):
            raise InputError("--base-url is an address such as https://host/v1. A key goes in the variable --key-env.")


def _by_name(pairs: Any, flag: str, example: str, form: str) -> dict[str, str]:
    found = {}
    for pair in pairs or ():
        name, _, value = pair.partition("=")
        if not re.fullmatch(form, value) or name in found:
            raise InputError(f"{flag} takes each name once, in a form such as {example}. It is {pair!r}.")
        found[name] = value
    return found
