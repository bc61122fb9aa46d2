"""Keeping track of what an attacker knows, and the mask that follows from it.

A move is legal unless what the attacker has seen proves it pointless. So the mask never hides a useful move, and
never depends on anything that the attacker has not found.
"""

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import fill, span
from stockade.sims.intrusion.state import (
    CHANGED,
    DOUBTED,
    REFUSED,
    RULED_OUT,
    WITH_DOUBTS,
    WITH_REFUSALS,
    Attacker,
)
from stockade.sims.intrusion.tables import ALWAYS, HIDDEN, NO_ROOT_KEY, NO_USER_KEY, OUTSIDE, Tables


@rule
def forget_everything(net: Tables, me: Attacker) -> None:
    for host in span(0, len(me.hosts)):
        known = me.hosts[host]
        known.facts = ALWAYS | HIDDEN | OUTSIDE | NO_USER_KEY | NO_ROOT_KEY | net.info.first_facts
        known.in_queues = known.legal = known.zone = known.found_from = known.depth = 0
        known.found_at = -1
        fill(me.marks[host], 0)
    fill(me.mask, False)
    fill(me.zone_numbers, 0)
    fill(me.seat.queued, 0)
    me.seat.legal = me.seat.zones_seen = 0


@rule
def enqueue(me: Attacker, queue: int, host: int) -> None:
    known = me.hosts[host]
    if not known.in_queues & 1 << queue:
        known.in_queues |= 1 << queue
        me.queues[queue, me.seat.queued[queue]] = host
        me.seat.queued[queue] += 1


@rule
def learn(me: Attacker, host: int, gained: int, lost: int) -> None:
    known = me.hosts[host]
    facts = (known.facts | gained) & ~lost
    if facts != known.facts:
        known.facts = facts
        enqueue(me, CHANGED, host)


@rule
def mark(me: Attacker, host: int, move: int, shown: int) -> None:
    if me.marks[host, move] != shown and me.marks[host, move] != RULED_OUT:
        me.marks[host, move] = shown
        enqueue(me, CHANGED, host)
        if shown == REFUSED:
            enqueue(me, WITH_REFUSALS, host)


@rule
def reconsider_refusals(me: Attacker, in_new_site: bool) -> None:
    """Any new foothold may get past a host's firewall, and one in a new site may get past a zone's."""
    for queue in range(WITH_REFUSALS, WITH_DOUBTS + 1 if in_new_site else WITH_DOUBTS):
        old, new = (REFUSED, DOUBTED) if queue == WITH_REFUSALS else (DOUBTED, 0)
        for position in range(me.seat.queued[queue]):
            host = me.queues[queue, position]
            me.hosts[host].in_queues &= ~(1 << queue)
            for move in span(0, me.marks.shape[1]):
                me.marks[host, move] = new if me.marks[host, move] == old else me.marks[host, move]
            enqueue(me, CHANGED, host)
            if new:
                enqueue(me, WITH_DOUBTS, host)
        me.seat.queued[queue] = 0


@rule
def refresh_mask(net: Tables, me: Attacker) -> None:
    """Rewrite the rows of the changed hosts. They stay in the queue, for observers and agents to read."""
    moves = me.marks.shape[1]
    for position in span(0, me.seat.queued[CHANGED]):
        host = np.uint64(me.queues[CHANGED, position])
        known, row, count = me.hosts[host], host * np.uint64(moves), 0
        known.in_queues &= ~(1 << CHANGED)
        facts = known.facts
        for move in span(0, moves):
            legal = ((net.clues[host, move] & facts) == 0) & ((me.marks[host, move] & (RULED_OUT | REFUSED)) == 0)
            me.mask[row + move] = legal
            count += legal
        me.seat.legal += count - known.legal
        known.legal = count
    if me.seat.legal == 0:
        me.mask[0] = True  # Samplers need one legal action, and a scan does no harm.
