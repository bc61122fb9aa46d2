"""What changes during an episode: each attacker's footholds, and what it has learned."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.driver import Buffers
from stockade.core.records import record
from stockade.sims.intrusion.tables import Tables

# How a move ended.
SUCCEEDED, NOT_FOUND, NO_FOOTHOLD, BLOCKED, UNLUCKY, ABSENT, NO_KEY = range(7)
OUTCOMES = ("succeeded", "host not found", "no foothold", "blocked", "failed", "does not apply", "no credential")

# What trying a move on a host has shown. A refusal is doubted after a new foothold, and forgotten in a new site.
RULED_OUT, REFUSED, DOUBTED = 1, 2, 4

# Queues of hosts: those whose row is out of date, and those with REFUSED and with DOUBTED marks.
CHANGED, WITH_REFUSALS, WITH_DOUBTS = range(3)

# Bits of `Attacker.held`, whose index is a zone, a site, a source or a credential.
ZONE_FOUND, SITE_HELD, SITE_SWEPT, SOURCE_HELD, KEY_HELD = (1 << bit for bit in range(5))

EPISODE = record(network="u4", targets_left="i4")
SEAT = record(
    spent="f8",
    progress="u8",  # a hash of the places, keys and targets gained
    legal="i4",
    clock="i4",
    zones_seen="i4",
    queued="3u4",
    host="u4",  # the last move, and how it ended
    move="u4",
    outcome="u1",
    waited="?",
    latest="i4",  # the host most recently gained
    shown_from="u4",  # the cells that an observer with no memory must rub out
    shown_to="u4",
)
KNOWLEDGE = record(
    facts="u2",
    in_queues="u2",
    legal="i4",
    found_at="i4",  # the seat's clock
    zone="u4",  # numbered from 1, in the order in which the attacker saw them
    found_from="i4",  # the zone swept from, or 0 for the internet
    depth="i4",
)


class State(NamedTuple):
    """E environments of A attackers."""

    episodes: NDArray[np.void]  # (E,) EPISODE
    taken_at: NDArray[np.float64]  # (E, H) what the first attacker with root had spent by then, or -1
    seats: NDArray[np.void]  # (E, A) SEAT
    hosts: NDArray[np.void]  # (E, A, H) KNOWLEDGE
    marks: NDArray[np.uint8]  # (E, A, H, M)
    queues: NDArray[np.uint32]  # (E, A, 3, H)
    open: NDArray[np.uint32]  # (E, A, destinations x words) the services that some foothold can reach
    held: NDArray[np.uint8]  # (E, A, places or credentials)
    zone_numbers: NDArray[np.int32]  # (E, A, places)


class Attacker(NamedTuple):
    """One attacker's part of the state and of the buffers."""

    seat: Any
    hosts: NDArray[np.void]
    marks: NDArray[np.uint8]
    queues: NDArray[np.uint32]
    open: NDArray[np.uint32]
    held: NDArray[np.uint8]
    zone_numbers: NDArray[np.int32]
    mask: NDArray[np.bool_]
    obs: NDArray[np.float32]


@rule
def attackers(state: State, io: Buffers) -> Attacker:
    """All attackers. `select` one with (environment, agent)."""
    return Attacker(
        state.seats, state.hosts, state.marks, state.queues, state.open, state.held, state.zone_numbers, io.mask, io.obs
    )


def new_state(tables: Tables, agents: int, size: int) -> State:
    seats, (_, hosts, moves), places = (size, agents), tables.clues.shape, tables.places.shape[1]
    ports = (tables.hosts["destination"].max() + 1) * tables.info["service_words"].max()
    return State(
        episodes=np.zeros(size, EPISODE),
        taken_at=np.zeros((size, hosts)),
        seats=np.zeros(seats, SEAT),
        hosts=np.zeros((*seats, hosts), KNOWLEDGE),
        marks=np.zeros((*seats, hosts, moves), np.uint8),
        queues=np.zeros((*seats, 3, hosts), np.uint32),
        open=np.zeros((*seats, ports), np.uint32),
        held=np.zeros((*seats, max(places, tables.credentials.shape[1])), np.uint8),
        zone_numbers=np.zeros((*seats, places), np.int32),
    )
