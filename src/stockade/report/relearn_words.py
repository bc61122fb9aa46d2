"""Relearning as tables and charts."""

from collections.abc import Iterator, Mapping
from typing import Any

from stockade.experiments.convergence import Median
from stockade.pdrr.deterrence import Relearning
from stockade.pdrr.relearn import Deterrent, Relearn
from stockade.pdrr.rotation import Rotation, Schedule
from stockade.report.words import Table, count, figure
from stockade.reproduce.relearn import CONTROL, RelearnStudy, Study

_MEASURES = ("Drop", "Converged", "Episodes to relearn", "Cost to relearn", "Lasting loss")
_MOST_LINES = 8


def relearn_tables(result: Relearn) -> Iterator[Table]:
    yield Table(
        f"Attackers after training, over {result.seeds} seeds with 95% intervals",
        ("Attacker", "Steps", "Return", "Best possible"),
        [
            (name, f"{each.steps:,}", str(each.episode_return), figure(each.best_return))
            for name, each in result.attackers.items()
        ],
    )
    yield Table(
        "Changes, by the return an episode that they take from the least deterred attacker",
        ("Change", "Effort", "Deterrence", "Least deterred", "Objections"),
        [
            (
                each.description,
                figure(each.effort),
                _deterrence(each),
                each.least_deterred or "",
                "; ".join(each.objections),
            )
            for each in result.changes
        ],
    )
    for change in (result.control, *(each for each in result.changes if each.attackers)):
        rows = [
            (name, mode, *_measures(each)) for name, modes in change.attackers.items() for mode, each in modes.items()
        ]
        yield Table(change.description, ("Attacker", "Retraining", *_MEASURES), rows)
    if result.rotation:
        yield _rotation_table(result.rotation)


def study_tables(result: RelearnStudy) -> Iterator[Table]:
    small, rows = result.small, []
    for name, agent in small.agents.items():
        paper: Any = result.paper[name]
        reward = f"{agent.reward}, {agent.reward_deviation:.1f}" if agent.reward else "-"
        theirs = ["{:g}, {:g}".format(*paper[key]) for key in ("reward", "steps")]
        best = f"{agent.best_returns[CONTROL]:.2f}"
        rows.append(
            (name, f"{agent.learned} of {small.seeds}", theirs[0], reward, best, theirs[1], str(agent.steps or "-"))
        )
    yield Table(
        f"Table I: {small.learner} attackers on `small`, late in training; mean (95% interval over seeds), deviation",
        ("Agent", "Learned", "Paper's reward", "Reward", "Optimum", "Paper's steps", "Steps"),
        rows,
    )
    yield _study_table(f"Table II: retraining for {result.episodes:,} episodes", small, result.paper)
    yield _study_table(f"`medium`: {result.medium.seeds} seeds of {result.medium.learner} attackers", result.medium, {})


def relearn_charts(result: Relearn) -> dict[str, str]:
    """By file name: a chart for each attacker and way of retraining."""
    shown = [each for each in (result.control, *result.changes) if each.attackers][:_MOST_LINES]
    return {
        f"attacker-{number}-{mode}.svg": _chart(
            {each.description: each.attackers[name][mode] for each in shown}, f"{name}, {mode}"
        )
        for number, name in enumerate(result.attackers, 1)
        for mode in result.modes
    }


def study_charts(result: RelearnStudy) -> dict[str, str]:
    parts = (("figure-1.svg", result.small, "restart"), ("medium.svg", result.medium, "warm"))
    return {
        file: _chart(
            {name: modes[mode] for name, modes in study.agents["A"].relearning.items()},
            f"agent A, {study.learner}, {mode}",
        )
        for file, study, mode in parts
    }


def _chart(results: Mapping[str, Relearning], who: str) -> str:
    from stockade.report.charts import Line, line_chart  # Matplotlib is slow to load, and a terminal needs none.

    lines = [Line(label, *list(zip(*each.curve, strict=True))[:2]) for label, each in results.items()]
    return line_chart(lines, f"Episodes of retraining ({who})", "Return of the median seed")


def _study_table(title: str, study: Study, paper: Mapping[str, Any]) -> Table:
    rows = [
        (
            name,
            change,
            mode,
            figure(agent.best_returns[change]),
            *([_published(paper[name], change)] if paper else []),
            *_measures(each),
        )
        for name, agent in study.agents.items()
        for change, modes in agent.relearning.items()
        for mode, each in modes.items()
    ]
    return Table(title, ("Agent", "Change", "Retraining", "Optimum", *["Paper"] * bool(paper), *_MEASURES), rows)


def _published(agent: Any, change: str) -> str:
    return f"{agent['episodes'][change]:,}" if change in agent["episodes"] else "-"


def _measures(each: Relearning) -> tuple[str, ...]:
    converged = f"{each.converged} of {len(each.episodes_by_seed)}"
    return (
        str(each.drop),
        converged,
        _median(each.episodes, f"over {each.censored_at:,.0f}"),
        _median(each.cost, "censored"),
        str(each.lasting_loss),
    )


def _median(median: Median, censored: str) -> str:
    value, low, high = (
        censored if each is None else f"{each:,.0f}" for each in (median.value, median.low, median.high)
    )
    return value if low == high else f"{value} ({low} to {high})"


def _deterrence(change: Deterrent) -> str:
    return "no path is left" if change.deterrence is None else f"{change.deterrence:,.1f}"


def _rotation_table(rotation: Rotation) -> Table:
    def row(label: str, each: Schedule) -> tuple[str, ...]:
        moves = f"every {count(each.period, 'attack')}" if each.period else "never"
        return (
            label,
            "; ".join(each.changes) or "none",
            moves,
            figure(each.disruption),
            str(each.loss),
            figure(each.total),
        )

    front = [
        each
        for each in sorted(rotation.tried, key=lambda each: each.disruption)
        if not any(
            other.disruption <= each.disruption and other.loss.value < each.loss.value for other in rotation.tried
        )
    ]
    return Table(
        f"Moving target, over {rotation.attacks:,} attacks, with a unit of effort priced at {figure(rotation.price)}",
        ("", "Changes in turn", "Moves", "Effort an attack", "Loss an attack", "Total"),
        [
            row("Best", rotation.best),
            row("As it is", rotation.unchanged),
            *(
                row("Also tried", each)
                for each in front
                if each.changes and (each.changes, each.period) != (rotation.best.changes, rotation.best.period)
            ),
        ],
    )
