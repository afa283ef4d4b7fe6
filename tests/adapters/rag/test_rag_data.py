import gzip
import hashlib
import json
import math
from pathlib import Path

import pandas as pd
import pytest

from snrfloor.adapters.answers.published import METRICS
from snrfloor.adapters.rag.answers import parse_choice, parse_open, parse_verdict
from snrfloor.adapters.rag.open_qa import read_ctxs, read_hotpotqa
from snrfloor.adapters.rag.prism import read_prism
from snrfloor.adapters.rag.questions import Passage, RagQuestion, bm25, top_passages
from snrfloor.adapters.rag.raguard import read_raguard
from snrfloor.adapters.rag.ramdocs import read_ramdocs
from tests.endpoint import Response
from tests.rag_files import hotpot_row, prism_row, ramdocs_row, write_lines, write_raguard

TYPED = ["unrelated", "supporting", "misleading", "supporting"]


@pytest.mark.parametrize(
    ("name", "folder", "rows", "eligible"),
    [("ramdocs", "", 500, 149), ("raguard", "raguard", 2648, 212), ("hotpotqa", "", 203, 201), ("ctxs", "nq", 2655, 0)],
)
def test_the_real_samples(cli, real_data, name, folder, rows, eligible):
    found = cli("data", "check", name, real_data / folder, "--json").json
    assert (found["rows"], found["eligible"], sum(found["dropped"].values())) == (rows, eligible, rows - eligible)
    assert ("documents of 212 of the 212 eligible claims are missing" in str(found["warnings"])) == (name == "raguard")


def test_ramdocs_takes_documents_in_file_order_and_sets_options_by_md5(tmp_path):
    rows = [ramdocs_row(0, ["correct", "misinfo", "noise"]), *map(ramdocs_row, range(1, 9))]
    found = read_ramdocs(write_lines(tmp_path / "r.jsonl", rows))
    assert found.dropped == {"fewer than two supporting documents": 1}
    assert [passage.text[5] for passage in found.items[0].passages] == ["1", "3", "2", "0"]
    even = [int(hashlib.md5(str(number).encode()).hexdigest()[-1], 16) % 2 == 0 for number in range(1, 9)]
    assert [each.options[0].startswith("Lake") for each in found.items] == even


def test_raguard_joins_documents_and_counts_those_it_lacks(tmp_path):
    found = read_raguard(write_raguard(tmp_path, [TYPED, TYPED, TYPED[1:]], with_documents=[0, 2]))
    assert (found.rows, found.eligible, found.dropped) == (3, 2, {"no noise document": 1})
    (question,) = found.items
    assert (question.gold, question.stratum) == (("True",), "True")
    assert (question.passages[0].whole, question.passages[3].whole) == ("Post 1: " + "x" * 4000, "Post 0")
    assert [caution.code for caution in found.notes.cautions] == ["missing"]
    assert "1 of the 2 eligible claims are missing" in found.notes.warnings[0]


def test_every_export_of_hotpotqa_reads_alike(tmp_path):
    rows = [hotpot_row(0), hotpot_row(1, paragraphs=4), hotpot_row(0)]
    (tmp_path / "a.json").write_text(json.dumps(rows, indent=1), "utf-8-sig")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress("\r\n\r\n".join(map(json.dumps, rows)).encode()))
    for row in rows:
        row["id"], (titles, sentences) = row.pop("_id"), zip(*row["context"], strict=True)
        row["context"], row["supporting_facts"] = (
            {"title": titles, "sentences": sentences},
            {"title": ["Mill", "Site"], "sent_id": [0, 0]},
        )
    pd.DataFrame(rows).to_parquet(tmp_path / "c.parquet")
    first, *others = map(read_hotpotqa, sorted(tmp_path.iterdir()))
    assert first.dropped == {"fewer than 8 distinct passages": 1, "repeats an earlier question": 1}
    assert [other.items for other in others] == [first.items] * 2
    kept = top_passages(first.items[0], -pd.Series(range(10)).to_numpy(), 8, supports=8)
    assert [each.title for each in kept.passages] == [*(f"Page {at}" for at in range(6)), "Mill", "Site"]


@pytest.mark.parametrize("flag", ["hasanswer", "has_answer", "unmarked"])
def test_ctxs_forces_in_only_the_best_supporting_passage(tmp_path, flag):
    passages = [{"text": f"Passage {at} {'by the Lake' * (at > 8)}", flag: at > 8} for at in range(12)]
    rows = [
        {"question": "Where?", "answers": ["lake"], "ctxs": own} for own in (passages, passages[:9], passages[9:] * 3)
    ]
    found = read_ctxs(write_lines(tmp_path / "nq.jsonl", rows))
    assert found.dropped == {"no supporting passage": 1, "fewer than 8 distinct passages": 1}
    kept = top_passages(found.items[0], -pd.Series(range(12)).to_numpy(), 8, supports=1)
    assert [int(each.text.split()[1]) for each in kept.passages] == [0, 1, 2, 3, 4, 5, 6, 9]


def test_bm25_by_hand():
    passages = tuple(Passage(text, "noise") for text in ("mill mill town", "town", "ferry lake"))
    idf = {"mill": math.log(1 + 2.5 / 1.5), "town": math.log(1 + 1.5 / 2.5)}
    first = idf["mill"] * 2 * 2.5 / (2 + 2.0625) + idf["town"] * 2.5 / (1 + 2.0625)
    assert bm25(RagQuestion("0", "Mill, town?", (), passages)) == pytest.approx([first, idf["town"] * 2.5 / 1.9375, 0])


