"""The settings of every learner. `docs/training.md` explains them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from stockade.core.errors import InputError, listing, quote, suggest

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Size = Annotated[int, Field(ge=1, le=2**16)]
Lookahead = Annotated[int, Field(ge=1, le=64)]


@dataclass(frozen=True)
class Settings:
    horizon: Count = 200_000  # Schedules run over this many steps, however soon or late training is stopped.
    discount: Share = 0.99

    def scheduled(self, start: float, end: float, steps: int, share: float = 1.0) -> float:
        """A straight line over a share of the horizon, and then level."""
        return start + (end - start) * min(1.0, steps / (share * self.horizon))


@dataclass(frozen=True)
class TabularSettings(Settings):
    on_policy: bool = False  # SARSA, in place of Q-learning
    double: bool = False
    trace_decay: Share = 0.0  # lambda
    rate: Share = 0.1  # the least step size; until then a value's n-th update uses 1 / n
    initial_value: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    boltzmann: bool = False  # then the exploration settings are temperatures, not epsilons
    exploration_start: Amount = 0.3
    exploration_end: Amount = 0.02
    cells: Annotated[int, Field(ge=2, le=2**31)] = 8_000_000  # the most states x actions in a table


@dataclass(frozen=True)
class NeuralSettings(Settings):
    envs: Size = 16
    rollout: Size = 64  # steps of each environment in a round
    width: Size = 64
    depth: Annotated[int, Field(ge=1, le=16)] = 2
    memory: Annotated[int, Field(ge=0, le=4096)] = 0  # the size of a recurrent memory
    rate: Share = 1e-3
    final_rate: Share = 0.05  # as a share of `rate`
    most_gradient: Amount = 1.0
    reward_scale: Amount = 1.0
    masks: bool = True
    view: Literal["raw", "facts", "size-free", "belief"] = "raw"  # The last is for the CAGE challenges.
    # For Stockade's attack environments:
    rows: Size = 20  # the most distinct hosts that the size-free view shows in training
    prize: Amount = 1.0  # the weight of hosts' values against costs
    shaping: Amount = 0.0
    curiosity: Amount = 0.0
    loot: Amount = 0.0

    @property
    def own_critic(self) -> bool:
        """Whether an agent's network needs a value beside its scores."""
        return True


@dataclass(frozen=True)
class PolicyGradientSettings(NeuralSettings):
    trace_decay: Share = 0.95  # lambda
    clip: Amount = 0.2
    epochs: Size = 4
    minibatches: Size = 4
    entropy_start: Amount = 0.01
    entropy_end: Amount = 0.0
    barrier: Amount = 0.0  # a share of the entropy bonus, spent on keeping rare actions from dying out
    value_weight: Amount = 0.5


@dataclass(frozen=True)
class ReplaySettings(NeuralSettings):
    rollout: Size = 16
    most_gradient: Amount = 10.0
    n_step: Lookahead = 3
    capacity: Count = 200_000  # steps, or as many as fit in 128 MB
    warm_up: Count = 2_000
    batch: Size = 128
    updates: Size = 32  # in a round
    sequence: Annotated[int, Field(ge=1, le=256)] = 8  # the steps that a memory is trained over
    target_rate: Share = 0.01
    exploration_start: Amount = 1.0
    exploration_end: Amount = 0.02


@dataclass(frozen=True)
class DQNSettings(ReplaySettings):
    horizon: Count = 120_000
    rate: Share = 2e-3
    final_rate: Share = 0.01
    n_step: Lookahead = 8
    capacity: Count = 50_000
    exploration_end: Amount = 0.15
    double: bool = True
    duelling: bool = True
    huber: bool = False  # in place of the squared error
    target_period: Annotated[int, Field(ge=0)] = 0  # steps between whole copies to the target network, or 0 for none

    @property
    def own_critic(self) -> bool:
        return self.duelling


@dataclass(frozen=True)
class DDPGSettings(ReplaySettings):
    horizon: Count = 60_000
    rollout: Size = 8
    updates: Size = 64
    exploration_start: Amount = 0.5  # the deviation of the noise
    exploration_end: Amount = 0.1


