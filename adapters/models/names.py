"""Whether two names of hosted models stand for the same model."""

import re

#: Gemini's prefix, and the tag that Ollama adds to a name without one.
_DECORATION = re.compile(r"^models/|:latest$")
#: A tag such as OpenRouter's :nitro picks a route. One with a digit, such as Ollama's :70b, picks other weights.
_ROUTE = re.compile(r":[a-z-]+$")
_DATE = re.compile(r"-(latest|\d{8}|\d{4}-\d\d-\d\d)$")
_VERSION = re.compile(r"[-@](\d{8}|\d{4}-\d\d-\d\d|\d\d-\d\d|\d{4}|0\d\d)$")


def is_listed_as(asked: str, listed: str) -> bool:
    """Return whether an endpoint that lists one name will take the other."""
    asked, listed = _plain(asked), _plain(listed)
    return any(_match(name, listed, _DATE) for name in (asked, _ROUTE.sub("", asked)))


def is_answered_as(asked: str, answered: str) -> bool:
    """Return whether a reply's name is that of the model that was asked, with or without its maker and version."""
    asked, answered = (
        _ROUTE.sub("", _plain(name)).rpartition("/")[2].removesuffix("-latest") for name in (asked, answered)
    )
    return _match(asked, answered, _VERSION)


def _plain(name: str) -> str:
    return _DECORATION.sub("", name.casefold())


def _match(one: str, other: str, suffix: re.Pattern[str]) -> bool:
    """Return whether the names are equal, but for a suffix that only one of them has."""
    return one in (other, suffix.sub("", other)) or other == suffix.sub("", one)
