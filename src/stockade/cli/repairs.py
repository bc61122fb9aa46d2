"""`stockade recovery`."""

from pathlib import Path
from typing import Annotated

import typer

import stockade
from stockade.cli.options import AsJson, EffortName, NetworkName, Seed
from stockade.cli.output import progress_display, say, say_json, say_tables


def recovery(
    network: NetworkName,
    incident: Annotated[
        Path | None, typer.Option(help="A file of what is wrong now. Plan for that, and compare nothing.")
    ] = None,
    staff: Annotated[int | None, typer.Option(help="In place of the number in the files.")] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="q-table|neural|rollout", help="A slower policy to add. Repeatable."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for recovery.html, and for plan.csv.")] = None,
    effort: EffortName = "standard",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare policies for what to repair first, or plan for an incident."""
    with progress_display() as progress:
        result = stockade.recovery(
            network,
            out,
            incident=incident,
            staff=staff,
            policies=policies or (),
            effort=effort,
            seed=seed,
            progress=progress,
        )
    if as_json:
        return say_json(result)
    from stockade.report import recovery_words as words

    if result.incident:
        say(words.incident_summary(result.incident) + "\n")
        say_tables([words.job_table(result.incident)] if result.incident.plan.jobs else [])
    else:
        say("\n".join(words.summary(result)) + "\n")
        say_tables([words.policy_table(result), words.staff_table(result.staffing), words.value_table(result)])
        say(f"\n{words.assumptions(result)}")
    if out:
        say(f"\nWrote {out / 'recovery.html'}" + (", with the charts, and plan.csv." if result.incident else "."))
