"""snrfloor simulate readers"""

from ..studies.simulate.settings import ReaderSimulationSettings
from .options import Force, Json, with_options
from .simulate import write_and_show


@with_options(ReaderSimulationSettings, inherited_last=True)
def readers(settings: ReaderSimulationSettings, force: Force = False, json: Json = False) -> None:
    """Write readers' scores under evidence conditions, from a world with known truth."""
    from ..studies.simulate.readers import run_reader_simulation
    from ..studies.simulate.setup import check_outputs

    check_outputs(settings, force=force)
    write_and_show(run_reader_simulation(settings), settings.truth_path, force=force, json=json)
