"""Which names in a price list mean a system."""

import re
from collections.abc import Sequence

from ...core.cells import matches


def price_places(names: Sequence[str], system: str) -> list[int]:
    """Return the places of the names that mean a system. Either may start with a provider, as openai:chat:NAME does."""
    return own_places(names, system) or [at for at, name in enumerate(names) if name.endswith(f"/{system}")]


def own_places(names: Sequence[str], system: str) -> list[int]:
    """Return the places of the system's own name, or else of that name without its provider."""
    starts = [0, *(found.end() for found in re.finditer("[/:]", system))]
    for start in starts:
        if found := matches(names, system[start:]):
            return found
    return []
