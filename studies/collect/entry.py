"""`snrfloor collect`: reads the questions, asks them a batch at a time, and decides."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from ...adapters.answers.grading import misread
from ...adapters.answers.metrics import final_number, option_letter, suitable_metric
from ...adapters.answers.questions import QuestionFile, columns_in, read_questions
from ...adapters.answers.scorers import ByJudge, ByMetric, Scorer, own_scorer
from ...adapters.models.caller import Caller, caller_for
from ...adapters.models.model import Model
from ...adapters.models.usage import total_cost
from ...adapters.tables.files import Tabular
from ...core.cells import matches
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.seeds import stream
from ...core.statuses import CUT_OFF, FAILED, OK, REFUSED, TOO_LONG, UNANSWERED, UNSCORED
from .asking import COLUMNS, Asker, System, price_lookup, systems_of
from .deciding import SETTLED, Decider, Decision, with_lowest_score
from .result import Collected, SystemRun
from .settings import CollectSettings

#: Under --up-to, the least number of new questions between looks, and the least share by which the sample grows.
_BATCH = 20
_GROWTH = 0.1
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
    systems, judge = systems_of(settings, notes)
    carried = _carried(settings)
    questions = read_questions(
        data,
        text=str(settings.text),
        reference=settings.reference,
        choices=settings.choices,
        id_column=settings.id,
        others=carried,
        encoding=settings.encoding,
        notes=notes,
    )
    _note_leaks(systems, settings, notes)
    order = _order(questions, settings)
    decider = _decider(systems, settings, len(order), notes)

    out = settings.out_folder(data)
    calling = caller_for(out, settings.cache, settings.max_spend, settings.dry_run, price_lookup(settings))
    with showing(settings.progress), calling as caller:
        scorer = _scorer(questions, judge, settings, caller, notes)
        asker = Asker(questions=questions, systems=systems, scorer=scorer, carried=carried, caller=caller)
        asker.check_ready(order, notes)
        scores, decision = _ask_until_settled(asker, decider, order)
        usage = caller.usage()
        notes.add(caller.cautions())
        _note_costs(systems, caller, notes)
        spent = caller.spending.spent

    if not settings.dry_run:
        _note_answers(scores, questions, scorer, notes)
    if analysis := decision.audit or decision.choice:
        notes.extend(analysis.notes)
    of_judge = [each for each in usage if isinstance(scorer, ByJudge) and each.name == scorer.backend.model.name]
    cost = total_cost(each for each in usage if each not in of_judge)
    if decider.is_priced and not settings.dry_run:
        is_unknown = scores["cost"].isna() & (scores["status"] != FAILED)
        cost = None if is_unknown.any() else float(scores["cost"].sum())
    counted = with_lowest_score(scores, UNANSWERED)
    return Collected(
        dry_run=settings.dry_run,
        questions=len(questions.ids),
        asked=len(scores) // len(systems),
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
        metric=scorer.metric if isinstance(scorer, ByMetric) else None,
    )


def _carried(settings: CollectSettings) -> list[str]:
    """Return the file's columns that the verdict needs."""
    names = list(dict.fromkeys(name for name in (settings.text, *settings.features, settings.group) if name))
    for name in names:
        if name == settings.reference:
            raise InputError(f"{name!r} holds the right answers, which are not known before a call. Name another.")
        if matches(COLUMNS, name):
            raise InputError(f"scores.csv has a column {name!r} of its own. Rename yours.")
    return names


def _note_leaks(systems: Sequence[System], settings: CollectSettings, notes: Notes) -> None:
    for system in systems:
        shown = columns_in(f"{system.template or ''} {system.system_prompt or ''}")
        if settings.reference is not None and matches(shown, settings.reference):
            notes.caution("leak", f"The prompt of {system.name} shows the right answer.", (settings.reference,))


def _order(questions: QuestionFile, settings: CollectSettings) -> list[int]:
    """Return the places of the questions to ask. Under --up-to the order is random, with a group's together."""
    count = len(questions.ids)
    if settings.up_to is None:
        return list(range(count))
    labels = questions.ids if settings.group is None else [each.row[settings.group] for each in questions.asked]
    units, names = pd.factorize(np.array(labels, dtype=object))
    turn_of_unit = stream(settings.seed, "questions").permutation(len(names))
    order: list[int] = np.argsort(turn_of_unit[units], kind="stable")[: settings.up_to].tolist()
    return order


def _decider(systems: Sequence[System], settings: CollectSettings, most: int, notes: Notes) -> Decider:
    decider = Decider(systems, settings, up_to=None)
    if not decider.is_priced and (settings.needs_choose or settings.worth is not None):
        raise InputError(
            "That goal needs every system's price. Pass --list-prices, --prices FILE, or --price NAME=USD for each."
        )
    if len(systems) > 2 and not decider.is_priced:
        notes.remark("Without prices, only the first and the last system are compared. To choose among all, add them.")
    if settings.up_to is None:
        return decider
    if len(systems) != 2 or settings.needs_choose:
        notes.remark(f"Only an audit of two systems can stop early, so all of {most:,} random questions are asked.")
        return decider
    return replace(decider, up_to=max(most, _BATCH))


def _scorer(
    questions: QuestionFile, judge: Model | None, settings: CollectSettings, caller: Caller, notes: Notes
) -> Scorer:
    if own := own_scorer(settings.scorer, judge, settings.rubric, caller, notes):
        return own
    if settings.reference is None:
        raise InputError("Say how to score the answers: against --reference COL, by a --scorer, or by a --judge.")
    rights = [right for question in questions.asked for right in question.references]
    fitting = {"choice": option_letter, "number": final_number}.get(settings.metric or "")
    if fitting is not None and (unfit := [right for right in rights if fitting(right) is None]):
        raise InputError(f"--metric {settings.metric} cannot read the right answer {unfit[0][:40]!r}. Choose another.")
    if settings.metric is not None:
        return ByMetric(settings.metric)
    metric = suitable_metric(rights)
    notes.remark(f"Answers are scored with --metric {metric}. Check a few in scores.csv, or pass another.")
    return ByMetric(metric)


def _ask_until_settled(asker: Asker, decider: Decider, order: Sequence[int]) -> tuple[pd.DataFrame, Decision]:
    if asker.caller.dry_run:
        return asker.ask(order), Decision.none("This was a dry run.")
    batches = []
    asked = 0
    while True:
        end = len(order) if decider.up_to is None else _next_look(asker, decider.settings.group, order, asked)
        batches.append(asker.ask(order[asked:end]))
        asked = end
        scores = pd.concat(batches, ignore_index=True)
        decision = decider.decide(scores, is_last=asked == len(order))
        if asked == len(order) or decision.verdict.action in SETTLED:
            return scores, decision


def _next_look(asker: Asker, group: str | None, order: Sequence[int], asked: int) -> int:
    """Return how many questions will have been asked at the next look, which splits no group."""
    end = min(asked + max(_BATCH, int(_GROWTH * asked)), len(order))
    rows = [asker.questions.asked[at].row for at in order]
    while group is not None and end < len(order) and rows[end][group] == rows[end - 1][group]:
        end += 1
    return end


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
