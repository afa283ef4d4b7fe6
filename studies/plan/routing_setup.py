"""What a routing plan simulates: a world, a pilot's own features and noise, or a user's function."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...analyses.inference.intervals import effective_groups
from ...analyses.policies.views import Views
from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.family import LEAST_GROUPS, LEAST_ROWS, MOST_REFIT_ROWS
from ...core.arrays import Ints
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.rewards import RewardTable
from ...sim.rewards.draw import best_gain
from ...sim.rewards.tuning import tune
from ...sim.rewards.world import RewardWorld
from ..like.real_rewards import RealRewards
from ..like.rewards import RewardsLike
from ..own_world import OwnWorld, name_of, stated
from ..sized import JOINED, joined_rewards, sets_its_size
from ..worlds import world_of
from .pilots import PilotNotes, read_reward_pilot
from .routing_gain import GainScale
from .routing_sources import SIMULATED_ROWS, KnowsEffects, OwnSource, RealSource, Source, WorldSource
from .settings import GROUPS_TAKE_BOTH, RoutingPlanSettings

#: A pilot is small for its features with fewer rows than this for each direction of the signal.
_ROWS_PER_DIRECTION = 5
#: Rows enough that a world's groups reach their full size.
_MANY_ROWS = 10**7
#: The gain of a pilot's unknown pattern is the mean over so many random ones.
_PATTERNS = 40
#: Rows on which a user's world is measured, and the least heterogeneity that a search in it starts from.
_MEASURED_ROWS = 20_000
_LEAST_GUESS = 0.1
_WORLD_OPTIONS = ("noise", "group_size", "group_correlation", "features", "shape", "sd")


@dataclass(frozen=True, kw_only=True)
class RoutingPilot:
    """A pilot's table, and the heterogeneity that it shows with its interval."""

    table: RewardTable
    heterogeneity: float
    ci: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class RoutingSetup:
    """Where a routing plan's studies come from.

    Attributes:
        with_effects: the same source, if it can also say what a fitted policy is worth.
        about: that in words.
        directions: how many directions the signal can take, which sets the floor.
        heterogeneity: the world's own, if it has any.
        scale: what a heterogeneity is worth, if the scores' units are known.
        real_rows: how many real rows the studies are taken from, if they are.
    """

    source: Source
    with_effects: KnowsEffects | None
    about: str
    directions: int
    group_size: float
    heterogeneity: float | None = None
    scale: GainScale | None = None
    real_rows: int | None = None
    pilot: RoutingPilot | None = None
    notes: PilotNotes = field(default_factory=PilotNotes)

    @property
    def is_fixed(self) -> bool:
        """Whether the pattern is a user's own, whose strength cannot be changed."""
        return self.with_effects is None

    @property
    def least_rows(self) -> int:
        """The smallest study that a routing test takes."""
        return max(LEAST_ROWS, math.ceil(LEAST_GROUPS * self.group_size))

    @property
    def most_rows(self) -> int:
        """Enough rows per feature and enough groups that a larger study behaves alike."""
        if self.is_fixed:
            return MOST_REFIT_ROWS
        for_features = 30 * self.directions
        for_groups = min(200 * self.group_size, 50_000)
        return int(max(SIMULATED_ROWS, for_features, for_groups, self.least_rows))


def routing_setup(settings: RoutingPlanSettings) -> RoutingSetup:
    """Return what to simulate: studies like the pilot if there is one, and otherwise the world's."""
    if settings.pilot is not None:
        return _from_pilot(settings)
    world: RewardWorld | RewardsLike | OwnWorld = world_of(RewardWorld, settings.world, RewardsLike, OwnWorld)
    if isinstance(world, RewardWorld):
        return _from_world(_with_options(world, settings), settings)
    for name in _WORLD_OPTIONS:
        if getattr(settings, name) is not None:
            raise InputError(f"This world brings its own features and noise. Leave out --{name.replace('_', '-')}.")
    return _from_function(world, settings) if isinstance(world, OwnWorld) else _from_real(world, settings)


def _with_options(world: RewardWorld, settings: RoutingPlanSettings) -> RewardWorld:
    """Return the world with the options that were given laid over it."""
    if isinstance(settings.features, str | list | tuple):
        raise InputError("Without a --pilot, --features is a count, such as 8.")
    if (settings.group_size is None) != (settings.group_correlation is None):
        raise InputError(GROUPS_TAKE_BOTH)
    changes = {name: getattr(settings, name) for name in _WORLD_OPTIONS if getattr(settings, name) is not None}
    if settings.world is None and settings.group_size is not None:
        changes["group_spread"] = 0.0
    world = replace(world, **changes)
    if world.shape == "none":
        raise InputError("The shape 'none' has nothing to route on. Choose another, such as 'linear'.")
    return world


