"""The Response stage: how much damage each way of answering alerts lets through."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from stockade.adapters.contest_lens import ContestLens
from stockade.adapters.native import NativeEnvironments
from stockade.core.batch import Batch
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.experiments.contest_policy import shipped_defender
from stockade.experiments.defenders import Defender, Mixture, Nobody, Playbook
from stockade.experiments.executors import executor
from stockade.experiments.inspector import inspector
from stockade.experiments.learners import import_jax
from stockade.experiments.matches import Search, best_response, play, tune_playbook
from stockade.experiments.populations import League, Regime, train_league
from stockade.network.model import Network
from stockade.pdrr.effort import Effort
from stockade.pdrr.incidents import Leftover, leftovers
from stockade.pdrr.outcomes import Outcome, score
from stockade.pdrr.replay import Replay, record_replay
from stockade.sims.contest.playbook import USUAL
from stockade.sims.contest.simulations import Contest, contest_simulation, zone_count

POLICIES = ("none", "playbook", "learned")
PLANNER = "cfr-mcts"
MOST_PLANNED_HOSTS = 2_000  # Each of its simulations copies every host.
MOST_TEAMS = 8  # Beyond this, zones share a defender.
MOST_JOBS = 9  # that can run at once
_WAYS_A_HOST = 10  # cost as much time as the host itself; a generated one has two or three
_USUAL_HOSTS, _USUAL_TICKS = 60, 200  # An effort's budgets are for episodes of up to this size.


@dataclass(frozen=True)
class Response:
    network: str
    effort: str
    seed: int
    ticks: int
    tick_minutes: float
    staff: int
    decoys: int
    episodes: int  # against each attacker; fewer for large teams
    policies: dict[str, Outcome]  # with one central defender
    hardened: dict[str, Outcome] | None  # after Design's changes, if it made any
    teams: int
    distributed: dict[str, Outcome] | None  # with that many defenders, if there are several zones
    league: League | None  # behind the central `learned`; None where it is the shipped policy
    replays: dict[str, Replay]
    incidents: list[Leftover]  # that the central `learned` leaves on the network as it is


class Budgets(NamedTuple):
    episodes: int
    search: Search  # the same for every best response, and for tuning the playbook
    regime: Regime


def respond(
    network: Network,
    hardened: Network | None,
    work: Effort,
    seed: int,
    progress: Progress,
    *,
    self_play: bool = False,
    planner: bool = False,
    meanwhile: Callable[[list[Leftover]], object] = lambda incidents: None,
) -> tuple[Response, Mixture]:
    """Also returns the central learned defender. `meanwhile` gets its incidents while the last scores are found."""
    progress("Setting up the contest", 0, 1)
    teams, central = min(zone_count(network), MOST_TEAMS), contest_simulation(network)
    arenas = {"policies": central}
    if hardened:
        arenas["hardened"] = contest_simulation(hardened)
    if teams > 1:
        arenas["distributed"] = contest_simulation(network, defenders=teams)
    budgets = _budgets(work, central, self_play)
    arenas = {name: replace(each, networks=()) for name, each in arenas.items()}  # Workers need only the tables.
    scripted = [(arena, name) for arena in arenas for name in POLICIES[:2] if (arena, name) != ("distributed", "none")]
    scripted = [("policies", PLANNER)] * planner + scripted
    with executor(MOST_JOBS) as pool:
        pool.warm_up(import_jax)
        Batch(central).reset(0)  # Compiled once here, and not in every worker.
        regimes = {arena: _regime(budgets.regime, each, arena == "hardened") for arena, each in arenas.items()}
        training = pool.start([_Coaching(arenas[arena], regime, seed) for arena, regime in regimes.items()])
        scoring = pool.start([_Scoring(arenas[arena], name, None, budgets, seed, arena) for arena, name in scripted])
        trained = dict(
            zip(arenas, training(lambda done: progress("Training defenders", done, len(arenas))), strict=True)
        )
        left = pool.start(
            [functools.partial(_left, arenas["policies"], list(network.hosts), trained["policies"][0], seed)]
        )
        longest_first = sorted(arenas, key=lambda arena: -arenas[arena].defenders)
        learned = pool.start(
            [_Scoring(arenas[arena], "learned", trained[arena][0], budgets, seed, arena) for arena in longest_first]
        )
        scores = scoring(lambda done: progress("Training attackers against the playbook", done, len(scripted)))
        [incidents] = left(lambda done: None)
        meanwhile(incidents)
        scores += learned(lambda done: progress("Training attackers against the learned defenders", done, len(arenas)))
    results = dict(zip([*scripted, *((arena, "learned") for arena in longest_first)], scores, strict=True))
    tables = {
        arena: {name: results[arena, name][0] for name in (*POLICIES, PLANNER) if (arena, name) in results}
        for arena in arenas
    }
    if teams > 1:
        tables["distributed"] = {"none": tables["policies"]["none"]} | tables["distributed"]
    [terms] = central.tables.grounds.terms
    response = Response(
        network=network.name,
        effort=work.name,
        seed=seed,
        ticks=central.step_limit,
        tick_minutes=network.response.tick_minutes,
        staff=int(terms["staff"]),
        decoys=int(terms["decoys"]),
        episodes=budgets.episodes,
        policies=tables["policies"],
        hardened=tables.get("hardened"),
        teams=teams,
        distributed=tables.get("distributed"),
        league=trained["policies"][1],
        replays={name: replay.named(network) for (_, name), (_, replay) in results.items() if replay},
        incidents=incidents,
    )
    return response, trained["policies"][0]


def compile_contest() -> None:
    """Compiled code is the same for every network, so a small one fills the cache ahead of need."""
    contest = replace(contest_simulation("tiny"), step_limit=1)
    play(contest, Playbook(USUAL), contest.tables.repertoire, 1, 0)
    NativeEnvironments(contest, ContestLens(contest), 1, 0)


def _left(contest: Contest, hosts: list[str], defender: Defender, seed: int) -> list[Leftover]:
    import_jax()
    return leftovers(contest, hosts, defender, derive_seed(seed, "incidents"))


def _budgets(work: Effort, contest: Contest, self_play: bool) -> Budgets:
    """An episode's cost grows with its hosts, weaknesses and ticks, so a larger one is played less often."""
    size = max(contest.words.hosts, contest.tables.grounds.terms["ways"].item() / _WAYS_A_HOST)
    hosts, length = size / _USUAL_HOSTS, max(1, contest.step_limit / _USUAL_TICKS)
    share = 1 / max(1, 0.75 + hosts / 4) / length
    episodes, generations = max(8, round(work.contests * share)), work.contest_generations
    members = work.generation_contests * share
    search = Search(max(2, round(generations * min(1, members / 3))), max(3, round(members)))
    steps = round(work.league_steps / max(1, 0.9 + hosts / 10))
    rounds = work.league_rounds if share > 0.1 else 0
    return Budgets(
        episodes,
        search,
        Regime(rounds, steps, search._replace(generations=(generations + 1) // 2), episodes // 2, self_play),
    )


def _regime(regime: Regime, contest: Contest, hardened: bool) -> Regime:
    """The central defender has one core, and the other settings share one. A team's tick costs each member's."""
    if contest.defenders == 1 and not hardened:
        return regime
    search = regime.search._replace(episodes=max(3, regime.search.episodes // contest.defenders))
    rounds, episodes = min(regime.rounds, 1), max(8, regime.episodes // contest.defenders)
    return Regime(rounds, regime.steps * regime.rounds // (3 * contest.defenders), search, episodes, regime.self_play)


@dataclass(frozen=True)
class _Coaching:
    contest: Contest
    regime: Regime
    seed: int

    def __call__(self) -> tuple[Mixture, League | None]:
        import_jax()
        start = shipped_defender(self.contest.defenders)
        if not self.regime.rounds:
            return Mixture([start], [1.0]), None
        return train_league(self.contest, start, self.regime, derive_seed(self.seed, "league"))


@dataclass(frozen=True)
class _Scoring:
    contest: Contest
    name: str
    learned: Defender | None
    budgets: Budgets
    seed: int
    arena: str

    def __call__(self) -> tuple[Outcome, Replay | None]:
        contest, (episodes, search, _), defender = self.contest, self.budgets, self.learned or Nobody()
        known = None
        if self.learned:
            import_jax()
        elif self.name != "none":
            defender = book = tune_playbook(
                contest, contest.tables.repertoire, search, derive_seed(self.seed, "playbook")
            )
        if self.name == PLANNER:
            # Its episodes are costly, so attackers first train against its offline half.
            known = best_response(contest, inspector(contest, book, "cfr"), search, derive_seed(self.seed, "offline"))
            defender, search = inspector(contest, book, PLANNER), Search(2, max(3, search.episodes // 3))
        if (share := 2 / contest.defenders) < 1:  # A team's tick costs each member's.
            episodes, search = (
                max(8, round(episodes * share)),
                search._replace(episodes=max(3, round(search.episodes * share))),
            )
        shown = self.arena == "policies"
        replay = record_replay(contest, defender, derive_seed(self.seed, "replay")) if shown else None
        return score(contest, defender, episodes, search, self.seed, known), replay
