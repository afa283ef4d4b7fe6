"""snrfloor simulate, with a subcommand for each registered world"""

import shlex
from collections.abc import Callable

import typer

from ..core.storage import to_json
from ..studies.simulate.settings import SimulationSettings
from ..studies.worlds import KINDS
from .options import Force, Json, print_json, with_options
from .outputs import save


def command_group() -> typer.Typer:
    """Return the group, with the worlds that are in the register now."""
    group = typer.Typer(no_args_is_help=True, help="Write data from a world with known truth.")
    for name in KINDS:
        group.command()(_command_for(name))
    return group


def _command_for(name: str) -> Callable[..., None]:
    """Return the subcommand that writes a registered world's tables and truth, and prints the truth or a summary."""
    registered = KINDS[name]

    def simulate(settings: SimulationSettings, force: Force = False, json: Json = False) -> None:
        from ..studies.simulate.entry import check_outputs, run_simulation

        check_outputs(settings, force=force)
        simulation = run_simulation(registered, settings)
        record = simulation.to_dict()
        save({**simulation.tables, settings.truth_path: to_json(record, indent=None)}, force=force)
        if json:
            print_json(record)
            return
        print(*simulation.summary, sep="\n")
        if simulation.next_command:
            print(f"Next: {shlex.join(simulation.next_command)}")

    simulate.__name__ = name
    simulate.__doc__ = registered.about
    return with_options(registered.options, inherited_last=True)(simulate)


app = command_group()
