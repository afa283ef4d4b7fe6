"""The per-window reward of every ranker or probe that the experiments compare."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....analyses.inference.intervals import mean_interval
from ....analyses.she.blocks import Embedded, EmbeddedWindows, id_pair, popularity, she_block
from ....analyses.she.heads import Probe, RankingHead
from ....analyses.she.lifts import ALL, Comparer, Lift
from ....analyses.she.metrics import auc_terms, recall, reciprocal_rank
from ....analyses.she.sequence import FittedBackbone, fit_backbone, latest, shuffled, unexplained
from ....analyses.she.training import Training
from ....core.arrays import Floats, Ints
from ....core.progress import track
from ....core.seeds import stream
from . import experiments as names
from .prepare import ExperimentInputs


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks that a head is given for one generator's scheme A, the `summary`, and its scheme B, `she`."""

    summary: tuple[Floats, ...]
    she: tuple[Floats, ...]


class _BackboneRun(NamedTuple):
    kind: str
    history: Ints
    seed: int


def _dealt_at_random(embedded: Embedded, seed: int) -> Embedded:
    """Return the hypotheses dealt to the wrong windows, which shows what their columns alone cost a head."""
    order = stream(seed, "placebo").permutation(len(embedded.summary))
    return Embedded(embedded.hypotheses.take(order), embedded.facets[order], embedded.summary[order])


def base_and_head(space: EmbeddedWindows, features: pd.DataFrame, folds: Ints) -> tuple[Floats, RankingHead | Probe]:
    """Return the block that needs no costly call, and the head that turns blocks into rewards."""
    if space.windows.ranked:
        return space.match(space.pooled), RankingHead(space.windows, folds)
    return features.to_numpy(), Probe(space.windows, folds)


def blocks_of(space: EmbeddedWindows, embedded: Embedded) -> Blocks:
    """Return what each scheme adds to the base."""
    confidence = embedded.hypotheses.confidence
    if not space.windows.ranked:
        facets_side_by_side = embedded.facets.reshape(len(confidence), -1)
        return Blocks(summary=(embedded.summary,), she=(facets_side_by_side, confidence))
    cosines = space.cosines(space.windows.slate, embedded.facets)
    return Blocks(summary=(space.match(embedded.summary),), she=(she_block(cosines, confidence),))


