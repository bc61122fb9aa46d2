"""Networks as the arrays that the rules read. Every array has the network first and is padded to the largest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.records import record

# Kinds of move. The four scans are also the first four moves, in NASim's order.
SCAN_SERVICES, SCAN_OS, SWEEP, SCAN_PROCESSES, REMOTE, LOCAL, ENTRY, LOGIN = range(8)
SCANS = 4

INTERNET = 0  # the site and the source that an attacker holds from the start

# Facts that an attacker knows about a host. A move's *clue* on a host is the facts that each make it pointless there.
(
    ALWAYS,
    HIDDEN,
    OUTSIDE,  # no foothold
    USER,  # a foothold, of either level
    ROOT,
    KNOWS_SERVICES,
    KNOWS_OS,
    KNOWS_PROCESSES,
    SWEPT,
    NO_USER_KEY,
    NO_ROOT_KEY,
    LISTED,  # by a sweep, which a host found by phishing is not yet
) = (1 << bit for bit in range(12))
APPLIES = 1 << 15  # In a clue only: the truth, which no fact reveals.
EVIDENCE = ALWAYS | KNOWS_SERVICES | KNOWS_OS | KNOWS_PROCESSES | NO_USER_KEY | NO_ROOT_KEY


# Indices are unsigned, because Numba tests a signed one for wrapping around.
INFO = record(
    targets="u4",
    first_facts="u4",  # known of every host from the start
    contacts="u4",  # list of the hosts open to an entry weakness
    service_words="u4",
    first_login="u4",  # the move that logs in as user; the next logs in as root
    os_column="u4",
    service_column="u4",
    process_column="u4",
    sure_when_owned="?",  # an exploit of a host that is already held skips its roll
    tells_blocked="?",  # a blocked attack looks different from one on a missing weakness
    ends_when_stuck="?",
)
HOST = record(
    value="f8",
    discovery_value="f8",
    zone="u4",
    site="u4",
    source="u4",
    destination="u4",
    stores="u4",  # list of credentials
    opened_by="u4",  # list of credentials, cheapest first
    address="2u4",  # the two columns of its row that NASim's address sets
    is_target="?",
    staffed="?",  # open to an entry weakness
)
MOVE = record(probability="f8", cost="f8", kind="u4", service="u4", gains="u2", barred="u2")  # the last two are facts
CREDENTIAL = record(probability="f8", cost="f8", service="u4", grants="u4", opens="u4")
PLACE = record(
    members="u4",  # of the zone with this number: list of hosts
    sees="u4",  # of the site with this number: list of zones
    flows="u4",  # of the source with this number: list of (word of `open`, bits) pairs
)


class Tables(NamedTuple):
    """P networks of H hosts with M moves a host. Without the first axis, one network."""

    info: Any  # (P,) INFO
    hosts: NDArray[np.void]  # (P, H) HOST
    moves: NDArray[np.void]  # (P, M) MOVE
    proofs: NDArray[np.uint16]  # (P, M) the facts that together show that a move applies
    ease: NDArray[np.float32]  # (P, M) 1 / (1 + a move's expected cost)
    clues: NDArray[np.uint16]  # (P, H, M)
    credentials: NDArray[np.void]  # (P, C) CREDENTIAL
    places: NDArray[np.void]  # (P, zones, sites or sources) PLACE
    lists: NDArray[np.uint32]  # (P, L) each list is its length, then its items; a field holds where it starts
    rows: NDArray[np.float32]  # (P, H, F) the fixed columns of each host's row, for the observer
    windows: NDArray[np.float32]  # (P, K, F) selections of those columns, for the observer
