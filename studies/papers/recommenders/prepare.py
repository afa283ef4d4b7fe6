"""From files to windows and hypotheses in one space. Every model call of a study is made here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ....adapters.datasets.reading import Reading
from ....adapters.datasets.register import WINDOW_READERS, locate
from ....adapters.models.caller import PLAIN, Caller, embedding_backend, layout_to_use, reader_backend
from ....adapters.models.model import Backend, Request
from ....adapters.own.encoders import OwnEncoder
from ....adapters.own.parts import only
from ....adapters.recsys.clustered import cluster_hypotheses
from ....adapters.recsys.encoders import Encoder, from_model, lsa
from ....adapters.recsys.language import Generation, ask_hypotheses
from ....adapters.recsys.prompts import HYPOTHESES_SCHEME, SUMMARY_SCHEME, HypothesisPrompting
from ....analyses.she.blocks import Embedded, EmbeddedWindows
from ....analyses.she.heads import window_folds
from ....core.arrays import Floats, Ints
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.seeds import stream
from ....core.windows import FACETS, PADDING, Hypotheses, Windows
from .config import Recommend

_CATALOGUE_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class ExperimentInputs:
    """What the experiments work on.

    Attributes:
        catalogue: (items, d) a sample of all items.
        embedded: the hypotheses under study.
        control: those made with no model, where the ones under study are a model's.
        categories: the items as the embeddings of their categories' names, if those were made.
        for_backbones: the same windows and hypotheses in another space, if the backbones have their own.
    """

    space: EmbeddedWindows
    catalogue: Floats
    embedded: Embedded
    control: Embedded | None
    categories: EmbeddedWindows | None = None
    for_backbones: "ExperimentInputs | None" = None


def read_windows(config: Recommend, data: Path) -> Reading[Windows]:
    """Read the config's cohort. One that is too small to analyse is refused here, before it is paid for."""
    path = locate(config.dataset, data, config.path)
    reading = WINDOW_READERS[config.dataset](path, config.cohort, config.seed)
    if not reading.items:
        why = list(reading.notes.warnings)
        if reading.eligible == 0:
            why.insert(0, f"Dropped: {reading.reasons}.")
        raise InputError(f"No window of {config.dataset} can be used. {' '.join(why)}")
    window_folds(reading.items[0], config.seed)
    return reading


def _backends(config: Recommend) -> dict[str, Backend]:
    """Return the generator of each scheme, or nothing if the study has no language model."""
    if config.generator is None:
        return {}
    for_summaries = config.summary_generator or config.generator
    return {HYPOTHESES_SCHEME: reader_backend(config.generator), SUMMARY_SCHEME: reader_backend(for_summaries)}


def with_layout(config: Recommend, windows: Windows, caller: Caller, notes: Notes) -> Recommend:
    """Return the config with the layout of its prompts settled."""

    def calls(layout: str) -> Iterator[tuple[Backend, Request]]:
        asking = HypothesisPrompting(windows=windows, shown=config.shown, words=config.words, layout=layout)
        for scheme, backend in _backends(config).items():
            yield from ((backend, request) for request in asking.requests(scheme, backend.model))

    return replace(config, prompts=layout_to_use(config.prompts, calls, caller, notes))


def ask(
    config: Recommend, windows: Windows, caller: Caller, notes: Notes
) -> tuple[Hypotheses | None, tuple[Generation, ...]]:
    """Return the generator's hypotheses and its calls, or None and no calls if the study has no language model."""
    backends = _backends(config)
    if not backends:
        return None, ()
    asking = HypothesisPrompting(windows=windows, shown=config.shown, words=config.words, layout=str(config.prompts))
    for scheme, backend in backends.items():
        caller.check_ready(backend, asking.requests(scheme, backend.model), notes)
    if config.encoder is not None and not caller.dry_run:  # so that a fault in it shows before the generator is paid
        encoder = embedding_backend(config.encoder)
        first_title = [Request(str(windows.items["text"].iloc[windows.history[0, 0]]))]
        caller.check_ready(encoder, first_title, notes)
        caller.ask(encoder, first_title)
    return ask_hypotheses(asking, caller, backends, retries=config.retries)


def encoder_for(config: Recommend, windows: Windows, caller: Caller, notes: Notes) -> Encoder:
    """Return the config's encoder, or LSA fitted on the catalogue if it names none."""
    if own := only(config.own, "encoder"):
        return OwnEncoder(own, notes)
    if config.encoder is None:
        return lsa(windows.items["text"].tolist())
    return from_model(config.encoder, caller)


def embedded_hypotheses(hypotheses: Hypotheses, encode: Encoder) -> Embedded:
    """Return the hypotheses with their vectors."""
    texts = np.column_stack([hypotheses.texts, hypotheses.summary])
    vectors = encode(texts.ravel().tolist()).reshape(*texts.shape, -1)
    return Embedded(hypotheses, facets=vectors[:, :FACETS], summary=vectors[:, FACETS])


def _renumbered(items: Ints, kept: Ints) -> Ints:
    """Return `items` (any shape) as places in the sorted `kept`, with the padding left as it is."""
    return np.where(items == PADDING, PADDING, np.searchsorted(kept, items))


def embed(windows: Windows, written: Hypotheses | None, encode: Encoder, shown: int) -> ExperimentInputs:
    """Embed the items, a model's `written` hypotheses if there are any, and those made from the last `shown` events.

    Items that are in no window and not in the catalogue's sample are dropped, so that none is paid for.
    """
    sample = stream(0, "catalogue").permutation(len(windows.items))[:_CATALOGUE_SAMPLE]
    kept = np.setdiff1d(np.concatenate([windows.history.ravel(), windows.slate.ravel(), sample]), [PADDING])
    windows = replace(
        windows,
        items=windows.items.iloc[kept].reset_index(drop=True),
        history=_renumbered(windows.history, kept),
        slate=_renumbered(windows.slate, kept),
    )
    vectors = encode(windows.items["text"].tolist())
    space = EmbeddedWindows(windows, vectors)
    catalogue = vectors[_renumbered(sample, kept)]
    clustered = embedded_hypotheses(cluster_hypotheses(windows, vectors, shown), encode)
    if written is None:
        return ExperimentInputs(space, catalogue, embedded=clustered, control=None)
    return ExperimentInputs(space, catalogue, embedded=embedded_hypotheses(written, encode), control=clustered)


def material_for(config: Recommend, windows: Windows, written: Hypotheses | None, encode: Encoder) -> ExperimentInputs:
    """Return all that the config's experiments need. A run with the plain prompts embeds no categories."""
    material = embed(windows, written, encode, config.shown)
    if config.prompts != PLAIN:
        kept = material.space.windows
        names, name_of_item = np.unique(kept.items["category"].to_numpy(str), return_inverse=True)
        material = replace(material, categories=EmbeddedWindows(kept, encode(names.tolist())[name_of_item]))
    if config.lsa_backbones and config.encoder_name is not None:
        in_lsa = embed(windows, written, lsa(windows.items["text"].tolist()), config.shown)
        material = replace(material, for_backbones=in_lsa)
    return material
