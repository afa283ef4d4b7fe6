"""`snrfloor.run` and `snrfloor.collect`, which both run a study and write its folder."""

from .adapters.tables.files import Tabular
from .core.settings import takes_settings
from .report.register import save_run
from .studies.collect.entry import run_collect
from .studies.collect.result import Collected
from .studies.collect.settings import CollectSettings
from .studies.run.entry import Config, RunResult, name_of, run_study
from .studies.run.settings import RunSettings


@takes_settings(RunSettings)
def run(config: Config, settings: RunSettings) -> RunResult:
    """Run the study in a TOML file, a shipped config or a dict of the same form, and return its result.

    It writes the same folder as the command does, and saves as it goes, so the same call resumes it. `own` is a dict
    of your own parts by role, such as {"reader": my_function}: see docs/how-to/your-own.md.

    >>> import pathlib
    >>> _ = pathlib.Path("study.toml").write_text('schema_version = 1\\n[sweep]\\nmethods = ["mean"]\\ntrials = 20')
    >>> result = run("study.toml", out="study")
    >>> len(result.to_frame()), pathlib.Path("study/report.html").exists()
    (4, True)
    """
    result = run_study(config, settings, announce=lambda message: None)
    if not settings.dry_run:
        save_run(result, settings.out_folder(name_of(config)))
    return result


@takes_settings(CollectSettings)
def collect(questions: Tabular, settings: CollectSettings) -> Collected:
    """Put a DataFrame or a file of questions to any systems, score the answers, and decide among the systems.

    Each of `model` is a name, or a dict of a system's settings (docs/how-to/collect.md), and so is `judge`. `scorer`
    may be a function. It writes the same folder as the command does, and the same call resumes it.

    A dry run calls nothing:

    >>> import pandas as pd
    >>> rows = pd.DataFrame({"question": ["2 + 2?", "3 + 4?"], "answer": [4, 7]})
    >>> brief = {"model": "m", "name": "brief", "system": "Be brief."}
    >>> options = {"text": "question", "reference": "answer", "base_url": "http://localhost:8000/v1"}
    >>> collect(rows, model=["m", brief], dry_run=True, **options).calls
    4
    """
    result = run_collect(questions, settings)
    if not settings.dry_run:
        save_run(result, settings.out_folder(questions))
    return result
