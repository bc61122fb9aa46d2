"""The real CybORG, episodes recorded from it, and a way to follow them in our simulator.

`python -m tests.cage2` records the episodes again.
"""

import inspect
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stockade
from stockade.sims.cage2 import tables as t
from tests.cyborg import has_cyborg

ACTIVE = ("b_line", "meander")
RECORDED = Path(__file__).with_name("cage2-episodes.npz")
HAS_CYBORG = has_cyborg("Shared/Scenarios/Scenario2.yaml")
_MOVES = (
    "Sleep",
    "DiscoverRemoteSystems",
    "DiscoverNetworkServices",
    "ExploitRemoteService",
    "PrivilegeEscalate",
    "Impact",
)
_EXPLOITS = (
    "SSHBruteForce",
    "BlueKeep",
    "EternalBlue",
    "HTTPRFI",
    "HTTPSRFI",
    "SQLInjection",
    "HarakaRCE",
    "FTPDirectoryTraversal",
)


class Moment(NamedTuple):
    """One step. A sweep has no host, and an exploit with nothing to choose from is numbered 0."""

    action: int
    move: int
    host: int
    exploit: int
    worked: int
    obs: int  # as the bits of one number
    tenths: int  # lost
    held: int  # hosts with a session, apart from the first foothold
    root: int


class Cyborg:
    def __init__(self, red, seed):
        from CybORG import CybORG
        from CybORG.Agents import B_lineAgent, RedMeanderAgent, SleepAgent
        from CybORG.Agents.Wrappers import ChallengeWrapper

        random.seed(seed)
        scenario = Path(inspect.getfile(CybORG)).parent / "Shared/Scenarios/Scenario2.yaml"
        agent = {"b_line": B_lineAgent, "meander": RedMeanderAgent, "sleep": SleepAgent}[red]
        self.inner = CybORG(str(scenario), "sim", agents={"Red": agent})
        self.env = ChallengeWrapper(env=self.inner, agent_name="Blue")
        self.comparable = []  # each episode, up to any reuse of a flagged process number, which Stockade leaves out

    def episode(self, defender, steps):
        """`defender` has a policy's `reset` and `act`."""
        obs, moments, accident = self.env.reset(), [], steps
        defender.reset()
        for step in range(steps):
            action, stale = defender.act(obs), self._flagged() - self._processes()
            obs, reward, _, _ = self.env.step(action)
            moments.append(Moment(action, *self._attack(), int(_packed(obs)), round(-10 * reward), *self._sessions()))
            if stale & self._processes():
                accident = min(accident, step)
        self.comparable.append(moments[:accident])
        return moments

    def _flagged(self):
        numbers = self.inner.environment_controller.state.sessions["Blue"][0].sus_pids
        return {(host, number) for host in numbers for number in numbers[host]}

    def _processes(self):
        return {(each.host, each.pid) for each in self.inner.environment_controller.state.sessions["Red"].values()}

    def _attack(self):
        action, names = self.inner.get_last_action("Red"), {ip: name for name, ip in self.inner.get_ip_map().items()}
        name = getattr(action, "hostname", None) or names.get(getattr(action, "ip_address", None))
        # B_line reuses its actions, and one that finds no scan keeps the choice that it made before.
        chosen = vars(action).pop("sub_action", None)
        return (
            _MOVES.index(type(action).__name__),
            t.HOST_NAMES.index(name) if name else 0,
            _EXPLOITS.index(type(chosen).__name__) if chosen else 0,
            int(self.inner.get_observation("Red")["success"].name != "FALSE"),
        )

    def _sessions(self):
        sessions = [each for each in self.inner.environment_controller.state.sessions["Red"].values() if each.ident]
        return [
            sum({1 << t.HOST_NAMES.index(each.host) for each in some})
            for some in (sessions, [each for each in sessions if each.username in ("root", "SYSTEM")])
        ]


def _packed(obs):
    return np.asarray(obs, np.int64) @ (1 << np.arange(t.OBS_SIZE))


class Erratic:
    """Plays a few kinds of action, drawn for each episode, and often where something has just been seen."""

    def __init__(self, seed):
        self.chance = np.random.default_rng(seed)

    def reset(self):
        self.kinds = self.chance.dirichlet([0.5, 0.5, *[0.15] * t.DECOYS, 1.0])
        self.hosts, self.focus = (
            self.chance.dirichlet([0.3, 2, 2, 2, 0.2, 0.2, 0.2, 1, 0.3, 1, 1, 1, 1]),
            self.chance.random(),
        )
        self.idle = self.chance.random() ** 2

    def act(self, obs):
        if self.chance.random() < self.idle:
            return int(self.chance.integers(2))
        active = np.flatnonzero(obs[::4])
        host = (
            active[0]
            if len(active) and self.chance.random() < self.focus
            else self.chance.choice(t.HOSTS, p=self.hosts)
        )
        return int(t.action_number(self.chance.choice(len(self.kinds), p=self.kinds), host))


def fresh_episodes(red, seed, erratic):
    """Under the shipped policy, the script, and a number of erratic defenders."""
    cyborg = Cyborg(red, seed)
    defenders = [*map(stockade.load_policy, ("cage2", "cage2-script")), *[Erratic(seed)] * erratic]
    for each in defenders:
        cyborg.episode(each, 60)
    return cyborg.comparable


def follow(red, episodes, seed=0, copies=256):
    """Step many copies of our simulator, and go on from one that did exactly what CybORG did. It raises if none can.

    Returns the rank of CybORG's outcome among ours, at each step that has several. If the odds agree, they are uniform.
    """
    batch, chance, ranks = stockade.cage2_batch(copies, red=red, steps=10**6), np.random.default_rng(seed), []
    batch.seed(seed)
    for number, episode in enumerate(episodes):
        batch.reset()
        here = batch.snapshot(0)
        for step, moment in enumerate(episode):
            for attempt in range(200_000 // copies):
                batch.restore(here)
                outcomes = _outcomes(batch, batch.step(np.full(copies, moment[0])))
                differences = outcomes - moment[1:]
                order = differences[np.arange(copies), (differences != 0).argmax(axis=1)]
                if not attempt and order.any():
                    ranks.append(((order < 0).sum() + chance.random() * ((order == 0).sum() + 1)) / (copies + 1))
                if not order.all():
                    break
            else:
                raise AssertionError(
                    f"{red}, episode {number}, step {step}: {Moment(*moment)} is not like {outcomes[0]}"
                )
            here = batch.snapshot(int((order == 0).argmax()))
    return np.array(ranks)


def _outcomes(batch, io):
    latest, worlds = batch.state.latest, batch.state.worlds
    attack = (latest["move"], latest["host"] * (latest["move"] > 1), latest["exploit"], latest["worked"])
    tenths = np.rint(-10 * io.rewards[:, 0]).astype(np.int64)
    return np.stack([*attack, _packed(io.obs[:, 0]), tenths, worlds["held"], worlds["root"]], axis=1)


if __name__ == "__main__":
    np.savez_compressed(RECORDED, **{red: fresh_episodes(red, seed=0, erratic=30) for red in ACTIVE})
