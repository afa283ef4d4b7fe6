"""What would settle a claim that our evidence leaves open: a config, its calls and cost, and its chance."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ...adapters.runs import packaged
from .claims import Claim, Requirements
from .evidence import PAPER_DATASETS
from .power import chance_of_deciding
from .precisions import PRECISIONS
from .result import ClaimRow, ConfigToRun
from .rules import UNDETECTED

#: Joins the configs of a claim that takes several.
_AND = " and "


class Settling(NamedTuple):
    """The fields of a `ClaimRow` that say what would settle it. A decided claim has none of them."""

    config: str = ""
    calls: int | None = None
    cost: float | None = None
    chance: float | None = None
    settling_note: str = ""


@cache
def _dry_run_total(config: str, figure: str) -> float:
    """Return a figure of the config's stored dry run, summed over its models."""
    return float(sum(model[figure] for model in packaged("dry-runs").record["configs"][config]))


def settling(claim: Claim) -> Settling:
    """Return what would decide the claim, or why no config can."""
    if claim.undecidable:
        return Settling(settling_note=f"No config can decide it. {claim.undecidable}")
    if claim.needs is Requirements.SIMULATION:
        return Settling(settling_note="It takes no config. Only more trials would narrow its interval.")
    if claim.needs is Requirements.DATA and claim.id not in PRECISIONS:
        return Settling(settling_note="It needs no model, so none can decide it. It would take more windows.")

    if claim.rule is UNDETECTED:
        chance, basis = 1.0, "A run of the paper's size always decides it, since detecting nothing counts as agreeing."
    else:
        precision = PRECISIONS[claim.id]
        published = claim.published_value
        chance = chance_of_deciding(claim.rule, precision, math.nan if isinstance(published, str) else published)
        basis = precision.basis
    configs = [PAPER_DATASETS[name].config for name in claim.datasets]
    return Settling(
        config=_AND.join(configs),
        calls=round(sum(_dry_run_total(config, "calls") for config in configs)),
        cost=round(sum(_dry_run_total(config, "cost") for config in configs), 2),
        chance=round(chance, 2),
        settling_note=basis,
    )


def configs_to_run(rows: Sequence[ClaimRow]) -> tuple[ConfigToRun, ...]:
    """Return each config that these rows name. A claim that takes two counts under both."""
    found = []
    for config in (dataset.config for dataset in PAPER_DATASETS.values()):
        chances = [row.chance for row in rows if row.chance is not None and config in row.config.split(_AND)]
        if chances:
            found.append(
                ConfigToRun(
                    config=config,
                    calls=round(_dry_run_total(config, "calls")),
                    prompt_cost=round(_dry_run_total(config, "prompt_cost"), 2),
                    cost=round(_dry_run_total(config, "cost"), 2),
                    claims=len(chances),
                    expected_decided=round(sum(chances), 2),
                )
            )
    return tuple(found)
