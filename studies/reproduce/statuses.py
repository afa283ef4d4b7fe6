"""A status names its kind of evidence, so that no kind passes for another."""

from typing import NamedTuple

from .rules import Criterion, Outcome, Subject

#: The kinds of evidence, in the order of the report.
ARITHMETIC = "arithmetic"
SIMULATION = "simulation"
NO_MODEL = "real data with no model"
SMALL_MODELS = "real data with small models"
YOURS = "real data in your run"
NONE = "none"
KINDS = (ARITHMETIC, SIMULATION, NO_MODEL, SMALL_MODELS, YOURS, NONE)

#: Which way a status leans, for counting and colouring rows.
AGREES = "agrees"
DISAGREES = "disagrees"
EXCLUDES = "excludes its value"
OPEN = "open"
LEANINGS = (AGREES, DISAGREES, EXCLUDES, OPEN)

LACKING = "needs hosted models or data we lack"


class Status(NamedTuple):
    """A status's words, and which way it leans."""

    text: str
    leaning: str


_RECOMPUTED = {
    Outcome.HOLDS: Status("recomputed exactly", AGREES),
    Outcome.FAILS: Status("recomputed, and differs", DISAGREES),
    Outcome.OPEN: Status("recomputed within rounding", AGREES),
}
_SIMULATED = {
    Outcome.HOLDS: Status("holds in simulation", AGREES),
    Outcome.FAILS: Status("contradicted in simulation", DISAGREES),
    Outcome.OPEN: Status("inconclusive in simulation", OPEN),
}
_SIZE = {
    Outcome.HOLDS: Status("similar size", AGREES),
    Outcome.FAILS: Status("different size", DISAGREES),
    Outcome.OPEN: Status("inconclusive", OPEN),
}
_DIRECTION = {
    Outcome.HOLDS: Status("same direction", AGREES),
    Outcome.FAILS: Status("different direction", DISAGREES),
    Outcome.OPEN: Status("inconclusive", OPEN),
}


def status(evidence: str, rule: Criterion, outcome: Outcome) -> Status:
    """Return the status of a claim whose rule had this outcome on this kind of evidence."""
    if evidence == NONE:
        return Status(LACKING, OPEN)
    if rule.subject is Subject.PRINTED_FIGURE:
        return _RECOMPUTED[outcome]
    if evidence == SIMULATION:
        return _SIMULATED[outcome]
    on_run = _SIZE[outcome] if rule.subject is Subject.SIZE else _DIRECTION[outcome]
    return Status(f"{on_run.text} on {evidence}", on_run.leaning)


#: Why an interval that leaves out the published value may not refute the claim, by the kind of evidence.
WHY_NO_REFUTATION = {
    NO_MODEL: "our sample, encoder and training are not the paper's",
    SMALL_MODELS: "small models need not behave like the paper's",
    YOURS: "your models and sample are not the paper's",
}


def excluded(evidence: str) -> Status:
    """Return the status of a claim that a run leaves open, though its interval leaves out the published value."""
    return Status(f"published value excluded on {evidence}", EXCLUDES)
