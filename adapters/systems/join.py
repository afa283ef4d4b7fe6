"""From each system's rows to examples that every system has, with what is known about each before any call."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.errors import InputError, listing
from ...core.values import refuse, to_labels, to_names, try_numbers
from ..designs import LOG_HINT
from ..rewards.columns import RewardColumns
from ..rewards.examples import Examples, to_examples
from ..rewards.log import ReadingLog
from ..tables.files import Sheet
from .columns import SystemColumns
from .layout import Run

_LACKS_A_SYSTEM = "an example that lacks a system"
_IDS_SHOWN = 3


def measures_of(run: Run) -> list[str]:
    """Return the columns of the run in which every example needs a number."""
    return list(dict.fromkeys(name for calls in run.calls.values() for name in calls.measures))


def checked_examples(run: Run, columns: SystemColumns, log: ReadingLog) -> Examples:
    """Return the run's examples, each once. Their `rewards` have a row for each of `measures_of(run)`."""
    frame = run.frame
    scores = [calls.score for calls in run.calls.values()]
    for name in measures_of(run):
        values, is_text = try_numbers(frame[name])
        refuse(frame[name], is_text, "is not a number", "Write it as a plain number, such as 0.25.")
        if name not in scores:
            refuse(frame[name], values < 0, "is negative", "Costs and token counts are zero or more.")
        kept = log.drop_or_refuse(
            frame[name],
            np.isnan(values),
            problem="is missing",
            remedy="Every example needs a score and a cost from every system.",
            counted_as="an empty score or cost",
        )
        if len(kept) < len(frame):
            frame = frame.iloc[kept]
    as_rewards = RewardColumns(
        id=columns.id,
        score=scores[0],
        repeat=columns.repeat,
        drop=columns.drop,
        features=[*columns.about, *measures_of(run)[1:]] if columns.repeat is None else columns.about,
    )
    return to_examples(frame, measures_of(run), as_rewards, log)


def aligned(runs: Mapping[str, Examples], id_column: str, log: ReadingLog) -> list[Examples]:
    """Return each system's examples in one order, leaving out or refusing those that some system lacks."""
    first_ids, *other_ids = (run.frame[id_column].reset_index(drop=True) for run in runs.values())
    if all(first_ids.equals(other) for other in other_ids):
        log.tally("incomplete", _report_incomplete, len(first_ids), len(first_ids), Counter(), [])
        return list(runs.values())
    ids = {system: pd.Index(to_labels(run.frame[id_column])) for system, run in runs.items()}
    first, *others = ids.values()
    every_id = first.append(others).unique()
    places = {system: own.get_indexer(every_id) for system, own in ids.items()}
    is_complete = np.all([place >= 0 for place in places.values()], axis=0)
    complete = int(is_complete.sum())
    lacking = {system: every_id[place < 0] for system, place in places.items() if (place < 0).any()}
    counts = Counter({system: len(own) for system, own in lacking.items()})
    such_as = [(system, name) for system, own in lacking.items() for name in own[:_IDS_SHOWN]]
    log.tally("incomplete", _report_incomplete, complete, len(every_id), counts, such_as)
    if lacking:
        log.dropped[_LACKS_A_SYSTEM] += sum(len(own) - complete for own in ids.values())
    return [run.take(places[system][is_complete]) for system, run in runs.items()]


def _report_incomplete(
    log: ReadingLog, complete: int, total: int, lacking: Counter[str], such_as: Sequence[tuple[str, str]]
) -> None:
    """Remark on the examples that lack a system, or refuse them. `such_as` has some of each system's missing ids."""
    if complete == total:
        return
    if log.may_drop and complete > 0:
        log.note(f"{total - complete:,} of {total:,} examples lack some system, and were left out.")
        return
    [(worst, most)] = lacking.most_common(1)
    shown = [name for system, name in such_as if system == worst][:_IDS_SHOWN]
    remedy = "Run it on them, leave it out with --systems, or pass --drop to leave these examples out."
    if complete == 0:
        remedy = f"{LOG_HINT} If not: check --id and that all systems spell ids alike, or keep fewer --systems."
    raise InputError(
        f"{total - complete:,} of {total:,} examples lack some system. {worst!r} lacks the most: "
        f"{most:,}, such as {listing(shown)}. {remedy}"
    )


def shared_columns(runs: Mapping[str, Examples], about: Sequence[str], must_agree: Mapping[str, str]) -> pd.DataFrame:
    """Return the columns in which all systems' rows agree, which alone can describe the example.

    A difference is refused in a column of `about`, or of `must_agree`, which says what each difference means.
    """
    (first_system, first), *others = runs.items()
    after_call = (
        "What depends on the system is not known before a call: leave it out, or give it once for each example with "
        "--examples. If it should be the same, check --id."
    )
    remedies = dict.fromkeys(about, after_call) | {name: f"{text}: check them." for name, text in must_agree.items()}
    shared = []
    for name in first.frame:
        for _, other in others:
            if first.frame[name].array.equals(other.frame[name].array):
                continue
            differs = to_labels(first.frame[name]) != to_labels(other.frame[name])
            if name in remedies:
                refuse(other.frame[name], differs, f"differs from the row of {first_system!r}", remedies[name])
            if differs.any():
                break
        else:
            shared.append(name)
    return first.frame[shared]


def examples_rows(sheet: Sheet, ids: "pd.Series[str]", log: ReadingLog) -> tuple[pd.DataFrame, Ints]:
    """Return the row of the examples' file for each of the `ids` that has one, and the positions of those ids."""
    own_ids = sheet.frame[str(ids.name)]
    known = pd.Index(to_names(own_ids))
    refuse(own_ids, known.duplicated(), "repeats an earlier id", "The examples' file needs one row for each.")
    places = known.get_indexer(pd.Index(to_labels(ids)))
    if len(places) and (places < 0).all():
        raise InputError(
            f"The examples' file shares no id with the scores: it has {listing(known[:3])}, and they have "
            f"{listing(to_labels(ids[:3]))}. Check --id."
        )
    kept = log.drop_or_refuse(
        ids, places < 0, problem=f"is not in {sheet.name}", remedy="Add it there.", counted_as="no row in --examples"
    )
    return sheet.frame.iloc[places[kept]], kept
