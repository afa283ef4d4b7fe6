"""The questions of a run: read, cut to the wanted number, ranked and trimmed, the same for every reader."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...adapters.datasets.reading import Reading
from ...adapters.datasets.register import locate
from ...adapters.models.caller import Caller, embedding_backend
from ...adapters.rag.open_qa import read_ctxs, read_hotpotqa
from ...adapters.rag.questions import Question
from ...adapters.rag.raguard import read_raguard
from ...adapters.rag.ramdocs import read_ramdocs
from ...adapters.rag.ranking import bm25, top_passages
from ...adapters.scoring import contains
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.records import Source
from .config import Collect, DatasetChoice


@dataclass(frozen=True)
class Questions:
    """`transfer` holds the places of the questions in the transfer experiment."""

    items: tuple[Question, ...]
    transfer: tuple[int, ...]
    sources: tuple[Source, ...]
    notes: tuple[str, ...]


def _read(choice: DatasetChoice, config: Collect, data: Path) -> Reading[Question]:
    path = locate(choice.name, data, choice.path)
    if config.operator == "loo":
        return {"hotpotqa": read_hotpotqa, "ctxs": read_ctxs}[choice.name](path, documents=config.documents)
    return {"ramdocs": read_ramdocs, "raguard": read_raguard}[choice.name](path, any_four=config.smoke_test)


def _relevance(questions: list[Question], ranking: str, config: Collect, caller: Caller) -> list[Floats]:
    if ranking == "bm25":
        return [bm25(each) for each in questions]
    if ranking == "embedding" and config.encoder is not None:
        texts = [text for each in questions for text in (each.text, *(passage.whole for passage in each.passages))]
        if (vectors := caller.embed(embedding_backend(config.encoder), texts)) is not None:
            parts = np.split(vectors, np.cumsum([1 + len(each.passages) for each in questions])[:-1])
            return [part[1:] @ part[0] for part in parts]
    return [np.zeros(len(each.passages)) for each in questions]


def _answerable(question: Question) -> bool:
    return any(contains(passage.whole, gold) for passage in question.passages for gold in question.gold)


def prepare_questions(config: Collect, data: Path, caller: Caller) -> Questions:
    items: list[Question] = []
    transfer: list[int] = []
    notes: list[str] = []
    readings = [_read(choice, config, data) for choice in config.datasets]
    for choice, reading in zip(config.datasets, readings, strict=True):
        if not reading.items:
            raise InputError(
                f"None of the {reading.rows:,} {choice.name} rows can be run ({reading.reasons or 'none dropped'}). "
                f"{' '.join(reading.notes) or f'Get the whole set with: snrfloor data fetch {choice.name}'}"
            )
    for choice, reading in zip(config.datasets, readings, strict=True):
        chosen = list(reading.items[: choice.queries])
        notes += reading.notes
        if len(chosen) < (choice.queries or 0):
            notes.append(f"{choice.name} has {len(chosen):,} questions that can be run, not {choice.queries:,}.")
        if config.operator == "loo":
            chosen = [
                top_passages(each, scores, config.documents, every_support=choice.name == "hotpotqa")
                for each, scores in zip(chosen, _relevance(chosen, choice.ranking, config, caller), strict=True)
            ]
        if len(config.datasets) > 1:
            chosen = [replace(each, id=f"{choice.name}-{each.id}", stratum=choice.name) for each in chosen]
        transfer += range(len(items), len(items) + min(choice.transfer, len(chosen)))
        items += chosen
    if config.passage_words is not None:
        whole, items = items, [each.trimmed(config.passage_words) for each in items]
        lost = sum(not a.claim and _answerable(a) and not _answerable(b) for a, b in zip(whole, items, strict=True))
        notes.append(
            f"Passages are cut to {config.passage_words:,} words."
            + f" That takes the answer out of {lost:,} of the {len(items):,} questions' passages." * bool(lost)
        )
    sources = tuple(source for reading in readings for source in reading.sources)
    return Questions(tuple(items), tuple(transfer), sources, tuple(notes))
