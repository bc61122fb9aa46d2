"""How long other people's learners take to reach a score on the real NASim. Scoring is not timed."""

import contextlib
import tempfile
import time

import gymnasium
import nasim
import numpy as np
import torch
from nasim.agents.dqn_agent import DQNAgent
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import stockade


class PlainActions(gymnasium.ActionWrapper):
    def action(self, action):
        return int(action)  # NASim refuses NumPy's integers.


def nasim_dqn(scenario, seed):
    """Yields its ways of choosing actions after every few thousand steps."""
    agent = DQNAgent(nasim.make_benchmark(scenario, fully_obs=True), seed=seed, verbose=False)
    while True:
        stop = agent.steps_done + 4000
        while agent.steps_done < stop:
            agent.run_train_episode(10**9)
        yield [lambda obs: agent.dqn.get_action(torch.from_numpy(obs)).numpy()]


def sb3_ppo(scenario, seed, tuned=False):
    def make():
        return PlainActions(nasim.make_benchmark(scenario, fully_obs=True))

    if tuned:
        envs = VecNormalize(DummyVecEnv([make] * 8), norm_obs=False)
        model = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, learning_rate=1e-3, seed=seed, device="cpu")
    else:
        model = PPO("MlpPolicy", make(), seed=seed, device="cpu")
    while True:
        model.learn(8192, reset_num_timesteps=False)
        yield [lambda obs, greedy=greedy: model.predict(obs, deterministic=greedy)[0] for greedy in (True, False)]


def tuned_sb3_ppo(scenario, seed):
    return sb3_ppo(scenario, seed, tuned=True)


def score(choose, scenario):
    """The mean return of 500 episodes, cut at 100 steps. The tests hold this simulator equal to NASim."""
    batch = stockade.nasim_batch(scenario, 500, fully_obs=True, step_limit=100)
    io, total, running = batch.reset(0), np.zeros(500), np.ones(500, bool)
    while running.any():
        batch.step(choose(io.obs[:, 0]))
        total += running * io.rewards[:, 0]
        running &= ~(io.terminated | io.truncated)
    return total.mean()


def seconds_to_score(learner, scenario, goal, seed, most_seconds):
    """The training time, or infinity if it ran out, and the best score seen."""
    torch.set_num_threads(1)  # Two are slower on networks this small.
    torch.manual_seed(seed)
    spent, best, training = 0.0, -np.inf, learner(scenario, seed)
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs):
        while best < goal and spent < most_seconds:
            start = time.perf_counter()
            ways = next(training)
            spent += time.perf_counter() - start
            best = max(best, *(score(choose, scenario) for choose in ways))
    return spent if best >= goal else np.inf, best
