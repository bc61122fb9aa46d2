"""The rules of the contest, on networks whose outcomes can be worked out by hand."""

import numpy as np
import pytest

import stockade
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.simulations import contest_simulation
from stockade.sims.intrusion.state import OUTCOMES
from stockade.sims.intrusion.tables import APPLIES, LOGIN
from tests.contests import CHAIN

ROOT_DB = [("web", "cms"), ("web", "sweep"), ("db", "weak-sql")]
STEAL_KEY = [("web", "cms"), ("web", "sudo"), ("web", "sweep")]


class Game:
    """One attacker and one defender, played by name."""

    def __init__(self, network, **options):
        self.env = stockade.parallel_env("contest", network=network, **{"defenders": 1} | options)
        self.obs, _ = self.env.reset(seed=0)
        self.state = self.env.batch.state

    def tick(self, attack=None, order=None, **others):
        env, chosen = self.env, {"attacker_0": attack, "defender_0": order} | others
        actions = {name: env.action(name, *chosen[name]) if chosen.get(name) else env.wait(name) for name in env.agents}
        self.obs, self.rewards, _, _, self.infos = env.step(actions)
        return OUTCOMES[self.state.seats["outcome"][0, 0]]

    def attack(self, moves):
        return [self.tick(move) for move in moves]

    def job(self, host, order):
        assert self.legal(host, order)
        self.tick(order=(host, order))
        while self.state.clock["jobs"][0]:
            self.tick()

    def legal(self, host, order, agent="defender_0"):
        return bool(self.obs[agent]["action_mask"][self.env.action(agent, host, order)])

    def seen(self, host, column, agent="defender_0"):
        return self.obs[agent]["observation"][1 + self.env.hosts(agent).index(host), column]

    @property
    def access(self):
        return self.state.facts["access"][0].tolist()


@pytest.fixture
def game(load):
    return lambda more="", text=CHAIN, **options: Game(load(text % more), **options)


def test_damage_is_breach_theft_presence_and_downtime(game):
    play = game()
    play.attack(ROOT_DB)
    play.tick()
    # User on web for four ticks, and root on db for two.
    assert play.state.tally["damage"][0] == pytest.approx([25 + 2 * 2, 4 * 0.1 + 2 * 0.2, 0])
    play.job("db", "reimage")
    assert play.state.tally["damage"][0] == pytest.approx([29, 0.8 + 8 * 0.1, 8 * (1 + 0.2)])
    assert play.infos["defender_0"]["damage"] == pytest.approx(29 + 1.6 + 9.6)
    assert play.access == [1, 0, 0]


def test_evicting_removes_only_user_access_and_with_it_the_reach(game):
    play = game()
    play.attack(ROOT_DB[:2])
    play.job("web", "evict")
    assert play.access == [0, 0, 0]
    assert play.tick(("db", "weak-sql")) == "blocked"
    play.attack(STEAL_KEY[:2])
    play.job("web", "evict")
    assert play.access == [2, 0, 0]


def test_a_job_beats_an_attack_that_ends_in_the_same_tick(game):
    play = game()
    play.attack(ROOT_DB[:2])
    assert play.tick(("db", "weak-sql"), ("db", "isolate")) == "blocked"
    assert play.tick(("db", "weak-sql"), ("db", "reconnect")) == "succeeded"


def test_isolation_stops_theft_until_reconnection(game):
    play = game()
    play.attack(ROOT_DB)
    play.job("db", "isolate")
    play.tick()
    assert play.rewards["defender_0"] == pytest.approx(-0.1 - 1.2)
    play.job("db", "reconnect")
    play.tick()
    assert play.rewards["defender_0"] == pytest.approx(-0.1 - 0.2 - 2)
    assert play.state.tally["breaches"][0] == 1


def test_a_block_stops_other_zones_but_not_the_hosts_own(game):
    play = game()
    play.attack(ROOT_DB[:2])
    play.job("db", "block")
    assert play.attack([("db", "weak-sql"), ("log", "weak-sql"), ("db", "weak-sql")]) == ["blocked", *["succeeded"] * 2]
    assert play.state.clock["downtime"][0] == pytest.approx(0.6)
    play.job("db", "unblock")
    assert play.state.clock["downtime"][0] == pytest.approx(0)


