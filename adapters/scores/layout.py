"""The options that say where a table keeps its scores, costs and features. Every command shares them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, NamedTuple

from ...core.cells import SEPARATORS, SYSTEM, to_number
from ...core.errors import InputError, check_choice, check_number
from ...core.settings import Encoding, HigherIsBetter, LowerIsBetter, Names, Option, Settings, as_names
from ..answers.metrics import METRICS

NEEDS_BOTH = "Every example needs both rewards: run both systems on the same examples."
LOG_HINT = "If this is a log in which each request went to one system, pass --logged."
_ONE_SAMPLE = "--{} is about one reply, so samples cannot be averaged. Keep one each."
_NOT_IN_A_LOG = "This needs each system's answer to the same request, which a log lacks. Drop --{}."
#: These options say how one file is to be read, and not where things are in every file of its kind.
_ABOUT_ONE_FILE = ("examples", "drop", "encoding", "list_prices", "partial")
#: The options that name a reply's signals, and all that name a column of it other than its score and its cost.
SIGNAL_OPTIONS = ("confidence", "answer", "tokens_out", "signals")
REPLY_OPTIONS = (*SIGNAL_OPTIONS, "signal_cost", "latency", "also")
#: Each of the pairs in a text such as "Right=1,Wrong=0". A name may hold a comma.
_PAIRS = re.compile(r"(.+?=[^,=]*(?=,.*=)|.+),?")


class ReplyColumn(NamedTuple):
    """A `column` that one of `REPLY_OPTIONS` names. In a wide table, each system has its own spelling of it."""

    option: str
    column: str

    @property
    def name(self) -> str:
        """What a `ScoreTable` calls it."""
        return self.column.replace(SYSTEM, "").strip(SEPARATORS) if self.option in ("signals", "also") else self.option


@dataclass(frozen=True, kw_only=True)
class ScoreLayout(Settings):
    """Where a table keeps each system's scores. An option that is "" stops a column from naming itself."""

    id: Annotated[str | None, Option("Names the example. Systems' rows are joined on it.", "COL")] = None
    system: Annotated[str | None, Option("In long form, names the system. Default: each file is one.", "COL")] = None
    score: Annotated[str | None, Option("The score, in long form or in each system's file.", "COL")] = None
    systems: Annotated[Names, Option("In wide form, the columns of scores; otherwise, the systems to keep.")] = ()
    base: Annotated[str | None, Option("The first of two such systems: the one without the call.", "NAME")] = None
    costly: Annotated[str | None, Option("The second: the one with the call.", "NAME")] = None
    delta: Annotated[str | None, Option("Their difference, in place of base and costly.", "COL")] = None
    reference: Annotated[
        str | None, Option("Right answers, to score text answers by; or the one right answer of all rows.", "COL")
    ] = None
    metric: Annotated[
        str | None, Option("How answers are scored: match (exact; default), stated, f1, contains, choice or number.")
    ] = None
    grades: Annotated[Any, Option("The score of each grade that is a word.", "WORD=SCORE", typed_as=Names)] = None
    lower_is_better: LowerIsBetter = False
    higher_is_better: HigherIsBetter = False
    examples: Annotated[
        Any, Option("A table with a row per example, joined on the id.", "FILE", typed_as=str | None, recorded=False)
    ] = None
    group: Annotated[str | None, Option("Examples that are not independent, such as one user's.", "COL")] = None
    repeat: Annotated[str | None, Option("Numbers an example's samples, to be averaged.", "COL")] = None
    logged: Annotated[bool, Option("The table is a log: a row for each request, with the system that ran.")] = False
    propensity: Annotated[
        str | None, Option("In a log, the chance that the request had of that system. Default: fixed shares.", "COL")
    ] = None
    label: Annotated[str | None, Option("Trusted scores of a random few rows. The score is then a judge's.", "COL")] = (
        None
    )
    drop: Annotated[bool, Option("Drop and count empty, repeated and unmatched rows.")] = False
    encoding: Encoding = None

    def check(self) -> None:
        super().check()
        object.__setattr__(self, "grades", numbers_by_name(self.grades, "--grades", "Right=1"))
        pair = given(self.base, self.costly)
        if self.delta and (pair or self.systems):
            raise InputError("Name either both rewards (--base and --costly) or their difference (--delta).")
        if pair and self.systems:
            raise InputError("Name the systems once: as --base and --costly, or as --systems.")
        if len(pair) == 1:
            raise InputError(f"Only one reward is named. {NEEDS_BOTH} Then pass --base and --costly, or --delta.")
        if self.delta and (self.score or self.system or self.reference or self.grades or self.is_partial):
            raise InputError("--delta is already a difference. Leave out the options that find each system's score.")
        if self.reference and self.grades:
            raise InputError("Score the words once: against --reference, or by --grades.")
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
        self._check_combined()

    @property
    def compares_answers(self) -> bool:
        """Whether the columns of scores hold answers, which are still to be scored."""
        return bool(self.reference)

    def _check_combined(self) -> None:
        """Refuse an option that needs another. `evaluate` does this later, since a router may supply the other."""
        if self.metric is not None and not self.compares_answers:
            raise InputError("--metric scores answers against --reference. For a column of scores, pass --score.")
        if self.propensity and not self.logged:
            raise InputError("--propensity is about a log of the system that ran. Pass --logged too.")
        if self.logged and self.label:
            raise InputError(
                "--logged and --label cannot be combined. Use the log's labelled rows alone, with --logged."
            )
        if self.logged and self.repeat:
            raise InputError("A log has one row for each request. Leave out --repeat, and name a user with --group.")

    @property
    def is_partial(self) -> bool:
        """Whether some scores have to be estimated."""
        return bool(self.logged or self.label)

    @property
    def named_systems(self) -> list[str]:
        return list(self.systems) or given(self.base, self.costly)

    def as_layout(self) -> "Layout":
        """Return the options of these settings that are about the table. A plan's own `price` is not among them."""
        return self.part(FeatureLayout).part(PricedLayout).part(Layout)


