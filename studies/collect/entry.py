"""`snrfloor collect`: reads the questions, asks them in rounds, and decides."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from ...adapters.answers.grading import misread
from ...adapters.answers.questions import QuestionFile, columns_in, read_questions
from ...adapters.answers.scorers import ByMetric, Scorer
from ...adapters.models.caller import Caller, caller_for
from ...adapters.models.model import AtCap
from ...adapters.models.usage import total_cost
from ...adapters.tables.files import Tabular
from ...core.answers import SHORT_ANSWERS
from ...core.arrays import Ints
from ...core.cells import matches
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.statuses import CUT_OFF, FAILED, OK, REFUSED, SKIPPED, TOO_LONG, UNANSWERED, UNSCORED
from ...core.storage import write_together
from ...core.store import digest
from ...core.table_files import to_csv
from .asking import COLUMNS, Asker
from .deciding import Decider, Decision, with_lowest_score
from .likely_bill import likely_bill
from .race import BATCH
from .result import SCORES, Collected, SystemRun
from .rounds import Rounds
from .scoring import scoring_of
from .settings import CollectSettings
from .systems import System, price_lookup, systems_of

#: With no score for more than this share of a system's replies, the rest do not stand for the file.
_MOST_UNSCORED = 0.1
_LOWEST = "They would recur in production, so they get the lowest score."
_SURVIVES = "A verdict is firm only if it survives giving them the lowest score."
#: For each way that a request ends with no score of its own: what happened, and what follows.
_UNANSWERED = {
    REFUSED: ("Models refused or said nothing", _LOWEST),
    TOO_LONG: ("Prompts were too long", f"{_LOWEST} Shorten them."),
    CUT_OFF: ("Replies were cut off", f"{_SURVIVES} Raise max_tokens, or set stop."),
    FAILED: ("Calls failed", f"{_SURVIVES} Run again to retry only those."),
    UNSCORED: ("The scorer or judge gave no score", "They are left out. A rerun retries a judge's failed calls."),
}


def run_collect(data: Tabular, settings: CollectSettings) -> Collected:
    """Ask the questions that the cache has no answers to, score all the answers, and decide."""
    notes = Notes(may_drop=settings.drop)
    questions = read_questions(
        data,
        text=settings.text,
        messages=settings.messages,
        reference=settings.reference,
        choices=settings.choices,
        id_column=settings.id,
        others=[name for name in (*settings.features, settings.group, settings.segments) if name],
        encoding=settings.encoding,
        notes=notes,
    )
    settings = _with_conversations_grouped(settings, questions, notes)
    systems, judge = systems_of(settings, questions, notes)
    _note_leaks(systems, settings, notes)
    order, groups = _order(questions, settings)

    out = settings.out_folder(data)
    calling = caller_for(out, settings.cache, settings.max_spend, settings.dry_run, price_lookup(settings))
    with showing(settings.progress), calling as caller:
        scoring = scoring_of(questions, judge, settings, caller, notes)
        decider = _decider(Decider(systems, settings, scoring, questions.text, up_to=None), len(order), notes)
        by_name, carried = {system.name: system for system in systems}, _carried(questions, settings)
        asker = Asker(questions=questions, systems=by_name, scoring=scoring, carried=carried, caller=caller)
        asker.check_ready(order, notes)
        rounds = Rounds(asker=asker, decider=decider, order=order, groups=groups)
        rounds.run()
        scores = rounds.scores()
        if rounds.stop is not None and (scores.empty or not isinstance(rounds.stop, AtCap)):
            _stop(rounds.stop, scores[:0] if settings.dry_run else scores, out)
        try:
            decision = Decision.none("This was a dry run.") if settings.dry_run else rounds.decision()
        except BaseException as error:
            _stop(error, scores, out)
        usage = caller.usage()
        notes.add(caller.cautions())
        _note_costs(systems, caller, notes)
        spent = caller.spending.spent
        likely_cost = likely_bill(rounds, usage, judge) if settings.dry_run else None

    made = scores[scores["status"] != SKIPPED]
    if not settings.dry_run:
        _note_answers(made, questions, scoring.scorer, notes)
    if analysis := decision.audit or decision.choice:
        notes.extend(analysis.notes)
    of_judge = [each for each in usage if each.name not in by_name]
    cost = total_cost(each for each in usage if each not in of_judge)
    full_cost = None
    if decider.is_priced and not settings.dry_run:
        is_unknown = made["cost"].isna() & (made["status"] != FAILED)
        cost = None if is_unknown.any() else float(made["cost"].sum())
        if len(made) < len(order) * len(systems):
            full_cost = len(order) * float(made.groupby("system")["cost"].mean().sum())
    asked = len(scores) // len(systems)
    stopped = "cap" if rounds.stop else "enough" if asked < len(order) else None
    if rounds.stop is not None:
        notes.remark(str(rounds.stop))
    counted = with_lowest_score(scores, UNANSWERED)
    return Collected(
        dry_run=settings.dry_run,
        questions=len(questions.ids),
        asked=asked,
        calls=sum(each.made for each in usage),
        cost=cost,
        judge_cost=total_cost(of_judge) if of_judge else None,
        spent=spent,
        max_spend=settings.max_spend,
        verdict=replace(decision.verdict, in_doubt=notes.in_doubt),
        systems=tuple(_summary(system, counted[counted["system"] == system.name]) for system in systems),
        audit=decision.audit,
        choice=decision.choice,
        usage=usage,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        provenance=Provenance(version(), settings.seed, settings.recorded(), questions.sources),
        scores=scores,
        metric=scoring.metric,
        likely_cost=likely_cost,
        full_cost=full_cost,
        stopped=stopped,
    )


def _stop(reason: BaseException, scores: pd.DataFrame, out: Path) -> NoReturn:
    """Write out what was paid for, and end the run. Any earlier verdict and router stay where they are."""
    if (scores["status"] == OK).any():
        write_together({out / SCORES: to_csv(scores)}, force=False)
        print(f"Wrote the replies so far to {out / SCORES}.", file=sys.stderr)
    raise reason


def _with_conversations_grouped(settings: CollectSettings, questions: QuestionFile, notes: Notes) -> CollectSettings:
    """Return the settings with a log's conversations as groups, if some have several requests."""
    labels = [label for each in questions.asked if (label := each.row.get("group"))]
    if settings.group is not None or questions.chats is None or len(set(labels)) == len(labels):
        return settings
    notes.remark("The column 'group' is taken as --group, so one conversation's requests are not taken as independent.")
    return replace(settings, group="group")


