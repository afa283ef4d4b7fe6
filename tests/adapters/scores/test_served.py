"""Reading a served plan's log and its scores. The sample is the one that version 1 of the log wrote."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError
from snrfloor.adapters.tables.served_lines import calls_in
from snrfloor.core.notes import Notes
from tests import STORED

LOG = (STORED / "calls-v1" / "calls.jsonl").read_bytes()
LINES = LOG.splitlines(keepends=True)


@pytest.fixture(autouse=True)
def sample(cli):
    shutil.copytree(STORED / "calls-v1", ".", dirs_exist_ok=True)


def figures(data="calls.jsonl", **options):
    result = snrfloor.evaluate("router.json", data, **{"scores": "scores.csv"} | options)
    return result.n, result.comparisons, result.kept.estimate, round(result.dollars_spent, 12)


def test_the_stored_log_opens_with_the_figures_in_its_lines():
    calls = pd.read_json("calls.jsonl", lines=True).merge(pd.read_csv("scores.csv"), how="left")
    ended = calls.dropna(subset="answered_by")
    sampled = ended[(ended["shadowed"] == 1) & ended["explored"].isna()]
    own = calls[calls["id"].isin(sampled["id"])]
    used = own.merge(sampled[["id", "answered_by"]].set_axis(["id", "system"], axis="columns"))
    kept = used["score"].sum() / own.query("system == 'big'")["score"].sum()
    assert figures() == pytest.approx((len(ended), len(sampled), kept, calls["cost"].sum()))


FORMS = {
    "gzipped": gzip.compress(LOG),
    "in another order": b"".join(LINES[::-1]),
    "through PowerShell": LOG.decode().replace("\n", "\r\n").encode("utf-16"),
    "torn at its end": LOG + LINES[0][:60],
    "torn, and written on": b"".join([*LINES[:5], LINES[0][:9], LINES[0][:200], *LINES[5:]]),
    "with the zeros of a power cut": b"".join([*LINES[:5], b"\0" * 99, *LINES[5:]]),
    "with a lost line feed": LOG.replace(b"\n", b"", 1),
    "with lines twice": LOG + b"".join(LINES[:9]),
    "with another plan's": LOG + LOG.replace(b'"plan":"', b'"plan":"x').replace(b'"id":"', b'"id":"x'),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_calls_give_the_same_figures(form):
    Path("other").write_bytes(FORMS[form])
    assert figures("other") == figures()


def test_a_line_may_be_torn_after_any_byte():
    line = LINES[1].replace(b'"example"', b'"messages":[{"content":"} \\u00e9 {}"}],"example"')
    for end in range(1, len(line) - 1):
        assert len(calls_in(line[:end] + LINES[0], "log", Notes())) == 1


def test_a_folder_of_rotated_logs_is_one_log():
    Path("logs").mkdir()
    for name, content in {
        "calls.jsonl": b"",
        "calls.1": b"".join(LINES[40:]),
        "calls.2.gz": gzip.compress(b"".join(LINES[:40])),
    }.items():
        Path("logs", name).write_bytes(content)
    assert figures("logs") == figures(sorted(Path("logs").iterdir())) == figures()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LOG + b"Traceback\n", f"line {len(LINES) + 1}: not a call"),
        (LOG.replace(b"}\n", b",}\n", 1), "line 1: not a call"),
        (LOG.replace(b'"schema_version":1', b'"schema_version":2'), "Upgrade snrfloor"),
        (LOG.replace(b'"cost":', b'"cost":-', 1), "line 1: the call has '-"),
        (LOG.replace(b'"system":"small"', b'"system":3', 1), "has '3' as its 'system'"),
        (LOG.replace(b'"time":"', b'"time":"at ', 1), "as its 'time'"),
        (LOG.replace(b",", b",\n"), "one call a line"),
        (LOG.replace(b'"plan":"', b'"plan":"x'), "served none of these calls"),
    ],
    ids=range(8),
)
def test_a_log_that_no_plan_wrote_is_refused_with_the_place(content, message):
    Path("other").write_bytes(content)
    with pytest.raises(InputError, match=message):
        figures("other")


def test_scores_may_have_other_columns_words_and_the_apps_own_ids():
    scores = pd.read_csv("scores.csv")
    own_ids = pd.read_json("calls.jsonl", lines=True, dtype=False).dropna(subset="example").set_index("id")["example"]
    other = pd.DataFrame({"ticket": scores["id"].map(own_ids), "model": scores["system"].str.upper()})
    other["grade"] = scores["score"].map({0: "bad", 1: "good"})
    options = {"id": "ticket", "system": "model", "score": "grade", "grades": {"good": 1, "bad": 0}}
    assert figures(scores=pd.concat([other, other]), **options) == figures()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(id=range(len(rows))), "share no id with the log"),
        (lambda rows: rows.assign(system="huge"), "is not among the systems"),
        (lambda rows: pd.concat([rows, rows.head(1).assign(score=0.5)]), "has another score in a later row"),
        (lambda rows: rows.assign(score="fine"), "is not a number"),
        (lambda rows: rows.assign(score=None), "No reply in the log has a score"),
        (lambda rows: rows.drop(columns="score"), "'score'"),
    ],
)
def test_faulty_scores_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        figures(scores=change(pd.read_csv("scores.csv")))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate router.json calls.jsonl scores.csv", "Its scores go in --scores"),
        ("evaluate router.json scores.csv --scores scores.csv", "pass --score."),
        ("evaluate router.json calls.jsonl --agree-with small", "shadow calls go to 'big'"),
        ("evaluate router.json calls.jsonl --logged", "knows its own layout"),
        ("evaluate router.json calls.jsonl --against router.json", "no rival can be judged"),
        ("evaluate router.json calls.jsonl --since 01/02/2026", "such as 2026-03-01"),
        ("evaluate router.json calls.jsonl --since 2999-01-01", "no request since"),
        ("choose calls.jsonl", "holds no scores"),
        ("choose calls.jsonl --agree-with big --text prompt", "keep_text=True"),
    ],
)
def test_a_wrong_command_gets_its_remedy(cli, command, message):
    run = cli(*command.split())
    assert (run.code, message in " ".join(run.err.split())) == (2, True), run.err
