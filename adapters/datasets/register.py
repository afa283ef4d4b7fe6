"""The register of public datasets: where each is published, on what terms, and what reads it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.windows import Windows
from ..rag.open_qa import read_ctxs, read_hotpotqa
from ..rag.prism import read_prism
from ..rag.raguard import read_raguard
from ..rag.ramdocs import read_ramdocs
from ..recsys.amazon import read_amazon
from ..recsys.cohort import Cohort
from ..recsys.interactions import read_interactions
from ..recsys.mind import read_mind
from ..recsys.rees46 import read_rees46
from ..tables.content import STDIN
from .reading import Reading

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
_SNAP = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles"
_NEXT_ITEM = "users with two earlier events, and a last item that others had chosen before"

#: The datasets that give windows. Each reader takes a path, a cohort and a seed.
WINDOW_READERS: dict[str, Callable[[Path, Cohort, int], Reading[Windows]]] = {
    "mind": read_mind,
    "rees46": read_rees46,
    "amazon": read_amazon,
    "interactions": read_interactions,
}


def _counted(name: str) -> Callable[[Path], Reading[Windows]]:
    """Every window is judged, and only one is kept."""
    return lambda path: WINDOW_READERS[name](path, Cohort(size=1), 0)


DATASETS = {
    "mind": Dataset(
        "News impressions with clicks (Wu et al., ACL 2020)",
        "Microsoft Research License Terms: non-commercial research, and no redistribution",
        "https://msnews.github.io/",
        "impressions with a history, a click and a candidate that was not clicked",
        _counted("mind"),
        by_hand="download MINDsmall_train.zip from the page linked there, and put it in {folder}",
    ),
    "rees46": Dataset(
        "Shopping sessions of a multi-category store (REES46 Marketing Platform, https://rees46.com)",
        "free to use with a link to both pages",
        "https://www.kaggle.com/datasets/mkechinov/ecommerce-behavior-data-from-multi-category-store",
        "sessions with three events before any purchase, and ten more minutes of log",
        _counted("rees46"),
        {"2019-Oct.csv.gz": "https://data.rees46.com/datasets/marketplace/2019-Oct.csv.gz"},
    ),
    "amazon": Dataset(
        "Beauty reviews of 2014 (He and McAuley, WWW 2016), or the same from the releases of 2018 and 2023",
        "no stated licence; the publisher asks for citation",
        "https://cseweb.ucsd.edu/~jmcauley/datasets.html",
        _NEXT_ITEM,
        _counted("amazon"),
        {name: f"{_SNAP}/{name}" for name in ("reviews_Beauty_5.json.gz", "meta_Beauty.json.gz")},
    ),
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
#: What `data check` takes: the public sets, and a user's own tables.
CHECKED = DATASETS | {"interactions": Dataset("Your own tables", "yours", "", _NEXT_ITEM, _counted("interactions"))}


def locate(name: str, data: Path, path: str | None = None) -> Path:
    """A dataset's files: `path` under `data` if given, or else a folder named for it there, or `data` itself."""
    folders = [folder for folder in (data / name, *sorted(data.glob(f"{name}-*"))) if folder.is_dir()]
    found = data / path if path else [*folders, data][0]
    if not found.exists() and str(found) != STDIN:
        fetch = f", or get it with: snrfloor data fetch {name}" if name in DATASETS else "."
        raise InputError(f"There is no {found}. Pass --data with the folder that holds {name}{fetch}")
    return found
