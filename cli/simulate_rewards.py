"""snrfloor simulate rewards"""

from ..studies.simulate.settings import RewardSimulationSettings
from .options import Force, Json, with_options
from .simulate import write_and_show


@with_options(RewardSimulationSettings, inherited_last=True)
def rewards(settings: RewardSimulationSettings, force: Force = False, json: Json = False) -> None:
    """Write a table of rewards with and without a costly call, from a world with known truth."""
    from ..studies.simulate.rewards import run_reward_simulation
    from ..studies.simulate.setup import check_outputs

    check_outputs(settings, force=force)
    write_and_show(run_reward_simulation(settings), settings.truth_path, force=force, json=json)
