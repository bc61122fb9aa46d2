"""A defender who decides where to inspect by CFR offline, by tree search online, or by both."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, new_buffers
from stockade.core.driver import Autoreset
from stockade.core.errors import InputError, one_of
from stockade.core.loops import positions
from stockade.experiments.defenders import Playbook, Player, Seats
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.patrol import patrol_simulation, survey_all
from stockade.sims.contest.scripts import repertoire_named
from stockade.sims.contest.simulations import Contest
from stockade.solve.games.detection import Detection
from stockade.solve.games.solving import load_game, solve_game
from stockade.solve.search.searcher import Searcher, Settings

METHODS = ("cfr", "mcts", "cfr-mcts", "most-suspect")
SIMULATIONS = 64  # for each decision of search alone, which sets the budget of every method
BEATS, HORIZON = 4, 8
_OFFLINE = {"cfr": 1.0, "cfr-mcts": 0.1}  # shares of the budget
# Measured: for each of its simulations a tick, search costs what CFR spends on this many entries of its matrix, for
# each host and for a fixed part worth so many hosts.
_ENTRIES_A_HOST, _FIXED_HOSTS = 75, 45
# The share of the search's prior that is spread evenly, and its exploration. With more trust in the prior, so few
# simulations never overrule it.
_DOUBT, _EXPLORATION = 0.5, 0.1
_ALARMING = 0.25  # the share of false alerts that are taken to lift a belief to an alarm
_NEVER = 2**31 - 1


@dataclass(frozen=True)
class Effort:
    iterations: int  # of CFR, once
    simulations: int  # for each decision
    exploitability: float | None  # in the compact game


@dataclass(frozen=True, eq=False)
class Inspector:
    """The playbook still answers what is found, and places the decoys. Whenever it would analyse or wait, this chooses.

    With `until_found` it searches only until its first finding, which is all that the time to detection depends on.
    """

    contest: Contest
    playbook: Playbook
    method: str
    beat: NDArray[np.int64]
    odds: NDArray[np.float64]
    follows: NDArray[np.uint64]
    effort: Effort
    until_found: bool

    def player(self, seats: Seats, seed: int) -> Player:
        return _Round(self, seats, seed).play


def inspector(
    contest: Contest, playbook: Playbook, method: str, simulations: int = SIMULATIONS, *, until_found: bool = False
) -> Inspector:
    """Each method may do the work of `simulations` at every tick of one episode."""
    one_of("method", method, METHODS)
    if contest.agents > 1 or len(contest.tables.grounds.terms) > 1:
        raise InputError("An inspector is the only defender, on one network, against scripted attackers.")
    beat, game = compact_game(contest)
    strategy, iterations, exploitability, offline = {}, 0, None, _OFFLINE.get(method, 0.0)
    if offline:
        form = load_game(game)
        budget = contest.step_limit * simulations * _ENTRIES_A_HOST * (contest.words.hosts + _FIXED_HOSTS)
        iterations = min(max(1, round(offline * budget / form.work)), 100_000)
        solution = solve_game(form, method="dcfr", iterations=iterations)
        strategy, exploitability = solution.strategies[0], solution.exploitability
    effort = Effort(iterations, max(1, round((1 - offline) * simulations)) * ("mcts" in method), exploitability)
    imagined = contest.against(repertoire_named("scripted"))
    return Inspector(imagined, playbook, method, beat, *game.tables(strategy), effort, until_found)


def compact_game(contest: Contest) -> tuple[NDArray[np.int64], Detection]:
    """Each host's beat, and the game. The likeliest zones for a foothold get a beat each, and the rest share one."""
    ground = t.Ground._make(array[0] for array in contest.tables.grounds)
    rows, posts, ways = ground.rows.astype(np.float64), ground.posts, ground.ways
    exposed = rows[:, p.EXPOSURE] > 0 if rows[:, p.EXPOSURE].any() else np.ones(len(rows), np.bool_)
    hazard, zone = rows[:, p.HAZARD] * exposed, rows[:, p.ZONE].astype(np.int64)
    rank = np.argsort(np.argsort(-np.bincount(zone, hazard), kind="stable"))
    beat = np.where(exposed, np.minimum(rank[zone], BEATS - 1), -1)
    members = [beat == each for each in range(beat.max() + 1)]
    worth = [float(np.average(rows[each, p.NEARNESS], weights=hazard[each])) for each in members]
    false = np.array([_ALARMING * posts["false_alerts"][each].sum() for each in members])
    moves = set()
    for victim, callers in np.unique(np.stack([beat[ways["host"]], ways["callers"]], axis=1), axis=0).tolist():
        for group in _items(ground, callers):
            moves |= {(origin, victim) for origin in beat[_items(ground, group)].tolist()}
    heard = ground.signs["noise"][ways["move"]] * posts["sensor"][ways["host"]]
    return beat, Detection(
        worth=worth,
        found_blind=[ground.terms["analysis"] * hazard[each].max() / hazard[each].sum() for each in members],
        false_alarms=(false / (1 + false.sum())).tolist(),
        moves=sorted((a, b) for a, b in moves if min(a, b) >= 0 and worth[b] > worth[a]),
        found_alarmed=float(ground.terms["analysis"]),
        heard_moving=float(heard.mean()) if len(heard) else 0.0,
        heard_still=p.ACTIVITY,
    )


