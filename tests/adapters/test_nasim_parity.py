"""NASim-v0 beside the real NASim, step for step."""

import itertools
import json

import gymnasium
import nasim
import numpy as np
import pytest
from nasim.envs import NASimEnv
from nasim.scenarios import generate_scenario, load_scenario, make_benchmark_scenario

import stockade
from stockade.core.streams import uniform
from stockade.network.nasim.benchmarks import GENERATED_BENCHMARKS, STATIC_BENCHMARKS, benchmark
from stockade.network.nasim.scenario import from_nasim_object
from tests.networks import random_nasim_file

MODES = [
    dict(zip(("fully_obs", "flat_actions", "flat_obs"), mode, strict=True))
    for mode in itertools.product([False, True], repeat=3)
]


def play_in_lockstep(monkeypatch, theirs, scenario, mode, steps):
    """Both get the same actions and the same rolls. Returns how many episodes reached the goal."""
    real, ours = NASimEnv(theirs, **mode), gymnasium.make("stockade/NASim-v0", scenario=scenario, **mode)
    guide = gymnasium.make("stockade/NASim-v0", scenario=scenario)
    assert ours.observation_space == real.observation_space
    if mode["flat_actions"]:
        assert ours.action_space.n == real.action_space.n
    else:
        assert ours.action_space.nvec.tolist() == real.action_space.nvec.tolist()
    vectors = None if mode["flat_actions"] else vectors_by_number(ours)
    chance, goals, ended = np.random.default_rng(0), 0, True
    ours.action_space.seed(0)
    for step in range(steps):
        if ended:
            guide.reset(seed=step)
            assert np.array_equal(ours.reset(seed=step)[0], real.reset()[0])
        action = ours.action_space.sample()
        if chance.random() < 0.6:  # Uniform play rarely gets far.
            number = chance.choice(np.flatnonzero(guide.action_masks()))
            action = number if vectors is None else vectors.get(number, action)
        with np.errstate(over="ignore"):
            roll = uniform(ours.batch.buffers.streams.copy(), 0)
        monkeypatch.setattr(np.random, "rand", lambda roll=roll: roll)
        if (number := ours.action_number(action)) < guide.action_space.n:
            guide.step(number)
        expected, got = real.step(int(action) if vectors is None else action), ours.step(action)
        assert got[0].dtype == expected[0].dtype
        assert got[0].tobytes() == expected[0].tobytes()
        assert got[1] == pytest.approx(expected[1])
        assert got[2:4] == expected[2:4]
        assert {key: got[4][key] for key in expected[4]} == expected[4]
        assert ours.goal_reached() == real.goal_reached()
        ended = got[2] or got[3]
        goals += got[2]
    return goals


def vectors_by_number(env):
    every = np.indices(env.action_space.nvec).reshape(6, -1).T
    return dict(zip(env.action_space.numbers(every, np.zeros(len(every), int)).tolist(), every, strict=True))


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("name", STATIC_BENCHMARKS)
def test_static_benchmarks(monkeypatch, name, mode):
    assert play_in_lockstep(monkeypatch, make_benchmark_scenario(name), name, mode, 800) > 0


@pytest.mark.parametrize("name", GENERATED_BENCHMARKS)
def test_generated_benchmarks(monkeypatch, name):
    theirs = make_benchmark_scenario(name, seed=3)
    for mode in MODES[::2]:
        play_in_lockstep(monkeypatch, theirs, theirs, mode, 1000)


@pytest.mark.parametrize("seed", range(30))
def test_random_files(monkeypatch, tmp_path, seed):
    path = tmp_path / "scenario.yaml"
    path.write_text(random_nasim_file(seed))
    for mode in MODES[seed % 2 :: 2]:
        play_in_lockstep(monkeypatch, load_scenario(str(path)), path, mode, 300)


def test_other_peoples_files(monkeypatch, samples):
    entries = [each for each in json.loads((samples / "nasim" / "index.json").read_text()) if each["nasim_loads"]]
    assert entries
    for entry in entries:
        path = samples / "nasim" / entry["file"]
        for mode in MODES[::2]:
            play_in_lockstep(monkeypatch, load_scenario(str(path)), path, mode, 800)


def facts(scenario, with_firewall):
    hosts = [
        (
            address,
            host.os,
            set(host.services),
            set(host.processes),
            host.value,
            host.sensitive,
            host.discovery_value,
            host.firewall,
        )
        for address, host in scenario.hosts.items()
    ]
    firewall = {pair: set(allow) if with_firewall else len(allow) for pair, allow in scenario.firewall.items()}
    lists = (
        scenario.os,
        scenario.services,
        scenario.processes,
        [*scenario.exploits.items(), *scenario.privescs.items()],
    )
    return scenario.subnets, scenario.topology, lists, hosts, firewall, scenario.scan_costs, scenario.step_limit


@pytest.mark.parametrize("name", STATIC_BENCHMARKS)
def test_built_in_benchmarks_hold_nasims_facts(name):
    assert facts(benchmark(name), True) == facts(from_nasim_object(make_benchmark_scenario(name)), True)


@pytest.mark.parametrize("name", GENERATED_BENCHMARKS)
def test_a_seed_generates_nasims_scenario_but_for_firewall_choices(name):
    for seed in range(8):
        theirs = from_nasim_object(make_benchmark_scenario(name, seed))
        assert facts(benchmark(name, seed), False) == facts(theirs, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"uniform": True},
        {"exploit_probs": None, "num_os": 4, "random_goal": True},
        {"alpha_H": 0.5, "alpha_V": 3.0, "lambda_V": 2.0},
    ],
    ids=str,
)
def test_generator_settings(settings):
    for seed in range(5):
        theirs = from_nasim_object(generate_scenario(45, 6, seed=seed, **settings))
        assert facts(stockade.generate_scenario(45, 6, seed=seed, **settings), False) == facts(theirs, False)


def test_helpers_agree():
    for name in STATIC_BENCHMARKS:
        real, ours = nasim.make_benchmark(name), gymnasium.make("stockade/NASim-v0", scenario=name)
        assert ours.get_minimum_hops() == real.get_minimum_hops()
        for number in range(real.action_space.n):
            mine, theirs = ours.action_space.get_action(number), real.action_space.get_action(number)
            assert (mine.name, mine.target, mine.cost, mine.prob) == (
                theirs.name,
                theirs.target,
                theirs.cost,
                theirs.prob,
            )


@pytest.mark.parametrize("flat_actions", [True, False])
def test_nasims_own_agent_runs_unchanged(flat_actions):
    from nasim.agents.bruteforce_agent import run_bruteforce_agent

    env = gymnasium.make("stockade/NASim-v0", scenario="tiny", flat_actions=flat_actions)
    assert run_bruteforce_agent(env, verbose=False)[2]
