"""What changes during an episode. Defenders see none of it but through their observations."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.records import record
from stockade.sims.cage4 import tables as t

# A host holds at most one session from phishing and one from its zone's attacker. Each lead gives one more, once.
MOST_SESSIONS = 2 * (t.HOSTS - t.PLACES) + int(t.LEADS.sum())
MOST_KNOWN = len(t.HEADQUARTERS) * t.PLACES + 1  # hosts, by one attacker
MOST_NUMBERS = 256  # of sessions, that an attacker remembers. The challenge's 500 steps bring a few dozen.
PID_BITS = 256  # Process numbers count from the last that a clean host has, and are flagged modulo this.
FREE, ARRIVING = -1, -2  # in place of a session's attacker

CLOCK = record(
    costs=f"{len(t.REWARD_PARTS)}f8",  # of this step
    blame=f"{t.ATTACKERS}f8",  # the same costs, by the zone that could have spared them
    failures="2i4",  # of users in this step: at work, and of access
    phase="i4",
    sessions="i4",  # No later slot is in use.
    mail="?",  # whether observations show any message
)
SUBNET = record(
    blocked="u2",  # bits, of the subnets whose traffic is turned away
    processes="u2",  # bits, of the places with an alert in this step
    connections="u2",
    shown="i8",  # all three, as the observation has them
    servers="u1",
    users="u1",
    visits="u1",
    visited=f"{t.SUBNETS * t.SERVERS}u1",  # the servers that its users turn to in this phase
)
HOST = record(
    failure="f4",  # the chance that local work fails
    installed="u2",  # bits of services; none where there is no such host
    running="u2",
    decoy_pid="i4",  # the latest
    sessions="u1",
    files="u1",  # bits, of what intruders have left
    wear=f"{t.SERVICES}u1",
)
SESSION = record(
    number="i4",  # as its attacker counts
    pid="i4",
    host="i2",
    attacker="i1",
    root="?",
    able="?",  # Only a session that was phished or handed over can scan, exploit or escalate.
)
ATTACKER = record(
    number="i4",  # of the session that its move goes through
    source="i2",  # that session's slot, in the step that the move falls due
    sessions="i2",
    numbers="i2",
    known="i2",
    target="i2",  # a place in `known`, or for a sweep a subnet
    subnets="u2",  # bits, of those that it can sweep
    move="i1",
    wait="i1",
    due="?",  # whether the move ended in this step
    worked="?",
    stirred="?",  # whether its sessions have changed in this step
)
JOB = record(action="i2", wait="i2")


class Tables(NamedTuple):
    phase_ends: NDArray[np.int64]
    last_step: NDArray[np.int64]  # (1,)


class State(NamedTuple):
    """E environments. Most rules take one environment's part of it, and call that the world."""

    clock: Any  # (E,)
    subnets: Any  # (E, subnets)
    hosts: Any  # (E, hosts)
    flagged: Any  # (E, hosts, words) bits, of the process numbers that an alert has ever named
    sessions: Any  # (E, slots)
    scans: Any  # (E, slots, known) the exploits that each session has seen an opening for
    attackers: Any  # (E, attackers)
    known: Any  # (E, attackers, known) hosts, in the order found
    stages: Any  # (E, attackers, hosts)
    numbers: Any  # (E, attackers, numbers) of every able session that it has had
    jobs: Any  # (E, defenders)
    outbox: Any  # (E, defenders) a byte to send with the next step, whose lowest bit is read first
    findings: Any  # (E, defenders) the files that its analysis found, in the step that it ended


def new_state(size: int) -> State:
    return State(
        clock=np.zeros(size, CLOCK),
        subnets=np.zeros((size, t.SUBNETS), SUBNET),
        hosts=np.zeros((size, t.HOSTS), HOST),
        flagged=np.zeros((size, t.HOSTS, PID_BITS // 32), np.uint32),
        sessions=np.zeros((size, MOST_SESSIONS), SESSION),
        scans=np.zeros((size, MOST_SESSIONS, MOST_KNOWN), np.uint8),
        attackers=np.zeros((size, t.ATTACKERS), ATTACKER),
        known=np.zeros((size, t.ATTACKERS, MOST_KNOWN), np.uint8),
        stages=np.zeros((size, t.ATTACKERS, t.HOSTS), np.uint8),
        numbers=np.zeros((size, t.ATTACKERS, MOST_NUMBERS), np.int32),
        jobs=np.zeros((size, t.DEFENDERS), JOB),
        outbox=np.zeros((size, t.DEFENDERS), np.uint8),
        findings=np.zeros((size, t.DEFENDERS), np.uint8),
    )


@rule
def charge(world: State, part: int, cost: float, zone: int) -> None:
    world.clock.costs[part] += cost
    world.clock.blame[zone] += cost


@rule
def alert_process(world: State, host: int) -> None:
    world.subnets[host // t.PLACES].processes |= 1 << host % t.PLACES


@rule
def alert_connection(world: State, host: int) -> None:
    world.subnets[host // t.PLACES].connections |= 1 << host % t.PLACES


@rule
def blocks(world: State, subnet: int, source: int) -> bool:
    return world.subnets[subnet].blocked >> source & 1 == 1
