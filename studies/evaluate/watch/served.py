"""What one plan's log shows: its traffic, what its calls cost, and their scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ....adapters.costs.names import price_places
from ....adapters.costs.prices import token_prices
from ....adapters.costs.usage import TOKENS
from ....adapters.scores.served import LABEL, SCORE, ServedLog, later_scores
from ....analyses.choosing.breakdown import MOST_SEGMENTS
from ....analyses.watching.comparisons import Scores, Traffic, bounds_of
from ....core.arrays import Bools, Floats, Ints, Labels
from ....core.cells import matches
from ....core.errors import InputError, listing, unknown
from ....core.notes import Notes
from ....core.rewards import LEAST_ROWS
from ....core.scores import Scale
from ....core.served import GROUP, SEGMENT, SHADOW
from ....core.statuses import CANCELLED, FAILED, UNANSWERED
from ....core.tokens import dollars_for_tokens
from ....core.values import to_labels
from ....serving.columns import CodeColumn
from ....serving.router import Router
from ..reading import check_priced_names
from ..settings import EvaluateSettings

_YEAR = pd.Timedelta(days=365.25)
_SHARES = Scale(0.0, 1.0)


def own_calls(log: ServedLog, router: Router, name: str, notes: Notes) -> ServedLog:
    """Return the log without any other plan's calls. `name` is the router's file's, for messages."""
    is_own = log.calls["plan"] == router.fingerprint
    if len(is_own) and not is_own.any():
        raise InputError(
            f"{name} served none of these calls, which are of the plan {listing(log.calls['plan'].unique(), 3)}, and "
            f"not of {router.fingerprint!r}. Give the router that wrote the log."
        )
    if not is_own.all():
        notes.remark(f"{(~is_own).sum():,} calls were another plan's, and take no part.")
    own = ServedLog(log.calls[is_own].reset_index(drop=True))
    for system in set(own.systems) - set(router.systems):
        raise InputError(f"The log has calls of {system!r}, which {name} never makes. Give the log as it was written.")
    if not len(own):
        raise InputError("No request in the log has ended yet. Run this again once the plan has answered some.")
    if unended := own.calls["id"][own.request_of < 0].nunique():
        notes.remark(f"{unended:,} requests have no last line in these logs, so only their cost counts.")
    return own


