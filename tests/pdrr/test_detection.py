"""The detection game, the defender that plays it, and the study of Reindorf and Cotae."""

import json
from dataclasses import replace

import numpy as np
import pytest

import stockade
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.experiments.defenders import Playbook, Seats
from stockade.experiments.inspector import _Round, inspector
from stockade.experiments.matches import play, ticks_unseen
from stockade.reproduce import cfr_mcts
from stockade.reproduce.path_patterns import Stop, pattern_of
from stockade.sims.contest import picture, playbook
from stockade.sims.contest import tables as t
from stockade.sims.contest.scripts import repertoire_named
from stockade.sims.contest.simulations import contest_simulation
from stockade.solve.games.detection import Detection
from stockade.solve.search.attack_tree import searched_path
from tests.networks import brute_force_costs, build, random_file

BOOK = Playbook(playbook.USUAL)


def test_without_alarms_it_is_hide_and_seek():
    """Hiding in a beat of worth w gains w (1 - x), so the value v solves the sum of (1 - v / w) = 1."""
    game = Detection([1, 2, 3], [1, 1, 1], [0, 0, 0], [], heard_still=0, periods=1)
    solution = stockade.solve_game(game)
    assert solution.value == pytest.approx(-1.2)
    assert game.tables(solution.strategies[0])[0][0] == pytest.approx([0, 0.4, 0.6])


def test_a_sure_alarm_is_followed():
    game = Detection([1, 1], [0, 0], [0, 0], [], found_alarmed=0.5, heard_still=1, periods=2)
    solution = stockade.solve_game(game)
    odds, follows = game.tables(solution.strategies[0])
    assert solution.value == pytest.approx(-0.75)
    first = follows[0, 2, 1]
    second = follows[first, 1, 1]
    assert odds[[first, second]] == pytest.approx(np.array([[0, 1], [0, 1]]))
    assert follows[second, 0, 1] == first != second


def test_the_shadow_keeps_the_true_desk():
    contest = contest_simulation("clinic")
    live = Batch(contest, 12, autoreset=Autoreset.NEVER)
    io, round_, kinds = live.reset(0), _Round(inspector(contest, BOOK, "cfr", 4), Seats(12, 1, contest.rows), 1), set()
    for _ in range(150):
        orders = round_.play(io.obs, io.mask)
        assert io.mask[np.arange(12), 0, orders[:, 0]].all()
        live.step(orders)
        kinds |= set((orders % t.KINDS).ravel().tolist())
        assert (round_.shadow.state.notes == live.state.notes).all()
        assert not round_.shadow.state.facts["access"].any()
    assert kinds >= {t.ANALYSE, t.EVICT, t.REIMAGE, t.DECOY}


def test_search_inspects_where_the_intruder_probably_is_and_overrules_its_guide():
    contest = contest_simulation("clinic")
    contest.tables.grounds.terms["decoys"] = 0
    defender = inspector(contest, BOOK, "mcts", 400)
    io = Batch(contest).reset(0)
    for beat in range(4):
        host, obs = np.flatnonzero(defender.beat == beat)[-1], io.obs.copy()
        obs.reshape(-1, picture.WIDTH)[1 + host, picture.BELIEF] = 0.7
        misled = replace(defender, odds=0 * defender.odds + np.where(np.arange(4) == beat, 0.1, 0.3))
        assert misled.player(Seats(1, 1, contest.rows), beat)(obs, io.mask) == (1 + host) * t.KINDS + t.ANALYSE


def test_every_method_detects_sooner_than_a_playbook_that_waits_for_many_alerts():
    contest, thresholds = replace(contest_simulation("clinic"), step_limit=80), playbook.USUAL.copy()
    thresholds[0] = 3

    def unseen(defender):
        return ticks_unseen(play(contest, defender, repertoire_named("scripted"), 30, 0), 80).mean()

    slow = Playbook(thresholds)
    for method in ("cfr", "mcts", "cfr-mcts"):
        assert unseen(inspector(contest, slow, method, until_found=True)) < 0.6 * unseen(slow)


@pytest.mark.parametrize("seed", range(25))
def test_uct_finds_the_best_path_of_a_small_attack_graph(seed):
    file = random_file(seed)
    path = searched_path(build(file | {"threat": {"unit": 1}}), "h5", 5_000, seed)
    assert sum(way.price for way in path) == pytest.approx(brute_force_costs(file).get("h5", 0), rel=0.03)


@pytest.mark.parametrize(
    ("alternative", "pattern"),
    [
        ("a1 b1 c1", "identical"),
        ("a1 b2 c1", "bifurcation"),
        ("a1 b1 d1", "deflection"),
        ("d1 c1", "convergence"),
        ("a2 b2 c2", "parallel"),
        ("d1 e1", "divergence"),
    ],
)
def test_patterns(alternative, pattern):
    assert (
        pattern_of(*([Stop(each, each[0]) for each in f"{path} target".split()] for path in ("a1 b1 c1", alternative)))
        == pattern
    )


def test_the_study_s_default_networks_exist():
    assert all(stockade.load_network(name).targets for name in cfr_mcts.NETWORKS + cfr_mcts.DEEP_NETWORKS)


def test_the_study(run, tmp_path):
    status, output, _ = run("reproduce", "cfr-mcts", "--network", "clinic", "--episodes", 6, "--out", "study")
    study = json.loads((tmp_path / "study" / "study.json").read_text())
    assert status == 0 and "Ticks to detection" in output
    assert all(each["dcfr"][-1] < each["cfr"][-1] / 3 for each in study["exploitability"].values())
    assert sum(study["patterns"]["changed"].values()) + 1 == len(study["paths"]) > 1
    [trial] = study["detection"]
    alone, search, both = (trial["effort"][name] for name in ("cfr", "mcts", "cfr-mcts"))
    shares = both["iterations"] / alone["iterations"], both["simulations"] / search["simulations"]
    assert sum(shares) == pytest.approx(1, abs=0.02) and search["iterations"] == alone["simulations"] == 0
    assert trial["results"]["scripted"]["cfr-mcts"]["later_than_both"]["high"] == 0
    assert "Alternative" in (tmp_path / "study" / "patterns.svg").read_text()


def test_response_offers_the_planner(run, tmp_path):
    status, output, _ = run(
        "response", "clinic", "--planner", "--budget", 0, "--effort", "quick", "--json", "--out", "r"
    )
    policies = json.loads(output)["policies"]
    assert status == 0 and policies["cfr-mcts"]["damage"] < 0.6 * policies["none"]["damage"]
    assert "CFR with search" in (tmp_path / "r" / "response.html").read_text()
