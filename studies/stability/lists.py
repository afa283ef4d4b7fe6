"""`snrfloor.list_stability`: the stability of readers' preference lists."""

from typing import Any

from ...adapters.readers.extras import read_lists
from ...adapters.readers.load import array_source
from ...analyses.readers.lists import MEASURES, ListGeometry, list_geometry
from ...core.errors import InputError
from ...core.progress import showing
from ...core.readers import PreferenceLists
from ...core.records import Provenance, version
from .result import ListStabilityResult
from .splitting import Splitting


def _summary(rbo: ListGeometry, alpha: float) -> str:
    habits = rbo.identity_shuffle.p_value
    if rbo.p_value is None:
        return "These lists give no defined reliability."
    if rbo.p_value > alpha:
        return "No lasting difference between the readers' lists was detected."
    if habits is not None and habits > alpha:
        return "The readers' lists differ in lasting ways, but no more than their lengths alone would produce."
    return "The readers' lists differ in lasting ways, and by more than their lengths alone would produce."


def list_stability(
    data: Any,
    *,
    reader: str | None = None,
    query: str | None = None,
    document: str | None = None,
    text: str | None = None,
    rank: str | None = None,
    stratum: str | None = None,
    aggregate: str = "pooled",
    n_splits: int = 1000,
    n_resamples: int = 199,
    alpha: float = 0.05,
    seed: int = 0,
    progress: bool = False,
) -> ListStabilityResult:
    """Split-half reliability of the distances between readers' chosen lists, with controls for their habits.

    Lists carry no scores, so this says nothing about help or harm.

    Args:
        data: simulated lists, or a long table (a DataFrame or paths) with the columns reader, query, document and
            rank. A row with no rank is a document that was offered and not chosen.
        reader, query, document, rank, stratum: columns that are called otherwise.
        text: in place of `document`, a column of the documents' text, matched whatever its case and spacing.
    """
    if text is not None and document is not None:
        raise InputError("Name the documents either by --document or by --text, not both.")
    settings = Splitting(aggregate=aggregate, n_splits=n_splits, n_resamples=n_resamples, alpha=alpha, seed=seed)
    options = {"reader": reader, "query": query, "document": text or document, "rank": rank, "stratum": stratum}
    names = {part: name for part, name in options.items() if name is not None}
    with showing(progress):
        if isinstance(data, PreferenceLists):
            lists, sources = data, (array_source("PreferenceLists", data.lists),)
        else:
            lists, sources = read_lists(data, names, by_text=text is not None)  # type: ignore[assignment]
        halves, few = settings.halves(len(lists.readers), len(lists.queries), lists.strata)
        geometries = {name: list_geometry(lists, name, halves, few, aggregate, n_resamples, seed) for name in MEASURES}
    recorded: dict[str, Any] = names | {"text": text} | vars(settings)
    return ListStabilityResult(
        readers=len(lists.readers),
        queries=len(lists.queries),
        reader_names=lists.readers,
        aggregate=aggregate,
        summary=_summary(geometries["rbo"], alpha),
        warnings=tuple(f"{name}: {each.note}" for name, each in geometries.items() if each.note),
        geometries=geometries,
        provenance=Provenance(version(), recorded.pop("seed"), recorded, sources),
    )
