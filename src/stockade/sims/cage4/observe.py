"""The defenders' observations, updated in place."""

from typing import Any

from stockade.core.compile import rule
from stockade.core.driver import Buffers
from stockade.core.loops import fill, signed
from stockade.core.streams import scramble
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.defence import is_possible
from stockade.sims.cage4.hosts import lowest_bit
from stockade.sims.cage4.state import State


@rule
def show_network(world: State, io: Buffers, env: int) -> None:
    for zone in range(t.DEFENDERS):
        fill(io.obs[env, zone], 0.0)
        io.keys[env, zone] = 0
        for index in range(t.ZONE_SIZES[zone]):
            io.obs[env, zone, 1 + index * t.BLOCK_SIZE + t.ZONE_SUBNETS[zone, index]] = 1.0
        for action in range(t.ACTIONS):
            io.mask[env, zone, action] = action < t.ACTION_COUNTS[zone] and is_possible(world, t.ORDERS[zone, action])


@rule
def show_phase(phase: int, obs: Any) -> None:
    for zone in range(t.DEFENDERS):
        obs[zone, 0] = phase
        for index in range(t.ZONE_SIZES[zone]):
            start = 1 + index * t.BLOCK_SIZE + t.AT_FORBIDDEN
            for other in range(t.SUBNETS):
                obs[zone, start + other] = not t.PERMITTED[phase, t.ZONE_SUBNETS[zone, index], other]


@rule
def show_step(world: State, io: Buffers, env: int) -> None:
    """Alerts last for one step. A key leaves out messages."""
    for zone in range(t.DEFENDERS):
        io.keys[env, zone] = world.clock.phase
        for index in range(t.ZONE_SIZES[zone]):
            subnet = world.subnets[t.ZONE_SUBNETS[zone, index]]
            bits = signed(subnet.blocked) | signed(subnet.processes) << t.AT_PROCESSES - t.AT_BLOCKED
            bits |= signed(subnet.connections) << t.AT_CONNECTIONS - t.AT_BLOCKED
            _show_bits(io.obs[env, zone], 1 + index * t.BLOCK_SIZE + t.AT_BLOCKED, bits, bits ^ subnet.shown)
            subnet.shown, subnet.processes, subnet.connections = bits, 0, 0
            io.keys[env, zone] = signed(scramble(io.keys[env, zone])) ^ bits
    _deliver(world, io.obs[env])


@rule
def _deliver(world: State, obs: Any) -> None:
    sent = False
    for sender in range(t.DEFENDERS):
        sent |= world.outbox[sender] != 0
    for sender in range(t.DEFENDERS if sent or world.clock.mail else 0):
        for zone in range(t.DEFENDERS):
            if zone != sender:
                start = 1 + t.ZONE_SIZES[zone] * t.BLOCK_SIZE + (sender - (sender > zone)) * t.MESSAGE_BITS
                _show_bits(obs[zone], start, signed(world.outbox[sender]), (1 << t.MESSAGE_BITS) - 1)
        world.outbox[sender] = 0
    world.clock.mail = sent


@rule
def _show_bits(obs: Any, start: int, bits: int, changed: int) -> None:
    while changed:
        place = lowest_bit(changed)
        obs[start + place] = bits >> place & 1
        changed &= changed - 1
