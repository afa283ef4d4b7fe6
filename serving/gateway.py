"""A plan as a custom provider of LiteLLM's proxy, which calls the proxy's other models. It is imported only there."""

import json
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from litellm import CustomLLM, ModelResponse, ModelResponseStream
from litellm.proxy import proxy_server

from ..core.errors import InputError
from .chunks import Json
from .driver import AsyncWork, Request
from .loading import load_router
from .router import Router
from .service import Service

#: What LiteLLM adds to a request's arguments for its own use.
_ITS_OWN = ("max_retries",)
#: The keys of its metadata by which it charges a call to its caller.
_OF_CALLER = "user_api"


class PlanProvider(CustomLLM):  # type: ignore[misc]
    """Serves the plan in a folder that `snrfloor gateway` wrote. Each system is the proxy's model of that name."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        router = load_router(folder / "router.json")
        if not isinstance(router, Router):
            raise InputError(f"The router in {folder} ranks documents, and calls no model.")
        options = json.loads((folder / "options.json").read_bytes())
        sys.path.append(str(folder))  # the user's signals may lie there
        signals = {name: resolve_name(where) for name, where in options["signals"].items()}
        self._service = Service(router, **options | {"log": folder / options["log"], "signals": signals})
        self._shadows: set[Any] = set()

    def _request(self, given: Mapping[str, Any], **ours: Any) -> Request:
        arguments = {name: value for name, value in given["optional_params"].items() if name not in _ITS_OWN}
        # The rest of a caller's extra_body stays inside it. As arguments of LiteLLM's, it could redirect a key.
        extra = dict(arguments.pop("extra_body", None) or {})
        arguments |= {name: extra.pop(name) for name in ("features",) if name in extra}
        arguments |= {"extra_body": extra} if extra else {}
        return Request(
            self._service, _ProxyCalls(given, self._shadows), arguments | ours | {"messages": given["messages"]}
        )

    async def acompletion(self, **given: Any) -> Any:
        return ModelResponse(**await self._request(given).reply())

    async def astreaming(self, **given: Any) -> AsyncIterator[Any]:
        """LiteLLM reads nothing after the chunk that ends a reply, so that one waits for the usage and the log."""
        request = self._request(given, stream=True, stream_options={"include_usage": True})
        endings = []
        async with aclosing(request.chunks()) as chunks:
            async for chunk in chunks:
                if any(choice.get("finish_reason") for choice in chunk["choices"]):
                    endings.append(chunk)
                else:
                    yield ModelResponseStream(**chunk)
        for chunk in endings:
            yield ModelResponseStream(**chunk)


class _ProxyCalls(AsyncWork):
    """Makes one request's calls through the proxy's own router, on its caller's account."""

    def __init__(self, given: Mapping[str, Any], shadows: set[Any]) -> None:
        metadata = (given.get("litellm_params") or {}).get("metadata") or {}
        self._caller = {name: value for name, value in metadata.items() if name.startswith(_OF_CALLER)}
        self._timeout = given.get("timeout")
        self.shadows = shadows

    async def _call(self, system: str, body: Json, *, retries: bool) -> Any:
        own = {"model": system, "metadata": dict(self._caller), "timeout": self._timeout}
        return await proxy_server.llm_router.acompletion(**body | own | ({} if retries else {"num_retries": 0}))

    async def complete(self, system: str, body: Json, *, retries: bool) -> Any:
        return (await self._call(system, body, retries=retries)).model_dump()

    async def stream(self, system: str, body: Json, *, retries: bool) -> AsyncGenerator[Json, None]:
        async with aclosing(await self._call(system, body, retries=retries)) as chunks:
            async for chunk in chunks:
                yield chunk.model_dump()
