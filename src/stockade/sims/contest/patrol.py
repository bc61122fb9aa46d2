"""The detection game in the full simulator: a contest as a lone defender imagines it, choosing where to inspect.

An action analyses the most suspect host of a *beat*, a group of zones. A tick costs the nearness to a target of the
intruder's best foothold, until one is found. The state holds no intruder: each simulation plants one from the beliefs.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Simulation, new_buffers
from stockade.core.compile import kernel, rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, select, signed, span
from stockade.core.streams import scramble, uniform
from stockade.sims.contest import picture as p
from stockade.sims.contest import rules
from stockade.sims.contest import tables as t
from stockade.sims.contest.footholds import settle
from stockade.sims.contest.simulations import Contest
from stockade.sims.contest.state import AS_ROOT, AS_USER, State, crews, desks, truths

ALARM = 0.1  # the belief from which a host's beat is the signal


class Tables(NamedTuple):
    contest: t.Tables  # of one network, with one defender
    beat: NDArray[np.int64]  # (H,) or -1 for a host that no attacker can reach
    follows: NDArray[np.uint64]  # (contexts, beats + 1, beats + 1) after an action or a wait, and a signal or none


class Patrol(NamedTuple):
    """All that the search's trees tell apart is the context: the latest signals and inspections. It is the key."""

    contest: State
    io: Buffers
    orders: NDArray[np.int64]  # (E, beats + 1) each action's order in the contest
    beliefs: NDArray[np.float32]  # (E, beats) about the hosts of those orders, or -1


@rule
def _survey(tables: Tables, state: Patrol, io: Buffers, env: int) -> None:
    beliefs, beats = state.beliefs[env], io.mask.shape[2]
    rows, legal = state.io.obs[env, 0], state.io.mask[env, 0]
    fill(beliefs, -1.0)
    for host in range(len(tables.beat)):
        beat, belief, order = tables.beat[host], rows[(host + 1) * p.WIDTH + p.BELIEF], (host + 1) * t.KINDS + t.ANALYSE
        if beat >= 0 and legal[order] and not rows[(host + 1) * p.WIDTH + p.CONFIRMED] and belief > beliefs[beat]:
            beliefs[beat], state.orders[env, beat] = belief, order
    signal, loudest = beats, np.float32(ALARM)
    for beat in range(beats):
        io.mask[env, 0, beat] = beliefs[beat] >= 0
        signal, loudest = (beat, beliefs[beat]) if beliefs[beat] >= loudest else (signal, loudest)
    io.keys[env, 0] = tables.follows[io.keys[env, 0], io.actions[env, 0], signal]


@kernel
def survey_all(tables: Tables, state: Patrol, io: Buffers) -> None:
    for env in range(len(io.steps)):
        _survey(tables, state, io, env)


@rule
def _plant(tables: Tables, state: Patrol, io: Buffers, env: int) -> None:
    """Where to look matters only if someone is there, so one host is held for sure, and the others by their beliefs."""
    world, inner = state.contest, state.io
    inner.streams[env], inner.dice[env] = scramble(io.streams[env]), scramble(~io.streams[env])
    rules.redraw(tables.contest, world, inner, env)
    rules.draw_tactics(tables.contest, world, inner, env, 0)
    net, ground = select(tables.contest.nets, 0), select(tables.contest.grounds, 0)
    desk, truth, crew = select(desks(world, inner), env), select(truths(world), env), select(crews(world), env)
    truth.raiders[0].due, total = 0, 0.0
    for host in range(len(tables.beat)):
        total += _suspicion(tables, desk.obs[0, host + 1], desk.notes[host].job, host)
    left = uniform(io.streams, env) * total
    for host in range(len(tables.beat)):
        row = desk.obs[0, host + 1]
        belief = _suspicion(tables, row, desk.notes[host].job, host)
        if 0 <= left < belief or uniform(io.streams, env) < belief:
            grip, as_root = truth.grips[0, host], uniform(io.streams, env) * belief < row[p.ROOT_BELIEF]
            grip.access, grip.way, grip.origin = AS_ROOT if as_root else AS_USER, t.NOBODY, t.NOBODY
            settle(net, ground, truth, crew, host, False, signed(desk.clock.now))
        left -= belief


@rule
def _suspicion(tables: Tables, row: NDArray[np.float32], job: int, host: int) -> float:
    in_hand = row[p.CONFIRMED] != 0 or row[p.ISOLATED] != 0 or job == t.EVICT or job == t.REIMAGE
    return 0.0 if in_hand or tables.beat[host] < 0 else np.float64(row[p.BELIEF])


@rule
def _inspect(tables: Tables, state: Patrol, io: Buffers, env: int) -> bool:
    world, nearest = state.contest, np.float32(0)
    state.io.actions[env, 0] = state.orders[env, io.actions[env, 0]]
    rules.defend(tables.contest, world, state.io, env)
    for place in span(0, world.raiders[env, 0].footholds):
        nearest = max(nearest, tables.contest.grounds.rows[0, world.footholds[env, 0, place], p.NEARNESS])
    io.parts[env, 0, 0] = -nearest
    _survey(tables, state, io, env)
    return world.tally[env].detected_at >= 0


PATROL = Rules("patrol", _survey, _inspect, ("unseen",), _plant)


def patrol_simulation(contest: Contest, beat: NDArray[np.int64], follows: NDArray[np.uint64]) -> Simulation:
    beats = follows.shape[1] - 1
    new_state = functools.partial(_new_state, contest, beats)
    tables = Tables(contest.tables, beat, follows)
    return Simulation(PATROL, tables, new_state, 1, beats, (0,), contest.step_limit, contest.fingerprint)


def _new_state(contest: Contest, beats: int, size: int) -> Patrol:
    io = new_buffers(size, 1, contest.actions, contest.rows * p.WIDTH, len(t.REWARD_PARTS))
    return Patrol(
        contest.new_state(size), io, np.zeros((size, beats + 1), np.int64), np.zeros((size, beats), np.float32)
    )
