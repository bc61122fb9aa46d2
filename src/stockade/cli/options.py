"""Arguments that several commands share."""

from typing import Annotated

import typer

NetworkName = Annotated[
    str,
    typer.Argument(
        metavar="NETWORK", help="A Stockade file, a NASim file, or a built-in name such as clinic or small."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
EffortName = Annotated[str, typer.Option("--effort", metavar="quick|standard|thorough", help="How hard to search.")]
Budget = Annotated[float, typer.Option(help="The effort that changes may take, in the unit of `fix_effort`.")]
Devices = Annotated[
    int | None, typer.Option(help="Honeypots and sensors to place. By default one for ten hosts, from 2 to 10.")
]
Seeds = Annotated[int | None, typer.Option(help="How many times to repeat the training.")]
Workers = Annotated[int | None, typer.Option(help="Local processes, one a core by default.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
