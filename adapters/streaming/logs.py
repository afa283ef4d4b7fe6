"""Joining what reading each part showed into what there is to say of the whole."""

from collections import defaultdict
from dataclasses import replace

from ...core.cautions import Caution
from ..rewards.log import ReadingLog, Tally


class PartLogs:
    """Gathers the logs of an input's parts."""

    def __init__(self, *, may_drop: bool) -> None:
        self._whole = ReadingLog(may_drop=may_drop)
        self._parts = 0
        self._tallies: dict[str, Tally] = {}
        self._cautions: defaultdict[tuple[str, tuple[str, ...]], list[Caution]] = defaultdict(list)

    def add(self, log: ReadingLog) -> None:
        self._parts += 1
        self._whole.dropped.update(log.dropped)
        self._whole.unscored.update(log.unscored)
        for topic, tally in log.tallies.items():
            self._tallies[topic] = self._tallies[topic] + tally if topic in self._tallies else tally
        for caution in log.cautions:
            self._cautions[caution.code, caution.columns].append(caution)
        of_cautions = {caution.message for caution in log.cautions}
        self._whole.note(*(sentence for sentence in log.warnings if sentence not in of_cautions))

    def whole(self) -> ReadingLog:
        """Return the log of the whole input, or refuse it for what the parts' tallies add up to."""
        log = self._whole
        for tally in self._tallies.values():
            tally.conclude(log, *tally.counts)
        for found in self._cautions.values():
            gravest = next((caution for caution in found if not caution.minor), found[0])
            has_counts = gravest.code == "pairing"
            if has_counts and self._parts > 1:
                scope = f"This is from one of the {self._parts:,} parts that were read, and {len(found):,} show it."
                gravest = replace(gravest, message=f"{gravest.message} {scope}")
            log.caution(gravest)
        log.sum_up_dropped()
        return log
