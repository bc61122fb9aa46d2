"""Orders and jobs as the defenders see them: what is allowed, who is busy, and what service is lost."""

import numpy as np

from stockade.core.compile import rule, subroutine
from stockade.core.loops import copy, fill, span
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.picture import row_of
from stockade.sims.contest.state import IDLE, Desk
from stockade.sims.contest.tables import Ground

_SLACK = 1e-9  # for rounding in the running sum of downtime


@rule
def open_desk(ground: Ground, desk: Desk) -> None:
    clock = desk.clock
    clock.now, clock.jobs, clock.decoys, clock.downtime = 0, 0, ground.terms.decoys, 0.0
    fill(desk.patched, False)
    for team in range(len(desk.teams)):
        desk.teams[team].downtime = desk.teams[team].signal = 0
        fill(desk.obs[ground.terms.first_seat + team, : desk.allowed.shape[1] // t.KINDS * p.WIDTH], 0.0)
        fill(desk.allowed[team], False)
        fill(desk.allowed[team, : 1 + t.SIGNALS * (len(desk.teams) > 1)], True)
    for host in range(ground.terms.hosts):
        note, post = desk.notes[host], ground.posts[host]
        note.outage, note.job, note.flaw, note.lead = 0.0, IDLE, t.NOBODY, t.NOBODY
        note.openings = post.last_way - post.first_way
        copy(ground.rows[host], desk.obs[row_of(ground, host)])
    review(ground, desk, 0, np.int64(ground.terms.hosts))


@subroutine
def review(ground: Ground, desk: Desk, first: int, last: int) -> None:
    """Work out which orders these hosts allow."""
    for host in range(first, last):
        row, post = desk.obs[row_of(ground, host)], ground.posts[host]
        allowed = desk.allowed[post.team, post.row * t.KINDS : (post.row + 1) * t.KINDS]
        fill(allowed, not row[p.BUSY])
        allowed[t.WARN] = row[p.LEAD] > 0
        if not row[p.BUSY]:
            allowed[t.PATCH] = row[p.FLAW] > 0
            allowed[t.ISOLATE], allowed[t.RECONNECT] = row[p.ISOLATED] == 0, row[p.ISOLATED] != 0
            allowed[t.BLOCK], allowed[t.UNBLOCK] = row[p.BLOCKED] == 0, row[p.BLOCKED] != 0
            allowed[t.DECOY] = row[p.DECOY] == 0 and desk.clock.decoys > 0
            allowed[t.RESET] = post.keys != 0
            for kind in range(t.KINDS if ground.terms.most_downtime < np.inf else 0):
                allowed[kind] &= _keeps_floor(ground, desk, host, kind)


@rule
def give_order(ground: Ground, desk: Desk, host: int, kind: int) -> bool:
    """Start a job that the mask allowed, unless an earlier order of this tick has used what it needs."""
    clock = desk.clock
    if clock.jobs >= ground.terms.staff or (kind == t.DECOY and clock.decoys <= 0):
        return False
    if not _keeps_floor(ground, desk, host, kind):
        return False
    if kind == t.WARN:
        p.pass_on(ground, desk, host)
    else:
        job = desk.jobs[clock.jobs]
        job.host, job.kind, job.due = host, kind, clock.now + ground.terms.job_ticks[kind]
        clock.jobs += 1
        clock.decoys -= kind == t.DECOY
        desk.notes[host].job = kind
    _recount(ground, desk, host, _side_effect(ground, host, kind), kind == t.DECOY and clock.decoys == 0)
    return True


@rule
def close_job(ground: Ground, desk: Desk, place: int, done: bool) -> None:
    """Free the person, and note what the job has done. The last job takes its place."""
    job, clock = desk.jobs[place], desk.clock
    host, kind = np.int64(job.host), np.int64(job.kind)
    clock.jobs -= 1
    last = desk.jobs[clock.jobs]
    job.host, job.kind, job.due = last.host, last.kind, last.due
    desk.notes[host].job = IDLE
    row, decoys = desk.obs[row_of(ground, host)], clock.decoys
    if not done:
        clock.decoys += kind == t.DECOY
    elif kind == t.EVICT:
        row[p.BELIEF], row[p.CONFIRMED] = row[p.ROOT_BELIEF], row[p.CONFIRMED] == 1
        row[p.ALERTS] = row[p.CAUSED] = 0
    elif kind == t.REIMAGE:
        clock.decoys += row[p.DECOY] != 0
        row[p.BELIEF] = row[p.ROOT_BELIEF] = row[p.ALERTS] = row[p.CAUSED] = row[p.CONFIRMED] = row[p.DECOY] = 0
    elif kind == t.PATCH and desk.notes[host].flaw != t.NOBODY:
        note = desk.notes[host]
        desk.patched[note.flaw], note.flaw, note.openings = True, t.NOBODY, note.openings - 1
        row[p.FLAW], row[p.FLAW_ODDS], row[p.OPENINGS] = 0, 0, 1 / note.openings if note.openings else 0
    elif kind == t.ISOLATE or kind == t.RECONNECT:
        row[p.ISOLATED] = kind == t.ISOLATE
    elif kind == t.BLOCK or kind == t.UNBLOCK:
        row[p.BLOCKED] = kind == t.BLOCK
    elif kind == t.DECOY:
        row[p.DECOY] = 1
    elif kind == t.RESET:
        row[p.KEYS] = row[p.ROOT_BELIEF] * (row[p.LOOT] > 0)
    _recount(ground, desk, host, -_side_effect(ground, host, kind), decoys == 0 and clock.decoys > 0)


@subroutine
def receive_alert(ground: Ground, desk: Desk, host: int, source: int, kind: int, way: int) -> None:
    """A decoy that has sprung is known to the attacker, so it goes back into stock."""
    row = desk.obs[row_of(ground, host)]
    had, sprung = (row[p.FLAW] > 0, row[p.LEAD] > 0), kind == t.DECOY_ALERT and row[p.DECOY] != 0
    p.note_alert(ground, desk, host, source, kind, way)
    if sprung:
        row[p.DECOY] = 0
        desk.clock.decoys += 1
    if sprung or had != (row[p.FLAW] > 0, row[p.LEAD] > 0):
        everywhere = sprung and desk.clock.decoys == 1
        review(ground, desk, 0 if everywhere else host, np.int64(ground.terms.hosts) if everywhere else host + 1)


@rule
def publish(ground: Ground, desk: Desk) -> None:
    """Write each defender's first row and mask."""
    clock, terms, teams = desk.clock, ground.terms, len(desk.teams)
    for team in range(teams):
        header, mask = desk.obs[terms.first_seat + team], desk.mask[terms.first_seat + team]
        header[p.TIME], header[p.FREE] = min(clock.now / terms.ticks, 1.0), 1 - clock.jobs / terms.staff
        header[p.DECOYS_LEFT] = clock.decoys / max(terms.decoys, 1)
        header[p.AVAILABILITY] = min(max(1 - clock.downtime / terms.service, 0.0), 1.0)
        copy(desk.allowed[team], mask)
        if clock.jobs >= terms.staff:
            fill(mask[t.KINDS : desk.allowed.shape[1]], False)


@rule
def raise_signal(ground: Ground, desk: Desk, team: int, signal: int) -> None:
    """Each defender sees the share of the others that show each signal. Raising one again lowers it."""
    teams = desk.teams
    old = teams[team].signal
    new = teams[team].signal = 0 if old == signal else signal
    for other in span(0, len(teams)):
        shares = desk.obs[np.uint64(ground.terms.first_seat) + other, p.FIRST_SIGNAL - 1 :]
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
    more = max(t.OUTAGE[kind] - desk.notes[host].outage, 0.0) * ground.posts[host].downtime
    more += _side_effect(ground, host, kind)
    return more == 0 or desk.clock.downtime + more <= ground.terms.most_downtime + _SLACK * ground.terms.service


@subroutine
def _recount(ground: Ground, desk: Desk, host: int, elsewhere: float, everywhere: bool) -> None:
    row, note, post = desk.obs[row_of(ground, host)], desk.notes[host], ground.posts[host]
    row[p.BUSY] = note.job != IDLE
    outage = max(row[p.ISOLATED], t.BLOCKED_OUTAGE * row[p.BLOCKED], t.OUTAGE[note.job] if note.job != IDLE else 0.0)
    change, note.outage = (outage - note.outage) * post.downtime + elsewhere, outage
    desk.clock.downtime += change
    desk.teams[post.team].downtime += change
    everywhere |= change != 0 and ground.terms.most_downtime < np.inf
    review(ground, desk, 0 if everywhere else host, np.int64(ground.terms.hosts) if everywhere else host + 1)
