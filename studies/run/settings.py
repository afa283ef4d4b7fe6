"""The options of `snrfloor run`, which go beside a config or replace its settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ...core.errors import InputError, check_choice
from ...core.settings import Option, Settings

#: The worlds of a rehearsal.
PUBLISHED_EFFECTS = "published"
NO_EFFECTS = "none"
EFFECTS = (PUBLISHED_EFFECTS, NO_EFFECTS)


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """Where a study finds its data and models, and where it keeps its work. None leaves the default or the config's."""

    data: Annotated[Path | None, Option("Folder of the datasets. Default: data.")] = None
    own: Annotated[
        Any, Option("Your own part, such as reader=mine.py:read (repeatable).", "PART=WHAT", typed_as=list[str] | None)
    ] = None
    reuse: Annotated[bool, Option("Take the stored results of your own reader or generator, if unchanged.")] = False
    base_url: Annotated[str | None, Option("Call the models at this OpenAI-compatible endpoint.")] = None
    model: Annotated[list[str] | None, Option("A reader (repeatable) or generator to use.")] = None
    key_env: Annotated[str | None, Option("The variable that holds the key for --base-url.")] = None
    max_spend: Annotated[float | None, Option("Spending cap, in place of the config's.")] = None
    scheduler: Annotated[str | None, Option("Run a sweep on this Dask scheduler.", "ADDRESS")] = None
    dry_run: Annotated[bool, Option("Say what is left to do and its cost, and stop.")] = False
    rehearse: Annotated[bool, Option("Try the whole study on simulated replies, for free, in OUT-rehearsal.")] = False
    effects: Annotated[str | None, Option("A rehearsal's world: published (default), or none.")] = None
    cache: Annotated[Path | None, Option("What is stored so far. Default: OUT/cache.sqlite.")] = None
    seed: Annotated[int | None, Option("Seed, in place of the config's.")] = None
    out: Annotated[Path | None, Option("Folder of the run. Default: snrfloor-runs/NAME.")] = None

    def check(self) -> None:
        super().check()
        if self.rehearse and self.dry_run:
            raise InputError("--rehearse runs the study on simulated replies, and --dry-run only counts. Pass one.")
        if self.effects is not None:
            check_choice("effects", self.effects, EFFECTS)
            if not self.rehearse:
                raise InputError("--effects sets the world of a rehearsal. Add --rehearse, or leave it out.")

    @property
    def data_folder(self) -> Path:
        return Path("data") if self.data is None else self.data

    def out_folder(self, config: str) -> Path:
        """Return the folder of a run of `config`, which is a file or a shipped config's name.

        A rehearsal's lies beside the real run's, so that the same options can serve both.
        """
        folder = Path("snrfloor-runs") / Path(config).stem if self.out is None else self.out
        if not self.rehearse:
            return folder
        named = folder.resolve() if folder.name in ("", "..") else folder
        return named.parent / f"{named.name}-rehearsal{'-no-effects' if self.effects == NO_EFFECTS else ''}"
