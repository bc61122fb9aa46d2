"""The same measures of episodes of CAGE Challenge 4, in the real CybORG and in our simulator."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

import stockade
from stockade.experiments.challenge_tasks import CAGE4_VIEW
from stockade.experiments.policy import SHIPPED, StoredPolicy
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.attackers import MOVES
from stockade.sims.cage4.view import UNTOLD, Watch
from tests.cyborg import has_cyborg

HAS_CYBORG = has_cyborg("Simulator/Scenarios/EnterpriseScenarioGenerator.py")
RECORDED = Path(__file__).parent / "sims" / "cage4_in_cyborg.json"
# Each is summed over the scored steps of each phase.
MEASURES = (
    *("user hosts", "root hosts", "sessions", "active attackers", "process alerts", "connection alerts"),
    *("failed work", "failed access"),
    *(f"{part} reward" for part in t.REWARD_PARTS),
    *(f"{move} tried" for move in MOVES),
    *(f"{move} worked" for move in MOVES),
)
SLEEP = t.FIRST_ACTION[:, t.SLEEP]
_FAILURES = {"GreenLocalWork": "failed work", "GreenAccessService": "failed access"}


def sleeping(seed):
    """A team takes padded observations, findings, masks and the step's number, and returns joint actions."""
    return lambda obs, findings, mask, step: np.broadcast_to(SLEEP, mask.shape[:2])


def at_random(seed):
    chance = np.random.default_rng(seed)
    return lambda obs, findings, mask, step: (chance.random(mask.shape, np.float32) + mask).argmax(-1)


def watching(policy, analyses):
    def team(seed):
        actor, watches = CAGE4_VIEW.script, []
        if policy:
            actor = StoredPolicy.load(SHIPPED[policy]).actor(CAGE4_VIEW.spaces, seed)

        def play(obs, findings, mask, step):
            watches[:] = watches if step else [Watch(len(obs))]
            now = np.full(findings.shape, step)
            seen = watches[0].look(obs, findings if analyses else np.full(now.shape, UNTOLD), now)
            return watches[0].play(actor(*seen, now == 0))

        return play

    return team


TEAMS = {
    "sleeping": sleeping,
    "random": at_random,
    "scripted": watching(None, False),
    "scripted analyst": watching(None, True),
    "learned": watching("cage4", False),
    "learned analyst": watching("cage4-analyst", True),
}


def _alerts(obs):
    """Of the padded observations of all defenders."""
    blocks = [obs[..., zone, 1 + n * t.BLOCK_SIZE :] for zone in range(t.DEFENDERS) for n in range(t.ZONE_SIZES[zone])]
    return [
        sum(block[..., at : at + t.PLACES].sum(-1) for block in blocks) for at in (t.AT_PROCESSES, t.AT_CONNECTIONS)
    ]


def measure(team, episodes, seed):
    """Of shape (episodes, phases, measures)."""
    batch = stockade.cage4_batch(episodes)
    io, state, sums = batch.reset(seed), batch.state, np.zeros((episodes, t.PHASES, len(MEASURES)))
    for step in range(t.STEPS - 2):
        batch.step(team(io.obs, state.findings, io.mask, step))
        used = state.sessions[:, : state.clock["sessions"].max()]
        rooted = used["root"] & (used["attacker"] >= 0) & (np.arange(used.shape[1]) < state.clock["sessions"][:, None])
        sessions, attackers = state.hosts["sessions"], state.attackers
        moves = attackers["due"][..., None] & (attackers["move"][..., None] == np.arange(len(MOVES)))
        sums[:, state.clock["phase"][0]] += np.column_stack(
            [
                *((sessions > 0).sum(1) - rooted.sum(1), rooted.sum(1), sessions.sum(1)),
                *((attackers["sessions"] > 0).sum(1), *_alerts(io.obs), state.clock["failures"], io.parts[:, 0]),
                *(moves.sum(1), (moves & attackers["worked"][..., None]).sum(1)),
            ]
        )
    return sums


def scores(episodes):
    """In each phase."""
    return episodes[..., [name.endswith("reward") for name in MEASURES]].sum(-1)


def summary(episodes):
    """Each row is a measure or the return, and has a column for each phase and one for the whole episode."""
    sums = np.concatenate([episodes, scores(episodes)[..., None]], axis=-1)
    sums = np.concatenate([sums, sums.sum(1, keepdims=True)], axis=1).transpose(0, 2, 1)
    return {"episodes": len(sums), "means": sums.mean(0), "deviations": sums.std(0, ddof=1)}


def recorded(team):
    return {name: np.array(each) for name, each in json.loads(RECORDED.read_text())[team].items()}


def standard_errors_apart(real, ours):
    """Of two summaries. A small sample understates the deviation of rare events, so the larger is used."""
    deviations = np.maximum(real["deviations"], ours["deviations"])
    errors = deviations * np.sqrt(1 / real["episodes"] + 1 / ours["episodes"])
    return (real["means"] - ours["means"]) / np.maximum(errors, 1e-9)


