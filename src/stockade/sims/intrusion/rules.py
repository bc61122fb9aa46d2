"""The rules of an intrusion. Action `host * moves + move` plays that move on that host; one past the last waits."""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.core.driver import Buffers
from stockade.core.loops import fill, opaque, positions, select, signed, span
from stockade.core.streams import below, scramble, uniform
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.knowledge import enqueue, forget_everything, learn, mark, reconsider_refusals, refresh_mask
from stockade.sims.intrusion.state import Attacker, State, attackers
from stockade.sims.intrusion.tables import Tables

REWARD_PARTS = ("value", "discovery", "cost")
VALUE, DISCOVERY, COST = range(3)
_FIRST_FAILURE = np.array([max(0, (bits & -bits).bit_length() - 1) for bits in range(2 << s.ABSENT)], np.uint8)
TARGET_TAKEN = 1 << 7  # beside the bits of `held`, in the hash of progress


@rule
def reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    episode = state.episodes[env]
    episode.network = below(io.streams, env, len(tables.info))
    net = select(tables, episode.network)
    episode.targets_left = net.info.targets
    fill(state.taken_at[env], -1.0)
    for agent in span(0, io.actions.shape[1]):
        me = select(attackers(state, io), (env, agent))
        start_outside(net, me)
        refresh_mask(net, me)
        io.keys[env, agent] = me.seat.progress


@rule
def start_outside(net: Tables, me: Attacker) -> None:
    seat = me.seat
    seat.spent = seat.progress = seat.clock = seat.move = 0
    seat.waited, seat.host, seat.latest, seat.outcome = True, 0, 0, s.SUCCEEDED
    fill(me.open, 0)
    fill(me.held, 0)
    forget_everything(net, me)
    gain(me, t.INTERNET, s.SITE_HELD)
    open_flows(net, me, t.INTERNET)
    discover(net, me, t.INTERNET, 0, 1)
    for position in positions(net, net.info.contacts):
        enqueue(me, s.CHANGED, net.lists[position])


@rule
def step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    """Attackers move in seat order. Each has its own footholds, and a host's value goes to the first with root."""
    stuck = tables.info[state.episodes[env].network].ends_when_stuck
    for agent in span(0, io.actions.shape[1]):
        play(tables, state, io, opaque(env), agent)
        stuck &= state.seats[env, agent].legal == 0
    return (state.episodes[env].targets_left == 0) | stuck


