"""The challenge's network and actions. They never change, so compiled code holds them as constants.

A set of hosts is a number with a bit for each, and so is a set of exploits.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stockade.core.compile import rule

# What an exploit gets from a real service. `NOTHING` leaves no trace, and `REFUSED` is a failed guess of passwords.
NOTHING, REFUSED, USER, ROOT = range(4)

EXPLOITED_PORTS = (22, 3389, 139, 80, 443, 3390, 25, 21)  # one for each exploit, from the least preferred
EXPLOITS, SSH = len(EXPLOITED_PORTS), 0
TOP_CHOICE, DETECTION = 0.75, 0.95


class _Host(NamedTuple):
    windows: bool
    services: dict[int, int]  # by port
    tenths: int  # of a point, lost for each step that the attacker has root
    reveals: str = ""  # the host whose address is found on it


_GATEWAY = {22: USER}
_INTERNAL = {22: USER, 80: USER, 135: NOTHING, 139: NOTHING, 443: USER, 445: NOTHING, 3389: ROOT}
_HOSTS = {
    "Defender": _Host(False, {22: REFUSED, 53: NOTHING, 68: NOTHING}, 1),
    "Enterprise0": _Host(False, _GATEWAY, 10),
    "Enterprise1": _Host(True, _INTERNAL, 10),
    "Enterprise2": _Host(True, _INTERNAL, 10, "Op_Server0"),
    "Op_Host0": _Host(False, _GATEWAY, 1),
    "Op_Host1": _Host(False, _GATEWAY, 1),
    "Op_Host2": _Host(False, _GATEWAY, 1),
    "Op_Server0": _Host(False, _GATEWAY, 10),
    "User0": _Host(True, {21: ROOT, 22: USER}, 0),
    "User1": _Host(True, {21: ROOT, 22: USER}, 1, "Enterprise1"),
    "User2": _Host(True, {135: NOTHING, 139: ROOT, 445: NOTHING, 3389: USER}, 1, "Enterprise1"),
    "User3": _Host(False, {25: ROOT, 80: USER, 443: USER, 3389: NOTHING}, 1, "Enterprise0"),
    "User4": _Host(False, {22: USER, 25: ROOT, 80: USER, 443: USER, 3390: ROOT}, 1, "Enterprise0"),
}
HOST_NAMES = tuple(_HOSTS)
HOSTS = len(HOST_NAMES)
ENTERPRISE2, SERVER, FOOTHOLD = map(HOST_NAMES.index, ("Enterprise2", "Op_Server0", "User0"))


def _named(*starts: str) -> int:
    return sum(1 << number for number, name in enumerate(HOST_NAMES) if name.startswith(starts))


def _exploits(ports: Iterable[int]) -> int:
    return sum(1 << EXPLOITED_PORTS.index(port) for port in ports if port in EXPLOITED_PORTS)


USERS, ENTERPRISE, OPERATIONAL = _named("User"), _named("Enterprise"), _named("Op_")
_SUBNETS = (USERS, ENTERPRISE | _named("Defender"), OPERATIONAL)

SUBNET = np.array([next(each for each in _SUBNETS if each >> host & 1) for host in range(HOSTS)])
REVEALS = np.array([_named(host.reveals) if host.reveals else 0 for host in _HOSTS.values()])
TENTHS = np.array([host.tenths for host in _HOSTS.values()])
OPEN = np.array([_exploits(host.services) for host in _HOSTS.values()])
IDLE_PORTS = np.array([len(host.services.keys() - EXPLOITED_PORTS) for host in _HOSTS.values()])
GAIN = np.array([[host.services.get(port, NOTHING) for port in EXPLOITED_PORTS] for host in _HOSTS.values()])
IMPACT_COST, RESTORE_COST = 10.0, 1.0


class _Decoy(NamedTuple):
    port: int
    needs_free: int
    windows: bool | None  # None if it runs anywhere


_DECOYS = {
    "DecoyApache": _Decoy(80, 80, None),
    "DecoyFemitter": _Decoy(21, 21, True),
    "DecoyHarakaSMPT": _Decoy(25, 25, False),
    "DecoySmss": _Decoy(139, 139, True),
    "DecoySSHD": _Decoy(22, 22, None),
    "DecoySvchost": _Decoy(3389, 3389, True),
    "DecoyTomcat": _Decoy(443, 443, None),
    "DecoyVsftpd": _Decoy(80, 21, False),
}
DECOYS = len(_DECOYS)
DECOY_OPENS = np.array([_exploits([decoy.port]) for decoy in _DECOYS.values()])
DECOY_NEEDS = np.array([_exploits([decoy.needs_free]) for decoy in _DECOYS.values()])
DECOY_RUNS = np.array(
    [[decoy.windows in (None, host.windows) for decoy in _DECOYS.values()] for host in _HOSTS.values()]
)

KIND_NAMES = ("Analyse", "Remove", *_DECOYS, "Restore")
IDLE, ANALYSE, REMOVE, FIRST_DECOY, RESTORE = -1, 0, 1, 2, len(KIND_NAMES) - 1
ACTION_NAMES = ("Sleep", "Monitor", *(f"{kind} {host}" for kind in KIND_NAMES for host in HOST_NAMES))
ACTIONS = len(ACTION_NAMES)

# A host's four bits of the observation are its activity and then its alert, each high bit first.
QUIET, SCAN, EXPLOIT = 0b00, 0b10, 0b11
CLEAN, UNKNOWN, BREACHED, PRIVILEGED = 0b00, 0b10, 0b01, 0b11
OBS_SIZE = 4 * HOSTS


@rule
def action_number(kind: int, host: int) -> int:
    return 2 + kind * HOSTS + host


@rule
def kind_and_host(action: int) -> tuple[int, int]:
    """Monitor is as idle as Sleep, because every step ends with one."""
    if not 2 <= action < ACTIONS:
        return IDLE, 0
    return (action - 2) // HOSTS, (action - 2) % HOSTS


@rule
def size(members: int) -> int:
    count = 0
    while members:
        members, count = members & (members - 1), count + 1
    return count


@rule
def member(members: int, place: int) -> int:
    """Counting from the lowest. There must be that many."""
    for _ in range(place):
        members &= members - 1
    return size((members & -members) - 1)
