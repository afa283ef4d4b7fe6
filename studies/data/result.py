"""What the `data` commands find."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record, Source

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Listed(Record):
    """A public dataset: what it is, its terms, its publisher's page, and its files' addresses by name."""

    name: str
    about: str
    terms: str
    home: str
    files: Mapping[str, str]


@dataclass(frozen=True, repr=False, kw_only=True)
class DatasetList(Record):
    """Every public dataset that can be read."""

    schema_version: int = SCHEMA_VERSION
    datasets: tuple[Listed, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Fetched(Record):
    """A dataset's files in `folder`. `downloaded` says of each path whether it is new, or was kept."""

    schema_version: int = SCHEMA_VERSION
    downloaded: Mapping[str, bool]
    folder: Path = field(metadata=TRANSIENT)
    terms: str = field(metadata=TRANSIENT)


@dataclass(frozen=True, repr=False, kw_only=True)
class DatasetCheck(Record):
    """How many of a dataset's `rows` are `eligible` by its `rule`. `dropped` counts the others by reason."""

    schema_version: int = SCHEMA_VERSION
    dataset: str
    rows: int
    eligible: int
    dropped: Mapping[str, int]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    inputs: tuple[Source, ...]
    rule: str = field(metadata=TRANSIENT)
