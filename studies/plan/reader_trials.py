"""What a reader study is planned to show, and simulated studies: what they measure and what they detect."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import special

from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.inference.p_values import resampling_p_values
from ...analyses.readers.decisions import each_rule_gain
from ...analyses.readers.nulls import interchangeable
from ...analyses.readers.reliability import Spread
from ...analyses.readers.splits import correlate, distances
from ...analyses.readers.terms import GEOMETRIES, DistanceTerms, query_terms
from ...core.arrays import Bools, Floats
from ...core.errors import check_choice
from ...core.progress import track
from ..stability.splitting import Splitting
from ..stability.verdict import NOT_SUPPORTED, SUPPORTED, status
from ..worlds.protocol import STUDIES_PER_PANEL, DrawsPanels, ReaderStudy
from .question import power_text
from .search import ROUGH
from .settings import RULE_GOALS, ReaderPlanSettings

_SPLITS = 100
#: A gap is judged by a tail of the splits, which takes more of them.
_GAP_SPLITS = 400
_DIFFERENCES = {
    "activity": "which documents move them",
    "ordinal": "how they rank documents",
    "signed": "which documents help or harm them",
}
_GEOMETRY_BEHIND = {"gap": "ordinal", "ranking": "ordinal", "inclusion": "signed"}
#: Each study brings at least this many draws to the pooled null.
_LEAST_NULL_DRAWS = 4
#: The pooled null has at least this many draws beyond the critical value.
_DRAWS_IN_TAIL = 20
#: Groups of panels that are left out in turn, for the error of a power.
_JACKKNIFE_GROUPS = 20
#: Each attempt has this many panel numbers to itself, which keeps attempts independent.
_PANELS_PER_ATTEMPT = 100_000


@dataclass(frozen=True, kw_only=True)
class ReaderGoal:
    """What a reader study is to show, and how it will split its queries.

    Attributes:
        name: "reliability", "structure", "gap" or one of `RULE_GOALS`.
        geometry: the one whose stability is the plan's effect.
        decision, rule_pays: for a goal about the verdict, which decision, and whether it is to be "supported".
        level: what a study's statistic must exceed: the reliability to reach, and otherwise zero.
        on_average: whether the expected reliability is to reach `level`. Otherwise the goal is met with a power.
    """

    name: str
    geometry: str
    decision: str | None
    rule_pays: bool
    level: float
    on_average: bool
    splitting: Splitting

    @staticmethod
    def of(settings: ReaderPlanSettings) -> "ReaderGoal":
        """Return the goal that the settings name, which by default is to detect structure."""
        check_choice("geometry", settings.geometry, GEOMETRIES)
        if settings.reliability is None:
            name = settings.detect or "structure"
            level = 0.0
        else:
            name = "reliability"
            level = settings.reliability
        splits = _GAP_SPLITS if name == "gap" else _SPLITS
        decision, rule_pays = RULE_GOALS.get(name, (None, False))
        return ReaderGoal(
            name=name,
            geometry=_GEOMETRY_BEHIND.get(decision or name, settings.geometry),
            decision=decision,
            rule_pays=rule_pays,
            level=level,
            on_average=name == "reliability" and settings.n is None and settings.power is None,
            splitting=Splitting(
                aggregate=settings.aggregate, n_splits=splits, alpha=settings.alpha, seed=settings.seed
            ),
        )

    def phrase(self, power: float) -> str:
        """Return the goal as words that follow "to", such as "detect an ordinal-signed gap with 80% power"."""
        if self.decision is not None:
            claim = f"reader-specific {self.decision} pays"
            if not self.rule_pays:
                claim = f"one {self.decision} rule does about as well as reader-specific ones"
            return f"show with {power_text(power)} power that {claim}"
        if self.name == "gap":
            return f"detect an ordinal-signed gap with {power_text(power)} power"
        if self.name == "structure":
            return f"detect lasting differences in {_DIFFERENCES[self.geometry]}, with {power_text(power)} power"
        reliability = f"{self.geometry} reliability of {self.level:g}"
        if self.on_average:
            return f"reach an expected {reliability}"
        return f"show {reliability} with a chance of {power_text(power)}"


@dataclass(frozen=True, repr=False)
class PanelPower(Simulated):
    """The mean power over panels. `panel_range` has the powers that 8 in 10 panels lie between."""

    panel_range: tuple[float, float]


def split_correlations(terms: DistanceTerms, halves: Bools, aggregate: str, kept: Bools | None = None) -> Floats:
    """Return the correlation (splits,) between the two halves' distances, on the queries `kept` (queries,) if given."""
    first = halves
    second = ~halves
    if kept is not None:
        first = first & kept[:, None]
        second = second & kept[:, None]
    return correlate(distances(terms, first, aggregate), distances(terms, second, aggregate))


