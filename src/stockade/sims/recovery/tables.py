"""The arrays that the rules read, and those that they change. A assets, S sites, N needs, W workers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.records import record

VULNERABLE, DOWN, COMPROMISED, ISOLATED = (1 << bit for bit in range(4))
OUT_OF_ACTION = DOWN | COMPROMISED | ISOLATED

ACTIONS = ("fix", "patch", "isolate", "reconnect")
JOBS = (*ACTIONS, "reimage")
FIX, PATCH, ISOLATE, RECONNECT, REIMAGE = range(5)  # A fix of a compromised host is the job REIMAGE.
KINDS = 4
IDLE = CUT_OFF = -1

INFO = record(
    horizon="f8",
    vulnerability="f8",  # the three rates, an hour and for the whole network
    exploit="f8",  # as though every host were vulnerable and exposed
    outage="f8",
    burst="f8",
    largest_burst="f8",
    likelihood="f8",  # the weight of potential damage
    fade="f8",  # the rate at which reward is discounted within a step
    patience="f8",  # the hours that a wait lasts where nothing else can happen
    mean_value="f8",
    worth="f8",  # of all the needs
    stages="i8",  # of an Erlang distribution, or 0 for fixed times
    hosts="i8",
    routers="i8",  # a list; empty where all that work are always joined
    allowed="i8",  # a bit for each kind of action, and the next for waiting
    backlog="i8",  # With more assets pending than this, unless it is 0, only repairs are legal.
    pays_drop="?",  # whether the reward is the fall in risk, in place of minus its integral
)
ASSET = record(
    value="f8",
    hours="5f8",
    site="i8",
    # Lists:
    hangs_on="i8",
    neighbours="i8",
    depends_on="i8",  # of lists
    affects="i8",  # all that may work or stop with it, each after what it depends on
    roles="i8",  # 2 x need, plus 1 as a server
    traits="i8",  # of lists of the hosts that share one
    first_stake="i8",
    last_stake="i8",
    first_flags="i8",
    faces_out="?",
)
DEMAND = record(weight="f8", whole="i8", redundant="?")  # `whole` pairs or clients, each worth `weight`
STAKE = record(need="i8", loss="f8", share="f8")  # what a need loses if an asset alone fails
SITE = record(reaches="i8")


class Tables(NamedTuple):
    """The last asset is the internet. Its first action is to wait."""

    info: Any  # INFO
    assets: NDArray[np.void]  # (A + 1,) ASSET
    demands: NDArray[np.void]  # (N,) DEMAND
    sites: NDArray[np.void]  # (S,) SITE
    stakes: NDArray[np.void]  # STAKE, by asset
    lists: NDArray[np.int64]  # each list is its length, then its items; a field holds where it starts


CLOCK = record(
    now="f8",
    next_arrival="f8",
    damage="f8",  # actual
    exposure="f8",  # the value of the vulnerable, exposed hosts
    risk="f8",  # integrated so far
    worked="f8",  # hours, by all staff
    reward="f8",  # of this step
    step_start="f8",
    luck="u8",  # seeds the times of jobs
    key="u8",
    unserved="i8",
    threatened="i8",  # the hosts counted in `exposure`
    arrivals="i8",
    events="i8",  # those that changed something
    exploits="i8",
    owed_as_of="i8",  # the event at which `owed` was last worked out
    pending="i8",
    free="i8",
)
STATUS = record(
    flags="i8",
    part="i8",  # the part of the network that it works in, or CUT_OFF
    routes="i8",  # the same for a router, whatever it depends on
    place="i8",  # in `pending`, or -1
    causes="5i8",  # the arrival behind each job, so that all policies meet the same times
    busy="?",
)
WATCH = record(
    threats="i8",  # the intruders that can reach the site
    sleepers="i8",  # its vulnerable hosts that only an intruder exposes
    dormant="f8",  # their value
    # The dormant value within the site's own reach, shared among its threats and among one more, as of an event:
    held="f8",
    beckoning="f8",
    as_of="i8",
)
WORKER = record(start="f8", finish="f8", asset="i8", job="i8")


class State(NamedTuple):
    """With the environment first, or without it as one environment."""

    clock: Any  # CLOCK
    assets: NDArray[np.void]  # (A + 1,) STATUS
    sites: NDArray[np.void]  # (S,) WATCH
    workers: NDArray[np.void]  # (W,) WORKER
    working: NDArray[np.int32]  # (N, parts, 2) clients and servers
    owed: NDArray[np.float64]  # (N,) the hours of repair that each need awaits
    pending: NDArray[np.int64]  # (A + 1,) the assets with any flag
    stack: NDArray[np.int64]


def new_state(tables: Tables, staff: int, size: int) -> State:
    assets, routers = len(tables.assets), int(tables.lists[tables.info["routers"]])
    return State(
        np.zeros(size, CLOCK),
        np.zeros((size, assets), STATUS),
        np.zeros((size, len(tables.sites)), WATCH),
        np.zeros((size, staff), WORKER),
        np.zeros((size, len(tables.demands), max(1, routers), 2), np.int32),
        np.zeros((size, len(tables.demands))),
        np.zeros((size, assets), np.int64),
        np.zeros((size, routers), np.int64),
    )
