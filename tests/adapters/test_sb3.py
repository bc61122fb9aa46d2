import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

from stockade.adapters.sb3 import StockadeVecEnv


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_maskable_ppo_learns_tiny():
    torch.set_num_threads(1)
    envs = StockadeVecEnv("stockade/NASim-v0", 32, scenario="tiny", fully_obs=True)
    model = MaskablePPO(
        "MlpPolicy", envs, n_steps=32, batch_size=256, learning_rate=2e-3, gamma=0.9, seed=0, device="cpu"
    )
    single = gymnasium.make("stockade/NASim-v0", scenario="tiny", fully_obs=True)
    single.reset(seed=0)
    before, _ = evaluate_policy(model, single, 100, deterministic=False)
    after, _ = evaluate_policy(model.learn(30_000), single, 100, deterministic=False)
    assert after > before + 1 and after > 192.5


def test_an_ended_episode_is_reported_as_sb3_expects():
    envs = StockadeVecEnv("stockade/NASim-v0", 2, scenario="tiny", step_limit=1)
    first = envs.reset()
    obs, rewards, ended, infos = envs.step(np.array([0, 1]))
    assert ended.all() and np.array_equal(obs, first)
    assert infos[0]["TimeLimit.truncated"] and infos[0]["episode"] == {"r": rewards[0], "l": 1}
    assert not np.array_equal(infos[0]["terminal_observation"], first[0])