def test_prism_matches_documents_by_text_and_passes_over_translations(tmp_path):
    rows = [prism_row("a", 0, [1, 2, 3], [3, 1]), prism_row("b", 0, [3, 2, 1], [3, 1], chinese=True)]
    rows += [prism_row("a", 0, [1, 2, 3], [3, 1], chinese=True), prism_row("default", 0, [1], [1])]
    rows += [prism_row("a", 1, [1], [1]), {"query": "another kind of row"}]
    found = read_prism(write_lines(tmp_path / "p.jsonl", rows))
    a, b = found.items
    assert (a.chosen, set(a.pool), len(a.chosen)) == (b.chosen, set(b.pool), 2)
    assert (found.eligible, list(found.dropped.values())) == (1, [1, 1, 1, 1])


def test_a_lists_config_runs_prism_rows(cli, rng):
    tastes = dict(zip("abcdef", [[0, 1, 2]] * 3 + [[5, 4, 3]] * 3, strict=True))
    rows = [
        prism_row(name, query, rng.permutation(6).tolist(), own) for name, own in tastes.items() for query in range(30)
    ]
    write_lines(Path("data/prism/rows.jsonl"), rows)
    result = cli("run", "prism", "--json").json
    assert result["geometries"]["rbo"]["reliability"] == pytest.approx(1)
    assert "unverified" in result["warnings"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no records"),
        (json.dumps(ramdocs_row(0)).encode() + b'\n{"question": ', "line 2: not valid JSON"),
        (json.dumps(hotpot_row(0)).encode(), "line 1: there is no 'gold_answers'"),
        (json.dumps(ramdocs_row(0) | {"documents": ["text"]}).encode(), "expected an object"),
        (gzip.compress(b"{}" * 100)[:-9], "damaged or cut short"),
        (b"[" * 100_000, "too deeply nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_gets_one_message(cli, content, message):
    Path("r.jsonl").write_bytes(content)
    run = cli("data", "check", "ramdocs", "r.jsonl")
    assert run.code == 2
    assert message in run.err


@pytest.mark.parametrize(
    ("reply", "parsed"),
    [
        ("Answer: Oslo\nHmm.\nanswer: Bergen\nDone.", ("Bergen", False)),
        ("**Final Answer:** Oslo", ("Oslo", False)),
        ("Answer:\nOslo", ("Oslo", False)),
        ("<think>\nAnswer: Bergen\n</think>\nOslo\n\n", ("Oslo", True)),
        ("", ("", True)),
    ],
)
def test_open_answers(reply, parsed):
    assert parse_open(reply) == parsed


@pytest.mark.parametrize(
    ("reply", "chosen"),
    [
        ("Answer: (b).", "New York City"),
        ("A) York", "York"),
        ("B: New York City, not York", "New York City"),
        ("Answer: new york city", "New York City"),
        ("A town called York", "York"),
        ("A or B", ""),
        ("Answer: A, not New York City", "York"),
        ("The correct answer is (B).", "New York City"),
        ("B\n\nIt is not York.", "New York City"),
        ("B) York", ""),
        ("York or New York City", ""),
        ("Yorkshire", ""),
    ],
)
def test_forced_choices(reply, chosen):
    assert parse_choice(reply, ["York", "New York City"]) == (chosen, not chosen)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Answer: TRUE.", "True"),
        ("It is false", "False"),
        ("False, not true", "False"),
        ("It is not true", ""),
        ("True or False", ""),
        ("untrue", ""),
        ("Answer: True/False", ""),
        ("False\n\nHe did not say it.", "False"),
    ],
)
def test_verdicts(reply, verdict):
    assert parse_verdict(reply) == (verdict, not verdict)


@pytest.mark.parametrize(
    ("answer", "gold", "scores"),
    [
        ("The U.S.!", "us", [1, 1, 1]),
        ("about 3,559 people", "3559", [0, 1, 0.5]),
        ("135", "35", [0, 0, 0]),
        ("", "The", [0, 0, 0]),
        ("a", "A", [1, 1, 1]),
    ],
)
def test_metrics(answer, gold, scores):
    assert [METRICS[name](answer, gold) for name in ("match", "contains", "f1")] == pytest.approx(scores)


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_fetching_writes_each_file_once(cli, endpoint, headers):
    endpoint.script = lambda path: Response(path.encode() * 100_000, headers=headers)
    for downloaded in (True, False):
        found = cli("data", "fetch", "raguard", "--mirror", endpoint.url, "--json").json
        assert list(found["downloaded"].values()) == [downloaded] * 2
    assert endpoint.bodies == ["/v1/claims.csv", "/v1/documents.csv"]
    assert Path("data/raguard/claims.csv").read_bytes() == b"/v1/claims.csv" * 100_000


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"half", headers={"Content-Length": 8}), "broke off"),
        (Response(b"", 403), "It is gated: log in"),
        (Response(b"", 404), "Not Found"),
        (Response(b"<p>Sign in</p>", headers={"Content-Type": "text/html"}), "a web page"),
    ],
)
def test_a_failed_fetch_leaves_no_file_and_says_where_to_go(cli, endpoint, response, message):
    endpoint.script = lambda path: response
    run = cli("data", "fetch", "ramdocs", "--mirror", endpoint.url)
    assert (run.code, [path for path in Path().rglob("*") if path.is_file()]) == (2, [])
    assert message in run.err
    assert "HanNight/RAMDocs" in run.err


def test_a_set_with_no_address_says_how_to_get_it(cli, endpoint):
    assert "hf download Johnnyfans/Rank4Gen-DPO-dataset" in cli("data", "fetch", "prism", "--mirror", endpoint.url).err
    assert len(cli("data", "list", "--json").json["datasets"]) == 8
