"""Which run stands behind a claim: the user's own where there is one, and otherwise a packaged one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...adapters.runs import packaged, read_run
from ...core.errors import InputError
from .claims import Requirements
from .origin import Origin, origin_of
from .reader_runs import ReaderRun
from .recommender_runs import RecommenderRun
from .runs import FinishedRun, ListRun
from .settings import ReproductionSettings


class PackagedRun(NamedTuple):
    """A folder of results/. A control is a run with no language model."""

    name: str
    is_control: bool = False


class PaperDataset(NamedTuple):
    """One of the papers' datasets.

    Attributes:
        run_type: what measures the claims on a run of it.
        config: the shipped config that makes such a run.
        packaged: our own runs. A claim takes the first that can answer it.
    """

    run_type: type[FinishedRun]
    config: str
    packaged: tuple[PackagedRun, ...] = ()


#: In the order of the report. A control comes first, since it is the larger run.
PAPER_DATASETS = {
    "mind": PaperDataset(
        RecommenderRun, "mind-hosted", (PackagedRun("mind-no-model", is_control=True), PackagedRun("mind-local"))
    ),
    "amazon": PaperDataset(
        RecommenderRun,
        "amazon-hosted",
        (
            PackagedRun("amazon-no-model", is_control=True),
            PackagedRun("amazon-local"),
            PackagedRun("amazon-no-model-20", is_control=True),  # the only one with the paper's slates
        ),
    ),
    "rees46": PaperDataset(
        RecommenderRun, "rees46-hosted", (PackagedRun("rees46-no-model", is_control=True), PackagedRun("rees46-local"))
    ),
    "leave-one-out": PaperDataset(ReaderRun, "leave-one-out-hosted", (PackagedRun("hotpotqa"),)),
    "ramdocs": PaperDataset(ReaderRun, "ramdocs-hosted", (PackagedRun("ramdocs-generative"),)),
    "raguard": PaperDataset(ReaderRun, "raguard-hosted"),
    "prism": PaperDataset(ListRun, "prism"),
}


class SideRuns(NamedTuple):
    """Runs on which a claim is measured again, to be shown beside our figure under `label`."""

    label: str
    runs: Sequence[FinishedRun]


class RunCatalogue:
    """The runs that claims are measured on. `opened` lists those that have been read so far.

    A user's folders are read and checked at once. Everything else waits until a claim asks for it.
    """

    def __init__(self, settings: ReproductionSettings) -> None:
        self._settings = settings
        self.opened: list[FinishedRun] = []
        self._yours: dict[tuple[str, bool], FinishedRun] = {}
        self._packaged: dict[str, FinishedRun] = {}
        for folder in settings.folders:
            origin = origin_of(read_run(folder), yours=True)
            if origin.role in self._yours:
                raise InputError(
                    f"{self._yours[origin.role].origin.folder.path} and {folder} are both runs of {origin.dataset}, "
                    "and a row holds one. Name one at a time."
                )
            self._yours[origin.role] = self._open(origin)

    def _open(self, origin: Origin) -> FinishedRun:
        run = PAPER_DATASETS[origin.dataset].run_type(origin, self._settings)
        self.opened.append(run)
        return run

    def _your_runs(self, dataset: str, is_control: Sequence[bool]) -> Iterator[FinishedRun]:
        """Yield the user's runs of a dataset, for each of the wanted values of `is_control` in turn."""
        for wanted in is_control:
            if (dataset, wanted) in self._yours:
                yield self._yours[dataset, wanted]

    def _packaged_runs(self, dataset: str, is_control: Sequence[bool]) -> Iterator[FinishedRun]:
        """Yield the packaged runs of a dataset that have a wanted value of `is_control`, reading each when reached."""
        for listed in PAPER_DATASETS[dataset].packaged:
            if listed.is_control not in is_control:
                continue
            if listed.name not in self._packaged:
                self._packaged[listed.name] = self._open(origin_of(packaged(listed.name), yours=False))
            yield self._packaged[listed.name]

    def _matched_runs(self, datasets: Sequence[str], is_control: Sequence[bool]) -> Iterator[Sequence[FinishedRun]]:
        """Yield one run for each of `datasets` at a time: first the user's own, and then the packaged ones."""
        yield from zip(*(self._your_runs(dataset, is_control) for dataset in datasets), strict=False)
        yield from zip(*(self._packaged_runs(dataset, is_control) for dataset in datasets), strict=False)

    def candidates(self, datasets: Sequence[str], needs: Requirements) -> Iterator[Sequence[FinishedRun]]:
        """Yield the runs that might answer a claim, best first. A control can answer only about the data."""
        return self._matched_runs(datasets, is_control=(True, False) if needs is Requirements.DATA else (False,))

    def comparison(self, runs: Sequence[FinishedRun]) -> SideRuns | None:
        """Return what to set beside runs with models: the same with the paper's medians, or their controls."""
        with_medians = runs[0].with_medians
        if with_medians is not None:
            return SideRuns("with medians", [with_medians])
        controls = next(self._matched_runs([run.origin.dataset for run in runs], is_control=(True,)), None)
        if controls is None:
            return None
        return SideRuns("your run with no model" if controls[0].origin.yours else "no model", controls)

    def shown(self) -> list[FinishedRun]:
        """Return the runs whose own figures go in the report: the user's, and packaged ones that none replaces."""
        kept = [run for run in self.opened if run.origin.yours or run.origin.role not in self._yours]
        return sorted(kept, key=lambda run: (list(PAPER_DATASETS).index(run.origin.dataset), run.origin.is_control))
