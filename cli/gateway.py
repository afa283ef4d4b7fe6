"""snrfloor gateway"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..core.storage import check_free
from ..core.wording import joined, printable
from ..studies.gateway.settings import GatewaySettings
from .options import Force, with_options
from .outputs import save

RouterFile = Annotated[Path, typer.Argument(help="A router.json from choose or audit.", metavar="ROUTER.json")]
Out = Annotated[Path, typer.Option(help="Folder for the config, the plan and its log.", metavar="DIR")]


@with_options(GatewaySettings)
def gateway(router: RouterFile, out: Out, settings: GatewaySettings, force: Force = False) -> None:
    """Write the config that makes a plan the model "plan" in LiteLLM's proxy, for apps that cannot change."""
    from ..studies.gateway.entry import CONFIG, LITELLM, LOG, make_gateway

    made = make_gateway(router, out, settings)
    is_in_place = (out / "router.json").resolve() == router.resolve()
    check_free([path for path in made.files if not (is_in_place and path.name == "router.json")], force=force)
    save(made.files, force=True)
    watch = shlex.join(["snrfloor", "evaluate", str(out / "router.json"), str(out / LOG)])
    lines = [
        f"Wrote {out / CONFIG}, and beside it the plan and its code.",
        "Install LiteLLM in an environment of its own:",
        f"  pip install {shlex.quote(LITELLM)} numpy",
        f"Set {joined(made.variables)}. Callers must send the first as their key, which starts with sk-. Then run:",
        f"  {made.command}",
        f'Apps then ask http://127.0.0.1:{settings.port}/v1 for the model "plan". To watch it, run:',
        f"  {watch}",
    ]
    print(printable("\n".join(lines)))
