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


@dataclass(frozen=True, kw_only=True)
class PublicDataset:
    """A public dataset.

    Attributes:
        about: what it is, and whose.
        terms: its licence, as we read it.
        home: its publisher's page.
        rule: which of its records qualify.
        read: reads it from a file or a folder.
        files: each file's address, by the file's name.
        checksums: the SHA-256 that a download must have, by the file's name, where that is known.
        by_hand: how to get a dataset that has no fixed addresses. {folder} stands for where it goes.
    """

    about: str
    terms: str
    home: str
    rule: str
    read: Callable[[Path], Reading[Any]]
    files: Mapping[str, str] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    by_hand: str = ""


_TYPED_DOCUMENTS = "queries with two supporting, one misleading and one noise document"
_EIGHT_PASSAGES = "questions with eight distinct passages, one of them supporting"
_SNAP = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles"
_HOTPOTQA_REVISION = "1908d6afbbead072334abe2965f91bd2709910ab"
_HOTPOTQA_FILE = "validation-00000-of-00001.parquet"
_NEXT_ITEM = "users with two earlier events, and a last item that others had chosen before"

#: The datasets that give windows. Each reader takes a path, a cohort and a seed.
WINDOW_READERS: dict[str, Callable[[Path, Cohort, int], Reading[Windows]]] = {
    "mind": read_mind,
    "rees46": read_rees46,
    "amazon": read_amazon,
    "interactions": read_interactions,
}


def _window_counter(name: str) -> Callable[[Path], Reading[Windows]]:
    """Return a reader that judges and counts every window, and keeps only one."""
    return lambda path: WINDOW_READERS[name](path, Cohort(size=1), 0)


DATASETS = {
    "mind": PublicDataset(
        about="News impressions with clicks (Wu et al., ACL 2020)",
        terms="Microsoft Research License Terms: non-commercial research, and no redistribution",
        home="https://msnews.github.io/",
        rule="impressions with a history, a click and a candidate that was not clicked",
        read=_window_counter("mind"),
        by_hand="download MINDsmall_train.zip from the page linked there, and put it in {folder}",
    ),
    "rees46": PublicDataset(
        about="Shopping sessions of a multi-category store (REES46 Marketing Platform, https://rees46.com)",
        terms="free to use with a link to both pages",
        home="https://www.kaggle.com/datasets/mkechinov/ecommerce-behavior-data-from-multi-category-store",
        rule="sessions with three events before any purchase, and ten more minutes of log",
        read=_window_counter("rees46"),
        files={"2019-Oct.csv.gz": "https://data.rees46.com/datasets/marketplace/2019-Oct.csv.gz"},
    ),
    "amazon": PublicDataset(
        about="Beauty reviews of 2014 (He and McAuley, WWW 2016), or the same from the releases of 2018 and 2023",
        terms="no stated licence; the publisher asks for citation",
        home="https://cseweb.ucsd.edu/~jmcauley/datasets.html",
        rule=_NEXT_ITEM,
        read=_window_counter("amazon"),
        files={name: f"{_SNAP}/{name}" for name in ("reviews_Beauty_5.json.gz", "meta_Beauty.json.gz")},
    ),
    "ramdocs": PublicDataset(
        about="Ambiguous questions with misinformation (Wang et al., arXiv 2504.13079)",
        terms="MIT",
        home=f"{_HUB}/HanNight/RAMDocs",
        rule=_TYPED_DOCUMENTS,
        read=read_ramdocs,
        files={"RAMDocs_test.jsonl": "https://raw.githubusercontent.com/HanNight/RAMDocs/main/RAMDocs_test.jsonl"},
    ),
    "raguard": PublicDataset(
        about="Political claims with misleading Reddit posts (Zeng et al., arXiv 2502.16101)",
        terms="MIT; the claims and posts are third parties'",
        home=f"{_HUB}/UCSC-IRKM/RAGuard",
        rule=_TYPED_DOCUMENTS,
        read=read_raguard,
        files={name: f"{_HUB}/UCSC-IRKM/RAGuard/resolve/main/{name}" for name in ("claims.csv", "documents.csv")},
    ),
    "hotpotqa": PublicDataset(
        about="Multi-hop questions with distractor paragraphs (Yang et al., EMNLP 2018)",
        terms="CC BY-SA 4.0",
        home="https://hotpotqa.github.io/",
        rule=_EIGHT_PASSAGES,
        read=read_hotpotqa,
        files={_HOTPOTQA_FILE: f"{_HUB}/hotpotqa/hotpot_qa/resolve/{_HOTPOTQA_REVISION}/distractor/{_HOTPOTQA_FILE}"},
        checksums={_HOTPOTQA_FILE: "c20b638ca82b21d04fe12e14ff417ad05153d4d215a65de54497fca4e972f7c6"},
    ),
    "ctxs": PublicDataset(
        about="Natural Questions (Kwiatkowski et al., TACL 2019) with passages retrieved by DPR, or any file like it",
        terms="CC BY-SA 3.0; see DPR's own terms too",
        home="https://github.com/facebookresearch/DPR",
        rule=_EIGHT_PASSAGES,
        read=read_ctxs,
        files={"nq-test.json.gz": "https://dl.fbaipublicfiles.com/dpr/data/retriever_results/single/nq-test.json.gz"},
    ),
    "prism": PublicDataset(
        about="Generators' preferred document lists (Fan et al., arXiv 2601.11273)",
        terms="see the dataset card",
        home=f"{_HUB}/Johnnyfans/Rank4Gen-DPO-dataset",
        rule="queries with chosen lists from at least two generators",
        read=read_prism,
        by_hand="hf download Johnnyfans/Rank4Gen-DPO-dataset --repo-type dataset --local-dir {folder}",
    ),
}
_OWN_TABLES = PublicDataset(
    about="Your own tables", terms="yours", home="", rule=_NEXT_ITEM, read=_window_counter("interactions")
)
#: What `data check` takes: the public sets, and a user's own tables.
CHECKED = DATASETS | {"interactions": _OWN_TABLES}


def locate(name: str, data: Path, path: str | None = None) -> Path:
    """Return where a dataset's files are: `path` under `data`, or else a folder named for it there, or `data`."""
    if path:
        found = data / path
    else:
        named_for_it = [data / name, *sorted(data.glob(f"{name}-*"))]
        found = next((folder for folder in named_for_it if folder.is_dir()), data)
    if not found.exists() and str(found) != STDIN:
        fetch = f", or get it with: snrfloor data fetch {name}" if name in DATASETS else "."
        raise InputError(f"There is no {found}. Pass --data with the folder that holds {name}{fetch}")
    return found
