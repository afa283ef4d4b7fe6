"""The figures of arXiv 2608.10441, measured again from a recommender run's tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...adapters.recsys.rees46 import KNOWN
from ...analyses.effects.mean import mean_effect
from ...analyses.inference.intervals import mean_interval
from ...analyses.policies.candidates import Views
from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.oracle import oracle_gain, references
from ...analyses.routing.patterns import PATTERNS
from ...analyses.she.cheap import FEATURES, SLATE_FEATURES, TASTES
from ...analyses.she.heads import FEW_OUTCOMES
from ...analyses.she.lifts import ALL, Lift
from ...analyses.she.quality import Quality, judge_quality
from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.rewards import RewardTable
from ..audit.result import AuditResult
from ..audit.settings import DEFAULT_BUDGET
from ..recommend.acquisition import OUTCOMES, SLICES, audit_windows, reward_table
from ..recommend.experiments import BASE, comparer, every_arm, experiments, gru, with_she
from .claims import Effort
from .measured import INTERVAL, NULL_BAND, UNDEFINED, Measured, estimated, jackknifed, ranged
from .origin import Origin
from .rules import ALPHA, FULL_SIZE

PAPER_WINDOWS = {"mind": 1263, "amazon": 650, "rees46": 498}
#: The gate that the paper judges on MIND, whatever gate a run had.
_PAPER_GATE = "sparse == 1 or multi_intent == 1"
_FURTHER = (*SLATE_FEATURES, *KNOWN, *TASTES)
_QUALITY = ("id", "fold", "faithfulness", "distinctiveness", "unknown_words", "confidence", "outcome")


def history(windows: pd.DataFrame) -> Floats:
    """The events in each window's history."""
    return np.asarray(np.exp(windows["log_history"]).round(), dtype=np.float64)


