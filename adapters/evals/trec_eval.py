"""The output of `trec_eval -q`, as one row per topic and one column per measure."""

import re

from ...core.errors import InputError
from ..tables.json_table import table_of_records
from ..tables.json_text import Numbered
from ..tables.table import EvalTool, Format, InputFile, Table

_MEASURE = r"runid|num_\w+|(gm_)?(map|bpref)\w*|Rprec\S*|recip_rank|(P|recall|success|iprec|set)_\S+|ndcg\w*|infAP"
#: A measure that is known, or any name that is padded as trec_eval pads it.
_FIRST_CELL = rf"({_MEASURE})[ \t]|\w\S* +\t"
_VALUE = r"-?[\d.]+|'.*'"
_FIRST_LINE = re.compile(rf"\s*({_FIRST_CELL})[ \t]*\S+[ \t]+({_VALUE})[ \t]*(\n|$)|\s*runid\s+all\s")
_CHARACTERS_LOOKED_AT = 1000
#: The topic under which trec_eval sums up the others.
_SUMMARY = "all"


def _recognises(file: InputFile) -> bool:
    return _FIRST_LINE.match(file.text[:_CHARACTERS_LOOKED_AT]) is not None


def _read(file: InputFile) -> Table:
    topics: dict[str, Numbered] = {}
    for line, text in enumerate(file.text.split("\n"), 1):
        cells = text.split(maxsplit=2)
        if not cells:
            continue
        place = f"{file.name}, line {line}"
        if len(cells) < 3:
            raise InputError(f"{place}: expected a measure, a topic and a value. Run trec_eval -q again.")
        measure, topic, value = cells
        if topic == _SUMMARY:
            continue
        _, row = topics.setdefault(topic, (line, {"id": topic, "topic": topic}))
        if measure in row:
            raise InputError(f"{place}: {measure!r} of topic {topic!r} again. Keep one run a file.")
        row[measure] = value.strip()
    if not topics:
        raise InputError(f"{file.name} holds only trec_eval's summary. Run trec_eval with -q, to get each topic.")
    return table_of_records(topics.values(), file.name, unit="topic from line", tool=EvalTool())


FORMAT = Format(recognises=_recognises, read=_read)
