"""Anyone's PettingZoo environment as a team's `Environments`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.hosted import Hosted, checked_mask, offered_mask
from stockade.adapters.spaces import Translator, describe_spaces
from stockade.core.errors import InputError
from stockade.core.protocols import Spaces


def as_parallel(env: Any) -> Any:
    """A PettingZoo environment in which all agents move at once."""
    from pettingzoo import ParallelEnv
    from pettingzoo.utils.conversions import aec_to_parallel

    if not isinstance(env, ParallelEnv):
        if not getattr(env, "metadata", {}).get("is_parallelizable"):
            raise InputError(
                "The environment's agents take turns, and team learners need them to move at once. If it changes only "
                'after all have moved, set metadata["is_parallelizable"]. Otherwise write it as a ParallelEnv.'
            )
        env = aec_to_parallel(env)
    if not len(getattr(env, "possible_agents", ())):
        raise InputError("The environment must list every agent that can appear in `possible_agents`.")
    return env


def describe_team(env: Any) -> dict[str, Any]:
    """Each agent's name and spaces, and the size of the true state. This resets the environment."""
    agents = [
        [str(name), describe_spaces(env.observation_space(name), env.action_space(name))]
        for name in env.possible_agents
    ]
    env.reset(seed=0)
    try:
        state = np.asarray(env.state(), np.float32).size
    except (NotImplementedError, TypeError, ValueError):  # It has none, or none that is an array of numbers.
        state = 0
    return {"agents": agents, "state": state}


class TeamTranslator:
    """Pads agents to the same spaces. Each observation, and the state, ends with a one-hot of whose it is."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.names = [name for name, _ in description["agents"]]
        self.members = [Translator(spaces, keyed=False) for _, spaces in description["agents"]]
        count, state = len(self.members), description["state"]
        if len({member.spaces.continuous for member in self.members}) > 1:
            raise InputError("Some agents' actions are discrete and some continuous. Wrap them to be of one kind.")
        width, actions = max(each.width for each in self.members), max(each.spaces.actions for each in self.members)
        self.spaces = Spaces(
            (width + count,), actions, self.members[0].spaces.continuous, agents=count, hidden=state and state + count
        )
        self._blank = np.zeros((count, self.spaces.features + self.spaces.hidden), np.float32)
        self._blank[:, width : width + count] = self._blank[:, -count:] = np.eye(count)

    def sense(self, seen: Mapping[int, tuple[Any, Any]], state: Any = None) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The team's arrays, from the observation and the mask or None of each seat that is present."""
        spaces, obs = self.spaces, self._blank.copy()
        legal = np.zeros((spaces.agents, spaces.actions), np.bool_)
        legal[:, 0] = not spaces.continuous  # An absent agent always does the same, so critics can ignore it.
        for seat, (own, mask) in seen.items():
            member = self.members[seat]
            count = member.spaces.actions
            obs[seat, : member.width] = member.features(own)
            legal[seat, :count] = mask is None or spaces.continuous or checked_mask(mask, count)
        if state is not None:
            if np.size(state) != spaces.hidden - spaces.agents:
                raise InputError("The environment's state() changed in size. Pad it to a fixed size.")
            obs[:, spaces.features : -spaces.agents] = np.ravel(state)
        return obs, legal

    def action(self, seat: int, chosen: Any) -> Any:
        member = self.members[seat]
        return member.action(np.array(chosen[: member.spaces.actions]) if self.spaces.continuous else chosen)


class HostedTeams(Hosted):
    """Agents may leave early or join late. An episode's return is the mean of all possible agents' returns."""

    def __init__(
        self, make: Callable[[], Any], translator: TeamTranslator, size: int, seed: int, masks: bool, limit: float
    ) -> None:
        self.translator, self.spaces, self.uses_masks, self.limit = translator, translator.spaces, masks, limit
        self.envs = [make() for _ in range(size)]
        self.seats = {name: seat for seat, name in enumerate(self.envs[0].possible_agents)}
        self.playing: list[list[Any]] = [[] for _ in range(size)]
        super().__init__(size, seed)

    def _reset(self, index: int, seed: int) -> tuple[Any, ...]:
        obs, infos = self.envs[index].reset(seed=seed)
        self.playing[index] = []
        outcome = self._outcome(index, obs, {}, {}, {}, infos)
        if not self.playing[index]:
            raise InputError("After reset() the environment's `agents` is empty. List those who act first in it.")
        return outcome

    def _advance(self, index: int, action: Any) -> tuple[Any, ...]:
        seats = ((name, self.seats[name]) for name in self.playing[index])
        actions = {name: self.translator.action(seat, action[seat]) for name, seat in seats}
        return self._outcome(index, *self.envs[index].step(actions))

    def _outcome(self, index: int, obs: Any, rewards: Any, stopped: Any, cut: Any, infos: Any) -> tuple[Any, ...]:
        env, acted, count = self.envs[index], self.playing[index], self.spaces.agents
        playing = [name for name in env.agents if not (stopped.get(name) or cut.get(name))]
        self._require_known(playing, obs)
        reward, (terminated, ended, first) = np.zeros(count), np.ones((3, count), np.bool_)
        seen = {}
        for name in {*acted, *playing}:
            seat, stays = self.seats[name], name in playing
            reward[seat], first[seat] = np.asarray(rewards.get(name, 0), np.float64).item(), name not in acted
            terminated[seat] = not stays and (stopped.get(name) or not cut.get(name) or name not in obs)
            ended[seat] = not stays or len(self.histories[index]) >= self.limit
            if not terminated[seat]:
                seen[seat] = obs[name], offered_mask(obs[name], infos.get(name) or {}) if self.uses_masks else None
        self.playing[index] = playing
        self.returns[index] += reward.mean()
        sensed = self.translator.sense(seen, env.state() if self.spaces.hidden else None)
        return *sensed, reward, terminated, ended, first, np.ones(count)

    def _require_known(self, playing: list[Any], observed: Collection[Any]) -> None:
        for name in playing:
            if name not in self.seats or name not in observed:
                raise InputError(
                    f"The agent {name!r} is in `agents`, so it needs an observation and a place in `possible_agents`."
                )