def _from_world(world: RewardWorld, settings: RoutingPlanSettings) -> RoutingSetup:
    tuned = tune(replace(world, n=_MANY_ROWS))
    count = world.feature_count + world.useless
    about = f"a {name_of(world.shape)} signal, {count} features and {name_of(world.noise)} noise"
    if tuned.group_size > 1:
        about += f", in {'unequal' if world.group_spread else 'equal'} groups of {tuned.group_size:g} rows"
    scale = None
    if settings.world is not None or settings.sd is not None or world.noise == "binary":
        sd = tuned.tuning.sd * tuned.tuning.scale
        scale = GainScale(sd * best_gain(tuned.population.signal, settings.budget), settings.budget)
    source = WorldSource(world, grouped=tuned.group_size > 1)
    return RoutingSetup(
        source=source,
        with_effects=source,
        about=about,
        directions=_directions(world),
        group_size=tuned.group_size,
        heterogeneity=world.heterogeneity if world.heterogeneity > 0 else None,
        scale=scale,
    )


def _directions(world: RewardWorld) -> int:
    if world.shape == "clusters":
        return world.cells - 1
    if world.shape == "regimes":
        regimes: int = 2 ** min(world.feature_count, 4)
        return regimes - 1
    return world.feature_count + world.useless


def _group_size(groups: Ints | None) -> float:
    return 1.0 if groups is None else len(groups) / effective_groups(groups)


def _from_real(world: RewardsLike, settings: RoutingPlanSettings, *, any_pattern: bool = False) -> RoutingSetup:
    """Return the setup of a world like real data. With `any_pattern`, power is averaged over signals of its shape."""
    real = world.real
    source = RealSource(world, any_pattern)
    return RoutingSetup(
        source=source,
        with_effects=source,
        about=f"a {name_of(world.shape)} signal over your own features and noise",
        directions=span(real.design("linear" if callable(world.shape) else world.shape)).shape[1],
        group_size=_group_size(real.groups),
        heterogeneity=world.heterogeneity if world.heterogeneity > 0 else None,
        scale=GainScale(_most_gain(world, settings.budget, any_pattern=any_pattern), settings.budget),
        real_rows=len(real.table),
        notes=PilotNotes.of(real.sources, real.notes),
    )


def _most_gain(world: RewardsLike, budget: float, *, any_pattern: bool) -> float:
    """Return the best gain if the pattern were all of the effect. A world's own pattern counts as scores clip it."""
    if any_pattern:
        per_sd = np.mean([best_gain(replace(world, pattern=each).signal, budget) for each in range(_PATTERNS)])
        return float(per_sd * world.real.table.delta.std())
    signal = world.truth.effect if world.heterogeneity > 0 else world.signal
    return float(world.truth.sd * best_gain(signal / signal.std(), budget))


def _from_pilot(settings: RoutingPlanSettings) -> RoutingSetup:
    table, notes = read_reward_pilot(settings)
    real = RealRewards.of(table, notes.sources, Notes())
    snr = float(table.delta.mean() / table.delta.std())
    world = RewardsLike(real=real, n=len(table), snr=snr, shape=settings.shape or "linear")
    setup = _from_real(world, settings, any_pattern=True)
    sizes = signal_size(span(real.design(world.shape)), table.delta, real.groups, settings.alpha / 2)
    estimate, high, low = (as_heterogeneity(size, table.delta) for size in sizes)
    if len(table) < max(100, _ROWS_PER_DIRECTION * setup.directions):
        message = "The pilot has few rows for its features. New rows will vary more, so expect to need more."
        notes = notes.adding(Caution("small_sample", message))
    return replace(setup, pilot=RoutingPilot(table=table, heterogeneity=estimate, ci=(low, high)), notes=notes)


def _from_function(world: OwnWorld, settings: RoutingPlanSettings) -> RoutingSetup:
    """Return the setup of a user's world. Its heterogeneity only says where a search starts."""
    if settings.effect_flag is not None or (settings.n is not None and settings.power is not None):
        raise InputError(
            f"The world {world} has a pattern of its own, so the plan is for that. Give --n or --power alone. To plant "
            "other patterns on its features, pass one of its tables to world_like."
        )
    table, _ = joined_rewards(world, _MEASURED_ROWS, settings.seed, number=0)
    features = Views.of(table).features
    if features is None:
        raise InputError(f"The world {world} gives no features to route on. Add some to its table.")
    heterogeneity = stated(world.simulate(0)[1], "heterogeneity")
    if heterogeneity is None:
        linear = signal_size(features.basis, table.delta, table.group_codes(), settings.alpha).estimate
        heterogeneity = min(max(as_heterogeneity(linear, table.delta), _LEAST_GUESS), 1.0)
    return RoutingSetup(
        source=OwnSource(world),
        with_effects=None,
        about=f"your world {world}",
        directions=max(features.basis.shape[1], 1),
        group_size=_group_size(table.group_codes()),
        heterogeneity=float(heterogeneity),
        notes=PilotNotes(warnings=() if sets_its_size(world, "n") else (JOINED.format("n"),)),
    )
