"""Text and tables as LaTeX. Where pdflatex and pdftotext are installed, what is printed is read back."""

import re
import shutil
import subprocess

import pytest

from snrfloor.report.document import TextTable
from snrfloor.report.latex import escaped, source_file, tabular

NAMES = ["a_b", "50%", "R&D", "#1", "$5", "~x", "x^2", r"\input{x}", "{", "[a]", "*b", "a--b", "<a|b>"]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a_b 5% R&D #1 $2", r"a\_b 5\% R\&D \#1 \$2"),
        (r"\input{x}~^", r"\textbackslash{}input\{x\}\textasciitilde{}\textasciicircum{}"),
        ("gpt-4 gains -0.1 [-0.2, +0.1]", r"gpt-4 gains $-$0.1 {[}$-$0.2, +0.1]"),
        ("a--b\n\nc", r"a-\/-b c"),
        ("5% ± 1", r"5\%~$\pm$~1"),
        ("Модель", "Модель"),
    ],
)
def test_text_stays_text(text, latex):
    assert escaped(text) == latex


def test_only_letters_that_need_a_font_get_a_comment():
    assert source_file("Größe") == "Größe\n"
    assert "LuaLaTeX" in source_file("模型").splitlines()[1]


def test_words_stand_left_and_figures_right_and_a_wide_table_wraps_within_the_line():
    assert tabular(TextTable([("a", "+0.1", "kept")], ("A", "B", "C"))).startswith(r"\begin{tabular}{lrl}")
    wide = tabular(TextTable([("many words " * 12, "0.5", "more words " * 4)]))
    first, figure, last = map(float, re.findall(r"p\{([\d.]+)", wide))
    assert figure < last < first
    assert 0.94 < first + figure + last < 0.955  # two gaps take the rest


def test_an_interval_is_not_broken_over_lines():
    assert "0.5 {[}$-$0.1,~$-$0.2]" in tabular(TextTable([("many words " * 12, "0.5 [-0.1, -0.2]")]))


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="LaTeX is not installed")
@pytest.mark.parametrize("beside", ["1", "many words " * 12])
def test_pdflatex_prints_each_name_as_it_is(tmp_path, beside):
    table = tabular(TextTable([(name, beside) for name in NAMES], ("Name", "Value")))
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs}"
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}\noindent{table}\end{{document}}")
    log = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, check=True).stdout
    printed = subprocess.run(["pdftotext", "a.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert set(NAMES) <= set(printed.split())
    assert b"Overfull" not in log


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="LaTeX is not installed")
@pytest.mark.parametrize(("rows", "columns"), [(120, 1), (40, 6), (30, 16)])
def test_a_wide_or_long_table_loses_no_cell_off_the_page(tmp_path, rows, columns):
    figures = [[f"{row}.{column:04}±0.001" for column in range(columns)] for row in range(rows)]
    table = tabular(TextTable([("mine", "SNR 0.1, examples 400", *row) for row in figures], ["Name"] * (columns + 2)))
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}\noindent{table}\end{{document}}")
    log = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, check=True).stdout
    printed = subprocess.run(["pdftotext", "a.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert {cell.split("±")[0] for row in figures for cell in row} <= set(re.findall(r"[\d.]+", printed))
    assert b"Overfull" not in log
