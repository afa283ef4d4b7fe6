"""What a run's JSON file says of it: its dataset, its models, and the figures that no table holds."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from ...adapters.datasets.register import WINDOW_READERS
from ...adapters.runs import RunFolder, from_rehearsal
from ...core.errors import InputError, listing

#: For each dataset that a run can name, the one of the papers' that it stands for.
_STANDS_FOR = {
    "mind": "mind",
    "amazon": "amazon",
    "rees46": "rees46",
    "ramdocs": "ramdocs",
    "raguard": "raguard",
    "prism": "prism",
    "hotpotqa": "leave-one-out",
    "ctxs": "leave-one-out",
}


class _Model(BaseModel):
    name: str
    base_url: str | None = None


class _Dataset(BaseModel):
    name: str
    queries: int | None = None


class _OwnPart(BaseModel):
    role: str
    name: str


class _Settings(BaseModel):
    own: list[_OwnPart] = []
    dataset: str | None = None
    datasets: list[_Dataset] = []
    generator: _Model | None = None
    encoder: _Model | None = None
    lsa_backbones: bool = False
    readers: list[_Model] = []
    gate: str = ""
    smoke_test: bool = False


class _Input(BaseModel):
    simulated: bool = False


class _Provenance(BaseModel):
    settings: _Settings
    inputs: list[_Input] = []


class _Interval(BaseModel):
    estimate: float
    ci: tuple[float, float]


class _Lift(BaseModel):
    name: str
    lift: _Interval


class _Generation(BaseModel):
    scheme: str
    windows: int
    problems: dict[str, int]


class StoredNull(BaseModel):
    """A null test, as a result stores it."""

    null_median: float | None
    null_band: tuple[float, float] | None
    p_value: float | None


class StoredReliability(BaseModel):
    """A split-half reliability, as a result stores it."""

    reliability: float | None
    split_range: tuple[float, float] | None


class _ListGeometry(StoredReliability):
    identity_shuffle: StoredNull
    order_shuffle: StoredNull
    size_matched: StoredReliability


class RunRecord(BaseModel):
    """A run's JSON file. Fields that the ledger does not read are ignored."""

    provenance: _Provenance
    label: str = ""
    dataset: str | None = None
    queries: int = 0
    generation: list[_Generation] = []
    auc: list[_Lift] | None = None
    explained: dict[str, float | None] = {}
    geometries: dict[str, _ListGeometry] = {}

    @property
    def settings(self) -> _Settings:
        """The config that it was run with."""
        return self.provenance.settings

    @property
    def models(self) -> list[_Model]:
        """Its language models: a recommender's generator, or the readers."""
        return [model for model in (self.settings.generator, *self.settings.readers) if model is not None]

    @property
    def named_dataset(self) -> str | None:
        """The dataset that it names, which each kind of run stores in its own place."""
        names = [self.dataset, self.settings.dataset, *(dataset.name for dataset in self.settings.datasets)]
        return next((name for name in names if name), None)

    @property
    def caption(self) -> str:
        """Its label and its models, for the report."""
        if not self.models:
            return self.label
        return f"{self.label} Models: {', '.join(model.name for model in self.models)}.".strip()


class Origin(NamedTuple):
    """Where a run comes from. `dataset` is the papers' name for it, and `yours` is False for a packaged run."""

    folder: RunFolder
    about: RunRecord
    dataset: str
    yours: bool

    @property
    def name(self) -> str:
        """Its folder, as the user gave it or as the repository has it."""
        return str(self.folder.path) if self.yours else f"results/{self.folder.path.name}"

    @property
    def role(self) -> tuple[str, bool]:
        """Its dataset and whether it is a control. A user's run replaces the packaged ones of the same role."""
        return self.dataset, self.is_control

    @property
    def hosted(self) -> bool:
        """Whether a model was called at an endpoint. That is all that a run says of its size."""
        return any(each.base_url for each in self.about.models)

    @property
    def is_control(self) -> bool:
        """Whether it is a recommender run with no language model."""
        return self.dataset in WINDOW_READERS and not self.about.models


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Return the record with the findings at the top, where a packaged provenance.json has them."""
    findings = record.get("findings")
    if not isinstance(findings, dict) or not isinstance(findings.get("experiments"), dict):
        return record
    return record | {"auc": findings["experiments"].get("auc"), "explained": findings.get("explained", {})}


def origin_of(folder: RunFolder, *, yours: bool) -> Origin:
    """Return what a folder says of its run, refusing one that cannot stand behind a claim."""
    wanted = f"The ledger takes runs of {listing(_STANDS_FOR)}."
    try:
        about = RunRecord.model_validate(_flat(folder.record))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{folder.path} is damaged, or is not a dataset's run: see its {place}. {wanted}") from None
    if any(each.simulated for each in about.provenance.inputs):
        raise from_rehearsal(folder.path)
    # A policy changes none of the tables, and the ledger audits those afresh.
    if own := [f"{part.role} {part.name!r}" for part in about.settings.own if part.role != "policy"]:
        raise InputError(
            f"{folder.path} was run with your own {', '.join(own)}, and the papers' claims are about their parts. Run "
            "the study without yours, and name that folder. With --cache, it takes the replies that are paid for."
        )
    named = about.named_dataset
    lacks_lists = named == "prism" and not {"rbo", "jaccard"} <= set(about.geometries)
    if named not in _STANDS_FOR or lacks_lists:
        raise InputError(f"{folder.path} is not a run of a dataset that the papers use. {wanted}")
    if about.settings.smoke_test:
        raise InputError(f"{folder.path} is a smoke test, whose figures mean nothing. Run it without smoke_test.")
    return Origin(folder=folder, about=about, dataset=_STANDS_FOR[named], yours=yours)
