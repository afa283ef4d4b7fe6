"""`snrfloor simulate rewards`."""

from pathlib import Path
from typing import Any

from ...adapters.rewards.columns import RewardColumns
from ...analyses.routing.summary import BUDGETS
from ...core.errors import InputError
from ...core.rewards import RewardTable
from ...core.table_files import table_file
from ...sim.rewards.world import RewardWorld
from ..audit.settings import DEFAULT_BUDGET
from ..like.entry import make_world_like
from ..like.settings import refuse_columns
from ..worlds import described, real_data, simulate
from .result import Simulation
from .settings import RewardSimulationSettings
from .setup import build_world, like_settings


def run_reward_simulation(settings: RewardSimulationSettings) -> Simulation:
    """Draw a table of rewards, and return it with its truth, ready to be written."""
    world = _world(settings)
    table, truth = simulate(world, settings.seed)
    _, notes = real_data(world)
    best_gains = [{"budget": budget, "gain": truth.best_gain(budget)} for budget in BUDGETS]
    return Simulation(
        seed=settings.seed,
        file=str(settings.out),
        world=described(world),
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        truth=truth.to_dict() | {"best_gain": best_gains, "effect": truth.effect},
        tables={settings.out: table_file(table.to_frame(), settings.out)},
        summary=(
            *notes.warnings,
            f"Wrote {len(table):,} simulated rows to {settings.out}, and their truth to {settings.truth_path}.",
            f"Truth: mean {truth.mean:.3g}, SNR {truth.snr:g}, heterogeneity {truth.heterogeneity:g}, best gain "
            f"over random at a {DEFAULT_BUDGET:.0%} budget {truth.best_gain(DEFAULT_BUDGET):.3g}.",
        ),
        next_command=_audit_command(table, settings.out),
    )


def _world(settings: RewardSimulationSettings) -> Any:
    if settings.like is not None:
        usable = ("n", "snr", "heterogeneity", "shape", "features")
        return make_world_like(settings.like, like_settings(RewardWorld, settings, usable))
    refuse_columns(settings, RewardColumns, but=("features", "slices"))
    typed = ",".join(settings.features or [])
    if typed and not typed.removeprefix("-").isdecimal():
        raise InputError("Without --like, --features is a count, such as 8.")
    return build_world(RewardWorld, settings, features=int(typed) if typed else None)


def _audit_command(table: RewardTable, path: Path) -> tuple[str, ...]:
    words = ["snrfloor", "audit", str(path)]
    words += ["--delta", "delta"] if table.base is None else ["--base", "base", "--costly", "costly"]
    if table.ids is not None:
        words += ["--id", "id"]
    others = table.features.drop(columns=list(table.text))
    columns: dict[str, list[Any]] = {
        "--features": list(others),
        "--categorical": list(others.select_dtypes(exclude="float")),
        "--text": list(table.text),
    }
    for option, names in columns.items():
        if names:
            words += [option, ",".join(map(str, names))]
    if not table.slices.columns.empty:
        words += ["--slices", ",".join(table.slices.columns)]
    if table.groups is not None:
        words += ["--group", "group"]
    return tuple(words)
