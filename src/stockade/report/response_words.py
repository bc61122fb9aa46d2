"""The Response stage in plain words, as tables and as charts."""

from collections.abc import Iterator

from stockade.experiments.statistics import Estimate
from stockade.pdrr.outcomes import Outcome
from stockade.pdrr.response import Response
from stockade.report.words import Table, count, figure, interval, percent, saving

POLICIES = {"none": "Do nothing", "playbook": "Playbook", "learned": "Learned", "cfr-mcts": "CFR with search"}


def summary(result: Response) -> Iterator[str]:
    none, playbook, learned = (result.policies[name] for name in ("none", "playbook", "learned"))
    if not none.damage_best_response:
        yield "No attacker gains a foothold in the simulation, so there is nothing to answer."
        return
    yield (
        f"Over {_duration(result, result.ticks)} of attack, the learned defender lets through "
        f"{saving(playbook.damage, learned.damage, 'damage')} than a tuned playbook, and "
        f"{saving(none.damage, learned.damage, 'damage')} than doing nothing."
    )
    trained = saving(playbook.damage_best_response, learned.damage_best_response, "damage")
    yield f"When each meets an attacker trained against it, it has {trained} than the playbook."


def assumptions(result: Response) -> str:
    league = result.league
    source = "is the shipped one, with no practice on this network"
    if league:
        method = {"psro": "policy-space response oracles", "self-play": "self-play"}[league.method]
        members = sum(share > 0 for share in league.defender_shares)
        drawn = f", and draws one of {members} policies for each episode" * (members > 1)
        source = f"practised here for {league.practice_steps:,} ticks by {method}{drawn}"
    return (
        f"Damage is theft, footholds and downtime in one episode of {count(result.ticks, 'tick')} of "
        f"{figure(result.tick_minutes)} minutes, in the unit of hosts' values. It is a mean over up to "
        f"{result.episodes:,} episodes with each attacker, with a 95% interval. Defenders have a staff of "
        f"{result.staff:,} and {count(result.decoys, 'decoy')}. The learned defender {source}."
    )


def tables(result: Response) -> Iterator[Table]:
    yield _table(result, "One central defender", result.policies)
    if result.hardened:
        yield _table(result, "After the work list's changes", result.hardened)
    if result.distributed:
        yield _table(result, f"{result.teams} defenders, each of whom sees only their own zones", result.distributed)


def _table(result: Response, title: str, outcomes: dict[str, Outcome]) -> Table:
    header = ("Defender", "Damage by scripts", "By a trained attacker", "Downtime", "Breaches", "Time to detect")
    rows = [
        (
            POLICIES[name],
            _interval(each.damage, each.low, each.high),
            _interval(each.damage_best_response, each.best_response_low, each.best_response_high),
            figure(_rounded(each.downtime)),
            figure(each.breaches),
            "-"
            if each.time_to_detect is None
            else f"{_duration(result, each.time_to_detect)} ({percent(each.detected)} found)",
        )
        for name, each in outcomes.items()
    ]
    return Table(title, header, rows)


def _interval(*numbers: float) -> str:
    return interval(Estimate(*map(_rounded, numbers)))


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _duration(result: Response, ticks: float) -> str:
    minutes = ticks * result.tick_minutes
    return f"{figure(minutes)} minutes" if minutes < 120 else f"{figure(minutes / 60)} hours"


def damage_chart(result: Response) -> str:
    from stockade.report.charts import Stack, stacked_chart  # Matplotlib is slow to load, and a terminal needs none.

    settings = {"": result.policies, ", hardened": result.hardened, ", by zone": result.distributed}
    bars = [
        Stack(POLICIES[name] + suffix, (each.theft, each.presence, each.downtime), each.damage_best_response)
        for suffix, outcomes in settings.items()
        for name, each in (outcomes or {}).items()
        if name != "none"
    ]
    return stacked_chart(bars, ("Theft", "Footholds", "Downtime"), "By a trained attacker", "Damage in an episode")


def replay_data(result: Response) -> dict[str, object]:
    replays = {
        POLICIES[name]: vars(result.replays[name])
        for name in ("learned", "playbook", "cfr-mcts", "none")
        if name in result.replays
    }
    return {"minutes": result.tick_minutes, "replays": replays, "order": list(replays)}
