"""The `[collect]` table of a config, and the command-line options that override it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

from ....adapters.answers.metrics import METRICS
from ....adapters.models.caller import LAYOUTS
from ....adapters.models.model import Model
from ....adapters.own.parts import HOW_TO, OwnPart, of_role, only
from ....adapters.rag.open_qa import DOCUMENTS
from ....core.errors import InputError, check_choice, check_number, check_whole, listing
from ....core.readers import BASELINES
from ....core.seeds import check_seed


class DatasetProtocol(NamedTuple):
    """How a dataset is run.

    Attributes:
        operator: "single" shows one document at a time, and "loo" shows all but one.
        arms: the ways in which its questions can be asked.
    """

    operator: str
    arms: tuple[str, ...]


#: The name of a user's own dataset, which may have either operator.
OWN = "own"
DESIGNS = {
    "ramdocs": DatasetProtocol("single", ("open", "choice")),
    "raguard": DatasetProtocol("single", ("verdict",)),
    "hotpotqa": DatasetProtocol("loo", ("open",)),
    "ctxs": DatasetProtocol("loo", ("open",)),
    OWN: DatasetProtocol("loo", ("open",)),
}


@dataclass(frozen=True, kw_only=True)
class DatasetChoice:
    """One `[[collect.datasets]]` table.

    `path` is under `--data`. `queries` takes the first eligible ones, and `transfer` the first of those.
    """

    name: str
    path: str | None = None
    queries: int | None = None
    transfer: int = 0
    ranking: str = "file"
    operator: str = ""

    def __post_init__(self) -> None:
        check_choice("dataset", self.name, DESIGNS)
        usual = DESIGNS[self.name].operator
        object.__setattr__(self, "operator", self.operator or usual)
        check_choice(f"operator of {self.name} called", self.operator, BASELINES if self.name == OWN else [usual])
        if self.name == OWN and self.path is not None:
            raise InputError(f'Your own dataset is named in [collect.own], as dataset = "{self.path}". Drop its path.')
        check_choice("ranking", self.ranking, ("file", "bm25", "embedding"))
        if self.queries is not None:
            check_whole("queries", self.queries, 1)
        check_whole("transfer", self.transfer, 0, self.queries)
        if self.operator != "loo" and (self.transfer or self.ranking != "file"):
            raise InputError(f"{self.name} shows one document at a time, so it has no ranking or transfer. Drop them.")


@dataclass(frozen=True, kw_only=True)
class Collect:
    """Which questions to put to which readers. docs/how-to/reader-studies.md describes each setting."""

    #: The parts that a user can bring.
    roles: ClassVar[tuple[str, ...]] = ("reader", "dataset", "encoder", "policy")

    datasets: tuple[DatasetChoice, ...] = ()
    readers: tuple[Model, ...] = ()
    own: tuple[OwnPart, ...] = ()
    label: str = ""
    arms: tuple[str, ...] = ()
    prompts: str | None = None
    scales: dict[str, str] = field(default_factory=dict)
    score: str = "f1"
    scorer: str | None = None
    judge: Model | None = None
    rubric: str | None = None
    documents: int = DOCUMENTS
    passage_words: int | None = None
    encoder: Model | None = None
    transfer_size: int | None = None
    repeats: int = 1
    smoke_test: bool = False
    max_spend: float | None = None
    n_resamples: int = 499
    seed: int = 0

    def __post_init__(self) -> None:
        self._make_way_for_own_parts()
        if not self.datasets or not self.reader_names:
            raise InputError(
                "Add at least one [[collect.datasets]] and one [[collect.readers]] table, or name a dataset and a "
                "reader in [collect.own]."
            )
        names = [each.name for each in self.datasets]
        if OWN in names and only(self.own, "dataset") is None:
            raise InputError(f'Name your dataset in [collect.own], such as dataset = "questions.csv". {HOW_TO}')
        if len({DESIGNS[name] for name in names}) > 1 or len(set(names)) < len(names):
            raise InputError(f"{listing(names)} cannot share one run. Only hotpotqa and ctxs can, once each.")
        possible_arms = DESIGNS[names[0]].arms
        object.__setattr__(self, "arms", tuple(dict.fromkeys(self.arms or possible_arms)))
        for arm in self.arms:
            check_choice(f"arm of {names[0]} called", arm, possible_arms)
        self._check_ranges()
        self._check_conflicts()

    def _make_way_for_own_parts(self) -> None:
        """Put the user's encoder in the place of the config's, and their dataset in that of its datasets."""
        if only(self.own, "encoder"):
            object.__setattr__(self, "encoder", None)
        if only(self.own, "dataset") and [each.name for each in self.datasets] != [OWN]:
            if OWN in [each.name for each in self.datasets]:
                raise InputError("Your own dataset cannot share a run with another. Keep one [[collect.datasets]].")
            choice = replace(self.datasets[0], name=OWN, path=None) if self.datasets else DatasetChoice(name=OWN)
            object.__setattr__(self, "datasets", (choice,))
            object.__setattr__(self, "arms", ())
            object.__setattr__(self, "smoke_test", False)

    def _check_ranges(self) -> None:
        if self.prompts is not None:
            check_choice("prompts", self.prompts, LAYOUTS)
        for name in self.scales:
            check_choice("reader in scales called", name, self.reader_names)
        check_choice("score", self.score, METRICS)
        check_whole("documents", self.documents, 2, 30)
        check_whole("repeats", self.repeats, 1, 100)
        check_whole("n_resamples", self.n_resamples, 19)
        check_seed(self.seed)
        if self.passage_words is not None:
            check_whole("passage_words", self.passage_words, 1)
        if self.transfer_size is not None:
            check_whole("transfer_size", self.transfer_size, 1, self.documents)
        if self.max_spend is not None:
            check_number("max_spend", self.max_spend, 0)

    def _check_conflicts(self) -> None:
        needs_encoder = any(dataset.ranking == "embedding" for dataset in self.datasets)
        has_encoder = self.encoder is not None or only(self.own, "encoder") is not None
        if needs_encoder != has_encoder:
            raise InputError('ranking = "embedding" and an encoder go together. Give both or neither.')
        if self.leave_one_out and self.smoke_test:
            raise InputError("smoke_test waives the rule on document types, which only ramdocs and raguard have.")
        if not self.leave_one_out and ((self.documents != DOCUMENTS and self.is_typed) or self.transfer_size):
            dataset = self.datasets[0].name
            raise InputError(f"{dataset} has four documents a query. Leave out documents and transfer_size.")
        names = [*self.reader_names, *([] if self.encoder is None else [self.encoder.name])]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InputError(f"Two models are called {listing(sorted(repeated))}. Give each its own name.")

    @property
    def operator(self) -> str:
        return self.datasets[0].operator

    @property
    def is_typed(self) -> bool:
        """Whether each query has two supporting documents, a misleading one and one of noise."""
        return not self.leave_one_out and self.datasets[0].name != OWN

    @property
    def reader_names(self) -> list[str]:
        """The user's own readers, and then the models."""
        return [*(part.name for part in of_role(self.own, "reader")), *(model.name for model in self.readers)]

    @property
    def leave_one_out(self) -> bool:
        return self.operator == "loo"

    def pointed_at(self, base_url: str | None, models: Sequence[str], key_env: str | None) -> "Collect":
        """Return the config with other readers, or with its readers on another endpoint."""
        readers = [self._reader_called(name) for name in models] if models else self.readers
        if base_url and not readers:
            raise InputError("This config has no model to send there. Name one with --model.")
        kept = {each.name for each in readers} | {part.name for part in self.own}
        scales = {name: group for name, group in self.scales.items() if name in kept}
        return replace(self, scales=scales, readers=tuple(reader.at(base_url, key_env) for reader in readers))

    def _reader_called(self, name: str) -> Model:
        """Return the config's reader of this name or model. Any other gets the first one's endpoint, and no price."""
        for reader in reversed(self.readers):
            if name in (reader.model, reader.name):
                return reader
        first = self.readers[0] if self.readers else Model(model=name)
        return Model(model=name, base_url=first.base_url, key_env=first.key_env)