def test_a_patch_takes_its_fix_effort_and_spares_what_is_locked(game):
    play = game(
        text=CHAIN.replace("service: sql,", "service: sql, fix_effort: 0.5,").replace("cms: {", "cms: {locked: true, ")
    )
    play.job("db", "patch")
    play.job("web", "patch")  # sudo
    assert play.state.clock["now"][0] == 4 + 8
    assert not play.legal("db", "patch") and not play.legal("web", "patch")
    assert play.attack([*ROOT_DB, ("web", "sudo")]) == ["succeeded"] * 2 + ["does not apply"] * 2


def test_a_decoy_catches_one_attack_and_names_its_source(game):
    play = game(", decoys: 1")
    play.job("db", "decoy")
    assert not play.legal("log", "decoy")
    assert play.attack(ROOT_DB)[-1] == "failed"
    assert play.seen("web", p.CONFIRMED) and play.legal("log", "decoy")
    assert play.tick(("db", "weak-sql")) == "succeeded"


@pytest.mark.parametrize(("reimaged", "outcome"), [(True, "no credential"), (False, "succeeded")])
def test_a_reset_works_only_once_the_thief_is_gone(game, reimaged, outcome):
    play = game()
    play.attack(STEAL_KEY)
    if reimaged:
        play.job("web", "reimage")
    play.job("db", "reset")
    play.tick(("web", "cms"))
    assert play.tick(("db", "log in as root")) == outcome


def test_a_shuffle_forces_another_sweep(game):
    play = game()
    play.attack(ROOT_DB[:2])
    play.job("log", "shuffle")
    assert play.attack([("db", "weak-sql")] * 2) == ["host not found"] * 2
    assert play.obs["attacker_0"]["action_mask"][play.env.action("attacker_0", "web", "sweep")]
    assert play.attack(ROOT_DB[1:]) == ["succeeded"] * 2


def test_analysis_reports_the_access_and_where_it_came_from(game):
    play = game(text=CHAIN.replace("noise: 1", "noise: 0"))
    play.attack(ROOT_DB)
    assert play.seen("db", p.BELIEF) < 0.05
    for host in ("log", "db"):
        play.job(host, "analyse")
    assert [play.seen(host, p.CONFIRMED) for host in ("web", "db", "log")] == [0, 1, 0]
    assert play.seen("web", p.BELIEF) > 0.7 and play.state.tally["detected_at"][0] == 7


def test_an_attack_takes_its_duration(game):
    play = game(text=CHAIN.replace("cms: {", "cms: {duration: 3, "))
    play.tick(("web", "cms"))
    assert np.flatnonzero(play.obs["attacker_0"]["action_mask"]).tolist() == [play.env.wait("attacker_0")]
    play.tick()
    assert play.access[0] == 0
    play.tick()
    assert play.access[0] == 1


def test_staff_are_shared_and_the_first_turn_rotates(game):
    for waited, winner in ((0, "web"), (1, "db")):
        play = game(", staff: 1", defenders="zones")
        play.attack([None] * waited)
        play.tick(order=("web", "analyse"), defender_1=("db", "analyse"))
        assert [play.seen("web", p.BUSY), play.seen("db", p.BUSY, "defender_1")] == [winner == "web", winner == "db"]
        assert not play.obs["defender_1"]["action_mask"][t.KINDS :].any()


def test_a_zone_learns_of_another_zones_evidence_only_by_message(game):
    play = game(text=CHAIN.replace("noise: 1, cves", "noise: 0, cves"), defenders="zones")
    play.attack(ROOT_DB)
    assert play.seen("db", p.LEAD, "defender_1") and not play.seen("web", p.CAUSED)
    play.tick(defender_1=("db", "warn"))
    assert play.seen("web", p.CAUSED) and not play.legal("db", "warn", "defender_1")
    play.env.step({"attacker_0": play.env.wait("attacker_0"), "defender_0": 2, "defender_1": 0})
    signals = play.env.batch.buffers.obs[0, 1:, p.FIRST_SIGNAL : p.FIRST_SIGNAL + t.SIGNALS]
    assert signals.tolist() == [[0, 0, 0, 0], [0, 1, 0, 0]]


