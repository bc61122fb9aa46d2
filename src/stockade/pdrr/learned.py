"""The size-free attacker on one network: as shipped, and after practice there."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments
from stockade.experiments.episodes import play_once
from stockade.experiments.learners import import_jax, make_learner, rounds
from stockade.experiments.policy import SHIPPED, StoredPolicy
from stockade.experiments.tasks import IntrusionTask
from stockade.learn.settings import NeuralSettings
from stockade.network.model import Network
from stockade.pdrr.routes import Gain
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.simulations import attack_simulation

_USUAL_VALUE = 75


class Played(NamedTuple):
    returns: NDArray[np.float64]  # (episodes,)
    spent: NDArray[np.float64]
    taken_at: NDArray[np.float64]  # (episodes, hosts), or -1
    gains: list[list[Gain]]


@dataclass(frozen=True)
class LearnedAttack:
    """A job for the executor."""

    network: Network
    practice_steps: int
    episodes: int
    seed: int

    def __call__(self) -> Played:
        import_jax()
        task = IntrusionTask(attack_simulation(self.network))
        policy = practice(task, max(1, self.practice_steps), envs=64)
        return _play(task, self._practise(task, policy) if self.practice_steps else policy, self.episodes, self.seed)

    def _practise(self, task: IntrusionTask, policy: StoredPolicy) -> StoredPolicy:
        settings = policy.settings
        start = task.adapt(policy.interface, settings), policy.weights
        learner, steps = make_learner(task, settings, self.seed, start), 0
        for tally in rounds(learner, self.seed):
            if (steps := steps + tally.steps) >= self.practice_steps:
                break
        return replace(policy, weights=learner.weights())


def practice(task: IntrusionTask, steps: int, envs: int) -> StoredPolicy:
    """The shipped attacker, with settings for going on learning on one network."""
    policy, [network] = StoredPolicy.load(SHIPPED["attacker"]), task.simulation.networks
    assert isinstance(policy.settings, NeuralSettings)
    rows = task.suggested("ppo", {"view": "size-free"})["rows"]
    # Prizes are scaled to what they were in training, and no bonus stands between it and the true cost.
    values = [network.hosts[name].value for name in network.targets]
    prize = policy.settings.prize * _USUAL_VALUE / max(sum(values) / len(values), 1e-9)
    return replace(
        policy, settings=replace(policy.settings, horizon=steps, envs=envs, rows=rows, prize=prize, loot=0.0)
    )


def _play(task: IntrusionTask, policy: StoredPolicy, episodes: int, seed: int) -> Played:
    environments, actor = policy.against(task, episodes, seed)
    assert isinstance(environments, NativeEnvironments)
    state, moves, names = environments.batch.state, task.simulation.tables.moves[0], task.simulation.words.moves
    seats, spent, taken_at = state.seats[:, 0], np.zeros(episodes), np.zeros(state.taken_at.shape)
    gains: list[list[Gain]] = [[] for _ in range(episodes)]

    def watch(running: NDArray[np.bool_]) -> None:
        for env in np.flatnonzero(running & (seats["outcome"] == s.SUCCEEDED) & (seats["move"] >= t.SCANS)):
            host, move = int(seats["host"][env]), seats["move"][env]
            gains[env].append(
                Gain(host, None if moves["kind"][move] == t.LOGIN else names[move], moves["gains"][move] == t.ROOT)
            )
        ending = running & environments.now.ended
        spent[ending], taken_at[ending] = seats["spent"][ending], state.taken_at[ending]

    return Played(play_once(environments, actor, watch), spent, taken_at, gains)
