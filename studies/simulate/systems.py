"""`snrfloor simulate systems`."""

from dataclasses import asdict

from ...core.table_files import table_file
from ...sim.systems.world import SystemWorld
from ..choose.settings import DEFAULT_KEEP
from ..system_truth import simulate_systems
from .result import Simulation
from .settings import SystemSimulationSettings
from .setup import build_world

_SHARES_KEPT = (0.9, 0.95, 0.98, 0.99)


def run_system_simulation(settings: SystemSimulationSettings) -> Simulation:
    """Draw a table of many systems, and return it with its truth, ready to be written."""
    world = build_world(SystemWorld, settings)
    table, truth = simulate_systems(world, settings.seed)
    frontier = [{"cost": cost, "score": score} for cost, score in truth.frontier()]
    savings = [{"keep": keep, "saving": truth.best_saving(keep)} for keep in _SHARES_KEPT]
    command = ["snrfloor", "choose", str(settings.out), "--features", "x*"]
    if world.logging is not None:
        command += ["--logged", "--propensity", "propensity"]
    elif world.confidence is not None:
        command += ["--confidence", "confidence"]
    if world.labelled is not None:
        command += ["--label", "label"]
    if world.group_size > 1:
        command += ["--group", "group"]
    return Simulation(
        seed=settings.seed,
        file=str(settings.out),
        world=asdict(world),
        truth=truth.to_dict() | {"frontier": frontier, "best_saving": savings},
        tables={settings.out: table_file(table.to_frame(), settings.out)},
        summary=(
            f"Wrote {world.n:,} simulated examples of {world.systems} systems to {settings.out}, and their truth to "
            f"{settings.truth_path}.",
            f"Truth: the best plan that keeps {DEFAULT_KEEP:.0%} of the best score saves "
            f"{truth.best_saving(DEFAULT_KEEP):.0%} of its cost.",
        ),
        next_command=tuple(command),
    )
