"""The command that solves a game or a POMDP."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stockade
from stockade.cli.options import AsJson, Seed
from stockade.cli.output import progress_display, say, say_json, say_table
from stockade.core.errors import InputError, listing

if TYPE_CHECKING:
    from stockade.solve.games import Solution
    from stockade.solve.pomdp.search import PomdpSolution

_SHOWN = 20  # information sets of each player


def solve(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A .efg game, kuhn, leduc, liars-dice, a .POMDP model, or a small network."
        ),
    ],
    method: Annotated[
        str, typer.Option(help="auto, lp, cfr, cfr+, lcfr, dcfr, pcfr+, external-mccfr, mccfr or vr-mccfr.")
    ] = "auto",
    target: Annotated[float | None, typer.Option(help="Stop at this exploitability, or gap between bounds.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Stop after this many iterations.")] = None,
    max_nodes: Annotated[int | None, typer.Option(help="Refuse a larger game. Default 5,000,000.")] = None,
    prior: Annotated[float | None, typer.Option(help="For a network: the chance that a weakness is there.")] = None,
    discount: Annotated[float | None, typer.Option(help="For a network. Default 0.99.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find an equilibrium of a two-player zero-sum or constant-sum game, or bounds on a POMDP's value."""
    from stockade.network.nasim.benchmarks import STATIC_BENCHMARKS
    from stockade.solve.games.classics import BUILT_IN  # The compiler is slow to load.
    from stockade.solve.games.solving import solve_game
    from stockade.solve.games.tree import MAX_NODES

    # The ending of the name chooses the reader.
    if (ending := Path(file).suffix.lower()) in (".pomdp", ".yaml", ".yml") or file in STATIC_BENCHMARKS:
        if method != "auto" or max_nodes is not None:
            raise InputError("is not a game, so leave out --method and --max-nodes.", file=file)
        with progress_display() as progress:
            bounds = stockade.solve_pomdp(
                file, target=target, iterations=iterations, prior=prior, discount=discount, progress=progress
            )
        return say_json(bounds) if as_json else _say_pomdp(bounds)
    if ending == ".efg" or file in BUILT_IN:
        if prior is not None or discount is not None:
            raise InputError("is a game, so leave out --prior and --discount.", file=file)
        with progress_display() as progress:
            progress("Solving the game", 0, 1)
            solution = solve_game(
                file,
                method=method,
                target=target,
                iterations=iterations,
                seed=seed,
                max_nodes=MAX_NODES if max_nodes is None else max_nodes,
                progress=progress,
            )
        return say_json(solution) if as_json else _say_game(solution)
    raise InputError(
        f"is not a kind of file that can be solved. Give a name that ends in .efg, .POMDP or .yaml, "
        f"or one of: {listing(BUILT_IN)}.",
        file=file,
    )


def _say_pomdp(found: "PomdpSolution") -> None:
    say(f"{found.states:,} states, {found.actions:,} actions and {found.observations:,} observations.")
    say(f"After {found.backups:,} backups, the optimal value is from {found.lower:.8g} to {found.upper:.8g}.")
    say(f"The best plan found starts with: {found.first_action}")
    if not found.converged:
        say("The target was not reached. Allow more --iterations.")


def _say_game(solution: "Solution") -> None:
    effort = f" after {solution.iterations:,} iterations" if solution.iterations else ""
    say(f"{solution.game}: {solution.nodes:,} nodes, solved by {solution.method}{effort}.")
    say(f"Value for {solution.players[0]}: {solution.value:.8g} (from {solution.lower:.8g} to {solution.upper:.8g})")
    say(f"Exploitability: {solution.exploitability:.3g}")
    if solution.iterations and solution.target is not None and solution.exploitability > solution.target:
        say(f"The target of {solution.target:.3g} was not reached. Allow more --iterations, or try another --method.")
    for player, strategy in zip(solution.players, solution.strategies, strict=True):
        rows = [
            (information, ", ".join(f"{action} {share:.1%}" for action, share in shares.items() if share >= 5e-4))
            for information, shares in itertools.islice(strategy.items(), _SHOWN)
        ]
        if rows:
            say_table((f"{player} at", "plays"), rows)
        if len(strategy) > _SHOWN:
            say(f"and {len(strategy) - _SHOWN:,} more information sets, which --json lists.")
