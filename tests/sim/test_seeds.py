import json
from pathlib import Path

import pytest

from tests.sim.seeded_worlds import WORLDS, fingerprints

# These hold a promise to users. Add a world's line, and never change one.
RECORDED = json.loads(Path(__file__).with_name("seeded_fingerprints.json").read_text())


@pytest.mark.parametrize("name", WORLDS)
def test_a_seed_keeps_giving_the_data_that_it_gave(name):
    found = fingerprints(WORLDS[name]())
    assert found.keys() >= RECORDED[name].keys()
    for array, (size, weighted_sum) in RECORDED[name].items():
        assert found[array][0] == pytest.approx(size, rel=1e-5), array
        assert found[array][1] == pytest.approx(weighted_sum, abs=0.01), array
