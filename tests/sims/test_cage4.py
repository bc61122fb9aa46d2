"""CAGE Challenge 4 against the real CybORG, and through PettingZoo."""

import copy

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

import stockade
from stockade import InputError
from stockade.sims.cage4 import tables as t
from tests import cage4

FIXED_IN_CYBORG = {False: "870a12aa11d15b7b", True: "d3174983f0f2f426"}  # by pad_spaces, over 62 steps
FIRST, HEADQUARTERS = t.AGENT_NAMES[0], t.AGENT_NAMES[-1]


@pytest.mark.parametrize("team", cage4.TEAMS)
def test_teams_fare_as_in_cyborg(team):
    apart = cage4.standard_errors_apart(cage4.recorded(team), cage4.summary(cage4.measure(cage4.TEAMS[team](0), 50, 0)))
    assert np.abs(apart).max() < 4 and np.sqrt(np.square(apart).mean()) < 1.5


def test_the_comparison_tells_similar_teams_apart():
    apart = cage4.standard_errors_apart(cage4.recorded("scripted"), cage4.recorded("learned"))
    assert np.abs(apart).max() > 4


@pytest.mark.parametrize("padded", [False, True])
def test_all_that_owes_nothing_to_luck_is_as_in_cyborg(padded):
    assert cage4.fixed_part(stockade.parallel_env("cage4", steps=62, pad_spaces=padded)) == FIXED_IN_CYBORG[padded]


@pytest.mark.skipif(not cage4.HAS_CYBORG, reason="the CybORG of CAGE Challenge 4 is not installed")
@pytest.mark.parametrize("padded", [False, True])
def test_the_digests_are_cyborgs(padded):
    assert cage4.fixed_part(cage4.cyborg(0, 62, padded)) == FIXED_IN_CYBORG[padded]


@pytest.mark.filterwarnings("ignore::UserWarning")  # It prefers boxes to the challenge's own spaces.
@pytest.mark.parametrize("options", [{}, {"pad_spaces": True, "analyses": True}])
def test_pettingzoos_own_tests_pass(options):
    parallel_api_test(stockade.parallel_env("cage4", **options), num_cycles=510)
    parallel_seed_test(lambda: stockade.parallel_env("cage4", **options), num_cycles=100)
    api_test(stockade.aec_env("cage4", steps=20, **options), num_cycles=30)


@pytest.mark.parametrize(("scored", "steps"), [(False, 499), (True, 498)])
def test_an_episode_is_as_long_as_in_cyborg(scored, steps):
    env, phases = stockade.parallel_env("cage4", scored=scored), []
    env.reset(seed=0)
    while env.agents:
        phases.append(env.step({})[0][FIRST][0])
    assert np.bincount(phases).tolist() == [167, 167, steps - 334]


def test_networks_are_drawn_in_every_size_and_masks_show_them():
    batch = stockade.cage4_batch(300)
    hosts = batch.reset(0).mask[:, 0, : t.PLACES]
    assert set(hosts[:, : t.SERVERS].sum(1)) == set(range(1, 7)) and set(hosts[:, t.SERVERS :].sum(1)) == set(
        range(3, 11)
    )
    assert np.array_equal(hosts, batch.state.hosts["installed"][:, t.RESTRICTED_A * t.PLACES :][:, : t.PLACES] > 0)


def test_an_episode_depends_on_its_seed_and_actions_alone():
    """Not on the interface, on the size of the batch, or on the episodes before it."""
    batch, env, team = (
        stockade.cage4_batch(4, steps=200),
        stockade.parallel_env("cage4", steps=200),
        cage4.at_random(0),
    )
    io = batch.reset(0)
    for seed in (20, 7):
        batch.reset(seed), env.reset(seed + 3)
        for step in range(198):
            batch.step(team(io.obs, None, io.mask, step))
            obs, rewards, *_ = env.step(dict(zip(t.AGENT_NAMES, io.actions[3], strict=True)))
            assert np.array_equal(obs[HEADQUARTERS], io.obs[3, -1]) and rewards[FIRST] == io.rewards[3, 0]
    fresh, used = stockade.cage4_batch(4, steps=200), batch
    fresh.reset(1), used.reset(1)
    for step in range(198):
        actions = team(io.obs, None, io.mask, step)
        assert np.array_equal(fresh.step(actions).obs, used.step(actions).obs)
    assert np.array_equal(fresh.buffers.returns, io.returns)


