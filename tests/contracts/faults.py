"""Faults in the input, and what every command must say of them. A new fault is one function with `@fault`.

The function plants the fault in a sound `Study`. Its decorator gives the expected outcome, and then any other outcome
by the name of a layout or a command. Refusals are matched by short fragments, since their wording may change.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.contracts.layouts import FEATURES, LAYOUTS, N, sound_study


@dataclass(frozen=True)
class Cautioned:
    """The result has a caution with this `code`, which names any `column`, and rests on any number of `examples`."""

    code: str
    column: str | None = None
    examples: int | None = None


@dataclass(frozen=True)
class Refused:
    """The message matches each of the `patterns`, but not `never`. If it is `located`, it gives the file and line.

    `with_drop` is the outcome under --drop: by default, the same refusal.
    """

    patterns: tuple[str, ...]
    located: bool = False
    never: str | None = None
    with_drop: Cautioned | None = None


@dataclass(frozen=True)
class Impossible:
    reason: str


@dataclass(frozen=True)
class Fault:
    plant: Callable
    expected: Cautioned | Refused
    exceptions: dict

    def outcome(self, command, layout):
        return self.exceptions.get(layout) or self.exceptions.get(command) or self.expected

    def study(self):
        study = sound_study()
        self.plant(study, np.random.default_rng(2))
        return study


FAULTS = {}


def fault(expected, **exceptions):
    def register(plant):
        FAULTS[plant.__name__] = Fault(plant, expected, exceptions)
        return plant

    return register


def only_in(layout, reason):
    return {other: Impossible(reason) for other in LAYOUTS if other != layout}


def sentences(rng, count):
    """Return texts that have next to no words in common."""
    letters = rng.choice(list("bcdfghklmnprstvz"), (count, 8, 5))
    return np.array([" ".join("".join(word) for word in words) for words in letters])


NO_JOIN = dict.fromkeys(("wide", "logged"), Impossible("An example has one row, so nothing is joined."))
NEEDS_A_LOG = only_in("logged", "Every system ran on every example.")
ONE_DROPPED = Cautioned("dropped", examples=N - 1)


# Signs that could reverse a verdict


@fault(Cautioned("repeats", "prompt"))
def copied_examples(study, rng):
    """Taken as independent, the copies show a clear effect. Their 40 originals do not."""
    study.describe(prompt=sentences(rng, N))
    study.keep_examples(rng.permutation(np.arange(N) % 40))
    small, large = study.of("small"), study.of("large")
    effects = large - small
    study.rescore(small + effects.mean() - 1.3 * effects.std() / np.sqrt(40), large)


@fault(Cautioned("repeats", "user"))
def unnamed_users_with_alike_effects(study, rng):
    users = rng.permutation(np.arange(N) % 40)
    shift = rng.uniform(-0.4, 0.4, 40)[users]
    study.describe(user=[f"u{user}" for user in users])
    study.rescore(0.5 - shift + rng.uniform(-0.05, 0.05, N), 0.5 + shift + rng.uniform(-0.05, 0.05, N))


@fault(Cautioned("leak", "length"), logged=Impossible("A log shows no example's effect."))
def feature_gives_away_the_effect(study, rng):
    study.describe(length=(study.of("large") - study.of("small") + rng.normal(0, 0.002, N)).round(5))
    study.options["features"] = FEATURES


@fault(Cautioned("leak", "length"), **NEEDS_A_LOG)
def feature_gives_away_the_logged_score(study, rng):
    study.describe(length=(study.calls.loc[study.calls["ran"], "quality"] + rng.normal(0, 0.002, N)).round(5))
    study.options["features"] = FEATURES


@fault(
    Cautioned("leak", "length"),
    choose=Refused(("length",)),
    evaluate_choose=Refused(("length",)),
    **only_in("files", "One file has the same columns for every system."),
)
def feature_only_in_the_costly_run(study, rng):
    study.calls["length"] = study.calls["length"].where(study.is_large)
    study.options["features"] = FEATURES


@fault(Cautioned("scale"))
def one_system_in_percent(study, rng):
    study.rescore(study.of("small"), 100 * study.of("large"))


@fault(Cautioned("scale"))
def failure_code(study, rng):
    study.rescore(study.of("small"), np.where(rng.random(N) < 0.1, -1, study.of("large")))


_NO_ROUTER = Impossible("No router is fitted until the direction is stated, and it then keeps that direction.")


@fault(Cautioned("direction"), evaluate_audit=_NO_ROUTER, evaluate_choose=_NO_ROUTER)
def score_named_like_a_loss(study, rng):
    study.score_name = "loss"


@fault(Cautioned("direction"), logged=Impossible("A log supports no cascade, so it has no use for a confidence."))
def confidence_runs_backwards(study, rng):
    study.calls["sureness"] = (rng.normal(0, 0.05, 2 * N) - study.calls["quality"]).round(4)
    study.per_system.append("sureness")
    study.options["confidence"] = "sureness"


@fault(Cautioned("pairing", "question"), **NO_JOIN)
def ids_join_different_questions(study, rng):
    questions = sentences(rng, N)
    study.describe(question=questions)
    study.calls.loc[study.is_large, "question"] = np.roll(questions, 1)


@fault(Cautioned("pairing", "length"), choose=Refused(("length",)), evaluate_choose=Refused(("length",)), **NO_JOIN)
def feature_differs_between_systems(study, rng):
    """An audit's base runs first, so what it shows is known before the call. Among choose's systems none is first."""
    study.calls.loc[study.is_large, "length"] += 0.00005
    study.options["features"] = FEATURES


def _answer_in_words(study, rng):
    """Replace the scores by answers, each of which is right with the chance of its score. Return which are."""
    study.describe(gold=[text[:5] for text in sentences(rng, N)])
    is_right = rng.random(2 * N) < study.calls["quality"]
    study.calls["quality"] = study.calls["gold"].where(is_right, "unsure")
    study.calls["trusted"] = is_right.astype(float)
    study.options["reference"] = "gold"
    return is_right


@fault(Cautioned("scoring"))
def right_answers_among_other_words(study, rng):
    wordy = _answer_in_words(study, rng) & (rng.random(2 * N) < 0.6)
    study.calls.loc[wordy, "quality"] = "I would say " + study.calls.loc[wordy, "gold"]


@fault(Cautioned("drift"))
def effect_moves_down_the_rows(study, rng):
    shift = np.linspace(-0.3, 0.3, N)
    study.rescore(0.5 - shift + rng.uniform(-0.1, 0.1, N), 0.5 + shift + rng.uniform(-0.1, 0.1, N))


@fault(Cautioned("drift", "day"))
def effect_moves_with_an_unnamed_date(study, rng):
    days = rng.permutation(N)
    shift = 0.6 * days / N - 0.3
    study.describe(day=(np.datetime64("2024-01-01") + days).astype(str))
    study.rescore(0.5 - shift + rng.uniform(-0.1, 0.1, N), 0.5 + shift + rng.uniform(-0.1, 0.1, N))


@fault(Cautioned("overlap"), **NEEDS_A_LOG)
def wrong_propensities(study, rng):
    study.calls["chance"] = 0.9


@fault(Cautioned("overlap"), **NEEDS_A_LOG)
def system_that_seldom_ran(study, rng):
    study.calls["ran"] = study.is_large == (study.example % 12 == 0)
    study.calls["chance"] = np.where(study.is_large, 1 / 12, 11 / 12)


@fault(Cautioned("sampling"), **only_in("judged", "There are no labels."))
def labels_follow_the_judge(study, rng):
    study.describe(labelled=study.of("small") < np.median(study.of("small")))


NO_STATUS = Impossible("A status describes one call, and a row has two.")
LEFT_OPEN = Impossible("So few rows leave the router's promises open, so there is no firm verdict to reverse.")
NO_PRICES = Impossible("A plan for labels prices no system's calls.")


@fault(Cautioned("scoring"), wide=NO_STATUS, **dict.fromkeys(("evaluate_audit", "evaluate_choose"), LEFT_OPEN))
def failures_that_reverse_the_verdict(study, rng):
    has_failed = study.is_large & (study.example % 5 < 2)
    study.calls["status"] = np.where(has_failed, "cut_off", "ok")
    study.calls.loc[has_failed, ["quality", "trusted"]] = np.nan


def _price_tokens(study, **prices):
    study.calls["tokens_in"], study.calls["tokens_out"] = (study.calls["usd"] * 1e5).round(), 10
    study.per_system += ["tokens_in", "tokens_out"]
    study.options["prices"] = {"small": {"input": 1, "output": 4}, "large": {"input": 3, "output": 15}} | prices


@fault(Cautioned("cost"), plan_labels=NO_PRICES)
def calls_with_no_usage(study, rng):
    _price_tokens(study)
    study.calls.loc[study.is_large & (study.example % 4 == 0), ["tokens_in", "tokens_out"]] = 0


@fault(Cautioned("cost"), plan_labels=NO_PRICES)
def cached_tokens_with_no_price(study, rng):
    _price_tokens(study)
    study.calls["tokens_cached"] = 500
    study.per_system.append("tokens_cached")


# Other signs


@fault(Cautioned("few_groups"))
def twenty_groups(study, rng):
    study.describe(team=[f"t{at % 20}" for at in range(N)])
    study.options["group"] = "team"


@fault(Cautioned("few_changes"), **dict.fromkeys(("logged", "judged"), Impossible("Estimated effects all differ.")))
def few_examples_differ(study, rng):
    study.rescore(study.of("small"), study.of("small") + 0.05 * (np.arange(N) % 24 == 7))


@fault(Cautioned("skew"))
def one_outlier(study, rng):
    study.rescore(*rng.uniform(0.3, 0.31, (2, N)))
    study.mark("quality", 0.95)
    study.mark("trusted", 0.95)


@fault(Cautioned("missing", examples=N - 1), wide=NO_STATUS)
def failed_call(study, rng):
    study.calls["status"] = "ok"
    study.mark("status", "failed")
    study.mark("quality", np.nan)
    study.mark("trusted", np.nan)


@fault(Cautioned("missing", examples=N))
def empty_answer(study, rng):
    _answer_in_words(study, rng)
    study.mark("quality", "")


@fault(Cautioned("missing", "length", examples=N))
def gaps_in_a_feature(study, rng):
    study.calls["length"] = study.calls["length"].mask(study.example % 20 == 3)
    study.options["features"] = FEATURES


@fault(Cautioned("totals"), logged=Impossible("A log's totals row names no system, so it is no call."))
def totals_row(study, rng):
    sums = study.calls.groupby("model", sort=False)[["quality", "usd"]].sum().round(5)
    totals = study.calls.tail(2).assign(item="Total", labelled=False, **{name: sums[name].to_numpy() for name in sums})
    study.calls = pd.concat([study.calls, totals], ignore_index=True)


@fault(Cautioned("labels", "topic"))
def category_spelt_two_ways(study, rng):
    study.calls.loc[(study.calls["topic"] == "law") & (study.example % 4 == 0), "topic"] = "Law"
    study.options["features"] = FEATURES


@fault(Cautioned("levels", "topic"))
def too_many_levels(study, rng):
    study.calls = sound_study(2 * N).calls
    study.describe(topic=rng.permutation([text[:5] for text in sentences(rng, N)] * 2))
    study.options["features"] = FEATURES


# Refusals


@fault(Refused(("--drop",), located=True, with_drop=ONE_DROPPED))
def missing_score(study, rng):
    study.mark("quality", np.nan)


@fault(Refused(("inf", "--drop"), located=True, with_drop=ONE_DROPPED))
def infinite_score(study, rng):
    study.mark("quality", np.inf)


@fault(Refused(("oops",), located=True))
def text_among_scores(study, rng):
    study.mark("quality", "oops")


def _append_example(study, example, change):
    again = study.calls[study.example == example]
    study.calls = pd.concat([study.calls, again.assign(quality=again["quality"] + change)], ignore_index=True)


@fault(Refused(("e017", "--drop"), with_drop=Cautioned("dropped", examples=N)))
def exact_copy_of_a_row(study, rng):
    _append_example(study, 17, 0)


@fault(Refused(("e017", "--drop"), with_drop=ONE_DROPPED))
def repeated_id_with_another_score(study, rng):
    _append_example(study, 17, 0.01)


@fault(Refused(("e017", "--drop"), with_drop=ONE_DROPPED), **NO_JOIN)
def example_lacks_a_system(study, rng):
    study.calls = study.calls[~(study.is_large & (study.example == 17))]


@fault(Refused(("metric", "f1")), wide=Impossible("A row has one metric for both systems."))
def systems_scored_by_different_metrics(study, rng):
    study.calls["metric"] = np.where(study.is_large, "f1", "accuracy")


@fault(Refused(("-0.25", "negative"), located=True))
def negative_cost(study, rng):
    study.mark("usd", -0.25)
    study.options["cost_col"] = "usd"


@fault(Refused(("large", "per 1K")), plan_labels=NO_PRICES)
def price_in_another_unit(study, rng):
    _price_tokens(study, large={"input": 0.003, "output": 0.015})


@fault(Refused(("quality|large", "feature")))
def score_as_a_feature(study, rng):
    study.options["features"] = [*FEATURES, "quality"]


@fault(Refused((r"\b4\b",)))
def four_examples(study, rng):
    study.keep_examples(range(4))
    study.calls["ran"] = study.is_large == (study.example % 2 == 0)
    study.calls["labelled"] = study.example < 3


@fault(Refused(("group",)))
def one_group(study, rng):
    study.calls["team"] = "ours"
    study.options["group"] = "team"


@fault(
    Refused(("SMALL", "case"), never="--logged"),
    **dict.fromkeys(("wide", "files"), Impossible("Each system is named once.")),
)
def systems_differ_only_in_letter_case(study, rng):
    study.calls.loc[study.calls.index[~study.is_large & study.calls["ran"]][20], "model"] = "SMALL"


@fault(Refused(("team",)), **NO_JOIN)
def group_differs_within_an_example(study, rng):
    study.describe(team=[f"t{at % 60}" for at in range(N)])
    study.mark("team", "elsewhere")
    study.options["group"] = "team"
