"""What a routing plan simulates: a world, or a pilot's own features and noise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...analyses.inference.intervals import effective_groups
from ...analyses.policies.candidates import Views
from ...analyses.routing.allowance import as_heterogeneity, signal_size, span
from ...analyses.routing.family import LEAST_GROUPS, LEAST_ROWS
from ...analyses.routing.patterns import PATTERNS
from ...core.errors import InputError, check_choice
from ...core.records import Source as Input
from ...sim.rewards.tuning import tune
from ...sim.rewards.world import RewardWorld
from ..audit.cautions import cautions
from ..worlds import world_of
from .pilots import reward_pilot
from .routing_trials import SIMULATED_ROWS, PilotSource, Source, WorldSource


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`contrasts` sets the floor. `seen` is a pilot's heterogeneity with its interval, and `rows` its size."""

    source: Source
    about: str
    contrasts: int
    group_size: float
    heterogeneity: float | None = None
    seen: tuple[float, float, float] | None = None
    rows: int = 0
    inputs: tuple[Input, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def least_rows(self) -> int:
        return max(LEAST_ROWS, int(np.ceil(LEAST_GROUPS * self.group_size)))

    @property
    def most_rows(self) -> int:
        """Enough rows per feature and enough groups that a larger study behaves alike."""
        return int(max(SIMULATED_ROWS, 30 * self.contrasts, min(200 * self.group_size, 50_000), self.least_rows))


def from_world(world: Any, settings: dict[str, Any]) -> Setup:
    """`settings` override the world's where they are not None."""
    if isinstance(settings["features"], str | list | tuple):
        raise InputError("Without a --pilot, --features is a count, such as 8.")
    if (settings["group_size"] is None) != (settings["group_correlation"] is None):
        raise InputError("Groups take both --group-size and --group-correlation. A --pilot with --group measures them.")
    if world is None and settings["group_size"] is not None:
        settings = settings | {"group_spread": 0.0}
    chosen = replace(world_of(RewardWorld, world), **{k: v for k, v in settings.items() if v is not None})
    if chosen.shape == "none":
        raise InputError("The shape 'none' has nothing to route on. Choose another, such as 'linear'.")
    size, count = tune(replace(chosen, n=10**7)).group_size, chosen.features + chosen.useless
    contrasts = {"clusters": chosen.cells - 1, "regimes": 2 ** min(chosen.features, 4) - 1}.get(chosen.shape, count)
    groups = f", in {'un' * bool(chosen.group_spread)}equal groups of {size:g} rows" * (size > 1)
    return Setup(
        source=WorldSource(chosen, size > 1),
        about=f"a {chosen.shape} signal, {count} features and {chosen.noise} noise{groups}",
        contrasts=contrasts,
        group_size=size,
        heterogeneity=chosen.heterogeneity or None,
    )


def from_pilot(pilot: Any, roles: dict[str, Any], shape: str, alpha: float, seed: int) -> Setup:
    check_choice("shape for a pilot called", shape, PATTERNS)
    loaded = reward_pilot(pilot, roles)
    table, groups, views = loaded.table, loaded.table.group_codes(), Views.of(loaded.table)
    design = PATTERNS[shape](views, seed)
    if design is None or not (basis := span(design)).shape[1]:
        needed = "--slices with at least five rows a regime" if shape == "regimes" else "--features or --text that vary"
        raise InputError(f"The pilot gives nothing to lay a {shape} signal over. That takes {needed}, and more rows.")
    estimate, upper, lower = (
        as_heterogeneity(x, table.delta) for x in signal_size(basis, table.delta, groups, alpha / 2)
    )
    warnings = [*loaded.warnings, *cautions(table)]
    if len(table) < max(100, 5 * basis.shape[1]):
        warnings.append("The pilot has few rows for its features. New rows will vary more, so expect to need more.")
    noise = table.delta - table.delta.mean()
    if len(table) >= 5 * basis.shape[1] and estimate < 10:  # otherwise too little would be left
        noise = noise - basis @ (basis.T @ noise)
    return Setup(
        source=PilotSource(views, design, noise / noise.std(), groups),
        about=f"a {shape} signal over the pilot's own features and noise",
        contrasts=basis.shape[1],
        group_size=1.0 if groups is None else len(table) / effective_groups(groups),
        seen=(estimate, lower, upper),
        rows=len(table),
        inputs=loaded.sources,
        warnings=tuple(warnings),
    )
