"""snrfloor simulate systems"""

from ..studies.simulate.settings import SystemSimulationSettings
from .options import Force, Json, with_options
from .simulate import write_and_show


@with_options(SystemSimulationSettings)
def systems(settings: SystemSimulationSettings, force: Force = False, json: Json = False) -> None:
    """Write the scores and costs of many priced systems, from a world with a known frontier."""
    from ..studies.simulate.setup import check_outputs
    from ..studies.simulate.systems import run_system_simulation

    check_outputs(settings, force=force)
    write_and_show(run_system_simulation(settings), settings.truth_path, force=force, json=json)
