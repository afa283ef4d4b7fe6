"""What a user's own part is, how it is named and loaded, and what is said when it fails."""

import os
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ...core.errors import InputError, check_choice, listing
from ...core.records import TRANSIENT, Record
from ...core.wording import joined
from ..own_code import forget, importing_from, is_reference, load, place_of

HOW_TO = "See docs/how-to/your-own.md."
_SHOWN_CHARACTERS = 80
#: The code of this package, which no message about a user's fault points into.
_OUR_FOLDERS = tuple(Path(__file__).resolve().parents[2] / name for name in ("adapters", "analyses", "studies"))


class Role(NamedTuple):
    """A function's `arguments`, what it `returns`, a table's `column` for that, and whether a study takes `several`."""

    arguments: str
    returns: str
    column: str = ""
    several: bool = False


ROLES = {
    "reader": Role("(question, passages)", "the answer as text", "answer", several=True),
    "dataset": Role("nothing", "a DataFrame or a list of dicts"),
    "generator": Role("(history)", "a list of three hypotheses", "hypotheses"),
    "encoder": Role("(texts)", "a vector for each text, all of one length", "vector"),
    "backbone": Role("(train, test, items)", "the scores of each window of test", "scores"),
    "policy": Role("(examples)", "a number for each example, unless it has a fit method", "score", several=True),
}


class OwnPartError(InputError):
    """A user's part failed, which no study may pass over."""


class WrongShape(ValueError):
    """What a part gave and should not have, as the object of "returned" or "has"."""


def shown(value: Any) -> str:
    """Return the start of a value, for a message."""
    text = " ".join(repr(value).split())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


@dataclass(frozen=True, repr=False)
class OwnPart(Record):
    """One part, as a result's provenance names it.

    Attributes:
        source: its `file.py:name` or its table's path, or else what it is in memory.
        sha256: of the files of code behind a `file.py:name`. A table's is among the provenance's inputs.
        given: the function or learner, or the table's path or DataFrame.
    """

    role: str
    name: str
    source: str
    sha256: str = ""
    given: Any = field(default=None, metadata=TRANSIENT, compare=False)

    def __str__(self) -> str:
        return f"Your {self.role} {self.name!r} ({self.source})"

    @property
    def is_table(self) -> bool:
        return isinstance(self.given, pd.DataFrame | str)

    @contextmanager
    def running(self, about: str = "") -> Iterator[None]:
        """Turn whatever goes wrong in the block into one message. `about` names the case, as in "on query 7"."""
        role = ROLES[self.role]
        contract = f"A {self.role} is called with {role.arguments} and returns {role.returns}. {HOW_TO}"
        contract = contract.replace("A encoder", "An encoder")
        subject = f"{self}, {about}," if about else str(self)
        try:
            with importing_from(place_of(self.source)[0]) if self.sha256 else nullcontext():
                yield
        except WrongShape as problem:
            raise OwnPartError(f"{subject} returned {problem}. {contract}") from None
        except (Exception, SystemExit) as error:
            fault = f"{type(error).__name__}: {str(error).rstrip('.')}".removesuffix(": ")
            line = _line_of(error)
            remedy = f", at {line}. Correct it, and run again." if line else f". {contract}"
            raise OwnPartError(f"{subject} raised {fault}{remedy}") from error


def _line_of(error: BaseException) -> str:
    """Return the last line of the user's own code that ran, or "" if the call itself failed."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename).resolve()
        is_library = "site-packages" in file.parts or file.is_relative_to(Path(os.__file__).resolve().parent)
        if not is_library and not any(map(file.is_relative_to, _OUR_FOLDERS)):
            return f"line {frame.lineno} of {file.name}"
    return ""


def of_role(parts: Sequence[OwnPart], role: str) -> list[OwnPart]:
    """Return the parts that have this role."""
    return [part for part in parts if part.role == role]


def only(parts: Sequence[OwnPart], role: str) -> OwnPart | None:
    """Return the part that has a role which only one can have, or None."""
    return next(iter(of_role(parts, role)), None)


def load_parts(given: Mapping[str, Any], roles: Sequence[str]) -> tuple[OwnPart, ...]:
    """Return the parts that are `given` by role, with their code as it is now. The study takes those of `roles`.

    A role has one part, a list of them, or a dict of them by name.
    """
    named: list[tuple[str, str | None, Any]] = []
    for role, value in given.items():
        check_choice("part of this study called", role, roles)
        each = list(value.items()) if isinstance(value, Mapping) else [(None, one) for one in _listed(value)]
        if len(each) > 1 and not ROLES[role].several:
            as_frame = " Rows go in a DataFrame." if role == "dataset" else ""
            raise InputError(f"A study has one {role}, and {len(each):,} are given.{as_frame} {HOW_TO}")
        named += [(role, name, one) for name, one in each]
    forget(one for _, _, one in named if is_reference(one))
    parts = tuple(
        _part(role, one) if name is None else replace(_part(role, one), name=str(name).strip())
        for role, name, one in named
    )
    for (role, name), count in Counter((part.role, part.name) for part in parts).items():
        if count > 1 or not name:
            raise InputError(f"Each {role} needs a name of its own, not {name!r}. Give them as a dict by name.")
    return parts


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _part(role: str, given: Any) -> OwnPart:
    if isinstance(given, pd.DataFrame):
        return OwnPart(role, "table", "a DataFrame", given=given)
    if is_reference(given):
        found, sha256 = load(given)
        home, _, name = given.rpartition(":")
        # A notebook's code is in no file.
        return replace(_in_memory(role, found), name=name, source=given, sha256="" if home == "__main__" else sha256)
    if not isinstance(given, str | os.PathLike):
        return _in_memory(role, given)
    path = Path(given)
    if path.suffix in ("", ".py"):
        raise InputError(f"The {role} {listing([given])} is no table. Name a function as file.py:name. {HOW_TO}")
    return OwnPart(role, path.name.partition(".")[0], os.fspath(given), given=os.fspath(given))


def _in_memory(role: str, given: Any) -> OwnPart:
    is_learner = role == "policy" and hasattr(given, "fit")
    if not (callable(given) or is_learner or isinstance(given, pd.DataFrame)):
        raise InputError(f"The {role} {shown(given)} is neither a function nor a table. {HOW_TO}")
    if isinstance(given, pd.DataFrame):
        return _part(role, given)
    name = getattr(getattr(given, "func", given), "__name__", type(given).__name__)  # a partial has `func`
    return OwnPart(role, role if name == "<lambda>" else name, f"{name}, in memory", given=given)


def label_with(label: str, parts: Sequence[OwnPart]) -> str:
    """Return a run's label, with a sentence that names the user's parts if there are any."""
    if not parts:
        return label
    return f"With your own {joined([f'{part.role} {part.name!r}' for part in parts])}. {label}".strip()


def recorded(config: Any) -> dict[str, Any]:
    """Return a study's config as provenance holds it, which names its `own` parts and copies none."""
    named_only = tuple(replace(part, given=None) for part in config.own)
    return asdict(replace(config, own=named_only)) | {"own": [part.to_dict() for part in config.own]}
