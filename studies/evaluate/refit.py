"""The command that fitted a saved router, to be run again on new rows."""

import os
from collections.abc import Sequence
from fnmatch import filter as fitting

from ...core.errors import InputError
from ...core.settings import Settings, declared
from ...core.storage import PathLike
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ..audit.settings import AuditSettings
from ..choose.limits import latency_unit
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


def refitting_on_log(
    path: PathLike, asked: EvaluateSettings, columns: Sequence[str], since: str | None
) -> Settings | None:
    """Return the settings with which `choose` fits the same goal on the plan's log, with its feature `columns`."""
    router, found = load_router(path), fitting_command(path, EvaluateSettings())
    if found is None or not isinstance(old := found[1], ChooseSettings) or isinstance(router, Ranker):
        return None
    if asked.scores is None and not old.agree_with:  # agreement would be another goal
        return None
    of_goal = ("keep", "of", "quality", "spend", "worth", "exclude", "volume", "lower_is_better", "signals", "price")
    options = {name: getattr(old, name) for name in of_goal}
    options |= {"list_prices": old.list_prices, "prices": old.prices if os.path.isfile(str(old.prices)) else None}
    for name in ("features", "categorical", "text"):
        options[name] = [pattern for pattern in getattr(old, name) if fitting(columns, pattern)]
    if old.segments in columns:
        options |= {"segments": old.segments, "segment_keep": old.segment_keep}
    if old.p95 is not None and (unit := latency_unit(router)):
        options["p95"] = old.p95 / 1000 if unit == "ms" else old.p95
    options |= {"answer": old.answer and "answer", "signal_cost": old.signal_cost and "signal_cost"}
    options |= {"group": old.group if old.group in columns else None, "also": old.also if asked.scores else None}
    try:
        return ChooseSettings(**asked.over(options | {"agree_with": old.agree_with}), scores=asked.scores, since=since)
    except InputError:
        return None
