"""What the finite-state attackers know, and how they choose."""

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import signed
from stockade.core.streams import Streams, below
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.hosts import draw_bit
from stockade.sims.cage4.state import ARRIVING, MOST_NUMBERS, State

MOVES = (
    "DiscoverRemoteSystems",
    "AggressiveServiceDiscovery",
    "StealthServiceDiscovery",
    "DiscoverDeception",
    "ExploitRemoteService",
    "PrivilegeEscalate",
    "Impact",
    "DegradeServices",
)
SWEEP, LOUD_SCAN, QUIET_SCAN, SEEK_DECOYS, EXPLOIT, ESCALATE, IMPACT, DEGRADE = range(len(MOVES))
_DURATIONS = np.array([1, 1, 3, 2, 4, 2, 2, 2])

# The stage that an attacker believes it has reached on a host. `SWEPT` is added once it sweeps the subnet again.
UNKNOWN, KNOWN, SCANNED, USER, ROOT, FINISHED = range(0, 12, 2)
SWEPT = 1
_CHOICES = np.array(  # by stage, four that are equally likely
    [
        [SWEEP, SWEEP, LOUD_SCAN, QUIET_SCAN],
        [LOUD_SCAN, LOUD_SCAN, QUIET_SCAN, QUIET_SCAN],
        [SWEEP, SEEK_DECOYS, EXPLOIT, EXPLOIT],
        [SEEK_DECOYS, EXPLOIT, EXPLOIT, EXPLOIT],
        [SWEEP, SWEEP, ESCALATE, ESCALATE],
        [ESCALATE, ESCALATE, ESCALATE, ESCALATE],
        [SWEEP, SWEEP, IMPACT, DEGRADE],
        [IMPACT, IMPACT, DEGRADE, DEGRADE],
    ]
)
NO_SESSION = -1


@rule
def stage_of(world: State, zone: int, host: int) -> int:
    return signed(world.stages[zone, host]) & ~SWEPT


@rule
def learn_of(world: State, zone: int, host: int, stage: int) -> None:
    attacker = world.attackers[zone]
    if world.stages[zone, host] == UNKNOWN:
        world.stages[zone, host], world.known[zone, attacker.known] = stage, host
        attacker.known += 1


@rule
def intend(world: State, zone: int, luck: Streams) -> None:
    """Choose a move if it is free, and let a step of it pass. A move goes on even if the attacker is driven out."""
    attacker = world.attackers[zone]
    if attacker.sessions and not attacker.wait:
        stage = FINISHED
        while stage >= FINISHED:  # A host with a session is never finished, so this ends.
            attacker.target = below(luck, 0, attacker.known)
            stage = signed(world.stages[zone, world.known[zone, attacker.target]])
        attacker.move = _CHOICES[stage - KNOWN, below(luck, 0, 4)]
        if attacker.move == SWEEP:
            attacker.target = draw_bit(attacker.subnets, luck)
        # It never forgets a session's number, so after evictions many of its moves go through none.
        attacker.number = world.numbers[zone, below(luck, 0, attacker.numbers)]
        attacker.wait = _DURATIONS[attacker.move]
    attacker.due, attacker.worked = attacker.wait == 1, False
    attacker.wait = max(attacker.wait - 1, 0)
    if attacker.due:
        attacker.source = _slot_of(world, zone, attacker.number)


@rule
def take_stock(world: State, zone: int, luck: Streams) -> None:
    """At the end of a step in which its sessions changed. With none left it learns nothing until it has one again."""
    attacker = world.attackers[zone]
    attacker.stirred = False
    _take_up_arrivals(world, zone)
    if not attacker.sessions:
        return
    heir = below(luck, 0, attacker.sessions) if _slot_of(world, zone, 0) == NO_SESSION else -1
    stage = KNOWN if attacker.known else USER  # It knows what it holds only when it first wakes.
    for slot in range(world.clock.sessions):
        session = world.sessions[slot]
        if session.attacker == zone:
            if heir == 0:
                session.number = 0
            heir -= 1
            learn_of(world, zone, session.host, stage)
            attacker.subnets |= 1 << session.host // t.PLACES
            if session.able:
                _remember(world, zone, session.number)
    for index in range(attacker.known):
        host = signed(world.known[zone, index])
        if USER <= world.stages[zone, host] < FINISHED and not world.hosts[host].sessions:
            world.stages[zone, host] = KNOWN + SWEPT


@rule
def _take_up_arrivals(world: State, zone: int) -> None:
    highest = -1
    for slot in range(world.clock.sessions):
        if world.sessions[slot].attacker == zone:
            highest = max(highest, world.sessions[slot].number)
    for slot in range(world.clock.sessions):
        session = world.sessions[slot]
        if session.attacker == ARRIVING and t.ZONE_OF[session.host // t.PLACES] == zone:
            highest += 1
            session.attacker, session.number = zone, highest
            world.attackers[zone].sessions += 1


@rule
def _remember(world: State, zone: int, number: int) -> None:
    attacker = world.attackers[zone]
    for index in range(attacker.numbers):
        if world.numbers[zone, index] == number:
            return
    if attacker.numbers < MOST_NUMBERS:
        world.numbers[zone, attacker.numbers] = number
        attacker.numbers += 1


@rule
def _slot_of(world: State, zone: int, number: int) -> int:
    for slot in range(world.clock.sessions):
        if world.sessions[slot].attacker == zone and world.sessions[slot].number == number:
            return slot
    return NO_SESSION
