"""Where `--out` puts a report and the files that go with it."""

from pathlib import Path

from ..core.storage import check_free


def output_paths(out: Path, others: list[str], *, force: bool) -> dict[str, Path]:
    """`out` is a folder, or the report's own name if it ends in .html. Refuses to replace files unasked."""
    if out.suffix.lower() in (".html", ".htm"):
        paths = {"report": out} | {name: out.with_suffix(f".{name}.json") for name in others}
    else:
        paths = {"report": out / "report.html"} | {name: out / f"{name}.json" for name in others}
    check_free(paths.values(), force=force)
    return paths
