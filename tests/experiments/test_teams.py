"""A user's own PettingZoo environment, from the command to a loaded policy."""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from mpe2 import simple_speaker_listener_v4, simple_v3
from pettingzoo.utils.conversions import parallel_to_aec

import stockade
from stockade.adapters.hosted_team import HostedTeams, TeamTranslator, describe_team
from stockade.core.protocols import Round
from stockade.experiments.policy import StoredPolicy, find_policy
from stockade.experiments.tasks import open_task
from stockade.learn.settings import make_settings
from tests.probes import Game, Relay

RELAY = "tests.probes:Relay"
QUICK = {"horizon": 4000, "width": 32, "depth": 1, "rollout": 8, "rate": 0.01}


class Shifts(Game):
    """The day shift is cut short after a step, when the night shift arrives for two. Each is paid 1 a step."""

    seats = dict.fromkeys((0, 1), (spaces.Dict(action_mask=spaces.MultiBinary(2)), spaces.Discrete(2)))

    def reset(self, seed=None, options=None):
        self.agents, self.time = [0], 0
        return {0: {"action_mask": np.array([0, 1])}}, {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        self.agents, shown = [1] * (self.time < 3), {*actions, 1}
        obs = {agent: {"action_mask": np.array([0, 1])} for agent in shown}
        return obs, dict.fromkeys(actions, 1), {1: self.time == 3}, {0: True}, {}


def turn_based():
    env = parallel_to_aec(Relay())
    env.metadata["is_parallelizable"] = False
    return env


def weights(folder):
    return (folder / "seed-0" / "policy.safetensors").read_bytes()


@pytest.fixture(scope="module")
def relay_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relay")
    assert stockade.train(RELAY, folder, settings=QUICK).algo == "mappo"
    return folder


def test_agents_that_leave_and_join_count_only_while_they_play():
    teams = HostedTeams(Shifts, TeamTranslator(describe_team(Shifts())), 1, 0, True, math.inf)
    tally = Round()
    steps = [teams.now, *(tally.play(teams, np.ones((1, 2), int)) for _ in range(4))]
    first, ended, terminated = (
        [getattr(step, name)[0].tolist() for step in steps] for name in ("first", "ended", "terminated")
    )
    assert first == [[1, 1], [0, 1], [1, 0], [1, 0], [1, 1]]
    assert ended == [[0, 1], [1, 0], [1, 0], [1, 1], [0, 1]]
    assert terminated == [[0, 1], [0, 0], [1, 0], [1, 1], [0, 1]]
    assert steps[0].mask[0].tolist() == [[0, 1], [1, 0]]
    assert (tally.steps, tally.episodes, tally.total_return) == (3, 1, 1.5)


@pytest.mark.parametrize(
    "source", ["mpe2.simple_speaker_listener_v4", simple_speaker_listener_v4.env()], ids=["name", "AEC"]
)
def test_unlike_agents_are_padded_and_named_beside_the_state(source):
    task, settings = open_task(source, {}), make_settings("mappo", {})
    teams = task.environments(task.interface(settings), settings, 1, 0, True)
    [[speaker, listener]], state = teams.step(np.zeros((1, 2), int)).obs, teams.envs[0].state()
    assert speaker.tolist() == [*state[:3], *[0] * 8, 1, 0, *state, 1, 0]
    assert listener.tolist() == [*state[3:], 0, 1, *state, 0, 1]
    assert teams.now.mask.sum(-1).tolist() == [[3, 5]]


def test_a_trained_team_is_scored_and_played(relay_run):
    scores = stockade.evaluate(relay_run).policies
    assert scores["learned"].mean.low > 2.7 > scores["random"].mean.high
    policy = stockade.load_policy(relay_run, env=Relay(), seed=None)
    assert policy.act({"scout": 1, "runner": (0, 0)}, {"runner": [1, 1, 1, 0]}) == {"scout": 6, "runner": 0}
    assert policy.act((0, 1), [0, 0, 1, 0], agent="runner") == 2
    for obs, says in (({"scoot": 0}, "Did you mean 'scout'"), (0, "agent=NAME"), ({"runner": 0}, "not from")):
        with pytest.raises(stockade.InputError, match=says):
            policy.act(obs)
    with pytest.raises(stockade.InputError, match="other agents"):
        stockade.load_policy(relay_run, env=simple_v3.env())


def test_a_stochastic_team_is_drawn_from_repeatably(tmp_path):
    stockade.train(Relay(), tmp_path, settings=QUICK, steps=1)
    policies = (stockade.load_policy(tmp_path, seed=seed) for seed in (0, 0, None))
    same, again, likeliest = ([policy.act(0, agent="scout") for _ in range(40)] for policy in policies)
    assert same == again and len(set(same)) == 2 and len(set(likeliest)) == 1


@pytest.mark.parametrize("algo", ["mappo", "maddpg"])
def test_stopping_and_resuming_a_team_changes_nothing(tmp_path, algo):
    options = {"algo": algo, "settings": QUICK | ({"warm_up": 100} if algo == "maddpg" else {})}
    stockade.train(RELAY, tmp_path / "whole", steps=600, **options)
    stockade.train(RELAY, tmp_path / "parts", steps=300, **options)
    stockade.train(out=tmp_path / "parts", resume=True, steps=600)
    assert weights(tmp_path / "whole") == weights(tmp_path / "parts")


def test_a_run_goes_on_from_a_policy_and_outlives_it(relay_run, tmp_path):
    origin = shutil.copytree(relay_run, tmp_path / "origin")
    options = {"start": origin, "settings": {"horizon": 4000, "rollout": 8, "rate": 0.001}}
    stockade.train(RELAY, tmp_path / "whole", steps=200, **options)
    stockade.train(RELAY, tmp_path / "parts", steps=1, **options)
    shutil.rmtree(origin)
    stockade.train(out=tmp_path / "parts", resume=True, steps=200)
    assert weights(tmp_path / "whole") == weights(tmp_path / "parts")
    assert stockade.evaluate(tmp_path / "parts").policies["learned"].mean.low > 2.7
    with pytest.raises(stockade.InputError, match="differs in: starting policy"):
        stockade.train(out=tmp_path / "parts", resume=True, start=tmp_path / "whole")


def test_the_command_finds_a_file_in_the_working_folder(run, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("my_game.py").write_text("from tests.probes import Relay\ndef make(size):\n    return Relay()\n")
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    assert run("train", "my_game:make", "--env-arg", "size=2", "--steps", 1, "--out", "run", *settings)[0] == 0
    assert "learned" in run("evaluate", "run")[1]
    assert StoredPolicy.load(find_policy("run")).algo == "mappo"


def test_a_run_folder_cannot_call_a_library_function(relay_run, tmp_path):
    folder, target = shutil.copytree(relay_run, tmp_path / "run"), tmp_path / "made"
    config = json.loads((folder / "run.json").read_text()) | {"env": "os:mkdir", "env_args": {"path": str(target)}}
    (folder / "run.json").write_text(json.dumps(config))
    for use in (lambda: stockade.evaluate(folder), lambda: stockade.train(out=folder, resume=True)):
        with pytest.raises(stockade.InputError, match="name it again"):
            use()
    assert not target.exists()


@pytest.mark.parametrize(
    ("env", "options", "says"),
    [
        (RELAY, {"algo": "ppo"}, "team, so use one of: ippo, mappo"),
        ("CartPole-v1", {"algo": "qmix"}, "one agent, so use one of: ppo"),
        ("tests.probes:Duopoly", {}, "use maddpg"),
        ("tests.probes:Rely", {}, "MODULE:FUNCTION"),
        ("mpe2.simple_spread_v0", {}, "Did you mean 'mpe2.simple_spread_v"),
        ("mpe2.simple_v3", {"env_args": {"colour": 1}}, "colour"),
        (dict, {}, "must return a Gymnasium or PettingZoo"),
        (turn_based, {}, "take turns"),
        (RELAY, {"start": True, "algo": "qmix"}, "Use one of: ippo, mappo"),
        (RELAY, {"start": True, "settings": {"width": 8}}, "width=32"),
        ("CartPole-v1", {"start": True}, "other observations"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(relay_run, tmp_path, env, options, says):
    with pytest.raises(stockade.InputError, match=says):
        stockade.train(env, tmp_path / "new", **options | ({"start": relay_run} if "start" in options else {}))
    assert not (tmp_path / "new").exists()
