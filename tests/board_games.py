"""Small simulators with known answers, for search."""

from typing import NamedTuple

import numpy as np

from stockade.core.batch import Batch, Simulation
from stockade.core.compile import rule
from stockade.core.driver import Autoreset, Rules
from stockade.core.streams import below, uniform

LINES = (0o7, 0o70, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


class Board(NamedTuple):
    cells: np.ndarray


class Table(NamedTuple):
    values: np.ndarray


def batch(rules, values, agents, actions, obs_size=0, steps=100, cells=3):
    def new_state(size):
        return Board(np.zeros((size, cells), np.int64))

    simulation = Simulation(rules, Table(values), new_state, agents, actions, (obs_size,), steps, rules.name)
    return Batch(simulation, autoreset=Autoreset.NEVER)


@rule
def _offer_squares(state, io, env):
    first, second, mover = state.cells[env, 0], state.cells[env, 1], state.cells[env, 2]
    for square in range(9):
        io.mask[env, mover, square], io.mask[env, 1 - mover, square] = not (first | second) >> square & 1, False


@rule
def _clear_board(tables, state, io, env):
    state.cells[env, 0] = state.cells[env, 1] = state.cells[env, 2] = 0
    _offer_squares(state, io, env)


@rule
def _mark(tables, state, io, env):
    cells = state.cells[env]
    mover = cells[2]
    cells[mover] |= 1 << io.actions[env, mover]
    won, cells[2] = tables.values[cells[mover] & 511], 1 - mover
    io.parts[env, mover, 0], io.parts[env, 1 - mover, 0] = won, -won
    _offer_squares(state, io, env)
    return won > 0 or cells[0] | cells[1] == 511


TIC_TAC_TOE = Rules("tic_tac_toe", _clear_board, _mark, ("win",))


def tic_tac_toe():
    wins = np.array([float(any(marks & line == line for line in LINES)) for marks in range(512)])
    return batch(TIC_TAC_TOE, wins, 2, 9)


# A machine is a table of outcomes. Row (state, first action, second action, outcome) holds its probability, the next
# state or -1, both rewards and both observations. State 0 only deals, and an impossible action has no probability.
@rule
def _show(tables, state, io, env, first, second):
    now, roll, outcome = state.cells[env, 0], uniform(io.streams, env), 0
    while roll >= tables.values[now, first, second, outcome, 0] and outcome + 1 < tables.values.shape[3]:
        roll, outcome = roll - tables.values[now, first, second, outcome, 0], outcome + 1
    row = tables.values[now, first, second, outcome]
    state.cells[env, 0] = now = max(int(row[1]), 0)
    for seat in range(2):
        io.parts[env, seat, 0], io.obs[env, seat, 0] = row[2 + seat], row[4 + seat]
    for action in range(io.mask.shape[2]):
        io.mask[env, 0, action] = tables.values[now, action, :, 0, 0].sum() > 0
        io.mask[env, 1, action] = tables.values[now, :, action, 0, 0].sum() > 0
    return row[1] < 0


@rule
def _deal(tables, state, io, env):
    state.cells[env, 0], state.cells[env, 1] = 0, below(io.streams, env, 1000)
    _show(tables, state, io, env, io.mask.shape[2], io.mask.shape[2])


@rule
def _run(tables, state, io, env):
    return _show(tables, state, io, env, io.actions[env, 0], io.actions[env, 1])


MACHINE = Rules("machine", _deal, _run, ("reward",))


def machine(moves, actions, steps=100):
    """`moves` maps (state, action, action) to a list of rows. An action of None waits."""
    most = max(map(len, moves.values()))
    values = np.zeros((max(state for state, *_ in moves) + 1, actions + 1, actions + 1, most, 6))
    for (state, *joint), rows in moves.items():
        values[state, *(actions if each is None else each for each in joint), : len(rows)] = rows
    return batch(MACHINE, values, 2, actions, 1, steps)
