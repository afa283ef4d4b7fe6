"""What a run's JSON file says of it: which setting it was, with which models, and the figures that no table holds."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from ...adapters.datasets.register import WINDOW_READERS
from ...adapters.runs import RunFolder
from ...core.errors import InputError, listing

#: The setting that each dataset belongs to.
SETTINGS = {name: name for name in ("mind", "amazon", "rees46", "ramdocs", "raguard", "prism")}
SETTINGS |= dict.fromkeys(("hotpotqa", "ctxs"), "leave-one-out")


class _Model(BaseModel):
    name: str
    base_url: str | None = None


class _Dataset(BaseModel):
    name: str
    queries: int | None = None


class _Settings(BaseModel):
    dataset: str | None = None
    datasets: list[_Dataset] = []
    generator: _Model | None = None
    readers: list[_Model] = []
    gate: str = ""
    smoke_test: bool = False


class _Provenance(BaseModel):
    settings: _Settings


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


class _Null(BaseModel):
    null_median: float | None
    null_band: tuple[float, float] | None
    p_value: float | None


class _Reliability(BaseModel):
    reliability: float | None
    split_range: tuple[float, float] | None


class _ListGeometry(_Reliability):
    identity_shuffle: _Null
    order_shuffle: _Null
    size_matched: _Reliability


class About(BaseModel):
    """Fields that the ledger does not read are ignored."""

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
        return self.provenance.settings

    @property
    def models(self) -> list[_Model]:
        return [each for each in (self.settings.generator, *self.settings.readers) if each]


class Origin(NamedTuple):
    folder: RunFolder
    about: About
    setting: str
    yours: bool

    @property
    def hosted(self) -> bool:
        """Whether a model was called at an endpoint. That is all that a run says of its size."""
        return any(each.base_url for each in self.about.models)

    @property
    def is_control(self) -> bool:
        """Whether it is a recommender run with no language model."""
        return self.setting in WINDOW_READERS and not self.about.models


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A result.json nests what a packaged provenance.json keeps at the top."""
    findings = record.get("findings")
    if not isinstance(findings, dict) or not isinstance(findings.get("experiments"), dict):
        return record
    return record | {"auc": findings["experiments"].get("auc"), "explained": findings.get("explained", {})}


def origin_of(folder: RunFolder, *, yours: bool) -> Origin:
    wanted = f"The ledger takes runs of {listing(SETTINGS)}."
    try:
        about = About.model_validate(_flat(folder.record))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{folder.path} is damaged, or is not a dataset's run: see its {place}. {wanted}") from None
    named = [about.dataset, about.settings.dataset, *(each.name for each in about.settings.datasets)]
    dataset = next(filter(None, named), None)
    if dataset not in SETTINGS or (dataset == "prism" and not {"rbo", "jaccard"} <= set(about.geometries)):
        raise InputError(f"{folder.path} is not a run of a dataset that the papers use. {wanted}")
    if about.settings.smoke_test:
        raise InputError(f"{folder.path} is a smoke test, whose figures mean nothing. Run it without smoke_test.")
    return Origin(folder, about, SETTINGS[dataset], yours)
