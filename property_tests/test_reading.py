"""Any table reads back the same from any form, and no bytes give a traceback."""

from contextlib import suppress

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from snrfloor import InputError, load_router, load_scores
from snrfloor.adapters.datasets.register import CHECKED
from snrfloor.adapters.readers.extras import read_lists, read_probe, read_transfer
from snrfloor.adapters.readers.layout import ReaderColumns
from snrfloor.adapters.readers.load import load_readers
from snrfloor.adapters.tables.files import read
from snrfloor.core.values import to_labels, to_numbers
from snrfloor.studies.run.entry import load_study
from tests.table_forms import FORMS

LETTERS = st.sampled_from(list("ab ,;|\t\n\"'\\=#{[<é中😀"))
ROW = st.fixed_dictionaries(
    {
        "id": st.from_regex(r"[0-9]{1,19}", fullmatch=True),
        "score": st.floats(-1e12, 1e12, allow_subnormal=False).map(lambda value: float(f"{value:.12g}")),
        "right": st.booleans(),
        "prompt": st.text(LETTERS, max_size=12).map(str.strip),
    }
)
PLAIN = [
    {"id": at, "base": at / 4, "costly": 1, "reader": "r", "query": at, "document": "d", "utility": 0.5}
    for at in range(3)
]
SEEDS = [write(PLAIN) for write in FORMS.values()] + [
    b"map \t1\t0.5\nmap \tall\t0.5\n",
    b'{"doc_id": 1, "filtered_resps": [], "filter": "none", "metrics": ["base"], "base": 1}',
    b'schema_version = 1\n[sweep]\nmethods = ["mean"]\n',
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reading") / "table"


@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(ROW, min_size=1, max_size=6))
def test_any_table_reads_back_the_same_from_every_form(path, rows):
    for form, write in FORMS.items():
        path.write_bytes(write(rows))
        frame = read(path, list(rows[0])).frame
        for name, convert in {"id": to_labels, "score": to_numbers, "right": to_numbers, "prompt": to_labels}.items():
            assert convert(frame[name]).tolist() == [row[name] for row in rows], form


@st.composite
def damaged(draw):
    content = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=3) | st.sampled_from([b'"', b"[", b"{}", b"\n", b"null", b"1e999", b"\\ud800"]))
        content = content[:at] + patch + content[at + draw(st.sampled_from([0, len(patch), 10**6])) :]
    return content


@settings(max_examples=250, deadline=20_000)
@given(st.binary(max_size=200) | damaged())
def test_arbitrary_bytes_give_a_result_or_a_clear_error(path, content):
    path.write_bytes(content)
    readers = [
        lambda: load_scores(path, base="base", costly="costly", id="id", features="query", drop=True),
        lambda: load_scores(path),
        lambda: load_readers([path], ReaderColumns()),
        lambda: read_lists(path, {"rank": "utility"}, by_text=True),
        *(lambda each=each: each(path) for each in (read_probe, read_transfer, load_study, load_router)),
        *(lambda name=name: CHECKED[name].read(path) for name in ("ramdocs", "ctxs", "prism", "raguard", "amazon")),
    ]
    for reader in readers:
        with suppress(InputError):
            assert reader() is not None
