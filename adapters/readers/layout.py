"""The options that say which column of a table of readers' scores plays which part."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...core.settings import Encoding, HigherIsBetter, LowerIsBetter, Names, Option, Settings, declared

ReaderColumn = Annotated[str | None, Option("Names the reader. Default: reader, or each file's name.", "COL")]
QueryColumn = Annotated[str | None, Option("Names the query. Default: query.", "COL")]

#: The parts that are read where a table has a column of that name, or of the name that an option gives.
OPTIONAL_PARTS = ("evidence_type", "stratum", "repeat", "answer")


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
    features: Annotated[Names, Option("What a rule may learn from: columns about the query or the document.")] = ()
    text: Annotated[Names, Option("A feature of free text, such as the question or the passage.", "COL")] = ()
    drop: Annotated[bool, Option("Drop and count rows with an empty name, and cells that stand twice.")] = False
    lower_is_better: LowerIsBetter = False
    higher_is_better: HigherIsBetter = False
    encoding: Encoding = None

    def given(self) -> dict[str, Any]:
        """Return the options of the layout that the user gave, by name."""
        values = {each.name: getattr(self, each.name) for each in declared(ReaderLayout)}
        return {name: value for name, value in values.items() if value not in (None, (), False)}


@dataclass(frozen=True, kw_only=True)
class ReaderColumns(ReaderLayout):
    """The layout, and the optional columns. With an array, `evidence_type` and `stratum` are the labels themselves."""

    evidence_type: Annotated[
        Any, Option("Each document's type. Default: evidence_type, if present.", "COL", typed_as=str | None)
    ] = None
    stratum: Annotated[
        Any, Option("Query strata to balance halves on. Default: stratum, if present.", "COL", typed_as=str | None)
    ] = None
    repeat: Annotated[str | None, Option("Numbers repeated runs. Default: repeat, if present.", "COL")] = None
    answer: Annotated[str | None, Option("The answer's text, for test-retest. Default: answer, if present.", "COL")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        optional = {part: getattr(self, part) for part in OPTIONAL_PARTS}
        return super().given() | {part: value for part, value in optional.items() if value is not None}

    def column(self, part: str) -> str:
        """Return the name of the column that plays `part`, such as "query". By default it is the part's own."""
        name: str | None = getattr(self, part)
        return part if name is None else name

    @property
    def feature_columns(self) -> Names:
        """The features and the texts."""
        return tuple(dict.fromkeys([*self.features, *self.text]))

    @property
    def item_part(self) -> str:
        """What a row is about, beside its reader and query: a condition if there is an operator, or a document."""
        return "condition" if self.operator else "document"

    @property
    def value_part(self) -> str:
        """What a row's number is: a score if there is an operator, or a utility."""
        return "score" if self.operator else "utility"

    @property
    def item_columns(self) -> Names:
        """The columns whose labels are joined to name a row's condition or document."""
        return self.condition or self.document or (self.item_part,)
