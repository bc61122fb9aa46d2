"""CSV files and the sheets of workbooks, as rows under a header that is known."""

import contextlib
import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import openpyxl
from defusedxml import DefusedXmlException

from stockade.core.errors import InputError, quote
from stockade.network.importing.cells import matrix_cell, number_text
from stockade.network.importing.evidence import Row, evened
from stockade.network.importing.layouts import FLOWS, Layout, is_matrix, layout_of

MAX_LINE = 64 << 20  # characters, and the same for a cell
MAX_UNPACKED = 200 << 20
MAX_SHEET_ROWS = 1 << 20
MAX_COLUMNS = 500
HEADER_WITHIN = 30  # rows
_BLANKS = {"", "-", "—", "n/a", "#n/a", "null"}
_UNDECODED = re.compile("[\udc80-\udcff]")

Lines = Iterator[tuple[int, list[str]]]


class Table:
    """Its rows can be read once."""

    def __init__(self, file: str, layout: Layout, line: int, header: list[str], lines: Lines) -> None:
        self.file, self.layout, self.line, self.header, self._lines = file, layout, line, header, lines
        self.places = layout.places(header)
        used = {at for places in self.places.values() for at in places}
        self.unused = [at for at, cell in enumerate(header) if at not in used and cell.strip()]
        self.annotated: set[int] = set()  # the lines that have something in those columns

    def __iter__(self) -> Iterator[Row]:
        width, typed = len(self.header), self.layout.kind != "scan"
        for line, texts in self._lines:
            if extra := next(filter(str.strip, texts[width:]), None):
                cause = f"{quote(extra)} lies beyond the last header. Put quotes around a value that holds a separator."
                raise InputError(cause, file=self.file, line=line)
            texts += [""] * (width - len(texts))
            cells = {}
            for column, places in self.places.items():
                if given := [text for at in places if (text := _tidy(texts[at], typed)).lower() not in _BLANKS]:
                    cells[column] = ", ".join(dict.fromkeys(given)) if column in self.layout.joined else given[0]
            if typed and any(texts[at] for at in self.unused):
                self.annotated.add(line)
            if cells and texts != self.header:
                yield Row(self.file, line, cells)


def _tidy(text: str, typed: bool) -> str:
    """People type a list into one cell with an item on each line."""
    if typed and "\n" in text:
        text = ", ".join(filter(None, (line.strip(" \r,;") for line in text.split("\n"))))
    return evened(text)


def table_in(file: str, lines: Lines) -> Table | None:
    """The table under the first row that is a known header."""
    for line, texts in itertools.islice((each for each in lines if any(each[1])), HEADER_WITHIN):
        if len(texts) > MAX_COLUMNS:
            continue
        if layout := layout_of(texts):
            return Table(file, layout, line, texts, lines)
        if is_matrix(texts):
            return Table(file, FLOWS, line, ["From", "To", "Services"], _matrix_flows(texts, lines))
    return None


def _matrix_flows(header: list[str], lines: Lines) -> Lines:
    for line, texts in (each for each in lines if any(map(str.strip, each[1]))):
        for end, text in itertools.zip_longest(header[1:], texts[1:], fillvalue=""):
            if end.strip().lower() != texts[0].strip().lower() and (end + text).strip():
                yield line, [texts[0], end, "none" if text.strip().lower() in _BLANKS else matrix_cell(text)]


def csv_table(path: Path) -> Table | None:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # A plugin's output can be megabytes long.
    for separator in ",;\t|":
        reader = _Csv(path, separator)
        if table := table_in(str(path), iter(reader)):
            reader.has_header = True
            reader.width = len(table.header) if table.layout.kind in ("scan", "kev", "epss") else 0
            return table
    return None


class _Csv:
    def __init__(self, path: Path, separator: str) -> None:
        self.path, self.separator = path, separator
        self.has_header, self.width = False, 0  # A program writes every cell of a row, but people leave some off.
        self._latest: str | None = ""  # None past the end

    def __iter__(self) -> Lines:
        reader, line = csv.reader(self._text(), delimiter=self.separator, skipinitialspace=True), 1
        try:
            for texts in reader:
                cut = self._latest is None or (len(texts) < self.width and self._latest[-1] not in "\r\n")
                if cut and self.has_header:
                    self._fail("is truncated: it ends inside this row, or a quote is left open. Export it again.", line)
                yield line, texts
                line = reader.line_num + 1
        except csv.Error as error:
            self._fail(f"is not valid CSV: {error}. Export it again.", line)

    def _text(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            for line, text in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(text) == MAX_LINE:
                    self._fail(
                        f"has a line of over {MAX_LINE >> 20} MB, which is the limit. Is it the right file?", line
                    )
                if not text.isascii() and _UNDECODED.search(text):
                    self._fail("is not UTF-8 text. If it is a table, save it as CSV UTF-8 or as XLSX.", line)
                self._latest = text
                yield text
        self._latest = None

    def _fail(self, cause: str, line: int) -> NoReturn:
        raise InputError(cause, file=str(self.path), line=line)


def sheets(path: Path) -> Iterator[tuple[str, Table | None]]:
    """Each sheet's name and table."""
    with workbook_faults(path), zipfile.ZipFile(path) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise InputError("is a ZIP archive, and not an XLSX workbook. Unpack it first.", file=str(path))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            cause = f"unpacks to more than {MAX_UNPACKED >> 20} MB, which is the limit. Save its tables as CSV."
            raise InputError(cause, file=str(path))
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=each, keep_links=False)
            for each in (True, False)
        )
    for sheet in values.worksheets:
        place = f"{path}, sheet {sheet.title}"
        yield sheet.title, table_in(place, _sheet_lines(place, sheet, formulas[sheet.title]))


def _sheet_lines(place: str, values: Any, formulas: Any) -> Lines:
    values.reset_dimensions()  # Some programs state them wrongly.
    formulas.reset_dimensions()
    with workbook_faults(place):
        for line, (row, typed) in enumerate(zip(values.rows, formulas.values, strict=True), 1):
            if line > MAX_SHEET_ROWS:
                raise InputError(f"has more than {MAX_SHEET_ROWS:,} rows, which is the limit.", file=place)
            # A formula that was never worked out must not pass for a blank.
            yield (
                line,
                [
                    cell_text(formula if cell.value is None and cell.data_type == "n" else cell.value)
                    for cell, formula in zip(row, typed, strict=True)
                ],
            )


def cell_text(value: object) -> str:
    return "" if value is None else number_text(value) if isinstance(value, float) else str(value)


@contextlib.contextmanager
def workbook_faults(place: object) -> Iterator[None]:
    """openpyxl lets through whatever its parts raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, DefusedXmlException) or isinstance(error.__cause__, DefusedXmlException):
            raise InputError("declares XML entities, which are refused. Save it again.", file=str(place)) from None
        cause = "is truncated, damaged or not an XLSX workbook. Open it in a spreadsheet, and save it as XLSX."
        raise InputError(cause, file=str(place)) from None
