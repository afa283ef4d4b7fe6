"""What a verdict says of the design behind it."""

from ...core.amounts import change_between
from ...core.designs import Design, JudgedDesign, LoggedDesign

NO_FIRM_VERDICT = "No verdict: this log cannot support one. Mend what the cautions name, and collect it again."


def design_sentences(design: Design | None) -> tuple[str, ...]:
    """Return what the estimates rest on, and for a judge, its own answer."""
    if isinstance(design, LoggedDesign):
        thinnest = min(design.systems, key=lambda each: each.effective_rows)
        return (
            f"Scores are estimated from a log. Its thinnest system, {thinnest.name}, has an effective sample size of "
            f"{thinnest.effective_rows:,.0f}.",
        )
    if isinstance(design, JudgedDesign):
        first = design.systems[0].name
        last = design.systems[-1].name
        return (
            f"These figures are about the trusted score. By the judge alone, {last} gains "
            f"{change_between(design.judge_effect)} over {first}. With it, {design.labels:,} labelled examples are "
            f"worth {design.worth_in_labels:,.0f}.",
        )
    return ()
