"""The defenders' picture: a row for each host, built from alerts and findings alone.

No rule here is given the truth, so none can leak it. `stockade advise` keeps its beliefs with these same rules.
"""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import decay, signed, span
from stockade.network.model import MAX_ZONES
from stockade.sims.contest import tables as t
from stockade.sims.contest.state import AS_ROOT, OUT, Desk
from stockade.sims.contest.tables import WIDTH as WIDTH
from stockade.sims.contest.tables import Ground
from stockade.sims.intrusion.tables import LOCAL

COLUMNS = (
    *("alerts", "alerts caused", "fresh", "aim", "belief", "root belief", "hazard"),
    *("confirmed", "visits", "isolated", "blocked", "decoy", "busy", "keys exposed", "lead"),
    *("flaw in use", "ease", "rootable", "patch closes", "patch unroots", "patch time"),
    *("host", "value", "downtime", "nearness", "exposure", "path", "staffed", "loot", "zone"),
)
ALERTS, CAUSED, FRESH, AIM, BELIEF, ROOT_BELIEF, HAZARD = range(7)
CONFIRMED, VISITS, ISOLATED, BLOCKED, DECOY, BUSY, KEYS, LEAD, FLAW, EASE, ROOTABLE, CLOSES, UNROOTS, PATCH_TIME = (
    range(7, 21)
)
HOST, VALUE, DOWNTIME, NEARNESS, EXPOSURE, PATH, STAFFED, LOOT, ZONE = range(21, WIDTH)
LAST_ZONE = MAX_ZONES + 1
HEADER = ("time", "free staff", "decoys left", "availability", "size", *(f"signal {n + 1}" for n in range(t.SIGNALS)))
TIME, FREE, DECOYS_LEFT, AVAILABILITY, SIZE, FIRST_SIGNAL = range(6)

# What the beliefs assume of an attacker, for one tick.
LEAST_HAZARD, PATH_HAZARD = 1e-4, 8e-3  # of a foothold that raises no alert: on any host, and shared by the best paths
_RETURN_HAZARD = 3e-3  # added for each time that a host is found to be held
QUIET = np.float32(0.96)  # the chance that a foothold raises no alert, over that for a clean host
ACTIVITY = 0.06  # alerts that name a foothold
_FROM_OUTSIDE = 4  # attacks from outside that are reported, for each that works unseen
_FADES = tuple(np.array([0.95, 0.95, 0.7, 0.85], np.float32))  # of the first columns
_TRACE = np.float32(1e-4)  # Less than this becomes 0, because arithmetic on denormal numbers is slow.
_UNSEEN = 0.03  # the belief about a host in another territory
_NEEDS_KEY = 0.2  # the ease of a login, beside that of a weakness with the same odds
_USUAL_PATCH = 8  # ticks
_STRONG = 0.8  # the belief that the host which an intruder came from is still held


@rule
def row_of(ground: Ground, host: int) -> tuple[int, int]:
    """The index of a host's row in `Desk.obs`."""
    post = ground.posts[np.uint32(host)]
    return post.seat, post.row


@rule
def fade(ground: Ground, desk: Desk) -> None:
    """A tick without an alert is evidence too, unless the host is cut off."""
    one = np.float32(1)
    for host in span(0, ground.terms.hosts):
        row = desk.obs[row_of(ground, host)]
        decay(row, _FADES, _TRACE)
        if not row[ISOLATED]:
            kept = one / (one + (one - row[BELIEF]) * (one / QUIET - one))
            belief, root = row[BELIEF] * kept + row[HAZARD], row[ROOT_BELIEF] * kept
            row[BELIEF], row[ROOT_BELIEF] = belief if belief < one else one, root if root > _TRACE else np.float32(0)


@rule
def note_alert(ground: Ground, desk: Desk, host: int, source: int, kind: int, way: int) -> None:
    """An alert says that something was tried, never whether it worked. `way` is the one that it names, if any."""
    row, false_rate = desk.obs[row_of(ground, host)], ground.posts[host].false_alerts * t.FALSE_LOCAL + 1e-9
    row[ALERTS] += 1
    if kind == t.LOCAL_ALERT:
        real = _suspect(row, ACTIVITY / (false_rate + ground.terms.installs))
    elif source == t.NOBODY:
        real = 1.0 if kind == t.DECOY_ALERT else 1 / (1 + false_rate / (_FROM_OUTSIDE * row[HAZARD]))
    else:
        real = _follow(ground, desk, host, source, 1.0 if kind == t.DECOY_ALERT else 0.5)
    row[FRESH] = max(row[FRESH], np.sqrt(real))
    if way == t.NOBODY or kind == t.DECOY_ALERT or desk.patched[way]:
        return
    gained = real * ground.ways[way].probability
    row[BELIEF] += (1 - row[BELIEF]) * gained * (kind != t.LOCAL_ALERT)
    row[ROOT_BELIEF] += (1 - row[ROOT_BELIEF]) * gained * ground.ways[way].root
    row[ROOT_BELIEF] = min(row[ROOT_BELIEF], row[BELIEF])
    _note_way(ground, desk, host, way, real)


