"""The game solvers beside OpenSpiel's C++ CFR+, in CPU time of one process."""

import statistics
import time

import stockade
from benchmarks.harness import Row, benchmark, rate
from stockade.solve.games import load_game
from tests import board_games

TARGET = 1e-4


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def set_up(name, peer_name):
    """Our game, OpenSpiel's game and solver, and a row for the time that they take to build."""
    import pyspiel

    stockade.solve_game("kuhn", iterations=1)  # Compiles, or loads the cache.
    ours, game = timed(load_game, name)
    theirs, peer = timed(pyspiel.CFRPlusSolver, peer_game := pyspiel.load_game(peer_name))
    assert abs(stockade.solve_game(game, iterations=1).exploitability - exploitability(peer_game, peer)) < 1e-9
    return game, peer_game, peer, Row(f"{game.name}: set-up", f"{ours:.3f} s", f"OpenSpiel {theirs:.3f} s")


def exploitability(peer_game, peer):
    import pyspiel

    return pyspiel.exploitability(peer_game, peer.average_policy())


def iterate(peer, count):
    return timed(lambda: [peer.evaluate_and_update_policy() for _ in range(count)])[0]


@benchmark
def leduc():
    """Our time includes the checks of exploitability and naming the strategies. OpenSpiel's is iterations alone."""
    game, peer_game, peer, setting_up = set_up("leduc", "leduc_poker")
    yield setting_up
    theirs, count = 0.0, 0
    while (gap := exploitability(peer_game, peer)) > TARGET:
        stride = 100 if gap > 2 * TARGET else 10
        theirs, count = theirs + iterate(peer, stride), count + stride
    for method in ("cfr+", "dcfr"):
        runs = [timed(stockade.solve_game, game, method=method, target=TARGET) for _ in range(5)]
        ours, found = sorted(runs, key=lambda run: run[0])[2]
        assert found.exploitability <= TARGET
        yield Row(
            f"Leduc poker: {method} to exploitability 1e-4",
            f"{ours:.3f} s, {found.iterations:,} iterations",
            f"OpenSpiel's CFR+ {theirs:.1f} s, {count:,} iterations",
            theirs / ours,
            "100",
        )


@benchmark
def liars_dice():
    """They take turns. Our time includes a last best response and naming the strategies."""
    game, _, peer, setting_up = set_up("liars-dice", "liars_dice")
    yield setting_up
    ours = theirs = 0.0
    for _ in range(4):
        theirs += iterate(peer, 5) / 20
        ours += timed(stockade.solve_game, game, method="cfr+", iterations=1000)[0] / 4000
    beside = f"OpenSpiel's CFR+ {theirs * 1e3:.0f} ms"
    yield Row("Liar's Dice: an iteration of cfr+", f"{ours * 1e3:.2f} ms", beside, theirs / ours, "100")


@benchmark
def tic_tac_toe():
    """Searches of the empty board, with one random playout each and no solver, in turns."""
    import pyspiel

    game, live = pyspiel.load_game("tic_tac_toe"), board_games.tic_tac_toe()
    live.reset(0)
    for count in (1_000, 10_000, 100_000):
        bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 1.4, count, 1_000, False, 0, False)
        planner, ratios, times = stockade.planner(live, simulations=count, exploration=0.7), [], []
        assert bot.mcts_search(game.new_initial_state()).explore_count == count
        for _ in range(9):
            repeats = range(100_000 // count)
            theirs = sum(timed(bot.step, game.new_initial_state())[0] for _ in repeats)
            times.append((sum(timed(planner.act)[0] for _ in repeats), theirs))
            ratios.append(theirs / times[-1][0])
        assert planner.options[0].visits.sum() == count
        ours, theirs = (rate(100_000 / statistics.median(each)) for each in zip(*times, strict=True))
        measure = f"Tic-tac-toe: UCT with {count:,} simulations a move"
        yield Row(measure, ours, f"OpenSpiel's C++ MCTS {theirs}", statistics.median(ratios), "2")
