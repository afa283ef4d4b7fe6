"""An option that is given twice is refused, where the parser would keep the last value in silence."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from ..core.errors import InputError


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