@rule
def note_finding(ground: Ground, desk: Desk, host: int, access: int, way: int, origin: int) -> None:
    """What an analysis reports: the access, the way in, and where from."""
    row = desk.obs[row_of(ground, host)]
    row[ALERTS] = row[CAUSED] = 0
    if access == OUT:
        row[CONFIRMED] = row[AIM] = 0
        missed = 1 - ground.terms.analysis
        kept = missed / max(1 - row[BELIEF] * (1 - missed), 1e-9)
        row[BELIEF], row[ROOT_BELIEF] = min(row[BELIEF] * kept, 0.5), min(row[ROOT_BELIEF] * kept, 0.5)
        return
    _confirm(row)
    row[CONFIRMED], row[ROOT_BELIEF] = access / AS_ROOT, access == AS_ROOT
    _note_way(ground, desk, host, way, 1.0)
    if origin != t.NOBODY:
        _follow(ground, desk, host, origin, _STRONG)


@rule
def pass_on(ground: Ground, desk: Desk, host: int) -> None:
    """Tell the defender who has the host that this one's lead names."""
    row = desk.obs[row_of(ground, host)]
    _blame(ground, desk, signed(desk.notes[host].lead), np.float64(row[LEAD]), host)
    row[LEAD] = 0


@rule
def _note_way(ground: Ground, desk: Desk, host: int, way: int, real: float) -> None:
    row = desk.obs[row_of(ground, host)]
    if ground.posts[host].keys:
        used = way != t.NOBODY and ground.ways[way].key != t.NOBODY
        row[KEYS] = max(row[KEYS], row[ROOT_BELIEF] * (row[LOOT] > 0), real * used)
    if way != t.NOBODY and ground.ways[way].key == t.NOBODY and not desk.patched[way]:
        row[FLAW] = max(row[FLAW], real)


@rule
def weigh_flaws(ground: Ground, desk: Desk, host: int) -> None:
    """Choose the next weakness to patch: where root is a prize the easiest way to it, and else the easiest way in.

    Then note how easy the host is to enter and to root, and the share of each that the patch would take away.
    """
    row, post, note, most = desk.obs[row_of(ground, host)], ground.posts[host], desk.notes[host], 0.0
    note.flaw, prized = t.NOBODY, post.value > 0 or row[LOOT] > 0
    for number in range(post.first_way, post.last_way):
        way = ground.ways[number]
        rank = (1e6 if way.root and prized else 1e-6 if way.kind == LOCAL else 1.0) / way.time
        if way.patch_ticks and not desk.patched[number] and rank > most:
            note.flaw, most = number, rank
    ease, rootable, ease_left, root_left = 0.0, 0.0, 0.0, 0.0
    for number in range(post.first_way, post.last_way):
        way, left = ground.ways[number], number != note.flaw
        easy = (not desk.patched[number]) * (1.0 if way.key == t.NOBODY else _NEEDS_KEY) / np.sqrt(way.time)
        inward = easy * (way.kind != LOCAL)
        ease, ease_left = max(ease, inward), max(ease_left, inward * left)
        rootable, root_left = max(rootable, easy * way.root), max(root_left, easy * way.root * left)
    row[EASE], row[ROOTABLE] = ease, rootable
    row[CLOSES], row[UNROOTS] = (ease - ease_left) / max(ease, 1e-9), (rootable - root_left) / max(rootable, 1e-9)
    row[PATCH_TIME] = 0 if note.flaw == t.NOBODY else 2 / (1 + _USUAL_PATCH / ground.ways[note.flaw].patch_ticks)


@rule
def _follow(ground: Ground, desk: Desk, host: int, source: int, strength: float) -> float:
    """Evidence on `host` names `source`. In another territory it is only a lead, until it is passed on."""
    if ground.posts[source].team == ground.posts[host].team:
        return _blame(ground, desk, source, strength, host)
    row = desk.obs[row_of(ground, host)]
    if strength >= row[LEAD]:
        desk.notes[host].lead, row[LEAD] = source, strength
    return strength if strength > 0.5 else _posterior(_UNSEEN, _likelihood(ground, source, host))


@rule
def _blame(ground: Ground, desk: Desk, host: int, strength: float, victim: int) -> float:
    """A strength of 0.5 is one alert, and a greater one is a probability."""
    row = desk.obs[row_of(ground, host)]
    row[AIM] = max(row[AIM], ground.rows[victim, NEARNESS] * (0.5 + ground.rows[victim, PATH]))
    if strength <= 0.5:
        row[CAUSED] += 1
        return _suspect(row, _likelihood(ground, host, victim))
    row[CAUSED] += 4
    row[BELIEF] += (1 - row[BELIEF]) * strength
    if strength == 1:
        _confirm(row)
    return strength


@rule
def _confirm(row: Any) -> None:
    """An attacker who is thrown out tends to come back the same way."""
    if not row[CONFIRMED]:
        row[HAZARD] += _RETURN_HAZARD * (1 - row[VISITS])
        row[BELIEF], row[CONFIRMED], row[VISITS] = 1, 0.5, (1 + row[VISITS]) / 2


@rule
def _likelihood(ground: Ground, source: int, victim: int) -> float:
    """How much likelier a foothold makes an alert that names it. Attackers, unlike users, favour what leads on."""
    lure = 0.5 + 1.5 * ground.rows[victim, PATH] + 0.5 * ground.rows[victim, VALUE]
    return lure * ACTIVITY / (ground.posts[source].false_source + 1e-9)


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
