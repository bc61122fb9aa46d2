"""The solvers, against known values, OpenSpiel and brute force."""

import functools
import math
import random

import numpy as np
import pytest
from pytest import approx

from stockade import InputError, solve_game
from stockade.solve import games
from stockade.solve.games import Chance, Decision, End, linear_program, score, solving, tree
from stockade.solve.matrix_games import solve_matrix
from tests.games import expected, plain_cfr, small_games

GAMES = small_games(25)
SAMPLERS = ["external-mccfr", "mccfr", "vr-mccfr"]
built_in = functools.cache(games.load_game)


@pytest.fixture
def pyspiel():
    return pytest.importorskip("pyspiel", reason="OpenSpiel is not installed")


class Written:
    """A game from a function of the moves so far."""

    def __init__(self, node):
        self.node = node

    def start(self):
        return ()

    def after(self, moves, action):
        return (*moves, action)


@pytest.mark.parametrize(
    ("name", "nodes", "sets", "value"), [("kuhn", 58, 6, -1 / 18), ("leduc", 9457, 468, -0.085606424078)]
)
def test_poker_has_its_known_value(name, nodes, sets, value):
    found = solve_game(built_in(name))
    assert (found.method, found.nodes, found.information_sets) == ("lp", nodes, [sets, sets])
    assert (found.value, found.exploitability) == approx((value, 0), abs=1e-10)


def test_kuhns_second_player_has_its_one_equilibrium_strategy():
    second = solve_game("kuhn").strategies[1]
    assert (second["J c"]["raise"], second["Q r"]["call"], second["K r"]["call"]) == approx((1 / 3, 1 / 3, 1))


# Exploitability after 1, 10 and 100 iterations, from OpenSpiel 2.0.2; for Liar's Dice, from a solver in NumPy.
@pytest.mark.parametrize(
    ("name", "method", "curve", "late_tolerance"),
    [
        ("kuhn", "cfr", (0.4583333333333333, 0.06869879381715754, 0.008225977315915206), 1e-6),
        ("kuhn", "cfr+", (0.4583333333333333, 0.032687090668344826, 0.0011944041011116846), 1e-6),
        ("kuhn", "dcfr", (0.4583333333333333, 0.0227787839257636, 0.0016663419703252247), 1e-6),
        ("leduc", "cfr", (2.373611111111111, 0.888578983168769, 0.09571635300459762), 1e-6),
        ("leduc", "cfr+", (2.373611111111111, 0.6104389015904066, 0.013415994970897835), 1e-6),
        ("leduc", "dcfr", (2.373611111111111, 0.7788020469962015, 0.0077532618506915285), 1e-2),
        ("liars-dice", "cfr+", (0.7807443231922397, 0.14160142622977823, 0.004908281234059668), 1e-6),
    ],
)
def test_early_iterations_match_the_reference(name, method, curve, late_tolerance):
    found = [solve_game(built_in(name), method=method, iterations=count).exploitability for count in (1, 10, 100)]
    assert found[:2] == approx(curve[:2], rel=1e-9)
    assert found[2] == approx(curve[2], rel=late_tolerance)


@pytest.mark.parametrize(
    ("method", "revise", "power"),
    [
        ("cfr", lambda regret, t: regret, 0),
        ("cfr+", lambda regret, t: max(regret, 0), 1),
        ("lcfr", lambda regret, t: regret * t / (t + 1), 1),
        ("dcfr", lambda regret, t: regret * (t**1.5 / (t**1.5 + 1) if regret > 0 else 0.5), 2),
        ("pcfr+", lambda regret, t: max(regret, 0), 2),
    ],
)
def test_each_variant_follows_a_plain_recursion(method, revise, power):
    for game in GAMES:
        found = solve_game(game, method=method, iterations=6).strategies
        for ours, plain in zip(found, plain_cfr(game, 6, revise, power, method == "pcfr+"), strict=True):
            assert ours == {name: approx(shares, abs=1e-9) for name, shares in plain.items()}


@pytest.mark.parametrize("game", GAMES)
def test_every_method_finds_the_value_of_the_normal_form(game):
    rows, columns = game.pure_strategies(0), game.pure_strategies(1)
    value = -solve_matrix([[-expected(game.root, (row, column)) for column in columns] for row in rows]).value
    loaded = games.load_game(game)
    for method in games.METHODS:
        target = 1e-9 if method in ("auto", "lp") else 0.02 if method in SAMPLERS else 2e-3
        found = solve_game(loaded, method=method, target=target, iterations=None if target < 1e-8 else 10**6)
        assert found.exploitability <= target, method
        assert found.lower - 1e-9 <= value <= found.upper + 1e-9, method