@dataclass(frozen=True, eq=False)
class Served:
    """A `router`'s own `log`, read with these `settings`. Arrays are by request (n,), and by its systems (n, k)."""

    router: Router
    log: ServedLog
    settings: EvaluateSettings
    notes: Notes

    @cached_property
    def reference(self) -> int:
        return self.router.systems.index(self.router.reference)

    def option(self, name: str) -> Any:
        """Return an option as it was given, or else as the router was fitted with."""
        return getattr(self.settings, name) or self.router.layout.get(name)

    def time(self, request: int) -> str:
        return str(self.log.requests["time"].iloc[request].isoformat())

    def by_system(self, values: Any) -> Floats:
        return self.log.by_system(values, self.router.systems)

    @cached_property
    def traffic(self) -> Traffic:
        log, requests = self.log, self.log.requests
        answered, explored = log.answered_by(self.router.systems), log.flag("explored")
        return Traffic(
            ids=requests["id"].to_numpy(dtype=object),
            years=((requests["time"] - requests["time"].iloc[0]) / _YEAR).to_numpy(dtype=np.float64),
            answered=answered,
            is_planned=(answered >= 0) & ~explored,
            is_explored=(answered >= 0) & explored & requests["fallback"].isna().to_numpy(),
            is_shadowed=log.flag("shadowed"),
            groups=self._groups(),
        )

    def _groups(self) -> Ints | None:
        """A group's requests of one day count as one. So do those that share the app's own id, and so one score."""
        features, requests = self.log.features, self.log.requests
        column = self.settings.group or self.router.group_column or GROUP
        if self.settings.group and column not in features:
            raise unknown("logged feature", column, map(str, features))
        labels = to_labels(requests["example"]) if self.settings.scores is not None else None
        if column in features and self.settings.group != "":
            labels = to_labels(features[column])
        if labels is None:
            return None
        names = np.where(labels == "", requests["id"].to_numpy(dtype=object), labels)
        codes = pd.DataFrame({"name": names, "day": requests["time"].dt.floor("D")}).groupby(["name", "day"]).ngroup()
        return None if codes.is_unique else np.asarray(codes, dtype=np.int64)

    @cached_property
    def segments(self) -> dict[str, Labels]:
        """Each request's label (n,) in every logged column of categories."""
        router, promise = self.router, self.router.promise
        names = [each.reads for each in router.columns if isinstance(each, CodeColumn)]
        names += [*(self.option("categorical") or ()), SEGMENT, promise.segments if promise else SEGMENT]
        found = {name: to_labels(self.log.features[name]) for name in dict.fromkeys(names) if name in self.log.features}
        is_promised = dict.fromkeys(found, False) | ({promise.segments: True} if promise else {})
        return {name: own for name, own in found.items() if is_promised[name] or 1 < len(set(own)) <= MOST_SEGMENTS}

    @cached_property
    def is_on_path(self) -> Bools:
        """(n, k) which calls the request waited for."""
        return np.asarray(self.by_system(self.log.calls["role"] != SHADOW) == 1)

    @cached_property
    def has_failed(self) -> Floats:
        """(n, k) 1 for a call that gave no answer, 0 for one that did, and NaN for none."""
        return self.by_system(self.log.calls["status"].isin([FAILED, CANCELLED]))

    @cached_property
    def call_costs(self) -> Floats | None:
        """(calls,) in dollars, with those of their signals. None if some system's are quite unknown."""
        calls, router = self.log.calls, self.router
        costs = self._repriced(calls["cost"].to_numpy(dtype=np.float64, copy=True))
        for system in self.log.systems:
            own = (calls["system"] == system).to_numpy()
            if not (lacking := own & np.isnan(costs)).any():
                continue
            known = costs[own & ~lacking & (calls["status"] != FAILED).to_numpy()]
            mean = known.mean() if len(known) else self.fitted_cost(router.systems.index(system))
            remedy = "Give wrap its prices, or give them here as --price, --prices or --list-prices."
            if mean is None:
                self.notes.caution("missing", f"The calls of {system!r} have no cost, so no saving is given. {remedy}")
                return None
            whose = "its others" if len(known) else "those that the plan was fitted on"
            self.notes.remark(
                f"{lacking.sum():,} of {own.sum():,} calls of {system!r} have no cost in the log, and are given the "
                f"mean of {whose}. {'' if len(known) else remedy}".strip()
            )
            costs[lacking] = mean
        return np.asarray(costs + calls["signal_cost"].fillna(0).to_numpy())

    def _repriced(self, costs: Floats) -> Floats:
        """Return the costs (calls,) at any prices that were given. A call that was not billed stays free."""
        calls, settings, systems = self.log.calls, self.settings, self.log.systems
        check_priced_names(list(settings.price or ()), self.router.systems)
        by_token = {}
        if settings.prices is not None:
            listed = settings.list_prices
            by_token = token_prices(settings.prices, systems, settings.encoding, listed=listed, notes=self.notes)
        for system in systems:
            own = ((calls["system"] == system) & ~((calls["status"] == FAILED) & (calls["cost"] == 0))).to_numpy()
            for at in price_places(list(settings.price or ()), system):
                costs[own] = list(settings.price.values())[at]
            if system in by_token:
                tokens: list[Floats] = [calls[name].to_numpy()[own] for name in TOKENS]
                costs[own] = dollars_for_tokens(by_token[system], *tokens)
        return costs

    def fitted_cost(self, system: int) -> float | None:
        """Return the dollars that a call cost when the plan was fitted. An audit's costs are in units of score."""
        promise, costs = self.router.promise, self.router.profile.mean_costs
        if promise is None or costs.size:
            return None if promise is None else float(costs[system])
        is_known = system == self.reference and promise.saving[0] < 1
        return float(promise.cost[0] / (1 - promise.saving[0])) if is_known else None

    @cached_property
    def costs(self) -> Floats | None:
        """(n, k) what each call cost."""
        return None if self.call_costs is None else self.by_system(self.call_costs)

    @cached_property
    def plan_costs(self) -> Floats | None:
        """(n,) what each request cost, without its shadow calls."""
        return None if self.costs is None else np.where(self.is_on_path, self.costs, 0).sum(axis=1)

    @cached_property
    def reference_costs(self) -> Floats | None:
        """(n,) what the reference costs on a random sample of the requests, with NaN for the rest."""
        if self.costs is None:
            return None
        own = (self.costs - self.by_system(self.log.calls["signal_cost"].fillna(0)))[:, self.reference]
        own = np.where(self.has_failed[:, self.reference] == 0, own, np.nan)
        known = own[~np.isnan(own)]
        if len(known) >= LEAST_ROWS and np.ptp(known) <= 1e-9 * known[0]:  # it has one price
            return np.full(len(own), known[0])
        if (self.traffic.is_shadowed & ~np.isnan(own)).sum() >= LEAST_ROWS:
            return np.where(self.traffic.is_shadowed, own, np.nan)
        if (fitted := self.fitted_cost(self.reference)) is None:
            return None
        self.notes.remark(
            f"Too few requests are shadowed to show what {self.router.reference} alone would cost, so the saving takes "
            "its mean cost from when the plan was fitted."
        )
        return np.full(len(own), fitted)

    @cached_property
    def later(self) -> dict[str, Floats]:
        """The columns of --scores (n, k), in the user's sign."""
        settings = self.settings
        if settings.scores is None:
            return {}
        layout = replace(settings, grades=self.option("grades"), also=self.option("also"))
        found = later_scores(settings.scores, self.log, self.router.systems, layout, self.notes)
        for name in (SCORE, LABEL):
            if name in found and np.isnan(found[name]).all():
                raise InputError(f"No reply in the log has a {name} in --scores. Add some, or leave that option out.")
        return found

    @cached_property
    def lower_is_better(self) -> bool:
        return bool(self.option("lower_is_better")) and not self.settings.higher_is_better

    @cached_property
    def agrees_with(self) -> str | None:
        """The reference, if replies are scored by their agreement with it. With no scores, that is all there is."""
        reference, asked = self.router.reference, self.option("agree_with")
        if self.settings.agree_with and not matches([reference], self.settings.agree_with):
            raise InputError(f"The shadow calls go to {reference!r}, so that is the one to give --agree-with.")
        is_only_way = self.settings.scores is None and self.traffic.is_shadowed.any()
        return reference if (asked and matches([reference], asked)) or is_only_way else None

    @cached_property
    def is_as_promised(self) -> bool:
        """Whether the scores measure what the promise is about. Agreement says little of a promise about labels."""
        layout = self.router.layout
        if not layout.get("agree_with"):
            return self.agrees_with is None
        is_by_short_answer = not layout.get("metric") and layout.get("score") == layout.get("answer")
        return self.agrees_with is not None and bool(self.later or is_by_short_answer)

    @cached_property
    def scores(self) -> Scores | None:
        if not self.later:
            return None if self.agrees_with is None else Scores(self.traffic, self._agreements(), _SHARES)
        sign = -1.0 if self.lower_is_better and self.agrees_with is None else 1.0
        judge = sign * self._completed(self.later[SCORE]) if LABEL in self.later else None
        return replace(self.scored(self.later.get(LABEL, self.later[SCORE]), sign), judge=judge)

    def scored(self, given: Floats, sign: float = 1.0) -> Scores:
        """Return a column of the user's scores (n, k). A refusal that has none gets the worst."""
        given = self._completed(given)
        scale = bounds_of(given, Scale.of(float(np.nanmin(given)), float(np.nanmax(given))))
        is_refused = self.by_system(self.log.calls["status"].isin(UNANSWERED)) == 1
        lacks = is_refused & np.isnan(given) & ~np.isnan(given).all(axis=1, keepdims=True)
        scale = scale if sign > 0 else scale.negated()
        return Scores(self.traffic, np.where(lacks, scale.low, sign * given), scale)

    def _completed(self, given: Floats) -> Floats:
        """Return the scores (n, k), in which a shadowed request's reference agrees with itself unasked."""
        if self.agrees_with is None:
            return given
        is_reference = np.arange(given.shape[1]) == self.reference
        return np.where(is_reference & (self.has_failed == 0) & self.traffic.is_shadowed[:, None], 1.0, given)

    def _agreements(self) -> Floats:
        """Return (n, k) whether each reply has the reference's answer, on the shadowed requests where that has one."""
        answers = self.by_system(self.log.calls["answer"])
        own = answers[:, [self.reference]]
        return np.where(~np.isnan(own) & (self.has_failed == 0), answers == own, np.nan)
