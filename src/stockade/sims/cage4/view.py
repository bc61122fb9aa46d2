"""A defender's memory as a few rows for a learner: one for its firewall, and a shortlist of its hosts.

Rows are alike in every zone and on every network, so five defenders can share one small set of weights.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import fill, signed
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.hosts import lowest_bit
from stockade.sims.cage4.memory import (
    LONG_AGO,
    Memory,
    forget,
    has_user,
    hosts_in,
    new_memory,
    note_step,
    outlasts,
    phished,
)

# After the first row come the most suspect hosts, and then the one most overdue for a look.
SUSPECTS = 2
OVERDUE, ROWS = 1 + SUSPECTS, 2 + SUSPECTS
OPTIONS = 4  # in a row
SLEEP, BLOCK, ALLOW = range(3)  # in the first
REMOVE, RESTORE, DECOY, ANALYSE = range(OPTIONS)  # in the others
_KINDS = np.array([t.REMOVE, t.RESTORE, t.DECOY, t.ANALYSE])
CHOICES, FEATURES = ROWS * OPTIONS, 32

# In every row:
TIME, STAKE, NEXT_STAKE, SIZE, HEAT, SLOW_HEAT, WOKE, PURGES, UNANSWERED, SCANNED, UNTOUCHED, SUSPICION = range(12)
SERVER, DECOYS, BREACH, BREACH_AGE, OUTLASTS, FIRST, ORIGIN, PHISHED, TESTED, ROOTED = range(12, 22)  # of a host
PINGED, IS_SCANNED, FLAGS, SINCE_RESTORE, SINCE_REMOVAL, SINCE_ANALYSIS, DOUBT, IS_HOST = range(22, 30)
BUSY, OPEN_LINK, BLOCKED_LINK = 23, 24, 28  # in the first row, which offers one link of each sort
UNTOLD = -1
FORBIDDEN, INTERNAL, FROM_CONTRACTORS, OFFERED = range(4)  # of a link


def _links(zone: int) -> list[int]:
    """Those that an attacker can use, by their place among the zone's links."""
    orders = t.ORDERS[zone][t.ORDERS["kind"][zone] == t.BLOCK]
    return np.flatnonzero(t.LEADS[orders["subnet"], orders["source"]] | (t.ZONE_OF[orders["source"]] == zone)).tolist()


_LINKS = np.array(list(itertools.zip_longest(*map(_links, range(t.DEFENDERS)), fillvalue=-1))).T.copy()


