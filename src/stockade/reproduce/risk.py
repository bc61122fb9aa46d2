"""Beaudoin, Japkowicz and Matwin, on risk states: their asset values, five scenarios and staffing experiment."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import usable_cores
from stockade.core.errors import whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.executors import executor
from stockade.experiments.repair_learners import Learned, PaperLearner, Planned
from stockade.experiments.statistics import Estimate, bootstrap
from stockade.network.incident import Incident
from stockade.network.load import EXAMPLES, load_network
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.recovery import estate_of, size_free, staffing
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.policies import RULES
from stockade.sims.recovery.simulations import REWARDS, YEAR, Estate, Scenario, play
from stockade.solve.best_repairs import best_repairs, play_best

NETWORK = "eleven-assets"
TABLE_1 = {"server-1": 0.7, "email-2": 0.7, "browser-3": 0.3, "router-4": 0.3, "email-5": 0.7, "server-6": 0.7}
TABLE_1 |= {"dns-7": 0.3, "router-8": 0.72, "router-9": 1.0, "router-10": 0.72, "router-11": 0.88}
FOUR_OUTAGES = ("router-9", "router-11", "server-1", "dns-7")  # The paper does not say which.
_PLANNED_EPISODES = 48


class Setting(NamedTuple):
    start: dict[str, Any] | None
    changes: dict[str, Any]
    episodes: int
    table_steps: int
    neural_steps: int
    paper: dict[str, float]


_ALL = tuple(TABLE_1)
SCENARIOS = {
    "fix 4 outages or wait": Setting(
        {"down": FOUR_OUTAGES},
        {"actions": ("fix", "wait"), "hours": 72.0},
        400,
        100_000,
        40_000,
        {"none": 41.4, "random": 31.73, "highest-value": 17.54, "q-table": 16.38, "neural": 16.38},
    ),
    "fix 11 outages": Setting(
        {"down": _ALL},
        {"actions": ("fix",), "hours": 240.0},
        400,
        8_000_000,
        120_000,
        {"random": 17.38, "q-table": 16.45, "neural": 13.42},
    ),
    "patch 11 vulnerabilities": Setting(
        {"vulnerable": _ALL},
        {"actions": ("patch",), "hours": 720.0, "exploits": False},
        400,
        3_000_000,
        30_000,
        {"random": 1.87, "q-table": 1.60, "neural": 1.77},
    ),
    "patch 1 vulnerability or fix exploits": Setting(
        {"vulnerable": _ALL},
        {"actions": ("fix", "patch"), "hours": 720.0},
        400,
        3_000_000,
        100_000,
        {"random": 1.88, "q-table": 1.61, "neural": 1.81},
    ),
    "continuous arrivals, 10 years": Setting(
        None, {"hours": 10 * YEAR}, 24, 8_000_000, 300_000, {"random": 18_933, "q-table": 18_402, "neural": 18_327}
    ),
}


@dataclass(frozen=True)
class Score:
    """95% bootstrap intervals, over episodes and any seeds."""

    risk: Estimate
    below_random: Estimate  # episode by episode, as a share of random's mean
    above_optimum: Estimate | None  # likewise, against the optimal policy


@dataclass(frozen=True)
class Outcome:
    paper: dict[str, float]
    optimum: float | None  # expected, by dynamic programming
    policies: dict[str, Score]
    convergence: dict[str, list[tuple[int, float]]]  # steps of training, and the median seed's risk


@dataclass(frozen=True)
class RiskStudy:
    seeds: int
    asset_values: dict[str, tuple[float, float]]  # the paper's, and ours
    hours: dict[str, dict[str, float]]  # the mean time assumed for each job on each asset
    variation: float
    scenarios: dict[str, Outcome]
    timelines: dict[str, dict[str, list[tuple[float, float]]]]  # risk over one episode, by scenario and policy
    staffing: dict[str, list[tuple[int, Estimate]]]


def paper_estate() -> Estate:
    return estate_of(load_network(EXAMPLES[NETWORK]))


def scenario_of(estate: Estate, setting: Setting) -> Scenario:
    return replace(estate.after(Incident(**setting.start)) if setting.start else estate.usual, **setting.changes)


def reproduce_risk(
    *, seeds: int | None = None, seed: int = 0, workers: int | None = None, progress: Progress = silent
) -> RiskStudy:
    seeds, seed = whole_number("seeds", 3 if seeds is None else seeds, 2, 100), whole_number("seed", seed, 0)
    estate, luck = paper_estate(), derive_seed(seed, "recovery")
    scenarios = {name: scenario_of(estate, setting) for name, setting in SCENARIOS.items()}
    jobs = {
        (name, f"{'neural' if neural else 'q-table'}, {reward}", number): PaperLearner(
            paper_estate,
            scenarios[name],
            neural,
            reward,
            setting.neural_steps if neural else setting.table_steps,
            derive_seed(seed, f"learner {number}"),
            setting.episodes,
            luck,
            checkpoints=12 * ("down" in (setting.start or ())),
        )
        for neural, (name, setting), reward, number in itertools.product(
            (True, False), SCENARIOS.items(), REWARDS, range(seeds)
        )
    }
    with executor(len(jobs), workers) as pool:
        done = pool.start(list(jobs.values()))(
            lambda count: progress("Training the paper's learners", count, len(jobs))
        )
    learned: dict[str, dict[str, list[Learned]]] = {name: {} for name in SCENARIOS}
    for (name, learner, _), result in zip(jobs, done, strict=True):
        learned[name].setdefault(learner, []).append(result)
    outcomes, scorers = dict[str, Outcome](), {}
    for name, scenario in scenarios.items():
        progress("Playing the other policies", len(outcomes), len(scenarios))
        events = play(estate.simulation(scenario), RULES["random"], 4, 0)["events"].mean()
        scorers[name] = [
            size_free(estate, scenario, events, EFFORTS["quick"], derive_seed(seed, f"learner {n}"), silent)
            for n in range(seeds)
        ]
        outcomes[name] = _outcome(estate, SCENARIOS[name], scenario, scorers[name], learned[name], luck)
    shown = {
        name: {each: RULES[each] for each in ("none", "random", "highest-value")} | {"size-free": scorers[name][0]}
        for name in scenarios
    }
    outages, continuous = list(scenarios)[1], list(scenarios)[-1]
    del shown[continuous]["none"]
    names, hours = estate.assets.names, estate.tables.assets["hours"].tolist()
    return RiskStudy(
        seeds=seeds,
        asset_values={
            name: (TABLE_1[name], value) for name, value in zip(names, estate.valuation.values.tolist(), strict=False)
        },
        hours={name: dict(zip(t.JOBS, each, strict=True)) for name, each in zip(names, hours, strict=False)},
        variation=estate.assets.network.recovery.variation,
        scenarios=outcomes,
        timelines={
            name: {
                policy: _timeline(estate, replace(scenarios[name], hours=length), each, luck)
                for policy, each in shown[name].items()
            }
            for name, length in ((outages, 120.0), (continuous, 60 * 24.0))
        },
        staffing=staffing(estate, estate.usual, shown[continuous], range(5), 200, luck, progress),
    )


def _outcome(
    estate: Estate,
    setting: Setting,
    scenario: Scenario,
    scorers: list[NDArray[np.void]],
    learned: dict[str, list[Learned]],
    luck: int,
) -> Outcome:
    simulation, episodes = estate.simulation(scenario), setting.episodes
    risks = {
        name: play(simulation, np.concatenate(each), episodes, luck, usable_cores())["risk"].reshape(-1, episodes)
        for name, each in ({name: [RULES[name]] for name in list(RULES)[:4]} | {"size-free": scorers}).items()
    }
    risks |= {name: np.array([each.clocks["risk"] for each in results]) for name, results in learned.items()}
    if scenario.start:
        bases = np.concatenate([RULES["highest-value"], RULES["risk-per-hour"]])
        planned = (Planned(lambda: estate, scenario, bases, luck + each)() for each in range(_PLANNED_EPISODES))
        risks["rollout"] = np.array([[each["risk"].item() for each in planned]])
    if best := best_repairs(simulation):
        risks["optimal"] = np.array([[play_best(best, simulation, luck + each) for each in range(episodes)]])

    def excess(risk: NDArray[np.float64], other: NDArray[np.float64], sign: int) -> Estimate:
        other = other[:, : risk.shape[1]]
        return bootstrap(sign * (risk - other) / other.mean(), np.mean, luck)

    return Outcome(
        paper=setting.paper,
        optimum=best.risk if best else None,
        policies={
            name: Score(
                bootstrap(risk, np.mean, luck),
                excess(risk, risks["random"], -1),
                excess(risk, risks["optimal"], 1) if best else None,
            )
            for name, risk in risks.items()
        },
        convergence={name: _median_curve(results) for name, results in learned.items() if results[0].progress},
    )


def _median_curve(results: list[Learned]) -> list[tuple[int, float]]:
    steps = [each for each, _ in results[0].progress]
    risks = np.median([np.interp(steps, *np.array(each.progress).T) for each in results], axis=0)
    return list(zip(steps, risks.tolist(), strict=True))


def _timeline(estate: Estate, scenario: Scenario, scorer: NDArray[np.void], luck: int) -> list[tuple[float, float]]:
    """The same episode is played to each of many horizons, and its risk is read there."""
    points = []
    for hours in np.linspace(1e-9, scenario.hours, 241).tolist():
        simulation = estate.simulation(replace(scenario, hours=hours))
        [clock] = play(simulation, scorer, 1, luck)
        points.append((hours, float(clock["damage"] + simulation.tables.info["likelihood"] * clock["exposure"])))
    return points
