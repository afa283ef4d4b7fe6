"""What readers are asked, and how each task's replies are scored.

The wording is part of every cache key, so changing it makes users pay for their answers again.
"""

from collections.abc import Sequence

from ..models.model import Request
from ..scoring import METRICS
from .answers import Parsed, parse_choice, parse_open, parse_verdict
from .questions import Question

CUE = "Answer:"


def request(question: Question, shown: Sequence[int], *, choice: bool = False, repeat: int = 0) -> Request:
    """The question with the passages at `shown`. With none it is closed book."""
    passages = [question.passages[at].whole for at in shown]
    if question.claim:
        short, form, menu = f"Is this claim true or false? {question.text}", "True or False", "True or False"
        asked = f"Claim: {question.text}\nIs the claim true or false?"
    elif choice:
        short, form, menu = question.text, "the letter of the right option", " or ".join(question.options)
        asked = f"Question: {question.text}\n(A) {question.options[0]}\n(B) {question.options[1]}"
    else:
        short, form, menu = question.text, "a few words", ""
        asked = f"Question: {question.text}"
    evidence = "".join(f"[{number}] {text}\n" for number, text in enumerate(passages, 1))
    # The question comes last. Small models copy out whatever follows it.
    text = f'Reply in one line: "{CUE}" and then {form}.\n{evidence}{asked}'
    # An extractive reader can only point at text, so the options go into its context.
    return Request(text, short, "\n".join(filter(None, [*passages, menu])), CUE, repeat)


def grade(question: Question, reply: str, *, choice: bool = False) -> tuple[Parsed, dict[str, float]]:
    """The answer, and its best score over the gold answers by each metric. An unreadable answer is wrong."""
    if question.claim or choice:
        parsed = parse_choice(reply, question.options) if choice else parse_verdict(reply)
        right = question.passages[0].answer if choice else question.gold[0]
        return parsed, dict.fromkeys(METRICS, float(parsed.answer == right))
    parsed = parse_open(reply)
    return parsed, {name: max(score(parsed.answer, gold) for gold in question.gold) for name, score in METRICS.items()}
