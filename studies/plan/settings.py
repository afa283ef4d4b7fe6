"""The options of each kind of study plan."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from ...adapters.readers.layout import ReaderLayout
from ...adapters.scores.layout import FeatureLayout
from ...core.errors import InputError, check_choice, check_levels, check_number, check_whole
from ...core.seeds import check_seed
from ...core.settings import Alpha, Names, Option, Progress, Seed, Settings, declared
from ..choose.settings import DEFAULT_KEEP, ChooseSettings

MOST_EXAMPLES = 10**12
MOST_HETEROGENEITY = 100
LEAST_QUERIES = 8
MOST_QUERIES = 5000
#: The goals that are about the verdict of `stability`, each with its decision and whether a specific rule is to pay.
RULE_GOALS = {
    "ranking": ("ranking", True),
    "inclusion": ("inclusion", True),
    "pooled-ranking": ("ranking", False),
    "pooled-inclusion": ("inclusion", False),
}
#: Floating point holds little below this.
_LEAST_ALPHA = 1e-300
#: Simulation cannot tell a higher rate from certainty.
_MOST_TARGET = 0.99
GROUPS_TAKE_BOTH = "Groups take both --group-size and --group-correlation. A --pilot with --group measures them."

Trials = Annotated[int, Option("Simulated studies behind the answer. Other points of a curve have a quarter as many.")]
WorldOption = Annotated[
    Any,
    Option(
        "The world to simulate: a preset, a world file or module:name.",
        flag="--preset",
        alias="--world",
        typed_as=str | None,
    ),
]


@dataclass(frozen=True, kw_only=True)
class StudyPlanSettings(Settings):
    """The options that every study plan has."""

    n: Annotated[int | None, Option("Examples; for readers, queries.")] = None
    power: Annotated[float | None, Option("Chance of detection. Default: 0.8, unless size and effect are given.")] = (
        None
    )
    alpha: Alpha = 0.05
    price: Annotated[float | None, Option("Price of one call in money, to get the study's bill.")] = None
    seed: Seed = 0
    progress: Progress = False
    pilot: Annotated[
        Any,
        Option(
            "Your own data so far, as audit or stability takes it. The flag can be repeated.",
            metavar="FILE",
            alias="--like",
            typed_as=list[Path] | None,
            recorded=False,
        ),
    ] = None

    def check(self) -> None:
        super().check()
        check_seed(self.seed)
        if self.price is not None:
            check_number("price", self.price, 0)


@dataclass(frozen=True, kw_only=True)
class RewardPlanSettings(FeatureLayout, StudyPlanSettings):
    """The options that the plans for a mean and for routing share. The layout is the pilot's."""

    noise: Annotated[
        str | None,
        Option("Simulated noise: gaussian (default), heavy, skewed, sparse, heteroscedastic, binary or ndcg."),
    ] = None
    worth: Annotated[float | None, Option("What one unit of score is worth, in dollars.", "USD")] = None
    group_size: Annotated[float | None, Option("Mean rows per group.")] = None
    group_correlation: Annotated[float | None, Option("Correlation of the effect within a group.")] = None

    def check(self) -> None:
        # This goes before the layout's checks, whose advice is no use without a pilot.
        if self.pilot is None:
            for name in self._column_options():
                if getattr(self, name):
                    flag = "--" + name.replace("_", "-")
                    raise InputError(f"{flag} is about a pilot's columns. Pass --pilot FILE, or leave it out.")
        super().check()
        if self.n is not None:
            check_whole("n", self.n, 2, MOST_EXAMPLES)
        if self.worth is not None:
            check_number("worth", self.worth, 0, strict=True)

    def _column_options(self) -> list[str]:
        """Return the names of the options that are about a pilot's columns."""
        return ["worth", *(each.name for each in declared(FeatureLayout) if each.name != "encoding")]


