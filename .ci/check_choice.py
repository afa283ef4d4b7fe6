"""What `choose` must have left in each of the folders named, when run by an installed package."""

import json
import sys
from pathlib import Path

import snrfloor

folders = [Path(name) for name in sys.argv[1:]]
results = [json.loads((folder / "result.json").read_text()) for folder in folders]

for folder, result in zip(folders, results, strict=True):
    choice = result["choice"]
    assert choice["meets_goal"], folder
    assert choice["saving"]["ci"][0] > 0, folder
    assert choice == results[0]["choice"], folder
    assert (folder / "report.html").stat().st_size > 0, folder
    request = {f"x{at}": 0.0 for at in range(4)}
    first_call = snrfloor.load_router(folder / "router.json").decide(request)
    assert first_call in [system["name"] for system in result["systems"]], folder
