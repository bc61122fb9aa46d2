"""One step: the defender acts, then the attacker, and then the defender sees what both left behind."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, signed
from stockade.core.records import record
from stockade.core.streams import below, uniform
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2.attackers import conclude, intend
from stockade.sims.cage2.world import EXPLOIT, STOPPED, WAIT, WORLD, arrange, attack, defend, exploit_chance

_LATEST = record(move="i1", host="i1", exploit="i1", worked="?")


class Tables(NamedTuple):
    starts: Any  # worlds, of which each episode draws one


class State(NamedTuple):
    worlds: Any  # (E,)
    latest: Any  # (E,) what the attacker last did
    decoys: NDArray[np.uint8]  # (E, hosts) the exploits that they attract
    alerts: NDArray[np.uint8]  # (E, hosts)


def new_state(size: int) -> State:
    per_host = (size, t.HOSTS)
    return State(np.zeros(size, WORLD), np.zeros(size, _LATEST), *np.zeros((2, *per_host), np.uint8))


@rule
def _reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    state.worlds[env] = tables.starts[below(io.streams, env, len(tables.starts))]
    _note(state.latest[env], WAIT, t.FOOTHOLD, 0, True)
    fill(state.decoys[env], 0)
    fill(state.alerts[env], 0)
    fill(io.obs[env, 0], 0.0)
    fill(io.mask[env, 0], True)
    io.keys[env, 0] = 0


@rule
def _step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    world, decoys, alerts = state.worlds[env], state.decoys[env], state.alerts[env]
    kind, defended = t.kind_and_host(io.actions[env, 0])
    started, found = arrange(decoys, kind, defended), defend(world, kind, defended)

    move, targets = intend(world)
    host, exploit, noticed = t.member(targets, below(io.streams, env, t.size(targets))), 0, True
    if move == EXPLOIT:
        exploit = _draw_exploit(world.offered[host], uniform(io.streams, env))
        noticed = uniform(io.streams, env) < t.DETECTION
    worked, activity = attack(world, decoys, started, move, host, exploit, noticed)
    conclude(world, move, host, worked)

    if kind == t.RESTORE:
        alerts[defended] = t.CLEAN
    elif kind == t.REMOVE and alerts[defended] != t.CLEAN:
        alerts[defended] = t.UNKNOWN
    if activity == t.EXPLOIT:
        alerts[host] = t.BREACHED
    if found:
        alerts[defended] = t.PRIVILEGED
    for changed in (signed(state.latest[env].host), defended, host):
        _show(io, env, changed, (activity if changed == host else t.QUIET) << 2 | alerts[changed])
    _note(state.latest[env], move, host, exploit, worked)

    tenths = 0
    for each in range(t.HOSTS):
        tenths += t.TENTHS[each] * (world.root >> each & 1)
    io.parts[env, 0, 0] = -tenths / 10
    io.parts[env, 0, 1] = -t.IMPACT_COST if world.service == STOPPED else 0.0
    io.parts[env, 0, 2] = -t.RESTORE_COST if kind == t.RESTORE else 0.0
    return False


@rule
def _draw_exploit(offered: int, roll: float) -> int:
    chosen = 0
    for exploit in range(t.EXPLOITS):
        if offered >> exploit & 1 and roll >= 0:
            chosen, roll = exploit, roll - exploit_chance(offered, exploit)
    return chosen


@rule
def _note(latest: Any, move: int, host: int, exploit: int, worked: bool) -> None:
    latest.move, latest.host, latest.exploit, latest.worked = move, host, exploit, worked


@rule
def _show(io: Buffers, env: int, host: int, bits: int) -> None:
    """The key is the observation, four bits to a host."""
    for place in range(4):
        io.obs[env, 0, 4 * host + place] = bits >> (3 - place) & 1
    io.keys[env, 0] = signed(io.keys[env, 0]) & ~(0b1111 << 4 * host) | bits << 4 * host


RULES = Rules("cage2", _reset, _step, ("confidentiality", "availability", "restore"))
