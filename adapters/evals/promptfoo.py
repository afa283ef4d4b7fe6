"""promptfoo's JSON export, with a row for each test, prompt and provider."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table, starts_like
from .samples import listed, sample_table, under

#: The `failureReason` of a call that went wrong, as against an answer that failed its assertions.
_ERROR = 2


def _results(file: InputFile) -> list[dict[str, Any]]:
    return listed(under(file.json_values[0][1], "results", "results")) if len(file.json_values) == 1 else []


def _recognises(file: InputFile) -> bool:
    return any("provider" in first and "score" in first for first in _results(file)[:1])


def _read(file: InputFile) -> Table:
    results = _results(file)
    if cached := sum(bool(under(each, "response", "cached")) for each in results):
        file.warnings.append(f"{cached:,} results in {file.name} came from promptfoo's cache, and may show no cost.")
    rows = [_row(each, system) for each, system in zip(results, _systems(results), strict=True)]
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


def _row(result: dict[str, Any], system: str) -> dict[str, Any]:
    """Return a result's columns. promptfoo scores an error as 0, and here it has no score."""
    errored = result.get("failureReason") == _ERROR or bool(under(result, "response", "error"))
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
        "status": "errored" if errored else "ok",
        "prompt": "\n".join(map(as_text, (variables or {}).values())) or None,
        "vars": variables,
        "tokens_in": under(result, "response", "tokenUsage", "prompt"),
        "tokens_out": under(result, "response", "tokenUsage", "completion"),
        "cost": result.get("cost"),
        "seconds": result["latencyMs"] / 1000 if isinstance(result.get("latencyMs"), int | float) else None,
        **({} if errored else scores),
    }


def _is_log(path: Path) -> bool:
    return path.suffix == ".json" and starts_like(path, b'"evalId"', b'"results"')


FORMAT = Format(recognises=_recognises, read=_read, is_log=_is_log)
