"""A status names its kind of evidence, so that no kind passes for another."""

from .rules import Between, Outcome, RoundsTo, Rule

ARITHMETIC, SIMULATION, NONE = "arithmetic", "simulation", "none"
NO_MODEL, SMALL_MODELS, YOURS = "real data with no model", "real data with small models", "real data in your run"
KINDS = (ARITHMETIC, SIMULATION, NO_MODEL, SMALL_MODELS, YOURS, NONE)
LACKING = "needs hosted models or data we lack"
AGREES, DISAGREES, OPEN = LEANINGS = ("agrees", "disagrees", "open")


def status(evidence: str, rule: Rule, outcome: Outcome) -> str:
    words = ("same direction", "different direction", "inconclusive")
    if evidence == NONE:
        return LACKING
    if isinstance(rule, RoundsTo):
        words = ("recomputed exactly", "recomputed, and differs", "recomputed within rounding")
    elif evidence == SIMULATION:
        words = ("holds in simulation", "contradicted in simulation", "inconclusive in simulation")
    else:
        if isinstance(rule, Between) and rule.size:
            words = ("similar size", "different size", "inconclusive")
        words = (f"{words[0]} on {evidence}", f"{words[1]} on {evidence}", f"{words[2]} on {evidence}")
    return dict(zip(Outcome, words, strict=True))[outcome]


def leaning(status: str) -> str:
    if "differ" in status or "contradicted" in status:
        return DISAGREES
    return OPEN if status.startswith("inconclusive") or status == LACKING else AGREES