@dataclass(frozen=True)
class MeanPlanSettings(RewardPlanSettings):
    """The effect to find, the noise around it, and whether to check the answer by simulation."""

    snr: Annotated[float | None, Option("The mean effect over its sd.")] = None
    _: KW_ONLY
    effect: Annotated[float | None, Option("The mean effect in the reward's units, with its sd or a pilot.")] = None
    sd: Annotated[float | None, Option("The sd of the per-example difference.")] = None
    group_spread: Annotated[float, Option("Inequality of group sizes, as a lognormal's sigma; 0 is equal.")] = 0.0
    design_effect: Annotated[float | None, Option("Rows per independent row, in place of the group options.")] = None
    cost: Annotated[float | None, Option("Cost of a call in the reward's units, to plan for the effect net of it.")] = (
        None
    )
    simulate: Annotated[bool, Option("Check the answer under the chosen noise, or the pilot's.")] = False
    world: WorldOption = None
    trials: Annotated[int, Option("Simulated studies behind that check.")] = 20_000

    def check(self) -> None:
        super().check()
        check_number("alpha", self.alpha, 0, 1, strict=True)
        check_number("alpha", self.alpha, _LEAST_ALPHA)
        self._check_effect()
        self._check_simulation()
        self._check_groups()
        of_noise = (self.pilot, self.sd, self.noise, self.design_effect, self.group_size)
        if self.world is not None and any(each is not None for each in of_noise):
            raise InputError("A world gives the noise and the groups. Leave out the options and pilot that do too.")

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"world": _described(self.world)}

    def _check_effect(self) -> None:
        for name, value in (("snr", self.snr), ("effect", self.effect)):
            if value is not None:
                check_number(name, value, -1e9, 1e9)
        if self.sd is not None:
            check_number("sd", self.sd, 0, strict=True)
        if self.cost is not None:
            check_number("cost", self.cost, 0)
            if self.cost_col or self.prices is not None or self.worth is not None:
                raise InputError("Give the cost once: either --cost, or the pilot's own costs.")
            if self.effect is None and (self.snr is not None or (self.pilot is None and self.world is None)):
                raise InputError(
                    "--cost is in the reward's units. Give --effect with --sd, or a pilot, in place of --snr."
                )
        if self.snr is not None and self.effect is not None:
            raise InputError("Give the effect once: either --snr, or --effect with --sd.")

    def _check_simulation(self) -> None:
        check_whole("trials", self.trials, 100)
        if self.noise is not None and (self.pilot is not None or not self.simulate):
            raise InputError("--noise chooses what --simulate draws when there is no pilot. Add that, or leave it out.")
        needs_groups = self.design_effect is not None or self.noise == "grouped"
        if self.simulate and needs_groups and self.group_size is None:
            raise InputError(
                "--simulate has to draw the groups. Describe them by --group-size and --group-correlation."
            )

    def _check_groups(self) -> None:
        described = self.group_size is not None or self.group_correlation is not None
        if self.design_effect is not None:
            check_number("design_effect", self.design_effect, 1)
            if described:
                raise InputError("Give either --design-effect, or --group-size with --group-correlation.")
        elif described or self.group_spread != 0:
            if self.group_size is None or self.group_correlation is None:
                raise InputError(GROUPS_TAKE_BOTH)
            check_number("group_size", self.group_size, 1)
            check_number("group_correlation", self.group_correlation, 0, 1)
            check_number("group_spread", self.group_spread, 0, 3)

    def net(self, effect: Any) -> Any:
        """Return an effect, or an array of them, less the cost of a call."""
        return effect if self.cost is None else effect - self.cost


