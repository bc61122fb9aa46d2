"""Each team learner, by what it learns where the answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from stockade.core.protocols import Spaces
from stockade.experiments.episodes import RandomActor, play_once
from stockade.experiments.learners import _Blank, import_jax, make_actor, make_learner, neural_learner, rounds
from stockade.experiments.policy import StoredPolicy, TeamPolicy
from stockade.experiments.tasks import open_task
from stockade.learn.settings import ALGORITHMS, ReplaySettings, make_settings
from tests.probes import Duopoly, Recital, Relay, TwoStep

SEED = 0
SMALL = {"horizon": 4000, "width": 32, "depth": 1, "rollout": 8, "rate": 0.01}
REPLAY = {"horizon": 2500, "warm_up": 500, "updates": 48, "batch": 64, "n_step": 1, "target_rate": 0.05}


@pytest.fixture(autouse=True, scope="module")
def quick_compiling():
    """These networks take longer to optimise than to train."""
    import_jax()
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def train(game, algo, **chosen):
    replay = REPLAY if issubclass(ALGORITHMS[algo][0], ReplaySettings) else {}
    task, settings, steps = open_task(game, {}), make_settings(algo, SMALL | replay | chosen), 0
    learner = make_learner(task, settings, SEED)
    for tally in rounds(learner, SEED):
        if (steps := steps + tally.steps) >= settings.horizon:
            return StoredPolicy(algo, settings, task.interface(settings), steps, learner.weights()), learner


def best_play(policy, game):
    """Environments, and the policy's likeliest actions."""
    environments, _ = policy.against(open_task(game, {}), 16, 1)
    return environments, policy.actor(environments.spaces, None)


@pytest.mark.parametrize(
    ("algo", "shared"),
    [
        ("iql", False),
        ("vdn", True),
        ("qmix", True),
        ("ippo", True),
        ("mappo", True),
        ("mappo", False),
        ("maddpg", False),
    ],
)
def test_unlike_agents_solve_a_game_with_a_mask_and_a_leaver(algo, shared):
    policy, learner = train(Relay, algo, shared=shared)
    environments, actor = best_play(policy, Relay)
    now, coins = environments.now, np.array([env.coin for env in environments.envs])
    lies = now.obs.copy()
    lies[..., environments.spaces.features :] = np.nan
    assert (actor(lies, now.mask, now.first) == actor(now.obs, now.mask, now.first)).all()
    assert play_once(environments, actor) - coins + 0.5 == pytest.approx(3)
    if algo.endswith("ppo") and shared:  # Only a central critic can see the coin, which is worth 1.
        obs, mask = np.stack([now.obs[0]] * 2)[None], np.stack([now.mask[0]] * 2)[None]
        obs[0, :, :, environments.spaces.features + 2] = [[0], [1]]
        values = learner.trainee.network(obs, mask, now.first[None, :2], np.zeros((2, 2, 0)))[1]
        worth = np.diff(values[0], axis=0) * learner.trainee.extra[1]
        assert worth == pytest.approx(float(algo == "mappo"), abs=0.3)


@pytest.mark.parametrize(("algo", "found"), [("qmix", 8), ("vdn", 7)])
def test_only_qmix_represents_the_two_step_game(algo, found):
    """As in the paper, play is wholly random in training, so the result depends on what the mixer can represent."""
    policy, _ = train(TwoStep, algo, exploration_end=1.0)
    assert play_once(*best_play(policy, TwoStep)) == pytest.approx(found)


def test_maddpg_rivals_reach_cournot_s_equilibrium():
    policy = TeamPolicy(train(Duopoly, "maddpg", shared=False, horizon=5000, depth=2, exploration_end=0.3)[0])
    for demand in (2.4, 2.7):
        made = policy.act({"one": [demand], "two": [demand]})
        assert [len(made["one"]), len(made["two"])] == [1, 2]
        assert made["one"][0] + made["two"][0] == pytest.approx(2 * demand / 3, abs=0.15)


@pytest.mark.parametrize(("algo", "shared"), [("mappo", True), ("qmix", False)])
def test_each_agent_recalls_its_own_cue(algo, shared):
    sequence = {"sequence": 2} if algo == "qmix" else {}
    policy = TeamPolicy(train(Recital, algo, shared=shared, memory=8, **sequence)[0], seed=None)
    for one, two in ((0, 1), (1, 0), (1, 1)):
        policy.reset()
        policy.act(one, agent="one")
        policy.act(two, agent="two")
        assert policy.act({"one": 2, "two": 2}) == {"one": one, "two": two}


def test_mappo_learns_to_reach_a_landmark():
    policy, _ = train("mpe2.simple_v3", "mappo", horizon=8000, discount=0.9)
    learned, random = (policy.against(open_task("mpe2.simple_v3", {}), 32, 1) for _ in range(2))
    assert play_once(*learned).mean() > 0.5 * play_once(random[0], RandomActor(0, continuous=False)).mean()


def test_shared_weights_carry_over_to_other_numbers_of_agents_and_rows():
    settings, small = make_settings("mappo", {"width": 8}), Spaces((3, 4), 6, agents=1, hidden=2)
    weights = neural_learner(_Blank(small, 2), settings, 0).weights()
    large = _Blank(replace(small, obs_shape=(5, 4), actions=10, agents=3), 200)
    learner = neural_learner(large, settings, 1)
    learner.start_from(weights)
    assert all((learner.weights()[name] == array).all() for name, array in weights.items())
    mask = large.now.mask & (np.arange(10) % 3 > 0)
    same, again, other = (
        make_actor(large.spaces, settings, weights, seed)(large.now.obs[..., :20], mask, large.now.first)
        for seed in (1, 1, 2)
    )
    assert (same == again).all() and (same != other).any()
    assert set(same.ravel()) == {1, 2, 4, 5, 7, 8}
