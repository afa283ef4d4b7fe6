"""The tokens and the cost of an Inspect sample's own calls, apart from those that graded it."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...core.completions import stated_charge
from ..costs.usage import CHARGE, ITEMISED, TOKENS, Item
from .samples import count, listed, token_columns, under

_GRADER = "grader"
_SCORING = ("scorers", "scorer")
_EVENT_FIELDS = ("event", "type", "action", "id", "model", "role", "cache")


def without_content(events: Any) -> list[dict[str, Any]]:
    """Return a sample's events with only the fields that are read here."""
    return [
        {key: event.get(key) for key in _EVENT_FIELDS}
        | {"output": {"usage": under(event, "output", "usage")}, "call": {"response": {"usage": _raw_usage(event)}}}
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
    """Return the tokens of the model under test, and the cost of all that answered, or no columns if there is no usage.

    The sample's `model_usage` includes a grader's calls, and leaves out replies from Inspect's cache. So the calls in
    the transcript are added up, unless some are not in it, as when the provider compacted the conversation.
    """
    model = str(run.get("model"))
    calls = [(call, graded) for call, graded in _calls(sample) if isinstance(_usage(call), dict)]
    own = [(call, graded) for call, graded in calls if call.get("model") == model]
    used = [(_item(call, model), _usage(call).get("total_cost")) for call, graded in calls if not graded]
    whole = under(sample, "model_usage", model)
    if whole and (not own or any(event.get("event") == "compaction" for event in listed(sample.get("events")))):
        grading = [_usage(call) for call, graded in own if graded and call.get("cache") != "read"]
        if not own and _grades_itself(sample, run):
            grading = listed([under(sample, "role_usage", _GRADER)])
        answers = sum(not graded for _, graded in own)
        used = [_remainder(whole, grading, max(answers, 1)), *(each for each in used if each[0].model)]
    if not used:
        return {}
    items, costs = zip(*used, strict=True)
    charges = [item.charge for item in items]
    return {
        **{name: round(sum(getattr(item, name) * item.times for item in items if not item.model)) for name in TOKENS},
        ITEMISED: items,
        CHARGE: _total(charges),
        "cost": _total([charge or cost for charge, cost in zip(charges, costs, strict=True)]),
    }


def _usage(call: dict[str, Any]) -> Any:
    return under(call, "output", "usage")


def _raw_usage(call: dict[str, Any]) -> Any:
    """Only the provider's own response has its charge. Inspect's `total_cost` comes from a list of prices."""
    return under(call, "call", "response", "usage")


def _item(call: dict[str, Any], tested: str) -> Item:
    model = "" if call.get("model") == tested else str(call.get("model"))
    return Item(model, **_tokens(_usage(call)), charge=stated_charge(_raw_usage(call)))


def _remainder(whole: dict[str, Any], less: Sequence[dict[str, Any]], calls: int) -> tuple[Item, float | None]:
    """Return the `whole` usage without those in `less`, as so many equal `calls`, and its cost if all state one."""
    tokens = {name: (_tokens(whole)[name] - sum(_tokens(each)[name] for each in less)) / calls for name in TOKENS}
    cost, graders = (_total([each.get("total_cost") for each in usages]) for usages in ([whole], less))
    return Item("", **tokens, times=calls), None if cost is None or graders is None else cost - graders


def _total(amounts: Sequence[Any]) -> float | None:
    return sum(amounts) if all(isinstance(each, int | float) for each in amounts) else None


def _grades_itself(sample: dict[str, Any], run: dict[str, Any]) -> bool:
    named = under(run, "model_roles", _GRADER, "model")
    return bool(named == run.get("model")) if named else len(sample.get("model_usage") or {}) == 1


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
