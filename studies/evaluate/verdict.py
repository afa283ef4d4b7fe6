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
        return [check.promise for check in checks if check.status == status]

    details = [f"Its promise to {check.promise} is {check.status} (found: {check.found})." for check in checks]
    if broken := those("broken"):
        return "broken", f"Fit the router again: on these {sample} it fails to {joined(broken, 'or')}.", details
    if unsettled := those("open"):
        summary = (
            f"Score more rows before you rely on the router: these {sample} show no broken promise, but leave open "
            f"whether it can {joined(unsettled)}."
        )
        return "open", summary, details
    if not checks:
        return "kept", f"Compare these {sample} with what you expected: this plan made no promise to check.", details
    return "kept", f"Keep using the router: on these {sample} it is shown to {joined(those('kept'))}.", details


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
