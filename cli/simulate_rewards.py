"""snrfloor simulate rewards"""

import shlex
from typing import Annotated

from .options import Force, Json, Seed, print_json, setting
from .simulate import Out, Preset, build_world, check_out, truth_path, write_simulation


def rewards(
    out: Out,
    preset: Preset = None,
    n: Annotated[int | None, setting("Rows. Default: 1000.")] = None,
    snr: Annotated[float | None, setting("Mean effect / its sd. Default: 0.")] = None,
    heterogeneity: Annotated[float | None, setting("Predictable sd / noise sd. Default: 0.")] = None,
    shape: Annotated[str | None, setting("linear (default), none, clusters, regimes or nonlinear.")] = None,
    noise: Annotated[
        str | None, setting("gaussian (default), heavy, skewed, sparse, heteroscedastic, binary, ndcg, grouped.")
    ] = None,
    features: Annotated[int | None, setting("Features that the shape lays out. Default: 8.")] = None,
    useless: Annotated[int | None, setting("Further features, unrelated to everything.")] = None,
    cells: Annotated[int | None, setting("Number of clusters. Default: 8.")] = None,
    slices: Annotated[bool | None, setting("Add the named slices as columns.")] = None,
    sd: Annotated[float | None, setting("The effect's sd. Default: 1, or 0.2 for ndcg.")] = None,
    skew: Annotated[float | None, setting("skewed: lognormal sigma, with a sign. Default: 1.")] = None,
    variance_slope: Annotated[float | None, setting("Noise sd goes as exp(slope * x0).")] = None,
    zero_share: Annotated[float | None, setting("sparse: share of unchanged rows. Default: 0.7.")] = None,
    disagreement: Annotated[float | None, setting("binary: share of differing rows. Default: 0.25.")] = None,
    base_mean: Annotated[float | None, setting("ndcg: mean without the call. Default: 0.45.")] = None,
    slate: Annotated[int | None, setting("ndcg: candidates in a slate. Default: 40.")] = None,
    group_size: Annotated[float | None, setting("Mean rows per user, with any noise.")] = None,
    group_spread: Annotated[float | None, setting("Inequality of user sizes. Default: 1.")] = None,
    group_correlation: Annotated[float | None, setting("Correlation within users. Default: 0.3.")] = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a table of rewards with and without a costly call, from a world with known truth."""
    options = dict(locals())

    from ..analyses.routing.summary import BUDGETS
    from ..sim.rewards.draw import simulate_rewards
    from ..sim.rewards.world import RewardWorld

    check_out(out, force=force)
    world = build_world(RewardWorld, preset, options)
    table, truth = simulate_rewards(world, seed)
    best = [{"budget": budget, "gain": truth.best_gain(budget)} for budget in BUDGETS]
    known = truth.to_dict() | {"best_gain": best, "effect": truth.effect}
    record = write_simulation({out: table.to_frame()}, world, seed, known, force=force)
    if json:
        print_json(record)
        return
    command = f"snrfloor audit {shlex.quote(str(out))} --base base --costly costly --id id"
    command += f" --features {','.join(table.features.columns)}"
    command += f" --slices {','.join(table.slices.columns)}" * bool(table.slices.shape[1])
    command += " --group group" * (table.groups is not None)
    print(f"Wrote {len(table):,} simulated rows to {out}, and their truth to {truth_path(out)}.")
    print(
        f"Truth: mean {truth.mean:.3g}, SNR {truth.snr:g}, heterogeneity {truth.heterogeneity:g}, best gain "
        f"over random at a 20% budget {truth.best_gain(0.2):.3g}."
    )
    print(f"Next: {command}")
