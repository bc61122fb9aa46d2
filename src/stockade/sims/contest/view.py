"""A view of a defender's observation that is the same for any size of network: a header and the hosts that matter most.

It is made from the observation and mask alone. What `reveal` adds is for a central critic, and no agent acts on it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import copy, fill, select
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.state import AS_ROOT, KEY_STALE, State
from stockade.sims.contest.tables import Tables
from stockade.sims.intrusion.state import KEY_HELD

# After the header: the hosts that are most urgent, best to patch, most at stake, and dearest to hold back.
_URGENT, _TO_PATCH, _AT_STAKE, _HELD_BACK = 5, 2, 2, 1
ROWS, FEATURES, HIDDEN = 1 + _URGENT + _TO_PATCH + _AT_STAKE + _HELD_BACK, 41, 24
_ZONE_BELIEF, _ZONE_FRESH, _ODDS, _DANGER, _PATCH_GAIN, _ROOT_DANGER = range(p.ZONE, p.ZONE + 6)
_TIME, _FREE, _DECOYS, _LOSS, _SIZE, _ALONE = range(p.ZONE + 6, FEATURES)
_LEAST_GAIN = 0.3
_ENDS = np.cumsum([1, _URGENT, _TO_PATCH, _AT_STAKE, _HELD_BACK])


class View(NamedTuple):
    """E environments of D defenders."""

    obs: NDArray[np.float32]  # (E, D, ROWS x FEATURES + HIDDEN)
    mask: NDArray[np.bool_]  # (E, D, ROWS x KINDS)
    rows: NDArray[np.int64]  # (E, D, ROWS) the row of the observation behind each

    def actions(self, chosen: NDArray[Any]) -> NDArray[np.int64]:
        row, kind = np.divmod(chosen.reshape(self.rows.shape[:2]), t.KINDS)
        return np.take_along_axis(self.rows, row[..., None], -1)[..., 0] * t.KINDS + kind


def view_of(obs: NDArray[np.float32], mask: NDArray[np.bool_], rows: int, first_seat: int = 0) -> View:
    seats = (len(obs), obs.shape[1] - first_seat)
    view = View(
        np.zeros((*seats, ROWS * FEATURES + HIDDEN), np.float32),
        np.zeros((*seats, ROWS * t.KINDS), np.bool_),
        np.zeros((*seats, ROWS), np.int64),
    )
    _focus(obs, mask, rows, view, np.empty((p.LAST_ZONE + 1, 2), np.float32), np.zeros(ROWS))
    return view


@kernel
def _focus(obs: Any, mask: Any, rows: int, view: View, zones: Any, scratch: Any) -> None:
    first_seat = obs.shape[1] - view.obs.shape[1]
    for env in range(len(obs)):
        for team in range(view.obs.shape[1]):
            seen, legal = obs[env, first_seat + team], mask[env, first_seat + team]
            out, shown = view.obs[env, team], view.rows[env, team]
            hosts = _survey(seen, rows if seen[p.FREE] > 0 else 1, zones)
            _shortlist(seen, hosts, zones, shown, scratch)
            for place in range(ROWS):
                row, features = shown[place], out[place * FEATURES : (place + 1) * FEATURES]
                if row or not place:
                    _describe(seen, row, zones, features)
                    features[_ALONE] = not legal[1]
                    copy(legal[row * t.KINDS : (row + 1) * t.KINDS], view.mask[env, team, place * t.KINDS :])
                    if row and features[_PATCH_GAIN] < _LEAST_GAIN:
                        view.mask[env, team, place * t.KINDS + t.PATCH] = False


@rule
def _survey(seen: Any, rows: int, zones: Any) -> int:
    """Note the strongest belief and alerts in each zone. Returns the row after the last host."""
    end = 1
    while end < rows and seen[end * p.WIDTH + p.HOST]:
        zone = np.uint32(seen[end * p.WIDTH + p.ZONE])
        zones[zone, 0] = zones[zone, 1] = 0
        end += 1
    for row in range(1, end):
        at = np.uint32(row * p.WIDTH)
        zone = np.uint32(seen[at + np.uint32(p.ZONE)])
        zones[zone, 0] = max(zones[zone, 0], seen[at + np.uint32(p.BELIEF)])
        zones[zone, 1] = max(zones[zone, 1], seen[at + np.uint32(p.FRESH)])
    return end


@rule
def _shortlist(seen: Any, end: int, zones: Any, shown: Any, best: Any) -> None:
    """Each part of the list is filled in turn, with hosts that are not on it yet."""
    for part in range(len(_ENDS) - 1):
        first, last = _ENDS[part], _ENDS[part + 1]
        fill(best, 0)
        for row in range(1, end):
            rank = _rank(seen[row * p.WIDTH :], zones, part)
            if rank > best[last - 1] and not _is_among(row, shown[:first]):
                place = last - 1
                while place > first and rank > best[place - 1]:
                    best[place], shown[place] = best[place - 1], shown[place - 1]
                    place -= 1
                best[place], shown[place] = rank, row


@rule
def _is_among(row: int, shown: Any) -> bool:
    found = False
    for other in shown:
        found |= other == row
    return found


@rule
def _rank(host: Any, zones: Any, part: int) -> float:
    near = host[p.NEARNESS]
    if host[p.BUSY] and not host[p.LEAD]:
        return 0.0
    if part == 0:
        open_ends = 0.3 * host[p.KEYS] + 0.3 * host[p.LEAD] ** 2
        return (host[p.BELIEF] + open_ends + 0.005 * (host[p.ALERTS] + host[p.CAUSED])) * (0.2 + near)
    if part == 1:
        return _patch_gain(host) * (0.2 + host[p.PATH] + host[p.VISITS] + host[p.FLAW]) / (0.5 + host[p.PATCH_TIME])
    if part == 2:
        zone = np.uint32(host[p.ZONE])
        threat = 0.2 + zones[zone, 0] + zones[zone, 1]
        return (
            (near + host[p.VALUE])
            * (0.1 + host[p.EASE])
            * (0.05 + host[p.PATH] + host[p.VISITS])
            * threat
            / (1 + host[p.DECOY] * 8)
        )
    return (host[p.ISOLATED] + t.BLOCKED_OUTAGE * host[p.BLOCKED]) * host[p.DOWNTIME]


@rule
def _patch_gain(host: Any) -> float:
    """A rough guess, by which the view leaves out patches that would close nothing of note."""
    prize = (
        (host[p.VALUE] + 0.2 * host[p.LOOT])
        * host[p.ROOTABLE]
        * (0.3 + host[p.EXPOSURE])
        * (host[p.EXPOSURE] * host[p.EASE] > 0)
    )
    traffic = 0.5 * host[p.PATH] + host[p.VISITS] + 0.3 * host[p.FLAW]
    return 2 * prize * np.sqrt(host[p.UNROOTS]) + traffic * host[p.CLOSES] * (0.3 + host[p.NEARNESS])


@rule
def _describe(seen: Any, row: int, zones: Any, features: Any) -> None:
    host = seen[row * p.WIDTH :]
    if row:
        copy(host[: p.ZONE], features)
        zone = np.uint32(host[p.ZONE])
        features[p.ALERTS], features[p.CAUSED] = _squashed(host[p.ALERTS]), _squashed(host[p.CAUSED])
        features[_ZONE_BELIEF], features[_ZONE_FRESH] = zones[zone, 0], zones[zone, 1]
        features[_ODDS], features[_DANGER] = (
            np.sqrt(np.sqrt(host[p.BELIEF])) * 2 - 0.5,
            2 * host[p.BELIEF] * host[p.NEARNESS],
        )
        features[p.HAZARD], features[_PATCH_GAIN] = _squashed(300 * host[p.HAZARD]), 2 * _patch_gain(host)
        features[_ROOT_DANGER] = 2 * np.sqrt(host[p.ROOT_BELIEF]) * (host[p.VALUE] + host[p.LOOT])
    else:
        copy(host[p.FIRST_SIGNAL : p.FIRST_SIGNAL + t.SIGNALS], features[p.VALUE :])
    features[_TIME], features[_FREE], features[_DECOYS] = seen[p.TIME], seen[p.FREE] > 0.5, seen[p.DECOYS_LEFT]
    features[_LOSS], features[_SIZE] = _squashed(10 * (1 - seen[p.AVAILABILITY])), seen[p.SIZE] - 1


@rule
def _squashed(amount: float) -> float:
    return 2 * amount / (1 + amount)


@kernel
def reveal(tables: Tables, state: State, obs: Any, view: View) -> None:
    """Write a summary of the truth after each defender's features."""
    for env in range(len(view.obs)):
        ground = select(tables.grounds, state.tally[env].network)
        terms, out = ground.terms, view.obs[env, 0, ROWS * FEATURES :]
        for attacker in range(state.raiders.shape[1]):
            raider, style = state.raiders[env, attacker], state.tactics[env, attacker]
            for host in state.footholds[env, attacker, : raider.footholds]:
                root, near = state.grips[env, attacker, host].used == AS_ROOT, ground.rows[host, p.NEARNESS]
                doomed = state.notes[env, host].job == t.EVICT and not root
                out[0], out[1] = max(out[0], near * (not doomed)), out[1] + near / 2
                out[2], out[3], out[4] = out[2] + root / 4, out[3] + (not root) / 4, out[4] + doomed * near
                out[5] += (state.notes[env, host].job == t.ANALYSE) * near
            for held in state.held[env, attacker]:
                out[6] += (held & (KEY_HELD | KEY_STALE) == KEY_HELD) / 4
            out[7], out[8] = max(out[7], 1 / (1 + raider.price / 10)), max(out[8], 1 / (1 + raider.price / 60))
            if 0 <= raider.action < terms.hosts * len(ground.signs):
                out[9] = max(out[9], ground.rows[raider.action // len(ground.signs), p.VALUE])
            out[10] = style.pause + style.forge
        for harm in state.harms[env]:
            out[11] += harm.rates[t.THEFT] / (0.02 * terms.unit)
            out[12] += harm.rates[t.PRESENCE] / (0.02 * terms.unit)
        for host in range(terms.hosts):
            if ground.posts[host].value or ground.rows[host, p.PATH] > 0.2:
                row = obs[env, ground.posts[host].seat, ground.posts[host].row * p.WIDTH :]
                job = state.notes[env, host].job  # A job in hand counts as done, so that its order gets the credit.
                ease = row[p.EASE] * (1 - row[p.CLOSES] * (job == t.PATCH))
                rootable = row[p.ROOTABLE] * (1 - row[p.UNROOTS] * (job == t.PATCH))
                prize = ground.posts[host].value / terms.unit * np.sqrt(rootable * ease)
                out[13], out[22] = out[13] + prize * 2 * row[p.EXPOSURE], out[22] + prize * 2 * row[p.PATH]
                out[20] += row[p.PATH] * ease
                out[21] += (row[p.DECOY] + (job == t.DECOY)) * row[p.NEARNESS] / 2
        for job in state.jobs[env, : state.clock[env].jobs]:
            owed = t.OUTAGE[job.kind] * ground.posts[job.host].downtime * (job.due - state.clock[env].now)
            out[23] += owed / (0.2 * terms.unit)
        clock = state.clock[env]
        out[14], out[15], out[16] = clock.now / terms.ticks, clock.downtime / (0.02 * terms.unit), terms.stakes / 4
        out[17], out[18], out[19] = clock.jobs / terms.staff, clock.decoys / max(terms.decoys, 1), terms.hosts / 100
        for place in range(HIDDEN):
            out[place] = 2 * _squashed(max(out[place] / 2, 0.0))
        for team in range(1, view.obs.shape[1]):
            copy(out, view.obs[env, team, ROWS * FEATURES :])