@pytest.mark.parametrize("game", GAMES)
def test_best_responses_are_the_best_pure_strategies(game):
    draws = np.random.default_rng(0)
    first, second = (
        {name: dict(zip(moves, draws.dirichlet([1] * len(moves)), strict=True)) for name, moves in sets.items()}
        for sets in game.sets
    )
    upper = max(expected(game.root, (pure, second)) for pure in game.pure_strategies(0))
    lower = min(expected(game.root, (first, pure)) for pure in game.pure_strategies(1))
    found = score(games.load_game(game), (first, second))
    assert (found.lower, found.upper, found.exploitability) == approx((lower, upper, (upper - lower) / 2))
    assert found.value == approx(expected(game.root, (first, second)))
    assert expected(game.root, (found.best_responses[0], second)) == approx(upper)
    assert expected(game.root, (first, found.best_responses[1])) == approx(lower)


def test_sampling_converges_on_leduc_and_baselines_help():
    external, plain, reduced = (
        solve_game(built_in("leduc"), method=method, iterations=300_000).exploitability for method in SAMPLERS
    )
    assert external < 0.06 and plain < 0.4 and reduced < 0.6 * plain


@pytest.mark.parametrize("method", [*SAMPLERS, "dcfr"])
def test_a_run_depends_on_its_seed_and_length_alone(method):
    found = solve_game("kuhn", method=method, target=0.01, seed=3)
    again, other = (solve_game("kuhn", method=method, iterations=found.iterations, seed=seed) for seed in (3, 4))
    assert again.strategies == found.strategies
    assert (other.strategies != found.strategies) == (method in SAMPLERS)


def test_a_target_out_of_reach_ends_with_the_budget(monkeypatch):
    monkeypatch.setattr(solving, "_BUDGET", 500 * built_in("kuhn").work)
    assert solve_game("kuhn", method="cfr", target=0).iterations == 500


def test_a_large_game_is_iterated_by_default():
    found = solve_game(built_in("liars-dice"), target=1e-4)
    assert (found.method, found.nodes, found.information_sets) == ("dcfr", 294_883, [12_288, 12_288])
    assert found.exploitability <= 1e-4 and -0.02746 < found.value < -0.02663


def test_only_the_default_method_goes_on_without_the_linear_program(monkeypatch):
    monkeypatch.setattr(solving, "solve_program", lambda game: None)
    assert solve_game("kuhn").value == approx(-1 / 18, abs=1e-4)
    with pytest.raises(InputError, match="failed"):
        solve_game("kuhn", method="lp")


def test_the_linear_program_refuses_a_large_game(monkeypatch):
    monkeypatch.setattr(linear_program, "MAX_SEQUENCES", 25)
    with pytest.raises(InputError, match="26 sequences"):
        solve_game("kuhn", method="lp")


@pytest.mark.parametrize("method", ["lp", "dcfr"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e12)])
def test_the_unit_of_payoffs_does_not_matter(method, scale, offset):
    found = solve_game(games.RepeatedMatrix(np.array([[3, -1], [-2, 1]]) * scale + offset), method=method)
    assert found.strategies[0]["start"] == approx({"0": 3 / 7, "1": 4 / 7}, abs=1e-3)


@pytest.mark.parametrize("method", games.METHODS)
def test_a_game_with_no_move_has_its_payoff(method):
    found = solve_game(Written(lambda moves: End(3)), method=method)
    assert (found.value, found.exploitability, found.strategies) == (3, 0, [{}, {}])


@pytest.mark.parametrize(("periods", "inspections"), [(1, 0), (2, 1), (3, 3), (5, 2), (8, 3)])
def test_the_inspection_game_has_dreshers_value(periods, inspections):
    value = -math.comb(periods - 1, inspections) / sum(math.comb(periods, used) for used in range(inspections + 1))
    assert solve_game(games.Inspection(periods, inspections)).value == approx(value, abs=1e-9)


def test_repeating_a_matrix_game_multiplies_its_value():
    payoffs = np.random.default_rng(1).normal(size=(2, 3))
    assert solve_game(games.RepeatedMatrix(payoffs, 3)).value == approx(-3 * solve_matrix(-payoffs).value)


@pytest.mark.parametrize(("cheap", "dear"), [(1, 2), (0.5, 1), (1, 1), (1.5, 2.5)])
def test_periodic_flipit_has_its_closed_form(cheap, dear):
    game = games.PeriodicFlipIt(np.arange(121) / 200, (cheap, dear))
    found = solve_game(game).strategies
    rates = [sum(float(rate) * share for rate, share in each["rate"].items()) for each in found]
    assert rates == approx([1 / (2 * dear), cheap / (2 * dear**2)], abs=0.00501)  # one step of the grid
    assert game.payoffs(found) == approx((1 - cheap / dear, 0), abs=0.015)


def test_flipit_is_in_equilibrium_under_its_own_payoffs():
    ticks, costs, schedules = 4, (0.8, 1.3), list(np.ndindex(2, 2, 2, 2))
    found = solve_game(games.FlipIt(ticks, costs))

    def probability(strategy, schedule):
        moves = [("wait", "flip")[flips] for flips in schedule]
        return math.prod(strategy[" ".join(moves[:tick]) or "start"][moves[tick]] for tick in range(ticks))

    def share(*pair):
        latest = [np.maximum.accumulate(np.arange(1, ticks + 1) * schedule) for schedule in pair]
        return np.mean(latest[0] >= latest[1])

    first, second = (np.array([probability(own, each) for each in schedules]) for own in found.strategies)
    shares, rates = np.array([[share(own, other) for other in schedules] for own in schedules]), np.mean(schedules, 1)
    earned = shares @ second - costs[0] * rates, 1 - first @ shares - costs[1] * rates
    assert (first @ earned[0], second @ earned[1]) == approx((earned[0].max(), earned[1].max()))
    assert max(first) < 1 and max(second) < 1


