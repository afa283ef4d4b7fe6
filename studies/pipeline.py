"""The one way from users' data to a result: read, reduce, check, analyse, and add the notes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from ..adapters.large.files import CannotStream, LargeInput, stream_if_large
from ..adapters.large.scores import stream_scores
from ..adapters.scores.layout import Layout, Needs, ScoreLayout
from ..adapters.scores.read import ScoreData, read_scores
from ..adapters.scores.served import check_not_for_log, compared_calls, read_served, served_logs
from ..analyses.checks.partial import check_seen_scores
from ..analyses.checks.repeats import needs_every_row
from ..analyses.checks.stage import check_scores
from ..core.amounts import change_between
from ..core.cautions import Caution, SuspectedGroups
from ..core.designs import Design, JudgedDesign, LoggedDesign, PartialDesign
from ..core.errors import InputError
from ..core.notes import Notes
from ..core.records import Provenance, version
from ..core.rewards import LEAST_ROWS, too_small
from ..core.scores import BASE, PartialScores, Planner, ScoreTable
from ..core.settings import Settings
from ..core.verdict import Verdict

Found = TypeVar("Found", bound=Any)

_NO_FIRM_VERDICT = "No verdict: these data cannot support one. Mend what the cautions name, and collect them again."
_NO_DIRECTION = "No verdict: say whether higher or lower scores are better, since the answer depends on it."
_NOT_GROUPED = (
    "No verdict: some of these examples look like near-copies, and there are too many rows to group them. Give the "
    "variants one label in a column, and pass it as --group."
)
_FAILURES_MATTER = (
    "The verdict does not hold if the calls that failed or were cut off get the lowest score, as they would in "
    "production. Run them again, with a higher limit on the reply if they were cut off."
)
_TOO_FEW_GROUPS = "Grouped that way, they are too few to check the verdict on."
_ONE_GROUP = "Every example is in the same group, so there is one observation. Check --group."
#: Fewer distinct prompts than this may well be kinds of request that will recur, and not copies of examples.
_LEAST_GROUPS = 10


def load_table(
    data: ScoreData,
    layout: Layout,
    needs: Needs,
    alpha: float,
    seed: int = 0,
    planners: Mapping[Planner, int] | None = None,
    *,
    scores: Any = None,
    since: str | None = None,
) -> ScoreTable:
    """Return the score table of any layout and design. Its `notes` say what reading it showed.

    If the input is too large to hold, the table is streamed, and the `seed` draws its sample. It can then follow only
    the `planners`, each of which comes with how many numbers it holds for an example. A served plan's log gives the
    calls `since` a time that can be compared, with any `scores` that came later.
    """
    if logs := served_logs(data):
        of_log = Notes()
        rows, layout = compared_calls(read_served(logs, layout, since, of_log), scores, layout, of_log)
        of_log.sum_up_dropped()
        table = load_table(rows, layout, needs, alpha)
        of_log.extend(replace(table.notes, sources=[]))
        return replace(table, notes=of_log)
    check_not_for_log(scores, since)
    streamed = stream_if_large(data, lambda large: _streamed_table(large, layout, needs, seed, planners or {}))
    if streamed is not None:
        return streamed
    notes = Notes()
    read = read_scores(data, layout, needs, notes)
    if len(read) < LEAST_ROWS:
        with naming_unscored(notes):
            raise too_small(len(read))
    groups = (read.table if isinstance(read, PartialScores) else read).groups
    if groups is not None and (groups == groups[0]).all():
        raise InputError(_ONE_GROUP)
    at_worst = None if read.at_worst is None else _reduced(read.at_worst, alpha, Notes())
    return replace(_reduced(read, alpha, notes), at_worst=at_worst, notes=notes)


@contextmanager
def naming_unscored(notes: Notes) -> Iterator[None]:
    """Add the calls that had no score to a refusal of the examples that are left, since they may be its cause."""
    try:
        yield
    except InputError as error:
        if not notes.unscored:
            raise
        missing = next(caution for caution in notes.cautions if caution.code == "missing")
        raise InputError(f"{error} {missing.message}") from None


def _streamed_table(
    large: LargeInput, layout: Layout, needs: Needs, seed: int, planners: Mapping[Planner, int]
) -> ScoreTable:
    table = stream_scores(large, layout, needs, seed, planners)
    if table.summary(table.alone(BASE).score).units == 1:
        raise InputError(_ONE_GROUP)
    if large.fits_limits and needs_every_row(table):
        raise CannotStream("Near-copies are grouped in memory")
    return table


def load_pair(data: ScoreData, settings: ScoreLayout, command: str, alpha: float = 0.05) -> ScoreTable:
    """Return the table of a base system and a costly one. `command` starts any command that a message suggests."""
    return load_table(data, settings.as_layout(), Needs(command=command, pair=True), alpha)


def _reduced(partial: ScoreTable | PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    if isinstance(partial, ScoreTable):
        return partial
    # These load JAX, which a plan in closed form does without.
    from ..analyses.designs.judged import reduce_judged
    from ..analyses.designs.logged import reduce_log
    from ..analyses.designs.partial import reduce_partial

    if partial.kind == "judged" and len(partial.table.systems) == 1:
        raise InputError("A judge is checked on two systems or more. Give another's scores too, and pass --label.")
    notes.add(check_seen_scores(partial))
    reduce = {"logged": reduce_log, "judged": reduce_judged, "partial": reduce_partial}[partial.kind]
    table = reduce(partial, alpha, notes)
    assert table.design is not None
    return replace(table, design=table.design.negated()) if table.lower_is_better else table


def provenance_of(table: ScoreTable, settings: Settings) -> Provenance:
    return Provenance(version(), getattr(settings, "seed", 0), settings.recorded(), tuple(table.notes.sources))


def regrouped(table: ScoreTable, caution: Caution, alpha: float) -> ScoreTable | None:
    """Return the table under the grouping that a caution suspects, or None if it suspects none that can be used.

    A user who gives every example a group of its own has said that they are independent.
    """
    if not isinstance(caution, SuspectedGroups) or caution.minor or caution.groups.max() + 1 < _LEAST_GROUPS:
        return None
    if _has_groups_of_one(table) or (table.is_sample and caution.streamed is None):
        return None
    table = replace(table, groups=caution.groups, streamed=caution.streamed)
    if table.observed is None or len(table.observed) != len(table):
        return table
    as_read = replace(table.observed.table, groups=caution.groups[np.argsort(table.arrival)])
    try:  # a log's and a judge's estimates depend on the groups too
        estimated = _reduced(replace(table.observed, table=as_read), alpha, Notes())
    except InputError:  # too few groups have labels, so they only widen the intervals
        return table
    return replace(table, scores=estimated.scores[table.arrival], design=estimated.design)


def _has_groups_of_one(table: ScoreTable) -> bool:
    return table.groups is not None and table.summary(table.alone(BASE).score).units == table.n


@dataclass(frozen=True, eq=False)
class Study(ABC, Generic[Found]):
    """What a command does with a score table. Its result has the fields that `run` fills in."""

    alpha: float

    @abstractmethod
    def analyse(self, table: ScoreTable) -> Found:
        """Return the result, with only its own warnings and cautions."""

    @abstractmethod
    def conclusion(self, result: Found) -> str:
        """Return what the result says to do, in words that follow "they would give"."""

    @abstractmethod
    def withheld(self, result: Found, verdict: Verdict) -> Found:
        """Return the result of data that can bear no verdict, with this one in its place and nothing to act on."""

    def level(self, table: ScoreTable) -> float:
        """Return the rate to test at, so that `alpha` holds on a table whose scores may have been estimated."""
        return self.alpha if table.design is None else table.design.alpha

    def check(self, table: ScoreTable) -> tuple[Caution, ...]:
        return check_scores(table)

    def conclusion_on(self, table: ScoreTable) -> str:
        """Return the conclusion alone. A study may skip what only its report needs."""
        return self.conclusion(self.analyse(table))

    def survives(self, result: Found, table: ScoreTable) -> bool:
        """Return whether the result's advice also holds on this table, in which failed calls have the lowest score."""
        return self.conclusion_on(table) == self.conclusion(result)

    def weighed(self, caution: Caution, table: ScoreTable, result: Found) -> Caution:
        """Return a check's caution, with anything that the result shows of how much it matters."""
        return caution

    def run(self, table: ScoreTable) -> Found:
        """Check and analyse the table, with any suspected copies grouped, and add all that was noted."""
        notes = table.notes.copy()
        result = None
        design = table.design
        cautions = list(self.check(table))
        cannot_group = False
        for at, caution in enumerate(cautions):
            if isinstance(caution, SuspectedGroups) and not caution.minor:
                cannot_group = table.is_sample and caution.streamed is None and not _has_groups_of_one(table)
                if not cannot_group:
                    grouped = regrouped(table, caution, self.alpha)
                    result, cautions[at] = self._under_grouping(table, grouped, caution)
                    design = design if grouped is None or result is None else grouped.design
        if result is None:
            result = self.analyse(table)
        notes.add(self.weighed(caution, table, result) for caution in cautions)
        notes.extend(result.notes)
        is_firm = result.verdict.action not in ("collect", "stop", "open")
        if is_firm and table.at_worst is not None and not self.survives(result, table.at_worst):
            notes.caution("scoring", _FAILURES_MATTER)

        sentences = _design_sentences(design)
        if notes.lacks_direction:
            result = self.withheld(result, Verdict("none", _NO_DIRECTION, (), in_doubt=True))
        elif design is not None and not design.is_sound:
            result = self.withheld(result, Verdict("collect", _NO_FIRM_VERDICT, sentences, in_doubt=True))
        elif cannot_group:
            result = self.withheld(result, Verdict("collect", _NOT_GROUPED, (), in_doubt=True))
        else:
            verdict = replace(result.verdict, details=(*result.verdict.details, *sentences), in_doubt=notes.in_doubt)
            result = replace(result, verdict=verdict)
        return replace(
            result,
            warnings=tuple(notes.warnings),
            cautions=tuple(notes.cautions),
            dropped=notes.left_out,
            design=design,
        )

    def _under_grouping(
        self, table: ScoreTable, grouped: ScoreTable | None, suspected: SuspectedGroups
    ) -> tuple[Found | None, Caution]:
        """Return the grouped result if there can be one, and the caution with whether the verdict survives it."""

        def adding(outcome: str, *, minor: bool = False) -> Caution:
            return Caution(suspected.code, f"{suspected.message} {outcome}", suspected.columns, minor=minor)

        if grouped is None:
            too_few = suspected.groups.max() + 1 < _LEAST_GROUPS
            return None, adding(_TOO_FEW_GROUPS if too_few else "Your own --group stands.")
        ungrouped = self.conclusion_on(table)
        try:
            result = self.analyse(grouped)
        except InputError:  # such as a side of a gate with too few groups
            return None, adding(_TOO_FEW_GROUPS)
        if self.conclusion(result) == ungrouped and result.verdict.action not in ("collect", "stop"):
            return result, adding("These figures group them, and the verdict survives that grouping.", minor=True)
        return result, adding(f"These figures group them. Taken as independent, they would give {ungrouped}.")


def _design_sentences(design: Design | None) -> tuple[str, ...]:
    """Return what the estimates rest on, and for a judge, its own answer."""
    if isinstance(design, LoggedDesign):
        thinnest = min(design.systems, key=lambda each: each.effective_rows)
        return (
            f"Scores are estimated from a log. Its thinnest system, {thinnest.name}, has an effective sample size of "
            f"{thinnest.effective_rows:,.0f}.",
        )
    if isinstance(design, PartialDesign):
        fewest = min(design.scored, key=design.scored.__getitem__)
        return (
            f"Some systems were scored on only a random part of the examples, {fewest} on {design.scored[fewest]:,}. "
            "Their figures are estimates for all of them, with wider intervals.",
        )
    if isinstance(design, JudgedDesign):
        first = design.systems[0].name
        last = design.systems[-1].name
        return (
            f"These figures are about the trusted score. By the judge alone, {last} gains "
            f"{change_between(design.judge_effect)} over {first}. With it, {design.labels:,} labelled examples are "
            f"worth {design.worth_in_labels:,.0f}.",
        )
    return ()
