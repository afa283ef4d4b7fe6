"""The options that say which column of a table of readers' scores plays which part."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...core.settings import Encoding, Names, Option, Settings, declared

ReaderColumn = Annotated[str | None, Option("Names the reader. Default: reader, or each file's name.", "COL")]
QueryColumn = Annotated[str | None, Option("Names the query. Default: query.", "COL")]


@dataclass(frozen=True, kw_only=True)
class ReaderLayout(Settings):
    """Where a long table keeps each reader's scores. A stability study and a pilot share these options."""

    operator: Annotated[str | None, Option("loo or single, if the table holds condition scores.")] = None
    baseline: Annotated[str | None, Option("Baseline condition. Default: full, or closed_book.")] = None
    reader: ReaderColumn = None
    reader_from: Annotated[
        str | None, Option("Take the reader from each file's name: 'run_(.+).csv'.", metavar="REGEX")
    ] = None
    query: QueryColumn = None
    document: Annotated[Names, Option("Names the document. Default: document.")] = ()
    utility: Annotated[str | None, Option("The utility. Default: utility.", "COL")] = None
    condition: Annotated[
        Names, Option("Names the condition; of several, those a file has are joined. Default: condition.")
    ] = ()
    score: Annotated[str | None, Option("The score. Default: score.", "COL")] = None
    encoding: Encoding = None

    def given(self) -> dict[str, Any]:
        """Return the options of the layout that the user gave, by name."""
        values = {each.name: getattr(self, each.name) for each in declared(ReaderLayout)}
        return {name: value for name, value in values.items() if value not in (None, ())}
