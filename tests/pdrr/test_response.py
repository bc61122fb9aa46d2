"""Training each side against the other, and the Response stage."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stockade
from stockade.experiments.contest_policy import as_defender, find_defender, shipped_defender, stored_mixture
from stockade.experiments.defenders import Learned, Mixture, Nobody, Playbook
from stockade.experiments.matches import Search, damage, play, tune_playbook
from stockade.experiments.policy import StoredPolicy
from stockade.experiments.populations import Regime, train_league
from stockade.pdrr.effort import EFFORTS
from stockade.sims.contest import playbook
from stockade.sims.contest.scripts import SCRIPTS, repertoire_named
from stockade.sims.contest.simulations import contest_simulation
from stockade.solve.matrix_games import Populations, solve_matrix
from tests.contests import CHAIN, share_of_best_response
from tests.networks import build

SCRIPTED, USUAL = repertoire_named("scripted"), Playbook(playbook.USUAL)
ROCK_PAPER_SCISSORS = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])


def mean_damage(contest, defender, tactics=SCRIPTED, episodes=100):
    return damage(play(contest, defender, tactics, episodes, 77)).mean()


def grown(matrix, rounds, **options):
    game = Populations([0], [0], lambda row, column: matrix[row, column])
    for _ in range(rounds):
        game.grow(
            lambda columns, shares: int((matrix[:, columns] @ shares).argmin()),
            lambda rows, shares: int((shares @ matrix[rows]).argmax()),
            **options,
        )
    return game.mixtures(**options)[0] @ matrix[game.rows]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6))
def test_neither_side_gains_by_leaving_the_equilibrium(seed, rows, columns):
    matrix = np.random.default_rng(seed).integers(-5, 5, (rows, columns)) * 1e3
    value, defence, attack = solve_matrix(matrix)
    assert [(defence @ matrix).max(), (matrix @ attack).min()] == pytest.approx([value, value], abs=1e-4)


def test_populations_find_the_equilibrium_where_self_play_cycles():
    assert grown(ROCK_PAPER_SCISSORS, 4).max() == pytest.approx(0, abs=1e-9)
    assert grown(ROCK_PAPER_SCISSORS, 4, self_play=True).max() == 1
    matrix = np.random.default_rng(0).normal(size=(9, 9))
    assert grown(matrix, 18).max() == pytest.approx(solve_matrix(matrix).value)


def test_trained_attackers_come_within_five_percent_of_the_exact_best_response():
    shares = [share_of_best_response(seed) for seed in range(3)]
    assert np.mean(shares) > 0.95 and min(shares) > 0.9 and max(shares) < 1.02


def test_the_scripts_differ_as_their_names_say():
    contest, found = contest_simulation("enterprise-40", pool=8), {}
    for name, tactics in SCRIPTS.items():
        ticks, alerts = np.zeros(64), np.zeros(64)

        def until_a_breach(batch, ticks=ticks, alerts=alerts):
            state = batch.state
            real = state.alerts["real"] & (np.arange(state.alerts.shape[1]) < state.tally["alerts"][:, None])
            ticks += state.tally["breaches"] == 0
            alerts += real.sum(axis=1) * (state.tally["breaches"] == 0)

        assert play(contest, Nobody(), tactics, 64, 0, until_a_breach)["breaches"].min() > 0
        found[name] = ticks.mean(), alerts.sum() / ticks.sum(), alerts.mean()
    assert min(found, key=lambda name: found[name][0]) == "direct"
    assert min(found, key=lambda name: found[name][1]) == "stealthy"
    assert max(found, key=lambda name: found[name][2]) == "wandering"


def test_tuning_improves_the_playbook_and_the_shipped_defenders_beat_it():
    usual, tuned, learned = 0, 0, np.zeros(2)
    for seed in range(10**6, 10**6 + 2):
        contest = contest_simulation("enterprise-40", seed=seed)
        usual += mean_damage(contest, USUAL)
        tuned += mean_damage(contest, tune_playbook(contest, SCRIPTED, Search(8, 15), 0))
        teams = contest_simulation("enterprise-40", seed=seed, defenders=5)
        learned += mean_damage(contest, shipped_defender(1)), mean_damage(teams, shipped_defender(5), episodes=30)
    assert learned[0] < 0.7 * tuned and learned[1] < tuned < usual


def test_a_league_teaches_a_defender_its_network():
    """Here one patch of db stops all theft. A blank defender must find that."""
    contest = contest_simulation(build(CHAIN.replace(", stores: [admin]", "") % ", job_ticks: {patch: 1}"))
    start = shipped_defender(1)
    blank = Learned(start.settings, {name: each * ("scorer" not in name) for name, each in start.weights.items()})
    mixture, league = train_league(contest, blank, Regime(2, 120_000, Search(2, 8), 32), 0)
    assert np.shape(league.damage) == (3, 3) and league.defender_shares[0] == 0
    assert (
        play(contest, mixture, SCRIPTED, 50, 0)["breaches"].mean()
        < 0.2
        < play(contest, blank, SCRIPTED, 50, 0)["breaches"].mean()
    )


def test_a_mixture_draws_each_member_for_its_share_and_is_stored_whole(tmp_path):
    contest = contest_simulation("clinic")
    tallies = play(contest, Mixture([Nobody(), USUAL], [0.25, 0.75]), SCRIPTS["direct"], 800, 0)
    assert (tallies["damage"][..., 2] == 0).mean() == pytest.approx(0.25, abs=0.05)
    mixture = Mixture([shipped_defender(1), shipped_defender(5)], [0.4, 0.6])
    stored_mixture(mixture, 0).save(path := tmp_path / "policy.safetensors")
    assert mean_damage(contest, as_defender(StoredPolicy.load(path)), episodes=8) == mean_damage(
        contest, mixture, episodes=8
    )


def test_the_command_compares_defenders_and_keeps_the_learned_one(run, monkeypatch):
    monkeypatch.setitem(EFFORTS, "quick", replace(EFFORTS["quick"], contests=40, contest_generations=2))
    code, out, _ = run("response", "clinic", "--effort", "quick", "--budget", 2, "--out", "out", "--json")
    result = json.loads(out)
    assert code == 0 and result["teams"] == 5 and result["league"] is None
    for setting in ("policies", "hardened", "distributed"):
        assert list(result[setting]) == ["none", "playbook", "learned"]
        for each in result[setting].values():
            assert each["damage_best_response"] >= max(each["by_attacker"].values())
            assert each["damage"] == pytest.approx(each["theft"] + each["presence"] + each["downtime"])
            assert each["low"] <= each["damage"] <= each["high"]
    none, playbook, learned = result["policies"].values()
    assert learned["damage"] < playbook["damage"] < none["damage"] > result["hardened"]["none"]["damage"]
    assert none["time_to_detect"] is None and playbook["time_to_detect"] > 0
    assert isinstance(find_defender("out"), Learned)


@pytest.mark.parametrize(("env", "algo"), [("contest", "qmix"), ("stockade/Defence-v0", "ppo")])
def test_a_defender_trained_by_any_learner_can_be_scored_and_can_advise(tmp_path, env, algo):
    (tmp_path / "network.yaml").write_text(CHAIN % "")
    stockade.train(
        env,
        tmp_path / "run",
        algo=algo,
        env_args={"network": tmp_path / "network.yaml"},
        steps=60_000,
        settings={"horizon": 60_000},
    )
    (tmp_path / "network.yaml").unlink()
    scores = stockade.evaluate(tmp_path / "run", episodes=20).policies
    assert scores["learned"].mean.value > 0.7 * scores["none"].mean.value
    assert stockade.Advisor("clinic", tmp_path / "run").feed('{"host": "records"}') is not None


def test_attackers_can_be_trained_and_then_played_against(tmp_path):
    network = build(CHAIN % "")
    options = {"network": network, "side": "attackers", "opponent": "none"}
    stockade.train("contest", tmp_path, env_args=options, settings={"horizon": 20_000})
    env = stockade.parallel_env("contest", network=network, side="defenders", opponent=tmp_path)
    env.reset(seed=0)
    while env.agents:
        infos = env.step(dict.fromkeys(env.agents, 0))[-1]
    assert infos["defender_0"]["damage"] > 25 + 2 * 35  # The target falls by tick 6, and at best by tick 3.
