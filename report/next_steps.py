"""The command to run next. It is built from the one that was typed, so that it runs as it stands."""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.commands import command_line, option_words
from ..core.settings import Settings
from .document import Command

#: The options that `route` shares with the commands which fit a router.
_READING_OPTIONS = ("examples", "encoding")


@dataclass(frozen=True)
class Typed:
    """A command as it was typed, without its --out. `router` is where --out puts a router, if it was given."""

    name: str
    files: Sequence[str]
    settings: Settings
    router: Path | None = None

    def again(self, purpose: str, **changes: Any) -> Command:
        """Return the same command, with these `changes` to its settings."""
        return Command(purpose, command_line(self.name, self.files, replace(self.settings, **changes)))

    def saving(self, purpose: str) -> Command:
        """Return the same command with an --out that replaces nothing."""
        names = itertools.chain([self.name], (f"{self.name}-{count}" for count in itertools.count(2)))
        folder = next(name for name in names if not Path(name).exists())
        return Command(purpose, f"{self.again(purpose).text} --out {folder}")

    def serving(self, what: str = "plan", rows: str = "requests") -> Command:
        """Return the command that saves the router, or once it is saved, the one that applies it."""
        if self.router is None:
            return self.saving(f"Save the {what}, with a page to share.")
        others = [name for name in vars(self.settings) if name not in _READING_OPTIONS]
        words = ["snrfloor", "route", str(self.router), *self.files, *option_words(self.settings, leave_out=others)]
        return Command(f"Apply the {what}. Try it on these rows, then give it new {rows}.", shlex.join(words))

    def settled(self) -> Command:
        """Return what is left to do after a verdict that needs no router."""
        if self.router is None:
            return self.saving("There is no router to deploy. To share this as a page, run:")
        return self.again("There is no router to deploy. If a system or your traffic changes, score it anew and run:")
