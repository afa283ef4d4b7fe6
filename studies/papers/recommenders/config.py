"""The `[recommend]` table of a config, and the command-line options that override it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from ....adapters.datasets.register import WINDOW_READERS
from ....adapters.models.caller import LAYOUTS
from ....adapters.models.model import Model
from ....adapters.own.parts import OwnPart, only
from ....adapters.recsys.cohort import Cohort
from ....adapters.recsys.rees46 import KNOWN
from ....analyses.policies import POLICIES
from ....analyses.she.cheap import FEATURES, SLATE_FEATURES, Slices
from ....analyses.she.training import Training
from ....core.errors import InputError, check_choice, check_number, check_whole
from ....core.seeds import check_seed
from ....serving.gates import Gate

# The token budget of three hypotheses: an allowance for the JSON around them, and one for each of `words`.
_JSON_TOKENS = 200
_TOKENS_PER_WORD = 10


@dataclass(frozen=True, kw_only=True)
class Recommend:
    """Which windows to study, and with which models. With no `generator` no language model is used.

    docs/how-to/recommenders.md describes each setting.
    """

    #: The parts that a user can bring.
    roles: ClassVar[tuple[str, ...]] = ("generator", "encoder", "backbone", "policy")

    dataset: str
    path: str | None = None
    label: str = ""
    cohort: Cohort = field(default_factory=Cohort)
    generator: Model | None = None
    summary_generator: Model | None = None
    prompts: str | None = None
    encoder: Model | None = None
    own: tuple[OwnPart, ...] = ()
    lsa_backbones: bool = False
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
        self._make_way_for_own_parts()
        check_choice("dataset", self.dataset, WINDOW_READERS)
        check_whole("shown", self.shown, 1, 1000)
        check_whole("words", self.words, 3, 200)
        check_whole("retries", self.retries, 0, 10)
        check_whole("n_resamples", self.n_resamples, 19)
        check_number("hit_share", self.hit_share, 0, 0.5, strict=True)
        check_seed(self.seed)
        if self.gate:
            self._check_gate()
        for name in self.policies or ():
            check_choice("policy (your own goes in [recommend.own]) called", name, POLICIES)
        if self.max_spend is not None:
            check_number("max_spend", self.max_spend, 0)
        if self.generator and self.generator.max_tokens < self.least_tokens:
            raise InputError(f"Three hypotheses may not fit the generator's max_tokens. Set it to {self.least_tokens}.")
        if self.prompts is not None:
            check_choice("prompts", self.prompts, LAYOUTS)
        if self.summary_generator and not self.generator:
            raise InputError("A summary_generator serves scheme A only. Add a generator for the hypotheses.")
        names = [model.name for model in (self.generator, self.summary_generator, self.encoder) if model]
        if len(set(names)) < len(names):
            raise InputError("Two of the generators and the encoder have the same name. Give each its own.")
        self._check_cohort()

    def _make_way_for_own_parts(self) -> None:
        """Put each of the user's parts in the place of the config's."""
        if only(self.own, "generator"):
            if self.generator is not None:  # the label was about it
                object.__setattr__(self, "label", "")
            object.__setattr__(self, "generator", None)
            object.__setattr__(self, "summary_generator", None)
        if only(self.own, "encoder"):
            object.__setattr__(self, "encoder", None)
        if only(self.own, "backbone"):
            object.__setattr__(self, "backbones", replace(self.backbones, seeds=0))
            object.__setattr__(self, "lsa_backbones", False)

    def _check_gate(self) -> None:
        own_features = KNOWN if self.dataset == "rees46" else SLATE_FEATURES
        readable = [*FEATURES, *own_features, *vars(self.slices)]
        for name in Gate(self.gate).columns:
            check_choice("feature or slice for the gate called", name, readable)

    def _check_cohort(self) -> None:
        """Refuse a setting of the cohort that this dataset's reader would pass over."""
        unused = ["candidates"] if self.dataset == "rees46" else ["horizon_minutes", "purchases"]
        if self.dataset != "interactions":
            unused += ["domain", "columns", "encoding"]
        defaults = Cohort()
        for name in unused:
            if getattr(self.cohort, name) != getattr(defaults, name):
                raise InputError(f"The cohort's {name} does not apply to {self.dataset}. Leave it out.")

    @property
    def generator_name(self) -> str | None:
        """What writes the hypotheses, or None if they are made with no model."""
        named = self.generator or only(self.own, "generator")
        return None if named is None else named.name

    @property
    def encoder_name(self) -> str | None:
        """What embeds the texts, or None for LSA."""
        named = self.encoder or only(self.own, "encoder")
        return None if named is None else named.name

    @property
    def least_tokens(self) -> int:
        """The smallest `max_tokens` that a generator may have."""
        return _JSON_TOKENS + _TOKENS_PER_WORD * self.words

    def pointed_at(self, base_url: str | None, models: Sequence[str], key_env: str | None) -> "Recommend":
        """Return the config with another generator, or with its generator on another endpoint."""
        if len(models) + bool(only(self.own, "generator")) > 1:
            raise InputError("A [recommend] study has one generator. Pass --model once, and not beside your own.")
        config = self._with_generator(models[0]) if models else self
        generator = config.generator
        if generator is None:
            if base_url or key_env:
                raise InputError("This config has no generator to send there. Name one with --model.")
            return config

        def following(other: Model | None) -> Model | None:
            shares_endpoint = other is not None and other.hosted and other.base_url == generator.base_url
            return other.at(base_url, key_env) if other is not None and shares_endpoint else other

        return replace(
            config,
            generator=generator.at(base_url, key_env),
            summary_generator=following(config.summary_generator),
            encoder=following(config.encoder),
        )

    def _with_generator(self, name: str) -> "Recommend":
        """Return the config with this generator. A new one takes the old one's endpoint, and not its label."""
        old = self.generator
        if old is not None and name in (old.model, old.name):
            return self
        new = Model(model=name, max_tokens=self.least_tokens)
        if old is not None:
            new = replace(new, base_url=old.base_url, key_env=old.key_env)
        return replace(self, generator=new, summary_generator=None, label="")
