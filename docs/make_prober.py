"""Write the job table into prober.md: `python docs/make_prober.py`."""

import re
from pathlib import Path
from runpy import run_path

from fcc_workers.prober.job_table import TABLE

PAGE = Path(__file__).with_name("prober.md")
WRITTEN = re.compile(r"(?s)(<!-- Written by make_prober.py .*? -->\n).*?(\n<!-- End of the table. -->)")
table = run_path(str(PAGE.with_name("make_machines.py")))["table"]


def page() -> str:
    rows = [(tuple(step.name for step in row.steps), row.event, row.to.name, row.effects) for row in TABLE]
    before, opening, closing, after = WRITTEN.split(PAGE.read_text())
    return before + opening + table(["From", "Event", "To", "Effects"], rows) + closing + after


if __name__ == "__main__":
    PAGE.write_text(page())
