"""The recovery simulator, set up for continuous operation or for one incident."""

import functools
import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import NO_STEP_LIMIT, Batch, Simulation, usable_cores
from stockade.core.errors import InputError, amount, quote, suggest, whole_number
from stockade.network.assets import Assets
from stockade.network.incident import CONDITIONS, Incident
from stockade.network.model import MAX_STAFF, Rates
from stockade.sims.recovery import observe, rules
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.lowering import lower
from stockade.sims.recovery.policies import RULES, begin, follow
from stockade.sims.recovery.valuation import Valuation, value_assets

YEAR = 8_760.0
LOOK_AHEAD = 24.0  # hours; potential damage is weighted by the chance of an exploit within them
BUSY = 0.8
REWARDS = ("integral", "drop")
EVERY_ACTION = (*t.ACTIONS, "wait")
MAX_ARRIVALS = 200_000_000  # expected in an episode
_HALVINGS, _BURSTS, _JOBS = 9, 4_000, 40_000  # in the search for rates, and the most in each of its trials


@dataclass(frozen=True)
class Scenario:
    """Where the rates of vulnerabilities and outages are 0, an episode ends once all is well."""

    staff: int
    rates: Rates
    hours: float = YEAR
    start: Incident | None = None
    actions: Sequence[str] = EVERY_ACTION
    exploits: bool = True  # Without them, vulnerabilities still count as potential damage.
    mean_times: bool = False
    backlog: int = 0  # See `INFO`. It applies to a batch that is stepped.
    reward: str = "integral"
    discount: float = 1.0  # an hour, within a step


@dataclass(frozen=True, eq=False)
class Recovery(Simulation):
    scenario: Scenario


