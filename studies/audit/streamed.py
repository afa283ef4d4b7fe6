"""Reading a large input for an audit of the mean alone."""

from dataclasses import replace

import numpy as np

from ...adapters.streaming.files import CannotStream, LargeInput
from ...adapters.streaming.rewards import stream_rewards
from ...adapters.streaming.scores import StreamedScores, Streaming
from ...analyses.routing.family import check_varies
from ...core.errors import InputError
from ...core.scores import COSTLY
from ..streaming.checks import streaming_note
from .sample import COST_GIVEN_TWICE, ONE_GROUP, Sample, priced
from .settings import AuditSettings


def stream_for_audit(settings: AuditSettings, large: LargeInput) -> StreamedScores:
    """Read the input, or raise `CannotStream` if the settings need all its rows at once."""
    if settings.cheap or settings.policies:
        raise CannotStream(
            "routing and gates are tested on all rows at once",
            "Audit a random sample with those options, and then `evaluate` its router on these rows",
        )
    if settings.up_to is not None or settings.protocol == "paper":
        raise CannotStream("--up-to and --protocol paper need all rows at once", "Leave that option out")
    if settings.cost is not None and settings.cost_col is not None:
        raise InputError(COST_GIVEN_TWICE)
    streamed = stream_rewards(large, settings, Streaming(seed=settings.seed))
    sampled = "the oracle's curve and the checks for repeats, scales and drift"
    streamed.log.note(streaming_note(len(streamed.columns), len(streamed.sample), sampled))
    return streamed


def streamed_sample(streamed: StreamedScores, settings: AuditSettings) -> Sample:
    """Return the sample to audit, refusing what `prepare_sample` refuses."""
    if streamed.groups == 1:
        raise InputError(ONE_GROUP)
    columns = streamed.columns
    size = max(values.size for values in (*columns.scores, *(columns.costs or ())))
    (effect,) = columns.effects
    check_varies(np.array(effect.bounds), size)
    if columns.costs is not None:
        check_varies(np.array((effect - columns.costs[COSTLY]).bounds), size)
    if settings.cost is not None:
        streamed = replace(
            streamed, columns=columns.with_cost(settings.cost), sample=priced(streamed.sample, settings.cost)
        )
    return Sample(streamed.sample, None, streamed)
