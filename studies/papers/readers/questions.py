"""The questions of a run: read, cut to the wanted number, ranked and trimmed, the same for every reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from ....adapters.answers.published import contains
from ....adapters.datasets.reading import Reading
from ....adapters.datasets.register import locate
from ....adapters.models.caller import Caller, embedding_backend
from ....adapters.own.encoders import OwnEncoder
from ....adapters.own.parts import only
from ....adapters.rag.open_qa import read_ctxs, read_hotpotqa
from ....adapters.rag.own import read_own_questions
from ....adapters.rag.questions import RagQuestion, bm25, top_passages
from ....adapters.rag.raguard import read_raguard
from ....adapters.rag.ramdocs import read_ramdocs
from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.notes import Notes
from .config import OWN, Collect, DatasetChoice


@dataclass(frozen=True)
class Questions:
    """All the questions of a run, and those of them that are `for_transfer` too.

    `documents` is the config's, or fewer where a user's own questions have fewer passages.
    """

    items: tuple[RagQuestion, ...]
    for_transfer: tuple[RagQuestion, ...]
    documents: int


_POOL_READERS = {"hotpotqa": read_hotpotqa, "ctxs": read_ctxs}
_TYPED_READERS = {"ramdocs": read_ramdocs, "raguard": read_raguard}


def _read(dataset: DatasetChoice, config: Collect, data: Path) -> Reading[RagQuestion]:
    path = locate(dataset.name, data, dataset.path)
    if config.leave_one_out:
        return _POOL_READERS[dataset.name](path, documents=config.documents)
    return _TYPED_READERS[dataset.name](path, any_four=config.smoke_test)


def _check_usable(dataset: DatasetChoice, reading: Reading[RagQuestion]) -> None:
    if not reading.items:
        reasons = reading.reasons or "none dropped"
        remedy = " ".join(reading.notes.warnings) or f"Get the whole set with: snrfloor data fetch {dataset.name}"
        if dataset.name == OWN:
            raise InputError(f"None of your {reading.rows:,} questions can be run ({reasons}). Correct the dataset.")
        raise InputError(f"None of the {reading.rows:,} {dataset.name} rows can be run ({reasons}). {remedy}")


def _vectors(texts: Sequence[str], config: Collect, caller: Caller, notes: Notes) -> Floats | None:
    """Return (texts, d) unit vectors, or None if a dry run lacks them."""
    if config.encoder is not None:
        return caller.embed(embedding_backend(config.encoder), texts)
    part = only(config.own, "encoder")
    return None if part is None or caller.dry_run else OwnEncoder(part, notes)(texts)


def _relevance(
    questions: list[RagQuestion], ranking: str, config: Collect, caller: Caller, notes: Notes
) -> list[Floats]:
    """Return (passages,) relevance for each question. Equal values leave the passages in file order."""
    if ranking == "bm25":
        return [bm25(question) for question in questions]
    if ranking == "embedding":
        texts = [[question.text, *(passage.whole for passage in question.passages)] for question in questions]
        vectors = _vectors(list(chain.from_iterable(texts)), config, caller, notes)
        if vectors is not None:
            ends = np.cumsum([len(own) for own in texts])
            return [own[1:] @ own[0] for own in np.split(vectors, ends[:-1])]
    return [np.zeros(len(question.passages)) for question in questions]


def _choose(
    dataset: DatasetChoice, reading: Reading[RagQuestion], config: Collect, caller: Caller, notes: Notes
) -> list[RagQuestion]:
    """Return the wanted number of a dataset's questions, each with only the passages that readers will see."""
    notes.extend(reading.notes)
    questions = list(reading.items[: dataset.queries])
    if dataset.queries is not None and len(questions) < dataset.queries:
        notes.remark(f"{dataset.name} has {len(questions):,} questions that can be run, not {dataset.queries:,}.")
    if dataset.name == OWN and len(questions) < len(reading.items):
        notes.remark(f"The config takes the first {len(questions):,} of your {len(reading.items):,} questions.")
    if not config.is_typed:
        relevance = _relevance(questions, dataset.ranking, config, caller, notes)
        # A multi-hop question needs all its supporting passages. A user's retrieval is studied as it is.
        supports = {"hotpotqa": config.documents, OWN: 0}.get(dataset.name, 1)
        questions = [
            top_passages(question, scores, config.documents, supports=supports)
            for question, scores in zip(questions, relevance, strict=True)
        ]
    if len(config.datasets) > 1:
        questions = [replace(each, id=f"{dataset.name}-{each.id}", stratum=dataset.name) for each in questions]
    return questions


def _answerable(question: RagQuestion) -> bool:
    return any(contains(passage.whole, gold) for passage in question.passages for gold in question.gold)


def _trim(questions: list[RagQuestion], words: int, notes: Notes) -> list[RagQuestion]:
    """Return the questions with their passages cut to `words`, and note how many lose their answer by it."""
    trimmed = [question.trimmed(words) for question in questions]
    lost = sum(
        not whole.claim and _answerable(whole) and not _answerable(cut)
        for whole, cut in zip(questions, trimmed, strict=True)
    )
    done = f"Passages are cut to {words:,} words."
    if lost:
        harm = f"That takes the answer out of {lost:,} of the {len(questions):,} questions' passages."
        notes.caution("truncated", f"{done} {harm}")
    else:
        notes.remark(done)
    return trimmed


def prepare_questions(config: Collect, data: Path, caller: Caller, notes: Notes) -> Questions:
    """Return the questions of all the config's datasets. Each is read and checked before an encoder is paid."""
    if own := only(config.own, "dataset"):
        reading, documents = read_own_questions(own, config.documents)
        config = replace(config, documents=documents)
        readings = [(config.datasets[0], reading)]
    else:
        readings = [(dataset, _read(dataset, config, data)) for dataset in config.datasets]
    for dataset, reading in readings:
        _check_usable(dataset, reading)
    questions: list[RagQuestion] = []
    transfer_places: list[int] = []
    for dataset, reading in readings:
        chosen = _choose(dataset, reading, config, caller, notes)
        places = range(len(questions), len(questions) + len(chosen))
        transfer_places += places[: dataset.transfer]
        questions += chosen
    if config.passage_words is not None:
        questions = _trim(questions, config.passage_words, notes)
    return Questions(tuple(questions), tuple(questions[at] for at in transfer_places), config.documents)
