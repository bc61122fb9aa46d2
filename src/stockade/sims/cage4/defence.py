"""What the defenders' actions do."""

from typing import Any

from stockade.core.compile import rule
from stockade.core.streams import Streams
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.hosts import close_session, draw_bit, next_pid, reckon_failure, reinstall, removable
from stockade.sims.cage4.state import State, charge


@rule
def is_possible(world: State, order: Any) -> bool:
    return order.host == t.NO_HOST or world.hosts[order.host].installed != 0


@rule
def defend(world: State, zone: int, action: int, luck: Streams) -> None:
    """A busy defender's action is ignored, but a restore is paid for whenever it is asked for."""
    job, asked = world.jobs[zone], t.ORDERS[zone, action]
    if is_possible(world, asked):
        if asked.kind == t.RESTORE:
            charge(world, t.RESTORING, t.RESTORE_COST, zone)
        if not job.wait:
            job.action, job.wait = action, t.DURATIONS[asked.kind]
    world.findings[zone] = 0
    if job.wait == 1:
        _carry_out(world, zone, t.ORDERS[zone, job.action], luck)
    job.wait = max(job.wait - 1, 0)


@rule
def evicts(world: State, order: Any, session: Any) -> bool:
    if order.host == t.NO_HOST or session.host != order.host:
        return False
    return order.kind == t.RESTORE or (order.kind == t.REMOVE and removable(world, session))


@rule
def _carry_out(world: State, zone: int, order: Any, luck: Streams) -> None:
    """Monitoring is automatic."""
    if order.kind == t.ANALYSE:
        world.findings[zone] = world.hosts[order.host].files
    elif order.kind == t.BLOCK:
        world.subnets[order.subnet].blocked |= 1 << order.source
    elif order.kind == t.ALLOW:
        world.subnets[order.subnet].blocked &= ~(1 << order.source)
    elif order.kind == t.DECOY:
        _deploy_decoy(world, order.host, luck)
    elif order.kind in (t.REMOVE, t.RESTORE):
        for slot in range(world.clock.sessions if world.hosts[order.host].sessions else 0):
            if evicts(world, order, world.sessions[slot]):
                close_session(world, world.sessions[slot])
        if order.kind == t.RESTORE:
            reinstall(world.hosts[order.host])


@rule
def _deploy_decoy(world: State, number: int, luck: Streams) -> None:
    """Any whose port is free. The Vsftpd decoy looks at port 21 and opens port 80, so it always fits."""
    host = world.hosts[number]
    fitting = t.FAKE_VSFTPD | t.FAKE_TOMCAT & ~host.running
    fitting |= t.FAKE_APACHE * (host.running & t.ON_PORT_80 == 0) | t.FAKE_HARAKA * (host.running & t.ON_PORT_25 == 0)
    service = draw_bit(fitting, luck)
    host.running |= 1 << service
    host.wear[service], host.decoy_pid = 0, next_pid(world, number, luck)
    reckon_failure(host)
