"""snrfloor audit"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import to_json
from ..studies.audit.settings import AuditSettings
from .options import Details, Force, Json, tell, with_options
from .outputs import as_typed, output_paths, present

Files = Annotated[list[Path], typer.Argument(help="Tables or result files; - is standard input.", metavar="FILE...")]
Out = Annotated[Path | None, typer.Option(help="Folder for report.html, result.json and router.json, or NAME.html.")]


@with_options(AuditSettings)
def audit(
    files: Files,
    settings: AuditSettings,
    *,
    out: Out = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do."""
    outputs = output_paths(out, ["result", "router"], force=force) if out else None

    from ..report.audit import audit_blocks
    from ..studies.audit.entry import run_audit

    result = run_audit(files, settings)
    router = None
    if outputs and result.router and result.router.storable:
        router = to_json(result.router.to_dict(), indent=None)
    had_router = outputs is not None and force and outputs.paths["router"].exists()
    typed = as_typed("audit", files, settings, outputs.paths["router"] if outputs else None)
    blocks = list(audit_blocks(result, typed))
    title = f"Is {result.terms.costly} worth calling?"
    present(result, blocks, title, outputs, json=json, details=details, router=router)
    if outputs and had_router and not router:
        tell(f"Removed the earlier {outputs.paths['router']}, which this audit does not replace.")
