"""The files that go into a paper: figures as PDF and PNG, tables as CSV and LaTeX, and a paragraph on the methods."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.records import Provenance
from ..core.table_files import to_csv
from ..core.wording import joined, printable
from .document import TextTable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..studies.plan.result import StudyPlan
    from ..studies.validate.result import Validation

_DOTS_PER_INCH = 300
#: How LaTeX writes each character that would otherwise be a command, or come out as another one.
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"\,$\pm$\,", "\n": " "}
)


def table_files(name: str, frame: pd.DataFrame, table: TextTable) -> dict[str, str | bytes]:
    """Return the `frame` of numbers as CSV, and the rounded `table` as LaTeX that needs the package booktabs."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (table.header, *table.rows))
    columns = "l" + "r" * (len(table.header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return {f"{name}.csv": to_csv(frame), f"{name}.tex": "\n".join(lines) + "\n"}


def figure_files(name: str, figure: Figure) -> dict[str, str | bytes]:
    """Return the figure in both formats. The PDF has no date, so that a rerun gives the same file."""
    import matplotlib

    files: dict[str, str | bytes] = {}
    for ending, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        buffer = io.BytesIO()
        with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():  # journals refuse Type 3 fonts
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
        files[f"{name}.{ending}"] = buffer.getvalue()
    return files


class _Work(NamedTuple):
    """A work to cite, as the paragraph names it, and the fields of its BibTeX entry."""

    cited_as: str
    author: str
    title: str
    year: int
    where: str


_WORKS = {
    "yuan2026": _Work(
        "Yuan (2026)",
        "Ying Yuan",
        "Detecting an Effect Is Not Learning to Act on It: A Reward-SNR Floor for LLM Acquisition Agents",
        2026,
        "arXiv:2608.10441",
    ),
    "zhou2026": _Work(
        "Zhou (2026)",
        "Shi Zhou",
        "Preference Is Not Intervention: The Structure and Stability Boundaries of Reader-Specific Evidence Utility",
        2026,
        "arXiv:2608.17781",
    ),
    "angelopoulos2023": _Work(
        "Angelopoulos et al. (2023)",
        "Anastasios N. Angelopoulos and Stephen Bates and Clara Fannjiang and Michael I. Jordan and Tijana Zrnic",
        "Prediction-Powered Inference",
        2023,
        "arXiv:2301.09633",
    ),
    "morris2019": _Work(
        "Morris, White and Crowther (2019)",
        "Tim P. Morris and Ian R. White and Michael J. Crowther",
        "Using simulation studies to evaluate statistical methods",
        2019,
        "Statistics in Medicine 38(11), 2074--2102",
    ),
    "hu2024": _Work(
        "Hu et al. (2024)",
        "Qitian Jason Hu and others",
        "RouterBench: A Benchmark for Multi-LLM Routing System",
        2024,
        "arXiv:2403.12031",
    ),
}
#: What each kind of plan is for, and whom it follows.
_PLANS = {
    "mean": ("a two-sided paired t test of the mean effect, by its noncentral t distribution", "yuan2026"),
    "routing": ("a cross-fitted test of whether a policy picks better than random, by simulation", "yuan2026"),
    "readers": ("a study of lasting differences between readers, by simulation", "zhou2026"),
    "choice": ("a choice among priced systems against their best fixed mix, by simulation", "hu2024"),
    "labels": ("a comparison by a judge whose bias is measured on randomly drawn trusted labels", "angelopoulos2023"),
}
_SPOKEN_FOR = ("methods", "worlds", "world", "grid", "preset", "alpha", "trials")


def plan_methods(plan: StudyPlan) -> tuple[str, str]:
    """Return the paragraph on a plan, and its references as BibTeX."""
    provenance = plan.provenance
    purpose, work = _PLANS[plan.kind]
    sentences = [
        f"We planned the study with snrfloor {provenance.version}, for {purpose}, at an error rate of "
        f"{provenance.settings['alpha']:g}. The design builds on {_WORKS[work].cited_as}.",
        f"The plan was: {plan.summary}",
        *([plan.simulation] if plan.simulation else []),
        *_inputs(provenance),
    ]
    shown = {name: value for name, value in provenance.settings.items() if name != "alpha"}
    return _with_references(sentences, shown, provenance, [work])


def validation_methods(result: Validation) -> tuple[str, str]:
    """Return the paragraph on a validation, and its references as BibTeX."""
    provenance = result.provenance
    settings = provenance.settings
    worlds = list(dict.fromkeys(cell.world for cell in result.cells))
    trials = [f"{each:,}" for each in sorted({cell.trials for cell in result.cells})]
    sentences = [
        f"We validated {joined([each.method for each in result.methods])} with snrfloor {provenance.version}, on "
        f"{' or '.join(trials)} simulated data sets with known truth from each of these worlds: {'; '.join(worlds)}.",
        *(f"A world's settings before any grid were {_listed(world)}." for world in settings["worlds"]),
        *_inputs(provenance),
        f"Following {_WORKS['morris2019'].cited_as}, each figure has its Monte Carlo standard error. Bias was judged "
        f"by a t test, and coverage and false alarms by binomial tests against an error rate of {settings['alpha']:g}. "
        "A method's checks shared an error rate of 1% by Bonferroni's rule, and any failed run failed the method.",
    ]
    shown = {name: value for name, value in settings.items() if name not in _SPOKEN_FOR}
    return _with_references(sentences, shown, provenance, ["morris2019"])


def _inputs(provenance: Provenance) -> list[str]:
    return [
        f"The noise came from {source.name} ({source.rows:,} rows, SHA-256 {source.sha256[:12]})."
        for source in provenance.inputs
    ]


def _listed(settings: Mapping[str, Any]) -> str:
    """Return the settings that have a value, as "name = value" with commas between."""
    shown = []
    for name, value in settings.items():
        if value is None or value is False or value in ((), []):
            continue
        shown.append(f"{name} = {' '.join(map(str, value)) if isinstance(value, list | tuple) else value}")
    return ", ".join(shown)


def _with_references(
    sentences: list[str], settings: Mapping[str, Any], provenance: Provenance, keys: list[str]
) -> tuple[str, str]:
    """Return the sentences, ended by the settings and followed by the works, and those works as BibTeX."""
    software = _Work(
        "snrfloor", "{The snrfloor contributors}", "snrfloor", 2026, f"Software, version {provenance.version}"
    )
    works = {key: _WORKS[key] for key in keys} | {"snrfloor": software}
    paragraph = " ".join([*sentences, f"The settings were {_listed(settings)}, and the seed was {provenance.seed}."])
    in_words = [f"{each.author.strip('{}')} ({each.year}). {each.title}. {each.where}." for each in works.values()]
    entries = [
        f"@misc{{{key},\n  author = {{{each.author}}},\n  title = {{{{{each.title}}}}},\n  year = {{{each.year}}},\n"
        f"  howpublished = {{{each.where}}}\n}}\n"
        for key, each in works.items()
    ]
    return "\n".join([printable(paragraph), "", "References", *in_words, ""]), "\n".join(entries)
