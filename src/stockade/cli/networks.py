"""Commands that read and write network files. They load no compiler."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stockade.cli.options import AsJson, Force, NetworkName, Seed
from stockade.cli.output import say, say_json
from stockade.core.files import write_new
from stockade.network.generate import generate_network
from stockade.network.load import load_network
from stockade.network.model import file_schema
from stockade.network.review import Summary, review
from stockade.network.write import network_text


def check(network: NetworkName, seed: Seed = 0, as_json: AsJson = False) -> None:
    """Validate a network, and summarise what was understood."""
    summary = review(loaded := load_network(network, seed=seed))
    if loaded.links and (loaded.needs or loaded.targets):
        from stockade.network.assets import Assets  # SciPy is slow to load.

        Assets(loaded)  # It refuses a need that no links serve.
    if as_json:
        return say_json(summary)
    say(f"{summary.name} is a valid {summary.dialect} network.")
    _say_counts(summary)
    for note in summary.notes:
        say(f"Note: {note}")


def generate(
    hosts: Annotated[int, typer.Option(help="How many hosts.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write an enterprise network in which every target can be reached."""
    network = generate_network(hosts, seed=seed)
    write_new(out, network_text(network), force)
    if as_json:
        return say_json(vars(review(network)) | {"file": str(out)})
    say(f"Wrote {out}.")
    _say_counts(review(network))


def schema(as_json: AsJson = False) -> None:
    """Print the JSON Schema of the network file, for editors."""
    say(json.dumps(file_schema(), indent=None if as_json else 1))


def _say_counts(summary: Summary) -> None:
    for name, number in vars(summary).items():
        if isinstance(number, int) and (number or name == "targets"):
            say(f"{number:>9,}  {name.replace('_', ' ')}")
