"""What changes during a contest. The `Desk` is all that defenders know, and the `Truth` is hidden from everyone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.driver import Buffers
from stockade.core.records import record
from stockade.sims.contest.tables import KINDS, TACTICS, WIDTH, Ground, Tables
from stockade.sims.intrusion import state as intrusion
from stockade.sims.intrusion.state import Attacker

OUT, AS_USER, AS_ROOT = range(3)  # levels of access
KEY_STALE, ZONE_MOVED = 1 << 5, 1 << 6  # Beside the bits of `Attacker.held`. Only an attempt reveals them.
USERS_LUCK, DEFENDERS_LUCK = range(2)  # Streams apart, so that one side's rolls tell nothing of the other's moves.
IDLE = -1
MOST_ALERTS = 32  # that are logged in a tick

CLOCK = record(
    now="i4", jobs="i4", decoys="i4", downtime="f8", stale="?"
)  # downtime is a rate; `stale` is of the masks
NOTE = record(outage="f8", job="i4", flaw="i4", lead="i4")  # the way to patch next; a host in another territory
JOB = record(host="i4", kind="i4", due="i4")
TEAM = record(downtime="f8", signal="i4")

TALLY = record(
    damage="3f8",  # so far: theft, presence and downtime
    next_event="f8",  # of the users, in ticks
    network="i4",
    breaches="i4",
    intruded_at="i4",  # -1 until then
    detected_at="i4",
    alerts="i4",  # in this tick
)
FACT = record(harm="2f8", access="i4", softened="?")  # of a host: theft and presence a tick; the highest access
HARM = record(rates="2f8", breach="f8")  # in a team's territory
GRIP = record(way="i4", origin="i4", access="u1", used="u1", burnt="u1")  # `used` is 0 while the host is cut off
RAIDER = record(
    gain="f8",  # a tick, from its own targets
    windfall="f8",  # in this tick
    cost="f8",
    price="f8",  # the time left on its script's way to a target
    action="i8",  # in hand, or IDLE
    due="i4",
    footholds="i4",
    lost_at="i4",
)
ALERT = record(host="i4", source="i4", kind="i4", way="i4", real="?")


class State(NamedTuple):
    """E environments of A attackers and D defenders. The first part is that of an intrusion."""

    seats: NDArray[np.void]
    hosts: NDArray[np.void]
    marks: NDArray[np.uint8]
    queues: NDArray[np.uint32]
    open: NDArray[np.uint32]
    held: NDArray[np.uint8]
    zone_numbers: NDArray[np.int32]
    sight: NDArray[np.bool_]  # (E, A, H x M) the mask of a seated attacker when it is free

    clock: NDArray[np.void]  # (E,) CLOCK
    notes: NDArray[np.void]  # (E, H) NOTE
    patched: NDArray[np.bool_]  # (E, W)
    jobs: NDArray[np.void]  # (E, staff) JOB
    teams: NDArray[np.void]  # (E, D) TEAM
    allowed: NDArray[np.bool_]  # (E, D, rows x KINDS) a defender's mask when someone is free

    tally: NDArray[np.void]  # (E,) TALLY
    facts: NDArray[np.void]  # (E, H) FACT
    harms: NDArray[np.void]  # (E, D) HARM
    grips: NDArray[np.void]  # (E, A, H) GRIP
    raiders: NDArray[np.void]  # (E, A) RAIDER
    footholds: NDArray[np.int32]  # (E, A, H) those in contact, oldest first
    tactics: NDArray[np.void]  # (E, A) TACTICS
    prices: NDArray[np.float32]  # (E, A, W) for scripts
    luck: NDArray[np.uint64]  # (E, 2)
    alerts: NDArray[np.void]  # (E, MOST_ALERTS) ALERT


class Desk(NamedTuple):
    clock: Any
    notes: NDArray[np.void]
    patched: NDArray[np.bool_]
    jobs: NDArray[np.void]
    teams: NDArray[np.void]
    allowed: NDArray[np.bool_]
    obs: NDArray[np.float32]  # (seats, rows, WIDTH)
    mask: NDArray[np.bool_]


class Truth(NamedTuple):
    tally: Any
    facts: NDArray[np.void]
    harms: NDArray[np.void]
    grips: NDArray[np.void]
    raiders: NDArray[np.void]
    footholds: NDArray[np.int32]
    prices: NDArray[np.float32]
    luck: NDArray[np.uint64]
    alerts: NDArray[np.void]


@rule
def desks(state: State, io: Buffers) -> Desk:
    """`select` one with the environment, as for `truths` and `crews`."""
    rows = io.obs.reshape(io.obs.shape[0], io.obs.shape[1], io.obs.shape[2] // WIDTH, WIDTH)
    return Desk(state.clock, state.notes, state.patched, state.jobs, state.teams, state.allowed, rows, io.mask)


@rule
def truths(state: State) -> Truth:
    return Truth(
        state.tally,
        state.facts,
        state.harms,
        state.grips,
        state.raiders,
        state.footholds,
        state.prices,
        state.luck,
        state.alerts,
    )


@rule
def crews(state: State) -> Attacker:
    """The attackers, as the rules of an intrusion take them. Those rules write no observation."""
    sight: Any = state.sight
    return Attacker(
        state.seats, state.hosts, state.marks, state.queues, state.open, state.held, state.zone_numbers, sight, sight
    )


def new_state(tables: Tables, defenders: int, seated: bool, size: int) -> State:
    grounds: Ground = tables.grounds
    (_, attackers, hosts), rows = grounds.goals.shape, grounds.posts["row"].max() + 1
    seats, teams = (size, attackers), (size, defenders)
    knowledge = intrusion.new_state(tables.nets, attackers, size)._asdict()
    return State(
        **{name: knowledge[name] for name in State._fields if name in knowledge},
        sight=np.zeros((*seats, knowledge["marks"][0, 0].size * seated), np.bool_),
        clock=np.zeros(size, CLOCK),
        notes=np.zeros((size, hosts), NOTE),
        patched=np.zeros((size, grounds.ways.shape[1]), np.bool_),
        jobs=np.zeros((size, grounds.terms["staff"].max()), JOB),
        teams=np.zeros(teams, TEAM),
        allowed=np.zeros((*teams, rows * KINDS), np.bool_),
        tally=np.zeros(size, TALLY),
        facts=np.zeros((size, hosts), FACT),
        harms=np.zeros(teams, HARM),
        grips=np.zeros((*seats, hosts), GRIP),
        raiders=np.zeros(seats, RAIDER),
        footholds=np.zeros((*seats, hosts), np.int32),
        tactics=np.zeros(seats, TACTICS),
        prices=np.zeros((*seats, grounds.ways.shape[1]), np.float32),
        luck=np.zeros((size, 2), np.uint64),
        alerts=np.zeros((size, MOST_ALERTS), ALERT),
    )
