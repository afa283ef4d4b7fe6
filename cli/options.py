"""Options and helpers that several commands share."""

import functools
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ..core.errors import InputError
from ..core.settings import Declared, Names, Settings, declared
from ..core.storage import to_json
from ..core.wording import printable

#: The function that runs a command.
Handler = Callable[..., None]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]
Details = Annotated[bool, typer.Option("--details", help="Print the evidence too, below the verdict.")]
Force = Annotated[bool, typer.Option("--force", help="Replace output files that already exist.")]
Out = Annotated[
    Path | None, typer.Option(help="Folder for report.html, result.json and files for a paper, or NAME.html.")
]


def with_options(record: type[Settings], *, inherited_last: bool = False) -> Callable[[Handler], Handler]:
    """Give a command a flag for each field of `record`, and pass it the filled record as `settings`.

    With `inherited_last`, `--help` lists the record's own fields before those of its bases.
    """
    options = [each for each in declared(record) if not each.option.python_only]
    if inherited_last:
        options.sort(key=lambda each: each.name not in inspect.get_annotations(record))

    def decorate(command: Handler) -> Handler:
        parameters = []
        for parameter in inspect.signature(command).parameters.values():
            if parameter.name == "settings":
                parameters += [_flag(each) for each in options]
            else:
                parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

        @functools.wraps(command)
        def run(**given: Any) -> None:
            values = {each.name: _value(each, given.pop(each.name)) for each in options}
            command(settings=record(**values), **given)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _flag(setting: Declared) -> inspect.Parameter:
    """Return the parameter from which Typer makes this setting's flag."""
    kind = setting.option.typed_as or setting.kind
    metavar = setting.option.metavar
    flags = [setting.option.flag] if setting.option.flag else []
    if setting.option.alias:
        flags = [setting.option.flag or "--" + setting.name.replace("_", "-"), setting.option.alias]
    if kind == Names:
        kind = list[str] | None
        metavar = metavar or "A,B"
    elif kind is bool:  # naming the flag leaves out its --no- form
        flags = flags or ["--" + setting.name.replace("_", "-")]
    option = typer.Option(*flags, help=setting.option.help, metavar=metavar, show_default=setting.default is not None)
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=setting.default, annotation=Annotated[kind, option]
    )


def _value(setting: Declared, typed: Any) -> Any:
    """Return what was typed as Python callers would pass it."""
    if (setting.option.typed_as or setting.kind) == Names:
        return split(typed) or None
    return None if typed == [] else typed


def split(given: list[str] | None) -> list[str]:
    """Return the names in an option that may be repeated, or hold several with commas between."""
    return [name.strip() for part in given or [] for name in part.split(",") if name.strip()]


def print_json(content: Mapping[str, Any]) -> None:
    """Print the content as strict JSON."""
    sys.stdout.write(to_json(content))


def tell(message: str) -> None:
    """Print to standard error, which keeps standard output for results."""
    sys.stdout.flush()  # results that cannot be written must fail before a message says that all went well
    print(printable(message), file=sys.stderr)


class _OnceEach(TyperCommand):
    """A command whose options may each be given once. Those that take a list add up, and may be repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(typed).items():
            if times > 1 and not option.multiple:
                flags = " or ".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{flags} is given {times} times, and only one can hold. Give it once.")
        return super().parse_args(ctx, args)


def refuse_repeated_options(app: typer.Typer) -> None:
    """Apply the rule to every command of the app, and of the groups in it."""
    for command in app.registered_commands:
        command.cls = _OnceEach
    for group in app.registered_groups:
        if group.typer_instance is not None:
            refuse_repeated_options(group.typer_instance)
