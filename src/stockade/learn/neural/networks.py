"""Networks over arrays of shape (time, batch, ...). They are made with NumPy, so making them compiles nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from stockade.core.protocols import Spaces
from stockade.learn.neural.losses import log_policy
from stockade.learn.settings import NeuralSettings

_QUIET = 0.01  # the gain of an output layer, so that the first policy is nearly even


class Dense(eqx.Module):
    weights: Any
    bias: Any

    def __init__(self, inputs: int, outputs: int, chance: np.random.Generator, gain: float = 1.0) -> None:
        self.weights = chance.normal(0, gain / np.sqrt(inputs), (inputs, outputs)).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32)

    def __call__(self, x: Array) -> Array:
        # XLA's fastest products on a CPU are those of plain matrices.
        return (x.reshape(-1, x.shape[-1]) @ self.weights + self.bias).reshape(*x.shape[:-1], -1)


class Stack(eqx.Module):
    layers: list[Dense]

    def __init__(self, sizes: Sequence[int], chance: np.random.Generator, last_gain: float = _QUIET) -> None:
        gains = [*[np.sqrt(2)] * (len(sizes) - 2), last_gain]
        self.layers = [Dense(*pair, chance, gain) for pair, gain in zip(itertools.pairwise(sizes), gains, strict=True)]

    def __call__(self, x: Array) -> Array:
        for layer in self.layers[:-1]:
            x = jax.nn.relu(layer(x))
        return self.layers[-1](x)


class Recurrence(eqx.Module):
    """A gated recurrent unit that forgets at the start of each episode."""

    from_input: Dense
    from_memory: Dense

    def __init__(self, inputs: int, size: int, chance: np.random.Generator) -> None:
        self.from_input, self.from_memory = Dense(inputs, 3 * size, chance), Dense(size, 3 * size, chance)

    def __call__(self, x: Array, first: Array, memory: Array) -> Array:
        def step(memory: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            memory = jnp.where(now[1][:, None], 0, memory)
            seen, kept = jnp.split(now[0], 3, -1), jnp.split(self.from_memory(memory), 3, -1)
            keep, recall = jax.nn.sigmoid(seen[0] + kept[0] + 1), jax.nn.sigmoid(seen[1] + kept[1])
            memory = keep * memory + (1 - keep) * jnp.tanh(seen[2] + recall * kept[2])
            return memory, memory

        return jax.lax.scan(step, memory, (self.from_input(x), first))[1]


class FlatBody(eqx.Module):
    actor: Stack
    critic: Any  # None for plain action values, which would not use it

    def __init__(self, inputs: int, spaces: Spaces, settings: NeuralSettings, chance: np.random.Generator) -> None:
        hidden = [settings.width] * settings.depth
        self.actor = Stack([inputs, *hidden, spaces.actions], chance)
        sizes = [inputs + spaces.continuous * spaces.actions, *hidden, 1]
        self.critic = Stack(sizes, chance) if settings.own_critic else None

    def __call__(self, x: Array, mask: Array) -> tuple[Array, Array]:
        return self.actor(x), self.critic(x)[..., 0] if self.critic else jnp.zeros(x.shape[:-1])


class RowBody(eqx.Module):
    """The same weights score every row, in the context of all rows. A score is the row's plus that of the action in it.

    So it is indifferent to the order of rows, and to rows with no legal action.
    """

    encoder: Stack
    context: Dense
    mixer: Dense
    scorer: Dense
    critic: Stack

    def __init__(self, inputs: int, spaces: Spaces, settings: NeuralSettings, chance: np.random.Generator) -> None:
        width = settings.width
        self.encoder = Stack([inputs, *[width] * max(1, settings.depth - 1)], chance, np.sqrt(2))
        self.context, self.mixer = Dense(width, width, chance, 0.5), Dense(width, width, chance)
        self.scorer = Dense(width, 1 + spaces.actions // spaces.obs_shape[0], chance, _QUIET)
        self.critic = Stack([2 * width, width, 1], chance)

    def __call__(self, x: Array, mask: Array) -> tuple[Array, Array]:
        mask = mask.reshape(*x.shape[:-1], -1)
        present = mask.any(-1, keepdims=True)
        rows = jax.nn.relu(self.encoder(x)) * present
        context = rows.max(-2)
        rows = jax.nn.relu(self.mixer(rows) + self.context(context)[..., None, :]) * present
        scores = self.scorer(rows)
        scores = scores[..., :1] + jnp.where(mask, log_policy(scores[..., 1:], mask), 0)
        value = self.critic(jnp.concatenate([context, rows.sum(-2) / 8], -1))
        return scores.reshape(*x.shape[:-2], -1), value[..., 0]


class Network(eqx.Module):
    recurrence: Recurrence | None
    body: Any

    def __init__(self, spaces: Spaces, settings: NeuralSettings, chance: np.random.Generator) -> None:
        inputs = spaces.obs_shape[-1]
        self.recurrence = Recurrence(inputs, settings.memory, chance) if settings.memory else None
        self.body = (FlatBody if len(spaces.obs_shape) == 1 else RowBody)(
            inputs + settings.memory, spaces, settings, chance
        )

    def __call__(self, obs: Array, mask: Array, first: Array, memory: Array) -> tuple[Array, Array, Array]:
        """A score for each action, a value, and the last memory."""
        x, memory = self.sense(obs, first, memory)
        scores, value = self.score(x, mask)
        return scores, value, memory

    def sense(self, obs: Array, first: Array, memory: Array) -> tuple[Array, Array]:
        """The body's input, and the last memory."""
        x = obs.astype(jnp.float32)
        if self.recurrence is None:
            return x, memory
        memories = self.recurrence(x.max(2) if x.ndim == 4 else x, first, memory)
        spread = jnp.broadcast_to(jnp.expand_dims(memories, range(2, x.ndim - 1)), (*x.shape[:-1], memory.shape[-1]))
        return jnp.concatenate([x, spread], -1), memories[-1]

    def score(self, x: Array, mask: Array) -> tuple[Array, Array]:
        return self.body(x, mask)

    def drive(self, x: Array) -> Array:
        """Continuous actions, before they are squashed."""
        return self.body.actor(x)

    def judge(self, x: Array, action: Array, obs: Array, played: Array) -> Array:
        """The value of a continuous action. Only a team's critics use the last two arguments."""
        return self.body.critic(jnp.concatenate([x, action], -1))[..., 0]

    def mix(self, values: Array, obs: Array) -> Array:
        """The action values that rewards are compared with. Only some teams change them."""
        return values
