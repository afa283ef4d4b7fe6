"""The model of many priced systems: its parameters, its tables, and what a log or a judge shows of them."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.errors import InputError, check_choice, check_number, check_whole
from ..core.scores import PartialScores, ScoreTable
from ..core.seeds import stream
from .generator import Array, Generator, ndtr
from .keys import as_key, key_data

NOISES = ("binary", "gaussian", "skewed")
_CHEAPEST_PRICE = 1e-4
#: Quality rises with the log of the price, and levels off: the curve is 1 - (1 - place) ** this.
_LEVELLING = 2
_DEFAULT_SNR = 0.7
#: The sigma of the lognormal behind skewed noise.
_SKEW = 0.75
_SKEWED_SD = float(np.sqrt(np.expm1(_SKEW**2)))
#: The share of a cost's unpredictable variance that all systems have in common, as they do a prompt's length.
_COMMON_COST = 0.8


@dataclass(frozen=True, kw_only=True)
class SystemParameters:
    """Systems whose quality rises with their price, for `choose`. The cheapest costs $0.0001 a call.

    With `heterogeneity`, `predictable_cost` and `confidence` at zero, nothing can beat a fixed mix.

    Attributes:
        n: examples in a table.
        systems: their number. Their prices rise in equal ratios.
        worst, best: the mean scores of the cheapest system and of the dearest.
        price_ratio: the dearest system's price over the cheapest one's.
        ties: how many neighbouring systems share each level of quality, though not a price.
        noise: binary for right or wrong answers, gaussian, or skewed for rare large failures.
        snr: best - worst, over the sd of the noise in their difference (0.7). Binary scores fix it themselves.
        agreement: the correlation between the systems' luck on one example.
        heterogeneity: how far the features move each system's shortfall from the best, as a share of it. At 1, all
            systems are equal on the easiest examples, and twice as far apart on the hardest.
        features: their number. The first two carry the difficulty, and the last any predictable cost.
        confidence: the correlation of a system's confidence with its luck, or None for no confidence at all.
        cost_spread: the sigma of the lognormal that a call's cost varies by.
        predictable_cost: the share of that variance which the last feature predicts.
        group_size: examples of one user, who share the share `group_correlation` of every variance.
        difficulty: how far every system's mean score falls on the hardest examples, and rises on the easiest.
        logging: makes the data a log of one system a request. It says how strongly hard requests go to dear systems.
        exploration: in a log, the share of requests that go to any system at random.
        labelled: makes the scores a judge's, with trusted labels for this share of the examples or groups.
        judge_bias: how far the judge flatters the dearest system on average, which is more as the first feature rises.
            It does not flatter the cheapest. For binary scores it is a chance of passing a wrong answer.
        judge_noise: the sd of the judge's error, or for binary scores its chance of erring.

    >>> import snrfloor
    >>> table, truth = snrfloor.simulate(snrfloor.SystemWorld(n=200, systems=3))
    >>> truth.scores, round(truth.best_saving(0.98), 2)
    ((0.6, 0.7875, 0.85), 0.22)
    """

    n: int = 2000
    systems: int = 5
    worst: float = 0.6
    best: float = 0.85
    price_ratio: float = 30.0
    ties: int = 1
    noise: str = "binary"
    snr: float | None = None
    agreement: float = 0.7
    heterogeneity: float = 0.0
    features: int = 4
    confidence: float | None = None
    cost_spread: float = 0.0
    predictable_cost: float = 0.0
    group_size: int = 1
    group_correlation: float = 0.3
    difficulty: float = 0.0
    logging: float | None = None
    exploration: float = 0.2
    labelled: float | None = None
    judge_bias: float = 0.2
    judge_noise: float = 0.05

    def __post_init__(self) -> None:
        check_whole("n", self.n, 2)
        check_whole("systems", self.systems, 2, 50)
        check_number("best", self.best, 0, 1, strict=True)
        check_number("worst", self.worst, 0, self.best)
        check_number("price_ratio", self.price_ratio, 1, 1e6)
        check_whole("ties", self.ties, 1, self.systems)
        check_choice("noise", self.noise, NOISES)
        check_number("agreement", self.agreement, 0, 0.99)
        check_whole("features", self.features, 1, 1000)
        check_number("cost_spread", self.cost_spread, 0, 2)
        check_whole("group_size", self.group_size, 1, max(self.n // 2, 1))
        for name in ("heterogeneity", "predictable_cost", "group_correlation"):
            check_number(name, getattr(self, name), 0, 1)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0, 1)
        if self.snr is not None:
            check_number("snr", self.snr, 0, strict=True)
        self._check_noise()
        self._check_design()

    def _check_design(self) -> None:
        for name in ("difficulty", "exploration", "judge_bias", "judge_noise"):
            check_number(name, getattr(self, name), 0, 1)
        if self.logging is not None:
            check_number("logging", self.logging, 0)
        if self.labelled is not None:
            check_number("labelled", self.labelled, 0, 1)
        if self.logging is not None and self.labelled is not None:
            raise InputError("A world is a log or is judged. Set logging or labelled, and not both.")
        lowest = self.worst - self.heterogeneity * (self.best - self.worst)
        if self.noise == "binary" and self.difficulty > min(lowest, 1 - self.best) + 1e-12:
            raise InputError("Some chance of a right answer would leave the range from 0 to 1. Lower difficulty.")

    def _check_noise(self) -> None:
        if self.noise != "binary":
            if self.worst == self.best:
                raise InputError("The SNR is that of the gap from worst to best. Give a gap, or use ties.")
            return
        if self.snr is not None:
            raise InputError("Binary scores get their SNR from worst, best and agreement. Choose another noise.")
        if self.worst < self.heterogeneity * (self.best - self.worst):
            raise InputError("The worst system's chance would fall below zero. Raise worst, or lower heterogeneity.")

    @property
    def names(self) -> tuple[str, ...]:
        """The systems' names, from the cheapest to the dearest."""
        return tuple(f"s{at}" for at in range(self.systems))

    @property
    def qualities(self) -> Floats:
        """(k,) each system's mean score. Ties are counted from the dearest down."""
        from_top = np.arange(self.systems)[::-1] // self.ties
        shortfall = (from_top / max(from_top.max(), 1)) ** _LEVELLING
        return np.asarray((self.best - shortfall * (self.best - self.worst)).round(12))

    @property
    def prices(self) -> Floats:
        """(k,) each system's mean cost in dollars."""
        return _CHEAPEST_PRICE * np.geomspace(1, self.price_ratio, self.systems)

    @property
    def noise_sd(self) -> float:
        """The sd of a system's score around what the features predict, where the noise is not binary."""
        snr = _DEFAULT_SNR if self.snr is None else self.snr
        return float((self.best - self.worst) / snr / np.sqrt(2 * (1 - self.agreement)))


