"""Named Markdown tables. Each is printed, and on request written between its markers in the manual.

A page holds a table between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

import os
import re

from support import ROOT

WRITE = "SECOND_OPINION_WRITE_TABLES"  # an environment variable, so that it reaches every process of a run
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKED = re.compile(r"<!-- table: (?P<name>\S+) -->\n(?P<body>.*?)<!-- end -->", re.DOTALL)


def print_table(name, headers, rows, keep_other_rows=False):
    """Cells are text, whole numbers, or floats, which get three decimals.

    With `keep_other_rows`, the manual keeps the rows that this run did not measure, and each new row is written as
    soon as it comes. A row is known by its first cell.
    """
    heading, lines = [_line(headers), "|" + "---|" * len(headers)], []
    print(f"\n{name}\n", *heading, sep="\n", flush=True)
    for row in rows:
        lines.append(_line(row))
        print(lines[-1], flush=True)
        if keep_other_rows:
            _write(name, heading, lines, keep_other_rows)
    _write(name, heading, lines, keep_other_rows)


def _line(cells):
    texts = (
        cell if isinstance(cell, str) else f"{cell:,}" if hasattr(cell, "__index__") else f"{cell:.3f}"
        for cell in cells
    )
    return f"| {' | '.join(texts)} |"


def _write(name, heading, lines, keep_other_rows):
    if not os.environ.get(WRITE) or not lines:
        return
    places = [
        (page, each) for page in PAGES for each in MARKED.finditer(page.read_text("utf-8")) if each["name"] == name
    ]
    if not places:
        print(f"Not written, since no page has the line <!-- table: {name} -->.")
    for page, marked in places:
        old = marked["body"].strip().splitlines()
        if keep_other_rows and old[:2] == heading:
            lines = list({line.split(" | ")[0]: line for line in old[2:] + lines}.values())
        table = "\n".join(["", *heading, *lines, "", ""])
        page.write_text(marked.string[: marked.start("body")] + table + marked.string[marked.end("body") :], "utf-8")
