"""`stockade response` and `stockade advise`."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import typer

import stockade
from stockade.cli.options import AsJson, Budget, EffortName, Force, NetworkName, Seed
from stockade.cli.output import progress_display, say, say_json, say_tables
from stockade.core.errors import InputError
from stockade.core.files import read_start, write_new


def response(
    network: NetworkName,
    out: Annotated[Path | None, typer.Option(help="A folder for response.html and the learned policy.")] = None,
    budget: Budget = 10,
    method: Annotated[str, typer.Option(metavar="psro|self-play", help="How the two sides train.")] = "psro",
    planner: Annotated[
        bool, typer.Option("--planner", help="Also score the slower defender that inspects by CFR and tree search.")
    ] = False,
    effort: EffortName = "standard",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare ways to answer alerts, against scripted attackers and trained ones."""
    with progress_display() as progress:
        result = stockade.response(
            network, out, budget=budget, method=method, planner=planner, effort=effort, seed=seed, progress=progress
        )
    if as_json:
        return say_json(result)
    from stockade.report import response_words as words

    say("\n".join(words.summary(result)) + "\n")
    say_tables(words.tables(result))
    say(f"\n{words.assumptions(result)}")
    if out:
        say(f"\nWrote {out / 'response.html'}, with a replay. For its defender, use `advise --policy {out}`.")


def advise(
    network: NetworkName,
    policy: Annotated[
        str | None, typer.Option(metavar="DIR", help="A trained defender, or playbook. By default, the shipped one.")
    ] = None,
    alerts: Annotated[Path | None, typer.Option(help="A file of JSON Lines, in place of standard input.")] = None,
    defenders: Annotated[str, typer.Option(metavar="central|zones|N", help="Who decides.")] = "central",
    grace: Annotated[float, typer.Option(help="The seconds by which a line may be out of order.")] = 60,
    log: Annotated[Path | None, typer.Option(help="A file to which experience is added.")] = None,
    learn: Annotated[Path | None, typer.Option(help="Write the network with the false-alert rates seen.")] = None,
    force: Force = False,
    seed: Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the summary, as one JSON document.")] = False,
) -> None:
    """Read alerts as JSON Lines, native or Suricata EVE, and recommend actions. It only recommends."""
    from stockade.network.write import network_text

    if learn and learn.exists() and not force:
        raise InputError("exists already. Choose another name, or add --force to replace it.", file=str(learn))
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(_opened(alerts, "rb")) if alerts else sys.stdin.buffer
        teams = int(defenders) if defenders.isdecimal() else defenders
        advisor = stockade.Advisor(network, policy, defenders=teams, grace=grace, seed=seed)
        if log:
            advisor.experience.log = stack.enter_context(_experience_log(log))
        with contextlib.suppress(KeyboardInterrupt):  # That is how a live stream ends.
            for line in _lines(stream):
                for record in advisor.feed(line):
                    if record["type"] == "skipped":
                        say(f"{alerts or 'standard input'}, line {record['line']}: {record['reason']}", error=True)
                    if not as_json:
                        print(json.dumps(record), flush=True)
    if learn:
        write_new(learn, network_text(advisor.learned_network()), force)
    say_json(advisor.summary())


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Of a line past the limit, only enough is kept to show that."""
    from stockade.pdrr.advice.lines import MAX_LINE_BYTES

    while line := stream.readline(MAX_LINE_BYTES + 1):
        rest = line
        while len(rest) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_LINE_BYTES + 1)
        yield line


def _opened(path: Path, mode: str) -> IO[bytes]:
    try:
        return path.open(mode, buffering=0 if "a" in mode else -1)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}.", file=str(path)) from None


@contextlib.contextmanager
def _experience_log(path: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Each record is one write, at the end of a file that is empty or is such a log."""
    from stockade.pdrr.advice.experience import LOG_HEADER

    header = json.dumps(LOG_HEADER).encode()
    if path.exists() and read_start(path, len(header)) not in (b"", header):
        raise InputError("exists and is not a log of experience. Choose another name.", file=str(path))
    with _opened(path, "ab") as file:

        def write(record: dict[str, Any]) -> None:
            try:
                file.write(json.dumps(record).encode() + b"\n")
            except OSError as error:
                raise InputError(f"cannot be written: {error.strerror}.", file=str(path)) from None

        file.write(b"\n" * bool(file.tell()))  # The last run may have been cut off in a line.
        write(LOG_HEADER)
        yield write
