"""PPO. With one pass over each rollout it is A2C, and with whole returns too, REINFORCE with a baseline.

For a team, every array has an axis of agents too. It is then IPPO, or with a central critic MAPPO.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from stockade.core.protocols import Round
from stockade.learn.neural import losses
from stockade.learn.neural.base import Model, NeuralLearner, Trainee, descend
from stockade.learn.returns import lambda_returns
from stockade.learn.settings import PolicyGradientSettings


class Seen(NamedTuple):
    """One moment of a rollout. It stays on the device."""

    obs: Array
    mask: Array
    first: Array
    action: Array
    log_chance: Array
    value: Array


class Lesson(NamedTuple):
    advantage: Any
    target: Any  # for the critic, which works in standard units
    weight: Any  # 0 for the step that only starts an episode, and for an absent agent


class PolicyGradient(NeuralLearner):
    settings: PolicyGradientSettings

    def new_extra(self, network: Model) -> Any:
        return np.array([0, 1, 0], np.float32)  # the mean and deviation of returns, and the rounds behind them

    def learn(self, steps: int, chance: np.random.Generator) -> Round:
        settings, environments, tally = self.settings, self.environments, Round()
        rolls = chance.random((settings.rollout + 1, *environments.now.first.shape, 2), np.float32)
        start_memory, seen, results = self.memory, [], []
        for time, roll in enumerate(rolls):
            now = environments.now
            moment, memory = _act(self.trainee.network, now.obs, now.mask, now.first, self.memory, roll)
            seen.append(moment)
            if time < settings.rollout:  # The last moment only lends its value.
                self.memory = memory
                results.append(tally.play(environments, np.asarray(moment.action))[2:])
        rollout = _stack(seen)
        lesson = self._lesson(np.asarray(rollout.value), *map(np.array, zip(*results, strict=True)))
        units = environments.size if settings.memory else environments.size * settings.rollout
        parts = min(settings.minibatches, units)
        order = np.stack([chance.permutation(units)[: units - units % parts] for _ in range(settings.epochs)])
        bonus = np.float32(settings.scheduled(settings.entropy_start, settings.entropy_end, steps))
        order = order.reshape(settings.epochs * parts, -1).astype(np.int32)
        self.trainee, loss = _update(
            settings, self.trainee, rollout, lesson, start_memory, order, self.rate(steps), bonus
        )
        tally.loss = float(loss)
        return tally

    def _lesson(self, values: Any, rewards: Any, terminated: Any, ended: Any, first: Any, elapsed: Any) -> Lesson:
        settings, weight = self.settings, ~first
        mean, deviation, rounds = np.asarray(self.trainee.extra)
        values = mean + deviation * values
        discounts = np.float32(settings.discount) ** elapsed * ~terminated
        returns = lambda_returns(settings.reward_scale * rewards, discounts, ended, values[1:], settings.trace_decay)
        advantages, kept = returns - values[:-1], weight if weight.any() else ~weight
        pace = max(0.02, 1 / (rounds + 1))
        mean += pace * (returns[kept].mean() - mean)
        deviation = np.sqrt((1 - pace) * deviation**2 + pace * np.square(returns[kept] - mean).mean() + 1e-8)
        self.trainee = self.trainee._replace(extra=np.array([mean, deviation, rounds + 1], np.float32))
        advantages = (advantages - advantages[kept].mean()) / (advantages[kept].std() + 1e-8)
        return Lesson(advantages, (returns - mean) / deviation, weight)


@jax.jit
def _act(network: Model, obs: Array, mask: Array, first: Array, memory: Array, rolls: Array) -> tuple[Seen, Array]:
    scores, value, memory = network(obs[None], mask[None], first[None], memory)
    log_chances = losses.log_policy(scores[0], mask)
    action = losses.sample(jnp.exp(log_chances), rolls)
    return Seen(obs, mask, first, action, losses.pick(log_chances, action), value[0]), memory


@jax.jit
def _stack(moments: list[Seen]) -> Seen:
    return jax.tree.map(lambda *fields: jnp.stack(fields), *moments)


@functools.partial(jax.jit, static_argnums=0)
def _update(
    settings: PolicyGradientSettings,
    trainee: Trainee,
    rollout: Seen,
    lesson: Lesson,
    memory: Array,
    order: Array,
    rate: Array,
    bonus: Array,
) -> tuple[Trainee, Array]:
    data = (rollout, lesson)
    if settings.memory:
        data = jax.tree.map(lambda field: field[: settings.rollout], data)
    else:  # Steps are independent, so they are shuffled one by one. `order` never reaches the last moment.
        data = jax.tree.map(lambda field: field.reshape(1, -1, *field.shape[2:]), data)

    def loss(network: Model, seen: Seen, lesson: Lesson, memory: Array) -> Array:
        scores, value, _ = network(seen.obs, seen.mask, seen.first, memory)
        log_chances = losses.log_policy(scores, seen.mask)
        log_ratio = losses.pick(log_chances, seen.action) - seen.log_chance
        each = losses.clipped_surrogate(log_ratio, lesson.advantage, settings.clip)
        each += settings.value_weight * jnp.square(value - lesson.target) - bonus * losses.entropy(log_chances)
        if settings.barrier:
            each += settings.barrier * bonus * losses.log_barrier(log_chances, seen.mask)
        return losses.weighted_mean(each, lesson.weight)

    def step(trainee: Trainee, chosen: Array) -> tuple[Trainee, Array]:
        part = jax.tree.map(lambda field: field[:, chosen], data)
        value, gradients = jax.value_and_grad(loss)(
            trainee.network, *part, memory[chosen] if settings.memory else memory
        )
        return descend(settings, trainee, gradients, rate), value

    trainee, values = jax.lax.scan(step, trainee, order)
    return trainee, values.mean()
