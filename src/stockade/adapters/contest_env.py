"""The contest as a PettingZoo environment."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from stockade.adapters.spaces import checked_action
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.core.errors import InputError, one_of, quote
from stockade.network.load import Source
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.render import render_text
from stockade.sims.contest.simulations import Attackers, Contest, contest_simulation
from stockade.sims.intrusion.observe_attack import column_names

SIDES = ("both", "defenders", "attackers")
_UNBOUNDED = 1e9

Opponent = Callable[[str, dict[str, Any]], int]
"""From an agent's name and its observation with the mask, its action."""
Reward = Callable[[str, dict[str, float], "ContestEnv"], float]
"""From an agent's name, the parts of its usual reward and the environment, its reward."""
Observer = Callable[[str, NDArray[np.float32]], NDArray[Any]]


def defender_space(rows: int) -> Any:
    high = np.full((rows, p.WIDTH), 2, np.float32)
    high[:, [p.ALERTS, p.CAUSED, p.ZONE]] = _UNBOUNDED
    return spaces.Box(0, high, dtype=np.float32)


class _Seat:
    """One agent's part of the buffers."""

    def __init__(self, contest: Contest, batch: Batch, number: int) -> None:
        attacks, io = number < contest.first_seat, batch.buffers
        self.number = number
        self.name = f"attacker_{number}" if attacks else f"defender_{number - contest.first_seat}"
        self.space = spaces.Box(-1, _UNBOUNDED, contest.attack_shape) if attacks else defender_space(contest.rows)
        self.actions = contest.attack_actions if attacks else contest.rows * t.KINDS
        self.obs = io.obs[0, number, : np.prod(self.space.shape)].reshape(self.space.shape)
        self.mask = io.mask[0, number, : self.actions].view(np.int8)


