"""Results in plain words, for the report and the terminal alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stockade.core.errors import listing
from stockade.experiments.statistics import Estimate
from stockade.pdrr.choke_points import ChokePoint
from stockade.pdrr.paths import Step
from stockade.pdrr.pentest import Pentest, Target
from stockade.pdrr.routes import Hop, Route

ATTACKERS = {
    "random": "Random",
    "scripted": "Scripted",
    "q-learning": "Q-learning",
    "learned": "Learned",
    "practised": "Practised",
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def figure(number: float) -> str:
    """Four digits or so, and no trailing zeros."""
    if number and not 0.01 <= abs(number) < 1e12:
        return f"{number:.3g}"
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.2f}".rstrip("0").rstrip(".")


def percent(share: float) -> str:
    """Only certainty is written as 100%, and only impossibility as 0%."""
    return "over 99%" if 0.995 <= share < 1 else f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ss') else 's'}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.value)} ({figure(estimate.low)} to {figure(estimate.high)})"


def saving(theirs: float, ours: float, measure: str = "risk") -> str:
    if ours == theirs or not theirs:
        return f"no less {measure}"
    return f"{percent(abs(1 - ours / theirs))} {'less' if ours < theirs else 'more'} {measure}"


def cost_of(target: Target) -> str:
    if target.expected_cost is None or target.lower_bound is None:
        return "no modelled path"
    return ("" if target.exact else f"{figure(target.lower_bound)} to ") + figure(target.expected_cost)


def action(step: Step) -> str:
    access = "root" if step.grants == "root" else "user access"
    origin = step.origin or "the internet"
    return {
        "entry": f"Gain {access} on {step.host} by {step.using}",
        "local": f"Raise access on {step.host} to root by {step.using}",
        "service": f"From {origin}, gain {access} on {step.host} over {step.service} by {step.using}",
        "credential": f"From {origin}, log in to {step.host} as {step.grants} over {step.service} "
        f"with {step.using}, taken from {step.stolen_from}",
    }[step.kind]


def route(path: list[Step]) -> str:
    return " → ".join(["internet", *dict.fromkeys(step.host for step in path)])


def contrast(path: list[Step], cheapest: list[Step]) -> str:
    """An alternative's route, and the ways in that set it apart."""
    usual = {(step.using, step.zone) for step in cheapest}
    fresh = dict.fromkeys(step.using for step in path if step.kind != "local" and (step.using, step.zone) not in usual)
    return route(path) + (f", by {listing(fresh)}" if fresh else "")


def route_taken(route: Route) -> str:
    def means(hop: Hop) -> str:
        return f"{hop.using} from {hop.stolen_in}" if hop.stolen_in else hop.using

    hops = " → ".join(["internet", *(f"{hop.zone} ({means(hop)})" for hop in route.hops)])
    return hops + ("" if route.hops[-1] == route.last else f", then {means(route.last)}")


def effect(point: ChokePoint) -> str:
    """What the attacker loses without a choke point."""
    effects = [f"no modelled path to {listing(point.cuts_off, 4)}"] if point.cuts_off else []
    if point.extra_cost:
        others = point.plans - len(point.cuts_off)
        targets = count(others, "other target" if point.cuts_off else "target")
        cost = "costs" if others == 1 else "cost on average"
        effects.append(f"{targets} {cost} at least {figure(point.extra_cost)} more")
    return "; ".join(effects)


def summary(pentest: Pentest) -> Iterator[str]:
    reached = [target for target in pentest.targets if target.reachable]
    yield _how_many(pentest.targets, reached)
    if not reached:
        yield "That holds only for the weaknesses in the file. One that is not listed could open a path."
        return
    easiest = reached[0]
    yield (
        f"The cheapest to take is {easiest.host}: {count(len(easiest.path), 'step')} at an expected cost of "
        f"{cost_of(easiest)}, starting with {easiest.path[0].using} on {easiest.path[0].host}."
    )
    richest = max(reached, key=lambda target: target.value)
    if richest.value > easiest.value:
        yield f"The most valuable within reach is {richest.host}, at a cost of {cost_of(richest)}."
    # Giving up a whole zone is no remedy.
    if point := next((each for each in pentest.choke_points if each.kind != "zone"), None):
        yield f"The main choke point is the {point.kind} {point.name}. Without it: {effect(point)}."
    blind = [each.cost.value for each in pentest.blind.attackers.values() if each.finished == 1 and not each.learners]
    if blind:
        what, cost = "the target" if len(reached) == 1 else "every reachable target", float(f"{min(blind):.2g}")
        yield f"The best attacker that was new to the network spent about {figure(cost)} to find and take {what}."


def _how_many(targets: list[Target], reached: list[Target]) -> str:
    if not reached:
        return f"There is no modelled path to {targets[0].host if len(targets) == 1 else 'any target'}."
    if len(reached) == len(targets):
        which = {1: "the one target", 2: "both targets"}.get(len(targets), f"all {len(targets):,} targets")
        return f"An attacker on the internet can reach {which}."
    rest = listing((target.host for target in targets if not target.reachable), 4)
    return (
        f"An attacker on the internet can reach {len(reached):,} of the {len(targets):,} targets. "
        f"There is no modelled path to {rest}."
    )
