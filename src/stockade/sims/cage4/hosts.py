"""Services and sessions on a host."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from stockade.core.compile import rule, subroutine
from stockade.core.loops import fill, signed
from stockade.core.streams import Streams, below
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.state import ARRIVING, FREE, MOST_SESSIONS, PID_BITS, State


@rule
def count_bits(bits: int) -> int:
    count, left = 0, signed(bits)
    while left:
        count, left = count + 1, left & left - 1
    return count


@rule
def lowest_bit(bits: int) -> int:
    return trailing_zeros(signed(bits))


@subroutine
def draw_bit(bits: int, luck: Streams) -> int:
    """The position of one of the bits that are set."""
    left = signed(bits)
    for _ in range(below(luck, 0, count_bits(left))):
        left &= left - 1
    return lowest_bit(left)


@rule
def reinstall(host: Any) -> None:
    host.running, host.failure, host.decoy_pid, host.files = host.installed, 0.0, 0, 0
    fill(host.wear, 0)


@rule
def reckon_failure(host: Any) -> None:
    """A user works with any running service, decoys included."""
    wear = 0
    for service in range(t.SERVICES):
        wear += signed(host.wear[service]) * (host.running >> service & 1)
    host.failure = wear / (t.WORN_OUT * count_bits(host.running))


@rule
def next_pid(world: State, host: int, luck: Streams) -> int:
    """A little above the highest in use. So numbers come round again after a restore."""
    highest = signed(world.hosts[host].decoy_pid)
    for slot in range(world.clock.sessions if world.hosts[host].sessions else 0):
        if world.sessions[slot].host == host:
            highest = max(highest, world.sessions[slot].pid)
    return highest + 1 + below(luck, 0, 9)


@rule
def flag(world: State, session: Any) -> None:
    world.flagged[session.host, session.pid % PID_BITS // 32] |= 1 << session.pid % 32


@rule
def removable(world: State, session: Any) -> bool:
    return not session.root and world.flagged[session.host, session.pid % PID_BITS // 32] >> session.pid % 32 & 1 == 1


@rule
def open_session(world: State, host: int, able: bool, luck: Streams) -> int:
    """Its slot. The attacker of the host's zone takes it up at the end of the step."""
    slot, pid = 0, next_pid(world, host, luck)
    while slot < min(world.clock.sessions, MOST_SESSIONS - 1) and world.sessions[slot].attacker != FREE:
        slot += 1
    world.clock.sessions = max(world.clock.sessions, slot + 1)
    session = world.sessions[slot]
    session.host, session.pid, session.attacker, session.root, session.able = host, pid, ARRIVING, False, able
    fill(world.scans[slot], 0)
    world.hosts[host].sessions += 1
    world.attackers[t.ZONE_OF[host // t.PLACES]].stirred = True
    return slot


@rule
def close_session(world: State, session: Any) -> None:
    attacker = world.attackers[session.attacker]
    attacker.sessions -= 1
    attacker.stirred = True
    world.hosts[session.host].sessions -= 1
    session.host, session.attacker = t.NO_HOST, FREE
