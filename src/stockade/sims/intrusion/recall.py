"""An attacker's knowledge and mask, worked out from observations alone.

The simulator keeps these for itself, but a policy must also play where it does not: in the original NASim, or when it
is given no mask. The tests hold the two equal.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.sims.intrusion import observe_attack as attack
from stockade.sims.intrusion import observe_nasim as nasim
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.briefing import NONE, Briefing
from stockade.sims.intrusion.lowering import SCAN_RULES

_SHOWN = {
    attack.USER: t.USER,
    attack.ROOT: t.ROOT,
    attack.SERVICES: t.KNOWS_SERVICES,
    attack.OS: t.KNOWS_OS,
    attack.PROCESSES: t.KNOWS_PROCESSES,
    attack.SWEPT: t.SWEPT,
}


class Recall:
    """One episode. `facts` holds the bits of `tables` for each host."""

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing
        self.facts = np.full(briefing.hosts, t.HIDDEN | t.OUTSIDE)
        self.attacks = attacks = briefing.moves[t.SCANS :]
        self.kinds, self.gains = (
            np.array([getattr(move, name) for move in attacks], int) for name in ("kind", "gains")
        )
        self.possible = np.array([move.possible for move in attacks], np.bool_)

    def observe(self, obs: NDArray[Any], action: int | None) -> NDArray[np.bool_]:
        """Take in what an action led to, and return the mask."""
        open_to = self._open_to(obs, action)
        facts = self.facts[:, None]
        barred = np.select([self.kinds == t.ENTRY, self.kinds == t.LOCAL], [0, t.HIDDEN | t.OUTSIDE], t.HIDDEN)
        scans = facts & np.array([gains | barred | needless for gains, barred, needless in SCAN_RULES]) == 0
        mask = np.hstack([scans, open_to & (facts & (barred | self.gains) == 0)]).ravel()
        mask[0] |= not mask.any()
        return mask

    def _open_to(self, obs: NDArray[Any], action: int | None) -> NDArray[np.bool_]:
        """Update `facts`, and return the attacks on each host that the evidence has not ruled out."""
        raise NotImplementedError


class AttackRecall(Recall):
    def _open_to(self, obs: NDArray[Any], action: int | None) -> NDArray[np.bool_]:
        self.facts = (obs[:, list(_SHOWN)] > 0) @ np.array(list(_SHOWN.values()))
        self.facts |= t.HIDDEN * (obs[:, attack.FOUND] == 0) | t.OUTSIDE * (obs[:, attack.USER] == 0)
        works, blocked = np.hsplit(obs[:, obs.shape[1] - 2 * len(self.attacks) :], 2)
        public = (self.kinds == t.ENTRY) | (self.kinds == t.LOGIN)
        return self.possible & np.where(public, works > 0, works >= 0) & (blocked < 1)


class NasimRecall(Recall):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self.facts |= (t.KNOWS_SERVICES | t.KNOWS_OS | t.KNOWS_PROCESSES) * briefing.fully_obs
        self.rows = np.zeros((briefing.hosts, briefing.obs_shape[1] + 1), np.bool_)
        self.rows[:, NONE] = True
        self.marks = np.zeros((briefing.hosts, len(self.attacks)), np.uint8)
        needs = np.array([move.needs for move in self.attacks], int).reshape(-1, 2)
        self.through, self.system = np.where(needs == NONE, NONE, needs + briefing.first_trait).T

    def _open_to(self, obs: NDArray[Any], action: int | None) -> NDArray[np.bool_]:
        self.rows[:, :-1] |= obs[:-1] > 0
        self.facts[self.rows[:, self.briefing.first_trait + nasim.DISCOVERED]] &= ~t.HIDDEN
        if action is not None:
            self._note(*divmod(action, len(self.briefing.moves)), obs[-1])
        facts, remote = self.facts[:, None], self.kinds == t.REMOTE
        absent = (facts & np.where(remote, t.KNOWS_SERVICES, t.KNOWS_PROCESSES) != 0) & ~self.rows[:, self.through]
        absent |= (facts & t.KNOWS_OS != 0) & ~self.rows[:, self.system]
        possible = self.possible | remote & (facts & t.USER != 0)  # On a held host NASim skips the roll.
        return possible & ~absent & (self.marks & (s.RULED_OUT | s.REFUSED) == 0)

    def _note(self, host: int, move: int, flags: NDArray[Any]) -> None:
        gains, inside = self.briefing.moves[move].gains, self.facts[host] & t.USER
        if not flags[nasim.SUCCESS]:
            if move >= t.SCANS and not flags[nasim.CONNECTION_ERROR] and not flags[nasim.UNDEFINED_ERROR]:
                self.marks[host, move - t.SCANS] = s.RULED_OUT if inside else s.REFUSED
            return
        subnet = self.rows[:, : self.briefing.first_trait].argmax(axis=1)  # The address leads each row.
        peers = (subnet == subnet[host]) & (self.facts & t.USER != 0)
        if move == t.SWEEP:
            self.facts[peers] |= t.SWEPT
        elif move < t.SCANS:
            self.facts[host] |= gains
        else:
            swept = np.bitwise_or.reduce(self.facts[peers]) & t.SWEPT
            self.facts[host] = self.facts[host] & ~t.OUTSIDE | t.USER | gains | t.KNOWS_SERVICES | t.KNOWS_OS | swept
            if not peers.any():
                self.marks[self.marks != s.RULED_OUT] = 0
            elif not inside:
                self.marks[self.marks == s.REFUSED] = s.DOUBTED
