"""Prints a verdict in the terminal."""

from fcc_models.api.verdicts import VerdictInWords
from fcc_workers.cli.output import print_lines, print_table


def print_verdict(explained: VerdictInWords, *, brief: bool = False) -> None:
    """`brief` leaves out every table but the standards."""
    print_lines(explained.title, *explained.marks, explained.headline, *explained.findings)
    for table in explained.tables[:1] if brief else explained.tables:
        print(f"\n{table.title}")
        print_table(table.headers, table.rows)
        if table.cut:
            print("--all shows every row.")
    print_lines("", *explained.remarks)
