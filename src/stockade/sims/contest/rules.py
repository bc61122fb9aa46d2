"""One tick of a contest.

In order: the defenders' orders start, downtime is charged, jobs that are due finish, attacks that are due land in seat
order, users act, and theft is charged. So a job beats an attack that ends in the same tick. Where orders compete for
staff, decoys or the service floor, defender `tick % defenders` goes first and the rest follow in turn.
"""

from typing import Any

import numpy as np

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, select, signed
from stockade.core.streams import below, uniform
from stockade.sims.contest import desk as d
from stockade.sims.contest import picture, scripts, seats, users
from stockade.sims.contest import state as s
from stockade.sims.contest import tables as t
from stockade.sims.contest.defence import take_effect
from stockade.sims.contest.footholds import expel, settle
from stockade.sims.contest.offence import NO_ALERT, strike
from stockade.sims.contest.state import Desk, State, Truth, crews, desks, truths
from stockade.sims.contest.tables import Ground, Tables
from stockade.sims.intrusion import rules as intrusion
from stockade.sims.intrusion.knowledge import reconsider_refusals
from stockade.sims.intrusion.state import RULED_OUT, Attacker
from stockade.sims.intrusion.tables import Tables as Net

RETRY_TICKS = 16  # Blocks come and go, so this often an attacker forgets what was refused.


@rule
def reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    network = state.tally[env].network = below(io.streams, env, len(tables.grounds.terms))
    net, ground = select(tables.nets, network), select(tables.grounds, network)
    desk, truth, crew = select(desks(state, io), env), select(truths(state), env), select(crews(state), env)
    d.open_desk(ground, desk)
    d.publish(ground, desk)
    _clear(truth)
    redraw(tables, state, io, env)
    for attacker in range(len(truth.raiders)):
        me = select(crew, attacker)
        intrusion.start_outside(net, me)
        for move in range(len(net.moves)):
            for host in range(0 if ground.tools[attacker, move] else len(me.hosts)):
                me.marks[host, move] = RULED_OUT
        draw_tactics(tables, state, io, env, attacker)


@rule
def draw_tactics(tables: Tables, state: State, io: Buffers, env: int, attacker: int) -> None:
    roll, ground = uniform(io.dice, env), select(tables.grounds, state.tally[env].network)
    for style in range(len(tables.repertoire)):
        if roll >= 0:
            state.tactics[env, attacker] = tables.repertoire[style]
        roll -= tables.repertoire[style].share
    scripts.price_ways(ground, attacker, state.tactics[env, attacker], state.prices[env, attacker])


@rule
def redraw(tables: Tables, state: State, io: Buffers, env: int) -> None:
    truth = select(truths(state), env)
    for stream in range(len(truth.luck)):
        truth.luck[stream] = uniform(io.streams, env) * 2.0**53
    truth.tally.next_event = state.clock[env].now
    users.wait_for_event(select(tables.grounds, truth.tally.network), truth)


@rule
def _clear(truth: Truth) -> None:
    tally = truth.tally
    fill(tally.damage, 0.0)
    tally.breaches, tally.intruded_at, tally.detected_at, tally.alerts = 0, -1, -1, 0
    for harm in truth.harms:
        harm.rates[t.THEFT] = harm.rates[t.PRESENCE] = harm.breach = 0.0
    for fact in truth.facts:
        fact.harm[t.THEFT], fact.harm[t.PRESENCE], fact.access, fact.softened = 0.0, 0.0, s.OUT, False
    for attacker in range(len(truth.raiders)):
        raider = truth.raiders[attacker]
        raider.gain = raider.windfall = raider.cost = raider.price = 0.0
        raider.action, raider.due, raider.footholds, raider.lost_at = s.IDLE, 0, 0, -(1 << 30)
        for grip in truth.grips[attacker]:
            grip.access = grip.used = grip.burnt = 0


