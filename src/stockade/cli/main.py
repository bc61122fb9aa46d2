"""The `stockade` command."""

import io
import signal
import sys
from typing import Annotated

import typer

from stockade import __version__
from stockade.cli import analyses, defence, hardening, importing, learning, networks, papers, repairs, solving
from stockade.cli.endings import plain_endings
from stockade.cli.output import say
from stockade.core.garbage import collect_less_often

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    analyses.assess,
    analyses.pentest,
    hardening.design,
    defence.response,
    repairs.recovery,
    defence.advise,
    hardening.change,
    hardening.relearn,
    networks.check,
    networks.generate,
    networks.schema,
    learning.train,
    learning.evaluate,
    solving.solve,
):
    app.command()(command)
app.command("import")(importing.import_files)
app.command()(importing.compare)
studies = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a paper's study, beside its figures.")
for study in (papers.relearn, papers.risk, papers.cfr_mcts):
    studies.command()(study)
app.add_typer(studies, name="reproduce")


def _say_version(asked: bool) -> None:
    if asked:
        say(f"stockade {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_say_version, help="Print the version.")] = False,
) -> None:
    """Cyber-defence decisions, in simulation. Start with `stockade assess clinic`."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack the characters of a name.
    collect_less_often()
    try:
        with plain_endings():
            app(arguments, prog_name="stockade")
    finally:
        if arguments is None:  # The process is ours, and Ctrl-C while Python shuts down would print a traceback.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
