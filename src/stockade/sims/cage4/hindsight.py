"""The truth about each zone, for the critics and mixers of training. No defender acts on it."""

from typing import Any

from stockade.core.compile import kernel, rule
from stockade.core.loops import select, signed
from stockade.sims.cage4 import attackers as a
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.defence import evicts
from stockade.sims.cage4.hosts import count_bits
from stockade.sims.cage4.memory import Memory, has_user
from stockade.sims.cage4.state import State, blocks
from stockade.sims.cage4.view import SERVER, TIME

# After a copy of the columns that every row of the view has:
_ABLE, _SHELLS, _AS_USER, _AS_ROOT, _THREAT, _WEAR, _TURNED_AWAY, _AWAKE = range(SERVER, SERVER + 8)
_KNOWN, _SCANNED, _STALE, _NUMBERS, _DECOYS, _FLAGGED, _WALLS, _PHASE_OVER = range(SERVER + 8, SERVER + 16)
_USERS_HELD, _UNSEEN, _WEAR_TO_COME, _THREAT_TO_COME, _UNSEEN_TO_COME, HIDDEN = range(SERVER + 16, SERVER + 22)


@kernel
def reveal(state: State, memory: Memory, rows: Any) -> None:
    """Fill the last `HIDDEN` numbers of each view. A job in hand counts as done, so it is credited at once."""
    for env in range(len(rows)):
        world = select(state, env)
        for zone in range(t.DEFENDERS):
            hidden = rows[env, zone, rows.shape[2] - HIDDEN :]
            for column in range(SERVER):
                hidden[column] = rows[env, zone, column]
            hidden[_PHASE_OVER] = t.PHASES * hidden[TIME] - world.clock.phase
            job = t.ORDERS[zone, world.jobs[zone].action if world.jobs[zone].wait else t.ACTIONS]
            _reveal_attacker(world, memory.notes[env, zone], zone, job, hidden)
            for index in range(t.ZONE_SIZES[zone]):
                _reveal_subnet(world, t.ZONE_SUBNETS[zone, index], zone, job, hidden)
            to_come = _stakes_to_come(t.ZONE_SUBNETS[zone, 0], t.PHASES * hidden[TIME])
            hidden[_WEAR_TO_COME], hidden[_THREAT_TO_COME] = hidden[_WEAR] * to_come, hidden[_USERS_HELD] * to_come
            hidden[_UNSEEN_TO_COME] = hidden[_UNSEEN] * to_come


@rule
def _stakes_to_come(subnet: int, phases_gone: float) -> float:
    stakes = 0.0
    for phase in range(t.PHASES):
        stakes += t.PENALTIES[subnet, phase, t.LOCAL_WORK] * min(max(phase + 1 - phases_gone, 0.0), 1.0)
    return stakes / 6


@rule
def _reveal_attacker(world: State, notes: Any, zone: int, job: Any, hidden: Any) -> None:
    attacker = world.attackers[zone]
    share = 1 / max(attacker.known, 4)  # of its moves, that each host gets
    hidden[_AWAKE], hidden[_KNOWN], hidden[_NUMBERS] = attacker.known > 0, attacker.known / 24, attacker.numbers / 4
    for slot in range(world.clock.sessions if attacker.sessions else 0):
        session = world.sessions[slot]
        if session.attacker == zone and not evicts(world, job, session):
            stage = a.stage_of(world, zone, session.host)
            hidden[_ABLE if session.able else _SHELLS] += 0.5
            hidden[_AS_USER] += 0.5 * (stage == a.USER)
            hidden[_AS_ROOT] += 0.5 * (stage == a.ROOT)
            hidden[_THREAT] += 4 * share * (stage >= a.USER)
            if stage >= a.USER and has_user(session.host):
                note = notes[_place_in(zone, session.host)]
                hidden[_USERS_HELD] += 0.5
                hidden[_UNSEEN] += note.breach + note.origin + note.rooted < 0.5
    for index in range(attacker.known):
        host = signed(world.known[zone, index])
        hidden[_SCANNED] += share * (a.stage_of(world, zone, host) == a.SCANNED)
        hidden[_STALE] += a.USER <= world.stages[zone, host] < a.FINISHED and not attacker.sessions


@rule
def _place_in(zone: int, host: int) -> int:
    index = 0
    while t.ZONE_SUBNETS[zone, index] != host // t.PLACES:
        index += 1
    return index * t.PLACES + host % t.PLACES


@rule
def _reveal_subnet(world: State, number: int, zone: int, job: Any, hidden: Any) -> None:
    subnet, penalties = world.subnets[number], t.PENALTIES[:, world.clock.phase]
    share = 1 / (t.ZONE_SIZES[zone] * (signed(subnet.servers) + subnet.users))
    for host in range(number * t.PLACES, (number + 1) * t.PLACES):
        if world.hosts[host].installed and not (job.kind == t.RESTORE and job.host == host):
            hidden[_WEAR] += 2 * world.hosts[host].failure * has_user(host)
            hidden[_DECOYS] += share * count_bits(world.hosts[host].running & t.DECOYS) / 2
            hidden[_FLAGGED] += share * count_bits(world.flagged[host, 0])
    for source in range(t.SUBNETS if subnet.blocked else 0):
        if blocks(world, number, source):
            hidden[_WALLS] += 0.3
            if t.VISITED[world.clock.phase, number, source]:
                hidden[_TURNED_AWAY] += (penalties[number, t.ACCESS] + penalties[source, t.ACCESS]) / 4
