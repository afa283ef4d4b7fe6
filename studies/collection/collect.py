"""A whole collection: questions, calls, score tables and analyses."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ...adapters.models.caller import Caller, reader_backend
from ...adapters.models.model import FAILED, Backend, Request
from ...core.errors import InputError
from ...core.records import Provenance, version
from ...core.store import digest
from .analysis import analyse_arm, question_features, retrieval_rewards
from .config import Collect
from .questions import Questions, prepare_questions
from .result import Arm, Collection
from .scoring import Job, ask, condition_jobs, transfer_jobs, transfer_size

SMOKE_TEST = (
    "Smoke test: any four documents of a query stand in for the design's. These figures test the pipeline only."
)


def _readers(config: Collect, caller: Caller) -> list[Backend]:
    """Whatever would stop the run at a later reader stops it here, before any call."""
    readers, seen = [reader_backend(model) for model in config.readers], dict[str, str]()
    for reader in readers:
        caller.check(reader)
        name = reader.model.name
        if (twin := seen.setdefault(digest(reader.identity(Request(""))), name)) != name:
            raise InputError(f"{twin} and {name} are one model with the same settings. Keep one, and set repeats.")
    return readers


def _transfer(
    caller: Caller, readers: Sequence[Backend], questions: Questions, scores: pd.DataFrame, config: Collect
) -> pd.DataFrame | None:
    chosen = [questions.items[at] for at in questions.transfer]
    if caller.dry_run and (scores["status"] == FAILED).any():
        # The sets follow from answers that are not there yet. At most, every source chooses its own.
        shown = tuple(range(transfer_size(config)))
        jobs = [Job(each, shown, {"repeat": -at}) for each in chosen for at in range(len(readers))]
    else:
        jobs = transfer_jobs(chosen, scores, config)
    return ask(caller, readers, jobs, "open", config.score).rename(columns={"reader": "target"}) if jobs else None


def gather(config: Collect, data: Path, caller: Caller) -> tuple[Questions, dict[str, pd.DataFrame]]:
    """Every arm's scores by its name, and the transfer experiment's under "transfer"."""
    readers = _readers(config, caller)
    questions = prepare_questions(config, data, caller)
    scores = {}
    for arm in config.arms:
        if not (jobs := condition_jobs(questions.items, arm, config)):
            raise InputError(f"No question can be run in the arm {arm!r}. Take it out of arms.")
        scores[arm] = ask(caller, readers, jobs, arm, config.score)
    if questions.transfer and (moved := _transfer(caller, readers, questions, scores["open"], config)) is not None:
        scores["transfer"] = moved
    return questions, scores


def collect(config: Collect, data: Path, caller: Caller) -> Collection:
    questions, scores = gather(config, data, caller)
    usage, arms, tables = caller.usage(), dict[str, Arm](), {}
    notes = [SMOKE_TEST] * config.smoke_test + list(questions.notes)
    if failed := sum(sum(each.errors.values()) for each in usage):
        notes.append(f"{failed:,} calls failed, and their cells are missing. Run again to retry only those.")
    if config.repeats > 1 and any(not (each.base_url or each.temperature) for each in config.readers):
        notes.append("A local reader at temperature 0 repeats itself, so its repeated runs show no noise.")
    if not caller.dry_run:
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
        warnings=tuple(notes),
        provenance=Provenance(version(), config.seed, asdict(config), questions.sources),
        tables=tables,
    )
