"""The model of many priced systems: its parameters, its tables, and what a log or a judge shows of them."""

from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Floats
from ..core.errors import InputError, check_choice, check_number, check_whole
from ..core.scores import PartialScores, ScoreTable
from .keys import as_key, key_data

NOISES = ("binary", "gaussian", "skewed")
_CHEAPEST_PRICE = 1e-4
#: Quality rises with the log of the price, and levels off: the curve is 1 - (1 - place) ** this.
_LEVELLING = 2
_DEFAULT_SNR = 0.7
#: The sigma of the lognormal behind skewed noise.
_SKEW = 0.75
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
class SystemDraw:
    """A `table`, and the `scores` and `costs` (n, k) that its features lead one to expect."""

    table: ScoreTable
    scores: Floats
    costs: Floats


@partial(jax.jit, static_argnames=("n", "width", "group_size"))
def _normals(key: jax.Array, correlation: float, n: int, width: int, group_size: int) -> jax.Array:
    """Return (n, width) standard normals, which runs of `group_size` rows have this `correlation` in."""
    drawn = jax.random.normal(as_key(key), (2, n, width), jnp.float32)
    if group_size == 1:
        return drawn[0]
    of_groups = drawn[1][jnp.arange(n) // group_size]
    return jnp.sqrt(correlation) * of_groups + jnp.sqrt(1 - correlation) * drawn[0]


def _blend(shared: Floats, own: Floats, share: float) -> Floats:
    """Return standard normals that have this `share` of their variance from `shared`."""
    return np.asarray(np.sqrt(share) * shared + np.sqrt(1 - share) * own)


def draw_systems(world: SystemParameters, seed: int, number: int = 0, use: str = "systems") -> SystemDraw:
    """Draw the replicate with this number."""
    k = world.systems
    widths = [world.features, 1, 1, k, k, k]
    (key,) = key_data(seed, use, [number])
    normals = np.asarray(_normals(key, world.group_correlation, world.n, sum(widths), world.group_size), np.float64)
    features, common_luck, length, own_luck, noise, own_cost = np.hsplit(normals, np.cumsum(widths)[:-1])

    carriers = features[:, :2]
    difficulty = 2 * special.ndtr(carriers.sum(axis=1, keepdims=True) / np.sqrt(carriers.shape[1])) - 1
    expected = world.qualities - (world.difficulty + world.heterogeneity * (world.best - world.qualities)) * difficulty
    luck = _blend(common_luck, own_luck, world.agreement)

    spread = world.cost_spread
    predictable = spread * np.sqrt(world.predictable_cost)
    unpredictable = spread * np.sqrt(1 - world.predictable_cost)
    expected_costs = world.prices * np.exp(predictable * features[:, -1:] - predictable**2 / 2)
    costs = expected_costs * np.exp(unpredictable * _blend(length, own_cost, _COMMON_COST) - unpredictable**2 / 2)

    table = ScoreTable(
        systems=world.names,
        scores=_scores(world, expected, luck),
        costs=costs,
        signals=None if world.confidence is None else _blend(luck, noise, world.confidence**2)[..., None],
        features=pd.DataFrame(features).add_prefix("x"),
        groups=None if world.group_size == 1 else np.arange(world.n) // world.group_size,
        arrival=np.arange(world.n),
    )
    return SystemDraw(table, expected, expected_costs)


def _scores(world: SystemParameters, expected: Floats, luck: Floats) -> Floats:
    """Return scores (n, k) with the `expected` means, which rise with the standard normal `luck`."""
    if world.noise == "binary":
        return np.where(special.ndtr(-luck) < expected, 1.0, 0.0)
    if world.noise == "gaussian":
        return expected + world.noise_sd * luck
    failure = (np.exp(-_SKEW * luck - _SKEW**2 / 2) - 1) / np.sqrt(np.expm1(_SKEW**2))
    return np.asarray(expected - world.noise_sd * failure)


def logged(table: ScoreTable, world: SystemParameters, rng: np.random.Generator) -> PartialScores:
    """Send each request to one system, with dearer ones likelier where it is hard."""
    assert world.logging is not None
    assert table.costs is not None
    hardness = table.features.to_numpy()[:, :2].sum(axis=1, keepdims=True) / np.sqrt(min(world.features, 2))
    preferred = special.softmax(world.logging * hardness * np.linspace(-0.5, 0.5, world.systems), axis=1)
    chances = (1 - world.exploration) * preferred + world.exploration / world.systems
    picked = (chances.cumsum(axis=1) > rng.random((len(table), 1))).argmax(axis=1)
    ran = picked[:, None] == np.arange(world.systems)
    return PartialScores(
        table=replace(table, scores=np.zeros(ran.shape), costs=np.where(ran, table.costs, np.nan), signals=None),
        seen=np.where(ran, table.scores, np.nan),
        is_log=True,
        propensity=chances[ran],
    )


def judged(table: ScoreTable, world: SystemParameters, rng: np.random.Generator) -> PartialScores:
    """Have a judge score every cell, and label a random share of the examples, or of the groups."""
    assert world.labelled is not None
    units = np.arange(len(table)) // world.group_size
    count = int(units.max()) + 1
    has_label = rng.permutation(count)[units] < round(world.labelled * count)
    return PartialScores(
        table=replace(table, scores=_judges_scores(table, world, rng)),
        seen=np.where(has_label[:, None], table.scores, np.nan),
        is_log=False,
    )


def _judges_scores(table: ScoreTable, world: SystemParameters, rng: np.random.Generator) -> Floats:
    """Return (n, k) scores that flatter the dearer systems, and do so more as the first feature rises."""
    leniency = 2 * special.ndtr(table.features.to_numpy()[:, :1])
    bias = world.judge_bias * leniency * np.linspace(0, 1, world.systems)
    if world.noise != "binary":
        return np.asarray(table.scores + bias + world.judge_noise * rng.standard_normal(bias.shape))
    error_chance = np.where(table.scores == 0, world.judge_noise + bias, world.judge_noise)
    return np.where(rng.random(bias.shape) < error_chance, 1 - table.scores, table.scores)
