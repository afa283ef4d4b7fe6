"""What readers are asked, and how each task's replies are scored.

The wording is part of every cache key, so changing it makes users pay for their answers again.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..answers.published import METRICS
from ..models.caller import PLAIN
from ..models.model import Request
from .answers import Parsed, parse_choice, parse_open, parse_verdict
from .questions import RagQuestion

CUE = "Answer:"
_NO_EVIDENCE = "(There is none.)\n"
_SYSTEM = "A question of fact follows. Keep strictly to the form of reply that it asks for."


class _Task(NamedTuple):
    """How one kind of question is put.

    Attributes:
        answer_form: what the reply should hold after the cue.
        ending: the last lines of the plain prompt.
        bare_question: the question alone, for extractive readers and templates.
        options: the possible answers as text, if there is a fixed set.
    """

    answer_form: str
    ending: str
    bare_question: str
    options: str = ""


def _task(question: RagQuestion, *, choice: bool) -> _Task:
    if question.claim:
        return _Task(
            answer_form="True or False",
            ending=f"Claim: {question.text}\nIs the claim true or false?",
            bare_question=f"Is this claim true or false? {question.text}",
            options="True or False",
        )
    if choice:
        return _Task(
            answer_form="the letter of the right option",
            ending=f"Question: {question.text}\n(A) {question.options[0]}\n(B) {question.options[1]}",
            bare_question=question.text,
            options=" or ".join(question.options),
        )
    return _Task(answer_form="a few words", ending=f"Question: {question.text}", bare_question=question.text)


def with_options(question: RagQuestion, *, choice: bool) -> str:
    """Return the question without its passages, followed by the options of a forced choice."""
    asked = _task(question, choice=choice).bare_question
    if choice:
        asked += f"\nOne of these is right. Which?\nA) {question.options[0]}\nB) {question.options[1]}"
    return asked


def request(
    question: RagQuestion, shown: Sequence[int], *, layout: str, choice: bool = False, repeat: int = 0
) -> Request:
    """Return the request that asks the question with the passages at `shown`. With none it is closed book."""
    task = _task(question, choice=choice)
    passages = [question.passages[at].whole for at in shown]
    evidence = "".join(f"[{number}] {text}\n" for number, text in enumerate(passages, 1))
    # An extractive reader can only point at text, so the options go into its context.
    context = "\n".join(part for part in (*passages, task.options) if part)
    form = f'Reply in one line: "{CUE}" and then {task.answer_form}.'
    if layout == PLAIN:  # the question comes last, since small models copy out whatever follows it
        return Request(f"{form}\n{evidence}{task.ending}", task.bare_question, context, cue=CUE, repeat=repeat)

    text = f"Question: {with_options(question, choice=choice)}\nEvidence:\n{evidence or _NO_EVIDENCE}{form}"
    return Request(text, task.bare_question, context, cue=CUE, repeat=repeat, system=_SYSTEM)


def grade(question: RagQuestion, reply: str, *, choice: bool = False) -> tuple[Parsed, dict[str, float]]:
    """Return the answer, and its best score over the gold answers by each metric. An unreadable answer is wrong."""
    if choice:
        parsed = parse_choice(reply, question.options)
        return parsed, dict.fromkeys(METRICS, float(parsed.answer == question.right_option))
    if question.claim:
        parsed = parse_verdict(reply)
        return parsed, dict.fromkeys(METRICS, float(parsed.answer == question.gold[0]))
    parsed = parse_open(reply)
    return parsed, {name: max(score(parsed.answer, gold) for gold in question.gold) for name, score in METRICS.items()}
