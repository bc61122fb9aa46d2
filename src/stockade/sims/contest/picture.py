"""The defenders' picture: a row for each host, built from alerts and findings alone.

No rule here is given the truth, so none can leak it. `stockade advise` keeps its beliefs with these same rules.
"""

from typing import Any

import numpy as np

from stockade.core.compile import rule, subroutine
from stockade.core.loops import span
from stockade.sims.contest import tables as t
from stockade.sims.contest.state import AS_ROOT, OUT, Desk
from stockade.sims.contest.tables import Ground

COLUMNS = (
    *("belief", "root belief", "alerts", "alerts caused"),  # These four fade.
    *("confirmed", "isolated", "blocked", "decoy", "busy", "flaw", "flaw odds", "keys exposed", "lead", "openings"),
    *("host", "value", "downtime", "nearness", "exposure", "staffed", "loot", "rootable", "ease", "zone"),
)
(
    BELIEF,
    ROOT_BELIEF,
    ALERTS,
    CAUSED,
    CONFIRMED,
    ISOLATED,
    BLOCKED,
    DECOY,
    BUSY,
    FLAW,
    FLAW_ODDS,
    KEYS,
    LEAD,
    OPENINGS,
    HOST,
    VALUE,
    DOWNTIME,
    NEARNESS,
    EXPOSURE,
    STAFFED,
    LOOT,
    ROOTABLE,
    EASE,
    ZONE,
) = range(WIDTH := len(COLUMNS))
HEADER = ("time", "free staff", "decoys left", "availability", *(f"signal {n + 1}" for n in range(t.SIGNALS)))
TIME, FREE, DECOYS_LEFT, AVAILABILITY, FIRST_SIGNAL = range(5)

# What the beliefs assume of an attacker, for one tick.
_HAZARD = np.float32(2e-4)  # of a foothold that raises no alert
_QUIET = np.float32(0.96)  # the chance that a foothold raises no alert, over that for a clean host
_ACTIVITY = 0.06  # alerts that name a foothold
_FROM_OUTSIDE = 0.003  # attacks on an exposed host that are reported
_FADE = np.float32(0.95)
AT_REST = _HAZARD / (1 - _QUIET)
_UNSEEN = 0.03  # the belief about a host in another territory
_STRONG = 0.8  # the belief that the host which an intruder came from is still held


@rule
def row_of(ground: Ground, host: int) -> tuple[int, slice]:
    """The index of a host's row in `Desk.obs`."""
    post = ground.posts[host]
    return ground.terms.first_seat + post.team, slice(post.row * WIDTH, (post.row + 1) * WIDTH)


@rule
def fade(ground: Ground, desk: Desk) -> None:
    """A tick without an alert is evidence too, unless the host is cut off."""
    obs, one, first_seat = desk.obs, np.float32(1), ground.terms.first_seat
    for host in span(0, ground.terms.hosts):
        seat, row = np.uint64(first_seat + ground.posts[host].team), np.uint32(ground.posts[host].row * WIDTH)
        obs[seat, row + np.uint32(ALERTS)] = _faded(obs[seat, row + np.uint32(ALERTS)] * _FADE)
        obs[seat, row + np.uint32(CAUSED)] = _faded(obs[seat, row + np.uint32(CAUSED)] * _FADE)
        if not obs[seat, row + np.uint32(ISOLATED)]:
            belief, root = row + np.uint32(BELIEF), row + np.uint32(ROOT_BELIEF)
            kept = one / (one + (one - obs[seat, belief]) * (one / _QUIET - one))
            obs[seat, belief] = min(one, obs[seat, belief] * kept + _HAZARD)
            obs[seat, root] = _faded(obs[seat, root] * kept)


@rule
def _faded(trace: Any) -> Any:
    """Arithmetic on denormal numbers is slow."""
    return trace * np.float32(trace > np.float32(1e-4))


