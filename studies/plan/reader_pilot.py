"""What a reader pilot shows of a geometry, with its interval, and how much of that is to last in a simulation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ...adapters.readers.tensor import array_tensor
from ...analyses.inference.monte_carlo import jackknife_se
from ...analyses.readers.nulls import shuffles
from ...analyses.readers.terms import query_terms
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.readers import UtilityTensor
from ...core.seeds import stream
from ..stability.splitting import Splitting
from ..worlds.protocol import STUDIES_PER_PANEL, ReaderStudy
from .reader_trials import ReaderGoal, split_correlations
from .result import PilotRange
from .settings import LEAST_QUERIES, MOST_QUERIES

_LEAST_PILOT_QUERIES = 20
_PILOT_SPLITS = 1000
_JACKKNIFE_GROUPS = 20
#: A pilot whose reliability is lower is simulated at this one, and the answer is scaled.
_LEAST_SIMULATED = 0.1


@dataclass(frozen=True, kw_only=True)
class ReaderPilot:
    """What a pilot measured, with its interval.

    Attributes:
        size_factors: what to multiply a simulated size by if the truth is at the interval's upper and lower end.
    """

    queries: int
    measured: str
    estimate: float
    ci: tuple[float, float]
    size_factors: tuple[float, float]

    def size_range(self, simulated_size: float | None) -> PilotRange:
        """Return the sizes at the interval's two ends. `simulated_size` is None if no size was enough."""
        size = MOST_QUERIES if simulated_size is None else simulated_size
        least, most = (float(max(np.ceil(size * factor), LEAST_QUERIES)) for factor in self.size_factors)
        if simulated_size is None:
            most = math.inf
        return PilotRange(
            rows=self.queries, measured=self.measured, estimate=self.estimate, ci=self.ci, answer=(least, most)
        )


@dataclass(frozen=True, eq=False)
class JackknifeEstimate:
    """A figure from all the queries, and its values (groups,) with each group of queries left out."""

    estimate: float
    left_out: Floats

    def ci(self, alpha: float) -> tuple[float, float]:
        """Return the jackknife interval, within -1 and 1."""
        margin = -float(special.stdtrit(_JACKKNIFE_GROUPS - 1, alpha / 2)) * jackknife_se(self.left_out)
        return max(self.estimate - margin, -1.0), min(self.estimate + margin, 1.0)


def measured_reliability(tensor: UtilityTensor, geometry: str, splitting: Splitting) -> JackknifeEstimate:
    """Return the mean reliability over splits.

    The range of the splits is no confidence interval, so this jackknifes the queries.
    """
    queries = len(tensor.queries)
    halves, _ = replace(splitting, n_splits=_PILOT_SPLITS).halves(len(tensor.readers), queries, tensor.strata)
    if queries < _LEAST_PILOT_QUERIES:
        raise InputError(
            f"The pilot has {queries} queries, and a plan takes at least {_LEAST_PILOT_QUERIES}. Score more."
        )
    terms = query_terms(tensor.utility, geometry)
    whole = split_correlations(terms, halves, splitting.aggregate)
    if np.isnan(whole).mean() > 0.5:
        raise InputError(
            f"The pilot's {geometry} reliability is undefined: too few documents move its readers. Choose another "
            "--geometry, or score more queries."
        )
    group = np.arange(queries) % _JACKKNIFE_GROUPS
    left_out = [split_correlations(terms, halves, splitting.aggregate, group != at) for at in range(_JACKKNIFE_GROUPS)]
    return JackknifeEstimate(float(np.nan_to_num(whole).mean()), np.nan_to_num(left_out).mean(axis=1))


class PilotStructure(NamedTuple):
    """What a pilot shows of a goal, and how that is simulated.

    Attributes:
        lasting_shares: by geometry, the share of the pilot's own that the simulation keeps.
        size_factor: from a true value of what was measured, to what a simulated size is multiplied by.
    """

    name: str
    seen: JackknifeEstimate
    lasting_shares: dict[str, float]
    size_factor: Callable[[float], float]


def structure_of(tensor: UtilityTensor, goal: ReaderGoal, assumed: float | None) -> PilotStructure:
    """Return what the pilot shows of the goal. A reliability that is `assumed` is simulated in place of its own."""
    return _gap(tensor, goal.splitting) if goal.name == "gap" else _one_geometry(tensor, goal, assumed)


def _one_geometry(tensor: UtilityTensor, goal: ReaderGoal, assumed: float | None) -> PilotStructure:
    seen = measured_reliability(tensor, goal.geometry, goal.splitting)
    simulated = max(seen.estimate, _LEAST_SIMULATED) if assumed is None else assumed
    share, simulated_odds = _lasting(seen.estimate, simulated)

    def size_factor(reliability: float) -> float:
        return simulated_odds / _odds(reliability) if reliability > 0 else math.inf

    return PilotStructure(f"{goal.geometry} reliability", seen, {goal.geometry: share}, size_factor)


def _gap(tensor: UtilityTensor, splitting: Splitting) -> PilotStructure:
    ordinal = measured_reliability(tensor, "ordinal", splitting)
    signed = measured_reliability(tensor, "signed", splitting)
    seen = JackknifeEstimate(ordinal.estimate - signed.estimate, ordinal.left_out - signed.left_out)
    shares = {
        "ordinal": _lasting(ordinal.estimate, ordinal.estimate)[0],
        "signed": _lasting(signed.estimate, signed.estimate)[0],
    }

    def size_factor(gap: float) -> float:
        return (seen.estimate / gap) ** 2 if gap > 0 and seen.estimate > 0 else math.inf

    return PilotStructure("the gap", seen, shares, size_factor)


def _odds(reliability: float) -> float:
    """Return lasting over chance variance in a half's geometry. It grows in step with the number of queries."""
    bounded = min(max(reliability, -0.5), 0.98)
    return bounded / (1 - bounded)


def _lasting(measured: float, wanted: float) -> tuple[float, float]:
    """Return the share of the pilot's own geometry to keep as lasting, and the odds that this gives.

    In units of its chance variance, the pilot's geometry varies by 1 + 2 odds, and the wanted one by 2 odds.
    """
    whole = 1 + 2 * _odds(measured)
    odds = min(_odds(max(wanted, 0)), whole / 2)
    return 2 * odds / whole, odds


@dataclass(frozen=True, eq=False)
class ResampledPilot:
    """More queries like a pilot's `utility` (readers, queries, documents), with the structure that it shows.

    Resampling alone would turn the pilot's luck into lasting structure. So a query keeps its readers' labels only
    with the chance sqrt(R), where R, in `lasting_shares`, is the share of the pilot's geometry that is to last.
    """

    utility: Floats
    lasting_shares: Mapping[str, float]

    def panel_studies(self, queries: int, geometry: str, stability: float, panel: int, seed: int) -> list[ReaderStudy]:
        rng = stream(seed, f"plan {panel}")
        return [self._study(queries, rng) for _ in range(STUDIES_PER_PANEL)]

    def _study(self, queries: int, rng: np.random.Generator) -> ReaderStudy:
        drawn = self.utility[:, rng.integers(self.utility.shape[1], size=queries)]
        absent = np.asarray(np.isnan(drawn).all(axis=2).T, dtype=np.int64)
        relabelling = shuffles(rng, absent, 1)[0].T
        shuffled = np.take_along_axis(drawn, relabelling[..., None], axis=0)
        chance = rng.random((queries, 1))
        return {
            name: array_tensor(np.where(chance < share**0.5, drawn, shuffled))
            for name, share in self.lasting_shares.items()
        }
