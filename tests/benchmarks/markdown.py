"""Tables as the docs hold them."""

from __future__ import annotations


def print_table(title: str, headers, rows) -> None:
    print(f"\n{title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:.3f}' for cell in row)} |", flush=True)
