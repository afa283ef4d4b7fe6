"""The command that fitted a saved router, to be run again on new rows."""

from ...core.errors import InputError
from ...core.settings import Settings, declared
from ...core.storage import PathLike
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ..audit.settings import AuditSettings
from ..choose.settings import ChooseSettings
from ..stability.settings import StabilitySettings
from .settings import EvaluateSettings


def fitting_command(path: PathLike, asked: EvaluateSettings) -> tuple[str, Settings] | None:
    """Return the command's name, and its settings for rows that are read as `asked`, if the file still has them."""
    router = load_router(path)
    name = "audit"
    record: type[Settings] = AuditSettings
    if isinstance(router, Ranker):
        name = "stability"
        record = StabilitySettings
    elif router.promise is not None:
        name = "choose"
        record = ChooseSettings
    names = {each.name for each in declared(record) if not each.option.python_only}
    try:
        options = asked.over({**router.about["provenance"]["settings"], "drop": False, "encoding": None, "up_to": None})
        return name, record(**{option: value for option, value in options.items() if option in names})
    except (KeyError, TypeError, InputError):
        return None
