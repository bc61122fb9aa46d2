"""The green agents: one on each user host, who works, visits a server or rests."""

from stockade.core.compile import rule
from stockade.core.loops import signed
from stockade.core.streams import Streams, below, uniform
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.hosts import open_session
from stockade.sims.cage4.state import State, alert_connection, alert_process, blocks, charge


@rule
def plan_visits(world: State) -> None:
    """At the start of a phase."""
    for home in range(t.SUBNETS):
        subnet = world.subnets[home]
        subnet.visits = 0
        for other in range(t.SUBNETS):
            for place in range(signed(world.subnets[other].servers) * t.VISITED[world.clock.phase, home, other]):
                subnet.visited[subnet.visits] = other * t.PLACES + place
                subnet.visits += 1


@rule
def let_users_act(world: State, luck: Streams) -> None:
    for home in range(t.SUBNETS):
        first = home * t.PLACES + t.SERVERS
        for host in range(first, first + signed(world.subnets[home].users)):
            choice = below(luck, 0, 3)
            if choice == 0:
                _visit(world, home, luck)
            elif choice == 1:
                _work(world, home, host, luck)


@rule
def _visit(world: State, home: int, luck: Streams) -> None:
    """Only a firewall can make it fail, whatever the state of the server."""
    subnet = world.subnets[home]
    server = signed(subnet.visited[below(luck, 0, subnet.visits)])
    away = server // t.PLACES
    if blocks(world, home, away) or blocks(world, away, home):
        blocker = home if blocks(world, home, away) else away
        charge(world, t.ACCESS, t.PENALTIES[home, world.clock.phase, t.ACCESS], t.ZONE_OF[blocker])
        world.clock.failures[t.ACCESS] += 1
        alert_connection(world, server)
    elif uniform(luck, 0) < t.FALSE_ALARM:
        alert_connection(world, server)


@rule
def _work(world: State, home: int, host: int, luck: Streams) -> None:
    if uniform(luck, 0) < world.hosts[host].failure:
        charge(world, t.LOCAL_WORK, t.PENALTIES[home, world.clock.phase, t.LOCAL_WORK], t.ZONE_OF[home])
        world.clock.failures[t.LOCAL_WORK] += 1
        return
    if uniform(luck, 0) < t.FALSE_ALARM:
        alert_process(world, host)
    if uniform(luck, 0) < t.PHISHING and not world.hosts[host].sessions:
        open_session(world, host, True, luck)
