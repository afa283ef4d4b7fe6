"""The `[collect]` table of a config, and the command-line options that override it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...adapters.models.model import Model
from ...adapters.rag.open_qa import DOCUMENTS
from ...adapters.scoring import METRICS
from ...core.errors import InputError, check_choice, check_number, check_whole, listing
from ...core.seeds import check_seed

#: Each dataset's operator, and the arms that it can be run in.
DESIGNS = {
    "ramdocs": ("single", ("open", "choice")),
    "raguard": ("single", ("verdict",)),
    "hotpotqa": ("loo", ("open",)),
    "ctxs": ("loo", ("open",)),
}


@dataclass(frozen=True, kw_only=True)
class DatasetChoice:
    """`path` is under `--data`. `queries` takes the first eligible ones, and `transfer` the first of those."""

    name: str
    path: str | None = None
    queries: int | None = None
    transfer: int = 0
    ranking: str = "file"

    def __post_init__(self) -> None:
        check_choice("dataset", self.name, DESIGNS)
        check_choice("ranking", self.ranking, ("file", "bm25", "embedding"))
        check_whole("queries", 1 if self.queries is None else self.queries, 1)
        check_whole("transfer", self.transfer, 0, self.queries)
        if DESIGNS[self.name][0] != "loo" and (self.transfer or self.ranking != "file"):
            raise InputError(f"{self.name} shows one document at a time, so it has no ranking or transfer. Drop them.")


@dataclass(frozen=True, kw_only=True)
class Collect:
    """docs/collecting.md describes each setting."""

    datasets: tuple[DatasetChoice, ...]
    readers: tuple[Model, ...]
    label: str = ""
    arms: tuple[str, ...] = ()
    score: str = "f1"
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
        object.__setattr__(self, "arms", tuple(dict.fromkeys(self.arms)) or DESIGNS[names[0]][1])
        for arm in self.arms:
            check_choice(f"arm of {names[0]} called", arm, DESIGNS[names[0]][1])
        check_choice("score", self.score, METRICS)
        check_whole("documents", self.documents, 2, 30)
        check_whole("repeats", self.repeats, 1, 100)
        check_whole("n_resamples", self.n_resamples, 19)
        check_seed(self.seed)
        for name, most in (("passage_words", None), ("transfer_size", self.documents)):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1, most)
        if self.max_spend is not None:
            check_number("max_spend", self.max_spend, 0)
        if any(each.ranking == "embedding" for each in self.datasets) != (self.encoder is not None):
            raise InputError('ranking = "embedding" and a [collect.encoder] table go together. Give both or neither.')
        if self.operator == "loo" and self.smoke_test:
            raise InputError("smoke_test waives the rule on document types, which only ramdocs and raguard have.")
        if self.operator != "loo" and (self.documents != DOCUMENTS or self.transfer_size):
            raise InputError(f"{names[0]} has four documents a query. Leave out documents and transfer_size.")
        labels = [each.name for each in (*self.readers, self.encoder) if each]
        if repeated := {name for name in labels if labels.count(name) > 1}:
            raise InputError(f"Two models are called {listing(sorted(repeated))}. Give each its own name.")

    @property
    def operator(self) -> str:
        return DESIGNS[self.datasets[0].name][0]

    def pointed_at(self, base_url: str | None, models: Sequence[str], key_env: str | None) -> "Collect":
        """With other readers, or with its readers on another endpoint.

        A named model keeps its settings if the config has it. Otherwise it takes the first reader's endpoint,
        and no price.
        """
        known, first = {name: each for each in self.readers for name in (each.model, each.name)}, self.readers[0]
        readers = [
            known.get(name) or Model(model=name, base_url=first.base_url, key_env=first.key_env) for name in models
        ] or list(self.readers)
        return replace(self, readers=tuple(each.at(base_url, key_env) for each in readers))
