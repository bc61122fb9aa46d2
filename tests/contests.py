"""Contests with known answers, and an exact best response to the playbook."""

import numpy as np

from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.core.streams import uniform
from stockade.experiments.defenders import Playbook, Seats
from stockade.experiments.matches import Search, best_response, damage, play
from stockade.sims.contest import picture as p
from stockade.sims.contest.playbook import USUAL
from stockade.sims.contest.simulations import contest_simulation
from stockade.sims.intrusion.tables import KNOWS_OS, KNOWS_SERVICES, SWEEP
from tests.networks import build

READ_BY_PLAYBOOK = [p.ALERTS, p.CAUSED, p.CONFIRMED, p.ISOLATED, p.KEYS]
CERTAIN = "sensor: 1, analysis: 1, deception: 1, users: {false_alerts: 0, restarts: 0, installs: 0}"

# Every move works and takes one tick. The mean target is worth 100.
CHAIN = """
zones: {dmz: {}, inner: {}}
firewall: [{from: internet, to: dmz, allow: [https]}, {from: dmz, to: inner, allow: [ssh, sql]}]
hosts:
  web: {zone: dmz, weaknesses: [cms, sudo], stores: [admin], addresses: [10.0.1.5]}
  db: {zone: inner, weaknesses: [weak-sql], value: 100, addresses: ["10.0.2.7", "fd00::7"]}
  log: {zone: inner, weaknesses: [weak-sql]}
weaknesses:
  cms: {service: https, grants: user, probability: 1, noise: 1, cves: [CVE-2020-0001]}
  sudo: {local: true, grants: root, probability: 1, noise: 1}
  weak-sql: {service: sql, grants: root, probability: 1, noise: 1}
credentials:
  admin: {service: ssh, opens: [db], grants: root}
response: {CERTAIN, noise: {scan: 0, sweep: 0, login: 0}, ticks: 40%s}
""".replace("CERTAIN", CERTAIN)


def two_roads(seed):
    """A loud way and a quiet way to a target, with random odds and durations. Only the attacker's rolls are random."""
    chance = np.random.default_rng(seed)

    def flaw(kind, grants, noise):
        odds, ticks = chance.choice([0.4, 0.6, 0.8]), chance.integers(1, 3) + (not noise)
        return f"{{{kind}, grants: {grants}, probability: {odds}, duration: {ticks}, noise: {noise}}}"

    return f"""
zones: {{dmz: {{}}, edge: {{}}, inner: {{}}}}
firewall:
  - {{from: internet, to: dmz, allow: [https]}}
  - {{from: internet, to: edge, allow: [vpn]}}
  - {{from: [dmz, edge], to: inner, allow: [sql, smb]}}
hosts:
  web: {{zone: dmz, weaknesses: [cms]}}
  gate: {{zone: edge, weaknesses: [password]}}
  db: {{zone: inner, weaknesses: [injection, share, sudo], value: 100}}
weaknesses:
  cms: {flaw("service: https", "user", 1)}
  password: {flaw("service: vpn", "user", 0)}
  injection: {flaw("service: sql", "root", 1)}
  share: {flaw("service: smb", "user", 0)}
  sudo: {flaw("local: true", "root", chance.integers(2))}
response: {{{CERTAIN}, noise: {{scan: 0, sweep: 0}}, staff: 1, decoys: 0, ticks: 12}}
"""


def _stream_whose_first_roll(fits):
    with np.errstate(over="ignore"):
        return next(word for word in range(10**4) if fits(uniform(np.array([word], np.uint64), 0)))


def exact_best_response(network, playbook):
    """The most damage that any attacker who cannot forge can expect, by searching every history."""
    contest = contest_simulation(network, script=None, attackers=[{"tools": list(network.weaknesses)}])
    moves, odds = len(contest.words.moves), contest.tables.nets.moves["probability"][0]
    numbers = np.arange(contest.attack_actions)
    # The other moves are silent scans, or are stopped by a firewall, so they are the same as waiting.
    useful = np.isin(numbers % moves, [SWEEP, contest.words.moves.index("sudo")]) | (numbers == numbers[-1])
    useful[[contest.attack(name, move) for name, host in network.hosts.items() for move in host.weaknesses]] = True
    luck = np.array(
        [_stream_whose_first_roll(lambda roll: roll < 0.01), _stream_whose_first_roll(lambda roll: roll > 0.99)]
    )
    batch, levels = Batch(contest, autoreset=Autoreset.NEVER), []
    batch.reset(0)
    kept = np.zeros(1, int)
    for _ in range(contest.step_limit):
        parents, actions = np.nonzero(batch.buffers.mask[kept, 0, : len(numbers)] & useful)
        start, in_hand = batch.snapshot(np.repeat(kept[parents], 2)), batch.state.raiders["action"][kept[parents], 0]
        batch = Batch(contest, 2 * len(parents), autoreset=Autoreset.NEVER)
        batch.restore(start)
        io, state = batch.buffers, batch.state
        io.streams[:] = np.tile(luck, len(parents))
        orders = playbook.player(Seats(batch.size, 1, contest.rows), 0)(io.obs, io.mask)
        before = state.tally["damage"].sum(axis=1)
        batch.step(np.column_stack([np.repeat(actions, 2), orders]))
        played = np.where(in_hand >= 0, in_hand, actions)
        chance = np.where(played == numbers[-1], 1.0, odds[played % moves])
        jobs = np.arange(state.jobs.shape[1]) < state.clock["jobs"][:, None]
        busy = state.raiders["action"] >= 0
        read = io.obs[:, 1, : contest.rows * p.WIDTH].reshape(batch.size, -1, p.WIDTH)[:, 1:, READ_BY_PLAYBOOK]
        known = [
            read,
            state.hosts["facts"] & ~np.uint16(KNOWS_SERVICES | KNOWS_OS),
            state.marks,
            state.raiders["action"],
        ]
        known += [state.raiders["due"] * busy, state.jobs["due"] * jobs, state.notes["job"], state.grips["access"]]
        known += [state.footholds * (np.arange(3) < state.raiders["footholds"][..., None]), state.held]
        known += [state.grips[name] * (state.grips["access"] > 0) for name in ("way", "origin")]
        keys = np.hstack([each.reshape(batch.size, -1).astype(np.float32) for each in known])
        _, kept, children = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True, return_inverse=True)
        levels.append((parents, chance, state.tally["damage"].sum(axis=1) - before, children))
    values = np.zeros(len(kept))
    for parents, chance, gains, children in reversed(levels):
        lucky, unlucky = (gains + values[children]).reshape(-1, 2).T
        values = np.zeros(parents.max() + 1)
        np.maximum.at(values, parents, chance * lucky + (1 - chance) * unlucky)
    return values.item()


def share_of_best_response(seed):
    """The damage of a trained attacker, over that of the best possible one."""
    network, defender = build(two_roads(seed)), Playbook(USUAL)
    contest = contest_simulation(network, attackers=[{"tools": list(network.weaknesses)}])
    trained = best_response(contest, defender, Search(20, 200), 0)
    return damage(play(contest, defender, trained, 20_000, 1)).mean() / exact_best_response(network, defender)
