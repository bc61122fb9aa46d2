"""How long other people's learners take to reach a score on the real NASim. Scoring is not timed."""

import contextlib
import functools
import tempfile
import time
from typing import NamedTuple

import gymnasium
import nasim
import numpy as np
import torch
from nasim.agents.dqn_agent import DQNAgent
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import stockade
from stockade.experiments.executors import executor


class PlainActions(gymnasium.ActionWrapper):
    def action(self, action):
        return int(action)  # NASim refuses NumPy's integers.


def nasim_dqn(scenario, seed):
    """Every few thousand steps, yields how many it has taken and its ways of choosing actions."""
    agent = DQNAgent(nasim.make_benchmark(scenario, fully_obs=True), seed=seed, verbose=False)
    while True:
        stop = agent.steps_done + 4000
        while agent.steps_done < stop:
            agent.run_train_episode(10**9)
        yield agent.steps_done, [lambda obs: agent.dqn.get_action(torch.from_numpy(obs)).numpy()]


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
        yield (
            model.num_timesteps,
            [lambda obs, greedy=greedy: model.predict(obs, deterministic=greedy)[0] for greedy in (True, False)],
        )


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


class Result(NamedTuple):
    reached: bool
    seconds: float
    steps: int


def time_to_score(learner, scenario, goal, most_seconds, seed):
    torch.set_num_threads(1)  # Two are slower on networks this small.
    torch.manual_seed(seed)
    spent, reached, training = 0.0, False, learner(scenario, seed)
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs):
        while not reached and spent < most_seconds:
            start = time.perf_counter()
            steps, ways = next(training)
            spent += time.perf_counter() - start
            reached = any(score(choose, scenario) >= goal for choose in ways)
    return Result(reached, spent, steps)


def race(learner, scenario, goal, seeds, most_seconds):
    """Each seed has a core to itself, as Stockade's do. Imports are not timed."""
    jobs = [functools.partial(time_to_score, learner, scenario, goal, most_seconds, seed) for seed in seeds]
    with executor(len(jobs)) as pool:
        return pool.start(jobs)(lambda done: None)
