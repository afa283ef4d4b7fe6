"""A whole collection: questions, calls, score tables and analyses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from ....adapters.answers.published import METRICS as PUBLISHED_METRICS
from ....adapters.answers.scorers import ByMetric, check_all_ready, missing_cautions, own_scorer
from ....adapters.models.caller import Caller, layout_to_use, reader_backend
from ....adapters.models.keys import cache_key
from ....adapters.models.model import Backend, Request
from ....adapters.models.usage import total_cost
from ....adapters.own.parts import label_with, of_role, recorded
from ....adapters.own.results import OwnCalls
from ....adapters.rag.prompts import CUE
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.records import Provenance, version
from ..own_policies import own_policies
from .analysis import ArmScores, analyse_arm, question_features, retrieval_rewards
from .config import Collect
from .questions import Questions, prepare_questions
from .result import Arm, ReaderStudy
from .scoring import ask, condition_jobs, model_reader, own_reader, transfer_jobs

SMOKE_TEST = (
    "Smoke test: any four documents of a query stand in for the design's. These figures test the pipeline only."
)
#: The name of the transfer experiment's scores, beside those of the arms.
_TRANSFER = "transfer"


def collect(config: Collect, data: Path, caller: Caller, *, reuse: bool = False) -> ReaderStudy:
    """Ask the config's readers its questions, from the datasets under `data`, and analyse their scores.

    With `reuse`, the user's own readers are not asked what they answered in their latest run.
    """
    notes = Notes()
    label = label_with(config.label, config.own)
    if config.smoke_test:
        notes.remark(SMOKE_TEST)
        label = f"Smoke test. {label}"
    readers = _readers(config, caller)
    questions = prepare_questions(config, data, caller, notes)
    config = replace(config, documents=questions.documents)
    config = replace(config, prompts=_layout(readers, questions, config, caller, notes))
    own_calls = OwnCalls(caller.spending.store, dry_run=caller.dry_run, reuse=reuse)
    scores = _ask_readers(readers, own_calls, questions, config, caller, notes)
    _note_local_readers(config, notes)
    notes.add(caller.cautions())

    arms: dict[str, Arm] = {}
    tables: dict[str, pd.DataFrame] = {}
    if not caller.dry_run:
        cells = pd.concat(scores.values())
        notes.add(missing_cautions(cells["reader"], cells["status"], shorten="Lower passage_words."))
        arms, tables = _analyse(scores, questions, config, notes)
    usage = (*own_calls.usage(), *caller.usage())
    return ReaderStudy(
        label=label,
        dry_run=caller.dry_run,
        queries=len(questions.items),
        calls=sum(each.made for each in usage),
        tokens=sum(each.tokens_in + each.tokens_out for each in usage),
        cost=total_cost(caller.usage()),
        spent=caller.spending.spent,
        max_spend=config.max_spend,
        usage=usage,
        arms=arms,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        provenance=Provenance(version(), config.seed, recorded(config), tuple(notes.sources)),
        tables=tables,
    )


def _readers(config: Collect, caller: Caller) -> list[Backend]:
    """Return the readers' backends, refusing two that would share every cached answer."""
    readers = [reader_backend(model) for model in config.readers]
    name_by_key: dict[str, str] = {}
    for reader in readers:
        caller.spending.check_priced(reader)
        name = reader.model.name
        twin = name_by_key.setdefault(cache_key(reader, Request("")), name)
        if twin != name:
            raise InputError(f"{twin} and {name} are one model with the same settings. Keep one, and set repeats.")
    return readers


def _layout(readers: Sequence[Backend], questions: Questions, config: Collect, caller: Caller, notes: Notes) -> str:
    def calls(layout: str) -> Iterable[tuple[Backend, Request]]:
        requests = [
            job.request(arm, layout) for arm in config.arms for job in condition_jobs(questions.items, arm, config)
        ]
        # A hosted reader's template makes the same prompt under either layout.
        return product([each for each in readers if not (each.model.hosted and each.model.template)], requests)

    return layout_to_use(config.prompts, calls, caller, notes)


def _ask_readers(
    backends: Sequence[Backend],
    own_calls: OwnCalls,
    questions: Questions,
    config: Collect,
    caller: Caller,
    notes: Notes,
) -> dict[str, pd.DataFrame]:
    """Return each arm's scores by its name, and the transfer experiment's if there is one."""
    jobs = {arm: condition_jobs(questions.items, arm, config) for arm in config.arms}
    for arm in config.arms:
        if not jobs[arm]:
            raise InputError(f"No question can be run in the arm {arm!r}. Take it out of arms.")
    scorer = own_scorer(config.scorer, config.judge, config.rubric, caller, notes)
    requests = [job.request(arm, str(config.prompts)) for arm in config.arms for job in jobs[arm]]
    check_all_ready(caller, dict.fromkeys(backends, requests), scorer, notes)
    if scorer is None and config.score not in PUBLISHED_METRICS:
        scorer = ByMetric(config.score)
    # The user's own go first, so that a fault in one shows before a model is paid.
    readers = {part.name: own_reader(part, own_calls, notes) for part in of_role(config.own, "reader")}
    readers |= {each.model.name: model_reader(each, caller, str(config.prompts)) for each in backends}
    scores = ask(readers, jobs, config.score, scorer)
    if questions.for_transfer:
        chosen_sets = transfer_jobs(questions.for_transfer, scores["open"], config, dry_run=caller.dry_run)
        if chosen_sets:
            scores[_TRANSFER] = ask(readers, {"open": chosen_sets}, config.score, scorer)["open"]
    return scores


def _note_local_readers(config: Collect, notes: Notes) -> None:
    local = [model for model in config.readers if not model.hosted]
    if local:
        notes.remark(
            f"Local readers are made to start with {CUE!r}, so their open answers never count as fallbacks. An "
            "extractive one has no open answer without a document, and scores 0 there."
        )
    if config.repeats > 1 and any(model.temperature == 0 for model in local):
        notes.remark("A local reader at temperature 0 repeats itself, so its repeated runs show no noise.")


def _analyse(
    scores: Mapping[str, pd.DataFrame], questions: Questions, config: Collect, notes: Notes
) -> tuple[dict[str, Arm], dict[str, pd.DataFrame]]:
    """Return each arm's analyses by its name, and the tables to write by their file's name."""
    if _TRANSFER in scores:
        scores = {**scores, _TRANSFER: scores[_TRANSFER].rename(columns={"reader": "target"})}
    tables = {}
    for name, table in scores.items():
        tables[f"scores-{name}.csv"] = table.drop(columns="answer")
        tables[f"answers-{name}.csv"] = table
    features = question_features(questions.items)
    texts = [question.text for question in questions.items]
    policies = own_policies(config.own, features.assign(question=texts), config.seed, notes)
    features = features.join(policies.rules)
    arms = {}
    for name in config.arms:
        arm = ArmScores(
            name=name,
            scores=scores[name],
            rewards=retrieval_rewards(scores[name], features, config.operator),
            transfer=scores.get(_TRANSFER),
            compare=scores.get("open") if name == "choice" else None,
        )
        tables[f"rewards-{name}.csv"] = arm.rewards
        arms[name] = analyse_arm(arm, config, policies, notes)
    return arms, tables