@dataclass(frozen=True)
class RoutingPlanSettings(RewardPlanSettings):
    """The signal to find, the features that carry it, and the policy that is to learn it."""

    heterogeneity: Annotated[
        float | None, Option("The sd of the effect that the features predict, over the sd of the rest.")
    ] = None
    _: KW_ONLY
    gain: Annotated[
        float | None, Option("In its place, the gain over random calls that is worth having, in score an example.")
    ] = None
    dollars: Annotated[float | None, Option("Or that gain in dollars, on --volume requests. It needs --worth.")] = None
    volume: Annotated[int, Option("The number of requests that dollars are for.")] = 1_000_000
    sd: Annotated[float | None, Option("The sd of the per-example difference, if there is no pilot.")] = None
    features: Annotated[Any, Option("How many there are (default: 8), or the pilot's columns.", typed_as=Names)] = None
    policy: Annotated[Any, Option("One policy, or all that a default audit tries.", typed_as=str)] = "all"
    share: Annotated[
        float | None, Option("Also find the size that captures this share of the best gain; 0 skips that.")
    ] = 0.8
    budget: Annotated[float, Option("Share of examples that may get the call.")] = 0.2
    world: WorldOption = None
    shape: Annotated[str | None, Option("The signal: linear (default), clusters, regimes or nonlinear.")] = None
    trials: Trials = 2400

    def check(self) -> None:
        super().check()
        if self.heterogeneity is not None:
            check_number("heterogeneity", self.heterogeneity, 0, MOST_HETEROGENEITY)
        self._check_gain()
        _check_simulated_rates(self.alpha, budget=self.budget, share=self.share_to_capture, power=self.power)
        check_whole("trials", self.trials, 100)
        about_world = (self.world, self.sd, self.noise, self.group_size, self.group_correlation)
        describes_world = isinstance(self.features, int) or any(each is not None for each in about_world)
        if self.pilot is not None and describes_world:
            raise InputError("A pilot gives the features, noise and groups. Name its columns, and leave the rest out.")

    def _check_gain(self) -> None:
        for name in ("gain", "dollars", "worth", "sd"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, strict=True)
        check_whole("volume", self.volume, 1)
        if sum(each is not None for each in (self.heterogeneity, self.gain, self.dollars)) > 1:
            raise InputError("Give the effect once: as --gain, --dollars or --heterogeneity.")
        if self.dollars is not None and self.worth is None:
            raise InputError("--dollars needs --worth: what one unit of score, such as a right answer, is worth.")

    @property
    def effect_flag(self) -> str | None:
        """The flag that gave the effect, or None if none did."""
        given = (name for name in ("heterogeneity", "gain", "dollars") if getattr(self, name) is not None)
        return next((f"--{name}" for name in given), None)

    @property
    def wanted_gain(self) -> float | None:
        """The gain that is worth having, in score an example, if it was given in those units or in dollars."""
        if self.dollars is not None and self.worth is not None:
            return self.dollars / self.worth / self.volume
        return self.gain

    def _column_options(self) -> list[str]:
        return [name for name in super()._column_options() if name not in ("features", "worth")]

    @property
    def share_to_capture(self) -> float | None:
        """The share of the best gain to find a size for, or None to skip that."""
        return None if self.share == 0 else self.share

    @property
    def policy_name(self) -> str:
        """The policy's name, which is "all" for the policies of a default audit."""
        return self.policy if isinstance(self.policy, str) else type(self.policy).__name__

    def recorded(self) -> dict[str, Any]:
        shown = {"policy": str(self.policy), "world": _described(self.world), "share": self.share_to_capture}
        return super().recorded() | shown


