"""promptfoo's JSON export, with a row for each test, prompt and provider."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from ...core.statuses import OK, REFUSED, UNSCORED
from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table, starts_like
from .samples import count, listed, sample_table, status_of_error, token_columns, under

#: The `failureReason` of a call that went wrong, as against an answer that failed its assertions.
_ERROR = 2
_RUNTIME_VARIABLES = ("sessionId", "__evalId", "__evalStepId", "__repeatIndex")


def _results(file: InputFile) -> list[dict[str, Any]]:
    return listed(under(file.json_values[0][1], "results", "results")) if len(file.json_values) == 1 else []


def _recognises(file: InputFile) -> bool:
    return any("provider" in first and "score" in first for first in _results(file)[:1])


def _read(file: InputFile) -> Table:
    results = _results(file)
    if cached := sum(_is_cached(each) and not each.get("cost") for each in results):
        file.warnings.append(
            f"{cached:,} results in {file.name} came from promptfoo's cache, so their cost is unknown. To measure it, "
            "run promptfoo with --no-cache."
        )
    examples = _examples(results, count(file.json_values[0][1], "runtimeOptions", "repeat"))
    rows = [
        _row(each, system) | examples.get(as_text(each.get("testIdx")), {})
        for each, system in zip(results, _systems(results), strict=True)
    ]
    named = list(dict.fromkeys(name for row in rows for name in row if name.startswith("namedScores.")))
    unread = ["testIdx", "promptIdx", "provider.id", "success", *named]
    return sample_table(rows, file, scores=["score"], unread=unread)


def _systems(results: list[dict[str, Any]]) -> list[str]:
    """Return each result's provider, with the number of its prompt where that provider was given several."""
    providers = [as_text(under(each, "provider", "label") or under(each, "provider", "id")) for each in results]
    prompts = defaultdict(set)
    for provider, each in zip(providers, results, strict=True):
        prompts[provider].add(each.get("promptIdx") or 0)
    systems = []
    for provider, each in zip(providers, results, strict=True):
        number = 1 + sorted(prompts[provider]).index(each.get("promptIdx") or 0)
        systems.append(provider if len(prompts[provider]) == 1 else f"{provider} prompt {number}")
    return systems


def _examples(results: list[dict[str, Any]], stated_repeats: int) -> dict[str, dict[str, int]]:
    """Return the columns `id` and `repeat` for each `testIdx`, as text. `stated_repeats` is 0 in older exports.

    --repeat gives every copy of a test a new `testIdx`, so copies are known by their content. An id is the `testIdx`
    that the test would have had in a run without repeats.
    """
    tests = {each["testIdx"]: each for each in results if isinstance(each.get("testIdx"), int)}
    keys = {index: _content(tests[index], stated_repeats) or str(index) for index in sorted(tests)}
    if stated_repeats > 1 and len(set(keys.values())) == len(keys):  # variables that were made anew for each copy
        keys = {index: str(index // stated_repeats) for index in keys}
    ids: dict[str, int] = {}
    copies: Counter[str] = Counter()
    examples = {}
    for place, (index, key) in enumerate(keys.items()):
        earlier_copies = place - len(ids)
        copies[key] += 1
        examples[str(index)] = {"id": ids.setdefault(key, index - earlier_copies), "repeat": copies[key]}
    return examples


def _content(result: dict[str, Any], stated_repeats: int) -> str | None:
    """Return what a test's copies share, or None if the test has no copies or shows no content."""
    if (count(result, "testCase", "options", "repeat") or stated_repeats) == 1:
        return None
    variables = result.get("vars") if isinstance(result.get("vars"), dict) else {}
    own = {name: value for name, value in (variables or {}).items() if name not in _RUNTIME_VARIABLES}
    content = [own, *(under(result, "testCase", part) for part in ("description", "assert", "options"))]
    return json.dumps(content, sort_keys=True) if any(content) else None


def _is_cached(result: dict[str, Any]) -> bool:
    """Some providers mark a reply from promptfoo's cache only by counting all its tokens as cached."""
    usage = under(result, "response", "tokenUsage")
    is_all_cached = not count(usage, "prompt") and 0 < count(usage, "cached") == count(usage, "total")
    return bool(under(result, "response", "cached")) or is_all_cached


def _tokens(result: dict[str, Any]) -> dict[str, int]:
    """Return the reply's token counts, or none if it has none. A grader's are logged elsewhere."""
    usage = under(result, "response", "tokenUsage")
    prompt, output, total = (count(usage, name) for name in ("prompt", "completion", "total"))
    if not prompt:
        return {"tokens_out": output} if output else {}
    cached = count(usage, "completionDetails", "cacheReadInputTokens")
    if not cached and not _is_cached(result):
        cached = count(usage, "cached")
    written = count(usage, "completionDetails", "cacheCreationInputTokens")
    hidden = total - prompt - output
    if prompt < cached + written or hidden == cached + written != count(usage, "completionDetails", "reasoning"):
        prompt += cached + written  # this provider counts them apart
    return token_columns(tokens_in=prompt, output=output, total=total, cached=cached, written=written)


def _cost(result: dict[str, Any]) -> Any:
    """Return the cost. promptfoo also writes 0 for a reply from its cache, and for a model that it has no price for."""
    is_free = under(result, "response", "cost") == 0 and not _is_cached(result)
    return result.get("cost") or (0 if is_free else None)


def _grader_failed(grading: Any) -> bool:
    parts = listed(under(grading, "componentResults"))
    return bool(under(grading, "metadata", "graderError")) or any(map(_grader_failed, parts))


def _status(result: dict[str, Any]) -> str:
    response = result.get("response")
    if result.get("failureReason") != _ERROR and not under(response, "error"):
        return UNSCORED if _grader_failed(result.get("gradingResult")) else OK
    if under(response, "isRefusal") or under(response, "finishReason") == "content_filter":
        return REFUSED
    if under(response, "output") is not None and not under(response, "error"):  # an assertion threw
        return UNSCORED
    return status_of_error(under(response, "error") or result.get("error"))


def _row(result: dict[str, Any], system: str) -> dict[str, Any]:
    """Return a result's columns. promptfoo scores a failed call or a failed grader as 0, and here it has no score."""
    status = _status(result)
    variables = result.get("vars") if isinstance(result.get("vars"), dict) else {}
    named_scores = result.get("namedScores") or {}
    scores = {"score": result.get("score"), "success": result.get("success")}
    scores |= {f"namedScores.{name}": value for name, value in named_scores.items()}
    return {
        "id": result.get("testIdx"),
        "testIdx": result.get("testIdx"),
        "promptIdx": result.get("promptIdx"),
        "system": system,
        "provider.id": under(result, "provider", "id"),
        "status": status,
        "prompt": "\n".join(map(as_text, (variables or {}).values())) or None,
        "vars": variables,
        **_tokens(result),
        "cost": _cost(result),
        "seconds": result["latencyMs"] / 1000 if isinstance(result.get("latencyMs"), int | float) else None,
        **(scores if status == OK else {}),
    }


def _is_log(path: Path) -> bool:
    return path.suffix == ".json" and starts_like(path, b'"evalId"', b'"results"')


FORMAT = Format(recognises=_recognises, read=_read, is_log=_is_log)
