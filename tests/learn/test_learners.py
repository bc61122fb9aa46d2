"""Each learner, by what it learns where the answer is known."""

import numpy as np
import pytest

import stockade
from stockade.learn.neural import losses
from tests.probes import Annuity, Cliff, Corridor, Dial, Reminder

RESTLESS = {"exploration_start": 1, "horizon": 10_000}  # The far end of the corridor is four moves away.
TABULAR = [
    ("q-learning", RESTLESS),
    ("q-learning", RESTLESS | {"trace_decay": 0.8}),
    ("q-learning", RESTLESS | {"boltzmann": True, "exploration_end": 0.2}),
    ("sarsa", RESTLESS | {"exploration_end": 0}),
    ("double-q", RESTLESS),
]
DQN = [("dqn", {"n_step": 3, "exploration_end": 0.02}), ("dqn", {"double": False, "duelling": False, "n_step": 1})]
POLICY_GRADIENT = [("ppo", {}), ("a2c", {}), ("reinforce", {"rollout": 32})]


@pytest.fixture
def trained(tmp_path):
    def train(env, algo, settings):
        stockade.train(env, tmp_path, algo=algo, settings={"horizon": 20_000} | settings)
        return stockade.load_policy(tmp_path)

    return train


def action_values(policy, obs, mask):
    features, mask = policy._senses.sense(obs, mask)
    weights = policy.stored.weights
    if "keys" in weights:
        return weights["values"][np.searchsorted(weights["keys"], features[0, 0])]
    scores, value = policy._actor.network.body(features, mask)
    return np.asarray(losses.duelling(scores, value, mask) if policy.stored.settings.duelling else scores)[0]


@pytest.mark.parametrize(("algo", "settings"), TABULAR + DQN + POLICY_GRADIENT, ids=str)
def test_a_distant_reward_beats_a_near_one_and_a_masked_one(trained, algo, settings):
    policy = trained(Corridor, algo, settings | {"discount": 0.9})
    assert [policy.act(cell, [1, 1, 0]) for cell in range(4)] == [0] * 4
    if (algo, settings) not in POLICY_GRADIENT:
        values = np.array([action_values(policy, cell, [1, 1, 0])[:2] for cell in range(4)])
        assert values[:, 0] == pytest.approx(
            0.9 ** np.arange(3, -1, -1), abs=0.02 if settings.get("n_step") == 1 or algo != "dqn" else 0.2
        )
        assert values[:, 1] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(("algo", "settings"), TABULAR[:1] + DQN[:1] + POLICY_GRADIENT[:1], ids=str)
def test_truncation_is_not_an_ending(trained, algo, settings):
    policy = trained(Annuity, algo, settings | {"discount": 0.8, "horizon": 15_000})
    assert policy.act([1]) == 0
    if algo != "ppo":
        assert action_values(policy, [1], None) == pytest.approx([5, 3], abs=0.1)


@pytest.mark.parametrize(("algo", "action"), [("q-learning", 1), ("sarsa", 0)])
def test_sarsa_counts_its_own_slips(trained, algo, action):
    assert trained(Cliff, algo, {"exploration_start": 0.5, "exploration_end": 0.5, "rate": 0.005}).act(0) == action


@pytest.mark.parametrize(("algo", "memory", "score"), [("ppo", 0, 0.5), ("ppo", 16, 1), ("dqn", 16, 1)])
def test_memory_recalls_a_cue(trained, tmp_path, algo, memory, score):
    policy = trained(Reminder, algo, {"memory": memory, "rate": 0.003, "horizon": 15_000})
    assert stockade.evaluate(tmp_path, env=Reminder).policies["learned"].mean.value == pytest.approx(
        score, abs=0.15 * (not memory)
    )
    for cue in (0, 1, 0) * bool(memory):
        policy.reset()
        assert [policy.act(obs) for obs in ((cue, 0), (2, 1), (2, 2))][-1] == cue


def test_ddpg_finds_a_known_action(trained):
    policy = trained(Dial, "ddpg", {"horizon": 10_000})
    assert [policy.act({"x": [x]})[0] for x in (-0.5, 0, 0.8)] == pytest.approx([8, 10, 13.2], abs=0.3)


def test_ppo_solves_cart_pole(tmp_path):
    """The benchmark `classic_control` has default settings, and DQN and DDPG too."""
    stockade.train("CartPole-v1", tmp_path, settings={"horizon": 60_000})
    policies = stockade.evaluate(tmp_path, episodes=20).policies
    assert policies["learned"].mean.value > 475 > policies["random"].mean.high