def _carried(questions: QuestionFile, settings: CollectSettings) -> list[str]:
    """Return the file's columns that the verdict needs."""
    names = list(dict.fromkeys(filter(None, (questions.text, *settings.features, settings.group, settings.segments))))
    for name in names:
        if name == settings.reference:
            raise InputError(f"{name!r} holds the right answers, which are not known before a call. Name another.")
        if matches([*COLUMNS, *SHORT_ANSWERS, *(settings.also or ())], name):
            raise InputError(f"scores.csv has a column {name!r} of its own. Rename yours.")
    return names


def _note_leaks(systems: Sequence[System], settings: CollectSettings, notes: Notes) -> None:
    for system in systems:
        shown = columns_in(f"{system.template or ''} {system.system_prompt or ''}")
        if settings.reference is not None and matches(shown, settings.reference):
            notes.caution("leak", f"The prompt of {system.name} shows the right answer.", (settings.reference,))


def _order(questions: QuestionFile, settings: CollectSettings) -> tuple[list[int], Ints]:
    """Return the places of the questions to ask, in a random order that splits no group, and their groups (n,)."""
    labels = [each.row[settings.group] for each in questions.asked] if settings.group else questions.ids
    units, names = pd.factorize(np.array(labels, dtype=object))
    turns = np.array([digest([settings.seed, name]) for name in names])  # so more rows leave the others in order
    order = np.argsort(turns[units], kind="stable")[: settings.up_to]
    return order.tolist(), units[order]


def _decider(decider: Decider, most: int, notes: Notes) -> Decider:
    if decider.is_priced:
        return decider
    if decider.settings.needs_prices:
        raise InputError(
            "That goal needs every system's price. Pass --list-prices, --prices FILE, or --price NAME=USD for each."
        )
    if len(decider.systems) > 2:
        notes.remark("Without prices, only the first and the last system are compared. To choose among all, add them.")
    return decider if decider.settings.up_to is None else replace(decider, up_to=max(most, BATCH))


def _note_costs(systems: Sequence[System], caller: Caller, notes: Notes) -> None:
    """Note the signs that a system's cost is wrong, and a cap that was passed."""
    for system in systems:
        notes.add(caller.cost_cautions(system.model))
    if overrun := caller.spending.overrun:
        notes.remark(overrun)


def _note_answers(scores: pd.DataFrame, questions: QuestionFile, scorer: Scorer, notes: Notes) -> None:
    """Note the replies that have no score, and those that the metric does not suit."""
    for status, (what, consequence) in _UNANSWERED.items():
        counts = scores.loc[scores["status"] == status, "system"].value_counts(sort=False)
        if who := ", ".join(f"{name!s} {count:,}" for name, count in counts.items()):
            notes.caution("missing", f"{what}: {who}. {consequence}")
    left_out = scores["status"].isin([CUT_OFF, FAILED, UNSCORED])
    for name, share in left_out.groupby(scores["system"], sort=False).mean().items():
        if share > _MOST_UNSCORED:
            message = f"{name!s} has no score on {share:.0%} of the questions. They may be its hardest."
            notes.caution("scoring", message)
    if not isinstance(scorer, ByMetric):
        return
    rights = {name: list(each.references) for name, each in zip(questions.ids, questions.asked, strict=True)}
    for name, own in scores[scores["status"] == OK].groupby("system", sort=False):
        answers = list(zip(own["answer"], own["id"].map(rights), strict=True))
        if problem := misread(answers, scorer.metric):
            notes.caution("scoring", f"For {name!s}, {problem}")


def _summary(system: System, rows: pd.DataFrame) -> SystemRun:
    scored = rows[rows["score"].notna()]

    def mean(column: str) -> float | None:
        return float(scored[column].mean()) if scored[column].notna().any() else None

    return SystemRun(
        name=system.name,
        score=mean("score"),
        cost=mean("cost"),
        seconds=mean("seconds"),
        statuses={str(status): int(count) for status, count in rows["status"].value_counts().items()},
        settings=asdict(system.model) | {"template": system.template, "system": system.system_prompt},
    )
