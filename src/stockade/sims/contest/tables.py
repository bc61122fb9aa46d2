"""What a contest adds to the tables of an intrusion. Every array has the network first and is padded to the largest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.records import record
from stockade.network.model import JobTicks
from stockade.sims.intrusion import tables as intrusion

ORDERS = (*JobTicks.model_fields, "warn")
ANALYSE, EVICT, REIMAGE, PATCH, ISOLATE, RECONNECT, BLOCK, UNBLOCK, DECOY, RESET, SHUFFLE, WARN = range(len(ORDERS))
KINDS = len(ORDERS)
WIDTH = 30  # of a row of a defender's observation
SIGNALS = 4  # In a defender's first row, action 0 waits and the next ones raise a signal.
# The share of a host's service that is lost while each job runs, and while it stays blocked.
OUTAGE = np.array([0, 0.5, 1, 0.5, 1, 0, 0.5, 0, 0, 0, 0, 0])
BLOCKED_OUTAGE = 0.5

ALERTS = ("scan", "exploit", "login", "local", "entry", "decoy")
SCAN_ALERT, EXPLOIT_ALERT, LOGIN_ALERT, LOCAL_ALERT, ENTRY_ALERT, DECOY_ALERT = range(len(ALERTS))
# By kind of move. Looking around from a foothold shows on the foothold itself.
ALERT_OF = np.array(
    [SCAN_ALERT, SCAN_ALERT, LOCAL_ALERT, LOCAL_ALERT, EXPLOIT_ALERT, LOCAL_ALERT, ENTRY_ALERT, LOGIN_ALERT]
)

FALSE_LOCAL, FALSE_SCAN = 0.25, 0.25  # shares of false alerts; the rest name one of the host's ways
NOBODY = -1  # in place of a host: the internet. In place of a way: none.

PLAYS = ("cooperative", "zero-sum", "mixed")
COOPERATIVE, ZERO_SUM, MIXED = range(len(PLAYS))
REWARD_PARTS = ("theft", "presence", "downtime", "cost")
THEFT, PRESENCE, DOWNTIME, COST = range(len(REWARD_PARTS))

TERMS = record(
    hosts="i4",
    ways="i4",
    ticks="i4",
    staff="i4",
    decoys="i4",
    first_seat="i4",  # of the defenders, which follow any seated attackers
    play="i4",
    territories="i4",  # list of each defender's list of hosts
    job_ticks=f"{KINDS}i4",
    unit="f8",  # the mean value of a target
    stakes="f8",  # the value of all targets, in units
    effort="f8",  # what a unit of an attacker's cost takes from its reward
    breach="f8",
    theft="f8",
    presence="f8",
    service="f8",  # the downtime of a tick in which every host is out
    most_downtime="f8",  # that the service floor allows, or infinity
    analysis="f8",
    deception="f8",
    restarts="f8",
    installs="f8",
    events="f8",  # the greatest sum, on one host, of the rates of users' events
)
POST = record(
    value="f8",  # 0 unless it is a target
    downtime="f8",  # for a tick out of service
    reset_downtime="f8",  # for a tick of resetting its credentials
    shuffle_downtime="f8",
    sensor="f8",
    false_alerts="f8",
    false_source="f8",  # the false alerts in a tick that name it as their source
    team="u4",
    seat="u4",
    row="u4",  # in its team's observation
    first_way="i4",
    last_way="i4",  # one past
    keys="u4",  # list of the credentials that it stores or that open it, and that may be reset
    callers="u4",  # list of the lists of hosts that can reach it; the empty one is the internet
)
SIGN = record(noise="f8", duration="i4")  # of a move
WAY = record(  # a weakness or a credential, on one host
    time="f4",  # expected, until it works
    noise="f4",
    probability="f4",
    prize="f4",  # its host's value, in units
    host="u4",
    move="u4",
    kind="i4",
    service="u4",
    key="i4",
    patch_ticks="i4",  # 0 where it cannot be patched
    callers="u4",
    port_word="u4",  # With its bit, where `Attacker.open` shows it reachable. The bit is 0 if it need not be.
    port_bit="u4",
    key_place="u4",  # The same for `held`.
    key_bit="u1",
    barred="u2",  # the facts that each make it pointless
    root="?",
)
GOAL = record(time="2f4", noise="2f4", wanted="?")  # what is left on the best way to a target, as user and as root

TASTES = 16
TACTICS = record(
    share="f8",  # of episodes, in a repertoire
    haste="f8",  # The weights in the price of a move: its expected time,
    onward="f8",  # the time from there to a target,
    hush="f8",  # the expected alerts of both,
    greed="f8",  # the value that it takes,
    spare="f8",  # that it gains no new place, credential or target,
    dig="f8",  # that it gives root, which outlasts an eviction,
    shy="f8",  # how often the attacker has been thrown off that host,
    whim="f8",  # and chance.
    stick="f8",  # The chances of trying a failed move again without thought,
    pause="f8",  # of waiting a tick,
    forge="f8",  # of forging an alert,
    scan="f8",  # and of scanning a host before attacking it.
    lie_low="f8",  # ticks, after losing a foothold
    taste=f"{TASTES}f8",  # added to the price of each way, by its number
)


class Ground(NamedTuple):
    """P networks of H hosts, M moves and W ways, for A attackers. Without the first axis, one network."""

    terms: Any  # (P,) TERMS
    posts: NDArray[np.void]  # (P, H) POST
    signs: NDArray[np.void]  # (P, M) SIGN
    ways: NDArray[np.void]  # (P, W) WAY, by host
    goals: NDArray[np.void]  # (P, A, H) GOAL
    tools: NDArray[np.bool_]  # (P, A, M + 1); the last is forging alerts
    lists: NDArray[np.uint32]  # (P, L) as in an intrusion
    rows: NDArray[np.float32]  # (P, H, columns) each host's row of the picture, at the start


class Tables(NamedTuple):
    nets: intrusion.Tables
    grounds: Ground
    repertoire: NDArray[np.void]  # TACTICS, from which scripted attackers draw. If empty, they keep what they have.
