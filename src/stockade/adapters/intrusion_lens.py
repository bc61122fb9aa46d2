"""The attack environments as a learner meets them: a batch in training, and single observations in play."""

import functools
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.hosted import checked_mask
from stockade.core.batch import Batch
from stockade.core.errors import InputError
from stockade.core.protocols import Spaces
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.briefing import Briefing
from stockade.sims.intrusion.recall import AttackRecall, NasimRecall
from stockade.sims.intrusion.size_free import SLOTS, SizeFreeView
from stockade.sims.intrusion.views import Incentives, facts_view, shaped_reward, squash, standing


@dataclass(frozen=True)
class Viewpoint:
    """How a policy looks at an intrusion. It is stored with the policy."""

    briefing: Briefing
    view: str  # raw, facts, size-free, or keys for a table
    masks: bool
    traits: tuple[str, ...]  # those of the networks that it was trained on
    milestones: list[list[int]]

    @property
    def needs_observations(self) -> bool:
        return self.view != "keys" and (self.view != "facts" or self.briefing.varied)


class IntrusionLens:
    def __init__(self, viewpoint: Viewpoint, size: int, rows: int | None, incentives: Incentives, seed: int) -> None:
        """Without `rows`, the size-free view grows to hold every host."""
        self.viewpoint, self.incentives, briefing = viewpoint, incentives, viewpoint.briefing
        self.size_free, actions = None, briefing.hosts * len(briefing.moves)
        if viewpoint.view == "size-free":
            rows, grows = min(rows or 32, briefing.hosts), rows is None
            self.size_free = SizeFreeView(briefing, viewpoint.traits, rows, size, grows=grows)
            self.size_free.shuffle(np.random.default_rng(seed))
            self.spaces = Spaces((rows, self.size_free.features), rows * SLOTS)
        else:
            widths = (int(np.prod(briefing.obs_shape)), actions, briefing.hosts, 1)
            obs, _ = self.view(*(np.zeros((1, width), kind) for width, kind in zip(widths, "f?HQ", strict=True)))
            self.spaces = Spaces(obs.shape[1:], actions, obs_type=obs.dtype.name)

    def view(self, obs: Any, mask: Any, facts: Any, keys: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        viewpoint = self.viewpoint
        if self.size_free:
            rows, self.choices = self.size_free(obs.reshape(len(obs), *viewpoint.briefing.obs_shape), mask)
            return rows, self.choices >= 0
        mask = mask.copy() if viewpoint.masks else np.ones_like(mask)
        if viewpoint.view == "facts":
            return facts_view(viewpoint.briefing, facts, obs, mask), mask
        return keys.copy() if viewpoint.view == "keys" else squash(obs), mask

    def action_numbers(self, chosen: NDArray[Any]) -> NDArray[Any]:
        return np.maximum(self.choices[np.arange(len(chosen)), chosen], 0) if self.size_free else chosen

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        io = batch.buffers
        return self.view(io.obs[:, 0], io.mask[:, 0], batch.state.hosts["facts"][:, 0], io.keys)

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        before = standing(batch, self.incentives)
        batch.step(self.action_numbers(actions))
        return shaped_reward(batch, self.incentives, before, standing(batch, self.incentives))


class IntrusionSenses:
    """One episode, from the observations of Stockade's environment or of the original NASim."""

    def __init__(self, viewpoint: Viewpoint, seed: int) -> None:
        self.seed, self.latest = seed, 0
        self.last_action: int | None = None
        self._adopt(viewpoint)

    def sense(self, obs: Any, mask: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        obs = self._checked(np.ascontiguousarray(obs, np.float32))
        before = self._holds(t.USER, t.ROOT)
        known = self.recall.observe(obs, self.last_action)
        mask = known if mask is None else checked_mask(mask, len(known))
        self.latest = max((np.flatnonzero(self._holds(t.USER, t.ROOT) > before) + 1).tolist(), default=self.latest)
        return self.lens.view(obs.reshape(1, -1), mask[None], self.recall.facts[None], self._key())

    def action(self, chosen: NDArray[Any]) -> int:
        self.last_action = int(self.lens.action_numbers(chosen)[0])
        return self.last_action

    def _adopt(self, viewpoint: Viewpoint) -> None:
        self.viewpoint, self.lens = viewpoint, IntrusionLens(viewpoint, 1, None, Incentives(), self.seed)
        self.recall = (NasimRecall if viewpoint.briefing.nasim else AttackRecall)(viewpoint.briefing)
        self.spaces = self.lens.spaces

    def _checked(self, obs: NDArray[np.float32]) -> NDArray[np.float32]:
        briefing = self.viewpoint.briefing
        if obs.shape in (briefing.obs_shape, (np.prod(briefing.obs_shape),)):
            return obs.reshape(briefing.obs_shape)
        if self.lens.size_free and obs.shape[1:] == briefing.obs_shape[1:] and len(obs):
            self._adopt(replace(self.viewpoint, briefing=replace(briefing, hosts=len(obs))))
            return obs
        remedy = "Pass the environment to load_policy." if self.lens.size_free else "Is this the right network?"
        raise InputError(f"The policy is for observations of shape {briefing.obs_shape}, not {obs.shape}. {remedy}")

    def _holds(self, *facts: int) -> NDArray[np.bool_]:
        return (self.recall.facts[:, None] & facts != 0).ravel()

    def _key(self) -> NDArray[np.uint64] | None:
        if not (milestones := self.viewpoint.milestones):
            return None
        gains = np.flatnonzero([True, *self._holds(t.USER, t.ROOT, t.SWEPT)])
        progress = functools.reduce(operator.xor, {each for gain in gains for each in milestones[gain]})
        return np.array([[(progress + self.latest) % 2**64]], np.uint64)
