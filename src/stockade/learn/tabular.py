"""Q-learning, SARSA and double Q-learning, with eligibility traces, wholly in compiled code.

A state is the key that the simulator gives. Each environment has a table of its own, so a batch trains many seeds.
"""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.driver import Agent, Buffers
from stockade.core.loops import select, signed, span
from stockade.core.streams import below, scramble, uniform
from stockade.learn.settings import TabularSettings

_TRACE_LENGTH = 64
_SPARE_ROW = 0  # stands for every state that has no row of its own, and never learns


_LEARNER = np.dtype(
    [
        *((name, type(default)) for name, default in asdict(TabularSettings()).items()),
        *((name, int) for name in ("steps", "rows", "traced", "episodes")),
        ("total_return", float),
        ("frozen", bool),
    ],
    align=True,
)


class Table(NamedTuple):
    """E learners, each with R rows of N actions, found by hashing into S slots."""

    learner: Any  # (E,) the settings and counters
    keys: NDArray[np.uint64]  # (E, S)
    rows: NDArray[np.uint32]  # (E, S); 0 marks an empty slot
    values: NDArray[np.float32]  # (E, R, 1 or 2, N), less the initial value
    visits: NDArray[np.uint8]  # as `values`
    trace: NDArray[np.uint32]  # (E, trace length, 2) a ring of the latest rows and actions


def new_table(settings: TabularSettings, learners: int, actions: int) -> Table:
    """Memory is only touched as rows fill."""
    rows = max(2, min(settings.cells // actions, 1 << 20))
    slots, cells = (learners, 2 << (rows - 1).bit_length()), (learners, rows, 1 + settings.double, actions)
    learner = np.zeros(learners, _LEARNER)
    for name, value in asdict(settings).items():
        learner[name] = value
    return Table(
        learner,
        np.zeros(slots, np.uint64),
        np.zeros(slots, np.uint32),
        np.zeros(cells, np.float32),
        np.zeros(cells, np.uint8),
        np.zeros((learners, _TRACE_LENGTH, 2), np.uint32),
    )


@rule
def _begin(tables: Any, state: Any, io: Buffers, memory: Table, env: int) -> None:
    table = select(memory, env)
    row = _row(table, io.keys[env, 0])
    table.learner.traced = 0
    _commit(table, io, env, row, _choose(table, io, env, row))


@rule
def _react(tables: Any, state: Any, io: Buffers, memory: Table, env: int) -> None:
    table = select(memory, env)
    learner = table.learner
    row = _SPARE_ROW if io.terminated[env] else _row(table, io.keys[env, 0])
    action = _choose(table, io, env, row)
    if io.terminated[env] or io.truncated[env]:
        learner.episodes += 1
        learner.total_return += io.returns[env, 0]
    if not learner.frozen:
        learner.steps += 1
        bank = below(io.dice, env, table.values.shape[1])
        followed = action if learner.on_policy else _best(table.values[row, bank], io.mask[env, 0])
        on_course = table.values[row, bank, followed] == table.values[row, bank, action]
        # A truncated episode would have gone on, so only termination drops the next state's value.
        onward = table.values[row, table.values.shape[1] - 1 - bank, followed] + learner.initial_value
        discount = learner.discount if io.elapsed[env] == 1 else learner.discount ** io.elapsed[env]
        _update(table, bank, io.rewards[env, 0] + (0.0 if io.terminated[env] else discount * onward), discount)
        if not on_course:  # Watkins's cut: what follows an exploring move says nothing about the greedy policy.
            learner.traced = 0
    _commit(table, io, env, row, action)


@rule
def _commit(table: Table, io: Buffers, env: int, row: int, action: int) -> None:
    place = table.learner.traced % _TRACE_LENGTH
    table.trace[place, 0], table.trace[place, 1], io.actions[env, 0] = row, action, action
    table.learner.traced += 1


@rule
def _update(table: Table, bank: int, target: float, discount: float) -> None:
    """Where steps differ in length, the trace fades as though earlier ones were as long as the last."""
    learner, error, weight = table.learner, 0.0, 1.0
    for age in range(min(learner.traced, _TRACE_LENGTH)):
        place = (learner.traced - 1 - age) % _TRACE_LENGTH
        row, action = table.trace[place, 0], table.trace[place, 1]
        if row == _SPARE_ROW or weight < 1e-3:
            break
        rate = learner.rate
        if age == 0:
            error = target - learner.initial_value - table.values[row, bank, action]
            table.visits[row, bank, action] = min(table.visits[row, bank, action] + 1, 255)
            if table.visits[row, bank, action] < 255:
                rate = max(rate, 1 / table.visits[row, bank, action])
        table.values[row, bank, action] += rate * weight * error
        weight *= discount * learner.trace_decay


@rule
def _row(table: Table, key: np.uint64) -> int:
    last_slot = len(table.keys) - 1
    slot = np.int64(scramble(key)) & last_slot
    while table.rows[slot] and table.keys[slot] != key:
        slot = (slot + 1) & last_slot
    if not table.rows[slot] and not table.learner.frozen and table.learner.rows + 1 < len(table.values):
        table.learner.rows += 1
        table.keys[slot], table.rows[slot] = key, table.learner.rows
    return signed(table.rows[slot])


@rule
def _best(values: NDArray[np.float32], mask: NDArray[np.bool_]) -> int:
    best, highest = 0, -np.inf
    for action in span(0, len(mask)):
        if mask[action] and values[action] > highest:
            best, highest = signed(action), values[action]
    return best


@rule
def _choose(table: Table, io: Buffers, env: int, row: int) -> int:
    """The legal action of highest score, with ties drawn evenly. Noise on the score makes that explore."""
    learner, mask, other = table.learner, io.mask[env, 0], table.values.shape[1] - 1
    done = min(1.0, learner.steps / (0.5 * learner.horizon))
    exploration = (
        0.0
        if learner.frozen
        else learner.exploration_start + done * (learner.exploration_end - learner.exploration_start)
    )
    temperature = exploration if learner.boltzmann else 0.0
    at_random = not learner.boltzmann and uniform(io.dice, env) < exploration
    chosen, highest, ties = 0, -np.inf, 0
    for action in span(0, len(mask)):
        if not mask[action]:
            continue
        score = 0.0 if at_random else 0.5 * (table.values[row, 0, action] + table.values[row, other, action])
        if temperature:  # Gumbel noise draws from the Boltzmann distribution.
            score -= temperature * np.log(-np.log(uniform(io.dice, env)))
        if learner.frozen and not table.visits[row, 0, action] | table.visits[row, other, action]:
            score = -np.inf  # An untried action has only its initial value to go on.
        if score >= highest:
            ties = ties + 1 if score == highest else 1
            highest = score
            if ties == 1 or uniform(io.dice, env) * ties < 1:
                chosen = signed(action)
    return chosen


TABULAR = Agent("tabular", _begin, _react)
