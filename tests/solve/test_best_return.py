"""Best returns beside a search of the simulator itself."""

import heapq
import itertools

import gymnasium
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import stockade
from stockade.sims.intrusion import tables as t
from stockade.solve.best_return import best_nasim_return, best_return
from tests.networks import build, random_file


@pytest.mark.parametrize(("name", "value"), [("tiny", 193.25), ("small", 184.889)])
def test_published_optima(name, value):
    network = stockade.load_network(name)
    for found in (best_return(network), best_nasim_return(network.scenario)):
        assert found.value == found.upper_bound == pytest.approx(value, abs=1e-3)


def exhaustive_best(file):
    """Make every attempt certain and charge its expected cost, then try every order of moves in the simulator."""
    for way in (*file["weaknesses"].values(), *file["credentials"].values()):
        if way["probability"]:
            way["cost"], way["probability"] = way["cost"] / way["probability"], 1
    env = gymnasium.make("stockade/Attack-v0", network=build(file))
    env.reset(seed=0)
    order, best, seen = itertools.count(), None, set()
    frontier = [(0.0, next(order), 0.0, env.get_state(), env.action_masks())]
    while frontier:
        spent, _, earned, state, mask = heapq.heappop(frontier)
        key = (state.state.hosts["facts"] & (t.USER | t.ROOT | t.SWEPT)).tobytes()
        if key in seen:
            continue
        seen.add(key)
        for action in np.flatnonzero(mask):
            env.set_state(state)
            _, reward, _, _, info = env.step(action)
            if env.goal_reached():
                best = max(earned + reward, -np.inf if best is None else best)
            elif info["outcome"] == "succeeded":
                entry = (spent + info["cost"], next(order), earned + reward, env.get_state(), env.action_masks())
                heapq.heappush(frontier, entry)
    return best


@settings(max_examples=100)
@given(st.integers(0, 10**6))
@example(256)  # a phished host is rooted over the network before any sweep
def test_random_networks_with_honeypots_and_side_prizes(seed):
    file = random_file(seed, hosts=4)
    file["hosts"]["h0"] |= {"value": seed % 9, "target": False}
    file["hosts"]["h1"]["discovery_value"] = seed % 5
    found, expected = best_return(build(file)), exhaustive_best(file)
    assert (found and found.value) == (expected if expected is None else pytest.approx(expected))
