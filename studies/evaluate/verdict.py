"""What every kind of router's evaluation says of its promise."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.cautions import Caution
from ...core.records import Source
from ...core.wording import joined
from .result import Check


def promise_verdict(checks: Sequence[Check], sample: str) -> tuple[str, str, list[str]]:
    """Return the action, the summary and the details. `sample` says what was judged, such as "500 examples"."""

    def those(status: str) -> list[str]:
        return [f"{check.promise} (found: {check.found})" for check in checks if check.status == status]

    shown = [f"It is shown to {joined(those('kept'))}."] if those("kept") else []
    if those("broken"):
        summary = f"The promise is broken: the router fails to {joined(those('broken'))}."
        return "broken", summary, [*shown, "Fit it again, on rows like these."]
    if those("open"):
        summary = f"The promise is not shown to be broken, but these {sample} do not confirm it either."
        return "open", summary, [f"They leave open whether it can {joined(those('open'))}.", *shown]
    return "kept", f"The promise holds on these {sample}.", shown


def on_fitted_rows(about: Mapping[str, Any], sources: Sequence[Source]) -> list[Caution]:
    """Return a caution if these are the files that the router was fitted on, as far as its `about` still says."""
    try:
        fitted_on = {source["sha256"] for source in about["provenance"]["inputs"]}
    except (KeyError, TypeError):
        return []
    if not {source.sha256 for source in sources} <= fitted_on:
        return []
    return [
        Caution("leak", "These are the rows that the router was fitted on, so they flatter it. Judge it on new ones.")
    ]
