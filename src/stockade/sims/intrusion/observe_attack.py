"""An observation that remembers: a row for each host, holding all that the attacker has found out about it."""

import numpy as np

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, prefetch, select, signed, span
from stockade.sims.intrusion import rules
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.lowering import Vocabulary
from stockade.sims.intrusion.state import Attacker, State, attackers
from stockade.sims.intrusion.tables import Tables

STATUS = (
    "known",  # found, or open to an entry weakness
    "found",
    "user",
    "root",
    "services known",
    "os known",
    "processes known",
    "swept",
    "value",  # v / (|v| + VALUE_SCALE), once there is a foothold
    "zone",
    "found from",
    "depth",
)
KNOWN, FOUND, USER, ROOT, SERVICES, OS, PROCESSES, SWEPT, VALUE, ZONE, FOUND_FROM, DEPTH = range(len(STATUS))
VALUE_SCALE = 100.0
_AHEAD = 8  # rows
_UNTOUCHED = t.OUTSIDE | t.NO_USER_KEY | t.NO_ROOT_KEY
_SCANNED = t.KNOWS_SERVICES | t.KNOWS_OS | t.KNOWS_PROCESSES
_CACHED_CELLS = 1 << 20  # Beyond this many observation cells in a batch, rows come from main memory.


def column_names(words: Vocabulary) -> tuple[str, ...]:
    """`works` is the ease, -1, or 0 for unknown. `blocked` is 1, or 0.5 if a foothold has been gained since."""
    attacks = words.moves[t.SCANS :]
    blocks = {
        "os": words.systems,
        "service": words.services,
        "process": words.processes,
        "works": attacks,
        "blocked": attacks,
    }
    return (*STATUS, *(f"{block}: {name}" for block, names in blocks.items() for name in names))


@rule
def _reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    rules.reset(tables, state, io, env)
    for agent in span(0, io.obs.shape[1]):
        fill(io.obs[env, agent], 0.0)
    _show_changes(tables, state, io, env)


@rule
def _step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    if io.obs.size > _CACHED_CELLS and env + 1 < len(io.obs):
        _fetch_ahead(tables, state, io, signed(env) + 1)
    terminated = rules.step(tables, state, io, env)
    _show_changes(tables, state, io, env)
    return terminated


@rule
def _fetch_ahead(tables: Tables, state: State, io: Buffers, env: int) -> None:
    """Load the rows that the next environment's action will touch, while this one is stepped."""
    network, (_, hosts, moves) = state.episodes[env].network, tables.clues.shape
    host, width = io.actions[env, 0] // moves, io.obs.shape[2] // hosts
    prefetch(state.hosts[env, 0], host, 1)
    prefetch(tables.hosts[network], host, 1)
    prefetch(tables.clues[network], host * moves, moves)
    prefetch(state.marks[env, 0], host * moves, moves)
    prefetch(io.mask[env, 0], host * moves, moves)
    prefetch(io.obs[env, 0], host * width, width)
    prefetch(tables.rows[network], host * tables.rows.shape[2], tables.rows.shape[2])


@rule
def _show_changes(tables: Tables, state: State, io: Buffers, env: int) -> None:
    net = select(tables, state.episodes[env].network)
    for agent in span(0, io.obs.shape[1]):
        me = select(attackers(state, io), (env, agent))
        width = len(me.obs) // len(me.hosts) if me.seat.queued[s.CHANGED] > _AHEAD else 0
        for position in range(me.seat.queued[s.CHANGED]):
            if position + _AHEAD < me.seat.queued[s.CHANGED]:
                prefetch(me.obs, me.queues[s.CHANGED, position + _AHEAD] * width, len(STATUS))
            host = np.uint64(me.queues[s.CHANGED, position])
            if me.hosts[host].legal or not me.hosts[host].facts & t.HIDDEN:
                show(net, me, host)


@rule
def show(net: Tables, me: Attacker, host: np.uint64) -> None:
    traits, attacks = net.rows.shape[1], len(net.moves) - t.SCANS
    row, known = me.obs[np.int64(host) * (traits + 2 * attacks) :], me.hosts[host]
    facts = known.facts
    row[KNOWN], row[FOUND] = 1, not facts & t.HIDDEN
    row[USER], row[ROOT], row[SWEPT] = facts & t.USER != 0, facts & t.ROOT != 0, facts & t.SWEPT != 0
    row[ZONE], row[FOUND_FROM], row[DEPTH] = known.zone, known.found_from, known.depth
    if 0 < known.found_at == me.seat.clock and facts & _UNTOUCHED == _UNTOUCHED:
        return  # Sweeps find hosts by the hundred, and tell nothing more about them.
    if facts & t.USER:
        value = net.hosts[host].value if facts & t.ROOT else max(net.hosts[host].value, 0.0)  # A honeypot hides.
        row[VALUE] = value / (abs(value) + VALUE_SCALE)
    for flag, fact, start, stop in (
        (OS, t.KNOWS_OS, np.int64(net.info.os_column), np.int64(net.info.service_column)),
        (SERVICES, t.KNOWS_SERVICES, np.int64(net.info.service_column), np.int64(net.info.process_column)),
        (PROCESSES, t.KNOWS_PROCESSES, np.int64(net.info.process_column), traits),
    ):
        if facts & fact and not row[flag]:
            row[flag] = 1
            for column in span(start, stop):
                row[column] = net.rows[host, column]
    works, refused = row[traits:], row[traits + attacks :]
    clues, marks, proofs = net.clues[host, t.SCANS :], me.marks[host, t.SCANS :], net.proofs[t.SCANS :]
    ease = net.ease[t.SCANS :]
    evidence = np.uint16(facts & t.EVIDENCE)
    for attack in span(0, attacks):
        against = clues[attack] & evidence
        present = (against == 0) & ((proofs[attack] & evidence) == proofs[attack])
        works[attack] = (
            np.float32(-1)
            if (against & _SCANNED != 0) | (marks[attack] == s.RULED_OUT)
            else np.float32(present) * ease[attack]
        )
    for attack in span(0, attacks):
        refused[attack] = np.float32(marks[attack] == s.REFUSED) + np.float32(0.5) * np.float32(
            marks[attack] == s.DOUBTED
        )


ATTACK = Rules("attack", _reset, _step, rules.REWARD_PARTS)
