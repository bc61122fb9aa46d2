"""What the defender cannot see, and what each move does to it.

Nothing here draws a random number. So the simulator can sample one outcome, and a belief can list them all.
"""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.sims.cage2 import tables as t

WAIT, SWEEP, SCAN, EXPLOIT, ESCALATE, IMPACT = range(6)

# Once Op_Server0 has been restored, CybORG no longer finds the process of its service, so nothing can stop it.
RUNNING, STOPPED, UNSTOPPABLE = range(3)

SETS = (
    "held",  # the attacker has a session
    "lasting",  # one that Remove does not end
    "root",
    "malware",  # Analyse finds a file
    # Meander's own lists, which need not be true:
    "mapped",  # it knows the subnet
    "swept",
    "known",  # it knows the address
    "scanned",
    "exploited",
    "escalated",
)
WORLD = np.dtype(
    [
        *((name, "i2") for name in SETS),
        ("attacker", "i1"),
        ("stage", "i1"),  # of B_line's plan
        ("entry", "i1"),  # the user host that B_line chose, or 0 before it has
        ("service", "i1"),
        ("offered", "u1", t.HOSTS),  # the exploits that the last scan of each host suggested
    ],
    align=True,
)


@rule
def same(one: Any, other: Any) -> bool:
    differs = (one.held ^ other.held) | (one.lasting ^ other.lasting) | (one.root ^ other.root)
    differs |= (one.malware ^ other.malware) | (one.mapped ^ other.mapped) | (one.swept ^ other.swept)
    differs |= (one.known ^ other.known) | (one.scanned ^ other.scanned) | (one.exploited ^ other.exploited)
    differs |= (one.escalated ^ other.escalated) | (one.attacker ^ other.attacker) | (one.stage ^ other.stage)
    if differs | (one.entry ^ other.entry) | (one.service ^ other.service):
        return False
    for host in range(t.HOSTS):
        differs |= one.offered[host] ^ other.offered[host]
    return differs == 0


@rule
def fits(decoys: Any, decoy: int, host: int) -> bool:
    return t.DECOY_RUNS[host, decoy] and not (t.OPEN[host] | decoys[host]) & t.DECOY_NEEDS[decoy]


@rule
def arrange(decoys: Any, kind: int, host: int) -> int:
    """Apply a defender's action to the exploits that each host's decoys attract. Returns where one started, or -1."""
    if kind == t.RESTORE:
        decoys[host] = 0
    elif kind >= t.FIRST_DECOY and fits(decoys, kind - t.FIRST_DECOY, host):
        decoys[host] |= t.DECOY_OPENS[kind - t.FIRST_DECOY]
        return host
    return -1


@rule
def defend(world: Any, kind: int, host: int) -> bool:
    """Apply a defender's action to the attacker's sessions. Returns whether it was an analysis that found a file."""
    bit = 1 << host
    if kind == t.RESTORE:
        world.held &= ~bit
        world.lasting &= ~bit
        world.root &= ~bit
        world.malware &= ~bit
        if host == t.SERVER:
            world.service = UNSTOPPABLE
    elif kind == t.REMOVE:
        world.held &= world.lasting | ~bit
    return kind == t.ANALYSE and world.malware & bit != 0


@rule
def exploit_chance(offered: int, exploit: int) -> float:
    if not offered >> exploit & 1:
        return 0.0
    others = t.size(offered) - 1
    if offered >> exploit == 1:
        return t.TOP_CHOICE if others else 1.0
    return (1 - t.TOP_CHOICE) / others


@rule
def attack(
    world: Any, decoys: Any, started: int, move: int, host: int, exploit: int, noticed: bool
) -> tuple[bool, int]:
    """Returns whether the attacker thinks that the move worked, and the activity that shows on `host`.

    CybORG names an activity by counting new processes, and counts among them a decoy `started` in this step.
    """
    bit, beside_decoy = 1 << host, started == host
    if move in (ESCALATE, IMPACT):
        if host == t.FOOTHOLD:  # The first session is part of the backup, and is worth nothing.
            return True, t.QUIET
        if not world.held & bit:
            return False, t.QUIET
        if move == IMPACT and world.service == RUNNING:
            world.service = STOPPED
        world.malware |= bit & ~world.root
        world.lasting |= bit
        world.root |= bit
        return True, t.QUIET
    if bit & t.OPERATIONAL and not world.held & t.ENTERPRISE:
        return move == SCAN, t.QUIET  # A blocked scan succeeds, and finds nothing.
    if move == SCAN:
        world.offered[host] = ports = t.OPEN[host] | decoys[host]
        return True, t.QUIET if beside_decoy and t.size(ports) + t.IDLE_PORTS[host] < 3 else t.SCAN
    if move == EXPLOIT:
        return _exploit(world, decoys, beside_decoy, host, exploit, noticed)
    return True, t.QUIET


@rule
def _exploit(world: Any, decoys: Any, beside_decoy: bool, host: int, exploit: int, noticed: bool) -> tuple[bool, int]:
    bit, gain = 1 << host, t.GAIN[host, exploit]
    if not world.offered[host]:
        return False, t.QUIET
    if gain < t.USER:
        if gain == t.NOTHING and not decoys[host] >> exploit & 1:
            return False, t.QUIET
        return False, t.EXPLOIT if exploit == t.SSH or beside_decoy else t.SCAN
    world.held |= bit
    if exploit == t.SSH:
        world.lasting |= bit
        return True, t.EXPLOIT
    world.malware |= bit
    if gain == t.ROOT:
        world.root |= bit
    if gain == t.ROOT or not noticed:
        world.lasting |= bit
    return True, t.EXPLOIT if noticed else t.QUIET if beside_decoy else t.SCAN
