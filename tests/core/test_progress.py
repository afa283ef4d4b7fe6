from itertools import count

import pytest

from snrfloor.core import progress
from snrfloor.core.progress import showing, track


@pytest.fixture
def slow(monkeypatch):
    """Each look at the clock finds it three seconds later."""
    start = progress.time.monotonic()
    ticks = count(1)
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: start + 3 * next(ticks)}))


@pytest.mark.usefixtures("slow")
def test_a_log_gets_the_time_left_and_no_label_twice(capsys):
    with showing():
        for _ in range(2):
            for _ in track(range(3), "Fitting"):
                list(track(range(5), "Inner"))
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["Fitting: 1/3, 0:00:06 left", "Fitting: 2/3, 0:00:03 left"]
    assert [line.partition(":")[0] for line in lines[3:]] == ["Fitting, pass 2"] * 3


@pytest.mark.usefixtures("slow")
def test_a_loop_of_one_step_leaves_the_display_to_the_loop_inside_it(capsys):
    with showing():
        for _ in track(["run"], "Runs"):
            list(track(range(2), "Inner"))
    assert capsys.readouterr().err.startswith("Inner: 1/2")


@pytest.mark.usefixtures("slow")
def test_nothing_is_shown_unasked(capsys):
    with showing(enabled=False):
        assert list(track(range(3), "Fitting")) == [0, 1, 2]
    assert capsys.readouterr().err == ""
