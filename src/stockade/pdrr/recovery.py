"""Recovery: what do we fix first?"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import usable_cores
from stockade.core.errors import InputError, quote, suggest
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.experiments.executors import executor
from stockade.experiments.job_scoring import learn_scorer
from stockade.experiments.repair_learners import PaperLearner, Planned
from stockade.experiments.statistics import Estimate, mean
from stockade.network.assets import Assets
from stockade.network.model import MAX_STAFF, Network
from stockade.pdrr.effort import Effort
from stockade.pdrr.incident_plan import IncidentPlan
from stockade.sims.recovery.policies import RULES
from stockade.sims.recovery.simulations import BUSY, Estate, Scenario, play

EXTRAS = ("q-table", "neural", "rollout")  # slow, and so played only on request
STAFFING = ("random", "highest-value", "size-free")
MOST_ASSETS_FOR_EXTRAS = 100
_LEAST_EPISODES, _MOST_EPISODES = 4, 64
_TABLE_STEPS, _NEURAL_STEPS = 5_000_000, 300_000

Clocks = NDArray[np.void]


@dataclass(frozen=True)
class Performance:
    """Means over episodes that all policies share, with 95% intervals."""

    risk: float  # integrated over an episode
    low: float
    high: float
    excess: Estimate  # over the recommended policy, episode by episode
    busy: float  # the share of the staff's time
    exploits: float


@dataclass(frozen=True)
class Operation:
    """What was simulated."""

    hours: float
    staff: int
    rates: dict[str, float]
    scaled: bool  # whether the rates were chosen to keep the staff busy
    aim_busy: float
    repair_hours: dict[str, float]
    variation: float
    episodes: int


@dataclass(frozen=True)
class Recovery:
    network: str
    effort: str
    seed: int
    needs_value: float  # the risk an hour when nothing works
    asset_values: dict[str, float]  # of hosts
    gateway_values: dict[str, float]
    values_exact: bool  # whether every path was counted
    # The comparison of policies, in which `learned` repeats the recommended one, or an incident. The cycle has both.
    operation: Operation | None = None
    policies: dict[str, Performance] = field(default_factory=dict)
    recommended: str | None = None
    staffing: dict[str, list[tuple[int, Estimate]]] = field(default_factory=dict)
    incident: IncidentPlan | None = None
    other_incidents: list[IncidentPlan] = field(default_factory=list)  # the less damaging ones that Response leaves


def estate_of(network: Network) -> Estate:
    return Estate(Assets(network))


def valued(estate: Estate, work: Effort, seed: int) -> Recovery:
    names, values, hosts = estate.assets.names, estate.valuation.values.tolist(), len(estate.assets.network.hosts)
    return Recovery(
        network=estate.assets.network.name,
        effort=work.name,
        seed=seed,
        needs_value=float(estate.tables.info["worth"]),
        asset_values=dict(zip(names[:hosts], values, strict=False)),
        gateway_values=dict(zip(names[hosts:], values[hosts:], strict=False)),
        values_exact=bool(estate.valuation.exact),
    )


def compare_policies(
    estate: Estate, scenario: Scenario, extras: Sequence[str], work: Effort, seed: int, progress: Progress
) -> Recovery:
    """The recommendation is chosen on episodes of its own, so that its score is not flattered."""
    network = estate.assets.network
    progress("Playing the repair rules", 0, 1)
    simulation, luck, cores = estate.simulation(scenario), derive_seed(seed, "recovery"), usable_cores()
    events = max(1.0, float(play(simulation, RULES["value-per-hour"], 2, 0, cores)["events"].mean()))
    episodes = int(np.clip(work.recovery_events / events, _LEAST_EPISODES, _MOST_EPISODES))
    scorers = RULES | {"size-free": size_free(estate, scenario, events, work, seed, progress)}
    played = {}
    for done, (name, scorer) in enumerate(scorers.items()):
        progress("Comparing repair policies", done, len(scorers))
        played[name] = play(simulation, scorer, episodes + episodes // 2, luck, cores)
    played |= _play_extras(network, scenario, extras, scorers["size-free"], episodes + episodes // 2, luck, progress)
    hopefuls = [name for name in reversed(played) if name not in ("none", "random")]
    recommended = min(hopefuls, key=lambda name: played[name]["risk"][episodes:].mean())
    clocks = {name: each[:episodes] for name, each in (played | {"learned": played[recommended]}).items()}
    operations = network.recovery
    scaled = operations.rates is None and operations.staff is None
    return replace(
        valued(estate, work, seed),
        operation=Operation(
            scenario.hours,
            scenario.staff,
            dict(scenario.rates),
            scaled,
            BUSY,
            dict(operations.hours),
            operations.variation,
            episodes,
        ),
        policies={name: _performance(each, clocks["learned"], scenario) for name, each in clocks.items()},
        recommended=recommended,
        staffing=staffing(
            estate,
            scenario,
            {name: scorers[name] for name in STAFFING},
            _levels(scenario.staff),
            episodes // 2,
            luck,
            progress,
        ),
    )


def size_free(
    estate: Estate, scenario: Scenario, events: float, work: Effort, seed: int, progress: Progress
) -> NDArray[np.void]:
    """`events` is about how many an episode has."""
    worth = min(work.generation_events / events, 256.0)  # episodes
    episodes = int(np.ceil(worth))
    shortened = scenario if scenario.start else replace(scenario, hours=scenario.hours * worth / episodes)
    return learn_scorer(estate.simulation(shortened), work.generations, episodes, seed, progress)


def staffing(
    estate: Estate,
    scenario: Scenario,
    scorers: dict[str, NDArray[np.void]],
    levels: Sequence[int],
    episodes: int,
    luck: int,
    progress: Progress,
) -> dict[str, list[tuple[int, Estimate]]]:
    curves: dict[str, list[tuple[int, Estimate]]] = {name: [] for name in scorers}
    for done, staff in enumerate(levels):
        progress("Varying the staff", done, len(levels))
        simulation = estate.simulation(replace(scenario, staff=staff))
        for name, scorer in scorers.items():
            curves[name].append(
                (staff, mean(play(simulation, scorer, episodes, luck, usable_cores())["risk"], least=0.0))
            )
    return curves


def checked_extras(typed: Sequence[str], assets: Assets) -> list[str]:
    names = list(dict.fromkeys(str(each).strip().lower() for each in ([typed] if isinstance(typed, str) else typed)))
    for name in names:
        if name not in (*EXTRAS, *RULES, "size-free"):
            raise InputError(f"There is no policy {quote(name)}. {suggest(name, EXTRAS)}")
        if name in EXTRAS and len(assets.names) > MOST_ASSETS_FOR_EXTRAS:
            raise InputError(
                f"The policy {name} takes {MOST_ASSETS_FOR_EXTRAS} assets at most, not {len(assets.names):,}."
            )
    return [name for name in names if name in EXTRAS]


def _play_extras(
    network: Network,
    scenario: Scenario,
    extras: Sequence[str],
    base: NDArray[np.void],
    episodes: int,
    luck: int,
    progress: Progress,
) -> dict[str, Clocks]:
    estate, jobs = functools.partial(estate_of, network), dict[str, list[Any]]()
    for name in extras:
        steps = _NEURAL_STEPS if name == "neural" else _TABLE_STEPS
        learner = PaperLearner(
            estate, scenario, name == "neural", "integral", steps, derive_seed(luck, name), episodes, luck
        )
        jobs[name] = (
            [Planned(estate, scenario, base, luck + each) for each in range(episodes)]
            if name == "rollout"
            else [learner]
        )
    with executor(count := sum(map(len, jobs.values()))) as pool:
        results = pool.start([job for each in jobs.values() for job in each])
        done = iter(results(lambda finished: progress("Playing the slower policies", finished, count)) if count else ())
    return {
        name: np.concatenate([next(done) for _ in each]) if name == "rollout" else next(done).clocks
        for name, each in jobs.items()
    }


def _levels(staff: int) -> list[int]:
    step = max(1, round(staff / 4))
    return [level for level in range(staff - step, staff + 4 * step, step) if 0 < level <= MAX_STAFF]


def _performance(clocks: Clocks, best: Clocks, scenario: Scenario) -> Performance:
    risk, busy = (
        mean(clocks["risk"], least=0.0),
        clocks["worked"].sum() / max(1e-12, clocks["now"].sum() * scenario.staff),
    )
    return Performance(
        risk.value,
        risk.low,
        risk.high,
        mean(clocks["risk"] - best["risk"]),
        float(busy),
        float(clocks["exploits"].mean()),
    )