@dataclass(frozen=True)
class ReaderPlanSettings(ReaderLayout, StudyPlanSettings):
    """The goal of a reader study, and the readers that it is planned for. The layout is the pilot's."""

    world: WorldOption = None
    _: KW_ONLY
    reliability: Annotated[
        float | None, Option("Split-half reliability to reach: on average, or with the power if that is given.")
    ] = None
    detect: Annotated[
        str | None,
        Option(
            "In its place: structure (default); a gap between ordinal and signed reliability; that a reader-specific "
            "ranking or inclusion pays; or that it does not, as pooled-ranking or pooled-inclusion."
        ),
    ] = None
    geometry: Annotated[str, Option("signed, ordinal or activity.")] = "signed"
    stability: Annotated[
        float | None, Option("How lasting the readers' differences are, from 0 to 1. Default: the world's.")
    ] = None
    gain: Annotated[
        float | None,
        Option("In its place, the gain of a rule for each reader that is worth having, in score a document."),
    ] = None
    readers: Annotated[
        Any, Option("How many. Of several numbers, it takes the one with the fewest calls.", "6,9,13", typed_as=Names)
    ] = None
    repeats: Annotated[int | None, Option("Runs of every call. Default: the world's, or 1.")] = None
    aggregate: Annotated[str, Option("pooled or median.")] = "pooled"
    assume: Annotated[float | None, Option("Reliability to assume at the pilot's size, in place of its own.")] = None
    trials: Trials = 400

    def check(self) -> None:
        super().check()
        if self.detect:
            check_choice("thing to detect called", self.detect, ("structure", "gap", *RULE_GOALS))
        if self.gain is not None:
            self._check_gain()
        if self.repeats is not None:
            check_whole("repeats", self.repeats, 1, 100)
        if self.stability is not None:
            check_number("stability", self.stability, 0, 1)
        _check_simulated_rates(self.alpha, reliability=self.reliability, assume=self.assume, power=self.power)
        check_whole("trials", self.trials, 40)
        if self.n is not None:
            check_whole("n, the number of queries,", self.n, LEAST_QUERIES, MOST_QUERIES)
        if self.reliability is not None and self.detect is not None:
            raise InputError("Give one goal: either --reliability or --detect.")
        if self.pilot is None:
            self._check_without_pilot()
        else:
            self._check_with_pilot()

    def _check_gain(self) -> None:
        """A gain with no goal is that of the decision which the geometry stands behind."""
        check_number("gain", self.gain, 0, strict=True)
        if self.stability is not None:
            raise InputError("Give the effect once: as --gain or --stability.")
        if self.n is not None and self.power is not None:
            raise InputError("Leave out one of --gain, --n and --power: that is the one to solve for.")
        if self.reliability is not None or self.detect not in (None, "ranking", "inclusion"):
            raise InputError(
                "--gain is that of a rule for each reader. Plan for it with --detect ranking or inclusion."
            )
        if self.detect is None:
            object.__setattr__(self, "detect", "ranking" if self.geometry == "ordinal" else "inclusion")

    @property
    def sets_effect(self) -> bool:
        """Whether the effect is given or solved for, and so is not the world's own."""
        return self.stability is not None or self.gain is not None or (self.n is not None and self.power is not None)

    @property
    def plants_in_pilot(self) -> bool:
        """Whether a pilot gives only its noise, and the readers' differences are planted in that."""
        return self.pilot is not None and (self.stability is not None or self.detect in RULE_GOALS)

    def _check_without_pilot(self) -> None:
        about_pilot = list(self.given())
        if self.assume is not None:
            about_pilot.append("assume")
        if about_pilot:
            raise InputError(f"--{about_pilot[0].replace('_', '-')} is about a pilot. Pass --pilot FILE, or drop it.")

    def _check_with_pilot(self) -> None:
        if any(each is not None for each in (self.world, self.readers, self.repeats)):
            raise InputError("A pilot brings its own readers and runs. Leave out --preset, --readers and --repeats.")
        if self.plants_in_pilot:
            if self.assume is not None:
                raise InputError("--assume is for a geometry's goal, in place of --stability. Leave it out.")
            return
        if self.n is not None:
            raise InputError(
                "Power at a pilot's own estimate is no evidence. Leave out --n: the curve shows each size."
            )
        if self.detect == "gap" and self.assume is not None:
            raise InputError("--assume sets one geometry's reliability. To plan for a chosen gap, use --preset.")

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"world": _described(self.world)}


