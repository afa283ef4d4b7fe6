"""What a routing plan simulates, a world or a pilot's features and noise, and what a heterogeneity is worth."""

import math
from dataclasses import dataclass, replace

from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.family import LEAST_GROUPS, LEAST_ROWS, MOST_REFIT_ROWS
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import ScoreTable
from ...core.wording import money
from ..worlds.loading import world_of
from ..worlds.protocol import SignalProfile, WorldOfRewards
from ..worlds.real_data import RealRewards
from ..worlds.rewards import SIMULATED_ROWS
from ..worlds.rewards_like import AnyPatternLike
from .pilots import read_reward_pilot
from .settings import GROUPS_TAKE_BOTH, RoutingPlanSettings

#: A pilot is small for its features with fewer rows than this for each direction of the signal.
_ROWS_PER_DIRECTION = 5
_WORLD_OPTIONS = ("noise", "group_size", "group_correlation", "features", "shape", "sd")


@dataclass(frozen=True)
class GainScale:
    """`most` is the best gain over random at the `budget`, if the features predicted all of the effect."""

    most: float
    budget: float

    def gain(self, heterogeneity: float) -> float:
        """Return what the best policy gains over random calls, in points of score an example."""
        return self.most * heterogeneity / math.hypot(1, heterogeneity)

    def heterogeneity(self, gain: float) -> float:
        """Return the heterogeneity at which the best policy gains that much."""
        share = gain / self.most
        if share >= 1:
            raise InputError(
                f"No policy can gain {gain:.3g} an example over random calls at a {self.budget:.0%} budget. With "
                f"effects of this size the most is about {self.most:.3g}. Ask for less: the gain is a mean over all "
                "examples, in the scores' own units."
            )
        return share / math.sqrt(1 - share**2)


def gain_text(gain: float, settings: RoutingPlanSettings) -> str:
    """Return a gain in words, with its worth in dollars if that is known."""
    text = f"a gain of {gain:.3g} an example"
    if settings.worth is not None:
        text += f" (${money(gain * settings.worth * settings.volume)} on {settings.volume:,} requests)"
    return f"{text} over random calls at a {settings.budget:.0%} budget"


@dataclass(frozen=True, kw_only=True)
class RoutingPilot:
    """A pilot's table, and the heterogeneity that it shows with its interval."""

    table: ScoreTable
    heterogeneity: float
    ci: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class RoutingSetup:
    """The `world` that a routing plan's studies come from, and what is known of its `signal`.

    `scale` says what a heterogeneity is worth, if the scores' units are known.
    """

    world: WorldOfRewards
    signal: SignalProfile
    scale: GainScale | None
    pilot: RoutingPilot | None = None
    notes: Notes

    @property
    def is_fixed(self) -> bool:
        """Whether the world has a pattern of its own, whose strength cannot be changed."""
        return not self.world.plants_signal

    @property
    def least_rows(self) -> int:
        """The smallest study that a routing test takes."""
        return max(LEAST_ROWS, math.ceil(LEAST_GROUPS * self.signal.group_size))

    @property
    def most_rows(self) -> int:
        """Enough rows per feature and enough groups that a larger study behaves alike."""
        if self.is_fixed:
            return MOST_REFIT_ROWS
        for_features = 30 * self.signal.directions
        for_groups = min(200 * self.signal.group_size, 50_000)
        return int(max(SIMULATED_ROWS, for_features, for_groups, self.least_rows))


def routing_setup(settings: RoutingPlanSettings) -> RoutingSetup:
    """Return what to simulate: studies like the pilot if there is one, and otherwise the world's."""
    if settings.pilot is not None:
        return _from_pilot(settings)
    world = _with_options(world_of(WorldOfRewards, settings.world), settings)
    sets_effect = settings.effect_flag is not None or (settings.n is not None and settings.power is not None)
    if sets_effect and not world.plants_signal:
        raise InputError(
            f"The world {world} has a pattern of its own, so the plan is for that. Give --n or --power alone. To plant "
            "other patterns on its features, pass one of its tables to world_like."
        )
    has_units = settings.world is not None or settings.sd is not None or settings.noise == "binary"
    return _from_world(world, settings, has_units=has_units)


def _with_options(world: WorldOfRewards, settings: RoutingPlanSettings) -> WorldOfRewards:
    """Return the world with the options that were given laid over it."""
    changes = {name: getattr(settings, name) for name in _WORLD_OPTIONS if getattr(settings, name) is not None}
    if not changes:
        return world
    if not world.parametric:
        flag = "--" + next(iter(changes)).replace("_", "-")
        raise InputError(f"This world brings its own features and noise. Leave out {flag}.")
    if isinstance(settings.features, str | list | tuple):
        raise InputError("Without a --pilot, --features is a count, such as 8.")
    if (settings.group_size is None) != (settings.group_correlation is None):
        raise InputError(GROUPS_TAKE_BOTH)
    if settings.world is None and settings.group_size is not None:
        changes["group_spread"] = 0.0
    return replace(world, **changes)


def _from_world(world: WorldOfRewards, settings: RoutingPlanSettings, *, has_units: bool) -> RoutingSetup:
    signal = world.signal_profile(settings.budget, settings.alpha, settings.seed)
    scale = GainScale(signal.most_gain, settings.budget) if has_units and signal.most_gain is not None else None
    notes = world.notes()
    notes.remark(*world.joining_remarks("n"))
    return RoutingSetup(world=world, signal=signal, scale=scale, notes=notes)


def _from_pilot(settings: RoutingPlanSettings) -> RoutingSetup:
    table, notes = read_reward_pilot(settings)
    delta = table.effects[:, 0]
    real = RealRewards.of(table, notes)
    snr = float(delta.mean() / delta.std())
    world = AnyPatternLike(real=real, n=len(table), snr=snr, shape=settings.shape or "linear")
    setup = _from_world(world, settings, has_units=True)
    sizes = signal_size(span(real.design(world.shape)), delta, real.groups, settings.alpha / 2)
    estimate, high, low = (as_heterogeneity(size, delta) for size in sizes)
    if len(table) < max(100, _ROWS_PER_DIRECTION * setup.signal.directions):
        message = "The pilot has few rows for its features. New rows will vary more, so expect to need more."
        setup.notes.caution("small_sample", message)
    return replace(setup, pilot=RoutingPilot(table=table, heterogeneity=estimate, ci=(low, high)))
