"""A model with its decoding settings, what it is asked, and what comes back."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from urllib.parse import urlsplit

from ...core.completions import text_of
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.tokens import LONG_PROMPT_RATE, dollars_for_tokens

DEFAULT_DTYPE = "float32"
BYTES_PER_TOKEN = 4
#: Room for the text that a server wraps a prompt in.
_WRAPPING_TOKENS = 200
_PRICE_SETTINGS = ("price_in", "price_out", "price_cache_read", "price_cache_write", "price_call", "tier_factor")
_HOSTED_ONLY = ("key_env", "reasoning_effort", "extra", *_PRICE_SETTINGS, "more_prices", "server", "provider")
_LOCAL_ONLY = ("revision", "dtype")
#: The servers that need requests of their own, each with what its usual address holds.
_SERVERS = {
    "deepseek": re.compile(r"//api\.deepseek\.com\b"),
    "ollama": re.compile(r":11434\b|//ollama\b"),
    "openrouter": re.compile(r"//openrouter\.ai\b"),
}
_KEYED_IF_SET = ("system", "wants_confidence", "chat")
#: Parts of a request that `extra` may not set, because the spending cap or the parsing rests on them.
_RESERVED = ("model", "messages", "input", "max_tokens", "max_completion_tokens", "n", "stream")
_SECRET_NAME = re.compile(r"api.?key|secret|password|authorization|(access|auth|api|session).?token", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(sk-|Bearer )\S{12,}")
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model under fixed settings. With a `base_url` it is hosted, and without one it runs in this process.

    docs/reference/models.md describes each setting.
    """

    model: str
    name: str = ""
    temperature: float = 0.0
    max_tokens: int = 128
    stop: tuple[str, ...] = ()
    base_url: str | None = None
    key_env: str | None = None
    reasoning: bool = False
    reasoning_effort: str | None = None
    send_schema: bool = True
    extra: dict[str, Any] = field(default_factory=dict)
    price_in: float | None = None
    price_out: float | None = None
    concurrency: int = 4
    timeout: float = 120.0
    retries: int = 2
    revision: str | None = None
    dtype: str | None = None
    template: str | None = None
    batch: int = 16
    system: str | None = None
    server: str | None = None
    provider: str | None = None
    patience: float = 300.0
    check: bool = True
    price_cache_read: float | None = None
    price_cache_write: float | None = None
    tier_factor: float | None = None
    more_prices: dict[str, float] = field(default_factory=dict)
    price_call: float | None = None

    def __post_init__(self) -> None:
        last_part = self.model.rstrip("/").rpartition("/")[2]
        object.__setattr__(self, "name", self.name.strip() or last_part)
        if not self.name:
            raise InputError("A model has no name. Set model to a Hugging Face name, a folder or an endpoint's model.")
        self._check_ranges()
        self._check_conflicts()
        self._check_no_secret()

    def _check_ranges(self) -> None:
        check_number("temperature", self.temperature, 0, 2)
        check_number("timeout", self.timeout, 0, strict=True)
        check_whole("max_tokens", self.max_tokens, 1)
        check_whole("concurrency", self.concurrency, 1, 256)
        check_whole("retries", self.retries, 0, 10)
        check_whole("batch", self.batch, 1)
        check_number("patience", self.patience, 0)
        if self.server is not None:
            check_choice("server", self.server, _SERVERS)
        check_choice("dtype", self.dtype or DEFAULT_DTYPE, ("float32", "bfloat16", "float16"))
        for name in _PRICE_SETTINGS:
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)
        for name, price in self.more_prices.items():
            check_number(f"In more_prices, {name}", price, 0)
            if not (LONG_PROMPT_RATE.fullmatch(name) or name.endswith("_factor")):
                raise InputError(f"more_prices has {name!r}. It takes names like input_above_200000 and flex_factor.")

    def _check_conflicts(self) -> None:
        for name in _LOCAL_ONLY:
            if self.hosted and getattr(self, name):
                raise InputError(f"{self.name}: {name} is a setting of local models. Leave it out.")
        for name in _HOSTED_ONLY:
            if not self.hosted and getattr(self, name):
                raise InputError(f"{self.name}: {name} is a setting of hosted models. Add a base_url, or leave it out.")
        if self.temperature and not self.takes_temperature:
            raise InputError(f"{self.name}: a reasoning model sets its own temperature. Leave it out.")
        if self.price_call is not None and self.price_in is not None:
            raise InputError(f"{self.name} has a price for a call, and prices for tokens. Keep one.")
        for name in _RESERVED:
            if name in self.extra:
                raise InputError(f"{self.name}: extra may not set {name}. Leave it out.")

    def _check_no_secret(self) -> None:
        """Refuse a setting that looks like a key, since settings are written into results. No message repeats it."""
        if any(map(_SECRET_NAME.search, self.extra)) or _holds_secret(self.extra):
            raise InputError(f"{self.name}: extra is written into results, so it may hold no key. Use key_env.")
        if self.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_env):
            raise InputError("key_env is the name of an environment variable, such as OPENAI_API_KEY, not the key.")
        if self.base_url is not None and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.base_url):
            raise InputError(
                "base_url must look like https://host/v1, with no password or query in it. Put a key in an "
                "environment variable, and name that in key_env."
            )

    @property
    def hosted(self) -> bool:
        return bool(self.base_url)

    @property
    def served_by(self) -> str | None:
        """The kind of server, if it is one that needs requests of its own."""
        recognised = (name for name, address in _SERVERS.items() if address.search(self.base_url or ""))
        return self.server or next(recognised, None)

    @property
    def takes_temperature(self) -> bool:
        """Whether a temperature may be set. Hosted models reject one while they reason, but Ollama's need it."""
        return not (self.hosted and self.reasoning) or self.reasoning_effort == "none" or self.served_by == "ollama"

    def turns(self, request: "Request") -> list[dict[str, Any]]:
        """Return the chat that puts the request, with this model's own system prompt and template if it has them."""
        if request.chat:
            turns = json.loads(request.chat)["messages"]
            if not request.system:
                return list(turns)
            others = [turn for turn in turns if turn["role"] not in ("system", "developer")]
            return [{"role": "system", "content": request.system}, *others]
        text = request.text
        if self.template:
            text = re.sub(r"\{(question|context)\}", lambda part: getattr(request, part[1]), self.template)
        system = self.system
        if system is None and not self.template:  # a template stands for the whole prompt
            system = request.system
        opening = [{"role": "system", "content": system}] if system else []
        return [*opening, {"role": "user", "content": text}]

    def prompt_text(self, request: "Request") -> str:
        """Return all the text that is sent for the request, to count its tokens by."""
        turns = self.turns(request)
        parts = [text_of(turn) or "" for turn in turns]
        beside = [*(turn.get("tool_calls") for turn in turns), request.options]
        return "\n".join([*parts, *(json.dumps(each, ensure_ascii=False) for each in beside if each)])

    def at(self, base_url: str | None, key_env: str | None = None) -> "Model":
        """Return the same model on another endpoint, or itself if none is given.

        Its key stays behind unless the scheme, host and port are the same, and so does a local model's template.
        """
        if base_url is None:
            if key_env is not None:
                raise InputError("--key-env names the key for --base-url. Pass both, or set key_env in the config.")
            return self
        if key_env is None and self.base_url is not None and _origin(self.base_url) == _origin(base_url):
            key_env = self.key_env
        template = self.template if self.hosted else None
        return replace(self, base_url=base_url, key_env=key_env, revision=None, dtype=None, template=template)

    @property
    def prices(self) -> dict[str, float] | None:
        """Its prices under a price list's keys, or None if it has none. Embeddings need no price for output."""
        if self.price_in is None:
            return None
        cache = {"cache_read": self.price_cache_read, "cache_write": self.price_cache_write}
        stated = {key: price for key, price in cache.items() if price is not None}
        return {"input": self.price_in, "output": self.price_out or 0.0} | stated | self.more_prices

    def cost(self, tokens_in: float, tokens_out: float) -> float | None:
        """Return what plain tokens cost in the prices' currency, or None if a price that is needed is not set."""
        if not self.hosted:
            return 0.0
        if self.price_call is not None:
            return self.price_call
        if self.prices is None or (tokens_out and self.price_out is None):
            return None
        return dollars_for_tokens(self.prices, tokens_in, tokens_out)


