"""The parameters of a reader world."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.readers import BASELINES

STABILITIES = ("activity_stability", "ordinal_stability", "signed_stability")
SCORES = ("graded", "binary", "direct")
#: A set of documents is keyed by one 32-bit mask.
MOST_DOCUMENTS = 30
_DEFAULT_DOCUMENTS = 8
_DEFAULT_LEANS = {"supporting": 1.0, "misleading": -1.0}


@dataclass(frozen=True)
class EvidenceType:
    """A run of document positions of one kind.

    Attributes:
        name: its label in the data, by which reliabilities are broken down.
        documents: how many of each query's documents are of this type.
        lean: how far its documents lean to helping, in sds. By default 1 for the name "supporting", -1 for
            "misleading" and 0 otherwise.
        activity: a factor on the chance that it moves a reader.
        activity_stability, ordinal_stability, signed_stability: in place of the world's own.

    Here readers differ lastingly on the misleading document only:

    >>> evidence = [EvidenceType("supporting", 2), EvidenceType("misleading", signed_stability=0.9)]
    >>> import snrfloor
    >>> world = snrfloor.ReaderWorld(evidence=evidence)
    >>> world.leans().tolist(), world.stability("signed_stability").tolist()
    ([1.0, 1.0, -1.0], [0.0, 0.0, 0.9])
    """

    name: str
    documents: int = 1
    lean: float | None = None
    activity: float = 1.0
    activity_stability: float | None = None
    ordinal_stability: float | None = None
    signed_stability: float | None = None

    def __post_init__(self) -> None:
        check_whole(f"The number of {self.name} documents", self.documents, 1)
        check_number("An evidence type's activity", self.activity, 0)
        if self.lean is not None:
            check_number("lean", self.lean)
        for name in STABILITIES:
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, 1)


@dataclass(frozen=True, kw_only=True)
class ReaderParameters:
    """A fixed panel of readers, and a population of queries. The defaults give interchangeable readers.

    A document moves a reader or not (activity), in some direction (signed), by some amount (ordinal). Each of
    the three is part shared by all readers and part the reader's own. A stability is the share of the own part
    that comes from a lasting trait: 0 is query-local and 1 fully stable.

    Attributes:
        documents: per query. By default 8, or as many as `evidence` lists.
        operator: "loo" or "single".
        scores: "graded" (tenths from 0 to 1) or "binary" draw condition scores and apply the operator.
            "direct" draws utilities with no baseline, so that one property can be set at a time.
        activity: the chance that a document moves a reader; one number, or one per reader. Scores that are
            already at a limit hide some moves, and decoding noise adds some.
        attention: the share of activity that follows the reader's preference. Sparse utilities are mostly
            ordered by which documents move at all, so at 0 ordinal stability shows only if activity is near 1.
        overlap: the share of activity and of preference that readers have in common.
        lean: how far documents lean to helping, in sds, when there are no evidence types.
        conflict: the sign conflict rate to hit. By default, whatever equal shared and own parts give.
        interaction: the share of direction that is common to all of a query's documents. A reader's own part
            of it also moves that reader's baseline score.
        position_share: the share of a trait's effect that is tied to document positions.
        skill_spread: the gap in baseline score between the weakest and strongest reader.
        evidence: types of document, in position order.
        strata: how many strata queries alternate between. They differ in baseline score.
        decoding_noise: the chance that a call returns an unrelated score, drawn afresh in each run.
        repeats: runs of every call.
        missing: the chance that a call fails.
        content: how much of what the readers respond to in a document its features show. At 0 it has none. They
            are `relevance`, on which all readers agree, and `style1` to `style4`, for which their traits differ.
        panel: which readers. Panel 0 has traits that are spread evenly, and every other number a random set.

    >>> import snrfloor
    >>> world = snrfloor.ReaderWorld(readers=4, queries=50, documents=3, signed_stability=0.8)
    >>> tensor, truth = snrfloor.simulate(world)
    >>> tensor.utility.shape
    (4, 50, 3)
    """

    readers: int = 9
    queries: int = 100
    documents: int | None = None
    operator: str = "loo"
    scores: str = "graded"
    activity_stability: float = 0.0
    ordinal_stability: float = 0.0
    signed_stability: float = 0.0
    activity: float | tuple[float, ...] = 0.5
    attention: float = 0.5
    overlap: float = 0.2
    lean: float = 0.7
    conflict: float | None = None
    interaction: float = 0.0
    position_share: float = 0.3
    skill_spread: float = 0.0
    evidence: tuple[EvidenceType, ...] = ()
    strata: int = 1
    decoding_noise: float = 0.05
    repeats: int = 1
    missing: float = 0.0
    panel: int = 0
    content: float = 0.0

    def __post_init__(self) -> None:
        check_whole("readers", self.readers, 2, 200)
        check_whole("queries", self.queries, 2)
        check_whole("strata", self.strata, 1)
        check_whole("panel", self.panel, 0, 2**32 - 1)
        check_whole("repeats", self.repeats, 1, 100)
        check_choice("operator", self.operator, BASELINES)
        check_choice("kind of scores", self.scores, SCORES)
        shares = ("attention", "overlap", "interaction", "position_share", "decoding_noise", "missing", "content")
        for name in (*STABILITIES, *shares):
            check_number(name, getattr(self, name), 0, 1)
        check_number("lean", self.lean)
        check_number("skill_spread", self.skill_spread, 0)
        if self.conflict is not None:
            check_number("conflict", self.conflict, 0, 1)
        self._check_evidence()
        self._check_activity()

    def _check_evidence(self) -> None:
        """Check the evidence types, and keep them as a tuple so that the world can key a cache."""
        object.__setattr__(self, "evidence", tuple(self.evidence))
        if not all(isinstance(kind, EvidenceType) for kind in self.evidence):
            raise InputError("evidence must be a list of EvidenceType, such as EvidenceType('supporting', 2).")
        if self.evidence and self.documents not in (None, self.width):
            raise InputError(
                f"documents is {self.documents}, but the evidence types add up to {self.width}. Leave it out."
            )
        check_whole("documents", self.width, 1, MOST_DOCUMENTS)

    def _check_activity(self) -> None:
        """Check the rates, and keep several as a tuple so that the world can key a cache."""
        if np.ndim(self.activity) > 0:
            object.__setattr__(self, "activity", tuple(np.asarray(self.activity).tolist()))
            if np.size(self.activity) != self.readers:
                raise InputError(
                    f"activity has {np.size(self.activity)} values for {self.readers} readers. Give one, or one each."
                )
        for rate in np.ravel(self.activity).tolist():
            check_number("activity", rate, 0, 1)

    @property
    def width(self) -> int:
        """Documents per query."""
        if self.evidence:
            return sum(kind.documents for kind in self.evidence)
        return _DEFAULT_DOCUMENTS if self.documents is None else self.documents

    @property
    def interchangeable(self) -> bool:
        """Whether the readers differ in nothing that lasts: taste, skill or activity."""
        lasting_taste = any(self.stability(name).any() for name in STABILITIES)
        return bool(not lasting_taste and self.skill_spread == 0 and np.ptp(self.activity) == 0)

    @property
    def position_types(self) -> list[EvidenceType]:
        """Each position's evidence type. A world with none has one unnamed type throughout."""
        kinds = self.evidence or (EvidenceType("", documents=self.width, lean=self.lean),)
        return [kind for kind in kinds for _ in range(kind.documents)]

    def stability(self, name: str) -> Floats:
        """Return (documents,) one of `STABILITIES` at each position: its evidence type's, or else the world's."""
        default = getattr(self, name)
        of_types = [getattr(kind, name) for kind in self.position_types]
        return np.array([default if value is None else value for value in of_types], dtype=np.float64)

    def leans(self) -> Floats:
        """Return (documents,) how far each position's documents lean to helping, in sds."""
        return np.array(
            [_DEFAULT_LEANS.get(kind.name, 0.0) if kind.lean is None else kind.lean for kind in self.position_types]
        )
