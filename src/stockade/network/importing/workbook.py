"""The workbook in which a user describes what scans cannot see.

Import drafts each sheet from the files. A cell that differs from the last draft is the user's, and stays.
"""

import io
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from stockade.core.errors import InputError
from stockade.network.importing import layouts
from stockade.network.importing.evidence import Row
from stockade.network.importing.layouts import Layout
from stockade.network.importing.mapping import ACCESSES, WAYS
from stockade.network.importing.tables import Table, cell_text, sheets, workbook_faults
from stockade.network.reach import numbered

Cells = dict[str, str]
FOUND = "found"  # the column that import fills in afresh each time
_NUMBERS = ("value", "probability", "fix effort")  # Other columns are text, or Excel would turn 80,443 into a number.
_PLAIN_NUMBER = re.compile(r"(0|[1-9]\d{0,11})(\.\d{0,2}[1-9])?")
_YES_NO = ("yes", "no")
_CHOICES = {"on internet": _YES_NO, "locked": _YES_NO, "include": _YES_NO, "gives": ACCESSES, "way": WAYS}


class Sheet(NamedTuple):
    layout: Layout
    widths: dict[str, int]  # of its columns
    advice: str
    deletable: bool = True  # Otherwise a deleted row comes back.


SHEETS = {
    each.layout.kind: each
    for each in (
        Sheet(
            layouts.HOSTS,
            {"host": 22, "addresses": 22, "value": 9, "zone": 14, "system": 26, "on internet": 13, "locked": 10}
            | {"include": 10, "note": 24, FOUND: 64, "found as": 20},
            "Give each host that matters a Value: a number, or critical, high, medium or low. A blank Zone follows "
            "from the address. Locked hosts get no changes. Rows with the same Host are one host.",
            deletable=False,
        ),
        Sheet(
            layouts.ZONES,
            {"range": 22, "zone": 20, "note": 40, FOUND: 40},
            "Name the Zone of each Range. Ranges with the same name are one zone, in which all traffic is allowed.",
        ),
        Sheet(
            layouts.FLOWS,
            {"from": 22, "to": 22, "services": 24, "protocol": 11, "action": 9, "note": 30, FOUND: 70},
            "Only what is listed passes between zones. Unknown counts as any: replace it with names or ports (https, "
            "8080, udp/53), any or none. From and To take zones, hosts, ranges, internet, internal or any.",
        ),
        Sheet(
            layouts.ACCOUNTS,
            {"account": 22, "opens": 34, "stored on": 34, "service": 12, "grants": 10},
            "List accounts that work on several hosts, and never their passwords. Root on a host that stores one "
            "logs in to those that it opens. If Stored on is blank, those hosts store it themselves.",
        ),
        Sheet(
            layouts.NEEDS,
            {"need": 24, "from": 24, "to": 24, "service": 12, "value": 9, "note": 34},
            "List traffic that the business cannot do without. No change that Stockade proposes will cut it.",
        ),
        Sheet(
            layouts.FINDINGS,
            {"finding": 48, "gives": 9, "way": 10, "probability": 13, "fix effort": 12, "note": 24, FOUND: 130},
            "Fill in a cell to overrule the mapping for one finding. For a false positive, set Gives to none.",
            deletable=False,
        ),
        Sheet(
            layouts.MAPPING,
            {"setting": 24, "value": 40, FOUND: 90},
            "How findings become weaknesses. The defaults are judgements: change those on which you know better.",
            deletable=False,
        ),
    )
}


@dataclass
class _Page:
    """A sheet as the user left it, and what must change in it."""

    table: Table | None = None
    title: str = ""
    rows: list[Row] = field(default_factory=list)
    settled: dict[int | None, Cells] = field(default_factory=dict)  # by line
    added: list[Cells] = field(default_factory=list)

    @property
    def is_current(self) -> bool:
        return bool(self.table) and not self.added and all(self.settled.get(r.line) == r.cells for r in self.rows)


