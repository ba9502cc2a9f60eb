"""Building models: the worlds from arrays, and others by exploring."""

import pytest

import gridabs

WORLDS = ["Lamps", "Robots:size=4,count=4", "SysAdmin:count=10", "Sailing", "Racetrack"]


@pytest.mark.parametrize("name", WORLDS)
def test_world(benchmark, name):
    assert benchmark.pedantic(gridabs.load, (f"GridAbs-{name}",), rounds=3).n_states >= 800


def test_step_function(benchmark):
    def step(place, action):
        ahead = (min(place[0] + action, 299), min(place[1] + 1 - action, 299))
        return [(1.0, ahead, -1.0, ahead == (299, 299))]

    assert benchmark.pedantic(gridabs.explore, ((0, 0), step, 2), rounds=3).n_states == 300**2
