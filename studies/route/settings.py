"""The options of `snrfloor route`."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...core.settings import Encoding, Option, Settings


@dataclass(frozen=True, kw_only=True)
class RouteSettings(Settings):
    """How to read the new rows. The router itself says which columns."""

    examples: Annotated[
        Any, Option("A table with a row per example, joined on the id.", "FILE", typed_as=str | None)
    ] = None
    explore: Annotated[
        float | None, Option("Pick at random for this share of requests, and write each pick's propensity.", "SHARE")
    ] = None
    encoding: Encoding = None
