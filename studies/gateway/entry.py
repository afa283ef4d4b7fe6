"""Writes LiteLLM's config, the file that registers the plan, and the code that serves it."""

import io
import json
import os
import shlex
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from ...adapters.costs.prices import token_prices
from ...core.errors import InputError, listing, unknown
from ...core.served import MODEL
from ...core.storage import read_bytes, to_json
from ...serving.loading import load_router
from ...serving.router import Router
from ...serving.service import Service
from ...serving.signals import SIGNALS
from .settings import GatewaySettings

#: The version that is tested. Some of LiteLLM's releases have been compromised, so no other is suggested.
LITELLM = "litellm[proxy]==1.108.22"
#: The environment variable with the key that callers must send.
CALLERS_KEY = "LITELLM_MASTER_KEY"
CONFIG = "config.yaml"
LOG = "calls.jsonl"
FILES = (CONFIG, "snrfloor_plan.py", "options.json", "router.json", "snrfloor.zip")
_PROVIDER = "snrfloor"
#: Without these, the proxy fetches lists from the internet as it starts.
_OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_REGISTRATION = f'''"""Registers the plan with LiteLLM. Its options are in options.json, and its code in the zip."""

import os
import sys
from pathlib import Path

if not os.environ.get("{CALLERS_KEY}", "").strip():
    raise RuntimeError("Set {CALLERS_KEY} to the key that callers must send. Without it, anyone could call.")

folder = Path(__file__).resolve().parent
sys.path.insert(0, str(folder / "snrfloor.zip"))

from snrfloor.serving.gateway import PlanProvider

plan = PlanProvider(folder)
'''


class Gateway(NamedTuple):
    """The content of the `files`, the environment `variables` that must be set, and the `command` that starts it."""

    files: dict[Path, str | bytes | None]
    variables: list[str]
    command: str


def make_gateway(path: Path, out: Path, settings: GatewaySettings) -> Gateway:
    """Return the gateway for the router in a file. No key is among its files."""
    router = load_router(path)
    if not isinstance(router, Router):
        raise InputError(f"{path} ranks documents, and calls no model. Give a router from choose or audit.")
    for name in settings.model.keys() - set(router.systems):
        raise unknown("system", name, router.systems)
    if clashing := [name for name in router.systems if name == MODEL or "*" in name or name.startswith("os.environ/")]:
        raise InputError(f"LiteLLM cannot have a system called {listing(clashing)}. Fit the plan with another name.")
    if lacking := [name for name in router.rule.signals_read if name not in (*SIGNALS, *settings.signal)]:
        raise InputError(
            f"The plan reads each reply's {listing(lacking)}, which only you can work out. Pass --signal "
            f"{shlex.quote(lacking[0])}=MODULE:FUNCTION."
        )
    options = _options(router, settings)
    functions = dict.fromkeys(settings.signal, print)  # the user's own are imported only in the proxy
    on_trial: dict[str, Any] = options | {"log": os.devnull, "signals": functions}
    Service(router, **on_trial)  # it refuses what the proxy would
    contents: tuple[str | bytes, ...] = (
        _config(router, settings),
        _REGISTRATION,
        to_json(options),
        read_bytes(path),
        _serving_code(),
    )
    start = ["litellm", "--config", str(out / CONFIG), "--host", "127.0.0.1", "--port", str(settings.port)]
    needs_key = any(name not in settings.model for name in router.systems)
    return Gateway(
        files={out / name: content for name, content in zip(FILES, contents, strict=True)},
        variables=[CALLERS_KEY, *[settings.key_env] * needs_key],
        command=" ".join([*(f"LITELLM_LOCAL_{name}=True" for name in _OFFLINE), shlex.join(start)]),
    )


def _options(router: Router, settings: GatewaySettings) -> dict[str, Any]:
    prices = dict(settings.price or {})
    if settings.prices is not None or settings.list_prices:
        called = [name for name in dict.fromkeys([*router.concerned, *router.contenders]) if name not in prices]
        prices |= token_prices(settings.prices or {}, called, None, listed=settings.list_prices)
    shared = {name: getattr(settings, name) for name in ("shadow", "explore", "shadow_cap", "keep_text")}
    return {"log": LOG, **shared, "prices": prices, "signals": settings.signal}


def _config(router: Router, settings: GatewaySettings) -> str:
    """Return the YAML. Each of the user's texts is quoted as JSON, which YAML reads as the same text."""

    def entry(name: str, parameters: dict[str, str | None]) -> list[str]:
        own = [f"      {key}: {_quoted(value)}" for key, value in parameters.items() if value is not None]
        return [f"  - model_name: {_quoted(name)}", "    litellm_params:", *own]

    endpoint = {"api_base": settings.base_url, "api_key": f"os.environ/{settings.key_env}"}
    lines = ["model_list:", *entry(MODEL, {"model": f"{_PROVIDER}/{MODEL}"})]
    lines += ["      num_retries: 0  # the plan has its own fallbacks, and a second run would be paid for again"]
    for name in router.systems:
        lines += entry(
            name, {"model": settings.model[name]} if name in settings.model else {"model": f"openai/{name}", **endpoint}
        )
    lines += [
        "litellm_settings:",
        "  telemetry: false",
        "  custom_provider_map:",
        f"    - provider: {_PROVIDER}",
        "      custom_handler: snrfloor_plan.plan",
        "general_settings:",
        f"  master_key: os.environ/{CALLERS_KEY}",
    ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _serving_code() -> bytes:
    """Return this release's `core` and `serving` as an archive that Python imports, so the proxy needs only NumPy."""
    package = Path(str(resources.files("snrfloor")))
    folders = {name: Path(str(resources.files(f"snrfloor.{name}"))) for name in ("core", "serving")}
    sources = {"__init__.py": package / "__init__.py"}
    for name, folder in folders.items():
        sources |= {f"{name}/{each.relative_to(folder).as_posix()}": each for each in sorted(folder.rglob("*.py"))}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(f"snrfloor/{name}"), source.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()
