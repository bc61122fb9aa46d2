"""What the neural learners share: the optimiser, acting, and saving."""

import functools
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from stockade.core.errors import InputError
from stockade.core.protocols import Arrays, Environments, Spaces, prefixed, under
from stockade.learn.neural.losses import greedy, log_policy, sample
from stockade.learn.neural.networks import Network
from stockade.learn.neural.teams import Team, new_team
from stockade.learn.settings import NeuralSettings, TeamSettings

Tree = TypeVar("Tree")
Model = Network | Team


class Trainee(NamedTuple):
    network: Model
    optimiser: Any
    extra: Any  # a target network, or the scale of returns


class NeuralLearner:
    def __init__(self, environments: Environments, settings: NeuralSettings, chance: np.random.Generator) -> None:
        self.environments, self.settings = environments, settings
        kind: Any = new_team if isinstance(settings, TeamSettings) else Network
        network = kind(environments.spaces, settings, chance)
        shapes = jax.eval_shape(_optimiser(settings).init, network)
        moments = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self.trainee = jax.device_put(Trainee(network, moments, self.new_extra(network)))
        self.memory: Any = np.zeros((*environments.now.first.shape, settings.memory), np.float32)

    def new_extra(self, network: Model) -> Any:
        raise NotImplementedError

    def rate(self, steps: int) -> np.float32:
        return np.float32(self.settings.rate * self.settings.scheduled(1, self.settings.final_rate, steps))

    def weights(self) -> Arrays:
        return to_arrays(self.trainee.network)

    def start_from(self, weights: Arrays) -> None:
        """A team's critic or mixer may be for another team or algorithm. Then it starts afresh."""
        if isinstance(self.settings, TeamSettings):
            central = {name: new for name, new in self.weights().items() if not name.startswith("members.")}
            if any(name not in weights or weights[name].shape != new.shape for name, new in central.items()):
                weights = weights | central
        network = from_arrays(self.trainee.network, weights)
        self.trainee = self.trainee._replace(network=network, extra=jax.device_put(self.new_extra(network)))

    def state(self) -> Arrays:
        own = prefixed("trainee", to_arrays(self.trainee)) | {"memory": np.asarray(self.memory)}
        return own | prefixed("environments", self.environments.state())

    def restore(self, state: Arrays) -> None:
        self.trainee, self.memory = from_arrays(self.trainee, under("trainee", state)), state["memory"]
        self.environments.restore(under("environments", state))


class NeuralActor:
    """Plays the action of highest score, or with a seed draws one from the policy. It has no central parts."""

    def __init__(self, spaces: Spaces, settings: NeuralSettings, weights: Arrays, seed: int | None = None) -> None:
        kind: Any = Team if isinstance(settings, TeamSettings) else Network
        self.network = from_arrays(kind(spaces, settings, np.random.default_rng(0)), weights)
        self.chance = None if seed is None else np.random.default_rng(seed)
        self.continuous, self.memory_size = spaces.continuous, settings.memory
        self.memory: Any = None

    def __call__(self, obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
        if self.memory is None or self.memory.shape[:-1] != first.shape:
            self.memory = np.zeros((*first.shape, self.memory_size), np.float32)
        rolls = self.chance.random((*first.shape, 2), np.float32) if self.chance else None
        actions, self.memory = choose(self.continuous, self.network, obs, mask, first, self.memory, rolls)
        return np.asarray(actions)


@functools.partial(jax.jit, static_argnums=0)
def choose(
    continuous: bool, network: Model, obs: Array, mask: Array, first: Array, memory: Array, rolls: Array | None = None
) -> Any:
    """The best actions, or with `rolls` a draw, and the next memory."""
    x, memory = network.sense(obs[None], first[None], memory)
    if continuous:
        return jnp.tanh(network.drive(x)[0]), memory
    scores = network.score(x, mask[None])[0][0]
    return greedy(scores, mask) if rolls is None else sample(jnp.exp(log_policy(scores, mask)), rolls), memory


def descend(settings: NeuralSettings, trainee: Trainee, gradients: Model, rate: Array) -> Trainee:
    direction, optimiser = _optimiser(settings).update(gradients, trainee.optimiser)
    network = jax.tree.map(lambda weights, change: weights - rate * change, trainee.network, direction)
    return trainee._replace(network=network, optimiser=optimiser)


def to_arrays(tree: Any) -> Arrays:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def from_arrays(like: Tree, arrays: Arrays) -> Tree:
    def find(path: Any, leaf: Any) -> NDArray[Any]:
        if _name(path) not in arrays or arrays[_name(path)].shape != leaf.shape:
            raise InputError(f"The stored weights do not fit the settings, at {_name(path)}.")
        return arrays[_name(path)]

    return jax.device_put(jax.tree.map_with_path(find, like))


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _optimiser(settings: NeuralSettings) -> Any:
    clip = optax.clip_by_global_norm(settings.most_gradient) if settings.most_gradient else optax.identity()
    return optax.chain(clip, optax.scale_by_adam(eps=1e-6))
