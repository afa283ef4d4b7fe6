"""The options of `collect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ...adapters.answers.grades import rubric_scale
from ...adapters.answers.metrics import METRICS
from ...adapters.scores.layout import Layout, prices_a_call
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.settings import Encoding, Names, Option
from ..audit.settings import LEAST_FINAL_ROWS
from ..choose.settings import GoalSettings

SIGNALS = ("confidence", "answer", "tokens_out")


@dataclass(frozen=True, kw_only=True)
class CollectSettings(GoalSettings):
    """Which columns hold the questions, whom to ask, how to score the answers, and what to decide."""

    text: Annotated[str | None, Option("The question.", "COL")] = None
    messages: Annotated[
        str | None,
        Option("A conversation, to send as it is. Default: the column messages, or a log's requests.", "COL"),
    ] = None
    reference: Annotated[str | None, Option("The right answer, or a list of them.", "COL")] = None
    choices: Annotated[Names, Option("The options: a column for each, or one column of lists.")] = ()
    id: Annotated[str | None, Option("Names the question. Default: the column id, or the row's number.", "COL")] = None
    features: Annotated[Names, Option("Further columns that are known before any call, for a router.")] = ()
    group: Annotated[str | None, Option("Questions that are not independent, such as one user's.", "COL")] = None
    drop: Annotated[bool, Option("Drop and count rows with no question or no right answer.")] = False
    encoding: Encoding = None

    model: Annotated[
        Any, Option("A model to ask. Repeat it, from cheap to dear.", "NAME", typed_as=list[str] | None)
    ] = None
    systems: Annotated[
        Path | None, Option("A TOML file of systems, each with its own prompts, settings and prices.", "FILE")
    ] = None
    base_url: Annotated[str | None, Option("An OpenAI-compatible endpoint. Without one, models run here.")] = None
    key_env: Annotated[str | None, Option("The variable that holds the key for --base-url.")] = None
    system_prompt: Annotated[str | None, Option("The system prompt of every system that has none.")] = None
    template: Annotated[str | None, Option("Their prompt, with {COLUMN} for any column. Default: the question.")] = None
    max_tokens: Annotated[int, Option("Their longest reply.")] = 512
    check_models: Annotated[bool | None, Option("Look each model up in its endpoint's list first. Default: yes.")] = (
        None
    )
    price: Annotated[Any, Option("A system's price in dollars a call. Repeat it.", "NAME=USD", typed_as=Names)] = None
    prices: Annotated[
        Any, Option("A price list: system, input, output, in dollars a million tokens.", "FILE", typed_as=str | None)
    ] = None
    list_prices: Annotated[bool, Option("Price tokens at the providers' list prices. --prices overrides them.")] = False

    metric: Annotated[
        str | None, Option("stated, match, contains, f1, choice or number. Default: by the right answers' kind.")
    ] = None
    scorer: Annotated[Any, Option("Your function of (answer, row).", "MODULE:NAME", typed_as=str | None)] = None
    judge: Annotated[Any, Option("A model that scores each answer by --rubric.", "NAME", typed_as=str | None)] = None
    rubric: Annotated[str | None, Option("How the judge is to score.")] = None

    agree_with: Annotated[
        str | None, Option("With no right answers: a reply scores 1 if it agrees with this system's.", "NAME")
    ] = None
    also: Annotated[
        Any,
        Option("Limit: keep this share of a second metric, or of your MODULE:NAME.", "METRIC=SHARE", typed_as=Names),
    ] = None
    signals: Annotated[Names, Option("What a cascade may read. Default: confidence, answer and tokens_out.")] = ()
    up_to: Annotated[
        int | None, Option("Ask at most this many. Drop the systems that are out, and stop once it is clear.", "N")
    ] = None

    max_spend: Annotated[float | None, Option("Spending cap, in dollars.")] = None
    dry_run: Annotated[bool, Option("Say what is left to ask and its cost, and stop.")] = False
    cache: Annotated[Path | None, Option("What is stored so far. Default: OUT/cache.sqlite.", recorded=False)] = None
    out: Annotated[Path | None, Option("Folder of the run. Default: snrfloor-runs/NAME.", recorded=False)] = None

    def check(self) -> None:
        super().check()
        object.__setattr__(self, "price", prices_a_call(self.price))
        object.__setattr__(self, "also", Layout(also=self.also).also)
        if self.text is not None and self.messages is not None:
            raise InputError("Name the requests once: as --text, or as --messages.")
        for name in self.signals:
            check_choice("signal", name, SIGNALS)
        if not self.model and self.systems is None:
            raise InputError("Name the systems to ask: --model A --model B, or a file of them as --systems.")
        if self.price is not None and (self.prices is not None or self.list_prices):
            raise InputError("Give the prices once: as --price, or as --prices and --list-prices.")
        if self.key_env is not None and self.base_url is None:
            raise InputError("--key-env names the key for --base-url. Pass both, or set key_env in --systems.")
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
            if self.scorer is not None or self.judge is not None:
                raise InputError("Score in one way: by --metric, --scorer or --judge.")
        if self.up_to is not None:
            check_whole("up_to, the most questions to ask,", self.up_to, LEAST_FINAL_ROWS)
        if self.max_spend is not None:
            check_number("max_spend", self.max_spend, 0)
        if self.agree_with is not None:
            self._check_agreement()
        if self.quality is not None and self.scorer is None and self.judge is None and self.systems is None:
            check_number("quality, a mean score,", self.quality, 0, 1)

    def _check_agreement(self) -> None:
        if self.of not in (None, self.agree_with):
            raise InputError(f"With --agree-with, the reference is {self.agree_with!r} itself. Leave out --of.")
        if self.reference is not None or self.scorer is not None:
            raise InputError("--agree-with takes the place of --reference and --scorer. Leave one of them out.")
        if self.rubric is not None and rubric_scale(self.rubric) != (0, 1):
            raise InputError("A judge scores agreement from 0 to 1. Give --rubric that scale, or leave it out.")

    @property
    def needs_prices(self) -> bool:
        """Whether a goal or a limit is given."""
        asked = (self.keep, self.quality, self.spend, self.worth, self.of, self.segments, self.p95, self.agree_with)
        return any(each is not None for each in asked) or bool(self.exclude or self.also)

    def out_folder(self, questions: Any) -> Path:
        """Return the folder of a run on these `questions`."""
        name = Path(questions).stem if isinstance(questions, str | Path) else "questions"
        return Path("snrfloor-runs") / name if self.out is None else self.out

    def recorded(self) -> dict[str, Any]:
        """Return the settings as text. The result lists the systems in full."""
        kept = {name: value for name, value in super().recorded().items() if name != "model"}
        as_text = ("systems", "prices", "scorer", "judge")
        return kept | {name: None if kept[name] is None else _short(kept[name]) for name in as_text}


def _short(given: Any) -> str:
    return getattr(given, "__name__", str(given)[:200])
