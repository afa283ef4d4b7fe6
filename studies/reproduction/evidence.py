"""Which run stands behind a claim: the user's own where there is one, and otherwise a packaged one."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ...adapters.runs import packaged, read_run
from ...core.errors import InputError
from .claims import Effort, Needs
from .origin import Origin, origin_of
from .reader_runs import DESIGNS, ListRun, ReaderRun
from .recommender_runs import PAPER_WINDOWS, RecommenderRun

Run = RecommenderRun | ReaderRun | ListRun

#: Each setting's packaged run with small models, and its run with none.
_SMALL = {name: f"{name}-local" for name in PAPER_WINDOWS} | {"leave-one-out": "hotpotqa", "ramdocs": "ramdocs"}
_NO_MODEL = {name: f"{name}-no-model" for name in PAPER_WINDOWS}
#: A further run with no model, for the claims about the data that only the paper's slates can answer.
_PAPER_SLATES = {"amazon": "amazon-no-model-20"}
#: What it takes to fill a row that no run reaches.
TO_RUN = {name: f"snrfloor run {name}-hosted" for name in (*PAPER_WINDOWS, *DESIGNS)} | {"prism": "snrfloor run prism"}


class Evidence:
    """A user's folders are read and checked at once. Everything else waits until a claim asks for it."""

    def __init__(self, folders: Sequence[Path], effort: Effort) -> None:
        self._effort, self._own, self.opened = effort, dict[tuple[str, bool], Run](), list[Run]()
        self._packaged, self.by_medians = cache(self._packaged_run), cache(self._by_medians)
        for folder in folders:
            origin = origin_of(read_run(folder), yours=True)
            if (key := (origin.setting, origin.is_control)) in self._own:
                raise InputError(
                    f"{self._own[key].origin.folder.path} and {folder} are both runs of {origin.setting}, and a row "
                    "holds one. Name one at a time."
                )
            self._own[key] = self._open(origin)

    def _open(self, origin: Origin) -> Run:
        run: Run
        if origin.setting in PAPER_WINDOWS:
            run = RecommenderRun(origin, self._effort)
        else:
            run = ReaderRun(origin, self._effort) if origin.setting in DESIGNS else ListRun(origin)
        self.opened.append(run)
        return run

    def _packaged_run(self, name: str) -> Run:
        return self._open(origin_of(packaged(name), yours=False))

    def _by_medians(self, run: ReaderRun) -> ReaderRun:
        return ReaderRun(run.origin, self._effort, "median")

    def _one(self, setting: str, *, yours: bool, control: bool) -> Run | None:
        if yours:
            return self._own.get((setting, control))
        name = (_NO_MODEL if control else _SMALL).get(setting)
        return None if name is None else self._packaged(name)

    def _all(self, settings: Sequence[str], *, yours: bool, control: bool) -> list[Run]:
        runs = [self._one(setting, yours=yours, control=control) for setting in settings]
        return [] if None in runs else list(filter(None, runs))

    def candidates(self, settings: Sequence[str], needs: Needs) -> Iterator[list[Run]]:
        """Best first. A claim about the data alone prefers a run with no model, which is the larger."""
        for yours in (True, False):
            for control in (True, False) if needs is Needs.DATA else (False,):
                if runs := self._all(settings, yours=yours, control=control):
                    yield runs
        if needs is Needs.DATA and settings[0] in _PAPER_SLATES:
            yield [self._packaged(_PAPER_SLATES[settings[0]])]

    def beside(self, runs: Sequence[Run]) -> tuple[str, Sequence[Run]]:
        """What to measure again for comparison: the no-model control, or the paper's medians. It may be nothing."""
        settings, first = [run.origin.setting for run in runs], runs[0]
        if isinstance(first, ReaderRun):
            return "with medians", [] if self._effort.quick else [self.by_medians(first)]
        if isinstance(first, ListRun) or first.origin.is_control:
            return "", []
        own = self._all(settings, yours=True, control=True)
        return "your run with no model" if own else "no model", own or self._all(settings, yours=False, control=True)

    def shown(self) -> list[Run]:
        """The runs whose own figures go in the report: the user's, and the packaged ones that they do not replace."""
        replaced = set(self._own)
        order = sorted(self.opened, key=lambda run: (list(TO_RUN).index(run.origin.setting), run.origin.is_control))
        return [run for run in order if run.origin.yours or (run.origin.setting, run.origin.is_control) not in replaced]
