"""From files to windows and hypotheses in one space. Every model call of a study is made here."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...adapters.datasets.reading import Reading
from ...adapters.datasets.register import WINDOW_READERS, locate
from ...adapters.models.caller import Caller, embedding_backend, reader_backend
from ...adapters.models.model import Request
from ...adapters.recsys.clustered import cluster_hypotheses
from ...adapters.recsys.encoders import Encoder, from_model, lsa
from ...adapters.recsys.language import Generation, ask_hypotheses
from ...analyses.she.blocks import Embedded, Space
from ...analyses.she.heads import window_folds
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.seeds import stream
from ...core.windows import FACETS, Hypotheses, Windows
from .config import Recommend

_CATALOGUE_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Material:
    """`catalogue` (items, d) is a sample of all items. `control` is the no-model generator's, beside a model's."""

    space: Space
    catalogue: Floats
    embedded: Embedded
    control: Embedded | None


def read_windows(config: Recommend, data: Path) -> Reading[Windows]:
    reading = WINDOW_READERS[config.dataset](locate(config.dataset, data, config.path), config.cohort, config.seed)
    if not reading.items:
        why = " ".join([f"Dropped: {reading.reasons}."] * (not reading.eligible) + list(reading.notes))
        raise InputError(f"No window of {config.dataset} can be used. {why}")
    window_folds(reading.items[0], config.seed)  # a cohort too small to analyse is refused before it is paid for
    return reading


def ask(config: Recommend, windows: Windows, caller: Caller) -> tuple[Hypotheses | None, tuple[Generation, ...]]:
    """None if the study has no language model."""
    if config.generator is None:
        return None, ()
    if config.encoder is not None and not caller.dry_run:  # so that a fault in it shows before the generator is paid
        caller.ask(embedding_backend(config.encoder), [Request(str(windows.items["text"].iloc[windows.history[0, 0]]))])
    backend = reader_backend(config.generator)
    return ask_hypotheses(windows, caller, backend, shown=config.shown, words=config.words, retries=config.retries)


def encoder_for(config: Recommend, windows: Windows, caller: Caller) -> Encoder:
    return lsa(windows.items["text"].tolist()) if config.encoder is None else from_model(config.encoder, caller)


def _embedded(found: Hypotheses, encode: Encoder) -> Embedded:
    vectors = encode(np.column_stack([found.texts, found.summary]).ravel().tolist())
    vectors = vectors.reshape(len(found.summary), FACETS + 1, -1)
    return Embedded(found, vectors[:, :FACETS], vectors[:, FACETS])


def embed(windows: Windows, written: Hypotheses | None, encode: Encoder, shown: int) -> Material:
    """Items that no window holds are dropped, so that none is paid for."""
    sample = stream(0, "catalogue").permutation(len(windows.items))[:_CATALOGUE_SAMPLE]
    used = np.setdiff1d(np.concatenate([windows.history.ravel(), windows.slate.ravel(), sample]), [-1])
    history, slate = (np.where(part >= 0, np.searchsorted(used, part), -1) for part in (windows.history, windows.slate))
    windows = replace(windows, items=windows.items.iloc[used].reset_index(drop=True), history=history, slate=slate)
    vectors = encode(windows.items["text"].tolist())
    clustered = _embedded(cluster_hypotheses(windows, vectors, shown), encode)
    main, control = (clustered, None) if written is None else (_embedded(written, encode), clustered)
    return Material(Space(windows, vectors), vectors[np.searchsorted(used, sample)], main, control)
