"""Guessing from their names which columns play a part. Guesses are only ever offered as advice."""

import re
from collections.abc import Sequence

#: Words in the names of the columns that usually play each part.
_HINTS = {
    "id": r"(^|[ _.])(q?id|uu?id|idx|index)$|(?-i:[a-z]I[dD]$)|^topic$|^unnamed: ",
    "score": r"^map$|score|reward|correct|match|^(acc|em|f1)([_,]|$)",
    "grade": r"grade|verdict|judg|rating|result|outcome|score|correct",
    "right": r"^(right|correct|pass(ed)?|good|success|ok|win|c)$",
    "base": r"base|small|cheap|weak|without|before|closed|(^|[ _])no([ _-]|rag|retr)|^(0|false)$",
    "costly": r"costly|large|big|strong|with(?!out)|after|rag|retriev|oracle",
    "answer": r"answer|pred|response|output",
    "reference": r"reference|gold|label",
    "system": r"system|model|condition|variant|^arm$|^run$",
    "reader": r"reader|model|system",
    "query": r"query|question|(^|[ _.])q?id$",
    "document": r"doc|passage",
    "condition": r"condition|doc|passage",
    "example": (
        r"(^|[ _.])(q?id|uid|idx)$|(?-i:[a-z]I[dD]$)|hash|prompt|question|query|input|text|user|time|date|_at$"
        r"|subject|topic|category|domain|task"
    ),
    "question": r"(^|\.)((question|problem|claim)([ _]text)?|(gold|reference|true|correct)[ _](answer|label)s?|gold)$",
    "call": (
        r"answer|pred|resp|output|completion|generat|conf|prob(?!lem)|entropy|margin|latency|cost|price|seed"
        r"|time|date|_at$|duration|elapsed|status|error"
    ),
    "repeat": r"sample|repeat|trial|epoch|seed|attempt|^(rep|run)($|[ _])",
    "utility": r"utility|gain|delta",
}


def hinted(part: str, names: Sequence[str]) -> list[str]:
    """Return the column `names` that suggest the `part`, such as "id" or "score"."""
    return [name for name in names if re.search(_HINTS[part], name, re.IGNORECASE)]
