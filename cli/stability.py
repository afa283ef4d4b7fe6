"""snrfloor stability, and snrfloor list-stability"""

from pathlib import Path
from typing import Annotated

import typer

from .options import Alpha, Controls, Force, Json, Out, Seed, column, columns, forwarded, split
from .outputs import output_paths, present

Files = Annotated[list[Path], typer.Argument(help="Long tables; - is standard input.", metavar="FILE...")]
Reader = Annotated[str | None, column("Names the reader. Default: reader, or each file's name.")]
Query = Annotated[str | None, column("Names the query. Default: query.")]
Stratum = Annotated[str | None, column("Query strata to balance halves on. Default: stratum, if present.")]
Splits = Annotated[int, typer.Option(help="Splits of the queries into halves.")]
Draws = Annotated[int, typer.Option(help="Draws of each null.")]


def stability(
    files: Files,
    operator: Annotated[str | None, typer.Option(help="loo or single, if the table holds condition scores.")] = None,
    baseline: Annotated[str | None, typer.Option(help="Baseline condition. Default: full, or closed_book.")] = None,
    reader: Reader = None,
    reader_from: Annotated[
        str | None, typer.Option(help="Take the reader from each file's name: 'run_(.+).csv'.", metavar="REGEX")
    ] = None,
    query: Query = None,
    document: Annotated[list[str] | None, columns("Names the document. Default: document.")] = None,
    utility: Annotated[str | None, column("The utility. Default: utility.")] = None,
    condition: Annotated[
        list[str] | None, columns("Names the condition; of several, those a file has are joined. Default: condition.")
    ] = None,
    score: Annotated[str | None, column("The score. Default: score.")] = None,
    evidence_type: Annotated[str | None, column("Each document's type. Default: evidence_type, if present.")] = None,
    stratum: Stratum = None,
    repeat: Annotated[str | None, column("Numbers repeated runs. Default: repeat, if present.")] = None,
    answer: Annotated[str | None, column("The answer's text, for test-retest. Default: answer, if present.")] = None,
    transfer: Annotated[Path | None, typer.Option(help="Table of source, target, query, score.")] = None,
    probe: Annotated[Path | None, typer.Option(help="Table of reader, item, score, to set against transfer.")] = None,
    compare: Annotated[list[Path] | None, typer.Option(help="A second arm's file. Repeat it for several.")] = None,
    aggregate: Annotated[str | None, typer.Option(help="pooled (default) or median.")] = None,
    controls: Controls = None,
    protocol: Annotated[str, typer.Option(help="calibrated, or paper for arXiv 2608.17781's.")] = "calibrated",
    tolerance: Annotated[float, typer.Option(help="Utilities no larger than this count as zero.")] = 1e-9,
    n_splits: Splits = 1000,
    n_resamples: Draws = 499,
    alpha: Alpha = 0.05,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Say which differences between readers carry over to new queries, and which decisions that supports."""
    options = forwarded(locals())
    paths = output_paths(out, ["result"], force=force) if out else None

    from ..report.stability import stability_blocks
    from ..studies.stability import entry as study

    options |= {"document": split(document) or None, "condition": split(condition) or None, "compare": compare or None}
    result = study.stability(files, **options)
    present(result, list(stability_blocks(result)), "Stability of reader differences", paths, json=json)


def list_stability(
    files: Files,
    reader: Reader = None,
    query: Query = None,
    document: Annotated[str | None, column("Names the document. Default: document.")] = None,
    text: Annotated[str | None, column("The document's text, to match documents by in place of a name.")] = None,
    rank: Annotated[str | None, column("Its place in the list; empty if not chosen. Default: rank.")] = None,
    stratum: Stratum = None,
    aggregate: Annotated[str, typer.Option(help="pooled or median.")] = "pooled",
    n_splits: Splits = 1000,
    n_resamples: Draws = 199,
    alpha: Alpha = 0.05,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Say whether differences between readers' chosen lists of documents carry over to new queries."""
    options = forwarded(locals())
    paths = output_paths(out, ["result"], force=force) if out else None

    from ..report.stability import list_blocks
    from ..studies.stability import lists as study

    result = study.list_stability(files, **options)
    present(result, list(list_blocks(result)), "Stability of preference lists", paths, json=json)