class ContestEnv(ParallelEnv[str, dict[str, Any], int]):  # type: ignore[misc]
    """Attackers and defenders on one network. `docs/contest.md` gives the rules and the options.

    Observation: `observation`, float32 (rows, columns), and `action_mask`, int8.
    Action: `order` and `attack` give the numbers. An action outside the mask does nothing, or fails.
    Reward: set by `play`. `info["damage"]` is the true damage so far, whatever the reward.
    Ending: all agents are truncated after `ticks`.
    """

    agents: list[str]
    metadata: dict[str, Any] = {"name": "contest", "render_modes": ["human", "ansi"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self,
        network: Source | Sequence[Source] = "clinic",
        *,
        side: str = "both",
        opponent: Any = None,
        attackers: Attackers = 1,
        defenders: int | str = "zones",
        play: str = "cooperative",
        reward: Reward | None = None,
        observation: Observer | None = None,
        ticks: int | None = None,
        pool: int | None = None,
        thinned: float = 0.0,
        seed: int = 0,
        render_mode: str | None = None,
    ) -> None:
        """Where `side` is "attackers", the `opponent` must be callable: `stockade.parallel_env` also takes names."""
        side = SIDES[one_of("side", side, SIDES)]
        if side == "both" and opponent is not None:
            raise InputError("An opponent needs side='defenders' or side='attackers', to say who plays against it.")
        for name, given in (("reward", reward), ("observation", observation)):
            if not (given is None or callable(given)):
                raise InputError(f"`{name}` must be a function, not {quote(given)}.")
        if render_mode is not None:
            one_of("render mode", render_mode, self.metadata["render_modes"])
        script = (opponent or "scripted") if side == "defenders" and not callable(opponent) else None
        self.simulation = contest = contest_simulation(
            network,
            attackers=attackers,
            defenders=defenders,
            script=script,
            play=play,
            ticks=ticks,
            pool=pool,
            thinned=thinned,
            seed=seed,
        )
        self.batch, self.render_mode = Batch(contest, autoreset=Autoreset.NEVER), render_mode
        self.side, self.opponent, self.reward, self.observer = side, opponent, reward, observation
        self.native_defence = bool(script and not reward and not observation)  # Then learners need no Python.
        self.agents, self.possible_agents = [], [seat.name for seat in self._seats[0]]
        self.observation_spaces = {seat.name: self._observation_space(seat) for seat in self._seats[0]}
        self.action_spaces = {seat.name: spaces.Discrete(seat.actions) for seat in self._seats[0]}
        self.state_space = spaces.Box(0, 2, (contest.words.hosts * 3,), np.float32)
        self.columns = {"defender": p.COLUMNS, "header": p.HEADER, "attacker": column_names(contest.words)}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self.batch.reset(seed)
        self.agents = self.possible_agents.copy()
        if hasattr(self.opponent, "reset"):
            self.opponent.reset(self.batch.buffers.dice.item())
        return self._observe(), {name: {"damage": 0.0} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise InputError("Call reset() before step(), and after an episode ends.")
        (own, others), (advance, joint, rewards, truncated, damage), names = self._seats, self._fast, self.agents
        if len(actions) != len(own):
            self._refuse_agents(actions)
        for seat in own:
            if (action := actions.get(seat.name)) is None:
                self._refuse_agents(actions)
            joint[seat.number] = (
                action
                if type(action) is int and 0 <= action < seat.actions
                else checked_action(action, seat.actions, seat.name)
            )
        for seat in others:
            seen = {"observation": seat.obs.copy(), "action_mask": seat.mask.copy()}
            joint[seat.number] = checked_action(self.opponent(seat.name, seen), seat.actions, seat.name)
        advance()
        if self.reward:
            parts = self.batch.buffers.parts[0].tolist()
            paid = {
                s.name: float(self.reward(s.name, dict(zip(t.REWARD_PARTS, parts[s.number], strict=True)), self))
                for s in own
            }
        else:
            paid = {seat.name: rewards[seat.number] for seat in own}
        total, ended = damage[0] + damage[1] + damage[2], truncated[0]
        if ended:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        infos = {name: {"damage": total} for name in names}
        return self._observe(), paid, dict.fromkeys(names, False), dict.fromkeys(names, ended), infos

    def state(self) -> NDArray[np.float32]:
        """The truth, for central critics: each host's highest access, whether it is softened, and its outage."""
        state = self.batch.state
        columns = (state.facts["access"][0], state.facts["softened"][0], state.notes["outage"][0])
        return np.stack(columns, axis=1, dtype=np.float32).ravel()

    def render(self) -> str | None:
        if self.render_mode is None:
            return None
        text = render_text(self.simulation, self.batch, 0)
        return print(text) if self.render_mode == "human" else text

    def hosts(self, agent: str) -> list[str]:
        """The host of each of an attacker's rows, or of each of a defender's after the first."""
        team = self._team(agent)
        return (
            list(self.simulation.networks[self._network].hosts)
            if team < 0
            else self.simulation.territory(team, self._network)
        )

    def action(self, agent: str, host: str, name: str) -> int:
        """The number of an attacker's move, or of a defender's order, on a host."""
        contest, team = self.simulation, self._team(agent)
        return contest.attack(host, name, self._network) if team < 0 else contest.order(host, name, team, self._network)

    def wait(self, agent: str) -> int:
        return self.simulation.attack_actions - 1 if self._team(agent) < 0 else 0

    @property
    def _network(self) -> int:
        return int(self.batch.state.tally["network"][0])

    def _team(self, agent: str) -> int:
        seats = [seat for side in self._seats for seat in side]
        return seats[one_of("agent", agent, [seat.name for seat in seats])].number - self.simulation.first_seat

    def _observe(self) -> dict[str, dict[str, Any]]:
        seen: Any = {
            seat.name: {"observation": seat.obs.copy(), "action_mask": seat.mask.copy()} for seat in self._seats[0]
        }
        for name, each in seen.items() if self.observer else ():
            each["observation"] = np.asarray(self.observer(name, each["observation"]), np.float32)  # type: ignore[misc]
        return seen

    def _observation_space(self, seat: _Seat) -> spaces.Dict:
        space = seat.space
        if self.observer:
            space = spaces.Box(-np.inf, np.inf, np.shape(self.observer(seat.name, seat.obs.copy())), np.float32)
        return spaces.Dict({"observation": space, "action_mask": spaces.Box(0, 1, (seat.actions,), np.int8)})

    def _refuse_agents(self, actions: Mapping[str, Any]) -> None:
        for name in actions:
            one_of("agent", name, self.possible_agents)
        missing = next(name for name in self.agents if actions.get(name) is None)
        raise InputError(f"{missing} has no action. To wait, play env.wait({missing!r}).")

    @functools.cached_property
    def _seats(self) -> tuple[list[_Seat], list[_Seat]]:
        """Those of the agents, and those of the opponent."""
        seats = [_Seat(self.simulation, self.batch, number) for number in range(self.simulation.agents)]
        own = [seat for seat in seats if self.side == "both" or seat.name.startswith(self.side[:-1])]
        return own, [seat for seat in seats if seat not in own]

    @functools.cached_property
    def _fast(self) -> tuple[Any, ...]:
        """A memoryview hands over Python scalars faster than an array does."""
        io, advance = self.batch.buffers, functools.partial(self.batch.advance, 0, 1, int(Autoreset.NEVER))
        return advance, *(
            each.data for each in (io.actions[0], io.rewards[0], io.truncated, self.batch.state.tally["damage"][0])
        )

    def __getstate__(self) -> dict[str, Any]:
        # Cached views point at this environment's arrays, so a copy makes its own.
        return {name: value for name, value in vars(self).items() if name not in ("_seats", "_fast")}
