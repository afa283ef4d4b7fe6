"""The methods of putting questions to models, followed by those of the analysis."""

from collections import Counter
from collections.abc import Iterator

from ...core.wording import joined
from ...studies.collect.result import Collected
from . import audit, choose, data
from .paragraph import Methods, methods_of


def methods(result: Collected) -> Methods | None:
    """Return the paragraph. A dry run has none."""
    if result.dry_run:
        return None
    sentences = list(_asking(result))
    if result.choice is not None:
        sentences += choose.sentences(result.choice)
    if result.audit is not None:
        sentences += audit.sentences(result.audit)
    sentences += data.doubts(result.cautions)
    return methods_of(sentences, result.provenance, brackets=data.brackets(result.provenance))


def _asking(result: Collected) -> Iterator[str]:
    settings = result.provenance.settings
    asked = data.counted(result.questions, "question")
    if result.asked < result.questions:
        asked = f"{result.asked:,} of {asked}"
    order = ", in random order" if settings["up_to"] else ""
    yield f"We put {asked} to {data.named([each.name for each in result.systems], 'system')}{order}."
    limits = sorted({limit for each in result.systems if (limit := each.settings.get("max_tokens"))})
    if limits:
        yield f"Replies were limited to {joined([f'{limit:,}' for limit in limits], 'or')} tokens."
    if settings["judge"] is not None:
        yield "Each reply was scored by a language model that acted as a judge, with a fixed rubric."
    elif settings["scorer"] is not None:
        yield f"Each reply was scored by our own function, {settings['scorer']}."
    else:
        yield (
            f"Each reply was scored by {data.METRICS.get(result.metric or '', 'comparison with the reference answer')}."
        )
    statuses = sum((Counter(each.statuses) for each in result.systems), Counter[str]())
    if others := [f"{number:,} as {status.replace('_', ' ')}" for status, number in statuses.items() if status != "ok"]:
        yield f"Of {statuses.total():,} calls, we recorded {joined(others)}."
