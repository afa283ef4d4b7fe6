"""Worlds with known truth: their protocol, the register of built-in ones, and those made from users' data or code.

`--help` reads the register, so it names each class and imports none of them.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..simulate.settings import (
    NamedSimulationSettings,
    ReaderSimulationSettings,
    RewardSimulationSettings,
    SimulationSettings,
    SystemSimulationSettings,
)


@dataclass(frozen=True)
class Registered:
    """A built-in world. Its name in `KINDS` is its table in a config, and its subcommand of `simulate`.

    Attributes:
        module, class_name: where its subclass of `World` is. A module that starts with a dot is relative to this one.
        about: what its subcommand writes, for `--help`.
        options: that subcommand's options. By default it takes the world's settings as --set NAME=VALUE.
    """

    module: str
    class_name: str
    about: str
    options: type[SimulationSettings] = NamedSimulationSettings

    def load(self) -> Any:
        """Return the world's class."""
        return getattr(import_module(self.module, __name__), self.class_name)


KINDS = {
    "rewards": Registered(
        ".rewards",
        "RewardWorld",
        "Write a table of rewards with and without a costly call, from a world with known truth.",
        RewardSimulationSettings,
    ),
    "systems": Registered(
        ".systems",
        "SystemWorld",
        "Write the scores and costs of many priced systems, from a world with a known frontier.",
        SystemSimulationSettings,
    ),
    "readers": Registered(
        ".readers",
        "ReaderWorld",
        "Write readers' scores under evidence conditions, from a world with known truth.",
        ReaderSimulationSettings,
    ),
}
