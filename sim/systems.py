"""The model of many priced systems: its parameters, its tables, and what a log or a judge shows of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.errors import InputError, check_choice, check_number, check_whole
from ..core.scores import ANSWER, CONFIDENCE, PartialScores, ScoreTable
from ..core.seeds import stream
from .generator import Array, Generator, KeyedGenerator, ndtr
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
#: The same for the log of a latency.
_COMMON_LATENCY = 0.5
#: A reply's median length in tokens, and the sigma of its lognormal.
_MEDIAN_TOKENS = 200
_LENGTH_SPREAD = 0.5
#: The dearest system's mean on the second metric.
_BEST_SECOND = 0.9
#: What a table calls a world's further columns.
LENGTH, CHECK, SEGMENT, SECOND = "tokens_out", "check", "segment", "second"
#: The settings that each add a column for every call, unless they are None.
FURTHER_COLUMNS = ("answers", "length", "checker", "latency", "tradeoff")

#: Returns standard normals (n, width) from the stream with this name, which are correlated within groups.
Normals = Callable[[str, int], Array]


@dataclass(frozen=True, kw_only=True)
class SystemParameters:
    """Systems whose quality rises with their price, for `choose`. The cheapest costs $0.0001 a call.

    By default nothing can beat a fixed mix. A setting that is None leaves its column out of the table.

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
        answers: the number of options that each system picks its `answer` from. It needs binary scores.
        wrong_agreement: the chance that a wrong answer is the example's tempting one, and not any wrong one at random.
        length: the correlation of a reply's shortness with its luck. Its `tokens_out` do not move its cost.
        checker: the correlation of a paid `check` of a reply with its score. Each costs `checker_price` dollars.
        segments: their number. Each example's `segment` is a feature, if there are several.
        segment_ratio: the first segment's size over the last one's. The sizes fall in equal ratios.
        segment_harm: how far the cheapest system falls below its mean score on the smallest segment. The others fall
            in proportion to their shortfall from the best, and all make up for it on the other segments.
        latency: the cheapest system's mean latency in milliseconds. The dearest one's is `latency_ratio` times that.
        latency_spread: the sigma of the lognormal that a call's latency varies by.
        tradeoff: adds a pass-or-fail metric, `second`, on which the dearest system has 0.9. The others fall short of it
            in equal steps from the cheapest up, so that the second dearest has `tradeoff` less.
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
    answers: int | None = None
    wrong_agreement: float = 0.5
    length: float | None = None
    checker: float | None = None
    checker_price: float = _CHEAPEST_PRICE / 2
    segments: int = 1
    segment_ratio: float = 8.0
    segment_harm: float = 0.0
    latency: float | None = None
    latency_ratio: float = 3.0
    latency_spread: float = 0.4
    tradeoff: float | None = None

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
        if self.snr is not None:
            check_number("snr", self.snr, 0, strict=True)
        self._check_noise()
        self._check_design()
        self._check_replies()
        self._check_segments()

    def _check_replies(self) -> None:
        for name in ("confidence", "length", "checker", "wrong_agreement"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, 1)
        check_number("checker_price", self.checker_price, 0)
        check_number("latency_ratio", self.latency_ratio, 1, 1e6)
        check_number("latency_spread", self.latency_spread, 0, 2)
        if self.latency is not None:
            check_number("latency", self.latency, 0, strict=True)
        if self.tradeoff is not None:
            check_number("tradeoff", self.tradeoff, 0, _BEST_SECOND)
        if self.answers is not None:
            check_whole("answers", self.answers, 2, 1000)
            if self.noise != "binary":
                raise InputError("An answer is right or wrong. Leave the noise binary, or leave out answers.")
        further = [name for name in FURTHER_COLUMNS if getattr(self, name) is not None]
        if further and self.logging is not None:
            raise InputError(f"A log has only each call's score and cost. Leave out logging, or {further[0]}.")

    def _check_segments(self) -> None:
        check_whole("segments", self.segments, 1, 100)
        check_number("segment_ratio", self.segment_ratio, 1, 1e6)
        check_number("segment_harm", self.segment_harm, 0, 1)
        if self.segment_harm and self.segments == 1:
            raise InputError("segment_harm is about the smallest of several segments. Set segments too.")
        farthest = np.abs(self.segment_qualities - 0.5) + self.sensitivity
        if self.noise == "binary" and self.segment_harm and farthest.max() > 0.5 + 1e-12:
            raise InputError("Some chance of a right answer would leave the range from 0 to 1. Lower segment_harm.")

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
    def _shortfall(self) -> Floats:
        """(k,) from 1 for the worst system to 0 for the best. Ties are counted from the dearest down."""
        from_top = np.arange(self.systems)[::-1] // self.ties
        return np.asarray((from_top / max(from_top.max(), 1)) ** _LEVELLING)

    @property
    def qualities(self) -> Floats:
        """(k,) each system's mean score."""
        return np.asarray((self.best - self._shortfall * (self.best - self.worst)).round(12))

    @property
    def sensitivity(self) -> Floats:
        """(k,) how far each system's mean score falls on the hardest examples."""
        return self.difficulty + self.heterogeneity * (self.best - self.qualities)

    @property
    def segment_names(self) -> tuple[str, ...]:
        """The segments' names, from the largest to the smallest."""
        return tuple(f"g{at}" for at in range(self.segments))

    @property
    def segment_shares(self) -> Floats:
        """(segments,) each one's share of the examples."""
        sizes = np.geomspace(self.segment_ratio, 1, self.segments)
        return np.asarray(sizes / sizes.sum())

    @property
    def segment_qualities(self) -> Floats:
        """(segments, k) each system's mean score on each segment."""
        shares = self.segment_shares
        falls = np.append(np.full(self.segments - 1, -shares[-1]) / shares[:-1].sum(), 1)
        return np.asarray(self.qualities - self.segment_harm * np.outer(falls, self._shortfall))

    @property
    def latencies(self) -> Floats:
        """(k,) each system's mean latency in milliseconds."""
        return (self.latency or 0.0) * np.geomspace(1, self.latency_ratio, self.systems)

    @property
    def second_qualities(self) -> Floats:
        """(k,) each system's mean on the second metric."""
        return np.asarray(_BEST_SECOND - (self.tradeoff or 0.0) * np.roll(np.linspace(0, 1, self.systems), -1))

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
        confidence, answers, tokens_out, check, latency, second: (n, k). An answer is the number of its option.
        groups, segments: (n,) each row's, from 0.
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
    segments: Array | None = None
    answers: Array | None = None
    tokens_out: Array | None = None
    check: Array | None = None
    latency: Array | None = None
    second: Array | None = None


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
    segments: int
    answers: bool
    length: bool
    checker: bool
    latency: bool
    tradeoff: bool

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
    """A system world's solved parameters. Those not listed are the settings or the properties of the same name.

    Attributes:
        score_sd: (k,) the sd of each system's scores.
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
    segment_shares: Array
    segment_qualities: Array
    answers: Array
    wrong_agreement: Array
    length: Array
    checker: Array
    score_sd: Array
    latencies: Array
    latency_spread: Array
    second_qualities: Array

    def draw(self, rng: KeyedGenerator) -> SystemDraw:
        """Return one table."""
        normals = self.normals(rng, sum(self.layout.widths))
        return self.table_of(normals, lambda use, width: self.normals(rng.named(use), width), rng)

    def normals(self, rng: Generator, width: int) -> Array:
        """Return standard normals (n, width), which are correlated within groups."""
        independent = rng.standard_normal((2, self.layout.n, width))
        return _within_groups(independent, self.group_correlation, self.layout.group_size)

    def table_of(self, normals: Array, more: Normals, rng: Generator) -> SystemDraw:
        """Return the table that these standard normals (n, any) make. A log or a judge draws further from `rng`."""
        layout = self.layout
        xp = normals.__array_namespace__()
        parts = xp.split(normals, np.cumsum(layout.widths)[:-1], axis=1)
        features, common_luck, length, own_luck, doubt, own_cost = parts

        difficulty = 2 * ndtr(_hardness(features)) - 1
        segments = None
        if layout.segments > 1:
            segments = (ndtr(more("segments", 1)) > self.segment_shares.cumsum()[None, :-1]).sum(axis=1)
        means = self.qualities[None, :] if segments is None else self.segment_qualities[segments]
        expected = means - self.sensitivity[None, :] * difficulty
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
            segments=segments,
        )
        if layout.logging:
            return self._logged(drawn, rng)
        drawn = drawn._replace(
            answers=self._answers(drawn.scores, more) if layout.answers else None,
            tokens_out=self._tokens_out(luck, more) if layout.length else None,
            check=self._check(drawn.scores, more) if layout.checker else None,
            latency=self._latency(more) if layout.latency else None,
            second=self._second(more) if layout.tradeoff else None,
        )
        return self._judged(drawn, rng) if layout.labelled else drawn

    def _answers(self, scores: Array, more: Normals) -> Array:
        """Return (n, k) the option that each system picked. Any may be the right one, so its number tells nothing."""
        k = self.layout.systems
        xp = scores.__array_namespace__()
        right, tempting, own, resists = xp.split(ndtr(more("answers", 2 + 2 * k)), [1, 2, 2 + k], axis=1)

        def option(uniform: Array, count: Array) -> Array:
            return xp.minimum(xp.floor(uniform * count), count - 1)

        wrong = 1 + option(xp.where(resists < self.wrong_agreement, tempting, own), self.answers - 1)
        return (option(right, self.answers) + (1 - scores) * wrong) % self.answers

    def _tokens_out(self, luck: Array, more: Normals) -> Array:
        xp = luck.__array_namespace__()
        shortness = _blend(luck, more("length", self.layout.systems), self.length**2)
        return xp.ceil(_MEDIAN_TOKENS * xp.exp(-_LENGTH_SPREAD * shortness))

    def _check(self, scores: Array, more: Normals) -> Array:
        standardised = (scores - self.qualities[None, :]) / self.score_sd[None, :]
        return _blend(standardised, more("check", self.layout.systems), self.checker**2)

    def _latency(self, more: Normals) -> Array:
        normals = more("latency", 1 + self.layout.systems)
        slowness = self.latency_spread * _blend(normals[:, :1], normals[:, 1:], _COMMON_LATENCY)
        return self.latencies[None, :] * normals.__array_namespace__().exp(slowness - self.latency_spread**2 / 2)

    def _second(self, more: Normals) -> Array:
        normals = more("second", 1 + self.layout.systems)
        luck = _blend(normals[:, :1], normals[:, 1:], self.agreement)
        return (ndtr(luck) < self.second_qualities[None, :]).astype(luck.dtype)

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


def _within_groups(independent: Array, correlation: Array, group_size: int) -> Array:
    """Return (n, width) standard normals from (2, n, width), with this `correlation` in runs of `group_size` rows."""
    of_rows, of_groups = independent[0], independent[1]
    if group_size == 1:
        return of_rows
    return _blend(of_groups[independent.__array_namespace__().arange(len(of_rows)) // group_size], of_rows, correlation)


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
        segments=world.segments,
        answers=world.answers is not None,
        length=world.length is not None,
        checker=world.checker is not None,
        latency=world.latency is not None,
        tradeoff=world.tradeoff is not None,
    )
    qualities = world.qualities
    between_segments = world.segment_shares @ (world.segment_qualities - qualities) ** 2
    variance = world.noise_sd**2 + world.sensitivity**2 / 3 + between_segments
    if world.noise == "binary":
        variance = qualities * (1 - qualities)
    return SystemModel(
        layout=layout,
        qualities=qualities,
        prices=world.prices,
        sensitivity=world.sensitivity,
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
        segment_shares=world.segment_shares,
        segment_qualities=world.segment_qualities,
        answers=world.answers or 0,
        wrong_agreement=world.wrong_agreement,
        length=world.length or 0.0,
        checker=world.checker or 0.0,
        score_sd=np.sqrt(np.where(variance > 0, variance, 1)),
        latencies=world.latencies,
        latency_spread=world.latency_spread,
        second_qualities=world.second_qualities,
    )


@partial(jax.jit, static_argnames=("n", "width", "group_size"))
def _seeded_normals(key: jax.Array, correlation: float, n: int, width: int, group_size: int) -> Array:
    return _within_groups(jax.random.normal(as_key(key), (2, n, width), jnp.float32), correlation, group_size)


def draw_systems(world: SystemParameters, seed: int, number: int = 0, use: str = "systems") -> SystemDraw:
    """Draw the replicate with this number. The model runs in double precision, on the seed's own random numbers."""
    model = system_model(world)
    (key,) = key_data(seed, use, [number])
    normals = _seeded_normals(key, world.group_correlation, world.n, sum(model.layout.widths), world.group_size)
    rng = stream(seed, f"{'log' if model.layout.logging else 'judge'} {number}")

    def more(name: str, width: int) -> Array:
        return model.normals(stream(seed, f"{name} of {use} {number}"), width)

    return model.table_of(np.asarray(normals, np.float64), more, rng)


def as_table(world: SystemParameters, drawn: SystemDraw) -> ScoreTable | PartialScores:
    """Return a draw as what `choose` reads."""
    signals = {CONFIDENCE: drawn.confidence, ANSWER: drawn.answers, LENGTH: drawn.tokens_out, CHECK: drawn.check}
    features = pd.DataFrame(drawn.features).add_prefix("x")
    if drawn.segments is not None:
        features[SEGMENT] = np.array(world.segment_names, dtype=object)[drawn.segments]
    table = ScoreTable(
        systems=world.names,
        scores=drawn.scores if drawn.propensity is None else np.zeros(drawn.scores.shape),
        costs=drawn.costs,
        signals={name: values for name, values in signals.items() if values is not None},
        signal_costs=None if drawn.check is None else np.full(drawn.check.shape, world.checker_price),
        latency=drawn.latency,
        other_scores={} if drawn.second is None else {SECOND: drawn.second},
        features=features,
        groups=drawn.groups,
        arrival=np.arange(world.n),
    )
    if drawn.propensity is not None:
        return PartialScores(table=table, seen=drawn.scores, kind="logged", propensity=drawn.propensity)
    return table if drawn.labels is None else PartialScores(table=table, seen=drawn.labels, kind="judged")
