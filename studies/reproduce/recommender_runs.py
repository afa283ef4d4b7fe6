"""The figures of arXiv 2608.10441, measured again from a recommender run's tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ...adapters.recsys.rees46 import KNOWN
from ...analyses.effects.mean import mean_effect
from ...analyses.inference.intervals import mean_interval
from ...analyses.policies.views import Views
from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.oracle import oracle_gain, references
from ...analyses.routing.patterns import PATTERNS
from ...analyses.she.cheap import FEATURES, SLATE_FEATURES, TASTES
from ...analyses.she.heads import FEW_OUTCOMES
from ...analyses.she.lifts import ALL
from ...analyses.she.quality import BY_CATEGORY, HypothesisQuality, judge_quality
from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.records import Estimate
from ...core.rewards import RewardTable
from ..audit.result import AuditResult
from ..audit.settings import DEFAULT_BUDGET
from ..papers.recommenders.acquisition import OUTCOMES, SLICES, audit_windows, reward_table
from ..papers.recommenders.experiments import BASE, comparer, every_arm, experiments, gru, mean_pool, with_she
from .measured import INTERVAL, NULL_BAND, UNDEFINED, Z_95, Measured, estimated, jackknifed, ranged
from .origin import Origin
from .result import RecommenderFigures
from .rules import ALPHA
from .runs import FULL_SIZE, FinishedRun
from .settings import ReproductionSettings

PAPER_WINDOWS = {"mind": 1263, "amazon": 650, "rees46": 498}
#: The gate that the paper judges on MIND, whatever gate a run had.
_PAPER_GATE = "sparse == 1 or multi_intent == 1"
_OPTIONAL_FEATURES = (*SLATE_FEATURES, *KNOWN, *TASTES)
_QUALITY_COLUMNS = ("id", "fold", "faithfulness", "distinctiveness", "unknown_words", "confidence", "outcome")
#: Confidences count as all alike when one value has more than this share.
_NEARLY_ALL = 0.95


def history_lengths(windows: pd.DataFrame) -> Floats:
    """Return (windows,) how many events each history has."""
    return np.asarray(np.exp(windows["log_history"]).round(), dtype=np.float64)


def _least_sure(per_seed: list[Estimate]) -> Measured | None:
    """Return the estimate whose interval reaches lowest, or None unless there are several seeds."""
    if len(per_seed) < 2:
        return None
    return estimated(min(per_seed, key=lambda estimate: estimate.ci[0]))


def _oracle_gain(delta: Floats) -> float:
    return float(oracle_gain(delta, [DEFAULT_BUDGET])[0])


class RecommenderRun(FinishedRun):
    """A run of `snrfloor run` on a recommender's windows. `experiments` holds each experiment's lifts, by name."""

    def __init__(self, origin: Origin, settings: ReproductionSettings) -> None:
        super().__init__(origin, settings)
        folder = origin.folder
        self._windows = folder.table("rewards", *OUTCOMES, *SLICES, *FEATURES, optional=_OPTIONAL_FEATURES, whole=True)
        self._arms = folder.table("arms", "id", BASE, with_she(BASE), optional=every_arm(), whole=True)
        self._quality = folder.table("quality", *_QUALITY_COLUMNS, optional=(BY_CATEGORY,))
        self._check_tables_agree()
        self._compare = comparer(self._windows)
        rewards_by_arm = {str(name): column.to_numpy() for name, column in self._arms.items()}
        try:
            self.experiments = experiments(rewards_by_arm, self._compare)
        except KeyError as error:
            raise InputError(f"{folder.path / 'arms.csv'} has no column {error}. Run the study again.") from None

    def _check_tables_agree(self) -> None:
        path = self.origin.folder.path
        has_gaps = self._quality[["fold", "confidence", "outcome"]].isna().any(axis=None)
        same_ids = all(np.array_equal(table["id"], self._windows["id"]) for table in (self._arms, self._quality))
        if has_gaps or not same_ids:
            raise InputError(f"The tables in {path} do not hold the same windows. Run the study again.")
        if not np.allclose(self._arms[[BASE, with_she(BASE)]], self._windows[["base", "costly"]], atol=1e-5):
            raise InputError(f"In {path}, rewards.csv and arms.csv disagree. Run the study again.")

    @property
    def size(self) -> str:
        return f"{len(self._windows):,} windows"

    @property
    def full_size(self) -> bool:
        return len(self._windows) >= FULL_SIZE * PAPER_WINDOWS[self.origin.dataset]

    def figures(self) -> list[RecommenderFigures]:
        return [
            RecommenderFigures(
                title=self.title,
                label=self.origin.about.caption,
                experiments=self.experiments,
                quality=self.quality,
                audit=self.audit,
                paper_audit=None if self._settings.quick else self._audit(controls=False, protocol="paper"),
            )
        ]

    @property
    def _users(self) -> Ints:
        return self._compare.users

    # The data.

    def mean(self, values: Callable[[pd.DataFrame], ArrayLike]) -> Measured | None:
        """Return the mean of a function of the columns of rewards.csv and arms.csv, or None if one is lacking."""
        columns = self._windows.assign(**self._arms.to_dict("series"))  # type: ignore[arg-type]
        try:
            per_window = values(columns)
        except KeyError:
            return None
        return estimated(mean_interval(np.asarray(per_window, dtype=np.float64), self._users, ALPHA))

    def backbone(self, name: str | None, *, gru_leads: bool | None = None) -> Measured | None:
        """Return the NDCG of an ordered backbone, or with no name that of mean-pool.

        `gru_leads` says which of the GRU and mean-pool the paper has ahead. Both sizes can fit, in the other order.
        """
        pooled = mean_pool(self._arms)
        measured = self.mean(itemgetter(name or pooled))
        if measured is None:
            return None
        settings = self.origin.about.settings
        if settings.encoder is not None and not settings.lsa_backbones:
            return replace(measured, doubt="The paper's backbones are in LSA, and these are not. Set lsa_backbones.")
        if gru_leads is None or "GRU" not in self._arms:
            return measured
        if gru_leads == (self._arms["GRU"].mean() > self._arms[pooled].mean()):
            return measured
        return replace(measured, against="The size is similar, but the GRU and mean-pool are in the other order.")

    def has_slates_of(self, size: int) -> bool:
        """Return whether its largest slate has this many candidates."""
        return "candidates" in self._windows and bool(self._windows["candidates"].max() == size)

    def median_history(self) -> Measured:
        """Return the median number of events in a history."""
        lengths = history_lengths(self._windows)
        low, high = stats.quantile_test(lengths).confidence_interval()
        return ranged(float(np.median(lengths)), (float(low), float(high)), INTERVAL)

    def doubt_about_purchases(self) -> str:
        """Say that the run has too few purchases, or too few windows without, or return "" if it has enough."""
        outcome = self._quality["outcome"]
        rarer = min(int(outcome.sum()), int((1 - outcome).sum()))
        if rarer >= FEW_OUTCOMES:
            return ""
        return f"Only {rarer} windows have the rarer outcome, and it takes {FEW_OUTCOMES}."

    # The lifts.

    def lift(self, experiment: str, name: str, part: str = ALL) -> Measured | None:
        """Return the lift with this name in an experiment, on all windows or on the slice `part`."""
        by_slice = {each.slice: each.lift for each in self.experiments.get(experiment, ()) if each.name == name}
        if ALL not in by_slice:
            return None
        if part not in by_slice:
            return Measured(np.nan, doubt=f"The run has no {part} slice to compare.")
        return estimated(by_slice[part])

    def lift_between(self, larger: str, smaller: str) -> Measured | None:
        """Return SHE's lift over one arm less its lift over another."""
        return self.mean(lambda arms: arms[with_she(larger)] - arms[larger] - arms[with_she(smaller)] + arms[smaller])

    def sparse_excess(self) -> Measured | None:
        """Return SHE's lift over the weakest base in sparse windows, less that in all."""
        sparse = self._windows["sparse"].to_numpy(bool)
        if "L0" not in self._arms or not sparse.any():
            return None
        lift = (self._arms[with_she("L0")] - self._arms["L0"]).to_numpy()
        sparse_mean = lift[sparse].mean()
        # The influence function of the sparse windows' mean lets both means be taken over all windows at once.
        influence = np.where(sparse, 1 / sparse.mean(), 0) * (lift - sparse_mean)
        return estimated(mean_interval(influence + sparse_mean - lift, self._users, ALPHA))

    def weakest_seed(self) -> Measured | None:
        """Return SHE's lift over the GRU, for the seed where it is least sure."""
        return _least_sure([each.lift for each in self.experiments.get("b1", ())])

    def weakest_gru(self) -> Measured | None:
        """Return the GRU's lead over mean-pool, for the seed where it is least sure."""
        pooled = self._arms[mean_pool(self._arms)].to_numpy()
        seeds = range(1, len(self.experiments.get("b1", ())) + 1)
        return _least_sure([self._compare.overall("", pooled, self._arms[gru(seed)].to_numpy()).lift for seed in seeds])

    def explained(self) -> Measured | None:
        """Return the largest share of SHE's signal that the GRU explains in any slice."""
        shares = [share for share in self.origin.about.explained.values() if share is not None]
        return Measured(max(shares)) if shares else None

    def auc_change(self) -> Measured | None:
        """Return how much SHE changes the AUC of predicting a purchase."""
        for each in self.origin.about.auc or ():
            if each.name == "B over the base":
                return ranged(each.lift.estimate, each.lift.ci, INTERVAL)
        return None

    # The hypotheses.

    def _quality_of(self, kept: Bools) -> HypothesisQuality:
        table = self._quality[kept]
        return judge_quality(table, self._users[kept], table["fold"].to_numpy(), ALPHA)

    @cached_property
    def quality(self) -> HypothesisQuality:
        """The quality of the hypotheses, over all windows."""
        return self._quality_of(np.ones(len(self._users), dtype=bool))

    def faithfulness(self) -> Measured:
        """Return how much nearer hypotheses are to the events that they cite than to the others.

        Events count as their categories, as in the paper, if the run measured that, and otherwise as their titles.
        """
        return estimated(self.quality.category_faithfulness or self.quality.faithfulness)

    def distinctiveness(self) -> Measured:
        """Return how far a window's hypotheses are from each other."""
        return estimated(self.quality.distinctiveness)

    def calibration(self, figure: Callable[[HypothesisQuality], float]) -> Measured:
        """Return a figure of the confidences' calibration, with a jackknife over users."""
        return jackknifed(lambda kept: figure(self._quality_of(kept)), self._users)

    def doubt_about_confidence(self) -> str:
        """Say that the confidences hardly vary, or return "" if they do."""
        commonest_share = self._quality["confidence"].value_counts(normalize=True).iloc[0]
        return "Nearly every confidence is the same." if commonest_share > _NEARLY_ALL else ""

    def valid_replies(self) -> Measured | None:
        """Return the share of the windows asked about that had valid replies, and so were kept."""
        schemes = self.origin.about.generation
        if not schemes:
            return None
        asked = schemes[0].windows
        test = stats.binomtest(min(len(self._users), asked), asked)
        return ranged(float(test.statistic), tuple(test.proportion_ci()), INTERVAL)

    # Learning when to call.

    @cached_property
    def _table(self) -> RewardTable:
        return reward_table(self._windows)

    @property
    def _effects_vary(self) -> bool:
        return bool(np.ptp(self._table.delta) > 0)

    def _audit(self, **options: bool | str) -> AuditResult | None:
        gate = _PAPER_GATE if self.origin.dataset == "mind" else self.origin.about.settings.gate
        settings = self._settings
        return audit_windows(self._table, gate, Notes(), n_resamples=settings.null_draws, seed=settings.seed, **options)

    @cached_property
    def audit(self) -> AuditResult | None:
        """The audit of the call. A quick run audits no control."""
        if self._settings.quick and self.origin.is_control:
            return None
        return self._audit(controls=not self._settings.quick)

    def snr(self) -> Measured:
        """Return the effect's mean over its sd."""
        if not self._effects_vary:
            return UNDEFINED
        effect = mean_effect(self._table.delta, self._table.group_codes())
        return ranged(effect.snr, effect.snr_ci, INTERVAL)

    def cluster_snr(self) -> Measured:
        """Return the heterogeneity between eight k-means cells, with the part due to noise taken out."""
        if not self._effects_vary:
            return UNDEFINED
        cells = PATTERNS["clusters"](Views.of(self._table), 0)
        if cells is None:
            return UNDEFINED
        delta = self._table.delta
        size = signal_size(span(cells), delta, self._table.group_codes(), ALPHA / 2)
        interval = (as_heterogeneity(size.lower, delta), as_heterogeneity(size.upper, delta))
        return ranged(as_heterogeneity(size.estimate, delta), interval, INTERVAL)

    def oracle(self) -> Measured:
        """Return the in-sample oracle's gain over random calls."""
        return jackknifed(lambda kept: _oracle_gain(self._table.delta[kept]), self._users)

    def placebo_share(self) -> Measured:
        """Return the placebo's gain as a share of the oracle's."""
        if not self._effects_vary:
            return UNDEFINED
        delta = self._table.delta
        _, placebo = references(delta, [], DEFAULT_BUDGET, self._settings.seed)
        placebo_per_sd = placebo.gain / float(delta.std())  # it is proportional to the sd, so it is drawn only once

        def share(kept: Bools) -> float:
            oracle = _oracle_gain(delta[kept])
            return np.nan if oracle == 0 else placebo_per_sd * float(delta[kept].std()) / oracle

        return jackknifed(share, self._users)

    def best_policy(self) -> Measured | None:
        """Return the gain of the policy with the smallest family-wise p-value, with that p-value. The gate is none."""
        if self.audit is None:
            return None
        policies = [policy for policy in self.audit.routing.policies if policy.name != "gate"]
        if not policies:
            return None
        leader = min(policies, key=lambda policy: policy.adjusted_p_value)
        return replace(estimated(leader.gain), p_value=leader.adjusted_p_value)

    def heterogeneity_check(self, statistic: str) -> Measured | None:
        """Return the paper's out-of-fold "correlation" or "r2", with its null band and p-value."""
        if self.audit is None or self.audit.routing.heterogeneity_check is None:
            return None
        found = getattr(self.audit.routing.heterogeneity_check, statistic)
        return ranged(found.value, found.null_band, NULL_BAND, found.p_value)

    def gate_gain(self, against: str) -> Measured | None:
        """Return the gate's gain "vs_never" or "vs_always"."""
        if self.audit is None or self.audit.gate is None:
            return None
        return estimated(getattr(self.audit.gate, against))


def distinctiveness_gap(first: RecommenderRun, second: RecommenderRun) -> Measured:
    """Return the first run's distinctiveness less the second's. They are independent, so errors add in square."""
    of_first = first.quality.distinctiveness
    of_second = second.quality.distinctiveness
    if of_first is None or of_second is None:
        return UNDEFINED
    gap = of_first.estimate - of_second.estimate
    margin = Z_95 * float(np.hypot(of_first.se, of_second.se))
    return ranged(gap, (gap - margin, gap + margin), INTERVAL)
