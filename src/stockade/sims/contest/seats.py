"""Attackers as players. Their actions are those of `Attack-v0`, then forging an alert on each host, then waiting."""

from typing import Any

from stockade.core.compile import rule
from stockade.core.driver import Buffers
from stockade.core.loops import copy, fill, select, signed
from stockade.sims.contest.state import IDLE, State, crews
from stockade.sims.contest.tables import Ground, Tables
from stockade.sims.intrusion import observe_attack
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.knowledge import refresh_mask
from stockade.sims.intrusion.state import Attacker

FOOTER = ("time", "busy")  # the last row of the observation


@rule
def begin_move(ground: Ground, raider: Any, action: int, now: int) -> None:
    moves = len(ground.signs)
    attacks = len(ground.posts) * moves
    if 0 <= action < attacks + ground.terms.hosts:
        raider.action, raider.due = action, now + (ground.signs[action % moves].duration if action < attacks else 1)


@rule
def can_forge(ground: Ground, me: Attacker, attacker: int, host: int) -> bool:
    return ground.tools[attacker, len(ground.signs)] and not me.hosts[host].facts & i.HIDDEN


@rule
def read_attackers(tables: Tables, state: State, io: Buffers, env: int) -> None:
    """The action of an attacker that is still busy is ignored."""
    ground = select(tables.grounds, state.tally[env].network)
    for attacker in range(state.raiders.shape[1]):
        state.seats[env, attacker].queued[s.CHANGED] = 0
        action = io.actions[env, attacker]
        exists = action // len(ground.signs) < ground.terms.hosts or action >= state.sight.shape[2]
        if state.raiders[env, attacker].action == IDLE and exists:
            begin_move(ground, state.raiders[env, attacker], action, state.clock[env].now)


@rule
def show_attackers(tables: Tables, state: State, io: Buffers, env: int) -> None:
    network, now = state.tally[env].network, state.clock[env].now
    net, ground = select(tables.nets, network), select(tables.grounds, network)
    for attacker in range(state.raiders.shape[1]):
        me = select(crews(state), (env, attacker))
        player: Any = state
        seen = select(s.attackers(player, io), (env, attacker))
        hosts, width = len(me.hosts), net.rows.shape[1] + 2 * (len(net.moves) - i.SCANS)
        if now == 0:
            fill(seen.obs, 0.0)
        refresh_mask(net, me)
        for position in range(me.seat.queued[s.CHANGED]):
            host = me.queues[s.CHANGED, position]
            known = me.hosts[host]
            if known.legal or not known.facts & i.HIDDEN or seen.obs[signed(host) * width + observe_attack.KNOWN]:
                known.found_at = 0  # A host that is found again has more to show than a new one.
                observe_attack.show(net, seen, host)
        busy = state.raiders[env, attacker].action != IDLE
        seen.obs[hosts * width], seen.obs[hosts * width + 1] = now / ground.terms.ticks, busy
        if busy:
            fill(seen.mask, False)
        else:
            copy(me.mask, seen.mask)
            seen.mask[0] &= me.seat.legal > 0
            for host in range(hosts):
                seen.mask[len(me.mask) + host] = can_forge(ground, me, attacker, host)
        seen.mask[len(me.mask) + hosts] = True
