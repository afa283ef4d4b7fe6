"""The base of every command's result."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..core.notes import Notes
from ..core.records import Record
from ..core.storage import PathLike


@dataclass(frozen=True, repr=False)
class Result(Record):
    """A record that has a report, which a notebook shows in place of its `repr`."""

    @property
    def notes(self) -> Notes:
        """Its warnings and cautions, for a study that it is a part of."""
        return Notes(list(getattr(self, "warnings", ())), list(getattr(self, "cautions", ())))

    def save(self, folder: PathLike, *, force: bool = False) -> list[Path]:
        """Write what the command's --out writes, and return the paths, the page's first.

        A folder also gets LaTeX tables, PDF figures and a methods paragraph. A `folder` that ends in .html is the
        page's own name, and the result and any router go beside it. Files that are already there are replaced only
        with `force`. All the files are written, or none is.

        >>> import snrfloor
        >>> data, _ = snrfloor.simulate(snrfloor.SystemWorld(n=300, systems=3, features=1))
        >>> [path.name for path in snrfloor.choose(data, keep=0.9).save("choice")][:5]
        ['report.html', 'result.json', 'router.json', 'estimates.tex', 'frontier.pdf']
        """
        return list(_register().save(self, Path(folder), force=force))

    def _repr_html_(self) -> str:
        return str(_register().as_html(self))


def _register() -> ModuleType:
    """Return the register of reports. Reports import results, so a result can reach its report only by name."""
    return import_module("..report.register", __package__)
