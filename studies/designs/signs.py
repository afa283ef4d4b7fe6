"""A design's figures for scores that were losses, and so were negated on reading."""

from dataclasses import replace

from ...core.designs import Design, JudgedDesign, LoggedDesign


def in_users_sign(design: Design) -> Design:
    """Return the design with its scores turned back. An effect stays a gain, as it does everywhere."""
    if isinstance(design, LoggedDesign):
        return replace(design, uniform=design.uniform.times(-1))
    assert isinstance(design, JudgedDesign)
    systems = (
        replace(each, judge_score=each.judge_score.times(-1), bias=each.bias.times(-1)) for each in design.systems
    )
    return replace(design, systems=tuple(systems))
