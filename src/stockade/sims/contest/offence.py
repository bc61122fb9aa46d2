"""How an attack ends: by the rules of an intrusion, and then by what the defenders have changed."""

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import positions, signed
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.desk import is_cut_off
from stockade.sims.contest.footholds import origin_of
from stockade.sims.contest.state import AS_ROOT, AS_USER, KEY_STALE, ZONE_MOVED, Desk, Truth
from stockade.sims.contest.tables import Ground
from stockade.sims.intrusion import rules
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.knowledge import learn
from stockade.sims.intrusion.state import Attacker
from stockade.sims.intrusion.tables import Tables

NO_ALERT = -1
Rolls = tuple[float, float, float, float]  # for the attack, a second try on a softened host, a decoy and the sensor


@rule
def strike(
    net: Tables, ground: Ground, desk: Desk, truth: Truth, me: Attacker, attacker: int, action: int, rolls: Rolls
) -> tuple[bool, int, int, int]:
    """Play a move. Returns whether access was gained, and the kind, source and way of the alert."""
    host = signed(np.uint32(action) // np.uint32(len(net.moves)))
    number = action - host * len(net.moves)
    move, kind = net.moves[number], signed(net.moves[number].kind)
    roll = min(rolls[0], rolls[1]) if truth.facts[host].softened else rolls[0]
    outcome, cost = rules.attempt(net, me, host, number, roll)
    key = rules.credential_for(net, me, host, number)[1] if kind == i.LOGIN else t.NOBODY
    way, origin, alert = _way(ground, host, number, key), t.NOBODY, NO_ALERT
    tried = outcome == s.SUCCEEDED or outcome == s.UNLUCKY or outcome == s.ABSENT
    remote = kind == i.REMOTE or kind == i.LOGIN
    if not ground.tools[attacker, number]:
        outcome, tried = s.ABSENT, False
    elif tried and t.ALERT_OF[kind] != t.LOCAL_ALERT:
        row, zone = desk.obs[p.row_of(ground, host)], net.hosts[host].zone
        service = signed(net.credentials[key].service if kind == i.LOGIN else move.service) if remote else -1
        reached, origin = origin_of(net, truth, attacker, host, service, remote and row[p.BLOCKED] != 0)
        origin = t.NOBODY if kind == i.ENTRY else origin
        if kind != i.ENTRY and me.held[zone] & ZONE_MOVED and not me.hosts[host].facts & i.USER:
            outcome, tried = s.NOT_FOUND, False
            _lose_track(net, me, signed(zone))
        elif is_cut_off(ground, desk, host) or (remote and not reached):
            outcome, tried = s.BLOCKED, False
        elif remote and row[p.DECOY] and rolls[2] < ground.terms.deception:
            outcome, tried, alert = s.UNLUCKY, False, t.DECOY_ALERT
    if tried:
        alert = t.ALERT_OF[kind] if rolls[3] < ground.signs[number].noise * ground.posts[host].sensor else NO_ALERT
        if outcome == s.SUCCEEDED and way != t.NOBODY and desk.patched[way]:
            outcome = s.ABSENT
        elif key != t.NOBODY and me.held[key] & KEY_STALE:
            outcome = s.NO_KEY
            _drop_key(net, me, key)
    seat = me.seat
    seat.host, seat.move, seat.outcome, seat.waited = host, number, outcome, False
    seat.spent += cost
    truth.raiders[attacker].cost += cost
    if outcome == s.BLOCKED or outcome == s.ABSENT:
        rules.remember_refusal(net, me, host, number, outcome)
    elif outcome == s.SUCCEEDED and kind == i.SWEEP:
        _sweep(net, me, host)
    elif outcome == s.SUCCEEDED and kind < i.SCANS:
        learn(me, host, move.gains, 0)
    elif outcome == s.SUCCEEDED:
        return _gain_access(ground, truth, attacker, host, way, origin), alert, origin, way
    return False, alert, origin, way


@rule
def _way(ground: Ground, host: int, move: int, key: int) -> int:
    for way in range(ground.posts[host].first_way, ground.posts[host].last_way):
        if ground.ways[way].move == move and ground.ways[way].key == key:
            return signed(way)
    return t.NOBODY


@rule
def _gain_access(ground: Ground, truth: Truth, attacker: int, host: int, way: int, origin: int) -> bool:
    grip, post = truth.grips[attacker, host], ground.posts[host]
    if way == t.NOBODY or (access := AS_ROOT if ground.ways[way].root else AS_USER) <= grip.access:
        return False
    if not grip.access:
        grip.way, grip.origin = way, origin
    grip.access = access
    if access == AS_ROOT and post.value > 0:
        truth.raiders[attacker].windfall += ground.terms.breach * post.value * ground.goals[attacker, host].wanted
        if truth.facts[host].access < AS_ROOT:
            truth.harms[post.team].breach += ground.terms.breach * post.value
            truth.tally.breaches += 1
    return True


@rule
def _sweep(net: Tables, me: Attacker, host: int) -> None:
    """A sweep finds the new addresses of a zone that has moved."""
    for position in positions(net, net.places[net.hosts[host].site].sees):
        me.held[net.lists[position]] &= ~ZONE_MOVED
    rules.sweep(net, me, host)


@rule
def _lose_track(net: Tables, me: Attacker, zone: int) -> None:
    """The attacker must sweep again, except for what the internet sees, which has public names."""
    me.held[zone] &= ~ZONE_MOVED
    for position in positions(net, net.places[i.INTERNET].sees):
        if net.lists[position] == zone:
            return
    for position in positions(net, net.places[zone].members):
        host = signed(net.lists[position])
        if not me.hosts[host].facts & i.USER:
            learn(me, host, i.HIDDEN, 0)
    for place in range(len(me.held)):
        me.held[place] &= ~(s.SITE_SWEPT | s.ZONE_FOUND)
    for host in range(len(me.hosts)):
        learn(me, host, 0, i.SWEPT)


@rule
def _drop_key(net: Tables, me: Attacker, key: int) -> None:
    me.held[key] &= ~(s.KEY_HELD | KEY_STALE)
    level = net.credentials[key].grants
    for position in positions(net, net.credentials[key].opens):
        host, other = signed(net.lists[position]), False
        for place in positions(net, net.hosts[host].opened_by):
            other |= me.held[net.lists[place]] & s.KEY_HELD != 0 and net.credentials[net.lists[place]].grants == level
        if not other:
            learn(me, host, i.NO_ROOT_KEY if level == i.ROOT else i.NO_USER_KEY, 0)