class Estate:
    """What is worked out once for a network."""

    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self.valuation: Valuation = value_assets(self.assets)
        self.tables = lower(self.assets, self.valuation)
        self.usual_hours = float(self.tables.assets["hours"][:-1, t.PATCH].mean())  # of a job

    @functools.cached_property
    def staff(self) -> int:
        operations = self.assets.network.recovery
        if operations.staff is not None:
            return operations.staff
        needed = self._load(operations.rates or Rates()) / BUSY
        return min(MAX_STAFF, max(1, math.ceil(needed) if operations.rates else round(needed)))

    @functools.cached_property
    def usual(self) -> Scenario:
        """A year of continuous operation, with what the file leaves out chosen to keep the staff about 80% busy."""
        operations = self.assets.network.recovery
        rates, low, high = operations.rates or Rates(), 1 / 32, 512.0
        scenario = Scenario(self.staff, rates)
        if operations.rates or operations.staff is not None:
            return scenario
        for _ in range(_HALVINGS):
            scale = math.sqrt(low * high)
            scaled = {name: float(f"{getattr(rates, name) * scale:.3g}") for name in ("vulnerability", "outage")}
            scenario = replace(scenario, rates=rates.model_copy(update=scaled))
            low, high = (scale, high) if self._busy(scenario) < BUSY else (low, scale)
        return scenario

    def after(self, incident: Incident, **changes: Any) -> Scenario:
        """An incident, with exploits but no other arrival."""
        operations = self.assets.network.recovery
        rates = (operations.rates or Rates()).model_copy(update={"vulnerability": 0.0, "outage": 0.0})
        return replace(Scenario(incident.staff or self.staff, rates, start=incident), **changes)

    def simulation(self, scenario: Scenario, *, observed: bool = False) -> Recovery:
        staff, size = whole_number("staff", scenario.staff, 0, MAX_STAFF), len(self.tables.assets)
        tables = self.tables._replace(info=self._info(scenario), assets=self.tables.assets.copy())
        for bit, condition in enumerate(CONDITIONS if scenario.start else ()):
            named = [self.assets.numbers[name] for name in getattr(scenario.start, condition)]
            tables.assets["first_flags"][named] |= 1 << bit
        digest = hashlib.sha256(f"{staff} {observed} {tables.info.item()}".encode())
        for array in (*(tables.assets[name] for name in t.ASSET.names or ()), tables.demands["weight"], tables.lists):
            digest.update(np.ascontiguousarray(array).data)
        return Recovery(
            rules=observe.OBSERVED if observed else rules.UNOBSERVED,
            tables=tables,
            new_state=functools.partial(t.new_state, tables, staff),
            agents=1,
            actions=size * t.KINDS,
            obs_shape=(size, len(observe.COLUMNS)) if observed else (0,),
            step_limit=NO_STEP_LIMIT - 1,  # The horizon ends every episode.
            fingerprint=digest.hexdigest(),
            scenario=scenario,
        )

    def _info(self, scenario: Scenario) -> Any:
        for kind, typed, names in (("reward", [scenario.reward], REWARDS), ("action", scenario.actions, EVERY_ACTION)):
            for name in typed:
                if name not in names:
                    raise InputError(f"There is no {kind} {quote(name)}. {suggest(str(name), names)}")
        if not amount("hours", scenario.hours) or not 0 < amount("discount", scenario.discount) <= 1:
            raise InputError("hours must be more than 0, and discount more than 0 and at most 1.")
        info, rates = np.array([self.tables.info])[0], scenario.rates
        info["horizon"], info["fade"], info["pays_drop"] = (
            scenario.hours,
            -math.log(scenario.discount),
            scenario.reward == "drop",
        )
        info["vulnerability"], info["outage"] = rates.vulnerability, rates.outage * self.assets.internet
        info["exploit"] = rates.exploit * info["hosts"] * scenario.exploits
        info["likelihood"] = -math.expm1(-rates.exploit * LOOK_AHEAD)
        info["allowed"] = sum(1 << EVERY_ACTION.index(name) for name in set(scenario.actions))
        info["stages"], info["backlog"] = info["stages"] * (not scenario.mean_times), scenario.backlog
        if (info["vulnerability"] + info["outage"] + info["exploit"]) * scenario.hours > MAX_ARRIVALS:
            cause = (
                f"the rates make more than {MAX_ARRIVALS:,} events in {scenario.hours:,g} hours. They are for an hour."
            )
            raise InputError(cause, file=self.assets.network.file)
        return info

    def _load(self, rates: Rates) -> float:
        """The hours of patching and fixing that arrive in an hour."""
        assets, lists, info = self.tables.assets, self.tables.lists, self.tables.info

        def listed(start: int) -> NDArray[np.int64]:
            return lists[start + 1 : start + 1 + lists[start]]

        @functools.cache
        def patching(start: int) -> float:
            hours = assets["hours"][listed(start), t.PATCH]
            share = min(info["burst"], info["largest_burst"] / len(hours))
            return share * hours.sum() + (1 - share) * hours.mean()

        burst = np.mean([np.mean(list(map(patching, listed(start)))) for start in assets["traits"][: info["hosts"]]])
        return float(rates.vulnerability * burst + rates.outage * assets["hours"][:-1, t.FIX].sum())

    def _busy(self, scenario: Scenario) -> float:
        """The mean under the two value rules. The seed is fixed, so that all runs agree on the scenario."""
        hours = min(_BURSTS / scenario.rates.vulnerability, _JOBS / self._load(scenario.rates) * self.usual_hours)
        scorers = np.concatenate([RULES["highest-value"], RULES["value-per-hour"]])
        clock = play(self.simulation(replace(scenario, hours=hours)), scorers, 1, 0, usable_cores())
        return float(clock["worked"].mean() / hours / scenario.staff)


def play(
    simulation: Recovery, scorers: NDArray[np.void], episodes: int, seed: int, threads: int = 1
) -> NDArray[np.void]:
    """The clock at the end of each episode of each policy in turn. Every policy meets the same luck."""
    batch = begun(simulation, [seed + episode for episode in range(episodes)] * len(scorers), threads)
    batch.buffers.actions[:] = -1
    run_on(batch, scorers.repeat(episodes))
    return batch.state.clock


def begun(simulation: Simulation, seeds: Sequence[int] = (0,), threads: int = 1) -> Batch:
    """A batch as `reset` leaves it, but without the seconds that its step takes to compile."""
    batch = Batch(simulation, len(seeds), threads=threads)
    batch.seed(seeds)
    begin(simulation.tables, batch.state, batch.buffers)
    batch.started = True
    return batch


def run_on(batch: Batch, scorers: NDArray[np.void], decisions: int = NO_STEP_LIMIT) -> None:
    """See `follow`."""
    batch.spread(functools.partial(follow, batch.simulation.tables, batch.state, batch.buffers, scorers), decisions)
