"""`stockade/NASim-v0`."""

import copy
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from stockade.adapters.gymnasium import Observation, SimulatorVectorEnv
from stockade.adapters.intrusion_env import IntrusionEnv
from stockade.adapters.nasim_actions import Action, FlatActions, ParameterisedActions, describe
from stockade.core.batch import Batch, Snapshot
from stockade.core.driver import Autoreset
from stockade.network.load import Source
from stockade.network.nasim.scenario import Scenario
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.render import render_text
from stockade.sims.intrusion.simulations import nasim_simulation


class NASimEnv(IntrusionEnv):
    """NASim's environment: its observations, actions, rewards, endings and `info`. See `docs/environments.md`."""

    renders_every_step = False  # NASim prints only when asked.

    def __init__(
        self,
        scenario: Source | Sequence[Source] = "tiny",
        fully_obs: bool = False,
        flat_actions: bool = True,
        flat_obs: bool = True,
        render_mode: str | None = None,
        *,
        pool: int | None = None,
        seed: int | None = None,
        step_limit: int | None = None,
    ) -> None:
        simulation = nasim_simulation(
            scenario, fully_obs=fully_obs, flat_obs=flat_obs, pool=pool, seed=seed or 0, step_limit=step_limit
        )
        super().__init__(simulation, render_mode)
        self.fully_obs, self.flat_actions, self.flat_obs = fully_obs, flat_actions, flat_obs
        self.name = simulation.scenarios[0].name
        values = [0.0, 2.0, *simulation.tables.hosts["value"].flat, *simulation.tables.hosts["discovery_value"].flat]
        values += [bound for each in simulation.scenarios for bound in each.address_space_bounds]
        self.observation_space = spaces.Box(np.float32(min(values)), np.float32(max(values)), simulation.obs_shape)
        self.action_space = FlatActions(simulation) if flat_actions else ParameterisedActions(simulation)

    @property
    def scenario(self) -> Scenario:
        return self.simulation.scenarios[self._network]

    @property
    def steps(self) -> int:
        return int(self.batch.buffers.steps[0])

    @property
    def current_state(self) -> Snapshot:
        if not self.batch.started:  # NASim resets when it is made.
            self.reset()
        return self.get_state()

    @current_state.setter
    def current_state(self, state: Snapshot) -> None:
        self.set_state(state)

    def generative_step(
        self, state: Snapshot, action: Any
    ) -> tuple[Snapshot, Observation, float, bool, dict[str, Any]]:
        """The next state, observation, reward, ending and info, leaving this environment as it is."""
        twin = self._twin
        twin.set_state(state)
        obs, reward, done, _, info = twin.step(action)
        return twin.get_state(), obs, reward, done, info

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            vars(self).pop("_twin", None)
        return super().reset(seed=seed, options=options)

    def get_action_mask(self) -> np.ndarray:
        return self.action_masks().astype(np.int64)

    def get_score_upper_bound(self) -> float:
        """No episode scores more: every gain there is, less the cheapest last step for each target."""
        scenario, hosts = self.scenario, self.scenario.hosts
        attacks = [*scenario.exploits.values(), *scenario.privescs.values()]
        last_step = min((attack.cost for attack in attacks if attack.grants == "root"), default=0.0)
        gains = sum(max(host.value - last_step, 0.0) for host in hosts.values())
        return gains + sum(
            host.discovery_value for (subnet, _), host in hosts.items() if not scenario.topology[subnet][0]
        )

    def get_minimum_hops(self) -> float:
        """The shortest walk over subnets that visits the internet and every sensitive subnet."""
        hops = np.where(np.array(self.scenario.topology) == 1, 1.0, np.inf)
        np.fill_diagonal(hops, 0)
        for through in range(len(hops)):
            hops = np.minimum(hops, hops[:, [through]] + hops[through])
        stops = {0, *(subnet for subnet, _ in self.scenario.sensitive_hosts)}
        return min(sum(hops[leg] for leg in itertools.pairwise(walk)) for walk in itertools.permutations(stops))

    def render_state(self, mode: str = "human", state: Snapshot | None = None) -> None:
        print(render_text(self.simulation, (state or self.current_state).state, 0))

    def render_action(self, action: Any) -> None:
        print(describe(self.simulation, self.action_number(action), self._network))

    def action_number(self, action: Any) -> int:
        if self.flat_actions:
            return super().action_number(action)
        if isinstance(action, Action):
            return action.number if action.number == self.simulation.actions else super().action_number(action)
        return self.action_space.number(action, self._last[4][0])  # type: ignore[attr-defined]

    def step_many(self, batch: Batch, actions: Any) -> None:
        if self.flat_actions:
            super().step_many(batch, actions)
        else:
            batch.step(self.action_space.numbers(actions, batch.state.episodes["network"]))  # type: ignore[attr-defined]

    def info(self) -> dict[str, Any]:
        outcome, host, move, waited, network, parts = self._last
        flags = self._flags
        info = {
            "success": flags[0] == 1,
            "value": parts[0] + parts[1],
            "services": {},
            "os": {},
            "processes": {},
            "access": {},
            "discovered": {},
            "connection_error": flags[1] == 1,
            "permission_error": flags[2] == 1,
            "undefined_error": flags[3] == 1,
            "newly_discovered": {},
        }
        if outcome[0] == s.SUCCEEDED and not waited[0]:
            key = (network[0], host[0], move[0])
            if key not in self._findings:
                self._findings[key] = self._found_by(*key)
            for name, found in self._findings[key]:
                info[name] = found.copy() if type(found) is dict else found
            if move[0] == t.SWEEP:
                self._add_newly_discovered(info["newly_discovered"])
            elif move[0] == t.SCAN_PROCESSES:
                info["access"] = 2 if self._facts[host[0]] & t.ROOT else 1
        return info

    def _found_by(self, network: int, host: int, move: int) -> list[tuple[str, Any]]:
        """The entries of `info` that are the same for every success of one action."""
        scenario, words, entry = (
            self.simulation.scenarios[network],
            self.simulation.words,
            self.simulation.tables.moves[network, move],
        )
        (subnet, _), machine = list(scenario.hosts.items())[host]
        found = {
            "services": {name: float(name in machine.services) for name in words.services},
            "os": {name: float(name == machine.os) for name in words.systems},
            "processes": {name: float(name in machine.processes) for name in words.processes},
            "access": 2 if entry["gains"] == t.ROOT else 1,
            "discovered": {address: bool(scenario.topology[subnet][address[0]]) for address in scenario.hosts},
            "newly_discovered": dict.fromkeys(scenario.hosts, False),
        }
        return [(name, found[name]) for name in _SHOWN[int(entry["kind"])]]

    def _add_newly_discovered(self, newly: Any) -> None:
        if self._changed[0]:
            seat = self.batch.state.seats[0, 0]
            newly.update(
                zip(list(newly), (self.batch.state.hosts["found_at"][0, 0] == seat["clock"]).tolist(), strict=False)
            )

    @property
    def _network(self) -> int:
        return int(self.batch.state.episodes["network"][0])

    @functools.cached_property
    def _flags(self) -> Any:
        return self.batch.buffers.obs[0, 0, -self.simulation.tables.rows.shape[2] :].data

    @functools.cached_property
    def _facts(self) -> Any:
        return self.batch.state.hosts["facts"][0, 0].data

    @functools.cached_property
    def _changed(self) -> Any:
        return self.batch.state.seats["queued"][0, :, s.CHANGED].data

    @functools.cached_property
    def _findings(self) -> dict[tuple[int, int, int], list[tuple[str, Any]]]:
        return {}

    @functools.cached_property
    def _twin(self) -> "NASimEnv":
        twin = copy.copy(self)
        twin.batch = Batch(self.simulation, autoreset=Autoreset.NEVER)
        twin.batch.reset(int(self.np_random.integers(2**62)))
        return twin


_SHOWN = {
    t.SCAN_SERVICES: ("services",),
    t.SCAN_OS: ("os",),
    t.SWEEP: ("discovered", "newly_discovered"),
    t.SCAN_PROCESSES: ("processes",),
    t.REMOTE: ("services", "os", "access"),
    t.LOCAL: ("processes", "os", "access"),
}


class NASimVectorEnv(SimulatorVectorEnv):
    single = NASimEnv
