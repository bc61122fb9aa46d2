"""Commands about changing a network. Each imports its work when it runs."""

from pathlib import Path
from typing import Annotated

import typer

import stockade
from stockade.cli.options import AsJson, Budget, Devices, EffortName, Force, NetworkName, Seed, Seeds, Workers
from stockade.cli.output import progress_display, say, say_json, say_table, say_tables
from stockade.core.files import write_new


def design(
    network: NetworkName,
    budget: Budget = 10,
    devices: Devices = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for work-list.csv, changes.yaml, hardened.yaml and schedule.csv.")
    ] = None,
    effort: EffortName = "standard",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find the changes that remove most risk, and where to put honeypots and sensors."""
    with progress_display() as progress:
        result = stockade.design(
            network, out, budget=budget, devices=devices, effort=effort, seed=seed, progress=progress
        )
    if as_json:
        return say_json(result)
    from stockade.report import design_words as words
    from stockade.report import placement_words
    from stockade.report.words import figure, percent

    say(" ".join(words.summary(result)))
    if result.changes:
        rows = (
            (
                str(rank),
                each.description,
                figure(each.effort),
                words.removed(each),
                percent(each.helps),
                percent(each.kept),
            )
            for rank, each in enumerate(result.changes, 1)
        )
        say_table(("#", "Change", "Effort", "Risk removed", "Helps", "Kept"), rows)
        say("Helps, Kept: how often it still matters, and how often a new search keeps it, when the odds are varied.")
        say_table(*words.comparison(result)[1:])
        say(f"\n{words.optimality(result)}" + f"\n{words.NO_NEEDS}" * (not result.needs))
    if result.placement:
        say("\n" + " ".join(placement_words.summary(result.placement)))
        say_tables(placement_words.tables(result.placement))
    if out:
        say(f"\nWrote the work list, the changes, the hardened network, the curve and the schedule to {out}.")


def change(
    network: NetworkName,
    changes: Annotated[Path, typer.Argument(metavar="CHANGES", help="A file of changes, which are made in turn.")],
    out: Annotated[Path | None, typer.Option(help="A file for the changed network.")] = None,
    force: Force = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Show what changes of your own would do."""
    from stockade.network.write import network_text
    from stockade.pdrr.what_if import what_if
    from stockade.report.words import figure

    loaded = stockade.load_network(network, seed=seed)
    result, changed = what_if(loaded, stockade.load_changes(changes, loaded))
    if out:
        write_new(out, network_text(changed), force)
    if as_json:
        return say_json(result)
    for each in result.changes:
        say(f"{each.description}, at an effort of {figure(each.effort)}\n{each.diff}")
        if each.objections:
            say(f"Warning: {'; '.join(each.objections)}.\n")
    say(
        f"The risk goes from {figure(result.risk_before)} to {figure(result.risk_after)}."
        + f" Wrote {out}." * bool(out)
    )


def relearn(
    network: NetworkName,
    changes: Annotated[
        Path | None, typer.Option(help="A file of changes, each tried alone. By default some are suggested.")
    ] = None,
    attackers: Annotated[
        list[str] | None,
        typer.Option(
            "--attacker", metavar="NAME[:FACTOR]", help="A learner, and a factor on its scans' costs. Repeatable."
        ),
    ] = None,
    modes: Annotated[
        list[str] | None,
        typer.Option("--retrain", metavar="warm|restart|cold", help="By default warm and restart. Repeatable."),
    ] = None,
    seeds: Seeds = None,
    steps: Annotated[int | None, typer.Option(help="The length of each training.")] = None,
    disruption_price: Annotated[
        float | None, typer.Option(help="The value of a unit of effort, for moving-target defence.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for relearn.json and the curves.")] = None,
    effort: EffortName = "standard",
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Measure how long changes set learning attackers back."""
    options = {"attackers": attackers, "seeds": seeds, "steps": steps, "disruption_price": disruption_price}
    with progress_display() as progress:
        result = stockade.relearn(
            network,
            changes,
            out,
            effort=effort,
            seed=seed,
            workers=workers,
            progress=progress,
            **options | ({"modes": modes} if modes else {}),
        )
    if as_json:
        return say_json(result)
    from stockade.report.relearn_words import relearn_tables

    say_tables(relearn_tables(result))
