"""Defenders as stored policies, and as players of one observation at a time."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from stockade.adapters.hosted import checked_mask
from stockade.core.errors import InputError, one_of, whole_number
from stockade.core.protocols import prefixed, under
from stockade.experiments.defenders import Defender, Learned, Mixture, Nobody, Playbook, Player, Seats
from stockade.experiments.policy import SHIPPED, Policy, StoredPolicy, find_policy
from stockade.sims.contest import picture, playbook
from stockade.sims.contest import tables as t
from stockade.sims.contest.desk import orders_allowed
from stockade.sims.contest.simulations import Contest

VIEW_VERSION = 1
SCRIPTED_DEFENDERS: dict[str, Defender] = {"none": Nobody(), "playbook": Playbook(playbook.USUAL)}


def contest_interface(defenders: int) -> dict[str, Any]:
    return {"contest": VIEW_VERSION, "defenders": defenders}


def defends(interface: Any) -> bool:
    return isinstance(interface, dict) and interface.get("contest") == VIEW_VERSION


def require_defender(interface: Any) -> None:
    if not defends(interface):
        raise InputError("The policy is not a defender. Train one on `contest` or on stockade/Defence-v0.")


def as_defender(stored: StoredPolicy, defenders: int | None = None) -> Learned | Mixture:
    """With a number of `defenders`, it is checked that the policy can fill that many seats."""
    interface: Any = stored.interface
    require_defender(interface)
    if not getattr(stored.settings, "shared", True) and defenders not in (None, interface["defenders"]):
        raise InputError(f"The policy has weights for each of {interface['defenders']} defenders, not for {defenders}.")
    if "shares" not in stored.weights:
        return Learned(stored.settings, stored.weights)
    shares = stored.weights["shares"].tolist()
    return Mixture([Learned(stored.settings, under(str(n), stored.weights)) for n in range(len(shares))], shares)


def stored_mixture(mixture: Mixture, steps: int) -> StoredPolicy:
    """Of central MAPPO defenders. The likeliest is also stored as an ordinary policy, to go on from."""
    members: Any = mixture.members
    weights = dict(members[np.argmax(mixture.shares)].weights)
    if len(members) > 1:
        weights["shares"] = np.array(mixture.shares)
        for number, member in enumerate(members):
            weights |= prefixed(str(number), member.weights)
    return StoredPolicy("mappo", members[-1].settings, contest_interface(1), steps, weights)


def shipped_defender(defenders: int) -> Learned:
    stored = StoredPolicy.load(SHIPPED["defender" if defenders == 1 else "zone-defenders"])
    return Learned(stored.settings, stored.weights)


def find_defender(source: str | os.PathLike[str], defenders: int | None = None) -> Defender:
    """`none`, `playbook`, a shipped name, or where a policy is stored."""
    if isinstance(source, str) and source in SCRIPTED_DEFENDERS and not os.path.lexists(source):
        return SCRIPTED_DEFENDERS[source]
    return as_defender(StoredPolicy.load(find_policy(source)), defenders)


class DefenderPolicy(Policy):
    """Plays any defender's seat of `contest` or `Defence-v0`, on any network."""

    def __init__(self, defender: Defender, seed: int = 0, seats: int = 0) -> None:
        """`seats` is the number of defenders, where each has weights of its own."""
        self.defender, self._seats = defender, seats
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._chance = np.random.default_rng(whole_number("seed", seed, 0))
        self._players: dict[Any, Player] = {}
        self._luck = int(self._chance.integers(2**62))  # A mixture draws the same member for every seat.

    def act(self, obs: Any, mask: Any = None, *, agent: Any = None) -> Any:
        """For one observation, with or without its mask, or for a dictionary of them by agent."""
        if isinstance(obs, Mapping) and "observation" not in obs:
            ours = [name for name in obs if not str(name).startswith("attacker")]
            return {name: self.act(obs[name], (mask or {}).get(name), agent=name) for name in ours}
        if isinstance(obs, Mapping):
            obs, mask = obs["observation"], obs.get("action_mask") if mask is None else mask
        rows = np.array(obs, np.float32)
        zones = rows[1:, picture.ZONE] if rows.ndim == 2 and rows.shape[1] == picture.WIDTH else np.array([-1])
        if not (len(zones) and np.isfinite(rows).all() and ((zones >= 0) & (zones <= picture.LAST_ZONE)).all()):
            raise InputError(f"This is not a defender's observation, which has a header and rows of {picture.WIDTH}.")
        legal = _likely_mask(rows) if mask is None else checked_mask(mask, len(rows) * t.KINDS)
        seat = one_of("agent", agent, [f"defender_{n}" for n in range(self._seats)]) if self._seats > 1 else 0
        seats = Seats(1, max(self._seats, 1), len(rows))
        if (agent, seats) not in self._players:
            self._players[agent, seats] = self.defender.player(seats, self._luck)
        spread = functools.partial(np.tile, reps=(1, seats.defenders, 1))
        return int(self._players[agent, seats](spread(rows.ravel()), spread(legal))[0, seat])

    def __call__(self, agent: str, seen: Mapping[str, Any]) -> int:
        """As the `opponent` of a contest."""
        return self.act(seen, agent=agent)


def defender_policy(stored: StoredPolicy, env: Any, seed: int | None) -> DefenderPolicy:
    if env is not None and not isinstance(getattr(env.unwrapped, "simulation", None), Contest):
        raise InputError("The policy is a defender, for `contest` or stockade/Defence-v0.")
    interface: Any = stored.interface
    seats = 0 if getattr(stored.settings, "shared", True) else interface["defenders"]
    policy = DefenderPolicy(as_defender(stored), seed or 0, seats)
    policy.stored = stored
    return policy


def _likely_mask(rows: Any) -> Any:
    """All that the observation shows to be allowed. It cannot show a service floor."""
    mask = np.zeros((len(rows), t.KINDS), np.bool_)
    for row, allowed in zip(rows[1:], mask[1:], strict=True):
        if row[picture.HOST] and rows[0, picture.FREE]:
            orders_allowed(row, bool(row[picture.KEYS]), allowed)
    mask[0, 0] = True
    mask[:, t.DECOY] &= rows[0, picture.DECOYS_LEFT] > 0
    return mask.ravel()
