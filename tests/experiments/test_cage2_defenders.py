"""Defenders of CAGE Challenge 2: what they learn, what they score, and what they may know."""

import json
import random
import runpy
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import stockade
from stockade import InputError
from stockade.adapters.cage2_lens import BeliefEnvironments
from stockade.experiments.episodes import RandomActor
from stockade.experiments.policy import SHIPPED, StoredPolicy
from stockade.experiments.recipes import for_cage2
from stockade.learn.settings import make_settings
from stockade.sims.cage2.attackers import ATTACKERS
from stockade.sims.cage2.simulations import cage2_simulation
from stockade.sims.cage2.view import RESTORE
from tests.cage2 import HAS_CYBORG

CAGE2, WINNER = "stockade/Cage2-v0", -54.57


def test_the_shipped_policy_and_the_script_beat_the_winner(run):
    status, output, _ = run("evaluate", "--protocol", "cage2", "--json")
    standing = json.loads(output)
    learned, scripted = (standing["policies"][name] for name in ("learned", "scripted"))
    assert (status, standing["episodes"], len(standing["settings"])) == (0, 1000, 9)
    assert learned["total"]["low"] > scripted["total"]["high"] > scripted["total"]["low"] > WINNER
    assert learned["total"]["value"] == pytest.approx(sum(each["value"] for each in learned["means"]))
    assert [each["value"] for each in learned["means"][6:]] == [0, 0, 0]  # against the attacker that sleeps
    assert SHIPPED["cage2"].stat().st_size < 2 * 10**6
    assert "red=meander steps=50" in run("evaluate", "cage2", "--protocol", "cage2", "--episodes", 2)[1]


@pytest.mark.skipif(not HAS_CYBORG, reason="the CybORG of CAGE Challenge 2 is not installed")
@pytest.mark.filterwarnings("error:None of the challenge")
def test_the_manuals_lines_play_in_cyborg(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "cage2.md").read_text()
    (tmp_path / "example.py").write_text(manual.split("```py\n")[1].split("```")[0])
    random.seed(0)
    assert -40 < runpy.run_path(str(tmp_path / "example.py"))["total"] < 0  # Doing nothing loses about 1,000.


def test_a_short_run_from_nothing_learns_to_defend(tmp_path):
    """Restoring whatever raises an alert scores about -190."""
    stockade.train(CAGE2, tmp_path, settings={"horizon": 600_000, "envs": 128, "width": 32})
    assert stockade.evaluate(tmp_path, protocol="cage2", episodes=200).policies["learned"].total.low > -100


@pytest.mark.parametrize("red", ATTACKERS)
@pytest.mark.parametrize("name", ["cage2", "cage2-script"])
def test_a_policy_given_only_the_bits_plays_as_it_is_scored(name, red):
    """So neither the hidden state nor the attacker's name reaches the batch that trains and scores it."""
    environments, policy = BeliefEnvironments(cage2_simulation(red, 60), 1, 3), stockade.load_policy(name)
    for _ in range(2 * 61):
        now, io = environments.now, environments.batch.buffers
        if now.first.item():
            policy.reset()
        action = policy.act(io.obs[0, 0].astype(int).tolist())
        environments.step(policy._actor(now.obs, now.mask, now.first))
        assert action == io.actions.item()


def test_a_policy_warns_of_what_no_attacker_does():
    policy, chance = stockade.load_policy("cage2"), np.random.default_rng(0)
    with pytest.warns(RuntimeWarning, match="None of the challenge's attackers") as caught:
        assert all(0 <= policy.act(chance.random(52) < 0.1) < 145 for _ in range(100))
    assert len(caught) == 1


@pytest.mark.parametrize(("steps", "final"), [(50, False), (100, True), (120, False)])
def test_a_learner_is_paid_as_the_challenge_scores_and_expects_nothing_after_it(steps, final):
    environments = BeliefEnvironments(cage2_simulation("sleep", steps), 1, 0)
    played = [environments.step(np.array([RESTORE])) for _ in range(steps)]
    assert [-each.reward.item() for each in played] == ([3] * 30 + [2] * 20 + [1] * 70)[:steps]
    assert [each.terminated.item() for each in played] == [False] * (steps - 1) + [final]


def test_the_shipped_policy_has_the_default_settings():
    stored = StoredPolicy.load(SHIPPED["cage2"])
    assert stored.settings == make_settings("ppo", for_cage2("ppo")) and stored.steps >= stored.settings.horizon


def test_restored_environments_go_on_with_the_same_beliefs():
    one, other = (BeliefEnvironments(cage2_simulation(steps=30), 16, seed) for seed in (0, 100))
    actor = RandomActor(0, continuous=False)
    for step in range(60):
        actions = actor(*one.now[:2], one.now.first)
        one.step(actions)
        if step == 17:
            other.restore(one.state())
        elif step > 17:
            assert all(map(np.array_equal, other.step(actions), one.now))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("evaluate --protocol cage-2", "Did you mean 'cage2'"),
        ("evaluate", "Name a run folder"),
        ("evaluate --protocol cage2 --env-arg red=sleep", "A protocol fixes"),
        ("evaluate attacker --protocol cage2", "other observations"),
        ("evaluate cage2 --env CartPole-v1", "only for stockade/Cage2-v0"),
        (f"train {CAGE2} --out run --env-arg red=Meandre", "Did you mean 'meander'"),
        (f"train {CAGE2} --out run --set masks=false", "view=raw"),
        ("train stockade/Attack-v0 --out run --set view=belief", "only for stockade/Cage2-v0"),
    ],
)
def test_mistakes_are_named(run, arguments, says):
    status, _, error = run(*arguments.split())
    assert status == 2 and says in error


def test_a_policy_refuses_what_is_not_its_own(tmp_path):
    policy = stockade.load_policy("cage2", env=gymnasium.make(CAGE2))
    for obs in (np.zeros(51), np.full(52, 0.5), None, ["1"] * 52, [[0], [0, 1]]):
        with pytest.raises(InputError, match="52 zeros and ones"):
            policy.act(obs)
    with pytest.raises(InputError, match="cannot keep to a mask"):
        policy.act(np.zeros(52), np.arange(145) < 2)
    assert policy.act(np.zeros(52), np.ones(145, np.int8)) == stockade.load_policy("cage2").act(np.zeros(52))
    with pytest.raises(InputError, match="leave out `env`"):
        stockade.load_policy("cage2", env=gymnasium.make("CartPole-v1"))
    replace(StoredPolicy.load(SHIPPED["cage2"]), interface={"cage2": 2}).save(tmp_path / "later")
    with pytest.raises(InputError, match="another version"):
        stockade.load_policy(tmp_path / "later")
