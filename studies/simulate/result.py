"""What `snrfloor simulate` makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record, version

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Record):
    """One simulated data set. Its `to_dict` is what the truth file holds.

    Attributes:
        file: the main table's path.
        world: the world's settings.
        truth: what is true of that world, as JSON.
        warnings, cautions: what reading the data showed, for a world like real data.
        tables: the content of each table to write, by its path.
        summary: sentences on what was drawn and what is true of it.
        next_command: the words of a command that analyses the tables.
    """

    schema_version: int = SCHEMA_VERSION
    version: str = field(default_factory=version)
    seed: int
    simulated: bool = True
    file: str
    world: Mapping[str, Any]
    truth: Mapping[str, Any]
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    tables: Mapping[Path, str | bytes] = field(metadata=TRANSIENT)
    summary: tuple[str, ...] = field(metadata=TRANSIENT)
    next_command: tuple[str, ...] = field(metadata=TRANSIENT)