def fixed_part(env):
    """A digest of what luck has no part in: names, spaces, phases, firewalls, durations, messages and the ending."""
    chance, (obs, info), seen = np.random.default_rng(0), env.reset(), []
    labels = {name: [re.sub(r"\[Invalid\] | \(.*?\)", "", each) for each in env.action_labels(name)] for name in obs}
    certain = {
        name: [n for n, label in enumerate(each) if not re.search(r"user_host_[3-9]|server_host_[1-5]|Padding", label)]
        for name, each in labels.items()
    }
    for name in t.AGENT_NAMES:
        assert all(info[name]["action_mask"][action] for action in certain[name])
        seen += [labels[name], int(env.action_space(name).n), env.observation_space(name).nvec.tolist()]
    while env.agents:
        actions = {name: int(chance.choice(certain[name])) for name in t.AGENT_NAMES if chance.random() < 0.9}
        messages = {name: chance.random(8) < 0.5 for name in t.AGENT_NAMES if chance.random() < 0.3}
        obs, _, terminated, truncated, _ = env.step(actions, messages=messages)
        for zone, name in enumerate(t.AGENT_NAMES):
            fixed = np.array(obs[name])
            fixed[1 : 1 + 59 * t.ZONE_SIZES[zone]].reshape(-1, 59)[:, 27:] = 0
            seen += [fixed.tolist(), str(fixed.dtype), bool(terminated[name]), bool(truncated[name])]
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:16]


def cyborg(seed, steps=t.STEPS, pad_spaces=True):
    from CybORG import CybORG
    from CybORG.Agents import EnterpriseGreenAgent, FiniteStateRedAgent, SleepAgent
    from CybORG.Agents.Wrappers import BlueEnterpriseWrapper
    from CybORG.Simulator.Scenarios import EnterpriseScenarioGenerator

    scenario = EnterpriseScenarioGenerator(SleepAgent, FiniteStateRedAgent, EnterpriseGreenAgent, steps)
    return BlueEnterpriseWrapper(CybORG(scenario, "sim", seed=seed), pad_spaces=pad_spaces)


def measure_cyborg(team, seed):
    """One episode, of shape (phases, measures)."""
    env, sums = cyborg(seed), np.zeros((t.PHASES, len(MEASURES)))
    seen, info = env.reset()
    mask, inner = np.array([[info[name]["action_mask"] for name in t.AGENT_NAMES]]), env.env.environment_controller
    obs = _stacked(seen, env)
    for step in range(t.STEPS - 2):
        [actions] = team(obs[..., :-1].copy(), obs[..., -1], mask, step).tolist()
        seen, rewards, *_ = env.step(dict(zip(t.AGENT_NAMES, actions, strict=True)))
        obs, now = _stacked(seen, env), _true_measures(inner)
        now["process alerts"], now["connection alerts"] = _alerts(obs[0])
        assert sum(now[f"{part} reward"] for part in t.REWARD_PARTS) == rewards[t.AGENT_NAMES[0]]
        sums[inner.state.mission_phase] += [now[name] for name in MEASURES]
    return sums


def _stacked(seen, env):
    seen = stockade.with_findings(seen, env.env)
    return np.array([[seen[name] for name in t.AGENT_NAMES]], np.float32)


def _true_measures(inner):
    """CybORG's own calculator prices each part of the reward."""
    state, now = inner.state, dict.fromkeys(MEASURES, 0)
    [calculator] = inner.team_reward_calculators["Blue"].values()
    held = [list(sessions.values()) for name, sessions in state.sessions.items() if "red" in name]
    sessions = [each for some in held for each in some]
    now["root hosts"] = len({each.hostname for each in sessions if each.has_privileged_access()})
    now["user hosts"] = len({each.hostname for each in sessions}) - now["root hosts"]
    now["sessions"], now["active attackers"] = len(sessions), sum(map(bool, held))
    now["restore reward"] = inner.reward["Blue"]["action_cost"]
    kinds = {}
    for name, [action] in inner.action.items():
        # A move through a lost session is never carried out, and has no outcome.
        outcomes = [
            each.data["success"].name
            for each in inner.observation[name].observations
            if each.data.get("action") is action
        ]
        kind = type(action).__name__
        kinds.setdefault(kind, {})[name] = [action]
        if kind in MOVES:
            now[f"{kind} tried"] += 1
            now[f"{kind} worked"] += outcomes == ["TRUE"]
        elif kind in _FAILURES:
            now[_FAILURES[kind]] += outcomes == ["FALSE"]
    for part, kind in zip(t.REWARD_PARTS, (*_FAILURES, "Impact"), strict=False):
        now[f"{part} reward"] = calculator.calculate_reward(None, kinds.get(kind, {}), inner.observation, False, state)
    return now
