"""B_line, Meander and the attacker that sleeps: what each does next, and what it makes of the result."""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2.world import ESCALATE, EXPLOIT, IMPACT, SCAN, SWEEP, WAIT, WORLD

ATTACKERS = ("b_line", "meander", "sleep")
B_LINE, MEANDER, SLEEP = range(len(ATTACKERS))

_ENTRY, _GATE = -1, -2  # the user host that B_line chose, and the enterprise host that it reveals
_PLAN = np.array(
    [  # the move, its target, and the stage to fall back to
        (SWEEP, t.FOOTHOLD, 0),
        (SCAN, _ENTRY, 1),
        (EXPLOIT, _ENTRY, 2),
        (ESCALATE, _ENTRY, 2),
        (SCAN, _GATE, 2),
        (EXPLOIT, _GATE, 2),
        (ESCALATE, _GATE, 5),
        (SWEEP, _GATE, 5),
        (SCAN, t.ENTERPRISE2, 5),
        (EXPLOIT, t.ENTERPRISE2, 5),
        (ESCALATE, t.ENTERPRISE2, 9),
        (SCAN, t.SERVER, 9),
        (EXPLOIT, t.SERVER, 9),
        (ESCALATE, t.SERVER, 12),
        (IMPACT, t.SERVER, 13),
    ]
)
STAGES, _CHOOSING = len(_PLAN), 1


def first_worlds() -> Any:
    """How an episode starts, for each attacker."""
    worlds = np.zeros(len(ATTACKERS), WORLD)
    worlds["attacker"], worlds["mapped"][MEANDER] = range(len(ATTACKERS)), t.USERS
    return worlds


@rule
def intend(world: Any) -> tuple[int, int]:
    """The next move, and the hosts among which its target is drawn evenly. A sweep names one host of its subnet."""
    if world.attacker == B_LINE:
        return _PLAN[world.stage, 0], _b_line_targets(_PLAN[world.stage, 1], world.entry)
    if world.attacker == SLEEP:
        return WAIT, 1 << t.FOOTHOLD
    if world.escalated >> t.SERVER & 1:
        return IMPACT, 1 << t.SERVER
    unswept, unscanned = world.mapped & ~world.swept, world.known & ~world.scanned
    unescalated = (world.exploited | 1 << t.FOOTHOLD) & ~world.escalated
    if unswept:
        return SWEEP, unswept & -unswept
    if unscanned:
        return SCAN, unscanned
    if unescalated:
        return ESCALATE, unescalated
    return EXPLOIT, world.known & ~world.exploited  # never empty, since the Defender host cannot be taken


@rule
def _b_line_targets(target: int, entry: int) -> int:
    if target == _ENTRY:
        return 1 << entry if entry else t.USERS & ~(1 << t.FOOTHOLD)
    return t.REVEALS[entry] if target == _GATE else 1 << target


@rule
def conclude(world: Any, move: int, host: int, worked: bool) -> None:
    if world.attacker == B_LINE:
        _advance_b_line(world, move, host, worked)
    elif world.attacker == MEANDER:
        _advance_meander(world, move, host, worked)


@rule
def _advance_b_line(world: Any, move: int, host: int, worked: bool) -> None:
    if world.stage == _CHOOSING:
        world.entry = host
    if not worked:
        world.stage = _PLAN[world.stage, 2]
    elif move == SCAN and not world.offered[host]:  # No scan of the server has ever got through.
        world.stage = _CHOOSING
    else:
        world.stage = min(world.stage + 1, STAGES - 1)


@rule
def _advance_meander(world: Any, move: int, host: int, worked: bool) -> None:
    bit, forgotten = 1 << host, 0
    if move == SWEEP:
        world.swept |= t.SUBNET[host]
        world.known |= t.SUBNET[host] if worked else 0
    elif move == SCAN:
        world.scanned |= bit
    elif not worked and move == EXPLOIT:
        forgotten = world.escalated & (t.OPERATIONAL if world.escalated & t.OPERATIONAL else t.ENTERPRISE)
    elif not worked:
        forgotten = bit
    elif move == EXPLOIT:
        world.exploited |= bit
    else:
        world.escalated |= bit
        world.mapped |= t.SUBNET[host]
        world.known |= t.REVEALS[host]
    world.escalated &= ~forgotten
    world.exploited &= ~forgotten
