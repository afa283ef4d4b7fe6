"""The base of every command's result."""

from dataclasses import dataclass
from importlib import import_module

from ..core.notes import Notes
from ..core.records import Record


@dataclass(frozen=True, repr=False)
class Result(Record):
    """A record that has a report, which a notebook shows in place of its `repr`."""

    @property
    def notes(self) -> Notes:
        """Its warnings and cautions, for a study that it is a part of."""
        return Notes(list(getattr(self, "warnings", ())), list(getattr(self, "cautions", ())))

    def _repr_html_(self) -> str:
        # Reports import results, so a result can reach its report only by name, at the moment that it is shown.
        notebook = import_module("..report.notebook", __package__)
        return str(notebook.as_html(self))