@dataclass(frozen=True, kw_only=True)
class FeatureLayout(ScoreLayout):
    """Also the columns that a router may learn from, and each call's cost and confidence."""

    features: Annotated[Names, Option("Known before the call. 'file' is the file's name.")] = ()
    categorical: Annotated[Names, Option("Features whose numbers are category codes.")] = ()
    text: Annotated[Names, Option("A feature of free text, such as the prompt.", "COL")] = ()
    slices: Annotated[Names, Option("Categories to cross into named regimes. Default: categorical features.")] = ()
    cost_col: Annotated[str | None, Option(f"Each call's cost. In wide form: cost_{SYSTEM}.", "COL")] = None
    prices: Annotated[
        Any, Option("A price list: system, input, output, in dollars a million tokens.", "FILE", typed_as=str | None)
    ] = None
    list_prices: Annotated[bool, Option("Price tokens at the providers' list prices. --prices overrides them.")] = False
    tokens_in: Annotated[str | None, Option("Each call's input tokens, for --prices. Default: tokens_in.", "COL")] = (
        None
    )
    tokens_out: Annotated[str | None, Option("Each call's output tokens. Default: tokens_out.", "COL")] = None
    confidence: Annotated[str | None, Option("How sure a system was of its answer, for cascades.", "COL")] = None

    @property
    def all_features(self) -> list[str]:
        return list(dict.fromkeys([*self.features, *self.categorical, *self.text]))

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"prices": None if self.prices is None else str(self.prices)[:200]}


