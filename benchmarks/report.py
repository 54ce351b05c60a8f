"""Results as Markdown tables. Each row is printed and saved as it comes."""

import json


class Report:
    """New rows replace the saved ones of their table that have the same first cell.

    So a run can be cut short, or repeated for one model, and the rest stays.
    """

    def __init__(self, file):
        self._file = file
        self.tables = json.loads(file.read_bytes()) if file.exists() else {}
        self._renewed = set()
        self._title = None

    def table(self, title, *header):
        self._title = title
        _print_head(title, header)
        if self.tables.get(title, {}).get("header") != list(header):
            self.tables[title] = {"header": list(header), "rows": {}}

    def row(self, *cells):
        cells = list(map(str, cells))
        _print_row(cells)
        rows = self.tables[self._title]["rows"]
        if (self._title, cells[0]) not in self._renewed:
            self._renewed.add((self._title, cells[0]))
            rows[cells[0]] = []
        rows[cells[0]].append(cells)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(self.tables), encoding="utf-8")
        partial.replace(self._file)

    def rows(self, title):
        groups = self.tables.get(title, {}).get("rows", {})
        return [row for group in groups.values() for row in group]

    def show(self):
        for title, table in self.tables.items():
            if table["rows"]:
                _print_head(title, table["header"])
            for row in self.rows(title):
                _print_row(row)


def _print_head(title, header):
    print(f"\n### {title}\n")
    _print_row(header)
    _print_row(["---"] * len(header))


def _print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)