@pytest.mark.parametrize("name", ["kuhn_poker", "liars_dice(dice_sides=3)", "goofspiel(num_cards=3,imp_info=True)"])
def test_openspiels_games_follow_its_solver(pyspiel, name):
    game = pyspiel.load_game(name)
    peer = pyspiel.CFRPlusSolver(turns := pyspiel.load_game_as_turn_based(name))
    for _ in range(5):
        peer.evaluate_and_update_policy()
    found = solve_game(game, method="cfr+", iterations=5)
    assert found.exploitability == approx(pyspiel.exploitability(turns, peer.average_policy()), rel=1e-9)


def test_a_file_that_openspiel_loads_has_its_value(pyspiel, samples):
    game = pyspiel.load_efg_game((samples / "efg" / "leduc_poker.efg").read_text())
    assert solve_game(game).value == approx(-0.085606424078)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kuhn_poker(players=3)", "two players"),
        ("matrix_pd", "not constant-sum"),
        ("liars_dice_ir", "perfect recall"),
        ("chess", "too large"),
        ("markov_soccer", "does not say what its players know"),
        ("negotiation", "samples its chance"),
    ],
)
def test_openspiels_other_games_are_refused(pyspiel, name, cause):
    with pytest.raises(InputError, match=cause):
        solve_game(pyspiel.load_game(name))


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (lambda moves: End(1, moves[0]) if moves else Decision(0, "", [1, 2]), "moves '2': .* not constant-sum"),
        (lambda moves: End(0) if len(moves) == 3 else Decision(0, str(len(moves)), "ab"), "lacks perfect recall"),
        (lambda moves: End(0) if len(moves) == 2 else Decision(0, "again", "ab"), "lacks perfect recall"),
        (lambda moves: End(0) if moves else Chance({"a": 0.5, "b": 0.4}), "start: .* 0.5, 0.4 do not sum to 1"),
        (lambda moves: End(0) if moves else Chance({"a": 1.5, "b": -0.5}), "from 0 to 1"),
        (lambda moves: End(0) if moves else Chance({"a": math.nan}), "from 0 to 1"),
        (lambda moves: End(0) if moves[1:] else Decision(len(moves), "", moves or "ab"), "the same actions"),
        (lambda moves: End(0) if moves else Decision(2, "", "a"), "must be 0 or 1"),
        (lambda moves: Decision(0, "", []), "no actions"),
        (lambda moves: Decision(0, str(moves), "ab"), "too large for memory"),
        (lambda moves: Decision(0, str(len(moves)), "a"), "too deep"),
        (lambda moves: End(math.nan), "Payoffs must be"),
        (lambda moves: End("much"), "must be a number"),
        (lambda moves: None, "must return a Decision"),
    ],
)
def test_a_refusal_says_why(node, cause):
    with pytest.raises(InputError, match=cause):
        solve_game(Written(node))


def test_a_vast_game_is_refused_after_few_nodes():
    asked, draws = [], random.Random(0)

    def node(moves):
        asked.append(moves)
        return End(0) if moves and draws.random() < 0.3 else Decision(0, str(moves), "abc")

    with pytest.raises(InputError, match="too large for memory"):
        solve_game(Written(node))
    assert len(asked) < 5000


def test_long_names_count_against_memory(monkeypatch):
    monkeypatch.setattr(tree, "MAX_CHARACTERS", 1000)
    with pytest.raises(InputError, match="too large for memory: the names"):
        solve_game("leduc")


def test_the_limit_of_nodes_is_exact():
    assert solve_game("kuhn", max_nodes=58).nodes == 58
    with pytest.raises(InputError, match="at least 58 nodes, and the limit is 57"):
        solve_game("kuhn", max_nodes=57)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: solve_game("kuhn", method="cfrplus"), "no method named 'cfrplus'"),
        (lambda: solve_game("kuhn", target=math.nan), "target must be"),
        (lambda: solve_game("kuhn", iterations=0), "iterations must be"),
        (lambda: solve_game("kuhn", method="lp", iterations=5), "does not iterate"),
        (lambda: solve_game(games.Kuhn), "is not a game"),
        (lambda: games.RepeatedMatrix([[1, 2], [3]]), "all of one length"),
        (lambda: games.FlipIt(3, (1,)), "costs must be"),
        (lambda: score(built_in("kuhn"), [{}]), "two strategies"),
        (lambda: score(built_in("kuhn"), [{"A": {"check": 1}}, {}]), "no information set 'A'"),
        (lambda: score(built_in("kuhn"), [{"K": {"chek": 1}}, {}]), "Did you mean 'check'"),
        (lambda: score(built_in("kuhn"), [{"K": {"check": 0.5}}, {}]), "sum to 1"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
