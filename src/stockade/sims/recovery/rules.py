"""The discrete-event rules. A step gives one free worker a job, or waits, and runs on to the next decision.

Arrivals come from one Poisson stream that no action touches, and those that find nothing to harm are dropped. A job's
time depends on the arrival that caused it. So two policies with the same seed meet the same luck.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule, subroutine
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import fill, positions, select, span
from stockade.core.streams import Streams, below, scramble, uniform
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.damage import clear, is_exposed, is_open, risk_now, set_flags
from stockade.sims.recovery.tables import State, Tables

REWARD_PARTS = ("risk",)
_WAIT_BIT = 1 << t.KINDS

Mask = NDArray[np.bool_]


@rule
def reset(net: Tables, state: State, io: Buffers, env: int) -> None:
    world, mask = select(state, env), io.mask[env, 0]
    clock = world.clock
    clock.now = clock.risk = clock.worked = clock.reward = clock.step_start = 0.0
    clock.arrivals = clock.events = clock.exploits = clock.pending = clock.key = 0
    clock.free, clock.owed_as_of = len(world.workers), -1
    for worker in span(0, len(world.workers)):
        world.workers[worker].asset, world.workers[worker].finish = t.IDLE, np.inf
    clear(net, world)
    fill(mask, False)
    for asset in range(len(net.assets)):
        status = world.assets[asset]
        status.place, status.busy = -1, False
        fill(status.causes, 0)
        _file(net, world, mask, asset, 0)
    redraw(net, state, io, env)
    run(net, world, mask, io.streams, env, False)
    # The risk before the first decision is paid with it.
    _show(net, world, io, env)


@rule
def step(net: Tables, state: State, io: Buffers, env: int) -> bool:
    """An action that is not legal waits."""
    world, mask = select(state, env), io.mask[env, 0]
    world.clock.step_start = world.clock.now
    act(net, world, mask, io.streams, env, io.actions[env, 0])
    io.parts[env, 0, 0], world.clock.reward = world.clock.reward, 0.0
    io.elapsed[env] = world.clock.now - world.clock.step_start
    _show(net, world, io, env)
    return is_over(net, world)


@rule
def is_over(net: Tables, world: State) -> bool:
    return world.clock.now >= net.info.horizon or (
        not world.clock.pending and not net.info.vulnerability + net.info.outage
    )


@rule
def act(net: Tables, world: State, mask: Mask, streams: Streams, env: int, action: int) -> None:
    asset = action // t.KINDS
    waits = asset >= len(net.assets) - 1 or not mask[action] or not world.clock.free
    if not waits:
        _start(net, world, mask, asset, action % t.KINDS)
    run(net, world, mask, streams, env, waits)


@rule
def after(flags: int, job: int) -> int:
    """An asset's flags once a job is done. A plain fix leaves an intruder who came meanwhile."""
    if job == t.ISOLATE:
        return flags | t.ISOLATED
    return flags & ~(t.DOWN, t.VULNERABLE, 0, t.ISOLATED, t.DOWN | t.COMPROMISED)[job]


@rule
def job_for(flags: int, kind: int) -> int:
    return t.REIMAGE if kind == t.FIX and flags & t.COMPROMISED else kind


@rule
def is_legal(flags: int, kind: int) -> bool:
    broken = flags & (t.DOWN | t.COMPROMISED) != 0
    if kind == t.FIX:
        return broken
    if kind == t.ISOLATE:
        return flags & (t.VULNERABLE | t.COMPROMISED) != 0 and flags & t.ISOLATED == 0
    return not broken and flags & (t.VULNERABLE if kind == t.PATCH else t.ISOLATED) != 0


@subroutine
def redraw(net: Tables, state: State, io: Buffers, env: int) -> None:
    """Draw all luck to come, given what can be seen. A planner must not know how long a running job has left."""
    world, streams = select(state, env), io.streams
    clock = world.clock
    uniform(streams, env)
    clock.luck = scramble(~streams[env])
    _draw_arrival(net, world, streams, env)
    for number in span(0, len(world.workers)):
        worker = world.workers[number]
        for attempt in range(100 if worker.asset != t.IDLE else 0):
            worker.finish = max(clock.now, worker.start + _hours(net, world, worker.asset, worker.job, ~attempt))
            if worker.finish > clock.now:
                break


