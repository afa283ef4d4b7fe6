"""When columns are not named: which could be meant, and the command to run. Nothing here is used unasked."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.cells import spellings
from ...core.commands import option_words
from ...core.errors import InputError, listing
from ...core.score_names import looks_higher_is_better, looks_lower_is_better, metric_in
from ...core.values import to_labels, try_numbers
from ..tables.content import STDIN, STDIN_NAME
from ..tables.files import DATAFRAME, FILE_COLUMN, Sheet
from ..tables.hints import hinted
from .calls import MOST_GRADES, sample_counter
from .layout import LOG_HINT, Layout, Needs, given

#: The settings to suggest, by name.
Guess = dict[str, str]
_MOST_SYSTEMS = 20
#: In no more rows than this, numbers that rise by one may be chance.
_SHORT_TABLE = 10
_MOST_COLUMNS_SHOWN = 30
_MOST_COMMANDS = 6


def layout_advice(sheets: Sequence[Sheet], layout: Layout, needs: Needs) -> InputError:
    """Return an error that lists the columns and suggests a command. The `sheets` hold every column."""
    numbers, texts = _numbers_and_texts(sheets[0].frame)
    message = "No reward is named for each of the two systems." if needs.pair else "The systems' scores are not named."
    if numbers:
        message += f" Columns of numbers: {listing(numbers, _MOST_COLUMNS_SHOWN)}."
    if texts:
        message += f" Columns of text: {listing(texts, _MOST_COLUMNS_SHOWN)}."
    guesses = _guesses(sheets, layout, needs)
    if not needs.pair:
        message += (
            " With a row for each example and system, pass --id COL --system COL --score COL. With a column of scores "
            f"for each system, pass --systems A,B,C. {LOG_HINT}"
        )
        guesses = [_for_many_systems(guess) for guess in guesses if "delta" not in guess]
    if not guesses and not needs.pair:
        return InputError(message)
    if not guesses:
        return InputError(
            f"{message} It takes both systems' rewards on the same examples: two columns, named by --base and "
            "--costly, or a row or a file for each system, joined by --id."
        )
    start = []
    if sheets[0].name == DATAFRAME:
        request = "pass these options as keywords"
    else:
        start = [needs.command, shlex.join(_file_arguments(sheets, needs.command))]
        request = "run something like" if len(guesses) == 1 else "run the command for the score that you want"
    lines = [" ".join([" ", *start, shlex.join(_options(guess, sheets, layout))]) for guess in guesses]
    check = "Check which is the base" if needs.pair else "Check the columns"
    return InputError("\n".join([f"{message} {check}, and {request}:", *lines]))


def _for_many_systems(guess: Guess) -> Guess:
    """Return a guess about two systems as one that keeps all of a long table's, and names a wide table's in a list."""
    rest = {name: value for name, value in guess.items() if name not in ("base", "costly")}
    return rest if "score" in guess else rest | {"systems": f"{guess['base']},{guess['costly']}"}


def _filled_in(layout: Layout) -> list[str]:
    """Return the options that will name themselves again."""
    return [name for name in ("system", "group", "confidence") if getattr(layout, name) in (name, FILE_COLUMN)]


def _options(guess: Guess, sheets: Sequence[Sheet], layout: Layout) -> list[str]:
    """Return the words for the user's other options, and then for those that were guessed."""
    words = option_words(layout, leave_out=[*guess, *_filled_in(layout)])
    rewards = [guess["score"]] if "score" in guess else [guess.get(part, "") for part in ("base", "costly", "delta")]
    stated = any(sheet.tool and name in sheet.tool.lower_is_better for sheet in sheets for name in rewards)
    if not (layout.lower_is_better or stated or "reference" in guess) and any(map(looks_lower_is_better, rewards)):
        words.append("--lower-is-better")
    return [*words, *(word for name, value in guess.items() for word in (f"--{name}", value))]


def _file_arguments(sheets: Sequence[Sheet], command: str) -> list[str]:
    """Return the files as they are typed after `command`. If that ends in a flag, each further file repeats it."""
    first, *further = [STDIN if sheet.name == STDIN_NAME else sheet.name for sheet in sheets]
    last_word = command.split()[-1]
    if last_word.startswith("--"):
        further = [part for path in further for part in (last_word, path)]
    return [first, *further]


