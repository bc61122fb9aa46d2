"""Commands for the monthly round: from scans to a network file, and from two reports to what changed."""

from pathlib import Path
from typing import Annotated

import typer

import stockade
from stockade.cli.options import AsJson
from stockade.cli.output import progress_display, say, say_json, say_table, say_tables

_MOST_ROWS = 15


def import_files(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Scans, EPSS, KEV, and tables of hosts, zones, flows or accounts."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The network file. Its workbook goes beside it.")] = Path("network.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the network file, with any edits of it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a network file from scans and tables."""
    with progress_display() as progress:
        result = stockade.import_network(files or [], out, force=force, progress=progress)
    if as_json:
        return say_json(result)
    say(f"Wrote {result.file}.")
    for name, number in vars(result).items():
        if isinstance(number, int) and (number or name in ("hosts", "findings")):
            say(f"{number:>9,}  {name.replace('_', ' ').replace('cves', 'CVEs').replace('kev', 'KEV')}")
    say_table(("File", "Read as", "Records"), ((each.file, each.format, f"{each.records:,}") for each in result.files))
    for heading in ("merged", "skipped", "kept", "assumed"):
        if lines := getattr(result, heading):
            say("\n- ".join([f"\n{heading.capitalize()}:", *lines]))
    say(f"\nNext, run `stockade assess {result.file}`.")
    say(f"To replace the assumptions, fill in {result.workbook} and run `stockade import --out {result.file}`.")


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier report's folder, or its report.json.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later one.")],
    out: Annotated[Path | None, typer.Option(help="A folder for comparison.html.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two assessments."""
    result = stockade.compare(before, after, out)
    if as_json:
        return say_json(result)
    from stockade.report import comparison_words as words

    say("\n".join([*words.summary(result), *(f"Note: {caution}" for caution in result.cautions), ""]))
    say_tables(table for table, _ in words.tables(result, _MOST_ROWS))
    if out:
        say(f"\nWrote {out / 'comparison.html'}.")
