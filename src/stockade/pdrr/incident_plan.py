"""Who does what next, in an incident. The plan takes each job's mean time, and counts exploits as potential damage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import usable_cores
from stockade.core.errors import InputError
from stockade.core.progress import Progress
from stockade.network.incident import CONDITIONS, Incident
from stockade.pdrr.effort import Effort
from stockade.sims.recovery import policies as p
from stockade.sims.recovery import rules
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.simulations import Estate, Recovery, begun
from stockade.solve.best_repairs import best_action, best_repairs
from stockade.solve.rollout import OWN_CHOICE, Rollout

_TRIED = 10  # jobs, at each decision
_ENDLESS = 1e14  # hours
_CONTAINING = p.RULES["risk-per-hour"].copy()
_CONTAINING["weights"][0, t.ISOLATE, [p.CONTAINS, p.RESTORES]] = 1
_CONTAINING["weights"][0, t.RECONNECT, p.SECURES] = 0.5
_BASES = np.concatenate(
    [*(p.RULES[name] for name in ("highest-value", "value-per-hour", "risk-per-hour")), _CONTAINING]
)


@dataclass(frozen=True)
class Job:
    worker: int  # from 1
    start: float
    finish: float
    action: str
    asset: str
    asset_value: float
    damage_removed: float  # when it finishes; an isolation may add some
    potential_removed: float
    restores: list[str]  # needs, wholly or in part


@dataclass(frozen=True)
class Schedule:
    risk: float  # integrated
    hours: float
    curve: list[tuple[float, float]]  # each time, and the risk from then on
    jobs: list[Job]  # in order of starting


@dataclass(frozen=True)
class IncidentPlan:
    description: str | None
    faults: dict[str, int]
    staff: int
    optimal: bool  # whether dynamic programming found it
    plan: Schedule
    highest_value: Schedule


def plan_incident(estate: Estate, incident: Incident, effort: Effort, progress: Progress) -> IncidentPlan:
    scenario = estate.after(incident, exploits=False, mean_times=True, hours=_ENDLESS)
    if not scenario.staff:
        raise InputError("An incident needs at least one of the staff.")
    simulation = estate.simulation(scenario)
    progress("Planning the repairs", 0, 1)
    best, work = best_repairs(simulation, effort.repair_states), effort.rollout_work
    planner = Rollout(simulation, _BASES, _TRIED, 1, np.inf, usable_cores())
    plan, rival = _Log(simulation), _Log(simulation)
    while not rival.is_over:
        rival.advance(planner, OWN_CHOICE)
    if not (best or plan.is_over):
        planner.choose(plan.batch, 0, compare_only=True)
    while not plan.is_over:
        cost = planner.batch.size * (int(plan.batch.state.clock["pending"][0]) ** 2 + 2 * len(estate.assets.names))
        if best or cost > work:
            plan.advance(planner, best_action(best, plan.batch) if best else OWN_CHOICE)
        else:
            plan.advance(planner, planner.choose(plan.batch, 0))
            work -= cost
    faults = {condition: len(getattr(incident, condition)) for condition in CONDITIONS}
    return IncidentPlan(
        incident.description, faults, scenario.staff, bool(best), plan.schedule(estate), rival.schedule(estate)
    )


class _Log:
    def __init__(self, simulation: Recovery) -> None:
        self.batch = begun(simulation)
        self.started: list[tuple[int, float, int, int]] = []  # worker, time, asset and job

    @property
    def is_over(self) -> bool:
        return not self.batch.state.clock["pending"][0]

    def advance(self, planner: Rollout, action: int) -> None:
        state = self.batch.state
        worker, now, flags = (
            int((state.workers["asset"][0] == t.IDLE).argmax()),
            state.clock["now"].item(),
            state.assets["flags"][0].copy(),
        )
        asset, kind = divmod(planner.advance(self.batch, action), t.KINDS)
        if asset < len(flags) - 1:
            self.started.append((worker, now, asset, rules.job_for(flags.item(asset), kind)))

    def schedule(self, estate: Estate) -> Schedule:
        """The jobs are replayed in order of finishing, to see what each one did."""
        tables, hours = self.batch.simulation.tables, self.batch.state.clock["now"].item()
        state, needs = begun(self.batch.simulation).state, [demand.name for demand in estate.assets.demands]
        most = np.where(tables.demands["redundant"], 1, len(tables.assets))[:, None]

        def after(assets: list[int], flags: list[int]) -> tuple[float, float, NDArray[np.int64]]:
            risk = p.probe(tables, state, np.array(assets, np.int64), np.array(flags, np.int64), np.zeros(1, np.bool_))
            served = (state.working[0, :, :, 0].astype(np.int64) * np.minimum(state.working[0, :, :, 1], most)).sum(
                axis=1
            )
            return risk, state.clock["damage"].item(), served

        finishes = [start + tables.assets["hours"].item(asset, job) for _, start, asset, job in self.started]
        before, jobs = after([], []), dict[int, Job]()
        curve = {0.0: before[0]}
        for number in np.argsort(finishes, kind="stable").tolist():
            worker, start, asset, job = self.started[number]
            now = after([asset], [rules.after(state.assets["flags"].item(0, asset), job)])
            damage, curve[finishes[number]] = before[1] - now[1], max(0.0, now[0])
            effects = (
                _tidy(damage),
                _tidy(before[0] - now[0] - damage),
                [needs[each] for each in np.flatnonzero(now[2] > before[2])],
            )
            about = (t.JOBS[job], estate.assets.names[asset], tables.assets["value"].item(asset))
            jobs[number], before = Job(worker + 1, start, finishes[number], *about, *effects), now
        return Schedule(
            self.batch.state.clock["risk"].item(), hours, list(curve.items()), [jobs[n] for n in sorted(jobs)]
        )


def _tidy(difference: float) -> float:
    """Without the dust that rounding leaves."""
    return round(difference, 9) + 0.0
