"""Users' own policies in a study's audits. A learner is fitted like any other, and a fixed rule is a heuristic."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from ...adapters.own.parts import OwnPart, of_role
from ...adapters.own.results import looked_up, numbers
from ...analyses.policies import POLICIES, as_policy
from ...analyses.policies.base import Policy
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.values import in_row_order

#: A case's key holds its features to this many decimals, since their last bits differ between machines.
_DECIMALS = 6


@dataclass(frozen=True)
class _Fitted:
    part: OwnPart
    model: Any

    def score(self, features: Floats) -> Floats:
        with self.part.running("when it scored"):
            return numbers(self.model.score(features), (len(features),), "a number for each row")


@dataclass(frozen=True)
class _Learner(Policy):
    """A user's learner, whose faults are reported as the part's."""

    reads_by_position: ClassVar[bool] = True

    part: OwnPart
    policy: Policy = field(repr=False)

    def __str__(self) -> str:
        return self.part.source

    def fit(self, features: Floats, delta: Floats) -> _Fitted:
        with self.part.running("when it was fitted"):
            return _Fitted(self.part, self.policy.fit(features, delta))


@dataclass(frozen=True, eq=False)
class OwnPolicies:
    """The user's `learners` by name, and a column of `rules` for each fixed one, with a row for each example."""

    learners: dict[str, Policy]
    rules: pd.DataFrame

    def beside(self, built_in: Sequence[str] | None) -> Any:
        """Return the `policies` of an audit. With a learner of the user's, the default is to try it beside ridge."""
        if not self.learners:
            return built_in
        return {name: name for name in built_in or ("ridge",)} | self.learners


def own_policies(parts: Sequence[OwnPart], examples: pd.DataFrame, seed: int, notes: Notes) -> OwnPolicies:
    """Return the policies among the parts. `examples` has only what is known before the call."""
    learners: dict[str, Policy] = {}
    rules = {}
    for part in of_role(parts, "policy"):
        if part.name in POLICIES or part.name in examples:
            raise InputError(f"{part} has the name of a built-in policy or a feature. Give it as a dict by name.")
        if part.is_table or not hasattr(part.given, "fit"):
            rules[part.name] = _rule_scores(part, examples, notes)
            continue
        with part.running():
            learner = part.given() if isinstance(part.given, type) else part.given
        learners[part.name] = _Learner(part, as_policy(learner, seed))
    return OwnPolicies(learners, pd.DataFrame(rules, index=examples.index))


def _rule_scores(part: OwnPart, examples: pd.DataFrame, notes: Notes) -> Floats:
    """Return (examples,) how much the rule wants the call on each."""
    if part.is_table:
        cases = json.loads(examples.to_json(orient="records", double_precision=_DECIMALS))
        scores: Any = looked_up(part, cases, lambda value, _: numbers(value, (), "one number"), notes)
        return numbers(scores, (len(examples),), "a number for each example")
    with part.running():
        returned = part.given(examples.reset_index(drop=True).copy())
        scores = in_row_order(returned, "policy") if isinstance(returned, pd.Series) else returned
        return numbers(scores, (len(examples),), f"{len(examples):,} numbers")
