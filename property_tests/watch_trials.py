"""A served plan's traffic in a world of systems, with faults of known size, and the watch's alarms on it.

The log is made for all requests at once, with the keys that the wrapped client writes.
"""

import json
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from snrfloor.adapters.scores.served import ServedLog
from snrfloor.adapters.tables.served_lines import calls_in
from snrfloor.analyses.watching.standing import cuts_in, shortfall
from snrfloor.core.notes import Notes
from snrfloor.core.plans import outcomes
from snrfloor.core.scores import ScoreTable
from snrfloor.core.served import FORMAT, SCHEMA_VERSION
from snrfloor.serving.router import Router
from snrfloor.serving.rows import as_rows
from snrfloor.studies.evaluate.settings import EvaluateSettings
from snrfloor.studies.evaluate.watch.checks import Parts, alarm_rates, judged
from snrfloor.studies.evaluate.watch.served import Served

START = pd.Timestamp("2026-01-01", tz="UTC")
WORLD = replace(snrfloor.load_world("five-models"), answers=4)
POPULATION = 60_000
#: The options of `choose` for each way in which a plan is watched.
FITS = {"scores": {"keep": 0.95}, "agreement": {"keep": 0.9, "agree_with": "s4"}}


@dataclass(frozen=True)
class Population:
    """Requests that a `router` may get. A trial draws from them at random, so their means are the truth."""

    router: Router
    table: ScoreTable

    def plan(self, table):
        return self.router.plan(as_rows(table.features), table.signals)

    @property
    def reference(self):
        return self.table.systems.index(self.router.reference)

    def quality(self, table=None):
        """The plan's true score, or under --agree-with its true agreement, and the least that it promises."""
        table = self.table if table is None else table
        scores = table.scores
        if self.router.layout.get("agree_with"):
            scores = (table.signals["answer"] == table.signals["answer"][:, [self.reference]]).astype(float)
        own = outcomes(replace(table, scores=scores), self.plan(table)).score.mean()
        return own, self.router.promise.target * scores[:, self.reference].mean()

    def spoilt(self, share, systems=None, among=True):
        """The same requests, where this share of the systems' replies turn wrong, and look as sure as before."""
        table = self.table
        places = [at for at, name in enumerate(table.systems) if (name in systems if systems else at != self.reference)]
        hit = np.zeros(table.scores.shape, dtype=bool)
        hit[:, places] = ((np.random.default_rng(1).random(len(table)) < share) & among)[:, None]
        signals = dict(table.signals)
        if "answer" in signals:
            signals["answer"] = np.where(hit, 100.0 + np.arange(hit.shape[1])[None], signals["answer"])
        return replace(self, table=replace(table, scores=np.where(hit, 0.0, table.scores), signals=signals))

    def fallen(self, by):
        """The same, with so many spoilt that the plan's quality is this much lower."""
        now, at_worst = self.quality()[0], self.spoilt(1).quality()[0]
        share = by / (now - at_worst)
        return self.spoilt(share * by / (now - self.spoilt(share).quality()[0]))

    @cached_property
    def on_its_line(self):
        own, least = self.quality()
        return self.fallen(own - least)


@cache
def population(kind="scores", world=WORLD, **options):
    rows = snrfloor.simulate(world)[0].to_frame()
    fit = {"features": "x*", "confidence": "confidence"} | FITS.get(kind, {}) | options
    router = snrfloor.choose(rows.drop(columns="score" if "agree_with" in fit else []), **fit).router
    return Population(router, snrfloor.simulate(replace(world, n=POPULATION), 1)[0])


@dataclass
class Log:
    """A log's `calls`, as its reader gives them, and beside them each one's `score`."""

    router: Router
    calls: pd.DataFrame

    def scores(self, which=None):
        """The rows of --scores for `which` of the calls. By default, every reply to a shadowed request has one."""
        calls = self.calls
        return calls.loc[calls["is_shadowed"] if which is None else which, ["id", "system", "score"]]

    def write(self, path="calls.jsonl"):
        hidden = ("score", "is_shadowed", "is_used", "request")
        frame = self.calls.drop(columns=list(hidden)).assign(time=self.calls["time"].map(pd.Timestamp.isoformat))
        with Path(path).open("w") as file:
            for row in frame.to_dict("records"):
                line = {"format": FORMAT, "schema_version": SCHEMA_VERSION}
                for key, value in row.items():
                    outer, _, inner = key.partition(".")
                    if not pd.isna(value):
                        (line.setdefault(outer, {}) if inner else line)[inner or outer] = value
                file.write(json.dumps(line, separators=(",", ":")) + "\n")
        return str(path)

    def served(self, **settings):
        """What `evaluate` makes of the log, without the time that writing and reading it takes."""
        calls = self.calls.assign(
            **{name: {"model": ""}.get(name, np.nan) for name in _COLUMNS if name not in self.calls}
        )
        return Served(self.router, ServedLog(calls), EvaluateSettings(**settings), Notes())


_COLUMNS = list(calls_in(b"", "", Notes()))


