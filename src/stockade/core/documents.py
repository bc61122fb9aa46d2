"""Result records as JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any


def to_json(record: Any) -> str:
    """Dataclasses become objects. A number that JSON lacks, such as infinity, is an error."""
    return json.dumps(record, default=vars, allow_nan=False) + "\n"


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """For a spreadsheet: marked as UTF-8, and with an apostrophe before any text that it would take for a formula."""
    # Every text is quoted, in case the reader also splits at semicolons.
    writer = csv.writer(text := io.StringIO("\ufeff"), quoting=csv.QUOTE_NONNUMERIC)
    text.seek(1)
    writer.writerows([header, *([_inert(cell) for cell in row] for row in rows)])
    return text.getvalue()


def _inert(cell: object) -> object:
    if isinstance(cell, str):
        return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell
