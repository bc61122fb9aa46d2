"""Commands that analyse a network. Each imports its work when it runs, so that the other commands start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stockade
from stockade.cli.options import AsJson, Budget, Devices, EffortName, NetworkName, Seed
from stockade.cli.output import progress_display, say, say_json, say_table

if TYPE_CHECKING:
    from stockade.pdrr.pentest import Pentest

_MOST_ROWS = 20


def assess(
    network: NetworkName,
    out: Annotated[Path, typer.Option(help="The folder for the report and the work list.")] = Path("report"),
    budget: Budget = 10,
    devices: Devices = None,
    effort: EffortName = "standard",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Analyse a network, and write its report."""
    with progress_display() as progress:
        assessment = stockade.assess(
            network, out, budget=budget, devices=devices, effort=effort, seed=seed, progress=progress
        )
    if as_json:
        return say_json(assessment)
    from stockade.report import design_words, recovery_words, response_words

    _say_summary(assessment.pentest)
    say("\n".join(design_words.summary(assessment.design)))
    if assessment.response:
        say("\n".join(response_words.summary(assessment.response)))
    if assessment.recovery:
        say("\n".join(recovery_words.summary(assessment.recovery)))
    say(f"\nWrote {out / 'report.html'}, with report.json, the work list and the hardened network beside it.")


def pentest(network: NetworkName, effort: EffortName = "standard", seed: Seed = 0, as_json: AsJson = False) -> None:
    """Find how an attacker would get in."""
    with progress_display() as progress:
        loaded = stockade.load_network(network, seed=seed)
        result = stockade.pentest(loaded, effort=effort, seed=seed, progress=progress)
    if as_json:
        return say_json(result)
    _say_summary(result)
    _say_details(result)


def _say_summary(result: "Pentest") -> None:
    from stockade.report.words import summary

    say("\n".join(summary(result)))


def _say_details(result: "Pentest") -> None:
    from stockade.report import words

    say_table(
        ("Target", "Value", "Expected cost", "Route"),
        (
            (each.host, words.figure(each.value), words.cost_of(each), each.obstacle or words.route(each.path))
            for each in result.targets[:_MOST_ROWS]
        ),
    )
    if len(result.targets) > _MOST_ROWS:
        say(f"--json lists {len(result.targets) - _MOST_ROWS:,} more.")
    if points := result.choke_points[:5]:
        say_table(("Without", "Result"), ((f"{each.kind} {each.name}", words.effect(each)) for each in points))
    rows = [
        (words.ATTACKERS[name], words.percent(each.finished), str(each.cost), str(each.episode_return))
        for name, each in result.blind.attackers.items()
    ]
    for name, best in (("Best possible", result.best_return), ("Best under NASim's rules", result.best_nasim_return)):
        if best:
            bound = f" to {best.upper_bound:,.3f}" if best.upper_bound > best.value else ""
            rows.append((name, "100%", f"{best.cost:,.3f}", f"{best.value:,.3f}{bound}"))
    if rows:
        say_table(("Attacker", "Takes all", "Cost (95% interval)", "Return (95% interval)"), rows)
