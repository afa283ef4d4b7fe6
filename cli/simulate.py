"""What the simulate commands share."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.storage import to_json
from .options import print_json
from .outputs import save

if TYPE_CHECKING:
    from ..studies.simulate.result import Simulation


def write_and_show(simulation: "Simulation", truth_path: Path, *, force: bool, json: bool) -> None:
    """Write the tables and their truth together, and print the truth or a summary of it."""
    record = simulation.to_dict()
    save({**simulation.tables, truth_path: to_json(record, indent=None)}, force=force)
    if json:
        print_json(record)
    else:
        print(*simulation.summary, f"Next: {shlex.join(simulation.next_command)}", sep="\n")
