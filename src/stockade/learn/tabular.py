"""Q-learning, SARSA and double Q-learning, with eligibility traces, wholly in compiled code.

A state is the key that the simulator gives. Each environment has a table of its own, so a batch trains many seeds.
"""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule, subroutine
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
    _commit(table, io, env, row, _choose(table, io, env, row)[0])


@rule
def _react(tables: Any, state: Any, io: Buffers, memory: Table, env: int) -> None:
    table = select(memory, env)
    learner = table.learner
    row = _SPARE_ROW if io.terminated[env] else _row(table, io.keys[env, 0])
    action, greedy = _choose(table, io, env, row)
    if io.terminated[env] or io.truncated[env]:
        learner.episodes += 1
        learner.total_return += io.returns[env, 0]
    if not learner.frozen:
        learner.steps += 1
        bank = below(io.dice, env, table.values.shape[1])
        follows = learner.on_policy or (greedy and not learner.double)
        followed = action if follows else _best(table, io, env, row, bank, bank)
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
def _choose(table: Table, io: Buffers, env: int, row: int) -> tuple[int, bool]:
    """An action, and whether it is sure to be a greedy one."""
    learner, other = table.learner, table.values.shape[1] - 1
    done = min(1.0, learner.steps / (0.5 * learner.horizon))
    exploration = learner.exploration_start + done * (learner.exploration_end - learner.exploration_start)
    explores = exploration > 0 and not learner.frozen
    if explores and learner.boltzmann:
        return _boltzmann(table, io, env, row, exploration), False
    at_random = explores and uniform(io.dice, env) < exploration
    return _best(table, io, env, _SPARE_ROW if at_random else row, 0, other), not at_random


@subroutine
def _best(table: Table, io: Buffers, env: int, row: int, bank: int, other: int) -> int:
    """The legal action of highest value in two banks together, with ties drawn evenly."""
    values, visits, legal = table.values[row], table.visits[row], io.mask[env, 0].view(np.uint8)
    cells = values[bank], values[other], visits[bank], visits[other], legal, np.uint8(not table.learner.frozen)
    first, last, highest = 0, len(legal), np.uint32(0)
    for action in span(first, last):
        highest = max(highest, _rank(cells, action))
    ties, total = _ties(cells, highest, first, last)
    place = below(io.dice, env, ties)
    while ties > 1:  # Halving the range costs about one more pass.
        middle = (first + last) // 2
        before, their_total = _ties(cells, highest, first, middle)
        if place < before:
            last, ties, total = middle, before, their_total
        else:
            first, place, ties, total = middle, place - before, ties - before, total - their_total
    return total & 0xFFFFFFFF


@rule
def _ties(cells: Any, rank: Any, first: int, last: int) -> tuple[int, int]:
    """How many actions in a range have a rank, and the low 32 bits of their sum, which for one is that action."""
    count = total = np.int32(0)
    for action in span(first, last):
        tied = _rank(cells, action) == rank
        count, total = np.int32(count + tied), np.int32(total + tied * np.int32(action))
    return signed(count), signed(total)


@rule
def _rank(cells: Any, action: Any) -> Any:
    """0 if illegal, 1 if untried once learning is over, and above that in the order of values.

    LLVM does not vectorise a maximum of floats, or one that is taken on a condition, so this is all in bits.
    """
    values, other_values, visits, other_visits, legal, learning = cells
    bits = np.float32(values[action] + other_values[action] + np.float32(0)).view(np.int32)  # Adding 0 turns -0 to 0.
    trusted = visits[action] | other_visits[action] | learning != 0
    rank = np.uint32((bits ^ (bits >> 31 | -(2**31))) * trusted)
    return np.uint32(max(rank, np.uint32(1)) & -np.int32(legal[action]))


@rule
def _boltzmann(table: Table, io: Buffers, env: int, row: int, temperature: float) -> int:
    """The highest score under Gumbel noise is a draw from that distribution."""
    chosen, highest, values = 0, -np.inf, table.values[row]
    for action in span(0, io.mask.shape[2]):
        if io.mask[env, 0, action]:
            noise = -np.log(-np.log(uniform(io.dice, env)))
            score = 0.5 * (values[0, action] + values[-1, action]) + temperature * noise
            if score > highest:
                chosen, highest = signed(action), score
    return chosen


TABULAR = Agent("tabular", _begin, _react)
