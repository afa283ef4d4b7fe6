"""What a release offered keeps working."""

from pathlib import Path

from tests.public_interface import facts

STORED = Path(__file__).parent.parent / "stored"


def test_no_public_name_argument_or_flag_changes_and_each_new_one_is_pinned():
    pinned, now = set((STORED / "public_interface.txt").read_text().splitlines()), set(facts())
    assert sorted(pinned - now) == [], "users' programs rely on these"
    assert sorted(now - pinned) == [], "if these are meant to be public, add them to public_interface.txt"
