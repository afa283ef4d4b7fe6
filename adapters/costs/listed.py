"""Providers' list prices, from the data that `genai-prices` ships. No request is made."""

import re
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

#: What evaluation tools and gateways call a provider, where `genai-prices` calls it something else.
_PROVIDERS = {
    "bedrock": "aws",
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "grok": "x-ai",
    "together_ai": "together",
    "togetherai": "together",
    "vertex": "google",
    "vertex_ai": "google",
    "xai": "x-ai",
}
#: Models that nobody can host themselves. Any other needs its provider in its name.
_CLOSED = re.compile(r"(?i)claude|gemini|grok|gpt-(?!oss)|o[134]\b")
_PREFIXED = re.compile(r"([\w-]+)[/:](?:(?:chat|completion|messages|responses):)?(.+)")
_WORD = re.compile("[a-z0-9]+")
#: The library matches names by their start. These words leave a model the same, where "distill" or "free" does not.
_SAME_MODEL = re.compile(r"v?\d+|latest|preview|us|eu|global|anthropic|accounts|fireworks|models")
_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
_SERVICE_TIERS = ("priority", "fast", "ultrafast", "flex")


def list_source() -> str:
    return f"genai-prices {version('genai-prices')} for {datetime.now(UTC):%Y-%m-%d}"


def list_price(system: str) -> dict[str, float] | None:
    """Return a system's dollars a million tokens, or None unless its name shows who serves it.

    It has the keys that `TokenPrices` describes.
    """
    from genai_prices import Usage, calc_price

    provider, model = None, system
    if prefixed := _PREFIXED.fullmatch(system):
        provider, model = _PROVIDERS.get(prefixed[1].lower(), prefixed[1].lower()), prefixed[2]
    # Tools put openai before any server that speaks its protocol.
    if provider in (None, "openai") and not _CLOSED.match(model):
        return None
    try:
        found = calc_price(Usage(), model, provider_id=provider)
    except LookupError:
        return None
    further_words = set(_WORD.findall(model.lower())) - set(_WORD.findall(found.model.id.lower()))
    if provider not in (None, found.provider.id) or not all(map(_SAME_MODEL.fullmatch, further_words)):
        return None
    rates: dict[str, Any] = {kind: getattr(found.model_price, name, None) for kind, name in _RATES.items()}
    price = {kind: float(getattr(rate, "base", rate)) for kind, rate in rates.items() if rate is not None}
    if "input" not in price or "output" not in price:
        return None
    for kind, rate in rates.items():
        price |= {f"{kind}_above_{tier.start}": float(tier.price) for tier in getattr(rate, "tiers", ())}
    for tier in _SERVICE_TIERS:
        on_tier: Any = calc_price(Usage(), model, provider_id=provider, price_context={"service_tier": tier})
        rate = on_tier.model_price.input_mtok
        if price["input"] and (factor := float(getattr(rate, "base", rate)) / price["input"]) != 1:
            price[f"{tier}_factor"] = factor
    return price
