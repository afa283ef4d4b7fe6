"""One table of calls, and each layout that it can be written in. A new layout is a function and a line of `LAYOUTS`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

SYSTEMS = ["small", "large"]
FEATURES = ["length", "topic"]
N = 240
#: Columns of `Study.calls` that say what a log or a judged table would show. No other layout has them.
UNSEEN = ["ran", "chance", "labelled", "trusted"]


@dataclass
class Study:
    """Both systems' calls on each example, and the options that are needed beyond those of a layout.

    Attributes:
        calls: a row for each `item` and `model`, with its `quality`, its cost in `usd`, the `FEATURES` and `UNSEEN`.
        score_name: what files call the column `quality`.
        per_system: the further columns that a wide table has once for each system.
        marked: the index of a call that messages should point to.
    """

    calls: pd.DataFrame
    options: dict = field(default_factory=dict)
    score_name: str = "quality"
    per_system: list = field(default_factory=lambda: ["usd"])
    marked: int | None = None

    @property
    def is_large(self):
        return self.calls["model"] == "large"

    @property
    def example(self):
        """Each call's example, counted from 0."""
        return pd.factorize(self.calls["item"])[0]

    def of(self, system, column="quality"):
        return self.calls.loc[self.calls["model"] == system, column].to_numpy()

    def describe(self, **columns):
        """Set columns that have one value for each example."""
        for name, values in columns.items():
            self.calls[name] = np.asarray(values)[self.example]

    def rescore(self, small, large):
        """Replace the scores, with a judge that makes no errors."""
        scores = np.where(self.is_large, large[self.example], small[self.example]).round(4)
        self.calls["quality"] = self.calls["trusted"] = scores

    def mark(self, column, value):
        """Put a value in one call of the large system that every layout shows."""
        self.marked = self.calls.index[self.is_large & self.calls["ran"]][20]
        if isinstance(value, str):
            self.calls[column] = self.calls[column].astype(object)
        self.calls.loc[self.marked, column] = value

    def keep_examples(self, examples):
        """Keep these examples, in this order, with any repeats, and under new ids."""
        rows = (2 * np.asarray(examples)[:, None] + [0, 1]).ravel()
        self.calls = self.calls.iloc[rows].reset_index(drop=True)
        self.calls["item"] = [f"e{at // 2:03}" for at in range(len(rows))]


def sound_study(n=N, seed=0):
    """The large system is better on long requests, and no better on short ones."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(0, 1, n).round(4)
    shared = 0.75 + rng.uniform(-0.1, 0.1, n)
    scores = np.column_stack([shared - 0.4 * (length > 0.6), shared]) + rng.uniform(-0.1, 0.1, (n, 2))
    calls = pd.DataFrame({"item": np.repeat([f"e{at:03}" for at in range(n)], 2), "model": SYSTEMS * n})
    calls["quality"] = scores.ravel().round(4)
    calls["usd"] = (np.tile([0.01, 0.05], n) * rng.uniform(0.8, 1.2, 2 * n)).round(5)
    calls["ran"] = (rng.integers(0, 2, n)[:, None] == [0, 1]).ravel()
    calls["chance"] = 0.5
    calls["trusted"] = (calls["quality"] + rng.uniform(-0.04, 0.04, 2 * n)).round(4)
    study = Study(calls)
    study.describe(length=length, topic=rng.choice(["law", "maths", "food"], n), labelled=rng.random(n) < 0.4)
    return study


@dataclass
class Written:
    """Files in the working folder, and how to read them.

    Attributes:
        systems: the base and the costly system, as the files name them.
        place: the file that holds the marked call, and its line, or its row in Parquet.
    """

    files: list
    options: dict
    systems: list = field(default_factory=lambda: SYSTEMS)
    place: tuple | None = None
    environment: dict = field(default_factory=dict)


def _write(study, frames, options, suffix=".csv"):
    """Write each frame under its name. Its index is that of `study.calls`."""
    written = Written([name + suffix for name in frames], {"id": "item", **options, **study.options})
    for file, frame in zip(written.files, frames.values(), strict=True):
        frame = frame.drop(columns=UNSEEN, errors="ignore").rename(columns={"quality": study.score_name})
        if suffix == ".csv":
            frame.to_csv(file, index=False)
        else:
            frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "string")).to_parquet(file, index=False)
            written.environment = {"SNRFLOOR_MAX_HELD_ROWS": str(sum(map(len, frames.values())) - 1)}
        if study.marked in frame.index:
            written.place = (file, frame.index.get_loc(study.marked) + (2 if suffix == ".csv" else 1))
    return written


def _by_row(study):
    return {"system": "model", "score": study.score_name}


def wide(study, suffix=".csv"):
    names = SYSTEMS if study.score_name == "quality" else [f"{system}_{study.score_name}" for system in SYSTEMS]
    frame = study.calls[study.is_large].drop(columns=["model", "quality", *study.per_system])
    for system, name in zip(SYSTEMS, names, strict=True):
        frame[name] = study.of(system)
        for column in study.per_system:
            frame[f"{name}_{column}"] = study.of(system, column)
    written = _write(study, {"runs": frame}, {}, suffix)
    written.systems = names
    if "features" in written.options:
        written.options["features"] = [names[1] if each == "quality" else each for each in study.options["features"]]
    return written


def long(study, suffix=".csv"):
    return _write(study, {"runs": study.calls}, _by_row(study), suffix)


def a_file_each(study, suffix=".csv"):
    runs = {system: study.calls[study.calls["model"] == system] for system in SYSTEMS}
    frames = {system: run.drop(columns="model").dropna(axis=1, how="all") for system, run in runs.items()}
    return _write(study, frames, {"score": study.score_name}, suffix)


def logged(study):
    frame = study.calls[study.calls["ran"]].rename(columns={"chance": "odds"})
    return _write(study, {"runs": frame}, _by_row(study) | {"logged": True, "propensity": "odds"})


def judged(study):
    frame = study.calls.assign(human=study.calls["trusted"].where(study.calls["labelled"]))
    return _write(study, {"runs": frame}, _by_row(study) | {"label": "human"})


def streamed(study):
    """A command that cannot stream holds this file, and must give the same answer."""
    return long(study, ".parquet")


LAYOUTS = {"wide": wide, "long": long, "files": a_file_each, "logged": logged, "judged": judged, "streamed": streamed}
#: The layouts that show every score, and so must give the same figures.
COMPLETE = ("wide", "long", "files", "streamed")