def _holds_secret(value: Any, name: str = "") -> bool:
    """Return whether any text in a nested value looks like a key, or stands under the name of one."""
    if isinstance(value, Mapping):
        return any(_holds_secret(inner, str(key)) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return any(_holds_secret(inner, name) for inner in value)
    return isinstance(value, str) and bool(_SECRET_NAME.search(name) or _SECRET_VALUE.match(value))


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc


@dataclass(frozen=True)
class Request:
    """A prompt, or a text to embed. The fields are part of a local model's cache keys.

    Attributes:
        question, context: the prompt's parts, for extractive readers and for a reader with its own template.
        cue: how the reply should start. A local model is made to start so.
        repeat: numbers calls that are otherwise the same, so that each is made afresh.
        schema: the JSON Schema of the reply. A local model is held to it, and an endpoint is asked to keep to it.
        system: the system turn, if there is one.
        wants_confidence: whether to ask for the reply's log-probability.
        chat: the JSON of a whole request, with its `messages` and any tools, to send in place of `text`. A `system`
            turn then replaces its own.
    """

    text: str
    question: str = ""
    context: str = ""
    cue: str = ""
    repeat: int = 0
    schema: str = ""
    system: str = ""
    wants_confidence: bool = False
    chat: str = ""

    @property
    def options(self) -> dict[str, Any]:
        """What `chat` holds beside its messages."""
        return {name: value for name, value in json.loads(self.chat or "{}").items() if name != "messages"}

    @property
    def identity(self) -> dict[str, Any]:
        """The fields of its cache key. Stored keys have the last three only where they are set."""
        return {name: value for name, value in vars(self).items() if value or name not in _KEYED_IF_SET}


@dataclass(frozen=True)
class Reply:
    """What one call gave. The fields are a stored format. For a failure, `text` says what went wrong.

    Attributes:
        tokens_in: all of the input, with the `tokens_cached` that were read from the provider's cache and the
            `tokens_written` to it.
        tokens_out: all of the output, with any reasoning.
        counted: False if the server gave no usable count. The counts are then zero, and stand for nothing.
        confidence: the answer's log-probability, where it is known.
        provider, model, tier, charge: who served it, the model that answered, the service tier and the dollars that
            were charged, where the server says so.
    """

    status: str
    text: str = ""
    vector: Sequence[float] = ()
    tokens_in: float = 0
    tokens_out: float = 0
    seconds: float = 0.0
    confidence: float | None = None
    provider: str = ""
    tokens_cached: float = 0
    tokens_written: float = 0
    counted: bool = True
    model: str = ""
    tier: str = ""
    charge: float | None = None

    def __post_init__(self) -> None:
        # JSON can hold half of an emoji, which no file or request can.
        object.__setattr__(self, "text", _HALF_A_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", self.text))


@dataclass(frozen=True)
class Answered:
    """One batch's replies. `unbilled` counts attempts that gave no usage, but that the endpoint may charge for."""

    replies: Sequence[Reply]
    unbilled: int = 0


class Stopped(InputError):
    """No further call to this model can succeed."""


class AtCap(Stopped):
    """The next call could pass the spending cap."""


class Backend(Protocol):
    """One way to call a model. Making one is cheap, and calls nothing."""

    model: Model
    #: Batches in flight at once.
    concurrency: int
    #: How often one batch may be sent.
    attempts: int
    max_reply_tokens: int

    @property
    def source(self) -> str:
        """Where the model runs, as a report shows it."""
        ...

    def identity(self, request: Request) -> Any:
        """Return everything that can change the reply. Its digest is the reply's key in the cache."""
        ...

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        """Group the requests into those that go in one call."""
        ...

    def check_ready(self, *, online: bool) -> list[str]:
        """Refuse if a key or a library is missing, or `online`, if the model is gone. Return any remarks."""
        ...

    def open(self, earlier: Iterable[Reply]) -> None:
        """Connect, or load the weights. `earlier` are the replies that the model has given so far."""
        ...

    def stop_waiting(self) -> None:
        """Make any call that is waiting out a rate limit return at once."""
        ...

    def call(self, batch: Sequence[Request]) -> Answered:
        """Return a reply for each request, or raise `Stopped`. It runs on a worker thread."""
        ...

    def close(self) -> None: ...


def likely_tokens(text: str) -> int:
    """Return a rough count of the text's tokens, for any tokeniser."""
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def most_tokens(text: str) -> int:
    """Return an upper bound on a prompt's tokens, since no token is shorter than a byte."""
    return len(text.encode(errors="replace")) + _WRAPPING_TOKENS
