"""Teams of CAGE Challenge 4: what they learn, what they score, and what they may know."""

import itertools
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import stockade
from stockade import InputError
from stockade.adapters.cage4_lens import MemoryEnvironments
from stockade.experiments.episodes import RandomActor
from stockade.experiments.learners import make_learner, rounds
from stockade.experiments.policy import SHIPPED
from stockade.experiments.tasks import open_task
from stockade.learn.settings import make_settings
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.simulations import cage4_simulation
from tests.cage4 import HAS_CYBORG, recorded

GRAPH_PPO = -193.68


def test_the_shipped_teams_beat_the_graph_ppo_entry(run):
    """The team without findings has too wide a spread for so few episodes, so its record in CybORG stands for it."""
    status, output, _ = run("evaluate", "cage4-analyst", "--protocol", "cage4", "--episodes", 50, "--json")
    totals = {name: each["total"] for name, each in json.loads(output)["policies"].items()}
    assert status == 0 and totals["learned"]["low"] > GRAPH_PPO
    assert totals["scripted analyst"]["low"] > totals["scripted"]["high"]
    assert min(recorded(team)["means"][-1, -1] for team in ("learned", "learned analyst")) > GRAPH_PPO
    assert all(SHIPPED[name].stat().st_size < 2 * 10**6 for name in ("cage4", "cage4-analyst"))


@pytest.mark.skipif(not HAS_CYBORG, reason="the CybORG of CAGE Challenge 4 is not installed")
def test_the_manuals_lines_play_in_cyborg(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "cage4.md").read_text()
    (tmp_path / "example.py").write_text(manual.split("```py\n")[1].split("```")[0])
    assert -400 < runpy.run_path(str(tmp_path / "example.py"))["total"] < 0  # Doing nothing loses about 6,500.


def test_a_short_run_from_nothing_learns_to_defend():
    """Sleeping scores about -6,500, and acting at random -5,100."""
    task = open_task("cage4", {})
    settings = make_settings("mappo", {"envs": 32, "horizon": 50_000}, task.suggested("mappo", {}))
    last = list(itertools.islice(rounds(make_learner(task, settings, 0), 0), 40, 48))
    assert sum(each.total_return for each in last) / sum(each.episodes for each in last) > -1000


@pytest.mark.parametrize(
    ("name", "analyses"), [("cage4", False), ("cage4-analyst", True), ("cage4-script", False), ("cage4-script", True)]
)
def test_a_defender_given_only_its_own_observations_plays_as_it_is_scored(name, analyses):
    """So no hidden state, mask or other defender's observation reaches it in the batch. Nor is it told of a reset."""
    env = stockade.parallel_env("cage4", steps=120, analyses=analyses)
    scored, luck = MemoryEnvironments(env.simulation, 1, 3, analyses), 3
    alone = {agent: stockade.load_policy(name, env=env, seed=None) for agent in t.AGENT_NAMES}
    actor, played = stockade.load_policy(name, seed=None)._actor, set()
    for _ in range(2):
        obs, luck = env.reset(luck)[0], None
        while env.agents:
            actions = {agent: alone[agent].act(obs[agent]) for agent in env.agents}
            scored.step(actor(*scored.now[:2], scored.now.first))
            assert list(actions.values()) == scored.batch.buffers.actions[0].tolist()
            assert all(env.action_mask(agent)[action] for agent, action in actions.items())
            played |= {env.action_labels(agent)[action].split()[0] for agent, action in actions.items()}
            obs = env.step(actions)[0]
        scored.step(np.zeros((1, t.DEFENDERS), int))
    assert "Restore" in played and ("Analyse" in played) == analyses


def test_the_zones_shares_add_up_and_restored_environments_go_on_alike():
    one, other = (MemoryEnvironments(cage4_simulation(60), 8, seed, True) for seed in (0, 100))
    one.stagger()
    assert len(set(one.batch.buffers.steps)) == 8
    actor = RandomActor(0, continuous=False)
    for step in range(90):
        actions = actor(*one.now[:2], one.now.first)
        shares, contractors = one.step(actions).reward.sum(1), one.batch.state.clock["blame"][:, -1]
        assert np.array_equal(shares - contractors, one.batch.buffers.rewards[:, 0])
        if step == 17:
            other.restore(one.state())
        elif step > 17:
            assert all(map(np.array_equal, other.step(actions), one.now))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("evaluate zone-defenders --protocol cage4", "other agents, observations"),
        ("evaluate cage4 --protocol cage2", "other observations"),
        ("train cage5 --out run", "Did you mean 'cage4'"),
        ("train cage4 --out run --algo ppo", "played by a team"),
        ("train cage4 --out run --set masks=false", "view=raw"),
        ("train cage4 --out run --env-arg step=100", "cannot be made"),
    ],
)
def test_mistakes_are_named(run, arguments, says):
    status, _, error = run(*arguments.split())
    assert status == 2 and says in error


def test_a_team_refuses_what_is_not_its_own():
    team, (obs, _) = stockade.load_policy("cage4"), stockade.parallel_env("cage4").reset(seed=0)
    own = obs["blue_agent_0"]
    for bad in (own[:-1], own / 2, obs["blue_agent_1"], None, [[0], [0, 1]], own.astype(str), np.append(own, 4)):
        with pytest.raises(InputError, match="not an observation of blue_agent_0"):
            team.act(bad, agent="blue_agent_0")
    with pytest.raises(InputError, match="no agent named 'red_agent_0'"):
        team.act({"red_agent_0": own})
    with pytest.raises(InputError, match="analyses=True"):
        stockade.load_policy("cage4-analyst").act(obs)
    with pytest.raises(InputError, match="leave out `env`"):
        stockade.load_policy("cage4", env=stockade.parallel_env("contest"))
