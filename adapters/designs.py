"""The options that say a table is a log, or holds a judge's scores."""

from dataclasses import dataclass
from typing import Annotated

from ..core.errors import InputError
from ..core.settings import Option, Settings

LOG_HINT = "If this is a log in which each request went to one system, pass --logged."


@dataclass(frozen=True, kw_only=True)
class DesignOptions(Settings):
    """Which scores were seen. By default, every system has a trusted score on every example."""

    logged: Annotated[bool, Option("The table is a log: a row for each request, with the system that ran.")] = False
    propensity: Annotated[
        str | None, Option("In a log, the chance that the request had of that system. Default: fixed shares.", "COL")
    ] = None
    label: Annotated[str | None, Option("Trusted scores of a random few rows. The score is then a judge's.", "COL")] = (
        None
    )

    def check(self) -> None:
        super().check()
        if self.propensity is not None and not self.logged:
            raise InputError("--propensity is about a log of the system that ran. Pass --logged too.")
        if self.logged and self.label is not None:
            raise InputError(
                "--logged and --label cannot be combined. Use the log's labelled rows alone, with --logged."
            )

    @property
    def is_partial(self) -> bool:
        """Whether some scores have to be estimated."""
        return self.logged or self.label is not None