@dataclass(frozen=True, eq=False)
class SystemExamples:
    """A `table`, and the `scores` and `costs` (n, k) that its features lead one to expect."""

    table: ScoreTable
    scores: Floats
    costs: Floats


class SystemDraw(NamedTuple):
    """A table of k systems, from the cheapest to the dearest, and its truth. What a world lacks is None.

    Attributes:
        scores, costs: (n, k). A log has NaN for the systems that did not run, and a judged world the judge's scores.
        features: (n, d).
        confidence: (n, k).
        groups: (n,) each row's group.
        propensity: (n,) in a log, the chance that the system which ran had of running.
        labels: (n, k) in a judged world, the trusted scores, with NaN on the rows that have none.
        expected_scores, expected_costs: (n, k) the true means, given each row's features.
        mean_scores, mean_costs: (k,) the population's.
    """

    scores: Array
    costs: Array
    features: Array
    confidence: Array | None
    groups: Array | None
    propensity: Array | None
    labels: Array | None
    expected_scores: Array
    expected_costs: Array
    mean_scores: Array
    mean_costs: Array


class SystemLayout(NamedTuple):
    """What fixes the model's code and the shapes of its arrays. The flags say whether those settings are given."""

    n: int
    systems: int
    features: int
    noise: str
    group_size: int
    confidence: bool
    logging: bool
    labelled: bool

    @property
    def widths(self) -> list[int]:
        """How many standard normals a row has: features, shared luck and length, and own luck, doubt and cost."""
        return [self.features, 1, 1, *[self.systems] * 3]

    @property
    def units(self) -> int:
        """The number of groups, or of rows if they are independent."""
        return math.ceil(self.n / self.group_size)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class SystemModel:
    """A system world's solved parameters. Those not listed are the settings of the same name.

    Attributes:
        sensitivity: (k,) how far each system's mean score falls on the hardest examples.
        predictable_spread, unpredictable_spread: the parts of `cost_spread`.
        labels: how many rows, or groups, have trusted labels.
    """

    layout: SystemLayout = field(metadata={"static": True})
    qualities: Array
    prices: Array
    sensitivity: Array
    noise_sd: Array
    agreement: Array
    confidence: Array
    predictable_spread: Array
    unpredictable_spread: Array
    group_correlation: Array
    logging: Array
    exploration: Array
    labels: Array
    judge_bias: Array
    judge_noise: Array

    def draw(self, rng: Generator) -> SystemDraw:
        """Return one table."""
        independent = rng.standard_normal((2, self.layout.n, sum(self.layout.widths)))
        return self.table_of(_within_groups(independent, self.group_correlation, self.layout.group_size), rng)

    def table_of(self, normals: Array, rng: Generator) -> SystemDraw:
        """Return the table that these standard normals (n, any) make. A log or a judge draws further from `rng`."""
        layout = self.layout
        xp = normals.__array_namespace__()
        parts = xp.split(normals, np.cumsum(layout.widths)[:-1], axis=1)
        features, common_luck, length, own_luck, doubt, own_cost = parts

        difficulty = 2 * ndtr(_hardness(features)) - 1
        expected = self.qualities[None, :] - self.sensitivity[None, :] * difficulty
        luck = _blend(common_luck, own_luck, self.agreement)

        predictable, unpredictable = self.predictable_spread, self.unpredictable_spread
        expected_costs = self.prices[None, :] * xp.exp(predictable * features[:, -1:] - predictable**2 / 2)
        costs = expected_costs * xp.exp(unpredictable * _blend(length, own_cost, _COMMON_COST) - unpredictable**2 / 2)

        drawn = SystemDraw(
            scores=self._scores(expected, luck),
            costs=costs,
            features=features,
            confidence=_blend(luck, doubt, self.confidence**2) if layout.confidence else None,
            groups=None if layout.group_size == 1 else xp.arange(layout.n) // layout.group_size,
            propensity=None,
            labels=None,
            expected_scores=expected,
            expected_costs=expected_costs,
            mean_scores=self.qualities,
            mean_costs=self.prices,
        )
        if layout.logging:
            return self._logged(drawn, rng)
        return self._judged(drawn, rng) if layout.labelled else drawn

    def _scores(self, expected: Array, luck: Array) -> Array:
        """Return scores (n, k) with the `expected` means, which rise with the standard normal `luck`."""
        if self.layout.noise == "binary":
            return (ndtr(-luck) < expected).astype(luck.dtype)
        if self.layout.noise == "gaussian":
            return expected + self.noise_sd * luck
        xp = luck.__array_namespace__()
        failure = (xp.exp(-_SKEW * luck - _SKEW**2 / 2) - 1) / _SKEWED_SD
        return expected - self.noise_sd * failure

    def _logged(self, drawn: SystemDraw, rng: Generator) -> SystemDraw:
        """Send each request to one system, with dearer ones likelier where it is hard."""
        n, k = drawn.scores.shape
        xp = drawn.scores.__array_namespace__()
        dearness = xp.linspace(-0.5, 0.5, k, dtype=drawn.scores.dtype)[None, :]
        preference = self.logging * _hardness(drawn.features) * dearness
        odds = xp.exp(preference - preference.max(axis=1, keepdims=True))
        chances = (1 - self.exploration) * (odds / odds.sum(axis=1, keepdims=True)) + self.exploration / k
        picked = (chances.cumsum(axis=1) > rng.random((n, 1))).argmax(axis=1)
        ran = picked[:, None] == xp.arange(k)[None, :]
        return drawn._replace(
            scores=xp.where(ran, drawn.scores, math.nan),
            costs=xp.where(ran, drawn.costs, math.nan),
            confidence=None,
            propensity=xp.where(ran, chances, 0).sum(axis=1),
        )

    def _judged(self, drawn: SystemDraw, rng: Generator) -> SystemDraw:
        """Label a random share of the examples, or of the groups, and have a judge score every cell.

        It flatters the dearer systems, and does so more as the first feature rises.
        """
        scores = drawn.scores
        n, k = scores.shape
        xp = scores.__array_namespace__()
        has_label = rng.permutation(self.layout.units)[xp.arange(n) // self.layout.group_size] < self.labels
        leniency = 2 * ndtr(drawn.features[:, :1])
        bias = self.judge_bias * leniency * xp.linspace(0, 1, k, dtype=scores.dtype)[None, :]
        if self.layout.noise == "binary":
            error_chance = xp.where(scores == 0, self.judge_noise + bias, self.judge_noise)
            judged = xp.where(rng.random((n, k)) < error_chance, 1 - scores, scores)
        else:
            judged = scores + bias + self.judge_noise * rng.standard_normal((n, k))
        return drawn._replace(scores=judged, labels=xp.where(has_label[:, None], scores, math.nan))


def _hardness(features: Array) -> Array:
    """Return (n, 1) the standard normal that the first two features (n, d) make."""
    carriers = features[:, :2]
    return carriers.sum(axis=1, keepdims=True) / math.sqrt(carriers.shape[1])


def _blend(shared: Array, own: Array, share: Array) -> Array:
    """Return standard normals that have this `share` of their variance from `shared`."""
    xp = own.__array_namespace__()
    return xp.sqrt(share) * shared + xp.sqrt(1 - share) * own


def _within_groups(independent: jax.Array, correlation: Array, group_size: int) -> jax.Array:
    """Return (n, width) standard normals from (2, n, width), with this `correlation` in runs of `group_size` rows."""
    of_rows, of_groups = independent[0], independent[1]
    if group_size == 1:
        return of_rows
    return jnp.asarray(_blend(of_groups[jnp.arange(len(of_rows)) // group_size], of_rows, correlation))


def system_model(world: SystemParameters) -> SystemModel:
    """Return the world's solved parameters, in double precision."""
    layout = SystemLayout(
        n=world.n,
        systems=world.systems,
        features=world.features,
        noise=world.noise,
        group_size=world.group_size,
        confidence=world.confidence is not None,
        logging=world.logging is not None,
        labelled=world.labelled is not None,
    )
    qualities = world.qualities
    return SystemModel(
        layout=layout,
        qualities=qualities,
        prices=world.prices,
        sensitivity=world.difficulty + world.heterogeneity * (world.best - qualities),
        noise_sd=world.noise_sd,
        agreement=world.agreement,
        confidence=world.confidence or 0.0,
        predictable_spread=world.cost_spread * np.sqrt(world.predictable_cost),
        unpredictable_spread=world.cost_spread * np.sqrt(1 - world.predictable_cost),
        group_correlation=world.group_correlation,
        logging=world.logging or 0.0,
        exploration=world.exploration,
        labels=round((world.labelled or 0.0) * layout.units),
        judge_bias=world.judge_bias,
        judge_noise=world.judge_noise,
    )


@partial(jax.jit, static_argnames=("n", "width", "group_size"))
def _seeded_normals(key: jax.Array, correlation: float, n: int, width: int, group_size: int) -> jax.Array:
    return _within_groups(jax.random.normal(as_key(key), (2, n, width), jnp.float32), correlation, group_size)


def draw_systems(world: SystemParameters, seed: int, number: int = 0, use: str = "systems") -> SystemDraw:
    """Draw the replicate with this number. The model runs in double precision, on the seed's own random numbers."""
    model = system_model(world)
    (key,) = key_data(seed, use, [number])
    normals = _seeded_normals(key, world.group_correlation, world.n, sum(model.layout.widths), world.group_size)
    rng = stream(seed, f"{'log' if model.layout.logging else 'judge'} {number}")
    return model.table_of(np.asarray(normals, np.float64), rng)


def as_table(world: SystemParameters, drawn: SystemDraw) -> ScoreTable | PartialScores:
    """Return a draw as what `choose` reads."""
    table = ScoreTable(
        systems=world.names,
        scores=drawn.scores if drawn.propensity is None else np.zeros(drawn.scores.shape),
        costs=drawn.costs,
        signals={} if drawn.confidence is None else {"confidence": drawn.confidence},
        features=pd.DataFrame(drawn.features).add_prefix("x"),
        groups=drawn.groups,
        arrival=np.arange(world.n),
    )
    if drawn.propensity is not None:
        return PartialScores(table=table, seen=drawn.scores, is_log=True, propensity=drawn.propensity)
    return table if drawn.labels is None else PartialScores(table=table, seen=drawn.labels, is_log=False)
