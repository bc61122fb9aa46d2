"""Trained attackers, in Stockade's simulator and in the original NASim."""

import gymnasium
import nasim
import numpy as np
import pytest

import stockade
from stockade import InputError
from stockade.experiments.runs import open_run
from stockade.experiments.tasks import open_task

NASIM, ATTACK = "stockade/NASim-v0", "stockade/Attack-v0"


def mean_return(policy, env, episodes):
    total = 0.0
    for episode in range(episodes):
        policy.reset()
        obs, ended = env.reset(seed=episode)[0], False
        while not ended:
            obs, reward, terminated, truncated, _ = env.step(policy.act(obs))
            total, ended = total + reward, terminated or truncated
    return total / episodes


@pytest.mark.parametrize(
    ("algo", "fully_obs", "settings"),
    [("ppo", False, {}), ("ppo", True, {"view": "raw"}), ("dqn", False, {}), ("q-learning", True, {})],
    ids=str,
)
def test_small_is_solved_and_the_policy_scores_the_same_in_nasim(tmp_path, algo, fully_obs, settings):
    stockade.train(
        NASIM, tmp_path, algo=algo, env_args={"scenario": "small", "fully_obs": fully_obs}, settings=settings
    )
    result = stockade.evaluate(tmp_path)
    learned, at_random, scripted = (each.mean for each in result.policies.values())
    assert result.optimal.mean == pytest.approx(184.889, abs=1e-3) and not result.held_out
    assert learned.value > max(0.98 * result.optimal.mean, scripted.high) and scripted.low > at_random.high
    np.random.seed(0)
    real = mean_return(stockade.load_policy(tmp_path), nasim.make_benchmark("small", fully_obs=fully_obs), 200)
    assert real == pytest.approx(learned.value, abs=0.7)


def test_a_scenario_from_nasims_generator_is_recorded_whole(tmp_path):
    real = nasim.make_benchmark("small-gen", seed=4)
    stockade.train(NASIM, tmp_path, env_args={"scenario": real.scenario})
    original, recorded = (open_task(NASIM, each) for each in ({"scenario": real.scenario}, open_run(tmp_path).env_args))
    assert original.simulation.fingerprint == recorded.simulation.fingerprint
    np.random.seed(0)
    assert mean_return(stockade.load_policy(tmp_path), real, 100) > 0.98 * stockade.evaluate(tmp_path).optimal.mean


def test_the_size_free_policy_learns_and_carries_over_to_unseen_larger_networks(tmp_path):
    stockade.train(ATTACK, tmp_path, env_args={"network": "enterprise-8-16", "pool": 64}, settings={"horizon": 150_000})
    result = stockade.evaluate(tmp_path, env_args={"network": "enterprise-60", "pool": 16}, episodes=64)
    assert result.held_out
    assert result.policies["learned"].cost.high < 0.35 * result.policies["random"].cost.low


@pytest.mark.parametrize(
    ("hosts", "chosen", "view"), [(100, {}, "facts"), (150, {}, "size-free"), (150, {"masks": False}, "facts")]
)
def test_a_network_too_large_to_learn_by_heart_gets_the_size_free_view(hosts, chosen, view):
    assert open_task(ATTACK, {"network": f"enterprise-{hosts}"}).suggested("ppo", chosen)["view"] == view


def test_the_shipped_attacker_beats_the_script_on_networks_that_it_has_not_seen():
    result = stockade.evaluate("attacker", env=ATTACK, env_args={"network": "enterprise-100", "pool": 32}, episodes=128)
    assert result.optimal.cost < result.policies["learned"].cost.value < result.policies["scripted"].cost.value


def test_the_shipped_attacker_plays_from_observations_alone():
    generated, other = (gymnasium.make(ATTACK, network=name, seed=777) for name in ("enterprise-70", "medium"))
    assert mean_return(stockade.load_policy("attacker"), generated, 3) > 0
    assert mean_return(stockade.load_policy("attacker", env=other), other, 3) > 0
    with pytest.raises(InputError, match="Pass the environment"):
        mean_return(stockade.load_policy("attacker"), other, 1)


def test_a_pool_of_nasim_scenarios_is_scored_on_new_draws(tmp_path):
    stockade.train(NASIM, tmp_path, env_args={"scenario": "small-gen", "pool": 64}, settings={"horizon": 100_000})
    result = stockade.evaluate(tmp_path)
    assert result.held_out and result.policies["learned"].mean.low > result.policies["random"].mean.high
