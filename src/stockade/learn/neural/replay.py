"""Learning from replayed experience: DQN for discrete actions, and DDPG for continuous ones.

For a team, every array has an axis of agents after the batch. DQN is then IQL, VDN or QMIX, and DDPG is MADDPG.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from stockade.core.protocols import Arrays, Environments, Round, prefixed, under
from stockade.learn.buffers import Moment, Ring
from stockade.learn.exploration import stray
from stockade.learn.neural import losses
from stockade.learn.neural.base import Model, NeuralLearner, Trainee, choose, descend
from stockade.learn.returns import n_step_returns
from stockade.learn.settings import DDPGSettings, DQNSettings, ReplaySettings, VDNSettings

_MOST_BYTES = 128 << 20


class Replayed(NamedTuple):
    """B runs of moments, of which the first L are learned from. Without memory a run is a moment and its sequel."""

    obs: Any  # (moments, B, ...)
    mask: Any
    first: Any
    memory: Any  # (B, size)
    action: Any  # (L, B, ...)
    reward: Any  # (L, B) over n steps
    discount: Any
    sequel: Any  # which moment those steps lead to
    weight: Any
    noise: Any  # (L, B, ..., actions) Gumbel draws, for DDPG on discrete actions


class ReplayLearner(NeuralLearner):
    settings: ReplaySettings

    def __init__(self, environments: Environments, settings: ReplaySettings, chance: np.random.Generator) -> None:
        super().__init__(environments, settings, chance)
        spaces, size, seats = environments.spaces, environments.size, environments.now.first.shape
        self.learned = settings.sequence if settings.memory else 1
        action = np.zeros((*seats, spaces.actions), np.float32) if spaces.continuous else np.zeros(seats, np.int32)
        example = Moment(*environments.now, self.memory, action)
        length = min(settings.capacity // size, _MOST_BYTES // sum(field.nbytes for field in example))
        self.ring = Ring(max(length, self.learned + settings.n_step), example)

    def new_extra(self, network: Model) -> Any:
        return network  # the target network

    def learn(self, steps: int, chance: np.random.Generator) -> Round:
        settings, environments, tally = self.settings, self.environments, Round()
        exploration = settings.scheduled(settings.exploration_start, settings.exploration_end, steps, share=0.5)
        continuous = environments.spaces.continuous
        for _ in range(settings.rollout):
            now = environments.now
            best, memory = choose(continuous, self.trainee.network, now.obs, now.mask, now.first, self.memory)
            actions = (_jitter if continuous else stray)(np.array(best), now.mask, exploration, chance)
            self.ring.add(Moment(*now, self.memory, actions))
            self.memory = np.asarray(memory)
            tally.play(environments, actions)
        if steps >= settings.warm_up and self.ring.added >= self.learned + settings.n_step:
            loss = _ddpg_loss if isinstance(settings, DDPGSettings) else _dqn_loss
            self.trainee, mean = _update(loss, settings, self.trainee, self._replay(chance), self.rate(steps))
            tally.loss = float(mean)
        if (period := getattr(settings, "target_period", 0)) and steps // period != (steps + tally.steps) // period:
            self.trainee = self.trainee._replace(extra=self.trainee.network)
        return tally

    def state(self) -> Arrays:
        return super().state() | prefixed("ring", self.ring.state())

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.ring.restore(under("ring", state))

    def _replay(self, chance: np.random.Generator) -> Replayed:
        """A `Replayed` for each update of the round, stacked."""
        settings, ring, kept, learned = self.settings, self.ring, self.ring.moments, self.learned
        shape = (settings.updates, max(1, settings.batch // learned))
        times, columns = ring.windows(learned + settings.n_step, shape, chance)
        rewards, terminated, ended, first, elapsed = (ring.take(field, times[1:], columns) for field in kept[2:7])
        if team := self.environments.spaces.agents:
            rewards, terminated, ended, first, elapsed = self._jointly(rewards, terminated, ended, first, elapsed)
        discounts = np.float32(settings.discount) ** elapsed * ~terminated
        reward, discount, taken = n_step_returns(settings.reward_scale * rewards, discounts, ended, settings.n_step)
        taken = taken[..., 0] if team else taken
        if settings.memory:
            sequel = np.arange(learned)[:, None, None] + taken
        else:
            times, sequel = np.concatenate([times[:1], times[:1] + taken]), np.ones_like(taken)
        times, columns = times.swapaxes(0, 1), columns[:, None]
        obs, mask, begins = (ring.take(field, times, columns) for field in (kept.obs, kept.mask, kept.first))
        memory, action = (
            ring.take(kept.memory, times[:, 0], columns[:, 0]),
            ring.take(kept.action, times[:, :learned], columns),
        )
        outcomes = (field.swapaxes(0, 1) for field in (reward, discount, sequel.astype(np.int32), ~first[:learned]))
        draws = isinstance(settings, DDPGSettings) and not self.environments.spaces.continuous
        noise = chance.gumbel(size=mask[:, :learned].shape).astype(np.float32) if draws else None
        return Replayed(obs, mask, begins, memory, action, *outcomes, noise)  # type: ignore[call-arg]

    def _jointly(self, rewards: Any, terminated: Any, ended: Any, first: Any, elapsed: Any) -> tuple[Any, ...]:
        """All returns stop where any agent's does, so that a team has one sequel. Under a mixer it is paid as one."""
        ended = (ended & ~first).any(-1, keepdims=True)
        if isinstance(self.settings, VDNSettings):
            rewards, elapsed = rewards.mean(-1, keepdims=True), elapsed.max(-1, keepdims=True)
            terminated, first = terminated.all(-1, keepdims=True), first.all(-1, keepdims=True)
        return rewards, terminated, ended, first, elapsed


