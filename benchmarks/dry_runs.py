"""Store the dry run of each config that the ledger names, so that it can give calls and costs with no dataset.

Run: python -m benchmarks.dry_runs FOLDER, where FOLDER has the samples that the tests read from SNRFLOOR_DATA.

Two samples lack passages, so real passages of other questions stand in. That changes the tokens, and not the calls.
"""

import gzip
import json
import re
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import pandas as pd

from snrfloor.core.records import version
from snrfloor.studies.reproduce.evidence import PAPER_DATASETS
from snrfloor.studies.run.entry import Lists, load_study, run_study
from snrfloor.studies.run.settings import RunSettings


def _whole_raguard(samples, folder):
    """Write every claim's documents, as the sample's posts over and over."""
    claims = pd.read_csv(samples / "raguard/claims.csv")
    ids = sorted({int(each) for listed in claims["Document IDs"] for each in re.findall(r"\d+", listed)})
    posts = pd.read_csv(samples / "raguard/documents_sample.csv")
    posts = posts.iloc[[at % len(posts) for at in range(len(ids))]].assign(**{"Document ID": ids})
    posts["Title"] += " " + posts["Document ID"].astype(str)  # equal prompts would share one call
    folder.mkdir()
    claims.to_csv(folder / "claims.csv", index=False)
    posts.to_csv(folder / "documents.csv", index=False)


def _retrieved_passages(samples, folder):
    """Write 100 of the Natural Questions, each with its gold passage and those of nine later ones."""
    with gzip.open(samples / "nq/nq-open-oracle.jsonl.gz", "rt") as file:
        rows = [json.loads(line) for line in file]
    others = cycle(row["ctxs"][0] | {"hasanswer": False, "isgold": False} for row in rows[100:])
    lines = (json.dumps(row | {"ctxs": [*row["ctxs"], *islice(others, 9)]}) for row in rows[:100])
    folder.mkdir()
    (folder / "nq.jsonl").write_text("\n".join(lines))


def completed(samples, folder):
    """Return `folder`, which now has every dataset of the hosted configs."""
    for name in ("mind", "amazon-beauty", "rees46", "ramdocs", "hotpotqa"):
        (folder / name).symlink_to((samples / name).resolve())
    _whole_raguard(samples, folder / "raguard")
    _retrieved_passages(samples, folder / "ctxs")
    return folder


def hosted_models(study):
    roles = [getattr(study, role, None) for role in ("generator", "summary_generator", "encoder")]
    return {model.name: model for model in (*getattr(study, "readers", ()), *roles) if model and model.hosted}


def dry_run(config, data):
    """Return what the config would ask of each hosted model. `prompt_cost` leaves out the replies."""
    study = load_study(config)
    if isinstance(study, Lists):
        return []
    models = hosted_models(study)
    usage = run_study(config, RunSettings(data=data, out=data / "none", dry_run=True), print).usage
    return [
        {
            "name": each.name,
            "calls": each.made,
            "tokens_in": each.tokens_in,
            "tokens_out": each.tokens_out,
            "prompt_cost": round(models[each.name].cost(each.tokens_in, 0), 4),
            "cost": round(each.cost, 4),
        }
        for each in usage
        if each.name in models
    ]


def main(samples):
    with tempfile.TemporaryDirectory() as folder:
        data = completed(Path(samples), Path(folder))
        configs = {each.config: dry_run(each.config, data) for each in PAPER_DATASETS.values()}
    record = {"schema_version": 1, "version": version(), "command": "python -m benchmarks.dry_runs", "configs": configs}
    target = Path(__file__).parent.parent / "results" / "dry-runs"
    target.mkdir(exist_ok=True)
    (target / "provenance.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
