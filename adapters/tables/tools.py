"""The output of lm-evaluation-harness and of trec_eval, as one row per example with an `id`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.storage import PathLike
from .records import Numbered, as_text, record_table
from .table import Table

LM_EVAL, TREC_EVAL = "lm-eval", "trec_eval"
_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]*\d)\.jsonl?(?:\.gz)?")
_MEASURE = r"runid|num_\w+|(gm_)?(map|bpref)\w*|Rprec\S*|recip_rank|(P|recall|success|iprec|set)_\S+|ndcg\w*|infAP"
_TREC_START = re.compile(
    rf"\s*(({_MEASURE})[ \t]|\w\S* +\t)[ \t]*\S+[ \t]+(-?[\d.]+|'.*')[ \t]*(\n|$)|\s*runid\s+all\s"
)


def is_lm_eval(rows: list[Numbered]) -> bool:
    return bool(rows) and {"doc_id", "filtered_resps"} <= set(rows[0][1])


def lm_eval_summaries(paths: Sequence[PathLike]) -> set[str]:
    """The names of these runs' files of totals, which a pattern such as * picks up beside the samples."""
    return {f"results_{match[2]}.json" for path in paths if (match := _SAMPLES.fullmatch(Path(path).name))}


def _run(path: Path) -> dict[str, str]:
    """The task is only in the file's name, and the model only in the summary of the same time beside it."""
    if not (match := _SAMPLES.fullmatch(path.name)):
        return {}
    model = path.resolve().parent.name
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        model = str(json.loads(path.with_name(f"results_{match[2]}.json").read_bytes())["model_name"])
    return {"task": match[1], "system": f"{model}@{match[2]}"}


def lm_eval_table(unit: str, rows: list[Numbered], name: str) -> Table:
    """A document comes once for each filter. Its scores go side by side, named as in lm-eval: exact_match,strict."""
    run, examples, scores = _run(Path(name)), dict[tuple[str, int], Numbered](), dict[str, None]()
    filters, seen = sorted({as_text(record.get("filter", "none")) for _, record in rows}), dict[tuple[str, str], int]()
    for number, record in rows:
        document, own = as_text(record.get("doc_id")), as_text(record.get("filter", "none"))
        seen[document, own] = copy = seen.get((document, own), 0) + 1  # a true repeat stays one, to be refused
        listed = record.get("metrics")
        numeric = [key for key, value in record.items() if key != "doc_id" and isinstance(value, int | float)]
        metrics = list(map(str, listed)) if isinstance(listed, list) else numeric
        shared = {key: record[key] for key in ("doc_id", "doc", "target", "doc_hash") if key in record}
        identity = {"id": "/".join(filter(None, [run.get("task"), document])) if document else ""}
        example = examples.setdefault((document, copy), (number, identity | run | shared))[1]
        for metric in metrics:
            scores[f"{metric},{own}"] = None
            example[f"{metric},{own}"] = record.get(metric)
            if len(filters) == 1:
                example |= {metric: record.get(metric), "filter": own}
    for _, example in examples.values() if len(scores) == 1 else ():
        example["score"] = example.get(next(iter(scores)))
    return record_table(unit, list(examples.values()), name, LM_EVAL)


def is_trec_eval(text: str) -> bool:
    return bool(_TREC_START.match(text[:1000]))


def trec_eval_table(text: str, name: str) -> Table:
    """Lines of measure, topic and value. The topic `all` is the summary of the others."""
    topics: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, row in enumerate(text.split("\n"), 1):
        if not (cells := row.split(maxsplit=2)):
            continue
        if len(cells) < 3:
            raise InputError(f"{name}, line {line}: expected a measure, a topic and a value. Run trec_eval -q again.")
        if cells[1] != "all":
            measures = topics.setdefault(cells[1], (line, {"id": cells[1], "topic": cells[1]}))[1]
            if cells[0] in measures:
                raise InputError(f"{name}, line {line}: {cells[0]!r} of topic {cells[1]!r} again. Keep one run a file.")
            measures[cells[0]] = cells[2].strip()
    if not topics:
        raise InputError(f"{name} holds only trec_eval's summary. Run trec_eval with -q, to get each topic.")
    return record_table("topic from line", list(topics.values()), name, TREC_EVAL)
