"""Which layout of prompt a study uses. A prompt is part of its reply's key, so a run keeps the one it began with."""

from collections.abc import Callable, Iterable

from ...core.notes import Notes
from .caller import Caller
from .model import Backend, Request

#: Laid out like the papers' prompts, with a system turn.
PAPER = "paper"
#: One turn with the question last, which suits small models. Release 1 had no other.
PLAIN = "plain"
LAYOUTS = (PAPER, PLAIN)


def layout_to_use(
    asked: str | None, calls: Callable[[str], Iterable[tuple[Backend, Request]]], caller: Caller, notes: Notes
) -> str:
    """Return the layout that was `asked` for. By default it is the papers', unless only the other has replies."""

    def is_begun(layout: str) -> bool:
        return any(caller.is_stored(backend, request) for backend, request in calls(layout))

    if asked is not None:
        return asked
    if is_begun(PAPER) or not is_begun(PLAIN):
        return PAPER
    notes.remark(
        f'The cache holds replies to the {PLAIN} prompts, so this run keeps them. To ask afresh: prompts = "{PAPER}"'
    )
    return PLAIN
