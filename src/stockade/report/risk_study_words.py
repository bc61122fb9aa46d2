"""The study of risk states, as tables and charts."""

from collections.abc import Iterator

from stockade.experiments.statistics import Estimate
from stockade.report.recovery_words import POLICIES, staff_chart, staff_table
from stockade.report.words import Table, figure, interval
from stockade.reproduce.risk import RiskStudy


def study_tables(study: RiskStudy) -> Iterator[Table]:
    jobs = list(next(iter(study.hours.values())))
    yield Table(
        f"Table 1, and the mean hours assumed for each job; their deviation is {study.variation:.0%} of the mean",
        ("Asset", "Paper's value", "Value", *map(str.capitalize, jobs)),
        [
            (name, *map(figure, values), *map(figure, study.hours[name].values()))
            for name, values in study.asset_values.items()
        ],
    )
    for name, outcome in study.scenarios.items():
        rows = []
        for policy, score in outcome.policies.items():
            published = outcome.paper.get(policy.partition(",")[0])
            theirs = "" if published is None else f"{published:,g} ({1 - published / outcome.paper['random']:.1%})"
            rows.append((policy, theirs, interval(score.risk), _share(score.below_random), _share(score.above_optimum)))
        optimum = f"; the expected optimum is {figure(outcome.optimum)}" if outcome.optimum else ""
        header = ("Policy", "Paper (below random)", "Risk", "Below random", "Above the optimum")
        yield Table(f"{name.capitalize()}: {study.seeds} seeds, 95% intervals{optimum}", header, rows)
    yield staff_table(study.staffing)


def study_charts(study: RiskStudy) -> dict[str, str]:
    from stockade.report.charts import Line, line_chart  # Matplotlib is slow to load, and a terminal needs none.

    charts = {"staffing.svg": staff_chart(study.staffing)}
    for number, (name, outcome) in enumerate(study.scenarios.items(), 1):
        if name in study.timelines:
            lines = [
                Line(POLICIES[policy], *zip(*curve, strict=True)) for policy, curve in study.timelines[name].items()
            ]
            charts[f"risk-{number}.svg"] = line_chart(lines, f"Hours ({name})", "Risk an hour", steps=True, floor=0)
        if outcome.convergence:
            lines = [Line(learner, *zip(*curve, strict=True)) for learner, curve in outcome.convergence.items()]
            ends = [min(line.x[0] for line in lines), max(line.x[-1] for line in lines)]
            lines += [Line(each, ends, [outcome.policies[each].risk.value] * 2) for each in ("random", "optimal")]
            charts[f"convergence-{number}.svg"] = line_chart(
                lines, f"Steps of training ({name})", "Risk of the median seed", log_x=True
            )
    return charts


def _share(estimate: Estimate | None) -> str:
    return f"{estimate.value:z.1%} ({estimate.low:z.1%} to {estimate.high:z.1%})" if estimate else ""
