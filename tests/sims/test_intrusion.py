"""The rules beside the slow reading in `tests/networks.py`."""

import copy
import os
import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stockade
from stockade.core.driver import Autoreset
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.scripted import RANDOM, SCRIPTED, new_notebook
from tests.networks import CLINIC, brute_force_costs, build, possible_steps, random_file

seeds = st.integers(0, 10**6)


def access_levels(env):
    facts = env.batch.state.hosts["facts"][0, 0]
    return {name: bool(each & t.USER) + bool(each & t.ROOT) for name, each in zip(env.hosts, facts, strict=True)}


def certain(file):
    for way in (*file["weaknesses"].values(), *file["credentials"].values()):
        way["probability"] = float(way["probability"] > 0)
    return file


@given(seeds)
def test_a_move_gains_access_exactly_when_the_file_allows_it(seed):
    file, chance = certain(random_file(seed)), random.Random(seed)
    env = gymnasium.make("stockade/Attack-v0", network=build(file))
    obs, info = env.reset(seed=seed)
    for _ in range(150):
        action = chance.choice(
            np.flatnonzero(info["action_mask"]) if chance.random() < 0.5 else range(env.action_space.n)
        )
        row, move = divmod(action, len(env.moves))
        host, name, before = env.hosts[row], env.moves[move], access_levels(env)
        found, legal = obs[row, env.columns.index("found")], info["action_mask"][action]
        allowed = [
            level
            for at, label, level, _ in possible_steps(file, before)
            if at == host
            and (
                label == name
                or (label in file["credentials"] and name == f"log in as {file['credentials'][label]['grants']}")
            )
            and (found or name == "entry")
        ]
        obs, reward, _, _, info = env.step(action)
        assert access_levels(env) == before | {host: max([before[host], *allowed])}
        assert reward + info["cost"] == (file["hosts"][host]["value"] if 2 in allowed else 0)
        assert legal or not allowed, "the mask hid a useful move"


@given(seeds)
def test_legal_play_takes_every_target_that_can_be_taken(seed):
    file = random_file(seed)
    for host in file["hosts"].values():
        host["value"] = 1
    batch = stockade.attack_batch(build(file), 2, observe=False, step_limit=100_000)
    batch.seed(seed)
    for agent, memory in ((RANDOM, None), (SCRIPTED, new_notebook(batch))):
        assert batch.play(agent, memory).terminated.all()
        for taken_at in batch.state.taken_at:
            assert {name for name, cost in zip(file["hosts"], taken_at, strict=True) if cost >= 0} == set(
                brute_force_costs(file)
            )


@settings(max_examples=60)
@given(seeds)
def test_nothing_shows_what_the_attacker_has_not_found(seed):
    """Two networks differ in one host. They look alike until it is touched, however the others are played."""
    file, chance = random_file(seed), random.Random(seed)
    other, secret = copy.deepcopy(file), chance.randrange(5)
    host = other["hosts"][f"h{secret}"]
    host["weaknesses"] = [name for name in file["weaknesses"] if (name in host["weaknesses"]) == (name == "entry")]
    host |= {"value": 77, "stores": list(file["credentials"]), "deny": [], "os": "windows"}
    batch = stockade.attack_batch([build(file), build(other)], 16, autoreset=Autoreset.NEVER)
    io, moves = batch.reset(seed), len(batch.simulation.words.moves)
    assert set(batch.state.episodes["network"]) == {0, 1}
    io.streams[:] = io.streams[0]
    for _ in range(80):
        assert (io.obs == io.obs[0]).all() and (io.mask == io.mask[0]).all()
        choices = [action for action in np.flatnonzero(io.mask[0, 0]) if action // moves != secret]
        batch.step(np.full(16, chance.choice(choices or [batch.simulation.actions])))


def test_a_plan_costs_its_expected_cost_when_played():
    batch = stockade.attack_batch(build(CLINIC), 20_000, observe=False, autoreset=Autoreset.NEVER)
    plan = [("web", "old-cms"), ("web", "sweep"), ("db", "weak-db-login"), ("db", "sudo-flaw")]
    actions = np.array([*(batch.simulation.action(*step) for step in plan), batch.simulation.actions])
    io, position = batch.reset(0), np.zeros(batch.size, int)
    while not io.terminated.all():
        batch.step(actions[position])
        position = np.minimum(position + (batch.state.seats["outcome"][:, 0] == 0), len(plan))
    assert io.returns.mean() == pytest.approx(100 - 19.444 - 1, abs=0.4)


def test_attackers_have_their_own_footholds_and_a_value_is_paid_once():
    file = {
        "hosts": {"a": {"zone": "internet", "weaknesses": ["w"], "value": 10}, "b": {"zone": "internet", "value": 1}},
        "weaknesses": {"w": {"entry": True, "grants": "root", "probability": 1}},
    }
    batch = stockade.attack_batch(build(file), 1, attackers=3, autoreset=Autoreset.NEVER)
    attack, wait = batch.simulation.action("a", "w"), batch.simulation.actions
    batch.reset(0)
    assert batch.step([[wait, attack, attack]]).rewards.tolist() == [[0, 9, -1]]
    assert (batch.state.hosts["facts"][0, :, 0] & t.ROOT != 0).tolist() == [False, True, True]


def test_each_episode_draws_a_network_from_the_pool():
    env = gymnasium.make("stockade/Attack-v0", network=["enterprise-8", "clinic"], pool=3)
    env.reset(seed=0)
    assert len({(env.reset(), env.batch.state.episodes["network"][0])[1] for _ in range(60)}) == 4


@pytest.mark.parametrize("network", ["small", "large-gen", "enterprise-60", "university"])
def test_the_script_beats_random_play(network):
    batch = stockade.attack_batch(network, 64, pool=8, observe=False)
    batch.seed(0)
    costs = []
    for agent, memory in ((RANDOM, None), (SCRIPTED, new_notebook(batch))):
        batch.play(agent, memory)
        costs.append(batch.state.seats["spent"].mean())
    assert costs[1] < 0.7 * costs[0]


def test_no_index_is_out_of_bounds():
    code = """
import numpy as np, stockade
from stockade.sims.intrusion.scripted import SCRIPTED, new_notebook
from tests.networks import build, random_file
for seed in range(60):
    pool = [build(random_file(seed, 2 + seed % 7)), build(random_file(seed + 1000))]
    batches = [stockade.attack_batch(pool, 3, attackers=2, step_limit=80)]
    batches += [stockade.nasim_batch(["tiny", "small-gen"], 3, fully_obs=seed % 2, seed=seed, step_limit=80)]
    for batch in batches:
        io, chance, notes = batch.reset(seed), np.random.default_rng(seed), new_notebook(batch)
        for _ in range(120):
            anything = chance.integers(batch.simulation.actions + 1, size=io.actions.shape)
            batch.step(np.where(chance.random(anything.shape) < 0.7, batch.choose(SCRIPTED, notes), anything))
"""
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}).returncode == 0
