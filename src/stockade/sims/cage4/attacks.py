"""What an attacker's move does when it falls due."""

from typing import Any

from stockade.core.compile import rule
from stockade.core.loops import signed
from stockade.core.streams import Streams, below, uniform
from stockade.sims.cage4 import attackers as a
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.hosts import draw_bit, flag, open_session, reckon_failure
from stockade.sims.cage4.state import State, alert_connection, alert_process, blocks

# Exploits as bits, with the one that attackers rank highest last.
_BRUTE_FORCE, _HTTP, _HTTPS, _SQL, _HARAKA = (1 << n for n in range(5))
_LOUD_NOTICED, _QUIET_NOTICED, _EXPLOIT_NOTICED = 0.75, 0.25, 0.95


@rule
def attack(world: State, zone: int, luck: Streams) -> bool:
    """Whether it worked. The session that it goes through may have been closed earlier in this step."""
    attacker = world.attackers[zone]
    if attacker.source == a.NO_SESSION:
        return False
    move, source = attacker.move, world.sessions[attacker.source]
    alive = source.attacker == zone
    if move == a.SEEK_DECOYS:  # It never uses what it finds.
        return alive
    if move == a.SWEEP:
        return alive and _sweep(world, zone, attacker.target)
    host = signed(world.known[zone, attacker.target])
    if move == a.ESCALATE:
        return _escalate(world, zone, host, alive and source.able, luck)
    if move == a.IMPACT:
        return alive and _has_root(world, host) and _stop_control(world.hosts[host])
    if move == a.DEGRADE:
        return _has_root(world, host) and _degrade(world.hosts[host])
    if not (alive and source.able) or blocks(world, host // t.PLACES, source.host // t.PLACES):
        return False
    if move == a.EXPLOIT:
        return _exploit(world, zone, host, signed(world.scans[attacker.source, attacker.target]), source.host, luck)
    running = world.hosts[host].running
    world.scans[attacker.source, attacker.target] = _openings(running)
    if running & t.DECOYS or uniform(luck, 0) < (_LOUD_NOTICED if move == a.LOUD_SCAN else _QUIET_NOTICED):
        alert_connection(world, host)
    _advance(world, zone, host, a.KNOWN, a.SCANNED)
    return True


@rule
def _advance(world: State, zone: int, host: int, old: int, new: int) -> None:
    if a.stage_of(world, zone, host) == old:
        world.stages[zone, host] += new - old


@rule
def _sweep(world: State, zone: int, subnet: int) -> bool:
    for host in range(subnet * t.PLACES, (subnet + 1) * t.PLACES):
        if world.stages[zone, host] != a.UNKNOWN:
            world.stages[zone, host] |= a.SWEPT
        elif world.hosts[host].installed:
            a.learn_of(world, zone, host, a.KNOWN)
    return True


@rule
def _openings(running: int) -> int:
    web = _HTTP * (running & t.ON_PORT_80 != 0) | _HTTPS * (running & t.FAKE_TOMCAT != 0)
    return _BRUTE_FORCE | web | _SQL * (web != 0 and running & t.MYSQL != 0) | _HARAKA * (running & t.ON_PORT_25 != 0)


@rule
def _exploit(world: State, zone: int, host: int, openings: int, origin: int, luck: Streams) -> bool:
    """Given a choice, it never takes the exploit that it ranks highest. No web or mail server is vulnerable."""
    if not openings:
        return False
    highest = _HARAKA
    while not openings & highest:
        highest >>= 1
    exploit, running = 1 << draw_bit(max(openings - highest, _BRUTE_FORCE), luck), world.hosts[host].running
    if exploit in (_HTTP, _HTTPS):
        on_port = running & (t.ON_PORT_80 if exploit == _HTTP else t.FAKE_TOMCAT)
        if on_port and not on_port & t.APACHE:
            alert_connection(world, host)
        return False
    if exploit == _BRUTE_FORCE:
        alert_connection(world, host)
        if uniform(luck, 0) < _EXPLOIT_NOTICED:
            alert_connection(world, origin)
    abroad = t.ZONE_OF[host // t.PLACES] != zone
    session = world.sessions[open_session(world, host, abroad, luck)]
    world.hosts[host].files |= t.EXPLOITED
    if exploit == _BRUTE_FORCE or uniform(luck, 0) < _EXPLOIT_NOTICED:
        alert_process(world, host)
        flag(world, session)
    _advance(world, zone, host, a.SCANNED, a.FINISHED if abroad else a.USER)
    return True


@rule
def _escalate(world: State, zone: int, host: int, able: bool, luck: Streams) -> bool:
    if not _has_root(world, host):
        chosen, count = 0, 0
        for slot in range(world.clock.sessions):
            if world.sessions[slot].host == host and world.sessions[slot].attacker == zone:
                count += 1
                chosen = slot if below(luck, 0, count) == 0 else chosen
        if not (count and able):
            return False
        world.sessions[chosen].root = True
        world.hosts[host].files |= t.ESCALATED
    _advance(world, zone, host, a.USER, a.ROOT)
    for subnet in range(t.SUBNETS if host % t.PLACES == 0 else 0):
        if t.LEADS[host // t.PLACES, subnet]:
            a.learn_of(world, zone, subnet * t.PLACES, a.KNOWN)
    return True


@rule
def _has_root(world: State, host: int) -> bool:
    found = False
    for slot in range(world.clock.sessions):
        found |= world.sessions[slot].host == host and world.sessions[slot].root
    return found


@rule
def _stop_control(host: Any) -> bool:
    if not host.running & t.CONTROL:
        return False
    host.running -= t.CONTROL
    reckon_failure(host)
    return True


@rule
def _degrade(host: Any) -> bool:
    for service in range(t.SERVICES):
        host.wear[service] = min(signed(host.wear[service]) + 1, t.WORN_OUT)
    reckon_failure(host)
    return True