def _check_simulated_rates(alpha: float, **targets: float | None) -> None:
    """Require an error rate and targets that a simulation can resolve."""
    check_number("alpha", alpha, 0.001, 0.5)
    for name, value in targets.items():
        if value is not None:
            check_number(name, value, 0.01, _MOST_TARGET)


def _described(world: Any) -> str | None:
    """Return the world as text, which JSON can hold."""
    return None if world is None else getattr(world, "__name__", str(world))


@dataclass(frozen=True)
class ChoicePlanSettings(ChooseSettings):
    """A pilot and a budget, or else a world of systems and how much of its best saving is to be found."""

    world: WorldOption = None
    _: KW_ONLY
    pilot: Annotated[
        Any,
        Option(
            "Your systems' scores so far, as choose takes them.", "FILE", typed_as=list[Path] | None, recorded=False
        ),
    ] = None
    keep: Annotated[float | None, Option("The share of the best system's score to keep.", "SHARE")] = DEFAULT_KEEP
    budget: Annotated[float | None, Option("With a pilot, the most that the study may cost.", "USD")] = None
    share: Annotated[float, Option("The share of the best possible saving to find.")] = 0.8
    power: Annotated[float, Option("The chance of finding it.")] = 0.8
    n: Annotated[
        int | None, Option("Examples, to get that chance at one size. With a pilot, the most that you have.")
    ] = None
    trials: Annotated[int, Option("Simulated studies at each size.")] = 40

    def check(self) -> None:
        if (self.pilot is None) != (self.budget is None) or (self.pilot is not None and self.world is not None):
            raise InputError("Give either a --pilot with the --budget of the study, or a world to simulate.")
        if self.pilot is None:
            for each in declared(ChooseSettings):
                if each.name not in ("keep", "alpha", "seed", "progress") and getattr(self, each.name) not in (
                    each.default,
                    (),
                ):
                    raise InputError(f"--{each.name.replace('_', '-')} needs a --pilot. Pass one, or leave it out.")
            check_number("keep", self.keep, 0, 1, strict=True)
        else:
            check_number("budget", self.budget, 0, strict=True)
            if self.spend is not None or self.worth is not None:
                raise InputError("A budget is weighed against a saving, so give the goal as --keep or --quality.")
            if self.quality is not None and self.keep == DEFAULT_KEEP:
                object.__setattr__(self, "keep", None)
        super().check()
        for name in ("share", "power"):
            check_number(name, getattr(self, name), 0, 1, strict=True)
        check_whole("trials", self.trials, 10)
        if self.n is not None:
            check_whole("n", self.n, 10, 10**6)

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"world": None if self.world is None else str(self.world)}


@dataclass(frozen=True)
class LabelPlanSettings(FeatureLayout):
    """A judged pilot with some labels, the effect to find, and what examples and labels cost."""

    pilot: Annotated[
        Any, Option("A judged table with some labels.", "FILE", typed_as=list[Path] | None, recorded=False)
    ] = None
    _: KW_ONLY
    effect: Annotated[float | None, Option("The smallest difference in the trusted score worth finding.")] = None
    price: Annotated[float, Option("What one more example costs to run and judge, for both systems.")] = 0.0
    label_price: Annotated[float, Option("What it costs to label one example, for both systems.")] = 1.0
    n: Annotated[int | None, Option("The examples that are judged, if that is fixed.")] = None
    power: Annotated[float, Option("The chance of finding the effect.")] = 0.8
    alpha: Alpha = 0.05

    def check(self) -> None:
        super().check()
        if self.pilot is None or self.effect is None:
            raise InputError("A plan for labels needs a judged --pilot, and the --effect to find.")
        check_number("effect", self.effect, 0, strict=True)
        check_number("price", self.price, 0)
        check_number("label_price", self.label_price, 0, strict=True)
        check_levels(self.alpha, self.power)
        if self.n is not None:
            check_whole("n", self.n, 2)
