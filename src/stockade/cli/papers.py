"""`stockade reproduce`: a command for each paper."""

from pathlib import Path
from typing import Annotated, Any

import typer

import stockade
from stockade.cli.options import AsJson, Seed, Seeds, Workers
from stockade.cli.output import progress_display, say_json, say_tables

Out = Annotated[Path | None, typer.Option(help="A folder for study.json and the figures.")]


def relearn(
    learner: Annotated[str, typer.Option(metavar="dqn|dqn-huber|tabular", help="The attacker on `small`.")] = "dqn",
    seeds: Seeds = None,
    episodes: Annotated[int, typer.Option(help="The length of each training.")] = 10_000,
    out: Out = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Bera et al.: time-to-relearn on NASim's `small`, with a control, and then on `medium`."""
    options = {"learner": learner, "seeds": seeds, "episodes": episodes, "seed": seed, "workers": workers}
    with progress_display() as progress:
        result: Any = stockade.reproduce_paper("relearn", out, progress=progress, **options)
    if as_json:
        return say_json(result)
    from stockade.report.relearn_words import study_tables

    say_tables(study_tables(result))


def risk(
    seeds: Seeds = None, out: Out = None, seed: Seed = 0, workers: Workers = None, as_json: AsJson = False
) -> None:
    """Beaudoin, Japkowicz and Matwin: asset values, five repair scenarios, and the effect of staff."""
    with progress_display() as progress:
        result: Any = stockade.reproduce_paper("risk", out, seeds=seeds, seed=seed, workers=workers, progress=progress)
    if as_json:
        return say_json(result)
    from stockade.report.risk_study_words import study_tables

    say_tables(study_tables(result))


def cfr_mcts(
    networks: Annotated[
        list[str] | None, typer.Option("--network", metavar="NETWORK", help="In place of the usual three. Repeatable.")
    ] = None,
    episodes: Annotated[int, typer.Option(help="For each defender, against each attacker.")] = 300,
    out: Out = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Reindorf and Cotae: CFR against DCFR, patterns of paths, and time to detection with CFR, search and both."""
    options = {"networks": networks, "episodes": episodes, "seed": seed, "workers": workers}
    with progress_display() as progress:
        result: Any = stockade.reproduce_paper("cfr-mcts", out, progress=progress, **options)
    if as_json:
        return say_json(result)
    from stockade.report.search_study_words import study_tables

    say_tables(study_tables(result))
