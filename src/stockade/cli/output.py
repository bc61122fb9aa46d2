"""Results go to standard output, and progress to standard error. Users' text is never read as markup."""

import contextlib
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stockade.core.documents import to_json
from stockade.core.progress import Progress

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 10  # between lines of progress in a log


def say(text: str = "", *, error: bool = False) -> None:
    print(_CONTROL.sub(" ", text), file=sys.stderr if error else sys.stdout)


def say_json(record: Any) -> None:
    sys.stdout.write(to_json(record))


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    rows = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say()
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def say_tables(tables: Iterable[tuple[str, Sequence[str], Iterable[Sequence[str]]]]) -> None:
    for number, (title, header, rows) in enumerate(tables):
        say("\n" * bool(number) + title)
        say_table(header, rows)


@contextlib.contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere, a line for each task, repeated while it lasts."""
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich import console, progress

    columns = (progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=terminal, transient=True) as bar:
        line = bar.add_task("Reading the network", total=None)
        yield lambda task, done, total: bar.update(line, description=task, completed=done, total=total + 1e-9)


class _Log:
    def __init__(self) -> None:
        self.task, self.said_at = "", 0.0

    def __call__(self, task: str, done: int, total: int) -> None:
        if task != self.task or time.monotonic() - self.said_at > _QUIET_SECONDS:
            say(f"{task}: {done:,} of {total:,}" if done else f"{task}...", error=True)
            self.task, self.said_at = task, time.monotonic()