@dataclass(frozen=True)
class TeamSettings(NeuralSettings):
    shared: bool = True  # one set of weights for all agents


@dataclass(frozen=True)
class IPPOSettings(PolicyGradientSettings, TeamSettings):
    pass


@dataclass(frozen=True)
class MAPPOSettings(IPPOSettings):
    pass


@dataclass(frozen=True)
class IQLSettings(DQNSettings, TeamSettings):
    n_step: Lookahead = 3  # Longer returns carry the slips of every agent.
    exploration_end: Amount = 0.05


@dataclass(frozen=True)
class VDNSettings(IQLSettings):
    pass


@dataclass(frozen=True)
class QMIXSettings(VDNSettings):
    mixer_width: Size = 16


@dataclass(frozen=True)
class MADDPGSettings(DDPGSettings, TeamSettings):
    updates: Size = 16

    @property
    def own_critic(self) -> bool:
        return False


_SHAPING_WEIGHTS = ("width", "depth", "memory", "view", "masks", "duelling", "shared")
_ONE_PASS = {"epochs": 1, "minibatches": 1, "rate": 3e-3}
ALGORITHMS: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "ppo": (PolicyGradientSettings, {}),
    "a2c": (PolicyGradientSettings, _ONE_PASS | {"rollout": 16}),
    "reinforce": (PolicyGradientSettings, _ONE_PASS | {"trace_decay": 1.0, "rollout": 128}),
    "dqn": (DQNSettings, {}),
    "ddpg": (DDPGSettings, {}),
    "q-learning": (TabularSettings, {}),
    "sarsa": (TabularSettings, {"on_policy": True}),
    "double-q": (TabularSettings, {"double": True}),
    "ippo": (IPPOSettings, {}),
    "mappo": (MAPPOSettings, {}),
    "iql": (IQLSettings, {}),
    "vdn": (VDNSettings, {}),
    "qmix": (QMIXSettings, {}),
    "maddpg": (MADDPGSettings, {}),
}


def settings_class(algo: str) -> type[Settings]:
    if algo not in ALGORITHMS:
        raise InputError(f"There is no algorithm {quote(algo)}. {suggest(str(algo), ALGORITHMS)}")
    return ALGORITHMS[algo][0]


def inherited(old_algo: str, old: Settings, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen settings, with those that give a policy's weights their shape and meaning, to go on from them."""
    if not isinstance(old, NeuralSettings):
        raise InputError(f"Only a neural policy can be a start, and this one is a table of {old_algo}. Resume its run.")
    families = (PolicyGradientSettings, DQNSettings, DDPGSettings, TeamSettings)
    kin = [
        name
        for name, (kind, _) in ALGORITHMS.items()
        if all(issubclass(kind, family) == isinstance(old, family) for family in families)
    ]
    if algo in ALGORITHMS and algo not in kin:
        raise InputError(f"{algo} cannot go on from a policy of {old_algo}. Use one of: {listing(kin)}.")
    fixed = {name: getattr(old, name) for name in _SHAPING_WEIGHTS if hasattr(old, name)}
    for name, value in fixed.items():
        if chosen.get(name, value) != value:
            raise InputError(f"The starting policy has {name}={value}, which cannot change. Leave that setting out.")
    return {**chosen, **fixed}


def make_settings(algo: str, chosen: Mapping[str, Any], suggested: Mapping[str, Any] | None = None) -> Settings:
    """What was chosen wins over what defines the algorithm, and that over what is suggested for the environment."""
    kind = settings_class(algo)
    names = [field.name for field in fields(kind)]
    for name in chosen:
        if name not in names:
            raise InputError(f"{algo} has no setting {quote(name)}. {suggest(name, names)}")
    values = {**(suggested or {}), **ALGORITHMS[algo][1], **chosen}
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"The setting {fault['loc'][0]} cannot be {quote(fault['input'])}. {fault['msg']}.") from None
