"""`snrfloor.run`, which both runs a study and writes its folder."""

import os

from .core.settings import takes_settings
from .core.storage import PathLike, write_together
from .report.folders import run_files
from .report.run import run_report
from .studies.run.entry import RunResult, SweepSize, run_study
from .studies.run.settings import RunSettings


@takes_settings(RunSettings)
def run(config: PathLike, settings: RunSettings) -> RunResult:
    """Run the study in a TOML file or a shipped config, and return its result.

    It writes the same folder as the command does, and saves as it goes, so the same call resumes it.

    >>> import pathlib
    >>> _ = pathlib.Path("study.toml").write_text('schema_version = 1\\n[sweep]\\nmethods = ["mean"]\\ntrials = 20')
    >>> result = run("study.toml", out="study")
    >>> len(result.to_frame()), pathlib.Path("study/report.html").exists()
    (4, True)
    """
    name = os.fspath(config)
    result = run_study(name, settings, announce=lambda message: None)
    if not (settings.dry_run or isinstance(result, SweepSize)):
        report = run_report(result)
        files = run_files(result, report.title, report.blocks, report.files)
        write_together({settings.out_folder(name) / path: content for path, content in files.items()}, force=False)
    return result
