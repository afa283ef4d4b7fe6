import gzip
import io
import json
import sys

import openpyxl
import pandas as pd
import pytest

from snrfloor import InputError
from snrfloor.adapters.tables import formats
from snrfloor.adapters.tables.files import read
from snrfloor.adapters.tables.json_table import table_of_records
from snrfloor.adapters.tables.table import EvalTool, Format
from snrfloor.core.table_files import to_csv
from snrfloor.core.values import to_labels, to_names, to_numbers
from tests.table_forms import xlsx

CLEAN = 'id,score,note\n007,0.5,"two\nlines"\n1234567890123456789,1,café\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        ("Results, March\n\n" + CLEAN + ",,\n\n").encode(),
        CLEAN.replace("id,score,note", " ID , Score,NOTE,").encode(),
        CLEAN.replace("0.5", "50%").replace(",1,", ",TRUE,").encode(),
    ],
)
def test_ordinary_files_read_as_the_clean_one(tmp_path, content):
    (tmp_path / "run.csv").write_bytes(content)
    frame = read(tmp_path / "run.csv", ["id", "score", "note", "file"]).frame
    assert to_numbers(frame["score"]).tolist() == [0.5, 1]
    assert to_labels(frame["id"]).tolist() == ["007", "1234567890123456789"]
    assert to_labels(frame["note"]).tolist() == ["two\nlines", "café"]
    assert frame["file"].tolist() == ["run", "run"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"id,score\n", "no rows"),
        (b"id,scores\n1,2\n", "Did you mean 'scores'"),
        (b"score,score\n1,2\n", "2 columns are called"),
        (b"id,score\n1,2,3\n", "line 2: the row has 3 cells"),
        (b'id,score\n1,2\n"2,3\n', "line 3: a quoted cell"),
        (b'id,score\n"a\nb",1\n\n2,good\n', "line 5, column 'score': 'good' is not a number"),
        (b'id,score\n1,"1,234"\n', "'1,234' is not a number"),
        (b"PAR1 and then nothing", "not a readable Parquet"),
        (b"PK\x03\x04", "spreadsheet"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (gzip.compress(b"score\n1\n")[:-6], "cut short"),
        (b'{"score": 1}\n{"score": 1, "score": 2}', "line 2: an object has the key 'score' twice"),
        (b'{"score": 1}\n{"score": [1, 0]}', r"line 2, column 'score': '\[1, 0\]' is not a number"),
        (b'// scores\n{"score": 1, "id": 2}', "line 1: not valid JSON"),
        (b'```json\n{"score": 1, "id": 2}\n```', "line 1: not valid JSON"),
        (b"id,score,note\n1,2,a fine answer\n2,3,another\0 answer\n", "line 3: a null character"),
        (b'{"score": 1}\n{"score":', "line 2: not valid JSON"),
        pytest.param(b"[" * 100_000, "too deeply nested", id="nested"),
        (b'{"a": [{"score": 1}], "b": [{"score": 2}]}', "several lists"),
        (b"id;score\n1;0,5\n2;1.234\n", "could be thousands"),
        (b"score;other\n1.234;0,5\n990;0,25\n", "could be thousands"),
        (b"score;other\n1,234;0.5\n990;0.25\n", "'1,234' is not a number"),
        (b"id,score\n1,2\nid,score\n", "line 3: the header again"),
        (b"map   \tall\t0.5\n", "with -q"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "run.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        to_numbers(read(tmp_path / "run.csv", ["score"]).frame["score"])


def test_a_tsv_may_hold_bare_quotes(tmp_path):
    prompts = ['"Unclosed title', '"Jaws" was by?', 'a screen of 15"']
    (tmp_path / "run.tsv").write_text("score\tprompt\n" + "".join(f"1\t{each}\n" for each in prompts))
    assert read(tmp_path / "run.tsv", ["prompt"]).frame["prompt"].tolist() == prompts


def test_standard_input_is_read_by_its_content(monkeypatch):
    piped = gzip.compress(b'{"q1": {"run": {"score": 0.5}}, "q2": {"run": {"score": true}}}')
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    for _ in range(2):
        frame = read("-", ["id", "run.score"]).frame
        assert (frame["id"].tolist(), to_numbers(frame["run.score"]).tolist()) == (["q1", "q2"], [0.5, 1])


def test_a_workbook_names_its_sheets_and_keeps_what_its_cells_show(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(a=[{"id": 7, "score": "x"}], b=[{"id": 2**62, "score": 1}])))
    book["a"]["A2"].number_format, book["a"]["B2"] = "000", "=1+1"
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="several sheets that could be meant: 'a', 'b'"):
        read(path, ["id"])
    assert read(f"{path}#a", ["id", "score"]).frame.to_numpy().tolist() == [["007", ""]]
    with pytest.raises(InputError, match=r"sheet 'b', row 2, column 'id'.*lost digits"):
        to_names(read(f"{path}#b", ["id"]).frame["id"])


def test_the_same_rows_cannot_count_twice(tmp_path):
    (tmp_path / "run.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="count twice"):
        read([tmp_path / "run.csv"] * 2, ["score"])


def test_a_totals_row_is_pointed_out(tmp_path):
    (tmp_path / "run.csv").write_text(CLEAN + "Total,1.5,\n")
    sheet = read(tmp_path / "run.csv", ["score"])
    [caution] = sheet.notes.cautions
    assert (caution.code, sheet.notes.warnings) == ("totals", [caution.message])
    assert "line 5" in caution.message


def test_a_format_is_one_record_in_the_list(tmp_path, monkeypatch):
    def read_log(file):
        [(_, log)] = file.json_values
        return table_of_records(enumerate(log["samples"], 1), file.name, tool=EvalTool())

    def is_log(file):
        return any("my_tool" in value for _, value in file.json_values[:1])

    log = {"my_tool": 1, "models": [{"name": "m"}], "samples": [{"id": "q1", "score": 0.5}]}
    (tmp_path / "log.json").write_text(json.dumps(log))
    with pytest.raises(InputError, match="several lists"):
        read(tmp_path / "log.json", ["score"])
    monkeypatch.setattr(formats, "FORMATS", [Format(recognises=is_log, read=read_log), *formats.FORMATS])
    assert read(tmp_path / "log.json", ["id", "score"]).frame.to_numpy().tolist() == [["q1", "0.5"]]


def test_written_text_is_not_a_formula():
    assert to_csv(pd.DataFrame({"id": ["=1+1", "-3"], "x": [-1.5, 2]})) == "id,x\n'=1+1,-1.5\n-3,2.0\n"