@rule
def note_alert(ground: Ground, desk: Desk, host: int, source: int, kind: int, way: int) -> None:
    """An alert says that something was tried, never whether it worked. `way` is the one that it names, if any."""
    row, false_rate = desk.obs[row_of(ground, host)], ground.posts[host].false_alerts / 4 + 1e-9
    row[ALERTS] += 1
    if kind == t.LOCAL_ALERT:
        real = _suspect(row, _ACTIVITY / (false_rate + ground.terms.installs))
    elif source == t.NOBODY:
        real = 1.0 if kind == t.DECOY_ALERT else _FROM_OUTSIDE / (_FROM_OUTSIDE + false_rate)
    else:
        real = _follow(ground, desk, host, source, 1.0 if kind == t.DECOY_ALERT else 0.5)
    if way == t.NOBODY or kind == t.DECOY_ALERT or desk.patched[way]:
        return
    gained = real * ground.ways[way].probability
    row[BELIEF] += (1 - row[BELIEF]) * gained * (kind != t.LOCAL_ALERT)
    row[ROOT_BELIEF] += (1 - row[ROOT_BELIEF]) * gained * ground.ways[way].root
    row[ROOT_BELIEF] = min(row[ROOT_BELIEF], row[BELIEF])
    _note_way(ground, desk, host, way, real)


@rule
def note_finding(ground: Ground, desk: Desk, host: int, access: int, way: int, origin: int) -> None:
    """What an analysis reports: the access, and how it was gained."""
    row = desk.obs[row_of(ground, host)]
    row[ALERTS] = row[CAUSED] = 0
    row[CONFIRMED] = access / AS_ROOT
    if access == OUT:
        missed = 1 - ground.terms.analysis
        kept = missed / max(1 - row[BELIEF] * (1 - missed), 1e-9)
        row[BELIEF], row[ROOT_BELIEF] = min(row[BELIEF] * kept, 0.5), min(row[ROOT_BELIEF] * kept, 0.5)
        return
    row[BELIEF], row[ROOT_BELIEF] = 1, access == AS_ROOT
    _note_way(ground, desk, host, way, 1.0)
    if origin != t.NOBODY:
        _follow(ground, desk, host, origin, _STRONG)


@rule
def pass_on(ground: Ground, desk: Desk, host: int) -> None:
    """Tell the defender who has the host that this one's lead names."""
    row = desk.obs[row_of(ground, host)]
    _blame(ground, desk, np.int64(desk.notes[host].lead), np.float64(row[LEAD]))
    row[LEAD] = 0


@rule
def _note_way(ground: Ground, desk: Desk, host: int, way: int, real: float) -> None:
    row = desk.obs[row_of(ground, host)]
    if ground.posts[host].keys:
        used = way != t.NOBODY and ground.ways[way].key != t.NOBODY
        row[KEYS] = max(row[KEYS], row[ROOT_BELIEF] * (row[LOOT] > 0), real * used)
    if way != t.NOBODY and ground.ways[way].fixable and not desk.patched[way] and real >= row[FLAW]:
        desk.notes[host].flaw, row[FLAW], row[FLAW_ODDS] = way, max(real, 1e-3), ground.ways[way].probability


@subroutine
def _follow(ground: Ground, desk: Desk, host: int, source: int, strength: float) -> float:
    """Evidence on `host` names `source`. In another territory it is only a lead, until it is passed on."""
    if ground.posts[source].team == ground.posts[host].team:
        return _blame(ground, desk, source, strength)
    row = desk.obs[row_of(ground, host)]
    if strength >= row[LEAD]:
        desk.notes[host].lead, row[LEAD] = source, strength
    return strength if strength > 0.5 else _posterior(_UNSEEN, _likelihood(ground, host))


@rule
def _blame(ground: Ground, desk: Desk, host: int, strength: float) -> float:
    """A strength of 0.5 is one alert, and a greater one is a probability."""
    row = desk.obs[row_of(ground, host)]
    if strength <= 0.5:
        row[CAUSED] += 1
        return _suspect(row, _likelihood(ground, host))
    row[CAUSED] += 4
    row[BELIEF] += (1 - row[BELIEF]) * strength
    if strength == 1:
        row[CONFIRMED] = max(row[CONFIRMED], 0.5)
    return strength


@rule
def _likelihood(ground: Ground, host: int) -> float:
    return _ACTIVITY / (ground.posts[host].false_alerts / 2 + 1e-9)


@rule
def _suspect(row: Any, likelihood: float) -> float:
    """Bayes' rule for an alert that a foothold here would explain. Returns the chance that it does."""
    before = np.float64(row[BELIEF])
    row[BELIEF] = _posterior(before, 1 + likelihood)
    row[ROOT_BELIEF] *= row[BELIEF] / max(before, 1e-9)
    return row[BELIEF] * likelihood / (1 + likelihood)


@rule
def _posterior(belief: float, likelihood: float) -> float:
    return belief * likelihood / (belief * likelihood + 1 - belief)
