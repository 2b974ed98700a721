"""A verdict and an export, told in the terminal."""

from pathlib import Path
from typing import Any

from fcc_workers.cli.output import plain, print_table
from fcc_workers.filing import wording
from fcc_workers.filing.verdict import Verdict


def print_verdict(verdict: Verdict, *, brief: bool = False) -> None:
    _print_summary(verdict)
    for table in [wording.standards(verdict)] if brief else wording.tables(verdict):
        print(f"\n{table.title}")
        print_table(table.headers, table.rows)
    print("", *map(plain, wording.remarks(verdict)), sep="\n")


def print_export(verdict: Verdict, manifest: dict[str, Any], folder: Path) -> None:
    _print_summary(verdict)
    missing = {kind: standard.counts.missing for kind, standard in verdict.judgement.standards.items()}
    print(f"Missing slots by kind: {', '.join(f'{count:,} {kind}' for kind, count in missing.items())}.")
    if outside := sum(n for (_, why), n in verdict.tally.apart.items() if why == "outside_windows"):
        print(f"Results left out because they lie outside the schedule's windows: {outside:,}.")
    print()
    for name, file in manifest["files"].items():
        print(f"Wrote {folder / name} (rows: {file['rows']:,})")
    print(f"Wrote {folder / 'manifest.json'} (for your own records)\n")
    if verdict.simulated or verdict.practice:
        print("Do not upload these files. With real results, this would be the last step:")
    if verdict.terms.profile == "bead":
        print("BEAD's dates and portal are your state broadband office's. For USAC it would be:")
    print(f"Upload both CSV files to PMM, and then certify them there, by {manifest['file_by']}.")


def _print_summary(verdict: Verdict) -> None:
    title = f"{verdict.name}, {verdict.quarter}"
    print(title, *wording.marks(verdict), wording.headline(verdict), *wording.findings(verdict), sep="\n")
