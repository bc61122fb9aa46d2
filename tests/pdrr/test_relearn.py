"""Time-to-relearn, on problems whose answers are known."""

import json

import numpy as np
import pytest

import stockade
from stockade.core.documents import to_json
from stockade.experiments.convergence import Best, Curve, Median, curve, median, recovery
from stockade.experiments.retraining import Retraining
from stockade.experiments.tasks import IntrusionTask
from stockade.learn.settings import TabularSettings
from stockade.reproduce.nasim_dqn import RawTask
from stockade.reproduce.relearn import small_scenario
from stockade.sims.intrusion.simulations import attack_versions, nasim_simulation
from tests.networks import build

# The best plan enters `door`, sweeps and takes `prize`, for 1 + 1 + 1. By way of `side` it costs 6 + 1 + 1.
DOORS = """\
zones: {dmz: {}, core: {}}
firewall:
  - {from: internet, to: dmz, allow: any}
  - {from: dmz, to: core, allow: sql}
hosts:
  idle: {zone: dmz, services: [ftp]}
  door: {zone: dmz, weaknesses: [easy]}
  side: {zone: dmz, weaknesses: [hard]}
  spare: {zone: dmz, count: 3, services: [web]}
  prize: {zone: core, weaknesses: [inner], value: 100}
weaknesses:
  easy: {service: web, grants: user, probability: 1}
  hard: {service: mail, grants: user, probability: 1, cost: 6}
  inner: {service: sql, grants: root, probability: 1}
"""
CHANGES = [
    {"change": "remove-host", "hosts": "idle"},
    {"change": "fix", "weakness": "easy"},
    {"change": "shuffle-addresses"},
    {"change": "close-rule", "from": "dmz", "to": "core"},
]


def steady(*returns):
    return Curve(10.0 * np.arange(1, len(returns) + 1), np.array(returns, float))


def test_convergence_is_measured_against_what_is_possible():
    first, before = steady(0, 50, *[88] * 8), Best(90, 10)
    assert recovery(first, steady(88, 88, 88), before, before) == (0, 0)
    assert recovery(first, steady(20, 88, 88, 30, 88, 88, 88), before, before) == (40, 10 * (68 + 58))
    assert recovery(first, steady(60, 76, 76, 76), before, Best(80, 20)) == (10, 160)
    assert recovery(first, steady(*[86] * 50), before, before).episodes == np.inf
    assert recovery(steady(*[-500] * 9), steady(*[-500] * 9), before, before).episodes == np.inf


def test_censored_runs_are_never_averaged_in():
    assert median([100, 200, np.inf]) == Median(200, 100, None)
    assert median([100, np.inf, np.inf]) == Median(None, 100, None)
    assert median(range(1, 31)) == Median(16, 10, 21)


def test_windows_weigh_rounds_by_their_episodes():
    pooled = curve(np.array([[5, 0, 0], [5, 1, 10], [5, 3, 6], [5, 9, 18], [5, 1, 99]]), 4)
    assert pooled.ends.tolist() == [4, 13] and pooled.returns.tolist() == [4, 2]


@pytest.fixture(scope="module")
def doors():
    attackers, modes = ["q-learning", "q-learning:4"], ["warm", "restart", "cold"]
    return stockade.relearn(build(DOORS), CHANGES, attackers=attackers, modes=modes, steps=30_000, seeds=12)


def test_each_change_costs_what_it_must(doors):
    """About one learner in nine settles on the side door, and the margins allow one in five."""
    assert [each.episode_return.value for each in doors.attackers.values()] == pytest.approx([97, 94], abs=1.1)
    assert [each.best_return for each in doors.attackers.values()] == [97, 94]
    locked, fixed, *others = doors.changes
    removed, shuffled = sorted(others, key=lambda each: each.description)
    assert locked.locks_out and locked.description.startswith("Block")
    assert fixed.deterrence == pytest.approx(5, abs=1.2) and abs(removed.deterrence) < 1.2
    for name in doors.attackers:
        control = doors.control.attackers[name]
        assert control["warm"].episodes.value == 0 and control["restart"].episodes.low > 500
        assert removed.attackers[name]["warm"].drop.value == removed.attackers[name]["warm"].episodes.value == 0
        assert shuffled.attackers[name]["warm"].drop.low > 0
        for mode in doors.modes:
            assert fixed.attackers[name][mode].lasting_loss.value == pytest.approx(5, abs=1.2)
        assert abs(shuffled.attackers[name]["cold"].lasting_loss.value) < 1.2


