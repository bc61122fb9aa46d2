"""NASim's observations: a row for each host and a row of flags, showing the whole state or the last result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import copy, fill, positions, select, signed, span
from stockade.sims.intrusion import rules
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.state import Attacker, State, attackers
from stockade.sims.intrusion.tables import Tables

# Columns between the address and the systems, counted back from the first system.
COMPROMISED, REACHABLE, DISCOVERED, VALUE, DISCOVERY_VALUE, ACCESS = range(-6, 0)
STATUS_COLUMNS = 6
SUCCESS, CONNECTION_ERROR, PERMISSION_ERROR, UNDEFINED_ERROR = range(4)


# The flag for each outcome, by whether there is a foothold (or, for no foothold, whether it was a process scan).
_FLAGS = np.zeros((len(s.OUTCOMES), 2, 4), np.float32)
_FLAGS[s.SUCCEEDED, :, SUCCESS] = _FLAGS[s.NOT_FOUND, :, CONNECTION_ERROR] = _FLAGS[s.UNLUCKY, :, UNDEFINED_ERROR] = 1
_FLAGS[s.BLOCKED, :, PERMISSION_ERROR] = _FLAGS[s.ABSENT, 0, PERMISSION_ERROR] = 1
_FLAGS[s.NO_FOOTHOLD, 0, CONNECTION_ERROR] = _FLAGS[s.NO_FOOTHOLD, 1, PERMISSION_ERROR] = 1


def windows(info: Any, width: int) -> NDArray[np.float32]:
    """The columns of a host's row that a success of each kind shows."""
    status, services, processes = (int(info[name]) for name in ("os_column", "service_column", "process_column"))
    shown = np.zeros((t.LOCAL + 1, width), np.float32)
    shown[:, : status - STATUS_COLUMNS] = shown[:, [status + REACHABLE, status + DISCOVERED]] = 1
    shown[[t.SWEEP, t.REMOTE, t.LOCAL], status + COMPROMISED] = shown[t.REMOTE, status + VALUE] = 1
    shown[[t.SCAN_PROCESSES, t.REMOTE, t.LOCAL], status + ACCESS] = shown[t.SCAN_PROCESSES, processes:] = 1
    shown[[t.SCAN_OS, t.REMOTE], status:services] = shown[[t.SCAN_SERVICES, t.REMOTE], services:processes] = 1
    return shown


@rule
def _reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    rules.reset(tables, state, io, env)
    net, me = select(tables, state.episodes[env].network), select(attackers(state, io), (env, np.uint64(0)))
    fill(me.obs, 0.0)
    for host in span(0, len(net.rows) if net.info.first_facts else 0):
        copy(net.rows[host], me.obs[_cell(net, host, -signed(net.info.os_column)) :])
        me.obs[_cell(net, host, COMPROMISED)] = me.obs[_cell(net, host, ACCESS)] = 0
        me.obs[_cell(net, host, REACHABLE)] = me.obs[_cell(net, host, DISCOVERED)] = me.hosts[host].found_at == 0
    if not net.info.first_facts:
        _show_site(net, me, t.INTERNET)


@rule
def _step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    rules.play(tables, state, io, env, 0)
    net, me = select(tables, state.episodes[env].network), select(attackers(state, io), (env, np.uint64(0)))
    if net.info.first_facts:
        _update_state(net, me)
    else:
        _show_result(net, me)
    seat, last_row = me.seat, np.uint64(len(me.obs) - net.rows.shape[1])
    inside = (me.hosts[seat.host].facts & t.USER != 0) | (seat.move == t.SCAN_PROCESSES)
    for column in span(0, _FLAGS.shape[2]):
        me.obs[last_row + column] = _FLAGS[seat.outcome, np.uint8(inside), column]
    return state.episodes[env].targets_left == 0


@rule
def _update_state(net: Tables, me: Attacker) -> None:
    seat = me.seat
    if (seat.outcome != s.SUCCEEDED) | (seat.queued[s.CHANGED] == 0):
        return
    if seat.move == t.SWEEP:
        for position in span(0, seat.queued[s.CHANGED]):
            me.obs[_cell(net, me.queues[s.CHANGED, position], DISCOVERED)] = 1
    elif seat.move >= t.SCANS:
        site = net.hosts[seat.host].site
        if not me.held[site] & s.SITE_SWEPT:
            for seen in positions(net, net.places[site].sees):
                for position in positions(net, net.places[net.lists[seen]].members):
                    me.obs[_cell(net, net.lists[position], REACHABLE)] = 1
        me.obs[_cell(net, seat.host, COMPROMISED)] = 1
        me.obs[_cell(net, seat.host, ACCESS)] = _access(me, seat.host)


@rule
def _show_result(net: Tables, me: Attacker) -> None:
    seat, width = me.seat, net.rows.shape[1]
    for cell in span(seat.shown_from, seat.shown_to):
        me.obs[cell] = 0
    start = np.uint64(seat.host * width)
    seat.shown_from, seat.shown_to = start, start + width
    if (seat.outcome != s.SUCCEEDED) | seat.waited:
        return
    if seat.move == t.SWEEP:
        _show_site(net, me, net.hosts[seat.host].site)
        for position in span(0, seat.queued[s.CHANGED]):
            host = me.queues[s.CHANGED, position]
            if me.hosts[host].found_at == seat.clock:
                me.obs[_cell(net, host, DISCOVERY_VALUE)] = net.hosts[host].discovery_value
    truth, window = net.rows[seat.host], net.windows[net.moves[seat.move].kind]
    for column in span(0, width):
        me.obs[start + column] = truth[column] * window[column] + np.float32(0)  # The sum turns -0.0 into 0.0.
    me.obs[_cell(net, seat.host, ACCESS)] = _access(me, seat.host) * window[np.uint64(net.info.os_column + ACCESS)]


@rule
def _show_site(net: Tables, me: Attacker, site: int) -> None:
    width, reachable = np.uint64(net.rows.shape[1]), np.uint64(net.info.os_column + REACHABLE)
    for seen in positions(net, net.places[site].sees):
        for position in positions(net, net.places[net.lists[seen]].members):
            address, start = net.hosts[net.lists[position]].address, net.lists[position] * width
            me.obs[start + address[0]] = me.obs[start + address[1]] = 1
            me.obs[start + reachable] = me.obs[start + reachable + np.uint64(DISCOVERED - REACHABLE)] = 1
    me.seat.shown_from, me.seat.shown_to = 0, len(me.obs)


@rule
def _access(me: Attacker, host: int) -> int:
    return 1 + (me.hosts[host].facts & t.ROOT != 0)


@rule
def _cell(net: Tables, host: int, column: int) -> np.uint64:
    return np.uint64(np.int64(host) * net.rows.shape[1] + net.info.os_column + column)


NASIM = Rules("nasim", _reset, _step, rules.REWARD_PARTS)
