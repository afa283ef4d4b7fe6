"""Simulated worlds in prose. A sentence is said only of the worlds in which its settings have an effect."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...analyses.routing.patterns import PATTERNS
from ...core.wording import joined
from ...sim.rewards.shapes import SHAPES
from ...sim.rewards.tuning import NOISES
from ...studies.validate.result import SimulatedWorld
from ..validate import written
from ..validate_phases import setting_in_words

_SETTING = re.compile(r"\{(\w+)\}")
#: Values that a sentence gives in other words.
_WORDS = {
    "noise": {
        "gaussian": "normal",
        "heavy": "heavy-tailed",
        "binary": "that of right or wrong answers",
        "ndcg": "that of NDCG@10",
        "grouped": "normal and shared within groups",
    },
    "shape": {"none": "absent", "clusters": "constant within clusters", "regimes": "constant within regimes"},
    "operator": {"loo": "leaving each document out", "single": "giving each document alone"},
    "scores": {"binary": "right or wrong", "direct": "drawn directly as utilities"},
}
_BUILT_IN = {"noise": {*NOISES}, "shape": {*SHAPES, *PATTERNS}}


class _Sentence(NamedTuple):
    """A `text` with settings' names in braces, and whether it `applies` to a world with some settings."""

    text: str
    applies: Callable[[Mapping[str, Any]], Any] = lambda settings: True


def _if_set(name: str, text: str) -> _Sentence:
    return _Sentence(text, lambda settings: settings.get(name) is not None)


def _if_any(name: str, text: str) -> _Sentence:
    return _Sentence(text, lambda settings: settings[name])


_EFFECT = (
    _Sentence("The SNR, which is the mean effect of the costly call over its standard deviation, was {snr}."),
    _Sentence(
        "The heterogeneity, which is the standard deviation of the part of the effect that the features predict over "
        "that of the rest, was {heterogeneity}."
    ),
    _if_any("heterogeneity", "The predictable part was {shape}."),
)
_GROUPS = "Examples came in groups, with a correlation of {group_correlation} within each."
#: The sentences for each class of world.
_SENTENCES: Mapping[str, Sequence[_Sentence]] = {
    "RewardWorld": (
        *_EFFECT,
        _Sentence("There were {cells} clusters.", lambda settings: settings["shape"] == "clusters"),
        _Sentence("The number of features was {features}.", lambda settings: isinstance(settings["features"], int)),
        _Sentence("Features were drawn from {features}.", lambda settings: isinstance(settings["features"], str)),
        _if_any("useless", "Further features, {useless} in number, were unrelated to the effect."),
        _Sentence("The noise was {noise}."),
        _Sentence(_GROUPS, lambda settings: (settings["group_size"] or 1 + (settings["noise"] == "grouped")) > 1),
    ),
    "RewardsLike": (_Sentence("We kept the real features and noise, and planted a known effect."), *_EFFECT),
    "SystemWorld": (
        _Sentence(
            "There were {systems} systems, whose mean scores rose with their prices from {worst} to {best}. The "
            "dearest cost {price_ratio} times as much as the cheapest."
        ),
        _Sentence("The noise was {noise}, with a correlation of {agreement} between the systems' luck on an example."),
        _if_any(
            "heterogeneity",
            "The features, {features} in number, moved each system's shortfall from the best by up to {heterogeneity} "
            "times its mean.",
        ),
        _if_set("confidence", "Each answer had a confidence, whose correlation with its luck was {confidence}."),
        _if_set("answers", "Each system picked its answer from {answers} options."),
        _if_set("length", "A reply's shortness had a correlation of {length} with its luck."),
        _if_set("checker", "A paid check of each reply had a correlation of {checker} with its score."),
        _if_set(
            "segments", "There were {segments} segments, and the cheapest system lost {segment_harm} on the smallest."
        ),
        _if_set("latency", "Latencies were lognormal, with a mean of {latency} ms for the cheapest system."),
        _if_set("tradeoff", "On a second metric, cheaper systems lost up to {tradeoff}."),
        _if_any("cost_spread", "The costs of calls were lognormal, with a sigma of {cost_spread}."),
        _Sentence(_GROUPS, lambda settings: settings["group_size"] > 1),
        _if_set("logging", "The data were a log of one system a request, with a share of {exploration} at random."),
        _if_set(
            "labelled",
            "A judge gave the scores, with a bias of up to {judge_bias}, and a share of {labelled} had trusted labels.",
        ),
    ),
    "ReaderWorld": (
        _Sentence("There were {readers} readers. Their scores were {scores}."),
        _Sentence("Utility was measured by {operator}.", lambda settings: settings["scores"] != "direct"),
        _Sentence(
            "The share of their differences that lasted across queries was {activity_stability} for which documents "
            "move them, {ordinal_stability} for how they rank documents, and {signed_stability} for whether a document "
            "helps or harms."
        ),
    ),
    "ReadersLike": (_Sentence("The share of the readers' differences that lasted across queries was {stability}."),),
    "OwnWorld": (_Sentence("The data were drawn by a custom function, named {function}."),),
}


def worlds_in_prose(worlds: Sequence[SimulatedWorld]) -> Iterator[str]:
    """Yield what the worlds were, with every setting that was varied."""
    for model in dict.fromkeys(each.model for each in worlds):
        own = [each.settings for each in worlds if each.model == model]
        said = {"n", "queries", "real"}
        for sentence in _SENTENCES.get(model, ()):
            if chosen := [settings for settings in own if sentence.applies(settings)]:
                said.update(_SETTING.findall(sentence.text))
                text = _filled(sentence.text, chosen)
                is_of_all = len(chosen) == len(worlds)
                yield text if is_of_all else f"In {len(chosen)} of the worlds, {text[0].lower()}{text[1:]}"
        names = dict.fromkeys(name for settings in own for name in settings if name not in said)
        values = {name: dict.fromkeys(written(settings.get(name)) for settings in own) for name in names}
        varied = [
            f"{setting_in_words(name)} ({joined([*each], 'or')})" for name, each in values.items() if len(each) > 1
        ]
        if varied:
            yield f"We varied the setting{'s' * (len(varied) > 1)} {joined(varied)}."
    yield "The table of worlds lists every setting."


def _filled(text: str, worlds: Sequence[Mapping[str, Any]]) -> str:
    """Return the text with each setting's values in these worlds."""

    def values(found: re.Match[str]) -> str:
        given = dict.fromkeys(written(settings[found[1]]) for settings in worlds)
        return joined([_in_words(found[1], each) for each in given], "or")

    return _SETTING.sub(values, text)


def _in_words(name: str, value: str) -> str:
    if name in _BUILT_IN and value not in _BUILT_IN[name]:
        return f"given by a custom function, named {value}"
    return _WORDS.get(name, {}).get(value, value)
