"""The least expected risk until an incident is cleared, by dynamic programming over flags and jobs in hand.

It is exact where job times are exponential. With one worker and no exploits, only their means matter.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from stockade.core.batch import Batch
from stockade.core.compile import bind
from stockade.core.driver import Autoreset
from stockade.sims.recovery import rules
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.policies import probe
from stockade.sims.recovery.simulations import Recovery, begun

MAX_STATES = 60_000
_IMPATIENCE = 1e-9  # risk, as a share of the needs' value, so that even harmless faults are cleared
_MOST_SWEEPS = 20_000

Situation = tuple[tuple[int, ...], frozenset[tuple[int, int]]]
"""The flags of the assets in the incident, and the (place among them, job) of each job in hand."""


class BestRepairs(NamedTuple):
    risk: float
    assets: list[int]
    choices: dict[Situation, int]  # the action


def best_repairs(simulation: Recovery, most_states: int = MAX_STATES) -> BestRepairs | None:
    """None where the answer would not be exact, or there are too many states."""
    info, staff = simulation.tables.info, simulation.scenario.staff
    exploits = info["exploit"] and (simulation.tables.assets["first_flags"] & t.VULNERABLE).any()
    memoryless = info["stages"] == 1 or (staff == 1 and not exploits)
    if info["vulnerability"] or info["outage"] or not memoryless or not staff:
        return None
    model = _Model(simulation)
    if 2 ** len(model.assets) > most_states or not model.explore(most_states):
        return None
    size = len(model.situations)
    rows, columns, chances = np.array(model.moves).reshape(-1, 3).T
    moves = sparse.csr_array((chances, (rows.astype(int), columns.astype(int))), shape=(size, size))
    parents, children, actions = np.array(model.starts, np.int64).reshape(-1, 3).T
    costs, values = np.array(model.costs), np.zeros(size)
    for _ in range(_MOST_SWEEPS):
        fresh = costs + moves @ values
        np.minimum.at(fresh, parents, values[children])
        settled, values = np.allclose(fresh, values, rtol=1e-13, atol=0), fresh
        if settled:
            break
    else:
        return None
    chosen, best = np.full(size, simulation.actions - t.KINDS), values[children] <= values[parents] * (1 + 1e-12)
    chosen[parents[best][::-1]] = actions[best][::-1]
    return BestRepairs(values.item(0), model.assets.tolist(), dict(zip(model.situations, chosen.tolist(), strict=True)))


class _Model:
    def __init__(self, simulation: Recovery) -> None:
        self.tables, self.staff = simulation.tables, simulation.scenario.staff
        first = self.tables.assets["first_flags"]
        self.assets = np.flatnonzero(first)
        self.hours, self.allowed = self.tables.assets["hours"][self.assets].tolist(), int(self.tables.info["allowed"])
        self.flags, self.open = first[self.assets], np.zeros(len(self.assets), np.bool_)
        self.probe = bind(probe, self.tables, begun(simulation).state, self.assets, self.flags, self.open)
        self.situations: list[Situation] = [(tuple(self.flags.tolist()), frozenset())]
        self.numbers = {self.situations[0]: 0}
        self.costs: list[float] = []  # of waiting for the next event
        self.moves: list[tuple[int, int, float]] = []  # to where that leads
        self.starts: list[tuple[int, int, int]] = []  # to where starting a job leads, with its action

    def explore(self, most: int) -> bool:
        for number, (flags, jobs) in enumerate(self.situations):  # The list grows on the way.
            if len(self.situations) > most:
                return False
            self._add_wait(number, flags, jobs, may_wait=not self._add_starts(number, flags, jobs))
        return True

    def _add_starts(self, number: int, flags: tuple[int, ...], jobs: frozenset[tuple[int, int]]) -> bool:
        busy, known = {place for place, _ in jobs}, len(self.starts)
        for place in range(len(flags) if len(jobs) < self.staff else 0):
            for kind in range(t.KINDS if flags[place] and place not in busy else 0):
                if self.allowed >> kind & 1 and rules.is_legal(flags[place], kind):
                    child = self._number((flags, jobs | {(place, rules.job_for(flags[place], kind))}))
                    self.starts.append((number, child, self.assets.item(place) * t.KINDS + kind))
        return len(self.starts) > known

    def _add_wait(self, number: int, flags: tuple[int, ...], jobs: frozenset[tuple[int, int]], may_wait: bool) -> None:
        def changed(place: int, new: int) -> tuple[int, ...]:
            return (*flags[:place], new, *flags[place + 1 :])

        info, self.flags[:] = self.tables.info, flags
        risk = self.probe() + _IMPATIENCE * info["worth"]
        events = [
            (1 / self.hours[at][job], (changed(at, rules.after(flags[at], job)), jobs - {(at, job)}))
            for at, job in jobs
        ]
        if exploit := info["exploit"] / info["hosts"]:
            events += [
                (exploit, (changed(at, flags[at] | t.COMPROMISED), jobs))
                for at in np.flatnonzero(self.open & (self.assets < info["hosts"])).tolist()
            ]
        rate = sum(each for each, _ in events)
        if not rate or not (may_wait or self.allowed >> t.KINDS):
            self.costs.append(np.inf if any(flags) else 0.0)
            return
        self.costs.append(risk / rate)
        self.moves += [(number, self._number(situation), each / rate) for each, situation in events]

    def _number(self, situation: Situation) -> int:
        if situation not in self.numbers:
            self.numbers[situation] = len(self.situations)
            self.situations.append(situation)
        return self.numbers[situation]


def best_action(best: BestRepairs, batch: Batch) -> int:
    """In the first environment of a batch."""
    state, places = batch.state, {asset: place for place, asset in enumerate(best.assets)}
    jobs = frozenset(
        (places[asset], job) for asset, job in state.workers[0][["asset", "job"]].tolist() if asset != t.IDLE
    )
    return best.choices[tuple(state.assets["flags"][0, best.assets].tolist()), jobs]


def play_best(best: BestRepairs, simulation: Recovery, seed: int) -> float:
    """The risk of one episode."""
    io = (batch := Batch(simulation, autoreset=Autoreset.NEVER)).reset(seed)
    while batch.state.clock["pending"][0] and not io.terminated[0]:
        batch.step([best_action(best, batch)])
    return batch.state.clock["risk"].item()
