"""The tokens and the cost of an Inspect sample's own calls, apart from those that graded it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from .samples import count, listed, token_columns, under

_GRADER = "grader"
_SCORING = ("scorers", "scorer")
_EVENT_FIELDS = ("event", "type", "action", "id", "model", "role", "cache")


def without_content(events: Any) -> list[dict[str, Any]]:
    """Return a sample's events with only the fields that are read here."""
    return [
        {key: event.get(key) for key in _EVENT_FIELDS} | {"output": {"usage": under(event, "output", "usage")}}
        for event in listed(events)
    ]


def _begins_scoring(event: dict[str, Any]) -> bool:
    """Older logs mark a scorer with a step, and newer ones with a span."""
    return event.get("type") in _SCORING and (event.get("event") == "span_begin" or event.get("action") == "begin")


def failed_in_scoring(sample: dict[str, Any]) -> bool:
    """Return whether the sample's error came after the system had answered, and while it was being scored."""
    last_began = None
    for event in listed(sample.get("events")):
        if event.get("event") == "error":
            break
        if _begins_scoring(event):
            last_began = "scoring"
        elif event.get("type") in ("solvers", "solver") and event.get("action") != "end":
            last_began = "solving"
    return last_began == "scoring"


def _calls(sample: dict[str, Any]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each call of a model, with whether it graded. A grader has no role unless the user gave it one."""
    open_scorers = set()
    for event in listed(sample.get("events")):
        if _begins_scoring(event):
            open_scorers.add(str(event.get("id")))
        elif event.get("event") == "span_end" or (event.get("type") in _SCORING and event.get("action") == "end"):
            open_scorers.discard(str(event.get("id")))
        elif event.get("event") == "model":
            yield event, bool(open_scorers) or event.get("role") == _GRADER


def other_models(sample: dict[str, Any], run: dict[str, Any]) -> set[str]:
    """Return the models, other than the one under test, that the sample called before it was graded."""
    return {str(call.get("model")) for call, graded in _calls(sample) if not graded} - {str(run.get("model"))}


def usage_columns(sample: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """Return the token counts and the cost of the model under test, or no columns if the log has no usage.

    The sample's `model_usage` includes a grader's calls, and leaves out replies from Inspect's cache. So the calls in
    the transcript are added up, unless some are not in it, as when the provider compacted the conversation.
    """
    model = str(run.get("model"))
    calls = [(call, graded) for call, graded in _calls(sample) if call.get("model") == model]
    whole = under(sample, "model_usage", model)
    if calls and not any(event.get("event") == "compaction" for event in listed(sample.get("events"))):
        return _columns([under(call, "output", "usage") for call, graded in calls if not graded], less=[])
    grading = [under(call, "output", "usage") for call, graded in calls if graded and call.get("cache") != "read"]
    if not calls and _grades_itself(sample, run):
        grading = [under(sample, "role_usage", _GRADER)]
    return _columns([whole], less=grading) if whole else {}


def _grades_itself(sample: dict[str, Any], run: dict[str, Any]) -> bool:
    named = under(run, "model_roles", _GRADER, "model")
    return bool(named == run.get("model")) if named else len(sample.get("model_usage") or {}) == 1


def _columns(usages: Sequence[Any], *, less: Sequence[Any]) -> dict[str, Any]:
    """Return the sum of the `usages` without those in `less`. The cost is unknown unless all of them state it."""
    signed = [(sign, usage) for sign, own in ((1, usages), (-1, less)) for usage in listed(list(own))]
    if not signed:
        return {}
    tokens: Counter[str] = Counter()
    for sign, usage in signed:
        tokens.update({name: sign * amount for name, amount in _tokens(usage).items()})
    is_priced = all(isinstance(usage.get("total_cost"), int | float) for _, usage in signed)
    return {**tokens, "cost": sum(sign * usage["total_cost"] for sign, usage in signed) if is_priced else None}


def _tokens(usage: dict[str, Any]) -> dict[str, int]:
    """Inspect keeps cached tokens out of `input_tokens`. Older versions did not always, which their total shows."""
    prompt, output, total, reasoning, cached, written = (
        count(usage, name)
        for name in (
            *("input_tokens", "output_tokens", "total_tokens", "reasoning_tokens"),
            *("input_tokens_cache_read", "input_tokens_cache_write"),
        )
    )
    is_apart = total == prompt + cached + written + output
    is_included = not is_apart and prompt >= cached + written and total - prompt - output in (0, reasoning)
    tokens_in = prompt if is_included else prompt + cached + written
    return token_columns(tokens_in=tokens_in, output=output, total=total, cached=cached, written=written)
