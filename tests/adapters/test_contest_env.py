"""`contest` and `Defence-v0` through the interfaces that researchers call."""

import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

import stockade
from stockade import InputError

FORMS = [{}, {"side": "defenders", "attackers": 2}, {"side": "attackers", "opponent": "zone-defenders"}]


def contest(make=stockade.parallel_env, **options):
    return make("contest", **{"network": "clinic", "ticks": 30} | options)


def episode(env, choose, seed=0):
    obs, totals = env.reset(seed=seed)[0], dict.fromkeys(env.agents, 0.0)
    while env.agents:
        obs, rewards, _, _, infos = env.step(choose(obs))
        assert all(env.observation_space(name).contains(each) for name, each in obs.items())
        totals = {name: totals[name] + rewards[name] for name in totals}
    return totals, next(iter(infos.values()))["damage"]


def first_attack(agent, seen):
    """Phishes, and then takes whatever it can."""
    return (
        int(np.flatnonzero(seen["action_mask"][:-16])[-1])
        if seen["action_mask"][:-16].any()
        else len(seen["action_mask"]) - 1
    )


@pytest.mark.parametrize("options", FORMS, ids=["both", "defenders", "attackers"])
def test_pettingzoos_own_tests_pass(options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They advise against dictionary observations, which masks need.
        parallel_api_test(contest(**options), 70)
        parallel_seed_test(lambda: contest(**options), 70)
        api_test(contest(stockade.aec_env, **options), 70)
        seed_test(lambda: contest(stockade.aec_env, **options), 70)


@pytest.mark.parametrize("options", [{}, {"opponent": first_attack}], ids=["scripted", "python"])
def test_gymnasiums_checker_passes(options):
    check_env(gymnasium.make("stockade/Defence-v0", ticks=30, **options).unwrapped, skip_render_check=True)


def test_every_interface_plays_the_same_episode():
    single, team = gymnasium.make("stockade/Defence-v0"), contest(side="defenders", defenders=1, ticks=200)
    many, policy = gymnasium.make_vec("stockade/Defence-v0", 2), stockade.load_policy("defender", seed=None)
    (obs, info), total, _ = single.reset(seed=4), 0.0, many.reset(seed=4)
    for _ in range(200):
        action = policy.act(obs, info["action_mask"])
        obs, reward, _, truncated, info = single.step(action)
        assert many.step(np.array([action, 0]))[1][0] == reward
        total += reward
    assert truncated and total < 0
    assert episode(team, policy.act, 4) == ({"defender_0": pytest.approx(total)}, pytest.approx(info["damage"]))


def test_a_policy_works_out_a_mask_that_allows_nothing_illegal():
    env, policy = gymnasium.make("stockade/Defence-v0"), stockade.load_policy("defender")
    (obs, info), orders = env.reset(seed=0), 0
    for _ in range(200):
        action = policy.act(obs)
        assert info["action_mask"][action]
        obs, *_, info = env.step(action)
        orders += action > 0
    assert orders > 20


def test_the_reward_the_observation_and_the_opponent_can_be_swapped():
    def wait(obs):
        return dict.fromkeys(obs, 0)

    options = {"side": "defenders", "opponent": first_attack, "ticks": 200}
    usual, damage = episode(contest(**options), wait)
    env = contest(
        **options, reward=lambda agent, parts, env: 1 + 2 * sum(parts.values()), observation=lambda agent, obs: obs[0]
    )
    swapped, same_damage = episode(env, wait)
    assert same_damage == damage > 0
    assert swapped["defender_0"] == pytest.approx(200 + 2 * usual["defender_0"])
    assert env.observation_space("defender_0")["observation"].shape == (len(env.columns["defender"]),)


def test_a_copy_goes_on_alone():
    env = contest()
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    twin.step({name: twin.wait(name) for name in twin.agents})
    assert (env.batch.state.clock["now"][0], twin.batch.state.clock["now"][0]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"play": "friendly"}, "no kind of play named 'friendly'"),
        ({"side": "defenders", "opponent": "stealthi"}, "Did you mean 'stealthy'"),
        ({"opponent": "direct"}, "needs side="),
        ({"side": "attackers", "opponent": "attacker"}, "cannot play the defenders"),
        ({"defenders": 16}, "from 1 to 15"),
        ({"attackers": [{"tools": ["fishing"]}]}, "Did you mean 'phishing'"),
        ({"attackers": [{"targets": ["vpn"]}]}, "no target named 'vpn'"),
        ({"reward": "shaped"}, "must be a function"),
        ({"network": "eleven-assets"}, "no target"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        contest(**options)


def test_bad_actions_are_named():
    env = contest(defenders=1)
    with pytest.raises(InputError, match="Call reset"):
        env.step({})
    env.reset(seed=0)
    for actions, cause in (
        ({"attacker_0": 0}, "defender_0 has no action"),
        ({"attacker_0": 0, "defender_9": 0}, "no agent named 'defender_9'"),
        ({"attacker_0": 0, "defender_0": 10**6}, "defender_0: Action 1000000 is out of range"),
        ({"attacker_0": 0.5, "defender_0": 0}, "whole number"),
    ):
        with pytest.raises(InputError, match=cause):
            env.step(actions)
