"""Reading the grade in a judge's reply, on the scale that its rubric names."""

import re
from typing import NamedTuple

_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_GRADE = (
    rf"(?P<grade>-?(?:{_NUMBER}))[*\]]*(?: *\(?(?:/|out of|of) *(?P<out_of>{_NUMBER})\)?| *(?P<percent>%))?"
    r"(?P<second>(?:,|e-?| ?[-\u2013] ?| or | to | (?=\d+/))\.?\d)?"
)
_LABEL = r"(?:score|rating|grade)[\s\"'*]*"
#: From the surest way to give a grade to the least sure. A later remark on "a perfect score" outranks none of them.
_FORMS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"^[^\w\n]*(?:final |overall |total )?{_LABEL}[:=][\s\"'*\[]*{_GRADE}",
        rf"(?<!perfect )(?<!maximum )(?<!possible )(?<!full )(?<!top ){_LABEL}(?:[:=]|is)[\s\"'*\[]*{_GRADE}",
        rf"\A[\s*\[]*{_GRADE}[\s*\].]*\Z",
    )
]
_RANGE = re.compile(
    rf"(?<![\w.])(-\d+|[01](?:\.0)?)(?: \([^()]*\))? ?(?:to|and|through|[-\u2013]|\.\.) ?\+?({_NUMBER})"
)
_OUT_OF = re.compile(rf"out of ({_NUMBER})")
#: Signs of a scale that is not stated as one range of digits.
_SUMMED = re.compile(r"\b(?:each|per|sum|total|add|deduct|subtract)\b", re.IGNORECASE)
_SCALE_IN_WORDS = re.compile(r"%|\b(?:two|three|four|five|seven|ten|hundred|percent\w*|points?|count|many)\b", re.I)


class Scale(NamedTuple):
    low: float
    high: float


def rubric_scale(rubric: str) -> Scale | None:
    """Return the rubric's scale, which is 0 to 1 if it names none, or None if that is unclear.

    >>> rubric_scale("Rate it from 1 (poor) to 5.")
    Scale(low=1.0, high=5.0)
    """
    if _SUMMED.search(rubric):
        return None
    numbers = [float(number) for number in re.findall(_NUMBER, rubric)]
    scales = {Scale(float(low), float(high)) for low, high in _RANGE.findall(rubric)}
    scales = scales or {Scale(0.0, float(high)) for high in _OUT_OF.findall(rubric)}
    if not scales:
        is_default = max(numbers, default=1) == 1 and "-1" not in rubric and not _SCALE_IN_WORDS.search(rubric)
        return Scale(0.0, 1.0) if is_default else None
    scale = scales.pop()
    return None if scales or max(numbers) > scale.high else scale  # "0-3 is poor, 4-10 is good" has no top of 3


def read_grade(reply: str, rubric: str) -> float | None:
    """Return the judge's last grade. It is None if there is none, or it is a range, or it is off the rubric's scale.

    >>> read_grade("Score: 4/10", "From 0 to 1."), read_grade("Score: 4/10", "From 0 to 10.")
    (0.4, 4.0)
    """
    found = next((matches[-1] for form in _FORMS if (matches := list(form.finditer(reply)))), None)
    if found is None or found["second"]:
        return None
    grade = float(found["grade"])
    out_of = 100.0 if found["percent"] else float(found["out_of"]) if found["out_of"] else None
    scale = rubric_scale(rubric)
    if scale is None:
        is_rubrics_own = out_of is None or out_of == max(map(float, re.findall(_NUMBER, rubric)), default=None)
        return grade if is_rubrics_own else None
    if out_of is not None and out_of != scale.high:
        if scale.low != 0 or out_of == 0:  # 4/10 has no one place on a scale of 1 to 5
            return None
        grade = grade * scale.high / out_of
    # Judges give 0 to a worthless answer even on a scale from 1, and to leave those out would flatter the system.
    return grade if min(scale.low, 0) <= grade <= scale.high else None