@dataclass(frozen=True, kw_only=True)
class PricedLayout(FeatureLayout):
    """Also one price for each system. The plans lack this option, since their --price is that of the study's calls."""

    price: Annotated[Any, Option("A system's price in dollars a call. Repeat it.", "NAME=USD", typed_as=Names)] = None

    def check(self) -> None:
        object.__setattr__(self, "price", prices_a_call(self.price))
        if self.list_prices and self.prices is None:
            object.__setattr__(self, "prices", {})
        super().check()
        if sum([bool(self.cost_col), self.price is not None, self.prices is not None]) > 1:
            raise InputError("Give the cost once: as --cost-col, as --price, or as --prices with the token counts.")

    def _check_combined(self) -> None:
        super()._check_combined()
        if self.prices is not None:
            object.__setattr__(self, "tokens_in", self.tokens_in or "tokens_in")
            object.__setattr__(self, "tokens_out", self.tokens_out or "tokens_out")
        elif self.tokens_in or (self.tokens_out and not isinstance(self, Layout)):
            raise InputError("--tokens-in and --tokens-out are priced by a price list. Pass it as --prices.")
        if self.repeat and self.confidence:
            raise InputError(_ONE_SAMPLE.format("confidence"))
        if self.logged and self.confidence:
            raise InputError(_NOT_IN_A_LOG.format("confidence"))

    def as_layout(self) -> "Layout":
        return self.part(Layout)

    @property
    def priced_by(self) -> list[str]:
        """The columns that a call's cost comes from."""
        return given(self.cost_col) if self.prices is None else given(self.tokens_in, self.tokens_out)

    @property
    def has_costs(self) -> bool:
        return bool(self.priced_by) or self.price is not None


