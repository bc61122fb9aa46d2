"""Orders and jobs as the defenders see them: what is allowed, who is busy, and what service is lost."""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import copy, fill, signed, span
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.picture import row_of
from stockade.sims.contest.state import IDLE, Desk
from stockade.sims.contest.tables import Ground

_USUAL_HOSTS = 60
_SLACK = 1e-9  # for rounding in the running sum of downtime


@rule
def open_desk(ground: Ground, desk: Desk) -> None:
    clock = desk.clock
    clock.now, clock.jobs, clock.decoys, clock.downtime = 0, 0, ground.terms.decoys, 0.0
    fill(desk.patched, False)
    for team in range(len(desk.teams)):
        desk.teams[team].downtime = desk.teams[team].signal = 0
        for row in range(desk.allowed.shape[1] // t.KINDS):
            fill(desk.obs[ground.terms.first_seat + team, row], 0.0)
        desk.obs[ground.terms.first_seat + team, 0, p.SIZE] = (
            2 * ground.terms.hosts / (ground.terms.hosts + _USUAL_HOSTS)
        )
        fill(desk.allowed[team], False)
        fill(desk.allowed[team, : 1 + t.SIGNALS * (len(desk.teams) > 1)], True)
    for host in range(ground.terms.hosts):
        note = desk.notes[host]
        note.outage, note.job, note.lead = 0.0, IDLE, t.NOBODY
        copy(ground.rows[host], desk.obs[row_of(ground, host)])
        p.weigh_flaws(ground, desk, host)
    clock.stale = True


@rule
def orders_allowed(row: Any, has_keys: bool, allowed: Any) -> None:
    """Which orders a host's row allows, when someone is free and a decoy is in stock."""
    free = row[p.BUSY] == 0
    allowed[t.ANALYSE] = allowed[t.EVICT] = allowed[t.REIMAGE] = allowed[t.SHUFFLE] = free
    allowed[t.ISOLATE], allowed[t.RECONNECT] = free & (row[p.ISOLATED] == 0), free & (row[p.ISOLATED] != 0)
    allowed[t.BLOCK], allowed[t.UNBLOCK] = free & (row[p.BLOCKED] == 0), free & (row[p.BLOCKED] != 0)
    allowed[t.PATCH], allowed[t.DECOY] = free & (row[p.PATCH_TIME] > 0), free & (row[p.DECOY] == 0)
    allowed[t.RESET], allowed[t.WARN] = free & has_keys, row[p.LEAD] > 0


@rule
def _review(ground: Ground, desk: Desk, host: int) -> None:
    post = ground.posts[host]
    allowed = desk.allowed[post.team, np.uint32(post.row * t.KINDS) :]
    orders_allowed(desk.obs[row_of(ground, host)], post.keys != 0, allowed)
    desk.clock.stale |= ground.terms.most_downtime < np.inf  # Under a floor, each order bears on all others.


@rule
def give_order(ground: Ground, desk: Desk, host: int, kind: int) -> bool:
    """Start a job that the mask allowed, unless an earlier order of this tick has used what it needs."""
    clock = desk.clock
    in_stock = kind != t.DECOY or clock.decoys > 0
    if possible := clock.jobs < ground.terms.staff and in_stock and _keeps_floor(ground, desk, host, kind):
        start_job(ground, desk, host, kind)
    return possible


@rule
def start_job(ground: Ground, desk: Desk, host: int, kind: int) -> None:
    clock = desk.clock
    if kind == t.WARN:
        p.pass_on(ground, desk, host)
    else:
        job = desk.jobs[clock.jobs]
        job.host, job.kind, job.due = host, kind, clock.now + ground.terms.job_ticks[kind]
        if kind == t.PATCH and desk.notes[host].flaw != t.NOBODY:
            job.due = clock.now + ground.ways[desk.notes[host].flaw].patch_ticks
        clock.jobs += 1
        clock.decoys -= kind == t.DECOY
        desk.notes[host].job = kind
    _recount(ground, desk, host, _side_effect(ground, host, kind))


@rule
def close_job(ground: Ground, desk: Desk, place: int, done: bool) -> None:
    """Free the person, and note what the job has done. The last job takes its place."""
    job, clock = desk.jobs[place], desk.clock
    host, kind = signed(job.host), signed(job.kind)
    clock.jobs -= 1
    last = desk.jobs[clock.jobs]
    job.host, job.kind, job.due = last.host, last.kind, last.due
    desk.notes[host].job = IDLE
    row = desk.obs[row_of(ground, host)]
    if not done:
        clock.decoys += kind == t.DECOY
    elif kind == t.EVICT:
        row[p.BELIEF], row[p.CONFIRMED] = row[p.ROOT_BELIEF], row[p.CONFIRMED] == 1
        row[p.ALERTS] = row[p.CAUSED] = row[p.AIM] = 0
    elif kind == t.REIMAGE:
        clock.decoys += row[p.DECOY] != 0
        fill(row[: p.HAZARD], 0.0)
        row[p.CONFIRMED] = row[p.DECOY] = 0
    elif kind == t.PATCH and desk.notes[host].flaw != t.NOBODY:
        desk.patched[desk.notes[host].flaw], row[p.FLAW] = True, 0
        p.weigh_flaws(ground, desk, host)
    elif kind == t.ISOLATE or kind == t.RECONNECT:
        row[p.ISOLATED] = kind == t.ISOLATE
    elif kind == t.BLOCK or kind == t.UNBLOCK:
        row[p.BLOCKED] = kind == t.BLOCK
    elif kind == t.DECOY:
        row[p.DECOY] = 1
    elif kind == t.RESET:
        row[p.KEYS] = row[p.ROOT_BELIEF] * (row[p.LOOT] > 0)
    _recount(ground, desk, host, -_side_effect(ground, host, kind))


@rule
def receive_alert(ground: Ground, desk: Desk, host: int, source: int, kind: int, way: int) -> None:
    """A decoy that has sprung is known to the attacker, so it goes back into stock."""
    row = desk.obs[row_of(ground, host)]
    p.note_alert(ground, desk, host, source, kind, way)
    if kind == t.DECOY_ALERT and row[p.DECOY]:
        row[p.DECOY] = 0
        desk.clock.decoys += 1
    _review(ground, desk, host)


@rule
def publish(ground: Ground, desk: Desk) -> None:
    """Write each defender's first row and mask."""
    clock, terms, actions = desk.clock, ground.terms, desk.allowed.shape[1]
    for host in range(terms.hosts if clock.stale else 0):
        _review(ground, desk, host)
        for kind in range(t.KINDS if terms.most_downtime < np.inf else 0):
            post = ground.posts[host]
            desk.allowed[post.team, post.row * t.KINDS + kind] &= _keeps_floor(ground, desk, host, kind)
    clock.stale = False
    time, free = min(clock.now / terms.ticks, 1.0), 1 - clock.jobs / terms.staff
    stock, availability = (
        max(clock.decoys, 0) / max(terms.decoys, 1),
        min(max(1 - clock.downtime / terms.service, 0.0), 1.0),
    )
    for team in span(0, len(desk.teams)):
        header, mask = desk.obs[np.uint64(terms.first_seat) + team, 0], desk.mask[np.uint64(terms.first_seat) + team]
        header[p.TIME], header[p.FREE], header[p.DECOYS_LEFT], header[p.AVAILABILITY] = time, free, stock, availability
        if clock.jobs >= terms.staff:
            fill(mask[t.KINDS : actions], False)
            continue
        copy(desk.allowed[team], mask)
        for row in span(1, 0 if clock.decoys > 0 else actions // t.KINDS):
            mask[row * np.uint64(t.KINDS) + np.uint64(t.DECOY)] = False


@rule
def raise_signal(ground: Ground, desk: Desk, team: int, signal: int) -> None:
    """Each defender sees the share of the others that show each signal. Raising one again lowers it."""
    teams = desk.teams
    old = teams[team].signal
    new = teams[team].signal = 0 if old == signal else signal
    for other in span(0, len(teams)):
        shares = desk.obs[np.uint64(ground.terms.first_seat) + other, 0, p.FIRST_SIGNAL - 1 :]
        for shown, change in ((np.int64(old), -1), (np.int64(new), 1)):
            if shown and other != team:
                shares[shown] = (np.rint(shares[shown] * (len(teams) - 1)) + change) / (len(teams) - 1)


@rule
def is_cut_off(ground: Ground, desk: Desk, host: int) -> bool:
    return desk.obs[row_of(ground, host)][p.ISOLATED] != 0 or desk.notes[host].job == t.REIMAGE


@rule
def _side_effect(ground: Ground, host: int, kind: int) -> float:
    """The downtime that a job causes on other hosts."""
    post = ground.posts[host]
    return post.reset_downtime if kind == t.RESET else post.shuffle_downtime if kind == t.SHUFFLE else 0.0


@rule
def _keeps_floor(ground: Ground, desk: Desk, host: int, kind: int) -> bool:
    if ground.terms.most_downtime == np.inf:
        return True
    more = max(t.OUTAGE[kind] - desk.notes[host].outage, 0.0) * ground.posts[host].downtime
    more += _side_effect(ground, host, kind)
    return more == 0 or desk.clock.downtime + more <= ground.terms.most_downtime + _SLACK * ground.terms.service


@rule
def _recount(ground: Ground, desk: Desk, host: int, elsewhere: float) -> None:
    row, note, post = desk.obs[row_of(ground, host)], desk.notes[host], ground.posts[host]
    row[p.BUSY] = note.job != IDLE
    outage = max(row[p.ISOLATED], t.BLOCKED_OUTAGE * row[p.BLOCKED], t.OUTAGE[note.job] if note.job != IDLE else 0.0)
    change, note.outage = (outage - note.outage) * post.downtime + elsewhere, outage
    desk.clock.downtime += change
    desk.teams[post.team].downtime += change
    _review(ground, desk, host)
