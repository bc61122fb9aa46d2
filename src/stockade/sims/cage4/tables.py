"""What is the same in every episode: subnets, who may talk to whom, penalties, and the numbering of actions."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.records import record

# In alphabetical order, as observations and actions list them.
SUBNET_NAMES = tuple(
    f"{name}_subnet"
    for name in (
        "admin_network",
        "contractor_network",
        "internet",
        "office_network",
        "operational_zone_a",
        "operational_zone_b",
        "public_access_zone",
        "restricted_zone_a",
        "restricted_zone_b",
    )
)
SUBNETS = len(SUBNET_NAMES)
ADMIN, CONTRACTOR, INTERNET, OFFICE, OPERATIONAL_A, OPERATIONAL_B, PUBLIC, RESTRICTED_A, RESTRICTED_B = range(SUBNETS)
HEADQUARTERS = (ADMIN, OFFICE, PUBLIC)

# A host's number is its subnet times `PLACES`, plus its place. Servers come first. Routers play no part.
LEAST_SERVERS, SERVERS, LEAST_USERS, USERS = 1, 6, 3, 10
PLACES = SERVERS + USERS
HOSTS = SUBNETS * PLACES
HOST_NAMES = tuple(
    f"{subnet}_{kind}_host_{number}"
    for subnet in SUBNET_NAMES
    for kind, count in (("server", SERVERS), ("user", USERS))
    for number in range(count)
)

ZONES = ((RESTRICTED_A,), (OPERATIONAL_A,), (RESTRICTED_B,), (OPERATIONAL_B,), HEADQUARTERS)
DEFENDERS, ATTACKERS = len(ZONES), len(ZONES) + 1  # Each zone has one of each, and the contractors have an attacker.
AGENT_NAMES = tuple(f"blue_agent_{number}" for number in range(DEFENDERS))
ZONE_SIZES = np.array([len(zone) for zone in ZONES])
ZONE_SUBNETS = np.array([(*zone, 0, 0)[:3] for zone in ZONES])
UNDEFENDED = DEFENDERS  # the number of the contractors' zone
ZONE_OF = np.array([next((n for n, zone in enumerate(ZONES) if each in zone), UNDEFENDED) for each in range(SUBNETS)])

PHASES, STEPS = 3, 500


def _both_ways(pairs: Iterable[tuple[int, int]]) -> NDArray[np.bool_]:
    linked = np.zeros((SUBNETS, SUBNETS), np.bool_)
    for one, other in pairs:
        linked[one, other] = linked[other, one] = True
    return linked


_GATEWAYS = [(RESTRICTED_A, OPERATIONAL_A), (RESTRICTED_B, OPERATIONAL_B)]
_OPEN = (*HEADQUARTERS, CONTRACTOR, INTERNET, RESTRICTED_A, RESTRICTED_B)
_USUAL = [*itertools.combinations(_OPEN, 2), *_GATEWAYS]

# By phase and pair of subnets. During its mission, a restricted zone talks to headquarters alone.
PERMITTED = np.array(
    [
        _both_ways(pair for pair in _USUAL if on_mission not in pair or {*pair} & {*HEADQUARTERS})
        for on_mission in (None, RESTRICTED_A, RESTRICTED_B)
    ]
)
# Whose servers users visit. The three subnets of headquarters never visit each other.
VISITED = PERMITTED & ~_both_ways(itertools.combinations(HEADQUARTERS, 2)) | np.eye(SUBNETS, dtype=np.bool_)

# Root on a subnet's first server reveals the first server of these.
LEADS = _both_ways(
    [*_GATEWAYS, (PUBLIC, ADMIN), (PUBLIC, OFFICE), *((CONTRACTOR, n) for n in (RESTRICTED_A, RESTRICTED_B, PUBLIC))]
)

REWARD_PARTS = ("local_work", "access", "impact", "restore")
LOCAL_WORK, ACCESS, IMPACT, RESTORING = range(len(REWARD_PARTS))
_PENALTIES = {  # for failed work, failed access and an impact, in each phase
    CONTRACTOR: ((0, 5, 5), (0, 0, 0), (0, 0, 0)),
    INTERNET: ((0, 0, 0),) * PHASES,
    OPERATIONAL_A: ((1, 1, 1), (10, 0, 10), (1, 1, 1)),
    OPERATIONAL_B: ((1, 1, 1), (1, 1, 1), (10, 0, 10)),
    RESTRICTED_A: ((1, 3, 1), (2, 1, 3), (1, 3, 3)),
    RESTRICTED_B: ((1, 3, 1), (1, 1, 1), (2, 1, 3)),
} | dict.fromkeys(HEADQUARTERS, ((1, 1, 3),) * PHASES)
PENALTIES = np.array([_PENALTIES[subnet] for subnet in range(SUBNETS)], np.float64)  # (subnet, phase, part)
RESTORE_COST = 1.0

FALSE_ALARM = PHISHING = 0.01  # for each thing that a user does

# A host's services, as bits. The last four are decoys.
SERVICES = 9
SSH, CONTROL, APACHE, MYSQL, SMTP, FAKE_APACHE, FAKE_TOMCAT, FAKE_HARAKA, FAKE_VSFTPD = (
    1 << n for n in range(SERVICES)
)
DECOYS = FAKE_APACHE | FAKE_TOMCAT | FAKE_HARAKA | FAKE_VSFTPD
ON_PORT_80, ON_PORT_25 = APACHE | FAKE_APACHE | FAKE_VSFTPD, SMTP | FAKE_HARAKA
WORN_OUT = 5  # After this many degradations a service always fails.

# Kinds of defenders' action, in the order of their numbers.
ACTION_KINDS = (
    "Analyse", "Monitor", "Remove", "Restore", "Sleep", "AllowTrafficZone", "BlockTrafficZone", "DeployDecoy",
)  # fmt: skip
ANALYSE, MONITOR, REMOVE, RESTORE, SLEEP, ALLOW, BLOCK, DECOY = range(len(ACTION_KINDS))
DURATIONS = np.array([2, 1, 3, 5, 1, 1, 1, 2])
NO_HOST = -1
ORDER = record(kind="i2", host="i2", subnet="i2", source="i2")


def _orders(zone: tuple[int, ...]) -> list[tuple[int, int, int, int]]:
    on_hosts = [(subnet * PLACES + place, subnet, 0) for subnet in zone for place in range(PLACES)]
    on_links = [(NO_HOST, subnet, source) for subnet in zone for source in range(SUBNETS) if source != subnet]
    targets = {MONITOR: [(NO_HOST, 0, 0)], SLEEP: [(NO_HOST, 0, 0)], ALLOW: on_links, BLOCK: on_links}
    return [(kind, *target) for kind in range(len(ACTION_KINDS)) for target in targets.get(kind, on_hosts)]


def _name(kind: int, host: int, subnet: int, source: int) -> str:
    if kind in (ALLOW, BLOCK):
        return f"{ACTION_KINDS[kind]} {SUBNET_NAMES[subnet]} <- {SUBNET_NAMES[source]}"
    return ACTION_KINDS[kind] if host == NO_HOST else f"{ACTION_KINDS[kind]} {HOST_NAMES[host]}"


ACTION_NAMES = tuple(tuple(_name(*order) for order in _orders(zone)) for zone in ZONES)
ACTION_COUNTS = np.array([len(names) for names in ACTION_NAMES])
ACTIONS = int(ACTION_COUNTS.max())
# By defender and action. Any number past a defender's own sleeps.
ORDERS: Any = np.array([(_orders(zone) + [(SLEEP, NO_HOST, 0, 0)] * ACTIONS)[: ACTIONS + 1] for zone in ZONES], ORDER)
FIRST_ACTION = np.array([[list(row).index(kind) for kind in range(len(ACTION_KINDS))] for row in ORDERS["kind"]])

# An observation is the phase, a block for each of the defender's subnets, and the messages of the other defenders.
AT_BLOCKED, AT_FORBIDDEN, AT_PROCESSES = SUBNETS, 2 * SUBNETS, 3 * SUBNETS
AT_CONNECTIONS, BLOCK_SIZE = AT_PROCESSES + PLACES, AT_PROCESSES + 2 * PLACES
MESSAGE_BITS = 8
OBS_SIZES = 1 + BLOCK_SIZE * ZONE_SIZES + (DEFENDERS - 1) * MESSAGE_BITS
OBS_SIZE = int(OBS_SIZES.max())
# What an analysis finds, as bits. CybORG tells the defender, but its stock wrappers leave that out of the observation.
FILES = ("cmd.sh", "escalate.sh")
EXPLOITED, ESCALATED = 1, 2
