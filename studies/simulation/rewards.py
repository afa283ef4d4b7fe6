"""`snrfloor simulate rewards`."""

from dataclasses import asdict
from pathlib import Path

from ...analyses.routing.summary import BUDGETS
from ...core.rewards import RewardTable
from ...core.table_files import table_file
from ...sim.rewards.draw import simulate_rewards
from ...sim.rewards.world import RewardWorld
from ..audit.settings import DEFAULT_BUDGET
from .result import Simulation
from .settings import RewardSimulationSettings
from .setup import build_world


def run_reward_simulation(settings: RewardSimulationSettings) -> Simulation:
    """Draw a table of rewards, and return it with its truth, ready to be written."""
    world = build_world(RewardWorld, settings)
    table, truth = simulate_rewards(world, settings.seed)
    best_gains = [{"budget": budget, "gain": truth.best_gain(budget)} for budget in BUDGETS]
    return Simulation(
        seed=settings.seed,
        file=str(settings.out),
        world=asdict(world),
        truth=truth.to_dict() | {"best_gain": best_gains, "effect": truth.effect},
        tables={settings.out: table_file(table.to_frame(), settings.out)},
        summary=(
            f"Wrote {len(table):,} simulated rows to {settings.out}, and their truth to {settings.truth_path}.",
            f"Truth: mean {truth.mean:.3g}, SNR {truth.snr:g}, heterogeneity {truth.heterogeneity:g}, best gain "
            f"over random at a {DEFAULT_BUDGET:.0%} budget {truth.best_gain(DEFAULT_BUDGET):.3g}.",
        ),
        next_command=_audit_command(table, settings.out),
    )


def _audit_command(table: RewardTable, path: Path) -> tuple[str, ...]:
    words = ["snrfloor", "audit", str(path), "--base", "base", "--costly", "costly", "--id", "id"]
    words += ["--features", ",".join(table.features.columns)]
    if not table.slices.columns.empty:
        words += ["--slices", ",".join(table.slices.columns)]
    if table.groups is not None:
        words += ["--group", "group"]
    return tuple(words)
