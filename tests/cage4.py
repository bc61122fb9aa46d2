"""The same measures of episodes of CAGE Challenge 4, in the real CybORG and in our simulator."""

import numpy as np

from stockade import with_findings
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.attackers import MOVES
from stockade.sims.cage4.simulations import cage4_batch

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


def _alerts(obs):
    """Of the padded observations of all defenders."""
    blocks = [obs[..., zone, 1 + n * t.BLOCK_SIZE :] for zone in range(t.DEFENDERS) for n in range(t.ZONE_SIZES[zone])]
    return [
        sum(block[..., at : at + t.PLACES].sum(-1) for block in blocks) for at in (t.AT_PROCESSES, t.AT_CONNECTIONS)
    ]


def measure(team, episodes, seed):
    """Of shape (episodes, phases, measures)."""
    batch = cage4_batch(episodes)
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


def cyborg(seed, steps=t.STEPS):
    from CybORG import CybORG
    from CybORG.Agents import EnterpriseGreenAgent, FiniteStateRedAgent, SleepAgent
    from CybORG.Agents.Wrappers import BlueEnterpriseWrapper
    from CybORG.Simulator.Scenarios import EnterpriseScenarioGenerator

    scenario = EnterpriseScenarioGenerator(SleepAgent, FiniteStateRedAgent, EnterpriseGreenAgent, steps)
    return BlueEnterpriseWrapper(CybORG(scenario, "sim", seed=seed), pad_spaces=True)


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
    seen = with_findings(seen, env.env)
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
