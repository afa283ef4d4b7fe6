"""The options of `snrfloor data fetch`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ...core.settings import Option, Settings


@dataclass(frozen=True, kw_only=True)
class FetchSettings(Settings):
    """Where a dataset's files come from, and where they go."""

    out: Annotated[Path, Option("The files go into a folder of the dataset's name here.")] = Path("data")
    mirror: Annotated[str | None, Option("Address of another folder with the same files.")] = None
    force: Annotated[bool, Option("Replace output files that already exist.")] = False