class Arms:
    """Fills `rewards` with each arm's (n,) rewards, by the name of its column in arms.csv.

    All but the ordered backbones are run at once. The scores of a user's own `backbone` take the base's place.
    """

    def __init__(
        self, material: ExperimentInputs, features: pd.DataFrame, folds: Ints, seed: int, backbone: Floats | None = None
    ) -> None:
        self._space = material.space
        self._for_backbones = material.for_backbones
        self._windows = material.space.windows
        self._folds = folds
        self._seed = seed
        self._base, self._head = base_and_head(self._space, features, folds)
        self._own = blocks_of(self._space, material.embedded)
        self._placebo = blocks_of(self._space, _dealt_at_random(material.embedded, seed))
        self._control = None if material.control is None else blocks_of(self._space, material.control)

        self.rewards: dict[str, Floats] = {}
        pooled = self._base
        if backbone is not None:
            self._base = backbone
        self._add_pair(names.BASE, self._base)
        if self._windows.ranked:
            self._add_ladder(pooled)
        self._add_schemes()
        self._add_noisy_bases()

    def _add(self, name: str, *blocks: Floats) -> None:
        self.rewards[name] = self._head.rewards(*blocks)

    def _add_pair(self, name: str, *blocks: Floats) -> None:
        """Add an arm of these blocks, and its twin that has the hypotheses too."""
        self._add(name, *blocks)
        self._add(names.with_she(name), *blocks, *self._own.she)

    def _add_ladder(self, pooled: Floats) -> None:
        subcategory_popularity = popularity(self._windows)[..., 1:]
        ids = id_pair(self._windows)
        self._add_pair("L0", subcategory_popularity)
        self._add_pair("L1", ids)
        self._add_pair("L2", ids, pooled)
        if pooled is not self._base:
            self._add_pair(names.BESIDE_OWN, pooled)

    def _add_schemes(self) -> None:
        self._add(names.SUMMARY, self._base, *self._own.summary)
        self._add(names.PLACEBO, self._base, *self._placebo.she)
        if self._control is not None:
            self._add(names.CONTROL, self._base, *self._control.she)

    def _add_noisy_bases(self) -> None:
        """Add the base with noise, in standard deviations of each of its features. One draw serves every level."""
        values = self._base[self._windows.offered] if self._windows.ranked else self._base
        noise = stream(self._seed, "degradation").standard_normal(self._base.shape) * values.std(axis=0)
        for level in names.NOISE_LEVELS:
            if level > 0:
                self._add_pair(names.noisy(level), self._base + level * noise)

    def other_metrics(self, compare: Comparer) -> dict[str, tuple[Lift, ...]]:
        """Return what each scheme adds to the base's Recall@10 and MRR."""
        ranker = RankingHead(self._windows, self._folds)
        base = ranker.scores(self._base)
        schemes = {"A": ranker.scores(self._base, *self._own.summary), "B": ranker.scores(self._base, *self._own.she)}
        lifts: dict[str, tuple[Lift, ...]] = {"recall": (), "mrr": ()}
        for name, metric in (("recall", recall), ("mrr", reciprocal_rank)):
            without = metric(base, self._windows.chosen, self._windows.offered)
            for scheme, scores in schemes.items():
                with_it = metric(scores, self._windows.chosen, self._windows.offered)
                lifts[name] += tuple(compare.by_slice(f"{scheme} over the base", without, with_it))
        return lifts

    def auc(self, compare: Comparer) -> Iterator[Lift]:
        """Yield what each scheme adds to the AUC of the purchase probe."""
        probe = Probe(self._windows, self._folds)
        outcome = self._windows.outcome
        base = auc_terms(probe.chances(self._base), outcome)
        schemes = {"A": self._own.summary, "B": self._own.she, "Shuffled B": self._placebo.she}
        if self._control is not None:
            schemes["No-model B"] = self._control.she
        for name, blocks in schemes.items():
            terms = auc_terms(probe.chances(self._base, *blocks), outcome)
            yield Lift(
                name=f"{name} over the base",
                slice=ALL,
                n=len(base),
                without=float(base.mean()),
                with_=float(terms.mean()),
                lift=mean_interval(terms - base, compare.users, compare.alpha),
            )

    def add_backbones(self, training: Training, compare: Comparer) -> dict[str, float]:
        """Train the ordered backbones. Return check B4: the share of the SHE block that the GRU explains, by slice.

        It is the last step, since it moves to the backbones' own space if they have one.
        """
        if self._for_backbones is not None:
            self._space = self._for_backbones.space
            self._own = blocks_of(self._space, self._for_backbones.embedded)
            self._add_pair(names.POOLED, self._space.match(self._space.pooled))
        fits = self._train_backbones(training)
        for name, fit in fits.items():
            self._add_pair(name, fit.scores)
        (she,) = self._own.she
        offered = self._windows.offered
        residual = unexplained(she, fits["GRU"], offered, self._folds)
        self._add(names.RESIDUAL, fits["GRU"].scores, residual)
        explained = {}
        for name, rows in compare.parts.items():
            candidates = offered & rows[:, None]
            explained[name] = _r_squared(she[candidates], residual[candidates])
        return explained

    def _train_backbones(self, training: Training) -> dict[str, FittedBackbone]:
        history = self._windows.history
        runs = {}
        for extra in range(training.seeds):
            runs[names.gru(extra + 1)] = _BackboneRun("GRU", history, (self._seed + extra) % 2**32)
        runs[names.SHORT] = _BackboneRun("GRU", latest(history, names.TRUNCATED), self._seed)
        runs[names.SHUFFLED] = _BackboneRun("GRU", shuffled(history, self._seed), self._seed)
        runs["SASRec"] = _BackboneRun("SASRec", history, self._seed)
        return {
            name: fit_backbone(run.kind, self._space, run.history, self._folds, training, run.seed)
            for name, run in track(list(runs.items()), "Training backbones")
        }


def _r_squared(values: Floats, residual: Floats) -> float:
    """Return R squared, averaged over the columns of `values` (rows, k) that vary, or NaN if none does."""
    varies = values.std(axis=0) > 1e-9
    if not varies.any():
        return np.nan
    unexplained_share = np.mean(residual**2, axis=0)[varies] / values.var(axis=0)[varies]
    return float(np.mean(1 - unexplained_share))