def _numbers_and_texts(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the names of the columns of numbers that are not ids or counters, and those of the others."""
    numbers = []
    texts = []
    for name in map(str, frame):
        values, is_text = try_numbers(frame[name])
        counts_rows = len(values) > _SHORT_TABLE and np.array_equal(values[1:], values[:-1] + 1)
        if not (is_text.any() or np.isnan(values).all() or counts_rows or hinted("id", [name])):
            numbers.append(name)
        elif name != FILE_COLUMN:
            texts.append(name)
    return numbers, texts


def _first(*choices: Sequence[str]) -> list[str]:
    """Return the first list that has any names."""
    return next((list(names) for names in choices if names), [])


def _likeliest_scores(numbers: Sequence[str], at_least: int) -> list[str]:
    """Return the columns of `numbers` that are likeliest to be scores, going by their names."""
    gains = [name for name in numbers if looks_higher_is_better(name) or hinted("score", [name])]
    measures = [name for name in numbers if metric_in(name) or looks_lower_is_better(name)]
    return _first(*(names for names in (gains, measures) if len(names) >= at_least))


def _guesses(sheets: Sequence[Sheet], layout: Layout, needs: Needs) -> list[Guess]:
    """Return the likeliest settings, keeping those that were given. An evaluation tool may have several scores."""
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    numbers, texts = _numbers_and_texts(frame)
    numbers = [name for name in numbers if name not in (*needs.about(layout), *layout.priced_by)]
    numbers = [name for name in numbers if frame[name].nunique() > 1 or _likeliest_scores([name], 1)]  # not a setting
    with_a_cost = [name for name in numbers if any(cost in frame for cost in spellings("cost", name))]
    numbers = with_a_cost if len(with_a_cost) > 1 else numbers
    ids = [*given(layout.id), *hinted("id", texts), *hinted("query", texts), *hinted("example", texts)]
    repeating = [name for name in ids if name in frame and frame[name].duplicated().any()]
    references = [*given(layout.reference), *hinted("reference", texts)]
    answers = [name for name in texts if name not in (*references[:1], *ids[:1])] if references else []
    scoring = {"reference": references[0]} if answers and (layout.reference or not numbers) else {}

    grades = [name for name in hinted("grade", texts) if 1 < frame[name].nunique() <= MOST_GRADES]
    if grades and not scoring and not layout.score and not _likeliest_scores(numbers, 1):
        scores = grades[:1]
        words = sorted(set(to_labels(frame[grades[0]])) - {""})
        scoring = {"grades": ",".join(f"{word}={int(bool(hinted('right', [word])))}" for word in words)}
    elif scoring:
        scores = _first(given(layout.score), hinted("answer", answers), answers)[:1]
    elif layout.score is None and (listed := _tool_scores(sheets, numbers)):
        scores = listed
    else:
        scores = _first(given(layout.score), _likeliest_scores(numbers, 1), numbers[::-1])[:1]
    if repeating and scores:
        guesses = [_long_guess(sheets, frame, layout, repeating[0], {"score": score} | scoring) for score in scores]
        if all(guesses):
            return guesses
    if len(sheets) == 2 and repeating:
        base, costly = ([n for n in _numbers_and_texts(sheet.frame)[0] if n not in frame] for sheet in sheets)
        if base and costly:
            own = [_first(_likeliest_scores(names, 1), names)[0] for names in (base, costly)]
            return [{"id": repeating[0]} | _base_and_costly(own, layout)]

    if len(numbers) > 1 and not scoring:
        return [_base_and_costly(_first(_likeliest_scores(numbers, 2), numbers), layout)]
    if len(answers) > 1:
        return [_base_and_costly(answers, layout) | {"reference": references[0]}]
    return [{"delta": name} for name in hinted("utility", numbers)[:1]]


def _tool_scores(sheets: Sequence[Sheet], numbers: Sequence[str]) -> list[str]:
    """Return the scores that every file of an evaluation tool has as `numbers`, and refuse files that share none."""
    own = [sheet.tool.scores for sheet in sheets if sheet.tool is not None]
    if not own or not all(own):
        return []
    shared = [name for name in dict.fromkeys(name for scores in own for name in scores) if name in numbers]
    if not shared:
        by_file = "; ".join(f"{sheet.name} has {listing(scores)}" for sheet, scores in zip(sheets, own, strict=False))
        raise InputError(
            f"The files share no metric that is one number for each example: {by_file}. Score both runs by the same "
            "metric, and pass only the files that have it."
        )
    return shared[:_MOST_COMMANDS]


def _long_guess(sheets: Sequence[Sheet], frame: pd.DataFrame, layout: Layout, id_column: str, scoring: Guess) -> Guess:
    """Return the settings that tell apart the systems whose rows share an id, or none if nothing does."""
    others = [name for name in map(str, frame) if name not in (id_column, FILE_COLUMN, *scoring.values())]
    labels = {name: list(dict.fromkeys(to_labels(frame[name]))) for name in others}
    candidates = [
        *given(None if layout.system == FILE_COLUMN else layout.system),
        *hinted("system", _numbers_and_texts(frame)[1]),
    ]
    if len(sheets) == 1:  # any column of two labels that tells an id's rows apart
        candidates += [n for n in labels if len(labels[n]) == 2 and not frame.duplicated([id_column, n]).any()]
    systems = [name for name in candidates if 1 < len(labels.get(name, ())) <= _MOST_SYSTEMS]
    if systems:
        guess = {"id": id_column, "system": systems[0]}
        runs = labels[systems[0]]
    elif len(sheets) > 1:
        guess = {"id": id_column}
        runs = [sheet.name for sheet in sheets]
    else:
        return {}
    keys = [id_column, systems[0] if systems else FILE_COLUMN]
    if layout.repeat is None and frame.duplicated(keys).any() and (counter := sample_counter(frame, keys)):
        guess["repeat"] = counter
    return guess | scoring | _base_and_costly(runs, layout)


def _base_and_costly(names: Sequence[str], layout: Layout) -> Guess:
    """Return the base and the costly system as they were given, or else the likeliest of two or more `names`."""
    not_costly = [name for name in names if not hinted("costly", [name])]
    base = _first(given(layout.base), hinted("base", not_costly), hinted("base", names), not_costly, names)[0]
    rest = [name for name in names if name != base]
    alike = [name for name in rest if metric_in(name) == metric_in(base)]
    costly = _first(given(layout.costly), hinted("costly", alike), hinted("costly", rest), alike, rest)[0]
    return {"base": base, "costly": costly}
