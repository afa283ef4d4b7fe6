"""The closing section of every page: what produced it."""

from collections.abc import Iterator

from ..core.records import Provenance, plain
from .document import Block, Heading, Note, Table


def provenance_blocks(provenance: Provenance) -> Iterator[Block]:
    """Yield the version, seed, settings and inputs, for the page only."""
    settings = plain(provenance.settings)
    given = "; ".join(f"{name} = {value}" for name, value in settings.items() if value not in (None, []))
    yield Heading("How was this made?", page_only=True)
    yield Note(f"snrfloor {provenance.version}, seed {provenance.seed}. Settings: {given}.", page_only=True)
    rows = [(each.name, f"{each.rows:,}", each.sha256[:16]) for each in provenance.inputs]
    if rows:
        yield Table(rows, ("Input", "Rows", "SHA-256 starts"), page_only=True)
