"""Simulated readers: a world's score for each call, written as a reply that earns that score."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from ...adapters.answers.grades import Scale, rubric_scale
from ...adapters.answers.published import contains, normalise
from ...adapters.models.caller import PAPER
from ...adapters.models.model import Model, Request
from ...adapters.rag.prompts import CUE
from ...adapters.rag.questions import RagQuestion
from ...core.arrays import Floats
from ...core.readers import TOLERANCE
from ...core.seeds import stream
from ...sim.readers.draw import draw_panel, layout_of
from ...sim.readers.kernel import TENTHS
from ..papers.readers.config import Collect
from ..papers.readers.scoring import condition_jobs
from ..worlds.loading import world_of
from ..worlds.readers import ReaderWorld


class _Published(NamedTuple):
    """The preset that is fitted to one arm of arXiv 2608.17781, and the arm's test-retest figures in appendix F.

    Attributes:
        sign_change, most_sign_change: the share of signs that change between runs, overall and for one reader at most.
    """

    preset: str
    sign_change: float
    most_sign_change: float


#: By operator and arm. The paper did not repeat the forced choice, nor give a largest share for leave-one-out.
_PUBLISHED = {
    ("loo", "open"): _Published("leave-one-out", 0.123, 0.123),
    ("single", "open"): _Published("ramdocs", 0.104, 0.373),
    ("single", "choice"): _Published("ramdocs-choice", 0.104, 0.104),
    ("single", "verdict"): _Published("raguard", 0.216, 0.664),
}
#: With no effects, this share of calls gets an unrelated score, and nothing else moves one.
_NULL_NOISE = 0.2
#: The chances that a call changes between runs, among which each reader's is chosen.
_CHANCES = np.linspace(0, 0.5, 251)
#: The presets add documents' effects up, so readers would gain far more from their own sets than the paper's did.
#: Only this share of a set's effect is kept.
_SET_EFFECT = 0.2
_WRONG_WORD = "zzz"
_DIMENSIONS = 64


def embed_words(texts: Sequence[str]) -> Floats:
    """Return (texts, d) vectors that are near when the texts share words."""
    return np.asarray(HashingVectorizer(n_features=_DIMENSIONS).transform(texts).toarray())


def _world(config: Collect, arm: str, queries: int, *, with_effects: bool) -> ReaderWorld:
    """Return the world of one arm, with the config's panel. Only F1 gives an open answer part of the credit."""
    world = world_of(ReaderWorld, _PUBLISHED[config.operator, arm].preset)
    world = replace(world.with_panel(max(len(config.readers), 2), config.repeats), queries=max(queries, 2))
    if config.leave_one_out:
        world = replace(world, documents=config.documents)
    if config.score != "f1" or config.scorer or config.judge:
        world = replace(world, scores="binary")
    if with_effects:
        return world
    return replace(world.made_alike(), activity=0.0, interaction=0.0, decoding_noise=_NULL_NOISE)


class _ArmScores:
    """Every reader's score on every query in one arm, for any documents."""

    def __init__(self, config: Collect, arm: str, queries: int, *, with_effects: bool) -> None:
        self._world = _world(config, arm, queries, with_effects=with_effects)
        self._panel = draw_panel(self._world, config.seed, f"rehearsal of {arm}")
        self._with_effects = with_effects
        conditions = layout_of(self._world).conditions
        sets = np.vstack([conditions, np.zeros_like(conditions[:1])])  # and the closed book
        runs = [self._panel.score(sets, run) for run in range(config.repeats)]
        if with_effects:
            published = _PUBLISHED[config.operator, arm]
            runs[1:] = [self._rerun(runs[0], published, f"{arm}, run {run}") for run in range(1, config.repeats)]
        #: (readers, queries) by the documents that are shown, and the run.
        self._scores = {
            (tuple(np.flatnonzero(shown).tolist()), run): scores[..., at]
            for run, scores in enumerate(runs)
            for at, shown in reversed(list(enumerate(sets)))
        }

    def of(self, shown: tuple[int, ...], run: int) -> Floats:
        """Return (readers, queries) the scores with the documents at `shown`."""
        if (shown, run) not in self._scores:
            self._scores[shown, run] = self._of_chosen_set(shown, run)
        return self._scores[shown, run]

    def _of_chosen_set(self, shown: tuple[int, ...], run: int) -> Floats:
        places = np.arange(self._world.width)
        chosen, first = np.moveaxis(
            self._panel.score(np.array([np.isin(places, shown), places < len(shown)]), run), 2, 0
        )
        if not self._with_effects or self._world.scores == "binary":
            return np.asarray(chosen)
        return np.asarray(first + _SET_EFFECT * (chosen - first)).round(1)

    def _rerun(self, first: Floats, published: _Published, use: str) -> Floats:
        """Return `first` (readers, queries, sets) with enough calls moved by one step to change the published signs."""
        readers = len(first)
        wanted = np.full(readers, (readers * published.sign_change - published.most_sign_change) / (readers - 1))
        wanted[-1] = published.most_sign_change
        step = 1 if self._world.scores == "binary" else 1 / TENTHS
        moved = np.where(first < 0.5, first + step, first - step).round(6)
        luck = stream(self._panel.seed, use).random(first.shape)
        reached = np.array([self._sign_change(first, np.where(luck < each, moved, first)) for each in _CHANCES])
        chances = _CHANCES[np.abs(reached - wanted).argmin(axis=0)]
        return np.where(luck < chances[:, None, None], moved, first)

    def _sign_change(self, first: Floats, second: Floats) -> Floats:
        """Return (readers,) the share of signs that differ, among the utilities that are nonzero in either run."""
        utilities = layout_of(self._world).utilities(np.array([first, second])[..., :-1])
        one, other = np.where(np.abs(utilities) > TOLERANCE, np.sign(utilities), 0)
        return np.asarray((one != other).sum(axis=(1, 2)) / np.maximum(((one != 0) | (other != 0)).sum(axis=(1, 2)), 1))