class Watch:
    """The memories of E teams. Call `look` and `play` in turn."""

    def __init__(self, size: int, steps: int = t.STEPS, hidden: int = 0) -> None:
        """`hidden` leaves room after each defender's rows."""
        self.memory, self._steps, self._width = new_memory(size), steps, ROWS * FEATURES + hidden
        self._actions = np.zeros((size, t.DEFENDERS, CHOICES), np.int64)

    def look(self, obs: Any, findings: Any, now: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The rows laid end to end, and the legal choices, from padded observations after `now` steps of each defender.

        One whose finding is `UNTOLD` is offered no analyses.
        """
        rows, legal = np.zeros((*obs.shape[:2], self._width), np.float32), np.zeros(self._actions.shape, np.bool_)
        _look(self.memory, obs, findings.astype(np.int64), now, self._steps, rows, legal, self._actions)
        return rows, legal

    def play(self, choices: NDArray[Any]) -> NDArray[np.int64]:
        """The challenge's actions for these choices."""
        actions = np.take_along_axis(self._actions, np.asarray(choices)[..., None], -1)[..., 0]
        self.memory.desks["asked"] = actions
        return actions

    def play_one(self, zone: int, choice: int) -> int:
        """For one defender of a lone team."""
        self.memory.desks["asked"][0, zone] = action = self._actions.item(0, zone, choice)
        return action


@kernel
def _look(memory: Memory, obs: Any, found: Any, now: Any, steps: int, rows: Any, legal: Any, actions: Any) -> None:
    for env in range(len(obs)):
        for zone in range(t.DEFENDERS):
            desk, notes, seen = memory.desks[env, zone], memory.notes[env, zone], rows[env, zone]
            if not now[env, zone]:
                forget(desk, notes, zone)
            elif now[env, zone] != desk.now:
                note_step(desk, notes, zone, obs[env, zone], found[env, zone], now[env, zone])
            chosen, allowed = actions[env, zone], legal[env, zone]
            fill(chosen, t.FIRST_ACTION[zone, t.SLEEP])
            allowed[SLEEP] = True
            _show_zone(desk, notes, zone, int(obs[env, zone, 0]), steps, seen)
            if not desk.wait:
                _offer_links(desk, zone, obs[env, zone], seen, allowed, chosen)
                _offer_hosts(desk, notes, zone, found[env, zone] != UNTOLD, seen, allowed, chosen)


@rule
def _show_zone(desk: Any, notes: Any, zone: int, phase: int, steps: int, seen: Any) -> None:
    stakes, scanned, untouched, suspicion = t.PENALTIES[t.ZONE_SUBNETS[zone, 0]], 0, 0, 0.0
    for host in range(hosts_in(zone)):
        note = notes[host]
        if note.exists:
            scanned += _is_scanned(desk, note) and has_user(host)
            untouched += note.pinged_at == LONG_AGO and not note.flags
            suspicion += note.breach + note.held + note.origin
    seen[TIME], seen[SIZE] = min(desk.now / steps, 1.0), desk.hosts / 24
    seen[SCANNED], seen[UNTOUCHED], seen[SUSPICION] = scanned / 4, untouched / desk.hosts, min(suspicion / 2, 3.0)
    seen[STAKE] = stakes[phase, t.IMPACT] / 5
    # The next phase's stake counts for more as that phase draws near.
    seen[NEXT_STAKE] = stakes[phase + 1, t.IMPACT] / 5 * (3 * seen[TIME] - phase) if phase < t.PHASES - 1 else 0.0
    seen[HEAT], seen[SLOW_HEAT] = desk.heat[0] / 2, desk.heat[1] / 6
    seen[WOKE], seen[PURGES] = desk.woke_at != LONG_AGO, 1 / (1 + desk.purges)
    seen[UNANSWERED] = desk.stirred_at > desk.purged_at
    seen[BUSY] = desk.wait / 4


@rule
def _is_scanned(desk: Any, note: Any) -> bool:
    """An exploit needs a scan by the same session, so restoring the source wastes the scan."""
    return note.pinged_at > max(desk.purged_at, note.breached_at)


@rule
def _offer_links(desk: Any, zone: int, obs: Any, seen: Any, legal: Any, actions: Any) -> None:
    """Links take turns."""
    count = 0
    for link in _LINKS[zone]:
        count += link >= 0
    for turn in range(desk.turns, desk.turns + count):
        link = _LINKS[zone, turn % count]
        source = t.ORDERS[zone, t.FIRST_ACTION[zone, t.BLOCK] + link].source
        start = 1 + link // (t.SUBNETS - 1) * t.BLOCK_SIZE + source
        option, kind, at = (ALLOW, t.ALLOW, BLOCKED_LINK) if obs[start + t.AT_BLOCKED] else (BLOCK, t.BLOCK, OPEN_LINK)
        if not legal[option]:
            legal[option], actions[option] = True, t.FIRST_ACTION[zone, kind] + link
            seen[at + FORBIDDEN], seen[at + INTERNAL] = obs[start + t.AT_FORBIDDEN], t.ZONE_OF[source] == zone
            seen[at + FROM_CONTRACTORS], seen[at + OFFERED] = source == t.CONTRACTOR, 1.0


@rule
def _offer_hosts(desk: Any, notes: Any, zone: int, analyses: bool, seen: Any, legal: Any, actions: Any) -> None:
    """A host appears once, in the first row that it earns."""
    firsts, unshown = 1e-9, 0
    for host in range(hosts_in(zone)):
        firsts += notes[host].first
        unshown |= signed(notes[host].exists) << host
    for row in range(1, ROWS):
        best, most, left = -1, 0.0, unshown
        while left:
            host, left = lowest_bit(left), left & left - 1
            claim = _claim(desk, notes[host], host, row, firsts)
            if claim > most:
                best, most = host, claim
        if best >= 0:
            unshown -= 1 << best
            for column in range(SERVER):
                seen[row * FEATURES + column] = seen[column]
            _show_host(desk, notes[best], best, firsts, seen[row * FEATURES : (row + 1) * FEATURES])
            for option in range(OPTIONS):
                legal[row * OPTIONS + option] = analyses or option != ANALYSE
                actions[row * OPTIONS + option] = t.FIRST_ACTION[zone, _KINDS[option]] + best


@rule
def _claim(desk: Any, note: Any, host: int, row: int, firsts: float) -> float:
    if row == OVERDUE:
        return _doubt(desk, note, host, firsts)
    return 2 * (note.breach + note.rooted) + note.held + 0.5 * min(note.origin, 1.0) + _first(note, firsts) / 4


@rule
def _doubt(desk: Any, note: Any, host: int, firsts: float) -> float:
    """In proportion to the time that an intruder may have had root unseen. It does most harm where a user works."""
    return (1 + desk.now - note.analysed_at) * (0.01 + note.held + _first(note, firsts)) * (1 + has_user(host))


@rule
def _first(note: Any, firsts: float) -> float:
    """The chance that this is the attacker's first host, and that it has not been restored."""
    return note.first / firsts if note.first and not note.restored_at else 0.0


@rule
def _show_host(desk: Any, note: Any, host: int, firsts: float, row: Any) -> None:
    now = desk.now
    row[IS_HOST], row[SERVER], row[DECOYS] = 1.0, not has_user(host), min(note.decoys / 2, 2.0)
    row[BREACH], row[BREACH_AGE] = note.breach, (note.breach > 0) * min((now - note.breached_at) / 8, 2.0)
    row[OUTLASTS], row[FIRST] = outlasts(desk, note, host, now + t.DURATIONS[t.REMOVE]), _first(note, firsts)
    row[ORIGIN], row[PHISHED], row[TESTED] = min(note.origin, 2.0), phished(note, host, now), note.tested
    row[PINGED], row[IS_SCANNED] = 8 / (8 + now - note.pinged_at), _is_scanned(desk, note)
    row[FLAGS], row[SINCE_RESTORE] = min(note.flags / 3, 2.0), min((now - note.restored_at) / 200, 2.0)
    row[SINCE_REMOVAL] = min((now - note.removed_at) / 100, 2.0)
    row[SINCE_ANALYSIS], row[ROOTED] = min((now - note.analysed_at) / 30, 2.0), note.rooted
    row[DOUBT] = np.log1p(_doubt(desk, note, host, firsts)) / 2
