"""The options that say which column of a table of many systems plays which part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ...core.cells import matches, to_number
from ...core.errors import InputError, check_number
from ...core.settings import Encoding, LowerIsBetter, Names, Option, as_names
from ..designs import DesignOptions
from ..rewards.columns import given

#: In a wide table, this stands for each system's name in the name of a column.
SYSTEM = "{system}"


@dataclass(frozen=True, kw_only=True)
class SystemColumns(DesignOptions):
    """Where a table keeps each system's scores and costs, and what it says about each example."""

    id: Annotated[str | None, Option("Names the example. Systems' rows are joined on it.", "COL")] = None
    system: Annotated[str | None, Option("In long form, names the system. Default: each file is one.", "COL")] = None
    score: Annotated[str | None, Option("In long form, the score.", "COL")] = None
    systems: Annotated[Names, Option("In wide form, the columns of scores; in long form, the systems to keep.")] = ()
    examples: Annotated[
        Any, Option("A table with a row per example, joined on the id.", "FILE", typed_as=str | None, recorded=False)
    ] = None
    cost_col: Annotated[str | None, Option(f"Each call's cost in dollars. In wide form: cost_{SYSTEM}.", "COL")] = None
    price: Annotated[Any, Option("A system's price in dollars a call. Repeat it.", "NAME=USD", typed_as=Names)] = None
    prices: Annotated[
        Any, Option("A price list: system, input, output, in dollars a million tokens.", "FILE", typed_as=str | None)
    ] = None
    tokens_in: Annotated[str | None, Option("Each call's input tokens, for --prices. Default: tokens_in.", "COL")] = (
        None
    )
    tokens_out: Annotated[
        str | None, Option("Each call's output tokens, for --prices. Default: tokens_out.", "COL")
    ] = None
    features: Annotated[Names, Option("Known before any call, for a router to learn from.")] = ()
    categorical: Annotated[Names, Option("Features whose numbers are category codes.")] = ()
    text: Annotated[Names, Option("A feature of free text, such as the prompt.", "COL")] = ()
    confidence: Annotated[str | None, Option("How sure a system was of its answer, for cascades.", "COL")] = None
    group: Annotated[str | None, Option("Examples that are not independent, such as one user's.", "COL")] = None
    lower_is_better: LowerIsBetter = False
    repeat: Annotated[str | None, Option("Numbers an example's samples, to be averaged.", "COL")] = None
    drop: Annotated[bool, Option("Drop and count examples that lack a system, and repeated rows.")] = False
    encoding: Encoding = None

    def check(self) -> None:
        super().check()
        object.__setattr__(self, "price", prices_a_call(self.price))
        ways = [self.cost_col is not None, self.price is not None, self.prices is not None]
        if sum(ways) > 1:
            raise InputError("Give the cost once: as --cost-col, as --price, or as --prices with the token counts.")
        if self.prices is not None and self.tokens_in is None and self.tokens_out is None:
            object.__setattr__(self, "tokens_in", "tokens_in")
            object.__setattr__(self, "tokens_out", "tokens_out")
        if (self.prices is None) != (self.tokens_in is None) or (self.prices is None) != (self.tokens_out is None):
            raise InputError("--prices, --tokens-in and --tokens-out go together. Pass all three.")
        if self.repeat and self.confidence:
            raise InputError("A cascade reads one answer's confidence, so samples cannot be averaged. Keep one each.")
        self.check_known_before(given(self.score, self.system, self.cost_col, self.tokens_out, self.confidence))

    def check_known_before(self, after_call: list[str]) -> None:
        """Refuse a feature or group that is one of the columns which are known only `after_call`."""
        for name in self.about:
            if matches(after_call, name):
                raise InputError(
                    f"{name!r} is known only after a call, so a router cannot read it. Leave it out of --features, "
                    "--text and --group. A cascade can read an answer's confidence, with --confidence."
                )

    @property
    def cheap(self) -> list[str]:
        """The columns that a router may learn from."""
        return list(dict.fromkeys([*self.features, *self.categorical, *self.text]))

    @property
    def extra(self) -> Sequence[str]:
        """Further columns that have one value for each example. A subclass may name some."""
        return ()

    @property
    def about(self) -> list[str]:
        """The columns that describe an example, whichever system ran on it."""
        return list(dict.fromkeys([*self.cheap, *given(self.group), *self.extra]))

    @property
    def priced_by(self) -> list[str]:
        """The columns that a call's cost comes from."""
        return given(self.cost_col, self.tokens_in, self.tokens_out)


def prices_a_call(price: Any) -> dict[str, float] | None:
    """Return the prices by system, from a mapping or from texts such as "small=0.001"."""
    if price is None:
        return None
    pairs = price.items() if isinstance(price, Mapping) else map(_name_and_price, as_names(price))
    prices: dict[str, float] = {}
    for name, dollars in pairs:
        check_number(f"The price of {name!r}", dollars, 0)
        if str(name) in prices:
            raise InputError(f"--price gives {name!r} two prices. Give it one.")
        prices[str(name)] = float(dollars)
    return prices


def _name_and_price(text: str) -> tuple[str, float]:
    name, _, amount = text.rpartition("=")
    dollars = to_number(amount.strip().removeprefix("$"))
    if not name or dollars is None:
        raise InputError(f"--price takes a system and its dollars a call, such as small=0.001. It is {text!r}.")
    return name.strip(), dollars
