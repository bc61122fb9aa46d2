"""Commands that train and score policies."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

import stockade
from stockade.cli.options import AsJson, Seed, Workers
from stockade.cli.output import progress_display, say, say_json, say_table
from stockade.core.errors import InputError, quote

EnvArgs = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument of the environment. Repeatable.")
]


def train(
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    env: Annotated[
        str | None,
        typer.Argument(
            metavar="ENV",
            help="A Gymnasium id such as stockade/NASim-v0, contest, cage4, or PettingZoo's MODULE or MODULE:FUNCTION.",
        ),
    ] = None,
    algo: Annotated[
        str | None,
        typer.Option(
            help="ppo (the default), a2c, reinforce, dqn, ddpg, q-learning, sarsa or double-q. "
            "For teams: mappo (the default), ippo, iql, vdn, qmix or maddpg."
        ),
    ] = None,
    env_args: EnvArgs = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of the learner. Repeatable.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Sweep a setting, with a run for each value. Repeatable."),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Stop each seed after this many steps.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop the whole command after about this long.")] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed, 0 by default.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds to train, 1 by default.")] = None,
    start: Annotated[str | None, typer.Option(metavar="POLICY", help="Go on from a run's or a shipped policy.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in the folder.")] = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log for TensorBoard.")] = False,
    workers: Workers = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a policy."""
    options: dict[str, Any] = {"algo": algo, "env_args": _pairs(env_args), "settings": _pairs(settings)}
    options |= {"steps": steps, "minutes": minutes, "seed": seed, "seeds": seeds, "resume": resume}
    options |= {"tensorboard": tensorboard, "workers": workers, "cluster": cluster, "start": start}
    _find_modules_here()
    with progress_display() as progress:
        if vary:
            trainings = stockade.sweep(env, out, _pairs(vary, "[{}]"), progress=progress, **options)
        else:
            trainings = {str(out): stockade.train(env, out, progress=progress, **options)}
    if as_json:
        return say_json(trainings if vary else trainings[str(out)])
    say(f"Wrote {out}, with its learning curves in curves.svg. Score a run with `stockade evaluate`.")
    rows = (
        (
            name,
            str(each.seed),
            f"{each.steps:,}",
            f"{each.seconds:,.1f}",
            "-" if each.recent_return is None else f"{each.recent_return:,.1f}",
        )
        for name, training in trainings.items()
        for each in training.seeds
    )
    say_table(("Run", "Seed", "Steps", "Seconds", "Return late in training"), rows)


def evaluate(
    run: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIR",
            help="A run folder, one seed's folder, or a shipped policy. A protocol has its own as default.",
        ),
    ] = None,
    protocol: Annotated[str | None, typer.Option(help="Score as a public challenge does: cage2 or cage4.")] = None,
    env: Annotated[str | None, typer.Option(help="Another environment to play in.")] = None,
    env_args: EnvArgs = None,
    episodes: Annotated[
        int | None, typer.Option(help="For each seed: 500, or 100 outside Stockade, or the protocol's.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a frozen policy beside random, scripted and optimal play."""
    _find_modules_here()
    with progress_display() as progress:
        result: Any = stockade.evaluate(
            run, env=env, env_args=_pairs(env_args), episodes=episodes, seed=seed, protocol=protocol, progress=progress
        )
    if as_json:
        return say_json(result)
    who = f"each of {result.seeds} seeds" if result.seeds > 1 else "one seed"
    if protocol:
        return _say_standing(result, who)
    say(f"{result.episodes:,} fresh episodes{' on held-out networks' * result.held_out} for {who}, with 95% intervals.")
    rows = [(name, str(each.iqm), str(each.mean), str(each.cost or "-")) for name, each in result.policies.items()]
    if best := result.optimal:
        rows.append(("optimal" if best.exact else "best known", "-", f"{best.mean:,.1f}", f"{best.cost:,.1f}"))
    say_table(("Policy", "Interquartile mean return", "Mean return", "Mean cost"), rows)


def _say_standing(standing: Any, who: str) -> None:
    say(f"{standing.episodes:,} fresh episodes of each setting for {who}, with 95% intervals.")
    totals = standing.policies.values()
    rows = [
        (" ".join(f"{key}={value}" for key, value in setting.items()), *(f"{each.means[row]:.2f}" for each in totals))
        for row, setting in enumerate(standing.settings)
    ]
    if len(rows) > 1:
        rows.append(("total", *(f"{each.total:.2f}" for each in totals)))
    say_table(("Setting", *map(str.capitalize, standing.policies)), rows)
    winner = standing.winner
    say(f"\nThe challenge's winner is reported at {winner.value:g}, give or take {winner.high - winner.value:.3g}.")


def _find_modules_here() -> None:
    """So that ENV can name a file in the working folder. It comes last, so it hides no installed module."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def _pairs(typed: list[str] | None, wrapping: str = "{}") -> dict[str, Any]:
    pairs = {}
    for pair in typed or ():
        key, equals, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not (key and equals) or key in pairs:
            raise InputError(f"{quote(pair)} must be KEY=VALUE, with each key given once.")
        try:
            pairs[key] = yaml.safe_load(wrapping.format(text))
        except (yaml.YAMLError, RecursionError, ValueError):
            raise InputError(f"The value in {quote(pair)} is not valid YAML. Put it in quotes.") from None
    return pairs
