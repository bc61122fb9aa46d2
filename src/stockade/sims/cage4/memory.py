"""What a defender works out from its own observations and actions. No rule here is given the simulator's state.

The chances are rough, one host at a time. They rest on how the challenge's attackers behave: one scans and exploits
only hosts that it does not think it holds, and it thinks it holds only those that it exploited, and its very first.
"""

from typing import Any, NamedTuple

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import fill, signed
from stockade.core.records import record
from stockade.sims.cage4 import tables as t

MOST_HOSTS = len(t.HEADQUARTERS) * t.PLACES
LONG_AGO = -1000
_PHISHED = t.PHISHING / 3  # for each user and step
_HINT = 0.04  # the chance that a process alert alone, on a user's host, is a breach
_FALSE_PING = 0.4  # how much likelier a connection alert is on a server that is held than on one that is not
_RETURNS = 0.06  # An attacker that is driven out and then phishes the last host it held thinks that it holds it still.
_ESCALATES, _MOVE_STEPS = 0.75, 2.7  # on choosing a breached host; the mean length of a move
_FIRST_SOURCE = 10.0  # how much likelier an attack is to come from the attacker's first host than from another

NOTE = record(
    breach="f4",  # the chance of an exploit since the last removal
    held="f4",  # the chance that an intruder outlasted a removal
    origin="f4",  # how surely it has been the source of an attack since its restore
    first="f4",  # in proportion to the chance that it was the attacker's first
    clean_at="i4",  # when it last surely had no session
    breached_at="i4",
    pinged_at="i4",  # a connection alert that was not part of a breach
    restored_at="i4",
    removed_at="i4",
    analysed_at="i4",
    decoys="i4",
    flags="i4",  # sure breaches, in the whole episode
    tested="?",  # whether a sure breach was removed, so that a new scan will show it to be clean
    rooted="?",  # whether an analysis has shown it
    exists="?",
)
DESK = record(
    heat="2f4",  # alerts that users cannot have caused, fading fast and slowly
    now="i4",  # the last step noted
    woke_at="i4",  # the first such alert
    stirred_at="i4",  # the last
    purged_at="i4",  # when a source was last restored
    purges="i4",
    hosts="i4",  # that it knows of
    turns="i4",  # in which it was free
    asked="i4",  # the last action that it chose, which counts only if it was free
    action="i4",
    wait="i4",  # the steps that the action still needs
)


class Memory(NamedTuple):
    desks: Any  # (E, defenders)
    notes: Any  # (E, defenders, hosts) in the order of the actions


def new_memory(size: int) -> Memory:
    return Memory(np.zeros((size, t.DEFENDERS), DESK), np.zeros((size, t.DEFENDERS, MOST_HOSTS), NOTE))


@rule
def hosts_in(zone: int) -> int:
    return t.ZONE_SIZES[zone] * t.PLACES


@rule
def has_user(host: int) -> bool:
    return host % t.PLACES >= t.SERVERS


@rule
def phished(note: Any, host: int, now: int) -> float:
    """The chance of a session that raised no alert, and that a removal therefore leaves."""
    exposure = has_user(host) * _PHISHED * (now - note.clean_at)
    return 1 - (1 - min(note.origin, 1.0)) / (1 + exposure + exposure * exposure / 2)


@rule
def outlasts(desk: Any, note: Any, host: int, now: int) -> float:
    """The chance that the attacker would still hold the host after a removal that ended now."""
    if not note.breach:
        return note.held
    moves = 1 + max(now - note.breached_at - t.DURATIONS[t.REMOVE], 0) / _MOVE_STEPS
    removable = (1 - phished(note, host, note.breached_at)) / (1 + moves * _ESCALATES / desk.hosts)
    return note.held + (1 - note.held) * note.breach * (1 - removable)


@rule
def forget(desk: Any, notes: Any, zone: int) -> None:
    """The challenge's scoring gives no masks, so it is left to alerts to show which other hosts there are."""
    fill(desk.heat, 0.0)
    desk.woke_at = desk.stirred_at = desk.purged_at = LONG_AGO
    desk.now = desk.purges = desk.turns = desk.wait = 0
    desk.hosts = t.ZONE_SIZES[zone] * (t.LEAST_SERVERS + t.LEAST_USERS)
    for host in range(hosts_in(zone)):
        note, place = notes[host], host % t.PLACES
        _wipe(note, 0)
        note.exists = place < t.LEAST_SERVERS or 0 <= place - t.SERVERS < t.LEAST_USERS
        note.flags, note.pinged_at = 0, LONG_AGO
        note.first = has_user(host) * min(1.0, (t.PLACES - place) / (t.USERS - t.LEAST_USERS + 1))


