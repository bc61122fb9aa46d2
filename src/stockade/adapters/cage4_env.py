"""CAGE Challenge 4 as a PettingZoo environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from stockade.adapters.spaces import checked_action
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.core.errors import InputError, flag, one_of, quote
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.render import render_text
from stockade.sims.cage4.simulations import cage4_simulation

_SLEEP = t.FIRST_ACTION[:, t.SLEEP]


class Cage4Env(ParallelEnv[str, NDArray[np.int64], int]):  # type: ignore[misc]
    """The five defenders, as CybORG's `BlueEnterpriseWrapper` presents them.

    Observation: 92 numbers as int64, or 210 for headquarters. `info["action_mask"]` shows which hosts there are.
    With `analyses`, one more number says which files an analysis has just found.
    Action: one of 82, or 242, named by `action_labels`. An agent with none, or with a masked one, sleeps.
    Reward: the same for all, for users' failures, impacts and restores.
    Ending: all agents are both terminated and truncated one step short of `steps`.
    """

    agents: list[str]
    metadata: dict[str, Any] = {"name": "cage4", "render_modes": ["human", "ansi"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self,
        steps: int = t.STEPS,
        *,
        scored: bool = False,
        pad_spaces: bool = False,
        analyses: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            one_of("render mode", render_mode, self.metadata["render_modes"])
        self.simulation, self.render_mode = cage4_simulation(steps, scored), render_mode
        self.batch, self.analyses = Batch(self.simulation, autoreset=Autoreset.NEVER), flag("analyses", analyses)
        self.agents, self.possible_agents = [], list(t.AGENT_NAMES)
        sizes = zip(t.OBS_SIZES.tolist(), t.ACTION_COUNTS.tolist(), strict=True)
        self._seats = {
            name: (seat, *((t.OBS_SIZE, t.ACTIONS) if flag("pad_spaces", pad_spaces) else own))
            for seat, (name, own) in enumerate(zip(t.AGENT_NAMES, sizes, strict=True))
        }
        self.observation_spaces, self.action_spaces = {}, {}
        for name, (_, size, count) in self._seats.items():
            self.observation_spaces[name] = spaces.MultiDiscrete(
                [t.PHASES] + [2] * (size - 1) + [2 ** len(t.FILES)] * analyses
            )
            self.action_spaces[name] = spaces.Discrete(count)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[t.AGENT_NAMES[seat_of(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[t.AGENT_NAMES[seat_of(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self.batch.reset(seed)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any], messages: Mapping[str, Any] | None = None
    ) -> tuple[Any, Any, Any, Any, Any]:
        """A message is eight bits, which the other agents see in the observations that this step returns."""
        if not self.agents:
            raise InputError("Call reset() before step(), and after an episode ends.")
        if "actions" in _by_agent("Actions", actions):  # CybORG takes this form too.
            actions, messages = _by_agent("Actions", actions["actions"]), actions.get("messages", messages)
        io, seats, names = self.batch.buffers, self._seats, self.agents
        io.actions[0], joint = _SLEEP, io.actions[0].data
        for name, action in actions.items():
            seat, _, count = seats.get(name) or (seat_of(name), 0, 0)
            joint[seat] = action if type(action) is int and 0 <= action < count else checked_action(action, count, name)
        if messages is not None:
            self.batch.state.outbox[0] = _packed(_by_agent("Messages", messages))
        self.batch.advance(0, 1, int(Autoreset.NEVER))
        if ended := io.terminated.item():
            self.agents = []
        if self.render_mode == "human":
            self.render()
        (seen, infos), endings = self._observe(), dict.fromkeys(names, ended)
        return seen, dict.fromkeys(names, io.rewards.item(0)), endings, endings.copy(), infos

    def render(self) -> str | None:
        if self.render_mode is None:
            return None
        text = render_text(self.batch.buffers, 0)
        return print(text) if self.render_mode == "human" else text

    def action_labels(self, agent: str) -> list[str]:
        labels = t.ACTION_NAMES[seat_of(agent)]
        return [*labels, *["[Padding] Sleep"] * (self._seats[agent][2] - len(labels))]

    def action(self, agent: str, label: str) -> int:
        """The number of an action such as `Restore restricted_zone_a_subnet_user_host_0`."""
        return one_of(f"action of {agent}", label, self.action_labels(agent))

    def action_mask(self, agent: str) -> NDArray[np.int8]:
        return self.batch.buffers.mask[0, seat_of(agent), : self._seats[agent][2]].astype(np.int8)

    def _observe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        io, seen, infos = self.batch.buffers, {}, {}
        obs, mask = io.obs[0].astype(np.int64), io.mask[0].astype(np.int8)
        for name, (seat, size, count) in self._seats.items():
            seen[name], infos[name] = obs[seat, :size], {"action_mask": mask[seat, :count]}
        if self.analyses:
            found = self.batch.state.findings[0]
            seen = {name: np.append(own, each) for (name, own), each in zip(seen.items(), found, strict=True)}
        return seen, infos


def with_findings(obs: Mapping[str, Any], cyborg: Any) -> dict[str, NDArray[np.int64]]:
    """The observations of CybORG's flat wrapper as `analyses=True` has them, from what `cyborg` told each agent."""
    extended = {}
    for agent, own in obs.items():
        hosts = [each for each in cyborg.get_observation(agent).values() if isinstance(each, dict)]
        names = {file.get("File Name") for host in hosts for file in host.get("Files", ())}
        extended[agent] = np.append(own, sum(1 << bit for bit, name in enumerate(t.FILES) if name in names))
    return extended


def seat_of(agent: Any) -> int:
    return one_of("agent", agent, t.AGENT_NAMES)


def _by_agent(what: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, dict | Mapping):
        raise InputError(f"{what} must be a dictionary by agent, not {quote(given)}.")
    return given


def _packed(messages: Mapping[str, Any]) -> list[int]:
    outbox = [0] * t.DEFENDERS
    for name, message in messages.items():
        seat, bits = seat_of(name), np.asarray(message, object)
        if bits.shape != (t.MESSAGE_BITS,) or not all(np.isscalar(bit) and bit in (0, 1) for bit in bits):
            raise InputError(f"The message of {name} must be {t.MESSAGE_BITS} zeros and ones, not {quote(message)}.")
        outbox[seat] = sum(int(bit) << place for place, bit in enumerate(bits))
    return outbox