class Workbook:
    def __init__(self, path: Path, last_drafts: dict[str, list[Cells]]) -> None:
        self.path, self.last_drafts = path, last_drafts
        self.drafts: dict[str, list[Cells]] = {}
        self.edits = 0  # the rows in which the user has a say
        self._pages = {kind: _Page() for kind in SHEETS}
        titles = {sheet.layout.title.lower(): kind for kind, sheet in SHEETS.items()}
        for title, table in sheets(path) if path.exists() else ():
            kind = titles.get(title.lower(), table.layout.kind if table else "")
            if title.lower() in titles and not (table and table.layout.kind == kind):
                header = ", ".join(map(str.capitalize, SHEETS[kind].widths))
                raise InputError(f"has lost its header. Put back: {header}.", file=f"{path}, sheet {title}")
            if table and kind in SHEETS and (title.lower() in titles or not self._pages[kind].table):
                self._pages[kind] = _Page(table, title, list(table))
        if path.exists() and not any(page.table for page in self._pages.values()):
            raise InputError("exists, and is not a workbook that import wrote. Move it.", file=str(path))

    def settle(self, kind: str, draft: Iterable[Row], key: Callable[[Row], Hashable]) -> list[Row]:
        """The draft with the user's edits. A row that the user has touched keeps its place in the workbook."""
        page, sheet = self._pages[kind], SHEETS[kind]
        fresh = {key(row): row for row in draft}
        self.drafts[kind] = [
            {name: text for name, text in row.cells.items() if name != FOUND} for row in fresh.values()
        ]
        last = {key(Row(str(self.path), None, cells)): cells for cells in self.last_drafts.get(kind, ()) if page.table}
        settled, present = [], set()
        for row in page.rows:
            first = (identity := key(row)) not in present
            present.add(identity)
            before, new = (last.get(identity, {}), fresh.get(identity)) if first else ({}, None)
            assert page.table
            edited = [name for name in page.table.places if name != FOUND and row.text(name) != before.get(name, "")]
            if edited or row.line in page.table.annotated:
                self.edits += 1
                cells = (new.cells if new else before) | {name: row.text(name) for name in edited}
                self.drafts[kind] += [before] * bool(before and not new)  # It may be drafted again.
                new = row._replace(cells={name: text for name, text in cells.items() if text})
            if new:
                settled.append(new)
                page.settled[row.line] = new.cells
        deleted = (last.keys() - present) & fresh.keys() if sheet.deletable else set()
        self.edits += len(deleted)
        added = [row for identity, row in fresh.items() if identity not in present and identity not in deleted]
        page.added = [row.cells for row in added]
        return settled + added

    def content(self) -> bytes | None:
        """The file with only the changed cells replaced, or None if there are none."""
        if all(page.is_current for page in self._pages.values()):
            return None
        if self.path.exists():
            with workbook_faults(self.path):
                book = openpyxl.load_workbook(self.path, rich_text=True)
        else:
            book = openpyxl.Workbook()
            book.remove(book.worksheets[0])
        for kind, page in self._pages.items():
            _fill(book[page.title] if page.table else _blank_sheet(book, SHEETS[kind]), SHEETS[kind], page)
        book.save(buffer := io.BytesIO())
        return buffer.getvalue()


def _blank_sheet(book: Any, sheet: Sheet) -> Any:
    grid = book.create_sheet(sheet.layout.title)
    grid.append([sheet.advice])
    grid.append([name.capitalize() for name in sheet.widths])
    grid.merge_cells(start_row=1, end_row=1, start_column=1, end_column=min(7, len(sheet.widths)))
    grid["A1"].alignment, grid.row_dimensions[1].height = Alignment(wrap_text=True, vertical="top"), 36
    grid.freeze_panes = "B3"
    for number, (name, width) in enumerate(sheet.widths.items(), 1):
        letter, head = get_column_letter(number), grid.cell(2, number)
        head.font = Font(bold=True, italic=name.startswith(FOUND))
        head.fill = PatternFill("solid", fgColor="D9DEE4" if name.startswith(FOUND) else "FFF2CC")
        grid.column_dimensions[letter].width = width
        grid.column_dimensions[letter].number_format = "General" if name in _NUMBERS else "@"
        if name in _CHOICES:
            choice = DataValidation("list", formula1=f'"{",".join(_CHOICES[name])}"', allow_blank=True)
            choice.add(f"{letter}3:{letter}1048576")
            grid.add_data_validation(choice)
    return grid


def _fill(grid: Any, sheet: Sheet, page: _Page) -> None:
    """Rows stay where they are, with their formats and comments. New ones fill the gaps, and then follow."""
    table = page.table
    columns = {name: at[0] for name, at in table.places.items()} if table else numbered(sheet.widths)
    header = table.line if table else 2
    rows = {row.line or 0: page.settled.get(row.line, {}) for row in page.rows}
    before, line = {row.line: row.cells for row in page.rows}, header
    for cells in page.added:
        line += 1
        while rows.get(line) or (table and line in table.annotated):
            line += 1
        rows[line] = cells
    for line, cells in rows.items():
        for name, at in columns.items():
            text, old = cells.get(name, ""), before.get(line, {}).get(name, "")
            # Saving drops a formula's result, so the result takes the formula's place.
            if text != old or (line in before and grid.cell(line, at + 1).data_type == "f"):
                _put(grid.cell(line, at + 1), name, text)
    last = get_column_letter(len(table.header) if table else len(columns))
    grid.auto_filter.ref = f"A{header}:{last}{max([header, *rows])}"


def _put(cell: Any, column: str, text: str) -> None:
    if column in _NUMBERS and _PLAIN_NUMBER.fullmatch(text) and cell_text(float(text)) == text:
        cell.value = float(text)
    else:
        cell.value = text or None
        cell.data_type = "s" if text else "n"  # never a formula
        cell.number_format = cell.number_format if column in _NUMBERS else "@"
