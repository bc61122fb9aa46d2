"""What a policy works out from observations, beside what the simulator knows."""

import random

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stockade.adapters.intrusion_lens import IntrusionSenses
from stockade.experiments.tasks import open_task, task_of
from stockade.learn.settings import NeuralSettings, TabularSettings
from tests.networks import build, random_file, random_nasim_file

seeds = st.integers(0, 10**6)


def assert_senses_match_the_simulator(env, seed):
    task, chance = task_of(env), random.Random(seed)
    for chosen in (TabularSettings(), NeuralSettings(view="facts")):
        senses, (obs, info) = IntrusionSenses(task.interface(chosen), 0), env.reset(seed=seed)
        for _ in range(120):
            seen, expected = senses.sense(obs, None), senses.lens.look(env.batch)
            assert all(map(np.array_equal, seen, expected))
            legal = np.flatnonzero(info["action_mask"])
            obs, _, _, _, info = env.step(senses.action([chance.choice(legal)]))


@settings(max_examples=100)
@given(seeds)
def test_masks_facts_and_keys_follow_from_attack_observations(seed):
    assert_senses_match_the_simulator(gymnasium.make("stockade/Attack-v0", network=build(random_file(seed))), seed)


@pytest.mark.parametrize("seed", range(100))
def test_masks_facts_and_keys_follow_from_nasim_observations(seed, load):
    scenario = load(random_nasim_file(seed)) if seed > 5 else ("medium", "large-gen", "small-honeypot")[seed // 2]
    assert_senses_match_the_simulator(gymnasium.make("stockade/NASim-v0", scenario=scenario, fully_obs=seed % 2), seed)


@settings(max_examples=60)
@given(seeds)
def test_the_size_free_view_ignores_the_order_of_hosts_and_offers_only_legal_moves(seed):
    file, chance = random_file(seed, hosts=8), random.Random(seed)
    shuffled = file | {"hosts": dict(chance.sample(list(file["hosts"].items()), 8))}
    envs = [gymnasium.make("stockade/Attack-v0", network=build(each)) for each in (file, shuffled)]
    senses = [IntrusionSenses(task_of(env).interface(NeuralSettings(view="size-free")), 0) for env in envs]
    observations = [env.reset(seed=seed)[0] for env in envs]
    for _ in range(40):
        if not envs[0].batch.state.seats["legal"].any():
            break
        views = [each.sense(obs, None) for each, obs in zip(senses, observations, strict=True)]
        assert sorted(views[0][0][0].tolist()) == sorted(views[1][0][0].tolist())
        legal, offered = envs[0].action_masks(), senses[0].lens.choices[views[0][1]]
        assert legal[offered].all() and len(offered)
        host, move = divmod(chance.choice(np.flatnonzero(legal)), len(envs[0].moves))
        observations = [env.step(env.action(envs[0].hosts[host], envs[0].moves[move]))[0] for env in envs]


def test_like_hosts_share_a_row():
    task, chosen = open_task("stockade/Attack-v0", {"network": "university"}), NeuralSettings(view="size-free")
    environments = task.environments(task.interface(chosen), chosen, 1, 0, training=False)
    assert environments.now.mask.reshape(-1, 10).any(axis=1).sum() < 10 < len(task.simulation.networks[0].hosts)


@pytest.mark.parametrize(("bonus", "is_neutral"), [("shaping", True), ("curiosity", False), ("loot", False)])
def test_shaping_adds_a_constant_and_scores_stay_true(bonus, is_neutral):
    task, chosen = open_task("stockade/Attack-v0", {"network": "clinic"}), NeuralSettings(discount=0.9, **{bonus: 5.0})
    environments, chance = (
        task.environments(task.interface(chosen), chosen, 32, 0, training=True),
        np.random.default_rng(0),
    )
    extra, true, running, weight = np.zeros(32), np.zeros(32), np.ones(32, bool), 1.0
    while running.any():
        step = environments.step((environments.now.mask * chance.random(environments.now.mask.shape)).argmax(axis=1))
        paid = environments.batch.buffers.rewards[:, 0]
        extra, true, weight = extra + running * weight * (step.reward - paid), true + running * paid, 0.9 * weight
        assert environments.returns[running] == pytest.approx(true[running])
        running &= ~step.terminated
    assert np.allclose(extra, -5, atol=1e-3) == is_neutral
    assert is_neutral or (extra > 0).all()
