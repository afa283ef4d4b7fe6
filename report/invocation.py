"""How a result was asked for, from which its report builds a next command that runs as it stands."""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.commands import command_line, option_words
from ..core.settings import Settings
from .document import Command

#: The options that `route` shares with the commands which fit a router.
_READING_OPTIONS = ("examples", "encoding")


@dataclass(frozen=True)
class Invocation:
    """A command as it was typed, without its --out. A call from Python has no `name`, and so none to repeat.

    `router` is the file that the router is saved to, or that `evaluate` read it from. `flags` are those that set the
    exit code, which the same command keeps when it is run again.
    """

    name: str | None = None
    files: Sequence[str] = ()
    settings: Settings = field(default_factory=Settings)
    router: Path | None = None
    flags: Sequence[str] = ()

    def again(self, purpose: str, **changes: Any) -> Command | None:
        """Return the same command, with these `changes` to its settings."""
        if self.name is None:
            return None
        line = command_line(self.name, self.files, replace(self.settings, **changes))
        return Command(purpose, " ".join([line, *self.flags]))

    def saving(self, purpose: str) -> Command | None:
        """Return the same command with an --out that replaces nothing."""
        if self.name is None:
            return None
        names = itertools.chain([self.name], (f"{self.name}-{count}" for count in itertools.count(2)))
        folder = next(name for name in names if not Path(name).exists())
        return Command(purpose, f"{command_line(self.name, self.files, self.settings)} --out {folder}")

    def serving(self, what: str = "plan", rows: str = "requests") -> Command | None:
        """Return the command that saves the router, or once it is saved, the one that applies it."""
        if self.router is None:
            return self.saving(f"Save the {what}, with a page to share.")
        route = ["snrfloor", "route", str(self.router)]
        if self.name is None:
            return Command(f"Put new {rows} in a table, and apply the {what}.", shlex.join([*route, f"{rows}.csv"]))
        others = [name for name in vars(self.settings) if name not in _READING_OPTIONS]
        words = [*route, *self.files, *option_words(self.settings, leave_out=others)]
        return Command(f"Apply the {what}. Try it on these rows, then give it new {rows}.", shlex.join(words))

    def settled(self) -> Command | None:
        """Return what is left to do after a verdict that needs no router."""
        if self.router is None:
            return self.saving("There is no router to deploy. To share this as a page, run:")
        return self.again("There is no router to deploy. If a system or your traffic changes, score it anew and run:")


FROM_PYTHON = Invocation()
