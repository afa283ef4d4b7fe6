"""A MkDocs hook that fills in the reference pages from the docstrings and from the commands' help.

Most signatures and option lists are made at import, from the settings records, so a tool that only reads the source
would miss them. This reads the live objects.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

import snrfloor
from snrfloor.cli.app import app_for

#: A docstring's list, such as "Options:", followed by its indented entries.
SECTION = re.compile(r"(\w+):\n( .*)", re.DOTALL)
#: How docstrings name a page of the manual.
PAGE = re.compile(r"docs/([\w/-]+\.md)")


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace a page's marker with the reference that it stands for. MkDocs calls this for every page."""
    if "<!-- changelog -->" in markdown:
        return (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    for marker, parts in (("<!-- docstrings -->", _public_names), ("<!-- commands -->", _commands)):
        if marker in markdown:
            return markdown.replace(marker, "\n\n".join(parts()))
    return markdown


def _public_names() -> Iterator[str]:
    for name in sorted(snrfloor.__all__, key=str.lower):
        public = getattr(snrfloor, name)
        yield f"### `{name}`"
        if public is not snrfloor.InputError:  # an exception has no signature
            yield _code("python", textwrap.fill(name + _arguments(public), 80, subsequent_indent=" " * 4))
        yield from map(_paragraph, inspect.cleandoc(public.__doc__).split("\n\n"))


def _arguments(public: Any) -> str:
    """Return the signature without its types, which mostly name internal classes."""
    parameters = inspect.signature(public).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def _paragraph(text: str) -> str:
    if text.startswith(">>>"):
        return _code("pycon", text)
    section = SECTION.fullmatch(text)
    if section is None:
        return _prose(text)
    entries = re.split(r"\n(?=\S)", textwrap.dedent(section[2]))
    return _table(section[1], [entry.split(":", 1) for entry in entries])


def _commands() -> Iterator[str]:
    for name, command in _leaves("", get_command(app_for())):
        yield f"## `{name}`"
        yield _prose(command.help)
        if command.params:
            yield _table("Option", [_option(each) for each in command.params])


def _leaves(path: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Yield every command that can be run, with the words that name it, such as "plan mean"."""
    if not hasattr(command, "commands"):
        yield path.strip(), command
        return
    for name, each in command.commands.items():
        yield from _leaves(f"{path} {name}", each)


def _option(parameter: Any) -> list[str]:
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.param_type_name == "argument":
        flags = flags.upper()
    if parameter.default is None or parameter.default is False:
        return [flags, parameter.help]
    return [flags, f"{parameter.help} Default: {parameter.default}."]


def _table(title: str, rows: list[list[str]]) -> str:
    lines = [f"| `{name}` | {_prose(meaning)} |" for name, meaning in rows]
    return "\n".join([f"| {title} | Meaning |", "| --- | --- |", *lines])


def _prose(text: str) -> str:
    return PAGE.sub(r"[\1](../\1)", " ".join(text.split()))


def _code(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"
