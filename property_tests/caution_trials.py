"""Tables as people bring them, clean or with one planted fault, and the cautions that an audit gives them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from property_tests.reward_trials import EXCHANGEABLE, NOT_EXCHANGEABLE
from snrfloor import RewardWorld
from snrfloor.analyses.checks.stage import check_scores
from snrfloor.sim.rewards.draw import as_table, replicates
from snrfloor.studies.audit.entry import prepared
from snrfloor.studies.audit.settings import AuditSettings
from snrfloor.studies.pipeline import load_table

WORLDS = EXCHANGEABLE | NOT_EXCHANGEABLE
#: The first letter of each script, its number of letters, the letters in a word, and what stands between words.
SCRIPTS = {
    "latin": ("a", 26, 5, " "),
    "cyrillic": ("\N{CYRILLIC SMALL LETTER A}", 32, 6, " "),
    "chinese": ("\u4e00", 2000, 2, ""),
    "thai": ("\u0e01", 46, 5, ""),
}
PAIR = {"base": "small", "costly": "large"}


def cautions_of(rows, **options):
    """The cautions of `snrfloor.audit`, without the analysis that follows its checks."""
    settings = AuditSettings(**(options if "delta" in options else PAIR | options))
    table = prepared(load_table(rows, settings.as_layout(), settings.needs, settings.alpha), settings)
    return (*table.notes.cautions, *check_scores(table))


def vocabulary(rng, script="latin", size=300):
    first, letters, length, _ = SCRIPTS[script]
    return ["".join(map(chr, ord(first) + rng.integers(letters, size=length))) for _ in range(size)]


def templated(rng, n, script="latin", templates=5, slots=3):
    """Distinct prompts that fill the slots of a few long templates with one word each."""
    words = vocabulary(rng, script, 2000)
    frames = rng.choice(words, (templates, 24))
    prompts = {}
    while len(prompts) < n:
        prompt = frames[rng.integers(templates)].copy()
        prompt[5 : 5 * slots + 1 : 5] = rng.choice(words, slots)
        prompts[SCRIPTS[script][3].join(prompt)] = None
    return list(prompts)


def variants(rng, prompts, each, script="latin", length=14):
    """`each` versions of every prompt, with one word replaced in each."""
    words = vocabulary(rng, script)
    texts = rng.choice(words, (prompts, length)).repeat(each, axis=0)
    texts[np.arange(len(texts)), rng.integers(length, size=len(texts))] = rng.choice(words, len(texts))
    return [SCRIPTS[script][3].join(text) for text in texts]


def bystanders(rng, n):
    """Columns that real files have, and that have nothing to do with the scores."""
    return {
        "qid": np.arange(n),
        "prompt": templated(rng, n),
        "subject": rng.integers(25, size=n).astype(str),
        "tokens": rng.integers(20, 400, n),
        "created_at": pd.to_datetime(rng.integers(1.70e9, 1.71e9, n), unit="s").astype(str),
    }


def clean_tables(name, n, count, seed=0):
    """Yield rows and an audit's options. Every other table has a pattern that its features truly predict."""
    rng = np.random.default_rng(seed)
    null = RewardWorld(n=n, features=4, **WORLDS[name])
    for world, first in ((null, 0), (replace(null, heterogeneity=0.3), count // 2)):
        drawn = replicates(world, range(first, first + count // 2), seed=seed)
        for at in range(count // 2):
            table = as_table(world, drawn, at)
            rows = table.features.assign(small=table.base, large=table.costly, **bystanders(rng, n))
            options = {"features": list(table.features)}
            if table.groups is not None:
                rows["user"] = table.groups
                options["group"] = "user"
            yield rows, options


def right_or_wrong(rng, n, gain=0.05, each=1):
    """Rows of two systems. Runs of `each` rows are samples of one example, with its own chances of being right."""
    small, large = (rng.beta(1, 1, n // each).repeat(each) * 0.7 + 0.15 for _ in range(2))
    rows = {"x": rng.normal(size=n), "small": rng.random(n) < small, "large": rng.random(n) < large + gain}
    return pd.DataFrame(rows).astype(float)


def ratings(rng, n):
    """Rows of two systems that are rated from 1 to 5."""
    small, large = (1.0 + rng.binomial(4, chance, n) for chance in (0.55, 0.6))
    return pd.DataFrame({"x": rng.normal(size=n), "small": small, "large": large})


def failing(rng, rows, code, systems, share=0.05):
    return rows.assign(**{name: rows[name].mask(rng.random(len(rows)) < share, code) for name in systems})


def _sampled(rng, n, name):
    return right_or_wrong(rng, n, each=5).assign(**{name: np.arange(n) // 5}), {}


def _near_copies(script):
    return lambda rng, n: (right_or_wrong(rng, n, each=5).assign(prompt=variants(rng, n // 5, 5, script)), {})


def _leaking(make, option="features"):
    def fault(rng, n):
        rows = right_or_wrong(rng, n)
        return rows.assign(note=make(rng, rows)), {option: "note"}

    return fault


def _winner(rows):
    return np.where(rows["large"] > rows["small"], "large", "small")


def _falling(rng, n):
    return right_or_wrong(rng, n, gain=np.linspace(0.35, -0.15, n)).assign(ts=1_700_000_000 + 600 * np.arange(n))


#: Each fault has the code that it should get, and a function from a generator and a size to rows and options.
FAULTS = {
    "Five samples of each `qid`": ("repeats", lambda rng, n: _sampled(rng, n, "qid")),
    "The same, in a column whose name says nothing": ("repeats", lambda rng, n: _sampled(rng, n, "c7")),
    "Every row twice": ("repeats", lambda rng, n: (pd.concat([right_or_wrong(rng, n // 2)] * 2), {"features": "x"})),
    **{f"Five variants of each prompt, {name.title()}": ("repeats", _near_copies(name)) for name in SCRIPTS},
    "A noisy copy of a score, with gaps": (
        "leak",
        _leaking(lambda rng, rows: (rows["large"] + rng.normal(0, 0.03, len(rows))).mask(rng.random(len(rows)) < 0.2)),
    ),
    "A category that names the winner": ("leak", _leaking(lambda rng, rows: _winner(rows))),
    "Text that ends with the winner": (
        "leak",
        _leaking(lambda rng, rows: pd.Series(templated(rng, len(rows))) + " kept: " + _winner(rows), "text"),
    ),
    "Percentages against fractions": ("scale", lambda rng, n: (right_or_wrong(rng, n).eval("large = 100 * large"), {})),
    "1 to 5 against 0 to 1": ("scale", lambda rng, n: (ratings(rng, n).eval("small = small / 5"), {})),
    "-1 for 5% of both systems' scores": (
        "scale",
        lambda rng, n: (failing(rng, right_or_wrong(rng, n), -1, ["small", "large"]), {}),
    ),
    "0 for 5% of one system's ratings": ("scale", lambda rng, n: (failing(rng, ratings(rng, n), 0, ["large"]), {})),
    "0 for 5% of both systems' ratings": (
        "scale",
        lambda rng, n: (failing(rng, ratings(rng, n), 0, ["small", "large"]), {}),
    ),
    "An effect that falls from +0.3 to -0.15 down the rows": (
        "drift",
        lambda rng, n: (_falling(rng, n).drop(columns="ts"), {}),
    ),
    "The same in shuffled rows, with a timestamp": (
        "drift",
        lambda rng, n: (_falling(rng, n).sample(frac=1, random_state=rng), {}),
    ),
    "The same, with the timestamp as a feature": ("drift", lambda rng, n: (_falling(rng, n), {"features": "ts"})),
}