@rule
def _script_attackers(tables: Tables, state: State, io: Buffers, env: int) -> None:
    network, truth = state.tally[env].network, select(truths(state), env)
    net, ground = select(tables.nets, network), select(tables.grounds, network)
    for attacker in range(len(truth.raiders)):
        if truth.raiders[attacker].action == s.IDLE and truth.raiders[attacker].due <= state.clock[env].now:
            me, style = select(crews(state), (env, attacker)), state.tactics[env, attacker]
            action = scripts.choose(net, ground, truth, me, attacker, style, io.dice, env)
            seats.begin_move(ground, truth.raiders[attacker], action, state.clock[env].now)


@rule
def tick(tables: Tables, state: State, io: Buffers, env: int) -> None:
    network = state.tally[env].network
    net, ground = select(tables.nets, network), select(tables.grounds, network)
    desk, truth, crew = select(desks(state, io), env), select(truths(state), env), select(crews(state), env)
    clock, teams, first = desk.clock, len(desk.teams), ground.terms.first_seat
    truth.tally.alerts = 0
    team = signed(np.uint32(clock.now) % np.uint32(teams)) - 1
    for _ in range(teams):
        team = team + 1 if team + 1 < teams else 0
        host = _order(ground, desk, team, io.actions[env, first + team])
        if host != t.NOBODY and truth.facts[host].access:
            settle(net, ground, truth, crew, host, d.is_cut_off(ground, desk, host), signed(clock.now))
    for team in range(teams):
        io.parts[env, first + team, t.DOWNTIME] = _positive(desk.teams[team].downtime, ground)
    clock.now += 1
    _finish_jobs(net, ground, desk, truth, crew)
    picture.fade(ground, desk)
    _land_attacks(net, ground, desk, truth, crew, io.streams, env)
    _let_users_act(net, ground, desk, truth, crew)
    _pay(ground, truth, io.parts[env])
    d.publish(ground, desk)