def serve(phases, seed=0, *, shadow=1.0, explore=0.0, per_day=50):
    """The log of so many requests from each population in turn."""
    rng = np.random.default_rng([seed, 32])
    router = phases[0][0].router
    tables = [each.table.take(rng.integers(len(each.table), size=n)) for each, n in phases if n]
    n, k = sum(map(len, tables)), len(router.systems)

    def stacked(part):
        return np.concatenate([part(each) for each in tables])

    features = pd.concat([each.features for each in tables], ignore_index=True)
    signals = {name: stacked(lambda each, name=name: each.signals[name]) for name in tables[0].signals}
    routes = router.plan(as_rows(features), signals).by_route
    taken = (np.cumsum(list(routes.values()), axis=0) < rng.random(n)[None]).sum(axis=0).clip(max=len(routes) - 1)
    on_path = np.array([np.isin(np.arange(k), route) for route in routes])[taken]
    used = np.array([route[-1] for route in routes])[taken]
    explored = rng.random(n) < explore
    shadowed = explored | (rng.random(n) < shadow)
    contenders = np.isin(router.systems, router.contenders)
    used = np.where(explored, rng.choice(np.flatnonzero(contenders), n), used)
    on_path[explored] = np.eye(k, dtype=bool)[used[explored]]
    beside = np.isin(router.systems, router.systems if router.promise is None else [router.reference])
    called = on_path | (shadowed[:, None] & np.where(explored[:, None], contenders[None], beside[None]))

    at, system = np.nonzero(called)
    names, is_used = np.array(router.systems, dtype=object), system == used[at]
    ids = np.array([f"plan-{seed}-{each:07}" for each in range(n)], dtype=object)
    latency = 100.0 if tables[0].latency is None else stacked(lambda each: each.latency)[at, system]
    calls = {
        "plan": router.fingerprint,
        "id": ids[at],
        "time": START + pd.to_timedelta(at * 86_400_000 // per_day, unit="ms"),
        "system": names[system],
        "role": np.where(on_path[at, system], np.where(explored[at], "explore", "plan"), "shadow"),
        "status": "ok",
        "seconds": latency / 1000,
        "cost": stacked(lambda each: each.costs)[at, system],
        "answered_by": np.where(is_used, names[system], None),
        "explored": explored[at] & is_used,
        "shadowed": shadowed[at] & is_used,
        "capped": False,
        "score": stacked(lambda each: each.scores)[at, system],
        "is_shadowed": shadowed[at],
        "is_used": is_used,
        "request": at,
    }
    for name, values in signals.items():
        own = values[at, system]
        calls |= {"answer": np.where(shadowed[at], own, np.nan)} if name == "answer" else {f"signals.{name}": own}
    calls |= {f"features.{name}": cells[at].where(is_used).to_numpy() for name, cells in features.items()}
    return Log(router, pd.DataFrame(calls))


def judged_scores(log, seed, *, labelled=0.2, errs=0.1):
    """A judge that errs at random, and also passes a fifth of the cheaper systems' wrong answers."""
    rng = np.random.default_rng([seed, 33])
    calls = log.calls[log.calls["is_shadowed"]]
    judge = np.where(rng.random(len(calls)) < errs, 1 - calls["score"], calls["score"])
    judge = np.where((calls["system"] != log.router.reference) & (rng.random(len(calls)) < 0.2), 1.0, judge)
    has_label = (rng.random(log.calls["request"].max() + 1) < labelled)[calls["request"]]
    return calls[["id", "system"]].assign(score=judge, label=calls["score"].where(has_label))


def settings_for(log, design, seed=0):
    if design == "agreement":
        return {}
    if design == "judge":
        return {"scores": judged_scores(log, seed)}
    return {"scores": log.scores(log.calls["is_used"] if design == "explored" else None)}


def first_alarm(log, looks, alpha=0.05, **settings):
    """The first of the `looks`, each a number of requests, at which any part of the promise raises an alarm."""
    parts = Parts(log.served(**settings)).tracked
    rates = dict(zip(parts, alarm_rates(parts, alpha), strict=True))
    # Where no detector ever fires, even at the whole of its rate, no look can raise an alarm.
    stirred = [
        part
        for part in parts
        if len(part.margins)
        and part.promise
        and (cuts_in(part.margins, rates[part]) or len(shortfall(part.margins).alarms(rates[part])))
    ]
    for look in looks if stirred else ():
        for part in stirred:
            so_far = replace(part, margins=part.margins[part.margins.requests < look])
            if judged(so_far, alpha, rates[part]).is_alarm:
                return look
    return None


def false_alarm(kind, design, seed, *, on_line, days=365, per_day=50):
    """Whether a plan that keeps its promise raises an alarm, when it is checked daily."""
    sound = population(kind).on_its_line if on_line else population(kind)
    log = serve([(sound, days * per_day)], seed, explore=0.3 * (design == "explored"), per_day=per_day)
    return first_alarm(log, range(per_day, days * per_day + 1, per_day), **settings_for(log, design, seed)) is not None


@cache
def _fallen(kind, by):
    return population(kind).fallen(by)


def delay(kind, design, seed, *, good, by=0.1, within=500, per_day=50, every=50):
    """The shadowed requests from a fall to its alarm, with a look at `every` so many, or None past `within`."""
    log = serve([(population(kind), good), (_fallen(kind, by), within)], seed, per_day=per_day)
    look = first_alarm(log, range(good + every, good + within + 1, every), **settings_for(log, design, seed))
    return look and look - good
