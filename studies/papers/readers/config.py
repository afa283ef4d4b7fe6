"""The `[collect]` table of a config, and the command-line options that override it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ....adapters.answers.metrics import METRICS
from ....adapters.models.caller import LAYOUTS
from ....adapters.models.model import Model
from ....adapters.rag.open_qa import DOCUMENTS
from ....core.errors import InputError, check_choice, check_number, check_whole, listing
from ....core.seeds import check_seed


class DatasetProtocol(NamedTuple):
    """How a dataset is run.

    Attributes:
        operator: "single" shows one document at a time, and "loo" shows all but one.
        arms: the ways in which its questions can be asked.
    """

    operator: str
    arms: tuple[str, ...]


DESIGNS = {
    "ramdocs": DatasetProtocol("single", ("open", "choice")),
    "raguard": DatasetProtocol("single", ("verdict",)),
    "hotpotqa": DatasetProtocol("loo", ("open",)),
    "ctxs": DatasetProtocol("loo", ("open",)),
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

    def __post_init__(self) -> None:
        check_choice("dataset", self.name, DESIGNS)
        check_choice("ranking", self.ranking, ("file", "bm25", "embedding"))
        if self.queries is not None:
            check_whole("queries", self.queries, 1)
        check_whole("transfer", self.transfer, 0, self.queries)
        if DESIGNS[self.name].operator != "loo" and (self.transfer or self.ranking != "file"):
            raise InputError(f"{self.name} shows one document at a time, so it has no ranking or transfer. Drop them.")


@dataclass(frozen=True, kw_only=True)
class Collect:
    """Which questions to put to which readers. docs/how-to/reader-studies.md describes each setting."""

    datasets: tuple[DatasetChoice, ...]
    readers: tuple[Model, ...]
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
        if not self.datasets or not self.readers:
            raise InputError("Add at least one [[collect.datasets]] and one [[collect.readers]] table.")
        names = [each.name for each in self.datasets]
        if len({DESIGNS[name] for name in names}) > 1 or len(set(names)) < len(names):
            raise InputError(f"{listing(names)} cannot share one run. Only hotpotqa and ctxs can, once each.")
        possible_arms = DESIGNS[names[0]].arms
        object.__setattr__(self, "arms", tuple(dict.fromkeys(self.arms or possible_arms)))
        for arm in self.arms:
            check_choice(f"arm of {names[0]} called", arm, possible_arms)
        self._check_ranges()
        self._check_conflicts()

    def _check_ranges(self) -> None:
        if self.prompts is not None:
            check_choice("prompts", self.prompts, LAYOUTS)
        for name in self.scales:
            check_choice("reader in scales called", name, [model.name for model in self.readers])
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
        has_encoder = self.encoder is not None
        if needs_encoder != has_encoder:
            raise InputError('ranking = "embedding" and a [collect.encoder] table go together. Give both or neither.')
        if self.leave_one_out and self.smoke_test:
            raise InputError("smoke_test waives the rule on document types, which only ramdocs and raguard have.")
        if not self.leave_one_out and (self.documents != DOCUMENTS or self.transfer_size):
            dataset = self.datasets[0].name
            raise InputError(f"{dataset} has four documents a query. Leave out documents and transfer_size.")
        names = [model.name for model in (*self.readers, self.encoder) if model is not None]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InputError(f"Two models are called {listing(sorted(repeated))}. Give each its own name.")

    @property
    def operator(self) -> str:
        return DESIGNS[self.datasets[0].name].operator

    @property
    def leave_one_out(self) -> bool:
        return self.operator == "loo"

    def pointed_at(self, base_url: str | None, models: Sequence[str], key_env: str | None) -> "Collect":
        """Return the config with other readers, or with its readers on another endpoint."""
        readers = [self._reader_called(name) for name in models] if models else self.readers
        scales = {each.name: self.scales[each.name] for each in readers if each.name in self.scales}
        return replace(self, scales=scales, readers=tuple(reader.at(base_url, key_env) for reader in readers))

    def _reader_called(self, name: str) -> Model:
        """Return the config's reader of this name or model. Any other gets the first one's endpoint, and no price."""
        for reader in reversed(self.readers):
            if name in (reader.model, reader.name):
                return reader
        first = self.readers[0]
        return Model(model=name, base_url=first.base_url, key_env=first.key_env)