def test_attackers_have_their_own_tools_and_targets(game):
    text = CHAIN.replace("log: {", "log: {value: 50, ")
    play = game(text=text, attackers=[{"targets": "log"}, {"tools": ["cms", "sudo"]}], play="mixed")
    for move in ROOT_DB:
        play.tick(move, attacker_1=move)
    assert play.state.grips["access"][0].tolist() == [[1, 2, 0], [1, 0, 0]]
    assert play.rewards["attacker_0"] < 0  # It paid for a target that is not its own.
    play.tick(("log", "weak-sql"))
    assert play.rewards["attacker_0"] == pytest.approx(0.27 * 50 - 0.075)
    assert not play.obs["attacker_1"]["action_mask"][play.env.action("attacker_1", "web", "forge")]


def test_a_forged_alert_is_a_false_one(game):
    play = game()
    play.tick(("web", "forge"))
    play.tick(("db", "forge"))  # not found yet
    assert play.seen("web", p.ALERTS) > 0.9 and not play.seen("db", p.ALERTS) and play.access == [0, 0, 0]


def at_random(chance, mask):
    return (chance.random(mask.shape) * mask).argmax(axis=-1)


def started(network, size, **options):
    batch = Batch(contest_simulation(network, **options), size, autoreset=Autoreset.NEVER)
    return batch, batch.reset(0), np.random.default_rng(0)


def test_defenders_see_nothing_of_attackers_who_raise_no_alert():
    network = stockade.load_network("enterprise-20")
    blind = network.response.model_copy(update={"sensor": 0, "analysis": 0, "deception": 0})
    options = {"script": None, "defenders": 3, "attackers": [{"tools": [*network.weaknesses, "login"]}] * 2}
    (active, seen, chance), (idle, control, _) = (
        started(network.model_copy(update={"response": blind}), 16, **options) for _ in range(2)
    )
    for _ in range(200):
        actions = at_random(chance, seen.mask)
        active.step(actions)
        actions[:, :2] = active.simulation.attack_actions - 1
        idle.step(actions)
        assert (seen.obs[:, 2:] == control.obs[:, 2:]).all() and (seen.mask[:, 2:] == control.mask[:, 2:]).all()
    assert active.state.tally["damage"][:, t.PRESENCE].min() > 0 == idle.state.tally["damage"][:, t.PRESENCE].max()


@pytest.mark.parametrize("order", ["analyse", "reimage", "patch", "isolate", "block", "decoy", "reset", "shuffle"])
def test_an_attacker_sees_nothing_of_a_job_until_it_tries_the_host(game, order):
    worked, control = game(), game()
    for play in (worked, control):
        play.attack(STEAL_KEY)
        play.tick(order=("db", order) if play is worked else None)
        play.attack([None] * 20)
    for key in ("observation", "action_mask"):
        assert (worked.obs["attacker_0"][key] == control.obs["attacker_0"][key]).all()


@pytest.mark.parametrize("play", t.PLAYS)
def test_damage_and_rewards_agree_with_a_plain_account_of_the_state(play):
    """Under random play by two attackers and three defenders, with a service floor."""
    network = stockade.load_network("clinic")
    floor = network.response.model_copy(update={"service_floor": 0.8, "staff": 5})
    batch, io, chance = started(
        network.model_copy(update={"response": floor}), 24, script=None, attackers=2, defenders=3, play=play
    )
    state, posts, rows = batch.state, batch.simulation.tables.grounds.posts[0], batch.simulation.rows
    unit, expected, paid = posts["value"][posts["value"] > 0].mean(), np.zeros((24, 3)), np.zeros((24, 5))

    keen, nets = np.ones(io.mask.shape[1:]), batch.simulation.tables.nets
    keen[:2, : nets.clues.size] += 99 * ((nets.clues >= APPLIES) | (nets.moves["kind"] == LOGIN)).ravel()

    def column(number):
        return io.obs[:, 2:, : rows * p.WIDTH].reshape(24, 3, rows, -1)[:, posts["team"], posts["row"], number]

    for _ in range(200):
        actions = at_random(chance, io.mask * keen)
        actions[:, 2:] *= chance.random((24, 3)) < 0.2
        had_root, before = (state.grips["access"] == 2).any(axis=1), state.notes["job"].copy()
        held_back = np.maximum(column(p.ISOLATED), 0.5 * column(p.BLOCKED))
        batch.step(actions)
        # A job that began and ended in this tick shows only in what it changed.
        job = np.where(before >= 0, before, state.notes["job"])
        held_back = np.maximum(held_back, np.maximum(column(p.ISOLATED), 0.5 * column(p.BLOCKED)))
        downtime = np.maximum(held_back, np.where(job >= 0, t.OUTAGE[job], 0)) @ posts["downtime"]
        downtime += (job == t.RESET) @ posts["reset_downtime"] + (job == t.SHUFFLE) @ posts["shuffle_downtime"]
        assert downtime.max() <= 0.2 * posts["downtime"].sum() + 1e-6
        access = state.grips["access"].max(axis=1)
        used = access * (column(p.ISOLATED) == 0) * (state.notes["job"] != t.REIMAGE)
        rooted = (access == 2) & (~had_root | ((before == t.REIMAGE) & (state.notes["job"] < 0)))
        theft = (0.02 * (used == 2) + 0.25 * rooted) @ posts["value"]
        expected += np.column_stack([theft, 0.001 * unit * used.sum(axis=1), downtime])
        paid += io.rewards
    assert expected.sum(axis=0).min() > 0
    assert state.tally["damage"] == pytest.approx(expected)
    defenders = paid[:, 2] if play == "cooperative" else paid[:, 2:].sum(axis=1)
    assert defenders == pytest.approx(-expected.sum(axis=1))
    assert (np.abs(paid.sum(axis=1)).max() < 1e-6) == (play == "zero-sum")