@rule
def _order(ground: Ground, desk: Desk, team: int, action: int) -> int:
    """Returns the host of a job that starts. An action outside the mask waits."""
    seat = ground.terms.first_seat + team
    if action == 0 or action >= desk.allowed.shape[1] or not desk.mask[seat, action]:
        return t.NOBODY
    row, kind = signed(np.uint32(action) // np.uint32(t.KINDS)), signed(np.uint32(action) % np.uint32(t.KINDS))
    if row == 0:
        d.raise_signal(ground, desk, team, kind)
        return t.NOBODY
    host = signed(ground.lists[ground.lists[ground.terms.territories + 1 + team] + row])
    return host if d.give_order(ground, desk, host, kind) else t.NOBODY


@rule
def _finish_jobs(net: Net, ground: Ground, desk: Desk, truth: Truth, crew: Attacker) -> None:
    now = signed(desk.clock.now)
    for place in range(desk.clock.jobs - 1, -1, -1):
        if desk.jobs[place].due <= now:
            host, kind = signed(desk.jobs[place].host), signed(desk.jobs[place].kind)
            if take_effect(net, ground, desk, truth, crew, host, kind) and truth.tally.detected_at < 0:
                truth.tally.detected_at = now
            d.close_job(ground, desk, place, True)
            if truth.facts[host].access:
                settle(net, ground, truth, crew, host, d.is_cut_off(ground, desk, host), now)


@rule
def _land_attacks(net: Net, ground: Ground, desk: Desk, truth: Truth, crew: Attacker, streams: Any, env: int) -> None:
    now, tally = signed(desk.clock.now), truth.tally
    for attacker in range(len(truth.raiders)):
        raider, me = truth.raiders[attacker], select(crew, attacker)
        me.seat.clock = now
        if now % RETRY_TICKS == 0:
            reconsider_refusals(me, True)
        if raider.action == s.IDLE or raider.due > now:
            continue
        action, raider.action = raider.action, s.IDLE
        real = action < me.marks.size
        host = action // len(net.moves) if real else action - me.marks.size
        if real:
            rolls = uniform(streams, env), uniform(streams, env), uniform(streams, env), uniform(streams, env)
            gained, kind, source, way = strike(net, ground, desk, truth, me, attacker, action, rolls)
            if gained:
                settle(net, ground, truth, crew, host, False, now)
                tally.intruded_at = now if tally.intruded_at < 0 else tally.intruded_at
            if kind == t.DECOY_ALERT and source != t.NOBODY and tally.detected_at < 0:
                tally.detected_at = now
        elif seats.can_forge(ground, me, attacker, host) and not d.is_cut_off(ground, desk, host):
            kind, source, way = users.false_alert(ground, host, streams, env)
        else:
            continue
        if kind != NO_ALERT:
            _sound(ground, desk, truth, host, source, kind, way, real)


@rule
def _let_users_act(net: Net, ground: Ground, desk: Desk, truth: Truth, crew: Attacker) -> None:
    while truth.tally.next_event < desk.clock.now:
        event, host = users.next_event(ground, truth)
        kind, source, way = users.false_alert(ground, host, truth.luck, s.USERS_LUCK)
        if event == users.NOTHING or d.is_cut_off(ground, desk, host):
            continue
        if event == users.RESTART:
            if expel(truth, host, s.AS_USER):
                settle(net, ground, truth, crew, host, False, signed(desk.clock.now))
            continue
        if event == users.INSTALL:
            truth.facts[host].softened = True
            kind, source, way = t.LOCAL_ALERT, t.NOBODY, t.NOBODY
        if source == t.NOBODY or not d.is_cut_off(ground, desk, source):
            _sound(ground, desk, truth, host, source, kind, way, False)


@rule
def _sound(ground: Ground, desk: Desk, truth: Truth, host: int, source: int, kind: int, way: int, real: bool) -> None:
    if truth.tally.alerts < len(truth.alerts):
        alert = truth.alerts[truth.tally.alerts]
        alert.host, alert.source, alert.kind, alert.way, alert.real = host, source, kind, way, real
        truth.tally.alerts += 1
    d.receive_alert(ground, desk, host, source, kind, way)


@rule
def _pay(ground: Ground, truth: Truth, parts: Any) -> None:
    """Tally the damage, and share it out as the kind of play says."""
    play, first, teams, attackers = ground.terms.play, ground.terms.first_seat, len(truth.harms), len(truth.raiders)
    for team in range(teams):
        harm = truth.harms[team]
        parts[first + team, t.THEFT] = _positive(harm.rates[t.THEFT], ground) + harm.breach
        parts[first + team, t.PRESENCE], harm.breach = _positive(harm.rates[t.PRESENCE], ground), 0.0
    for part in range(t.COST):
        total = 0.0
        for team in range(teams):
            total += parts[first + team, part]
        truth.tally.damage[part] += total
        for seat in range(first, first + teams):
            parts[seat, part] = -(
                parts[seat, part] if play == t.MIXED else total / teams if play == t.ZERO_SUM else total
            )
        for seat in range(first):
            parts[seat, part] = total / attackers if play == t.ZERO_SUM else total * (play == t.COOPERATIVE)
    spent = 0.0
    for raider in truth.raiders:
        spent += raider.cost
    for attacker in range(attackers):
        raider = truth.raiders[attacker]
        if first and play == t.MIXED:
            parts[attacker, t.THEFT] = _positive(raider.gain, ground) + raider.windfall
        if first and play != t.ZERO_SUM:
            parts[attacker, t.COST] = -ground.terms.effort * (raider.cost if play == t.MIXED else spent)
        raider.windfall = raider.cost = 0.0


@rule
def _positive(rate: float, ground: Ground) -> float:
    """A running sum that has come back to nothing may be left with a rounding error."""
    return rate if rate > 1e-9 * ground.terms.unit else np.float64(0)


@rule
def defend(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    _script_attackers(tables, state, io, env)
    tick(tables, state, io, env)
    return False


@rule
def _seat_attackers(tables: Tables, state: State, io: Buffers, env: int) -> None:
    reset(tables, state, io, env)
    seats.show_attackers(tables, state, io, env)


@rule
def _contest(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    seats.read_attackers(tables, state, io, env)
    tick(tables, state, io, env)
    seats.show_attackers(tables, state, io, env)
    return False


DEFENCE = Rules("defence", reset, defend, t.REWARD_PARTS, redraw)  # Only the defenders have seats.
CONTEST = Rules("contest", _seat_attackers, _contest, t.REWARD_PARTS, redraw)
