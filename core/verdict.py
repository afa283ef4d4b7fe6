"""What a study says to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .records import TRANSIENT, Record


@dataclass(frozen=True, repr=False)
class Verdict(Record):
    """What to do, in a word for programs and in sentences for people.

    Attributes:
        action: one of the few words that the command's guide lists, such as "always", "cascade" or "broken".
        summary: one sentence to act on.
        details: the numbers behind it, and what the data leave open.
        policy: the router's policy, where an audit says to route.
        more_rows: about how many more examples would settle the question, or justify a clearly better plan.
        more_groups: how many more groups they should come from, if rows are grouped.
        more_labels: for a judged table, how many more examples to label for every system.
        up_to: the size to name in advance, so that you can look as often as you like while you collect.
        command: the command that does so.
        in_doubt: whether one of the result's cautions could reverse the verdict.
        caveats: those of the details that nobody should act without, which a report puts on its first screen.
        topics: for each sentence that another study or a report treats apart, a code for what it is about.
    """

    action: str
    summary: str
    details: tuple[str, ...]
    policy: str | None = field(default=None, kw_only=True)
    more_rows: int | None = field(default=None, kw_only=True)
    more_groups: int | None = field(default=None, kw_only=True)
    more_labels: int | None = field(default=None, kw_only=True)
    up_to: int | None = field(default=None, kw_only=True)
    command: str | None = field(default=None, kw_only=True)
    in_doubt: bool = field(default=False, kw_only=True)
    caveats: tuple[str, ...] = field(default=(), kw_only=True, metadata=TRANSIENT)
    topics: Mapping[str, str] = field(default_factory=dict, kw_only=True, metadata=TRANSIENT, compare=False)

    def __str__(self) -> str:
        sentences = " ".join([self.summary, *self.details])
        return sentences if self.command is None else f"{sentences}\n{self.command}"
