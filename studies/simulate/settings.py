"""The options of `snrfloor simulate`, and of a world like real data.

An option named for one of a world's settings overrides it. Left at None, it keeps the value of the preset, or of the
default world.
"""

import inspect
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from ...adapters.readers.layout import ReaderColumns, ReaderLayout
from ...adapters.scores.layout import FeatureLayout, ScoreLayout
from ...core.errors import InputError
from ...core.settings import Names, Option, Seed, Settings, declared
from ...core.storage import truth_path

Like = Annotated[
    Any,
    Option(
        "Make a world like this real data, with a known truth planted in it. The flag can be repeated.",
        metavar="FILE",
        typed_as=list[Path] | None,
        recorded=False,
    ),
]
#: Words that were typed with commas between. Unlike `Names`, they may repeat.
Words = tuple[str, ...] | None
Stability = Annotated[float | None, Option("From 0 (query-local, default) to 1 (stable).")]


@dataclass(frozen=True, kw_only=True)
class LikeColumns(ReaderColumns, FeatureLayout):
    """The columns of real data, which may hold rewards as in `audit`, or readers' scores as in `stability`."""

    def _named_only_by(self, kind: type[Settings], other: type[Settings]) -> list[str]:
        shared = {each.name for each in declared(other)}
        own = [each.name for each in declared(kind) if each.name not in shared]
        return [name for name in own if is_given(getattr(self, name))]

    @property
    def about_rewards(self) -> list[str]:
        """The options that were given and that only rewards have."""
        return self._named_only_by(FeatureLayout, ReaderColumns)

    @property
    def about_readers(self) -> list[str]:
        """The options that were given and that only readers' scores have."""
        return self._named_only_by(ReaderColumns, FeatureLayout)

    def check(self) -> None:
        if self.about_rewards and self.about_readers:
            raise InputError(
                f"{flag(self.about_rewards[0])} is about rewards, and {flag(self.about_readers[0])} about readers' "
                "scores. Leave out one of them."
            )
        super().check()


@dataclass(frozen=True, kw_only=True)
class LikeSettings(LikeColumns):
    """The columns, and what to plant."""

    n: Annotated[int | None, Option("Rows, or for readers queries, in a data set. Default: as in the data.")] = None
    snr: Annotated[float, Option("The mean effect over its sd.")] = 0.0
    heterogeneity: Annotated[float, Option("The sd of the planted pattern over the sd of the rest.")] = 0.0
    shape: Annotated[Any, Option("linear, clusters, regimes, rotated, or a function of the features.")] = "linear"
    stability: Annotated[float, Option("For readers, from 0 (interchangeable) to 1 (lasting tastes).")] = 0.0
    seed: Seed = 0


def flag(name: str) -> str:
    """Return the flag of the option with this name."""
    return "--" + name.replace("_", "-")


def is_given(value: Any) -> bool:
    """Return whether a column option has anything but its empty default."""
    return not (value is None or value is False or (isinstance(value, tuple) and not value))


