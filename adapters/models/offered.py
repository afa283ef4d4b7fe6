"""Checking a model against the list that its endpoint gives, before anything is spent."""

import re
from datetime import UTC, date, datetime
from typing import Any

from ...core.errors import InputError, unknown
from .model import Model

#: What servers add to a name: Gemini's prefix, a tag or variant after a colon, and an alias's date or "latest".
_DECORATION = re.compile(r"^models/|:[\w.-]+$|-(latest|\d{8}|\d{4}-\d\d-\d\d)$")
_DAYS_OF_NOTICE = 90
_ANYWAY = "To call it anyway, set check = false, or pass --no-check-models."


def check_offered(model: Model, listing: Any, *, must_be_listed: bool) -> list[str]:
    """Refuse a model that is shut down, or that a whole `listing` lacks. Return a remark if it will go soon."""
    rows = listing.get("data") if isinstance(listing, dict) else None
    if not isinstance(rows, list):
        return []
    by_name = {str(row["id"]): row for row in rows if isinstance(row, dict) and "id" in row}
    alike = [name for name in by_name if _plain(name) == _plain(model.model)]
    if not alike:
        if by_name and must_be_listed and not listing.get("has_more"):
            raise InputError(f"{unknown(f'model at {model.base_url} called', model.model, by_name)} {_ANYWAY}")
        return []
    last_day = _shutdown(by_name.get(model.model, by_name[alike[0]]))
    if last_day is None:
        return []
    days_left = (last_day - datetime.now(UTC).date()).days
    if days_left <= 0:
        raise InputError(
            f"{model.model} was shut down on {last_day}, by its endpoint's own list. Choose another model."
        )
    return [f"{model.model} will be shut down on {last_day}."] if days_left <= _DAYS_OF_NOTICE else []


def _plain(name: str) -> str:
    return _DECORATION.sub("", name).casefold()


def _shutdown(row: dict[str, Any]) -> date | None:
    """Return the day on which the model goes, under OpenAI's name for it or OpenRouter's."""
    try:
        return date.fromisoformat(str(row.get("shutdown_date") or row.get("expiration_date"))[:10])
    except ValueError:
        return None