def _jitter(best: NDArray[Any], mask: NDArray[np.bool_], deviation: float, chance: np.random.Generator) -> NDArray[Any]:
    return np.clip(best + chance.normal(0, deviation, best.shape), -1, 1).astype(np.float32)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _update(
    loss: Callable[..., Array], settings: ReplaySettings, trainee: Trainee, batches: Replayed, rate: Array
) -> tuple[Trainee, Array]:
    def step(trainee: Trainee, batch: Replayed) -> tuple[Trainee, Array]:
        value, gradients = jax.value_and_grad(loss)(trainee.network, trainee.extra, batch, settings)
        trainee = descend(settings, trainee, gradients, rate)
        if not settings.target_rate:
            return trainee, value
        target = optax.incremental_update(trainee.network, trainee.extra, settings.target_rate)
        return trainee._replace(extra=target), value

    trainee, values = jax.lax.scan(step, trainee, batches)
    return trainee, values.mean()


def _dqn_loss(network: Model, target: Model, batch: Replayed, settings: DQNSettings) -> Array:
    def values(network: Model, x: Array, mask: Array) -> Array:
        scores, value = network.score(x, mask)
        return losses.duelling(scores, value, mask) if settings.duelling else scores

    x, target_x = (each.sense(batch.obs, batch.first, batch.memory)[0] for each in (network, target))
    learned = len(batch.action)
    judge = values(target, target_x[1:], batch.mask[1:])
    chooser = values(*jax.lax.stop_gradient((network, x[1:])), batch.mask[1:]) if settings.double else judge
    goal = _goal(batch, target.mix(losses.next_value(chooser, judge, batch.mask[1:]), batch.obs[1:]))
    guess = losses.pick(values(network, x[:learned], batch.mask[:learned]), batch.action)
    guess = network.mix(guess, batch.obs[:learned])
    return losses.weighted_mean(
        optax.huber_loss(guess, goal) if settings.huber else jnp.square(guess - goal), batch.weight
    )


def _ddpg_loss(network: Any, target: Any, batch: Replayed, settings: ReplaySettings) -> Array:
    def act(network: Model, x: Array, mask: Array, noise: Any) -> tuple[Array, Array]:
        """The network's output, and the action that a critic is shown."""
        if batch.noise is None:
            drive = network.drive(x)
            return drive, jnp.tanh(drive) * mask  # The mask hides the padding of an agent with fewer numbers.
        drive = network.score(x, mask)[0]
        return drive * mask, losses.straight_through(drive, mask, noise)

    x, target_x = (each.sense(batch.obs, batch.first, batch.memory)[0] for each in (network, target))
    learned = len(batch.action)
    x, obs, mask = x[:learned], batch.obs[:learned], batch.mask[:learned]
    later = act(target, target_x[1:], batch.mask[1:], 0)[1]
    goal = _goal(batch, target.judge(target_x[1:], later, batch.obs[1:], later))
    played = batch.action * mask if batch.noise is None else jax.nn.one_hot(batch.action, mask.shape[-1])
    error = jnp.square(network.judge(x, played, obs, played) - goal)
    # The actor climbs a critic that it cannot change. The small penalty keeps its output from saturating.
    fixed, x = jax.lax.stop_gradient((network, x))
    drive, action = act(network, x, mask, batch.noise)
    return losses.weighted_mean(
        error - fixed.judge(x, action, obs, played) + 1e-3 * jnp.square(drive).sum(-1), batch.weight
    )


def _goal(batch: Replayed, later_values: Array) -> Array:
    sequel = jnp.expand_dims(batch.sequel, range(2, later_values.ndim))
    return batch.reward + batch.discount * jnp.take_along_axis(later_values, sequel - 1, 0)