@rule
def note_step(desk: Any, notes: Any, zone: int, obs: Any, found: int, now: int) -> None:
    """An action takes effect before the attacks of its last step."""
    if not desk.wait:
        desk.action, desk.wait, desk.turns = desk.asked, t.DURATIONS[t.ORDERS[zone, desk.asked].kind], desk.turns + 1
    if desk.wait == 1:
        _note_effect(desk, notes, zone, found, now)
    desk.now, desk.wait = now, desk.wait - 1
    desk.heat[0] *= 0.9
    desk.heat[1] *= 0.98
    processes, connections = _alerts(obs, zone, t.AT_PROCESSES), _alerts(obs, zone, t.AT_CONNECTIONS)
    if not processes | connections:
        return
    # Forcing SSH raises both alerts on its target, and a connection alert on its source.
    sources, forced = 0.0, processes & connections != 0
    for host in range(hosts_in(zone) * forced):
        sources += ((connections & ~processes) >> host & 1) * _as_source(host)
    for host in range(hosts_in(zone)):
        process, connection = processes >> host & 1 == 1, connections >> host & 1 == 1
        if process or connection:
            _note_alert(desk, notes, host, process, connection, now)
        if process:
            _note_process(notes[host], connection or not has_user(host), now)
            if connection and not sources:  # It attacked itself.
                notes[host].origin += 0.9 * has_user(host)
        elif connection and sources and _as_source(host):
            notes[host].origin += _as_source(host) / sources
            notes[host].first *= _FIRST_SOURCE if notes[host].first < _FIRST_SOURCE**3 else 1.0
        elif connection:
            notes[host].pinged_at = now
            _note_target(notes[host], has_user(host))


@rule
def _as_source(host: int) -> float:
    """Attacks come from phished users, and seldom from the one server that other zones can find."""
    return 1.0 if has_user(host) else 0.05 * (host % t.PLACES == 0)


@rule
def _note_alert(desk: Any, notes: Any, host: int, process: bool, connection: bool, now: int) -> None:
    for earlier in range(host - host % t.PLACES + has_user(host) * t.SERVERS, host + 1):
        if not notes[earlier].exists:
            notes[earlier].exists, desk.hosts = True, desk.hosts + 1
            if notes[earlier].first:
                notes[earlier].first = 1.0
    if connection if has_user(host) else process:
        desk.heat[0] += 1.0
        desk.heat[1] += 1.0
        desk.woke_at, desk.stirred_at = now if desk.woke_at == LONG_AGO else desk.woke_at, now


@rule
def _note_process(note: Any, sure: bool, now: int) -> None:
    if sure:
        _note_target(note, True)
        note.breach, note.breached_at, note.flags = 1.0, now, note.flags + 1
    elif note.breach < 1:
        note.breach, note.breached_at = _HINT, now


@rule
def _note_target(note: Any, sure: bool) -> None:
    """The attacker does not think that it holds this host."""
    if not sure:
        note.held *= _FALSE_PING / (1 - note.held * (1 - _FALSE_PING))
        return
    if note.tested:
        note.clean_at, note.origin = note.removed_at, 0.0
    if not note.restored_at:
        note.first = 0.0
    note.held, note.breach, note.tested = 0.0, 0.0, False


@rule
def _note_effect(desk: Any, notes: Any, zone: int, found: int, now: int) -> None:
    kind = t.ORDERS[zone, desk.action].kind
    if kind not in (t.ANALYSE, t.REMOVE, t.RESTORE, t.DECOY):
        return
    host = desk.action - t.FIRST_ACTION[zone, kind]
    note = notes[host]
    if kind == t.ANALYSE:
        note.analysed_at, note.rooted = now, found & t.ESCALATED != 0
        note.held = 1.0 if note.rooted else note.held
    elif kind == t.DECOY:
        note.decoys += 1
    elif kind == t.REMOVE:
        note.held, note.tested = outlasts(desk, note, host, now), note.tested or note.breach == 1
        note.breach, note.removed_at = 0.0, now
    else:
        if note.origin > 0.5:
            desk.purged_at, desk.purges = now, desk.purges + 1
        claimed = max(note.breach, note.held, note.first >= _FIRST_SOURCE and not note.restored_at)
        _wipe(note, now)
        note.held = _RETURNS * claimed * has_user(host)


@rule
def _wipe(note: Any, now: int) -> None:
    note.breach = note.held = note.origin = 0.0
    note.decoys, note.tested, note.rooted, note.breached_at = 0, False, False, LONG_AGO
    note.clean_at = note.restored_at = note.removed_at = note.analysed_at = now


@rule
def _alerts(obs: Any, zone: int, at: int) -> int:
    """A bit for each host."""
    bits = 0
    for index in range(t.ZONE_SIZES[zone]):
        for place in range(t.PLACES):
            bits |= signed(obs[1 + index * t.BLOCK_SIZE + at + place] > 0) << index * t.PLACES + place
    return bits
