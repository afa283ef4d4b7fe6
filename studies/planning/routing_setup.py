"""What a routing plan simulates: a world, or a pilot's own features and noise."""

import math
from dataclasses import dataclass, field, replace

from ...analyses.inference.intervals import effective_groups
from ...analyses.policies.views import Views
from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.family import LEAST_GROUPS, LEAST_ROWS
from ...analyses.routing.patterns import PATTERNS
from ...core.cautions import Caution
from ...core.errors import InputError, check_choice
from ...sim.rewards.tuning import tune
from ...sim.rewards.world import RewardWorld
from ..worlds import world_of
from .pilots import PilotNotes, read_reward_pilot
from .routing_trials import SIMULATED_ROWS, PilotSource, Source, WorldSource
from .settings import GROUPS_TAKE_BOTH, RoutingPlanSettings

#: A pilot is small for its features with fewer rows than this for each direction of the signal.
_ROWS_PER_DIRECTION = 5
#: A pilot with more heterogeneity than this would have too little noise left if its signal were taken out.
_MOST_REMOVED = 10
#: Rows enough that a world's groups reach their full size.
_MANY_ROWS = 10**7


@dataclass(frozen=True, kw_only=True)
class RoutingPilot:
    """A pilot's size, and the heterogeneity that it shows with its interval."""

    rows: int
    heterogeneity: float
    ci: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class RoutingSetup:
    """Where a routing plan's studies come from.

    Attributes:
        about: that in words.
        directions: how many directions the signal can take, which sets the floor.
        heterogeneity: the world's own, if it has any.
    """

    source: Source
    about: str
    directions: int
    group_size: float
    heterogeneity: float | None = None
    pilot: RoutingPilot | None = None
    notes: PilotNotes = field(default_factory=PilotNotes)

    @property
    def least_rows(self) -> int:
        """The smallest study that a routing test takes."""
        return max(LEAST_ROWS, math.ceil(LEAST_GROUPS * self.group_size))

    @property
    def most_rows(self) -> int:
        """Enough rows per feature and enough groups that a larger study behaves alike."""
        for_features = 30 * self.directions
        for_groups = min(200 * self.group_size, 50_000)
        return int(max(SIMULATED_ROWS, for_features, for_groups, self.least_rows))


def routing_setup(settings: RoutingPlanSettings) -> RoutingSetup:
    """Return what to simulate: studies like the pilot if there is one, and otherwise the world's."""
    return _from_world(_world(settings)) if settings.pilot is None else _from_pilot(settings)


def _world(settings: RoutingPlanSettings) -> RewardWorld:
    """Return the chosen world, with the options that were given laid over it."""
    if isinstance(settings.features, str | list | tuple):
        raise InputError("Without a --pilot, --features is a count, such as 8.")
    if (settings.group_size is None) != (settings.group_correlation is None):
        raise InputError(GROUPS_TAKE_BOTH)
    names = ("noise", "group_size", "group_correlation", "features", "shape")
    changes = {name: getattr(settings, name) for name in names if getattr(settings, name) is not None}
    if settings.world is None and settings.group_size is not None:
        changes["group_spread"] = 0.0
    world = replace(world_of(RewardWorld, settings.world), **changes)
    if world.shape == "none":
        raise InputError("The shape 'none' has nothing to route on. Choose another, such as 'linear'.")
    return world


def _from_world(world: RewardWorld) -> RoutingSetup:
    group_size = tune(replace(world, n=_MANY_ROWS)).group_size
    about = f"a {world.shape} signal, {world.features + world.useless} features and {world.noise} noise"
    if group_size > 1:
        about += f", in {'unequal' if world.group_spread else 'equal'} groups of {group_size:g} rows"
    return RoutingSetup(
        source=WorldSource(world, grouped=group_size > 1),
        about=about,
        directions=_directions(world),
        group_size=group_size,
        heterogeneity=world.heterogeneity if world.heterogeneity > 0 else None,
    )


def _directions(world: RewardWorld) -> int:
    if world.shape == "clusters":
        return world.cells - 1
    if world.shape == "regimes":
        regimes: int = 2 ** min(world.features, 4)
        return regimes - 1
    return world.features + world.useless


def _from_pilot(settings: RoutingPlanSettings) -> RoutingSetup:
    shape = settings.shape or "linear"
    check_choice("shape for a pilot called", shape, PATTERNS)
    table, notes = read_reward_pilot(settings)
    groups = table.group_codes()
    views = Views.of(table)
    design = PATTERNS[shape](views, settings.seed)
    if design is None:
        raise _nothing_to_lay_over(shape)
    basis = span(design)
    directions = basis.shape[1]
    if directions == 0:
        raise _nothing_to_lay_over(shape)
    sizes = signal_size(basis, table.delta, groups, settings.alpha / 2)
    estimate, high, low = (as_heterogeneity(size, table.delta) for size in sizes)

    enough_rows = _ROWS_PER_DIRECTION * directions
    if len(table) < max(100, enough_rows):
        message = "The pilot has few rows for its features. New rows will vary more, so expect to need more."
        notes = notes.adding(Caution("small_sample", message))

    noise = table.delta - table.delta.mean()
    if len(table) >= enough_rows and estimate < _MOST_REMOVED:  # otherwise too little would be left
        noise = noise - basis @ (basis.T @ noise)
    return RoutingSetup(
        source=PilotSource(views=views, design=design, noise=noise / noise.std(), groups=groups),
        about=f"a {shape} signal over the pilot's own features and noise",
        directions=directions,
        group_size=1.0 if groups is None else len(table) / effective_groups(groups),
        pilot=RoutingPilot(rows=len(table), heterogeneity=estimate, ci=(low, high)),
        notes=notes,
    )


def _nothing_to_lay_over(shape: str) -> InputError:
    needed = "--slices with at least five rows a regime" if shape == "regimes" else "--features or --text that vary"
    return InputError(f"The pilot gives nothing to lay a {shape} signal over. That takes {needed}, and more rows.")
