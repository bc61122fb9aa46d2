"""One conformance suite over every registered environment."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from stockade import InputError

ENVIRONMENTS = [
    ("stockade/Attack-v0", {}),
    ("stockade/Attack-v0", {"network": "enterprise-10", "pool": 4}),
    ("stockade/NASim-v0", {"scenario": "tiny"}),
    ("stockade/NASim-v0", {"scenario": "small-gen", "pool": 3, "fully_obs": True}),
    ("stockade/NASim-v0", {"scenario": "small", "flat_actions": False, "flat_obs": False}),
    ("stockade/Cage2-v0", {}),
]
every_environment = pytest.mark.parametrize(("name", "options"), ENVIRONMENTS, ids=str)


@every_environment
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(name, options):
    check_env(gymnasium.make(name, **options))


@every_environment
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_equals_single_environments(name, options, mode):
    native = gymnasium.make_vec(name, 3, step_limit=40, autoreset_mode=mode, **options)
    looped = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, step_limit=40, **options)
    assert (native.observation_space, native.metadata["autoreset_mode"]) == (looped.observation_space, mode)
    assert np.array_equal(native.reset(seed=5)[0], looped.reset(seed=5)[0])
    native.action_space.seed(0)
    for _ in range(200):
        actions = native.action_space.sample()
        (*ours, info), (*theirs, expected) = native.step(actions), looped.step(actions)
        assert all(map(np.array_equal, ours, theirs))
        assert ours[0] in native.observation_space
        assert np.array_equal(info.get("action_mask"), expected.get("action_mask"))
        assert all(map(np.array_equal, info.get("final_obs", []), expected.get("final_obs", [])))
        assert ("final_obs" in info) == ("final_obs" in expected)


@every_environment
def test_a_copy_goes_its_own_way_and_results_are_not_reused(name, options):
    env = gymnasium.make(name, **options)
    first, _ = env.reset(seed=1)
    env.action_space.seed(1)
    kept, twin, actions = first.copy(), copy.deepcopy(env), [env.action_space.sample() for _ in range(150)]
    ours, theirs = ([each.step(action)[0] for action in actions] for each in (env, twin))
    assert np.array_equal(ours, theirs) and np.array_equal(first, kept)
    assert not np.array_equal(ours, [first] * len(ours))


@every_environment
@pytest.mark.parametrize("action", [-1, 10**6, 1.0, None, [9] * 6])
def test_bad_actions_raise(name, options, action):
    env = gymnasium.make(name, **options)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(InputError):
        env.step(action)


def test_rendering_follows_the_episode():
    text, picture = (gymnasium.make("stockade/Attack-v0", render_mode=mode) for mode in ("ansi", "rgb_array"))
    frames = []
    for env in (text, picture):
        env.reset(seed=0)
        before = env.render()
        while env.step(env.action("booking", "old-booking-plugin"))[4]["outcome"] != "succeeded":
            pass
        frames.append((before, env.render()))
    (text_before, text_after), (picture_before, picture_after) = frames
    assert "user" not in text_before and "user" in text_after and "records" not in text_after
    assert (picture_before[40:] != picture_after[40:]).any()


def test_a_planner_steps_from_a_copied_state():
    env = gymnasium.make("stockade/NASim-v0", scenario="tiny")
    env.reset(seed=0)
    successes = [env.generative_step(env.current_state, 4)[4]["success"] for _ in range(1000)]
    assert np.mean(successes) == pytest.approx(0.8, abs=0.04)
    assert env.steps == 0
