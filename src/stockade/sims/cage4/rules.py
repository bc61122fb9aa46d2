"""An episode draws a network. In a step the defenders act, then the users, and then the attackers."""

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, select, signed
from stockade.core.streams import Streams, below
from stockade.sims.cage4 import attackers, observe
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.attacks import attack
from stockade.sims.cage4.defence import defend
from stockade.sims.cage4.hosts import draw_bit, open_session, reinstall
from stockade.sims.cage4.state import State, Tables, charge
from stockade.sims.cage4.users import let_users_act, plan_visits


@rule
def _reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    world, luck = select(state, env), io.streams[env : env + 1]
    world.clock.phase, world.clock.sessions, world.clock.mail = 0, 0, False
    _clear_costs(world)
    for subnet in range(t.SUBNETS):
        _draw_subnet(world, subnet, luck)
    for zone in range(t.ATTACKERS):
        attacker = world.attackers[zone]
        attacker.sessions = attacker.numbers = attacker.known = attacker.wait = attacker.subnets = 0
        attacker.due = attacker.worked = attacker.stirred = False
        fill(world.stages[zone], attackers.UNKNOWN)
    for zone in range(t.DEFENDERS):
        world.attackers[zone].subnets = 1 << t.ZONE_SUBNETS[zone, below(luck, 0, t.ZONE_SIZES[zone])]
        world.jobs[zone].wait = world.outbox[zone] = world.findings[zone] = 0
    contractors = world.subnets[t.CONTRACTOR]
    places = (1 << signed(contractors.servers)) - 1 | (1 << signed(contractors.users)) - 1 << t.SERVERS
    open_session(world, t.CONTRACTOR * t.PLACES + draw_bit(places, luck), True, luck)
    attackers.take_stock(world, t.UNDEFENDED, luck)
    plan_visits(world)
    observe.show_network(world, io, env)
    observe.show_phase(0, io.obs[env])


@rule
def _draw_subnet(world: State, number: int, luck: Streams) -> None:
    subnet, peopled = world.subnets[number], number != t.INTERNET
    subnet.blocked = subnet.processes = subnet.connections = subnet.shown = 0
    subnet.servers = peopled * (t.LEAST_SERVERS + below(luck, 0, t.SERVERS - t.LEAST_SERVERS + 1))
    subnet.users = peopled * (t.LEAST_USERS + below(luck, 0, t.USERS - t.LEAST_USERS + 1))
    for place in range(t.PLACES):
        host, services = world.hosts[number * t.PLACES + place], 0
        if place < subnet.servers or 0 <= place - t.SERVERS < subnet.users:
            services = t.SSH | t.CONTROL * (number in (t.OPERATIONAL_A, t.OPERATIONAL_B))
            for _ in range(below(luck, 0, 4)):
                services |= 1 << draw_bit((t.APACHE | t.MYSQL | t.SMTP) & ~services, luck)
        host.installed, host.sessions = services, 0
        reinstall(host)
        fill(world.flagged[number * t.PLACES + place], 0)


@rule
def _clear_costs(world: State) -> None:
    fill(world.clock.costs, 0.0)
    fill(world.clock.blame, 0.0)
    fill(world.clock.failures, 0)


@rule
def _step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    world, luck = select(state, env), io.streams[env : env + 1]
    clock = world.clock
    _clear_costs(world)
    if clock.phase < t.PHASES - 1 and io.steps[env] >= tables.phase_ends[clock.phase]:
        clock.phase += 1
        plan_visits(world)
        observe.show_phase(clock.phase, io.obs[env])
    for zone in range(t.ATTACKERS):
        attackers.intend(world, zone, luck)
    for zone in range(t.DEFENDERS):
        defend(world, zone, io.actions[env, zone], luck)
    let_users_act(world, luck)
    for zone in range(t.ATTACKERS):
        if world.attackers[zone].due:
            world.attackers[zone].worked = attack(world, zone, luck)
    for zone in range(t.ATTACKERS):
        attacker = world.attackers[zone]
        if attacker.stirred:
            attackers.take_stock(world, zone, luck)
        if attacker.due and attacker.move == attackers.IMPACT and attacker.sessions:  # even if it failed
            subnet = signed(world.known[zone, attacker.target]) // t.PLACES
            charge(world, t.IMPACT, t.PENALTIES[subnet, clock.phase, t.IMPACT], zone)
    observe.show_step(world, io, env)
    for zone in range(t.DEFENDERS):
        for part in range(len(t.REWARD_PARTS)):
            io.parts[env, zone, part] = 0.0 - clock.costs[part]
    return io.steps[env] >= tables.last_step[0]


RULES = Rules("cage4", _reset, _step, t.REWARD_PARTS)
