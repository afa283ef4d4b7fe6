"""The studies and worlds that ship with the package, for `snrfloor config`."""

from dataclasses import dataclass

from ..adapters.configs import read_toml_table, shipped
from ..core.errors import check_choice


@dataclass(frozen=True, kw_only=True)
class ShippedConfig:
    """One config. `kind` is the name of its table, and `about` is the comment on its first line."""

    name: str
    kind: str
    about: str


def shipped_configs() -> list[ShippedConfig]:
    """Return every shipped config, in order of kind and then of name."""
    configs = []
    for name, file in shipped().items():
        kind, _ = read_toml_table(name)
        first_line = file.read_text("utf-8").splitlines()[0]
        configs.append(ShippedConfig(name=name, kind=kind, about=first_line.lstrip("# ")))
    return sorted(configs, key=lambda config: (config.kind, config.name))


def config_content(name: str) -> bytes:
    """Return the file of the shipped config with this name."""
    check_choice("config", name, shipped())
    return shipped()[name].read_bytes()