class SimulatedReaders:
    """The readers of a config, and any judge, in the paper's world or in one where only noise moves a score."""

    def __init__(self, config: Collect, questions: Sequence[RagQuestion], *, with_effects: bool) -> None:
        self._config = config
        self._questions = questions
        self._places = {model.name: at for at, model in enumerate(config.readers)}
        self._arms = {arm: _ArmScores(config, arm, len(questions), with_effects=with_effects) for arm in config.arms}
        self._calls = {
            job.request(arm, config.prompts or PAPER): (arm, number, job.shown)
            for number, question in enumerate(questions)
            for arm in config.arms
            for job in condition_jobs([question], arm, config)
        }
        self._numbers = {question.text: number for number, question in enumerate(questions)}

    def reply(self, model: Model, request: Request) -> str:
        if model.name not in self._places:
            return _judgement(request.text, str(self._config.rubric))
        arm, number, shown = self._calls.get(request) or self._chosen_set(request)
        score = self._arms[arm].of(shown, request.repeat)[self._places[model.name], number]
        return f"{CUE} {answer_scoring(score, self._questions[number], arm)}"

    def _chosen_set(self, request: Request) -> tuple[str, int, tuple[int, ...]]:
        """Return the arm, the question's number and the passages of a call of the transfer experiment."""
        number = self._numbers[request.question]
        passages = self._questions[number].passages
        context = f"\n{request.context}\n"
        return "open", number, tuple(at for at, passage in enumerate(passages) if f"\n{passage.whole}\n" in context)


def answer_scoring(score: float, question: RagQuestion, arm: str) -> str:
    """Return an answer that is right if `score` is 1, and wrong if it is 0.

    Between them, wrong words follow the right answer. Each tenth less adds at least one, so that F1 keeps the order of
    the scores even where a short answer cannot come near them.
    """
    if arm == "choice":
        return "A" if (question.options[0] == question.right_option) == (score == 1) else "B"
    gold = question.gold[0]
    if question.claim:
        return gold if score == 1 else str(gold != "True")
    if score == 0:
        return _WRONG_WORD
    words = len(normalise(gold).split())
    wrong_words = 0
    for tenths in range(TENTHS - 1, round(TENTHS * score) - 1, -1):
        wrong_words = max(wrong_words + 1, round(2 * words * (TENTHS / tenths - 1)))
    return " ".join([*gold.split(), *[_WRONG_WORD] * wrong_words])


def _judgement(prompt: str, rubric: str) -> str:
    """Return a judge's reply: the top of the rubric's scale if the answer holds a right one, and else its foot."""
    parts = dict(re.findall(r"<(reference|answer)>\n(.*?)\n</\1>", prompt, re.DOTALL))
    is_right = any(contains(parts["answer"], gold) for gold in parts.get("reference", "").splitlines())
    scale = rubric_scale(rubric) or Scale(0, 1)
    return f"Score: {scale.high if is_right else scale.low:g}"
