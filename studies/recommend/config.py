"""The `[recommend]` table of a config, and the command-line options that override it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...adapters.datasets.register import WINDOW_READERS
from ...adapters.models.model import Model
from ...adapters.recsys.cohort import Cohort
from ...adapters.recsys.rees46 import KNOWN
from ...analyses.policies import POLICIES
from ...analyses.she.cheap import FEATURES, SLATE_FEATURES, Slices
from ...analyses.she.sequence import Training
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.seeds import check_seed
from ...serving.gates import Gate

_ROOM_FOR_JSON, _TOKENS_A_WORD = 200, 10


@dataclass(frozen=True, kw_only=True)
class Recommend:
    """docs/recommenders.md describes each setting. With no `generator` no language model is used."""

    dataset: str
    path: str | None = None
    label: str = ""
    cohort: Cohort = field(default_factory=Cohort)
    generator: Model | None = None
    encoder: Model | None = None
    shown: int = 50
    words: int = 30
    retries: int = 2
    slices: Slices = field(default_factory=Slices)
    gate: str = "sparse == 1 or multi_intent == 1"
    hit_share: float = 0.25
    backbones: Training = field(default_factory=Training)
    policies: tuple[str, ...] | None = None
    controls: bool = True
    max_spend: float | None = None
    n_resamples: int = 999
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("dataset", self.dataset, WINDOW_READERS)
        for name, least, most in (("shown", 1, 1000), ("words", 3, 200), ("retries", 0, 10)):
            check_whole(name, getattr(self, name), least, most)
        check_whole("n_resamples", self.n_resamples, 19)
        check_number("hit_share", self.hit_share, 0, 0.5, strict=True)
        check_seed(self.seed)
        known = (*FEATURES, *KNOWN) if self.dataset == "rees46" else (*FEATURES, *SLATE_FEATURES)
        for name in Gate(self.gate).columns if self.gate else ():
            check_choice("feature or slice for the gate called", name, [*known, *vars(self.slices)])
        for name in self.policies or ():
            check_choice("policy", name, POLICIES)
        if self.max_spend is not None:
            check_number("max_spend", self.max_spend, 0)
        if self.generator and self.generator.max_tokens < self.least_tokens:
            raise InputError(f"Three hypotheses may not fit the generator's max_tokens. Set it to {self.least_tokens}.")
        if self.generator and self.encoder and self.generator.name == self.encoder.name:
            raise InputError("The generator and the encoder have the same name. Give each its own.")
        usual, unused = Cohort(), ["candidates"] if self.dataset == "rees46" else ["horizon_minutes"]
        for name in unused + ["domain", "columns"] * (self.dataset != "interactions"):
            if getattr(self.cohort, name) != getattr(usual, name):
                raise InputError(f"The cohort's {name} does not apply to {self.dataset}. Leave it out.")

    @property
    def least_tokens(self) -> int:
        return _ROOM_FOR_JSON + _TOKENS_A_WORD * self.words

    def pointed_at(self, base_url: str | None, models: Sequence[str], key_env: str | None) -> "Recommend":
        """With another generator, or with its generator on another endpoint."""
        if len(models) > 1:
            raise InputError("A [recommend] study has one generator. Pass --model once.")
        generator, encoder, label = self.generator, self.encoder, self.label
        if models and not (generator and models[0] in (generator.model, generator.name)):
            where = {"base_url": generator.base_url, "key_env": generator.key_env} if generator else {}
            generator, label = Model(model=models[0], max_tokens=self.least_tokens, **where), ""  # type: ignore[arg-type]
        if generator is None:
            if base_url or key_env:
                raise InputError("This config has no generator to send there. Name one with --model.")
            return self
        if encoder and encoder.base_url and encoder.base_url == generator.base_url:  # one endpoint serves both
            encoder = encoder.at(base_url, key_env)
        return replace(self, generator=generator.at(base_url, key_env), encoder=encoder, label=label)