def refuse_columns(settings: Settings, layout: type[Settings], but: tuple[str, ...] = ()) -> None:
    """Refuse any option of the `layout` that was given, for a command that has no --like file."""
    for name in (each.name for each in declared(layout)):
        if name not in but and is_given(getattr(settings, name, None)):
            raise InputError(f"{flag(name)} is about a file's columns. Pass --like FILE, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(Settings):
    """Where to write, and the world to start from."""

    out: Annotated[Path, Option("A .csv or .parquet. The truth goes beside it, in NAME.truth.json.")]
    preset: Annotated[str | None, Option("A shipped preset or a TOML file. Other options override it.")] = None
    seed: Seed = 0

    def changes(self) -> dict[str, Any]:
        """Return the world's settings that the options give, by name. Those are a subclass's own options."""
        return self._given()

    def planted(self) -> tuple[Any, LikeSettings] | None:
        """Return the real data to make the world from and what to plant in them, or None without --like."""
        return None

    def _given(self, *but: str) -> dict[str, Any]:
        names = (name for name in inspect.get_annotations(type(self)) if name not in but)
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _like_settings(self, *usable: str) -> LikeSettings:
        """Return what to make of a --like file. Of the options that describe a world, only the `usable` ones apply."""
        for name in ("preset", *self._given(*usable)):
            if getattr(self, name) is not None:
                raise InputError(f"With --like, the file gives what {flag(name)} would set. Leave it out.")
        names = (each.name for each in declared(LikeSettings) if each.name != "seed")
        return LikeSettings(**{name: value for name in names if (value := getattr(self, name, None)) is not None})

    @property
    def table_paths(self) -> list[Path]:
        """Every table that will be written."""
        return [self.out]

    @property
    def truth_path(self) -> Path:
        """Where the truth will be written."""
        return truth_path(self.out)


@dataclass(frozen=True, kw_only=True)
class NamedSimulationSettings(SimulationSettings):
    """What to change in a world that has no options of its own."""

    set: Annotated[list[str] | None, Option("One of the world's settings. Repeatable.", "NAME=VALUE")] = None

    def changes(self) -> dict[str, Any]:
        changes = {}
        for typed in self.set or ():
            name, equals, text = (part.strip() for part in typed.partition("="))
            if not equals:
                raise InputError(f"--set takes a setting and its value, such as n=100, not {typed!r}.")
            changes[name.replace("-", "_")] = typed_value(text)
        return changes


def typed_value(text: str) -> Any:
    """Return the number, truth value or list that the text spells in TOML, and otherwise the text."""
    literal = f"0{text}" if text.startswith(".") else text  # TOML has no .1
    try:
        return tomllib.loads(f"value = {literal}")["value"]
    except tomllib.TOMLDecodeError:
        return text


@dataclass(frozen=True, kw_only=True)
class RewardSimulationSettings(ScoreLayout, SimulationSettings):
    """What to change in a `RewardWorld`, or what to plant in real rewards, whose columns are as in `audit`."""

    like: Like = None
    categorical: Annotated[Names, Option("With --like, the features that are category codes.")] = ()
    text: Annotated[Names, Option("With --like, a feature of free text.", "COL")] = ()
    n: Annotated[int | None, Option("Rows. Default: 1000.")] = None
    snr: Annotated[float | None, Option("Mean effect / its sd. Default: 0.")] = None
    heterogeneity: Annotated[float | None, Option("Predictable sd / noise sd. Default: 0.")] = None
    shape: Annotated[str | None, Option("linear (default), none, clusters, regimes or nonlinear.")] = None
    noise: Annotated[
        str | None, Option("gaussian (default), heavy, skewed, sparse, heteroscedastic, binary, ndcg, grouped.")
    ] = None
    features: Annotated[Any, Option("How many (default: 8), or with --like, their columns.", typed_as=Names)] = None
    useless: Annotated[int | None, Option("Further features, unrelated to everything.")] = None
    cells: Annotated[int | None, Option("Number of clusters. Default: 8.")] = None
    slices: Annotated[bool | None, Option("Add the named slices as columns.")] = None
    sd: Annotated[float | None, Option("The effect's sd. Default: 1, or 0.2 for ndcg.")] = None
    skew: Annotated[float | None, Option("skewed: lognormal sigma, with a sign. Default: 1.")] = None
    variance_slope: Annotated[float | None, Option("Noise sd goes as exp(slope * x0).")] = None
    zero_share: Annotated[float | None, Option("sparse: share of unchanged rows. Default: 0.7.")] = None
    disagreement: Annotated[float | None, Option("binary: share of differing rows. Default: 0.25.")] = None
    base_mean: Annotated[float | None, Option("ndcg: mean without the call. Default: 0.45.")] = None
    slate: Annotated[int | None, Option("ndcg: candidates in a slate. Default: 40.")] = None
    group_size: Annotated[float | None, Option("Mean rows per user, with any noise.")] = None
    group_spread: Annotated[float | None, Option("Inequality of user sizes. Default: 1.")] = None
    group_correlation: Annotated[float | None, Option("Correlation within users. Default: 0.3.")] = None

    def changes(self) -> dict[str, Any]:
        refuse_columns(self, FeatureLayout, but=("features", "slices"))
        changes = self._given("like", "categorical", "text", "features")
        if typed := ",".join(self.features or []):
            if not typed.removeprefix("-").isdecimal():
                raise InputError("Without --like, --features is a count, such as 8.")
            changes["features"] = int(typed)
        return changes

    def planted(self) -> tuple[Any, LikeSettings] | None:
        if self.like is None:
            return None
        return self.like, self._like_settings(
            "like", "categorical", "text", "features", "n", "snr", "heterogeneity", "shape"
        )


@dataclass(frozen=True, kw_only=True)
class SystemSimulationSettings(SimulationSettings):
    """What to change in a `SystemWorld`."""

    n: Annotated[int | None, Option("Examples. Default: 2000.")] = None
    systems: Annotated[int | None, Option("From 2 to 50. Default: 5.")] = None
    worst: Annotated[float | None, Option("The cheapest system's mean score. Default: 0.6.")] = None
    best: Annotated[float | None, Option("The dearest system's mean score. Default: 0.85.")] = None
    price_ratio: Annotated[float | None, Option("The dearest price over the cheapest. Default: 30.")] = None
    ties: Annotated[int | None, Option("Systems that share each level of quality. Default: 1.")] = None
    noise: Annotated[str | None, Option("binary (default), gaussian or skewed.")] = None
    snr: Annotated[float | None, Option("best - worst over its noise's sd, unless binary. Default: 0.7.")] = None
    agreement: Annotated[float | None, Option("Correlation of the systems' luck. Default: 0.7.")] = None
    heterogeneity: Annotated[float | None, Option("From 0 (default) to 1: how far features move the gaps.")] = None
    features: Annotated[int | None, Option("Default: 4.")] = None
    confidence: Annotated[float | None, Option("Its correlation with a system's luck. Default: no confidence.")] = None
    cost_spread: Annotated[float | None, Option("Lognormal sigma of a call's cost. Default: 0.")] = None
    predictable_cost: Annotated[float | None, Option("Share of that which a feature predicts. Default: 0.")] = None
    group_size: Annotated[int | None, Option("Examples per user. Default: 1.")] = None
    group_correlation: Annotated[float | None, Option("Correlation within users. Default: 0.3.")] = None
    difficulty: Annotated[float | None, Option("How far features move every system's score. Default: 0.")] = None
    logging: Annotated[float | None, Option("Write a log. How strongly hard requests go to dear systems.")] = None
    exploration: Annotated[float | None, Option("A log's share of random picks. Default: 0.2.")] = None
    labelled: Annotated[float | None, Option("Write a judge's scores, with labels for this share.")] = None
    judge_bias: Annotated[float | None, Option("How far it flatters the dearest system. Default: 0.2.")] = None
    judge_noise: Annotated[float | None, Option("Its error's sd, or its chance of erring. Default: 0.05.")] = None
    answers: Annotated[int | None, Option("Write each system's answer, out of so many options.")] = None
    wrong_agreement: Annotated[float | None, Option("Chance of the tempting wrong answer. Default: 0.5.")] = None
    length: Annotated[float | None, Option("Write tokens_out. Correlation of shortness with luck.")] = None
    checker: Annotated[float | None, Option("Write a paid check. Its correlation with the score.")] = None
    checker_price: Annotated[float | None, Option("Dollars a check. Default: 0.00005.")] = None
    segments: Annotated[int | None, Option("Write each example's segment, out of so many.")] = None
    segment_ratio: Annotated[float | None, Option("The largest segment over the smallest. Default: 8.")] = None
    segment_harm: Annotated[float | None, Option("The cheapest system's fall on the smallest. Default: 0.")] = None
    latency: Annotated[float | None, Option("Write latencies. The cheapest system's mean, in ms.")] = None
    latency_ratio: Annotated[float | None, Option("The dearest system's over that. Default: 3.")] = None
    latency_spread: Annotated[float | None, Option("Lognormal sigma of a latency. Default: 0.4.")] = None
    tradeoff: Annotated[float | None, Option("Write a second metric, which cheaper systems lose up to this on.")] = None


@dataclass(frozen=True, kw_only=True)
class ReaderSimulationSettings(ReaderLayout, SimulationSettings):
    """What to change in a `ReaderWorld`, or what to plant in real scores, and which further tables to write."""

    like: Like = None
    stability: Annotated[float | None, Option("With --like, from 0 (interchangeable, default) to 1.")] = None
    readers: Annotated[int | None, Option("Default: 9.")] = None
    queries: Annotated[int | None, Option("Default: 100.")] = None
    documents: Annotated[int | None, Option("Per query. Default: 8.")] = None
    operator: Annotated[str | None, Option("loo (default) or single.")] = None
    scores: Annotated[str | None, Option("graded (default), binary, or direct for utilities alone.")] = None
    activity_stability: Stability = None
    ordinal_stability: Stability = None
    signed_stability: Stability = None
    reliability: Annotated[Words, Option("Solve for these, such as ordinal=0.6,signed=0.2.", typed_as=Names)] = None
    activity: Annotated[Words, Option("Chance that a document moves a reader: one, or one each.", typed_as=Names)] = (
        None
    )
    attention: Annotated[float | None, Option("Share of activity that follows preference. Default: 0.5.")] = None
    overlap: Annotated[float | None, Option("Share of activity and preference in common. Default: 0.2.")] = None
    lean: Annotated[float | None, Option("How far documents lean to helping. Default: 0.7.")] = None
    conflict: Annotated[float | None, Option("The sign conflict rate to hit.")] = None
    interaction: Annotated[float | None, Option("Share of direction common to a query. Default: 0.")] = None
    position_share: Annotated[float | None, Option("Share of traits tied to positions. Default: 0.3.")] = None
    skill_spread: Annotated[float | None, Option("Baseline gap, weakest to strongest. Default: 0.")] = None
    evidence: Annotated[Words, Option("Types as NAME:COUNT[:SIGNED_STABILITY], with commas.", typed_as=Names)] = None
    strata: Annotated[int | None, Option("Number of query strata. Default: 1.")] = None
    decoding_noise: Annotated[float | None, Option("Chance of an unrelated score. Default: 0.05.")] = None
    repeats: Annotated[int | None, Option("Runs of every call. Default: 1.")] = None
    missing: Annotated[float | None, Option("Chance that a call fails. Default: 0.")] = None
    transfer: Annotated[Path | None, Option("Also write transfer scores to this file.")] = None
    lists: Annotated[Path | None, Option("Also write preference lists to this file.")] = None

    @property
    def table_paths(self) -> list[Path]:
        return [path for path in (self.out, self.transfer, self.lists) if path is not None]

    def changes(self) -> dict[str, Any]:
        """The options that are typed as words are left for the world to parse."""
        refuse_columns(self, ReaderLayout, but=("operator",))
        if self.stability is not None:
            raise InputError("--stability is for a --like file. Here, set --signed-stability or one of the other two.")
        return self._given("transfer", "lists", "reliability", "activity", "evidence")

    def planted(self) -> tuple[Any, LikeSettings] | None:
        if self.like is None:
            return None
        if self.reliability:
            raise InputError("With --like, set the readers' differences by --stability, and leave out --reliability.")
        asked = self._like_settings("like", "transfer", "lists", "stability", "queries", "operator")
        return self.like, replace(asked, n=self.queries)
