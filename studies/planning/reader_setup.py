"""What a reader plan simulates: a world, or more queries like a pilot's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from ...adapters.readers.load import load_tensor
from ...analyses.inference.monte_carlo import jackknife_se
from ...analyses.readers.terms import query_terms
from ...core.arrays import Floats
from ...core.errors import InputError, check_whole
from ...core.readers import TOLERANCE, UtilityTensor
from ...core.records import Source as Input
from ...sim.readers.world import ReaderWorld
from ..stability.splitting import LEAST_READERS, Splitting, usable
from ..worlds import world_of
from .plan import PilotRange
from .reader_trials import PilotSource, Source, WorldSource, split_correlations

DEFAULT_WORLD = "leave-one-out"
MOST_READERS = 30
LEAST_PILOT = 20
_GROUPS = 20
#: A pilot whose reliability is lower is simulated at this one, and the answer is scaled.
_LEAST_SIMULATED = 0.1


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`sources` are by number of readers. A size found on them is multiplied by `scale`.

    `seen` is what a pilot measured. Its `answer` holds the factors for the two ends of its interval.
    """

    sources: Mapping[int, Source]
    about: str
    documents: int
    queries: int
    stability: float | None = None
    scale: float = 1.0
    seen: PilotRange | None = None
    inputs: tuple[Input, ...] = ()
    warnings: tuple[str, ...] = ()


def from_world(given: Any, readers: Any, geometry: str) -> Setup:
    world, sources = world_of(ReaderWorld, DEFAULT_WORLD if given is None else given), {}
    for count in [world.readers] if readers is None else np.ravel(readers).tolist() or [0]:
        check_whole("readers", count, LEAST_READERS, MOST_READERS)
        rates = tuple(np.resize(world.activity, count)) if np.ndim(world.activity) else world.activity
        sources[count] = WorldSource(replace(world, readers=count, activity=rates), geometry)
    return Setup(
        sources=sources,
        about=f"Simulated from {'your world' if isinstance(given, ReaderWorld) else given or DEFAULT_WORLD}",
        documents=world.width,
        queries=world.queries,
        stability=getattr(world, f"{geometry}_stability"),
        warnings=("This is a preset fitted to published figures, not your readers. Pass --pilot.",) * (given is None),
    )


@dataclass(frozen=True, eq=False)
class Measured:
    """A figure from all the queries, and from each twentieth of them left out."""

    estimate: float
    left_out: Floats

    def ci(self, alpha: float) -> tuple[float, float]:
        margin = float(stats.t.isf(alpha / 2, _GROUPS - 1)) * jackknife_se(self.left_out)
        return max(self.estimate - margin, -1.0), min(self.estimate + margin, 1.0)


def measured_reliability(tensor: UtilityTensor, geometry: str, settings: Splitting) -> Measured:
    """The mean over splits. The range of the splits is no confidence interval, so this jackknifes the queries."""
    readers, queries = len(tensor.readers), len(tensor.queries)
    halves = replace(settings, n_splits=1000).halves(readers, queries, tensor.strata)[0]
    if queries < LEAST_PILOT:
        raise InputError(f"The pilot has {queries} queries, and a plan takes at least {LEAST_PILOT}. Score more.")
    terms, group = query_terms(tensor.utility, geometry), np.arange(queries) % _GROUPS
    each = np.array([split_correlations(terms, halves, settings.aggregate, group != at) for at in range(-1, _GROUPS)])
    if np.isnan(each[0]).mean() > 0.5:
        raise InputError(
            f"The pilot's {geometry} reliability is undefined: too few documents move its readers. Choose another "
            "--geometry, or score more queries."
        )
    means = np.nan_to_num(each).mean(axis=1)
    return Measured(float(means[0]), means[1:])


def _odds(reliability: float) -> float:
    """Lasting over chance variance in a half's geometry. It grows in step with the number of queries."""
    kept = min(max(reliability, -0.5), 0.98)
    return kept / (1 - kept)


def _lasting(measured: float, wanted: float) -> tuple[float, float]:
    """The share of the pilot's own geometry to keep as lasting, and the odds that this gives.

    In units of its chance variance, the pilot's geometry varies by 1 + 2 odds, and the wanted one by 2 odds.
    """
    whole = 1 + 2 * _odds(measured)
    odds = min(_odds(max(wanted, 0)), whole / 2)
    return 2 * odds / whole, odds


def from_pilot(
    pilot: Any, columns: Mapping[str, Any], geometry: str | None, assume: float | None, settings: Splitting
) -> Setup:
    """`geometry` is None for the gap."""
    loaded = load_tensor(pilot, columns)
    notes = list(loaded.warnings)
    tensor = usable(loaded.tensor, TOLERANCE, notes)
    if geometry is None:
        if assume is not None:
            raise InputError("--assume sets one geometry's reliability. To plan for a chosen gap, use --preset.")
        both = {name: measured_reliability(tensor, name, settings) for name in ("ordinal", "signed")}
        seen = Measured(
            *(getattr(both["ordinal"], part) - getattr(both["signed"], part) for part in vars(both["signed"]))
        )
        shares = {name: _lasting(each.estimate, each.estimate)[0] for name, each in both.items()}

        def factor(value: float) -> float:
            return (seen.estimate / value) ** 2 if min(value, seen.estimate) > 0 else math.inf
    else:
        seen = measured_reliability(tensor, geometry, settings)
        share, odds = _lasting(seen.estimate, assume or max(seen.estimate, _LEAST_SIMULATED))
        shares = {geometry: share}

        def factor(value: float) -> float:
            return odds / _odds(value) if value > 0 else math.inf

    (low, high), queries = seen.ci(settings.alpha), len(tensor.queries)
    measured = f"{geometry} reliability" if geometry else "the gap"
    about = "Simulated by resampling the pilot's queries, with its luck taken out"
    if assume is not None:
        about += f", and a reliability of {assume:g} at its {queries:,} queries (it shows {low:.2f} to {high:.2f})"
    return Setup(
        sources={len(tensor.readers): PilotSource(tensor.utility, shares)},
        about=about,
        documents=len(tensor.documents),
        queries=queries,
        scale=factor(assume or seen.estimate),
        seen=None if assume else PilotRange(queries, measured, seen.estimate, (low, high), (factor(high), factor(low))),
        inputs=loaded.sources,
        warnings=tuple(notes),
    )