def test_users_and_sensors_keep_their_rates(load):
    text = CHAIN.replace("false_alerts: 0, restarts: 0", "false_alerts: 0.1, restarts: 0.05").replace(
        "sensor: 1", "sensor: 0.6"
    )
    network = load(
        text.replace("log: {", "log: {false_alerts: 0.02, ").replace("noise: 1, cves", "noise: 0.5, cves") % ""
    )
    batch, _, _ = started(network, 4000, script=None)
    contest, state, false = batch.simulation, batch.state, np.zeros(3)
    for tick in range(10):
        batch.step(np.tile([contest.attack_actions - 1 if tick else contest.attack("web", "cms"), 0], (4000, 1)))
        alerts = state.alerts[np.arange(state.alerts.shape[1]) < state.tally["alerts"][:, None]]
        false += np.bincount(alerts["host"][~alerts["real"]], minlength=3) / 40_000
        assert alerts["real"].sum() / 4000 == pytest.approx(0 if tick else 0.6 * 0.5, abs=0.03)
    assert false == pytest.approx([0.1, 0.1, 0.02], rel=0.15)
    assert state.facts["access"][:, 0].mean() == pytest.approx(np.exp(-0.05 * 10), abs=0.03)


def test_installed_software_gives_an_attack_a_second_roll(load):
    text = CHAIN.replace("installs: 0", "installs: 1").replace("user, probability: 1", "user, probability: 0.5")
    batch, _, _ = started(load(text % ""), 4000, script=None)
    for tick in range(12):
        attack = batch.simulation.attack("web", "cms") if tick == 11 else batch.simulation.attack_actions - 1
        batch.step(np.tile([attack, 0], (4000, 1)))
    assert batch.state.facts["access"][:, 0].mean() == pytest.approx(0.75, abs=0.03)


def test_an_undefended_contest_is_an_intrusion(load):
    """With certain odds and no users, an attacker sees just what it sees in Attack-v0."""
    network = load(CHAIN % "")
    attack, play = stockade.attack_batch(network, 1, autoreset=Autoreset.NEVER), Game(network)
    io, chance = attack.reset(0), np.random.default_rng(1)
    while not io.terminated[0] and play.state.clock["now"][0] < 15:
        seen = play.obs["attacker_0"]
        assert (seen["observation"][:-1].ravel() == io.obs[0, 0]).all()
        assert (seen["action_mask"][: io.mask.shape[2]] == io.mask[0, 0]).all()
        [[action]] = at_random(chance, io.mask)
        attack.step([action])
        play.obs = play.env.step({"attacker_0": action, "defender_0": 0})[0]
    assert max(play.access) > 0


def test_results_do_not_depend_on_the_size_of_the_batch():
    def damages(size):
        batch = stockade.contest_batch("enterprise-10-30", size, pool=4, defenders=2, ticks=60)
        io = batch.reset(5)
        for _ in range(100):
            batch.step(io.mask.shape[2] - 1 - io.mask[..., ::-1].argmax(axis=-1))
        return batch.state.tally["damage"][:3]

    assert (damages(3) == damages(40)).all() and damages(3).any()
