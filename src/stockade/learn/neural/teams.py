"""A team's networks, over arrays of shape (time, batch, agents, ...). The loops use a `Team` as they do a `Network`."""

import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from stockade.core.protocols import Spaces
from stockade.learn.neural.networks import Dense, Network, Stack
from stockade.learn.settings import MADDPGSettings, MAPPOSettings, QMIXSettings, TeamSettings, VDNSettings


class Team(eqx.Module):
    """Members that each act on their own observation. Alone it serves IQL and IPPO, and plays any team's policy."""

    members: Network  # one for all, or with an axis of agents before every weight
    obs_shape: tuple[int, ...] = eqx.field(static=True)
    shared: bool = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: TeamSettings, chance: np.random.Generator) -> None:
        self.obs_shape, self.shared = spaces.obs_shape, settings.shared
        self.members = self._for_each(spaces, lambda: Network(spaces, settings, chance))

    def __call__(self, obs: Array, mask: Array, first: Array, memory: Array) -> tuple[Array, Array, Array]:
        x, memory = self.sense(obs, first, memory)
        scores, value = self.score(x, mask)
        return scores, value, memory

    def sense(self, obs: Array, first: Array, memory: Array) -> tuple[Array, Array]:
        def sense(member: Network, obs: Array, first: Array, memory: Array) -> tuple[Array, Array]:
            x, memory = member.sense(obs, first, memory[0])
            return x, memory[None]

        own = obs[..., : math.prod(self.obs_shape)].reshape(*first.shape, *self.obs_shape)
        x, memory = self._each(sense, self.members, own, first, memory[None])
        return x, memory[0]

    def score(self, x: Array, mask: Array) -> tuple[Array, Array]:
        return self._each(Network.score, self.members, x, mask)

    def drive(self, x: Array) -> Array:
        return self._each(Network.drive, self.members, x)

    def mix(self, values: Array, obs: Array) -> Array:
        return values

    def _central(self, obs: Array) -> Array:
        """What only training may see: each agent's hidden numbers, or else its own and all agents' observations."""
        if obs.shape[-1] > (own := math.prod(self.obs_shape)):
            return obs[..., own:]
        return jnp.concatenate([obs, _to_all(obs)], -1)

    def _for_each(self, spaces: Spaces, make: Callable[[], Any]) -> Any:
        if self.shared:
            return make()
        return jax.tree.map(lambda *weights: np.stack(weights), *(make() for _ in range(spaces.agents)))

    def _each(self, function: Callable[..., Any], module: Any, *arrays: Array) -> Any:
        """Apply each agent's weights to its part of the arrays."""
        if not self.shared:
            return jax.vmap(function, (0, *[2] * len(arrays)), 2)(module, *arrays)
        batch, agents = arrays[0].shape[1:3]
        results = function(module, *(each.reshape(len(each), batch * agents, *each.shape[3:]) for each in arrays))
        return jax.tree.map(lambda each: each.reshape(len(each), batch, agents, *each.shape[2:]), results)


class ValuedTeam(Team):
    """MAPPO (Yu et al., 2022). A central term corrects each member's own value, so rows need not be flattened."""

    critic: Stack

    def __init__(self, spaces: Spaces, settings: TeamSettings, chance: np.random.Generator) -> None:
        super().__init__(spaces, settings, chance)
        sizes = [_central_size(spaces), *[settings.width] * settings.depth, 1]
        self.critic = self._for_each(spaces, lambda: Stack(sizes, chance))

    def __call__(self, obs: Array, mask: Array, first: Array, memory: Array) -> tuple[Array, Array, Array]:
        scores, value, memory = super().__call__(obs, mask, first, memory)
        return scores, value + self._each(Stack.__call__, self.critic, self._central(obs))[..., 0], memory