class RecommenderRun:
    """Each method gives one claim's measurement, or None if the run lacks what it takes."""

    def __init__(self, origin: Origin, effort: Effort) -> None:
        self.origin, self._effort, folder = origin, effort, origin.folder
        self._windows = folder.table("rewards", *OUTCOMES, *SLICES, *FEATURES, optional=_FURTHER, whole=True)
        self._arms = folder.table("arms", "id", BASE, with_she(BASE), optional=every_arm(), whole=True)
        self._quality = folder.table("quality", *_QUALITY, optional=())
        gaps = self._quality[["fold", "confidence", "outcome"]].isna().any(axis=None)
        if gaps or not all(np.array_equal(each["id"], self._windows["id"]) for each in (self._arms, self._quality)):
            raise InputError(f"The tables in {folder.path} do not hold the same windows. Run the study again.")
        if not np.allclose(self._arms[[BASE, with_she(BASE)]], self._windows[["base", "costly"]], atol=1e-5):
            raise InputError(f"In {folder.path}, rewards.csv and arms.csv disagree. Run the study again.")
        self._compare = comparer(self._windows)
        try:
            self.experiments = experiments(
                {str(name): each.to_numpy() for name, each in self._arms.items()}, self._compare
            )
        except KeyError as error:
            raise InputError(f"{folder.path / 'arms.csv'} has no column {error}. Run the study again.") from None

    @property
    def size(self) -> str:
        return f"{len(self._windows):,} windows"

    @property
    def full_size(self) -> bool:
        return len(self._windows) >= FULL_SIZE * PAPER_WINDOWS[self.origin.setting]

    @property
    def _users(self) -> Ints:
        return self._compare.users

    @cached_property
    def _table(self) -> RewardTable:
        return reward_table(self._windows)

    def _audit(self, **options: Any) -> AuditResult | None:
        options |= {"n_resamples": self._effort.draws, "seed": self._effort.seed}
        gate = _PAPER_GATE if self.origin.setting == "mind" else self.origin.about.settings.gate
        return audit_windows(self._table, gate, [], **options)

    @cached_property
    def audit(self) -> AuditResult | None:
        """A quick run audits no control."""
        skipped = self._effort.quick and self.origin.is_control
        return None if skipped else self._audit(controls=not self._effort.quick)

    def paper_audit(self) -> AuditResult | None:
        return None if self._effort.quick else self._audit(controls=False, protocol="paper")

    def quality(self, kept: Bools | None = None) -> Quality:
        kept = np.ones(len(self._users), dtype=bool) if kept is None else kept
        table = self._quality[kept]
        return judge_quality(table, self._users[kept], table["fold"].to_numpy(), ALPHA)

    def mean(self, values: Callable[[pd.DataFrame], Any]) -> Measured | None:
        """Of a function of the columns of rewards.csv and arms.csv."""
        try:
            found = values(self._windows.assign(**self._arms.to_dict("series")))  # type: ignore[arg-type]
        except KeyError:
            return None
        return estimated(mean_interval(np.asarray(found, dtype=np.float64), self._users, ALPHA))

    def has_slates_of(self, size: int) -> bool:
        return "candidates" in self._windows and bool(self._windows["candidates"].max() == size)

    def median_history(self) -> Measured:
        lengths = history(self._windows)
        low, high = stats.quantile_test(lengths).confidence_interval()
        return ranged(float(np.median(lengths)), (float(low), float(high)), INTERVAL)

    def _lift(self, experiment: str, name: str, part: str) -> Lift | None:
        lifts = self.experiments.get(experiment, ())
        return next((each for each in lifts if (each.name, each.slice) == (name, part)), None)

    def lift(self, experiment: str, name: str, part: str = ALL) -> Measured | None:
        if self._lift(experiment, name, ALL) is None:
            return None
        found = self._lift(experiment, name, part)
        return estimated(found.lift) if found else Measured(np.nan, doubt=f"The run has no {part} slice to compare.")

    def lift_between(self, larger: str, smaller: str) -> Measured | None:
        """SHE's lift over one arm less its lift over another."""
        return self.mean(lambda arms: arms[with_she(larger)] - arms[larger] - arms[with_she(smaller)] + arms[smaller])

    def sparse_excess(self) -> Measured | None:
        """SHE's lift over the weakest base in sparse windows, less that in all."""
        if "L0" not in self._arms or not (sparse := self._windows["sparse"].to_numpy(bool)).any():
            return None
        lift = (self._arms[with_she("L0")] - self._arms["L0"]).to_numpy()
        terms = sparse / sparse.mean() * (lift - lift[sparse].mean()) + lift[sparse].mean() - lift
        return estimated(mean_interval(terms, self._users, ALPHA))

    def weakest_seed(self) -> Measured | None:
        seeds = [each.lift for each in self.experiments.get("b1", ())]
        return estimated(min(seeds, key=lambda each: each.ci[0])) if len(seeds) > 1 else None

    def weakest_gru(self) -> Measured | None:
        """The GRU's lead over mean-pool, for the seed where it is least sure."""
        seeds = [self._arms[gru(at + 1)].to_numpy() for at in range(len(self.experiments.get("b1", ())))]
        leads = [self._compare.overall("", self._arms[BASE].to_numpy(), each).lift for each in seeds]
        return estimated(min(leads, key=lambda each: each.ci[0])) if len(seeds) > 1 else None

    def explained(self) -> Measured | None:
        shares = [share for share in self.origin.about.explained.values() if share is not None]
        return Measured(max(shares)) if shares else None

    def auc_change(self) -> Measured | None:
        found = next((each.lift for each in self.origin.about.auc or () if each.name == "B over the base"), None)
        return None if found is None else ranged(found.estimate, found.ci, INTERVAL)

    def few_purchases(self) -> str:
        rare = min(int(self._quality["outcome"].sum()), int((1 - self._quality["outcome"]).sum()))
        return f"Only {rare} windows have the rarer outcome, and it takes {FEW_OUTCOMES}." * (rare < FEW_OUTCOMES)

    def one_confidence(self) -> str:
        usual = self._quality["confidence"].value_counts(normalize=True).iloc[0]
        return "Nearly every confidence is the same." if usual > 0.95 else ""

    def judged(self, part: str) -> Measured:
        """Faithfulness or distinctiveness."""
        return estimated(getattr(self.quality(), part))

    def calibration(self, figure: Callable[[Quality], float]) -> Measured:
        return jackknifed(lambda kept: figure(self.quality(kept)), self._users)

    def valid_replies(self) -> Measured | None:
        if not (schemes := self.origin.about.generation):
            return None
        test = stats.binomtest(min(len(self._users), schemes[0].windows), schemes[0].windows)
        return ranged(float(test.statistic), tuple(test.proportion_ci()), INTERVAL)

    def _of_effects(self, measure: Callable[[Floats], Measured]) -> Measured:
        delta = self._table.delta
        return measure(delta) if np.ptp(delta) > 0 else UNDEFINED

    def snr(self) -> Measured:
        def measure(delta: Floats) -> Measured:
            found = mean_effect(delta, self._table.group_codes())
            return ranged(found.snr, found.snr_ci, INTERVAL)

        return self._of_effects(measure)

    def cluster_snr(self) -> Measured:
        """Of eight k-means cells, with the part due to noise taken out."""

        def measure(delta: Floats) -> Measured:
            if (cells := PATTERNS["clusters"](Views.of(self._table), 0)) is None:
                return UNDEFINED
            size = signal_size(span(cells), delta, self._table.group_codes(), ALPHA / 2)
            value, high, low = (as_heterogeneity(each, delta) for each in size)
            return ranged(value, (low, high), INTERVAL)

        return self._of_effects(measure)

    def oracle(self) -> Measured:
        delta = self._table.delta
        return jackknifed(lambda kept: float(oracle_gain(delta[kept], [DEFAULT_BUDGET])[0]), self._users)

    def placebo_share(self) -> Measured:
        def measure(delta: Floats) -> Measured:
            placebo = references(delta, [], DEFAULT_BUDGET, self._effort.seed)[1].gain / float(delta.std())

            def share(kept: Bools) -> float:
                return (
                    placebo
                    * float(delta[kept].std())
                    / (float(oracle_gain(delta[kept], [DEFAULT_BUDGET])[0]) or np.nan)
                )

            return jackknifed(share, self._users)

        return self._of_effects(measure)

    def best_policy(self) -> Measured | None:
        """The gain of the policy with the smallest p-value, and the family-wise p-value. The gate is not one."""
        audit = self.audit
        policies = [each for each in audit.routing.policies if each.name != "gate"] if audit else []
        if not policies:
            return None
        leader = min(policies, key=lambda each: each.adjusted_p_value)
        return replace(estimated(leader.gain), p_value=leader.adjusted_p_value)

    def heterogeneity(self, part: str) -> Measured | None:
        audit = self.audit
        if audit is None or audit.routing.heterogeneity_check is None:
            return None
        found = getattr(audit.routing.heterogeneity_check, part)
        return ranged(found.value, found.null_band, NULL_BAND, found.p_value)

    def gate(self, part: str) -> Measured | None:
        audit = self.audit
        return None if audit is None or audit.gate is None else estimated(getattr(audit.gate, part))


def distinctiveness_gap(rich: RecommenderRun, thin: RecommenderRun) -> Measured:
    """The two runs are independent, so their errors add in square."""
    first, second = rich.quality().distinctiveness, thin.quality().distinctiveness
    if first is None or second is None:
        return UNDEFINED
    gap, margin = first.estimate - second.estimate, 1.96 * float(np.hypot(first.se, second.se))
    return ranged(gap, (gap - margin, gap + margin), INTERVAL)