@dataclass(frozen=True, kw_only=True)
class ReaderTrials:
    """Simulated studies with one number of readers. A study whose statistic is undefined has found nothing."""

    world: DrawsPanels
    goal: ReaderGoal
    readers: int
    trials: int

    def expected_reliability(self, queries: float, stability: float, attempt: int) -> Simulated:
        """Return the mean reliability that a study measures."""
        by_panel = self._reliabilities(int(queries), stability, attempt).reshape(-1, STUDIES_PER_PANEL)
        return Simulated.mean(by_panel.mean(axis=1))

    def power(self, queries: float, stability: float, attempt: int) -> PanelPower:
        """Return how often a study meets the goal."""
        if self.goal.name == "structure":
            return _over_panels(*self._structure_found(int(queries), stability, attempt))
        if self.goal.decision is not None:
            met = self._verdicts_reached(int(queries), stability, attempt)
        elif self.goal.name == "gap":
            met = self._least_gaps(int(queries), stability, attempt) > 0
        else:
            met = self._reliabilities(int(queries), stability, attempt) > self.goal.level
        return _over_panels(lambda kept: met[kept], len(met))

    def _verdicts_reached(self, queries: int, stability: float, attempt: int) -> Bools:
        """Return whether `stability` gives each study (studies,) the verdict that is planned for."""
        goal = self.goal
        assert goal.decision is not None
        wanted = SUPPORTED if goal.rule_pays else NOT_SUPPORTED
        reached = []
        for number, study in enumerate(self._studies(queries, stability, attempt)):
            tensor = study[goal.geometry]
            gains = each_rule_gain(tensor, goal.decision, goal.splitting.alpha, number)
            if goal.rule_pays and tensor.features is not None:  # the plan is then for the rule that reads them
                gains = islice(gains, 1)
            reached.append(status(gains, queries) == wanted)
        return np.array(reached)

    def _reliabilities(self, queries: int, stability: float, attempt: int) -> Floats:
        """Return each study's reliability (studies,), with zero where it is undefined."""
        _, halves = self._halves(queries)
        medians = [
            Spread.of(self._correlations(study, self.goal.geometry, halves)).median
            for study in self._studies(queries, stability, attempt)
        ]
        return np.array([0.0 if median is None else median for median in medians])

    def _least_gaps(self, queries: int, stability: float, attempt: int) -> Floats:
        """Return the gap between ordinal and signed reliability that 97.5% of each study's splits exceed (studies,)."""
        halves, _ = self._halves(queries)
        gaps = []
        for study in self._studies(queries, stability, attempt):
            ordinal, signed = (self._correlations(study, name, halves) for name in ("ordinal", "signed"))
            split_range = Spread.of(ordinal - signed).split_range
            gaps.append(np.nan if split_range is None else split_range[0])
        return np.array(gaps)

    def _structure_found(self, queries: int, stability: float, attempt: int) -> tuple[Callable[[Bools], Bools], int]:
        """Return the test of interchangeable readers on any of the studies, which pool their nulls, and their count."""
        splitting = self.goal.splitting
        geometry = self.goal.geometry
        _, halves = self._halves(queries)
        count = STUDIES_PER_PANEL * self._panel_count(attempt)
        draws = max(_LEAST_NULL_DRAWS, int(_DRAWS_IN_TAIL / splitting.alpha / count))
        observed = np.full(count, np.nan)
        null = np.full((count, draws), np.nan)
        for number, study in enumerate(self._studies(queries, stability, attempt)):
            present = np.sum(~np.isnan(study[geometry].utility), axis=2).T > 0
            test = interchangeable(
                query_terms(study[geometry].utility, geometry), present, halves, splitting.aggregate, draws, number
            )
            if test.observed is not None:
                observed[number] = test.observed
            null[number, : test.draws] = test.null_distribution
        return lambda kept: resampling_p_values(observed[kept], null[kept].ravel()) <= splitting.alpha, count

    def _correlations(self, study: ReaderStudy, geometry: str, halves: Bools) -> Floats:
        return split_correlations(query_terms(study[geometry].utility, geometry), halves, self.goal.splitting.aggregate)

    def _panel_count(self, attempt: int) -> int:
        trials = self.trials // 4 if attempt == ROUGH else self.trials
        return max(trials // STUDIES_PER_PANEL, _JACKKNIFE_GROUPS)

    def _halves(self, queries: int) -> tuple[Bools, Bools]:
        """Return all the splits (queries, splits), and the first few of them."""
        return self.goal.splitting.halves(self.readers, queries, None)

    def _studies(self, queries: int, stability: float, attempt: int) -> Iterator[ReaderStudy]:
        first = attempt * _PANELS_PER_ATTEMPT
        panels = range(first, first + self._panel_count(attempt))
        for panel in track(panels, f"Simulating {self.readers} readers on {queries:,} queries"):
            yield from self.world.panel_studies(queries, self.goal.geometry, stability, panel, self.goal.splitting.seed)


def _over_panels(met: Callable[[Bools], Bools], studies: int) -> PanelPower:
    """Return the power, given whether any subset (studies,) of the studies each met the goal."""
    group = np.arange(studies) // STUDIES_PER_PANEL % _JACKKNIFE_GROUPS
    power = pooled_rate(lambda kept_groups: Simulated.rate(met(kept_groups[group])), _JACKKNIFE_GROUPS)
    by_panel = met(np.ones(studies, dtype=bool)).reshape(-1, STUDIES_PER_PANEL)
    return PanelPower(power.value, power.se, power.trials, _panel_range(by_panel))


def _panel_range(met: Bools) -> tuple[float, float]:
    """Return the middle 80% of the panels' own powers, from whether their two studies (panels, 2) met the goal.

    Both meet it with the chance of the panel's power squared, which gives that power's variance. It is taken to
    follow a beta distribution.
    """
    mean = float(met.mean())
    variance = float(met.all(axis=1).mean()) - mean**2
    if variance <= 0:
        return mean, mean
    concentration = max(mean * (1 - mean) / variance - 1, 1e-3)
    low, high = special.betaincinv(mean * concentration, (1 - mean) * concentration, [0.1, 0.9])
    return float(low), float(high)