@subroutine
def run(net: Tables, world: State, mask: Mask, streams: Streams, env: int, waits: bool) -> None:
    """Play events until a worker is free and has something to choose, and after a wait at least one."""
    clock, info = world.clock, net.info
    while not is_over(net, world):
        first, soonest = 0, np.inf
        for number in range(len(world.workers)):
            if world.workers[number].finish < soonest:
                first, soonest = number, world.workers[number].finish
        # Jobs that end at the same moment are all finished before anyone chooses.
        if not waits and clock.free and soonest > clock.now and _has_choice(world, mask):
            return
        if waits and soonest == np.inf and not info.vulnerability + info.outage:
            soonest, first = clock.now + info.patience, -1
        while clock.next_arrival < min(soonest, info.horizon):
            time = clock.next_arrival
            if _arrive(net, world, mask, streams, env, time):
                break
        else:
            _pass_time(net, world, min(soonest, info.horizon))
            if soonest <= info.horizon and first >= 0:
                _finish(net, world, mask, first)
        waits = False


@rule
def _has_choice(world: State, mask: Mask) -> bool:
    for place in span(0, world.clock.pending):
        row = world.pending[place] * t.KINDS
        if mask[row] | mask[row + 1] | mask[row + 2] | mask[row + 3]:
            return True
    return False


@rule
def _pass_time(net: Tables, world: State, until: float) -> None:
    """Risk is constant between events, so its integral is exact."""
    clock, fade = world.clock, net.info.fade
    hours, risk = until - clock.now, risk_now(net, world)
    clock.risk += hours * risk
    clock.worked += hours * (len(world.workers) - clock.free)
    if not net.info.pays_drop:
        clock.reward -= risk * (-np.expm1(-fade * hours) / fade * _faded(net, world) if fade else hours)
    clock.now = until


@rule
def _faded(net: Tables, world: State) -> float:
    return np.exp(-net.info.fade * (world.clock.now - world.clock.step_start)) if net.info.fade else 1.0


@rule
def _draw_arrival(net: Tables, world: State, streams: Streams, env: int) -> None:
    rate = net.info.vulnerability + net.info.exploit + net.info.outage
    world.clock.next_arrival = world.clock.now - np.log(1 - uniform(streams, env)) / rate if rate else np.inf


@rule
def _arrive(net: Tables, world: State, mask: Mask, streams: Streams, env: int, time: float) -> bool:
    """Play the next arrival, and return whether it changed anything."""
    clock, info = world.clock, net.info
    rate, events = info.vulnerability + info.exploit + info.outage, clock.events
    roll = uniform(streams, env) * rate
    clock.arrivals += 1
    clock.next_arrival = time - np.log(1 - uniform(streams, env)) / rate
    if roll < info.exploit:
        asset = min(int(roll / info.exploit * info.hosts), info.hosts - 1)
        if is_open(world.assets[asset].flags) and is_exposed(net, world, asset):
            clock.exploits += 1
            _strike(net, world, mask, time, asset, t.COMPROMISED, t.REIMAGE)
    elif roll < info.exploit + info.outage:
        _strike(net, world, mask, time, below(streams, env, len(net.assets) - 1), t.DOWN, t.FIX)
    else:
        first = below(streams, env, info.hosts)
        traits = net.assets[first].traits
        like = net.lists[traits + 1 + below(streams, env, net.lists[traits])]
        share = min(info.burst, info.largest_burst / net.lists[like])
        for position in positions(net, like):
            if uniform(streams, env) < share or net.lists[position] == first:
                _strike(net, world, mask, time, net.lists[position], t.VULNERABLE, t.PATCH)
    return clock.events > events


