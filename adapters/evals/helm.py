"""HELM's per_instance_stats.json, with a row for each instance and trial, and a column for each statistic."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.statuses import OK
from ..tables.table import Format, InputFile, Table
from .helm_schema import DIRECTIONS, main_metrics
from .samples import json_beside, listed, sample_table, status_of_error, under

_STATS_FILE = "per_instance_stats.json"
_OTHER_FILES = {
    *("run_spec.json", "scenario.json", "scenario_state.json", "stats.json"),
    *("instances.json", "display_predictions.json", "display_requests.json"),
}
#: The statistics that describe the call, and are no score.
_BOOKKEEPING = re.compile(r"num_|training_|inference_|finish_reason|batch_size|prompt_truncated|max_prob|logprob")
#: If the schemas give a run no main metric, the first of these that it has is taken.
_USUAL_SCORES = ("f1_score", "exact_match", "toxic_frac")
_MODEL_ARGUMENT = re.compile(r"[,:]model(_deployment)?=[^,]*")


def _recognises(file: InputFile) -> bool:
    entries = listed(file.json_values[0][1]) if len(file.json_values) == 1 else []
    return bool(entries) and "instance_id" in entries[0] and isinstance(entries[0].get("stats"), list)


def _read(file: InputFile) -> Table:
    """The model, the scenario and the prompts are in the files beside it, if those are there."""
    entries = listed(file.json_values[0][1])
    plain = _merged([entry for entry in entries if not entry.get("perturbation")])
    if perturbed := len(_merged([entry for entry in entries if entry.get("perturbation")])):
        file.warnings.append(f"{perturbed:,} perturbed copies of instances in {file.name} take no part.")
    spec = json_beside(Path(file.name), "run_spec.json")
    scenario = _MODEL_ARGUMENT.sub("", str(under(spec, "name") or ""))
    states = listed(under(json_beside(Path(file.name), "scenario_state.json"), "request_states"))
    by_instance = {
        under(each, "instance", "id"): each for each in states if not under(each, "instance", "perturbation")
    }

    rows = []
    for entry in plain:
        instance = entry.get("instance_id")
        stats = [stat for stat in listed(entry.get("stats")) if not under(stat, "name", "perturbation")]
        means = {str(under(stat, "name", "name")): stat.get("mean") for stat in stats}
        rows.append(
            means
            | {
                "id": f"{scenario}/{instance}" if scenario else instance,
                "instance_id": instance,
                "task": scenario or None,
                "split": under(stats[0], "name", "split") if stats else None,
                "system": under(spec, "adapter_spec", "model"),
                "repeat": entry.get("train_trial_index"),
                "status": _status(under(by_instance.get(instance), "result")),
                "prompt": under(by_instance.get(instance), "instance", "input", "text"),
                "tokens_in": means.get("num_prompt_tokens"),
                "tokens_out": means.get("num_completion_tokens"),
                "seconds": means.get("inference_runtime"),
            }
        )
    names = _statistics(plain)
    scores = [name for name in names if not _BOOKKEEPING.match(name)]
    groups = under(spec, "groups")
    main = main_metrics(list(map(str, groups)) if isinstance(groups, list) else [])
    scores = list(dict.fromkeys([*(name for name in (*main, *_USUAL_SCORES) if name in scores), *scores]))
    if main and scores and scores[0] not in main:
        file.warnings.append(f"HELM ranks this scenario by {main[0]!r}, which {file.name} does not give by instance.")
    directions = {name: DIRECTIONS[name] for name in names if name in DIRECTIONS}
    return sample_table(rows, file, scores=scores, unread=["instance_id", *names], lower_is_better=directions)


def _merged(entries: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return one entry for each instance, trial and perturbation. HELM writes one for each class of metrics."""
    merged: dict[str, dict[str, Any]] = {}
    for entry in entries:
        key = repr([entry.get(name) for name in ("instance_id", "train_trial_index", "perturbation")])
        merged.setdefault(key, entry | {"stats": []})["stats"] += listed(entry.get("stats"))
    return list(merged.values())


def _status(result: Any) -> str:
    return status_of_error(under(result, "error")) if under(result, "success") is False else OK


def _statistics(entries: Sequence[dict[str, Any]]) -> list[str]:
    return list(
        dict.fromkeys(str(under(stat, "name", "name")) for each in entries for stat in listed(each.get("stats")))
    )


def _other_files(paths: Sequence[str]) -> set[str]:
    return _OTHER_FILES if any(Path(path).name == _STATS_FILE for path in paths) else set()


FORMAT = Format(
    recognises=_recognises, read=_read, side_files=_other_files, is_log=lambda path: path.name == _STATS_FILE
)
