"""A whole collection: questions, calls, score tables and analyses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ...adapters.models.caller import Caller, reader_backend
from ...adapters.models.model import CUT_OFF, FAILED, REFUSED, TOO_LONG, Backend, Request
from ...adapters.rag.prompts import CUE
from ...core.errors import InputError
from ...core.records import Provenance, version
from ...core.store import digest
from .analysis import analyse_arm, question_features, retrieval_rewards
from .config import Collect
from .questions import Questions, prepare_questions
from .result import Arm, Collection
from .scoring import ask, condition_jobs, transfer_jobs

SMOKE_TEST = (
    "Smoke test: any four documents of a query stand in for the design's. These figures test the pipeline only."
)
_MISSING = {
    FAILED: ("calls failed", "Run again to retry only those."),
    CUT_OFF: ("replies were cut off", "Raise max_tokens, or set stop."),
    TOO_LONG: ("prompts were too long", "Lower passage_words."),
    REFUSED: ("readers refused or said nothing", "Refusals may not fall at random."),
}


def _readers(config: Collect, caller: Caller) -> list[Backend]:
    readers, seen = [reader_backend(model) for model in config.readers], dict[str, str]()
    for reader in readers:
        caller.check(reader)
        name = reader.model.name
        if (twin := seen.setdefault(digest(reader.identity(Request(""))), name)) != name:
            raise InputError(f"{twin} and {name} are one model with the same settings. Keep one, and set repeats.")
    return readers


def _ready(caller: Caller, readers: Sequence[Backend], requests: Sequence[Request], notes: list[str]) -> None:
    """What would stop the run at a later reader stops it before any is paid. Stored answers need no key."""
    for reader in readers:
        try:
            if any(caller.lacks(reader, request) for request in requests):
                reader.check()
        except InputError as error:
            if not caller.dry_run:
                raise
            notes.append(str(error))


def _shortfalls(scores: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    cells = pd.concat(scores.values())
    for status, (what, remedy) in _MISSING.items():
        if counts := Counter(cells["reader"][cells["status"] == status]):
            who = ", ".join(f"{name} {count:,}" for name, count in counts.items())
            yield f"Cells are missing where {what}: {who}. {remedy}"


def gather(config: Collect, data: Path, caller: Caller, notes: list[str]) -> tuple[Questions, dict[str, pd.DataFrame]]:
    """Every arm's scores by its name, and the transfer experiment's under "transfer"."""
    readers = _readers(config, caller)
    questions = prepare_questions(config, data, caller)
    jobs = {arm: condition_jobs(questions.items, arm, config) for arm in config.arms}
    if empty := [arm for arm, own in jobs.items() if not own]:
        raise InputError(f"No question can be run in the arm {empty[0]!r}. Take it out of arms.")
    notes += questions.notes
    _ready(caller, readers, [job.request(arm) for arm, own in jobs.items() for job in own], notes)
    scores = {arm: ask(caller, readers, own, arm, config.score) for arm, own in jobs.items()}
    chosen = [questions.items[at] for at in questions.transfer]
    if chosen and (moved := transfer_jobs(chosen, scores["open"], config, dry_run=caller.dry_run)):
        scores["transfer"] = ask(caller, readers, moved, "open", config.score)
    return questions, scores


def collect(config: Collect, data: Path, caller: Caller) -> Collection:
    notes, arms, tables = [SMOKE_TEST] * config.smoke_test, dict[str, Arm](), {}
    questions, scores = gather(config, data, caller, notes)
    usage = caller.usage()
    if not all(each.base_url for each in config.readers):
        notes.append(
            f"Local readers are made to start with {CUE!r}, so their open answers never count as fallbacks. An "
            "extractive one has no open answer without a document, and scores 0 there."
        )
    if config.repeats > 1 and any(not (each.base_url or each.temperature) for each in config.readers):
        notes.append("A local reader at temperature 0 repeats itself, so its repeated runs show no noise.")
    if not caller.dry_run:
        notes += _shortfalls(scores)
        if "transfer" in scores:
            scores["transfer"] = scores["transfer"].rename(columns={"reader": "target"})
        features = question_features(questions.items)
        for name, table in scores.items():
            tables[f"scores-{name}.csv"] = table.drop(columns="answer")
            tables[f"answers-{name}.csv"] = table
        for arm in config.arms:
            tables[f"rewards-{arm}.csv"] = rewards = retrieval_rewards(scores[arm], features, config.operator)
            compare = scores.get("open") if arm == "choice" else None
            arms[arm] = analyse_arm(
                arm, scores[arm], rewards, config, notes, transfer=scores.get("transfer"), compare=compare
            )
    costs = [each.cost for each in usage]
    return Collection(
        label="Smoke test. " * config.smoke_test + config.label,
        dry_run=caller.dry_run,
        queries=len(questions.items),
        calls=sum(each.made for each in usage),
        tokens=sum(each.tokens_in + each.tokens_out for each in usage),
        cost=None if None in costs else sum(filter(None, costs)),
        spent=caller.spent,
        max_spend=config.max_spend,
        usage=usage,
        arms=arms,
        warnings=tuple(dict.fromkeys(notes)),
        provenance=Provenance(version(), config.seed, asdict(config), questions.sources),
        tables=tables,
    )