def test_observations_are_copies_and_a_copy_of_the_environment_goes_its_own_way():
    env = stockade.parallel_env("cage4")
    obs, info = env.reset(seed=0)
    twin, kept = copy.deepcopy(env), obs[FIRST].copy()
    info[FIRST]["action_mask"][:] = 0
    block = {FIRST: env.action(FIRST, "BlockTrafficZone restricted_zone_a_subnet <- internet_subnet")}
    blocked, later = env.step(block)[0][FIRST], twin.step({})[0][FIRST]
    assert np.array_equal(obs[FIRST], kept) and env.action_mask(FIRST).any()
    assert (blocked[10 + t.INTERNET], later[10 + t.INTERNET]) == (1, 0)


def test_a_finding_is_shown_once_and_to_the_analyst_alone():
    env = stockade.parallel_env("cage4", analyses=True, render_mode="ansi")
    env.reset(seed=0)
    state, host = env.batch.state, t.RESTRICTED_A * t.PLACES + t.SERVERS
    before = env.step({})[0][FIRST]
    state.hosts["files"][0, host] = t.EXPLOITED | t.ESCALATED
    analyse, restore = (env.action(FIRST, f"{kind} {t.HOST_NAMES[host]}") for kind in ("Analyse", "Restore"))
    steps = [env.step({FIRST: action}) for action in [analyse] * 2 + [restore] * 5 + [analyse] * 2]
    assert [before[-1]] + [obs[FIRST][-1] for obs, *_ in steps] == [0, 0, 3, 0, 0, 0, 0, 0, 0, 0]
    assert all(obs[HEADQUARTERS][-1] == 0 and info[FIRST].keys() == {"action_mask"} for obs, *_, info in steps)
    assert env.render().startswith("step 10, phase 0, return -")


def test_both_of_cyborgs_ways_to_send_a_message_work():
    env, bits = stockade.parallel_env("cage4"), [1, 0, 0, 1, 1, 0, 0, 0]
    env.reset(seed=0)
    obs = env.step({"actions": {}, "messages": {HEADQUARTERS: bits}})[0]
    assert obs[FIRST][-8:].tolist() == bits and not obs[HEADQUARTERS][-32:].any()
    assert env.step({}, {FIRST: np.array(bits, bool)})[0][HEADQUARTERS][-32:].tolist() == bits + [0] * 24
    assert not env.step({})[0][HEADQUARTERS][-32:].any()


@pytest.mark.parametrize(
    ("actions", "messages", "says"),
    [
        ({FIRST: 82}, None, "blue_agent_0: Action 82 is out of range: actions run from 0 to 81"),
        ({HEADQUARTERS: -1}, None, "from 0 to 241"),
        ({FIRST: 1.0}, None, "must be a whole number"),
        ({FIRST: None}, None, "must be a whole number"),
        ({"blue_agent_5": 0}, None, "no agent named 'blue_agent_5'"),
        ({0: 0}, None, "no agent named '0'"),
        ([49] * 5, None, "dictionary by agent"),
        ({FIRST: 60}, {"red_agent_0": [0] * 8}, "no agent named"),
        ({FIRST: 60}, {FIRST: [1] * 8, HEADQUARTERS: [0] * 7}, "blue_agent_4 must be 8 zeros and ones"),
        ({}, {FIRST: [2] * 8}, "8 zeros and ones"),
        ({}, {FIRST: "10101010"}, "8 zeros and ones"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(actions, messages, says):
    env, other = stockade.parallel_env("cage4"), stockade.parallel_env("cage4")
    env.reset(seed=0), other.reset(seed=0)
    with pytest.raises(InputError, match=says):
        env.step(actions, messages)
    assert all(map(np.array_equal, env.step({})[0].values(), other.step({})[0].values()))


def test_other_mistakes_are_named():
    env = stockade.parallel_env("cage4")
    for mistake, says in (
        (lambda: env.step({}), "Call reset"),
        (lambda: env.action_space("blue_agent_9"), "no agent named"),
        (lambda: env.action(FIRST, "sleep"), "Did you mean 'Sleep'"),
        (lambda: stockade.parallel_env("cage4", steps=2), "steps must be"),
        (lambda: stockade.parallel_env("cage4", analyses="no"), "true or false"),
        (lambda: stockade.parallel_env("CAGE4"), "Did you mean 'cage4'"),
    ):
        with pytest.raises(InputError, match=says):
            mistake()
