"""What the manual shows keeps working. To pin a new name or option: python -m tests.contracts.test_public_interface"""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import snrfloor
from snrfloor.cli.app import app_for
from tests import ROOT, STORED

PINNED = Path(__file__).with_name("public_interface.txt")
SUPPORTED = (ROOT / "docs/reference/python.md").read_text().partition("| Of | Methods |")[2].partition("\n\n")[0]


#: For each row of the manual's table of supported methods, the objects that among them have those methods.
HOLDERS = {
    "A command's result": lambda: [snrfloor.plan_mean(snr=0.1)],
    "A router": lambda: [snrfloor.load_router(STORED / "v2" / "learned.json")],
    "A validation": lambda: [snrfloor.validate("mean", snrfloor.RewardWorld(n=20), trials=20)],
    "A table from `load_scores`": lambda: [
        snrfloor.load_scores(snrfloor.simulate(snrfloor.RewardWorld(n=20))[0]),
        snrfloor.load_scores(STORED / "v2" / "runs.csv"),
    ],
    "A rule from `stability`": lambda: [snrfloor.load_router(STORED / "v2" / "ranker.json")],
    "`RewardTable`, `UtilityTensor`": lambda: [snrfloor.RewardTable, snrfloor.UtilityTensor],
    "A built-in policy": lambda: [snrfloor.Ridge(), snrfloor.Ridge().fit(*rewards())],
    "The truth of a reward world": lambda: snrfloor.simulate(snrfloor.RewardWorld(n=20))[1:],
    "A system world": lambda: snrfloor.simulate(snrfloor.SystemWorld(n=20)),
    "The truth of a reader world": lambda: snrfloor.simulate(snrfloor.ReaderWorld(queries=20))[1:],
}


def rewards():
    data, _ = snrfloor.simulate(snrfloor.RewardWorld(n=20))
    return data.features.to_numpy(), data.delta


def signature(name):
    yield name
    if name == "InputError":
        return
    for at, each in enumerate(inspect.signature(getattr(snrfloor, name)).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {at}"
        yield f"{name}({each.name}), {place}, {'required' if each.default is each.empty else repr(each.default)}"


def flags(name, command):
    yield name
    for each in command.params:
        default = "required" if each.required else repr(str(each.default))
        yield from (f"{name} {flag}, {default}" for flag in (*each.opts, *each.secondary_opts))
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {word}", inner)


def supported():
    """Each row of the manual's table, with the members that it names."""
    rows = [line.split(" | ") for line in SUPPORTED.splitlines()[2:]]
    return {of.removeprefix("| "): set(re.findall(r"`(\w+)`", members)) - {"audit"} for of, members in rows}


def facts():
    """The names, signatures, methods and flags that the built manual shows, one fact a line."""
    names = [fact for name in snrfloor.__all__ for fact in signature(name)]
    members = [f"{of}: {member}" for of, own in supported().items() for member in own]
    return sorted([*names, *members, *flags("snrfloor", get_command(app_for()))])


def test_no_public_name_argument_or_flag_changes_and_each_new_one_is_pinned():
    pinned, now = set(PINNED.read_text().splitlines()), set(facts())
    assert sorted(pinned - now) == [], "users' programs rely on these"
    assert sorted(now - pinned) == [], "if these are meant to be public, pin them"


@pytest.mark.parametrize("of", supported())
def test_every_method_that_the_manual_promises_is_there(of):
    holders = HOLDERS[of]()
    assert [member for member in supported()[of] if not any(hasattr(each, member) for each in holders)] == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted({*PINNED.read_text().splitlines(), *facts()})) + "\n")
