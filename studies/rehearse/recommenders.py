"""A simulated generator and encoder for a study's own windows, set to the figures of arXiv 2608.10441."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ...adapters.models.caller import PAPER
from ...adapters.models.model import Model, Request
from ...adapters.recsys.encoders import lsa
from ...adapters.recsys.prompts import FALLBACK, HYPOTHESES_SCHEME, SUMMARY_SCHEME, HypothesisPrompting, strength
from ...analyses.she.cheap import cheap_features
from ...analyses.she.heads import window_folds
from ...core.arrays import Floats
from ...core.windows import FACETS, Hypotheses, Windows
from ...sim.hypotheses import HypothesisWorld, draw_hypotheses
from ..papers.recommenders.arms import base_and_head, blocks_of
from ..papers.recommenders.config import Recommend
from ..papers.recommenders.prepare import embed, embedded_hypotheses


class _Published(NamedTuple):
    """One dataset's figures: the mean `lift` over the base, and the `distinctiveness` under a hosted encoder."""

    world: HypothesisWorld
    lift: float
    distinctiveness: float


_GROUNDED = HypothesisWorld(grounded=True, faithful=True)
#: The paper gives no distinctiveness for Amazon. A dataset that it does not use gets MIND's figures.
_PUBLISHED = {
    "mind": _Published(_GROUNDED, lift=0.0094, distinctiveness=0.204),
    "amazon": _Published(_GROUNDED, lift=0.0012, distinctiveness=0.204),
    "rees46": _Published(HypothesisWorld(grounded=True, overconfidence=0.142), lift=-0.0158, distinctiveness=0.104),
}
#: The strength that gives the published lift is found to within this.
_STRENGTH_TOLERANCE = 0.002


class SimulatedGenerators:
    """A config's generators and encoder. With effects, the hypotheses have the published lift on these very windows.

    The encoder is LSA, plus one direction that all texts share, as those of a hosted encoder do.
    """

    def __init__(self, config: Recommend, windows: Windows, *, with_effects: bool) -> None:
        self._config = config
        self._windows = windows
        self._folds = window_folds(windows, config.seed)
        self._lsa = lsa(windows.items["text"].tolist())
        self._own_share = 1.0
        self._replies: dict[Request, str] = {}
        if config.generator is None:
            return
        asking = HypothesisPrompting(
            windows=windows, shown=config.shown, words=config.words, layout=config.prompts or PAPER
        )
        for_hypotheses = asking.requests(HYPOTHESES_SCHEME, config.generator)
        for_summaries = asking.requests(SUMMARY_SCHEME, config.summary_generator or config.generator)
        first_asked: dict[Request, int] = {}
        self._first_alike = np.array([first_asked.setdefault(each, at) for at, each in enumerate(for_hypotheses)])

        published = _PUBLISHED.get(config.dataset, _PUBLISHED["mind"])
        hypotheses = self._draw(self._solved(published) if with_effects else HypothesisWorld())
        for at in first_asked.values():
            self._replies[for_hypotheses[at]] = _as_json(hypotheses, at)
            self._replies[for_summaries[at]] = json.dumps({"summary": hypotheses.summary[at]})

    def reply(self, model: Model, request: Request) -> str:
        return self._replies[request]

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return (texts, d) unit vectors. Texts with no word that LSA knows have an axis of their own."""
        known = self._lsa(texts)
        own = np.column_stack([known, ~known.any(axis=1)])
        return np.column_stack([self._own_share**0.5 * own, np.full(len(own), (1 - self._own_share) ** 0.5)])

    def _draw(self, world: HypothesisWorld) -> Hypotheses:
        """Return hypotheses that keep to the prompt's fixed label. Windows with one prompt get one reply."""
        windows = self._windows
        hypotheses = draw_hypotheses(world, windows, self._config.shown, self._folds, self._config.seed)
        weak, _ = strength(windows, hypotheses)
        hypotheses.texts[weak, -1] = FALLBACK[windows.domain]
        return hypotheses.take(self._first_alike)

    def _solved(self, published: _Published) -> HypothesisWorld:
        """Set the encoder to the published distinctiveness, and return the world whose lift is nearest the paper's."""
        windows = self._windows
        encode = self._lsa
        if self._config.encoder is not None:
            facets = self.embed(self._draw(published.world).texts.ravel().tolist()).reshape(len(windows), FACETS, -1)
            distinctiveness = 1 - (facets * np.roll(facets, 1, axis=1)).sum(axis=-1).mean()
            self._own_share = published.distinctiveness / max(distinctiveness, published.distinctiveness)
            encode = self.embed
        material = embed(windows, None, encode, self._config.shown)
        base, head = base_and_head(material.space, cheap_features(material.space, material.catalogue), self._folds)
        without = head.rewards(base).mean()

        def world_at(share: float) -> HypothesisWorld:
            return replace(published.world, insight=share, misdirection=share)

        @cache
        def beyond_published(share: float) -> float:
            embedded = embedded_hypotheses(self._draw(world_at(share)), encode)
            lift = head.rewards(base, *blocks_of(material.space, embedded).she).mean() - without
            return float(lift / published.lift - 1)

        if beyond_published(0.0) >= 0 or beyond_published(1.0) <= 0:
            return world_at(min(0.0, 1.0, key=lambda share: abs(beyond_published(share))))
        return world_at(optimize.brentq(beyond_published, 0.0, 1.0, xtol=_STRENGTH_TOLERANCE))


def _as_json(hypotheses: Hypotheses, window: int) -> str:
    """Return one window's reply under scheme B."""
    guesses = [
        {
            "hypothesis": text,
            "confidence": confidence,
            "evidence_indices": (np.flatnonzero(cited[hypotheses.shown[window]]) + 1).tolist(),
        }
        for text, confidence, cited in zip(
            hypotheses.texts[window], hypotheses.confidence[window], hypotheses.cited[window], strict=True
        )
    ]
    return json.dumps({"hypotheses": guesses})
