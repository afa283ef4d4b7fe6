"""Bytes to text: what is detected, what is refused, and what only --encoding can settle."""

import gzip

import pytest

from snrfloor import InputError
from snrfloor.adapters.tables import streams
from snrfloor.adapters.tables.files import read
from snrfloor.adapters.tables.text import decode

RUSSIAN = "Какая столица России?"
SIZES = [2, 12, 600]


def table(prompt, rows, every=1):
    """Return CSV in which one row in `every`, from the second on, has the prompt, and the others plain English."""
    prompts = [prompt if at % every == 1 % every else "plain words" for at in range(rows)]
    return "id,base,costly,prompt\n" + "".join(f"{at},0.{at % 7},1,{text}\n" for at, text in enumerate(prompts))


def with_stray_byte(text):
    return text.encode() + b"9,1,1,caf\xe9\n"


@pytest.mark.parametrize("text", ["", "a", "a\n1\n", "é", "x,y\n1,€\n"])
def test_the_shortest_files_are_read(text):
    assert decode(text.encode(), "f") == text


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("prompt", "every"), [("café", 10**6), ("Où est la bibliothèque ?", 1), ("Größe", 1)])
def test_the_usual_encodings_need_no_option(prompt, every, encoding, rows):
    text = table(prompt, rows, every)
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize(
    "prompt",
    [
        "∑∫≈→★☃♥ ⌘⌥",
        "{[(<$#@!%^&*>)]};;",
        "да中文λ한국어",
        "😀😀🎉",
        "\x1b[0m\x07",
        "cafÃ©",
        "# coding: cp1252 é",
        RUSSIAN,
    ],
)
def test_sound_utf_8_is_read_however_odd_it_looks(prompt, rows):
    text = table(prompt, rows)
    assert decode(text.encode(), "f") == text


@pytest.mark.parametrize("rows", [12, 600])
@pytest.mark.parametrize("prompt", ["café", "Größe der Übung", "中文问题"])
def test_utf_8_with_a_stray_byte_is_refused(prompt, rows):
    with pytest.raises(InputError, match=r"stray byte.*--encoding"):
        decode(with_stray_byte(table(prompt, rows)), "f")


@pytest.mark.parametrize("rows", SIZES)
def test_windows_1251_is_refused_until_it_is_named(rows):
    text = table(RUSSIAN, rows)
    with pytest.raises(InputError, match="--encoding cp1251"):
        decode(text.encode("cp1251"), "f")
    assert decode(text.encode("cp1251"), "f", "cp1251") == text


@pytest.mark.parametrize(
    "content",
    [
        with_stray_byte(table("café", 1)),
        with_stray_byte(table("café", 5000, every=10**6)),
        table(RUSSIAN, 5000, every=10**6).encode("cp1251"),
    ],
    ids=["stray byte in a tiny file", "stray byte in nearly pure ASCII", "Windows-1251 in nearly pure ASCII"],
)
def test_a_file_with_little_to_go_by_is_never_garbled_in_silence(tmp_path, content):
    (tmp_path / "rows.csv").write_bytes(content)
    (warning,) = read(tmp_path / "rows.csv", ["prompt"]).notes.warnings
    assert "read as Windows-1252" in warning
    assert "cafÃ©" in warning or "Êàêàÿ" in warning
    with pytest.raises(InputError, match="not utf-8 text: line"):
        read(tmp_path / "rows.csv", ["prompt"], encoding="utf-8")


@pytest.mark.parametrize(("saved", "named"), [("utf-8", None), ("utf-16", None), ("cp1252", "cp1252")])
def test_an_encoding_that_is_no_guess_gets_no_warning(tmp_path, saved, named):
    (tmp_path / "rows.csv").write_bytes(table("café", 12).encode(saved))
    assert read(tmp_path / "rows.csv", ["prompt"], encoding=named).notes.warnings == []


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (with_stray_byte(table("café", 5000, every=10**6)), "utf-8", "not utf-8 text: line 5002 has the byte 0xe9"),
        (table(RUSSIAN, 2).encode("cp1251"), "utf-8", "not utf-8 text: line 2"),
        (table("a", 2).encode("utf-16"), "cp1251", "line 1: a null character"),
        (b"a,b\n", "utf-9", "no text encoding 'utf-9'"),
        (b"a,b\n", "hex", "no text encoding 'hex'"),
    ],
    ids=["stray byte", "narrow", "wide", "unknown", "not for text"],
)
def test_a_wrong_or_unknown_encoding_is_named(content, encoding, message):
    with pytest.raises(InputError, match=f"{message}.*--encoding"):
        decode(content, "f", encoding)


def test_a_byte_order_mark_is_dropped_under_a_named_encoding():
    assert decode("a,b".encode("utf-8-sig"), "f", "utf-8") == "a,b"


def test_the_option_reaches_the_reader(cli, tmp_path):
    (tmp_path / "rows.csv").write_bytes(table(RUSSIAN, 12).replace("base", "база").encode("cp1251"))
    audit = ("audit", "rows.csv", "--base", "база", "--costly", "costly")
    assert "--encoding" in cli(*audit).err
    assert cli(*audit, "--encoding", "cp1251", "--json").json["n"] == 12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_stream_reads_as_a_whole_file_does_wherever_its_first_block_ends(tmp_path, monkeypatch, encoding):
    text = table("Où est la bibliothèque ?", 60)
    (tmp_path / "log").write_bytes(gzip.compress(text.encode(encoding)))
    for size in range(500, 540):
        monkeypatch.setattr(streams, "_FIRST_BLOCK_BYTES", size)
        with streams.Stream(tmp_path / "log").text() as file:
            assert file.read() == text


def test_past_its_first_block_a_stream_takes_utf_8_and_refuses_a_stray_byte(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_FIRST_BLOCK_BYTES", 500)
    text = table("plain", 60) + "60,1,1,café\n"
    (tmp_path / "log").write_text(text, encoding="utf-8")
    assert list(streams.Stream(tmp_path / "log").lines())[-1] == (62, "60,1,1,café")
    (tmp_path / "log").write_bytes(with_stray_byte(text))
    with pytest.raises(InputError, match="stray byte"):
        list(streams.Stream(tmp_path / "log").lines())
