"""Small scans and workbook edits for the tests of import."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

import openpyxl

import stockade

TUTORIAL = Path(__file__).parents[1] / "examples" / "tutorial"
REMOTE = "AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"


def item(number=1, port=443, title="Web flaw", severity=4, vector=REMOTE, score=9.8, cves=(), **tags):
    tags = {"cvss3_vector": vector and f"CVSS:3.0/{vector}", "cvss3_base_score": score} | tags
    body = "".join(f"<{tag}>{text}</{tag}>" for tag, text in [*tags.items(), *(("cve", c) for c in cves)] if text)
    attributes = f'port="{port}" protocol="tcp" severity="{severity}" pluginID="{number}" pluginName={quoteattr(title)}'
    return f"<ReportItem {attributes}>{body}</ReportItem>"


def nessus(hosts):
    """From each `address` or `address name` to its items."""
    lines = ["<NessusClientData_v2><Report>"]
    for label, items in hosts.items():
        address, _, name = label.partition(" ")
        tags = f'<tag name="host-ip">{address}</tag>' + f'<tag name="host-fqdn">{name}</tag>' * bool(name)
        lines += [f'<ReportHost name="{address}"><HostProperties>{tags}</HostProperties>', *items, "</ReportHost>"]
    return "\n".join([*lines, "</Report></NessusClientData_v2>\n"])


class Site:
    """A folder in which files are imported into `net.yaml`."""

    def __init__(self, folder):
        self.folder, self.out, self.book = folder, folder / "net.yaml", folder / "net-workbook.xlsx"
        folder.mkdir(exist_ok=True)

    def run(self, *paths, force=False, **texts):
        """Each of `texts` becomes a file of that name. Returns the network, and keeps the `result`."""
        for name, text in texts.items():
            (self.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        self.result = stockade.import_network([*paths, *(self.folder / name for name in texts)], self.out, force=force)
        return stockade.load_network(self.out)

    def rows(self, sheet):
        _, header, *rows = openpyxl.load_workbook(self.book)[sheet].values
        return [dict(zip(header, row, strict=True)) for row in rows if any(row)]

    def edit(self, sheet, where=None, **cells):
        """Types into the row that starts with the cells `where`, or into a new one. No cells deletes the row."""
        book = openpyxl.load_workbook(self.book)
        grid = book[sheet]
        header = [str(cell.value).lower().replace(" ", "_") for cell in grid[2]]
        starts = [row[: len(where or ())] for row in grid.values]
        line = starts.index(tuple(where)) + 1 if where else grid.max_row + 1
        for name, value in cells.items():
            grid.cell(line, header.index(name.rstrip("_")) + 1).value = value
        if not cells:
            grid.delete_rows(line)
        book.save(self.book)

    def retype(self, old, new):
        assert old in self.out.read_text()
        self.out.write_text(self.out.read_text().replace(old, new))

    def snapshot(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("net*")}