@dataclass(frozen=True, kw_only=True)
class Layout(PricedLayout):
    """Also what else each reply brings. An audit lacks these options, since only a plan of many systems uses them."""

    answer: Annotated[str | None, Option("Each reply's short answer, so that agreement is a signal.", "COL")] = None
    agree_with: Annotated[
        str | None, Option("With no labels: a reply scores 1 if it agrees with this system's.", "NAME")
    ] = None
    signals: Annotated[Names, Option("Other numbers that a reply brings, such as a check's.")] = ()
    signal_cost: Annotated[str | None, Option("What it cost to work out a reply's --signals.", "COL")] = None
    latency: Annotated[str | None, Option("How long each call took. Default: latency_ms or the like.", "COL")] = None
    also: Annotated[
        Any, Option("A second metric, and the share of the reference's to keep.", "COL=SHARE", typed_as=Names)
    ] = None
    partial: Annotated[bool, Option("Each system was scored on a random part of the examples. Use every score.")] = (
        False
    )

    def check(self) -> None:
        object.__setattr__(self, "also", numbers_by_name(self.also, "--also", "safe=0.99") or None)
        for name, share in (self.also or {}).items():
            if not 0 < share <= 1:
                raise InputError(f"In --also, {name!r} needs a share above 0 and at most 1. It has {share:g}.")
        super().check()

    @property
    def compares_answers(self) -> bool:
        """Under --agree-with, a --score other than the column of answers is a judge's."""
        return bool(self.reference or (self.agree_with and not self.grades and self.score in (None, self.answer)))

    def _check_combined(self) -> None:
        super()._check_combined()
        for option in ("reference", "logged", "repeat", "delta", "lower_is_better") if self.agree_with else ():
            if getattr(self, option):
                raise InputError(
                    f"--agree-with compares one answer from each system with another's, so it cannot be combined with "
                    f"--{option.replace('_', '-')}. Leave one of them out."
                )
        for option in ("logged", "label", "repeat", "delta") if self.partial else ():
            if getattr(self, option):
                raise InputError(f"--partial cannot be combined with --{option}. Leave one of them out.")
        if self.signal_cost and not self.signals:
            raise InputError("--signal-cost is the cost of --signals. Name them too.")
        for reply in self.reply_columns:
            flag = reply.option.replace("_", "-")
            if reply.option in ("signals", "also") and reply.name in ("answer", "confidence"):
                raise InputError(f"--{flag} cannot take {reply.name!r}. Pass it as --{reply.name}, or rename it.")
            if self.logged:
                raise InputError(_NOT_IN_A_LOG.format(flag))
            if self.repeat and reply.option != "also":
                raise InputError(_ONE_SAMPLE.format(flag))

    @property
    def reply_columns(self) -> list[ReplyColumn]:
        """What the options name of each reply. Its length is no signal where it cannot be one reply's."""
        options = [name for name in REPLY_OPTIONS if name != "tokens_out" or not (self.logged or self.repeat)]
        return [ReplyColumn(option, column) for option in options for column in given(*as_names(getattr(self, option)))]

    def without(self, replies: Sequence[ReplyColumn]) -> "Layout":
        """Return the options that do not read these columns."""
        kept = [reply for reply in self.reply_columns if reply not in replies]
        changes: dict[str, Any] = {reply.option: "" for reply in replies}
        changes["signals"] = [reply.column for reply in kept if reply.option == "signals"]
        changes["also"] = {reply.column: self.also[reply.column] for reply in kept if reply.option == "also"}
        if not changes["signals"]:
            changes["signal_cost"] = None
        return replace(self, **changes)

    def for_another_file(self) -> dict[str, Any]:
        """Return the options that read another file of this kind."""
        return {each.name: getattr(self, each.name) for each in fields(Layout) if each.name not in _ABOUT_ONE_FILE}


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a command needs of a table, beyond what the user's options say.

    Attributes:
        command: the start of any command that a message suggests.
        pair: whether it compares a base system with a costly one. The base runs first, so what its rows show, such as
            its confidence, is known before the costly call.
        costs: whether they are "required", read "if present", or read only "if named".
        old_prices: whether the options' prices are a saved router's, which give way to the table's own costs.
        extra: further columns to read as they are, for a gate or a saved router.
        systems: a saved router's two systems. If no option names others and the table has them, they are read so.
        may_lack: those of `REPLY_OPTIONS` that are a saved router's, and are read only if the table has their columns.
        some_systems: whether a named system may be absent, and one is enough.
        fills_gaps: whether it estimates the calls that were skipped. Otherwise their examples are left out.
        in_full: the systems whose replies a saved plan reads. An example that lacks one of them is left out.
        named_features: whether a table in memory loses its own features unless they are named.
        all_at_once: why it needs all rows in memory, and what to do instead. None if it can stream a large input.
        at_worst: whether calls that failed or were cut off get the lowest score, and are not left out.
        lowest: that score, in the user's sign, if the rows are only a part of those that set it.
    """

    command: str
    pair: bool = False
    costs: Literal["required", "if present", "if named"] = "if named"
    old_prices: bool = False
    extra: Sequence[str] = ()
    systems: Sequence[str] = ()
    may_lack: Sequence[str] = ()
    some_systems: bool = False
    fills_gaps: bool = False
    in_full: Sequence[str] = ()
    named_features: bool = False
    all_at_once: str | None = "This command needs all rows at once. Use a random sample"
    at_worst: bool = False
    lowest: float | None = None

    def known_before(self, layout: Layout) -> list[str]:
        """Return the columns that have to be known before the call."""
        return list(dict.fromkeys([*layout.all_features, *layout.slices, *self.extra]))

    def replies(self, layout: Layout) -> list[ReplyColumn]:
        """Return what is read of each reply. Of a pair, that is only the confidence."""
        return [reply for reply in layout.reply_columns if not self.pair or reply.option == "confidence"]

    def about(self, layout: Layout) -> list[str]:
        """Return the columns that describe an example, whichever system ran on it."""
        return list(dict.fromkeys([*self.known_before(layout), *given(layout.group)]))


def given(*names: str | None) -> list[str]:
    """Return the optional column names that were given."""
    return [name for name in names if name]


def prices_a_call(price: Any) -> dict[str, float] | None:
    """Return the prices by system, from a mapping or from texts such as "small=0.001"."""
    return numbers_by_name(price, "--price", "small=0.001", least=0)


def numbers_by_name(pairs: Any, flag: str, example: str, *, least: float = -float("inf")) -> dict[str, float] | None:
    """Return an option's numbers by name, from a mapping or from texts like the `example`."""

    def name_and_number(text: str) -> tuple[str, float]:
        name, _, written = text.rpartition("=")
        number = to_number(written.strip().removeprefix("$"))
        if not name or number is None:
            raise InputError(f"{flag} takes a name and its number, such as {example}. It is {text!r}.")
        return name.strip(), number

    if pairs is None:
        return None
    numbers: dict[str, float] = {}
    if not isinstance(pairs, Mapping):
        pairs = [name_and_number(pair) for text in as_names(pairs) for pair in _PAIRS.findall(text)]
    for name, number in pairs.items() if isinstance(pairs, Mapping) else pairs:
        check_number(f"In {flag}, {name!r}", number, least)
        if str(name) in numbers:
            raise InputError(f"{flag} gives {name!r} two numbers. Give it one.")
        numbers[str(name)] = float(number)
    return numbers
