"""The defenders' desk without a simulator behind it, for alerts and reports that come from outside."""

import functools
from typing import Any

from stockade.core.batch import Batch
from stockade.core.compile import bind, kernel
from stockade.core.driver import Buffers
from stockade.core.loops import select
from stockade.sims.contest import desk as d
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.simulations import Contest
from stockade.sims.contest.state import State, desks
from stockade.sims.contest.tables import Tables

_OPEN, _PASS, _ALERT, _START, _CLOSE, _FINDING = range(6)
_SETTLED = 1_000  # ticks, after which no belief moves any more


class Console:
    """It trusts its arguments, as the rules do."""

    def __init__(self, contest: Contest) -> None:
        batch = Batch(contest)
        self.state, self.obs, self.mask = batch.state, batch.buffers.obs, batch.buffers.mask
        self.ground = t.Ground._make(array[0] for array in contest.tables.grounds)
        by_row = self.obs.reshape(contest.defenders, contest.rows, p.WIDTH)
        self.rows = [by_row[team, row] for team, row in self.ground.posts[["team", "row"]].tolist()]
        self._do = bind(_operate, contest.tables, batch.state, batch.buffers, then=(0,) * 5)
        self.alert = functools.partial(self._do, _ALERT)  # host, source, kind and way
        self.finding = functools.partial(self._do, _FINDING)  # host, origin, access and way
        self._do(_OPEN, 0, 0, 0, 0)

    def pass_time(self, ticks: int) -> None:
        self._do(_PASS, 0, 0, min(ticks, _SETTLED), 0)

    def start(self, host: int, kind: int) -> None:
        """The host must have no job, and the desk must have room for one."""
        self._do(_START, host, 0, kind, 0)

    def length(self, host: int) -> int:
        """Of its job, in ticks. The desk's own clock stands at 0."""
        jobs = self.state.jobs[0, : self.state.clock["jobs"][0]]
        return int(jobs["due"][jobs["host"] == host][0])

    def close(self, host: int, *, done: bool) -> None:
        self._do(_CLOSE, host, 0, int(done), 0)


@kernel
def _operate(
    tables: Tables, state: State, io: Buffers, operation: int, host: int, other: int, kind: int, way: int
) -> None:
    ground: Any = select(tables.grounds, 0)
    desk: Any = select(desks(state, io), 0)
    if operation == _OPEN:
        d.open_desk(ground, desk)
    elif operation == _PASS:
        for _ in range(kind):
            p.fade(ground, desk)
    elif operation == _ALERT:
        d.receive_alert(ground, desk, host, other, kind, way)
    elif operation == _FINDING:
        p.note_finding(ground, desk, host, kind, way, other)
    elif operation == _START:
        d.start_job(ground, desk, host, kind)
    for place in range(desk.clock.jobs if operation == _CLOSE else 0):
        if desk.jobs[place].host == host:
            d.close_job(ground, desk, place, kind != 0)
            break
    d.publish(ground, desk)