class JudgedTeam(Team):
    """MADDPG (Lowe et al., 2017). Each agent's critic sees every agent's action.

    It has an output for each of the agent's own discrete actions. The paper feeds them in, but the slope at a one-hot
    input need not point to a better action, and actors then stick.
    """

    critic: Stack
    continuous: bool = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: TeamSettings, chance: np.random.Generator) -> None:
        super().__init__(spaces, settings, chance)
        own = math.prod(spaces.obs_shape[:-1]) * (spaces.obs_shape[-1] + settings.memory)
        inputs = own + (spaces.hidden or spaces.agents * spaces.features) + spaces.agents * spaces.actions
        inputs, outputs = (inputs + spaces.actions, 1) if spaces.continuous else (inputs, spaces.actions)
        sizes, self.continuous = [inputs, *[settings.width] * settings.depth, outputs], spaces.continuous
        self.critic = self._for_each(spaces, lambda: Stack(sizes, chance))

    def judge(self, x: Array, action: Array, obs: Array, played: Array) -> Array:
        """Each agent's value if it takes its `action` while the others take those `played`."""
        agents, size = played.shape[2:]
        others = _to_all(played) * np.repeat(1 - np.eye(agents, dtype=np.float32), size, 1)
        central = self._central(obs) if obs.shape[-1] > math.prod(self.obs_shape) else _to_all(obs)
        inputs = [x.reshape(*action.shape[:3], -1), central, others, *[action] * self.continuous]
        values = self._each(Stack.__call__, self.critic, jnp.concatenate(inputs, -1))
        return values[..., 0] if self.continuous else (values * action).sum(-1)


class SummedTeam(Team):
    """VDN (Sunehag et al., 2018)."""

    def mix(self, values: Array, obs: Array) -> Array:
        return values.sum(-1, keepdims=True)


class MixedTeam(Team):
    """QMIX (Rashid et al., 2018). The state makes the weights of a mixer, which rises with every agent's value."""

    inner: Dense
    outer: Dense
    inner_bias: Dense
    outer_bias: Stack

    def __init__(self, spaces: Spaces, settings: QMIXSettings, chance: np.random.Generator) -> None:
        super().__init__(spaces, settings, chance)
        state, width = spaces.agents * (spaces.hidden or spaces.features), settings.mixer_width
        # Weights that start alike in all states start it near VDN.
        self.inner, self.outer = Dense(state, spaces.agents * width, chance, 0.1), Dense(state, width, chance, 0.1)
        self.inner_bias, self.outer_bias = Dense(state, width, chance), Stack([state, settings.width, 1], chance)

    def mix(self, values: Array, obs: Array) -> Array:
        own = math.prod(self.obs_shape)
        state = (obs[..., own:] if obs.shape[-1] > own else obs).reshape(*values.shape[:2], -1)
        # The weights are shares, not the paper's absolute values, which grow with rare states until values diverge.
        inner = values.shape[-1] * jax.nn.softmax(self.inner(state).reshape(*values.shape, -1), -2)
        # The paper's ELU goes flat where returns are far below 0, and the agents then learn nothing.
        layer = jax.nn.leaky_relu((values[..., None] * inner).sum(-2) + self.inner_bias(state), 0.3)
        return (layer * jax.nn.softmax(self.outer(state))).sum(-1, keepdims=True) + self.outer_bias(state)


def new_team(spaces: Spaces, settings: TeamSettings, chance: np.random.Generator) -> Team:
    """The members, with whatever the algorithm adds for training."""
    kinds = {QMIXSettings: MixedTeam, VDNSettings: SummedTeam, MAPPOSettings: ValuedTeam, MADDPGSettings: JudgedTeam}
    return kinds.get(type(settings), Team)(spaces, settings, chance)


def _central_size(spaces: Spaces) -> int:
    return spaces.hidden or (1 + spaces.agents) * spaces.features


def _to_all(each: Array) -> Array:
    """Every agent's numbers side by side, repeated for every agent."""
    joined = each.reshape(*each.shape[:2], 1, -1)
    return jnp.broadcast_to(joined, (*each.shape[:3], joined.shape[-1]))