@rule
def play(tables: Tables, state: State, io: Buffers, env: int, agent: int) -> None:
    episode = state.episodes[env]
    net, me = select(tables, episode.network), select(attackers(state, io), (env, agent))
    action, moves = np.uint32(io.actions[env, agent]), np.uint32(len(net.moves))
    seat, value, discovery, cost = me.seat, 0.0, 0.0, 0.0
    seat.clock += 1
    seat.queued[s.CHANGED] = 0
    seat.waited, seat.outcome = action == len(me.mask), s.SUCCEEDED
    if not seat.waited:
        host: Any = np.uint32(action // moves)
        move: Any = np.uint32(action % moves)
        outcome, cost = attempt(net, me, host, move, uniform(io.streams, env))
        seat.host, seat.move, seat.outcome = host, move, outcome
        seat.spent += cost
        gains = (outcome == s.SUCCEEDED) & ((net.moves[move].gains & ~me.hosts[host].facts) != 0)
        teaches = ((outcome == s.BLOCKED) | (outcome == s.ABSENT)) & me.mask[action]
        if gains | teaches:
            if teaches:
                remember_refusal(net, me, host, move, outcome)
            elif move == t.SWEEP:
                discovery = sweep(net, me, host)
            elif move < t.SCANS:
                learn(me, host, net.moves[move].gains, 0)
            elif take(net, me, host, net.moves[move].gains) and state.taken_at[env, host] < 0:
                state.taken_at[env, host], value = seat.spent, net.hosts[host].value
                episode.targets_left -= net.hosts[host].is_target
            refresh_mask(net, me)
            io.keys[env, agent] = seat.progress + np.uint64(seat.latest)
    io.parts[env, agent, VALUE], io.parts[env, agent, DISCOVERY], io.parts[env, agent, COST] = value, discovery, -cost


@rule
def attempt(net: Tables, me: Attacker, host: int, number: int, roll: float) -> tuple[int, float]:
    """How a move ends, and what it costs. As in NASim, the roll comes before the host's configuration."""
    move, facts = net.moves[number], me.hosts[host].facts
    if (move.kind == t.LOGIN) & (facts & t.HIDDEN == 0):
        outcome, key = credential_for(net, me, host, number)
        if outcome == s.SUCCEEDED and roll >= net.credentials[key].probability:
            outcome = s.UNLUCKY
        return outcome, move.cost if key < 0 else net.credentials[key].cost
    # Every test is made, and the first that fails decides: a branch here would be mispredicted half the time.
    remote = move.kind == t.REMOTE
    sure = net.info.sure_when_owned & remote & (facts & t.USER != 0)
    failures = (
        (facts & move.barred & t.HIDDEN != 0) << s.NOT_FOUND
        | (facts & move.barred & t.OUTSIDE != 0) << s.NO_FOOTHOLD
        | (remote & ~is_open(net, me, host, move.service)) << s.BLOCKED
        | ((roll >= move.probability) & ~sure) << s.UNLUCKY
        | (net.clues[host, number] & t.APPLIES == 0) << s.ABSENT
    )
    return _FIRST_FAILURE[np.uint64(failures)], move.cost


@rule
def remember_refusal(net: Tables, me: Attacker, host: int, move: int, outcome: int) -> None:
    if outcome == s.ABSENT and (net.info.tells_blocked or me.hosts[host].facts & t.USER):
        mark(me, host, move, s.RULED_OUT)
        return
    mark(me, host, move, s.REFUSED)
    if net.info.tells_blocked and net.moves[move].kind == t.REMOTE:
        for other in span(t.SCANS, net.info.first_login):
            if net.moves[other].kind == t.REMOTE and net.moves[other].service == net.moves[move].service:
                mark(me, host, other, s.REFUSED)


@rule
def sweep(net: Tables, me: Attacker, host: int) -> float:
    site, known = net.hosts[host].site, me.hosts[host]
    gain(me, site, s.SITE_SWEPT)
    for position in positions(net, net.places[net.hosts[host].zone].members):
        peer = net.lists[position]
        if me.hosts[peer].facts & t.USER and net.hosts[peer].site == site:
            learn(me, peer, t.SWEPT, 0)
    return discover(net, me, site, known.zone, known.depth + 1)


@rule
def credential_for(net: Tables, me: Attacker, host: int, move: int) -> tuple[int, int]:
    """Whether a login can be tried, and with which: the cheapest stolen one that the firewalls let through, or -1."""
    outcome, chosen = s.NO_KEY, -1
    for position in positions(net, net.hosts[host].opened_by):
        key = signed(net.lists[position])
        if me.held[key] & s.KEY_HELD and net.credentials[key].grants == net.moves[move].gains:
            if is_open(net, me, host, net.credentials[key].service):
                return s.SUCCEEDED, key
            if outcome == s.NO_KEY:
                outcome, chosen = s.BLOCKED, key
    return outcome, chosen


@rule
def take(net: Tables, me: Attacker, host: int, level: int) -> bool:
    """Gain access to a host, and return whether that is root for the first time."""
    truth, facts = net.hosts[host], me.hosts[host].facts
    me.seat.latest = 2 * np.int64(host) + (1 if level == t.USER else 2)
    if facts & t.HIDDEN:
        _locate(me, host, truth.zone, 0, 1)
    swept = t.SWEPT if me.held[truth.site] & s.SITE_SWEPT else 0
    learn(me, host, t.USER | level | t.KNOWS_SERVICES | t.KNOWS_OS | swept, t.OUTSIDE)
    if facts & t.OUTSIDE:
        open_flows(net, me, truth.source)
        reconsider_refusals(me, gain(me, truth.site, s.SITE_HELD))
    if level == t.USER:
        return False
    if truth.is_target:
        _note_progress(me, host, TARGET_TAKEN)
    for position in positions(net, truth.stores):
        if gain(me, net.lists[position], s.KEY_HELD):
            credential = net.credentials[net.lists[position]]
            as_root = credential.grants == t.ROOT
            for opened in positions(net, credential.opens):
                learn(me, net.lists[opened], 0, t.NO_ROOT_KEY if as_root else t.NO_USER_KEY)
                mark(me, net.lists[opened], net.info.first_login + as_root, 0)
    return True


@rule
def discover(net: Tables, me: Attacker, site: int, found_from: int, depth: int) -> float:
    """Find the hosts of every zone that a site sees, and return what they are worth. Firewalls do not stop this."""
    worth = 0.0
    for seen in positions(net, net.places[site].sees):
        zone = net.lists[seen]
        if not me.held[zone] & s.ZONE_FOUND:
            me.held[zone] |= s.ZONE_FOUND
            for position in positions(net, net.places[zone].members):
                host = net.lists[position]
                if me.hosts[host].facts & t.HIDDEN:
                    _locate(me, host, zone, found_from, depth)
                if not me.hosts[host].facts & t.LISTED:
                    me.hosts[host].facts |= t.LISTED
                    worth += net.hosts[host].discovery_value
    return worth


@rule
def _locate(me: Attacker, host: int, zone: int, found_from: int, depth: int) -> None:
    if me.zone_numbers[zone] == 0:
        me.seat.zones_seen += 1
        me.zone_numbers[zone] = me.seat.zones_seen
    known = me.hosts[host]
    known.zone, known.found_from, known.depth, known.found_at = me.zone_numbers[zone], found_from, depth, me.seat.clock
    learn(me, host, 0, t.HIDDEN)


@rule
def open_flows(net: Tables, me: Attacker, source: int) -> None:
    if not me.held[source] & s.SOURCE_HELD:
        me.held[source] |= s.SOURCE_HELD
        start = net.places[source].flows
        for position in range(start + 1, start + 1 + net.lists[start], 2):
            me.open[net.lists[position]] |= net.lists[position + 1]


@rule
def is_open(net: Tables, me: Attacker, host: int, service: int) -> bool:
    word = me.open[np.uint64(net.hosts[host].destination * net.info.service_words + (service >> 5))]
    return (word >> (service & 31)) & 1 != 0


@rule
def gain(me: Attacker, index: int, bit: int) -> bool:
    """Record a site or a credential, and return whether it is new."""
    if me.held[index] & bit:
        return False
    me.held[index] |= bit
    _note_progress(me, index, bit)
    return True


@rule
def _note_progress(me: Attacker, index: int, bit: int) -> None:
    me.seat.progress ^= milestone(index, bit)


@rule
def milestone(index: int, bit: int) -> np.uint64:
    return scramble(np.uint64(np.int64(bit) << 32 | np.int64(index)))