def _items(ground: t.Ground, start: int) -> list[int]:
    return ground.lists[positions(ground, start)].tolist()


class _Round:
    """One episode in each environment. The search starts from a *shadow*: a contest with no attacker, which is given
    the same orders and the real observations. So it has the defender's desk, and nothing else of the truth."""

    def __init__(self, inspector: Inspector, seats: Seats, seed: int) -> None:
        self.inspector, self.chance = inspector, np.random.default_rng(seed)
        self.by_the_book = inspector.playbook.player(seats, seed)
        self.shadow = Batch(inspector.contest, seats.size, autoreset=Autoreset.NEVER)
        self.shadow.reset(seed)
        self.shadow.state.raiders["due"] = _NEVER
        self.patrol = patrol = patrol_simulation(inspector.contest, inspector.beat, inspector.follows)
        self.state = patrol.new_state(seats.size)._replace(contest=self.shadow.state, io=self.shadow.buffers)
        self.io = new_buffers(seats.size, 1, patrol.actions, 0, 1)
        self.io.actions[:] = patrol.actions
        if inspector.effort.simulations:
            guide = (1 - _DOUBT) * inspector.odds + _DOUBT / patrol.actions
            settings = Settings(inspector.effort.simulations, HORIZON, exploration=_EXPLORATION)
            self.searcher = Searcher(patrol, self.state, self.io, settings, guide=guide)
            self.searcher.work.players["searches"] = True

    def play(self, obs: Any, mask: Any) -> NDArray[np.int64]:
        io, clock, rows = self.io, self.shadow.state.clock, obs.reshape(len(obs), -1, p.WIDTH)
        self.shadow.buffers.obs[:], self.shadow.buffers.mask[:] = obs, mask
        stock = np.rint(rows[:, 0, p.DECOYS_LEFT] * self.inspector.contest.tables.grounds.terms["decoys"][0])
        clock["stale"], clock["decoys"] = True, stock
        survey_all(self.patrol.tables, self.state, io)
        orders = self.by_the_book(obs, mask)
        row, kind = np.divmod(orders[:, 0], t.KINDS)
        routine = (kind == t.ANALYSE) & (rows[np.arange(len(rows)), row, p.ISOLATED] * row == 0)  # Waiting is order 0.
        free = np.flatnonzero(routine & io.mask[:, 0].any(axis=1))
        io.actions[:] = self.patrol.actions
        io.actions[free, 0] = self._beats(free, rows)
        orders[free, 0] = self.state.orders[free, io.actions[free, 0]]
        self.shadow.step(orders)
        io.steps[:] += 1
        return orders

    def _beats(self, envs: NDArray[np.int64], rows: NDArray[np.float32]) -> NDArray[np.int64]:
        inspector, legal = self.inspector, self.io.mask[envs, 0]
        if inspector.method == "most-suspect":
            return self.state.beliefs[envs].argmax(axis=1)
        odds = (inspector.odds[self.io.keys[envs, 0]] + 1e-9) * legal
        beats = (odds / self.chance.exponential(size=odds.shape)).argmax(axis=1)
        searching = (legal.sum(axis=1) > 1) & (inspector.effort.simulations > 0)
        if inspector.until_found:
            searching &= ~rows[envs, 1:, p.VISITS].any(axis=1)
        for place in np.flatnonzero(searching).tolist():
            self.searcher.begin(range(envs[place], envs[place] + 1), int(self.chance.integers(2**62)))
            self.searcher.run(0, legal[place], inspector.effort.simulations)
            beats[place] = self.searcher.options(0).actions[0]
        return beats
