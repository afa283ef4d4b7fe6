"""The register of public datasets: where each is published, on what terms, and what reads it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .rag.open_qa import read_ctxs, read_hotpotqa
from .rag.prism import read_prism
from .rag.questions import Reading
from .rag.raguard import read_raguard
from .rag.ramdocs import read_ramdocs

_HUB = "https://huggingface.co/datasets"


@dataclass(frozen=True)
class Dataset:
    """`files` maps each file's name to its address. `by_hand` says how to get a set that has none."""

    about: str
    terms: str
    home: str
    rule: str
    read: Callable[[Path], Reading[Any]]
    files: Mapping[str, str] = field(default_factory=dict)
    by_hand: str = ""


_TYPED = "queries with two supporting, one misleading and one noise document"
_POOLED = "questions with eight distinct passages, one of them supporting"

DATASETS = {
    "ramdocs": Dataset(
        "Ambiguous questions with misinformation (Wang et al., arXiv 2504.13079)",
        "MIT",
        f"{_HUB}/HanNight/RAMDocs",
        _TYPED,
        read_ramdocs,
        {"RAMDocs_test.jsonl": "https://raw.githubusercontent.com/HanNight/RAMDocs/main/RAMDocs_test.jsonl"},
    ),
    "raguard": Dataset(
        "Political claims with misleading Reddit posts (Zeng et al., arXiv 2502.16101)",
        "MIT; the claims and posts are third parties'",
        f"{_HUB}/UCSC-IRKM/RAGuard",
        _TYPED,
        read_raguard,
        {name: f"{_HUB}/UCSC-IRKM/RAGuard/resolve/main/{name}" for name in ("claims.csv", "documents.csv")},
    ),
    "hotpotqa": Dataset(
        "Multi-hop questions with distractor paragraphs (Yang et al., EMNLP 2018)",
        "CC BY-SA 4.0",
        "https://hotpotqa.github.io/",
        _POOLED,
        read_hotpotqa,
        {"hotpot_dev_distractor_v1.json": "http://curtis.ml.cmu.edu/datasets/hotpot/hotpot_dev_distractor_v1.json"},
    ),
    "ctxs": Dataset(
        "Natural Questions (Kwiatkowski et al., TACL 2019) with passages retrieved by DPR, or any file like it",
        "CC BY-SA 3.0; see DPR's own terms too",
        "https://github.com/facebookresearch/DPR",
        _POOLED,
        read_ctxs,
        {"nq-test.json.gz": "https://dl.fbaipublicfiles.com/dpr/data/retriever_results/single/nq-test.json.gz"},
    ),
    "prism": Dataset(
        "Generators' preferred document lists (Fan et al., arXiv 2601.11273)",
        "see the dataset card",
        f"{_HUB}/Johnnyfans/Rank4Gen-DPO-dataset",
        "queries with chosen lists from at least two generators",
        read_prism,
        by_hand="hf download Johnnyfans/Rank4Gen-DPO-dataset --repo-type dataset --local-dir {folder}",
    ),
}


def locate(name: str, data: Path, path: str | None = None) -> Path:
    """A dataset's files: `path` under `data` if given, or else the folder of its name there, or `data` itself."""
    found = data / path if path else data / name if (data / name).is_dir() else data
    if not found.exists():
        raise InputError(
            f"There is no {found}. Pass --data with the folder that holds {name}, or get it with: "
            f"snrfloor data fetch {name}"
        )
    return found
