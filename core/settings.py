"""A command's options as one record, from which its Python function and its command line are both made.

Each option is declared once, as a field with its type, default and help:

    @dataclass(frozen=True, kw_only=True)
    class ExampleSettings(Settings):
        budget: Annotated[float, Option("Largest share of examples to call on.")] = 0.2

`takes_settings` turns the fields into a function's arguments, and `cli.options.with_options` into flags. Modules
that declare settings import no heavy library, since `--help` imports them all.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Annotated, Any, Concatenate, Generic, ParamSpec, TypeVar, get_args, get_type_hints, overload

from .errors import InputError

#: One name or several. Python takes a string or a list, and the command line takes A,B. A record holds a tuple.
Names = Sequence[str]

Data = TypeVar("Data")
Kind = TypeVar("Kind", bound="Settings")
First = TypeVar("First")
Options = ParamSpec("Options")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """How a setting is presented.

    Attributes:
        help: what it does, for `--help` and the function's docstring.
        metavar: what stands for its value in `--help`, such as COL.
        flag: its flag, where that is not its name.
        alias: a second flag for the same.
        typed_as: its type on the command line, where Python accepts more than can be typed.
        python_only: whether it has no flag.
        recorded: whether a result's provenance lists it among the settings.
    """

    help: str
    metavar: str | None = None
    flag: str | None = None
    alias: str | None = None
    typed_as: Any = None
    python_only: bool = False
    recorded: bool = True


@dataclass(frozen=True)
class Declared:
    """One field of a settings record."""

    name: str
    kind: Any
    option: Option
    default: Any
    keyword_only: bool


@dataclass(frozen=True)
class Settings:
    """Base of every settings record. Making one checks each value's type, and then calls `check`."""

    def __post_init__(self) -> None:
        for setting in declared(type(self)):
            object.__setattr__(self, setting.name, _validated(setting, getattr(self, setting.name)))
        self.check()

    def check(self) -> None:
        """Raise `InputError` for a value out of range, or for options that conflict. Call the base's first."""

    def recorded(self) -> dict[str, Any]:
        """Return the settings that a result's provenance lists."""
        return {each.name: getattr(self, each.name) for each in declared(type(self)) if each.option.recorded}

    def part(self, kind: type[Kind], **changes: Any) -> Kind:
        """Return a record of another kind, with the values of the fields that the two share."""
        shared = {each.name: getattr(self, each.name) for each in declared(kind) if hasattr(self, each.name)}
        return kind(**(shared | changes))


def declared(record: type[Settings]) -> tuple[Declared, ...]:
    """Return the fields of a settings record, in order."""
    hints = get_type_hints(record, include_extras=True)
    found = []
    for field in fields(record):
        kind, option = get_args(hints[field.name])
        default = inspect.Parameter.empty if field.default is MISSING else field.default
        if kind == Names:
            default = None
        found.append(Declared(field.name, kind, option, default, keyword_only=field.kw_only is True))
    return tuple(found)


def as_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return one name or several as a tuple without repeats."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (str(given),)
    return tuple(dict.fromkeys(map(str, given)))


@functools.cache
def _type_adapter(kind: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind, config=pydantic.ConfigDict(coerce_numbers_to_str=True))


def _validated(setting: Declared, value: Any) -> Any:
    if setting.kind == Names:
        return as_names(value)
    if setting.kind is Any or value is setting.default:
        return value
    if setting.kind is bool and value is None:
        return False
    try:
        return _type_adapter(setting.kind).validate_python(value)
    except ValueError as error:
        problem = error.errors()[0]["msg"].removeprefix("Input ")  # type: ignore[attr-defined]
        raise InputError(f"{setting.name} {problem}. It is {value!r}.") from None


def _options_section(settings: Iterable[Declared]) -> str:
    lines = [
        textwrap.fill(f"{each.name}: {each.option.help}", 110, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for each in settings
    ]
    return "\n".join(["Options:", *lines])


class takes_settings(Generic[Options, Kind]):
    """Decorate a function whose last argument is a settings record, so that callers pass the record's fields.

    The fields appear in the function's signature, and their help in its docstring.
    """

    def __init__(self, record: Callable[Options, Kind]) -> None:
        self.record: Any = record

    @overload
    def __call__(self, function: Callable[[Kind], Result]) -> Callable[Options, Result]: ...

    @overload
    def __call__(self, function: Callable[[Data, Kind], Result]) -> Callable[Concatenate[Data, Options], Result]: ...

    @overload
    def __call__(
        self, function: Callable[[First, Data, Kind], Result]
    ) -> Callable[Concatenate[First, Data, Options], Result]: ...

    def __call__(self, function: Callable[..., Result]) -> Callable[..., Result]:
        own = inspect.signature(function)
        leading = list(own.parameters.values())[:-1]
        settings = sorted(declared(self.record), key=lambda each: each.keyword_only)
        signature = own.replace(parameters=[*leading, *map(_parameter, settings)])

        @functools.wraps(function)
        def public(*args: Any, **kwargs: Any) -> Result:
            given = signature.bind(*args, **kwargs).arguments
            data = [given.pop(parameter.name) for parameter in leading]
            return function(*data, self.record(**given))

        public.__signature__ = signature  # type: ignore[attr-defined]
        public.__doc__ = f"{inspect.getdoc(function)}\n\n{_options_section(settings)}"
        return public


def _parameter(setting: Declared) -> inspect.Parameter:
    place = inspect.Parameter.KEYWORD_ONLY if setting.keyword_only else inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Parameter(setting.name, place, default=setting.default, annotation=setting.kind)


# Options that several commands share.
Alpha = Annotated[float, Option("Error rate of tests and intervals.")]
Seed = Annotated[int, Option("Seed of every random draw.", recorded=False)]
Progress = Annotated[bool, Option("Show progress on standard error.", python_only=True, recorded=False)]
Controls = Annotated[bool | None, Option("Run the positive controls. Default: beside a null result.")]
LowerIsBetter = Annotated[bool, Option("Scores are losses, errors or times, so that lower is better.")]
HigherIsBetter = Annotated[bool, Option("Higher scores are better, though they are named like a loss.")]
LaterScores = Annotated[
    Any,
    Option(
        "For a served plan's log: its replies' scores, by id and system.", "FILE", typed_as=str | None, recorded=False
    ),
]
Since = Annotated[
    str | None, Option("For such a log: read only the requests from this UTC time on.", "TIME", recorded=False)
]
Encoding = Annotated[
    str | None, Option("Encoding of text files that are not UTF-8, UTF-16 or Windows-1252, such as cp1251.", "NAME")
]


def as_text(objects: Any) -> Any:
    """Return an option's one object, or its list or dict of them, as text that JSON can hold."""
    if objects is None:
        return None
    if isinstance(objects, Mapping):
        return {str(name): str(each) for name, each in objects.items()}
    return [str(each) for each in (objects if isinstance(objects, list | tuple) else [objects])]
