"""`snrfloor.list_stability`: the stability of readers' preference lists."""

from typing import Any

from ...adapters.readers.extras import read_lists
from ...adapters.readers.load import array_source
from ...analyses.readers.lists import MEASURES, ListGeometry, list_geometry
from ...core.cautions import Caution, messages
from ...core.progress import showing
from ...core.readers import PreferenceLists
from ...core.records import Provenance, Source, version
from ...core.settings import takes_settings
from .result import ListStabilityResult
from .settings import ListStabilitySettings
from .splitting import Splitting


@takes_settings(ListStabilitySettings)
def list_stability(data: Any, settings: ListStabilitySettings) -> ListStabilityResult:
    """Say whether differences between readers' chosen lists of documents carry over to new queries.

    It gives the split-half reliability of the distances between lists, with controls for list-making habits. Lists
    carry no scores, so this says nothing about help or harm.

    Args:
        data: simulated lists, or a long table (a DataFrame or paths) with the columns reader, query, document and
            rank. A row with no rank is a document that was offered and not chosen.

    Two readers always choose documents a and b, and two always choose c and d:

    >>> import pandas as pd
    >>> choices = {"r1": "ab", "r2": "ab", "r3": "cd", "r4": "cd"}
    >>> rows = [
    ...     {"reader": reader, "query": query, "document": document, "rank": rank}
    ...     for query in range(20)
    ...     for reader, chosen in choices.items()
    ...     for rank, document in enumerate(chosen, start=1)
    ... ]
    >>> result = list_stability(pd.DataFrame(rows), n_splits=50, n_resamples=19)
    >>> round(result.geometries["rbo"].reliability, 2)
    1.0
    """
    return run_list_stability(data, settings)


def run_list_stability(data: Any, settings: ListStabilitySettings) -> ListStabilityResult:
    """Read the lists in `data` and study them."""
    splitting = Splitting.of(settings, settings.aggregate)
    with showing(settings.progress):
        lists, sources = _load_lists(data, settings)
        halves = splitting.halves(len(lists.readers), len(lists.queries), lists.strata)
        geometries = {
            measure: list_geometry(lists, measure, halves, settings.aggregate, settings.n_resamples, settings.seed)
            for measure in MEASURES
        }
    cautions = tuple(Caution("undefined", f"{name}: {each.note}") for name, each in geometries.items() if each.note)
    return ListStabilityResult(
        readers=len(lists.readers),
        queries=len(lists.queries),
        reader_names=lists.readers,
        aggregate=settings.aggregate,
        summary=_summary(geometries["rbo"], settings.alpha),
        warnings=messages(cautions),
        cautions=cautions,
        geometries=geometries,
        provenance=Provenance(version(), settings.seed, settings.recorded(), sources),
    )


def _load_lists(data: Any, settings: ListStabilitySettings) -> tuple[PreferenceLists, tuple[Source, ...]]:
    if isinstance(data, PreferenceLists):
        return data, (array_source("PreferenceLists", data.lists),)
    return read_lists(data, settings.renamed, by_text=settings.text is not None, encoding=settings.encoding)


def _summary(rbo: ListGeometry, alpha: float) -> str:
    if rbo.p_value is None:
        return "These lists give no defined reliability."
    if rbo.p_value > alpha:
        return "No lasting difference between the readers' lists was detected."
    beyond_lengths = rbo.identity_shuffle.p_value
    if beyond_lengths is not None and beyond_lengths > alpha:
        return "The readers' lists differ in lasting ways, but no more than their lengths alone would produce."
    return "The readers' lists differ in lasting ways, and by more than their lengths alone would produce."
