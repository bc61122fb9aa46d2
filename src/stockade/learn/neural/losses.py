"""Losses and choices over masked actions, which lie along the last axis."""

import math

import jax
import jax.numpy as jnp
from jax import Array

ILLEGAL = -1e9  # Finite, so that a row with no legal action makes no NaN.


def masked(scores: Array, mask: Array) -> Array:
    return jnp.where(mask, scores, ILLEGAL)


def greedy(scores: Array, mask: Array) -> Array:
    return masked(scores, mask).argmax(-1)


def pick(values: Array, index: Array) -> Array:
    return jnp.take_along_axis(values, index[..., None], -1)[..., 0]


def weighted_mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum() / jnp.maximum(weights.sum(), 1)


def sample(weights: Array, rolls: Array) -> Array:
    """An index drawn in proportion to `weights`, from two uniform rolls.

    It draws a block and then a place in it, because one long cumulative sum costs more than the network.
    """
    count, side = weights.shape[-1], math.isqrt(weights.shape[-1] - 1) + 1
    padded = jnp.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, -count % side)])
    blocks = padded.reshape(*weights.shape[:-1], -1, side)
    block = _invert(blocks.sum(-1), rolls[..., 0])
    return block * side + _invert(jnp.take_along_axis(blocks, block[..., None, None], -2)[..., 0, :], rolls[..., 1])


def _invert(weights: Array, roll: Array) -> Array:
    totals = jnp.cumsum(weights, -1)
    return ((totals >= 0.99999 * roll[..., None] * totals[..., -1:]) & (weights > 0)).argmax(-1)


def log_policy(scores: Array, mask: Array) -> Array:
    return jax.nn.log_softmax(masked(scores, mask))


def entropy(log_chances: Array) -> Array:
    return -(jnp.exp(log_chances) * log_chances).sum(-1)


def straight_through(scores: Array, mask: Array, noise: Array) -> Array:
    """A one-hot draw, given Gumbel noise, with the gradient of a softmax (Jang et al., 2017)."""
    soft = jax.nn.softmax(masked(scores + noise, mask))
    return jax.nn.one_hot(soft.argmax(-1), soft.shape[-1]) + soft - jax.lax.stop_gradient(soft)


def log_barrier(log_chances: Array, mask: Array) -> Array:
    """Unlike entropy, it still pulls on an action whose chance is nearly 0 (Agarwal et al., 2021)."""
    return -jnp.where(mask, log_chances, 0).sum(-1) / jnp.maximum(mask.sum(-1), 1)


def clipped_surrogate(log_ratio: Array, advantages: Array, clip: float) -> Array:
    """PPO's loss (Schulman et al., 2017). At a ratio of 1 its gradient is that of REINFORCE and A2C."""
    ratio = jnp.exp(log_ratio)
    return -jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - clip, 1 + clip) * advantages)


def duelling(advantages: Array, value: Array, mask: Array) -> Array:
    """Action values from two streams (Wang et al., 2016), centred on the legal actions."""
    centre = jnp.where(mask, advantages, 0).sum(-1) / jnp.maximum(mask.sum(-1), 1)
    return advantages + (value - centre)[..., None]


def next_value(chooser: Array, judge: Array, mask: Array) -> Array:
    """One set of action values chooses and another judges. The same set twice gives plain Q-learning."""
    return pick(judge, greedy(chooser, mask))
