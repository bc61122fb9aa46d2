"""The study of CFR and tree search, as tables and figures."""

from collections.abc import Iterator

from stockade.experiments.statistics import Estimate
from stockade.report.words import Table
from stockade.reproduce.cfr_mcts import PAPER, SearchStudy
from stockade.reproduce.path_patterns import FACTOR, PATTERNS, Pair

METHODS = {"cfr": "CFR alone", "mcts": "Search alone", "cfr-mcts": "Both", "most-suspect": "Most suspect host"}


def study_tables(study: SearchStudy) -> Iterator[Table]:
    rows = [("The paper's, not named", *(f"{low:g} to {high:g}" for low, high in PAPER.values()), "")]
    for game, curves in study.exploitability.items():
        plain, discounted = (curves[name][-1] for name in PAPER)
        rows.append((game, f"{plain:.2g}", f"{discounted:.2g}", f"{plain / discounted:,.0f}" if discounted else "-"))
    yield Table(f"Exploitability after {study.iterations[-1]:,} iterations", ("Game", "CFR", "DCFR", "Ratio"), rows)
    counts = [(name, *(str(each[name]) for each in study.patterns.values())) for name in PATTERNS]
    header = ("Pattern", f"One weakness's odds times {FACTOR}", "Only the seed changed")
    yield Table("The attacker's default and alternative paths", header, counts)
    for trial in study.detection:
        scripted, trained = trial.results.values()
        cells = [
            (
                label,
                f"{trial.effort[name].iterations:,}",
                f"{trial.effort[name].simulations:,}",
                *(
                    _interval(each)
                    for results in (scripted, trained)
                    for each in (results[name].ticks, None if name == "cfr-mcts" else results[name].later_than_both)
                ),
            )
            for name, label in METHODS.items()
        ]
        columns = ("Inspects by", "Iterations", "Simulations", "Scripts", "Less both's", "Trained", "Less both's")
        yield Table(f"Ticks to detection on {trial.network}, with 95% intervals", columns, cells)


def study_charts(study: SearchStudy) -> dict[str, str]:
    from stockade.report.charts import (
        Line,
        line_chart,
        paths_chart,
    )  # Matplotlib is slow to load, and a terminal needs none.

    lines = [
        Line(f"{name.upper()}, {game}", study.iterations, curve)
        for game, curves in study.exploitability.items()
        for name, curve in curves.items()
        if min(curve) > 0
    ]
    examples = {pair.pattern: pair for pair in sorted(study.paths, key=lambda pair: pair.changed is not None)}
    panels = {_title(name, examples.get(name)): _paths(examples.get(name)) for name in PATTERNS}
    return {
        "exploitability.svg": line_chart(lines, "Iterations", "Exploitability", log_x=True, log_y=True),
        "patterns.svg": paths_chart(panels, ("Default", "Alternative")),
    }


def _title(pattern: str, pair: Pair | None) -> str:
    about = [pair.network, f"{pair.changed} made harder" if pair.changed else "another seed"] if pair else ["not seen"]
    return "\n".join([pattern.capitalize(), *about])


def _paths(pair: Pair | None) -> list[list[str]]:
    return [["internet", *(stop.host for stop in path)] for path in ((pair.default, pair.alternative) if pair else ())]


def _interval(estimate: Estimate | None) -> str:
    return "-" if estimate is None else str(estimate)
