"""A model with its decoding settings, what it is asked, and what comes back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from urllib.parse import urlsplit

from ...core.errors import InputError, check_choice, check_number, check_whole

OK, REFUSED, CUT_OFF, TOO_LONG, FAILED = STATUSES = ("ok", "refused", "cut_off", "too_long", "failed")
_HOSTED_ONLY = ("key_env", "reasoning", "reasoning_effort", "extra", "price_in", "price_out")
_LOCAL_ONLY = ("revision", "dtype", "template")
#: Parts of a request that `extra` may not set, because the spending cap or the parsing rests on them.
_RESERVED = ("model", "messages", "input", "max_tokens", "max_completion_tokens", "n", "stream")


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model under fixed settings. With a `base_url` it is hosted, and without one it runs in this process.

    docs/collecting.md describes each setting.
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name.strip() or self.model.rstrip("/").rpartition("/")[2])
        if not self.name:
            raise InputError("A model has no name. Set model to a Hugging Face name, a folder or an endpoint's model.")
        check_number("temperature", self.temperature, 0, 2)
        check_number("timeout", self.timeout, 0, strict=True)
        check_whole("max_tokens", self.max_tokens, 1)
        check_whole("concurrency", self.concurrency, 1, 256)
        check_whole("retries", self.retries, 0, 10)
        check_whole("batch", self.batch, 1)
        check_choice("dtype", self.dtype or "float32", ("float32", "bfloat16", "float16"))
        for name in ("price_in", "price_out"):
            check_number(name, getattr(self, name) or 0, 0)
        if misplaced := [name for name in (_LOCAL_ONLY if self.base_url else _HOSTED_ONLY) if getattr(self, name)]:
            remedy = "local models. Leave it out" if self.base_url else "hosted models. Add a base_url, or leave it out"
            raise InputError(f"{self.name}: {misplaced[0]} is a setting of {remedy}.")
        if self.reasoning and self.temperature:
            raise InputError(f"{self.name}: a reasoning model sets its own temperature. Leave it out.")
        if taken := [name for name in _RESERVED if name in self.extra]:
            raise InputError(f"{self.name}: extra may not set {taken[0]}. Leave it out.")
        if any(re.search(r"api.?key|secret|password|authorization", name, re.IGNORECASE) for name in self.extra):
            raise InputError(f"{self.name}: extra is written into results, so it may hold no key. Use key_env.")
        # Neither message repeats the value, which may be a key.
        if self.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_env):
            raise InputError("key_env is the name of an environment variable, such as OPENAI_API_KEY, not the key.")
        if self.base_url is not None and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.base_url):
            raise InputError(
                "base_url must look like https://host/v1, with no password or query in it. Put a key in an "
                "environment variable, and name that in key_env."
            )

    def at(self, base_url: str | None, key_env: str | None = None) -> "Model":
        """The same model on another endpoint. Its key stays behind unless the scheme, host and port are the same."""
        if base_url is None:
            if key_env is not None:
                raise InputError("--key-env names the key for --base-url. Pass both, or set key_env in the config.")
            return self
        same = self.base_url is not None and urlsplit(self.base_url)[:2] == urlsplit(base_url)[:2]
        key_env = self.key_env if same and key_env is None else key_env
        return replace(self, base_url=base_url, key_env=key_env, revision=None, dtype=None, template=None)

    def cost(self, tokens_in: float, tokens_out: float) -> float | None:
        """In the currency of the prices, which are per million tokens. None if a price that is needed is not set."""
        if self.base_url is None:
            return 0.0
        if self.price_in is None or (tokens_out and self.price_out is None):
            return None
        return (tokens_in * self.price_in + tokens_out * (self.price_out or 0)) / 1e6


@dataclass(frozen=True)
class Request:
    """A prompt, or a text to embed.

    Attributes:
        question, context: the prompt's parts, for extractive readers and for a reader with its own template.
        cue: how the reply should start. A local model is made to start so.
        repeat: numbers calls that are otherwise the same, so that each is made afresh.
        schema: the JSON Schema of the reply. A local model is held to it, and an endpoint is asked to keep to it.
    """

    text: str
    question: str = ""
    context: str = ""
    cue: str = ""
    repeat: int = 0
    schema: str = ""


@dataclass(frozen=True)
class Reply:
    """The fields are a stored format. For a failure, `text` says what went wrong."""

    status: str
    text: str = ""
    vector: Sequence[float] = ()
    tokens_in: float = 0
    tokens_out: float = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Answered:
    """One batch's replies. `unbilled` counts attempts that gave no usage, but that the endpoint may charge for."""

    replies: Sequence[Reply]
    unbilled: int = 0


class Stopped(InputError):
    """No further call to this model can succeed."""


class Backend(Protocol):
    """One way to call a model. Making one is cheap, and calls nothing."""

    model: Model
    #: Batches in flight at once, and the attempts that one may take.
    concurrency: int
    attempts: int
    #: The most tokens that a reply can have.
    most_out: int

    def identity(self, request: Request) -> Any:
        """Everything that can change the reply."""
        ...

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]: ...

    def check(self) -> None:
        """Refuse if a key or a library is missing."""
        ...

    def open(self) -> None: ...

    def call(self, batch: Sequence[Request]) -> Answered: ...

    def close(self) -> None: ...


def likely_tokens(text: str) -> int:
    """A rough count for any tokeniser: four bytes to a token."""
    return -(-len(text.encode(errors="replace")) // 4)


def most_tokens(text: str) -> int:
    """No token is shorter than a byte. The rest allows for the text that a server wraps a prompt in."""
    return len(text.encode(errors="replace")) + 200
