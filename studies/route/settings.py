"""The options of `snrfloor route`."""

from dataclasses import dataclass

from ...core.settings import Encoding, Settings


@dataclass(frozen=True, kw_only=True)
class RouteSettings(Settings):
    """How to read the new rows. The router itself says which columns."""

    encoding: Encoding = None