def test_rotation_trades_loss_against_disruption():
    free, dear = (
        stockade.relearn(
            build(DOORS), CHANGES[2:3], attackers="q-learning", modes="warm", steps=30_000, disruption_price=price
        ).rotation
        for price in (0, 1e6)
    )
    assert free.best.period in (1, 10) and free.best.loss.high < free.unchanged.loss.low
    assert free.best.disruption == pytest.approx(1 / free.best.period, rel=0.05)
    assert dear.best.changes == [] and dear.best.disruption == 0


def test_a_change_that_cuts_a_need_is_ranked_last_and_never_rotated():
    network = build(DOORS + "needs: {data: {from: door, to: prize, service: sql}}")
    result = stockade.relearn(network, CHANGES[1:], attackers="q-learning", modes="warm", steps=5_000, seeds=2)
    assert result.changes[-1].objections == ["it cuts the need data"]
    assert {name for each in result.rotation.tried for name in each.changes} == {"Shuffle the addresses in every zone"}


def test_a_policy_survives_changes_that_are_beside_its_path():
    network = build(DOORS)
    beside = [
        [{"change": "split-zone", "zone": "dmz", "hosts": "idle", "into": "aside"}],
        [{"change": "add-host", "name": "new", "host": {"zone": "core", "services": "dns"}}, CHANGES[0]],
    ]
    versions = [network, *(stockade.apply_changes(network, each) for each in beside)]
    job = Retraining(
        lambda: list(map(IntrusionTask, attack_versions(versions))), TabularSettings(30_000, 1.0), (), 0, 30_000
    )
    assert job().frozen == [97] * 3


def test_neural_attackers_relearn_too(run, tmp_path):
    (tmp_path / "doors.yaml").write_text(DOORS)
    (tmp_path / "changes.yaml").write_text(json.dumps(CHANGES[1:2]))
    learners = [part for name in ("dqn", "size-free") for part in ("--attacker", name)]
    options = ("--changes", "changes.yaml", "--retrain", "restart", "--seeds", 2, "--steps", 30_000, "--out", "out")
    status, output, _ = run("relearn", "doors.yaml", *learners, *options)
    result = json.loads((tmp_path / "out" / "relearn.json").read_text())
    assert status == 0 and "No change" in output and (tmp_path / "out" / "attacker-2-restart.svg").exists()
    for name, attacker in result["attackers"].items():
        assert attacker["episode_return"]["value"] > 91
        assert 3 < result["changes"][0]["attackers"][name]["restart"]["lasting_loss"]["value"] < 12


def test_the_number_of_workers_does_not_matter():
    one, two = (to_json(stockade.relearn("tiny", effort="quick", steps=3_000, seeds=2, workers=n)) for n in (1, 2))
    assert one == two


def test_the_paper_s_study(run, tmp_path):
    status, output, _ = run("reproduce", "relearn", "--learner", "tabular", "--seeds", 2, "--out", "study")
    study = json.loads((tmp_path / "study" / "study.json").read_text())
    assert status == 0 and "6,400" in output and (tmp_path / "study" / "figure-1.svg").exists()
    agents = study["small"]["agents"]
    assert [round(each["best_returns"]["no change"], 2) for each in agents.values()] == [85.89, 81.89, 77.89]
    for agent in agents.values():
        assert agent["reward"]["value"] > agent["best_returns"]["no change"] - 1
        for modes in agent["relearning"].values():
            assert modes["warm"]["episodes"]["low"] < 300 < 4_000 < modes["restart"]["episodes"]["low"]
    assert study["medium"]["agents"]["A"]["relearning"]["host replaced"]["warm"]["drop"]["value"] > 10


def test_the_columns_that_the_dqn_is_spared_are_always_zero():
    simulation = nasim_simulation(small_scenario(1), fully_obs=True)
    batch, chance = stockade.nasim_batch(small_scenario(1), 64, fully_obs=True), np.random.default_rng(0)
    seen = batch.reset(0).obs[:, 0].any(axis=0)
    for _ in range(2_000):
        seen |= batch.step(chance.integers(simulation.actions, size=64)).obs[:, 0].any(axis=0)
    assert set(np.flatnonzero(seen)) <= set(RawTask(simulation).columns) and len(RawTask(simulation).columns) < 80