@subroutine
def _strike(net: Tables, world: State, mask: Mask, time: float, asset: int, flag: int, job: int) -> None:
    if not world.assets[asset].flags & flag:
        _pass_time(net, world, time)
        world.assets[asset].causes[job] = world.clock.arrivals
        _change(net, world, mask, asset, world.assets[asset].flags | flag)


@rule
def _start(net: Tables, world: State, mask: Mask, asset: int, kind: int) -> None:
    status, number = world.assets[asset], 0
    while world.workers[number].asset != t.IDLE:
        number += 1
    worker, job = world.workers[number], job_for(status.flags, kind)
    worker.asset, worker.job, worker.start = asset, job, world.clock.now
    worker.finish = world.clock.now + _hours(net, world, asset, job, status.causes[job])
    status.causes[job] += 1  # for the jobs that no arrival causes
    status.busy = True
    world.clock.free -= 1
    world.clock.key ^= _mark(asset, 16 + job)
    _file(net, world, mask, asset, status.flags)


@rule
def _finish(net: Tables, world: State, mask: Mask, number: int) -> None:
    worker = world.workers[number]
    asset, status = worker.asset, world.assets[worker.asset]
    worker.asset, worker.finish, status.busy = t.IDLE, np.inf, False
    world.clock.free += 1
    world.clock.key ^= _mark(asset, 16 + worker.job)
    _change(net, world, mask, asset, after(status.flags, worker.job))


@rule
def _change(net: Tables, world: State, mask: Mask, asset: int, flags: int) -> None:
    old, before = world.assets[asset].flags, risk_now(net, world)
    set_flags(net, world, asset, flags)
    world.clock.events += 1
    if net.info.pays_drop:
        world.clock.reward += (before - risk_now(net, world)) * _faded(net, world)
    _file(net, world, mask, asset, old)


@rule
def _file(net: Tables, world: State, mask: Mask, asset: int, old: int) -> None:
    """Bring the key, the mask and the list of pending assets up to date."""
    clock, status = world.clock, world.assets[asset]
    clock.key ^= _mark(asset, old) ^ _mark(asset, status.flags)
    for kind in range(t.KINDS):
        mask[asset * t.KINDS + kind] = (
            not status.busy and net.info.allowed >> kind & 1 != 0 and is_legal(status.flags, kind)
        )
    pending = status.flags != 0 or status.busy
    if pending and status.place < 0:
        status.place, world.pending[clock.pending] = clock.pending, asset
        clock.pending += 1
    elif status.place >= 0 and not pending:
        clock.pending -= 1
        last = world.pending[clock.pending]
        world.pending[status.place], world.assets[last].place = last, status.place
        status.place = -1


@rule
def _show(net: Tables, world: State, io: Buffers, env: int) -> None:
    info, mask, calm = net.info, io.mask[env, 0], not net.info.backlog or world.clock.pending <= net.info.backlog
    io.keys[env, 0] = world.clock.key
    mask[len(mask) - t.KINDS] = (calm and info.allowed & _WAIT_BIT != 0) or is_over(net, world)
    for place in span(0, world.clock.pending if info.backlog and info.allowed >> t.ISOLATE & 1 else 0):
        status = world.assets[world.pending[place]]
        mask[world.pending[place] * t.KINDS + t.ISOLATE] = (
            calm and not status.busy and is_legal(status.flags, t.ISOLATE)
        )


@rule
def _mark(asset: int, code: int) -> Any:
    return scramble(np.uint64(asset * 32 + code)) if code else np.uint64(0)


@rule
def _hours(net: Tables, world: State, asset: int, job: int, cause: int) -> float:
    word, product = scramble(world.clock.luck ^ np.uint64((cause << 24) + asset * 8 + job)), 1.0
    for stage in range(net.info.stages):
        product *= 1 - (scramble(word + np.uint64(stage)) >> np.uint64(11)) * 2.0**-53
    mean = net.assets[asset].hours[job]
    return -mean * np.log(product) / net.info.stages if net.info.stages else mean


UNOBSERVED = Rules("recovery_unobserved", reset, step, REWARD_PARTS, redraw)
