"""The public names, signatures and flags, one fact a line. Print them with: python -m tests.public_interface"""

import inspect

from typer.main import get_command

import snrfloor
from snrfloor.cli.app import app
from snrfloor.core.records import Record
from snrfloor.serving.ranker import Ranker
from snrfloor.serving.router import Router
from snrfloor.sim.rewards.draw import RewardTruth
from snrfloor.studies.reader_truth import ReaderTruth
from snrfloor.studies.system_truth import SystemTruth

#: The methods and properties that docs/reference/python.md promises, beside each class's constructor and fields.
MEMBERS = {
    snrfloor.RewardTable: ("to_frame",),
    snrfloor.UtilityTensor: ("utility", "to_frame", "to_rewards"),
    snrfloor.Ridge: ("fit",),
    snrfloor.KMeansCells: ("fit",),
    snrfloor.HonestTree: ("fit",),
    Record: ("to_dict", "to_frame"),
    Router: ("pick", "decide", "next_system", "probability", "score", "unfamiliar", "explore", "save", "to_dict"),
    Ranker: ("decide", "needs", "save"),
    SystemTruth: ("frontier", "best_saving", "value"),
    RewardTruth: ("best_gain",),
    ReaderTruth: ("geometry", "reliability", "score", "transfer", "lists"),
}


def _signature(name, function):
    yield name
    if isinstance(function, property) or function is snrfloor.InputError:
        return
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {at}"
        if each.name != "self":
            yield f"{name}({each.name}), {place}, {'required' if each.default is each.empty else repr(each.default)}"


def _flags(name, command):
    yield name
    for each in command.params:
        default = "required" if each.required else repr(str(each.default))
        yield from (f"{name} {flag}, {default}" for flag in (*each.opts, *each.secondary_opts))
    for word, inner in getattr(command, "commands", {}).items():
        yield from _flags(f"{name} {word}", inner)


def facts():
    for name in snrfloor.__all__:
        yield from _signature(name, getattr(snrfloor, name))
    for kind, members in MEMBERS.items():
        for member in members:
            yield from _signature(f"{kind.__name__}.{member}", getattr(kind, member))
    yield from _flags("snrfloor", get_command(app))


if __name__ == "__main__":
    print(*facts(), sep="\n")
